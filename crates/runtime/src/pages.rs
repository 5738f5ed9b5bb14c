//! The pages of large buffers, and a store of those that were freed of late.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::MmapMut;

use crate::BUFFER_ALIGNMENT;

pub const HUGE_PAGE: usize = 2 << 20;
pub const PAGE: usize = 4096;
const MAX_SPARE_BYTES: usize = 256 << 20;
const MAX_SPARE_BUFFERS: usize = 16;

pub struct Pages {
    mapping: MmapMut,
    /// Where the buffer starts in the mapping.
    offset: usize,
    len: usize,
}

impl Pages {
    pub fn zeroed(len: usize) -> Option<Pages> {
        // Buffers that all began on a page would fight for the same cache sets when a kernel streams them.
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let stagger = COUNT.fetch_add(1, Ordering::Relaxed) % 16 * (PAGE + 2 * BUFFER_ALIGNMENT);
        let mapping = MmapMut::map_anon(len.checked_add(stagger + HUGE_PAGE + PAGE)?).ok()?;
        let skipped = mapping.as_ptr().align_offset(HUGE_PAGE);
        if len >= HUGE_PAGE {
            lanewise_system::prefer_huge_pages(&mapping, skipped, len + stagger);
        }
        Some(Pages { mapping, offset: skipped + stagger, len })
    }

    pub fn start(&mut self) -> *mut u8 {
        self.mapping.as_mut_ptr().wrapping_add(self.offset)
    }
}

/// Libraries make a temporary buffer for each call, and the system takes longer to clear new pages than most kernels
/// take to fill them. Clones share the store.
#[derive(Clone, Default)]
pub struct SparePages(Arc<Mutex<VecDeque<Pages>>>);

impl SparePages {
    fn all(&self) -> MutexGuard<'_, VecDeque<Pages>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take(&self, len: usize) -> Option<Pages> {
        let mut all = self.all();
        let newest = all.iter().rposition(|pages| pages.len == len)?;
        all.remove(newest)
    }

    pub(crate) fn keep(&self, pages: Pages) {
        let mut all = self.all();
        all.extend(Some(pages).filter(|pages| pages.len <= MAX_SPARE_BYTES));
        while all.len() > MAX_SPARE_BUFFERS || all.iter().map(|pages| pages.len).sum::<usize>() > MAX_SPARE_BYTES {
            all.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Buffer;

    const LEN: usize = 1 << 20;

    fn marked(spare: &SparePages, len: usize) -> Buffer {
        Buffer::unset(len, spare).inspect(|buffer| buffer.write(&[7])).unwrap()
    }

    fn is_marked(buffer: Buffer) -> bool {
        buffer.with_bytes(|bytes| bytes[0] == 7)
    }

    #[test]
    fn pages_return_only_to_their_own_store_and_once_they_are_free() {
        let spare = SparePages::default();
        let slice = marked(&spare, LEN).slice(0, 1).unwrap();
        assert!(!is_marked(Buffer::unset(LEN, &spare).unwrap()));
        drop(slice);
        assert!(!is_marked(Buffer::unset(LEN, &SparePages::default()).unwrap()));
        assert!(!is_marked(Buffer::zeroed(LEN).unwrap()));
        assert!(is_marked(Buffer::unset(LEN, &spare).unwrap()));
    }

    #[test]
    fn the_store_is_bounded() {
        let spare = SparePages::default();
        (0..2 * MAX_SPARE_BUFFERS).for_each(|extra| drop(marked(&spare, LEN + extra)));
        assert_eq!(spare.all().len(), MAX_SPARE_BUFFERS);
        (0..3).for_each(|extra| drop(marked(&spare, MAX_SPARE_BYTES / 2 - extra)));
        assert_eq!(spare.all().len(), 2);
    }
}
