//! Logarithms, inverse hyperbolic functions, powers and roots.

use std::f64::consts::FRAC_1_SQRT_2;

use lanewise_kir::{FloatCond, Op, Type, float_value};

use crate::Num;
use crate::exact::Format;
use crate::exponential::{exp_wide, exp2};
use crate::table::{Table, Wide, flip_sign};
use crate::tables::{ATANH, LN_2, LOG, LOG2_E, LOG10_2, LOG10_E, TWO_THIRDS};

/// `e` and `f` with `x = 2^e (1 + f)` and `1 + f` between the square roots of a half and of two. For zero, infinity,
/// NaN and negative numbers, `e` is the logarithm and `f` is finite.
fn decompose(x: Num) -> [Num; 2] {
    let format = Format::of(x);
    let ordinary = |x| {
        let above = Num::bits(x) - x.like(FRAC_1_SQRT_2).bits();
        let fraction = (above & format.fraction_mask()) + x.like(FRAC_1_SQRT_2).bits();
        [above.sar(format.fraction_bits).to(Type::I32).to(format.ty), fraction.bitcast(format.ty) - 1.0]
    };
    let least = x.like(format.least_normal()).bits();
    let infinity = x.like(f64::INFINITY).bits();
    (x.bits() - least).uge(infinity - least).rarely(ordinary(x), || {
        let [e, f] = ordinary(x * 2f64.powi(format.fraction_bits));
        let e = (e - f64::from(format.fraction_bits)).unless(!x.is_finite(), x);
        [e.unless(x.eq(0.0), f64::NEG_INFINITY).unless(x.lt(0.0), f64::NAN), f]
    })
}

/// `ln(1 + f) - f`, as two factors.
fn tail(f: Num) -> [Num; 2] {
    if f.ty() == Type::F32 {
        return [LOG.at(f), f * f];
    }
    // With s = f / (2 + f), the logarithm is 2 atanh(s), and 2 s = f - s f.
    let s = f / (f + 2.0);
    let z = s * s;
    let half_square = f * f * 0.5;
    [s.mad(ATANH.at(z).mad(z, TWO_THIRDS.of(f)[0]).mad(z, half_square), -half_square), f.like(1.0)]
}

pub fn log(x: Num) -> Num {
    let [e, f] = decompose(x);
    let [a, b] = tail(f);
    e.mad(LN_2.of(x)[0], a.mad(b, f))
}

/// `of_e` and `of_two` are the logarithms of e and of 2 in the base.
fn log_in_base(x: Num, of_e: Table, of_two: f64) -> Num {
    let [e, f] = decompose(x);
    let [a, b] = tail(f);
    let of_e = of_e.of(x);
    e.mad(of_two, f.fma(of_e[0], (a * b).mad(of_e[0], f * of_e[1])))
}

pub fn log2(x: Num) -> Num {
    log_in_base(x, LOG2_E, 1.0)
}

pub fn log10(x: Num) -> Num {
    log_in_base(x, LOG10_E, LOG10_2.of(x)[0])
}

pub fn log1p(x: Num) -> Num {
    let sum = x + 1.0;
    let [e, f] = decompose(sum);
    let lost = (x - (sum - 1.0)) / sum;
    // Near zero the argument itself is the exact fraction.
    let f = f.unless(e.eq(0.0), x);
    let [a, b] = tail(f);
    let lost = (e.is_finite() & e.ne(0.0)).select(lost, 0.0);
    e.fma(LN_2.of(x)[0], a.mad(b, lost) + f).copysign(x)
}

/// The natural logarithm with about nine more bits than the type has.
pub fn log_wide(x: Num) -> Wide {
    let [e, f] = decompose(x);
    let divisor = Wide::sum(f.like(2.0), f);
    let inverse = 1.0 / divisor.high;
    let s = f * inverse;
    let s_low = (-s).fma(divisor.low, (-s).fma(divisor.high, f)) * inverse;
    let z = Wide::product(s, s);
    let series = TWO_THIRDS.wide(x).plus_smaller(Wide::of(ATANH.at(z.high) * z.high));
    let linear = Wide { high: s * 2.0, low: s_low.mad(z.high, s_low) * 2.0 };
    let sum = LN_2.wide(x).scaled(e).plus_smaller(linear.plus_smaller(z.scaled(s).times(series)));
    Wide { high: e.is_finite().select(sum.high, e), ..sum }
}

/// Beyond this, adding 1 to the square changes nothing.
const LARGE: f64 = 268435456.0;

pub fn asinh(x: Num) -> Num {
    let a = x.abs();
    let near = a + a * a / (a.fma(a, 1.0).sqrt() + 1.0);
    (log1p(a.gt(LARGE).select(a - 1.0, near)) + a.gt(LARGE).select(a.like(LN_2.of(x)[0]), 0.0)).copysign(x)
}

