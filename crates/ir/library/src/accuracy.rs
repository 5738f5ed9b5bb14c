//! How far a result may be from the true value, and how far it is.

use lanewise_kir::{MathFn, Type, float_bits, float_value};

use crate::exact::Format;

/// The bounds in section 7.4 of the OpenCL 1.2 specification. It sets none for `lgamma`, which gets `tgamma`'s.
pub fn allowed_ulps(function: MathFn) -> f64 {
    use MathFn::*;
    match function {
        Fmod | Quotient | Remainder => 0.0,
        Ldexp => 0.5,
        Cbrt | Log1p | Rsqrt => 2.0,
        Exp | Exp10 | Exp2 | Expm1 | Log | Log10 | Log2 => 3.0,
        Acos | Acosh | Asin | Asinh | Cos | Cosh | Cospi | Hypot | Sin | Sinh | Sinpi => 4.0,
        Acospi | Asinpi | Atan | Atanh | Atanpi | Tan | Tanh => 5.0,
        Atan2 | Atan2pi | Tanpi => 6.0,
        Erf | Erfc | Lgamma | Pow | Pown | Powr | Rootn | Tgamma => 16.0,
    }
}

/// The distance from `libm`'s value in double precision. A wrong NaN or a zero of the wrong sign is infinitely far.
/// The logarithm of a negative number's gamma is measured in units no finer than those of 16.
pub fn error_in_ulps(function: MathFn, ty: Type, args: &[f64], got: f64) -> f64 {
    let format = Format::of_type(ty);
    let right = function.reference(args);
    if right.is_nan() || got.is_nan() || right == 0.0 && got == 0.0 {
        return if right.is_nan() && got.is_nan() || right.to_bits() == got.to_bits() { 0.0 } else { f64::INFINITY };
    }
    if got.is_infinite() || right.is_infinite() {
        return if float_value(ty, float_bits(ty, right)) == got { 0.0 } else { f64::INFINITY };
    }
    let least = if function == MathFn::Lgamma && args[0] < 0.0 { 16.0 } else { format.least_normal() };
    let binade = f64::from_bits(right.abs().max(least).to_bits() & f64::INFINITY.to_bits());
    (got - right).abs() / binade * 2f64.powi(format.fraction_bits)
}
