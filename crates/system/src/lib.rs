//! All that depends on the host: Linux, macOS or Windows, on x86-64 or AArch64. Internal to Lanewise: no stable
//! interface.
//!
//! `unix` and `windows` define the same names, which the list below holds them to.

mod code;
mod driver;
mod float_mode;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;

use std::path::{Component, Path, PathBuf, Prefix};
use std::time::SystemTime;

pub use code::Code;
pub use driver::{DRIVER, find_driver};
pub use float_mode::in_default_float_mode;
pub use os::files::{FileId, file_id, is_link_to_command, link_to_command, new_file_permissions, standard_input_id};
pub use os::folder::{PrivateFolder, has_borrowed_rights, largest_file};
pub use os::machine::{build_id, cache_home, last_cache_bytes, megahertz, memory_bytes, prefer_huge_pages};
pub use os::{VENDORS_FOLDER, register_driver};

/// What [`memory_bytes`] gives if the system does not say.
const ASSUMED_MEMORY_BYTES: u64 = 1 << 30;

/// A file of a [`PrivateFolder`].
pub struct Listed {
    pub name: String,
    pub bytes: u64,
    pub last_use: SystemTime,
}

/// The path in an environment variable, if that is absolute.
fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Whether the processor is an AMD Zen.
pub fn is_zen() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::__cpuid;
        const FIRST_FAMILY: u32 = 0x17;
        let is_amd = __cpuid(0).ecx == u32::from_le_bytes(*b"cAMD");
        let signature = __cpuid(1).eax;
        is_amd && (signature >> 8 & 0xf) + (signature >> 20 & 0xff) >= FIRST_FAMILY
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Whether a path is one of those, such as `NUL`, that Windows keeps for devices and pipes.
pub fn is_device_name(path: &Path) -> bool {
    let whole = std::path::absolute(path).unwrap_or_default();
    matches!(whole.components().next(), Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::DeviceNS(_)))
}

/// A program's name as a user types it: without its folder, and on Windows without `.exe`.
pub fn command_name(program: &Path) -> Option<&str> {
    let has_suffix = cfg!(windows) && program.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("exe"));
    if has_suffix { program.file_stem() } else { program.file_name() }?.to_str()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_one_id_under_all_its_names() {
        let folder = tempfile::tempdir().unwrap();
        let [first, link, other] = ["first", "link", "other"].map(|name| folder.path().join(name));
        std::fs::write(&first, "x").unwrap();
        std::fs::write(&other, "x").unwrap();
        std::fs::hard_link(&first, &link).unwrap();
        assert_eq!(file_id(&first), file_id(&link));
        assert_ne!(file_id(&first), file_id(&other));
        assert_eq!(file_id(&folder.path().join("missing")), None);
    }

    #[test]
    fn the_machine_describes_itself() {
        assert!(build_id().is_some_and(|id| id.len() >= 8));
        assert!((64 << 20..1 << 50).contains(&memory_bytes()));
    }
}
