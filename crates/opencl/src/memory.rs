//! What buffers and images share: flags, storage, mapping and queries.

use std::sync::Mutex;

use lanewise_runtime::{Buffer, Visit};
use opencl_sys::*;

use crate::context::Context;
use crate::ffi::{HostPointer, In, Info, Out, Result, answer, lock, require, status};
use crate::image::Image;
use crate::object::{Destructor, Destructors, Handle, Kind, Ref};
use crate::queue::{Enqueue, EventOut, Queue, WaitList};

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub struct Memory {
    pub context: Ref<Context>,
    pub flags: cl_mem_flags,
    /// A buffer's bytes, or an image's pixels.
    pub data: Buffer,
    pub image: Option<Image>,
    /// Dropped before `parent`, whose callbacks may free the host's memory.
    destructors: Destructors<Memory>,
    /// The buffer that `data` is part of, and where.
    pub parent: Option<(Ref<Memory>, usize)>,
    mappings: Mutex<Vec<Visit>>,
    /// It was made with a list of properties, which can only have been empty.
    has_properties: bool,
}

impl Kind for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
}

pub fn check_flags(flags: cl_mem_flags) -> Result<()> {
    let at_most_one = |group: cl_mem_flags| (flags & group).count_ones() <= 1;
    let known = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER) == 0;
    let one_home = flags & CL_MEM_USE_HOST_PTR == 0 || at_most_one(HOST_POINTER);
    require(known && at_most_one(KERNEL_ACCESS) && at_most_one(HOST_ACCESS) && one_home, CL_INVALID_VALUE)
}

pub fn check_map_flags(flags: cl_map_flags) -> Result<()> {
    require(flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION, CL_INVALID_VALUE)
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    require(flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0, CL_INVALID_VALUE)
}

pub fn check_host_pointer(flags: cl_mem_flags, host: HostPointer) -> Result<()> {
    require(host.is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0), CL_INVALID_HOST_PTR)
}

impl Memory {
    pub fn new(
        context: Ref<Context>,
        flags: cl_mem_flags,
        data: Buffer,
        image: Option<Image>,
        parent: Option<(Ref<Memory>, usize)>,
    ) -> Memory {
        Memory {
            context,
            flags,
            data,
            image,
            parent,
            destructors: Destructors::new(),
            mappings: Mutex::default(),
            has_properties: false,
        }
    }

    /// OpenCL itself has no properties for memory objects.
    pub fn with_properties(mut self, properties: In<u64>) -> Result<Memory> {
        require(properties.get().is_none_or(|first| first == 0), CL_INVALID_PROPERTY)?;
        self.has_properties = !properties.is_null();
        Ok(self)
    }

    /// The flags of a sub-buffer or image made from this buffer, which may narrow its access but not widen it.
    pub fn flags_of_part(&self, asked: cl_mem_flags) -> Result<cl_mem_flags> {
        check_flags(asked)?;
        let narrow = |group: cl_mem_flags, widest: cl_mem_flags, narrowest: cl_mem_flags| {
            let own = self.flags & group;
            let asked = asked & group;
            let allowed = asked == 0 || asked == own || asked == narrowest || own == 0 || own == widest;
            require(allowed, CL_INVALID_VALUE).map(|()| if asked == 0 { own } else { asked })
        };
        require(asked & HOST_POINTER == 0, CL_INVALID_VALUE)?;
        let access = narrow(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0)? | narrow(HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)?;
        Ok(access | self.flags & HOST_POINTER)
    }

    pub fn require_host_read(&self) -> Result<()> {
        require(self.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    pub fn require_host_write(&self) -> Result<()> {
        require(self.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    /// Hands out the host's address of the bytes, and keeps them there until they are unmapped.
    pub fn map(
        this: Ref<Memory>,
        enqueue: Enqueue,
        command: cl_command_type,
        flags: cl_map_flags,
        part: &Buffer,
    ) -> Result<HostPointer> {
        check_map_flags(flags)?;
        if flags & CL_MAP_READ != 0 {
            this.require_host_read()?;
        }
        if flags & !CL_MAP_READ != 0 {
            this.require_host_write()?;
        }
        let visit = part.visit();
        let mapped = this.clone();
        enqueue.submit_copying(command, (), move || mapped.data.fetch())?;
        let address = HostPointer::of(&visit);
        lock(&this.mappings).push(visit);
        Ok(address)
    }
}

pub extern "C" fn unmap(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    address: HostPointer,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        let memory = enqueue.memory(memory)?;
        let mut mappings = lock(&memory.mappings);
        let index = mappings.iter().position(|visit| HostPointer::of(visit) == address).ok_or(CL_INVALID_VALUE)?;
        let visit = mappings.swap_remove(index);
        drop(mappings);
        enqueue.submit_using(CL_COMMAND_UNMAP_MEM_OBJECT, (visit, memory), || ())
    })
}

pub extern "C" fn migrate(
    queue: Handle<Queue>,
    object_count: cl_uint,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        require(object_count > 0, CL_INVALID_VALUE).and(check_migration_flags(flags))?;
        objects.list(object_count, CL_INVALID_VALUE)?.into_iter().try_for_each(|one| enqueue.memory(one).map(drop))?;
        enqueue.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, || Ok(()))
    })
}

pub extern "C" fn set_destructor(
    memory: Handle<Memory>,
    callback: Option<Destructor<Memory>>,
    user_data: HostPointer,
) -> cl_int {
    status(|| memory.get()?.destructors.add(callback, memory, user_data))
}

/// No memory object is a pipe.
pub extern "C" fn get_pipe_info() -> cl_int {
    CL_INVALID_MEM_OBJECT
}

pub extern "C" fn get_info(memory: Handle<Memory>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let memory = memory.get()?;
        let (parent, offset) = memory.parent.as_ref().map(|(parent, at)| (parent.handle(), *at)).unwrap_or_default();
        Ok(match name {
            CL_MEM_TYPE => Info::of(memory.image.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind)),
            CL_MEM_FLAGS => Info::of(memory.flags),
            CL_MEM_SIZE => Info::of(memory.data.len()),
            CL_MEM_HOST_PTR if memory.flags & CL_MEM_USE_HOST_PTR == 0 => Info::of(0usize),
            CL_MEM_HOST_PTR => Info::of(HostPointer::of(&memory.data.visit()).address()),
            CL_MEM_MAP_COUNT => Info::of(lock(&memory.mappings).len() as u32),
            CL_MEM_REFERENCE_COUNT => Info::of(memory.reference_count()),
            CL_MEM_CONTEXT => Info::of(memory.context.handle()),
            CL_MEM_ASSOCIATED_MEMOBJECT => Info::of(parent),
            CL_MEM_PROPERTIES => Info::list(memory.has_properties.then_some(0u64)),
            CL_MEM_USES_SVM_POINTER => Info::flag(memory.context.shared.find(memory.data.address()).is_some()),
            CL_MEM_OFFSET => Info::of(offset),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
