//! `kir` to ARMv7-A machine code: A32 with VFPv3-D32 and NEON, and so no division of integers and no fused products.
//! Internal to Lanewise: no stable interface.
//!
//! Memory keeps its layout, so a 64-bit pointer takes 8 bytes, and an access uses its low word. Every 64-bit integer
//! or pointer becomes two values of 32 bits, and the high ones that nothing needs are dropped.
//!
//! A vector has [`LANES`] lanes or is packed, and takes one `q` register, or two for doubles. A narrower lane has
//! anything above its width, and a mask has lanes of all ones. A single float is the first lane of a register. NEON
//! flushes denormals, so it computes floats only where an instruction is `RELAXED`; VFP does the rest, lane by lane.
//! Calls pass floats in general registers, as `softfp` does.
#![forbid(unsafe_code)]

mod constants;
mod emit;
mod inst;
pub mod isa;
mod prepare;
mod select;

use lanewise_base::Result;
use lanewise_kir::Function;
use lanewise_machine::{Allocated, BackEnd, Code, Convention, Program, Registers, register_set};
use regalloc2::PRegSet;

use crate::inst::{GENERAL, Inst, LR, VECTOR};

pub const LANES: u8 = 4;
const VECTOR_BYTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Arm32;

impl BackEnd for Arm32 {
    type Inst = Inst;

    fn legalize(&self, func: &mut Function) {
        prepare::prepare(func);
    }

    fn select(&self, func: &Function, convention: Convention) -> Result<Program<Inst>> {
        select::select(func, convention)
    }

    fn registers(&self) -> Registers {
        Registers {
            preferred: [
                register_set(GENERAL, (0..4).chain([LR])),
                PRegSet::empty(),
                register_set(VECTOR, (0..4).chain(8..16)),
            ],
            others: [register_set(GENERAL, 4..11), PRegSet::empty(), register_set(VECTOR, 4..8)],
        }
    }

    fn emit(&self, allocated: &Allocated<Inst>) -> Result<Code> {
        emit::emit(allocated)
    }

    fn aim_call(&self, bytes: &mut [u8], distance: i64) {
        bytes[..4].copy_from_slice(&isa::opcodes::BL.reaching(distance).bits.to_le_bytes());
    }

    fn assembly(&self, code: &Code) -> String {
        code.texts.iter().map(|text| isa::disassemble(&code.bytes[text.clone()], text.start)).collect()
    }
}
