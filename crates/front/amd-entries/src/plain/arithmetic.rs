//! Intrinsics that compute in one lane. The results are as accurate as the hardware's, but need not have its bits.

use std::f64::consts::TAU;

use lanewise_kir::{Builder, InstData, MathFn, Op, Type, Value};
use lanewise_library::{Num, build, exact};

fn on_floats<'a>(name: &str, args: &[Num<'a>]) -> Option<Num<'a>> {
    Some(match (name, args) {
        ("rcp", &[x]) => x.like(1.0) / x,
        ("rsq", &[x]) => x.math(MathFn::Rsqrt),
        ("sqrt", &[x]) => x.unary(Op::Sqrt),
        ("exp2", &[x]) => x.math(MathFn::Exp2),
        ("log", &[x]) => x.math(MathFn::Log2),
        // These take turns.
        ("sin", &[x]) => ((x - x.rint()) * TAU).math(MathFn::Sin),
        ("cos", &[x]) => ((x - x.rint()) * TAU).math(MathFn::Cos),
        ("fract", &[x]) => exact::fract(x)[0],
        ("frexp.mant", &[x]) => exact::frexp(x)[0],
        ("frexp.exp", &[x]) => exact::frexp(x)[1],
        ("fdiv.fast", &[x, y]) => x / y,
        ("fmed3", &[x, y, z]) => {
            let has_nan = x.is_nan() | y.is_nan() | z.is_nan();
            x.min(y).max(x.max(y).min(z)).unless(has_nan, x.min(y).min(z))
        }
        _ => return None,
    })
}

fn on_words<'a>(name: &str, args: &[Num<'a>]) -> Option<Num<'a>> {
    Some(match (name, args) {
        ("mul.u24", &[x, y]) => (x & 0xff_ffff) * (y & 0xff_ffff),
        ("mul.i24", &[x, y]) => (x << 8).sar(8) * (y << 8).sar(8),
        ("ubfe", &[x, offset, width]) => (x >> (offset & 31)) & ((x.like(1) << (width & 31)) - 1),
        ("sbfe", &[x, offset, width]) => {
            let spare = -width & 31;
            (x.sar(offset & 31) << spare).sar(spare).unless(spare.eq(0), 0)
        }
        _ => return None,
    })
}

pub fn compute(b: &mut Builder, name: &str, data: &InstData) -> Option<Value> {
    let ty = b.ty(*data.args.first()?);
    data.args.iter().all(|&arg| b.ty(arg) == ty).then_some(())?;
    build(b, |site| {
        let args = site.nums(&data.args);
        let result = match ty {
            Type::I32 => on_words(name, &args),
            _ if ty.is_float() => on_floats(name, &args),
            _ => None,
        };
        Some(result?.value)
    })
}
