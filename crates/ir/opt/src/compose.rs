//! Short sequences of plain operations that several passes build.

use lanewise_kir::{Align, AtomicOp, Builder, IntCond, Op, Type, Value};

/// The value of type `ty` that the parts were cut from, if they are all of it and in order.
fn cut_from(b: &Builder, parts: &[Value], ty: Type) -> Option<Value> {
    let [whole] = b.func.made_by(*parts.first()?, Op::Trunc).filter(|&[whole]| b.ty(whole) == ty)?;
    let bits = b.ty(parts[0]).bits();
    let is_in_place = |(&part, index): (&Value, u32)| {
        let shifted = b.func.made_by(part, Op::Trunc).and_then(|[shifted]| b.func.made_with_const(shifted, Op::LShr));
        b.ty(part).bits() == bits && shifted == Some((whole, (index * bits).into()))
    };
    (bits * parts.len() as u32 == ty.bits() && parts[1..].iter().zip(1..).all(is_in_place)).then_some(whole)
}

/// The parts' bits side by side, the first lowest.
pub fn pack_integers(b: &mut Builder, parts: &[Value], ty: Type) -> Value {
    if let Some(whole) = cut_from(b, parts, ty) {
        return whole;
    }
    let mut whole = b.constant(ty, 0);
    let mut shift = 0;
    for &part in parts {
        let bits = b.bitcast(part, b.ty(part).as_int());
        let extended = b.cast(Op::Zext, bits, ty);
        let shifted = b.shl_const(extended, shift);
        whole = b.or(whole, shifted);
        shift += u64::from(b.ty(part).bits());
    }
    whole
}

/// An atomic operation on memory that no other thread touches, as a load and a store. Gives the old value.
pub fn plain_atomic(b: &mut Builder, op: AtomicOp, args: &[Value], ty: Type) -> Value {
    let align = Align::of(ty.bytes().into());
    let old = b.load(ty, args[0], align);
    if op != AtomicOp::Load {
        let new = atomic_result(b, op, old, &args[1..]);
        b.store(args[0], new, align);
    }
    old
}

/// What an atomic operation leaves in memory, built from plain operations.
pub fn atomic_result(b: &mut Builder, op: AtomicOp, old: Value, operands: &[Value]) -> Value {
    let ty = b.ty(old);
    let x = operands.first().copied().unwrap_or(old);
    match op {
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap => x,
        AtomicOp::CompareSwap => {
            let [found, expected] = [old, x].map(|value| b.bitcast(value, ty.as_int()));
            let matches = b.icmp(IntCond::Eq, found, expected);
            b.select(matches, operands[1], old)
        }
        AtomicOp::Nand => {
            let both = b.and(old, x);
            b.not(both)
        }
        AtomicOp::IncWrap => {
            let wraps = b.icmp(IntCond::Uge, old, x);
            let zero = b.constant(ty, 0);
            let next = b.add_const(old, 1);
            b.select(wraps, zero, next)
        }
        AtomicOp::DecWrap => {
            let next = b.sub_const(old, 1);
            b.op(Op::UMin, &[next, x])
        }
        _ => b.op(op.as_binary().expect("the rest are binary"), &[old, x]),
    }
}
