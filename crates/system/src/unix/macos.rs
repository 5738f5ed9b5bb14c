//! Facts about a Mac, and about the running program.

use std::ffi::CStr;
use std::path::PathBuf;

use memmap2::MmapMut;

use crate::{ASSUMED_MEMORY_BYTES, folder_in};

const MACH_HEADER_BYTES: usize = 32;
const LC_UUID: u32 = 0x1b;

fn number(name: &CStr) -> Option<u64> {
    // A value of 4 bytes fills the low half.
    let mut value = 0u64;
    let mut size = size_of::<u64>();
    // SAFETY: there is room for `size` bytes, and nothing is set.
    let status =
        unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, std::ptr::null_mut(), 0) };
    (status == 0 && value != 0).then_some(value)
}

pub fn memory_bytes() -> u64 {
    number(c"hw.memsize").unwrap_or(ASSUMED_MEMORY_BYTES)
}

pub fn megahertz() -> Option<u32> {
    (number(c"hw.cpufrequency")? / 1_000_000).try_into().ok()
}

/// Apple's own processors have no third level.
pub fn last_cache_bytes() -> Option<u64> {
    number(c"hw.l3cachesize").or_else(|| number(c"hw.perflevel0.l2cachesize"))
}

pub fn cache_home() -> Option<PathBuf> {
    Some(folder_in("HOME")?.join("Library/Caches"))
}

pub fn prefer_huge_pages(_mapping: &MmapMut, _offset: usize, _len: usize) {}

#[cfg(target_arch = "aarch64")]
pub fn flush_instruction_cache(code: &[u8]) {
    unsafe extern "C" {
        fn sys_icache_invalidate(start: *const u8, len: usize);
    }
    // SAFETY: the range is mapped.
    unsafe { sys_icache_invalidate(code.as_ptr(), code.len()) }
}

/// The UUID that the linker gave the program or library that holds this code.
pub fn build_id() -> Option<&'static [u8]> {
    // SAFETY: the loader maps an image's header, and the commands after it, for as long as its code.
    let mut commands: &[u8] = unsafe {
        let mut image: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(build_id as *const libc::c_void, &mut image) == 0 {
            return None;
        }
        let [_magic, _processor, _variant, _kind, _count, bytes] = image.dli_fbase.cast::<[u32; 6]>().read();
        std::slice::from_raw_parts(image.dli_fbase.cast::<u8>().add(MACH_HEADER_BYTES), bytes as usize)
    };
    loop {
        let (kind, rest) = commands.split_first_chunk()?;
        let (size, rest) = rest.split_first_chunk()?;
        let contents;
        (contents, commands) = rest.split_at_checked((u32::from_ne_bytes(*size) as usize).checked_sub(8)?)?;
        if u32::from_ne_bytes(*kind) == LC_UUID {
            return Some(contents);
        }
    }
}
