//! The one error type. Bad and unsupported input are diagnostics; only our own bugs panic.

use std::fmt;

use crate::Place;

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The input or the request is wrong.
    Invalid,
    /// The input is right, but Lanewise cannot do it.
    Unsupported,
    /// The input is past a stated limit.
    Limit,
    /// The machine failed us: a file, a missing tool, a device.
    Environment,
}

/// Boxed, so that a `Result` stays small on hot paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: Kind,
    message: String,
    place: Place,
    help: Option<String>,
    report: Option<String>,
}

impl Diagnostic {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), place: Place::default(), help: None, report: None }))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, message)
    }

    /// `what` is a noun phrase, such as "recursive call".
    pub fn unsupported(what: impl Into<String>) -> Self {
        Self::new(Kind::Unsupported, format!("unsupported: {}", what.into()))
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(Kind::Limit, message)
    }

    pub fn environment(message: impl Into<String>) -> Self {
        Self::new(Kind::Environment, message)
    }

    /// For a `name` that no `noun` has. The advice is the likely spelling, or else the choices.
    pub fn unknown<'a>(noun: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
        let nearest = known.iter().map(|other| (distance(other), other)).min();
        let error = Self::invalid(format!("there is no {noun} `{name}`"));
        match nearest {
            Some((edits, other)) if edits <= name.len().div_ceil(4) => error.help(format!("did you mean `{other}`?")),
            Some(_) => error.help(format!("the {noun}s are: {}", known.join(", "))),
            None => error,
        }
    }

    /// Gives the diagnostic a place, unless it has one: the innermost caller knows best.
    pub fn at(mut self, place: Place) -> Self {
        if !self.0.place.is_known() {
            self.0.place = place;
        }
        self
    }

    /// Names the file, unless one is named.
    pub fn in_file(mut self, name: &str) -> Self {
        self.0.place.file.get_or_insert_with(|| name.to_owned());
        self
    }

    pub fn help(mut self, advice: impl Into<String>) -> Self {
        self.0.help = Some(advice.into());
        self
    }

    /// Gives it the text to show in its place: this error with its lines of source, and the others of the same run.
    pub fn with_report(mut self, text: String) -> Self {
        self.0.report = Some(text);
        self
    }

    pub fn report(&self) -> Option<&str> {
        self.0.report.as_deref()
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> &Place {
        &self.0.place
    }

    pub fn advice(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(report) = self.report() {
            return f.write_str(report.trim_end());
        }
        if self.0.place.is_known() {
            write!(f, "{}: ", self.0.place)?;
        }
        write!(f, "error: {}", self.0.message)?;
        match &self.0.help {
            Some(advice) => write!(f, "\nhelp: {advice}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}
