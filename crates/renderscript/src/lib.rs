//! RenderScript apart from code generation: its dialect of C, what a script exports, how a host calls it, and the
//! functions through which Android's driver runs its kernels. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

pub mod abi;
mod expand;
mod exports;
mod reflection;

pub use expand::expand_kernels;
pub use exports::{Exports, Kernel, KernelSignature, MAX_INPUTS, Reduction};
pub use reflection::{
    DataType, ForEach, Invokable, Member, ObjectKind, Reduce, Reflection, Scalar, Struct, TypeKind, Variable,
};
