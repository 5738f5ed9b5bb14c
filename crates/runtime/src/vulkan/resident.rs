//! Copies of buffers that stay in the device's memory from one launch to the next.
//!
//! A device allows few allocations, so small copies are pieces of shared blocks. A piece can be reused as soon as it
//! is dropped, since the commands of its next owner run after those of its last.

use std::sync::Arc;

use lanewise_base::Result;

use super::arena::{Arena, BINDING_ALIGN, Span};
use super::gpu::Gpu;
use crate::Buffer;

/// The sizes of pieces are the powers of two from [`BINDING_ALIGN`] to this.
const LARGEST_PIECE: u64 = 64 << 10;
const PIECE_SIZES: usize = (LARGEST_PIECE / BINDING_ALIGN).ilog2() as usize + 1;
const BLOCK_BYTES: u64 = 512 << 10;

/// The device's memory that residents have. Blocks are kept until the device is closed.
#[derive(Default)]
pub struct Stock {
    charged_bytes: u64,
    free_pieces: [Vec<Span>; PIECE_SIZES],
}

enum Tenure {
    Own { charge: u64 },
    Piece { size_index: usize },
}

pub struct Resident {
    pub(super) span: Span,
    pub(super) gpu: Arc<Gpu>,
    tenure: Tenure,
}

impl Stock {
    /// With its charge. Residents get at most half of the device's memory and of its count of allocations.
    fn allocate(&mut self, gpu: &Gpu, size: u64) -> Option<(Span, u64)> {
        let budget = gpu.memory_bytes() / 2;
        let charge = size.max(budget / u64::from(gpu.properties.limits.max_memory_allocation_count / 2).max(1));
        if self.charged_bytes + charge > budget {
            return None;
        }
        let arena = Arena::new(gpu, size, false).ok()?;
        self.charged_bytes += charge;
        Some((Span::whole(Arc::new(arena)), charge))
    }

    fn take_piece(&mut self, gpu: &Gpu, size_index: usize) -> Option<Span> {
        if self.free_pieces[size_index].is_empty() {
            let (block, _) = self.allocate(gpu, BLOCK_BYTES)?;
            let offsets = (0..BLOCK_BYTES).step_by((BINDING_ALIGN as usize) << size_index);
            self.free_pieces[size_index].extend(offsets.map(|offset| block.at(offset)));
        }
        self.free_pieces[size_index].pop()
    }
}

impl Resident {
    /// `None` if the device has no room for it.
    pub(crate) fn new(gpu: &Arc<Gpu>, len: usize) -> Option<Resident> {
        // The binding of any part is rounded up to whole words.
        let size = len.next_multiple_of(8) as u64 + 8;
        let (span, tenure) = if size <= LARGEST_PIECE {
            let size_index = size.div_ceil(BINDING_ALIGN).next_power_of_two().ilog2() as usize;
            (gpu.stock().take_piece(gpu, size_index)?, Tenure::Piece { size_index })
        } else {
            gpu.stock().allocate(gpu, size).map(|(span, charge)| (span, Tenure::Own { charge }))?
        };
        Some(Resident { span, gpu: gpu.clone(), tenure })
    }

    pub(crate) fn is_on(&self, gpu: &Arc<Gpu>) -> bool {
        Arc::ptr_eq(&self.gpu, gpu)
    }

    pub(super) fn is_small(&self) -> bool {
        matches!(self.tenure, Tenure::Piece { .. })
    }

    /// Where `part` of the allocation `home` lies on the device.
    pub(super) fn span_of(&self, home: &Buffer, part: &Buffer) -> Span {
        self.span.at((part.address() - home.address()) as u64)
    }

    /// Waits for every command so far.
    pub(crate) fn download(&self, home: &Buffer) -> Result<()> {
        let mut queue = self.gpu.queue();
        let staged = queue.staging.stage(&self.gpu, home)?;
        // SAFETY: the copy holds all of the allocation, which is not empty, and the wait follows.
        queue.record(|batch| unsafe { batch.download(&self.span, staged) })?;
        queue.wait()
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        let mut stock = self.gpu.stock();
        match self.tenure {
            Tenure::Own { charge } => stock.charged_bytes -= charge,
            Tenure::Piece { size_index } => stock.free_pieces[size_index].push(self.span.clone()),
        }
    }
}
