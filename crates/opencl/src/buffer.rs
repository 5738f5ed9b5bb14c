//! Buffers: making them and moving their bytes.

use std::sync::Arc;

use lanewise_runtime::{BUFFER_ALIGNMENT, Buffer};
use opencl_sys::*;

use crate::context::Context;
use crate::ffi::{HostPointer, In, Out, Result, created, require, status};
use crate::memory::{self, Memory};
use crate::object::{Handle, Ref};
use crate::queue::{Enqueue, EventOut, Queue, WaitList};
use crate::rectangle::{self, Rectangle};
use crate::shared::Block;

pub type Triple = In<[usize; 3]>;

pub fn triple(values: Triple) -> Result<[usize; 3]> {
    values.get().ok_or(CL_INVALID_VALUE)
}

impl Enqueue {
    pub fn buffer(&self, buffer: Handle<Memory>) -> Result<Ref<Memory>> {
        self.memory(buffer).and_then(|buffer| require(buffer.image.is_none(), CL_INVALID_MEM_OBJECT).map(|()| buffer))
    }
}

fn part(buffer: &Memory, offset: usize, size: usize) -> Result<Buffer> {
    buffer.data.slice(offset, size).filter(|_| size > 0).ok_or(CL_INVALID_VALUE)
}

/// The rectangle calls also want whole rows in a slice.
fn rectangle_pitches(region: [usize; 3], given: [usize; 2]) -> Result<[usize; 2]> {
    let [row, slice] = rectangle::pitches(region, given)?;
    require(slice % row == 0, CL_INVALID_VALUE).map(|()| [row, slice])
}

pub extern "C" fn create(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create_with_properties(context, In::NULL, flags, size, host, code)
}

pub extern "C" fn create_with_properties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    created(code, || {
        let context = context.get()?;
        memory::check_flags(flags)?;
        require(size > 0 && size as u64 <= context.device.info().max_buffer, CL_INVALID_BUFFER_SIZE)?;
        memory::check_host_pointer(flags, host)?;
        let holds_all = |block: Arc<Block>| host.address() - block.bytes.address() + size <= block.bytes.len();
        require(context.shared.find(host.address()).is_none_or(holds_all), CL_INVALID_BUFFER_SIZE)?;
        let data = match flags & CL_MEM_USE_HOST_PTR {
            0 => Buffer::unset(size, &context.spare_pages).or(Err(CL_MEM_OBJECT_ALLOCATION_FAILURE))?,
            _ => host.buffer(size)?,
        };
        if flags & CL_MEM_COPY_HOST_PTR != 0 {
            data.copy_from(&host.buffer(size)?);
        }
        Memory::new(context, flags, data, None, None).with_properties(properties).map(Handle::create)
    })
}

pub extern "C" fn create_sub_buffer(
    parent: Handle<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<[usize; 2]>,
    code: Out<cl_int>,
) -> Handle<Memory> {
    created(code, || {
        let parent = parent.get()?;
        require(parent.image.is_none() && parent.parent.is_none(), CL_INVALID_MEM_OBJECT)?;
        let flags = parent.flags_of_part(flags)?;
        let [origin, size] = region.get().filter(|_| kind == CL_BUFFER_CREATE_TYPE_REGION).ok_or(CL_INVALID_VALUE)?;
        require(size > 0, CL_INVALID_BUFFER_SIZE)?;
        let data = part(&parent, origin, size)?;
        require(origin % BUFFER_ALIGNMENT == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        Ok(Handle::create(Memory::new(parent.context.clone(), flags, data, None, Some((parent, origin)))))
    })
}

pub extern "C" fn transfer<const WRITES: bool>(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocks);
        let buffer = enqueue.buffer(buffer)?;
        let data = buffer.data.slice(offset, size).ok_or(CL_INVALID_VALUE)?;
        let host = host.buffer(size)?;
        if WRITES {
            buffer.require_host_write()?;
            enqueue.submit_copying(CL_COMMAND_WRITE_BUFFER, buffer, move || data.try_copy_from(&host))
        } else {
            buffer.require_host_read()?;
            enqueue.submit_copying(CL_COMMAND_READ_BUFFER, buffer, move || host.try_copy_from(&data))
        }
    })
}

