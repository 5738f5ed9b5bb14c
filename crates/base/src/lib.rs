//! Diagnostics, source places, text decoding and pass tracing. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod diagnostic;
mod span;
mod text;
mod trace;

pub use diagnostic::{Diagnostic, Kind, Result};
pub use span::{Place, Position, SourceFiles, Span};
pub use text::decode_text;
pub use trace::Trace;
