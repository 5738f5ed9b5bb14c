//! Compiles compute kernels and runs them, from Rust.
//!
//! ```
//! use lanewise::{Device, Program, TypedBuffer, arguments};
//!
//! let source = "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }";
//! let scale = Program::from_source(&Device::open_default()?, source, "")?.kernel("scale")?;
//! let numbers = TypedBuffer::from_slice(&[1.0f32, 2.0, 3.0])?;
//! scale.launch(numbers.len(), arguments![&numbers, 10.0f32])?;
//! assert_eq!(numbers.to_vec()?, [10.0, 20.0, 30.0]);
//!
//! numbers.write(1, &[0.5])?;
//! scale.launch(numbers.len(), arguments![&numbers, 2.0f32])?;
//! assert_eq!(numbers.to_vec()?, [20.0, 1.0, 60.0]);
//! # Ok::<(), lanewise::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | run OpenCL C, SPIR-V or LLVM IR | [`Program`] and [`Kernel`], with [`TypedBuffer`], [`Image`] and [`Sampler`] |
//! | run RenderScript | [`Script`], with [`Allocation`] |
//! | write code for any [`Target`] ahead of time, as from a `build.rs` | [`Compiler`] |
//! | define macros, find headers, or choose the checks | [`Options`] |
//! | tell what went wrong, and where | [`Error`] and [`Warning`] |
//!
//! Every access of a kernel is checked: one outside its buffer makes the launch fail, and harms nothing.
//! [`Bounds::Off`] gives that up for speed. A stray access can then corrupt the process, as it can in C.
//!
//! # Cargo features
//!
//! The default feature `cli` gives the `lanewise` command and the drop-in tools. It builds clap, the readers of pictures
//! and `.npy` files, and the Android tools. The library needs none of that, so a program that only uses it can ask for
//! `default-features = false`.
#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod library;

pub use bytemuck;
pub use library::allocation::Allocation;
pub use library::argument::Argument;
pub use library::buffer::{Buffer, TypedBuffer};
pub use library::compiler::{Compiled, Compiler};
pub use library::device::Device;
pub use library::element::{Element, Number};
pub use library::error::{Error, ErrorKind, Place, Result, Warning};
pub use library::image::{Addressing, Filter, Image, Sampler};
pub use library::kernel::{Kernel, Parameter, Range};
pub use library::options::{Bounds, Options, Standard};
pub use library::program::Program;
pub use library::script::{Event, Script};
pub use library::source::Source;
pub use library::target::{Processor, Target, VulkanFeature};
