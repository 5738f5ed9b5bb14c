//! The text of every file, and positions in it that remember which macros they came through.

use std::rc::Rc;

use lanewise_base::Place;

use crate::Dialect;
use crate::token::Symbol;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Where the token is spelt. The files lie one after another in one range of offsets.
    pub offset: u32,
    /// For a token of a macro's body, 1 more than the index of the expansion. Otherwise 0.
    pub expansion: u32,
}

#[derive(Clone, Copy)]
pub struct Expansion {
    pub name: Symbol,
    pub call: Position,
    /// The offset of the outermost call.
    root: u32,
}

/// A `#line` directive.
struct Renumbering {
    from_line: u32,
    number: u32,
    name: Rc<str>,
}

pub struct File {
    pub name: Rc<str>,
    /// Without continuations of lines, and with `\n` alone at the end of each line.
    pub text: Rc<[u8]>,
    pub start: u32,
    /// Where it was first included.
    pub included_at: Option<Position>,
    /// Of the lines as they were before they were joined.
    line_starts: Vec<u32>,
    renumberings: Vec<Renumbering>,
}

/// A position as a user counts it.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub file: &'a Rc<str>,
    pub line: u32,
    pub column: u32,
    pub text: &'a [u8],
}

#[derive(Default)]
pub struct Sources {
    files: Vec<File>,
    expansions: Vec<Expansion>,
}

fn trigraph(last: u8) -> Option<u8> {
    b"=/'()!<>-".iter().position(|&known| known == last).map(|index| b"#\\^[]|{}~"[index])
}

/// The length of the line end that `text` begins with.
fn line_end(text: &[u8]) -> Option<usize> {
    match text {
        [b'\r', b'\n', ..] => Some(2),
        [b'\r' | b'\n', ..] => Some(1),
        _ => None,
    }
}

/// C's first two phases of translation. Returns the text, and where each of the file's lines starts in it.
fn join_lines(mut rest: &[u8], dialect: Dialect) -> (Vec<u8>, Vec<u32>) {
    let mut text = Vec::with_capacity(rest.len() + 1);
    let mut line_starts = vec![0];
    while let Some(plain) = rest.iter().position(|byte| matches!(byte, b'\n' | b'\r' | b'\\' | b'?')) {
        text.extend(&rest[..plain]);
        rest = &rest[plain..];
        if let Some(length) = line_end(rest) {
            text.push(b'\n');
            line_starts.push(text.len() as u32);
            rest = &rest[length..];
            continue;
        }
        let replaced = match rest {
            [b'?', b'?', last, ..] if dialect == Dialect::OpenCl => trigraph(*last),
            _ => None,
        };
        let byte = replaced.unwrap_or(rest[0]);
        rest = &rest[if replaced.is_some() { 3 } else { 1 }..];
        // Editors leave blanks after the backslash, and other compilers forgive that.
        let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        match line_end(&rest[blanks..]).filter(|_| byte == b'\\') {
            Some(length) => {
                line_starts.push(text.len() as u32);
                rest = &rest[blanks + length..];
            }
            None => text.push(byte),
        }
    }
    text.extend(rest);
    text.push(b'\n');
    (text, line_starts)
}

impl File {
    /// From 0.
    fn line_of(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset - self.start) - 1
    }

    /// Whether it is the front end's own text, such as a predefined macro.
    pub fn is_built_in(&self) -> bool {
        &*self.name == BUILT_IN
    }
}

pub const BUILT_IN: &str = "<built-in>";

impl Sources {
    /// Returns the file's index.
    pub fn add(&mut self, name: &str, text: &[u8], dialect: Dialect, included_at: Option<Position>) -> usize {
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() as u32 + 1);
        let (text, line_starts) = join_lines(text, dialect);
        let renumberings = Vec::new();
        self.files.push(File { name: name.into(), text: text.into(), start, included_at, line_starts, renumberings });
        self.files.len() - 1
    }

    pub fn file(&self, index: usize) -> &File {
        &self.files[index]
    }

    fn index_at(&self, offset: u32) -> usize {
        self.files.partition_point(|file| file.start <= offset) - 1
    }

    pub fn file_at(&self, offset: u32) -> &File {
        &self.files[self.index_at(offset)]
    }

    /// Returns what the positions of the body's tokens get as their `expansion`.
    pub fn add_expansion(&mut self, name: Symbol, call: Position) -> u32 {
        self.expansions.push(Expansion { name, call, root: self.root(call) });
        self.expansions.len() as u32
    }

    pub fn expansion(&self, at: Position) -> Option<Expansion> {
        Some(self.expansions[at.expansion.checked_sub(1)? as usize])
    }

    /// The offset outside all macros.
    pub fn root(&self, at: Position) -> u32 {
        self.expansion(at).map_or(at.offset, |expansion| expansion.root)
    }

    /// The line after the one with `offset` gets this number.
    pub fn renumber(&mut self, offset: u32, number: u32, name: Option<&str>) {
        let name = name.map_or_else(|| self.locate(offset).file.clone(), Rc::from);
        let index = self.index_at(offset);
        let file = &mut self.files[index];
        let from_line = file.line_of(offset) as u32 + 1;
        // A header that is read again would put them out of order.
        if file.renumberings.last().is_none_or(|last| last.from_line < from_line) {
            file.renumberings.push(Renumbering { from_line, number, name });
        }
    }

    pub fn locate(&self, offset: u32) -> Located<'_> {
        let file = self.file_at(offset);
        let line = file.line_of(offset);
        let start = file.line_starts[line];
        let end = file.line_starts.get(line + 1).map_or(file.text.len(), |&next| next as usize);
        let text = file.text[start as usize..end].trim_ascii_end();
        let column = offset - file.start - start + 1;
        let line = line as u32;
        let earlier = file.renumberings.partition_point(|renumbering| renumbering.from_line <= line);
        match file.renumberings[..earlier].last() {
            Some(last) => Located { file: &last.name, line: last.number + (line - last.from_line), column, text },
            None => Located { file: &file.name, line: line + 1, column, text },
        }
    }

    /// Whether a number is written there, rather than worked out from others.
    pub fn starts_with_digit(&self, at: Position) -> bool {
        let file = self.file_at(at.offset);
        file.text.get((at.offset - file.start) as usize).is_some_and(u8::is_ascii_digit)
    }

    pub fn place(&self, at: Position) -> Place {
        let Located { file, line, column, .. } = self.locate(self.root(at));
        Place { file: Some(file.to_string()), ..Place::text(line, column) }
    }
}
