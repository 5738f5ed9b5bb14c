//! Cuts the text of one file into tokens.

use std::rc::Rc;

use crate::sources::Position;
use crate::token::{Marks, Names, Symbol, Token, TokenKind};

pub struct Lexer {
    /// Ends with a line feed.
    text: Rc<[u8]>,
    /// The offset of the text among all sources.
    start: u32,
    at: usize,
    /// What the next token gets.
    marks: Marks,
    /// A comment that runs to the end of the file.
    pub open_comment: Option<Position>,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

fn first_character(text: &[u8]) -> Option<char> {
    text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

/// Text that was copied from a web page has no-break and zero-width spaces in it.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

/// A letter beyond ASCII, as it is or as `\u00e9`, with the length of its spelling.
fn extended_letter(text: &[u8]) -> Option<(char, usize)> {
    let digits = match text {
        [b'\\', b'u', ..] => 4,
        [b'\\', b'U', ..] => 8,
        [0x80..=0xff, ..] => 0,
        _ => return None,
    };
    let (letter, length) = match digits {
        0 => first_character(text).map(|letter| (letter, letter.len_utf8()))?,
        _ => {
            (char::from_u32(u32::from_str_radix(str::from_utf8(text.get(2..2 + digits)?).ok()?, 16).ok()?)?, 2 + digits)
        }
    };
    (letter.is_alphanumeric() && !letter.is_ascii()).then_some((letter, length))
}

fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += text[length..].iter().take_while(|&&byte| is_word(byte)).count();
        match extended_letter(&text[length..]) {
            Some((_, more)) => length += more,
            None => return length,
        }
    }
}

/// Both spellings of a letter make the same name.
#[cold]
fn with_plain_letters(mut word: &[u8]) -> Vec<u8> {
    let mut plain = String::new();
    while let Some(&first) = word.first() {
        let (letter, length) = extended_letter(word).unwrap_or((first.into(), 1));
        plain.push(letter);
        word = &word[length..];
    }
    plain.into_bytes()
}

/// A number to the preprocessor is more than C's numbers: what is wrong with it is found later.
fn number_length(text: &[u8]) -> usize {
    let continues = |pair: &[u8]| match *pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] => true,
        [_, next] => is_word(next) || next == b'.',
        _ => false,
    };
    1 + text.windows(2).take_while(|pair| continues(pair)).count()
}

/// With both quotes. `None` if the line ends first.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut length = 1;
    loop {
        match *text.get(length)? {
            b'\n' => return None,
            b'\\' if text.get(length + 1) != Some(&b'\n') => length += 2,
            byte if byte == text[0] => return Some(length + 1),
            _ => length += 1,
        }
    }
}

fn line_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len())
}

fn punctuator(text: &[u8]) -> Option<(TokenKind, usize)> {
    use TokenKind::*;
    Some(match text {
        [b'(', ..] => (LeftParen, 1),
        [b')', ..] => (RightParen, 1),
        [b'[', ..] => (LeftBracket, 1),
        [b']', ..] => (RightBracket, 1),
        [b'{', ..] => (LeftBrace, 1),
        [b'}', ..] => (RightBrace, 1),
        [b',', ..] => (Comma, 1),
        [b';', ..] => (Semicolon, 1),
        [b'?', ..] => (Question, 1),
        [b'~', ..] => (Tilde, 1),
        [b'.', b'.', b'.', ..] => (Ellipsis, 3),
        [b'.', ..] => (Dot, 1),
        [b':', b'>', ..] => (RightBracket, 2),
        [b':', ..] => (Colon, 1),
        [b'#', b'#', ..] => (HashHash, 2),
        [b'#', ..] => (Hash, 1),
        [b'+', b'+', ..] => (Increment, 2),
        [b'+', b'=', ..] => (PlusAssign, 2),
        [b'+', ..] => (Plus, 1),
        [b'-', b'-', ..] => (Decrement, 2),
        [b'-', b'=', ..] => (MinusAssign, 2),
        [b'-', b'>', ..] => (Arrow, 2),
        [b'-', ..] => (Minus, 1),
        [b'*', b'=', ..] => (StarAssign, 2),
        [b'*', ..] => (Star, 1),
        [b'/', b'=', ..] => (SlashAssign, 2),
        [b'/', ..] => (Slash, 1),
        [b'%', b':', b'%', b':', ..] => (HashHash, 4),
        [b'%', b':', ..] => (Hash, 2),
        [b'%', b'>', ..] => (RightBrace, 2),
        [b'%', b'=', ..] => (PercentAssign, 2),
        [b'%', ..] => (Percent, 1),
        [b'&', b'&', ..] => (AndAnd, 2),
        [b'&', b'=', ..] => (AmpersandAssign, 2),
        [b'&', ..] => (Ampersand, 1),
        [b'|', b'|', ..] => (OrOr, 2),
        [b'|', b'=', ..] => (BarAssign, 2),
        [b'|', ..] => (Bar, 1),
        [b'^', b'=', ..] => (CaretAssign, 2),
        [b'^', ..] => (Caret, 1),
        [b'!', b'=', ..] => (NotEqual, 2),
        [b'!', ..] => (Bang, 1),
        [b'=', b'=', ..] => (Equal, 2),
        [b'=', ..] => (Assign, 1),
        [b'<', b'<', b'=', ..] => (ShiftLeftAssign, 3),
        [b'<', b'<', ..] => (ShiftLeft, 2),
        [b'<', b'=', ..] => (LessEqual, 2),
        [b'<', b':', ..] => (LeftBracket, 2),
        [b'<', b'%', ..] => (LeftBrace, 2),
        [b'<', ..] => (Less, 1),
        [b'>', b'>', b'=', ..] => (ShiftRightAssign, 3),
        [b'>', b'>', ..] => (ShiftRight, 2),
        [b'>', b'=', ..] => (GreaterEqual, 2),
        [b'>', ..] => (Greater, 1),
        _ => return None,
    })
}

