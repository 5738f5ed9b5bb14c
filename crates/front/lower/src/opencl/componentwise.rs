//! Math, integer, common and relational functions: those that treat each component alone.

use lanewise_kir::{Align, Flags, FloatCond, MathFn, Op, Type};
use lanewise_library::{Num, convert, exact};

use super::Args;
use crate::Call;

/// `tier` is what a `native_` or `half_` prefix allowed.
pub fn lower<'a>(call: &Call, name: &str, tier: Flags, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let (pointer, args) = match args.split_last()? {
        (last, rest) if last[0].ty().is_ptr() => (Some(last[0]), rest),
        _ => (None, args),
    };
    let count = args.iter().map(Vec::len).max()?;
    args.iter().all(|arg| (arg.len() == 1 || arg.len() == count) && !arg[0].ty().is_ptr()).then_some(())?;
    let lanes = (0..count).map(|lane| args.iter().map(|arg| arg[lane % arg.len()]).collect::<Vec<_>>());
    let flags = call.flags | tier;
    // C's library, which other front ends call, marks `float` with a suffix.
    let is_c_float =
        call.signature.is_none() && args[0][0].ty() == Type::F32 && !matches!(name, "erf" | "modf" | "isinf");
    let name = name.strip_suffix('f').filter(|_| is_c_float).unwrap_or(name);

    if let Some(pointer) = pointer {
        let pairs: Vec<[Num; 2]> = lanes.map(|lane| two_results(name, flags, &lane)).collect::<Option<_>>()?;
        let seconds = pairs.iter().map(|pair| pair[1].value).collect::<Vec<_>>();
        let align = pairs[0][1].ty().bytes();
        pointer.site.with(|b| b.store_many(pointer.value, &seconds, Align::of(align.into()), Flags::NONE));
        return Some(pairs.iter().map(|pair| pair[0]).collect());
    }
    let component = |lane: Vec<Num<'a>>| {
        let x = lane[0];
        let is_uniform = lane.iter().all(|arg| arg.ty() == lane[0].ty());
        match (name, &lane[..]) {
            ("select", &[a, b, c]) if a.ty() == b.ty() && c.ty().is_int() => {
                Some(if count == 1 { c.ne(0) } else { c.lt(0) }.select(b, a))
            }
            ("bitselect", &[a, b, c]) if is_uniform => {
                Some((a.bits() ^ ((a.bits() ^ b.bits()) & c.bits())).bitcast(a.ty()))
            }
            _ if let Some(name) = name.strip_prefix("bitfield_") => bit_field(name, &lane),
            (_, &[_, n]) if x.ty().is_float() && n.ty() == Type::I32 => {
                let function = MathFn::from_name(name).filter(|function| function.takes_integer())?;
                Some(Num::apply(Op::Math(function), flags, &lane))
            }
            _ if !is_uniform => None,
            _ if x.ty().is_float() => float(name, flags, tier != Flags::NONE, &lane).or_else(|| {
                // True is 1 in a scalar, and all ones in a vector.
                let ty = call.results.first().filter(|ty| ty.is_int())?;
                Some(relation(name, &lane)?.resize(*ty, count > 1))
            }),
            _ => integer(name, call.is_signed(0).filter(|_| !x.ty().is_bool())?, &lane),
        }
    };
    lanes.map(component).collect()
}

/// The result, and what goes to the pointer.
fn two_results<'a>(name: &str, flags: Flags, args: &[Num<'a>]) -> Option<[Num<'a>; 2]> {
    args.iter().all(|arg| arg.ty().is_float() && arg.ty() == args[0].ty()).then_some(())?;
    let math = |function| Num::apply(Op::Math(function), flags, args);
    Some(match (name, args) {
        ("fract", &[x]) => exact::fract(x),
        ("frexp", &[x]) => exact::frexp(x),
        ("modf", &[x]) => exact::modf(x),
        ("sincos", [_]) => [math(MathFn::Sin), math(MathFn::Cos)],
        ("lgamma_r", &[x]) => [math(MathFn::Lgamma), exact::gamma_sign(x)],
        ("remquo", [_, _]) => [math(MathFn::Remainder), math(MathFn::Quotient).to(Type::I32)],
        _ => return None,
    })
}

