//! Runs a pipeline over buffers. One that may stay in the device's memory is copied there only if the host changed it.
//! The others pass through a scratch arena, and are copied back if the kernel may have written them.

use std::sync::{Arc, MutexGuard};

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::ImageHeader;

use super::arena::{BINDING_ALIGN, Span};
use super::pipeline::{Pipeline, Region, Resource, Slot};
use super::queue::{Checkpoint, Queue};
use super::resident::Resident;
use super::staging::Staged;
use super::texture::Texture;
use crate::Buffer;
use crate::residence::{Access, Newest, Residence};

pub struct Bound {
    pub buffer: Buffer,
    pub is_written: bool,
    /// It was made for this launch, and nothing else touches it before the launch has been waited for.
    is_private: bool,
}

impl Bound {
    pub fn new(buffer: Buffer, is_written: bool) -> Bound {
        Bound { buffer, is_written, is_private: false }
    }

    pub(crate) fn private(buffer: Buffer, is_written: bool) -> Bound {
        Bound { buffer, is_written, is_private: true }
    }

    /// Kernels use whole words, and a binding cannot be empty.
    fn range(&self) -> u64 {
        (self.buffer.len() as u64).next_multiple_of(8).max(8)
    }
}

pub struct Dispatch {
    pub pipeline: Arc<Pipeline>,
    /// One for each binding that is no sampler. That of an image holds its header and its pixels.
    pub buffers: Vec<Bound>,
    pub regions: Vec<Region>,
}

/// An allocation that the launch uses, locked until it is recorded or has ended.
struct Held<'a> {
    home: &'a Buffer,
    residence: MutexGuard<'a, Residence>,
    stays: bool,
    is_written: bool,
}

impl Held<'_> {
    fn copy(&self) -> &Resident {
        self.residence.copy.as_ref().expect("it stays on the device")
    }

    /// Whether a launch that is waited for should bring it back, and spare the host a second wait.
    fn is_expected(&self) -> bool {
        self.is_written && self.residence.is_watched && self.copy().is_small()
    }
}

/// The copies before and after a launch.
#[derive(Default)]
struct Transfers {
    uploads: Vec<(Staged, Span)>,
    downloads: Vec<(Staged, Span)>,
}

