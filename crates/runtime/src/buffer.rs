//! Memory that the host and kernels share.

use std::alloc::Layout;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lanewise_base::{Diagnostic, Result};
use memmap2::{Advice, MmapMut};

/// That of the largest OpenCL type.
pub const BUFFER_ALIGNMENT: usize = 128;
const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;

/// A range of bytes. Clones and slices share them; as in OpenCL, the user orders the accesses.
#[derive(Clone, Debug)]
pub struct Buffer {
    start: *mut u8,
    len: usize,
    _owner: Option<Arc<Allocation>>,
}

#[derive(Debug)]
enum Allocation {
    Heap(*mut u8, Layout),
    Pages { _mapping: MmapMut },
}

// SAFETY: the bytes belong to no thread, and no Rust reference to them outlives a call.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}
// SAFETY: the pointer is only ever freed.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Allocation::Heap(start, layout) = *self {
            // SAFETY: `zeroed` allocated it with this layout.
            unsafe { std::alloc::dealloc(start, layout) }
        }
    }
}

impl Buffer {
    /// Aligned to [`BUFFER_ALIGNMENT`], and padded by as much, since real kernels often overrun by a little.
    pub fn zeroed(len: usize) -> Result<Buffer> {
        let refused = || Diagnostic::environment(format!("cannot allocate {len} bytes"));
        let (owner, start) = if len < HUGE_PAGE / 4 {
            let layout = Layout::from_size_align(len + BUFFER_ALIGNMENT, BUFFER_ALIGNMENT)
                .map_err(|_| refused())?
                .pad_to_align();
            // SAFETY: the size is not zero.
            let start = Some(unsafe { std::alloc::alloc_zeroed(layout) }).filter(|start| !start.is_null());
            start.map(|start| (Allocation::Heap(start, layout), start)).ok_or_else(refused)?
        } else {
            // Buffers that all began on a page would fight for the same cache sets when a kernel streams them.
            static COUNT: AtomicUsize = AtomicUsize::new(0);
            let stagger = COUNT.fetch_add(1, Ordering::Relaxed) % 16 * (PAGE + 2 * BUFFER_ALIGNMENT);
            let room = len.checked_add(stagger + HUGE_PAGE + PAGE).ok_or_else(refused)?;
            let mut mapping = MmapMut::map_anon(room).map_err(|_| refused())?;
            let skipped = mapping.as_ptr().align_offset(HUGE_PAGE);
            if len >= HUGE_PAGE {
                // Only a hint, which a system without huge pages declines.
                _ = mapping.advise_range(Advice::HugePage, skipped, len + stagger);
            }
            let start = mapping.as_mut_ptr().wrapping_add(skipped + stagger);
            (Allocation::Pages { _mapping: mapping }, start)
        };
        Ok(Buffer { start, len, _owner: Some(Arc::new(owner)) })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Buffer> {
        Buffer::zeroed(bytes.len()).inspect(|buffer| buffer.write(bytes))
    }

    /// # Safety
    /// The memory must stay valid for as long as the buffer or a clone of it is used.
    pub unsafe fn borrowed(start: *mut u8, len: usize) -> Buffer {
        Buffer { start, len, _owner: None }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    pub fn slice(&self, offset: usize, len: usize) -> Option<Buffer> {
        (offset.checked_add(len)? <= self.len).then(|| Buffer {
            start: self.start.wrapping_add(offset),
            len,
            ..self.clone()
        })
    }

    pub fn overlaps(&self, other: &Buffer) -> bool {
        self.start < other.start.wrapping_add(other.len) && other.start < self.start.wrapping_add(self.len)
    }

    /// Copies as many bytes as both have. They may overlap.
    pub fn copy_from(&self, source: &Buffer) {
        // SAFETY: both ranges are valid.
        unsafe { self.start.copy_from(source.start, self.len.min(source.len)) }
    }

    /// Writes as many bytes as fit, at the start.
    pub fn write(&self, bytes: &[u8]) {
        // SAFETY: both ranges are valid.
        unsafe { self.start.copy_from(bytes.as_ptr(), self.len.min(bytes.len())) }
    }

    /// Lends out the bytes. No launch or other call may use them meanwhile.
    pub fn with_bytes<T>(&self, job: impl FnOnce(&mut [u8]) -> T) -> T {
        // SAFETY: the range is valid and initialised, and the user orders the accesses.
        job(unsafe { std::slice::from_raw_parts_mut(self.start, self.len) })
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.len];
        // SAFETY: both ranges are valid.
        unsafe { self.start.copy_to(bytes.as_mut_ptr(), self.len) };
        bytes
    }

    pub fn fill(&self, pattern: &[u8]) {
        let block = pattern.repeat(self.len.min(PAGE).div_ceil(pattern.len()).max(1));
        self.with_bytes(|bytes| {
            bytes.chunks_mut(block.len()).for_each(|part| part.copy_from_slice(&block[..part.len()]))
        });
    }
}
