//! From an optimised kernel to x86-64 code that runs boxes of work-items.

use lanewise_base::{Result, Trace};
use lanewise_simd::{Assumptions, Remark, Target};
use lanewise_x64::{Code, Isa};

use crate::Kernel;

/// Called as `lanewise_simd::abi` says, with a pointer to the code's frame after the three parameters.
pub struct CpuCode {
    pub code: Code,
    pub by_group: bool,
    pub scratch_bytes: u64,
    pub gang: u32,
    pub remarks: Vec<Remark>,
}

pub fn compile_for_cpu(kernel: &Kernel, isa: Isa, assumed: &Assumptions) -> Result<CpuCode> {
    let target = Target { lanes: isa.lanes(), registers: isa.vector_registers(), mask_registers: isa == Isa::Avx512 };
    let (func, module) = (kernel.function(), &kernel.module);
    let wide = Trace::get().timed("vectorize", || lanewise_simd::vectorize(func, module, target, assumed))?;
    let code = Trace::get().timed("x64", || lanewise_x64::compile(wide.func, isa));
    let code = code.map_err(|error| error.at(module.place(func.span)))?;
    Ok(CpuCode {
        code,
        by_group: wide.by_group,
        scratch_bytes: wide.scratch_bytes,
        gang: wide.gang,
        remarks: wide.remarks,
    })
}
