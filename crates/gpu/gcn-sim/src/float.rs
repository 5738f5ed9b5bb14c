//! Floats of three widths as bits, and the steps of division.

use half::f16;
use lanewise_gcn_isa::Kind;

/// The bits of exponent and of fraction.
fn shape(kind: Kind) -> (u32, u32) {
    match kind {
        Kind::F16 => (5, 10),
        Kind::F32 => (8, 23),
        _ => (11, 52),
    }
}

pub fn sign_bit(kind: Kind) -> u64 {
    1 << (shape(kind).0 + shape(kind).1)
}

fn exponent(kind: Kind, bits: u64) -> i32 {
    (bits >> shape(kind).1 & ((1 << shape(kind).0) - 1)) as i32
}

/// Every `f16` and `f32` is exactly an `f64`.
pub fn value(kind: Kind, bits: u64) -> f64 {
    match kind {
        Kind::F16 => f16::from_bits(bits as u16).to_f64(),
        Kind::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn rounded(kind: Kind, value: f64) -> u64 {
    match kind {
        Kind::F16 => f16::from_f32(odd_f32(value)).to_bits().into(),
        Kind::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Rounds to odd, so that a second rounding to fewer bits gives what one rounding would.
fn odd_f32(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || !near.is_finite() || near.to_bits() & 1 == 1 {
        return near;
    }
    if f64::from(near) < value { near.next_up() } else { near.next_down() }
}

/// `a * b + c` for floats narrower than `f64`, rounded to odd.
pub fn narrow_fma(a: f64, b: f64, c: f64) -> f64 {
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    if error == 0.0 || !sum.is_finite() || sum.to_bits() & 1 == 1 {
        return sum;
    }
    if error > 0.0 { sum.next_up() } else { sum.next_down() }
}

pub fn flushed(kind: Kind, bits: u64) -> u64 {
    if exponent(kind, bits) == 0 { bits & sign_bit(kind) } else { bits }
}

pub fn half_toward_zero(value: f64) -> u64 {
    let near = rounded(Kind::F16, value);
    near - u64::from(self::value(Kind::F16, near).abs() > value.abs())
}

/// The bit that `v_cmp_class` tests for this value.
pub fn class(kind: Kind, bits: u64) -> u32 {
    let number = value(kind, bits);
    let magnitude = match () {
        _ if number.is_nan() => return (bits >> (shape(kind).1 - 1) & 1) as u32,
        _ if number == 0.0 => 0,
        _ if exponent(kind, bits) == 0 => 1,
        _ if number.is_finite() => 2,
        _ => 3,
    };
    if number.is_sign_negative() { 5 - magnitude } else { 6 + magnitude }
}

/// The power of two by which division moves its operands away from the ends of the range.
fn division_scale(kind: Kind) -> i32 {
    if kind == Kind::F32 { 64 } else { 128 }
}

/// The scaled `operand`, and whether the quotient must be scaled back.
pub fn div_scale(kind: Kind, operand: u64, denominator: u64, numerator: u64) -> (u64, bool) {
    let d = value(kind, denominator);
    let n = value(kind, numerator);
    let smallest_normal = value(kind, 1 << shape(kind).1);
    let tiny = |number: f64| number.abs() < smallest_normal;
    let up = division_scale(kind);
    let gap = if kind == Kind::F32 { 96 } else { 768 };
    let only = |which: u64, scale: i32| (if operand == which { scale } else { 0 }, true);
    let (scale, scale_back) = match () {
        _ if d == 0.0 || n == 0.0 => return (rounded(kind, f64::NAN), false),
        _ if exponent(kind, numerator) - exponent(kind, denominator) >= gap => only(denominator, up),
        _ if tiny(d) => (up, false),
        _ if tiny(1.0 / d) && tiny(n / d) => only(denominator, -up),
        _ if tiny(1.0 / d) => (-up, false),
        _ if tiny(n / d) => only(numerator, up),
        _ if exponent(kind, numerator) <= shape(kind).1 as i32 + 1 => (up, false),
        _ => (0, false),
    };
    (rounded(kind, libm::ldexp(value(kind, operand), scale)), scale_back)
}

pub fn div_fmas(kind: Kind, [a, b, c]: [f64; 3], scale_back: bool) -> u64 {
    let sum = if kind == Kind::F32 { narrow_fma(a, b, c) } else { a.mul_add(b, c) };
    let scale = if c.abs() >= 2.0 { division_scale(kind) } else { -division_scale(kind) };
    rounded(kind, if scale_back { libm::ldexp(sum, scale) } else { sum })
}

pub fn div_fixup(quotient: f64, denominator: f64, numerator: f64) -> f64 {
    let special = |number: f64| number == 0.0 || !number.is_finite();
    let exact = numerator / denominator;
    match () {
        _ if special(denominator) || special(numerator) => exact,
        // The refinement overflowed or underflowed on its way.
        _ if !quotient.is_finite() => (if exact.abs() < 1.0 { 0.0 } else { f64::INFINITY }).copysign(exact),
        _ => quotient.copysign(exact),
    }
}
