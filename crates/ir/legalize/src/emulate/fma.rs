//! `x * y + z` with one rounding, from products and sums.
//!
//! Boldo and Melquiond (2008): a result rounded to odd can be rounded again as if it were exact.

use lanewise_kir::{Builder, FloatCond, IntCond, Op, Type, Value};

const DOUBLE_BIAS: u64 = 1023;
const DOUBLE_FRACTION_BITS: u64 = 52;

/// For floats, whose product is exact in a double.
pub fn through_doubles(b: &mut Builder, args: [Value; 3]) -> Value {
    let [x, y, z] = args.map(|arg| b.cast(Op::FConvert, arg, Type::F64));
    let product = b.op(Op::FMul, &[x, y]);
    let sum = sum_to_odd(b, product, z);
    b.cast(Op::FConvert, sum, Type::F32)
}

/// Exact unless the product or its error overflows or underflows.
pub fn in_own_type(b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    let ty = b.ty(x);
    let product = b.op(Op::FMul, &[x, y]);
    let factors = [x, y].map(|factor| split_by_masking(b, factor));
    let lost = product_error(b, product, factors);
    let (sum, rest) = exact_sum(b, product, z);
    let (tail, error) = exact_sum(b, rest, lost);

    let zero = b.float(ty, 0.0);
    let [tail_bits, error_bits] = [tail, error].map(|value| b.bitcast(value, ty.as_int()));
    let odd = odd_neighbour(b, tail_bits, error_bits);
    let is_inexact = b.fcmp(FloatCond::One, error, zero);
    let tail_bits = b.select(is_inexact, odd, tail_bits);
    let tail = b.bitcast(tail_bits, ty);

    // A tail of zero must not change a zero's sign, and one that is not a number comes from an infinity.
    let size = b.op(Op::FAbs, &[tail]);
    let counts = is_positive_and_finite(b, size);
    let corrected = b.op(Op::FAdd, &[sum, tail]);
    b.select(counts, corrected, sum)
}

/// Works on the significands, where nothing overflows or vanishes, and scales the result.
pub fn of_any_doubles(b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    let [x_parts, y_parts, z_parts] = [x, y, z].map(|arg| unpack(b, arg));
    let exponent = b.add(x_parts.exponent, y_parts.exponent);
    let zero = b.float(b.ty(x), 0.0);
    let gap = b.sub(z_parts.exponent, exponent);
    // Far below the product, `z` only breaks ties.
    let z_scale = power_of_two(b, gap, -200, 60);
    let has_z = b.fcmp(FloatCond::Une, z, zero);
    let addend = b.op(Op::FMul, &[z_parts.significand, z_scale]);
    let addend = b.select(has_z, addend, zero);

    let significands = [x_parts.significand, y_parts.significand];
    let factors = significands.map(|factor| split_by_multiplying(b, factor));
    let product = b.op(Op::FMul, &significands);
    let lost = product_error(b, product, factors);
    let (high, low) = exact_sum(b, addend, product);
    let low = sum_to_odd(b, low, lost);
    let (high, low) = exact_sum(b, high, low);
    let result = round_and_scale(b, high, low, exponent);

    let is_far_above = b.icmp_const(IntCond::Sge, gap, 56);
    let infinity = b.float(b.ty(x), f64::INFINITY);
    let [x_size, y_size, z_size] = [x, y, z].map(|arg| b.op(Op::FAbs, &[arg]));
    let z_swamps = b.and(is_far_above, has_z);
    let z_is_special = b.fcmp(FloatCond::Uge, z_size, infinity);
    let is_z = b.or(z_swamps, z_is_special);
    let mut result = b.select(is_z, z, result);

    // With a factor that is zero, infinite or no number, the product is exact as it is.
    let plain = b.op(Op::FMul, &[x, y]);
    let plain = b.op(Op::FAdd, &[plain, z]);
    for size in [x_size, y_size] {
        let is_ordinary = is_positive_and_finite(b, size);
        result = b.select(is_ordinary, result, plain);
    }
    result
}

/// `(high + low) * 2^exponent`, rounded once.
fn round_and_scale(b: &mut Builder, high: Value, low: Value, exponent: Value) -> Value {
    // A subnormal result has fewer digits, as has its sum with the least normal number.
    let least_exponent = b.constant(b.ty(exponent), -1022i64 as u64);
    let least_exponent = b.sub(least_exponent, exponent);
    let least = power_of_two(b, least_exponent, -1000, 1000);
    let size = b.op(Op::FAbs, &[high]);
    let is_subnormal = b.fcmp(FloatCond::Olt, size, least);
    let least = b.op(Op::CopySign, &[least, high]);
    let zero = b.float(b.ty(high), 0.0);
    let anchor = b.select(is_subnormal, least, zero);
    let (raised, lost) = exact_sum(b, anchor, high);
    let lost = sum_to_odd(b, lost, low);
    let rounded = b.op(Op::FAdd, &[raised, lost]);
    let rounded = b.op(Op::FSub, &[rounded, anchor]);
    let mut result = b.op(Op::CopySign, &[rounded, high]);

    // The whole power of two may be beyond a double.
    let first_step = b.ashr_const(exponent, 1);
    let second_step = b.sub(exponent, first_step);
    for step in [first_step, second_step] {
        let factor = power_of_two(b, step, -700, 700);
        result = b.op(Op::FMul, &[result, factor]);
    }
    result
}

