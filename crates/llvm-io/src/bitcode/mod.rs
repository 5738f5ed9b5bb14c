//! LLVM bitcode.

pub mod wrapper;
