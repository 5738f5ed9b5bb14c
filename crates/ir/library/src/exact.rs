//! Functions that take a float apart or put it together, and so need no approximation.

use lanewise_kir::{Flags, MathFn, Op, Type};

use crate::Num;

/// The layout of a float type.
#[derive(Clone, Copy)]
pub struct Format {
    pub ty: Type,
    pub fraction_bits: i32,
    pub bias: i32,
}

impl Format {
    pub fn of(x: Num) -> Format {
        Format::of_type(x.ty())
    }

    pub fn of_type(ty: Type) -> Format {
        let (fraction_bits, bias) = match ty {
            Type::F16 => (10, 15),
            Type::F32 => (23, 127),
            _ => (52, 1023),
        };
        Format { ty, fraction_bits, bias }
    }

    pub fn least_normal(self) -> f64 {
        2f64.powi(1 - self.bias)
    }

    pub fn fraction_mask(self) -> u64 {
        (1 << self.fraction_bits) - 1
    }

    /// `2^n` for an integer `n` in the normal range.
    pub fn power_of_two(self, n: Num) -> Num {
        ((n + self.bias).to(self.ty.as_int()) << self.fraction_bits).bitcast(self.ty)
    }
}

pub fn is_normal(x: Num) -> Num {
    x.abs().ge(Format::of(x).least_normal()) & x.is_finite()
}

/// To the nearest integer, ties away from zero.
pub fn round(x: Num) -> Num {
    let whole = x.trunc();
    whole.unless((x - whole).abs().ge(0.5), whole + x.like(1.0).copysign(x))
}

/// A fraction in [0.5, 1) and an `i32` exponent. Zero, infinity and NaN stay, with exponent 0.
pub fn frexp(x: Num) -> [Num; 2] {
    let format = Format::of(x);
    let magnitude = x.abs().bits();
    let ordinary = x.is_finite() & x.abs().bits().ne(0);
    // Integers normalise a denormal, so that this is right on a device that flushes them.
    let shift = (magnitude.clz() - (format.ty.bits() as i32 - 1 - format.fraction_bits)).max(0);
    let exponent = ((magnitude << shift) >> format.fraction_bits) - shift - (format.bias - 1);
    let fraction = ((magnitude << shift) & format.fraction_mask()) | x.like(0.5).bits();
    [ordinary.select(fraction.bitcast(format.ty).copysign(x), x), ordinary.select(exponent.to(Type::I32), 0)]
}

pub fn ilogb(x: Num) -> Num {
    (frexp(x)[1] - 1).unless(x.eq(0.0), i32::MIN).unless(!x.is_finite(), i32::MAX)
}

pub fn logb(x: Num) -> Num {
    (frexp(x)[1] - 1).to(x.ty()).unless(x.eq(0.0), f64::NEG_INFINITY).unless(!x.is_finite(), x.abs())
}

/// The fraction, below 1, and the floor.
pub fn fract(x: Num) -> [Num; 2] {
    let below_one = 1.0 - 0.5f64.powi(Format::of(x).fraction_bits + 1);
    let fraction = (x - x.floor()).min(below_one).unless(x.is_infinite(), x.like(0.0).copysign(x));
    [fraction.unless(x.is_nan() | x.eq(0.0), x), x.floor()]
}

/// The fraction and the whole part, both with the sign of `x`.
pub fn modf(x: Num) -> [Num; 2] {
    [(x - x.trunc()).unless(x.is_infinite(), 0.0).copysign(x), x.trunc()]
}

pub fn nextafter<'a>(x: Num<'a>, toward: Num<'a>) -> Num<'a> {
    let inward = x.lt(toward).eq(x.has_sign());
    let step = inward.select(x.bits() - 1, x.bits() + 1).unless(x.eq(0.0), toward.bits() & x.ty().sign_bit() | 1);
    step.bitcast(x.ty()).unless(x.eq(toward), toward).unless(x.is_nan() | toward.is_nan(), x + toward)
}

/// The sign of the gamma function as an `i32`; 0 at its poles.
pub fn gamma_sign(x: Num) -> Num {
    let floor = x.floor();
    let negative = x.lt(0.0) & (floor * 0.5).floor().ne(floor * 0.5);
    x.site.i32(1).unless(negative, -1).unless(x.le(0.0) & floor.eq(x), 0)
}

pub fn sum_of_products<'a>(a: &[Num<'a>], b: &[Num<'a>]) -> Num<'a> {
    a.iter().zip(b).skip(1).fold(a[0] * b[0], |sum, (&a, &b)| a.mad(b, sum))
}

/// A power of two that brings a vector's sum of squares into range, given that sum; and whether one is needed.
fn rescaling(squares: Num) -> (Num, Num) {
    let format = Format::of(squares);
    let too_small = squares.lt(format.least_normal() * 2f64.powi(format.fraction_bits));
    let up = 2f64.powi(format.bias / 2 + format.fraction_bits + 12);
    let down = 0.5f64.powi(format.bias / 2 + 3);
    (too_small.select(squares.like(up), down), too_small | squares.eq(f64::INFINITY))
}

/// Overflows and underflows only if the result does.
pub fn length<'a>(vector: &[Num<'a>]) -> Num<'a> {
    if let [x] = vector {
        return x.abs();
    }
    let squares = sum_of_products(vector, vector);
    let root = |x: Num<'a>| Num::apply(Op::Sqrt, Flags::RELAXED, &[x]);
    let (scale, is_needed) = rescaling(squares);
    is_needed.rarely([root(squares)], || {
        let scaled: Vec<Num> = vector.iter().map(|&x| x * scale).collect();
        [root(sum_of_products(&scaled, &scaled)) / scale]
    })[0]
}

/// A vector of up to four components. Infinite components share the whole length; zeros stay.
pub fn normalize<'a>(vector: &[Num<'a>]) -> Vec<Num<'a>> {
    let unit = |vector: &[Num<'a>]| {
        let squares = sum_of_products(vector, vector);
        (squares, std::array::from_fn::<_, 4, _>(|i| vector[i % vector.len()] * squares.math(MathFn::Rsqrt)))
    };
    let (squares, usual) = unit(vector);
    let (scale, is_needed) = rescaling(squares);
    let all = is_needed.rarely(usual, || {
        let any_infinite = vector.iter().fold(vector[0].is_infinite(), |any, x| any | x.is_infinite());
        let direction = |x: Num<'a>| x.is_infinite().select(x.like(1.0), 0.0).copysign(x);
        let scaled: Vec<Num> = vector.iter().map(|&x| (x * scale).unless(any_infinite, direction(x))).collect();
        let (squares, result) = unit(&scaled);
        std::array::from_fn(|i| result[i].unless(squares.eq(0.0), vector[i % vector.len()]))
    });
    all[..vector.len()].to_vec()
}