fn is_positive_and_finite(b: &mut Builder, x: Value) -> Value {
    let [zero, infinity] = [0.0, f64::INFINITY].map(|limit| b.float(b.ty(x), limit));
    let is_positive = b.fcmp(FloatCond::Ogt, x, zero);
    let is_finite = b.fcmp(FloatCond::Olt, x, infinity);
    b.and(is_positive, is_finite)
}

fn times(b: &mut Builder, x: Value, factor: f64) -> Value {
    let factor = b.float(b.ty(x), factor);
    b.op(Op::FMul, &[x, factor])
}

struct Unpacked {
    /// From 1 up to 2, with the sign.
    significand: Value,
    exponent: Value,
}

fn unpack(b: &mut Builder, x: Value) -> Unpacked {
    let size = b.op(Op::FAbs, &[x]);
    let least = b.float(b.ty(x), f64::MIN_POSITIVE);
    let raised = times(b, x, 2f64.powi(64));
    let is_subnormal = b.fcmp(FloatCond::Olt, size, least);
    let normal = b.select(is_subnormal, raised, x);
    let bits = b.bitcast(normal, Type::I64);
    let [raised_bias, bias] = [DOUBLE_BIAS + 64, DOUBLE_BIAS].map(|bias| b.constant(b.ty(bits), bias));
    let top = b.lshr_const(bits, DOUBLE_FRACTION_BITS);
    let rest = b.and_const(bits, !f64::INFINITY.to_bits());
    let field = b.and_const(top, 0x7ff);
    let bias = b.select(is_subnormal, raised_bias, bias);
    let significand = b.or_const(rest, 1f64.to_bits());
    Unpacked { significand: b.bitcast(significand, Type::F64), exponent: b.sub(field, bias) }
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
    let x_error = b.op(Op::FSub, &[x, x_share]);
    let y_error = b.op(Op::FSub, &[y, y_share]);
    (sum, b.op(Op::FAdd, &[x_error, y_error]))
}

/// Two doubles of half the digits each, for one that is far from overflow.
fn split_by_multiplying(b: &mut Builder, x: Value) -> [Value; 2] {
    let spread = times(b, x, 2f64.powi(27) + 1.0);
    let excess = b.op(Op::FSub, &[spread, x]);
    let high = b.op(Op::FSub, &[spread, excess]);
    [high, b.op(Op::FSub, &[x, high])]
}

/// Two floats or doubles of half the digits each.
fn split_by_masking(b: &mut Builder, x: Value) -> [Value; 2] {
    let ty = b.ty(x);
    let dropped = if ty.bits() == 64 { 27 } else { 12 };
    let bits = b.bitcast(x, ty.as_int());
    let rounded = b.add_const(bits, 1 << (dropped - 1));
    let high = b.and_const(rounded, u64::MAX << dropped);
    let high = b.bitcast(high, ty);
    [high, b.op(Op::FSub, &[x, high])]
}

/// What the rounded product of two split factors lost. Dekker (1971).
fn product_error(b: &mut Builder, product: Value, [x_parts, y_parts]: [[Value; 2]; 2]) -> Value {
    let mut error = b.op(Op::FNeg, &[product]);
    for x in x_parts {
        for y in y_parts {
            let term = b.op(Op::FMul, &[x, y]);
            error = b.op(Op::FAdd, &[error, term]);
        }
    }
    error
}

/// Of the two floats around an inexact sum, the bits of the odd one.
fn odd_neighbour(b: &mut Builder, sum_bits: Value, error_bits: Value) -> Value {
    let signs = b.xor(sum_bits, error_bits);
    let grew = b.lshr_const(signs, u64::from(b.ty(signs).bits()) - 1);
    let towards_zero = b.sub(sum_bits, grew);
    b.or_const(towards_zero, 1)
}

/// An inexact sum of doubles gets an odd last bit.
fn sum_to_odd(b: &mut Builder, x: Value, y: Value) -> Value {
    let (sum, error) = exact_sum(b, x, y);
    let size = b.op(Op::FAbs, &[error]);
    let zero = b.float(b.ty(x), 0.0);
    let [sum_bits, error_bits] = [sum, error].map(|value| b.bitcast(value, Type::I64));
    let odd = odd_neighbour(b, sum_bits, error_bits);
    let is_inexact = b.fcmp(FloatCond::Ogt, size, zero);
    let odd = b.bitcast(odd, Type::F64);
    b.select(is_inexact, odd, sum)
}
