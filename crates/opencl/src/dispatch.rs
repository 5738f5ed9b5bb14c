//! The table through which the loader calls us. The loader calls a null slot blindly, so none is null.

use std::mem::offset_of;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_COMMAND_SVM_MEMCPY, CL_COMMAND_SVM_MEMFILL, CL_INVALID_OPERATION, cl_int};

use crate::context::Context;
use crate::event::Event;
use crate::ffi::Out;
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::object::{release, retain};
use crate::program::Program;
use crate::queue::Queue;
use crate::sampler::Sampler;
use crate::{buffer, context, device, event, image, kernel, launch, memory, platform, program, queue, sampler, svm};

type Slot = *const ();
const SLOTS: usize = size_of::<cl_icd_dispatch>() / size_of::<Slot>();

#[repr(C)]
pub struct Table([Slot; SLOTS]);

// SAFETY: the pointers are those of functions, and never change.
unsafe impl Sync for Table {}

/// For the optional features and the extensions that we lack. C callers clean up their own arguments, so one
/// function can stand for all that return a status.
extern "C" fn refuse() -> cl_int {
    CL_INVALID_OPERATION
}

/// For those that return an object and store their status through their last argument. Each argument takes a word.
macro_rules! refusals {
    ($($name:ident($($skipped:tt)*);)*) => {$(
        extern "C" fn $name($($skipped: usize,)* code: Out<cl_int>) -> usize {
            code.set(CL_INVALID_OPERATION);
            0
        }
    )*};
}

refusals! {
    refuse_after_2(_ _);
    refuse_after_3(_ _ _);
    refuse_after_4(_ _ _ _);
    refuse_after_5(_ _ _ _ _);
}

macro_rules! table {
    ($($($slot:ident)|+ => $function:expr,)*) => {{
        let mut slots = [refuse as Slot; SLOTS];
        $($(slots[offset_of!(cl_icd_dispatch, $slot) / size_of::<Slot>()] = $function as Slot;)+)*
        Table(slots)
    }};
}

