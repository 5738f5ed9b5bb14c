//! Images: making them and moving their pixels. A layer of an array is a row of a 1D image or a slice of a 2D one.

use lanewise_runtime::{Buffer, ImageFormat, ImageLayout};
use opencl_sys::*;

use crate::buffer::{Triple, triple};
use crate::context::Context;
use crate::ffi::{HostPointer, In, Info, Out, Result, answer, created, require, status};
use crate::memory::{self, Memory};
use crate::object::{Handle, Ref};
use crate::queue::{Enqueue, EventOut, Queue, WaitList};
use crate::rectangle::Rectangle;

pub const MAX_SIDE_2D: usize = 16384;
pub const MAX_SIDE_3D: usize = 2048;
pub const MAX_ARRAY_SIZE: usize = 2048;
pub const MAX_BUFFER_PIXELS: usize = 1 << 26;

pub struct Image {
    pub kind: cl_mem_object_type,
    pub layout: ImageLayout,
    /// What a kernel takes: a header and then the pixels. `None` if the pixels lie in the host's memory or in a
    /// buffer, which has no room for a header.
    pub with_header: Option<Buffer>,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Description {
    kind: cl_mem_object_type,
    size: [usize; 3],
    array_size: usize,
    pitches: [usize; 2],
    mip_levels: cl_uint,
    samples: cl_uint,
    buffer: Handle<Memory>,
}

/// The host gives the distance between the layers of a 1D array as a slice pitch.
fn row_and_slice(kind: cl_mem_object_type, [row, slice]: [usize; 2]) -> [usize; 2] {
    match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [if slice == 0 { row } else { slice }, 0],
        CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => [row, slice],
        _ => [row, 0],
    }
}

impl Image {
    fn host_pitches(&self) -> [usize; 2] {
        let [row, slice] = self.layout.pitches;
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [row, row],
            CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => [row, slice],
            _ => [row, 0],
        }
    }
}

fn image_of(memory: &Memory) -> Result<&Image> {
    memory.image.as_ref().ok_or(CL_INVALID_MEM_OBJECT)
}

fn in_bytes(image: &Image, [x, y, z]: [usize; 3]) -> [usize; 3] {
    [x * image.layout.format.pixel_bytes(), y, z]
}

/// The pixels of a region, and the region in bytes.
fn pixels(memory: &Memory, origin: Triple, region: Triple) -> Result<(Rectangle, [usize; 3])> {
    let image = image_of(memory)?;
    let origin = triple(origin)?;
    let region = triple(region)?;
    let fits = |axis: usize| origin[axis].checked_add(region[axis]).is_some_and(|end| end <= image.layout.size[axis]);
    require((0..3).all(fits), CL_INVALID_VALUE)?;
    let region = in_bytes(image, region);
    Ok((Rectangle::new(&memory.data, in_bytes(image, origin), region, image.layout.pitches)?, region))
}

fn checked_size(description: &Description) -> Result<[usize; 3]> {
    let [width, height, depth] = description.size;
    let layers = description.array_size;
    let (size, limit) = match description.kind {
        CL_MEM_OBJECT_IMAGE1D => ([width, 1, 1], [MAX_SIDE_2D; 3]),
        CL_MEM_OBJECT_IMAGE1D_BUFFER => ([width, 1, 1], [MAX_BUFFER_PIXELS; 3]),
        CL_MEM_OBJECT_IMAGE1D_ARRAY => ([width, layers, 1], [MAX_SIDE_2D, MAX_ARRAY_SIZE, 1]),
        CL_MEM_OBJECT_IMAGE2D => ([width, height, 1], [MAX_SIDE_2D; 3]),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => ([width, height, layers], [MAX_SIDE_2D, MAX_SIDE_2D, MAX_ARRAY_SIZE]),
        CL_MEM_OBJECT_IMAGE3D => ([width, height, depth], [MAX_SIDE_3D; 3]),
        _ => return Err(CL_INVALID_IMAGE_DESCRIPTOR),
    };
    require(description.mip_levels == 0 && description.samples == 0, CL_INVALID_IMAGE_DESCRIPTOR)?;
    require((0..3).all(|axis| (1..=limit[axis]).contains(&size[axis])), CL_INVALID_IMAGE_SIZE).map(|()| size)
}

fn checked_format(format: In<[u32; 2]>) -> Result<ImageFormat> {
    let [order, channel] = format.get().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let is_known = (CL_R..=CL_ABGR).contains(&order) && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel);
    let error = if is_known { CL_IMAGE_FORMAT_NOT_SUPPORTED } else { CL_INVALID_IMAGE_FORMAT_DESCRIPTOR };
    ImageFormat::all().find(|format| [format.order, format.channel] == [order, channel]).ok_or(error)
}

