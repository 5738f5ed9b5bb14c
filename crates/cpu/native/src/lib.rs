//! CPU code as a host takes it: the processors, the entry that sets the floating-point mode, and shared objects with
//! their C headers. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod dispatch;
mod float_mode;
mod header;
mod object;
mod processor;
mod shared_object;

use lanewise_vectorize::Remark;

pub use float_mode::with_float_mode_entry;
pub use header::{LAUNCH_HEADER, c_header, identifier};
pub use object::{Defined, Definition, define, empty_object, link, refuse_vast_variable};
pub use processor::Processor;
pub use shared_object::{
    CompiledKernel, code_symbol, group_for, refuse_what_needs_a_runtime, runs_symbol, shared_object,
};

/// Called as `lanewise_vectorize::abi` says, with a pointer to the code's frame after the three parameters.
pub struct CpuCode {
    /// From the entry at 0. They must be loaded at a multiple of 64.
    pub bytes: Vec<u8>,
    /// The frame is aligned to 64 bytes.
    pub frame_bytes: u64,
    pub statistics: Statistics,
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
