//! C's operations on the bits of numbers. Integers wrap, and floats round once.

use super::float;
use crate::tree::{BinaryOp, Comparison, UnaryOp};
use crate::types::Scalar;

pub fn is_true(scalar: Scalar, bits: u128) -> bool {
    if scalar.is_float() { bits & !float::sign_bit(scalar) != 0 } else { bits != 0 }
}

/// A float beyond an integer's range gives the nearest that it has.
pub fn convert(from: Scalar, to: Scalar, bits: u128) -> u128 {
    match (from.is_float(), to.is_float()) {
        _ if from == to => bits,
        _ if to == Scalar::Bool => is_true(from, bits).into(),
        (false, false) => to.wrap(bits),
        (true, true) => float::from_f64(to, float::to_f64(from, bits)),
        (false, true) if from.is_signed() && (bits as i128) < 0 => {
            float::rounded(to, bits.wrapping_neg(), 0) | float::sign_bit(to)
        }
        (false, true) => float::rounded(to, bits, 0),
        (true, false) if to.is_signed() => {
            let greatest = to.max_value() as i128;
            (float::to_f64(from, bits) as i128).clamp(!greatest, greatest) as u128
        }
        (true, false) => (float::to_f64(from, bits) as u128).min(to.max_value()),
    }
}

pub fn unary(op: UnaryOp, scalar: Scalar, bits: u128) -> u128 {
    match op {
        UnaryOp::Negate if scalar.is_float() => bits ^ float::sign_bit(scalar),
        UnaryOp::Negate => scalar.wrap(bits.wrapping_neg()),
        UnaryOp::Complement => scalar.wrap(!bits),
    }
}

/// A `double` has over twice the digits of the others, so its result rounds to theirs as the exact one would.
fn float_binary(op: BinaryOp, scalar: Scalar, operands: [u128; 2]) -> Option<u128> {
    let [left, right] = operands.map(|bits| float::to_f64(scalar, bits));
    let result = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => left * right,
        BinaryOp::Divide => left / right,
        _ => return None,
    };
    // The sign of a new NaN would otherwise depend on the processor that compiles.
    let is_new_nan = result.is_nan() && !left.is_nan() && !right.is_nan();
    Some(if is_new_nan { float::quiet_nan(scalar) } else { float::from_f64(scalar, result) })
}

/// `None` for a division of integers by zero.
pub fn binary(op: BinaryOp, scalar: Scalar, operands: [u128; 2]) -> Option<u128> {
    if scalar.is_float() {
        return float_binary(op, scalar, operands);
    }
    let [left, right] = operands;
    let count = right as u32 % scalar.bits();
    let is_signed = scalar.is_signed();
    Some(scalar.wrap(match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Subtract => left.wrapping_sub(right),
        BinaryOp::Multiply => left.wrapping_mul(right),
        BinaryOp::Divide | BinaryOp::Remainder if right == 0 => return None,
        BinaryOp::Divide if is_signed => (left as i128).wrapping_div(right as i128) as u128,
        BinaryOp::Divide => left / right,
        BinaryOp::Remainder if is_signed => (left as i128).wrapping_rem(right as i128) as u128,
        BinaryOp::Remainder => left % right,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::ShiftLeft => left << count,
        BinaryOp::ShiftRight if is_signed => (left as i128 >> count) as u128,
        BinaryOp::ShiftRight => left >> count,
    }))
}

pub fn compare(comparison: Comparison, scalar: Scalar, [left, right]: [u128; 2]) -> bool {
    let order = match scalar {
        _ if scalar.is_float() => float::to_f64(scalar, left).partial_cmp(&float::to_f64(scalar, right)),
        _ if scalar.is_signed() => Some((left as i128).cmp(&(right as i128))),
        _ => Some(left.cmp(&right)),
    };
    order.map_or(comparison == Comparison::NotEqual, |order| match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::LessEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterEqual => order.is_ge(),
    })
}
