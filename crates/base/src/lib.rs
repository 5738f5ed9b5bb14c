//! Diagnostics, source places, text decoding and pass tracing. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod diagnostic;
mod log;
mod span;
mod text;
mod trace;

pub use diagnostic::{Diagnostic, Kind, Result};
pub use log::Log;
pub use span::{Place, Position, SourceFiles, Span};
pub use text::decode_text;
pub use trace::Trace;
