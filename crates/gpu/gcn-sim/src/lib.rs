//! Runs the kernels of an AMD HSA code object. Internal to Lanewise: no stable interface.
//!
//! The simulator shares its encodings with the back end, and nothing else. It is stricter than hardware: reading a
//! result before its `s_waitcnt`, a hazard without its wait states, an access out of bounds and a register beyond the
//! descriptor's count are errors. Images, exports, interpolation and typed buffers are not simulated.
#![forbid(unsafe_code)]

mod access;
mod code_object;
mod float;
mod hazards;
mod launch;
mod matrix;
mod memory;
mod operations;
mod rules;
mod scalar;
mod vector;
mod waits;
mod wave;

pub use code_object::{CodeObject, Kernel, Parameter};
pub use launch::{Argument, Launch};
pub use memory::Region;

/// Why an instruction could not run. The launch adds where.
type Fault = String;
type Outcome<T = ()> = Result<T, Fault>;
