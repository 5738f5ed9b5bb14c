//! `lanewise compile`

use std::path::PathBuf;

use clap::ValueEnum;
use lanewise_base::{Diagnostic, Log, Result};
use lanewise_c::depfile;
use lanewise_driver::{Request, Target};
use lanewise_kernel::Optimization;

use super::source::{SourceOptions, parse_group};
use crate::{output, report};

const EXAMPLES: &str = "Examples:
  lanewise compile old.bc --target llvm --llvm-version 14 -o new.ll
  lanewise compile blur.cl --target vulkan -o blur.spv --reflect blur.json
  lanewise compile blur.cl --target cpu -o libblur.so --header blur.h
  lanewise compile blur.spv --target amdgcn:gfx1100 -o blur.hsaco";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Emit {
    Bin,
    Text,
}

/// Compile or translate one file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Compile {
    /// LLVM text or bitcode, SPIR-V, or source code; `-` is standard input
    input: PathBuf,
    /// llvm, spirv, vulkan[:FEATURE+...], cpu[:x86-64|x86-64-v2|x86-64-v3|x86-64-v4|aarch64|armv7] or amdgcn:CPU
    #[arg(long)]
    target: String,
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
    /// Also write a rule for Make or Ninja that lists the files which were read
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    source: SourceOptions,
}

impl Compile {
    pub fn run(self) -> Result<()> {
        let request = self.request()?;
        let mut log = Log::default();
        let input = report::read_input(&self.input)?;
        let compiled = request.compile(&input, &mut log)?;
        report::warn(&log.text);
        let rule = |_| depfile(&self.output, &input.sources(&request.options.source)?);
        let rule = self.depfile.as_ref().map(rule).transpose()?;
        let beside = [
            (&self.header, compiled.header.map(String::into_bytes)),
            (&self.reflect, compiled.reflection.map(String::into_bytes)),
            (&self.depfile, rule),
        ];
        output::spare_headers(&input, &request.options, beside.iter().flat_map(|file| file.0).chain([&self.output]))?;
        let mut files = output::Batch::default();
        files.add(&self.output, |file| file.write_all(&compiled.code))?;
        for (path, bytes) in beside.iter().filter_map(|(path, bytes)| path.as_ref().zip(bytes.as_ref())) {
            files.add(path, |file| file.write_all(bytes))?;
        }
        files.finish()
    }

    fn request(&self) -> Result<Request> {
        let target = self.target.parse()?;
        if self.llvm_version.is_some() && target != Target::Llvm {
            return Err(Diagnostic::invalid("--llvm-version applies only to --target llvm"));
        }
        if self.reflect.is_some() && !matches!(target, Target::Vulkan(_)) {
            return Err(Diagnostic::invalid("--reflect applies only to --target vulkan"));
        }
        if (self.header.is_some() || self.group.is_some()) && !matches!(target, Target::Cpu(_)) {
            return Err(Diagnostic::invalid("--header and --group apply only to --target cpu"));
        }
        if self.depfile.is_some() && (self.input.as_os_str() == "-" || self.output.as_os_str() == "-") {
            return Err(Diagnostic::invalid("--depfile needs an input and an output that are files"));
        }
        let mut options = self.source.build_options()?;
        if self.level == 0 {
            options.optimization = Optimization::Minimal;
        }
        let as_text = self.emit() == Emit::Text;
        Ok(Request { target, as_text, llvm_version: self.llvm_version, group: self.group, options })
    }

    fn emit(&self) -> Emit {
        let is_text = self.output.extension().is_some_and(|own| ["ll", "s", "spvasm"].iter().any(|text| own == *text));
        self.emit.unwrap_or(if is_text || self.output.as_os_str() == "-" { Emit::Text } else { Emit::Bin })
    }
}
