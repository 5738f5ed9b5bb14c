//! Trigonometric functions and their inverses.

use std::f64::consts::FRAC_2_PI;

use lanewise_kir::Op;

use crate::Num;
use crate::exact::Format;
use crate::table::{by_type, flip_sign};
use crate::tables::{ASIN, ATAN, COS, HALF_PI, PI, SIN, TWO_OVER_PI};

/// An angle as a number of quarter turns, in the low bits of an integer, and a rest of at most an eighth of a turn.
#[derive(Clone, Copy)]
pub struct Angle<'a> {
    quarters: Num<'a>,
    rest: Num<'a>,
}

/// Adding this rounds to an integer and leaves it in the low bits.
fn rounder(x: Num) -> f64 {
    1.5 * 2f64.powi(Format::of(x).fraction_bits)
}

/// Payne and Hanek (1983): multiplies by just those three words of `2 / pi` that matter for this exponent.
fn reduce_huge(a: Num) -> [Num; 2] {
    let format = Format::of(a);
    let width = a.ty().bits() as i32;
    let digits = (a.bits() & format.fraction_mask()) | (1u64 << format.fraction_bits);
    let position = (a.bits() >> format.fraction_bits) + (width - 2 - format.bias - format.fraction_bits);
    let halves = TWO_OVER_PI.iter().flat_map(|word| [word >> 32, word & 0xffff_ffff]).skip(1).take(8);
    let table: Vec<u64> = by_type(a, halves.collect(), TWO_OVER_PI.to_vec());
    let mut words: Vec<Num> = table.iter().map(|&word| digits.like(word)).collect();
    for distance in (0..=(table.len() - 4).ilog2()).rev().map(|bit| 1 << bit) {
        let moves = (position & (distance as i32 * width)).ne(0);
        words =
            (0..distance + 3).map(|at| words[at].unless(moves, words[(at + distance).min(words.len() - 1)])).collect();
    }
    let shift = position & (width - 1);
    let rest = !position & (width - 1);
    let [first, second, third] = [0, 1, 2].map(|at| (words[at] << shift) | ((words[at + 1] >> 1) >> rest));
    let low = digits * second + digits.binary(Op::UMulHi, third);
    let high = digits * first + digits.binary(Op::UMulHi, second) + low.ult(digits * second).to(digits.ty());

    let fraction = (high << 2) | (low >> (width - 2));
    let finer = low << 2;
    let sign = fraction.sar(width - 1);
    let [coarse, fine] = [fraction, finer].map(|word| (word ^ sign).cast(Op::UToF, format.ty));
    let turns = fine.mad(0.5f64.powi(width), coarse) * 0.5f64.powi(width);
    [(high >> (width - 2)) - sign, flip_sign(HALF_PI.times(turns), sign).unless(a.is_infinite(), f64::NAN)]
}

impl<'a> Angle<'a> {
    /// The magnitude of `x`, in radians. The native tier is right only below about 100,000.
    pub fn of_radians(x: Num<'a>, native: bool) -> Self {
        let a = x.abs();
        let rounded = a.mad(FRAC_2_PI, rounder(a));
        let usual = [rounded.bits(), HALF_PI.reduce(a, rounded - rounder(a), 3)];
        let [quarters, rest] =
            if native { usual } else { a.gt(by_type(a, 65536.0, 1073741824.0)).rarely(usual, || reduce_huge(a)) };
        Angle { quarters, rest }
    }

    /// The magnitude of `x`, in half turns.
    pub fn of_half_turns(x: Num<'a>) -> Self {
        let a = (x.abs() * 0.5).floor().mad(-2.0, x.abs());
        let rounded = a.mad(2.0, rounder(a));
        Angle { quarters: rounded.bits(), rest: PI.times((rounded - rounder(a)).mad(-0.5, a)) }
    }

    fn turned(self) -> Self {
        Angle { quarters: self.quarters + 1, ..self }
    }

