//! Whether two accesses can touch the same bytes.

use lanewise_kir::{AtomicOp, Flags, Function, InstData, Op, Ordering, Space, Value};

use crate::promote::components;

/// How far back a pointer is followed.
const MAX_STEPS: usize = 32;

/// `size` bytes at `base + offset`, in the object that `root` points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub root: Value,
    pub base: Value,
    pub offset: i64,
    pub size: u64,
}

impl Access {
    /// `None` unless the instruction is a load, a store or a relaxed atomic operation, and not volatile.
    pub fn of(func: &Function, data: &InstData) -> Option<Access> {
        let (ty, count) = match data.op {
            _ if data.flags.has(Flags::VOLATILE) => return None,
            Op::Load(_) | Op::Store(_) => components(func, data),
            Op::Atomic(AtomicOp::Store, Ordering::Relaxed, _) => (func.ty(data.args[1]), 1),
            Op::Atomic(_, Ordering::Relaxed, _) => (func.ty(data.result()), 1),
            _ => return None,
        };
        let (base, offset) = split_offset(func, data.args[0]);
        Some(Access { root: root_of(func, base), base, offset, size: count * u64::from(ty.bytes()) })
    }
}

/// A pointer as another one and a constant offset.
pub fn split_offset(func: &Function, pointer: Value) -> (Value, i64) {
    match func.made_with_const(pointer, Op::PtrAdd) {
        Some((base, offset)) => (base, func.ty(pointer).signed(offset)),
        None => (pointer, 0),
    }
}

/// The pointer that `pointer` was made from by additions.
pub fn root_of(func: &Function, pointer: Value) -> Value {
    let steps = std::iter::successors(Some(pointer), |&x| func.made_by(x, Op::PtrAdd).map(|[base, _]| base));
    steps.take(MAX_STEPS).last().unwrap_or(pointer)
}

pub fn may_alias(func: &Function, a: &Access, b: &Access) -> bool {
    if a.base == b.base {
        let distance = i128::from(b.offset) - i128::from(a.offset);
        return distance < a.size.into() && -distance < b.size.into();
    }
    roots_may_alias(func, a.root, b.root)
}

pub fn roots_may_alias(func: &Function, a: Value, b: Value) -> bool {
    let memory = |root| func.ty(root).space().map(|space| if space == Space::Constant { Space::Global } else { space });
    if memory(a) != memory(b) && memory(a) != Some(Space::Generic) && memory(b) != Some(Space::Generic) {
        return false;
    }
    let object =
        |root| func.producer(root).map(|data| data.op).filter(|op| matches!(op, Op::SlotAddr(_) | Op::GlobalAddr(_)));
    // A kernel's local arguments are separate blocks.
    let is_exclusive = |root, no_alias| no_alias || (func.is_kernel && memory(root) == Some(Space::Local));
    let apart = |x: Value, y: Value| match (object(x), func.attributes_of(x), object(y), func.attributes_of(y)) {
        (Some(first), _, Some(second), _) => first != second,
        (Some(Op::SlotAddr(_)), _, _, Some(_)) => true,
        (Some(_), _, _, Some(param)) | (_, Some(_), _, Some(param)) => is_exclusive(y, param.no_alias),
        _ => false,
    };
    a == b || !(apart(a, b) || apart(b, a))
}
