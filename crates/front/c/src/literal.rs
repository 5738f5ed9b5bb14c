//! The values of numbers, characters and strings as they are spelt.

use crate::constant::float;
use crate::types::Scalar;

/// What is wrong with a literal.
pub type Fault = String;

pub struct Integer {
    pub value: u128,
    pub is_decimal: bool,
    pub is_unsigned: bool,
    /// How many `l` its suffix has.
    pub longs: usize,
}

pub enum Number {
    Integer(Integer),
    /// The bits, in the scalar's own format.
    Float(Scalar, u128),
}

/// `plain_float` is the type of a floating-point number without a suffix.
pub fn number(text: &str, plain_float: Scalar) -> Result<Number, Fault> {
    let (radix, body) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let digits = body.find(|digit: char| !digit.is_digit(radix.max(10))).unwrap_or(body.len());
    let number = match (radix, body.as_bytes().get(digits)) {
        (10, Some(b'.' | b'e' | b'E')) => decimal_float(text, plain_float),
        (16, Some(b'.' | b'p' | b'P')) => hexadecimal_float(body, plain_float),
        (10, _) if text.starts_with('0') => integer(&body[..digits], 8, &body[digits..]),
        _ => integer(&body[..digits], radix, &body[digits..]),
    };
    number.ok_or_else(|| format!("`{text}` is not a valid number"))
}

fn integer(digits: &str, radix: u32, suffix: &str) -> Option<Number> {
    let value = u128::from_str_radix(digits, radix).ok()?;
    let signed_suffix = suffix.strip_prefix(['u', 'U']).or(suffix.strip_suffix(['u', 'U']));
    let length = signed_suffix.unwrap_or(suffix);
    matches!(length, "" | "l" | "L" | "ll" | "LL").then_some(())?;
    let is_unsigned = signed_suffix.is_some();
    Some(Number::Integer(Integer { value, is_decimal: radix == 10, is_unsigned, longs: length.len() }))
}

/// Returns the text before the suffix, and the type.
fn float_suffix(text: &str, plain: Scalar) -> (&str, Scalar) {
    let typed = |suffixes: [char; 2], scalar| Some((text.strip_suffix(suffixes)?, scalar));
    (text.strip_suffix("f16").or(text.strip_suffix("F16")).map(|rest| (rest, Scalar::Half)))
        .or(typed(['f', 'F'], Scalar::Float))
        .or(typed(['h', 'H'], Scalar::Half))
        .or(typed(['l', 'L'], Scalar::Double))
        .unwrap_or((text, plain))
}

fn decimal_float(text: &str, plain: Scalar) -> Option<Number> {
    let (digits, scalar) = float_suffix(text, plain);
    let bits = match scalar {
        Scalar::Float => digits.parse::<f32>().ok()?.to_bits().into(),
        _ => float::from_f64(scalar, digits.parse().ok()?),
    };
    Some(Number::Float(scalar, bits))
}

fn hexadecimal_float(text: &str, plain: Scalar) -> Option<Number> {
    let (digits, rest) = text.split_once(['p', 'P'])?;
    let (power, scalar) = float_suffix(rest, plain);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    (whole.len() + fraction.len() > 0).then_some(())?;
    let mut exponent = i64::from(power.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if significand >> 100 == 0 {
            significand = significand << 4 | digit;
        } else {
            // Digits this far down only break ties.
            significand |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    Some(Number::Float(scalar, float::rounded(scalar, significand, exponent)))
}

/// The type of the elements, by the prefix of a string or of a character.
pub fn element_type(text: &[u8]) -> Scalar {
    match text {
        [b'u', b'8', ..] => Scalar::Char,
        [b'L', ..] => Scalar::Int,
        [b'u', ..] => Scalar::UShort,
        [b'U', ..] => Scalar::UInt,
        _ => Scalar::Char,
    }
}

fn push_character(units: &mut Vec<u32>, character: char, element: Scalar) {
    match element.bits() {
        8 => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
        16 => units.extend(character.encode_utf16(&mut [0; 2]).iter().copied().map(u32::from)),
        _ => units.push(character.into()),
    }
}

/// Takes up to `most` digits from the front. `None` if there is none, or if they overflow.
fn take_digits(rest: &mut &[u8], radix: u32, most: usize) -> Option<u32> {
    let count = rest.iter().take(most).take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let digits = rest.split_off(..count)?;
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

/// Reads what follows a backslash.
fn escape(rest: &mut &[u8], element: Scalar, units: &mut Vec<u32>) -> Option<()> {
    let unit = match *rest.first()? {
        b'0'..=b'7' => take_digits(rest, 8, 3)?,
        _ => match *rest.split_off_first()? {
            b'x' => take_digits(rest, 16, usize::MAX)?,
            letter @ (b'u' | b'U') => {
                let code = take_digits(rest, 16, if letter == b'u' { 4 } else { 8 })?;
                push_character(units, char::from_u32(code)?, element);
                return Some(());
            }
            b'a' => 7,
            b'b' => 8,
            b't' => 9,
            b'n' => 10,
            b'v' => 11,
            b'f' => 12,
            b'r' => 13,
            b'e' | b'E' => 27,
            other => other.into(),
        },
    };
    (u64::from(unit) >> element.bits() == 0).then(|| units.push(unit))
}

/// Appends the elements between the quotes of a string or of a character.
pub fn elements(text: &[u8], element: Scalar, units: &mut Vec<u32>) -> Result<(), Fault> {
    let opening = text.iter().position(|byte| matches!(byte, b'"' | b'\'')).expect("a literal has quotes");
    let mut rest = &text[opening + 1..text.len() - 1];
    while !rest.is_empty() {
        let length = rest.iter().position(|&byte| byte == b'\\').unwrap_or(rest.len());
        let plain = &rest[..length];
        match element.bits() {
            8 => units.extend(plain.iter().copied().map(u32::from)),
            _ => String::from_utf8_lossy(plain).chars().for_each(|letter| push_character(units, letter, element)),
        }
        rest = &rest[length..];
        if rest.split_off_first().is_some() {
            escape(&mut rest, element, units).ok_or("an escape in this literal is malformed or out of range")?;
        }
    }
    Ok(())
}

/// The type and the value of a character constant.
pub fn character(text: &[u8]) -> Result<(Scalar, i128), Fault> {
    let element = element_type(text);
    let mut units = Vec::new();
    elements(text, element, &mut units)?;
    match (element, &units[..]) {
        (_, []) => Err("this character constant is empty".into()),
        (Scalar::Char, &[only]) => Ok((Scalar::Int, (only as i8).into())),
        (Scalar::Char, _) => Ok((Scalar::Int, (units.iter().fold(0, |all, unit| all << 8 | unit) as i32).into())),
        (_, &[only]) => Ok((element, element.wrap(only.into()) as i128)),
        _ => Err("a wide character constant holds one character".into()),
    }
}
