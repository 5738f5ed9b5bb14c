//! Colours, atomics, random numbers, and the math that OpenCL lacks or calls something else.

use lanewise_kir::{AtomicOp, Flags, MathFn, Op, Type};
use lanewise_library::{Num, exact};

use crate::primitive::atomic;
use crate::{Machine, Primitive, Results, Use, store};

/// The name of a function in OpenCL C.
pub fn in_opencl(name: &str) -> &str {
    match name {
        // Android's takes a negative base too, and gives 1 for an exponent of 0.
        "powr" => "pow",
        "rsClamp" => "clamp",
        "native_length" => "fast_length",
        "native_distance" => "fast_distance",
        "native_normalize" => "fast_normalize",
        _ => name,
    }
}

fn pack<'a>(channel: Num<'a>) -> Num<'a> {
    let level = (channel * 255.0 + 0.5).clamp(0.0, 255.0);
    channel.site.make(|b| b.pure(Op::FToS, Flags::NO_NAN, &[level.value], Type::I32)).resize(Type::I8, false)
}

/// BT.601 with studio levels, in Android's fixed point.
fn yuv_to_bytes<'a>([y, u, v]: [Num<'a>; 3]) -> Vec<Num<'a>> {
    let base = y * 298 + 128;
    let channels = [base + v * 409, base - u * 100 - v * 208, base + u * 516].map(|x| x.sar(8).clamp(0, 255));
    channels.into_iter().chain([y.like(255)]).map(|x| x.resize(Type::I8, false)).collect()
}

/// Unlike the bytes, Android's floats take Y as it is, in alpha too.
fn yuv_to_floats<'a>(yuv: [Num<'a>; 3]) -> Vec<Num<'a>> {
    let [y, u, v] = yuv.map(|x| x.to(Type::F32) * (1.0 / 255.0));
    [y + v * 1.603, y - u * 0.392 - v * 0.815, y + u * 2.02, y].map(|x| x.clamp(0.0, 1.0)).into()
}

/// As C has it. OpenCL's is 0 at the poles.
fn gamma_sign(x: Num) -> Num {
    let sign = exact::gamma_sign(x);
    sign.unless(sign.eq(0), 1).unless(x.eq(0.0) & x.has_sign(), -1)
}

/// From `low` up to but without `high`.
fn random<'a>(m: Machine<'a>, low: Num<'a>, high: Num<'a>) -> Num<'a> {
    let bits = m.value(Primitive::Random, &[], Type::I32);
    if low.ty().is_float() {
        return low + (bits >> 8).to(Type::F32) * 2f64.powi(-24) * (high - low);
    }
    high.lt(low).select(low - bits.binary(Op::UMulHi, low - high), low + bits.binary(Op::UMulHi, high - low))
}

fn atomic_call<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Option<Num<'a>> {
    let name = call.name.strip_prefix("rsAtomic")?;
    let is_signed = call.types.first()?.scalar()?.is_signed();
    let op = match (name, call.shape) {
        ("Inc", "p") => return Some(atomic(AtomicOp::Add, &[call.firsts[0], m.int(1)])),
        ("Dec", "p") => return Some(atomic(AtomicOp::Sub, &[call.firsts[0], m.int(1)])),
        ("Cas", "pii") => AtomicOp::CompareSwap,
        ("Min", "pi") => [AtomicOp::UMin, AtomicOp::SMin][usize::from(is_signed)],
        ("Max", "pi") => [AtomicOp::UMax, AtomicOp::SMax][usize::from(is_signed)],
        ("Add" | "Sub" | "And" | "Or" | "Xor", "pi") => AtomicOp::from_name(&name.to_lowercase())?,
        _ => return None,
    };
    Some(atomic(op, call.firsts))
}

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    let widened = |byte: Num<'a>| byte.resize(Type::I32, false);
    Some(match (call.name, call.shape, call.firsts) {
        ("rsUnpackColor8888", "c4", _) => {
            call.args[0].iter().map(|&x| widened(x).to(Type::F32) * (1.0 / 255.0)).collect()
        }
        ("rsPackColorTo8888", "f3" | "f4" | "fff" | "ffff", _) => {
            call.args.concat().into_iter().chain([m.site.float(Type::F32, 1.0)]).take(4).map(pack).collect()
        }
        ("rsYuvToRGBA_uchar4", "ccc", &[y, u, v]) => {
            yuv_to_bytes([widened(y) - 16, widened(u) - 128, widened(v) - 128])
        }
        ("rsYuvToRGBA_float4", "ccc", &[y, u, v]) => yuv_to_floats([widened(y), widened(u) - 128, widened(v) - 128]),
        ("lgamma", "fp" | "f2p" | "f3p" | "f4p" | "hp" | "h2p" | "h3p" | "h4p", &[_, signs]) => {
            store(signs, &call.args[0].iter().map(|&x| gamma_sign(x.to(Type::F32))).collect::<Vec<_>>());
            call.args[0].iter().map(|&x| x.to(Type::F32).math(MathFn::Lgamma).to(x.ty())).collect()
        }
        // OpenCL's gives 0 for what is not a number.
        ("sign", "f" | "f2" | "f3" | "f4" | "h" | "h2" | "h3" | "h4", _) => {
            call.args[0].iter().map(|&x| x.unless(x.gt(0.0), 1.0).unless(x.lt(0.0), -1.0)).collect()
        }
        ("rsRand", "i" | "f", &[high]) => vec![random(m, m.site.constant(high.ty(), 0), high)],
        ("rsRand", "ii" | "ff", &[low, high]) => vec![random(m, low, high)],
        ("fract" | "rsFrac", "f" | "f2" | "f3" | "f4" | "h" | "h2" | "h3" | "h4", _) => {
            call.args[0].iter().map(|&x| exact::fract(x)[0]).collect()
        }
        ("nan_half", "", _) => vec![m.site.float(Type::F16, f64::NAN)],
        _ => vec![atomic_call(m, call)?],
    })
}
