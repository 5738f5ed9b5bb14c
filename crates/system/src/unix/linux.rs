//! Facts about a Linux machine, and about the running program.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use memmap2::{Advice, MmapMut};
use object::NativeEndian;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader};

use crate::{ASSUMED_MEMORY_BYTES, folder_in};

/// The number after the colon in the first line that starts with `key`.
fn number(file: &str, key: &str) -> Option<u64> {
    let mut lines = BufReader::new(std::fs::File::open(file).ok()?).lines().map_while(Result::ok);
    let line = lines.find(|line| line.starts_with(key))?;
    line.split_once(':')?.1.trim().split([' ', '.']).next()?.parse().ok()
}

/// A container's limit counts, since programs size their buffers by this.
pub fn memory_bytes() -> u64 {
    let installed = number("/proc/meminfo", "MemTotal").map_or(ASSUMED_MEMORY_BYTES, |kilobytes| kilobytes << 10);
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    installed.min(limit.unwrap_or(u64::MAX))
}

pub fn megahertz() -> Option<u32> {
    number("/proc/cpuinfo", "cpu MHz")?.try_into().ok()
}

/// The size of the third-level cache.
pub fn last_cache_bytes() -> Option<u64> {
    let text = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index3/size").ok()?;
    Some(text.trim().strip_suffix('K')?.parse::<u64>().ok()? << 10)
}

/// Where the user's programs keep their caches.
pub fn cache_home() -> Option<PathBuf> {
    folder_in("XDG_CACHE_HOME").or_else(|| Some(folder_in("HOME")?.join(".cache")))
}

/// Only a hint, which a system without huge pages declines.
pub fn prefer_huge_pages(mapping: &MmapMut, offset: usize, len: usize) {
    _ = mapping.advise_range(Advice::HugePage, offset, len);
}

#[cfg(target_arch = "aarch64")]
pub fn flush_instruction_cache(code: &[u8]) {
    unsafe extern "C" {
        /// From the C compiler's run time.
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(range.start, range.end) }
}

/// The linker's hash of the program or library that holds this code. It is read from memory, since the file may have
/// been replaced.
pub fn build_id() -> Option<&'static [u8]> {
    type Header = FileHeader64<NativeEndian>;
    unsafe extern "C" {
        /// The linker defines it.
        static __ehdr_start: Header;
    }
    let start = (&raw const __ehdr_start).expose_provenance();
    // SAFETY: the loader maps the header, the table of segments after it, and the notes, for as long as this code.
    let segments: &[ProgramHeader64<NativeEndian>] = unsafe {
        let table = std::ptr::with_exposed_provenance(start + __ehdr_start.e_phoff(NativeEndian) as usize);
        std::slice::from_raw_parts(table, __ehdr_start.e_phnum(NativeEndian) as usize)
    };
    let of_type = |kind| segments.iter().filter(move |segment| segment.p_type(NativeEndian) == kind);
    let bias = start.wrapping_sub(of_type(elf::PT_LOAD).next()?.p_vaddr(NativeEndian) as usize);
    of_type(elf::PT_NOTE).find_map(|segment| {
        let address = std::ptr::with_exposed_provenance(bias.wrapping_add(segment.p_vaddr(NativeEndian) as usize));
        // SAFETY: as above.
        let bytes = unsafe { std::slice::from_raw_parts(address, segment.p_memsz(NativeEndian) as usize) };
        let mut notes =
            NoteIterator::<Header>::new(NativeEndian, segment.p_align(NativeEndian), bytes).ok()?.map_while(Result::ok);
        let id =
            notes.find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(NativeEndian) == elf::NT_GNU_BUILD_ID)?;
        Some(id.desc())
    })
}
