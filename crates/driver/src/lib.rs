//! From any input to optimised `kir`: clang, input loading, the pipeline and the build cache.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

pub mod amdgcn;
mod bounds;
mod cache;
mod clang;
mod cpu;
mod depfile;
mod driver_object;
mod float_mode;
mod input;
mod library;
mod opencl_c;
mod options;
mod pipeline;
mod pointer_size;
mod rsov;
pub mod script;
mod target;
mod usage;
mod vulkan;

pub use bounds::FAULT_BUFFER_BYTES;
pub use clang::Clang;
pub use cpu::{CpuCode, Processor, Statistics, compile_for_cpu};
pub use depfile::depfile;
pub use driver_object::DriverObject;
pub use input::{Format, Input, read_ir};
pub use lanewise_vulkan::ScriptInterface;
pub use library::{Library, empty_object, group_for, host_constants, link};
pub use opencl_c::{EXTENSIONS, Source, parse_opencl_c};
pub use options::{Bounds, BuildOptions};
pub use pipeline::{Kernel, kernels, optimize};
pub use rsov::compile_script_for_vulkan;
pub use target::{Compiled, Request, Target};
pub use usage::Usage;
pub use vulkan::compile_for_vulkan;
