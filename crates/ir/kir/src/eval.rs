//! The meaning of each pure operation on one lane. Values are their bits, zero-extended.

use half::f16;

use crate::{AtomicOp, IntCond, Op, Scalar, Signature, Type};

/// What an invalid operation gives. Hosts differ in its sign, and compiled code must not depend on the host.
const NEW_NAN: f64 = f64::from_bits(0xfff8 << 48);

pub fn float_value(ty: Type, bits: u64) -> f64 {
    match ty.scalar {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Rounds once, to nearest even.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    match ty.scalar {
        Scalar::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// An inexact result gets an odd last bit, so that rounding it again is as good as rounding once.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || value.is_nan() {
        return near;
    }
    f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > value.abs())) | 1)
}

/// The result's bits, or `None` if `op` is not a function of one lane's arguments.
pub fn eval(op: Op, result: Type, args: &[(Type, u64)]) -> Option<u64> {
    let &(ty, a) = args.first()?;
    let bits = |index: usize| args.get(index).map_or(0, |arg| arg.1);
    let value = match (op, op.signature()) {
        (_, Signature::Int(_)) => integer(op, ty, a, bits(1)),
        (_, Signature::Float(_)) => float(op, ty, [a, bits(1), bits(2)]),
        (_, Signature::Cast) => cast(op, ty, result, a),
        (Op::Select, _) => bits(if a != 0 { 1 } else { 2 }),
        (Op::PtrAdd, _) => a.wrapping_add(bits(1)),
        (Op::Icmp(condition), _) => compare(condition, ty, a, bits(1)).into(),
        (Op::Fcmp(condition), _) => {
            let relation = float_value(ty, a).partial_cmp(&float_value(ty, bits(1)));
            let bit = relation.map_or(3, |order| [2, 0, 1][(order as i8 + 1) as usize]);
            (condition as u64 + 1) >> bit & 1
        }
        (Op::Math(function), _) => {
            let number = |&(ty, bits): &(Type, u64)| match ty.is_float() {
                true => float_value(ty, bits),
                false => ty.signed(bits) as f64,
            };
            let value = function.reference(&args.iter().map(number).collect::<Vec<_>>());
            if result.is_float() { float_bits(result, value) } else { value as i64 as u64 }
        }
        _ => return None,
    };
    Some(value & result.mask())
}

/// What an atomic operation leaves in memory. `operands` are its arguments after the pointer.
pub fn eval_atomic(op: AtomicOp, ty: Type, old: u64, operands: &[u64]) -> u64 {
    let x = operands.first().copied().unwrap_or(0);
    let new = match op {
        AtomicOp::Load => old,
        AtomicOp::Store | AtomicOp::Swap => x,
        AtomicOp::CompareSwap if old == x => operands[1],
        AtomicOp::CompareSwap => old,
        AtomicOp::Nand => !(old & x),
        AtomicOp::IncWrap if old >= x => 0,
        AtomicOp::IncWrap => old + 1,
        AtomicOp::DecWrap if old == 0 || old > x => x,
        AtomicOp::DecWrap => old - 1,
        _ => op.as_binary().and_then(|op| eval(op, ty, &[(ty, old), (ty, x)])).expect("the rest are binary"),
    };
    new & ty.mask()
}

impl AtomicOp {
    /// The operation that gives the new value from the old one and the operand, if there is one.
    pub fn as_binary(self) -> Option<Op> {
        Some(match self {
            AtomicOp::Add => Op::Add,
            AtomicOp::Sub => Op::Sub,
            AtomicOp::And => Op::And,
            AtomicOp::Or => Op::Or,
            AtomicOp::Xor => Op::Xor,
            AtomicOp::SMin => Op::SMin,
            AtomicOp::SMax => Op::SMax,
            AtomicOp::UMin => Op::UMin,
            AtomicOp::UMax => Op::UMax,
            AtomicOp::FAdd => Op::FAdd,
            AtomicOp::FSub => Op::FSub,
            AtomicOp::FMin => Op::FMin,
            AtomicOp::FMax => Op::FMax,
            _ => return None,
        })
    }
}