    fn sine(self) -> Num<'a> {
        let r = self.rest;
        let z = self.rest * self.rest;
        let value = (self.quarters & 1).eq(0).select(SIN.at(z).mad(z * r, r), COS.at(z).mad(z, 1.0));
        flip_sign(value, self.quarters << (r.ty().bits() - 2))
    }
}

pub fn sin(x: Num, native: bool) -> Num {
    flip_sign(Angle::of_radians(x, native).sine(), x.bits())
}

pub fn cos(x: Num, native: bool) -> Num {
    Angle::of_radians(x, native).turned().sine()
}

pub fn tan(x: Num, native: bool) -> Num {
    let angle = Angle::of_radians(x, native);
    flip_sign(angle.sine() / angle.turned().sine(), x.bits())
}

// Adding zero makes every exact zero positive, as OpenCL asks.
pub fn sinpi(x: Num) -> Num {
    flip_sign(Angle::of_half_turns(x).sine() + 0.0, x.bits())
}

pub fn cospi(x: Num) -> Num {
    Angle::of_half_turns(x).turned().sine() + 0.0
}

/// Whether `x` is beyond a half; and then half of `acos |x|`, else `asin |x|`.
fn arcsine(x: Num) -> (Num, Num) {
    let is_far = x.abs().gt(0.5);
    let z = is_far.select(x.abs().mad(-0.5, 0.5), x * x);
    let s = is_far.select(z.sqrt(), x.abs());
    (is_far, ASIN.at(z).mad(z * s, s))
}

pub fn asin(x: Num) -> Num {
    let (is_far, angle) = arcsine(x);
    angle.unless(is_far, HALF_PI.minus(angle * 2.0)).copysign(x)
}

pub fn acos(x: Num) -> Num {
    let (is_far, angle) = arcsine(x);
    is_far.select(x.lt(0.0).select(PI.minus(angle * 2.0), angle * 2.0), HALF_PI.minus(angle.copysign(x)))
}

/// For `t` from 0 to 1.
fn small_arctangent(t: Num) -> Num {
    ATAN.at(t * t).mad(t * t * t, t)
}

pub fn atan(x: Num) -> Num {
    let is_steep = x.abs().gt(1.0);
    let small = small_arctangent(is_steep.select(1.0 / x.abs(), x.abs()));
    small.unless(is_steep, HALF_PI.minus(small)).copysign(x)
}

/// Whether the point is nearer to the y axis; and the tangent of its angle from the nearer axis, from 0 to 1.
fn slope<'a>(y: Num<'a>, x: Num<'a>) -> (Num<'a>, Num<'a>) {
    let is_steep = y.abs().gt(x.abs());
    let t = is_steep.select(x.abs(), y.abs()) / is_steep.select(y.abs(), x.abs());
    (is_steep, t.unless(y.abs().eq(x.abs()), y.eq(0.0).select(t.like(0.0), 1.0)))
}

pub fn atan2<'a>(y: Num<'a>, x: Num<'a>) -> Num<'a> {
    let (is_steep, t) = slope(y, x);
    let small = small_arctangent(t);
    let from_x_axis = small.unless(x.has_sign(), PI.minus(small));
    is_steep.select(HALF_PI.minus(small.copysign(x)), from_x_axis).copysign(y)
}

/// The quadrants are added in half turns, so that the axes and diagonals come out exact.
pub fn atan2pi<'a>(y: Num<'a>, x: Num<'a>) -> Num<'a> {
    let (is_steep, t) = slope(y, x);
    let small = in_half_turns(small_arctangent(t)).unless(t.eq(1.0), 0.25);
    let from_x_axis = small.unless(x.has_sign(), 1.0 - small);
    is_steep.select(0.5 - small.copysign(x), from_x_axis).copysign(y)
}

/// Dividing by the rounded pi brings the rounded right angles to exact fractions.
pub fn in_half_turns(radians: Num) -> Num {
    radians / PI.of(radians)[0]
}
