//! Enqueuing kernels.

use std::io::Write;
use std::sync::Arc;

use lanewise_runtime::{Argument, Buffer, Range, Started};
use opencl_sys::*;

use crate::command::Ending;
use crate::context::{self, Context};
use crate::ffi::{In, Result, lock, require, status};
use crate::kernel::{Kernel, Setting};
use crate::memory::Memory;
use crate::object::{Handle, Ref};
use crate::queue::{Enqueue, EventOut, Queue, WaitList};
use crate::shared::Block;

/// A memory object that a launch keeps alive.
struct Used {
    memory: Ref<Memory>,
    /// For an image without a header of its own: the pixels of the copy that the kernel works on.
    staged: Option<Buffer>,
}

/// At the start of a block, the launch may assume of it all that it would of a buffer.
fn address_argument(address: usize, context: &Context, blocks: &mut Vec<Arc<Block>>) -> Argument {
    let block = context.shared.find(address);
    let whole = block.as_ref().map(|block| block.bytes.clone()).filter(|bytes| bytes.address() == address);
    blocks.extend(block);
    if address == 0 || whole.is_some() { Argument::Buffer(whole) } else { Argument::Address(address as u64) }
}

fn argument(
    setting: &Option<Setting>,
    context: &Context,
    used: &mut Vec<Used>,
    blocks: &mut Vec<Arc<Block>>,
) -> Result<Argument> {
    let memory = match setting.as_ref().ok_or(CL_INVALID_KERNEL_ARGS)? {
        Setting::Plain(argument) => return Ok(argument.clone()),
        &Setting::Address(address) => return Ok(address_argument(address, context, blocks)),
        Setting::Memory(memory) => memory.upgrade().ok_or(CL_INVALID_KERNEL_ARGS)?,
    };
    let (buffer, staged) = match &memory.image {
        None => (memory.data.clone(), None),
        Some(image) => match &image.with_header {
            Some(whole) => (whole.clone(), None),
            None => image
                .layout
                .allocate()
                .map(|(whole, pixels)| (whole, Some(pixels)))
                .or(Err(CL_MEM_OBJECT_ALLOCATION_FAILURE))?,
        },
    };
    used.push(Used { memory, staged });
    Ok(Argument::Buffer(Some(buffer)))
}

fn enqueue(enqueue: Enqueue, command: cl_command_type, kernel: Ref<Kernel>, range: Range) -> Result<()> {
    let context = enqueue.queue.context.clone();
    context::require_same(&context, &kernel.program.context)?;
    let limit = context.device.info().max_group_size as u64;
    require(range.group.is_none_or(|group| group.iter().all(|&size| size <= limit)), CL_INVALID_WORK_ITEM_SIZE)?;
    kernel.code.fixed_group(&range).or(Err(CL_INVALID_WORK_GROUP_SIZE))?;
    let mut used = Vec::new();
    let mut blocks = Vec::new();
    let argument = |setting| argument(setting, &context, &mut used, &mut blocks);
    let arguments = lock(&kernel.arguments).iter().map(argument).collect::<Result<Vec<_>>>()?;
    let launch = kernel.code.bind(&range, &arguments).map_err(|error| context.fail(&error))?;
    enqueue.submit_with_ending(command, move || {
        let staged = || used.iter().filter_map(|used| Some((&used.memory, used.staged.as_ref()?)));
        staged().for_each(|(image, copy)| copy.copy_from(&image.data));
        let started = launch.start();
        staged()
            .filter(|(image, _)| image.flags & CL_MEM_READ_ONLY == 0)
            .for_each(|(image, copy)| image.data.copy_from(copy));
        let ending: Ending = Box::new(move || {
            let outcome = finish(started, &context);
            drop((used, blocks, kernel));
            outcome
        });
        Ok(Some(ending))
    })
}

fn finish(launch: Started, context: &Context) -> Result<()> {
    let mut printed = Vec::new();
    let outcome = launch.finish(&mut printed);
    if !printed.is_empty() {
        // As with C's printf, output that cannot be written is no failure of the program.
        _ = std::io::stdout().write_all(&printed).and_then(|()| std::io::stdout().flush());
    }
    if let Some(loss) = outcome.map_err(|error| context.fail(&error))? {
        context.report(&loss);
    }
    Ok(())
}

pub extern "C" fn range(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    size: In<usize>,
    group: In<usize>,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    status(|| {
        let command = Enqueue::new(queue, count, waits, event)?;
        let kernel = kernel.get()?;
        require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
        let triple = |values: In<usize>, unused: u64| {
            let given = |axis: usize| (axis < dimensions as usize).then(|| values.at(axis)).flatten();
            (!values.is_null()).then(|| [0, 1, 2].map(|axis| given(axis).map_or(unused, |value| value as u64)))
        };
        let size = triple(size, 1).unwrap_or_default();
        size.iter().try_fold(1u64, |all, &one| all.checked_mul(one)).ok_or(CL_INVALID_GLOBAL_WORK_SIZE)?;
        let offset = triple(offset, 0).unwrap_or_default();
        require((0..3).all(|axis| size[axis].checked_add(offset[axis]).is_some()), CL_INVALID_GLOBAL_OFFSET)?;
        enqueue(command, CL_COMMAND_NDRANGE_KERNEL, kernel, Range { dimensions, size, offset, group: triple(group, 1) })
    })
}

pub extern "C" fn task(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    count: cl_uint,
    waits: WaitList,
    event: EventOut,
) -> cl_int {
    let range = Range { dimensions: 1, size: [1; 3], offset: [0; 3], group: Some([1; 3]) };
    status(|| enqueue(Enqueue::new(queue, count, waits, event)?, CL_COMMAND_TASK, kernel.get()?, range))
}
