//! Division by a constant as a multiplication. Granlund and Montgomery (1994).

use lanewise_kir::{Builder, KnownBits, Op, Value};

use crate::Sign;

/// Any of the four divisions, for a divisor whose bits are neither 0 nor 1.
pub fn divide(b: &mut Builder, op: Op, x: Value, divisor: u64) -> Value {
    let quotient = match Sign::of(op) {
        Sign::Signed => signed(b, x, b.ty(x).signed(divisor)),
        Sign::Unsigned => unsigned(b, x, divisor),
    };
    if matches!(op, Op::SDiv | Op::UDiv) {
        return quotient;
    }
    let product = b.mul_const(quotient, divisor);
    b.sub(x, product)
}

/// `x / divisor` for a divisor from 2 up.
fn unsigned(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let ty = b.ty(x);
    let width = ty.bits();
    let log = divisor.ilog2();
    if divisor.is_power_of_two() {
        return b.lshr_const(x, log.into());
    }
    let divisor = u128::from(divisor);
    let scale = 1u128 << (width + log);
    let magic = scale.div_ceil(divisor);
    // Exact if the error in `magic`, times the largest `x`, stays under one.
    if (magic * divisor - scale) * u128::from(KnownBits::of(b.func, x).max(ty)) < scale {
        let high = b.op_const(Op::UMulHi, x, magic as u64);
        return b.lshr_const(high, log.into());
    }
    // One more bit is needed, and it is added without overflow.
    let magic = (((1u128 << (log + 1)) - divisor) << width) / divisor + 1;
    let high = b.op_const(Op::UMulHi, x, magic as u64);
    let rest = b.sub(x, high);
    let half = b.lshr_const(rest, 1);
    let sum = b.add(half, high);
    b.lshr_const(sum, log.into())
}

/// `x / divisor`, towards zero, for a divisor other than 0.
fn signed(b: &mut Builder, x: Value, divisor: i64) -> Value {
    let width = u64::from(b.ty(x).bits());
    let size = divisor.unsigned_abs();
    let log = u64::from(size.ilog2());
    let sign = b.ashr_const(x, width - 1);
    let quotient = if size.is_power_of_two() {
        let bias = b.and_const(sign, size - 1);
        let biased = b.add(x, bias);
        b.ashr_const(biased, log)
    } else {
        // The factor's top bit is set, so it multiplies as a negative number and `x` is added back.
        let high = b.op_const(Op::SMulHi, x, ((1u128 << (width + log)) / u128::from(size) + 1) as u64);
        let sum = b.add(high, x);
        let floor = b.ashr_const(sum, log);
        b.sub(floor, sign)
    };
    if divisor < 0 { b.neg(quotient) } else { quotient }
}
