//! Errors and warnings: how they are gathered, and how they are shown.

use std::fmt::Write;

use lanewise_base::{Diagnostic, Kind, Log};

use crate::limits;
use crate::options::Warnings;
use crate::sources::{Located, Position, Sources};
use crate::token::Names;

/// How much of a long line is shown on each side of the mark.
const CONTEXT_BYTES: usize = 100;
/// Of a longer chain of macros, the middle is left out.
const MACROS_SHOWN: usize = 6;

/// An error that has been reported. Who catches it skips ahead, and goes on.
#[derive(Debug)]
pub struct Failed;

pub type Outcome<T> = Result<T, Failed>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    Error,
    Warning,
}

struct Message {
    severity: Severity,
    at: Position,
    diagnostic: Diagnostic,
    note: Option<(Position, &'static str)>,
}

pub struct Messages {
    list: Vec<Message>,
    errors: usize,
    pub warnings: Warnings,
    is_stopped: bool,
}

/// The known name that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = (name.len() / 3).min(3);
    let is_near = |other: &&str| other.len().abs_diff(name.len()) <= allowed && *other != name && name.len() < 100;
    let lowercase = name.to_lowercase();
    let distance = |other: &str| strsim::osa_distance(&lowercase, &other.to_lowercase());
    let (edits, other) = known.filter(is_near).map(|other| (distance(other), other)).min()?;
    (edits <= allowed).then_some(other)
}

/// Adds the advice that there is.
pub fn suggesting(error: Diagnostic, spelling: Option<&str>) -> Diagnostic {
    match spelling {
        Some(spelling) => error.help(format!("did you mean `{spelling}`?")),
        None => error,
    }
}

impl Messages {
    pub fn new(warnings: Warnings) -> Messages {
        Messages { list: Vec::new(), errors: 0, warnings, is_stopped: false }
    }

    /// After a limit, a missing header or too many errors, nothing more is read or reported.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    pub fn stop(&mut self) {
        self.is_stopped = true;
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn report(&mut self, at: Position, diagnostic: Diagnostic) -> Failed {
        if !self.is_stopped {
            self.errors += 1;
            self.is_stopped = diagnostic.kind() == Kind::Limit || self.errors == limits::ERRORS;
            self.list.push(Message { severity: Severity::Error, at, diagnostic, note: None });
        }
        Failed
    }

    pub fn error(&mut self, at: Position, message: impl Into<String>) -> Failed {
        self.report(at, Diagnostic::invalid(message))
    }

    /// An error that also points to an earlier place.
    pub fn conflict(&mut self, at: Position, message: String, earlier: Position) -> Failed {
        let index = self.list.len();
        self.error(at, message);
        if let Some(added) = self.list.get_mut(index) {
            added.note = Some((earlier, "the earlier one is here"));
        }
        Failed
    }

    pub fn warn(&mut self, at: Position, message: impl Into<String>) {
        match self.warnings {
            Warnings::Errors => _ = self.report(at, Diagnostic::invalid(message).help("`-Werror` makes this an error")),
            Warnings::Shown if !self.is_stopped && self.list.len() < limits::WARNINGS => {
                let diagnostic = Diagnostic::invalid(message);
                self.list.push(Message { severity: Severity::Warning, at, diagnostic, note: None });
            }
            _ => {}
        }
    }

    /// Returns the warnings. If there are errors, it returns the first, with every message as its report.
    pub fn finish(self, sources: &Sources, names: &Names) -> Result<Log, Diagnostic> {
        let mut text = String::new();
        self.list.iter().for_each(|message| message.show(&mut text, sources, names));
        if self.errors == limits::ERRORS {
            _ = writeln!(text, "note: stopped after {} errors", limits::ERRORS);
        }
        let placed = |message: &Message| message.diagnostic.clone().at(sources.place(message.at));
        match self.list.iter().find(|message| message.severity == Severity::Error) {
            Some(first) => Err(placed(first).with_report(text)),
            None => Ok(Log { text, warnings: self.list.iter().map(placed).collect() }),
        }
    }
}

impl Message {
    fn show(&self, out: &mut String, sources: &Sources, names: &Names) {
        let root = sources.root(self.at);
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        show_line(out, sources.locate(root), severity, self.diagnostic.message());

        let outward = |at: &Position| sources.expansion(*at).map(|expansion| expansion.call);
        let is_written = |at: &Position| at.expansion != 0 && !sources.file_at(at.offset).is_built_in();
        let bodies: Vec<Position> = std::iter::successors(Some(self.at), outward).filter(is_written).collect();
        for (index, &at) in bodies.iter().enumerate().rev() {
            if index < MACROS_SHOWN / 2 || bodies.len() - index <= MACROS_SHOWN / 2 {
                let name = sources.expansion(at).map_or("", |expansion| names.text(expansion.name));
                show_line(out, sources.locate(at.offset), "note", &format!("in the macro `{name}`"));
            }
        }

        let includer = |at: &Position| sources.file_at(at.offset).included_at;
        for at in std::iter::successors(sources.file_at(root).included_at, includer).take(MACROS_SHOWN) {
            let Located { file, line, .. } = sources.locate(at.offset);
            _ = writeln!(out, "{file}:{line}: note: included from here");
        }
        if let Some((at, note)) = self.note {
            show_line(out, sources.locate(sources.root(at)), "note", note);
        }
        if let Some(advice) = self.diagnostic.advice() {
            _ = writeln!(out, "help: {advice}");
        }
    }
}

/// Control characters would act on the user's terminal.
fn printable(text: &[u8]) -> String {
    String::from_utf8_lossy(text).replace('\t', "    ").replace(char::is_control, " ")
}

fn show_line(out: &mut String, Located { file, line, column, text }: Located, severity: &str, message: &str) {
    _ = writeln!(out, "{file}:{line}:{column}: {severity}: {:.1000}", printable(message.as_bytes()));
    let mark = (column as usize - 1).min(text.len());
    let before = printable(&text[mark.saturating_sub(CONTEXT_BYTES)..mark]);
    let after = printable(&text[mark..text.len().min(mark + CONTEXT_BYTES)]);
    let word = after.chars().take_while(|&letter| letter.is_alphanumeric() || letter == '_').count();
    let margin = " ".repeat(line.to_string().len());
    _ = writeln!(out, "{line} | {before}{after}");
    _ = writeln!(out, "{margin} | {}{}", " ".repeat(before.chars().count()), "^".repeat(word.max(1)));
}
