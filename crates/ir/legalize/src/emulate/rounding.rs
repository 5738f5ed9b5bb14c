//! `floor`, `ceil`, `ftrunc` and `rint`.

use lanewise_kir::{Builder, Flags, FloatCond, IntCond, Op, Type, Value};
use lanewise_library::Num;

/// Adding 2^52 to a double, or 2^23 to a float, leaves no room for a fraction.
pub fn by_addition<'a>(op: Op, x: Num<'a>) -> Num<'a> {
    let limit = 2f64.powi(if x.ty().bits() == 64 { 52 } else { 23 });
    let size = x.abs();
    // It does not matter to these sums whether a denormal is taken for zero.
    let plus = |x: Num<'a>, number: f64| Num::apply(Op::FAdd, Flags::RELAXED, &[x, x.like(number)]);
    let nearest = plus(plus(size, limit), -limit);
    let corrected = |rounded: Num<'a>, is_wrong: FloatCond, exact: Num<'a>, step: f64| {
        rounded.binary(Op::Fcmp(is_wrong), exact).select(plus(rounded, step), rounded)
    };
    let rounded = match op {
        Op::Rint => nearest,
        Op::FTrunc => nearest.binary(Op::Fcmp(FloatCond::Ogt), size).select(plus(nearest, -1.0), nearest),
        Op::Floor => corrected(nearest.copysign(x), FloatCond::Ogt, x, -1.0),
        _ => corrected(nearest.copysign(x), FloatCond::Olt, x, 1.0),
    };
    size.binary(Op::Fcmp(FloatCond::Olt), limit).select(rounded.copysign(x), x)
}

/// Clears the bits of the fraction, and steps away from zero where the direction asks for it.
pub fn by_masking(b: &mut Builder, op: Op, x: Value) -> Value {
    let bits = b.bitcast(x, Type::I64);
    let size = b.and_const(bits, u64::MAX >> 1);
    let fraction = fraction_mask(b, size);
    let kept = b.not(fraction);
    let whole = b.and(bits, kept);
    let whole = b.bitcast(whole, Type::F64);
    let rest = b.op(Op::FSub, &[x, whole]);
    let zero = b.float(Type::F64, 0.0);
    let goes_outwards = match op {
        Op::Floor => b.fcmp(FloatCond::Olt, rest, zero),
        Op::Ceil => b.fcmp(FloatCond::Ogt, rest, zero),
        Op::Rint => {
            let unit = b.add_const(fraction, 1);
            let parity = b.and(size, unit);
            let is_even = b.icmp_const(IntCond::Eq, parity, 0);
            let [half, below_half] = [0.5, 0.5f64.next_down()].map(|limit| b.float(Type::F64, limit));
            let limit = b.select(is_even, half, below_half);
            let distance = b.op(Op::FAbs, &[rest]);
            b.fcmp(FloatCond::Ogt, distance, limit)
        }
        _ => return whole,
    };
    let one = b.float(Type::F64, 1.0);
    let step = b.op(Op::CopySign, &[one, x]);
    let next = b.op(Op::FAdd, &[whole, step]);
    b.select(goes_outwards, next, whole)
}

/// Which of a positive double's bits lie below the point. Under 1, all do.
fn fraction_mask(b: &mut Builder, size: Value) -> Value {
    let is_small = b.icmp_const(IntCond::Ult, size, 1f64.to_bits());
    let exponent = b.lshr_const(size, 52);
    let exponent = b.add_const(exponent, 1023u64.wrapping_neg());
    let exponent = b.op_const(Op::UMin, exponent, 52);
    let digits = b.i64((1 << 52) - 1);
    let all = b.i64(i64::MAX);
    let fraction = b.lshr(digits, exponent);
    b.select(is_small, all, fraction)
}
