//! Compiles compute kernels and runs them, from Rust.
//!
//! A [`Program`] is OpenCL C, LLVM IR or SPIR-V, built for one [`Device`]. Every access
//! of a kernel is checked: one outside its buffer makes the launch fail, and harms nothing. The build option
//! `-lanewise-bounds=off` gives that up for speed: a stray access can then corrupt the process, as it can in C.
//!
//! ```
//! use lanewise::{Argument, Buffer, Device, Program};
//!
//! let source = "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }";
//! let program = Program::from_source(&Device::open_default()?, source, "")?;
//! let numbers = Buffer::from_slice(&[1.0f32, 2.0, 3.0])?;
//! program.launch("scale", &[3], None, &[Argument::buffer(&numbers), Argument::value(&[10.0f32])])?;
//! assert_eq!(numbers.to_vec::<f32>()?, [10.0, 20.0, 30.0]);
//! # Ok::<(), lanewise::Error>(())
//! ```
//!
//! A [`Compiler`] writes code for any target ahead of time, as from a `build.rs`.
//!
//! # Cargo features
//!
//! The default feature `cli` gives the `lanewise` command and the drop-in tools. It builds clap, the readers of pictures
//! and `.npy` files, and the Android tools. The library needs none of that, so a program that only uses it can ask for
//! `default-features = false`.
#![forbid(unsafe_code)]

mod compiler;

use std::cell::Cell;
use std::fmt;
use std::io::Write;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use lanewise_base::Diagnostic;
use lanewise_c::{Source, compile_opencl_c};
use lanewise_driver::BuildOptions;
use lanewise_input::{Input, read_ir};
use lanewise_kernel::Bounds;
use lanewise_runtime as runtime;

pub use compiler::{Compiled, Compiler};

/// What went wrong, and where. `Display` gives the whole message.
#[derive(Clone, Debug)]
pub struct Error(Diagnostic);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;

/// Something that runs kernels.
#[derive(Clone)]
pub struct Device(Arc<dyn runtime::Device>);

impl Device {
    /// `name` is one that `lanewise devices` lists, such as `cpu`.
    pub fn open(name: &str) -> Result<Device> {
        runtime::open_device(name).map(Device).map_err(Error)
    }

    /// The device that `LANEWISE_DEVICE` names, else the CPU.
    pub fn open_default() -> Result<Device> {
        Device::open(&runtime::default_device_name())
    }
}

mod sealed {
    pub trait Bytes: Copy {
        fn write(self, bytes: &mut [u8]);
        fn read(bytes: &[u8]) -> Self;
    }
}

/// The integers of 8 to 64 bits, `f32` and `f64`.
pub trait Number: sealed::Bytes {}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Number for $ty {}

        impl sealed::Bytes for $ty {
            #[inline]
            fn write(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|index| bytes[index]))
            }
        }
    )*};
}
numbers!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

fn write_numbers<T: Number>(numbers: &[T], bytes: &mut [u8]) {
    numbers.iter().zip(bytes.chunks_exact_mut(size_of::<T>())).for_each(|(number, bytes)| number.write(bytes));
}

/// Global memory, for any device. Launches write it through a shared reference, so it is not `Sync`.
pub struct Buffer(runtime::Buffer, PhantomData<Cell<u8>>);

impl Buffer {
    pub fn zeroed(bytes: usize) -> Result<Buffer> {
        Ok(Buffer(runtime::Buffer::zeroed(bytes).map_err(Error)?, PhantomData))
    }

    pub fn from_slice<T: Number>(numbers: &[T]) -> Result<Buffer> {
        Buffer::zeroed(size_of_val(numbers))
            .inspect(|buffer| buffer.0.with_bytes(|bytes| write_numbers(numbers, bytes)))
    }

    /// As many whole numbers as the buffer holds. Fails if they were on a device that has been lost.
    pub fn to_vec<T: Number>(&self) -> Result<Vec<T>> {
        self.0.fetch().map_err(Error)?;
        Ok(self.0.with_bytes(|bytes| bytes.chunks_exact(size_of::<T>()).map(T::read).collect()))
    }
}

/// The value of one of a kernel's parameters.
pub struct Argument<'a>(runtime::Argument, PhantomData<&'a Buffer>);

