//! Compiling ahead of time, as `lanewise compile` does.

use std::path::{Path, PathBuf};

use lanewise_driver::{BuildOptions, Request};
use lanewise_input::Input;

use crate::{Error, Result};

/// Compiles files for one target, and runs nothing.
///
/// A `build.rs` can use it to ship IR in place of source, so that the finished program parses no source:
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// # std::fs::write("scale.cl", "kernel void scale(global float *x) { x[get_global_id(0)] *= 2; }")?;
/// # let out_dir = ".";
/// let compiled = lanewise::Compiler::new("spirv")?.compile("scale.cl")?;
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

    /// OpenCL's build options, such as `-DTILE=16 -I include`.
    pub fn options(mut self, options: &str) -> Result<Compiler> {
        self.0.options = BuildOptions::parse(options).map_err(Error)?;
        Ok(self)
    }

    /// The file holds source code, LLVM IR or SPIR-V.
    pub fn compile(&self, path: impl AsRef<Path>) -> Result<Compiled> {
        let input = Input::read(path.as_ref()).map_err(Error)?;
        let mut warnings = String::new();
        let files = lanewise_runtime::on_large_stack(|| self.0.compile(&input, &mut warnings)).map_err(Error)?;
        Ok(Compiled { files, sources: input.sources(&self.0.options.source).map_err(Error)?, warnings })
    }
}

/// What a [`Compiler`] made of one file.
#[derive(Clone, Debug)]
pub struct Compiled {
    files: lanewise_driver::Compiled,
    sources: Vec<PathBuf>,
    warnings: String,
}

impl Compiled {
    /// The target's binary form: bitcode, SPIR-V, a shared object or a code object.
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

    /// The warnings about source code.
    pub fn warnings(&self) -> &str {
        &self.warnings
    }
}
