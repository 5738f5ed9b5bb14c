//! Kernel objects and their arguments.

use std::sync::{Arc, Mutex, Weak};

use lanewise_kir::ArgumentKind;
use lanewise_runtime as runtime;
use opencl_sys::*;

use crate::device::Device;
use crate::ffi::{HostPointer, In, Info, Out, Result, answer, created, lock, require, status};
use crate::memory::Memory;
use crate::object::{Handle, Kind, Object, Ref};
use crate::program::Program;
use crate::sampler::Sampler;

pub struct Kernel {
    pub program: Ref<Program>,
    pub code: Arc<runtime::Kernel>,
    pub arguments: Mutex<Vec<Option<Setting>>>,
    /// Tells the program that it has kernels.
    executable: Arc<runtime::Program>,
}

#[derive(Clone)]
pub enum Setting {
    Plain(runtime::Argument),
    /// A kernel does not keep its arguments alive.
    Memory(Weak<Object<Memory>>),
    /// Of shared memory, or of any other of the host's.
    Address(usize),
}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

fn new_kernel(
    program: &Ref<Program>,
    executable: &Arc<runtime::Program>,
    code: &Arc<runtime::Kernel>,
) -> Handle<Kernel> {
    let arguments = Mutex::new(code.interface().arguments.iter().map(|_| None).collect());
    Handle::create(Kernel { program: program.clone(), code: code.clone(), arguments, executable: executable.clone() })
}

pub extern "C" fn create(program: Handle<Program>, name: In<u8>, code: Out<cl_int>) -> Handle<Kernel> {
    created(code, || {
        let program = program.get()?;
        let executable = program.executable()?;
        require(!name.is_null(), CL_INVALID_VALUE)?;
        Ok(new_kernel(&program, &executable, executable.kernel(&name.text()).or(Err(CL_INVALID_KERNEL_NAME))?))
    })
}

pub extern "C" fn create_all(
    program: Handle<Program>,
    room: cl_uint,
    kernels: Out<Handle<Kernel>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let executable = program.executable()?;
        if !kernels.is_null() {
            require(room as usize >= executable.kernels().len(), CL_INVALID_VALUE)?;
            kernels.set_all(executable.kernels().iter().map(|code| new_kernel(&program, &executable, code)));
        }
        count.set(executable.kernels().len() as u32);
        Ok(())
    })
}

pub extern "C" fn clone(kernel: Handle<Kernel>, code: Out<cl_int>) -> Handle<Kernel> {
    created(code, || {
        let original = kernel.get()?;
        let copy = new_kernel(&original.program, &original.executable, &original.code);
        *lock(&copy.get()?.arguments) = lock(&original.arguments).clone();
        Ok(copy)
    })
}

fn setting(declared: &lanewise_kir::Argument, size: usize, value: In<u8>) -> Result<Setting> {
    let has_size = |wanted: u64| require(size as u64 == wanted, CL_INVALID_ARG_SIZE);
    let has_handle = || has_size(size_of::<usize>() as u64);
    Ok(Setting::Plain(match declared.kind {
        ArgumentKind::Value => {
            require(!value.is_null(), CL_INVALID_ARG_VALUE).and(has_size(declared.size))?;
            runtime::Argument::Bytes(value.first(size))
        }
        ArgumentKind::Local => {
            require(value.is_null(), CL_INVALID_ARG_VALUE).and(require(size > 0, CL_INVALID_ARG_SIZE))?;
            runtime::Argument::Local(size as u64)
        }
        ArgumentKind::Sampler => {
            has_handle()?;
            let sampler = value.cast::<Handle<Sampler>>().get().ok_or(CL_INVALID_SAMPLER)?.get()?;
            runtime::Argument::Bytes(sampler.bits().to_le_bytes().into())
        }
        ArgumentKind::Global | ArgumentKind::Constant => {
            has_handle()?;
            let Some(buffer) = value.cast::<Handle<Memory>>().get().filter(|buffer| !buffer.is_null()) else {
                return Ok(Setting::Plain(runtime::Argument::Buffer(None)));
            };
            let buffer = buffer.get()?;
            return require(buffer.image.is_none(), CL_INVALID_MEM_OBJECT)
                .map(|()| Setting::Memory(Arc::downgrade(&buffer)));
        }
        ArgumentKind::Image { readable, writable } => {
            has_handle()?;
            let image = value.cast::<Handle<Memory>>().get().ok_or(CL_INVALID_ARG_VALUE)?.get()?;
            require(image.image.is_some(), CL_INVALID_MEM_OBJECT)?;
            let forbids = |wanted: bool, flag: cl_mem_flags| wanted && image.flags & flag != 0;
            require(
                !forbids(readable, CL_MEM_WRITE_ONLY) && !forbids(writable, CL_MEM_READ_ONLY),
                CL_INVALID_ARG_VALUE,
            )?;
            return Ok(Setting::Memory(Arc::downgrade(&image)));
        }
    }))
}

pub extern "C" fn set_argument(kernel: Handle<Kernel>, index: cl_uint, size: usize, value: In<u8>) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let declared = kernel.code.interface().arguments.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        lock(&kernel.arguments)[index as usize] = Some(setting(declared, size, value)?);
        Ok(())
    })
}

