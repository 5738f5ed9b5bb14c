//! Integer division where the instruction traps, and where there is none.

use lanewise_kir::{Builder, IntCond, KnownBits, Op, Type, Value};
use lanewise_library::Num;

use super::long::{TWO_TO_32, from_positive_float, halves, with_sign};
use crate::Sign;

/// Divides by 1 in place of 0, and in place of a signed -1.
pub fn without_traps(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    // Adding one puts -1 and 0 next to each other, so that one comparison finds both.
    let offset = u64::from(Sign::of(op) == Sign::Signed);
    let raised = b.add_const(y, offset);
    let one = b.constant(b.ty(y), 1);
    let would_trap = b.icmp_const(IntCond::Ule, raised, offset);
    let divisor = b.select(would_trap, one, y);
    let result = b.op(op, &[x, divisor]);
    let negated = b.neg(x);
    if op == Op::SDiv { b.select(would_trap, negated, result) } else { result }
}

struct Division<'a> {
    quotient: Num<'a>,
    remainder: Num<'a>,
}

pub fn by_reciprocal<'a>(op: Op, x: Num<'a>, y: Num<'a>) -> Num<'a> {
    if Sign::of(op) == Sign::Unsigned {
        let division = divide_unsigned(x, y);
        return if op == Op::URem { division.remainder } else { division.quotient };
    }
    let [x_sign, y_sign] = [x, y].map(|value| value.sar(value.ty().bits() as i32 - 1));
    let sizes = divide_unsigned(with_sign(x, x_sign), with_sign(y, y_sign));
    if op == Op::SRem { with_sign(sizes.remainder, x_sign) } else { with_sign(sizes.quotient, x_sign ^ y_sign) }
}

/// A float reciprocal that errs low is refined by Newton's method in integers, which leaves a quotient at most two
/// too small. Rodeheffer, "Software integer division" (2008).
fn divide_unsigned<'a>(x: Num<'a>, y: Num<'a>) -> Division<'a> {
    let ty = x.ty();
    let fits_32_bits = |value: Num| value.site.with(|b| KnownBits::of(b.func, value.value).max(ty)) <= u32::MAX.into();
    if ty == Type::I64 && fits_32_bits(x) && fits_32_bits(y) {
        let Division { quotient, remainder } = divide_unsigned(halves(x)[0], halves(y)[0]);
        return Division { quotient: quotient.cast(Op::Zext, ty), remainder: remainder.cast(Op::Zext, ty) };
    }
    let mut inverse = estimate_inverse(y);
    for _ in 0..ty.bits() / 32 {
        inverse = inverse + inverse.binary(Op::UMulHi, -y * inverse);
    }
    let mut quotient = x.binary(Op::UMulHi, inverse);
    let mut remainder = x - quotient * y;
    for _ in 0..2 {
        let is_too_small = remainder.binary(Op::Icmp(IntCond::Uge), y);
        quotient = is_too_small.select(quotient + 1, quotient);
        remainder = is_too_small.select(remainder - y, remainder);
    }
    Division { quotient, remainder }
}

/// A little less than `2^width / y`.
fn estimate_inverse(y: Num<'_>) -> Num<'_> {
    const UNDER_TWO_TO_32: f64 = f32::from_bits(0x4f7f_fffe) as f64;
    const UNDER_TWO_TO_64: f64 = f32::from_bits(0x5f7f_fffc) as f64;
    if y.ty() == Type::I32 {
        let reciprocal = y.cast(Op::UToF, Type::F32).unary(Op::RcpEstimate);
        return (reciprocal * UNDER_TWO_TO_32).cast(Op::FToUSat, Type::I32);
    }
    let [low, high] = halves(y).map(|half| half.cast(Op::UToF, Type::F32));
    let reciprocal = high.fma(TWO_TO_32, low).unary(Op::RcpEstimate);
    from_positive_float(reciprocal * UNDER_TWO_TO_64)
}
