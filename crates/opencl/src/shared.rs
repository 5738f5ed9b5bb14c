//! The blocks of memory that a context has handed out by address, through SVM or Intel's USM.
//!
//! A kernel can reach any address of the host's, so the table only answers queries and says what a launch may assume.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use lanewise_runtime::Buffer;
use opencl_sys::*;

use crate::context::Context;
use crate::ffi::{HostPointer, In, Out, Result, lock, require};
use crate::queue;

/// Beyond it, padding would be most of a block.
const MAX_ALIGNMENT: usize = 1 << 21;

/// What USM's queries say of a block.
#[derive(Clone, Copy)]
pub struct Description {
    pub kind: cl_unified_shared_memory_type_intel,
    pub flags: cl_mem_alloc_flags_intel,
    pub has_device: bool,
}

/// Each launch that has it as an argument holds a reference.
pub struct Block {
    pub bytes: Buffer,
    /// `None` for SVM.
    pub description: Option<Description>,
}

#[derive(Default)]
pub struct SharedMemory(Mutex<BTreeMap<usize, Arc<Block>>>);

impl SharedMemory {
    /// The block that holds the address.
    pub fn find(&self, address: usize) -> Option<Arc<Block>> {
        let blocks = lock(&self.0);
        let (start, block) = blocks.range(..=address).next_back()?;
        (address - start < block.bytes.len()).then(|| block.clone())
    }
}

impl Context {
    pub fn require_shared_addresses(&self) -> Result<()> {
        require(self.device.info().shares_addresses, CL_INVALID_OPERATION)
    }

    /// An alignment of 0 is that of the largest type.
    pub fn allocate(&self, size: usize, alignment: usize, description: Option<Description>) -> Result<HostPointer> {
        self.require_shared_addresses()?;
        require(alignment.count_ones() <= 1 && alignment <= MAX_ALIGNMENT, CL_INVALID_VALUE)?;
        require(size > 0 && size as u64 <= self.device.info().max_buffer, CL_INVALID_BUFFER_SIZE)?;
        let bytes = Buffer::aligned(size, alignment).or(Err(CL_OUT_OF_HOST_MEMORY))?;
        let pointer = HostPointer::of(&bytes.visit());
        lock(&self.shared.0).insert(pointer.address(), Arc::new(Block { bytes, description }));
        Ok(pointer)
    }

    /// Takes the block out of the table. It lives on while a launch has it as an argument.
    pub fn forget(&self, pointer: HostPointer) -> Result<Arc<Block>> {
        lock(&self.shared.0).remove(&pointer.address()).ok_or(CL_INVALID_VALUE)
    }

    /// Frees a block once all commands so far have ended, since any of them may have its address.
    pub fn free(&self, pointer: HostPointer) -> Result<Weak<Block>> {
        let block = self.forget(pointer)?;
        let queues: Vec<_> = lock(&self.queues).iter().filter_map(Weak::upgrade).collect();
        for queue in queues.iter().filter(|queue| !queue.is_idle()) {
            let marker = queue::Enqueue::new(queue.handle(), 0, In::NULL, Out::NULL)?;
            marker.submit_using(CL_COMMAND_MARKER, block.bytes.clone(), || ())?;
            queue.scheduler.flush();
        }
        Ok(Arc::downgrade(&block))
    }
}
