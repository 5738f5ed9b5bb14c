//! The instruction for each pure operation.

use lanewise_kir::{Flags, FloatCond, Function, InstData, IntCond, Op, Type};
use spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use crate::writer::{Id, Writer};

const INT_COMPARISONS: [Spv; 10] = [
    Spv::IEqual,
    Spv::INotEqual,
    Spv::SLessThan,
    Spv::SLessThanEqual,
    Spv::SGreaterThan,
    Spv::SGreaterThanEqual,
    Spv::ULessThan,
    Spv::ULessThanEqual,
    Spv::UGreaterThan,
    Spv::UGreaterThanEqual,
];

fn float_comparison(condition: FloatCond) -> Option<Spv> {
    Some(match condition {
        FloatCond::Oeq => Spv::FOrdEqual,
        FloatCond::Ogt => Spv::FOrdGreaterThan,
        FloatCond::Oge => Spv::FOrdGreaterThanEqual,
        FloatCond::Olt => Spv::FOrdLessThan,
        FloatCond::Ole => Spv::FOrdLessThanEqual,
        FloatCond::One => Spv::FOrdNotEqual,
        FloatCond::Ueq => Spv::FUnordEqual,
        FloatCond::Ugt => Spv::FUnordGreaterThan,
        FloatCond::Uge => Spv::FUnordGreaterThanEqual,
        FloatCond::Ult => Spv::FUnordLessThan,
        FloatCond::Ule => Spv::FUnordLessThanEqual,
        FloatCond::Une => Spv::FUnordNotEqual,
        FloatCond::Ord | FloatCond::Uno => return None,
    })
}

fn core(op: Op, ty: Type) -> Option<Spv> {
    Some(match op {
        Op::And if ty.is_bool() => Spv::LogicalAnd,
        Op::Or if ty.is_bool() => Spv::LogicalOr,
        Op::Xor if ty.is_bool() => Spv::LogicalNotEqual,
        Op::And => Spv::BitwiseAnd,
        Op::Or => Spv::BitwiseOr,
        Op::Xor => Spv::BitwiseXor,
        Op::Add | Op::PtrAdd => Spv::IAdd,
        Op::Sub => Spv::ISub,
        Op::Mul => Spv::IMul,
        Op::SDiv => Spv::SDiv,
        Op::UDiv => Spv::UDiv,
        Op::URem => Spv::UMod,
        Op::Shl => Spv::ShiftLeftLogical,
        Op::LShr => Spv::ShiftRightLogical,
        Op::AShr => Spv::ShiftRightArithmetic,
        Op::Popcount => Spv::BitCount,
        Op::BitReverse => Spv::BitReverse,
        Op::FAdd => Spv::FAdd,
        Op::FSub => Spv::FSub,
        Op::FMul => Spv::FMul,
        Op::FDiv => Spv::FDiv,
        Op::FConvert => Spv::FConvert,
        Op::FToS => Spv::ConvertFToS,
        Op::FToU => Spv::ConvertFToU,
        Op::SToF => Spv::ConvertSToF,
        Op::UToF => Spv::ConvertUToF,
        Op::Select => Spv::Select,
        Op::Icmp(condition) => INT_COMPARISONS[condition as usize],
        Op::Fcmp(condition) => float_comparison(condition)?,
        _ => return None,
    })
}

fn extended(op: Op) -> Option<Glsl> {
    Some(match op {
        Op::SMin => Glsl::SMin,
        Op::SMax => Glsl::SMax,
        Op::UMin => Glsl::UMin,
        Op::UMax => Glsl::UMax,
        Op::Abs => Glsl::SAbs,
        Op::Clz => Glsl::FindUMsb,
        Op::FMin => Glsl::NMin,
        Op::FMax => Glsl::NMax,
        Op::Fma | Op::FMulAdd => Glsl::Fma,
        Op::FAbs => Glsl::FAbs,
        Op::Sqrt => Glsl::Sqrt,
        Op::RsqrtEstimate => Glsl::InverseSqrt,
        Op::Floor => Glsl::Floor,
        Op::Ceil => Glsl::Ceil,
        Op::FTrunc => Glsl::Trunc,
        Op::Rint => Glsl::RoundEven,
        _ => return None,
    })
}

