//! What SSE4.2, AVX2 and AVX-512 have, for the legaliser.

use lanewise_kir::{AtomicOp, Function, Op, Ordering};
use lanewise_legalize::{
    Atomic, AtomicSupport, Fma, HalfConversions, IntegerDivision, MaskedAccesses, NarrowTypes, Operation, Support,
    Table,
};
use lanewise_opt::{hoist, order_for_registers, run_pass, simplify, sink};

use crate::{Isa, chains};

/// Leaves only the operations that selection has instructions for, and none that can trap.
pub fn legalize(func: &mut Function, isa: Isa) {
    let mut table = Table {
        narrow_types: NarrowTypes::InWords,
        register_lanes: isa.lanes(),
        operations: &|operation| {
            if operation.to.is_wide() { on_vectors(operation, isa) } else { on_scalars(operation, isa) }
        },
        atomics: &atomics,
        integer_division: IntegerDivision::Traps,
        ..Table::COMPLETE
    };
    if isa == Isa::Avx2 {
        table.masked_accesses = MaskedAccesses::SlowStores;
    }
    if isa == Isa::Sse42 {
        table.half_conversions = HalfConversions::ByFloats;
        table.fma = Fma::Missing;
        table.masked_accesses = MaskedAccesses::Missing;
    }
    lanewise_legalize::legalize(func, &table);
    run_pass("hoist", func, hoist);
    simplify(func);
    run_pass("sink", func, sink);
    run_pass("chains", func, chains::shorten);
    run_pass("order", func, |func| order_for_registers(func, isa.vector_registers()));
}

fn on_scalars(operation: Operation, isa: Isa) -> Support {
    match operation.op {
        Op::FToU | Op::UToF | Op::Abs => Support::Expanded,
        Op::ByteSwap => Support::Native,
        _ => on_both(operation, isa),
    }
}

fn on_vectors(operation: Operation, isa: Isa) -> Support {
    let is_avx512 = isa == Isa::Avx512;
    let is_long = operation.from.bits() == 64;
    match operation.op {
        Op::ByteSwap => Support::Native,
        Op::FToU | Op::UToF | Op::Clz => Support::native_if(is_avx512),
        Op::SToF if is_long && !is_avx512 => Support::LaneByLane,
        Op::FToS if operation.to.bits() == 64 && !is_avx512 => Support::LaneByLane,
        Op::Abs | Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::AShr => Support::native_if(is_avx512 || !is_long),
        Op::SMulHi | Op::UMulHi => Support::native_if(!is_long),
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem if is_long => Support::LaneByLane,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::Popcount | Op::Ctz => Support::Expanded,
        _ => on_both(operation, isa),
    }
}

fn on_both(operation: Operation, isa: Isa) -> Support {
    match operation.op {
        Op::FToSSat | Op::FToUSat | Op::CopySign | Op::BitReverse => Support::Expanded,
        Op::FMulAdd => Support::native_if(isa != Isa::Sse42),
        Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => Support::Expanded,
        Op::RcpEstimate | Op::RsqrtEstimate => Support::native_if(isa == Isa::Avx512 || operation.from.bits() == 32),
        _ => Support::Native,
    }
}

/// `xchg`, `xadd` and `cmpxchg` give the old value, and the other locked instructions do not.
fn atomics(atomic: Atomic) -> AtomicSupport {
    match atomic.op {
        // A later load may pass a plain store.
        AtomicOp::Store if atomic.ordering == Ordering::SeqCst => AtomicSupport::AsSwap,
        AtomicOp::Load | AtomicOp::Store => AtomicSupport::Volatile,
        AtomicOp::Swap | AtomicOp::Add | AtomicOp::CompareSwap => AtomicSupport::OnBits,
        AtomicOp::Sub => AtomicSupport::AsAddition,
        _ => AtomicSupport::Loop,
    }
}
