//! The options for source code that `compile` and `inspect` share.

use std::path::PathBuf;

use lanewise_base::{Log, Result};
use lanewise_driver::BuildOptions;
use lanewise_input::Input;
use lanewise_llvm::Module;

const MAX_GROUP_SIZE: u32 = 1024;

#[derive(clap::Args)]
pub struct SourceOptions {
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

impl SourceOptions {
    pub fn build_options(&self) -> Result<BuildOptions> {
        let mut options = BuildOptions::parse(self.build_options.as_deref().unwrap_or(""))?;
        options.source.defines.extend_from_slice(&self.defines);
        options.source.include_folders.extend_from_slice(&self.include_folders);
        Ok(options)
    }
}

/// Shows the warnings about source code.
pub fn load(input: &Input, options: &BuildOptions) -> Result<Module> {
    let mut log = Log::default();
    input.load(&options.source, &mut log).inspect(|_| crate::report::warn(&log.text))
}

pub fn parse_group(text: &str) -> std::result::Result<[u32; 3], String> {
    let sizes: Option<Vec<u32>> = text.split('x').map(|size| size.parse().ok()).collect();
    let fits = |sizes: &Vec<u32>| {
        sizes.len() <= 3 && (1..=MAX_GROUP_SIZE).contains(&sizes.iter().fold(1, |all, &size| size.saturating_mul(all)))
    };
    let sizes = sizes
        .filter(fits)
        .ok_or_else(|| format!("use W, WxH or WxHxD, with 1 to {MAX_GROUP_SIZE} work-items in all"))?;
    Ok([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
}
