//! Whether an operation takes its integers to be signed.

use lanewise_kir::{Builder, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    /// An operation that does not care is unsigned.
    pub fn of(op: Op) -> Sign {
        match op {
            Op::Icmp(condition) if condition.is_signed() => Sign::Signed,
            Op::SMulHi | Op::SDiv | Op::SRem | Op::AShr | Op::SMin | Op::SMax | Op::Abs => Sign::Signed,
            Op::SAddSat | Op::SSubSat | Op::SToF | Op::FToS | Op::FToSSat => Sign::Signed,
            _ => Sign::Unsigned,
        }
    }

    pub fn to_float(self) -> Op {
        match self {
            Sign::Signed => Op::SToF,
            Sign::Unsigned => Op::UToF,
        }
    }

    pub(crate) fn to_integer(self) -> Op {
        match self {
            Sign::Signed => Op::FToS,
            Sign::Unsigned => Op::FToU,
        }
    }

    pub(crate) fn division(self) -> Op {
        match self {
            Sign::Signed => Op::SDiv,
            Sign::Unsigned => Op::UDiv,
        }
    }

    pub(crate) fn least(self, ty: Type) -> i64 {
        match self {
            Sign::Signed => ty.signed(ty.sign_bit()),
            Sign::Unsigned => 0,
        }
    }

    pub(crate) fn greatest(self, ty: Type) -> u64 {
        match self {
            Sign::Signed => ty.mask() >> 1,
            Sign::Unsigned => ty.mask(),
        }
    }

    pub(crate) fn resize(self, b: &mut Builder, value: Value, to: Type) -> Value {
        b.resize(value, to, self == Sign::Signed)
    }
}