pub fn acosh(x: Num) -> Num {
    let t = x - 1.0;
    let near = t + t.fma(t, t + t).sqrt();
    (log1p(x.gt(LARGE).select(t, near)) + x.gt(LARGE).select(x.like(LN_2.of(x)[0]), 0.0)).unless(x.lt(1.0), f64::NAN)
}

pub fn atanh(x: Num) -> Num {
    (log1p(x.abs() * 2.0 / (1.0 - x.abs())) * 0.5).copysign(x)
}

/// `e^(y ln x)`
fn raise<'a>(x: Num<'a>, y: Wide<'a>, relaxed: bool) -> Num<'a> {
    if relaxed { exp2(y.high * log2(x)) } else { exp_wide(log_wide(x).times(y)) }
}

pub fn powr<'a>(x: Num<'a>, y: Num<'a>, relaxed: bool) -> Num<'a> {
    raise(x, Wide::of(y), relaxed)
}

/// Small constant powers are products.
fn small_power(x: Num, n: f64) -> Option<Num> {
    let products = [x.like(1.0), x, x * x, x * x * x, (x * x) * (x * x)];
    if n == -1.0 { Some(1.0 / x) } else { (0..5).find(|&k| f64::from(k) == n).map(|k| products[k as usize]) }
}

pub fn pow<'a>(x: Num<'a>, y: Num<'a>, relaxed: bool) -> Num<'a> {
    if let Some(product) = y.as_const().and_then(|bits| small_power(x, float_value(y.ty(), bits))) {
        return product;
    }
    let is_one = y.eq(0.0) | x.eq(1.0) | (x.eq(-1.0) & y.is_infinite());
    let magnitude = raise(x.abs(), Wide::of(y), relaxed);
    let [signed] = x.has_sign().rarely([magnitude], || {
        let is_whole = y.trunc().eq(y);
        let is_even = (y * 0.5).trunc().eq(y * 0.5);
        [magnitude.unless(is_whole & !is_even, -magnitude).unless(!is_whole & x.lt(0.0) & x.is_finite(), f64::NAN)]
    });
    signed.unless(is_one, 1.0)
}

/// `magnitude` with the sign that an odd power or root of `x` has.
fn signed_if_odd<'a>(magnitude: Num<'a>, x: Num<'a>, n: Num<'a>) -> Num<'a> {
    flip_sign(magnitude, x.bits() & (n.to(x.ty().as_int()) << (x.ty().bits() - 1)))
}

pub fn pown<'a>(x: Num<'a>, n: Num<'a>, relaxed: bool) -> Num<'a> {
    if let Some(product) = n.as_const().and_then(|bits| small_power(x, (bits as i32).into())) {
        return product;
    }
    let y = Wide::sum((n & !255).to(x.ty()), (n & 255).to(x.ty()));
    signed_if_odd(raise(x.abs(), y, relaxed), x, n).unless(n.eq(0), 1.0)
}

pub fn rootn<'a>(x: Num<'a>, n: Num<'a>, relaxed: bool) -> Num<'a> {
    let high = 1.0 / n.to(x.ty());
    let y = Wide { high, low: (-high).fma(n.to(x.ty()), 1.0) * high };
    signed_if_odd(raise(x.abs(), y, relaxed), x, n).unless(n.eq(0) | (x.lt(0.0) & (n & 1).eq(0)), f64::NAN)
}

pub fn cbrt(x: Num) -> Num {
    let guess = exp2(log2(x.abs()) * (1.0 / 3.0));
    let root = (x.abs() / (guess * guess) - guess).mad(1.0 / 3.0, guess);
    root.copysign(x).unless(root.is_nan(), x)
}

pub fn rsqrt(x: Num, relaxed: bool) -> Num {
    if x.ty() == Type::F64 {
        return 1.0 / x.sqrt();
    }
    let guess = x.unary(Op::RsqrtEstimate);
    let error = (-(x * guess)).fma(guess, 1.0);
    // Zero, infinity and whatever is not normal make the error a NaN or infinite.
    let is_special = error.abs().binary(Op::Fcmp(FloatCond::Ugt), 0.5);
    if relaxed {
        return (guess * 0.5).mad(error, guess).unless(is_special, guess);
    }
    is_special.rarely([(guess * error).mad(error.mad(0.375, 0.5), guess)], || [1.0 / x.sqrt()])[0]
}

pub fn hypot<'a>(x: Num<'a>, y: Num<'a>) -> Num<'a> {
    let format = Format::of(x);
    let larger = x.abs().max(y.abs());
    let edge = 2f64.powi(format.bias / 2 - format.fraction_bits);
    let step = 2f64.powi(format.bias / 2 + format.fraction_bits);
    let scale = |down: f64| x.like(1.0).unless(larger.gt(edge), down).unless(larger.lt(1.0 / edge), 1.0 / down);
    let a = x * scale(1.0 / step);
    let b = y * scale(1.0 / step);
    (a.fma(a, b * b).sqrt() * scale(step)).unless(larger.eq(f64::INFINITY), f64::INFINITY)
}
