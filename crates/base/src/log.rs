//! The warnings about input that was accepted.

use crate::Diagnostic;

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// As it is shown, with the lines of source.
    pub text: String,
    pub warnings: Vec<Diagnostic>,
}

impl Log {
    pub fn append(&mut self, other: &Log) {
        self.text.push_str(&other.text);
        self.warnings.extend_from_slice(&other.warnings);
    }
}
