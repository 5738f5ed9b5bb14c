//! One argument of a step, and what it must hold afterwards.

use lanewise_kir::{Type, float_bits, float_value};

use crate::Outcome;

pub enum Given {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    Null,
    /// This many bytes.
    Local(u64),
}

pub enum Expected {
    Anything,
    Numbers(Vec<u8>),
    /// What the interpreter leaves, which must differ from what was given.
    AsInterpreted,
}

pub struct Data {
    pub given: Given,
    pub expected: Expected,
    ty: Type,
}

impl Data {
    /// `width` is what that word stands for.
    pub fn parse(text: &str, width: u64) -> Outcome<Data> {
        let text = text.replace("width", &width.to_string());
        let (given, expected) = text.split_once(" -> ").unwrap_or((&text, ""));
        let (word, list) = given.split_at(given.find(['[', '(']).unwrap_or(given.len()));
        let count = || list.trim_matches(['[', ']']).parse();
        let ty = scalar(word).unwrap_or(Type::I32);
        let given = match word {
            "null" => Given::Null,
            "local" => Given::Local(count()?),
            "noise" => Given::Buffer(noise(count()?)),
            _ if scalar(word).is_none() => return Err(format!("`{word}` is no type").into()),
            _ if list.starts_with('(') => Given::Value(numbers(list, ty)?),
            _ => Given::Buffer(numbers(list, ty)?),
        };
        let expected = match expected {
            "" => Expected::Anything,
            "interp" => Expected::AsInterpreted,
            list => Expected::Numbers(numbers(list, ty)?),
        };
        Ok(Data { given, expected, ty })
    }

    /// How many numbers a buffer holds.
    pub fn count(&self) -> u32 {
        if let Given::Buffer(bytes) = &self.given { bytes.len() as u32 / self.ty.bytes() } else { 0 }
    }

    /// Any NaN will do for any other.
    pub fn compare(&self, got: &[u8], right: &[u8]) -> Outcome {
        if got.len() != right.len() {
            return Err(format!("it has {} bytes, and {} are expected", got.len(), right.len()).into());
        }
        let size = self.ty.bytes() as usize;
        let pairs = got.chunks(size).zip(right.chunks(size)).enumerate();
        let mut differences = pairs.filter(|(_, (got, right))| got != right && self.show(got) != self.show(right));
        let Some((index, (got, right))) = differences.next() else { return Ok(()) };
        let others = differences.count();
        Err(format!("number {index} is {}, not {}; {others} more differ", self.show(got), self.show(right)).into())
    }

    fn show(&self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        if self.ty.is_float() { format!("{:?}", float_value(self.ty, bits)) } else { format!("{bits:#x}") }
    }
}

fn scalar(name: &str) -> Option<Type> {
    match name.strip_prefix('u').unwrap_or(name) {
        "char" => Some(Type::I8),
        "short" => Some(Type::I16),
        "int" => Some(Type::I32),
        "long" => Some(Type::I64),
        "half" => Some(Type::F16),
        "float" => Some(Type::F32),
        "double" => Some(Type::F64),
        _ => None,
    }
}

/// `[a, b, c]`, `(a, b, c)` or `[a; count]`.
fn numbers(list: &str, ty: Type) -> Outcome<Vec<u8>> {
    let list = list.trim_matches(['[', ']', '(', ')']);
    let (items, count) = list.split_once("; ").unwrap_or((list, "1"));
    let mut bytes = Vec::new();
    for item in items.split(", ") {
        let bits = number(item, ty).map_err(|_| format!("`{item}` is no number of this type"))?;
        bytes.extend(&bits.to_le_bytes()[..ty.bytes() as usize]);
    }
    Ok(bytes.repeat(count.parse()?))
}

/// A float may be given by its bits, in hexadecimal.
fn number(text: &str, ty: Type) -> Outcome<u64> {
    Ok(match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16)?,
        None if ty.is_float() => float_bits(ty, text.parse()?),
        None => text.parse::<i128>()? as u64,
    })
}

/// The same in every run.
fn noise(words: u64) -> Vec<u8> {
    let byte = |index: u32| index.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(index | 1) >> 24;
    (0..4 * words as u32).map(|index| byte(index) as u8).collect()
}