fn new_image(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    description: Option<Description>,
    host: HostPointer,
) -> Result<Memory> {
    let context = context.get()?;
    memory::check_flags(flags)?;
    let format = checked_format(format)?;
    let description = description.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let kind = description.kind;
    let size = checked_size(&description)?;
    memory::check_host_pointer(flags, host)?;
    require(description.buffer.is_null() || kind != CL_MEM_OBJECT_IMAGE2D, CL_INVALID_OPERATION)?;
    require(description.buffer.is_null() != (kind == CL_MEM_OBJECT_IMAGE1D_BUFFER), CL_INVALID_IMAGE_DESCRIPTOR)?;

    let region = [size[0] * format.pixel_bytes(), size[1], size[2]];
    let given = row_and_slice(kind, description.pitches);
    let has_pixels = !host.is_null() || !description.buffer.is_null();
    let pitches_fit = given[0].is_multiple_of(format.pixel_bytes()) && (has_pixels || given == [0, 0]);
    let host_pitches = crate::rectangle::pitches(region, given).ok().filter(|_| pitches_fit);
    let host_pitches = host_pitches.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let uses_host = flags & CL_MEM_USE_HOST_PTR != 0;
    let layout =
        ImageLayout { format, size, pitches: if uses_host { host_pitches } else { [region[0], region[0] * size[1]] } };
    let limit = context.device.info().max_buffer.min(ImageLayout::MAX_BYTES);
    let bytes = layout.pitches[1].checked_mul(size[2]).filter(|&bytes| bytes as u64 <= limit);
    let bytes = bytes.ok_or(CL_MEM_OBJECT_ALLOCATION_FAILURE)?;

    let image = |with_header| Some(Image { kind, layout, with_header });
    let memory = if !description.buffer.is_null() {
        let buffer = description.buffer.get().or(Err(CL_INVALID_IMAGE_DESCRIPTOR))?;
        let data = buffer.data.slice(0, bytes).filter(|_| buffer.image.is_none()).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        Memory::new(context, buffer.flags_of_part(flags)?, data, image(None), Some((buffer, 0)))
    } else if uses_host {
        Memory::new(context, flags, host.buffer(bytes)?, image(None), None)
    } else {
        let (whole, data) = layout.allocate().or(Err(CL_MEM_OBJECT_ALLOCATION_FAILURE))?;
        if flags & CL_MEM_COPY_HOST_PTR != 0 {
            let source = Rectangle::in_host(host, [0; 3], region, host_pitches)?;
            Rectangle::new(&data, [0; 3], region, layout.pitches)?
                .try_copy_from(&source)
                .or(Err(CL_OUT_OF_RESOURCES))?;
        }
        Memory::new(context, flags, data, image(Some(whole)), None)
    };
    Ok(memory)
}

pub extern "C" fn create(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    description: In<Description>,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create_with_properties(context, In::NULL, flags, format, description, host, code)
}

pub extern "C" fn create_with_properties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    description: In<Description>,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let image = || new_image(context, flags, format, description.get(), host);
    created(code, || image()?.with_properties(properties).map(Handle::create))
}

fn described(kind: cl_mem_object_type, size: [usize; 3], pitches: [usize; 2]) -> Option<Description> {
    Some(Description { kind, size, array_size: 0, pitches, mip_levels: 0, samples: 0, buffer: Handle::default() })
}

pub extern "C" fn create_2d(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let description = described(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
    created(code, || new_image(context, flags, format, description, host).map(Handle::create))
}

pub extern "C" fn create_3d(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let description = described(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
    created(code, || new_image(context, flags, format, description, host).map(Handle::create))
}

pub extern "C" fn get_formats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: cl_uint,
    formats: Out<[u32; 2]>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        context.get()?;
        memory::check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let is_image = (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind);
        require(is_image && (room > 0 || formats.is_null()), CL_INVALID_VALUE)?;
        formats.set_all(ImageFormat::all().take(room as usize).map(|format| [format.order, format.channel]));
        count.set(ImageFormat::all().count() as u32);
        Ok(())
    })
}

