//! One input to the files of one target: what `lanewise compile` and the library's `Compiler` share.

use std::str::FromStr;

use lanewise_amd_entries::{has_shaders, take_wave_size};
use lanewise_amdgcn::Abi;
use lanewise_base::{Diagnostic, Log, Result};
use lanewise_input::Input;
use lanewise_kernel::{Bounds, Optimization};
use lanewise_llvm::Module;
use lanewise_llvm_io::{Dialect, Form};
use lanewise_native::{Processor, shared_object};
use lanewise_renderscript::Exports;
use lanewise_rs_entries::Script;
use lanewise_vulkan::{Driver, Features};

use crate::cpu::{assembly, library_of_kernels, library_of_script};
use crate::{
    Abilities, BuildOptions, compile_kernels_for_vulkan, compile_module_for_amdgcn, compile_script_for_vulkan,
    kernels_for, lower_script,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Llvm,
    Spirv,
    Vulkan(Features),
    /// Of one family, the narrowest first.
    Cpu(Vec<Processor>),
    Amdgcn(String),
}

const EVERY_X86: &str = "x86-64";
const NAMES: [&str; 7] = ["llvm", "spirv", "vulkan", "vulkan:FEATURES", "cpu", "cpu:PROCESSOR", "amdgcn:CPU"];

impl FromStr for Target {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Target> {
        Ok(match (text, text.split_once(':')) {
            (_, Some(("amdgcn", processor))) => Target::Amdgcn(processor.to_owned()),
            (_, Some(("cpu", EVERY_X86))) => Target::Cpu(Processor::X86.into()),
            (_, Some(("cpu", name))) => {
                let names = [EVERY_X86].into_iter().chain(Processor::ALL.map(Processor::name));
                Target::Cpu(vec![
                    Processor::from_name(name).map_err(|_| Diagnostic::unknown("processor", name, names))?,
                ])
            }
            ("llvm", _) => Target::Llvm,
            ("spirv", _) => Target::Spirv,
            (_, Some(("vulkan", features))) => Target::Vulkan(features.parse()?),
            ("vulkan", _) => Target::Vulkan(Features::empty()),
            ("cpu", _) if cfg!(target_arch = "aarch64") => Target::Cpu(vec![Processor::AArch64]),
            ("cpu", _) => Target::Cpu(vec![Processor::X86V3]),
            _ => return Err(Diagnostic::unknown("target", text, NAMES)),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub target: Target,
    /// Assembly, LLVM text or disassembled SPIR-V in place of the binary form.
    pub as_text: bool,
    /// For [`Target::Llvm`]: the release that must read the output.
    pub llvm_version: Option<u32>,
    /// For [`Target::Cpu`]: the work-group size of kernels that depend on it.
    pub group: Option<[u32; 3]>,
    pub options: BuildOptions,
}

#[derive(Clone, Debug, Default)]
pub struct Compiled {
    pub code: Vec<u8>,
    /// Of CPU code.
    pub header: Option<String>,
    /// Of a Vulkan module.
    pub reflection: Option<String>,
}

impl From<Vec<u8>> for Compiled {
    fn from(code: Vec<u8>) -> Compiled {
        Compiled { code, ..Compiled::default() }
    }
}

impl Request {
    /// Warnings about source code go to `log`.
    pub fn compile(&self, input: &Input, log: &mut Log) -> Result<Compiled> {
        let name = input.name();
        let compile = |mut module: Module| match &self.target {
            Target::Llvm => {
                let dialect = self.llvm_version.map(Dialect::for_release).transpose()?;
                let form = if self.as_text { Form::Text } else { Form::Bitcode };
                lanewise_llvm_io::write(&mut module, form, dialect).map(Compiled::from)
            }
            Target::Spirv | Target::Amdgcn(_) if input.is_script_source() => {
                let error = Diagnostic::unsupported("RenderScript for this target");
                Err(error.help("scripts compile to `cpu`, `vulkan` and `llvm`"))
            }
            Target::Spirv => {
                // Source code gets line tables only for the sake of our own messages.
                if input.is_opencl_c() {
                    lanewise_llvm_io::strip_debug_info(&mut module);
                }
                let words = lanewise_llvm_spirv::to_spirv(&mut module, &lanewise_llvm_spirv::Options::for_drivers())?;
                self.spirv_form(&words).map(Compiled::from)
            }
            Target::Vulkan(features) => self.for_vulkan(&module, &name, *features),
            Target::Cpu(processors) => self.for_cpu(&module, input, processors),
            Target::Amdgcn(processor) => self.for_amdgcn(module, &name, processor).map(Compiled::from),
        };
        input.load(&self.options.source, log).and_then(compile).map_err(|error| error.in_file(&name))
    }

    fn spirv_form(&self, words: &[u32]) -> Result<Vec<u8>> {
        match self.as_text {
            true => lanewise_spirv::disassemble(words).map(String::into_bytes),
            false => Ok(lanewise_spirv::to_bytes(words)),
        }
    }

    fn for_vulkan(&self, module: &Module, file: &str, features: Features) -> Result<Compiled> {
        let shader = if Exports::read(module)?.kernels.is_empty() {
            let kernels = kernels_for(&[module], file, &self.options, Abilities::Images(features.image_access()))?;
            compile_kernels_for_vulkan(&kernels, features, Driver::Any)?
        } else {
            compile_script_for_vulkan(module, file, self.options.optimization, Driver::Any)?.shader
        };
        Ok(Compiled { reflection: Some(shader.reflection_json()), ..self.spirv_form(&shader.words)?.into() })
    }

    fn for_cpu(&self, module: &Module, input: &Input, processors: &[Processor]) -> Result<Compiled> {
        let file = input.name();
        let library = if Script::is_in(module) {
            let name = input.path.file_stem().filter(|&stem| stem != "-").unwrap_or("script".as_ref());
            library_of_script(&lower_script(module, &file, &self.options)?, &name.to_string_lossy(), processors)?
        } else {
            library_of_kernels(
                &kernels_for(&[module], &file, &self.options, Abilities::Calls)?,
                processors,
                self.group,
            )?
        };
        let code = match self.as_text {
            true => assembly(&library.kernels)?.into_bytes(),
            false => shared_object(&library.kernels, processors[0])?,
        };
        Ok(Compiled { header: Some(library.header), ..code.into() })
    }

    fn for_amdgcn(&self, module: Module, file: &str, processor: &str) -> Result<Vec<u8>> {
        if self.options.bounds != Bounds::Off {
            return Err(Diagnostic::unsupported(
                "bounds checks in code for an AMD runtime, which passes no buffer's size",
            ));
        }
        let mut target = lanewise_amdgcn::Target::new(processor, Abi::Hsa)?;
        target.abi = if has_shaders(&module) { Abi::Bare } else { Abi::Hsa };
        target.optimize = self.options.optimization == Optimization::Full;
        take_wave_size(&module, &mut target)?;
        let program = compile_module_for_amdgcn(module, file, &target)?;
        if self.as_text { Ok(program.text().into_bytes()) } else { program.loadable() }
    }
}