pub extern "C" fn transfer_rectangle<const WRITES: bool>(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    origin: Triple,
    host_origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocks);
        let buffer = enqueue.buffer(buffer)?;
        let region = triple(region)?;
        let pitches = rectangle_pitches(region, [row_pitch, slice_pitch])?;
        let host_pitches = rectangle_pitches(region, [host_row_pitch, host_slice_pitch])?;
        let data = Rectangle::new(&buffer.data, triple(origin)?, region, pitches)?;
        let host = Rectangle::in_host(host, triple(host_origin)?, region, host_pitches)?;
        if WRITES {
            buffer.require_host_write()?;
            enqueue.submit_copying(CL_COMMAND_WRITE_BUFFER_RECT, buffer, move || data.try_copy_from(&host))
        } else {
            buffer.require_host_read()?;
            enqueue.submit_copying(CL_COMMAND_READ_BUFFER_RECT, buffer, move || host.try_copy_from(&data))
        }
    })
}

pub extern "C" fn copy(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        let source = enqueue.buffer(source)?;
        let target = enqueue.buffer(target)?;
        let from = part(&source, source_offset, size)?;
        let to = part(&target, target_offset, size)?;
        require(!from.overlaps(&to), CL_MEM_COPY_OVERLAP)?;
        enqueue.submit_copying(CL_COMMAND_COPY_BUFFER, (source, target), move || to.try_copy_from(&from))
    })
}

pub extern "C" fn copy_rectangle(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        let source = enqueue.buffer(source)?;
        let target = enqueue.buffer(target)?;
        let region = triple(region)?;
        let from_pitches = rectangle_pitches(region, [source_row_pitch, source_slice_pitch])?;
        let to_pitches = rectangle_pitches(region, [target_row_pitch, target_slice_pitch])?;
        let both_differ = from_pitches[0] != to_pitches[0] && from_pitches[1] != to_pitches[1];
        require(!(Ref::ptr_eq(&source, &target) && both_differ), CL_INVALID_VALUE)?;
        let from = Rectangle::new(&source.data, triple(source_origin)?, region, from_pitches)?;
        let to = Rectangle::new(&target.data, triple(target_origin)?, region, to_pitches)?;
        require(!from.overlaps(&to), CL_MEM_COPY_OVERLAP)?;
        enqueue.submit_copying(CL_COMMAND_COPY_BUFFER_RECT, (source, target), move || to.try_copy_from(&from))
    })
}

/// For filling `size` bytes from the offset or address `start`.
pub fn checked_pattern(pattern: In<u8>, pattern_size: usize, start: usize, size: usize) -> Result<Vec<u8>> {
    require(!pattern.is_null() && pattern_size.is_power_of_two() && pattern_size <= 128, CL_INVALID_VALUE)?;
    require((start | size).is_multiple_of(pattern_size), CL_INVALID_VALUE)?;
    Ok(pattern.first(pattern_size))
}

pub extern "C" fn fill(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        let buffer = enqueue.buffer(buffer)?;
        let pattern = checked_pattern(pattern, pattern_size, offset, size)?;
        let data = buffer.data.slice(offset, size).ok_or(CL_INVALID_VALUE)?;
        enqueue.submit_using(CL_COMMAND_FILL_BUFFER, buffer, move || data.fill(&pattern))
    })
}

pub extern "C" fn map(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
    code: Out<cl_int>,
) -> HostPointer {
    created(code, || {
        let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocks);
        let buffer = enqueue.buffer(buffer)?;
        let data = part(&buffer, offset, size)?;
        Memory::map(buffer, enqueue, CL_COMMAND_MAP_BUFFER, flags, &data)
    })
}
