//! Source code to LLVM text, through an installed clang that only parses. Its output is cached on disk.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod arguments;
mod cache;
mod clang;
mod depfile;
mod opencl_c;

pub use arguments::{LENIENCE, SourceOptions, as_operand, joined};
pub use cache::Job;
pub use clang::Clang;
pub use depfile::depfile;
pub use opencl_c::{EXTENSIONS, Source, headers_of_opencl_c, parse_opencl_c};
