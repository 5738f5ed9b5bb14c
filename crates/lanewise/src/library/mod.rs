//! The crate's public types. The other folders are the command's.

pub mod allocation;
pub mod argument;
pub mod buffer;
pub mod compiler;
pub mod device;
pub mod element;
pub mod error;
pub mod image;
pub mod kernel;
pub mod options;
pub mod program;
pub mod script;
pub mod source;
pub mod target;

use lanewise_base::Diagnostic;

use crate::{Error, Result};

fn invalid(message: impl Into<String>) -> Error {
    Error(Diagnostic::invalid(message))
}

/// One to three numbers as three.
fn padded(given: &[usize], filling: usize) -> Result<[usize; 3]> {
    if !(1..=3).contains(&given.len()) {
        return Err(invalid(format!("there can be one to three dimensions, not {}", given.len())));
    }
    Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(filling)))
}
