//! `lanewise compile`

use std::path::PathBuf;
use std::str::FromStr;

use clap::ValueEnum;
use lanewise_base::{Diagnostic, Result};
use lanewise_compiler::amdgcn::{self, Abi};
use lanewise_compiler::{BuildOptions, Input, Library};
use lanewise_llvm_io::{Dialect, Form};
use lanewise_x64::Isa;

use super::source::{SourceOptions, load, parse_group};
use crate::{output, report};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Target {
    Llvm,
    Spirv,
    Vulkan,
    Cpu(Isa),
    Amdgcn(String),
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Target, &'static str> {
        Ok(match (text, text.strip_prefix("amdgcn:")) {
            (_, Some(cpu)) => Target::Amdgcn(cpu.to_owned()),
            ("llvm", _) => Target::Llvm,
            ("spirv", _) => Target::Spirv,
            ("vulkan", _) => Target::Vulkan,
            ("cpu" | "cpu:x86-64-v3", _) => Target::Cpu(Isa::Avx2),
            ("cpu:x86-64-v4", _) => Target::Cpu(Isa::Avx512),
            _ => {
                return Err(
                    "use llvm, spirv, vulkan, cpu, cpu:x86-64-v3, cpu:x86-64-v4 or amdgcn:CPU, such as amdgcn:gfx900",
                );
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Emit {
    Bin,
    Text,
}

/// Compile or translate one file
#[derive(clap::Args)]
pub struct Compile {
    /// LLVM text or bitcode, SPIR-V, or source code; `-` is standard input
    input: PathBuf,
    /// llvm, spirv, vulkan, cpu, cpu:x86-64-v3, cpu:x86-64-v4 or amdgcn:CPU
    #[arg(long)]
    target: Target,
    /// The file to write; `-` is standard output
    #[arg(short, long)]
    output: PathBuf,
    /// [default: text for `-` and for names that end in .ll, .s or .spvasm, else bin]
    #[arg(long)]
    emit: Option<Emit>,
    /// 0 turns optimisation off. The targets llvm and spirv are never optimised
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// The release of LLVM that must read the output of `--target llvm`
    #[arg(long, value_name = "N")]
    llvm_version: Option<u32>,
    /// With `--target vulkan`, also write the bindings, offsets and sizes to this file as JSON
    #[arg(long, value_name = "FILE")]
    reflect: Option<PathBuf>,
    /// With `--target cpu`, also write a C header that calls the kernels
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    /// With `--target cpu`, the work-group size for kernels that depend on it, as W, WxH or WxHxD [default: 64]
    #[arg(long, value_name = "SIZE", value_parser = parse_group)]
    group: Option<[u32; 3]>,
    #[command(flatten)]
    source: SourceOptions,
}

impl Compile {
    pub fn run(self) -> Result<()> {
        if self.llvm_version.is_some() && self.target != Target::Llvm {
            return Err(Diagnostic::invalid("--llvm-version applies only to --target llvm"));
        }
        if self.reflect.is_some() && self.target != Target::Vulkan {
            return Err(Diagnostic::invalid("--reflect applies only to --target vulkan"));
        }
        if (self.header.is_some() || self.group.is_some()) && !matches!(self.target, Target::Cpu(_)) {
            return Err(Diagnostic::invalid("--header and --group apply only to --target cpu"));
        }
        let input = report::read_input(&self.input)?;
        let bytes = self.compile(&input).map_err(|error| error.in_file(&input.name()))?;
        output::write(&self.output, &bytes)
    }

    fn emit(&self) -> Emit {
        let is_text = self.output.extension().is_some_and(|own| ["ll", "s", "spvasm"].iter().any(|text| own == *text));
        self.emit.unwrap_or(if is_text || self.output.as_os_str() == "-" { Emit::Text } else { Emit::Bin })
    }

    fn for_cpu(&self, input: &Input, options: &BuildOptions, isa: Isa) -> Result<Vec<u8>> {
        let kernels = lanewise_compiler::kernels(&[&load(input, options)?], &input.name(), options)?;
        if kernels.is_empty() {
            return Err(Diagnostic::invalid("there is no kernel to compile"));
        }
        let library = Library::compile(&kernels, isa, self.group)?;
        let bytes =
            if self.emit() == Emit::Text { library.assembly().into_bytes() } else { library.shared_object()? };
        self.header.iter().try_for_each(|path| output::write(path, library.header().as_bytes()))?;
        Ok(bytes)
    }

    fn for_vulkan(&self, input: &Input, options: &BuildOptions) -> Result<Vec<u8>> {
        let shader = lanewise_compiler::compile_for_vulkan(&load(input, options)?, &input.name(), options)?;
        let bytes = if self.emit() == Emit::Text {
            lanewise_spirv::disassemble(&shader.words)?.into_bytes()
        } else {
            shader.bytes()
        };
        self.reflect.iter().try_for_each(|path| output::write(path, shader.reflection_json().as_bytes()))?;
        Ok(bytes)
    }

    fn compile(&self, input: &Input) -> Result<Vec<u8>> {
        let mut options = self.source.build_options()?;
        options.optimize &= self.level > 0;
        match &self.target {
            Target::Llvm => {
                let dialect = self.llvm_version.map(Dialect::for_release).transpose()?;
                let form = if self.emit() == Emit::Text { Form::Text } else { Form::Bitcode };
                lanewise_llvm_io::write(&mut load(input, &options)?, form, dialect)
            }
            Target::Spirv => {
                let translation = lanewise_translate::Options::for_drivers();
                let mut module = load(input, &options)?;
                // Source code gets line tables only for the sake of our own messages.
                if input.has_extension(&["cl", "ocl", "clc"]) {
                    lanewise_llvm_io::strip_debug_info(&mut module);
                }
                let words = lanewise_translate::to_spirv(&mut module, &translation)?;
                match self.emit() {
                    Emit::Bin => Ok(lanewise_spirv::to_bytes(&words)),
                    Emit::Text => lanewise_spirv::disassemble(&words).map(String::into_bytes),
                }
            }
            Target::Vulkan => self.for_vulkan(input, &options),
            Target::Cpu(isa) => self.for_cpu(input, &options, *isa),
            Target::Amdgcn(processor) => {
                let (mut target, module) = (amdgcn::Target::new(processor, Abi::Hsa)?, load(input, &options)?);
                target.abi = if amdgcn::has_shaders(&module) { Abi::Bare } else { Abi::Hsa };
                target.optimize = options.optimize;
                let program = amdgcn::compile_module(module, &input.name(), &target)?;
                if self.emit() == Emit::Text { Ok(program.text().into_bytes()) } else { program.loadable() }
            }
        }
    }
}
