//! Rewrites the operations that a target lacks as simpler ones, and every division by a constant.
//!
//! An integer narrower than 32 bits is extended, and `f16` goes through `f32`. A 32-bit division goes through `f64`.
//! The rules work on any number of lanes. An operation without a rule stays.

use lanewise_kir::{
    Align, AtomicOp, Builder, Flags, FloatCond, Function, InstData, IntCond, Op, Scalar, Signature, Type, Value,
    float_value,
};
use smallvec::smallvec;

use crate::{divide, rewrite, run_pass};

/// `lacks` gets an operation, the type of its first argument and that of its result.
pub fn expand(func: &mut Function, lacks: impl Fn(Op, Type, Type) -> bool) {
    func.lowered = true;
    let rule = |b: &mut Builder, data: &InstData| {
        let (&first, result) = data.args.first().zip(data.results().next()).filter(|_| data.op.is_pure())?;
        let (from, ty) = (b.ty(first), b.ty(result));
        let is_division = matches!(data.op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem);
        let value = match data.args.last().and_then(|&last| b.func.as_const(last)) {
            Some(divisor) if is_division && divisor > 1 => by_constant(b, data.op, first, divisor),
            _ if !lacks(data.op, from, ty) => return None,
            _ if from.scalar == Scalar::F16 || ty.scalar == Scalar::F16 => through_f32(b, data, from, ty)?,
            _ if from.is_float() || ty.is_float() => float(b, data, from, ty)?,
            _ if from.bits() < 32 => through_i32(b, data, from, ty)?,
            _ => integer(b, data.op, &data.args, ty)?,
        };
        Some(smallvec![value])
    };
    while run_pass("expand", func, |func| rewrite(func, rule)) {}
}

/// The parts' bits side by side, the first lowest.
pub fn pack_integers(b: &mut Builder, parts: &[Value], ty: Type) -> Value {
    let (mut whole, mut shift) = (b.constant(ty, 0), 0);
    for &part in parts {
        let bits = b.bitcast(part, b.ty(part).as_int());
        let extended = b.cast(Op::Zext, bits, ty);
        let shifted = b.shl_const(extended, shift);
        (whole, shift) = (b.or(whole, shifted), shift + u64::from(b.ty(part).bits()));
    }
    whole
}

/// An atomic operation on memory that no other thread touches, as a load and a store. Gives the old value.
pub fn plain_atomic(b: &mut Builder, op: AtomicOp, args: &[Value], ty: Type) -> Value {
    let align = Align::of(ty.bytes().into());
    let old = b.load(ty, args[0], align);
    if op != AtomicOp::Load {
        let new = atomic_result(b, op, old, &args[1..]);
        b.store(args[0], new, align);
    }
    old
}

/// What an atomic operation leaves in memory, built from plain operations.
pub fn atomic_result(b: &mut Builder, op: AtomicOp, old: Value, operands: &[Value]) -> Value {
    let (ty, x) = (b.ty(old), operands.first().copied().unwrap_or(old));
    match op {
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap => x,
        AtomicOp::CompareSwap => {
            let [found, expected] = [old, x].map(|value| b.bitcast(value, ty.as_int()));
            let matches = b.icmp(IntCond::Eq, found, expected);
            b.select(matches, operands[1], old)
        }
        AtomicOp::Nand => {
            let both = b.and(old, x);
            b.not(both)
        }
        AtomicOp::IncWrap => {
            let (wraps, zero, next) = (b.icmp(IntCond::Uge, old, x), b.constant(ty, 0), b.add_const(old, 1));
            b.select(wraps, zero, next)
        }
        AtomicOp::DecWrap => {
            let next = b.sub_const(old, 1);
            b.op(Op::UMin, &[next, x])
        }
        _ => b.op(op.as_binary().expect("the rest are binary"), &[old, x]),
    }
}

