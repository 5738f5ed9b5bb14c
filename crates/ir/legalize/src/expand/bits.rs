//! Counts and reverses bits, in one step for each doubling of a field's size.

use lanewise_kir::{Builder, Op, Type, Value};

/// 1, 2, 4 and so on, up to half the type's width.
fn field_sizes(ty: Type) -> impl Iterator<Item = u64> {
    (0..ty.bits().ilog2()).map(|log| 1 << log)
}

/// The even and the odd fields of `size` bits, both in the places of the even ones.
fn alternate_fields(b: &mut Builder, x: Value, size: u64) -> [Value; 2] {
    let even_fields = u64::MAX / ((1 << size) + 1);
    let lowered = b.lshr_const(x, size);
    [x, lowered].map(|fields| b.and_const(fields, even_fields))
}

/// Reverses the order of the units of `unit` bits.
pub fn reverse(b: &mut Builder, mut x: Value, unit: u64) -> Value {
    for size in field_sizes(b.ty(x)).filter(|&size| size >= unit) {
        let [even, odd] = alternate_fields(b, x, size);
        let raised = b.shl_const(even, size);
        x = b.or(raised, odd);
    }
    x
}

pub fn count_ones(b: &mut Builder, mut x: Value) -> Value {
    for size in field_sizes(b.ty(x)) {
        let [even, odd] = alternate_fields(b, x, size);
        x = b.add(even, odd);
    }
    x
}

pub fn count_leading_zeros(b: &mut Builder, x: Value) -> Value {
    let mut smeared = x;
    for size in field_sizes(b.ty(x)) {
        let shifted = b.lshr_const(smeared, size);
        smeared = b.or(smeared, shifted);
    }
    let above = b.not(smeared);
    b.op(Op::Popcount, &[above])
}

pub fn count_trailing_zeros(b: &mut Builder, x: Value) -> Value {
    let before = b.sub_const(x, 1);
    let inverted = b.not(x);
    let below = b.and(before, inverted);
    b.op(Op::Popcount, &[below])
}
