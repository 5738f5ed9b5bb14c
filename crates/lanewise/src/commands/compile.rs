//! `lanewise compile`

use std::path::PathBuf;
use std::str::FromStr;

use clap::ValueEnum;
use lanewise_base::{Diagnostic, Result};
use lanewise_compiler::amdgcn::{self, Abi};
use lanewise_compiler::{BuildOptions, Input};
use lanewise_llvm::Module;
use lanewise_llvm_io::{Dialect, Form};

use crate::{output, report};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Target {
    Llvm,
    Spirv,
    Vulkan,
    Cpu,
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
            ("cpu", _) => Target::Cpu,
            _ => return Err("use llvm, spirv, vulkan, cpu or amdgcn:CPU, such as amdgcn:gfx900"),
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
    /// llvm, spirv, vulkan, cpu or amdgcn:CPU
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
    /// Define a macro for source code
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for headers in this folder
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// OpenCL build options, such as "-cl-std=CL2.0 -cl-mad-enable"
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,
}

impl Compile {
    pub fn run(self) -> Result<()> {
        if self.llvm_version.is_some() && self.target != Target::Llvm {
            return Err(Diagnostic::invalid("--llvm-version applies only to --target llvm"));
        }
        if self.reflect.is_some() && self.target != Target::Vulkan {
            return Err(Diagnostic::invalid("--reflect applies only to --target vulkan"));
        }
        let input = report::read_input(&self.input)?;
        let bytes = self.compile(&input).map_err(|error| error.in_file(&input.name()))?;
        output::write(&self.output, &bytes)
    }

    fn emit(&self) -> Emit {
        let is_text = self.output.extension().is_some_and(|own| ["ll", "s", "spvasm"].iter().any(|text| own == *text));
        self.emit.unwrap_or(if is_text || self.output.as_os_str() == "-" { Emit::Text } else { Emit::Bin })
    }

    fn options(&self) -> Result<BuildOptions> {
        let mut options = BuildOptions::parse(self.build_options.as_deref().unwrap_or(""))?;
        options.defines.extend_from_slice(&self.defines);
        options.include_folders.extend_from_slice(&self.include_folders);
        options.optimize &= self.level > 0;
        Ok(options)
    }

    /// Shows clang's warnings. Its first error comes back as the diagnostic.
    fn load(input: &Input, options: &BuildOptions) -> Result<Module> {
        let mut log = String::new();
        input.load(options, &mut log).inspect(|_| eprint!("{log}"))
    }

    fn for_vulkan(&self, input: &Input, options: &BuildOptions) -> Result<Vec<u8>> {
        let shader = lanewise_compiler::compile_for_vulkan(&Self::load(input, options)?, &input.name(), options)?;
        if self.emit() == Emit::Text {
            return Err(Diagnostic::unsupported("text for the target vulkan"));
        }
        self.reflect.iter().try_for_each(|path| output::write(path, shader.reflection_json().as_bytes()))?;
        Ok(shader.bytes())
    }

    fn compile(&self, input: &Input) -> Result<Vec<u8>> {
        let options = self.options()?;
        match &self.target {
            Target::Llvm => {
                let dialect = self.llvm_version.map(Dialect::for_release).transpose()?;
                let form = if self.emit() == Emit::Text { Form::Text } else { Form::Bitcode };
                lanewise_llvm_io::write(&mut Self::load(input, &options)?, form, dialect)
            }
            Target::Spirv => Err(Diagnostic::unsupported("the target spirv")),
            Target::Vulkan => self.for_vulkan(input, &options),
            Target::Cpu => Err(Diagnostic::unsupported("the target cpu")),
            Target::Amdgcn(processor) => {
                let (mut target, module) = (amdgcn::Target::new(processor, Abi::Hsa)?, Self::load(input, &options)?);
                target.abi = if amdgcn::has_shaders(&module) { Abi::Bare } else { Abi::Hsa };
                target.optimize = options.optimize;
                let program = amdgcn::compile_module(module, &input.name(), &target)?;
                if self.emit() == Emit::Text { Ok(program.text().into_bytes()) } else { program.loadable() }
            }
        }
    }
}
