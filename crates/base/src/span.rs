//! Where something is in the user's input.

use std::fmt;

/// A compact source position for side tables. `file` indexes a [`SourceFiles`]; line 0 means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

impl Span {
    pub const UNKNOWN: Span = Span { file: 0, line: 0, column: 0 };

    pub fn is_known(self) -> bool {
        self.line != 0
    }
}

/// The names of the files that a module's spans point into.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceFiles(Vec<String>);

impl SourceFiles {
    pub fn intern(&mut self, name: &str) -> u32 {
        let index = self.0.iter().position(|known| known == name).unwrap_or_else(|| {
            self.0.push(name.to_owned());
            self.0.len() - 1
        });
        index as u32
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    pub fn place(&self, span: Span) -> Place {
        if !span.is_known() {
            return Place::default();
        }
        Place { file: self.0.get(span.file as usize).cloned(), ..Place::text(span.line, span.column) }
    }
}

/// A position inside one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Position {
    #[default]
    Unknown,
    /// Both count from 1; column 0 means the whole line.
    Text {
        line: u32,
        column: u32,
    },
    Byte(u64),
    Word(u64),
}

/// A position that can be shown without any table. A part that is missing is filled in further up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub file: Option<String>,
    pub position: Position,
}

impl Place {
    pub fn text(line: u32, column: u32) -> Place {
        Place { file: None, position: Position::Text { line, column } }
    }

    pub fn byte(offset: u64) -> Place {
        Place { file: None, position: Position::Byte(offset) }
    }

    pub fn word(offset: u64) -> Place {
        Place { file: None, position: Position::Word(offset) }
    }

    pub fn is_known(&self) -> bool {
        self.file.is_some() || self.position != Position::Unknown
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file.as_deref().unwrap_or("<input>"))?;
        match self.position {
            Position::Unknown => Ok(()),
            Position::Text { line, column: 0 } => write!(f, ":{line}"),
            Position::Text { line, column } => write!(f, ":{line}:{column}"),
            Position::Byte(offset) => write!(f, ": byte {offset}"),
            Position::Word(offset) => write!(f, ": word {offset}"),
        }
    }
}
