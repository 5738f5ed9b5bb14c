//! The subcommands, a file each.

mod android;
mod android_folder;
mod android_migrate;
mod check;
mod compile;
mod completions;
mod devices;
mod inspect;
mod run;
mod shims;
mod source;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use lanewise_base::Result;

const EXAMPLES: &str = "Examples:
  lanewise run swirl.cl --in photo.png --out swirled.png
  lanewise check swirl.cl --in photo.png --out swirled.png
  lanewise compile swirl.cl --target vulkan -o swirl.spv
  lanewise inspect swirl.cl
  lanewise android app/src/main -o app/build/lanewise
  lanewise shims ~/.local/lanewise/bin";

/// A small, fast compiler and runtime for compute kernels
#[derive(Parser)]
#[command(name = "lanewise", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Check(check::Check),
    Compile(compile::Compile),
    Android(android::Android),
    Inspect(inspect::Inspect),
    Devices(devices::Devices),
    Shims(shims::Shims),
    Completions(completions::Completions),
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Run(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Devices(command) => command.run(),
            Command::Compile(command) => command.run(),
            Command::Android(command) => command.run(),
            Command::Inspect(command) => command.run(),
            Command::Shims(command) => command.run(),
            Command::Completions(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
