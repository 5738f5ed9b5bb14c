//! Copies and fills of buffers whose newest bytes are on the device. They stay there.
//!
//! Each function says whether it did the work. If not, the host does it.

use std::sync::Arc;

use super::resident::Resident;
use crate::Buffer;
use crate::residence::{Newest, Residence};

/// The device's copy of an allocation, if that may be used in place of the host's.
fn current(residence: &Residence) -> Option<&Resident> {
    residence.copy.as_ref().filter(|_| residence.newest != Newest::Host && residence.may_leave_host())
}

fn offset_in(home: &Buffer, part: &Buffer) -> u64 {
    (part.address() - home.address()) as u64
}

/// The two are equally long.
pub fn copy(from: &Buffer, to: &Buffer) -> bool {
    let (Some(source), Some(target)) = (from.allocation(), to.allocation()) else { return false };
    // Most buffers have never been on a device.
    if from.overlaps(to) || from.is_empty() || current(&source.residence()).is_none() {
        return false;
    }
    // Locks are taken in the order of their addresses.
    let mut allocations = vec![source, target];
    allocations.sort_by_key(|allocation| allocation.home.address());
    allocations.dedup_by_key(|allocation| allocation.home.address());
    let mut residences: Vec<_> = allocations.iter().map(|allocation| allocation.residence()).collect();
    let [of_source, of_target] = [source, target].map(|own| usize::from(!std::ptr::eq(own, allocations[0])));
    let (Some(origin), Some(destination)) = (current(&residences[of_source]), current(&residences[of_target])) else {
        return false;
    };
    let gpu = &origin.gpu;
    let start = (&origin.arena, offset_in(&source.home, from));
    let end = (&destination.arena, offset_in(&target.home, to));
    // SAFETY: each arena holds all of its allocation, and the locks keep it.
    let is_done = Arc::ptr_eq(gpu, &destination.gpu)
        && unsafe { gpu.queue().submit(gpu, |commands| commands.copy(start, end, from.len() as u64)) }.is_ok();
    if is_done {
        residences[of_target].newest = Newest::Device;
    }
    is_done
}

/// Vulkan fills whole words, with one word.
pub fn fill(buffer: &Buffer, pattern: &[u8]) -> bool {
    let Some(allocation) = buffer.allocation() else { return false };
    let mut residence = allocation.residence();
    let Some(Resident { gpu, arena, .. }) = current(&residence) else { return false };
    let offset = offset_in(&allocation.home, buffer);
    let repeated = pattern.repeat(4);
    let words = repeated.as_chunks().0;
    let is_one_word = !words.is_empty() && words.iter().all(|word| *word == words[0]);
    if !is_one_word || buffer.is_empty() || !(offset | buffer.len() as u64).is_multiple_of(4) {
        return false;
    }
    let word = u32::from_le_bytes(words[0]);
    // SAFETY: the arena holds all of the allocation, and the lock keeps it.
    let outcome =
        unsafe { gpu.queue().submit(gpu, |commands| commands.fill((arena, offset), buffer.len() as u64, word)) };
    if outcome.is_ok() {
        residence.newest = Newest::Device;
    }
    outcome.is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vulkan::Gpu;

    const LEN: usize = 1 << 16;

    /// As a launch that wrote sevens everywhere would leave it.
    fn on_device(gpu: &Arc<Gpu>) -> Buffer {
        let buffer = Buffer::zeroed(LEN).unwrap();
        let copy = Resident::new(gpu, LEN);
        *buffer.allocation().unwrap().residence() = Residence { copy, newest: Newest::Device, ..Residence::default() };
        buffer.fill(&[7]);
        buffer
    }

    #[test]
    fn the_host_sees_no_byte_until_it_asks() {
        let gpu = Gpu::open().unwrap();
        let buffers = [(); 2].map(|()| on_device(&gpu));
        let part = |index: usize, offset, len| buffers[index].slice(offset, len).unwrap();
        part(0, 8, 8).fill(&[1, 2]);
        part(1, 3, 4).copy_from(&part(0, 7, 4));
        part(0, 0, 2).copy_from(&part(1, 4, 2));
        part(1, 9, 1).copy_from(&part(1, 5, 1));
        for buffer in &buffers {
            assert_eq!(buffer.allocation().unwrap().home.to_vec(), vec![0; LEN]);
        }
        assert_eq!(part(0, 0, 10).to_vec(), [1, 2, 7, 7, 7, 7, 7, 7, 1, 2]);
        // Vulkan has no such fill.
        part(1, 12, 8).fill(&[1, 1, 1, 1, 2, 2, 2, 2]);
        assert_eq!(part(1, 2, 16).to_vec(), [7, 7, 1, 2, 1, 7, 7, 2, 7, 7, 1, 1, 1, 1, 2, 2]);
    }
}
