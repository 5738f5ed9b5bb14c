//! The literals of floats that came after LLVM 22: `f0x` with the type's own bits, signed infinities and NaNs, C's
//! hexadecimal form, and decimals that need rounding.

use lanewise_llvm::FloatKind;

/// The bits of exponent and of fraction.
fn fields(kind: FloatKind) -> (u32, u32) {
    match kind {
        FloatKind::Half => (5, 10),
        FloatKind::BFloat => (8, 7),
        FloatKind::Float => (8, 23),
        // The first of its two doubles says all of an infinity or a NaN.
        FloatKind::Double | FloatKind::PpcFp128 => (11, 52),
        FloatKind::X86Fp80 => (15, 63),
        FloatKind::Fp128 => (15, 112),
    }
}

/// The bits of an infinity or a NaN, without its sign.
fn special(name: &str, kind: FloatKind) -> Option<u128> {
    let (exponent_bits, fraction_bits) = fields(kind);
    let quiet = 1 << (fraction_bits - 1);
    let payload = |text: &str| u128::from_str_radix(text.strip_suffix(')')?, 16).ok().filter(|&bits| bits < quiet);
    let fraction = match name.split_once("(0x") {
        None if name == "inf" => 0,
        None if name == "qnan" => quiet,
        Some(("nan", digits)) => quiet | payload(digits)?,
        Some(("snan", digits)) => payload(digits).filter(|&bits| bits != 0)?,
        _ => return None,
    };
    // x87 stores the leading 1 too.
    let ones = exponent_bits + u32::from(kind == FloatKind::X86Fp80);
    Some(((1 << ones) - 1) << fraction_bits | fraction)
}

/// `digits` times 2 to the `exponent`, to the nearest float of at most 64 bits. None if that is infinite.
fn rounded(digits: u128, exponent: i64, kind: FloatKind) -> Option<u128> {
    (kind.bits() <= 64).then_some(())?;
    let (exponent_bits, fraction_bits) = fields(kind);
    let Some(top) = digits.checked_ilog2() else { return Some(0) };
    let least_exponent = 2 - (1i64 << (exponent_bits - 1));
    let scale = (exponent + i64::from(top)).max(least_exponent);
    let dropped = scale - i64::from(fraction_bits) - exponent;
    let kept = match dropped {
        ..=0 => digits << -dropped,
        1..127 => (digits + (1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped,
        _ => 0,
    };
    // The leading 1 counts into the exponent.
    let bits = (((scale - least_exponent) as u128) << fraction_bits) + kept;
    (bits >> fraction_bits < (1 << exponent_bits) - 1).then_some(bits)
}

fn hexadecimal(text: &str, kind: FloatKind) -> Option<u128> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.')?;
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok().filter(|digits| digits >> 124 == 0)?;
    rounded(digits, i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64, kind)
}

fn decimal(text: &str, kind: FloatKind) -> Option<u128> {
    // Straight from the digits, since two roundings may differ from one.
    if kind == FloatKind::Float {
        return text.parse::<f32>().ok().filter(|value| value.is_finite()).map(|value| value.to_bits().into());
    }
    let bits = text.parse::<f64>().ok().filter(|value| value.is_finite())?.to_bits();
    let biased = (bits >> 52) as i64;
    rounded((bits & ((1 << 52) - 1) | u64::from(biased > 0) << 52).into(), biased.max(1) - 1075, kind)
}

pub(super) fn newer_float_bits(text: &str, kind: FloatKind) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("f0x") {
        return u128::from_str_radix(digits, 16).ok().filter(|_| 4 * digits.len() == kind.bits() as usize);
    }
    let size = text.strip_prefix(['+', '-']).unwrap_or(text);
    let bits = match size.strip_prefix("0x") {
        Some(digits) => hexadecimal(digits, kind),
        None if size.starts_with(char::is_alphabetic) => special(size, kind),
        None => decimal(size, kind),
    };
    let sign_bit = if kind == FloatKind::PpcFp128 { 63 } else { kind.bits() - 1 };
    Some(bits? | u128::from(text.starts_with('-')) << sign_bit)
}

#[cfg(test)]
mod tests {
    fn printed(ty: &str, literal: &str) -> Option<String> {
        let mut module = crate::read(format!("@g = global {ty} {literal}\n").as_bytes()).ok()?;
        let text = String::from_utf8(crate::write(&mut module, crate::Form::Text, None).unwrap()).unwrap();
        Some(text.lines().find(|line| line.starts_with("@g"))?.rsplit(' ').next()?.to_owned())
    }

    #[test]
    fn each_form_gives_its_bits() {
        let cases = [
            ("float", "-inf", "0xFFF0000000000000"),
            ("half", "+qnan", "0xH7E00"),
            ("bfloat", "+nan(0x3F)", "0xR7FFF"),
            ("double", "-snan(0x1)", "0xFFF0000000000001"),
            ("x86_fp80", "+inf", "0xK7FFF8000000000000000"),
            ("fp128", "+nan(0xbeef)", "0xL000000000000BEEF7FFF800000000000"),
            ("half", "f0x3c01", "0xH3C01"),
            ("float", "1.000000e-01", "0x3FB99999A0000000"),
            ("half", "-1.000000e-01", "0xHAE66"),
            ("half", "5.960460e-08", "0xH0001"),
            ("half", "0x1.002p0", "0xH3C00"),
            ("half", "-0x1.006p+1", "0xHC002"),
            ("bfloat", "+0x1.ffp-1", "0xR3F80"),
        ];
        for (ty, literal, expected) in cases {
            assert_eq!(printed(ty, literal).as_deref(), Some(expected), "{ty} {literal}");
        }
        for literal in ["f0x3c0", "+snan(0x0)", "+nan(0x200)", "1.0e9", "0x1.0p99999999999", "+infinity", "+nan(0x1"] {
            assert_eq!(printed("half", literal), None, "{literal}");
        }
    }
}
