//! `kir` to x86-64 machine code for SSE4.2, AVX2 or AVX-512. Internal to Lanewise: no stable interface.
//!
//! Every vector that is not packed has [`Isa::lanes`] lanes. A lane of up to 32 bits takes 32 bits of one register,
//! with anything in the bits above its width; 64-bit lanes take two registers. A mask is a `k` register on AVX-512, and
//! else lanes of all ones. The platform's convention is System V's.
#![forbid(unsafe_code)]

mod chains;
mod disassemble;
mod emit;
mod encode;
mod inst;
mod legalize;
mod opcodes;
mod select;

use lanewise_base::Result;
use lanewise_kir::Function;
use lanewise_machine::{Allocated, BackEnd, Code, Convention, Program, Registers, register_set};
use regalloc2::PRegSet;

use crate::inst::{CALLEE_SAVED, FRAME, GPR, Inst, MASK, RSP, VECTOR};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// x86-64-v2
    Sse42,
    /// x86-64-v3
    Avx2,
    /// x86-64-v4
    Avx512,
}

impl Isa {
    /// The widest that this processor runs.
    pub fn of_host() -> Option<Isa> {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt") {
                let is_wide = has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
                return Some(if is_wide { Isa::Avx512 } else { Isa::Avx2 });
            }
            if has!("sse4.2" "popcnt") {
                return Some(Isa::Sse42);
            }
        }
        None
    }

    pub fn lanes(self) -> u8 {
        4 << self as u8
    }

    pub fn vector_registers(self) -> u32 {
        if self == Isa::Avx512 { 32 } else { 16 }
    }

    fn vector_bytes(self) -> usize {
        4 * usize::from(self.lanes())
    }

    fn registers(self) -> Registers {
        let masks = if self == Isa::Avx512 { 8 } else { 0 };
        let saved = CALLEE_SAVED.into_iter().filter(|&number| number != FRAME);
        Registers {
            preferred: [
                register_set(GPR, (0..16).filter(|number| *number != RSP && !CALLEE_SAVED.contains(number))),
                register_set(MASK, 1..masks),
                register_set(VECTOR, 0..self.vector_registers() as u8),
            ],
            others: [register_set(GPR, saved), PRegSet::empty(), PRegSet::empty()],
        }
    }
}

#[derive(Clone, Copy)]
pub struct X64 {
    pub isa: Isa,
    /// Picks what is fastest on AMD's Zen, where that differs.
    pub for_zen: bool,
}

impl BackEnd for X64 {
    type Inst = Inst;

    fn legalize(&self, func: &mut Function) {
        legalize::legalize(func, self.isa);
    }

    fn select(&self, func: &Function, convention: Convention) -> Result<Program<Inst>> {
        select::select(func, convention, *self)
    }

    fn registers(&self) -> Registers {
        self.isa.registers()
    }

    fn emit(&self, allocated: &Allocated<Inst>) -> Result<Code> {
        Ok(emit::emit(allocated, self.isa))
    }

    fn aim_call(&self, bytes: &mut [u8], distance: i64) {
        bytes[..4].copy_from_slice(&(distance as i32 - 4).to_le_bytes());
    }

    fn assembly(&self, code: &Code) -> String {
        disassemble::assembly(code)
    }
}
