//! The commands of one submission, and all that must live until they have run.
//!
//! A barrier follows every command, so each sees what all earlier ones wrote, in this batch or another.

use std::any::Any;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;

use super::arena::Span;
use super::staging::Staged;

/// A batch with this much to do is submitted, so that the device works while the host records. The limits also bound
/// the memory that batches hold, and keep long kernels apart, since a watchdog times a submission as a whole.
const MOST_COMMANDS: u32 = 64;
const MOST_GROUPS: u64 = 1 << 12;
const MOST_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub struct Load {
    /// Launches, copies and fills.
    pub commands: u32,
    pub groups: u64,
    pub uploaded_bytes: u64,
    pub downloaded_bytes: u64,
    pub texture_bytes: u64,
}

impl Load {
    pub fn is_full(&self) -> bool {
        let bytes = self.uploaded_bytes + self.downloaded_bytes + self.texture_bytes;
        self.commands >= MOST_COMMANDS || self.groups >= MOST_GROUPS || bytes >= MOST_BYTES
    }
}

pub struct Batch {
    pub device: ash::Device,
    pub handle: vk::CommandBuffer,
    pub load: Load,
    pool: vk::CommandPool,
    fence: vk::Fence,
    kept: Vec<Arc<dyn Any + Send + Sync>>,
    downloads: Vec<Staged>,
}

impl Batch {
    /// `family` is that of the device's queue.
    pub fn new(device: &ash::Device, family: u32) -> VkResult<Batch> {
        let (handle, load, pool, fence, kept, downloads) = Default::default();
        let mut batch = Batch { device: device.clone(), handle, load, pool, fence, kept, downloads };
        // SAFETY: the handles are this batch's own.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            batch.pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(batch.pool).command_buffer_count(1);
            batch.handle = device.allocate_command_buffers(&info)?[0];
            batch.fence = device.create_fence(&Default::default(), None)?;
        }
        Ok(batch)
    }

    /// # Safety
    /// The batch is new, or has been finished.
    pub unsafe fn begin(&mut self) -> VkResult<()> {
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: as the caller promises.
        unsafe { self.device.begin_command_buffer(self.handle, &info) }
    }

    /// # Safety
    /// The batch has begun, and the caller has `queue` to itself.
    pub unsafe fn submit(&mut self, queue: vk::Queue) -> VkResult<()> {
        let handles = [self.handle];
        // SAFETY: as the caller promises.
        unsafe {
            self.device.end_command_buffer(self.handle)?;
            self.device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&handles)], self.fence)
        }
    }

    /// Waits for the commands, gives the host its downloads, and lets go of what was kept.
    ///
    /// # Safety
    /// The batch has been submitted.
    pub unsafe fn finish(&mut self) -> VkResult<()> {
        // SAFETY: as the caller promises.
        unsafe {
            self.device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            self.device.reset_fences(&[self.fence])?;
            self.device.reset_command_pool(self.pool, Default::default())?;
        }
        self.downloads.drain(..).for_each(|download| download.copy_to_host());
        self.kept.clear();
        self.load = Load::default();
        Ok(())
    }

    /// Until the commands have run.
    pub fn keep(&mut self, used: Arc<dyn Any + Send + Sync>) {
        self.kept.push(used);
    }

    /// # Safety
    /// Both spans have `size` bytes, which is not zero, and they do not overlap.
    pub unsafe fn copy(&mut self, from: &Span, to: &Span, size: u64) {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
        // SAFETY: as the caller promises.
        unsafe { self.device.cmd_copy_buffer(self.handle, from.arena.buffer, to.arena.buffer, &[region]) }
        self.barrier();
        self.keep(from.arena.clone());
        self.keep(to.arena.clone());
    }

    /// Takes the host's bytes as they are now.
    ///
    /// # Safety
    /// `to` has room for them, and there are some.
    pub unsafe fn upload(&mut self, from: &Staged, to: &Span) {
        from.copy_from_host();
        self.load.uploaded_bytes += from.size();
        // SAFETY: as the caller promises.
        unsafe { self.copy(&from.span, to, from.size()) }
    }

    /// The host gets the bytes when the batch is finished.
    ///
    /// # Safety
    /// `from` has as many, and there are some. The host's memory stays valid and unused until then.
    pub unsafe fn download(&mut self, from: &Span, to: Staged) {
        self.load.downloaded_bytes += to.size();
        // SAFETY: as the caller promises.
        unsafe { self.copy(from, &to.span, to.size()) }
        self.downloads.push(to);
    }

    /// # Safety
    /// The span has `size` bytes, which is not zero. That and its offset are multiples of 4.
    pub unsafe fn fill(&mut self, span: &Span, size: u64, word: u32) {
        // SAFETY: as the caller promises.
        unsafe { self.device.cmd_fill_buffer(self.handle, span.arena.buffer, span.offset, size, word) }
        self.barrier();
        self.keep(span.arena.clone());
    }

    /// Makes everything so far visible to everything later, the host included.
    pub fn barrier(&self) {
        let later = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ;
        let barrier =
            [vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(later)];
        let before = vk::PipelineStageFlags::ALL_COMMANDS;
        let flags = Default::default();
        let after = before | vk::PipelineStageFlags::HOST;
        // SAFETY: only a batch that has begun is lent out.
        unsafe { self.device.cmd_pipeline_barrier(self.handle, before, after, flags, &barrier, &[], &[]) }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // SAFETY: the queue drops no batch that is running, and null handles are ignored.
        unsafe {
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_command_pool(self.pool, None);
        }
    }
}
