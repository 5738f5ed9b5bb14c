//! Operations that take a sequence of AMD's own instructions: float division, roots, conversions from 64-bit integers,
//! and the library functions that the hardware has.

use lanewise_gcn_isa::Isa;
use lanewise_kir::{Builder, Flags, FloatCond, InstData, IntCond, MathFn, Op, Type, Values};
use lanewise_legalize::{Operation, Sign, halves, with_sign};
use lanewise_library::{Num, Operand, build};
use smallvec::smallvec;

use crate::hardware::Hardware;
use crate::intrinsics::instruction;

pub fn rewrite(b: &mut Builder, data: &InstData, isa: Isa) -> Option<Values> {
    let Operation { op, from, to } = Operation::of(b.func, data)?;
    let x = data.args[0];
    let value = match op {
        Op::FDiv => build(b, |site| divide(site.num(x), site.num(data.args[1]), data.flags, isa).value),
        Op::Sqrt if to == Type::F64 => build(b, |site| double_root(site.num(x)).value),
        Op::Sqrt => build(b, |site| single_root(site.num(x), data.flags).value),
        Op::SToF | Op::UToF if from == Type::I64 => build(b, |site| from_long(site.num(x), to, Sign::of(op)).value),
        Op::Math(MathFn::Ldexp) if to != Type::F16 => build(b, |site| ldexp(site.num(x), site.num(data.args[1])).value),
        Op::Math(function) if data.flags.has(Flags::NATIVE) && to == Type::F32 => {
            let sequence = in_hardware(function)?;
            build(b, |site| sequence(site.num(x)).value)
        }
        _ => return None,
    };
    Some(smallvec![value])
}

/// One instruction whose result has the type of its first argument.
fn machine<'a>(name: &str, args: &[Num<'a>]) -> Num<'a> {
    machine_to(name, args, args[0].ty())
}

fn machine_to<'a>(name: &str, args: &[Num<'a>], ty: Type) -> Num<'a> {
    args[0].site.make(|b| instruction(b, name, &args.iter().map(|arg| arg.value).collect::<Vec<_>>(), &[ty])[0])
}

fn compare_floats<'a>(x: Num<'a>, condition: FloatCond, y: impl Operand<'a>) -> Num<'a> {
    x.binary(Op::Fcmp(condition), y)
}

fn ldexp<'a>(x: Num<'a>, exponent: Num<'a>) -> Num<'a> {
    machine("v_ldexp_*", &[x, exponent])
}

/// `exponent` where `condition` holds, else zero.
fn exponent_if(condition: Num, exponent: i32) -> Num {
    condition.select(condition.site.i32(exponent), 0)
}

