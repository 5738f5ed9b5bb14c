//! What each generation has, for the legaliser.

mod sequences;

use lanewise_gcn_isa::Feature;
use lanewise_kir::{AtomicOp, Builder, Function, InstData, Op, Signature, Space, Type};
use lanewise_legalize::{
    Atomic, AtomicSupport, DoubleRounding, FloatToLong, IntegerDivision, Operation, Support, Table,
};
use lanewise_opt::{rewrite, run_pass};

use crate::Target;

/// Leaves only the operations that selection knows, and no library function. Says whether the function may have changed.
pub fn legalize(func: &mut Function, target: &Target) -> bool {
    let size = func.insts.len();
    let own = |b: &mut Builder, data: &InstData| {
        sequences::rewrite(b, data, target.isa).or_else(|| lanewise_library::expand(b, data))
    };
    // Library functions first, while divisions by constants still fold.
    let is_math = |data: &InstData| matches!(data.op, Op::Math(_));
    if func.insts.values().any(is_math) {
        let library = |b: &mut Builder, data: &InstData| if is_math(data) { own(b, data) } else { None };
        while run_pass("math", func, |func| rewrite(func, library)) {}
    }
    let rounds_doubles = target.isa.has(Feature::DoubleRounding);
    let table = Table {
        operations: &|operation| Support::native_if(has_operation(operation, target)),
        atomics: &|atomic| atomics(atomic, target),
        integer_division: IntegerDivision::ByReciprocal,
        double_rounding: if rounds_doubles { DoubleRounding::Native } else { DoubleRounding::ByAddition },
        float_to_long: FloatToLong::ByHalves,
        own: &own,
        ..Table::COMPLETE
    };
    lanewise_legalize::legalize(func, &table);
    func.insts.len() != size
}

/// Whether selection, `sequences` or another row of the table takes it.
fn has_operation(operation: Operation, target: &Target) -> bool {
    let Operation { op, from, to } = operation;
    match op {
        Op::FMulAdd => target.has_fast_fma(to),
        Op::FNeg | Op::FAbs | Op::CopySign | Op::Intrinsic(..) | Op::Math(_) => true,
        Op::FConvert => !operation.is_between_half_and_double(),
        Op::SToF | Op::UToF => from.bits() >= 32 && to != Type::F16,
        Op::FToS | Op::FToU => to.bits() >= 32 && from != Type::F16,
        Op::FToSSat | Op::FToUSat => to.bits() == 32 && from != Type::F16,
        _ if from == Type::F16 => target.isa.has(Feature::HalfArithmetic) && !matches!(op, Op::FDiv | Op::Sqrt),
        _ if !matches!(op.signature(), Signature::Int(_)) => true,
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => true,
        Op::Shl | Op::LShr | Op::AShr => !from.is_bool(),
        _ if from.bits() < 32 => false,
        Op::SAddSat | Op::SSubSat | Op::UAddSat | Op::USubSat => {
            from.bits() == 32 && target.isa.has(Feature::SaturatingAdd)
        }
        Op::SMin | Op::SMax | Op::UMin | Op::UMax | Op::Abs | Op::Rotl | Op::SMulHi | Op::UMulHi => from.bits() == 32,
        _ => true,
    }
}

fn atomics(Atomic { op, ty, space, .. }: Atomic, target: &Target) -> AtomicSupport {
    let is_local = space == Space::Local;
    match op {
        AtomicOp::Load | AtomicOp::Store => AtomicSupport::Native,
        _ if space == Space::Private => AtomicSupport::Unshared,
        _ if ty.bits() < 32 => AtomicSupport::LoopOnWord,
        AtomicOp::FAdd if is_local && ty == Type::F32 && target.isa.has(Feature::LdsFloatAdd) => AtomicSupport::Native,
        AtomicOp::FMin | AtomicOp::FMax if is_local => AtomicSupport::Native,
        AtomicOp::Nand | AtomicOp::FAdd | AtomicOp::FSub | AtomicOp::FMin | AtomicOp::FMax => AtomicSupport::Loop,
        _ => AtomicSupport::Native,
    }
}
