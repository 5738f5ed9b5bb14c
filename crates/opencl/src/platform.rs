//! The one platform, and how the loader finds it.

use std::ffi::c_void;
use std::sync::LazyLock;

use opencl_sys::*;

use crate::ffi::{In, Info, Out, Result, answer, require, status};
use crate::object::{Handle, Kind, Object, Ref};
use crate::{capabilities, kernel, program, queue, svm, usm};

pub const NAME: &str = "Lanewise";

pub struct Platform;

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
}

pub static PLATFORM: LazyLock<Ref<Platform>> = LazyLock::new(|| Object::new(Platform));

/// Null stands for the only platform.
pub fn check(platform: Handle<Platform>) -> Result<()> {
    if platform.is_null() { Ok(()) } else { platform.get().map(drop) }
}

pub extern "C" fn get_ids(room: cl_uint, platforms: Out<Handle<Platform>>, count: Out<cl_uint>) -> cl_int {
    status(|| {
        require(if platforms.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)?;
        platforms.set(PLATFORM.handle());
        count.set(1);
        Ok(())
    })
}

pub extern "C" fn get_info(
    platform: Handle<Platform>,
    name: u32,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, to, size, || {
        check(platform)?;
        Ok(match name {
            CL_PLATFORM_PROFILE => Info::text("FULL_PROFILE"),
            CL_PLATFORM_VERSION => Info::text(capabilities::VERSION),
            CL_PLATFORM_NUMERIC_VERSION => Info::of(capabilities::NUMERIC_VERSION),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Info::text(NAME),
            CL_PLATFORM_EXTENSIONS => capabilities::extensions(None),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => capabilities::versioned_extensions(None),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::of(1u64),
            CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("LW"),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

/// No compiler stays loaded between builds.
pub extern "C" fn unload_compiler() -> cl_int {
    CL_SUCCESS
}

pub extern "C" fn unload_platform_compiler(platform: Handle<Platform>) -> cl_int {
    status(|| platform.get().map(drop))
}

pub extern "C" fn extension_function(name: In<u8>) -> *const c_void {
    match name.c_bytes() {
        b"clIcdGetPlatformIDsKHR" => get_ids as _,
        b"clGetPlatformInfo" => get_info as _,
        b"clCreateProgramWithILKHR" => program::create_with_il as _,
        b"clCreateCommandQueueWithPropertiesKHR" => queue::create_with_properties as _,
        b"clGetKernelSubGroupInfoKHR" => kernel::get_subgroup_info as _,
        b"clHostMemAllocINTEL" => usm::allocate_for_host as _,
        b"clDeviceMemAllocINTEL" => usm::allocate::<{ CL_MEM_TYPE_DEVICE_INTEL }> as _,
        b"clSharedMemAllocINTEL" => usm::allocate::<{ CL_MEM_TYPE_SHARED_INTEL }> as _,
        b"clMemFreeINTEL" => usm::free::<false> as _,
        b"clMemBlockingFreeINTEL" => usm::free::<true> as _,
        b"clGetMemAllocInfoINTEL" => usm::get_info as _,
        b"clSetKernelArgMemPointerINTEL" => kernel::set_pointer as _,
        b"clEnqueueMemFillINTEL" => svm::fill::<{ CL_COMMAND_MEMFILL_INTEL }> as _,
        b"clEnqueueMemcpyINTEL" => svm::copy::<{ CL_COMMAND_MEMCPY_INTEL }> as _,
        b"clEnqueueMemsetINTEL" => usm::set as _,
        b"clEnqueueMigrateMemINTEL" => usm::migrate as _,
        b"clEnqueueMemAdviseINTEL" => usm::advise as _,
        _ => std::ptr::null(),
    }
}

pub extern "C" fn platform_extension_function(platform: Handle<Platform>, name: In<u8>) -> *const c_void {
    if platform.get().is_ok() { extension_function(name) } else { std::ptr::null() }
}

/// The only exported symbol. It must stay out of the dispatch table, where its address would bind to the loader's
/// function of the same name.
#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddress(name: In<u8>) -> *const c_void {
    extension_function(name)
}