/// The native tier of a function of one float.
fn in_hardware(function: MathFn) -> Option<fn(Num<'_>) -> Num<'_>> {
    use std::f64::consts::{LN_2, LOG2_E, TAU};
    fn turns(radians: Num<'_>) -> Num<'_> {
        machine("v_fract_*", &[radians * (1.0 / TAU)])
    }
    Some(match function {
        MathFn::Exp2 => |x| machine("v_exp_*", &[x]),
        MathFn::Exp => |x| machine("v_exp_*", &[x * LOG2_E]),
        MathFn::Log2 => |x| machine("v_log_*", &[x]),
        MathFn::Log => |x| machine("v_log_*", &[x]) * LN_2,
        MathFn::Sin => |x| machine("v_sin_*", &[turns(x)]),
        MathFn::Cos => |x| machine("v_cos_*", &[turns(x)]),
        MathFn::Rsqrt => |x| x.unary(Op::RsqrtEstimate),
        _ => return None,
    })
}

fn divide<'a>(x: Num<'a>, y: Num<'a>, flags: Flags, isa: Isa) -> Num<'a> {
    let is_single = x.ty() == Type::F32;
    if is_single && (flags.has(Flags::NATIVE) || flags.has(Flags::RECIPROCAL | Flags::RELAXED)) {
        x * y.unary(Op::RcpEstimate)
    } else if is_single && flags.has(Flags::RELAXED) && !isa.has(Hardware::FrexpOfInfinityIsNan) {
        let (top, top_exponent) = frexp(x);
        let (bottom, bottom_exponent) = frexp(y);
        ldexp(top * bottom.unary(Op::RcpEstimate), top_exponent - bottom_exponent)
    } else {
        divide_exactly(x, y, isa)
    }
}

/// A float's mantissa, from a half up to 1, and its exponent.
fn frexp(x: Num<'_>) -> (Num<'_>, Num<'_>) {
    if let Some(bits) = x.as_const()
        && f32::from_bits(bits as u32).is_normal()
    {
        let mantissa = x.site.constant(Type::F32, bits & 0x807f_ffff | 0x3f00_0000);
        let exponent = x.site.i32((bits >> 23 & 255) as i32 - 126);
        return (mantissa, exponent);
    }
    let mantissa = machine("v_frexp_mant_*", &[x]);
    let exponent = machine_to("v_frexp_exp_i32_*", &[x], Type::I32);
    (mantissa, exponent)
}

/// Newton's method, on operands that the hardware scales away from the denormals.
fn divide_exactly<'a>(x: Num<'a>, y: Num<'a>, isa: Isa) -> Num<'a> {
    let ty = x.ty();
    let scale = |which: Num<'a>| {
        let results =
            x.site.with(|b| instruction(b, "v_div_scale_*", &[which.value, y.value, x.value], &[ty, Type::I1]));
        (x.site.num(results[0]), x.site.num(results[1]))
    };
    let (bottom, _) = scale(y);
    let (top, mut scales_back) = scale(x);
    let mut inverse = bottom.unary(Op::RcpEstimate);
    for _ in 0..ty.bits() / 32 {
        inverse = (-bottom).fma(inverse, 1.0).fma(inverse, inverse);
    }
    let mut quotient = top * inverse;
    if ty == Type::F32 {
        quotient = (-bottom).fma(quotient, top).fma(inverse, quotient);
    } else if isa.has(Hardware::BrokenDivScaleFlag) {
        // The flag means that exactly one of the two was scaled.
        let upper = |double: Num<'a>| halves(double.bits())[1];
        let changed = |before: Num<'a>, after: Num<'a>| upper(before).binary(Op::Icmp(IntCond::Ne), upper(after));
        scales_back = changed(x, top) ^ changed(y, bottom);
    }
    let rounded = machine("v_div_fmas_*", &[(-bottom).fma(quotient, top), inverse, quotient, scales_back]);
    machine("v_div_fixup_*", &[rounded, y, x])
}

/// The hardware's root is within 1 ULP and takes no denormal. A neighbour wins if the square lies beyond their midpoint.
fn single_root(x: Num<'_>, flags: Flags) -> Num<'_> {
    if flags.has(Flags::NATIVE) {
        return machine("v_sqrt_*", &[x]);
    }
    let is_tiny = compare_floats(x, FloatCond::Olt, 2f64.powi(-96));
    let square = ldexp(x, exponent_if(is_tiny, 64));
    let mut root = machine("v_sqrt_*", &[square]);
    if !flags.has(Flags::RELAXED) {
        let [below, above] = [-1, 1].map(|step| (root.bits() + step).bitcast(Type::F32));
        let is_high = compare_floats((-below).fma(root, square), FloatCond::Ole, 0.0);
        let is_low = compare_floats((-above).fma(root, square), FloatCond::Ogt, 0.0);
        root = is_low.select(above, is_high.select(below, root));
    }
    ldexp(root, exponent_if(is_tiny, -32))
}

/// Goldschmidt's iteration from the hardware's first guess, then two corrections.
fn double_root(x: Num<'_>) -> Num<'_> {
    let is_tiny = compare_floats(x, FloatCond::Olt, 2f64.powi(-767));
    let square = ldexp(x, exponent_if(is_tiny, 256));
    let guess = square.unary(Op::RsqrtEstimate);
    let root = square * guess;
    let half_inverse = guess * 0.5;
    let error = (-half_inverse).fma(root, 0.5);
    let mut root = root.fma(error, root);
    let half_inverse = half_inverse.fma(error, half_inverse);
    for _ in 0..2 {
        root = (-root).fma(root, square).fma(half_inverse, root);
    }
    let is_zero_or_infinite = machine_to("v_cmp_class_*", &[x, x.site.i32(0x260)], Type::I1);
    is_zero_or_infinite.select(x, ldexp(root, exponent_if(is_tiny, -128)))
}

fn from_long(x: Num<'_>, ty: Type, sign: Sign) -> Num<'_> {
    let [low, high] = halves(x);
    if ty == Type::F64 {
        return high.cast(sign.to_float(), ty).fma(2f64.powi(32), low.cast(Op::UToF, ty));
    }
    if sign == Sign::Signed {
        let size = from_long(with_sign(x, x.sar(63)), ty, Sign::Unsigned);
        return (size.bits() | (high & i32::MIN)).bitcast(ty);
    }
    // The top 32 significant bits, with the last one set if any below it is, round as the whole does.
    let shift = high.unary(Op::Clz);
    let [rest, top] = halves(x.binary(Op::Shl, shift.cast(Op::Zext, Type::I64)));
    ldexp((top | rest.binary(Op::UMin, 1)).cast(Op::UToF, ty), x.site.i32(32) - shift)
}
