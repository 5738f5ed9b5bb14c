//! `lanewise devices`

use std::path::{Path, PathBuf};

use clap::Args;
use lanewise_base::{Diagnostic, Result};
use lanewise_runtime::{device_names, open_device};

use crate::output;

const DRIVER: &str = "liblanewise_opencl.so";

/// List the devices, or register the OpenCL driver
#[derive(Args)]
#[command(after_help = "Examples:\n  lanewise devices\n  sudo lanewise devices --register")]
pub struct Devices {
    /// Write lanewise.icd into the OpenCL loader's folder, so that programs find the driver
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = "/etc/OpenCL/vendors")]
    register: Option<PathBuf>,
}

fn register(folder: &Path) -> Result<String> {
    let driver =
        std::env::current_exe().map(|program| program.with_file_name(DRIVER)).ok().filter(|driver| driver.is_file());
    let missing = || {
        Diagnostic::environment(format!("there is no {DRIVER} beside this program")).help("run `cargo build --release`")
    };
    let driver = driver.ok_or_else(missing)?;
    let file = folder.join("lanewise.icd");
    let names_a_driver = |text: Vec<u8>| text.trim_ascii_end().ends_with(DRIVER.as_bytes());
    if file.symlink_metadata().is_ok() && !std::fs::read(&file).is_ok_and(names_a_driver) {
        return Err(Diagnostic::invalid(format!("`{}` exists and does not name {DRIVER}", file.display())));
    }
    std::fs::create_dir_all(folder)
        .map_err(|error| Diagnostic::environment(format!("cannot make `{}`: {error}", folder.display())))?;
    output::write(&file, &[driver.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    Ok(format!("{} now names {}\n", file.display(), driver.display()))
}

impl Devices {
    pub fn run(self) -> Result<()> {
        let line = |name: &&str| match open_device(name) {
            Ok(device) => format!("{name:<20}{}\n", device.info().description),
            Err(error) => format!("{name:<20}not available: {}\n", error.message()),
        };
        let text = match &self.register {
            Some(folder) => register(folder)?,
            None => device_names().iter().map(line).collect(),
        };
        output::write(Path::new("-"), text.as_bytes())
    }
}
