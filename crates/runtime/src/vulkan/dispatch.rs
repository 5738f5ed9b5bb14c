//! Runs a pipeline over buffers. One that may stay in the device's memory is copied there only if the host changed it.
//! The others are copied into a scratch arena, and back if the kernel may have written them.

use std::sync::{Arc, MutexGuard};

use ash::vk;
use lanewise_base::{Diagnostic, Result};
use lanewise_kir::ImageHeader;

use super::arena::Arena;
use super::pipeline::{Pipeline, Region, Slot};
use super::resident::Resident;
use super::texture::Texture;
use crate::Buffer;
use crate::residence::{Access, Newest, Residence};

/// The largest alignment that a device may ask of a binding.
const BINDING_ALIGN: u64 = 256;

pub struct Bound {
    pub buffer: Buffer,
    pub is_written: bool,
}

impl Bound {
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

/// An allocation that the launch uses, locked until it ends.
struct Held<'a> {
    home: Buffer,
    residence: MutexGuard<'a, Residence>,
    stays: bool,
}

impl Held<'_> {
    fn arena(&self) -> &Arena {
        &self.residence.copy.as_ref().expect("it stays on the device").arena
    }

    fn needs_upload(&self) -> bool {
        self.stays && self.residence.newest == Newest::Host
    }
}

impl Dispatch {
    /// Locks the allocations in the order of their addresses, and decides which stay on the device.
    fn hold(&self) -> Result<Vec<Held<'_>>> {
        let gpu = &self.pipeline.gpu;
        let mut allocations: Vec<_> = self.buffers.iter().filter_map(|bound| bound.buffer.allocation()).collect();
        allocations.sort_by_key(|allocation| allocation.home.address());
        allocations.dedup_by_key(|allocation| allocation.home.address());
        let mut all = Vec::new();
        for allocation in allocations {
            let home = allocation.home.clone();
            let mut residence = allocation.residence();
            let parts = || self.buffers.iter().filter(|bound| bound.buffer.overlaps(&home));
            let align = gpu.properties.limits.min_storage_buffer_offset_alignment as usize;
            let may_stay = residence.may_leave_host()
                && parts().all(|bound| (bound.buffer.address() - home.address()).is_multiple_of(align));
            if may_stay && !residence.copy.as_ref().is_some_and(|copy| Arc::ptr_eq(&copy.gpu, gpu)) {
                residence.fetch(&home, Access::Change)?;
                residence.copy = Resident::new(gpu, home.len());
            }
            let stays = may_stay && residence.copy.is_some();
            if !stays {
                residence.fetch(&home, Access::Change)?;
            }
            all.push(Held { home, residence, stays });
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
    fn textures(&self) -> Result<Vec<Option<Texture>>> {
        let texture = |((slot, _), bound): ((Slot, u32), &Bound)| {
            let Slot::Image(usage, Some(shape)) = slot else { return Ok(None) };
            let header = bound.buffer.slice(0, ImageHeader::BYTES);
            let header = header.ok_or_else(|| Diagnostic::invalid("a buffer was given in place of an image"))?;
            // SAFETY: `header` outlives the copy. No launch changes a header, so the host's is never out of date.
            let header = unsafe { header.unguarded() }.to_vec();
            Texture::new(&self.pipeline.gpu, header, shape, usage).map(Some)
        };
        self.pipeline.open_slots().zip(&self.buffers).map(texture).collect()
    }

    pub fn run(&self) -> Result<()> {
        let gpu = &self.pipeline.gpu;
        let most = gpu.properties.limits.max_storage_buffer_range;
        if let Some(size) =
            self.buffers.iter().find(|bound| bound.range() > most.into()).map(|bound| bound.buffer.len())
        {
            let fault = format!("a buffer has {size} bytes, and this Vulkan device binds at most {most}");
            return Err(Diagnostic::limit(fault));
        }
        let textures = self.textures()?;
        let mut held = self.hold()?;
        let holder = |bound: &Bound| held.iter().find(|held| held.stays && held.home.overlaps(&bound.buffer));
        let (passing, size) = self.lay_out(self.buffers.iter().filter(|bound| holder(bound).is_none()).collect())?;
        let written = || passing.iter().filter(|(bound, _)| bound.is_written);
        let mut staged = size;
        let mut stage = |held: &Held| {
            staged += (held.home.len() as u64).next_multiple_of(BINDING_ALIGN);
            staged - (held.home.len() as u64).next_multiple_of(BINDING_ALIGN)
        };
        let uploads: Vec<_> = held.iter().filter(|held| held.needs_upload()).map(|held| (held, stage(held))).collect();

        let mut queue = gpu.queue();
        let staging = queue.take_staging(gpu, staged)?;
        let scratch = queue.take_scratch(gpu, size)?;
        // SAFETY: `self` keeps the memory, and `held` keeps its allocation's bytes on the host.
        let on_host = |bound: &Bound| unsafe { bound.buffer.unguarded() };
        passing.iter().for_each(|(bound, at)| staging.part(*at, bound.buffer.len()).copy_from(&on_host(bound)));
        uploads.iter().for_each(|(held, at)| staging.part(*at, held.home.len()).copy_from(&held.home));
        let range = |bound: &Bound| {
            let (buffer, offset) = match (holder(bound), passing.iter().find(|other| std::ptr::eq(other.0, bound))) {
                (Some(held), _) => (held.arena().buffer, (bound.buffer.address() - held.home.address()) as u64),
                (None, place) => (scratch.buffer, place.expect("it was laid out").1),
            };
            vk::DescriptorBufferInfo { buffer, offset, range: bound.range() }
        };
        let ranges: Vec<_> = self.buffers.iter().map(range).collect();
        // SAFETY: the queue is held, and every range was laid out inside its arena.
        unsafe {
            queue.submit(gpu, |commands| {
                commands.copy((&staging, 0), (&scratch, 0), size);
                for (held, at) in &uploads {
                    commands.copy((&staging, *at), (held.arena(), 0), held.home.len() as u64);
                }
                commands.barrier();
                self.pipeline.record(commands, &ranges, &textures, &self.regions);
                for &(bound, at) in written() {
                    commands.copy((&scratch, at), (&staging, at), bound.range());
                    commands.barrier();
                }
            })?;
        }
        written().for_each(|(bound, at)| on_host(bound).copy_from(&staging.part(*at, bound.buffer.len())));
        queue.staging = Some(staging);
        queue.scratch = Some(scratch);

        for Held { home, residence, .. } in held.iter_mut().filter(|held| held.stays) {
            if self.buffers.iter().any(|bound| bound.is_written && bound.buffer.overlaps(home)) {
                residence.newest = Newest::Device;
            } else if residence.newest == Newest::Host {
                residence.newest = Newest::Both;
            }
        }
        Ok(())
    }
}