fn by_constant(b: &mut Builder, op: Op, x: Value, divisor: u64) -> Value {
    let ty = b.ty(x);
    let quotient = match op {
        Op::SDiv | Op::SRem => divide::signed(b, x, ty.signed(divisor)),
        _ => divide::unsigned(b, x, divisor),
    };
    if matches!(op, Op::SDiv | Op::UDiv) {
        return quotient;
    }
    let product = b.mul_const(quotient, divisor);
    b.sub(x, product)
}

fn through_i32(b: &mut Builder, data: &InstData, from: Type, ty: Type) -> Option<Value> {
    let (op, width) = (data.op, u64::from(from.bits()));
    let signed = match op {
        Op::Icmp(condition) => condition.is_signed(),
        _ if !matches!(op.signature(), Signature::Int(_)) => return None,
        Op::Rotl => return integer(b, op, &data.args, ty),
        Op::SMulHi | Op::SDiv | Op::SRem | Op::AShr | Op::SMin | Op::SMax | Op::SAddSat | Op::SSubSat | Op::Abs => true,
        _ => false,
    };
    let args: Vec<Value> = data.args.iter().map(|&arg| b.resize(arg, Type::I32, signed)).collect();
    let wide = match op {
        Op::Icmp(_) => return Some(b.op(op, &args)),
        Op::SMulHi | Op::UMulHi => {
            let product = b.op(Op::Mul, &args);
            b.lshr_const(product, width)
        }
        Op::SAddSat | Op::SSubSat | Op::UAddSat | Op::USubSat => {
            let exact = b.op(if matches!(op, Op::SAddSat | Op::UAddSat) { Op::Add } else { Op::Sub }, &args);
            let low = if signed { from.sign_bit().wrapping_neg() } else { 0 };
            let raised = b.op_const(Op::SMax, exact, low);
            b.op_const(Op::SMin, raised, from.mask() >> u32::from(signed))
        }
        Op::Clz => {
            let count = b.op(op, &args);
            b.sub_const(count, 32 - width)
        }
        Op::Ctz => {
            let stopped = b.or_const(args[0], 1 << width);
            b.op(op, &[stopped])
        }
        Op::ByteSwap | Op::BitReverse => {
            let reversed = b.op(op, &args);
            b.lshr_const(reversed, 32 - width)
        }
        _ => b.op(op, &args),
    };
    Some(b.cast(Op::Trunc, wide, ty))
}

