//! Integer operations as simpler ones.

use lanewise_kir::{Builder, IntCond, Op, Type, Value};

use super::bits;
use crate::Sign;

pub fn expand(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    let &[x, y] = args else { return unary(b, op, args[0]) };
    Some(match op {
        Op::SMin => first_if(b, IntCond::Slt, x, y),
        Op::SMax => first_if(b, IntCond::Sgt, x, y),
        Op::UMin => first_if(b, IntCond::Ult, x, y),
        Op::UMax => first_if(b, IntCond::Ugt, x, y),
        Op::AShr => shift_in_sign(b, x, y),
        Op::Rotl => rotate_left(b, x, y),
        Op::UAddSat => {
            let room = b.not(x);
            let added = b.op(Op::UMin, &[y, room]);
            b.add(x, added)
        }
        Op::USubSat => {
            let larger = b.op(Op::UMax, &[x, y]);
            b.sub(larger, y)
        }
        Op::SAddSat => saturate_signed(b, Op::Add, x, y),
        Op::SSubSat => saturate_signed(b, Op::Sub, x, y),
        Op::SRem | Op::URem => {
            let quotient = b.op(Sign::of(op).division(), &[x, y]);
            let product = b.mul(quotient, y);
            b.sub(x, product)
        }
        Op::SDiv | Op::UDiv if b.ty(x).bits() == 32 => divide_as_doubles(b, x, y, Sign::of(op)),
        Op::SMulHi | Op::UMulHi if b.ty(x).bits() == 32 => multiply_high_32(b, x, y, Sign::of(op)),
        Op::SMulHi => multiply_high_signed_64(b, x, y),
        Op::UMulHi => multiply_high_unsigned_64(b, x, y),
        _ => return None,
    })
}

fn unary(b: &mut Builder, op: Op, x: Value) -> Option<Value> {
    Some(match op {
        Op::Abs => {
            let negated = b.neg(x);
            b.op(Op::SMax, &[x, negated])
        }
        Op::ByteSwap => bits::reverse(b, x, 8),
        Op::BitReverse => bits::reverse(b, x, 1),
        Op::Popcount => bits::count_ones(b, x),
        Op::Clz => bits::count_leading_zeros(b, x),
        Op::Ctz => bits::count_trailing_zeros(b, x),
        _ => return None,
    })
}

fn first_if(b: &mut Builder, condition: IntCond, x: Value, y: Value) -> Value {
    let holds = b.icmp(condition, x, y);
    b.select(holds, x, y)
}

fn shift_in_sign(b: &mut Builder, x: Value, count: Value) -> Value {
    let is_negative = b.icmp_const(IntCond::Slt, x, 0);
    let zero = b.constant(b.ty(x), 0);
    let ones = b.not(zero);
    let sign = b.select(is_negative, ones, zero);
    let positive = b.xor(x, sign);
    let shifted = b.lshr(positive, count);
    b.xor(shifted, sign)
}

pub fn rotate_left(b: &mut Builder, x: Value, count: Value) -> Value {
    let width = u64::from(b.ty(x).bits());
    let back = b.neg(count);
    let [up, down] = [count, back].map(|count| b.and_const(count, width - 1));
    let high = b.shl(x, up);
    let low = b.lshr(x, down);
    b.or(high, low)
}

/// `op` adds or subtracts.
fn saturate_signed(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let wrapped = b.op(op, &[x, y]);
    let went_down = b.icmp(IntCond::Slt, wrapped, x);
    let should_go_down = b.icmp_const(if op == Op::Add { IntCond::Slt } else { IntCond::Sgt }, y, 0);
    let overflowed = b.xor(went_down, should_go_down);
    let sign = b.lshr_const(x, u64::from(ty.bits()) - 1);
    let limit = b.add_const(sign, Sign::Signed.greatest(ty));
    b.select(overflowed, limit, wrapped)
}

/// A double's rounding cannot carry a quotient of 32-bit numbers across an integer.
fn divide_as_doubles(b: &mut Builder, x: Value, y: Value, sign: Sign) -> Value {
    let doubles = [x, y].map(|value| b.cast(sign.to_float(), value, Type::F64));
    let quotient = b.op(Op::FDiv, &doubles);
    b.cast(sign.to_integer(), quotient, Type::I32)
}

fn multiply_high_32(b: &mut Builder, x: Value, y: Value, sign: Sign) -> Value {
    let wide = [x, y].map(|value| sign.resize(b, value, Type::I64));
    let product = b.op(Op::Mul, &wide);
    let high = b.lshr_const(product, 32);
    b.cast(Op::Trunc, high, Type::I32)
}

/// Read as unsigned, a negative factor is 2^64 too large, which adds the other factor to the high half.
fn multiply_high_signed_64(b: &mut Builder, x: Value, y: Value) -> Value {
    let mut high = b.op(Op::UMulHi, &[x, y]);
    for (factor, other) in [(x, y), (y, x)] {
        let sign = b.ashr_const(factor, 63);
        let excess = b.and(sign, other);
        high = b.sub(high, excess);
    }
    high
}

/// Long multiplication with digits of 32 bits.
fn multiply_high_unsigned_64(b: &mut Builder, x: Value, y: Value) -> Value {
    let digits = |b: &mut Builder, value| [b.and_const(value, u32::MAX.into()), b.lshr_const(value, 32)];
    let multiply_add = |b: &mut Builder, x, y, addend| {
        let product = b.mul(x, y);
        b.add(product, addend)
    };
    let [x_low, x_high] = digits(b, x);
    let [y_low, y_high] = digits(b, y);
    let lowest = b.mul(x_low, y_low);
    let carry = b.lshr_const(lowest, 32);
    let first = multiply_add(b, x_high, y_low, carry);
    let [first_low, first_high] = digits(b, first);
    let second = multiply_add(b, x_low, y_high, first_low);
    let highest = multiply_add(b, x_high, y_high, first_high);
    let carry = b.lshr_const(second, 32);
    b.add(highest, carry)
}
