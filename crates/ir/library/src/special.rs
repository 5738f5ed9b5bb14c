//! The error and gamma functions.

use crate::Num;
use crate::exponential::exp_wide;
use crate::logarithm::{log, log_wide, log1p};
use crate::table::{Wide, at_most};
use crate::tables::{ERF, ERFC, GAMMA, LGAMMA, LN_SQRT_2_PI, PI, STIRLING};
use crate::trigonometry::sinpi;

/// From here on, Stirling's series serves.
const LARGE: i32 = 10;

/// For `|x|` up to 1.
fn erf_near_zero(x: Num) -> Num {
    ERF.at(x * x).fma(x, x)
}

/// For `a` from a half on.
fn erfc_far(a: Num) -> Num {
    let a = at_most(a, 28.0);
    ERFC.at((a - 3.0) / (a + 3.0)) / a.mad(2.0, 1.0) * exp_wide(Wide::product(-a, a))
}

pub fn erf(x: Num) -> Num {
    x.abs().gt(1.0).then([erf_near_zero(x)], || [(1.0 - erfc_far(x.abs())).copysign(x)])[0]
}

pub fn erfc(x: Num) -> Num {
    let far = erfc_far(x.abs());
    x.abs().lt(0.5).select(1.0 - erf_near_zero(x), far.unless(x.lt(0.0), 2.0 - far))
}

/// With `a = n + f`, up to [`LARGE`]: the product of `k + f` for `k` from `first` to below `n`.
fn rising_product(a: Num, first: i32) -> Num {
    let whole = a.rint();
    let f = a - a.rint();
    (first..LARGE).map(f64::from).fold(a.like(1.0), |product, k| product.unless(whole.gt(k), product * (f + k)))
}

/// What `ln gamma(a)` has beyond `(a - 1/2) ln a - a + ln sqrt(2 pi)`.
fn stirling_tail(a: Num) -> Num {
    let inverse = 1.0 / a;
    STIRLING.at(inverse * inverse) * inverse
}

/// Whether the reflection formula is needed, and the argument to go on with.
fn reflected(x: Num) -> [Num; 2] {
    [x.lt(-0.5), x.unless(x.lt(-0.5), -x)]
}

pub fn tgamma(x: Num) -> Num {
    let [is_reflected, a] = reflected(x);
    let f = a - a.rint();
    let factor = PI.of(x)[0] / (a * sinpi(x));
    let small = rising_product(a, 1) / GAMMA.at(f).mad(f, 1.0);
    let small = small.unless(a.le(0.5), small / a).unless(is_reflected, factor / small);
    let [result] = a.gt(f64::from(LARGE)).then([small], || {
        let a = at_most(a, 200.0);
        let logarithm = log_wide(a).scaled(a - 0.5).plus_smaller(Wide::of(-a));
        let logarithm = logarithm.plus_smaller(LN_SQRT_2_PI.wide(a)).plus_smaller(Wide::of(stirling_tail(a)));
        // The square root stays in range wherever the result does.
        let root = exp_wide(logarithm.scaled(is_reflected.select(a.like(-0.5), 0.5)));
        [root.unless(is_reflected, root * factor) * root]
    });
    result.unless(is_reflected & x.floor().eq(x), f64::NAN)
}

/// Near its zeros below -2, only the absolute error is small.
pub fn lgamma(x: Num) -> Num {
    let [is_reflected, a] = reflected(x);
    let f = a - a.rint();
    let is_large = a.gt(f64::from(LARGE));
    let logarithm = log(rising_product(a, 2).unless(is_large | a.le(0.5), a.abs()));
    // Going down from gamma(2 + f) divides by 1 + f, and then by f.
    let steps = logarithm.unless(a.le(0.5), -logarithm) - a.lt(1.5).select(log1p(f), 0.0);
    let small = LGAMMA.at(f).fma(f, steps) + 0.0;
    let large = (a - 0.5).fma(logarithm - 1.0, stirling_tail(a) + (LN_SQRT_2_PI.of(x)[0] - 0.5));
    let direct = is_large.select(large, small);
    is_reflected
        .then([direct], || [(log(PI.of(x)[0] / (a * sinpi(x)).abs()) - direct).unless(x.floor().eq(x), f64::INFINITY)])
        [0]
}