pub extern "C" fn set_pointer(kernel: Handle<Kernel>, index: cl_uint, pointer: HostPointer) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        kernel.program.context.require_shared_addresses()?;
        let declared = kernel.code.interface().arguments.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        require(matches!(declared.kind, ArgumentKind::Global | ArgumentKind::Constant), CL_INVALID_ARG_VALUE)?;
        lock(&kernel.arguments)[index as usize] = Some(Setting::Address(pointer.address()));
        Ok(())
    })
}

/// A kernel can reach all shared memory without being told of it.
pub extern "C" fn set_execution_info(kernel: Handle<Kernel>, name: u32, size: usize, value: In<u8>) -> cl_int {
    status(|| {
        kernel.get()?.program.context.require_shared_addresses()?;
        let fits = match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                size.is_multiple_of(size_of::<usize>())
            }
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
            | CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                size == size_of::<cl_bool>()
            }
            _ => false,
        };
        require(fits && (size == 0 || !value.is_null()), CL_INVALID_VALUE)
    })
}

pub extern "C" fn get_info(kernel: Handle<Kernel>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let kernel = kernel.get()?;
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => Info::text(kernel.code.name()),
            CL_KERNEL_NUM_ARGS => Info::of(kernel.code.interface().arguments.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => Info::of(kernel.reference_count()),
            CL_KERNEL_CONTEXT => Info::of(kernel.program.context.handle()),
            CL_KERNEL_PROGRAM => Info::of(kernel.program.handle()),
            CL_KERNEL_ATTRIBUTES => Info::text(&kernel.code.interface().attributes),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn get_argument_info(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: u32,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, to, size, || {
        let kernel = kernel.get()?;
        let argument = kernel.code.interface().arguments.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        require(
            kernel.program.describes_arguments() && !argument.type_name.is_empty(),
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        )?;
        let qualifier = |word: &str, bit: u32| if argument.qualifiers.contains(word) { u64::from(bit) } else { 0 };
        Ok(match name {
            CL_KERNEL_ARG_NAME => Info::text(&argument.name),
            CL_KERNEL_ARG_TYPE_NAME => Info::text(&argument.type_name),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::of(match argument.kind {
                ArgumentKind::Global | ArgumentKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                ArgumentKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgumentKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
                ArgumentKind::Value | ArgumentKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::of(match argument.kind {
                ArgumentKind::Image { writable: false, .. } => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                ArgumentKind::Image { readable: false, .. } => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                ArgumentKind::Image { .. } => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_QUALIFIER => Info::of(
                qualifier("const", CL_KERNEL_ARG_TYPE_CONST)
                    | qualifier("restrict", CL_KERNEL_ARG_TYPE_RESTRICT)
                    | qualifier("volatile", CL_KERNEL_ARG_TYPE_VOLATILE),
            ),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

impl Kernel {
    /// A context has one device, so a query may leave it out.
    fn device_or_own(&self, device: Handle<Device>) -> Result<Ref<Device>> {
        if device.is_null() { Ok(self.program.context.device.clone()) } else { device.get() }
    }
}

pub extern "C" fn get_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: u32,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, to, size, || {
        let kernel = kernel.get()?;
        let device = kernel.device_or_own(device)?;
        let local_size =
            |setting: &Setting| if let Setting::Plain(runtime::Argument::Local(size)) = setting { *size } else { 0 };
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => Info::of(device.info().max_group_size),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::of(device.info().group_multiple),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                Info::list(kernel.code.interface().required_group.unwrap_or_default().map(|size| size as usize))
            }
            CL_KERNEL_LOCAL_MEM_SIZE => {
                let arguments = lock(&kernel.arguments);
                Info::of(
                    arguments.iter().flatten().map(local_size).fold(kernel.code.local_memory(), u64::saturating_add),
                )
            }
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => Info::of(0u64),
            CL_KERNEL_PRIVATE_MEM_SIZE => Info::of(kernel.code.private_memory()),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn get_subgroup_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: u32,
    given_size: usize,
    given: In<usize>,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, to, size, || {
        let kernel = kernel.get()?;
        let device = kernel.device_or_own(device)?;
        let largest_group = device.info().max_group_size;
        let width = kernel.code.subgroup_width() as usize;
        let words = |bytes: usize| Some(bytes / size_of::<usize>()).filter(|words| (1..=3).contains(words));
        let product = || {
            let count = words(given_size).filter(|_| !given.is_null() && given_size.is_multiple_of(size_of::<usize>()));
            Ok::<_, cl_int>(given.first(count.ok_or(CL_INVALID_VALUE)?).into_iter().fold(1, usize::saturating_mul))
        };
        Ok(match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => product().map(|_| Info::of(width))?,
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Info::of(product()?.div_ceil(width)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                require(given_size == size_of::<usize>(), CL_INVALID_VALUE)?;
                let items = product()?.saturating_mul(width);
                let group = if (1..=largest_group).contains(&items) { [items, 1, 1] } else { [0; 3] };
                Info::list(group.into_iter().take(words(room).unwrap_or(3)))
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => Info::of(largest_group / width),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Info::of(0usize),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                Info::of(kernel.code.source().function().subgroup_width.unwrap_or(0) as usize)
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