fn integer(b: &mut Builder, op: Op, args: &[Value], ty: Type) -> Option<Value> {
    let (x, y, width) = (args[0], *args.last()?, u64::from(ty.bits()));
    let choose = |b: &mut Builder, condition| {
        let first = b.icmp(condition, x, y);
        b.select(first, x, y)
    };
    Some(match op {
        Op::SMin => choose(b, IntCond::Slt),
        Op::SMax => choose(b, IntCond::Sgt),
        Op::UMin => choose(b, IntCond::Ult),
        Op::UMax => choose(b, IntCond::Ugt),
        Op::Abs => {
            let negated = b.neg(x);
            b.op(Op::SMax, &[x, negated])
        }
        Op::AShr => {
            let (negative, zero) = (b.icmp_const(IntCond::Slt, x, 0), b.constant(ty, 0));
            let ones = b.not(zero);
            let sign = b.select(negative, ones, zero);
            let positive = b.xor(x, sign);
            let shifted = b.lshr(positive, y);
            b.xor(shifted, sign)
        }
        Op::Rotl => {
            let back = b.neg(y);
            let [up, down] = [y, back].map(|count| b.and_const(count, width - 1));
            let (high, low) = (b.shl(x, up), b.lshr(x, down));
            b.or(high, low)
        }
        Op::UAddSat => {
            let room = b.not(x);
            let added = b.op(Op::UMin, &[y, room]);
            b.add(x, added)
        }
        Op::USubSat => {
            let larger = b.op(Op::UMax, &[x, y]);
            b.sub(larger, y)
        }
        Op::SAddSat | Op::SSubSat => {
            let wrapped = b.op(if op == Op::SAddSat { Op::Add } else { Op::Sub }, &[x, y]);
            let went_down = b.icmp(IntCond::Slt, wrapped, x);
            let should_go_down = b.icmp_const(if op == Op::SAddSat { IntCond::Slt } else { IntCond::Sgt }, y, 0);
            let (overflowed, sign) = (b.xor(went_down, should_go_down), b.lshr_const(x, width - 1));
            let limit = b.add_const(sign, ty.mask() >> 1);
            b.select(overflowed, limit, wrapped)
        }
        Op::SRem | Op::URem => {
            let quotient = b.op(if op == Op::SRem { Op::SDiv } else { Op::UDiv }, &[x, y]);
            let product = b.mul(quotient, y);
            b.sub(x, product)
        }
        // A double's rounding cannot carry a quotient of 32-bit numbers across an integer.
        Op::SDiv | Op::UDiv if width == 32 => {
            let (there, back) = if op == Op::SDiv { (Op::SToF, Op::FToS) } else { (Op::UToF, Op::FToU) };
            let doubles = [x, y].map(|value| b.cast(there, value, Type::F64));
            let quotient = b.op(Op::FDiv, &doubles);
            b.cast(back, quotient, ty)
        }
        Op::SMulHi | Op::UMulHi => multiply_high(b, x, y, op == Op::SMulHi),
        _ => return count_or_reverse_bits(b, op, x, ty),
    })
}

fn multiply_high(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    let ty = b.ty(x);
    if ty.bits() == 32 {
        let wide = [x, y].map(|value| b.resize(value, Type::I64, signed));
        let product = b.op(Op::Mul, &wide);
        let high = b.lshr_const(product, 32);
        return b.cast(Op::Trunc, high, ty);
    }
    if signed {
        return [(x, y), (y, x)].into_iter().fold(b.op(Op::UMulHi, &[x, y]), |high, (factor, other)| {
            let sign = b.ashr_const(factor, 63);
            let excess = b.and(sign, other);
            b.sub(high, excess)
        });
    }
    let halves = |b: &mut Builder, value| (b.and_const(value, u32::MAX.into()), b.lshr_const(value, 32));
    let multiply_add = |b: &mut Builder, x, y, addend| {
        let product = b.mul(x, y);
        b.add(product, addend)
    };
    let ((x_low, x_high), (y_low, y_high)) = (halves(b, x), halves(b, y));
    let lowest = b.mul(x_low, y_low);
    let carry = b.lshr_const(lowest, 32);
    let first = multiply_add(b, x_high, y_low, carry);
    let (first_low, first_high) = halves(b, first);
    let second = multiply_add(b, x_low, y_high, first_low);
    let (highest, carry) = (multiply_add(b, x_high, y_high, first_high), b.lshr_const(second, 32));
    b.add(highest, carry)
}

fn count_or_reverse_bits(b: &mut Builder, op: Op, x: Value, ty: Type) -> Option<Value> {
    let sizes = (0..ty.bits().ilog2()).map(|log| 1u64 << log);
    // The two halves of each field of twice `size` bits, both moved down.
    let low_halves = |size: u64| u64::MAX / ((1 << size) + 1);
    let halves = |b: &mut Builder, x, size| {
        let high = b.lshr_const(x, size);
        [x, high].map(|half| b.and_const(half, low_halves(size)))
    };
    let swap = |b: &mut Builder, x, size| {
        let [low, high] = halves(b, x, size);
        let raised = b.shl_const(low, size);
        b.or(raised, high)
    };
    Some(match op {
        Op::ByteSwap => sizes.skip(3).fold(x, |x, size| swap(b, x, size)),
        Op::BitReverse => sizes.fold(x, |x, size| swap(b, x, size)),
        Op::Popcount => sizes.fold(x, |x, size| {
            let halves = halves(b, x, size);
            b.op(Op::Add, &halves)
        }),
        Op::Clz => {
            let smeared = sizes.fold(x, |x, size| {
                let shifted = b.lshr_const(x, size);
                b.or(x, shifted)
            });
            let above = b.not(smeared);
            b.op(Op::Popcount, &[above])
        }
        Op::Ctz => {
            let (before, inverted) = (b.sub_const(x, 1), b.not(x));
            let below = b.and(before, inverted);
            b.op(Op::Popcount, &[below])
        }
        _ => return None,
    })
}

