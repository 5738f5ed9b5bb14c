//! `lanewise completions`

use std::path::Path;

use clap::CommandFactory;
use lanewise_base::Result;

use crate::output;

/// Print a script that completes these commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(lanewise completions bash)")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Cli::command(), "lanewise", &mut script);
        output::write(Path::new("-"), &script)
    }
}
