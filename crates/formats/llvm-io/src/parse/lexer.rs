//! Splits LLVM text into tokens. It never fails: what it cannot read becomes a `Bad` token.

use std::borrow::Cow;

use lanewise_llvm::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// `name:`, `"name":` or `3:`; also a field's name
    Label,
    Local,
    Global,
    Comdat,
    /// `!name`
    MetadataName,
    /// `!3`
    MetadataNumber,
    /// `#3` or `#dbg_value`
    Hash,
    String,
    Integer,
    Float,
    Ellipsis,
    Punct(u8),
    Bad,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub quoted: bool,
    /// Without sigil, quotes or colon; escapes are still in it.
    pub text: &'a str,
    pub origin: Origin,
}

/// What a local, a global or a type is called.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    Number(u64),
    Name(Cow<'a, [u8]>),
}

impl Key<'_> {
    pub fn name(&self) -> &[u8] {
        if let Key::Name(name) = self { name } else { &[] }
    }
}

impl std::fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Key::Number(number) => write!(f, "{number}"),
            Key::Name(name) => write!(f, "{:.100}", String::from_utf8_lossy(name)),
        }
    }
}

impl<'a> Token<'a> {
    pub fn bytes(&self) -> Cow<'a, [u8]> {
        let mut rest = self.text.as_bytes();
        if !(self.quoted || self.kind == Kind::MetadataName) || !rest.contains(&b'\\') {
            return rest.into();
        }
        let mut bytes = Vec::with_capacity(rest.len());
        let hex = |digit: u8| (digit as char).to_digit(16).unwrap_or(0) as u8;
        loop {
            let (byte, length) = match *rest {
                [] => return bytes.into(),
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                    (hex(high) << 4 | hex(low), 3)
                }
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    pub fn key(&self) -> Key<'a> {
        let numeric = !self.quoted && self.text.as_bytes().first().is_some_and(u8::is_ascii_digit);
        numeric.then(|| self.text.parse().ok()).flatten().map_or_else(|| Key::Name(self.bytes()), Key::Number)
    }
}

pub const fn is_name_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
            byte += 1;
        }
        table
    };
    TABLE[byte as usize]
}

