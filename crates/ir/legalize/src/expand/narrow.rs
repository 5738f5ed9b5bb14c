//! Operations on narrow types, done in 32 bits.

use lanewise_kir::{Builder, FloatCond, InstData, Op, Scalar, Signature, Type, Value};

use super::{float, integer};
use crate::{Operation, Sign};

pub fn through_i32(b: &mut Builder, data: &InstData, Operation { op, from, to }: Operation) -> Option<Value> {
    if !matches!(op, Op::Icmp(_)) && !matches!(op.signature(), Signature::Int(_)) {
        return None;
    }
    if op == Op::Rotl {
        return Some(integer::rotate_left(b, data.args[0], data.args[1]));
    }
    let width = u64::from(from.bits());
    let sign = Sign::of(op);
    let args: Vec<Value> = data.args.iter().map(|&arg| sign.resize(b, arg, Type::I32)).collect();
    let wide = match op {
        Op::Icmp(_) => return Some(b.op(op, &args)),
        Op::SMulHi | Op::UMulHi => {
            let product = b.op(Op::Mul, &args);
            b.lshr_const(product, width)
        }
        Op::SAddSat | Op::SSubSat | Op::UAddSat | Op::USubSat => {
            let exact = b.op(if matches!(op, Op::SAddSat | Op::UAddSat) { Op::Add } else { Op::Sub }, &args);
            let raised = b.op_const(Op::SMax, exact, sign.least(from) as u64);
            b.op_const(Op::SMin, raised, sign.greatest(from))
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
    Some(b.cast(Op::Trunc, wide, to))
}

pub fn through_f32(b: &mut Builder, data: &InstData, operation: Operation) -> Option<Value> {
    let Operation { op, from, to } = operation;
    let x = data.args[0];
    let single = match op {
        Op::FNeg | Op::FAbs | Op::CopySign => return float::expand(b, data, operation),
        Op::FConvert if from.scalar == Scalar::F64 => round_to_odd(b, x),
        Op::FConvert if to.scalar == Scalar::F64 => b.cast(op, x, Type::F32),
        Op::SToF | Op::UToF => b.cast(op, x, Type::F32),
        Op::Fma => {
            // The product of two halves is exact in a double, so it does not matter whether this one fuses.
            let doubles: Vec<Value> = data.args.iter().map(|&arg| b.cast(Op::FConvert, arg, Type::F64)).collect();
            let sum = b.op(Op::FMulAdd, &doubles);
            round_to_odd(b, sum)
        }
        Op::FConvert | Op::Bitcast | Op::Select | Op::Splat | Op::Shuffle(_) | Op::Intrinsic(..) => return None,
        _ => {
            let widen = |&arg: &Value| if b.ty(arg).is_float() { b.cast(Op::FConvert, arg, Type::F32) } else { arg };
            let args: Vec<Value> = data.args.iter().map(widen).collect();
            if !to.is_float() {
                return Some(b.pure(op, data.flags, &args, to));
            }
            b.pure(op, data.flags, &args, to.with_scalar(Type::F32))
        }
    };
    Some(b.cast(Op::FConvert, single, to))
}

/// A double as a float whose last bit is set if it is inexact, so that rounding it again is as good as rounding once.
fn round_to_odd(b: &mut Builder, x: Value) -> Value {
    let near = b.cast(Op::FConvert, x, Type::F32);
    let back = b.cast(Op::FConvert, near, Type::F64);
    let bits = b.bitcast(near, Type::I32);
    let [rounded_size, size] = [back, x].map(|value| b.op(Op::FAbs, &[value]));
    let [grew, inexact] = [FloatCond::Ogt, FloatCond::One].map(|condition| {
        let holds = b.fcmp(condition, rounded_size, size);
        b.cast(Op::Zext, holds, Type::I32)
    });
    let towards_zero = b.sub(bits, grew);
    let odd = b.or(towards_zero, inexact);
    b.bitcast(odd, Type::F32)
}
