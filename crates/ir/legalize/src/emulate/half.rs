//! Exact conversions between `f16` and `f32`. Narrowing rounds to nearest even.

use lanewise_kir::{Builder, IntCond, Op, Type, Value};

const HALF_SIGN: u64 = 0x8000;
const HALF_INFINITY: u64 = 0x7c00;
const HALF_NAN: u64 = 0x7e00;
const LEAST_NORMAL_HALF: u64 = 0x400;
const LEAST_HALF: f64 = 1.0 / (1 << 24) as f64;
const FLOAT_INFINITY: u64 = 0x7f80_0000;
/// How many more bits of fraction a float has.
const EXTRA_DIGITS: u64 = 13;
/// The difference of the two exponents' biases, in a float's place.
const REBIAS: u64 = (127 - 15) << 23;

/// A half's size and its sign bit, each in an `i32`.
fn take_apart(b: &mut Builder, half: Value) -> [Value; 2] {
    let bits = b.bitcast(half, Type::I16);
    let bits = b.cast(Op::Zext, bits, Type::I32);
    [HALF_SIGN - 1, HALF_SIGN].map(|mask| b.and_const(bits, mask))
}

/// A half from its size, and the upper 16 bits of the float that gives it its sign.
fn put_together(b: &mut Builder, size: Value, upper_bits: Value) -> Value {
    let sign = b.and_const(upper_bits, HALF_SIGN);
    let bits = b.or(size, sign);
    let bits = b.cast(Op::Trunc, bits, Type::I16);
    b.bitcast(bits, Type::F16)
}

/// With its fields in a float's places, a half is too small by a constant factor, even if it is denormal.
pub fn widen_by_floats(b: &mut Builder, half: Value) -> Value {
    let [size, sign] = take_apart(b, half);
    let placed = b.shl_const(size, EXTRA_DIGITS);
    let sign = b.shl_const(sign, 16);
    let small = b.bitcast(placed, Type::F32);
    let factor = b.float(b.ty(small), 2f64.powi(127 - 15));
    let finite = b.op(Op::FMul, &[small, factor]);
    let finite = b.bitcast(finite, Type::I32);
    let special = b.or_const(placed, FLOAT_INFINITY);
    let is_finite = b.icmp_const(IntCond::Slt, size, HALF_INFINITY);
    let size = b.select(is_finite, finite, special);
    let bits = b.or(size, sign);
    b.bitcast(bits, Type::F32)
}

/// Adding a power of two whose last place is the half's lets the processor round.
pub fn narrow_by_floats(b: &mut Builder, x: Value) -> Value {
    let least_normal = 2f32.powi(-14).to_bits().into();
    let size = b.op(Op::FAbs, &[x]);
    let bits = b.bitcast(x, Type::I32);
    let size_bits = b.bitcast(size, Type::I32);
    let exponent = b.and_const(size_bits, FLOAT_INFINITY);
    let exponent = b.op_const(Op::SMax, exponent, least_normal);
    let anchor_bits = b.add_const(exponent, EXTRA_DIGITS << 23);
    let anchor = b.bitcast(anchor_bits, Type::F32);
    let sum = b.op(Op::FAdd, &[size, anchor]);
    let sum = b.bitcast(sum, Type::I32);
    let above_least = b.sub_const(exponent, least_normal);
    let steps = b.sub(sum, anchor_bits);
    let field = b.lshr_const(above_least, EXTRA_DIGITS);
    let finite = b.add(field, steps);

    let [infinity, nan] = [HALF_INFINITY, HALF_NAN].map(|bits| b.constant(b.ty(finite), bits));
    let fits = b.icmp_const(IntCond::Sle, size_bits, 65535f32.to_bits().into());
    let is_number = b.icmp_const(IntCond::Sle, size_bits, FLOAT_INFINITY);
    let special = b.select(is_number, infinity, nan);
    let size = b.select(fits, finite, special);
    let upper_bits = b.lshr_const(bits, 16);
    put_together(b, size, upper_bits)
}

/// A denormal half is a count of least halves, and a normal one only changes its bias.
pub fn widen_by_integers(b: &mut Builder, half: Value) -> Value {
    let [size, sign] = take_apart(b, half);
    let placed = b.shl_const(size, EXTRA_DIGITS);
    let steps = b.cast(Op::SToF, size, Type::F32);
    let step = b.float(b.ty(steps), LEAST_HALF);
    let small = b.op(Op::FMul, &[steps, step]);
    let small = b.bitcast(small, Type::I32);
    let normal = b.add_const(placed, REBIAS);
    let special = b.or_const(placed, FLOAT_INFINITY);

    let is_small = b.icmp_const(IntCond::Ult, size, LEAST_NORMAL_HALF);
    let is_finite = b.icmp_const(IntCond::Ult, size, HALF_INFINITY);
    let finite = b.select(is_small, small, normal);
    let size = b.select(is_finite, finite, special);
    let sign = b.shl_const(sign, 16);
    let bits = b.or(size, sign);
    b.bitcast(bits, Type::F32)
}

/// A normal result rounds by an integer addition, whose carry may run into the exponent.
pub fn narrow_by_integers(b: &mut Builder, x: Value) -> Value {
    let bits = b.bitcast(x, Type::I32);
    let magnitude = b.op(Op::FAbs, &[x]);
    let scale = b.float(b.ty(x), 1.0 / LEAST_HALF);
    let size = b.and_const(bits, 0x7fff_ffff);
    let upper_bits = b.lshr_const(bits, 16);
    let steps = b.op(Op::FMul, &[magnitude, scale]);
    let steps = b.op(Op::Rint, &[steps]);
    let kept = b.lshr_const(size, EXTRA_DIGITS);
    let small = b.cast(Op::FToS, steps, Type::I32);

    let is_odd = b.and_const(kept, 1);
    let under_half_a_step: u64 = (1 << (EXTRA_DIGITS - 1)) - 1;
    let biased = b.add_const(size, under_half_a_step.wrapping_sub(REBIAS));
    let rounded = b.add(biased, is_odd);
    let normal = b.lshr_const(rounded, EXTRA_DIGITS);
    let normal = b.op_const(Op::UMin, normal, HALF_INFINITY);

    let nan = b.constant(b.ty(bits), HALF_NAN);
    let is_small = b.icmp_const(IntCond::Ult, size, REBIAS + (1 << 23));
    let is_nan = b.icmp_const(IntCond::Ugt, size, FLOAT_INFINITY);
    let number = b.select(is_small, small, normal);
    let size = b.select(is_nan, nan, number);
    put_together(b, size, upper_bits)
}
