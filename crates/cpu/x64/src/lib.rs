//! Wide `kir` to x86-64 machine code for AVX2 or AVX-512. Internal to Lanewise: no stable interface.
//!
//! Every vector has [`Isa::lanes`] lanes. A lane of up to 32 bits takes 32 bits of one register, with anything in the
//! bits above its width; 64-bit lanes take two registers. A mask is a `k` register, or on AVX2 lanes of all ones.
//!
//! The code follows the System V convention, with integer and pointer parameters only and no result. After them it
//! takes a pointer to [`Code::frame_bytes`] of memory aligned to 64 bytes, so a large kernel cannot overflow a stack.
//! It is position-independent and calls nothing.
#![forbid(unsafe_code)]

mod allocate;
mod disassemble;
mod emit;
mod encode;
mod legalize;
mod machine;
mod opcodes;
mod select;

use lanewise_base::{Result, Trace};
use lanewise_kir::Function;
pub use legalize::legalize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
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
        }
        None
    }

    pub fn lanes(self) -> u8 {
        if self == Isa::Avx512 { 16 } else { 8 }
    }

    pub fn vector_registers(self) -> u32 {
        if self == Isa::Avx512 { 32 } else { 16 }
    }

    fn vector_bytes(self) -> usize {
        4 * usize::from(self.lanes())
    }
}

pub struct Code {
    /// Instructions from the entry at 0, then constants. They must be loaded at a multiple of 64.
    pub bytes: Vec<u8>,
    /// Where the instructions end.
    pub text_bytes: usize,
    pub frame_bytes: u64,
    pub vector_registers: u32,
    /// How many instructions store a register to the frame.
    pub spills: u32,
}

pub fn compile(mut func: Function, isa: Isa) -> Result<Code> {
    let trace = Trace::get();
    legalize(&mut func, isa);
    let program = trace.timed("select", || select::select(&func, isa))?;
    let allocation = trace.timed("allocate", || allocate::allocate(&program, &func.name))?;
    let code = trace.timed("emit", || emit::emit(&program, &allocation));
    if trace.prints("emit") {
        eprintln!("{}", code.assembly());
    }
    Ok(code)
}
