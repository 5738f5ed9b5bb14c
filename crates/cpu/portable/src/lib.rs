//! `kir` to machine code for AArch64 and x86-64-v2, through Cranelift. Internal to Lanewise: no stable interface.
//!
//! Every vector has [`LANES`] lanes. A lane of up to 32 bits takes 32 bits of one register, zero-extended, and a mask's
//! lanes are all ones or zeros; 64-bit lanes take two registers. Cranelift only selects instructions and gives them
//! registers: its optimiser is off. The code follows the platform's C convention and is position-independent.
#![forbid(unsafe_code)]

#[cfg(feature = "cranelift")]
mod cranelift;
mod legalize;

use lanewise_base::Result;
use lanewise_kir::{FuncId, Function, GlobalId};
pub use legalize::legalize;

#[cfg(feature = "cranelift")]
use cranelift::generate;

pub const LANES: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// x86-64-v2
    Sse42,
    /// AArch64
    Neon,
}

impl Isa {
    pub fn vector_registers(self) -> u32 {
        if self == Isa::Neon { 32 } else { 16 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slots {
    OnStack,
    /// In [`Code::frame_bytes`] of memory aligned to 64 bytes, whose address follows the function's own parameters.
    InFrame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Function(FuncId),
    Global(GlobalId),
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    /// ELF's `R_*` number.
    pub kind: u32,
    pub target: Symbol,
    pub addend: i64,
}

pub struct Code {
    /// From the entry at 0. They must be loaded at a multiple of 16.
    pub bytes: Vec<u8>,
    pub frame_bytes: u64,
    /// For direct calls and the addresses of globals. Vectorised kernels have neither.
    pub relocations: Vec<Relocation>,
}

pub fn compile(func: Function, isa: Isa, slots: Slots) -> Result<Code> {
    generate(func, isa, slots, false).map(|(code, _)| code)
}

/// Cranelift's listing of the instructions that [`compile`] gives.
pub fn listing(func: Function, isa: Isa, slots: Slots) -> Result<String> {
    generate(func, isa, slots, true).map(|(_, text)| text)
}

#[cfg(not(feature = "cranelift"))]
fn generate(_: Function, _: Isa, _: Slots, _: bool) -> Result<(Code, String)> {
    let error = lanewise_base::Diagnostic::unsupported("code for AArch64 or x86-64-v2 in this build");
    Err(error.help("build Lanewise with its Cargo feature `portable`"))
}
