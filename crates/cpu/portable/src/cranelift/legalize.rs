//! Leaves only the operations that translation has instructions for, whole or lane by lane.

use lanewise_kir::{AtomicOp, Builder, Function, InstData, IntCond, Op, Ordering, Scalar, Type, Value, Values};
use lanewise_opt::{atomic_result, expand, hoist, rewrite, run_pass, simplify, sink};
use smallvec::smallvec;

use super::soft_float;
use crate::Isa;

pub fn legalize(func: &mut Function, isa: Isa) {
    let expand_all = |func: &mut Function| expand(func, |op, from, to| lacks(isa, op, from, to));
    run_pass("atomics", func, |func| rewrite(func, atomic_as_loop));
    expand_all(func);
    if run_pass("soft_float", func, |func| rewrite(func, |b, data| emulate(b, data, isa))) {
        expand_all(func);
    }
    run_pass("hoist", func, hoist);
    simplify(func);
    run_pass("sink", func, sink);
}

fn lacks(isa: Isa, op: Op, from: Type, to: Type) -> bool {
    let is_narrow = |ty: Type| ty.is_int() && ty.bits() < 32;
    let (is_x86, is_wide, is_long) = (isa == Isa::Sse42, to.is_wide(), from.bits() == 64);
    let is_half = from.scalar == Scalar::F16 || to.scalar == Scalar::F16;
    match op {
        Op::And | Op::Or | Op::Xor | Op::Zext | Op::Sext | Op::Trunc | Op::Bitcast | Op::Select => false,
        Op::Splat | Op::Shuffle(_) | Op::MaskBits | Op::AnyLane => false,
        Op::Add | Op::Sub | Op::Mul => from.is_bool(),
        Op::FConvert => is_half && from.bits().max(to.bits()) == 64,
        _ if is_half || is_narrow(from) => true,
        Op::FToS | Op::FToU | Op::FToSSat | Op::FToUSat if is_narrow(to) => true,
        Op::FToSSat | Op::FToUSat => is_wide && is_long && to.bits() == 32,
        Op::FToU => is_x86 && is_wide && to.bits() == 32,
        Op::FMulAdd => is_x86,
        Op::CopySign | Op::RcpEstimate | Op::RsqrtEstimate => true,
        Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => is_x86 || !is_wide,
        Op::SMin | Op::SMax | Op::UMin | Op::UMax => is_wide && is_long,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => is_wide && !is_long,
        Op::Rotl | Op::ByteSwap | Op::BitReverse | Op::Popcount | Op::Clz | Op::Ctz => is_wide,
        _ => false,
    }
}

fn emulate(b: &mut Builder, data: &InstData, isa: Isa) -> Option<Values> {
    let (from, to) = (b.ty(*data.args.first()?).scalar, b.ty(data.results().next()?).scalar);
    Some(smallvec![match (data.op, from, to, &data.args[..]) {
        (Op::FConvert, Scalar::F16, _, &[x]) => soft_float::from_half(b, x),
        (Op::FConvert, _, Scalar::F16, &[x]) => soft_float::to_half(b, x),
        (Op::Fma, Scalar::F32, _, &[x, y, z]) if isa == Isa::Sse42 => soft_float::fma_single(b, [x, y, z]),
        (Op::Fma, Scalar::F64, _, &[x, y, z]) if isa == Isa::Sse42 => soft_float::fma_double(b, [x, y, z]),
        _ => return None,
    }])
}

/// Cranelift's atomics are on integers, and none of them wraps at a limit.
fn atomic_as_loop(b: &mut Builder, data: &InstData) -> Option<Values> {
    use AtomicOp::*;
    let Op::Atomic(op, ordering, scope) = data.op else { return None };
    let (pointer, ty) = (data.args[0], b.ty(data.results().next().unwrap_or_else(|| data.args[1])));
    let atomic = |b: &mut Builder, op, ordering, operands: &[Value]| {
        let mut args: Values = smallvec![pointer];
        args.extend(operands.iter().map(|&operand| b.bitcast(operand, ty.as_int())));
        let results = [ty.as_int()];
        b.emit(Op::Atomic(op, ordering, scope), data.flags, &args, &results[..usize::from(op != Store)])
    };
    let old = match op {
        IncWrap | DecWrap | FAdd | FSub | FMin | FMax => {
            let first = atomic(b, Load, Ordering::Relaxed, &[]);
            b.do_while(&first, |b, expected| {
                let old = b.bitcast(expected[0], ty);
                let new = atomic_result(b, op, old, &data.args[1..]);
                let found = atomic(b, CompareSwap, ordering, &[expected[0], new]);
                (b.icmp(IntCond::Ne, found[0], expected[0]), found)
            })
        }
        _ if ty.is_float() => atomic(b, op, ordering, &data.args[1..]),
        _ => return None,
    };
    Some(old.into_iter().map(|old| b.bitcast(old, ty)).collect())
}