fn through_f32(b: &mut Builder, data: &InstData, from: Type, ty: Type) -> Option<Value> {
    let (op, x) = (data.op, data.args[0]);
    let single = match (op, from.scalar, ty.scalar) {
        (Op::FNeg | Op::FAbs | Op::CopySign, ..) => return float(b, data, from, ty),
        (Op::FConvert, Scalar::F64, _) => round_to_odd(b, x),
        (Op::FConvert, _, Scalar::F64) => b.cast(op, x, Type::F32),
        (Op::SToF | Op::UToF, ..) => b.cast(op, x, Type::F32),
        (Op::Fma, ..) => {
            let doubles: Vec<Value> = data.args.iter().map(|&arg| b.cast(Op::FConvert, arg, Type::F64)).collect();
            let exact_product = b.op(Op::FMulAdd, &doubles);
            round_to_odd(b, exact_product)
        }
        (Op::FConvert | Op::Bitcast | Op::Select | Op::Splat | Op::Shuffle(_) | Op::Intrinsic(..), ..) => return None,
        _ => {
            let widen = |&arg: &Value| if b.ty(arg).is_float() { b.cast(Op::FConvert, arg, Type::F32) } else { arg };
            let args: Vec<Value> = data.args.iter().map(widen).collect();
            let result = b.pure(op, data.flags, &args, if ty.is_float() { ty.with_scalar(Type::F32) } else { ty });
            if !ty.is_float() {
                return Some(result);
            }
            result
        }
    };
    Some(b.cast(Op::FConvert, single, ty))
}

/// A float whose last bit is set if it is inexact, so that rounding it again is as good as rounding once.
fn round_to_odd(b: &mut Builder, x: Value) -> Value {
    let near = b.cast(Op::FConvert, x, Type::F32);
    let (back, bits) = (b.cast(Op::FConvert, near, Type::F64), b.bitcast(near, Type::I32));
    let sizes = [back, x].map(|value| b.op(Op::FAbs, &[value]));
    let [grew, inexact] = [FloatCond::Ogt, FloatCond::One].map(|condition| {
        let holds = b.fcmp(condition, sizes[0], sizes[1]);
        b.cast(Op::Zext, holds, Type::I32)
    });
    let towards_zero = b.sub(bits, grew);
    let odd = b.or(towards_zero, inexact);
    b.bitcast(odd, Type::F32)
}

