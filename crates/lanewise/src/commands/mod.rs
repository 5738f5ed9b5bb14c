//! The subcommands, a file each.

mod compile;
mod shims;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use lanewise_base::Result;

/// A small, fast compiler and runtime for compute kernels
#[derive(Parser)]
#[command(name = "lanewise", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Compile(compile::Compile),
    Shims(shims::Shims),
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Compile(command) => command.run(),
            Command::Shims(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
