//! `lanewise devices`

use std::path::{Path, PathBuf};

use clap::Args;
use lanewise_base::{Diagnostic, Result};
use lanewise_runtime::{device_names, open_device};
use lanewise_system::{DRIVER, VENDORS_FOLDER, find_driver, register_driver};

use crate::output;

/// List the devices, or register the OpenCL driver
#[derive(Args)]
#[command(after_help = "Examples:\n  lanewise devices\n  sudo lanewise devices --register")]
pub struct Devices {
    /// Tell the OpenCL loader of the driver, by a file lanewise.icd [default: in /etc/OpenCL/vendors; on Windows, by
    /// the registry]
    #[arg(long, value_name = "FOLDER", num_args = 0..=1)]
    register: Option<Option<PathBuf>>,
}

fn register(folder: Option<&Path>) -> Result<String> {
    let missing = || {
        Diagnostic::environment(format!("there is no {DRIVER} beside this program")).help("run `cargo build --release`")
    };
    let driver = std::env::current_exe().ok().and_then(|command| find_driver(&command)).ok_or_else(missing)?;
    let refused = |error| {
        Diagnostic::environment(format!("cannot write to the registry: {error}")).help("run this as an administrator")
    };
    let place = match folder.or(VENDORS_FOLDER.map(Path::new)) {
        Some(folder) => write_icd_file(folder, &driver)?.display().to_string(),
        None => register_driver(&driver).map_err(refused)?,
    };
    Ok(format!("{place} now names {}\n", driver.display()))
}

fn write_icd_file(folder: &Path, driver: &Path) -> Result<PathBuf> {
    let file = folder.join("lanewise.icd");
    let names_a_driver = |text: Vec<u8>| text.trim_ascii_end().ends_with(DRIVER.as_bytes());
    if file.symlink_metadata().is_ok() && !std::fs::read(&file).is_ok_and(names_a_driver) {
        return Err(Diagnostic::invalid(format!("`{}` exists and does not name {DRIVER}", file.display())));
    }
    std::fs::create_dir_all(folder)
        .map_err(|error| Diagnostic::environment(format!("cannot make `{}`: {error}", folder.display())))?;
    output::write(&file, &[driver.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    Ok(file)
}

impl Devices {
    pub fn run(self) -> Result<()> {
        let line = |name: &&str| match open_device(name) {
            Ok(device) => format!("{name:<20}{}\n", device.info().description),
            Err(error) => format!("{name:<20}not available: {}\n", error.message()),
        };
        let text = match &self.register {
            Some(folder) => register(folder.as_deref())?,
            None => device_names().iter().map(line).collect(),
        };
        output::write(Path::new("-"), text.as_bytes())
    }
}
