//! Windows. Each function is described where `unix` defines it.

pub mod files;
pub mod folder;
pub mod machine;
mod security;

use std::io;
use std::path::Path;

use windows_registry::LOCAL_MACHINE;

use crate::DRIVER;

pub const VENDORS_FOLDER: Option<&str> = None;
const VENDORS_KEY: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";

/// The loader takes each value of the key that is the number 0 as the path of a driver.
pub fn register_driver(driver: &Path) -> io::Result<String> {
    let path = driver.to_str().ok_or(io::ErrorKind::InvalidFilename)?;
    let key = LOCAL_MACHINE.create(VENDORS_KEY)?;
    key.set_u32(path, 0)?;
    let is_earlier = |name: &String| !name.eq_ignore_ascii_case(path) && Path::new(name).ends_with(DRIVER);
    let earlier: Vec<String> = key.values()?.map(|(name, _)| name).filter(is_earlier).collect();
    earlier.iter().try_for_each(|name| key.remove_value(name))?;
    Ok(format!(r"HKEY_LOCAL_MACHINE\{VENDORS_KEY}"))
}

/// For the calls that give 0 when they fail.
fn require(outcome: i32) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
