//! Wide integers as decimal text, and floating-point formats as the `double` literals that stand for them.

use lanewise_llvm::FloatKind;

/// Conversion to and from decimal takes quadratic time.
pub const MAX_DIGITS: usize = 20_000;

/// The low word first, with a zero word on top.
pub fn parse_words(digits: &str, radix: u32) -> Option<Vec<u64>> {
    let mut words = vec![0u64];
    for digit in digits.chars() {
        let mut carry = u128::from(digit.to_digit(radix)?);
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            *word = carry as u64;
            carry >>= 64;
        }
        if words.last() != Some(&0) {
            words.push(0);
        }
    }
    Some(words)
}

pub fn negate(words: &mut [u64]) {
    let mut carry = true;
    for word in words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
}

/// An integer of `bits` bits as a signed decimal, or in hexadecimal if it is very long.
pub fn wide_to_text(words: &[u64], bits: u32) -> String {
    let top = (bits - 1) as usize;
    let negative = words.get(top / 64).is_some_and(|word| word >> (top % 64) & 1 == 1);
    let mut rest = words.to_vec();
    if negative {
        rest[top / 64] |= u64::MAX << (top % 64);
        negate(&mut rest);
    }
    if rest.iter().rposition(|&word| word != 0).unwrap_or(0) > MAX_DIGITS / 20 {
        return words.iter().rev().fold("u0x".to_owned(), |text, word| text + &format!("{word:016X}"));
    }
    const CHUNK: u128 = 10u128.pow(19);
    let mut chunks = Vec::new();
    loop {
        rest.truncate(rest.iter().rposition(|&word| word != 0).map_or(0, |top| top + 1));
        if rest.is_empty() {
            break;
        }
        let mut remainder = 0u128;
        for word in rest.iter_mut().rev() {
            let whole = remainder << 64 | u128::from(*word);
            *word = (whole / CHUNK) as u64;
            remainder = whole % CHUNK;
        }
        chunks.push(remainder);
    }
    let first = format!("{}{}", if negative { "-" } else { "" }, chunks.pop().unwrap_or(0));
    chunks.iter().rev().fold(first, |text, chunk| text + &format!("{chunk:019}"))
}

/// The widths of the exponent and the fraction, for the formats that are no wider than `double`.
fn fields(kind: FloatKind) -> Option<(u32, u32)> {
    match kind {
        FloatKind::Half => Some((5, 10)),
        FloatKind::BFloat => Some((8, 7)),
        FloatKind::Float => Some((8, 23)),
        FloatKind::Double => Some((11, 52)),
        _ => None,
    }
}

/// The bits of the `double` with the same value. A NaN keeps its payload and does not become quiet.
pub fn widen(kind: FloatKind, bits: u64) -> Option<u64> {
    let (exponent_bits, fraction_bits) = fields(kind)?;
    if kind == FloatKind::Double {
        return Some(bits);
    }
    let top = (1 << exponent_bits) - 1;
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = bits >> fraction_bits & top;
    let fraction = bits & ((1 << fraction_bits) - 1);
    let magnitude = match exponent {
        0 => (fraction as f64 * 2f64.powi(1 - bias as i32 - fraction_bits as i32)).to_bits(),
        _ => (if exponent == top { 0x7ff } else { exponent + 1023 - bias }) << 52 | fraction << (52 - fraction_bits),
    };
    Some((bits >> (exponent_bits + fraction_bits) & 1) << 63 | magnitude)
}

/// The bits of `kind` for a `double`, if no precision is lost.
pub fn narrow(kind: FloatKind, double: u64) -> Option<u64> {
    let (exponent_bits, fraction_bits) = fields(kind)?;
    if kind == FloatKind::Double {
        return Some(double);
    }
    let top = (1i64 << exponent_bits) - 1;
    let bias = (1i64 << (exponent_bits - 1)) - 1;
    let exponent = (double >> 52 & 0x7ff) as i64;
    let fraction = (double & ((1 << 52) - 1)) >> (52 - fraction_bits);
    let magnitude = match exponent - 1023 + bias {
        _ if exponent == 0x7ff => (top as u64) << fraction_bits | fraction,
        biased @ 1.. => (biased.min(top) as u64) << fraction_bits | fraction,
        biased => (fraction | 1 << fraction_bits).checked_shr((1 - biased) as u32).unwrap_or(0),
    };
    let bits = (double >> 63) << (exponent_bits + fraction_bits) | magnitude;
    (widen(kind, bits) == Some(double)).then_some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_as_a_double() {
        for bits in 0..=0xffff {
            assert_eq!(narrow(FloatKind::Half, widen(FloatKind::Half, bits).unwrap()), Some(bits));
        }
        assert_eq!(widen(FloatKind::Float, 1), Some(f64::from(f32::from_bits(1)).to_bits()));
        assert_eq!(narrow(FloatKind::Float, 0.1f64.to_bits()), None);
    }

    #[test]
    fn wide_integers_print_as_signed() {
        let words = parse_words(&u128::MAX.to_string(), 10).unwrap();
        assert_eq!(wide_to_text(&words[..2], 128), "-1");
        assert_eq!(wide_to_text(&words[..2], 129), u128::MAX.to_string());
    }
}