pub static TABLE: Table = table! {
    clGetPlatformIDs => platform::get_ids,
    clGetPlatformInfo => platform::get_info,
    clUnloadCompiler => platform::unload_compiler,
    clUnloadPlatformCompiler => platform::unload_platform_compiler,
    clGetExtensionFunctionAddress => platform::extension_function,
    clGetExtensionFunctionAddressForPlatform => platform::platform_extension_function,

    clGetDeviceIDs => device::get_ids,
    clGetDeviceInfo => device::get_info,
    clCreateSubDevices => device::create_sub_devices,
    clRetainDevice | clReleaseDevice => device::retain_or_release,
    clGetDeviceAndHostTimer => device::get_timers,
    clGetHostTimer => device::get_host_timer,

    clCreateContext => context::create,
    clCreateContextFromType => context::create_from_type,
    clRetainContext => retain::<Context>,
    clReleaseContext => release::<Context>,
    clSetContextDestructorCallback => context::set_destructor,
    clGetContextInfo => context::get_info,

    clCreateCommandQueue => queue::create,
    clCreateCommandQueueWithProperties => queue::create_with_properties,
    clRetainCommandQueue => retain::<Queue>,
    clReleaseCommandQueue => release::<Queue>,
    clGetCommandQueueInfo => queue::get_info,
    clFlush => queue::flush,
    clFinish => queue::finish,
    clEnqueueMarker => queue::plain_marker,
    clEnqueueBarrier => queue::plain_barrier,
    clEnqueueWaitForEvents => queue::wait_for_events,
    clEnqueueMarkerWithWaitList => queue::marker,
    clEnqueueBarrierWithWaitList => queue::barrier,

    clRetainMemObject => retain::<Memory>,
    clReleaseMemObject => release::<Memory>,
    clGetMemObjectInfo => memory::get_info,
    clSetMemObjectDestructorCallback => memory::set_destructor,
    clGetPipeInfo => memory::get_pipe_info,
    clEnqueueUnmapMemObject => memory::unmap,
    clEnqueueMigrateMemObjects => memory::migrate,

    clCreateBuffer => buffer::create,
    clCreateBufferWithProperties => buffer::create_with_properties,
    clCreateSubBuffer => buffer::create_sub_buffer,
    clEnqueueReadBuffer => buffer::transfer::<false>,
    clEnqueueWriteBuffer => buffer::transfer::<true>,
    clEnqueueReadBufferRect => buffer::transfer_rectangle::<false>,
    clEnqueueWriteBufferRect => buffer::transfer_rectangle::<true>,
    clEnqueueCopyBuffer => buffer::copy,
    clEnqueueCopyBufferRect => buffer::copy_rectangle,
    clEnqueueFillBuffer => buffer::fill,
    clEnqueueMapBuffer => buffer::map,

    clCreateImage => image::create,
    clCreateImageWithProperties => image::create_with_properties,
    clCreateImage2D => image::create_2d,
    clCreateImage3D => image::create_3d,
    clGetSupportedImageFormats => image::get_formats,
    clGetImageInfo => image::get_info,
    clEnqueueReadImage => image::transfer::<false>,
    clEnqueueWriteImage => image::transfer::<true>,
    clEnqueueCopyImage => image::copy,
    clEnqueueCopyImageToBuffer => image::copy_to_buffer,
    clEnqueueCopyBufferToImage => image::copy_from_buffer,
    clEnqueueFillImage => image::fill,
    clEnqueueMapImage => image::map,

    clCreateSampler => sampler::create,
    clCreateSamplerWithProperties => sampler::create_with_properties,
    clRetainSampler => retain::<Sampler>,
    clReleaseSampler => release::<Sampler>,
    clGetSamplerInfo => sampler::get_info,

    clCreateProgramWithSource => program::create_with_source,
    clCreateProgramWithBinary => program::create_with_binary,
    clCreateProgramWithIL => program::create_with_il,
    clCreateProgramWithBuiltInKernels => program::create_with_built_in_kernels,
    clSetProgramSpecializationConstant => program::set_specialization_constant,
    clRetainProgram => retain::<Program>,
    clReleaseProgram => release::<Program>,
    clBuildProgram => program::build,
    clCompileProgram => program::compile,
    clLinkProgram => program::link,
    clGetProgramInfo => program::get_info,
    clGetProgramBuildInfo => program::get_build_info,

    clCreateKernel => kernel::create,
    clCreateKernelsInProgram => kernel::create_all,
    clCloneKernel => kernel::clone,
    clRetainKernel => retain::<Kernel>,
    clReleaseKernel => release::<Kernel>,
    clSetKernelArg => kernel::set_argument,
    clSetKernelArgSVMPointer => kernel::set_pointer,
    clSetKernelExecInfo => kernel::set_execution_info,
    clGetKernelSubGroupInfo | clGetKernelSubGroupInfoKHR => kernel::get_subgroup_info,
    clGetKernelInfo => kernel::get_info,
    clGetKernelArgInfo => kernel::get_argument_info,
    clGetKernelWorkGroupInfo => kernel::get_group_info,
    clEnqueueNDRangeKernel => launch::range,
    clEnqueueTask => launch::task,

    clWaitForEvents => event::wait_for,
    clCreateUserEvent => event::create_user,
    clSetUserEventStatus => event::set_user_status,
    clSetEventCallback => event::set_callback,
    clRetainEvent => retain::<Event>,
    clReleaseEvent => release::<Event>,
    clGetEventInfo => event::get_info,
    clGetEventProfilingInfo => event::get_profile,

    clSVMAlloc => svm::allocate,
    clSVMFree => svm::free,
    clEnqueueSVMFree => svm::free_later,
    clEnqueueSVMMemcpy => svm::copy::<CL_COMMAND_SVM_MEMCPY>,
    clEnqueueSVMMemFill => svm::fill::<CL_COMMAND_SVM_MEMFILL>,
    clEnqueueSVMMap => svm::map,
    clEnqueueSVMUnmap => svm::unmap,
    clEnqueueSVMMigrateMem => svm::migrate,

    clCreateEventFromGLsyncKHR => refuse_after_2,
    clCreateFromGLBuffer | clCreateFromGLRenderbuffer | clCreateEventFromEGLSyncKHR => refuse_after_3,
    clCreateFromD3D10BufferKHR | clCreateFromD3D11BufferKHR => refuse_after_3,
    clCreateFromD3D10Texture2DKHR | clCreateFromD3D10Texture3DKHR => refuse_after_4,
    clCreateFromD3D11Texture2DKHR | clCreateFromD3D11Texture3DKHR => refuse_after_4,
    clCreateFromGLTexture | clCreateFromGLTexture2D | clCreateFromGLTexture3D => refuse_after_5,
    clCreateFromDX9MediaSurfaceKHR | clCreateFromEGLImageKHR | clCreatePipe => refuse_after_5,
};
