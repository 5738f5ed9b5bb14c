//! One Vulkan buffer with its memory.

use std::sync::Arc;

use ash::vk;
use ash::vk::MemoryPropertyFlags as Memory;
use lanewise_base::Result;

use super::gpu::{Gpu, failed};
use crate::Buffer;

/// The largest alignment that a device may ask of a binding.
pub const BINDING_ALIGN: u64 = 256;

pub struct Arena {
    device: ash::Device,
    pub buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    pub size: u64,
    /// Of an arena on the host's side.
    mapped: Option<Buffer>,
}

/// An arena's bytes from an offset on.
#[derive(Clone)]
pub struct Span {
    pub arena: Arc<Arena>,
    pub offset: u64,
}

impl Span {
    pub fn whole(arena: Arc<Arena>) -> Span {
        Span { arena, offset: 0 }
    }

    pub fn at(&self, offset: u64) -> Span {
        Span { arena: self.arena.clone(), offset: self.offset + offset }
    }
}

impl Arena {
    pub fn new(gpu: &Gpu, size: u64, is_mapped: bool) -> Result<Arena> {
        let (buffer, memory) = Default::default();
        let mut arena = Arena { device: gpu.device.clone(), buffer, memory, size, mapped: None };
        let usage = vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST
            | vk::BufferUsageFlags::STORAGE_BUFFER;
        let (needed, liked) = match is_mapped {
            true => (Memory::HOST_VISIBLE | Memory::HOST_COHERENT, Memory::HOST_CACHED),
            false => (Memory::empty(), Memory::DEVICE_LOCAL),
        };
        // SAFETY: the handles are this arena's own, and the mapping ends with it.
        unsafe {
            arena.buffer = gpu
                .device
                .create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None)
                .map_err(failed)?;
            let requirements = gpu.device.get_buffer_memory_requirements(arena.buffer);
            let index = gpu.memory_kind(requirements, needed, liked)?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(requirements.size).memory_type_index(index);
            arena.memory = gpu.device.allocate_memory(&info, None).map_err(failed)?;
            gpu.device.bind_buffer_memory(arena.buffer, arena.memory, 0).map_err(failed)?;
            if is_mapped {
                let start =
                    gpu.device.map_memory(arena.memory, 0, size, vk::MemoryMapFlags::empty()).map_err(failed)?;
                arena.mapped = Some(Buffer::borrowed(start.cast(), size as usize));
            }
        }
        Ok(arena)
    }

    /// Bytes of an arena on the host's side.
    pub fn part(&self, offset: u64, len: usize) -> Buffer {
        self.mapped.as_ref().and_then(|all| all.slice(offset as usize, len)).expect("the arena was made to hold it")
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: a batch that used it would hold it, and null handles are ignored.
        unsafe {
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
    }
}