fn float(b: &mut Builder, data: &InstData, from: Type, ty: Type) -> Option<Value> {
    let (op, args, x) = (data.op, &data.args, data.args[0]);
    Some(match op {
        Op::FNeg | Op::FAbs | Op::CopySign => {
            let [first, last] = [x, *args.last()?].map(|value| b.bitcast(value, ty.as_int()));
            let (size, sign) = (b.and_const(first, !ty.sign_bit()), b.and_const(last, ty.sign_bit()));
            let bits = match op {
                Op::FNeg => b.xor_const(first, ty.sign_bit()),
                Op::FAbs => size,
                _ => b.or(size, sign),
            };
            b.bitcast(bits, ty)
        }
        Op::FMulAdd => {
            let product = b.op_with(Op::FMul, data.flags, &args[..2]);
            b.op_with(Op::FAdd, data.flags, &[product, args[2]])
        }
        Op::RcpEstimate | Op::RsqrtEstimate => {
            let (one, divisor) = (b.float(ty, 1.0), if op == Op::RcpEstimate { x } else { b.op(Op::Sqrt, &[x]) });
            b.op_with(Op::FDiv, Flags::RELAXED, &[one, divisor])
        }
        Op::FToSSat | Op::FToUSat => saturate(b, x, ty, op == Op::FToSSat),
        Op::FToS | Op::FToU if ty.bits() < 32 => {
            let wide = b.cast(Op::FToS, x, Type::I32);
            b.cast(Op::Trunc, wide, ty)
        }
        Op::SToF | Op::UToF if from.bits() < 32 => {
            let wide = b.resize(x, Type::I32, op == Op::SToF);
            b.cast(Op::SToF, wide, ty)
        }
        Op::FToU => {
            let half = b.float(from, ty.sign_bit() as f64);
            let (is_low, lowered) = (b.fcmp(FloatCond::Olt, x, half), b.op(Op::FSub, &[x, half]));
            let [low, high] = [x, lowered].map(|value| b.cast(Op::FToS, value, ty));
            let high = b.xor_const(high, ty.sign_bit());
            b.select(is_low, low, high)
        }
        Op::UToF if from.bits() < ty.bits() => {
            let lowered = b.xor_const(x, from.sign_bit());
            let (converted, half) = (b.cast(Op::SToF, lowered, ty), b.float(ty, from.sign_bit() as f64));
            b.op(Op::FAdd, &[converted, half])
        }
        Op::UToF => {
            // Halving keeps the lost bit as the last one, so the rounding is the same.
            let (half, lost, is_high) = (b.lshr_const(x, 1), b.and_const(x, 1), b.icmp_const(IntCond::Slt, x, 0));
            let half = b.or(half, lost);
            let small = b.select(is_high, half, x);
            let converted = b.cast(Op::SToF, small, ty);
            let doubled = b.op(Op::FAdd, &[converted, converted]);
            b.select(is_high, doubled, converted)
        }
        _ => return None,
    })
}

/// The limits of a float that was clamped between constants, and so is a number.
fn clamped_range(func: &Function, x: Value) -> Option<[f64; 2]> {
    let (raised, high) = func.made_with_const(x, Op::FMin)?;
    let (_, low) = func.made_with_const(raised, Op::FMax)?;
    Some([low, high].map(|bits| float_value(func.ty(x), bits)))
}

fn saturate(b: &mut Builder, x: Value, ty: Type, signed: bool) -> Value {
    let (from, max) = (b.ty(x), ty.mask() >> u32::from(signed));
    let fitting = 0.0..=max.min(i32::MAX as u64) as f64;
    if clamped_range(b.func, x).is_some_and(|limits| limits.iter().all(|limit| fitting.contains(limit))) {
        let whole = b.cast(Op::FToS, x, Type::I32);
        return b.resize(whole, ty, false);
    }
    let low = b.float(from, if signed { -(ty.sign_bit() as f64) } else { 0.0 });
    let raised = b.op(Op::FMax, &[x, low]);
    let result = if ty.bits() < 32 {
        let high = b.float(from, max as f64);
        let clamped = b.op(Op::FMin, &[raised, high]);
        let wide = b.cast(Op::FToS, clamped, Type::I32);
        b.cast(Op::Trunc, wide, ty)
    } else {
        let (beyond, max) = (b.float(from, max as f64 + 1.0), b.constant(ty, max));
        let converted = b.cast(if signed { Op::FToS } else { Op::FToU }, raised, ty);
        let fits = b.fcmp(FloatCond::Olt, raised, beyond);
        b.select(fits, converted, max)
    };
    if !signed {
        return result;
    }
    let (is_number, zero) = (b.fcmp(FloatCond::Ord, x, x), b.constant(ty, 0));
    b.select(is_number, result, zero)
}
