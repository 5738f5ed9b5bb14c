//! Diagnostics, source places and pass tracing. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod diagnostic;
mod span;
mod trace;

pub use diagnostic::{Diagnostic, Kind, Result};
pub use span::{Place, Position, SourceFiles, Span};
pub use trace::Trace;
