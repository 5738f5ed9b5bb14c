//! The one device, which `LANEWISE_DEVICE` names, and what it says about itself.

use std::sync::{Arc, LazyLock};

use lanewise_runtime::{self as runtime, BUFFER_ALIGNMENT, DeviceInfo, PRINT_BUFFER_BYTES};
use opencl_sys::*;

use crate::ffi::{In, Info, Out, Result, answer, require, status};
use crate::image::{MAX_ARRAY_SIZE, MAX_BUFFER_PIXELS, MAX_SIDE_2D, MAX_SIDE_3D};
use crate::object::{Handle, Kind, Object, Ref};
use crate::platform::{self, PLATFORM, Platform};

pub struct Device(pub Arc<dyn runtime::Device>);

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
}

static DEVICE: LazyLock<Option<Ref<Device>>> = LazyLock::new(|| {
    let opened = runtime::open_device(&runtime::default_device_name());
    // The API has no other way to say why a platform has no device.
    opened.inspect_err(|error| eprintln!("lanewise: {error}")).ok().map(|device| Object::new(Device(device)))
});

impl Device {
    pub fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    fn kind(&self) -> cl_device_type {
        if self.info().is_gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU }
    }
}

pub fn of_type(kinds: cl_device_type) -> Result<Ref<Device>> {
    let known = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
    require(kinds == CL_DEVICE_TYPE_ALL || kinds != 0 && kinds & !known == 0, CL_INVALID_DEVICE_TYPE)?;
    DEVICE.clone().filter(|device| kinds & (device.kind() | CL_DEVICE_TYPE_DEFAULT) != 0).ok_or(CL_DEVICE_NOT_FOUND)
}

/// Checks a list of devices that may be left out.
pub fn check_list(count: cl_uint, devices: In<Handle<Device>>) -> Result<()> {
    devices.list(count, CL_INVALID_VALUE)?.into_iter().try_for_each(|device| device.get().map(drop))
}

pub extern "C" fn get_ids(
    platform: Handle<Platform>,
    kinds: cl_device_type,
    room: cl_uint,
    devices: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        platform::check(platform)?;
        require(if devices.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)?;
        let found = of_type(kinds);
        count.set(found.is_ok().into());
        found.map(|device| devices.set(device.handle()))
    })
}

/// A root device has no reference count.
pub extern "C" fn retain_or_release(device: Handle<Device>) -> cl_int {
    status(|| device.get().map(drop))
}

/// The device lists no way to partition it, so every request names an unsupported one.
pub extern "C" fn create_sub_devices(device: Handle<Device>) -> cl_int {
    status(|| device.get().and(Err(CL_INVALID_VALUE)))
}

pub extern "C" fn get_info(device: Handle<Device>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || describe(&*device.get()?, name))
}

fn describe(device: &Device, name: u32) -> Result<Info> {
    let info = device.info();
    let ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    let denormals = if info.has_denormals { CL_FP_DENORM } else { 0 };
    Ok(match name {
        CL_DEVICE_TYPE => Info::of(device.kind()),
        CL_DEVICE_NAME => Info::text(&info.description),
        CL_DEVICE_VENDOR => Info::text(platform::NAME),
        CL_DEVICE_VENDOR_ID | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Info::of(0u32),
        CL_DEVICE_VERSION => Info::text(platform::VERSION),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_OPENCL_C_VERSION => Info::text("OpenCL C 1.2 Lanewise"),
        CL_DEVICE_IL_VERSION_KHR => Info::text("SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2"),
        CL_DEVICE_PROFILE => Info::text("FULL_PROFILE"),
        CL_DEVICE_EXTENSIONS => Info::text(platform::extensions()),
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_PLATFORM => Info::of(PLATFORM.handle()),
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::of(info.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::of(runtime::host_megahertz()),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::of(3u32),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::of(info.max_group_size),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list([info.max_group_size; 3]),
        // Lanes are work-items, so vector types in the source gain nothing.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_REFERENCE_COUNT => Info::of(1u32),
        CL_DEVICE_ADDRESS_BITS => Info::of(64u32),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::of(info.memory),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Info::of(info.max_buffer),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::of(info.max_buffer.min(1 << 27)),
        CL_DEVICE_MAX_CONSTANT_ARGS | CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS => {
            Info::of(128u32)
        }
        CL_DEVICE_MAX_SAMPLERS => Info::of(16u32),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::of(1024usize),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::of(8 * BUFFER_ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::of(BUFFER_ALIGNMENT as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::of(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::of(64u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::of(runtime::host_cache_bytes()),
        CL_DEVICE_LOCAL_MEM_TYPE => Info::of(if info.is_gpu { CL_LOCAL } else { CL_GLOBAL }),
        CL_DEVICE_LOCAL_MEM_SIZE => Info::of(info.local_memory),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => Info::of(MAX_SIDE_2D),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            Info::of(MAX_SIDE_3D)
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => Info::of(MAX_BUFFER_PIXELS),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => Info::of(MAX_ARRAY_SIZE),
        CL_DEVICE_SINGLE_FP_CONFIG => Info::of(ieee | denormals | CL_FP_FMA),
        CL_DEVICE_HALF_FP_CONFIG => Info::of(ieee | denormals),
        CL_DEVICE_DOUBLE_FP_CONFIG => {
            Info::of(ieee | CL_FP_DENORM | CL_FP_FMA | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF)
        }
        CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Info::flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => Info::flag(false),
        CL_DEVICE_HOST_UNIFIED_MEMORY => Info::flag(!info.is_gpu),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::of(1usize),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::of(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Info::of(crate::queue::PROPERTIES),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::of(PRINT_BUFFER_BYTES),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => Info::of(0usize),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Info::of(0u64),
        _ => return Err(CL_INVALID_VALUE),
    })
}
