//! What Vulkan has and promises, for the legaliser.

use lanewise_kir::{Function, Op};
use lanewise_legalize::{DoubleRounding, FloatDivision, FloatToLong, Fma, HalfConversions, NarrowTypes};
use lanewise_legalize::{Operation, Support, Table};

use crate::{Features, long};

/// It has no row for atomics: which word holds a value depends on its object, so `memory` has turned them all into
/// primitives before.
const TABLE: Table = Table {
    narrow_types: NarrowTypes::InWords,
    operations: &operations,
    // GPUs multiply by the reciprocal.
    float_division: FloatDivision::LimitedDivisor,
    half_conversions: HalfConversions::ByIntegers,
    fma: Fma::MayRoundTwice,
    // Mesa 22 rounds doubles as if they were floats.
    double_rounding: DoubleRounding::ByMasking,
    ..Table::COMPLETE
};

/// Leaves only the pure operations that have an instruction, and on operands for which Vulkan defines it.
/// Without [`Features::INT64`], those on 64-bit integers are the ones that `halves` takes.
pub fn legalize(func: &mut Function, features: Features) {
    let mut table = TABLE;
    if features.contains(Features::FMA) {
        table.fma = Fma::Native;
    }
    if !features.contains(Features::INT64) {
        table.operations = &operations_without_int64;
        table.float_to_long = FloatToLong::ByHalves;
        table.own = &long::rewrite;
    }
    lanewise_legalize::legalize(func, &table);
    lanewise_opt::simplify(func);
}

fn operations_without_int64(operation: Operation) -> Support {
    match operation.op {
        Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::Abs | Op::URem if operation.from.bits() == 64 => {
            Support::Expanded
        }
        _ => operations(operation),
    }
}

fn operations(Operation { op, from, .. }: Operation) -> Support {
    match op {
        Op::FToSSat | Op::FToUSat | Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => Support::Expanded,
        // Vulkan leaves the remainder of negative numbers undefined, and may lose the sign of a negated zero.
        Op::SRem | Op::FNeg | Op::CopySign => Support::Expanded,
        Op::Rotl | Op::Ctz | Op::ByteSwap | Op::RcpEstimate => Support::Expanded,
        Op::SMulHi | Op::UMulHi | Op::Clz | Op::Popcount | Op::BitReverse => Support::native_if(from.bits() == 32),
        _ => Support::Native,
    }
}
