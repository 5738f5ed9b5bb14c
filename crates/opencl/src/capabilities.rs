//! The versions, extensions and features that the platform and its device name.

use lanewise_c::{EXTENSIONS, FEATURES};
use lanewise_runtime::DeviceInfo;

use crate::ffi::Info;

const fn version(major: u32, minor: u32) -> u32 {
    major << 22 | minor << 12
}

pub const VERSION: &str = concat!("OpenCL 3.0 Lanewise ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: u32 = version(3, 0);
/// The last that the later ones hold whole: 2.0 would need pipes and device-side enqueue.
pub const BASE_C_VERSION: u32 = version(1, 2);
const LAST_SPIRV_MINOR: u32 = 6;

const HOST_EXTENSIONS: [&str; 7] = [
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_create_command_queue",
    "cl_khr_extended_versioning",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_intel_spirv_subgroups",
];

/// Those of every device, or of this one.
fn extension_names(device: Option<&DeviceInfo>) -> impl Iterator<Item = &'static str> {
    let shares_addresses = device.is_some_and(|device| device.shares_addresses);
    HOST_EXTENSIONS.into_iter().chain(EXTENSIONS).chain(shares_addresses.then_some("cl_intel_unified_shared_memory"))
}

pub fn extensions(device: Option<&DeviceInfo>) -> Info {
    Info::text(extension_names(device).collect::<Vec<_>>().join(" "))
}

pub fn versioned_extensions(device: Option<&DeviceInfo>) -> Info {
    Info::versioned(extension_names(device).map(|name| (name, version(1, 0))))
}

pub fn intermediate_languages() -> Info {
    Info::text((0..=LAST_SPIRV_MINOR).map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" "))
}

pub fn versioned_intermediate_languages() -> Info {
    Info::versioned((0..=LAST_SPIRV_MINOR).map(|minor| ("SPIR-V", version(1, minor))))
}

pub fn c_versions() -> Info {
    Info::versioned([version(1, 0), version(1, 1), BASE_C_VERSION, NUMERIC_VERSION].map(|number| ("OpenCL C", number)))
}

pub fn c_features() -> Info {
    Info::versioned(FEATURES.map(|name| (name, NUMERIC_VERSION)))
}

pub fn base_c_version_text() -> Info {
    let (major, minor) = (BASE_C_VERSION >> 22, BASE_C_VERSION >> 12 & 0x3ff);
    Info::text(format!("OpenCL C {major}.{minor} Lanewise"))
}
