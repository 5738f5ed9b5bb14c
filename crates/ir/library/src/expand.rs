//! Replaces a `Math` operation with the code that computes it.
//!
//! Results are within OpenCL's bounds for the full profile, given a fused `fma` and denormals. `RELAXED` allows a
//! power to be `exp2(y log2 x)` and `rsqrt` to lose a bit or two; `NATIVE` also drops the reduction of huge angles.

use lanewise_kir::{Builder, Flags, InstData, MathFn, Op, Type, Values};

use crate::{Num, build, exponential, logarithm, remainder, special, trigonometry};

/// A rule for `opt::rewrite`. What it builds has no `Math` operation.
pub fn expand(b: &mut Builder, data: &InstData) -> Option<Values> {
    let Op::Math(function) = data.op else { return None };
    let ty = b.ty(data.args[0]);
    let value = build(b, |site| {
        let widened = |value| if Num::ty(value) == Type::F16 { Num::to(value, Type::F32) } else { value };
        let [x, y] = [0, data.args.len() - 1].map(|index| widened(site.num(data.args[index])));
        compute(function, data.flags, x, y).to(ty).value
    });
    Some(Values::from_slice(&[value]))
}

fn compute<'a>(function: MathFn, flags: Flags, x: Num<'a>, y: Num<'a>) -> Num<'a> {
    let native = flags.has(Flags::NATIVE);
    // OpenCL relaxes only single precision.
    let relaxed = (native || flags.has(Flags::RELAXED)) && x.ty() == Type::F32;
    match function {
        MathFn::Acos => trigonometry::acos(x),
        MathFn::Acosh => logarithm::acosh(x),
        MathFn::Acospi => trigonometry::in_half_turns(trigonometry::acos(x)),
        MathFn::Asin => trigonometry::asin(x),
        MathFn::Asinh => logarithm::asinh(x),
        MathFn::Asinpi => trigonometry::in_half_turns(trigonometry::asin(x)),
        MathFn::Atan => trigonometry::atan(x),
        MathFn::Atan2 => trigonometry::atan2(x, y),
        MathFn::Atan2pi => trigonometry::atan2pi(x, y),
        MathFn::Atanh => logarithm::atanh(x),
        MathFn::Atanpi => trigonometry::in_half_turns(trigonometry::atan(x)),
        MathFn::Cbrt => logarithm::cbrt(x),
        MathFn::Cos => trigonometry::cos(x, native),
        MathFn::Cosh => exponential::cosh(x),
        MathFn::Cospi => trigonometry::cospi(x),
        MathFn::Erf => special::erf(x),
        MathFn::Erfc => special::erfc(x),
        MathFn::Exp => exponential::exp(x),
        MathFn::Exp10 => exponential::exp10(x),
        MathFn::Exp2 => exponential::exp2(x),
        MathFn::Expm1 => exponential::expm1(x),
        MathFn::Fmod => remainder::fmod(x, y),
        MathFn::Hypot => logarithm::hypot(x, y),
        MathFn::Ldexp => remainder::ldexp(x, y),
        MathFn::Lgamma => special::lgamma(x),
        MathFn::Log => logarithm::log(x),
        MathFn::Log10 => logarithm::log10(x),
        MathFn::Log1p => logarithm::log1p(x),
        MathFn::Log2 => logarithm::log2(x),
        MathFn::Pow => logarithm::pow(x, y, relaxed),
        MathFn::Pown => logarithm::pown(x, y, relaxed),
        MathFn::Powr => logarithm::powr(x, y, relaxed),
        MathFn::Quotient => remainder::remquo(x, y)[1],
        MathFn::Remainder => remainder::remquo(x, y)[0],
        MathFn::Rootn => logarithm::rootn(x, y, relaxed),
        MathFn::Rsqrt => logarithm::rsqrt(x, relaxed),
        MathFn::Sin => trigonometry::sin(x, native),
        MathFn::Sinh => exponential::sinh(x),
        MathFn::Sinpi => trigonometry::sinpi(x),
        MathFn::Tan => trigonometry::tan(x, native),
        MathFn::Tanh => exponential::tanh(x),
        MathFn::Tanpi => trigonometry::sinpi(x) / trigonometry::cospi(x),
        MathFn::Tgamma => special::tgamma(x),
    }
}
