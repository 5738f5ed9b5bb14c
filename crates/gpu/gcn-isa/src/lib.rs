//! AMD GPU instructions of generations 6 to 12: tables, encoding, decoding and assembly text.
//! Internal to Lanewise: no stable interface.
//!
//! An [`Op`] has one name on all generations (that of generation 9, where it exists there), and the table gives its
//! opcode and spelling on each. This crate knows how an instruction is written, and nothing of what it does.
#![forbid(unsafe_code)]

mod check;
mod codec;
mod feature;
mod generation;
mod inst;
mod matrix;
mod op;
mod print;
mod processor;
mod table;
#[cfg(test)]
mod tests;
mod waits;

pub use codec::Decoded;
pub use feature::Feature;
pub use generation::{ByGeneration, Generation, ranks};
pub use inst::{Flags, Form, Inst, Operand};
pub use matrix::{Element, MatrixShape};
pub use op::{Format, Kind, Signature};
pub use print::{IMAGE_DIMENSIONS, Syntax};
pub use processor::{Isa, Processor, Traits};
pub use table::Op;
pub use waits::Waits;
