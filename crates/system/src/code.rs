//! Generated code in executable memory, and how it is called.

use std::io;

use memmap2::{Mmap, MmapMut};

/// The x86-64 back end knows System V's convention only, on Windows too.
#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*const u64, *const u64, *mut u8, *mut u8);
/// Apple's convention differs in nothing that four pointers need, and the back end leaves `x18` alone.
#[cfg(target_arch = "aarch64")]
type Entry = unsafe extern "C" fn(*const u64, *const u64, *mut u8, *mut u8);

/// Its pages are never writable and executable at once.
pub struct Code(Mmap);

impl Code {
    pub fn new(bytes: &[u8]) -> io::Result<Code> {
        let mut mapping = MmapMut::map_anon(bytes.len())?;
        mapping.copy_from_slice(bytes);
        let mapping = mapping.make_exec()?;
        #[cfg(target_arch = "aarch64")]
        crate::os::machine::flush_instruction_cache(&mapping);
        Ok(Code(mapping))
    }

    /// # Safety
    /// The bytes are a function of these four parameters, in instructions that the host has. The arguments are what it
    /// was compiled for.
    pub unsafe fn call(&self, launch: *const u64, range: *const u64, scratch: *mut u8, frame: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            // Another thread may have written the code.
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("isb", options(nostack, preserves_flags));
            std::mem::transmute::<*const u8, Entry>(self.0.as_ptr())(launch, range, scratch, frame)
        }
    }
}
