//! The device's one queue. Commands gather in a batch, which is submitted when it is full or when the host must wait.
//!
//! Commands run in the order in which they were recorded. If a batch fails, nobody knows which of them ran, so all
//! later work fails too.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;
use lanewise_base::{Result, Trace};

use super::arena::{Arena, Span};
use super::batch::{Batch, Load};
use super::gpu::{Gpu, failed};
use super::staging::Staging;

/// The device has the next batch at hand when it ends one. More would only hold more memory.
const MOST_RUNNING: usize = 2;

pub struct Queue {
    device: ash::Device,
    handle: vk::Queue,
    family: u32,
    open: Option<Batch>,
    /// The oldest first.
    running: VecDeque<Batch>,
    idle: Vec<Batch>,
    /// The number of batches that have run. It is also the number of the last of them.
    ended: u64,
    failure: Option<vk::Result>,
    pub staging: Staging,
    /// The device's side of the buffers that do not stay there. Each launch reuses it.
    scratch: Option<Arc<Arena>>,
}

/// All the commands that a device had been given at some moment.
#[derive(Clone)]
pub struct Checkpoint {
    gpu: Arc<Gpu>,
    batch: u64,
}

impl Checkpoint {
    pub fn now(gpu: &Arc<Gpu>) -> Checkpoint {
        Checkpoint { gpu: gpu.clone(), batch: gpu.queue().newest() }
    }

    /// Whether the host knows how the commands ended, so that `wait` returns at once.
    pub fn is_reached(&self) -> bool {
        let queue = self.gpu.queue();
        queue.ended >= self.batch || queue.failure.is_some()
    }

    pub fn wait(&self) -> Result<()> {
        self.gpu.queue().wait_for(self.batch)
    }
}

impl Queue {
    /// # Safety
    /// The device has a queue of this family, which nothing else uses, and outlives what [`Queue::clear`] frees.
    pub unsafe fn new(device: &ash::Device, family: u32) -> Queue {
        // SAFETY: as the caller promises.
        let handle = unsafe { device.get_device_queue(family, 0) };
        let (open, running, idle, ended, failure, staging, scratch) = Default::default();
        Queue { device: device.clone(), handle, family, open, running, idle, ended, failure, staging, scratch }
    }

    pub fn scratch(&mut self, gpu: &Gpu, size: u64) -> Result<Span> {
        let arena = match self.scratch.take().filter(|arena| arena.size >= size) {
            Some(arena) => arena,
            None => Arc::new(Arena::new(gpu, size, false)?),
        };
        Ok(Span::whole(self.scratch.insert(arena).clone()))
    }

    /// Adds one launch, copy or fill.
    pub fn record(&mut self, command: impl FnOnce(&mut Batch)) -> Result<()> {
        self.guarded(|queue| {
            let batch = queue.open()?;
            command(batch);
            batch.load.commands += 1;
            if batch.load.is_full() { queue.submit() } else { Ok(()) }
        })
    }

    /// Returns when all that was recorded has run.
    pub fn wait(&mut self) -> Result<()> {
        self.wait_for(self.newest())
    }

    /// Frees all that the queue holds. Commands that were not submitted never run.
    pub fn clear(&mut self) {
        // Mesa's AMD driver without a GPU compiles pipelines, but crashes in a wait.
        if !self.running.is_empty() {
            // SAFETY: the queue is borrowed mutably. A lost device, the one likely failure, runs nothing any more.
            _ = unsafe { self.device.queue_wait_idle(self.handle) };
        }
        (self.open, self.running, self.idle, self.staging, self.scratch) = Default::default();
    }

    /// The number of the batch that has the last command. After a failure, one that never ends.
    fn newest(&self) -> u64 {
        self.ended + self.running.len() as u64 + u64::from(self.open.is_some() || self.failure.is_some())
    }

    fn wait_for(&mut self, batch: u64) -> Result<()> {
        while self.ended < batch {
            self.guarded(|queue| {
                let is_open = batch > queue.ended + queue.running.len() as u64;
                if is_open { queue.submit() } else { queue.finish_oldest() }
            })?;
        }
        Ok(())
    }

    fn guarded(&mut self, step: impl FnOnce(&mut Queue) -> VkResult<()>) -> Result<()> {
        if self.failure.is_none()
            && let Err(error) = step(self)
        {
            self.failure = Some(error);
            self.clear();
        }
        self.failure.map_or(Ok(()), |error| Err(failed(error)))
    }

    fn open(&mut self) -> VkResult<&mut Batch> {
        if self.open.is_none() {
            let mut batch = self.idle.pop().map_or_else(|| Batch::new(&self.device, self.family), Ok)?;
            // SAFETY: an idle batch has been finished.
            unsafe { batch.begin() }?;
            self.open = Some(batch);
        }
        Ok(self.open.as_mut().expect("it was just opened"))
    }

    fn submit(&mut self) -> VkResult<()> {
        let mut batch = self.open.take().expect("a batch that is neither running nor ended is open");
        if Trace::get().prints("submit") {
            let Load { commands, uploaded_bytes, downloaded_bytes, .. } = batch.load;
            eprintln!("; submitted {commands} commands, {uploaded_bytes} bytes up, {downloaded_bytes} bytes down");
        }
        // SAFETY: an open batch has begun, and the queue is borrowed mutably.
        unsafe { batch.submit(self.handle) }?;
        self.running.push_back(batch);
        if self.running.len() > MOST_RUNNING { self.finish_oldest() } else { Ok(()) }
    }

    fn finish_oldest(&mut self) -> VkResult<()> {
        // SAFETY: a running batch has been submitted.
        unsafe { self.running[0].finish() }?;
        self.idle.extend(self.running.pop_front());
        self.ended += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_reaches_all_work_that_had_not_ended_and_all_later_work() {
        let gpu = Gpu::open().unwrap();
        let record = || -> Result<Checkpoint> {
            gpu.queue().record(|batch| batch.barrier())?;
            Ok(Checkpoint::now(&gpu))
        };
        let ended = record().unwrap();
        ended.wait().unwrap();
        let open = record().unwrap();
        assert!(ended.is_reached() && !open.is_reached());

        assert!(gpu.queue().guarded(|_| Err(vk::Result::ERROR_DEVICE_LOST)).is_err());
        assert!(ended.wait().is_ok());
        for outcome in [open.wait(), Checkpoint::now(&gpu).wait(), record().map(drop)] {
            assert_eq!(outcome.unwrap_err().message(), "the Vulkan device was lost");
        }
    }
}
