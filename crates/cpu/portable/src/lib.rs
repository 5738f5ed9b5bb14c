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
use lanewise_kir::Function;
use lanewise_machine::{Callees, Code, Generator};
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

impl Generator for Isa {
    fn legalize(&self, func: &mut Function) {
        legalize(func, *self);
    }

    fn kernel(&self, entry: Function, _: &Callees) -> Result<Code> {
        let code = generate(entry, *self, Slots::InFrame, false)?.0;
        match code.relocations.is_empty() {
            true => Ok(code),
            false => Err(lanewise_base::Diagnostic::unsupported("a call in a kernel for AArch64")),
        }
    }

    fn function(&self, func: Function) -> Result<Code> {
        Ok(generate(func, *self, Slots::OnStack, false)?.0)
    }

    /// There is no decoder: [`listing`] gives the instructions.
    fn assembly(&self, _: &Code) -> String {
        String::new()
    }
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
