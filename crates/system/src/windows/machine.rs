//! Facts about a Windows machine, and about the running program.

use std::path::PathBuf;

use memmap2::MmapMut;
use windows_registry::LOCAL_MACHINE;
use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_DEBUG_DIRECTORY, IMAGE_DEBUG_TYPE_CODEVIEW, IMAGE_DIRECTORY_ENTRY_DEBUG, IMAGE_NT_HEADERS64,
};
use windows_sys::Win32::System::SystemInformation::{
    GetLogicalProcessorInformation, GlobalMemoryStatusEx, MEMORYSTATUSEX, RelationCache,
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION as Relation,
};
use windows_sys::Win32::System::SystemServices::IMAGE_DOS_HEADER;

use super::require;
use crate::{ASSUMED_MEMORY_BYTES, folder_in};

/// The call describes at most 64 processors, each with a few caches.
const MAX_RELATIONS: usize = 1024;

pub fn memory_bytes() -> u64 {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: `status` has room for the answer.
    let outcome = require(unsafe { GlobalMemoryStatusEx(&mut status) });
    outcome.map_or(ASSUMED_MEMORY_BYTES, |()| status.ullTotalPhys)
}

pub fn megahertz() -> Option<u32> {
    LOCAL_MACHINE.open(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0").ok()?.get_u32("~MHz").ok()
}

pub fn last_cache_bytes() -> Option<u64> {
    let mut relations = vec![Relation::default(); MAX_RELATIONS];
    let mut room = size_of_val(&relations[..]) as u32;
    // SAFETY: the list has that room, and a relation's kind says which member of its union is set.
    unsafe {
        require(GetLogicalProcessorInformation(relations.as_mut_ptr(), &mut room)).ok()?;
        let mut caches = relations.iter().filter(|x| x.Relationship == RelationCache).map(|x| x.Anonymous.Cache);
        caches.find(|cache| cache.Level == 3).map(|cache| cache.Size.into())
    }
}

pub fn cache_home() -> Option<PathBuf> {
    folder_in("LOCALAPPDATA")
}

pub fn prefer_huge_pages(_mapping: &MmapMut, _offset: usize, _len: usize) {}

/// The CodeView record of the program or library that holds this code, in which the linker leaves a GUID.
pub fn build_id() -> Option<&'static [u8]> {
    unsafe extern "C" {
        /// The linker defines it.
        static __ImageBase: IMAGE_DOS_HEADER;
    }
    let start = (&raw const __ImageBase).expose_provenance();
    let at = |offset: u32| std::ptr::with_exposed_provenance::<u8>(start + offset as usize);
    // SAFETY: the loader maps the headers, the table and each record that has an address, for as long as this code.
    unsafe {
        let headers = at(__ImageBase.e_lfanew as u32).cast::<IMAGE_NT_HEADERS64>().read_unaligned();
        let table = headers.OptionalHeader.DataDirectory[usize::from(IMAGE_DIRECTORY_ENTRY_DEBUG)];
        let offsets =
            (table.VirtualAddress..table.VirtualAddress + table.Size).step_by(size_of::<IMAGE_DEBUG_DIRECTORY>());
        let mut entries = offsets.map(|offset| at(offset).cast::<IMAGE_DEBUG_DIRECTORY>().read_unaligned());
        let record = entries.find(|entry| entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW && entry.AddressOfRawData != 0)?;
        Some(std::slice::from_raw_parts(at(record.AddressOfRawData), record.SizeOfData as usize))
    }
}