impl Dispatch {
    /// Locks the allocations in the order of their addresses, and decides which stay on the device.
    fn hold(&self) -> Result<Vec<Held<'_>>> {
        let gpu = &self.pipeline.gpu;
        let shared = || self.buffers.iter().filter(|bound| !bound.is_private);
        let mut allocations: Vec<_> = shared().filter_map(|bound| bound.buffer.allocation()).collect();
        allocations.sort_by_key(|allocation| allocation.home.address());
        allocations.dedup_by_key(|allocation| allocation.home.address());
        let mut all = Vec::new();
        for allocation in allocations {
            let home = &allocation.home;
            let mut residence = allocation.residence();
            let parts = || shared().filter(|bound| bound.buffer.overlaps(home));
            let align = gpu.properties.limits.min_storage_buffer_offset_alignment as usize;
            let can_bind = parts().all(|bound| (bound.buffer.address() - home.address()).is_multiple_of(align));
            let stays = can_bind && residence.move_in(gpu, home)?;
            if !stays {
                residence.fetch(home, Access::Change)?;
            }
            all.push(Held { home, residence, stays, is_written: parts().any(|bound| bound.is_written) });
        }
        Ok(all)
    }

    /// The offset in the scratch arena of each of these buffers, and its size. Buffers that overlap do so there too.
    fn lay_out<'a>(&self, mut passing: Vec<&'a Bound>) -> Result<(Vec<(&'a Bound, u64)>, u64)> {
        passing.sort_by_key(|bound| bound.buffer.address());
        // Of the run of overlapping buffers: what is added to a host's address to give an offset, and where it ends.
        let mut places = Vec::new();
        let mut shift = 0u64;
        let mut end = 0u64;
        let mut host_end = 0;
        for bound in passing {
            let start = bound.buffer.address() as u64;
            if start >= host_end {
                shift = end.next_multiple_of(BINDING_ALIGN).wrapping_sub(start);
            }
            let offset = start.wrapping_add(shift);
            if !offset.is_multiple_of(self.pipeline.gpu.properties.limits.min_storage_buffer_offset_alignment) {
                let what = "buffers that overlap at a distance that this Vulkan device cannot bind";
                return Err(Diagnostic::unsupported(what));
            }
            places.push((bound, offset));
            end = end.max(offset + bound.range());
            host_end = host_end.max(start + bound.buffer.len() as u64);
        }
        Ok((places, end.next_multiple_of(BINDING_ALIGN).max(BINDING_ALIGN)))
    }

    /// One for each buffer, if it holds an image that the shader uses.
    fn textures(&self) -> Result<Vec<Option<Arc<Texture>>>> {
        let texture = |((slot, _), bound): ((Slot, u32), &Bound)| {
            let Slot::Image(usage, Some(shape)) = slot else { return Ok(None) };
            let header = bound.buffer.slice(0, ImageHeader::BYTES);
            let header = header.ok_or_else(|| Diagnostic::invalid("a buffer was given in place of an image"))?;
            // SAFETY: `header` outlives the copy. No launch changes a header, so the host's is never out of date.
            let header = unsafe { header.unguarded() }.to_vec();
            Texture::new(&self.pipeline.gpu, header, shape, usage).map(|texture| Some(Arc::new(texture)))
        };
        self.pipeline.open_slots().zip(&self.buffers).map(texture).collect()
    }

    fn check_sizes(&self) -> Result<()> {
        let most = self.pipeline.gpu.properties.limits.max_storage_buffer_range;
        let Some(bound) = self.buffers.iter().find(|bound| bound.range() > most.into()) else { return Ok(()) };
        let size = bound.buffer.len();
        Err(Diagnostic::limit(format!("a buffer has {size} bytes, and this Vulkan device binds at most {most}")))
    }

    /// `passing` are the buffers that do not stay on the device, each with its place there.
    fn transfers(
        &self,
        queue: &mut Queue,
        staying: &[Held],
        passing: &[(&Bound, Span)],
        waits: bool,
    ) -> Result<Transfers> {
        let mut stage = |host: &Buffer| queue.staging.stage(&self.pipeline.gpu, host);
        let mut transfers = Transfers::default();
        for (bound, span) in passing.iter().filter(|(bound, _)| !bound.buffer.is_empty()) {
            let transfer = (stage(&bound.buffer)?, span.clone());
            transfers.downloads.extend(bound.is_written.then(|| transfer.clone()));
            transfers.uploads.push(transfer);
        }
        for held in staying {
            if held.residence.newest == Newest::Host {
                transfers.uploads.push((stage(held.home)?, held.copy().span.clone()));
            }
            if waits && held.is_expected() {
                transfers.downloads.push((stage(held.home)?, held.copy().span.clone()));
            }
        }
        Ok(transfers)
    }

    /// Returns when the launch has ended.
    pub fn run(&self) -> Result<()> {
        self.record(true)
    }

    /// Later commands and the host see the launch's results, but those in private buffers only after a wait.
    pub fn start(&self) -> Result<Checkpoint> {
        self.record(false).map(|()| Checkpoint::now(&self.pipeline.gpu))
    }

    fn record(&self, is_awaited: bool) -> Result<()> {
        let gpu = &self.pipeline.gpu;
        self.check_sizes()?;
        let textures = self.textures()?;
        let (mut staying, _locked_on_host): (Vec<_>, Vec<_>) = self.hold()?.into_iter().partition(|held| held.stays);
        let holder = |bound: &Bound| staying.iter().find(|held| held.home.overlaps(&bound.buffer));
        let (passing, size) = self.lay_out(self.buffers.iter().filter(|bound| holder(bound).is_none()).collect())?;
        // The host may look at such a buffer without asking where its newest bytes are.
        let writes_host = |bound: &Bound| bound.is_written && !bound.is_private && !bound.buffer.is_empty();
        let waits = is_awaited || passing.iter().any(|(bound, _)| writes_host(bound));

        let mut queue = gpu.queue();
        let scratch = queue.scratch(gpu, size)?;
        let passing: Vec<_> = passing.into_iter().map(|(bound, offset)| (bound, scratch.at(offset))).collect();
        let span = |bound: &Bound| match holder(bound) {
            Some(held) => held.copy().span_of(held.home, &bound.buffer),
            None => passing.iter().find(|other| std::ptr::eq(other.0, bound)).expect("it was laid out").1.clone(),
        };
        let resource = |(bound, texture): (&Bound, _)| Resource { span: span(bound), size: bound.range(), texture };
        let resources = self.buffers.iter().zip(textures).map(resource).collect();
        let Transfers { uploads, downloads } = self.transfers(&mut queue, &staying, &passing, waits)?;
        let table = self.pipeline.free_table()?;
        // SAFETY: every span was laid out for its bytes. A download is waited for below, or its buffer is private.
        queue.record(|batch| unsafe {
            uploads.iter().for_each(|(staged, span)| batch.upload(staged, span));
            self.pipeline.record(batch, table, resources, &self.regions);
            downloads.into_iter().for_each(|(staged, span)| batch.download(&span, staged));
        })?;
        let outcome = if waits { queue.wait() } else { Ok(()) };

        for held in &mut staying {
            let has_returned = waits && outcome.is_ok() && held.is_expected();
            let is_ahead = held.is_written || held.residence.newest == Newest::Device;
            held.residence.newest = if is_ahead && !has_returned { Newest::Device } else { Newest::Both };
            held.residence.is_watched = false;
        }
        outcome
    }
}
