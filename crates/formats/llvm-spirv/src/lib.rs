//! Translates between LLVM IR and SPIR-V for OpenCL. Internal to Lanewise: no stable interface.
//!
//! Towards SPIR-V, `prepare` rewrites the module until every instruction and call has a counterpart, and `to_spirv`
//! writes it. `to_llvm` goes back. Both take the names of built-ins from `table`, and ask `quirks` wherever the
//! output may imitate the Khronos translator.
//!
//! Messages that start with a name such as `RequiresExtension:` are those of the Khronos translator, whose users'
//! scripts look for them.
#![forbid(unsafe_code)]

mod debug_table;
mod enumerants;
mod motion;
mod options;
mod prepare;
mod quirks;
mod switches;
mod table;
mod to_llvm;
mod to_spirv;
mod vector_compute;

pub use options::{Contraction, DebugFormat, Environment, Options};
pub use prepare::regularize;
pub use quirks::Style;
pub use to_llvm::{check_support, specialization_constants, to_llvm};
pub use to_spirv::to_spirv;
