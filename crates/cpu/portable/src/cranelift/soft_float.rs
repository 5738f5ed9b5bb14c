//! Exact conversions of halves and fused multiply-adds, from operations that every processor has, without a branch.
//!
//! The sums follow Boldo and Melquiond (2008): a result rounded to odd can be rounded again as if it were exact.

use lanewise_kir::{Builder, FloatCond, IntCond, Op, Type, Value};

const DOUBLE_BIAS: u64 = 1023;
const DOUBLE_FRACTION_BITS: u64 = 52;

pub fn from_half(b: &mut Builder, x: Value) -> Value {
    let bits = b.bitcast(x, Type::I16);
    let bits = b.cast(Op::Zext, bits, Type::I32);
    let (size, sign) = (b.and_const(bits, 0x7fff), b.and_const(bits, 0x8000));
    let (placed, sign) = (b.shl_const(size, 13), b.shl_const(sign, 16));
    let small = b.bitcast(placed, Type::F32);
    let finite = times(b, small, 2f64.powi(112));
    let (finite, special) = (b.bitcast(finite, Type::I32), b.or_const(placed, 0x7f80_0000));
    let is_finite = b.icmp_const(IntCond::Slt, size, 0x7c00);
    let size = b.select(is_finite, finite, special);
    let bits = b.or(size, sign);
    b.bitcast(bits, Type::F32)
}

pub fn to_half(b: &mut Builder, x: Value) -> Value {
    let (size, bits) = (b.op(Op::FAbs, &[x]), b.bitcast(x, Type::I32));
    // Adding a power of two whose last place is the half's lets the processor round.
    let (size_bits, least) = (b.bitcast(size, Type::I32), 2f32.powi(-14).to_bits().into());
    let exponent = b.and_const(size_bits, 0x7f80_0000);
    let exponent = b.op_const(Op::SMax, exponent, least);
    let anchor_bits = b.add_const(exponent, 13 << 23);
    let anchor = b.bitcast(anchor_bits, Type::F32);
    let sum = b.op(Op::FAdd, &[size, anchor]);
    let (sum, above_least) = (b.bitcast(sum, Type::I32), b.sub_const(exponent, least));
    let (steps, field) = (b.sub(sum, anchor_bits), b.lshr_const(above_least, 13));
    let finite = b.add(field, steps);
    let [infinity, nan] = [0x7c00, 0x7e00].map(|bits| b.constant(b.ty(finite), bits));
    let [fits, is_number] =
        [65535f32, f32::INFINITY].map(|limit| b.icmp_const(IntCond::Sle, size_bits, limit.to_bits().into()));
    let special = b.select(is_number, infinity, nan);
    let (size, top) = (b.select(fits, finite, special), b.lshr_const(bits, 16));
    let sign = b.and_const(top, 0x8000);
    let bits = b.or(size, sign);
    let bits = b.cast(Op::Trunc, bits, Type::I16);
    b.bitcast(bits, Type::F16)
}

pub fn fma_single(b: &mut Builder, args: [Value; 3]) -> Value {
    let [x, y, z] = args.map(|arg| b.cast(Op::FConvert, arg, Type::F64));
    let product = b.op(Op::FMul, &[x, y]);
    let sum = sum_to_odd(b, product, z);
    b.cast(Op::FConvert, sum, Type::F32)
}

/// Works on the significands, where nothing overflows or vanishes, and scales the result.
pub fn fma_double(b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    let [(x_part, x_exponent), (y_part, y_exponent), (z_part, z_exponent)] = [x, y, z].map(|arg| unpack(b, arg));
    let (exponent, zero) = (b.add(x_exponent, y_exponent), b.float(b.ty(x), 0.0));
    let gap = b.sub(z_exponent, exponent);
    // Far below the product, `z` only breaks ties.
    let (z_scale, has_z) = (power_of_two(b, gap, -200, 60), b.fcmp(FloatCond::Une, z, zero));
    let addend = b.op(Op::FMul, &[z_part, z_scale]);
    let addend = b.select(has_z, addend, zero);
    let (product, product_error) = exact_product(b, x_part, y_part);
    let (high, low) = exact_sum(b, addend, product);
    let low = sum_to_odd(b, low, product_error);
    let (high, low) = exact_sum(b, high, low);

    // A subnormal result has fewer digits, as has its sum with the least normal number.
    let least_exponent = b.constant(b.ty(exponent), -1022i64 as u64);
    let least_exponent = b.sub(least_exponent, exponent);
    let (least, size) = (power_of_two(b, least_exponent, -1000, 1000), b.op(Op::FAbs, &[high]));
    let (is_subnormal, least) = (b.fcmp(FloatCond::Olt, size, least), b.op(Op::CopySign, &[least, high]));
    let anchor = b.select(is_subnormal, least, zero);
    let (raised, lost) = exact_sum(b, anchor, high);
    let lost = sum_to_odd(b, lost, low);
    let rounded = b.op(Op::FAdd, &[raised, lost]);
    let rounded = b.op(Op::FSub, &[rounded, anchor]);
    let (rounded, half) = (b.op(Op::CopySign, &[rounded, high]), b.ashr_const(exponent, 1));
    let result = [half, b.sub(exponent, half)].into_iter().fold(rounded, |result, step| {
        let factor = power_of_two(b, step, -700, 700);
        b.op(Op::FMul, &[result, factor])
    });

    let (is_far_above, infinity) = (b.icmp_const(IntCond::Sge, gap, 56), b.float(b.ty(x), f64::INFINITY));
    let sizes = [x, y, z].map(|arg| b.op(Op::FAbs, &[arg]));
    let (z_swamps, z_is_special) = (b.and(is_far_above, has_z), b.fcmp(FloatCond::Uge, sizes[2], infinity));
    let is_z = b.or(z_swamps, z_is_special);
    let (result, plain) = (b.select(is_z, z, result), b.op(Op::FMul, &[x, y]));
    let plain = b.op(Op::FAdd, &[plain, z]);
    sizes[..2].iter().fold(result, |result, &size| {
        let (is_positive, is_finite) = (b.fcmp(FloatCond::Ogt, size, zero), b.fcmp(FloatCond::Olt, size, infinity));
        let is_ordinary = b.and(is_positive, is_finite);
        b.select(is_ordinary, result, plain)
    })
}

