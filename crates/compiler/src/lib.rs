//! From any input to optimised `kir`: clang, input loading, the pipeline and the build cache.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod cache;
mod clang;
mod opencl_c;
mod options;

pub use clang::Clang;
pub use opencl_c::{EXTENSIONS, Source, parse_opencl_c};
pub use options::{Bounds, BuildOptions};
