//! Linux and macOS.

pub mod files;
pub mod folder;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
pub mod machine;

use std::io;
use std::path::Path;

/// Where the OpenCL loader looks for `.icd` files. `None` where it looks in the registry.
pub const VENDORS_FOLDER: Option<&str> = Some("/etc/OpenCL/vendors");

/// For a system with no [`VENDORS_FOLDER`]. Gives the place that now names the driver.
pub fn register_driver(_driver: &Path) -> io::Result<String> {
    Err(io::ErrorKind::Unsupported.into())
}
