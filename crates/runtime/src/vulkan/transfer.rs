//! Copies, writes and fills of buffers whose newest bytes are on the device. They stay there, and nobody waits.
//!
//! Each function says whether it did the work. If not, the host does it.

use lanewise_base::Result;

use super::resident::Resident;
use crate::Buffer;
use crate::residence::{Newest, Residence};

/// The device's copy of an allocation, if that may be used in place of the host's.
fn current(residence: &Residence) -> Option<&Resident> {
    residence.copy.as_ref().filter(|_| residence.newest != Newest::Host && residence.may_leave_host())
}

/// Copies the host's bytes `from` to `part` of the allocation `home`, on the device.
fn upload(copy: &Resident, home: &Buffer, part: &Buffer, from: &Buffer) -> Result<()> {
    let mut queue = copy.gpu.queue();
    let staged = queue.staging.stage(&copy.gpu, from)?;
    // SAFETY: the copy holds all of the allocation, and the callers pass equally long buffers that are not empty.
    queue.record(|batch| unsafe { batch.upload(&staged, &copy.span_of(home, part)) })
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
    let Some(origin) = current(&residences[of_source]) else { return false };
    let (gpu, start) = (origin.gpu.clone(), origin.span_of(&source.home, from));

    let both_are_on_host = residences[of_source].newest == Newest::Both && residences[of_target].newest == Newest::Host;
    let (residence, home) = (&mut residences[of_target], &target.home);
    if both_are_on_host || !residence.move_in(&gpu, home).unwrap_or(false) {
        return false;
    }
    let destination = residence.copy.as_ref().expect("it has moved in");
    let lacks_the_rest = residence.newest == Newest::Host && to.len() < home.len();
    if lacks_the_rest && upload(destination, home, home, home).is_err() {
        return false;
    }
    let end = destination.span_of(home, to);
    // SAFETY: each copy holds all of its allocation.
    let outcome = gpu.queue().record(|batch| unsafe { batch.copy(&start, &end, from.len() as u64) });
    outcome.inspect(|()| residence.newest = Newest::Device).is_ok()
}

/// The two are equally long, and the newest bytes of `from` are on the host.
pub fn write(from: &Buffer, to: &Buffer) -> bool {
    let Some(allocation) = to.allocation() else { return false };
    let (residence, home) = (allocation.residence(), &allocation.home);
    // Otherwise the host can do it without a download.
    let rest_is_on_device = residence.newest == Newest::Device && to.len() < home.len();
    let copy = current(&residence).filter(|_| rest_is_on_device);
    copy.is_some_and(|copy| to.is_empty() || upload(copy, home, to, from).is_ok())
}

/// Vulkan fills whole words, with one word. Any other fill is a write.
pub fn fill(buffer: &Buffer, pattern: &[u8]) -> bool {
    let Some(allocation) = buffer.allocation() else { return false };
    let mut residence = allocation.residence();
    let Some(copy) = current(&residence).filter(|_| !buffer.is_empty()) else { return false };
    let (span, size) = (copy.span_of(&allocation.home, buffer), buffer.len() as u64);
    let repeated = pattern.repeat(4);
    let words = repeated.as_chunks().0;
    let is_one_word = !words.is_empty() && words.iter().all(|word| *word == words[0]);
    if !is_one_word || !(span.offset | size).is_multiple_of(4) {
        drop(residence);
        let filled = Buffer::zeroed(buffer.len()).inspect(|filled| filled.fill(pattern));
        return filled.is_ok_and(|filled| write(&filled, buffer));
    }
    // SAFETY: the copy holds all of the allocation.
    let outcome = copy.gpu.queue().record(|batch| unsafe { batch.fill(&span, size, u32::from_le_bytes(words[0])) });
    outcome.inspect(|()| residence.newest = Newest::Device).is_ok()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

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
        // Vulkan has no such fill.
        part(1, 12, 8).fill(&[1, 1, 1, 1, 2, 2, 2, 2]);
        part(0, 3, 2).copy_from(&Buffer::from_bytes(&[8, 9]).unwrap());
        for buffer in &buffers {
            assert_eq!(buffer.allocation().unwrap().home.to_vec(), vec![0; LEN]);
        }
        assert_eq!(part(0, 0, 10).to_vec(), [1, 2, 7, 8, 9, 7, 7, 7, 1, 2]);
        assert_eq!(part(1, 2, 16).to_vec(), [7, 7, 1, 2, 1, 7, 7, 2, 7, 7, 1, 1, 1, 1, 2, 2]);
    }

    #[test]
    fn a_copy_takes_its_target_to_the_device() {
        let source = on_device(&Gpu::open().unwrap());
        let target = Buffer::from_bytes(&[1, 2, 3, 4]).unwrap();
        target.slice(1, 2).unwrap().copy_from(&source);
        assert_eq!(source.allocation().unwrap().residence().newest, Newest::Device);
        assert_eq!(target.to_vec(), [1, 7, 7, 4]);
    }
}