pub fn emit(w: &mut Writer, func: &Function, data: &InstData, args: &[Id]) -> Option<Id> {
    let from = func.ty(*data.args.first()?);
    let to = func.ty(data.results().next()?);
    let ty = w.value_type(to);
    // Mesa 22 miscompiles a signed comparison of a constant with a value that was widened to 64 bits.
    if let (Op::Icmp(signed @ (IntCond::Slt | IntCond::Sle | IntCond::Sgt | IntCond::Sge)), 64) = (data.op, from.bits())
    {
        let wide = w.value_type(from);
        let sign = w.constant(from, 1 << 63);
        let biased = [0, 1].map(|index| w.compute(Spv::BitwiseXor, wide, &[args[index], sign]));
        let unsigned = signed as usize - IntCond::Slt as usize + IntCond::Ult as usize;
        return Some(w.compute(INT_COMPARISONS[unsigned], ty, &biased));
    }
    if let Some(op) = core(data.op, to) {
        let result = w.compute(op, ty, args);
        if matches!(op, Spv::FAdd | Spv::FSub | Spv::FMul | Spv::FDiv) && !data.flags.has(Flags::CONTRACT) {
            w.decorate(result, Decoration::NoContraction, &[]);
        }
        return Some(result);
    }
    if let Some(op) = extended(data.op) {
        let set = w.import("GLSL.std.450");
        let result = w.compute(Spv::ExtInst, ty, &[&[set, op as u32], args].concat());
        if data.op == Op::Fma && !data.flags.has(Flags::CONTRACT) {
            w.decorate(result, Decoration::NoContraction, &[]);
        }
        let top = w.uint(31);
        return Some(if data.op == Op::Clz { w.compute(Spv::ISub, ty, &[top, result]) } else { result });
    }
    Some(match data.op {
        Op::SMulHi | Op::UMulHi => {
            let pair = w.ty(Spv::TypeStruct, &[ty, ty]);
            let both = w.compute(if data.op == Op::SMulHi { Spv::SMulExtended } else { Spv::UMulExtended }, pair, args);
            w.compute(Spv::CompositeExtract, ty, &[both, 1])
        }
        Op::Fcmp(condition) => {
            let are_nan = [0, 1].map(|index| w.compute(Spv::IsNan, ty, &[args[index]]));
            let either = w.compute(Spv::LogicalOr, ty, &are_nan);
            if condition == FloatCond::Uno { either } else { w.compute(Spv::LogicalNot, ty, &[either]) }
        }
        Op::Bitcast if w.value_type(from) == ty => args[0],
        Op::Bitcast => w.compute(Spv::Bitcast, ty, args),
        Op::SpaceCast if from.bits() == to.bits() => args[0],
        Op::Zext | Op::Sext | Op::Trunc => resize(w, data.op == Op::Sext, args[0], from, to),
        _ => return None,
    })
}

fn resize(w: &mut Writer, signed: bool, mut value: Id, from: Type, to: Type) -> Id {
    let from_type = w.value_type(from);
    let to_type = w.value_type(to);
    if from.is_bool() {
        let choices = [w.constant(to, if signed { to.mask() } else { 1 }), w.constant(to, 0)];
        return w.compute(Spv::Select, to_type, &[value, choices[0], choices[1]]);
    }
    if to.is_bool() {
        let one = w.constant(from, 1);
        let bit = w.compute(Spv::BitwiseAnd, from_type, &[value, one]);
        return w.compute(INT_COMPARISONS[IntCond::Eq as usize], to_type, &[bit, one]);
    }
    if from.bits() < to.bits().min(32) {
        let first = w.uint(0);
        let count = w.uint(from.bits());
        let op = if signed { Spv::BitFieldSExtract } else { Spv::BitFieldUExtract };
        value = w.compute(op, from_type, &[value, first, count]);
    }
    if from_type == to_type {
        value
    } else {
        w.compute(if signed { Spv::SConvert } else { Spv::UConvert }, to_type, &[value])
    }
}
