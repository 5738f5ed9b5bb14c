//! Memory that the host and kernels share.

use std::alloc::Layout;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanewise_base::{Diagnostic, Result};

use crate::pages::{HUGE_PAGE, PAGE, Pages, SparePages};
use crate::residence::{Access, Residence};
use crate::vulkan::transfer;

/// That of the largest OpenCL type.
pub const BUFFER_ALIGNMENT: usize = 128;

/// A range of bytes. Clones and slices share them; as in OpenCL, the user orders the accesses.
#[derive(Clone, Debug)]
pub struct Buffer {
    start: *mut u8,
    len: usize,
    owner: Option<Arc<Allocation>>,
}

pub(crate) struct Allocation {
    /// All of its bytes, with no owner.
    pub home: Buffer,
    residence: Mutex<Residence>,
    _storage: Storage,
}

enum Storage {
    Heap(*mut u8, Layout),
    /// With the store that they go to in the end.
    Pages(Option<Pages>, Option<SparePages>),
}

/// While it lives, the buffer's bytes are in the host's memory, and stay there.
pub struct Visit(Buffer);

// SAFETY: the bytes belong to no thread, and no Rust reference to them outlives a call.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}
// SAFETY: the pointer is only ever freed.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

impl Allocation {
    pub fn residence(&self) -> MutexGuard<'_, Residence> {
        self.residence.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Allocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.home.fmt(f)
    }
}

impl Visit {
    pub fn as_ptr(&self) -> *mut u8 {
        self.0.start
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.owner.iter().for_each(|owner| owner.residence().visitors -= 1);
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        match self {
            // SAFETY: it was allocated with this layout.
            Storage::Heap(start, layout) => unsafe { std::alloc::dealloc(*start, *layout) },
            Storage::Pages(pages, Some(spare)) => pages.take().into_iter().for_each(|pages| spare.keep(pages)),
            Storage::Pages(_, None) => {}
        }
    }
}

impl Buffer {
    /// Aligned to [`BUFFER_ALIGNMENT`], and padded by as much, since real kernels often overrun by a little.
    pub fn zeroed(len: usize) -> Result<Buffer> {
        Buffer::allocate(len, None)
    }

    /// The same, but it may hold what an earlier buffer of this store left behind.
    pub fn unset(len: usize, spare: &SparePages) -> Result<Buffer> {
        Buffer::allocate(len, Some(spare))
    }

    fn allocate(len: usize, spare: Option<&SparePages>) -> Result<Buffer> {
        let refused = || Diagnostic::environment(format!("cannot allocate {len} bytes"));
        let (storage, start) = if len < HUGE_PAGE / 4 {
            let layout = Layout::from_size_align(len + BUFFER_ALIGNMENT, BUFFER_ALIGNMENT)
                .map_err(|_| refused())?
                .pad_to_align();
            // SAFETY: the size is not zero.
            let start = Some(unsafe { std::alloc::alloc_zeroed(layout) }).filter(|start| !start.is_null());
            start.map(|start| (Storage::Heap(start, layout), start)).ok_or_else(refused)?
        } else {
            let used = spare.and_then(|spare| spare.take(len));
            let mut pages = used.or_else(|| Pages::zeroed(len)).ok_or_else(refused)?;
            let start = pages.start();
            (Storage::Pages(Some(pages), spare.cloned()), start)
        };
        let home = Buffer { start, len, owner: None };
        let owner = Allocation { home, residence: Mutex::default(), _storage: storage };
        Ok(Buffer { start, len, owner: Some(Arc::new(owner)) })
    }

