//! Float operations and conversions as simpler ones. The conversions end in signed ones of 32 bits or more.

use lanewise_kir::{Builder, Flags, FloatCond, Function, InstData, IntCond, Op, Type, Value, float_value};

use crate::{Operation, Sign};

pub fn expand(b: &mut Builder, data: &InstData, Operation { op, from, to }: Operation) -> Option<Value> {
    let args = &data.args;
    let x = args[0];
    Some(match op {
        Op::FNeg | Op::FAbs | Op::CopySign => change_sign(b, op, x, *args.last()?),
        Op::FMulAdd => {
            let product = b.op_with(Op::FMul, data.flags, &args[..2]);
            b.op_with(Op::FAdd, data.flags, &[product, args[2]])
        }
        Op::RcpEstimate | Op::RsqrtEstimate => {
            let one = b.float(to, 1.0);
            let divisor = if op == Op::RcpEstimate { x } else { b.op(Op::Sqrt, &[x]) };
            b.op_with(Op::FDiv, Flags::RELAXED, &[one, divisor])
        }
        Op::FToSSat | Op::FToUSat => saturate(b, x, to, Sign::of(op)),
        Op::FToS | Op::FToU if to.bits() < 32 => to_narrow(b, x, to),
        Op::SToF | Op::UToF if from.bits() < 32 => {
            let wide = Sign::of(op).resize(b, x, Type::I32);
            b.cast(Op::SToF, wide, to)
        }
        Op::FToU => to_unsigned(b, x, to),
        Op::UToF if from.bits() < to.bits() => from_unsigned_exactly(b, x, to),
        Op::UToF => from_unsigned(b, x, to),
        _ => return None,
    })
}

fn change_sign(b: &mut Builder, op: Op, x: Value, sign_source: Value) -> Value {
    let ty = b.ty(x);
    let [bits, source_bits] = [x, sign_source].map(|value| b.bitcast(value, ty.as_int()));
    let size = b.and_const(bits, !ty.sign_bit());
    let sign = b.and_const(source_bits, ty.sign_bit());
    let changed = match op {
        Op::FNeg => b.xor_const(bits, ty.sign_bit()),
        Op::FAbs => size,
        _ => b.or(size, sign),
    };
    b.bitcast(changed, ty)
}

fn to_narrow(b: &mut Builder, x: Value, to: Type) -> Value {
    let wide = b.cast(Op::FToS, x, Type::I32);
    b.cast(Op::Trunc, wide, to)
}

/// The upper half of the range is moved down for the conversion, and gets its top bit back.
fn to_unsigned(b: &mut Builder, x: Value, to: Type) -> Value {
    let middle = b.float(b.ty(x), to.sign_bit() as f64);
    let is_low = b.fcmp(FloatCond::Olt, x, middle);
    let lowered = b.op(Op::FSub, &[x, middle]);
    let [low, high] = [x, lowered].map(|value| b.cast(Op::FToS, value, to));
    let high = b.xor_const(high, to.sign_bit());
    b.select(is_low, low, high)
}

/// For a float that holds every value of the integer's type.
fn from_unsigned_exactly(b: &mut Builder, x: Value, to: Type) -> Value {
    let sign_bit = b.ty(x).sign_bit();
    let lowered = b.xor_const(x, sign_bit);
    let converted = b.cast(Op::SToF, lowered, to);
    let middle = b.float(to, sign_bit as f64);
    b.op(Op::FAdd, &[converted, middle])
}

/// A number with its top bit set is halved. That keeps the lost bit as the last one, so the rounding is the same.
fn from_unsigned(b: &mut Builder, x: Value, to: Type) -> Value {
    let half = b.lshr_const(x, 1);
    let lost = b.and_const(x, 1);
    let is_high = b.icmp_const(IntCond::Slt, x, 0);
    let half = b.or(half, lost);
    let small = b.select(is_high, half, x);
    let converted = b.cast(Op::SToF, small, to);
    let doubled = b.op(Op::FAdd, &[converted, converted]);
    b.select(is_high, doubled, converted)
}

/// The limits of a float that was clamped between constants, and so is a number.
fn clamped_range(func: &Function, x: Value) -> Option<[f64; 2]> {
    let (raised, high) = func.made_with_const(x, Op::FMin)?;
    let (_, low) = func.made_with_const(raised, Op::FMax)?;
    Some([low, high].map(|bits| float_value(func.ty(x), bits)))
}

fn saturate(b: &mut Builder, x: Value, to: Type, sign: Sign) -> Value {
    let from = b.ty(x);
    let greatest = sign.greatest(to);
    let fitting = 0.0..=greatest.min(i32::MAX as u64) as f64;
    if clamped_range(b.func, x).is_some_and(|limits| limits.iter().all(|limit| fitting.contains(limit))) {
        let whole = b.cast(Op::FToS, x, Type::I32);
        return Sign::Unsigned.resize(b, whole, to);
    }
    // Rounding comes last where that gives the same, since a conversion can do it.
    let unrounded = b.func.made_by(x, Op::Rint).filter(|_| to.bits() < 32 || from.bits() <= to.bits());
    let x = unrounded.map_or(x, |[unrounded]| unrounded);
    let rounded = |b: &mut Builder, value| if unrounded.is_some() { b.op(Op::Rint, &[value]) } else { value };
    let low = b.float(from, sign.least(to) as f64);
    let raised = b.op(Op::FMax, &[x, low]);
    let result = if to.bits() < 32 {
        let high = b.float(from, greatest as f64);
        let clamped = b.op(Op::FMin, &[raised, high]);
        let clamped = rounded(b, clamped);
        to_narrow(b, clamped, to)
    } else {
        // The float may not hold the greatest integer, but it holds the power of two after it.
        let beyond = b.float(from, greatest as f64 + 1.0);
        let greatest = b.constant(to, greatest);
        let whole = rounded(b, raised);
        let converted = b.cast(sign.to_integer(), whole, to);
        let fits = b.fcmp(FloatCond::Olt, raised, beyond);
        b.select(fits, converted, greatest)
    };
    // A NaN became the lower limit, which is right only if that is zero.
    if sign == Sign::Unsigned {
        return result;
    }
    let is_number = b.fcmp(FloatCond::Ord, x, x);
    let zero = b.constant(to, 0);
    b.select(is_number, result, zero)
}
