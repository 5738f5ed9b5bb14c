//! Exponentials and hyperbolic functions. None has a branch.

use std::f64::consts::{LOG2_10, LOG2_E};

use crate::Num;
use crate::exact::Format;
use crate::table::{Wide, at_least, at_most, by_type};
use crate::tables::{EXP, EXP2, LN_2, LN_10, LOG10_2};

/// An integer `n`, as a float whose low bits are `n` plus twice the exponent bias.
#[derive(Clone, Copy)]
struct Exponent<'a>(Num<'a>);

impl<'a> Exponent<'a> {
    fn offset(x: Num) -> f64 {
        let format = Format::of(x);
        1.5 * 2f64.powi(format.fraction_bits) + f64::from(2 * format.bias)
    }

    fn nearest(x: Num<'a>, factor: f64) -> Self {
        Exponent(x.mad(factor, Self::offset(x)))
    }

    fn value(self) -> Num<'a> {
        self.0 - Self::offset(self.0)
    }

    fn less_one(self) -> Self {
        Exponent(self.0 - 1.0)
    }

    /// `x * 2^n`, in two steps, so that it overflows and underflows as it should.
    fn scale(self, x: Num<'a>) -> Num<'a> {
        let format = Format::of(x);
        let bits = self.0.bits();
        let half = (bits << (format.fraction_bits - 1)) & !format.fraction_mask();
        x * half.bitcast(format.ty) * ((bits << format.fraction_bits) - half).bitcast(format.ty)
    }
}

/// Beyond this, `e^x` is infinite or zero even after halving.
fn limit(x: Num) -> f64 {
    by_type(x, 105.0, 747.0)
}

fn within(x: Num, limit: f64) -> Num {
    at_most(at_least(x, -limit), limit)
}

/// `n` and `r` with `x = n ln 2 + r`.
fn reduce(x: Num) -> (Exponent, Num) {
    let x = within(x, limit(x));
    let n = Exponent::nearest(x, LOG2_E);
    (n, LN_2.reduce(x, n.value(), 2))
}

fn exp_near_zero(r: Num) -> Num {
    EXP.at(r).mad(r, 1.0).mad(r, 1.0)
}

pub fn exp(x: Num) -> Num {
    let (n, r) = reduce(x);
    n.scale(exp_near_zero(r))
}

pub fn exp_wide(x: Wide) -> Num {
    let (n, r) = reduce(x.high);
    n.scale(exp_near_zero(r + x.high.abs().lt(limit(r)).select(x.low, 0.0)))
}

pub fn exp2(x: Num) -> Num {
    let x = within(x, limit(x) * LOG2_E);
    let n = Exponent::nearest(x, 1.0);
    let r = x - n.value();
    n.scale(EXP2.at(r).mad(r, 1.0))
}

pub fn exp10(x: Num) -> Num {
    let x = within(x, limit(x) * std::f64::consts::LOG10_E);
    let n = Exponent::nearest(x, LOG2_10);
    n.scale(exp_near_zero(LN_10.times(LOG10_2.reduce(x, n.value(), 2))))
}

pub fn expm1(x: Num) -> Num {
    // Half of 2^n is finite for every x whose result is.
    let (n, r) = reduce(at_most(at_least(x, -40.0), by_type(x, 88.9, 709.9)));
    let small = EXP.at(r).mad(r * r, r);
    let half = n.less_one().scale(x.like(1.0));
    (half.fma(small, half - 0.5) * 2.0).unless(n.value().eq(0.0), small).copysign(x)
}

fn half_exp(x: Num) -> Num {
    let (n, r) = reduce(x);
    n.less_one().scale(exp_near_zero(r))
}

pub fn cosh(x: Num) -> Num {
    let half = half_exp(x.abs());
    half + 0.25 / half
}

pub fn sinh(x: Num) -> Num {
    let grown = expm1(x.abs());
    let half = half_exp(x.abs());
    let near = (grown + grown / (grown + 1.0)) * 0.5;
    x.abs().lt(1.0).select(near, half - 0.25 / half).copysign(x)
}

pub fn tanh(x: Num) -> Num {
    let grown = expm1(at_most(x.abs(), 20.0) * 2.0);
    (grown / (grown + 2.0)).copysign(x)
}
