//! From an optimised kernel to machine code that runs boxes of work-items.

use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_portable::{self as portable, Slots};
use lanewise_vectorize::{Assumptions, Remark, Target, Vectorized};
use lanewise_x64 as x64;

use crate::{Kernel, float_mode};

/// The levels of x86-64 are in order, and each runs the code of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Processor {
    X86V2,
    X86V3,
    X86V4,
    AArch64,
}

enum BackEnd {
    X64(x64::Isa),
    Portable(portable::Isa),
}

impl Processor {
    pub const ALL: [Processor; 4] = [Self::X86V2, Self::X86V3, Self::X86V4, Self::AArch64];

    pub fn name(self) -> &'static str {
        ["x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"][self as usize]
    }

    /// What its vector instructions are called.
    pub fn extension(self) -> &'static str {
        ["SSE4.2", "AVX2", "AVX-512", "NEON"][self as usize]
    }

    pub fn from_name(name: &str) -> Result<Processor> {
        let found = Self::ALL.into_iter().find(|known| known.name() == name);
        found.ok_or_else(|| Diagnostic::unknown("processor", name, Self::ALL.map(Self::name)))
    }

    /// The widest that this machine runs.
    pub fn of_host() -> Option<Processor> {
        #[cfg(target_arch = "x86_64")]
        let least = (is_x86_feature_detected!("sse4.2") && is_x86_feature_detected!("popcnt")).then_some(Self::X86V2);
        #[cfg(not(target_arch = "x86_64"))]
        let least = cfg!(target_arch = "aarch64").then_some(Self::AArch64);
        x64::Isa::of_host().map(|isa| if isa == x64::Isa::Avx512 { Self::X86V4 } else { Self::X86V3 }).or(least)
    }

    pub fn runs_on_host(self) -> bool {
        Self::of_host().is_some_and(|host| self == host || (self < host && host != Self::AArch64))
    }

    fn back_end(self) -> BackEnd {
        match self {
            Self::X86V2 => BackEnd::Portable(portable::Isa::Sse42),
            Self::X86V3 => BackEnd::X64(x64::Isa::Avx2),
            Self::X86V4 => BackEnd::X64(x64::Isa::Avx512),
            Self::AArch64 => BackEnd::Portable(portable::Isa::Neon),
        }
    }

    pub fn vectors(self) -> Target {
        let (lanes, registers) = match self.back_end() {
            BackEnd::X64(isa) => (isa.lanes(), isa.vector_registers()),
            BackEnd::Portable(isa) => (portable::LANES, isa.vector_registers()),
        };
        Target { lanes, registers, mask_registers: self == Self::X86V4 }
    }
}

/// Called as `lanewise_vectorize::abi` says, with a pointer to the code's frame after the three parameters.
pub struct CpuCode {
    /// From the entry at 0. They must be loaded at a multiple of 64.
    pub bytes: Vec<u8>,
    /// The frame is aligned to 64 bytes.
    pub frame_bytes: u64,
    /// Cranelift does not tell.
    pub statistics: Option<Statistics>,
    pub by_group: bool,
    pub lane_axis: u8,
    pub scratch_bytes: u64,
    pub gang: u32,
    pub remarks: Vec<Remark>,
}

pub struct Statistics {
    pub vector_registers: u32,
    pub spills: u32,
    pub text_bytes: usize,
}

fn vectorize(kernel: &Kernel, processor: Processor, assumed: &Assumptions) -> Result<Vectorized> {
    let (func, module) = (kernel.function(), &kernel.module);
    Trace::get().timed("vectorize", || lanewise_vectorize::vectorize(func, module, processor.vectors(), assumed))
}

pub fn compile_for_cpu(kernel: &Kernel, processor: Processor, assumed: &Assumptions) -> Result<CpuCode> {
    let Vectorized { func, by_group, lane_axis, scratch_bytes, gang, remarks } = vectorize(kernel, processor, assumed)?;
    let code = match processor.back_end() {
        BackEnd::X64(isa) => Trace::get().timed("x64", || x64::compile(func, isa)).map(|code| {
            let x64::Code { bytes, frame_bytes, vector_registers, spills, text_bytes } = code;
            (bytes, frame_bytes, Some(Statistics { vector_registers, spills, text_bytes }))
        }),
        BackEnd::Portable(isa) => portable::compile(func, isa, Slots::InFrame).map(|x| (x.bytes, x.frame_bytes, None)),
    };
    let (bytes, frame_bytes, statistics) =
        code.map_err(|error| error.at(kernel.module.place(kernel.function().span)))?;
    let bytes = float_mode::with_entry(processor, &bytes);
    Ok(CpuCode { bytes, frame_bytes, statistics, by_group, lane_axis, scratch_bytes, gang, remarks })
}

/// The instructions that [`compile_for_cpu`] gives, without the entry that sets the floating-point mode.
pub fn cpu_assembly(kernel: &Kernel, processor: Processor, assumed: &Assumptions) -> Result<String> {
    let func = vectorize(kernel, processor, assumed)?.func;
    match processor.back_end() {
        BackEnd::X64(isa) => x64::compile(func, isa).map(|code| code.assembly()),
        BackEnd::Portable(isa) => portable::listing(func, isa, Slots::InFrame),
    }
}
