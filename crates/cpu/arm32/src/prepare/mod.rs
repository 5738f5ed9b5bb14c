//! Leaves only the operations that selection has instructions for.

mod floats;
mod long_arithmetic;
mod longs;
mod words;

use lanewise_kir::{AtomicOp, Function, Op};
use lanewise_legalize::{
    Atomic, AtomicSupport, DoubleRounding, FloatToLong, Fma, HalfConversions, IntegerDivision, MaskedAccesses,
    NarrowTypes, Operation, SingleRounding, Support, Table,
};
use lanewise_opt::{hoist, run_pass, simplify, sink};
pub use words::Glue;

use crate::LANES;

pub fn prepare(func: &mut Function) {
    let table = Table {
        narrow_types: NarrowTypes::InWords,
        register_lanes: LANES,
        operations: &operations,
        atomics: &atomics,
        masked_accesses: MaskedAccesses::Missing,
        integer_division: IntegerDivision::ByReciprocal,
        half_conversions: HalfConversions::ByIntegers,
        fma: Fma::Missing,
        single_rounding: SingleRounding::ByAddition,
        double_rounding: DoubleRounding::ByAddition,
        float_to_long: FloatToLong::ByHalves,
        own: &floats::rewrite,
        ..Table::COMPLETE
    };
    lanewise_legalize::legalize(func, &table);
    run_pass("split_longs", func, longs::split);
    simplify(func);
    run_pass("hoist", func, hoist);
    simplify(func);
    run_pass("sink", func, sink);
}

fn operations(Operation { op, from, to }: Operation) -> Support {
    let is_long = from.bits() == 64;
    match op {
        Op::CopySign | Op::RcpEstimate | Op::RsqrtEstimate => Support::Expanded,
        Op::FMulAdd => Support::native_if(to.is_wide() && !is_long),
        Op::FToSSat | Op::FToUSat => Support::native_if(to.bits() == 32),
        // Those of 32 bits go through doubles. The table has another way for the rest.
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => Support::native_if(is_long),
        Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::SMulHi | Op::UMulHi => Support::native_if(!is_long),
        Op::Clz | Op::ByteSwap => Support::native_if(!is_long),
        Op::Abs | Op::Popcount | Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => {
            Support::native_if(!is_long && to.is_wide())
        }
        Op::Ctz | Op::BitReverse | Op::Rotl => Support::native_if(!is_long && !to.is_wide()),
        _ => Support::Native,
    }
}

fn atomics(atomic: Atomic) -> AtomicSupport {
    match atomic.op {
        AtomicOp::Load | AtomicOp::CompareSwap => AtomicSupport::OnBits,
        _ if atomic.ty.bits() == 64 => AtomicSupport::Loop,
        AtomicOp::Store | AtomicOp::Swap => AtomicSupport::OnBits,
        AtomicOp::Add | AtomicOp::Sub | AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => AtomicSupport::Native,
        _ => AtomicSupport::Loop,
    }
}
