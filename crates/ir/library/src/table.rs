//! Numbers that differ between `float` and `double`, and sums of two floats that carry twice the digits.

use lanewise_kir::Type;

use crate::Num;

/// The numbers for `float`, and those for `double`.
#[derive(Clone, Copy)]
pub struct Table(pub &'static [f64], pub &'static [f64]);

pub fn by_type<T>(x: Num, float: T, double: T) -> T {
    if x.ty() == Type::F64 { double } else { float }
}

impl Table {
    /// The numbers for the type of `x`.
    pub fn of(self, x: Num) -> &'static [f64] {
        by_type(x, self.0, self.1)
    }

    /// The polynomial's value, by Horner's rule.
    pub fn at(self, x: Num) -> Num {
        let (&highest, rest) = self.of(x).split_last().expect("a polynomial has a coefficient");
        rest.iter().rev().fold(x.like(highest), |sum, &coefficient| sum.mad(x, coefficient))
    }

    /// `x` times the constant, as if that had twice the digits.
    pub fn times(self, x: Num) -> Num {
        x.fma(self.of(x)[0], x * self.of(x)[1])
    }

    /// The constant minus `x`, likewise.
    pub fn minus(self, x: Num) -> Num {
        self.of(x)[0] - (x - self.of(x)[1])
    }

    /// `x` minus `n` times the first `pieces` of the constant.
    pub fn reduce<'a>(self, x: Num<'a>, n: Num<'a>, pieces: usize) -> Num<'a> {
        self.of(x)[..pieces].iter().fold(x, |rest, &piece| n.fma(-piece, rest))
    }

    pub fn wide(self, like: Num) -> Wide {
        Wide { high: like.like(self.of(like)[0]), low: like.like(self.of(like)[1]) }
    }
}

/// `high + low`, where `low` is much the smaller (Dekker 1971). `low` means nothing unless `high` is finite.
#[derive(Clone, Copy)]
pub struct Wide<'a> {
    pub high: Num<'a>,
    pub low: Num<'a>,
}

impl<'a> Wide<'a> {
    pub fn of(high: Num<'a>) -> Self {
        Wide { high, low: high.like(-0.0) }
    }

    /// `larger` is zero, or has at least the magnitude of `smaller`.
    pub fn sum(larger: Num<'a>, smaller: Num<'a>) -> Self {
        let high = larger + smaller;
        Wide { high, low: smaller - (high - larger) }
    }

    pub fn product(a: Num<'a>, b: Num<'a>) -> Self {
        Wide { high: a * b, low: a.fma(b, -(a * b)) }
    }

    pub fn plus_smaller(self, other: Self) -> Self {
        let sum = Wide::sum(self.high, other.high);
        Wide { low: sum.low + (self.low + other.low), ..sum }
    }

    pub fn scaled(self, factor: Num<'a>) -> Self {
        let product = Wide::product(self.high, factor);
        Wide { low: self.low.mad(factor, product.low), ..product }
    }

    pub fn times(self, other: Self) -> Self {
        let product = self.scaled(other.high);
        Wide { low: self.high.mad(other.low, product.low), ..product }
    }
}

/// `x` with its sign flipped where `sign`, an integer of the same width, has its top bit set.
pub fn flip_sign<'a>(x: Num<'a>, sign: Num<'a>) -> Num<'a> {
    (x.bits() ^ (sign & x.ty().sign_bit())).bitcast(x.ty())
}

/// Unlike `min`, lets a NaN through.
pub fn at_most(x: Num, limit: f64) -> Num {
    x.unless(x.gt(limit), limit)
}

/// Unlike `max`, lets a NaN through.
pub fn at_least(x: Num, limit: f64) -> Num {
    x.unless(x.lt(limit), limit)
}