fn quoted(text: &[u8], prefix: usize) -> (TokenKind, usize) {
    let kind = if text[prefix] == b'"' { TokenKind::String } else { TokenKind::Character };
    quoted_length(&text[prefix..]).map_or((TokenKind::Stray, line_length(text)), |length| (kind, prefix + length))
}

/// The kind and the length of the token that `text` begins with.
pub fn first_token(text: &[u8]) -> (TokenKind, usize) {
    match text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(text)),
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(text, 1),
        [b'u', b'8', b'"', ..] => quoted(text, 2),
        _ => punctuator(text).unwrap_or_else(|| match word_length(text) {
            0 => (TokenKind::Stray, first_character(text).map_or(1, char::len_utf8)),
            length => (TokenKind::Identifier, length),
        }),
    }
}

impl Lexer {
    pub fn new(text: Rc<[u8]>, start: u32) -> Lexer {
        Lexer { text, start, at: 0, marks: Marks::STARTS_LINE, open_comment: None }
    }

    pub fn position(&self) -> Position {
        Position { offset: self.start + self.at.min(self.text.len() - 1) as u32, expansion: 0 }
    }

    fn skip_block_comment(&mut self) {
        let body = &self.text[self.at + 2..];
        match body.windows(2).position(|pair| pair == b"*/") {
            Some(length) => self.at += length + 4,
            None => {
                self.open_comment = Some(self.position());
                self.at = self.text.len();
            }
        }
    }

    /// Skips blanks and comments, and tells whether the line has another token.
    fn reach_token(&mut self) -> bool {
        loop {
            let rest = &self.text[self.at..];
            match rest {
                [] | [b'\n', ..] => return false,
                [b' ' | b'\t' | 0 | 0x0b | 0x0c | 0x1a, ..] => self.at += 1,
                [b'/', b'/', ..] => self.at += line_length(rest),
                [b'/', b'*', ..] => self.skip_block_comment(),
                [0x80..=0xff, ..] => match first_character(rest).filter(|&character| is_blank(character)) {
                    Some(blank) => self.at += blank.len_utf8(),
                    None => return true,
                },
                _ => return true,
            }
            self.marks |= Marks::AFTER_SPACE;
        }
    }

    /// False at the end of the file.
    fn start_line(&mut self) -> bool {
        self.at = self.text.len().min(self.at + 1);
        self.marks = Marks::STARTS_LINE | Marks::AFTER_SPACE;
        self.at < self.text.len()
    }

    pub fn next_on_line(&mut self, names: &mut Names) -> Option<Token> {
        if !self.reach_token() {
            return None;
        }
        let rest = &self.text[self.at..];
        let (kind, length) = first_token(rest);
        let spelling = &rest[..length];
        let text = match kind {
            TokenKind::Identifier if spelling.contains(&b'\\') => names.intern(&with_plain_letters(spelling)),
            _ if kind.spelling().is_some() => Symbol::EMPTY,
            _ => names.intern(spelling),
        };
        let token = Token { kind, marks: std::mem::take(&mut self.marks), text, at: self.position() };
        self.at += length;
        Some(token)
    }

    pub fn next(&mut self, names: &mut Names) -> Option<Token> {
        loop {
            if let Some(token) = self.next_on_line(names) {
                return Some(token);
            }
            self.start_line().then_some(())?;
        }
    }

    /// `<NAME>`, with its brackets, in which `//` and quotes mean nothing.
    pub fn bracketed_name(&mut self) -> Option<Vec<u8>> {
        self.reach_token().then_some(())?;
        let rest = &self.text[self.at..];
        let line = rest[..line_length(rest)].strip_prefix(b"<")?;
        let length = 2 + line.iter().position(|&byte| byte == b'>')?;
        self.at += length;
        Some(rest[..length].to_vec())
    }

    pub fn skip_line(&mut self) {
        loop {
            let rest = &self.text[self.at..];
            let plain = rest.iter().take_while(|byte| !matches!(byte, b'\n' | b'/' | b'"' | b'\'')).count();
            self.at += plain;
            match &rest[plain..] {
                [] | [b'\n', ..] => return,
                [b'/', b'*', ..] => self.skip_block_comment(),
                rest @ [b'/', b'/', ..] => self.at += line_length(rest),
                [b'/', ..] => self.at += 1,
                rest => self.at += quoted(rest, 0).1,
            }
        }
    }

    /// Skips lines until after the `#` of a directive. False at the end of the file.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_line();
            if !self.start_line() {
                return false;
            }
            if self.reach_token()
                && let Some((TokenKind::Hash, length)) = punctuator(&self.text[self.at..])
            {
                self.at += length;
                return true;
            }
        }
    }
}
