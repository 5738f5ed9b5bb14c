//! Errors and warnings.

use std::fmt;

use lanewise_base::{Diagnostic, Kind, Log, Position};

/// The result of every call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, and where. `Display` gives the whole message, which for source code has every error with its line.
///
/// ```
/// use lanewise::{Device, ErrorKind, Program};
///
/// let error = Program::from_source(&Device::open("cpu")?, "kernel void k() {\n  x = 1;\n}", "").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Invalid);
/// assert_eq!((error.place().line, error.place().column), (Some(2), Some(3)));
/// # Ok::<(), lanewise::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(pub(crate) Diagnostic);

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input or the call is wrong. An access out of bounds is of this kind.
    Invalid,
    /// The input is right, but Lanewise cannot do it.
    Unsupported,
    /// The input is past a stated limit.
    Limit,
    /// The machine failed: a file, its memory or a device.
    Environment,
}

/// A place in the input, with the parts that are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place<'a> {
    /// The name of the source, or of a header.
    pub file: Option<&'a str>,
    /// In text, from 1.
    pub line: Option<u32>,
    /// In text, from 1, in bytes.
    pub column: Option<u32>,
    /// In bitcode and SPIR-V, in bytes from the start.
    pub offset: Option<u64>,
}

fn place_of(diagnostic: &Diagnostic) -> Place<'_> {
    let place = Place { file: diagnostic.place().file.as_deref(), ..Place::default() };
    match diagnostic.place().position {
        Position::Unknown => place,
        Position::Text { line, column } => Place { line: Some(line), column: (column > 0).then_some(column), ..place },
        Position::Byte(offset) => Place { offset: Some(offset), ..place },
        Position::Word(offset) => Place { offset: Some(4 * offset), ..place },
    }
}

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        match self.0.kind() {
            Kind::Invalid => ErrorKind::Invalid,
            Kind::Unsupported => ErrorKind::Unsupported,
            Kind::Limit => ErrorKind::Limit,
            Kind::Environment => ErrorKind::Environment,
        }
    }

    /// What went wrong first, without the place.
    pub fn message(&self) -> &str {
        self.0.message()
    }

    /// Where that was.
    pub fn place(&self) -> Place<'_> {
        place_of(&self.0)
    }

    /// What may mend it.
    pub fn help(&self) -> Option<&str> {
        self.0.advice()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// As `Display`, since this is what `main` and `unwrap` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl std::error::Error for Error {}

/// Something doubtful in source code that was accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning<'a> {
    /// What is doubtful.
    pub message: &'a str,
    /// Where it is.
    pub place: Place<'a>,
}

pub fn warnings_in(log: &Log) -> Vec<Warning<'_>> {
    log.warnings.iter().map(|warning| Warning { message: warning.message(), place: place_of(warning) }).collect()
}
