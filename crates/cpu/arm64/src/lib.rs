//! Wide `kir` to AArch64 machine code for ARMv8.0. Internal to Lanewise: no stable interface.
//!
//! A vector has four lanes, or is packed. A lane of up to 32 bits takes 32 bits of one register, with anything in
//! the bits above its width; 64-bit lanes take two registers. A mask has lanes of all ones. A single `i1` is 0 or 1,
//! and any other single integer has anything above its width.
//!
//! | Module | Job |
//! |---|---|
//! | `prepare` | legalises, unrolls very short loops, and gives loops pointers that step |
//! | [`patterns`], `select` | finds what NEON does in one instruction, and picks instructions |
//! | `arrange` | takes constants and factors out of loops, and orders crowded blocks to need fewer registers |
//! | `emit` | pairs accesses, orders instructions for cores that run them in order, and encodes them |
//! | [`isa`] | the table of instructions, and the disassembler |
#![forbid(unsafe_code)]

mod arrange;
mod emit;
mod inst;
pub mod isa;
pub mod patterns;
mod prepare;
mod registers;
mod select;

use lanewise_base::Result;
use lanewise_kir::Function;
use lanewise_machine::{Allocated, BackEnd, Code, Convention, Program, Registers};

const LANES: u8 = 4;
const VECTOR_BYTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Arm64;

impl BackEnd for Arm64 {
    type Inst = inst::Inst;

    fn legalize(&self, func: &mut Function) {
        prepare::prepare(func);
    }

    fn select(&self, func: &Function, convention: Convention) -> Result<Program<Self::Inst>> {
        let (mut program, numbers) = select::select(func, convention)?;
        arrange::arrange(&mut program, func, &numbers);
        Ok(program)
    }

    fn registers(&self) -> Registers {
        registers::allocatable()
    }

    fn emit(&self, allocated: &Allocated<Self::Inst>) -> Result<Code> {
        emit::emit(allocated)
    }

    fn aim_call(&self, bytes: &mut [u8], distance: i64) {
        let call = isa::opcodes::BL.reaching(distance / 4).expect("linked code is smaller than a call's reach");
        bytes[..4].copy_from_slice(&call.bits.to_le_bytes());
    }

    fn assembly(&self, code: &Code) -> String {
        code.texts.iter().map(|text| isa::disassemble(&code.bytes[text.clone()], text.start)).collect()
    }
}
