//! Library functions that stay single operations until `math` expands them, and their reference values.

use std::f64::consts::PI;

macro_rules! math_fns {
    ($($(#[$doc:meta])* $variant:ident $name:literal |$($arg:ident),*| $value:expr;)*) => {
        crate::named! {
            /// Arguments and the result are floats of one type, unless the row says otherwise.
            MathFn { $($(#[$doc])* $variant $name),* }
        }

        impl MathFn {
            pub fn arity(self) -> usize {
                match self { $(MathFn::$variant => [$(stringify!($arg)),*].len()),* }
            }

            /// The value in double precision, from `libm`. Integer arguments and results pass as doubles.
            pub fn reference(self, args: &[f64]) -> f64 {
                match (self, args) {
                    $((MathFn::$variant, &[$($arg),*]) => $value,)*
                    _ => panic!("{} takes {} arguments", self.name(), self.arity()),
                }
            }
        }
    };
}

math_fns! {
    Acos "acos" |x| libm::acos(x);
    Acosh "acosh" |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    Acospi "acospi" |x| libm::acos(x) / PI;
    Asin "asin" |x| libm::asin(x);
    Asinh "asinh" |x| libm::asinh(x);
    Asinpi "asinpi" |x| libm::asin(x) / PI;
    Atan "atan" |x| libm::atan(x);
    Atan2 "atan2" |y, x| libm::atan2(y, x);
    Atan2pi "atan2pi" |y, x| libm::atan2(y, x) / PI;
    Atanh "atanh" |x| libm::atanh(x);
    Atanpi "atanpi" |x| libm::atan(x) / PI;
    Cbrt "cbrt" |x| libm::cbrt(x);
    Cos "cos" |x| libm::cos(x);
    Cosh "cosh" |x| libm::cosh(x);
    Cospi "cospi" |x| cospi(x);
    Erf "erf" |x| libm::erf(x);
    Erfc "erfc" |x| libm::erfc(x);
    Exp "exp" |x| libm::exp(x);
    Exp10 "exp10" |x| libm::pow(10.0, x);
    Exp2 "exp2" |x| libm::exp2(x);
    Expm1 "expm1" |x| libm::expm1(x);
    Fmod "fmod" |x, y| libm::fmod(x, y);
    Hypot "hypot" |x, y| libm::hypot(x, y);
    /// The second argument is an `i32`.
    Ldexp "ldexp" |x, n| libm::ldexp(x, n as i32);
    Lgamma "lgamma" |x| libm::lgamma(x);
    Log "log" |x| libm::log(x);
    Log10 "log10" |x| libm::log10(x);
    Log1p "log1p" |x| libm::log1p(x);
    Log2 "log2" |x| libm::log2(x);
    Pow "pow" |x, y| libm::pow(x, y);
    /// The second argument is an `i32`.
    Pown "pown" |x, n| libm::pow(x, n);
    Powr "powr" |x, y| powr(x, y);
    /// The sign and the low seven bits of the quotient that `remainder` rounds to, as a float.
    Quotient "quotient" |x, y| (libm::remquo(x, y).1 % 128).into();
    Remainder "remainder" |x, y| libm::remainder(x, y);
    /// The second argument is an `i32`.
    Rootn "rootn" |x, n| rootn(x, n);
    Rsqrt "rsqrt" |x| 1.0 / x.sqrt();
    Sin "sin" |x| libm::sin(x);
    Sinh "sinh" |x| libm::sinh(x);
    Sinpi "sinpi" |x| sinpi(x);
    Tan "tan" |x| libm::tan(x);
    Tanh "tanh" |x| libm::tanh(x);
    Tanpi "tanpi" |x| sinpi(x) / cospi(x);
    Tgamma "tgamma" |x| libm::tgamma(x);
}

impl MathFn {
    /// The second argument is an `i32`.
    pub fn takes_integer(self) -> bool {
        matches!(self, MathFn::Ldexp | MathFn::Pown | MathFn::Rootn)
    }
}

fn sinpi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    let nearest_zero = turn.abs().min(1.0 - turn.abs());
    if nearest_zero == 0.0 { 0f64.copysign(x) } else { libm::sin(PI * nearest_zero).copysign(turn) }
}

fn cospi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0).abs();
    if turn < 0.25 { libm::cos(PI * turn) } else { libm::sin(PI * (0.5 - turn)) }
}

fn powr(x: f64, y: f64) -> f64 {
    let exponent = y * libm::log(x);
    if exponent.is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    let is_odd = n % 2.0 != 0.0;
    if n == 0.0 || x < 0.0 && !is_odd {
        return f64::NAN;
    }
    // The logarithm of `x` magnifies the rounding error of `1 / n`, so that is put back.
    let root = libm::pow(x.abs(), 1.0 / n);
    let lost = libm::fma(1.0 / n, -n, 1.0) / n * libm::log(x.abs());
    let root = if root.is_normal() { libm::fma(root, lost, root) } else { root };
    if is_odd { root.copysign(x) } else { root }
}