pub extern "C" fn get_info(memory: Handle<Memory>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let memory = memory.get()?;
        let image = image_of(&memory)?;
        let ImageLayout { format, size: [x, y, z], .. } = image.layout;
        let [height, depth, layers] = match image.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [0, 0, y],
            CL_MEM_OBJECT_IMAGE2D => [y, 0, 0],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [y, 0, z],
            CL_MEM_OBJECT_IMAGE3D => [y, z, 0],
            _ => [0; 3],
        };
        Ok(match name {
            CL_IMAGE_FORMAT => Info::list([format.order, format.channel]),
            CL_IMAGE_ELEMENT_SIZE => Info::of(format.pixel_bytes()),
            CL_IMAGE_ROW_PITCH => Info::of(image.host_pitches()[0]),
            CL_IMAGE_SLICE_PITCH => Info::of(image.host_pitches()[1]),
            CL_IMAGE_WIDTH => Info::of(x),
            CL_IMAGE_HEIGHT => Info::of(height),
            CL_IMAGE_DEPTH => Info::of(depth),
            CL_IMAGE_ARRAY_SIZE => Info::of(layers),
            CL_IMAGE_BUFFER => Info::of(memory.parent.as_ref().map(|(buffer, _)| buffer.handle()).unwrap_or_default()),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Info::of(0u32),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn transfer<const WRITES: bool>(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocks: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocks);
        let image = enqueue.memory(image)?;
        let (data, region) = pixels(&image, origin, region)?;
        let pitches = row_and_slice(image_of(&image)?.kind, [row_pitch, slice_pitch]);
        let host = Rectangle::in_host(host, [0; 3], region, pitches)?;
        if WRITES {
            image.require_host_write()?;
            enqueue.submit_copying(CL_COMMAND_WRITE_IMAGE, image, move || data.try_copy_from(&host))
        } else {
            image.require_host_read()?;
            enqueue.submit_copying(CL_COMMAND_READ_IMAGE, image, move || host.try_copy_from(&data))
        }
    })
}

pub extern "C" fn copy(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        let source = enqueue.memory(source)?;
        let target = enqueue.memory(target)?;
        require(image_of(&source)?.layout.format == image_of(&target)?.layout.format, CL_IMAGE_FORMAT_MISMATCH)?;
        let from = pixels(&source, source_origin, region)?.0;
        let to = pixels(&target, target_origin, region)?.0;
        require(!from.overlaps(&to), CL_MEM_COPY_OVERLAP)?;
        enqueue.submit_copying(CL_COMMAND_COPY_IMAGE, (source, target), move || to.try_copy_from(&from))
    })
}

/// The pixels of a region, and as many bytes of a buffer.
fn pixels_and_bytes(
    (image, buffer): &(Ref<Memory>, Ref<Memory>),
    origin: Triple,
    region: Triple,
    offset: usize,
) -> Result<(Rectangle, Rectangle)> {
    let (pixels, region) = pixels(image, origin, region)?;
    Ok((pixels, Rectangle::new(&buffer.data, [offset, 0, 0], region, [0, 0])?))
}

pub extern "C" fn copy_to_buffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Triple,
    region: Triple,
    offset: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        let objects = (enqueue.memory(image)?, enqueue.buffer(buffer)?);
        let (pixels, bytes) = pixels_and_bytes(&objects, origin, region, offset)?;
        enqueue.submit_copying(CL_COMMAND_COPY_IMAGE_TO_BUFFER, objects, move || bytes.try_copy_from(&pixels))
    })
}

pub extern "C" fn copy_from_buffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: Triple,
    region: Triple,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        let objects = (enqueue.memory(image)?, enqueue.buffer(buffer)?);
        let (pixels, bytes) = pixels_and_bytes(&objects, origin, region, offset)?;
        enqueue.submit_copying(CL_COMMAND_COPY_BUFFER_TO_IMAGE, objects, move || pixels.try_copy_from(&bytes))
    })
}

pub extern "C" fn fill(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    color: In<[u32; 4]>,
    origin: Triple,
    region: Triple,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        let image = enqueue.memory(image)?;
        let pixel = image_of(&image)?.layout.format.encode(color.get().ok_or(CL_INVALID_VALUE)?);
        let (data, _) = pixels(&image, origin, region)?;
        enqueue.submit_using(CL_COMMAND_FILL_IMAGE, image, move || data.fill(&pixel))
    })
}

pub extern "C" fn map(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocks: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    region: Triple,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
    code: Out<cl_int>,
) -> HostPointer {
    created(code, || {
        let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocks);
        let image = enqueue.memory(image)?;
        let (data, _) = pixels(&image, origin, region)?;
        let [row, slice] = image_of(&image)?.host_pitches();
        require(!row_pitch.is_null() && (slice == 0 || !slice_pitch.is_null()), CL_INVALID_VALUE)?;
        row_pitch.set(row);
        slice_pitch.set(slice);
        Memory::map(image, enqueue, CL_COMMAND_MAP_IMAGE, flags, &data.span)
    })
}
