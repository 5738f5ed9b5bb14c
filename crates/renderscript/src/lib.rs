//! What a RenderScript module exports, and the functions through which Android's driver runs its kernels.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod expand;
mod exports;

pub use expand::expand_kernels;
pub use exports::{Exports, Kernel, KernelSignature, MAX_INPUTS, Reduction};
