//! RenderScript apart from code generation: its API, the parsing of source, what a script exports, and how a
//! host calls it. Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

pub mod abi;
mod api;
mod classify;
mod declared;
mod exports;
mod object_flow;
mod pragmas;
mod reflect;
mod reflection;
mod source;
mod stored_debug_types;

pub use api::{graphics_refusal, is_graphics};
pub use exports::{Exports, Kernel, KernelSignature, MAX_INPUTS, Reduction};
pub use lanewise_c::SCRIPT_TRIPLE as SOURCE_TRIPLE;
pub use reflect::HELPER_PREFIX;
pub use reflection::{
    DataType, ForEach, Invokable, Member, ObjectKind, Reduce, Reflection, Scalar, Struct, TypeKind, Variable,
};
pub use source::SourceFile;
