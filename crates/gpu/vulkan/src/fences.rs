//! Orders memory on lavapipe without fences.
//!
//! Its release 22 takes a fence for a barrier, and ends a group when the group's first vector of work-items ends. So
//! work-items that pass more fences than those would be cut off. Its atomics are all sequentially consistent, and a
//! fence orders accesses only around an atomic or a volatile one. Volatile loads are atomic already. An atomic
//! operation that has an order brings fences of its own.

use lanewise_kir::{AtomicOp, Flags, Function, Op, Ordering, Scope, Values};
use lanewise_opt::rewrite;

pub fn replace_fences(func: &mut Function) -> bool {
    let mut relaxed_any = false;
    for data in func.insts.values_mut() {
        if let Op::Atomic(_, ordering, _) = &mut data.op
            && std::mem::replace(ordering, Ordering::Relaxed) != Ordering::Relaxed
        {
            // So that our own passes still move no access past it.
            data.flags |= Flags::VOLATILE;
            relaxed_any = true;
        }
    }
    if !rewrite(func, |_, data| matches!(data.op, Op::Fence(..)).then(Values::new)) {
        return relaxed_any;
    }
    rewrite(func, |b, data| {
        let (Op::Store(align), &[_, value]) = (data.op, &data.args[..]) else { return None };
        // A narrower store to shared memory is atomic too.
        let is_word = b.ty(value).bytes() == 4 && align.bytes() >= 4;
        let atomic = Op::Atomic(AtomicOp::Store, Ordering::Relaxed, Scope::Device);
        (is_word && data.flags.has(Flags::VOLATILE)).then(|| b.emit(atomic, data.flags, &data.args, &[]))
    });
    true
}
