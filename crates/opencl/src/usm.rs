//! `cl_intel_unified_shared_memory`, through which SYCL allocates. Its three kinds of memory are all the host's.

use std::time::Duration;

use opencl_sys::*;

use crate::context::Context;
use crate::device::Device;
use crate::ffi::{HostPointer, In, Info, Out, answer, created, pairs, require, status};
use crate::memory::check_migration_flags;
use crate::object::Handle;
use crate::queue::{Enqueue, EventOut, Queue, WaitList};
use crate::shared::Description;
use crate::svm;

const PLACEMENTS: u64 = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
/// How often a blocking free looks whether the commands that use the block have ended.
const PATIENCE: Duration = Duration::from_micros(50);

pub extern "C" fn allocate<const KIND: cl_unified_shared_memory_type_intel>(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
    code: Out<cl_int>,
) -> HostPointer {
    created(code, || {
        let context = context.get()?;
        let has_device = KIND == CL_MEM_TYPE_DEVICE_INTEL || !device.is_null();
        if has_device {
            device.get()?;
        }
        let mut flags = 0;
        for [name, value] in pairs(&properties.properties(CL_INVALID_PROPERTY)?) {
            let is_known = value & !(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | PLACEMENTS) == 0;
            require(
                name == CL_MEM_ALLOC_FLAGS_INTEL && is_known && value & PLACEMENTS != PLACEMENTS,
                CL_INVALID_PROPERTY,
            )?;
            flags = value;
        }
        context.allocate(size, alignment as usize, Some(Description { kind: KIND, flags, has_device }))
    })
}

pub extern "C" fn allocate_for_host(
    context: Handle<Context>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
    code: Out<cl_int>,
) -> HostPointer {
    allocate::<CL_MEM_TYPE_HOST_INTEL>(context, Handle::default(), properties, size, alignment, code)
}

/// To wait for whole queues could wait for a user event that the caller is about to set. So it waits only for the
/// commands that were given the block.
pub extern "C" fn free<const BLOCKS: bool>(context: Handle<Context>, pointer: HostPointer) -> cl_int {
    status(|| {
        let context = context.get()?;
        if pointer.is_null() {
            return Ok(());
        }
        let block = context.free(pointer)?;
        while BLOCKS && block.strong_count() > 0 {
            std::thread::sleep(PATIENCE);
        }
        Ok(())
    })
}

pub extern "C" fn get_info(
    context: Handle<Context>,
    pointer: HostPointer,
    name: u32,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    const ALLOC_FLAGS: u32 = CL_MEM_ALLOC_FLAGS_INTEL as u32;
    answer(room, to, size, || {
        let context = context.get()?;
        let block = context.shared.find(pointer.address()).filter(|block| block.description.is_some());
        let unknown = Description { kind: CL_MEM_TYPE_UNKNOWN_INTEL, flags: 0, has_device: false };
        let description = block.as_ref().and_then(|block| block.description).unwrap_or(unknown);
        Ok(match name {
            CL_MEM_ALLOC_TYPE_INTEL => Info::of(description.kind),
            CL_MEM_ALLOC_BASE_PTR_INTEL => Info::of(block.map_or(0, |block| block.bytes.address())),
            CL_MEM_ALLOC_SIZE_INTEL => Info::of(block.map_or(0, |block| block.bytes.len())),
            CL_MEM_ALLOC_DEVICE_INTEL if description.has_device => Info::of(context.device.handle()),
            CL_MEM_ALLOC_DEVICE_INTEL => Info::of(Handle::<Device>::default()),
            ALLOC_FLAGS => Info::of(description.flags),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn set(
    queue: Handle<Queue>,
    target: HostPointer,
    value: cl_int,
    size: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    let enqueue = || Enqueue::sharing(queue, count, waits, event);
    status(|| svm::fill_with(enqueue()?, CL_COMMAND_MEMFILL_INTEL, target, size, vec![value as u8]))
}

pub extern "C" fn migrate(
    queue: Handle<Queue>,
    _pointer: HostPointer,
    _size: usize,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::sharing(queue, count, waits, event)?;
        check_migration_flags(flags)?;
        enqueue.submit(CL_COMMAND_MIGRATEMEM_INTEL, || Ok(()))
    })
}

pub extern "C" fn advise(
    queue: Handle<Queue>,
    _pointer: HostPointer,
    _size: usize,
    _advice: cl_uint,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| Enqueue::sharing(queue, count, waits, event)?.submit(CL_COMMAND_MEMADVISE_INTEL, || Ok(())))
}
