//! Builds what a target's arithmetic lacks, or does not promise, from what it has. No rule branches.

mod double_division;
mod float_division;
mod fma;
mod half;
mod integer_division;
pub mod long;
mod rounding;

use lanewise_kir::{Builder, Flags, InstData, Op, Scalar, Type, Values};
use lanewise_library::build;
use smallvec::smallvec;

use crate::{
    DoubleRounding, FloatDivision, FloatToLong, Fma, HalfConversions, IntegerDivision, Operation, Sign, SingleRounding,
    Table,
};

/// Keeps a division's operands to those that its instruction takes. The division stays.
pub fn guard(b: &mut Builder, data: &InstData, table: &Table) -> Option<Values> {
    let operation = Operation::of(b.func, data)?;
    let &[x, y] = &data.args[..] else { return None };
    if operation.is_integer_division() && table.integer_division == IntegerDivision::Traps {
        Some(smallvec![integer_division::without_traps(b, data.op, x, y)])
    } else if data.op == Op::FDiv && table.float_division == FloatDivision::LimitedDivisor {
        if operation.to == Type::F64 && !data.flags.has(Flags::RELAXED) && !data.flags.has(Flags::NATIVE) {
            return Some(smallvec![build(b, |site| double_division::divide(site.num(x), site.num(y)).value)]);
        }
        Some(smallvec![float_division::with_limited_divisor(b, x, y, data.flags)])
    } else {
        None
    }
}

/// Replaces an operation with others.
pub fn replace(b: &mut Builder, data: &InstData, table: &Table) -> Option<Values> {
    let operation = Operation::of(b.func, data)?;
    let Operation { op, from, to } = operation;
    let x = data.args[0];
    let value = match op {
        _ if operation.is_integer_division() && table.integer_division == IntegerDivision::ByReciprocal => {
            build(b, |site| integer_division::by_reciprocal(op, site.num(x), site.num(data.args[1])).value)
        }
        Op::FConvert if from.scalar == Scalar::F16 => match table.half_conversions {
            HalfConversions::Native => return None,
            HalfConversions::ByFloats => half::widen_by_floats(b, x),
            HalfConversions::ByIntegers => half::widen_by_integers(b, x),
        },
        Op::FConvert if to.scalar == Scalar::F16 => match table.half_conversions {
            HalfConversions::Native => return None,
            HalfConversions::ByFloats => half::narrow_by_floats(b, x),
            HalfConversions::ByIntegers => half::narrow_by_integers(b, x),
        },
        Op::Fma => {
            let args = [x, data.args[1], data.args[2]];
            match table.fma {
                Fma::Native => return None,
                Fma::Missing if to.scalar == Scalar::F32 => fma::through_doubles(b, args),
                Fma::Missing => fma::of_any_doubles(b, args),
                Fma::MayRoundTwice if allows_two_roundings(data.flags) => return None,
                Fma::MayRoundTwice => fma::in_own_type(b, args),
            }
        }
        Op::Floor | Op::Ceil | Op::FTrunc | Op::Rint if to.scalar == Scalar::F64 => match table.double_rounding {
            DoubleRounding::Native => return None,
            DoubleRounding::ByAddition => build(b, |site| rounding::by_addition(op, site.num(x)).value),
            DoubleRounding::ByMasking => rounding::by_masking(b, op, x),
        },
        Op::Floor | Op::Ceil | Op::FTrunc | Op::Rint if table.single_rounding == SingleRounding::ByAddition => {
            build(b, |site| rounding::by_addition(op, site.num(x)).value)
        }
        Op::FToS | Op::FToU if to.scalar == Scalar::I64 && table.float_to_long == FloatToLong::ByHalves => {
            build(b, |site| long::from_float(site.num(x), Sign::of(op)).value)
        }
        _ => return None,
    };
    Some(smallvec![value])
}

fn allows_two_roundings(flags: Flags) -> bool {
    [Flags::RELAXED, Flags::NATIVE, Flags::CONTRACT].into_iter().any(|flag| flags.has(flag))
}
