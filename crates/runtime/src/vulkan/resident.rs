//! Copies of buffers that stay in the device's memory from one launch to the next.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use lanewise_base::Result;

use super::arena::Arena;
use super::gpu::Gpu;
use crate::Buffer;

/// Copying less costs less than submitting the copy on its own.
const SMALLEST: usize = 64 << 10;

pub struct Resident {
    pub(super) arena: Arena,
    pub(super) gpu: Arc<Gpu>,
    charge: u64,
}

impl Resident {
    /// Residents get at most half of the device's memory and of its count of allocations.
    pub(super) fn new(gpu: &Arc<Gpu>, len: usize) -> Option<Resident> {
        let budget = gpu.memory_bytes() / 2;
        let size = len.next_multiple_of(8) as u64 + 8;
        let charge = size.max(budget / u64::from(gpu.properties.limits.max_memory_allocation_count / 2).max(1));
        if len < SMALLEST || gpu.resident_bytes.load(Ordering::Relaxed) + charge > budget {
            return None;
        }
        let arena = Arena::new(gpu, size, false).ok()?;
        gpu.resident_bytes.fetch_add(charge, Ordering::Relaxed);
        Some(Resident { arena, gpu: gpu.clone(), charge })
    }

    pub(crate) fn download(&self, home: &Buffer) -> Result<()> {
        let mut queue = self.gpu.queue();
        let staging = queue.take_staging(&self.gpu, home.len() as u64)?;
        // SAFETY: both arenas hold that many bytes.
        unsafe {
            queue.submit(&self.gpu, |commands| commands.copy((&self.arena, 0), (&staging, 0), home.len() as u64))
        }?;
        home.copy_from(&staging.part(0, home.len()));
        queue.staging = Some(staging);
        Ok(())
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.gpu.resident_bytes.fetch_sub(self.charge, Ordering::Relaxed);
    }
}
