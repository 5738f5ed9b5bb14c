//! RenderScript apart from code generation: its dialect of C, the parsing of source, what a script exports, and how a
//! host calls it. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

pub mod abi;
mod classify;
mod debug_types;
mod dialect;

mod exports;
mod object_flow;
pub mod prelude;
mod reflect;
mod reflection;
mod source;

pub use dialect::Dialect;

pub use exports::{Exports, Kernel, KernelSignature, MAX_INPUTS, Reduction};
pub use reflect::HELPER_PREFIX;
pub use reflection::{
    DataType, ForEach, Invokable, Member, ObjectKind, Reduce, Reflection, Scalar, Struct, TypeKind, Variable,
};

pub use source::SourceFile;

/// What clang parses source for: vectors pass unchanged, `long` has 64 bits, and arrays may have variable lengths.
pub const SOURCE_TRIPLE: &str = "wasm64";