fn compare(condition: IntCond, ty: Type, a: u64, b: u64) -> bool {
    let order = if condition.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
    match condition {
        IntCond::Eq => order.is_eq(),
        IntCond::Ne => order.is_ne(),
        IntCond::Slt | IntCond::Ult => order.is_lt(),
        IntCond::Sle | IntCond::Ule => order.is_le(),
        IntCond::Sgt | IntCond::Ugt => order.is_gt(),
        IntCond::Sge | IntCond::Uge => order.is_ge(),
    }
}

fn clamp_signed(ty: Type, value: i128) -> u64 {
    let limit = i128::from(ty.sign_bit());
    value.clamp(-limit, limit - 1) as u64
}

fn integer(op: Op, ty: Type, a: u64, b: u64) -> u64 {
    let width = ty.bits();
    let x = i128::from(ty.signed(a));
    let y = i128::from(ty.signed(b));
    let count = (b % u64::from(width)) as u32;
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::SMulHi => ((x * y) >> width) as u64,
        Op::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::SDiv => x.checked_div(y).unwrap_or(0) as u64,
        Op::UDiv => a.checked_div(b).unwrap_or(0),
        Op::SRem => x.checked_rem(y).unwrap_or(0) as u64,
        Op::URem => a.checked_rem(b).unwrap_or(0),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::LShr => a >> count,
        Op::AShr => (x >> count) as u64,
        Op::Rotl => a << count | a >> ((width - count) % width),
        Op::SMin => x.min(y) as u64,
        Op::SMax => x.max(y) as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SAddSat => clamp_signed(ty, x + y),
        Op::SSubSat => clamp_signed(ty, x - y),
        Op::UAddSat => a.saturating_add(b).min(ty.mask()),
        Op::USubSat => a.saturating_sub(b),
        Op::Abs => x.unsigned_abs() as u64,
        Op::Clz => (a.leading_zeros() - (64 - width)).into(),
        Op::Ctz => a.trailing_zeros().min(width).into(),
        Op::Popcount => a.count_ones().into(),
        Op::ByteSwap if width < 8 => a,
        Op::ByteSwap => a.swap_bytes() >> (64 - width),
        Op::BitReverse => a.reverse_bits() >> (64 - width),
        _ => unreachable!("{op:?} is not an integer operation"),
    }
}

/// A double has over twice the digits of a float, so rounding its result again is exact, except for `fma`.
fn float(op: Op, ty: Type, bits: [u64; 3]) -> u64 {
    let [a, b, c] = bits.map(|bits| float_value(ty, bits));
    let value = match op {
        Op::FNeg => return bits[0] ^ ty.sign_bit(),
        Op::FAbs => return bits[0] & !ty.sign_bit(),
        Op::CopySign => return bits[0] & !ty.sign_bit() | bits[1] & ty.sign_bit(),
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::FMin if a.is_nan() || b < a => b,
        Op::FMax if a.is_nan() || b > a => b,
        Op::FMin | Op::FMax => a,
        // MinGW's own `fma` rounds wrongly.
        Op::Fma | Op::FMulAdd if ty.scalar == Scalar::F32 => libm::fmaf(a as f32, b as f32, c as f32).into(),
        Op::Fma | Op::FMulAdd => libm::fma(a, b, c),
        Op::Sqrt => a.sqrt(),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::FTrunc => a.trunc(),
        Op::Rint => a.round_ties_even(),
        Op::RcpEstimate => 1.0 / a,
        Op::RsqrtEstimate => 1.0 / a.sqrt(),
        _ => unreachable!("{op:?} is not a float operation"),
    };
    let is_new_nan = value.is_nan() && ![a, b, c].into_iter().any(f64::is_nan);
    float_bits(ty, if is_new_nan { NEW_NAN } else { value })
}

fn cast(op: Op, from: Type, to: Type, a: u64) -> u64 {
    let from_integer = |value: i128| match to.scalar {
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => float_bits(to, value as f64),
    };
    match op {
        Op::Zext | Op::Trunc | Op::Bitcast | Op::SpaceCast => a,
        Op::Sext => from.signed(a) as u64,
        Op::FConvert => float_bits(to, float_value(from, a)),
        Op::FToS | Op::FToU => float_value(from, a) as i128 as u64,
        Op::FToSSat => clamp_signed(to, float_value(from, a) as i128),
        Op::FToUSat => (float_value(from, a) as u64).min(to.mask()),
        Op::SToF => from_integer(from.signed(a).into()),
        Op::UToF => from_integer(a.into()),
        _ => unreachable!("{op:?} is not a cast"),
    }
}
