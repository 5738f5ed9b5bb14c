//! Compiling ahead of time, as `lanewise compile` does.

use std::path::{Path, PathBuf};

use lanewise_base::Log;
use lanewise_driver::{self as driver, BuildOptions, Request};
use lanewise_kernel::Bounds;

use super::error::warnings_in;
use super::{invalid, padded};
use crate::{Error, Options, Result, Source, Target, Warning};

const MAX_GROUP_SIZE: usize = 1024;

/// Compiles files for one target, and runs nothing.
///
/// A `build.rs` can use it to ship IR in place of source, so that the finished program parses no source:
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// # std::fs::write("scale.cl", "kernel void scale(global float *x) { x[get_global_id(0)] *= 2; }")?;
/// # let out_dir = ".";
/// let compiled = lanewise::Compiler::for_target(&lanewise::Target::Spirv)?.compile("scale.cl")?;
/// std::fs::write(format!("{out_dir}/scale.spv"), compiled.code())?;
/// for file in compiled.sources() {
///     println!("cargo::rerun-if-changed={}", file.display());
/// }
/// # let program = lanewise::Program::from_ir(&lanewise::Device::open("cpu")?, &std::fs::read("scale.spv")?)?;
/// # assert_eq!(program.kernels(), ["scale"]);
/// # assert_eq!(compiled.sources(), [std::path::Path::new("scale.cl")]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The program then gives `include_bytes!(concat!(env!("OUT_DIR"), "/scale.spv"))` to
/// [`Program::from_ir`](crate::Program::from_ir).
#[derive(Clone, Debug)]
pub struct Compiler(Request);

impl Compiler {
    /// `target` is one that `lanewise compile --target` takes, such as `spirv`, `vulkan`, `cpu` or `amdgcn:gfx1100`.
    pub fn new(target: &str) -> Result<Compiler> {
        let target = target.parse().map_err(Error)?;
        let options = BuildOptions::default();
        Ok(Compiler(Request { target, as_text: false, llvm_version: None, group: None, options }))
    }

    /// The same, from a type.
    pub fn for_target(target: &Target) -> Result<Compiler> {
        Compiler::new(&target.to_string())
    }

    /// OpenCL's build options, such as `-DTILE=16 -I include`.
    pub fn options(self, options: &str) -> Result<Compiler> {
        self.with_options(&options.parse()?)
    }

    /// The same, from a type.
    pub fn with_options(self, options: &Options) -> Result<Compiler> {
        Ok(Compiler(Request { options: options.resolve(Bounds::Off)?, ..self.0 }))
    }

    /// Writes assembly, LLVM text or disassembled SPIR-V in place of the binary form.
    #[must_use]
    pub fn text(self) -> Compiler {
        Compiler(Request { as_text: true, ..self.0 })
    }

    /// For [`Target::Llvm`]: the release of LLVM that must read the output.
    pub fn llvm_version(self, release: u32) -> Result<Compiler> {
        if self.0.target != driver::Target::Llvm {
            return Err(invalid("only the target `llvm` has a version of LLVM"));
        }
        Ok(Compiler(Request { llvm_version: Some(release), ..self.0 }))
    }

    /// For [`Target::Cpu`]: the size of work-groups, in kernels that depend on it. The default is 64.
    pub fn group<const N: usize>(self, size: [usize; N]) -> Result<Compiler> {
        let count = size.into_iter().fold(1, usize::saturating_mul);
        if !matches!(self.0.target, driver::Target::Cpu(_)) || !(1..=MAX_GROUP_SIZE).contains(&count) {
            return Err(invalid(format!("only the target `cpu` takes a group, of 1 to {MAX_GROUP_SIZE} work-items")));
        }
        Ok(Compiler(Request { group: Some(padded(&size, 1)?.map(|length| length as u32)), ..self.0 }))
    }

    /// The file holds source code, LLVM IR or SPIR-V.
    pub fn compile(&self, path: impl AsRef<Path>) -> Result<Compiled> {
        self.compile_source(&Source::file(path)?)
    }

    /// The same, for what need not be in a file.
    pub fn compile_source(&self, Source(input): &Source) -> Result<Compiled> {
        let mut log = Log::default();
        let compile = || Ok((self.0.compile(input, &mut log)?, input.sources(&self.0.options.source)?));
        let (files, sources) = lanewise_runtime::on_large_stack(compile).map_err(Error)?;
        Ok(Compiled { files, sources, log })
    }
}

/// What a [`Compiler`] made of one file.
#[derive(Clone, Debug)]
pub struct Compiled {
    files: lanewise_driver::Compiled,
    sources: Vec<PathBuf>,
    log: Log,
}

impl Compiled {
    /// Bitcode, SPIR-V, a shared object or a code object; or its text, if that was asked for.
    pub fn code(&self) -> &[u8] {
        &self.files.code
    }

    /// The C header of CPU code.
    pub fn header(&self) -> Option<&str> {
        self.files.header.as_deref()
    }

    /// The bindings, offsets and sizes of a Vulkan module, as JSON.
    pub fn reflection(&self) -> Option<&str> {
        self.files.reflection.as_deref()
    }

    /// The file, and the headers that it includes.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }

    /// The warnings about source code, as a compiler shows them.
    pub fn warnings(&self) -> &str {
        &self.log.text
    }

    /// The same, one by one.
    pub fn warning_list(&self) -> Vec<Warning<'_>> {
        warnings_in(&self.log)
    }
}
