//! What Cranelift has for NEON and SSE4.2, for the legaliser.

use lanewise_kir::{AtomicOp, Function, Op};
use lanewise_legalize::{Atomic, AtomicSupport, Fma, HalfConversions, NarrowTypes, Operation, Support, Table};
use lanewise_opt::{hoist, run_pass, simplify, sink};

use crate::Isa;

/// Leaves only the operations that translation has instructions for, whole or lane by lane.
pub fn legalize(func: &mut Function, isa: Isa) {
    let table = Table {
        narrow_types: NarrowTypes::InWords,
        operations: &|operation| operations(operation, isa),
        atomics: &atomics,
        half_conversions: HalfConversions::ByFloats,
        fma: match isa {
            Isa::Neon => Fma::Native,
            Isa::Sse42 => Fma::Missing,
        },
        ..Table::COMPLETE
    };
    lanewise_legalize::legalize(func, &table);
    run_pass("hoist", func, hoist);
    simplify(func);
    run_pass("sink", func, sink);
}

fn operations(Operation { op, from, to }: Operation, isa: Isa) -> Support {
    let is_neon = isa == Isa::Neon;
    let is_long = from.bits() == 64;
    match op {
        Op::FMulAdd => Support::native_if(is_neon),
        Op::CopySign | Op::RcpEstimate | Op::RsqrtEstimate => Support::Expanded,
        Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => Support::native_if(is_neon && to.is_wide()),
        _ if !to.is_wide() => Support::Native,
        Op::FToSSat | Op::FToUSat if is_long && to.bits() == 32 => Support::Expanded,
        Op::FToU if to.bits() == 32 => Support::native_if(is_neon),
        Op::SMin | Op::SMax | Op::UMin | Op::UMax => Support::native_if(!is_long),
        // Translation takes the lanes of a long division one by one, in registers. It guards each against
        // traps there, which is shorter than guarding the vector.
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => Support::native_if(is_long),
        Op::Rotl | Op::ByteSwap | Op::BitReverse | Op::Popcount | Op::Clz | Op::Ctz => Support::Expanded,
        _ => Support::Native,
    }
}

/// Cranelift's atomics are on integers, and none of them wraps at a limit.
fn atomics(atomic: Atomic) -> AtomicSupport {
    match atomic.op {
        AtomicOp::IncWrap | AtomicOp::DecWrap => AtomicSupport::Loop,
        AtomicOp::FAdd | AtomicOp::FSub | AtomicOp::FMin | AtomicOp::FMax => AtomicSupport::Loop,
        _ if atomic.ty.is_float() => AtomicSupport::OnBits,
        _ => AtomicSupport::Native,
    }
}
