//! Conversions with saturation and rounding modes.

use lanewise_kir::{Op, Type};

use crate::Num;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Zero,
    Up,
    Down,
}

/// The least and the greatest value of an integer type.
fn range(ty: Type, signed: bool) -> (i128, i128) {
    if signed { (-i128::from(ty.sign_bit()), i128::from(ty.sign_bit()) - 1) } else { (0, ty.mask().into()) }
}

pub fn saturate(mut x: Num, signed: bool, to: Type, to_signed: bool) -> Num {
    let (low, high) = range(x.ty(), signed);
    let (to_low, to_high) = range(to, to_signed);
    if low < to_low {
        x = x.max(to_low as i64);
    }
    if high > to_high {
        x = if signed { x.min(to_high as u64) } else { x.umin(to_high as u64) };
    }
    x.resize(to, signed)
}

pub fn float_to_int(x: Num, to: Type, signed: bool, saturates: bool, rounding: Rounding) -> Num {
    let whole = match rounding {
        Rounding::NearestEven => x.rint(),
        Rounding::Zero => x,
        Rounding::Up => x.ceil(),
        Rounding::Down => x.floor(),
    };
    let ops = if saturates { [Op::FToUSat, Op::FToSSat] } else { [Op::FToU, Op::FToS] };
    whole.cast(ops[usize::from(signed)], to)
}

/// Moves the nearest float by one step if it lies on the wrong side of the exact value.
fn directed<'a>(near: Num<'a>, too_high: Num<'a>, too_low: Num<'a>, rounding: Rounding) -> Num<'a> {
    let bits = near.bits();
    let negative = near.has_sign();
    let inward = bits - 1;
    let outward = bits + 1;
    let bits = match rounding {
        Rounding::NearestEven => bits,
        Rounding::Zero => bits.unless(negative.select(too_low, too_high), inward),
        Rounding::Up => bits.unless(too_low, negative.select(inward, outward)),
        Rounding::Down => bits.unless(too_high, negative.select(outward, inward)),
    };
    bits.bitcast(near.ty())
}

pub fn int_to_float(x: Num, signed: bool, to: Type, rounding: Rounding) -> Num {
    let near = x.cast(if signed { Op::SToF } else { Op::UToF }, to);
    if rounding == Rounding::NearestEven || x.ty().bits() < to.bits() {
        return near;
    }
    let back = float_to_int(near, x.ty(), signed, true, Rounding::Zero);
    let (below, above) = if signed { (back.lt(x), x.lt(back)) } else { (back.ult(x), x.ult(back)) };
    let overflows = near.ge((range(x.ty(), signed).1 + 1) as f64);
    directed(near, above | overflows, below | near.eq(f64::NEG_INFINITY), rounding)
}

pub fn float_to_float(x: Num, to: Type, rounding: Rounding) -> Num {
    let near = x.to(to);
    if rounding == Rounding::NearestEven || x.ty().bits() <= to.bits() {
        return near;
    }
    let back = near.to(x.ty());
    directed(near, back.gt(x), back.lt(x), rounding)
}
