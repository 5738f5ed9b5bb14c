//! Shared virtual memory. It is the host's own, so mapping and migrating do nothing.

use opencl_sys::*;

use crate::buffer::checked_pattern;
use crate::context::Context;
use crate::ffi::{HostPointer, In, Result, caught, require, status};
use crate::memory::{check_flags, check_map_flags, check_migration_flags};
use crate::object::Handle;
use crate::queue::{Enqueue, EventOut, Queue, WaitList};

type Free = extern "C" fn(Handle<Queue>, cl_uint, *mut HostPointer, HostPointer);

impl Enqueue {
    /// For a command that takes addresses.
    pub fn sharing(queue: Handle<Queue>, count: cl_uint, waits: WaitList, event: EventOut) -> Result<Enqueue> {
        let enqueue = Enqueue::new(queue, count, waits, event)?;
        enqueue.queue.context.require_shared_addresses().map(|()| enqueue)
    }
}

pub extern "C" fn allocate(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> HostPointer {
    let allocated = caught(|| {
        let grain = flags & (CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
        let access = flags & (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
        require(flags == grain | access && grain != CL_MEM_SVM_ATOMICS, CL_INVALID_VALUE).and(check_flags(access))?;
        context.get()?.allocate(size, alignment as usize, None)
    });
    allocated.unwrap_or_default()
}

pub extern "C" fn free(context: Handle<Context>, pointer: HostPointer) {
    _ = caught(|| context.get()?.free(pointer));
}

pub extern "C" fn free_later(
    queue: Handle<Queue>,
    pointer_count: cl_uint,
    pointers: In<HostPointer>,
    callback: Option<Free>,
    user_data: HostPointer,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::sharing(queue, count, waits, event)?;
        let mut pointers = pointers.list(pointer_count, CL_INVALID_VALUE)?;
        let context = enqueue.queue.context.clone();
        enqueue.submit_using(CL_COMMAND_SVM_FREE, (), move || match callback {
            Some(callback) => callback(queue, pointer_count, pointers.as_mut_ptr(), user_data),
            None => pointers.into_iter().for_each(|pointer| _ = context.forget(pointer)),
        })
    })
}

pub extern "C" fn copy<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    blocks: cl_bool,
    target: HostPointer,
    source: HostPointer,
    size: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::sharing(queue, count, waits, event)?.blocking(blocks);
        if size == 0 {
            return enqueue.submit(COMMAND, || Ok(()));
        }
        let to = target.buffer(size)?;
        let from = source.buffer(size)?;
        require(!from.overlaps(&to), CL_MEM_COPY_OVERLAP)?;
        let used = [target, source].map(|pointer| enqueue.queue.context.shared.find(pointer.address()));
        enqueue.submit_using(COMMAND, used, move || to.copy_from(&from))
    })
}

pub fn fill_with(
    enqueue: Enqueue,
    command: cl_command_type,
    target: HostPointer,
    size: usize,
    pattern: Vec<u8>,
) -> Result<()> {
    if size == 0 {
        return enqueue.submit(command, || Ok(()));
    }
    let to = target.buffer(size)?;
    let used = enqueue.queue.context.shared.find(target.address());
    enqueue.submit_using(command, used, move || to.fill(&pattern))
}

pub extern "C" fn fill<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    target: HostPointer,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::sharing(queue, count, waits, event)?;
        fill_with(enqueue, COMMAND, target, size, checked_pattern(pattern, pattern_size, target.address(), size)?)
    })
}

pub extern "C" fn map(
    queue: Handle<Queue>,
    blocks: cl_bool,
    flags: cl_map_flags,
    pointer: HostPointer,
    size: usize,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::sharing(queue, count, waits, event)?.blocking(blocks);
        require(!pointer.is_null() && size > 0, CL_INVALID_VALUE).and(check_map_flags(flags))?;
        enqueue.submit(CL_COMMAND_SVM_MAP, || Ok(()))
    })
}

pub extern "C" fn unmap(
    queue: Handle<Queue>,
    pointer: HostPointer,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::sharing(queue, count, waits, event)?;
        require(!pointer.is_null(), CL_INVALID_VALUE)?;
        enqueue.submit(CL_COMMAND_SVM_UNMAP, || Ok(()))
    })
}

pub extern "C" fn migrate(
    queue: Handle<Queue>,
    pointer_count: cl_uint,
    pointers: In<HostPointer>,
    _sizes: In<usize>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let enqueue = Enqueue::sharing(queue, count, waits, event)?;
        let pointers = pointers.list(pointer_count, CL_INVALID_VALUE)?;
        require(pointer_count > 0 && !pointers.contains(&HostPointer::default()), CL_INVALID_VALUE)?;
        check_migration_flags(flags)?;
        enqueue.submit(CL_COMMAND_SVM_MIGRATE_MEM, || Ok(()))
    })
}
