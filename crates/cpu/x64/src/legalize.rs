//! Leaves only the operations that selection has instructions for, and none that can trap.

use lanewise_kir::{
    Align, AtomicOp, Builder, Flags, Function, InstData, IntCond, Op, Ordering, Scalar, Signature, Space, Type, Value,
    Values,
};
use lanewise_opt::{expand, hoist, rewrite, run_pass, simplify, sink};
use smallvec::smallvec;

use crate::Isa;

pub fn legalize(func: &mut Function, isa: Isa) {
    let expand_all = |func: &mut Function| expand(func, |op, from, to| lacks(isa, op, from, to));
    expand_all(func);
    if run_pass("lane_by_lane", func, |func| rewrite(func, |b, data| lane_by_lane(b, data, isa))) {
        expand_all(func);
    }
    run_pass("atomics", func, |func| {
        rewrite(func, |b, data| simple_atomic(b, data).or_else(|| safe_division(b, data)))
    });
    expand_all(func);
    run_pass("hoist", func, hoist);
    simplify(func);
    run_pass("sink", func, sink);
}

fn lacks(isa: Isa, op: Op, from: Type, to: Type) -> bool {
    let is_narrow = |ty: Type| ty.is_int() && ty.bits() < 32;
    let (is_avx2, is_wide, is_long) = (isa == Isa::Avx2, to.is_wide(), from.bits() == 64);
    let is_half = from.scalar == Scalar::F16 || to.scalar == Scalar::F16;
    match op {
        Op::And | Op::Or | Op::Xor | Op::Zext | Op::Sext | Op::Trunc | Op::Bitcast | Op::Select => false,
        Op::Splat | Op::Shuffle(_) | Op::MaskBits | Op::AnyLane => false,
        Op::Add | Op::Sub | Op::Mul => from.is_bool(),
        Op::FConvert => is_half && from.bits().max(to.bits()) == 64,
        _ if is_half || is_narrow(from) => true,
        Op::FToS | Op::FToU if is_narrow(to) => true,
        Op::FToU | Op::UToF => is_avx2 || !is_wide,
        Op::FToSSat | Op::FToUSat | Op::CopySign | Op::ByteSwap | Op::BitReverse => true,
        Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => true,
        Op::RcpEstimate | Op::RsqrtEstimate => is_avx2 && is_long,
        Op::Rotl => !is_wide,
        Op::Abs => !is_wide || (is_avx2 && is_long),
        Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::AShr => is_wide && is_avx2 && is_long,
        Op::SMulHi | Op::UMulHi => is_wide && is_long,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => is_wide && !is_long,
        Op::Popcount | Op::Ctz => is_wide,
        Op::Clz => is_wide && is_avx2,
        _ => false,
    }
}

/// The vector operations that have neither an instruction nor a rule go through memory, in a loop over the lanes.
fn lane_by_lane(b: &mut Builder, data: &InstData, isa: Isa) -> Option<Values> {
    let ty = b.ty(data.results().next().filter(|_| data.op.signature() != Signature::Special)?);
    let is_needed = match data.op {
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => true,
        Op::SToF => isa == Isa::Avx2 && b.ty(data.args[0]).bits() == 64,
        Op::FToS => isa == Isa::Avx2 && ty.bits() == 64,
        _ => false,
    };
    if !is_needed || !ty.is_wide() {
        return None;
    }
    let (all, align, first) = (b.constant(ty.with_scalar(Type::I1), 1), Align::of(4), b.i64(0));
    let array = |b: &mut Builder| {
        let slot = b.func.add_slot(8 * u64::from(ty.lanes), Align::of(64));
        b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private))
    };
    let (inputs, output): (Values, _) = (data.args.iter().map(|_| array(b)).collect(), array(b));
    inputs
        .iter()
        .zip(&data.args)
        .for_each(|(&input, &arg)| _ = b.inst(Op::StoreLanes, Flags::NONE, &[input, arg, all], &[]));
    b.do_while(&[first], |b, lane| {
        let element = |b: &mut Builder, array: Value, ty: Type| {
            let offset = b.mul_const(lane[0], ty.bytes().into());
            b.ptr_add(array, offset)
        };
        let load = |(&input, &arg): (&Value, &Value)| {
            let address = element(b, input, b.ty(arg));
            b.load(b.ty(arg).lane(), address, align)
        };
        let args: Values = inputs.iter().zip(&data.args).map(load).collect();
        let (result, address) = (b.pure(data.op, data.flags, &args, ty.lane()), element(b, output, ty));
        b.store(address, result, align);
        let next = b.add_const(lane[0], 1);
        (b.icmp_const(IntCond::Ult, next, ty.lanes.into()), smallvec![next])
    });
    Some(b.emit(Op::LoadLanes, Flags::NONE, &[output, all], &[ty]))
}

/// The instruction traps on 0, and on -1 with the most negative number, so it gets 1 for both.
fn safe_division(b: &mut Builder, data: &InstData) -> Option<Values> {
    let (Op::SDiv | Op::UDiv | Op::SRem | Op::URem, &[x, y]) = (data.op, &data.args[..]) else { return None };
    let signed = u64::from(matches!(data.op, Op::SDiv | Op::SRem));
    let (raised, one) = (b.add_const(y, signed), b.constant(b.ty(y), 1));
    let traps = b.icmp_const(IntCond::Ule, raised, signed);
    let divisor = b.select(traps, one, y);
    let (result, negated) = (b.op(data.op, &[x, divisor]), b.neg(x));
    Some(smallvec![if data.op == Op::SDiv { b.select(traps, negated, result) } else { result }])
}

/// Leaves loads, and swaps, additions and compare-and-swaps of integers.
fn simple_atomic(b: &mut Builder, data: &InstData) -> Option<Values> {
    let Op::Atomic(op, ordering, scope) = data.op else { return None };
    let (pointer, ty) = (data.args[0], b.ty(data.results().next().unwrap_or_else(|| data.args[1])));
    let (int, align) = (ty.as_int(), Align::of(ty.bytes().into()));
    let atomic = |b: &mut Builder, op, operands: &[Value]| {
        let mut args: Values = smallvec![pointer];
        args.extend(operands.iter().map(|&operand| b.bitcast(operand, int)));
        b.emit(Op::Atomic(op, ordering, scope), data.flags, &args, &[int])[0]
    };
    let load = |b: &mut Builder| b.load_many(int, 1, pointer, align, Flags::VOLATILE)[0];
    let old = match op {
        AtomicOp::Load => load(b),
        AtomicOp::Store if ordering == Ordering::SeqCst => atomic(b, AtomicOp::Swap, &data.args[1..]),
        AtomicOp::Store => {
            b.store_many(pointer, &data.args[1..], align, Flags::VOLATILE);
            return Some(Values::new());
        }
        AtomicOp::Swap | AtomicOp::Add | AtomicOp::CompareSwap => atomic(b, op, &data.args[1..]),
        AtomicOp::Sub => {
            let negated = b.neg(data.args[1]);
            atomic(b, AtomicOp::Add, &[negated])
        }
        _ => {
            let first = load(b);
            b.do_while(&[first], |b, expected| {
                let old = b.bitcast(expected[0], ty);
                let new = lanewise_opt::atomic_result(b, op, old, &data.args[1..]);
                let found = atomic(b, AtomicOp::CompareSwap, &[expected[0], new]);
                (b.icmp(IntCond::Ne, found, expected[0]), smallvec![found])
            })[0]
        }
    };
    Some(data.results().map(|_| b.bitcast(old, ty)).collect())
}
