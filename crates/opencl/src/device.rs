//! The one device, which `LANEWISE_DEVICE` names, and what it says about itself.

use std::sync::{Arc, LazyLock};

use lanewise_runtime::{self as runtime, BUFFER_ALIGNMENT, DeviceInfo, PRINT_BUFFER_BYTES};
use opencl_sys::*;

use crate::capabilities;
use crate::event;
use crate::ffi::{In, Info, Out, Result, answer, require, status};
use crate::image::{MAX_ARRAY_SIZE, MAX_BUFFER_PIXELS, MAX_SIDE_2D, MAX_SIDE_3D};
use crate::object::{Handle, Kind, Object, Ref};
use crate::platform::{self, PLATFORM, Platform};

// From `cl_ext_float_atomics`, which `opencl-sys` lacks.
const SINGLE_FP_ATOMIC_CAPABILITIES: u32 = 0x4231;
const DOUBLE_FP_ATOMIC_CAPABILITIES: u32 = 0x4232;
const HALF_FP_ATOMIC_CAPABILITIES: u32 = 0x4233;
/// Sums, minima and maxima, in global and in local memory.
const FP_ATOMIC_ARITHMETIC: u64 = 0x6_0006;

pub struct Device(pub Arc<dyn runtime::Device>);

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
}

static DEVICE: LazyLock<Option<Ref<Device>>> = LazyLock::new(|| {
    let opened = runtime::open_device(&runtime::default_device_name());
    // The API has no other way to say why a platform has no device.
    opened.inspect_err(|error| eprintln!("lanewise: {error}")).ok().map(|device| Object::new(Device(device)))
});

/// Some programs, such as darktable, discard a CPU.
static CLAIMED_KIND: LazyLock<Option<cl_device_type>> =
    LazyLock::new(|| match std::env::var("LANEWISE_DEVICE_TYPE").unwrap_or_default().to_lowercase().as_str() {
        "" => None,
        "gpu" => Some(CL_DEVICE_TYPE_GPU),
        "cpu" => Some(CL_DEVICE_TYPE_CPU),
        other => {
            eprintln!("lanewise: LANEWISE_DEVICE_TYPE is `{other}`, not `cpu` or `gpu`, and is ignored");
            None
        }
    });

impl Device {
    pub fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    fn kind(&self) -> cl_device_type {
        CLAIMED_KIND.unwrap_or(if self.info().is_gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU })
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
    answer(room, to, size, || {
        let device = device.get()?;
        describe(&device, name).or_else(|| describe_features(device.info(), name)).ok_or(CL_INVALID_VALUE)
    })
}

/// The device's clock is the host's.
pub extern "C" fn get_timers(device: Handle<Device>, of_device: Out<u64>, of_host: Out<u64>) -> cl_int {
    status(|| {
        device.get()?;
        require(!of_device.is_null() && !of_host.is_null(), CL_INVALID_VALUE)?;
        let now = event::now();
        of_device.set(now);
        of_host.set(now);
        Ok(())
    })
}

pub extern "C" fn get_host_timer(device: Handle<Device>, of_host: Out<u64>) -> cl_int {
    get_timers(device, of_host, of_host)
}

fn describe(device: &Device, name: u32) -> Option<Info> {
    let info = device.info();
    let ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    let denormals = if info.has_denormals { CL_FP_DENORM } else { 0 };
    Some(match name {
        CL_DEVICE_TYPE => Info::of(device.kind()),
        CL_DEVICE_NAME => Info::text(&info.description),
        CL_DEVICE_VENDOR => Info::text(platform::NAME),
        CL_DEVICE_VENDOR_ID | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Info::of(0u32),
        CL_DEVICE_VERSION => Info::text(capabilities::VERSION),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_OPENCL_C_VERSION => capabilities::base_c_version_text(),
        CL_DEVICE_PROFILE => Info::text("FULL_PROFILE"),
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_PLATFORM => Info::of(PLATFORM.handle()),
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::of(info.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::of(lanewise_system::megahertz().unwrap_or(0)),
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
        CL_DEVICE_MAX_CONSTANT_ARGS
        | CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => Info::of(128u32),
        CL_DEVICE_MAX_SAMPLERS => Info::of(16u32),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::of(1024usize),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::of(8 * BUFFER_ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::of(BUFFER_ALIGNMENT as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::of(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::of(64u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::of(lanewise_system::last_cache_bytes().unwrap_or(0)),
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
        _ => return None,
    })
}

/// The extensions, and what OpenCL 3.0 leaves optional.
fn describe_features(info: &DeviceInfo, name: u32) -> Option<Info> {
    let if_shared = |bits: u64| Info::of(if info.shares_addresses { bits } else { 0 });
    let orders = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST;
    let scopes = CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    Some(match name {
        CL_DEVICE_NUMERIC_VERSION => Info::of(capabilities::NUMERIC_VERSION),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => Info::of(capabilities::BASE_C_VERSION),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => capabilities::c_versions(),
        CL_DEVICE_OPENCL_C_FEATURES => capabilities::c_features(),
        CL_DEVICE_EXTENSIONS => capabilities::extensions(Some(info)),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => capabilities::versioned_extensions(Some(info)),
        CL_DEVICE_IL_VERSION => capabilities::intermediate_languages(),
        CL_DEVICE_ILS_WITH_VERSION => capabilities::versioned_intermediate_languages(),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Info::versioned([]),
        // What the specification prescribes for a device that has no certificate.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),

        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => Info::flag(true),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::of(info.group_multiple),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => Info::of(1usize << 24),

        CL_DEVICE_MAX_NUM_SUB_GROUPS => Info::of((info.max_group_size / usize::from(info.subgroup_width)) as u32),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Info::list((0..=info.subgroup_width.ilog2()).map(|power| 1usize << power)),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Info::flag(false),

        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Info::of(orders | scopes),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => Info::of(orders | scopes | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        SINGLE_FP_ATOMIC_CAPABILITIES | DOUBLE_FP_ATOMIC_CAPABILITIES => Info::of(FP_ATOMIC_ARITHMETIC),
        HALF_FP_ATOMIC_CAPABILITIES => Info::of(0u64),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Info::of(0u32),

        CL_DEVICE_SVM_CAPABILITIES => if_shared(
            CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
                | CL_DEVICE_SVM_ATOMICS,
        ),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => if_shared(
            CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
        ),

        // There are no pipes, no queues on the device, and no 2D images on buffers.
        CL_DEVICE_PIPE_SUPPORT => Info::flag(false),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => Info::of(0u64),
        CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => Info::of(0u32),
        _ => return None,
    })
}
