//! Recording commands, and waiting for them to run.

use ash::vk;
use lanewise_base::Result;

use super::arena::Arena;
use super::gpu::{Gpu, failed};

pub struct Queue {
    pub handle: vk::Queue,
    pub pool: vk::CommandPool,
    /// The host's side of every copy, kept from one launch to the next.
    pub staging: Option<Arena>,
    /// The device's side of the buffers that do not stay there.
    pub scratch: Option<Arena>,
}

/// A command buffer that is being recorded.
pub struct Commands<'a> {
    pub device: &'a ash::Device,
    pub handle: vk::CommandBuffer,
}

impl Queue {
    pub fn take_staging(&mut self, gpu: &Gpu, size: u64) -> Result<Arena> {
        self.staging.take().filter(|arena| arena.size >= size).map_or_else(|| Arena::new(gpu, size, true), Ok)
    }

    pub fn take_scratch(&mut self, gpu: &Gpu, size: u64) -> Result<Arena> {
        self.scratch.take().filter(|arena| arena.size >= size).map_or_else(|| Arena::new(gpu, size, false), Ok)
    }

    /// Returns when the commands have run.
    ///
    /// # Safety
    /// What `record` records must be valid, and this must be `gpu`'s queue.
    pub unsafe fn submit(&mut self, gpu: &Gpu, record: impl FnOnce(&Commands)) -> Result<()> {
        let device = &gpu.device;
        // SAFETY: the queue is borrowed mutably, and the commands are freed only after they have run.
        unsafe {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
            let buffers = device.allocate_command_buffers(&info).map_err(failed)?;
            let commands = Commands { device, handle: buffers[0] };
            let outcome = device.begin_command_buffer(commands.handle, &Default::default()).and_then(|()| {
                record(&commands);
                commands.barrier();
                device.end_command_buffer(commands.handle)?;
                let submission = vk::SubmitInfo::default().command_buffers(&buffers);
                device.queue_submit(self.handle, &[submission], vk::Fence::null())?;
                device.queue_wait_idle(self.handle)
            });
            device.free_command_buffers(self.pool, &buffers);
            outcome.map_err(failed)
        }
    }
}

impl Commands<'_> {
    /// # Safety
    /// Each arena has `size` bytes at its offset, and outlives the commands.
    pub unsafe fn copy(&self, from: (&Arena, u64), to: (&Arena, u64), size: u64) {
        let region = vk::BufferCopy { src_offset: from.1, dst_offset: to.1, size };
        // SAFETY: as the caller promises.
        unsafe { self.device.cmd_copy_buffer(self.handle, from.0.buffer, to.0.buffer, &[region]) }
    }

    /// # Safety
    /// The arena has `size` bytes at the offset and outlives the commands, and both numbers are multiples of 4.
    pub unsafe fn fill(&self, (arena, offset): (&Arena, u64), size: u64, word: u32) {
        // SAFETY: as the caller promises.
        unsafe { self.device.cmd_fill_buffer(self.handle, arena.buffer, offset, size, word) }
    }

    /// Makes everything so far visible to everything later, the host included.
    pub fn barrier(&self) {
        let later = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ;
        let barrier =
            [vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(later)];
        let before = vk::PipelineStageFlags::ALL_COMMANDS;
        let flags = Default::default();
        let after = before | vk::PipelineStageFlags::HOST;
        // SAFETY: the buffer is being recorded.
        unsafe { self.device.cmd_pipeline_barrier(self.handle, before, after, flags, &barrier, &[], &[]) }
    }
}
