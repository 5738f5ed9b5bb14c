//! `kir` to SPIR-V 1.3 for Vulkan 1.1. Internal to Lanewise: no stable interface.
//!
//! Every object in memory is an array of words. An access whose pointer has one root indexes that root's array. Any
//! other pointer is a number that names its object, and an access through it tests each object that it may be, so
//! neither variable pointers nor device addresses are needed. Integers under 32 bits and `f16` live in the low bits of
//! 32-bit integers, and those of 64 bits in two of them. [`Features`] allow more direct forms.
//!
//! There are two interfaces: [`compile_kernels`] follows clspv, and [`compile_script`] follows RSoV.
#![forbid(unsafe_code)]

mod arithmetic;
mod body;
mod features;
mod fences;
mod halves;
mod images;
mod kernels;
mod legalize;
mod long;
mod memory;
mod objects;
mod offset;
mod options;
mod primitive;
mod reflection;
mod script;
mod watch;
mod writer;
mod zeros;

pub use features::Features;
pub use kernels::{compile_kernels, without_reflection};
pub use legalize::legalize;
pub use offset::narrow_offset;
pub use options::{Driver, Options, SpecialValues};
pub use reflection::{EntryPoint, ImageUse, LaunchValue, Place, Shader, WORK_DIM_SPEC_ID};
pub use script::{
    ALLOCATION_SIZE, Cell, CellType, Member, Script, ScriptInterface, ScriptKernel, ScriptParam, compile_script,
    script_binding,
};
pub use spirv::Capability;
pub use watch::LoopWatch;
