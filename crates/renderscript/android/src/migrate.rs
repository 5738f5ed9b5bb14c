//! Changes the packages that a Java or Kotlin file names, and no other byte of it.

use crate::Naming;

pub struct ChangedLine {
    pub number: usize,
    pub before: String,
    pub after: String,
}

pub struct Migration {
    pub bytes: Vec<u8>,
    pub lines: Vec<ChangedLine>,
}

/// How a file stores ASCII, which is all that changes.
#[derive(Clone, Copy)]
enum Encoding {
    Bytes,
    Utf16Little,
    Utf16Big,
}

impl Encoding {
    fn of(bytes: &[u8]) -> Encoding {
        match bytes {
            [0xff, 0xfe, ..] if bytes.len().is_multiple_of(2) => Encoding::Utf16Little,
            [0xfe, 0xff, ..] if bytes.len().is_multiple_of(2) => Encoding::Utf16Big,
            _ => Encoding::Bytes,
        }
    }

    /// None for UTF-16 that is not valid, which no compiler takes either.
    fn decode(self, bytes: &[u8]) -> Option<Vec<u8>> {
        let unit = match self {
            Encoding::Bytes => return Some(bytes.to_vec()),
            Encoding::Utf16Little => u16::from_le_bytes,
            Encoding::Utf16Big => u16::from_be_bytes,
        };
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().map(String::into_bytes)
    }

    fn encode(self, text: Vec<u8>) -> Vec<u8> {
        let bytes_of = match self {
            Encoding::Bytes => return text,
            Encoding::Utf16Little => u16::to_le_bytes,
            Encoding::Utf16Big => u16::to_be_bytes,
        };
        String::from_utf8_lossy(&text).encode_utf16().flat_map(bytes_of).collect()
    }
}

/// None if nothing must change.
pub fn migrate(bytes: &[u8], naming: &Naming) -> Option<Migration> {
    let encoding = Encoding::of(bytes);
    let shown = |line: &[u8]| String::from_utf8_lossy(line).trim().to_owned();
    let mut text = Vec::new();
    let mut lines = Vec::new();
    for (line, number) in encoding.decode(bytes)?.split_inclusive(|&byte| byte == b'\n').zip(1..) {
        let renamed = naming.rename(line);
        if renamed != line {
            lines.push(ChangedLine { number, before: shown(line), after: shown(&renamed) });
        }
        text.extend(renamed);
    }
    (!lines.is_empty()).then(|| Migration { bytes: encoding.encode(text), lines })
}
