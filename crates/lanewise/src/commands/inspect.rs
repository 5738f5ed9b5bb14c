//! `lanewise inspect`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use lanewise_base::Result;
use lanewise_driver::{Abilities, compile_for_cpu, kernels_for};
use lanewise_kernel::Kernel;
use lanewise_native::{Processor, Statistics, group_for};
use lanewise_vectorize::Assumptions;

use super::source::{SourceOptions, load, parse_group};
use crate::{output, report};

/// Show each kernel's arguments, its use of registers, and what remains slow in it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanewise inspect sgemm.cl --group 16x16")]
pub struct Inspect {
    /// LLVM text or bitcode, SPIR-V, or source code; `-` is standard input
    input: PathBuf,
    /// The work-group size, as W, WxH or WxHxD, for kernels that depend on it [default: 64]
    #[arg(long, value_name = "SIZE", value_parser = parse_group)]
    group: Option<[u32; 3]>,
    #[command(flatten)]
    source: SourceOptions,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let input = report::read_input(&self.input)?;
        let options = self.source.build_options()?;
        let describe_all = || -> Result<Vec<String>> {
            kernels_for(&[&load(&input, &options)?], &input.name(), &options, Abilities::Calls)?
                .iter()
                .map(|kernel| self.describe(kernel))
                .collect()
        };
        output::write(
            Path::new("-"),
            describe_all().map_err(|error| error.in_file(&input.name()))?.join("\n").as_bytes(),
        )
    }

    fn describe(&self, kernel: &Kernel) -> Result<String> {
        let kernel = lanewise_driver::optimized(kernel);
        let argument = |x: &lanewise_kir::Argument| format!("{} {}", x.type_name, x.name).trim().to_owned();
        let arguments: Vec<String> = kernel.interface.arguments.iter().map(argument).collect();
        let mut text = format!("kernel {}({})\n", kernel.interface.name, arguments.join(", "));
        let local_size = group_for(&kernel, self.group);
        if let Some([x, y, z]) = local_size {
            _ = writeln!(text, "  work-groups of {x}x{y}x{z}");
        }
        // As for an ordinary launch on the device `cpu`.
        let assumed = Assumptions {
            local_size,
            small_objects: true,
            distinct_buffers: true,
            long_axes: [true; 3],
            ..Assumptions::default()
        };
        for processor in Processor::ALL {
            let cpu = compile_for_cpu(&kernel, processor, &assumed)?;
            _ = write!(text, "  cpu:{}: gangs of {} along dimension {}", processor.name(), cpu.gang, cpu.lane_axis);
            let Statistics { vector_registers, spills, text_bytes } = cpu.statistics;
            _ = writeln!(text, ", {vector_registers} vector registers, {spills} spills, {text_bytes} bytes");
            for remark in &cpu.remarks {
                _ = writeln!(text, "    {}: {}", kernel.module.place(remark.span), remark.text);
            }
        }
        Ok(text)
    }
}