fn float<'a>(name: &str, flags: Flags, has_prefix: bool, args: &[Num<'a>]) -> Option<Num<'a>> {
    let op = |op, args: &[Num<'a>]| Num::apply(op, flags, args);
    Some(match (name, args) {
        ("fabs", [_]) => op(Op::FAbs, args),
        ("sqrt", [_]) => op(Op::Sqrt, args),
        ("floor", [_]) => op(Op::Floor, args),
        ("ceil", [_]) => op(Op::Ceil, args),
        ("trunc", [_]) => op(Op::FTrunc, args),
        ("rint", [_]) => op(Op::Rint, args),
        ("round", &[x]) => exact::round(x),
        ("copysign", [_, _]) => op(Op::CopySign, args),
        ("fmin" | "min", [_, _]) => op(Op::FMin, args),
        ("fmax" | "max", [_, _]) => op(Op::FMax, args),
        ("fma", [_, _, _]) => op(Op::Fma, args),
        ("mad", [_, _, _]) => op(Op::FMulAdd, args),
        ("divide", [_, _]) if has_prefix => op(Op::FDiv, args),
        ("recip", &[x]) if has_prefix => op(Op::FDiv, &[x.like(1.0), x]),
        ("fdim", &[x, y]) => (x - y).unless(x.le(y), 0.0),
        ("maxmag", &[x, y]) => x.max(y).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y),
        ("minmag", &[x, y]) => x.min(y).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y),
        ("nextafter", &[x, y]) => exact::nextafter(x, y),
        ("ilogb", &[x]) => exact::ilogb(x),
        ("logb", &[x]) => exact::logb(x),
        ("clamp", &[x, low, high]) => op(Op::FMin, &[op(Op::FMax, &[x, low]), high]),
        ("degrees", &[x]) => x * 1f64.to_degrees(),
        ("radians", &[x]) => x * 1f64.to_radians(),
        ("mix", &[x, y, share]) => (y - x).mad(share, x),
        ("step", &[edge, x]) => x.lt(edge).select(x.like(0.0), 1.0),
        ("smoothstep", &[low, high, x]) => {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * t.mad(-2.0, 3.0)
        }
        ("sign", &[x]) => x.like(1.0).copysign(x).unless(x.eq(0.0), x).unless(x.is_nan(), 0.0),
        _ => {
            let fits = |function: &MathFn| function.arity() == args.len() && !function.takes_integer();
            op(Op::Math(MathFn::from_name(name).filter(fits).filter(|&function| function != MathFn::Quotient)?), args)
        }
    })
}

fn relation<'a>(name: &str, args: &[Num<'a>]) -> Option<Num<'a>> {
    let condition = match (name, args) {
        ("isfinite", &[x]) => return Some(x.is_finite()),
        ("isinf", &[x]) => return Some(x.is_infinite()),
        ("isnan", &[x]) => return Some(x.is_nan()),
        ("isnormal", &[x]) => return Some(exact::is_normal(x)),
        ("signbit", &[x]) => return Some(x.has_sign()),
        ("isequal", [_, _]) => FloatCond::Oeq,
        ("isnotequal", [_, _]) => FloatCond::Une,
        ("isgreater", [_, _]) => FloatCond::Ogt,
        ("isgreaterequal", [_, _]) => FloatCond::Oge,
        ("isless", [_, _]) => FloatCond::Olt,
        ("islessequal", [_, _]) => FloatCond::Ole,
        ("islessgreater", [_, _]) => FloatCond::One,
        ("isordered", [_, _]) => FloatCond::Ord,
        ("isunordered", [_, _]) => FloatCond::Uno,
        _ => return None,
    };
    Some(Num::apply(Op::Fcmp(condition), Flags::NONE, args))
}