    /// Zeros at a multiple of `align`, a power of two.
    pub fn aligned(len: usize, align: usize) -> Result<Buffer> {
        if align <= BUFFER_ALIGNMENT {
            return Buffer::zeroed(len);
        }
        let padded = Buffer::zeroed(len.saturating_add(align))?;
        Ok(padded.slice(padded.start.align_offset(align), len).expect("there is room to align it"))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Buffer> {
        Buffer::zeroed(bytes.len()).inspect(|buffer| buffer.write(bytes))
    }

    /// # Safety
    /// The memory must stay valid for as long as the buffer or a clone of it is used.
    pub unsafe fn borrowed(start: *mut u8, len: usize) -> Buffer {
        Buffer { start, len, owner: None }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// For comparing buffers.
    pub fn address(&self) -> usize {
        self.start.addr()
    }

    /// From now on the bytes stay on the host, and a Vulkan launch copies them in and out.
    pub fn as_ptr(&self) -> *mut u8 {
        if let Some(owner) = &self.owner {
            let mut residence = owner.residence();
            residence.is_exposed = true;
            _ = residence.fetch(&owner.home, Access::Change);
        }
        self.start
    }

    /// Brings the bytes to the host. Every access does so too, but only this tells of a lost device, which leaves them
    /// out of date for good: call it before they reach the user.
    pub fn fetch(&self) -> Result<()> {
        self.owner.as_ref().map_or(Ok(()), |owner| owner.residence().fetch(&owner.home, Access::Read))
    }

    pub fn visit(&self) -> Visit {
        self.visit_to(Access::Change)
    }

    fn visit_to(&self, access: Access) -> Visit {
        self.try_visit_to(access).0
    }

    /// The outcome is that of bringing the bytes to the host.
    fn try_visit_to(&self, access: Access) -> (Visit, Result<()>) {
        let outcome = self.owner.as_ref().map_or(Ok(()), |owner| {
            let mut residence = owner.residence();
            residence.visitors += 1;
            residence.fetch(&owner.home, access)
        });
        (Visit(self.clone()), outcome)
    }

    /// For writing `len` bytes at the start.
    fn access_to_write(&self, len: usize) -> Access {
        let is_whole = self.owner.as_ref().is_some_and(|owner| owner.home.len == len);
        if is_whole { Access::Replace } else { Access::Change }
    }

    fn visit_to_write(&self, len: usize) -> Visit {
        self.visit_to(self.access_to_write(len))
    }

    pub(crate) fn allocation(&self) -> Option<&Allocation> {
        self.owner.as_deref()
    }

    /// The host's bytes, without a look at where the newest are.
    ///
    /// # Safety
    /// The result must not outlive `self`.
    pub(crate) unsafe fn unguarded(&self) -> Buffer {
        Buffer { start: self.start, len: self.len, owner: None }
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
        _ = self.try_copy_from(source);
    }

    /// Like [`Buffer::fetch`], this tells of a lost device. It brings no bytes to the host that the copy can do without.
    pub fn try_copy_from(&self, source: &Buffer) -> Result<()> {
        let len = self.len.min(source.len);
        let (source, target) = (Buffer { len, ..source.clone() }, Buffer { len, ..self.clone() });
        if transfer::copy(&source, &target) {
            return Ok(());
        }
        let (from, fetched) = source.try_visit_to(Access::Read);
        fetched?;
        if transfer::write(&source, &target) {
            return Ok(());
        }
        let (to, fetched) = target.try_visit_to(target.access_to_write(len));
        // SAFETY: both ranges are valid.
        fetched.map(|()| unsafe { to.as_ptr().copy_from(from.as_ptr(), len) })
    }

    /// Writes as many bytes as fit, at the start.
    pub fn write(&self, bytes: &[u8]) {
        let len = self.len.min(bytes.len());
        // SAFETY: both ranges are valid.
        unsafe { self.visit_to_write(len).as_ptr().copy_from(bytes.as_ptr(), len) }
    }

    /// Lends out the bytes. No launch or other call may use them meanwhile.
    pub fn with_bytes<T>(&self, job: impl FnOnce(&mut [u8]) -> T) -> T {
        let visit = self.visit();
        // SAFETY: the range is valid and initialised, and the user orders the accesses.
        job(unsafe { std::slice::from_raw_parts_mut(visit.as_ptr(), self.len) })
    }

    /// Reads as many bytes as fit, from the start.
    pub fn read(&self, bytes: &mut [u8]) {
        // SAFETY: both ranges are valid.
        unsafe { self.visit_to(Access::Read).as_ptr().copy_to(bytes.as_mut_ptr(), self.len.min(bytes.len())) };
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.len];
        self.read(&mut bytes);
        bytes
    }

    pub fn fill(&self, pattern: &[u8]) {
        if transfer::fill(self, pattern) {
            return;
        }
        let block = pattern.repeat(self.len.min(PAGE).div_ceil(pattern.len()).max(1));
        let _whole = self.visit_to_write(self.len);
        self.with_bytes(|bytes| {
            bytes.chunks_mut(block.len()).for_each(|part| part.copy_from_slice(&block[..part.len()]))
        });
    }
}