#[derive(Clone)]
pub struct Lexer<'a> {
    source: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Lexer<'a> {
        Lexer { source, at: 0, line: 1, line_start: 0 }
    }

    fn byte(&self, at: usize) -> u8 {
        self.source.as_bytes().get(at).copied().unwrap_or(0)
    }

    fn run(&self, from: usize, test: impl Fn(u8) -> bool) -> usize {
        let rest = &self.source.as_bytes()[from..];
        from + rest.iter().position(|&byte| !test(byte)).unwrap_or(rest.len())
    }

    /// Moves to `end` across any line breaks.
    fn pass(&mut self, end: usize) {
        for (offset, _) in self.source[self.at..end].match_indices('\n') {
            self.line += 1;
            self.line_start = self.at + offset + 1;
        }
        self.at = end;
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.byte(self.at) {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.line += 1;
                    self.line_start = self.at;
                }
                b';' => self.at = self.source[self.at..].find('\n').map_or(self.source.len(), |end| self.at + end),
                b'/' if self.byte(self.at + 1) == b'*' => match self.source[self.at + 2..].find("*/") {
                    Some(length) => self.pass(self.at + length + 4),
                    None => return,
                },
                0 if self.at < self.source.len() => self.at += 1,
                _ => return,
            }
        }
    }

    pub fn next(&mut self) -> Token<'a> {
        self.skip_blanks();
        let start = self.at;
        let source = self.source;
        let origin = Origin { line: self.line, column: (start - self.line_start + 1) as u32 };
        let first = self.byte(start);
        let sigil = match first {
            b'%' => Some(Kind::Local),
            b'@' => Some(Kind::Global),
            b'$' if self.byte(self.run(start, is_name_byte)) != b':' => Some(Kind::Comdat),
            _ => None,
        };
        let inner = start + usize::from(sigil.is_some());
        if self.byte(inner) == b'"' {
            let Some(length) = source[inner + 1..].find('"') else {
                self.at = source.len();
                return Token { kind: Kind::Bad, quoted: true, text: "\"", origin };
            };
            self.pass(inner + length + 2);
            let is_label = sigil.is_none() && self.byte(self.at) == b':';
            self.at += usize::from(is_label);
            let kind = sigil.unwrap_or(if is_label { Kind::Label } else { Kind::String });
            return Token { kind, quoted: true, text: &source[inner + 1..][..length], origin };
        }
        let second = self.byte(start + 1);
        let (kind, from, end) = match (first, sigil) {
            (_, Some(kind)) if is_name_byte(second) => (kind, inner, self.run(inner, is_name_byte)),
            (b'!', _) if second.is_ascii_digit() => {
                (Kind::MetadataNumber, start + 1, self.run(start + 1, |byte| byte.is_ascii_digit()))
            }
            (b'!', _) if is_name_byte(second) || second == b'\\' => {
                (Kind::MetadataName, start + 1, self.run(start + 1, |byte| is_name_byte(byte) || byte == b'\\'))
            }
            (b'#', _) => (Kind::Hash, start + 1, self.run(start + 1, is_name_byte)),
            (b',' | b'=' | b'*' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>', _)
            | (b'!' | b'|' | b':' | b'^', _) => (Kind::Punct(first), start, start + 1),
            _ if is_name_byte(first) || first == b'+' => {
                let end = self.run(start + 1, is_name_byte);
                if self.byte(end) == b':' {
                    self.at = end + 1;
                    return Token { kind: Kind::Label, quoted: false, text: &source[start..end], origin };
                }
                let (kind, end) = self.word_or_number(start, end);
                (kind, start, end)
            }
            _ if start == source.len() => (Kind::End, start, start),
            _ => (Kind::Bad, start, source.ceil_char_boundary(start + 1)),
        };
        self.at = end;
        Token { kind, quoted: false, text: &source[from..end], origin }
    }

    fn word_or_number(&self, start: usize, name_end: usize) -> (Kind, usize) {
        let digits = |from| self.run(from, |byte| byte.is_ascii_digit());
        match &self.source.as_bytes()[start..name_end] {
            [b'u' | b's', b'0', b'x', _, ..] => (Kind::Integer, name_end),
            [b'f', b'0', b'x', _, ..] | [b'+' | b'-', b'i', b'n', b'f'] | [b'+' | b'-', b'q', b'n', b'a', b'n'] => {
                (Kind::Float, name_end)
            }
            [b'+' | b'-', b'n', b'a', b'n'] | [b'+' | b'-', b's', b'n', b'a', b'n'] if self.byte(name_end) == b'(' => {
                let end = self.run(name_end + 1, is_name_byte);
                (Kind::Float, end + usize::from(self.byte(end) == b')'))
            }
            [b'0', b'x', .., b'p' | b'P'] | [b'+' | b'-', b'0', b'x', .., b'p' | b'P']
                if self.byte(name_end) == b'+' =>
            {
                (Kind::Float, digits(name_end + 1))
            }
            // An integer type ends with its digits.
            [b'i', b'0'..=b'9', ..] => (Kind::Word, digits(start + 1)),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Word, name_end),
            [b'.', b'.', b'.', ..] => (Kind::Ellipsis, start + 3),
            [b'0', b'x', ..] | [b'+' | b'-', b'0', b'x', ..] => (Kind::Float, name_end),
            [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..] => {
                let end = digits(start + 1);
                if self.byte(end) != b'.' {
                    return (Kind::Integer, end);
                }
                let end = digits(end + 1);
                let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
                let has_exponent = matches!(self.byte(end), b'e' | b'E') && self.byte(exponent).is_ascii_digit();
                (Kind::Float, if has_exponent { digits(exponent) } else { end })
            }
            _ => (Kind::Bad, start + 1),
        }
    }
}
