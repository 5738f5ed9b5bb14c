//! The division of 64-bit integers and their conversion to floats, from those of 32 bits. No rule branches.

use lanewise_kir::{Builder, InstData, KnownBits, Op, Type, Values};
use lanewise_legalize::{Operation, Sign, halves, with_sign};
use lanewise_library::{Num, build};

pub fn rewrite(b: &mut Builder, data: &InstData) -> Option<Values> {
    let Operation { op, to, .. } = Operation::of(b.func, data).filter(|operation| operation.from == Type::I64)?;
    build(b, |site| {
        let result = match (op, &site.nums(&data.args)[..]) {
            (Op::UDiv, &[x, y]) => divide(x, y),
            (Op::SDiv, &[x, y]) => {
                let [x_sign, y_sign] = [x, y].map(|operand| operand.sar(63));
                with_sign(divide(with_sign(x, x_sign), with_sign(y, y_sign)), x_sign ^ y_sign)
            }
            (Op::SToF | Op::UToF, &[x]) => to_float(x, to, Sign::of(op)),
            _ => return None,
        };
        Some(Values::from_slice(&[result.value]))
    })
}

fn wide(x: Num<'_>) -> Num<'_> {
    x.resize(Type::I64, false)
}

fn fits_32_bits(x: Num<'_>) -> bool {
    x.site.with(|b| KnownBits::of(b.func, x.value).max(Type::I64)) <= u32::MAX.into()
}

/// For a `divisor` of 32 bits whose top bit is set, and a quotient that fits 32 bits. It is long division with digits
/// of 16 bits, where a digit that is guessed from the divisor's first is at most two too large (Knuth, 4.3.1).
fn divide_normalised<'a>(dividend: Num<'a>, divisor: Num<'a>) -> Num<'a> {
    let [low, mut remainder] = halves(dividend);
    let mut quotient = low.like(0);
    for next in [low >> 16, low & 0xffff] {
        let mut digit = remainder.binary(Op::UDiv, divisor >> 16).umin(0xffff);
        let mut rest = (wide(remainder) << 16 | wide(next)) - wide(digit) * wide(divisor);
        for _ in 0..2 {
            let is_too_large = rest.lt(0);
            digit = digit.unless(is_too_large, digit - 1);
            rest = rest.unless(is_too_large, rest + wide(divisor));
        }
        remainder = halves(rest)[0];
        quotient = quotient << 16 | digit;
    }
    quotient
}

fn divide<'a>(x: Num<'a>, y: Num<'a>) -> Num<'a> {
    let [x_low, x_high] = halves(x);
    let [y_low, y_high] = halves(y);
    if fits_32_bits(x) && fits_32_bits(y) {
        return wide(x_low.binary(Op::UDiv, y_low));
    }
    // A short divisor takes the high half first, and then the rest. A long one is cut to its top 32 bits.
    let is_short = y_high.eq(0);
    let short = y_low.umax(1);
    let upper = x_high.binary(Op::UDiv, short);
    let shift = wide(is_short.select(short, y_high).clz());
    let rest = (wide(x_high - upper * short) << 32 | wide(x_low)) << shift;
    let [short_divisor, top_of_long] = halves(y.unless(is_short, wide(short)) << shift);
    let lower = divide_normalised(is_short.select(rest, x >> 1), is_short.select(short_divisor, top_of_long));

    // The cut leaves a quotient that is right or one too large, so one less is right or one too small.
    let guess = wide(halves(wide(lower) << shift >> 31)[0].umax(1) - 1);
    let of_long = guess + (x - guess * y).uge(y).to(Type::I64);
    is_short.select(wide(upper) << 32 | wide(lower), of_long)
}

fn to_float(x: Num<'_>, ty: Type, sign: Sign) -> Num<'_> {
    let [low, high] = halves(x);
    if fits_32_bits(x) {
        return low.cast(Op::UToF, ty);
    }
    if ty == Type::F64 {
        // Only the sum rounds.
        return high.cast(sign.to_float(), ty) * 2f64.powi(32) + low.cast(Op::UToF, ty);
    }
    if sign == Sign::Signed {
        let size = to_float(with_sign(x, x.sar(63)), ty, Sign::Unsigned);
        return (size.bits() | (high & i32::MIN)).bitcast(ty);
    }
    // The top 32 significant bits, with the last one set if any below it is, round as the whole does.
    let shift = high.clz();
    let [rest, top] = halves(x << wide(shift));
    let scale = ((shift.like(127 + 32) - shift) << 23).bitcast(ty);
    (top | rest.umin(1)).cast(Op::UToF, ty) * scale
}
