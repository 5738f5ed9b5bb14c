//! SPIR-V's words, grammar and text forms, and the one writer of modules. It knows no IR.
//!
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod binary;
mod disassemble;
pub mod grammar;
mod specialize;
mod translator_text;
pub mod writer;

pub use binary::{Binary, Instruction, MAGIC, Operand, Walk, from_bytes, push_string, string, string_bytes, to_bytes};
pub use disassemble::disassemble;
pub use specialize::{Misfit, specialize};
pub use translator_text::{from_translator_text, to_translator_text, translator_name};