fn times(b: &mut Builder, x: Value, factor: f64) -> Value {
    let factor = b.float(b.ty(x), factor);
    b.op(Op::FMul, &[x, factor])
}

/// A signed significand from 1 up to 2, and its exponent.
fn unpack(b: &mut Builder, x: Value) -> (Value, Value) {
    let (size, least, raised) = (b.op(Op::FAbs, &[x]), b.float(b.ty(x), f64::MIN_POSITIVE), times(b, x, 2f64.powi(64)));
    let is_subnormal = b.fcmp(FloatCond::Olt, size, least);
    let normal = b.select(is_subnormal, raised, x);
    let bits = b.bitcast(normal, Type::I64);
    let [raised_bias, bias] = [DOUBLE_BIAS + 64, DOUBLE_BIAS].map(|bias| b.constant(b.ty(bits), bias));
    let (top, rest) = (b.lshr_const(bits, DOUBLE_FRACTION_BITS), b.and_const(bits, !f64::INFINITY.to_bits()));
    let (field, bias) = (b.and_const(top, 0x7ff), b.select(is_subnormal, raised_bias, bias));
    let significand = b.or_const(rest, 1f64.to_bits());
    (b.bitcast(significand, Type::F64), b.sub(field, bias))
}

fn power_of_two(b: &mut Builder, exponent: Value, least: i64, most: i64) -> Value {
    let exponent = b.op_const(Op::SMax, exponent, least as u64);
    let exponent = b.op_const(Op::SMin, exponent, most as u64);
    let field = b.add_const(exponent, DOUBLE_BIAS);
    let bits = b.shl_const(field, DOUBLE_FRACTION_BITS);
    b.bitcast(bits, Type::F64)
}

/// The rounded sum, and what it lost.
fn exact_sum(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let sum = b.op(Op::FAdd, &[x, y]);
    let y_share = b.op(Op::FSub, &[sum, x]);
    let x_share = b.op(Op::FSub, &[sum, y_share]);
    let errors = [b.op(Op::FSub, &[x, x_share]), b.op(Op::FSub, &[y, y_share])];
    (sum, b.op(Op::FAdd, &errors))
}

/// The rounded product, and what it lost. Dekker (1971).
fn exact_product(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let [(x_high, x_low), (y_high, y_low)] = [x, y].map(|whole| {
        let spread = times(b, whole, 2f64.powi(27) + 1.0);
        let excess = b.op(Op::FSub, &[spread, whole]);
        let high = b.op(Op::FSub, &[spread, excess]);
        (high, b.op(Op::FSub, &[whole, high]))
    });
    let product = b.op(Op::FMul, &[x, y]);
    let terms = [[x_high, y_high], [x_high, y_low], [x_low, y_high], [x_low, y_low]];
    let error = terms.into_iter().fold(b.op(Op::FNeg, &[product]), |error, factors| {
        let term = b.op(Op::FMul, &factors);
        b.op(Op::FAdd, &[error, term])
    });
    (product, error)
}

/// An inexact sum gets an odd last bit.
fn sum_to_odd(b: &mut Builder, x: Value, y: Value) -> Value {
    let (sum, error) = exact_sum(b, x, y);
    let (size, zero) = (b.op(Op::FAbs, &[error]), b.float(b.ty(x), 0.0));
    let [bits, error_bits] = [sum, error].map(|value| b.bitcast(value, Type::I64));
    let signs = b.xor(bits, error_bits);
    let grew = b.lshr_const(signs, 63);
    let towards_zero = b.sub(bits, grew);
    let (odd, is_inexact) = (b.or_const(towards_zero, 1), b.fcmp(FloatCond::Ogt, size, zero));
    let odd = b.bitcast(odd, Type::F64);
    b.select(is_inexact, odd, sum)
}
