//! Programs.

use std::fmt;
use std::path::Path;

use lanewise_base::Log;
use lanewise_c::{Keep, SourceOptions, compile_opencl_c};
use lanewise_kernel::Bounds;
use lanewise_llvm::Module;
use lanewise_runtime as runtime;

use super::error::warnings_in;
use crate::{Argument, Device, Error, Kernel, Options, Result, Source, Warning};

/// OpenCL C, LLVM IR or SPIR-V, built for one device. Each kernel gets its machine code when it is first launched.
pub struct Program {
    built: runtime::Program,
    log: Log,
}

impl Program {
    fn build(
        device: &Device,
        name: &str,
        options: &Options,
        load: impl FnOnce(&SourceOptions, &mut Log) -> lanewise_base::Result<Module>,
    ) -> Result<Program> {
        let mut options = options.resolve(Bounds::Report)?;
        let mut log = Log::default();
        options.source.keep = Keep::Kernels;
        let build = || runtime::Program::new(device.0.clone(), &[load(&options.source, &mut log)?], name, &options);
        let built = runtime::on_large_stack(build).map_err(Error)?;
        Ok(Program { built, log })
    }

    /// The `from_` functions are short for this one.
    pub fn new(device: &Device, source: &Source, options: &Options) -> Result<Program> {
        Program::build(device, &source.0.name(), options, |options, log| source.0.load(options, log))
    }

    /// OpenCL C, with OpenCL's build options.
    pub fn from_source(device: &Device, source: &str, options: &str) -> Result<Program> {
        Program::build(device, "<source>", &options.parse()?, |options, log| {
            compile_opencl_c(&lanewise_c::Source::text(source.as_bytes()), options, log)
        })
    }

    /// LLVM text, LLVM bitcode or SPIR-V.
    pub fn from_ir(device: &Device, bytes: &[u8]) -> Result<Program> {
        Program::new(device, &Source::new("<input>", bytes), &Options::new())
    }

    /// A `.cl` file, with OpenCL's build options; or a file of IR.
    pub fn from_file(device: &Device, path: impl AsRef<Path>, options: &str) -> Result<Program> {
        Program::new(device, &Source::file(path)?, &options.parse()?)
    }

    /// The warnings about source code, as a compiler shows them.
    pub fn warnings(&self) -> &str {
        &self.log.text
    }

    /// The same, one by one.
    pub fn warning_list(&self) -> Vec<Warning<'_>> {
        warnings_in(&self.log)
    }

    /// The kernels' names.
    pub fn kernels(&self) -> Vec<&str> {
        self.built.kernels().iter().map(|kernel| kernel.name()).collect()
    }

    /// It may outlive the program.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.built.kernel(name).cloned().map(Kernel).map_err(Error)
    }

    /// As [`Kernel::launch`], where the name or the number of dimensions is known only at run time. `group` is the size
    /// of work-groups; without it, the device chooses.
    pub fn launch(&self, kernel: &str, size: &[usize], group: Option<&[usize]>, arguments: &[Argument]) -> Result<()> {
        self.kernel(kernel)?.run(size, &[0], group, arguments)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.kernels()).finish()
    }
}