/// A field may be empty, or the whole number.
fn bit_field<'a>(name: &str, args: &[Num<'a>]) -> Option<Num<'a>> {
    let (operands, &[offset, count]) = args.split_last_chunk().filter(|_| args.iter().all(|arg| arg.ty().is_int()))?;
    let &base = operands.first()?;
    let [offset, count] = [offset, count].map(|number| number.resize(base.ty(), false));
    let unused = base.like(base.ty().bits()) - count;
    Some(match (name, operands) {
        ("insert", &[_, field]) if field.ty() == base.ty() => {
            let place = base.like(-1) >> unused << offset;
            (base & !place | field << offset & place).unless(count.eq(0), base)
        }
        ("extract_signed", [_]) => (base << (unused - offset)).sar(unused).unless(count.eq(0), 0),
        ("extract_unsigned", [_]) => (base << (unused - offset) >> unused).unless(count.eq(0), 0),
        _ => return None,
    })
}

fn integer<'a>(name: &str, signed: bool, args: &[Num<'a>]) -> Option<Num<'a>> {
    let pick = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
    let least = pick(Op::SMin, Op::UMin);
    let greatest = pick(Op::SMax, Op::UMax);
    let high = pick(Op::SMulHi, Op::UMulHi);
    let halved = |x: Num<'a>| x.binary(pick(Op::AShr, Op::LShr), 1);
    let doubled_type = Type::int(2 * args[0].ty().bits());
    Some(match (name, args) {
        ("abs", &[x]) if signed => x.abs(),
        ("abs", &[x]) => x,
        ("abs_diff", &[x, y]) => x.binary(greatest, y) - x.binary(least, y),
        ("add_sat", &[x, y]) => x.binary(pick(Op::SAddSat, Op::UAddSat), y),
        ("sub_sat", &[x, y]) => x.binary(pick(Op::SSubSat, Op::USubSat), y),
        ("hadd", &[x, y]) => (x & y) + halved(x ^ y),
        ("rhadd", &[x, y]) => (x | y) - halved(x ^ y),
        ("min", &[x, y]) => x.binary(least, y),
        ("max", &[x, y]) => x.binary(greatest, y),
        ("clamp", &[x, low, high]) => x.binary(greatest, low).binary(least, high),
        ("clz", &[x]) => x.clz(),
        ("ctz", &[x]) => x.unary(Op::Ctz),
        ("popcount", &[x]) => x.unary(Op::Popcount),
        ("bit_reverse", &[x]) => x.unary(Op::BitReverse),
        ("rotate", &[x, count]) => x.binary(Op::Rotl, count),
        ("mul_hi", &[x, y]) => x.binary(high, y),
        ("mad_hi", &[x, y, z]) => x.binary(high, y) + z,
        // Operands beyond 24 bits give what the implementation likes.
        ("mul24", &[x, y]) => x * y,
        ("mad24", &[x, y, z]) => x * y + z,
        ("mad_sat", &[x, y, z]) => match doubled_type {
            Some(wide) => {
                let exact = x.resize(wide, signed) * y.resize(wide, signed) + z.resize(wide, signed);
                convert::saturate(exact, signed, x.ty(), signed)
            }
            None => {
                let low = x * y + z;
                let top = x.binary(high, y) + low.ult(z).to(x.ty()) + if signed { z.sar(63) } else { z.like(0) };
                if signed { low.unless(top.ne(low.sar(63)), top.sar(63) ^ i64::MAX) } else { low.unless(top.ne(0), -1) }
            }
        },
        ("upsample", &[top, low]) => {
            (top.resize(doubled_type?, false) << top.ty().bits()) | low.resize(doubled_type?, false)
        }
        ("nan", &[code]) => {
            let ty = [Type::F16, Type::F32, Type::F64].into_iter().find(|ty| ty.bits() == code.ty().bits())?;
            (code | code.site.float(ty, f64::NAN).bits()).bitcast(ty)
        }
        _ => return None,
    })
}
