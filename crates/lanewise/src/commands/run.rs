//! `lanewise run`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use lanewise_base::{Diagnostic, Result};
use lanewise_driver::BuildOptions;
use lanewise_input::Input;
use lanewise_kernel::Bounds;
use lanewise_rs_entries::Script;
use lanewise_runtime::script::Instance;
use lanewise_runtime::{Device, Program, default_device_name, open_device};

use crate::actions::{self, Actions, Outcome};
use crate::{output, report};

const EXAMPLES: &str = "Examples:
  lanewise run examples/swirl.cl --in examples/harbour.png --out swirl.png
  lanewise run examples/swirl.cl --device vulkan --in examples/harbour.png --out swirl.png";

/// Run kernels on pictures and arrays
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// What `lanewise devices` lists [default: LANEWISE_DEVICE, else the first]
    #[arg(long)]
    device: Option<String>,
    /// On an access outside a buffer: stop and name it, read zero and drop writes, or check nothing [default: report, but
    /// zero for RenderScript, which is always checked]
    #[arg(long, value_name = "report|zero|off", value_parser = bounds)]
    bounds: Option<Bounds>,
    #[command(flatten)]
    job: Job,
}

fn bounds(text: &str) -> std::result::Result<Bounds, String> {
    text.parse().map_err(|error: Diagnostic| error.message().to_owned())
}

/// What `run` and `check` share.
#[derive(Args)]
pub struct Job {
    /// OpenCL C (.cl), RenderScript (.rs, .rscript, .fs or an app's .bc), LLVM IR or SPIR-V
    file: PathBuf,
    /// OpenCL's build options, such as "-DTILE=16 -cl-fast-relaxed-math"
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    build_options: String,
    #[command(flatten)]
    actions: Actions,
}

pub struct Loaded<'a> {
    job: &'a Job,
    name: String,
    input: Input,
    module: lanewise_llvm::Module,
    options: BuildOptions,
}

impl Job {
    pub fn load(&self) -> Result<Loaded<'_>> {
        self.actions.in_order()?;
        let input = report::read_input(&self.file)?;
        let options = BuildOptions::parse(&self.build_options)?;
        let module = super::source::load(&input, &options)?;
        Ok(Loaded { job: self, name: input.name(), input, module, options })
    }
}

impl Loaded<'_> {
    pub fn is_script(&self) -> bool {
        Script::is_in(&self.module)
    }

    pub fn execute(&self, device: Arc<dyn Device>, bounds: Bounds, printed: &mut Vec<u8>) -> Result<Outcome> {
        let options = BuildOptions { bounds, ..self.options.clone() };
        if self.is_script() {
            let actions = self.job.actions.in_order()?;
            let instance = Instance::new(device, &self.module, &self.name, &options);
            let outcome = instance.and_then(|instance| actions::renderscript::execute(actions, instance, printed));
            return outcome.map_err(|error| error.in_file(&self.name));
        }
        let program = Program::new(device, std::slice::from_ref(&self.module), &self.name, &options);
        program
            .and_then(|program| actions::execute(&self.job.actions, &program, printed))
            .map_err(|error| error.in_file(&self.name))
    }

    /// Shows what the kernels print.
    pub fn execute_aloud(&self, device: Arc<dyn Device>, bounds: Bounds) -> Result<Outcome> {
        let mut printed = Vec::new();
        let outcome = self.execute(device, bounds, &mut printed);
        output::write(Path::new("-"), &printed).and(outcome)
    }

    pub fn write_files(&self, outcome: &Outcome) -> Result<()> {
        output::spare_headers(&self.input, &self.options, outcome.files.iter().map(|(path, _)| path))?;
        outcome.files.iter().try_for_each(|(_, data)| data.buffer.fetch())?;
        let mut files = output::Batch::default();
        outcome.files.iter().try_for_each(|(path, data)| actions::write(&mut files, path, data))?;
        files.finish()
    }
}

impl Run {
    pub fn run(self) -> Result<()> {
        let device = open_device(&self.device.unwrap_or_else(default_device_name))?;
        let loaded = self.job.load()?;
        let bounds = if loaded.is_script() { Bounds::Zero } else { Bounds::Report };
        let stated = BuildOptions::parse_over(BuildOptions { bounds, ..Default::default() }, &self.job.build_options)?;
        let bounds = self.bounds.unwrap_or(stated.bounds);
        loaded.write_files(&loaded.execute_aloud(device, bounds)?)
    }
}
