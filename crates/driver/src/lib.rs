//! The passes of each target, in order. The passes themselves live elsewhere, and a back end has its own list of those
//! that work on its machine code. Internal to Lanewise: no stable interface.
//!
//! | Module | From | To |
//! |---|---|---|
//! | `kernels` | LLVM modules | a kernel each, and that optimised: what all targets share |
//! | `script` | a script | a kernel for each of its parts |
//! | `cpu` | kernels | machine code, shared objects, and objects for Android's driver |
//! | `vulkan` | kernels or a script | a Vulkan module |
//! | `amdgcn` | a kernel or an LLVM module | AMD GPU code |
//! | `target` | an input | the files of `lanewise compile` |
#![forbid(unsafe_code)]

mod amdgcn;
mod cpu;
mod kernels;
mod options;
mod script;
mod target;
mod vulkan;

pub use amdgcn::{compile_kernel_for_amdgcn, compile_module_for_amdgcn, compile_native_for_amdgcn};
pub use cpu::{compile_for_android_driver, compile_for_cpu};
pub use kernels::{Abilities, kernel_from_kir, kernels, kernels_for, optimize_in_place, optimized, with_subgroups};
pub use lanewise_amd_entries::uses_amd_intrinsics;
pub use options::{BuildOptions, split_options};
pub use script::{SCRIPT_ASSUMPTIONS, lower_script, script_entry};
pub use target::{Compiled, Request, Target};
pub use vulkan::{
    ScriptModule, VULKAN_SUBGROUP_WIDTH, compile_kernels_for_vulkan, compile_script_for_rsov, compile_script_for_vulkan,
};
