//! The correctly rounded quotient of doubles, where division has only a float's digits.
//!
//! Floats estimate the quotient of the significands. Integers then find its exact remainder, which is small enough
//! that its low 64 bits say all, and round. Denormals never reach a float operation.

use lanewise_kir::{Op, Type};
use lanewise_library::Num;

use super::long::halves;

const FRACTION_BITS: i32 = 52;
const LEADING_ONE: u64 = 1 << FRACTION_BITS;
const BIAS: i32 = 1023;
const INFINITY: u64 = f64::INFINITY.to_bits();
const SIGN: u64 = 1 << 63;
/// The quotient has this many bits beyond a double's.
const GUARD_BITS: i32 = 2;

struct Unpacked<'a> {
    /// From [`LEADING_ONE`] up to twice that.
    significand: Num<'a>,
    /// An `i32` with the bias, which is below 1 for a denormal.
    exponent: Num<'a>,
}

fn wide(x: Num<'_>) -> Num<'_> {
    x.to(Type::I64)
}

/// `size` is the bits of a positive double.
fn unpack(size: Num<'_>) -> Unpacked<'_> {
    let field = halves(size)[1] >> (FRACTION_BITS - 32);
    let [low, high] = halves(size);
    let zeros = high.eq(0).select(low.clz() + 32, high.clz());
    let shift = (zeros - (63 - FRACTION_BITS)).max(0);
    Unpacked { significand: (size << wide(shift)) & (LEADING_ONE - 1) | LEADING_ONE, exponent: field.max(1) - shift }
}

/// `dividend / divisor` in units of 2^-54, within a few dozen of them. That is from 1 up to 2.
fn estimate<'a>(dividend: Num<'a>, divisor: Num<'a>) -> Num<'a> {
    let real = |significand: Num<'a>| (significand + ((BIAS as u64 - 1) << FRACTION_BITS)).bitcast(Type::F64);
    let y = real(divisor);
    let mut reciprocal = (1.0 / y.to(Type::F32)).to(Type::F64);
    for _ in 0..2 {
        reciprocal = reciprocal + reciprocal * (1.0 - y * reciprocal);
    }
    let is_doubled = dividend.uge(2 * LEADING_ONE);
    let x = is_doubled.select(real(dividend >> 1) * 2.0, real(dividend));
    let quotient = (x * reciprocal).bits().clamp(1f64.to_bits(), 2f64.to_bits() - 1);
    (quotient & (LEADING_ONE - 1) | LEADING_ONE) << GUARD_BITS
}

/// The quotient in units of 2^-54, rounded down, with its last bit set if that lost anything.
fn divide_significands<'a>(dividend: Num<'a>, divisor: Num<'a>) -> Num<'a> {
    let guess = estimate(dividend, divisor);
    let remainder = (dividend << (FRACTION_BITS + GUARD_BITS)) - guess * divisor;
    let [excess, unit] = [remainder, divisor].map(|x| halves(x)[1].to(Type::F32));
    let steps = wide((excess / unit).rint().cast(Op::FToS, Type::I32));
    let remainder = remainder - steps * divisor;
    (guess + steps - wide(remainder.lt(0))) | wide(remainder.ne(0))
}

/// The bits of the double that is nearest to `quotient`, in units of 2^-54, at the biased `exponent`.
fn round<'a>(quotient: Num<'a>, exponent: Num<'a>) -> Num<'a> {
    let dropped = wide((exponent.like(1) - exponent).clamp(0, 60) + GUARD_BITS);
    let half = quotient.like(1) << (dropped - 1);
    let kept = (quotient + half - 1 + (quotient >> dropped & 1)) >> dropped;
    // The leading one counts into the exponent.
    ((wide(exponent.clamp(1, 2047) - 1) << FRACTION_BITS) + kept).umin(INFINITY)
}

pub fn divide<'a>(x: Num<'a>, y: Num<'a>) -> Num<'a> {
    let [x_size, y_size] = [x, y].map(|operand| operand.bits() & !SIGN);
    let [top, bottom] = [x_size, y_size].map(unpack);
    let is_smaller = top.significand.ult(bottom.significand);
    let dividend = is_smaller.select(top.significand << 1, top.significand);
    let exponent = top.exponent - bottom.exponent + BIAS - is_smaller.to(Type::I32);
    let ordinary = round(divide_significands(dividend, bottom.significand), exponent);

    let vanishes = x_size.eq(0) | y_size.eq(INFINITY);
    let explodes = x_size.eq(INFINITY) | y_size.eq(0);
    let is_nan = x_size.uge(INFINITY + 1) | y_size.uge(INFINITY + 1) | (vanishes & explodes);
    let size = ordinary.unless(vanishes, 0).unless(explodes, INFINITY).unless(is_nan, f64::NAN.to_bits());
    (size | ((x.bits() ^ y.bits()) & SIGN)).bitcast(Type::F64)
}

#[cfg(test)]
mod tests {
    use lanewise_kir::{Builder, Function};
    use lanewise_library::build;

    use super::*;

    #[test]
    fn every_quotient_is_rounded_as_ieee_says() {
        let mut state = 1u64;
        let mut random = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            state ^ state >> 29
        };
        let edges = [0.0, -1.0, 3.0, 1.0 + f64::EPSILON, 2.0 - f64::EPSILON, 5e-324, 1.5e-323, 2.0, 1e-310];
        let edges = edges.into_iter().chain([f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN]);
        let edge_pairs = edges.clone().flat_map(|x| edges.clone().map(move |y| [x, y]));
        // Two in three have exponents that give a denormal or a number near 1.
        let random_pair = |round: usize| match [random(), random()].map(f64::from_bits) {
            [x, y] if round % 3 == 1 => [f64::from_bits(x.to_bits() >> 9), f64::from_bits(y.to_bits() >> 10 | 1 << 62)],
            [x, _] if round % 3 == 2 => [x, f64::from_bits(x.to_bits() ^ random() >> (12 + round % 52))],
            pair => pair,
        };
        for [x, y] in edge_pairs.chain((0..3000).map(random_pair)) {
            let mut func = Function::new("divide", &[], &[]);
            let mut b = Builder::new(&mut func, Function::ENTRY);
            let bits = build(&mut b, |site| divide(site.float(Type::F64, x), site.float(Type::F64, y)).as_const());
            let found = f64::from_bits(bits.unwrap());
            assert!(found.to_bits() == (x / y).to_bits() || found.is_nan() && (x / y).is_nan(), "{x:e} / {y:e}");
        }
    }
}