impl<'a> Argument<'a> {
    /// For a `global` or `constant` pointer.
    pub fn buffer(buffer: &'a Buffer) -> Self {
        Argument(runtime::Argument::Buffer(Some(buffer.0.clone())), PhantomData)
    }

    /// A scalar, a vector's components (four for a vector of three), or a struct's bytes.
    pub fn value<T: Number>(numbers: &[T]) -> Self {
        let mut bytes = vec![0; size_of_val(numbers)];
        write_numbers(numbers, &mut bytes);
        Argument(runtime::Argument::Bytes(bytes), PhantomData)
    }

    /// For a `local` pointer: so many bytes for each work-group.
    pub fn local(bytes: usize) -> Self {
        Argument(runtime::Argument::Local(bytes as u64), PhantomData)
    }
}

/// Kernels, each compiled when it is first launched.
pub struct Program {
    built: runtime::Program,
    warnings: String,
}

impl Program {
    fn build(
        device: &Device,
        name: &str,
        options: &str,
        load: impl FnOnce(&BuildOptions, &mut String) -> lanewise_base::Result<lanewise_llvm::Module> + Send,
    ) -> Result<Program> {
        let checked = BuildOptions { bounds: Bounds::Report, ..BuildOptions::default() };
        let mut options = BuildOptions::parse_over(checked, options).map_err(Error)?;
        let mut warnings = String::new();
        options.source.keep = lanewise_c::Keep::Kernels;
        let build = || runtime::Program::new(device.0.clone(), &[load(&options, &mut warnings)?], name, &options);
        let built = runtime::on_large_stack(build).map_err(Error)?;
        Ok(Program { built, warnings })
    }

    /// OpenCL C, with OpenCL's build options.
    pub fn from_source(device: &Device, source: &str, options: &str) -> Result<Program> {
        Program::build(device, "<source>", options, |options, log| {
            compile_opencl_c(&Source::text(source.as_bytes()), &options.source, log)
        })
    }

    /// LLVM text, LLVM bitcode or SPIR-V.
    pub fn from_ir(device: &Device, bytes: &[u8]) -> Result<Program> {
        Program::build(device, "<input>", "", |_, _| read_ir(bytes))
    }

    /// A `.cl` file, with OpenCL's build options; or a file of IR.
    pub fn from_file(device: &Device, path: impl AsRef<Path>, options: &str) -> Result<Program> {
        let input = Input::read(path.as_ref()).map_err(Error)?;
        Program::build(device, &input.name(), options, |options, log| input.load(&options.source, log))
    }

    /// The warnings about source code.
    pub fn warnings(&self) -> &str {
        &self.warnings
    }

    /// The kernels' names.
    pub fn kernels(&self) -> Vec<&str> {
        self.built.kernels().iter().map(|kernel| kernel.name()).collect()
    }

    /// Runs a kernel to its end on `size` work-items, in one to three dimensions. `group` is the size of work-groups;
    /// without it, the device chooses. What the kernel prints goes to standard output; if that is more than
    /// the 1 MiB buffer holds, the rest is lost and the launch is an error.
    pub fn launch(&self, kernel: &str, size: &[usize], group: Option<&[usize]>, arguments: &[Argument]) -> Result<()> {
        let is_countable = size.iter().try_fold(1usize, |all, &one| all.checked_mul(one)).is_some();
        if !(1..=3).contains(&size.len()) || group.is_some_and(|group| group.len() != size.len()) || !is_countable {
            return Err(Error(Diagnostic::invalid("a launch has one to three sizes, and its groups have as many")));
        }
        let padded = |sizes: &[usize]| [0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |&size| size as u64));
        let range = runtime::Range {
            dimensions: size.len() as u32,
            size: padded(size),
            offset: [0; 3],
            group: group.map(padded),
        };
        let arguments: Vec<runtime::Argument> = arguments.iter().map(|argument| argument.0.clone()).collect();
        let mut printed = Vec::new();
        let outcome = self.built.kernel(kernel).and_then(|kernel| kernel.bind(&range, &arguments)?.run(&mut printed));
        // As with C's printf, output that cannot be written is no failure of the program.
        _ = std::io::stdout().write_all(&printed);
        outcome.map_err(Error)
    }
}
