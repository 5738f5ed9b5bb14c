//! The bits of `half`, `float` and `double`, rounded to the nearest, and to the even one in a tie.

use crate::types::Scalar;

/// How many bits the fraction and the exponent have.
fn format(scalar: Scalar) -> (u32, u32) {
    match scalar {
        Scalar::Half => (10, 5),
        Scalar::Float => (23, 8),
        _ => (52, 11),
    }
}

pub fn sign_bit(scalar: Scalar) -> u128 {
    1 << (scalar.bits() - 1)
}

pub fn infinity(scalar: Scalar) -> u128 {
    let (fraction, exponent) = format(scalar);
    ((1 << exponent) - 1) << fraction
}

pub fn quiet_nan(scalar: Scalar) -> u128 {
    infinity(scalar) | 1 << (format(scalar).0 - 1)
}

/// The number nearest to `significand * 2^exponent`.
pub fn rounded(scalar: Scalar, significand: u128, exponent: i64) -> u128 {
    let Some(top) = significand.checked_ilog2() else { return 0 };
    let (fraction_bits, exponent_bits) = format(scalar);
    let bias = (1 << (exponent_bits - 1)) - 1;
    let magnitude = (i64::from(top) + exponent).max(1 - bias);
    if magnitude > bias {
        return infinity(scalar);
    }
    let dropped = magnitude - i64::from(fraction_bits) - exponent;
    let kept = match dropped {
        ..=0 => significand << -dropped,
        1..128 => {
            let rest = significand & ((1 << dropped) - 1);
            let kept = significand >> dropped;
            kept + u128::from(rest + (kept & 1) > 1 << (dropped - 1))
        }
        _ => 0,
    };
    // The leading bit adds one to the exponent's field, and so does a carry out of the fraction.
    (((magnitude + bias - 1) as u128) << fraction_bits) + kept
}

pub fn from_f64(scalar: Scalar, value: f64) -> u128 {
    match scalar {
        Scalar::Double => value.to_bits().into(),
        Scalar::Float => (value as f32).to_bits().into(),
        _ => {
            let bits = value.abs().to_bits();
            let significand = u128::from(bits & ((1 << 52) - 1) | 1 << 52);
            let size = if value.is_nan() {
                quiet_nan(scalar)
            } else {
                rounded(scalar, significand, (bits >> 52) as i64 - 1075)
            };
            size | if value.is_sign_negative() { sign_bit(scalar) } else { 0 }
        }
    }
}

pub fn to_f64(scalar: Scalar, bits: u128) -> f64 {
    match scalar {
        Scalar::Double => f64::from_bits(bits as u64),
        Scalar::Float => f32::from_bits(bits as u32).into(),
        _ => {
            let fraction = (bits & 0x3ff) as f64;
            let size = match (bits >> 10 & 31) as i32 {
                0 => fraction * 2f64.powi(-24),
                31 if fraction == 0.0 => f64::INFINITY,
                31 => f64::NAN,
                exponent => (1024.0 + fraction) * 2f64.powi(exponent - 25),
            };
            if bits & sign_bit(scalar) == 0 { size } else { -size }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_comes_back_and_ties_go_to_even() {
        for bits in 0..0x7c00 {
            assert_eq!(from_f64(Scalar::Half, to_f64(Scalar::Half, bits)), bits);
            let next = if bits == 0x7bff { 65536.0 } else { to_f64(Scalar::Half, bits + 1) };
            let middle = (to_f64(Scalar::Half, bits) + next) / 2.0;
            assert_eq!(from_f64(Scalar::Half, middle), bits + bits % 2);
            assert_eq!(from_f64(Scalar::Half, middle.next_up()), bits + 1);
            assert_eq!(from_f64(Scalar::Half, middle.next_down()), bits);
        }
    }

    #[test]
    fn integers_round_as_the_processor_rounds_them() {
        for value in (0..20_000u64).map(|seed| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (seed % 64)) {
            assert_eq!(rounded(Scalar::Float, value.into(), 0), (value as f32).to_bits().into());
            assert_eq!(rounded(Scalar::Double, value.into(), 0), (value as f64).to_bits().into());
        }
    }
}
