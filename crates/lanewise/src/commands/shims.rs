//! `lanewise shims`

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;

use lanewise_base::{Diagnostic, Result};
use lanewise_system::{file_id, is_link_to_command, link_to_command};

use crate::shims::SHIMS;

/// Fill a folder with links that stand in for llvm-as, opt, llvm-spirv and other tools
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanewise shims bin && bin/llvm-spirv kernel.bc -o kernel.spv")]
pub struct Shims {
    /// The folder; put it first on PATH
    folder: PathBuf,
}

impl Shims {
    pub fn run(self) -> Result<()> {
        let failed = |error| Diagnostic::environment(format!("cannot fill `{}`: {error}", self.folder.display()));
        let program = std::env::current_exe().map_err(failed)?;
        let is_ours = |link: &PathBuf| is_link_to_command(&program, link);
        let links: Vec<PathBuf> = SHIMS.iter().map(|shim| self.folder.join([shim.name, EXE_SUFFIX].concat())).collect();
        if let Some(other) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link)) {
            let message = format!("`{}` exists and is not a link to Lanewise", other.display());
            return Err(Diagnostic::invalid(message).help("choose a folder of its own"));
        }
        std::fs::create_dir_all(&self.folder).map_err(failed)?;
        // Windows cannot remove a link to a program that is running.
        let is_current = |link: &&PathBuf| file_id(link).is_some_and(|id| Some(id) == file_id(&program));
        for link in links.iter().filter(|link| !is_current(link)) {
            if is_ours(link) {
                std::fs::remove_file(link).map_err(failed)?;
            }
            link_to_command(&program, link).map_err(failed)?;
        }
        Ok(())
    }
}
