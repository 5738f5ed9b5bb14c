//! Command queues, and what all `clEnqueue...` calls share.

use std::sync::{Arc, Mutex};

use opencl_sys::*;

use crate::command::{Command, Ending};
use crate::context::{self, Context};
use crate::device::Device;
use crate::event::Event;
use crate::ffi::{In, Info, Out, Result, answer, created, lock, pairs, require, status};
use crate::memory::Memory;
use crate::object::{Handle, Kind, Object, Ref};
use crate::scheduler::Scheduler;
use crate::unordered::{Unordered, push_when_ready};

pub const PROPERTIES: cl_command_queue_properties = CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

pub struct Queue {
    pub context: Ref<Context>,
    pub properties: cl_command_queue_properties,
    /// As given to `clCreateCommandQueueWithProperties`.
    property_list: Vec<u64>,
    pub scheduler: Arc<Scheduler>,
    unordered: Option<Mutex<Unordered>>,
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

impl Queue {
    /// Every command has ended.
    pub fn is_idle(&self) -> bool {
        let holds_none = |unordered: &Mutex<Unordered>| lock(unordered).outstanding().is_empty();
        self.unordered.as_ref().is_none_or(holds_none) && self.scheduler.is_idle()
    }
}

/// Each command's event keeps its queue alive, so none is left by now.
impl Drop for Queue {
    fn drop(&mut self) {
        self.scheduler.close();
    }
}

pub type WaitList = In<Handle<Event>>;
pub type EventOut = Out<Handle<Event>>;

/// A command whose queue and wait list have been checked.
pub struct Enqueue {
    pub queue: Ref<Queue>,
    waits_for: Vec<Ref<Event>>,
    event: EventOut,
    blocks: bool,
}

impl Enqueue {
    pub fn new(queue: Handle<Queue>, count: cl_uint, waits: WaitList, event: EventOut) -> Result<Enqueue> {
        let queue = queue.get()?;
        let earlier = |event: Handle<Event>| {
            let event = event.get().or(Err(CL_INVALID_EVENT_WAIT_LIST))?;
            context::require_same(&event.context, &queue.context).map(|()| event)
        };
        let waits_for =
            waits.list(count, CL_INVALID_EVENT_WAIT_LIST)?.into_iter().map(earlier).collect::<Result<_>>()?;
        Ok(Enqueue { queue, waits_for, event, blocks: false })
    }

    pub fn blocking(self, blocks: cl_bool) -> Enqueue {
        Enqueue { blocks: blocks != CL_FALSE, ..self }
    }

    /// A memory object of the queue's context.
    pub fn memory(&self, memory: Handle<Memory>) -> Result<Ref<Memory>> {
        let memory = memory.get()?;
        context::require_same(&memory.context, &self.queue.context).map(|()| memory)
    }

    pub fn submit(self, kind: cl_command_type, job: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        self.submit_with_ending(kind, || job().map(|()| None))
    }

    pub fn submit_with_ending(
        self,
        kind: cl_command_type,
        job: impl FnOnce() -> Result<Option<Ending>> + Send + 'static,
    ) -> Result<()> {
        let event = Event::new(self.queue.context.clone(), Some(self.queue.clone()), kind);
        let mut command = Command { event: event.clone(), waits_for: self.waits_for, job: Box::new(job) };
        match &self.queue.unordered {
            None => self.queue.scheduler.push(command, self.blocks),
            Some(unordered) => {
                lock(unordered).admit(kind, &mut command);
                push_when_ready(&self.queue.scheduler, command);
            }
        }
        if self.blocks {
            let outcome = event.wait();
            require(outcome == CL_COMPLETE, outcome)?;
        }
        if !self.event.is_null() {
            self.event.set(event.retained());
        }
        Ok(())
    }

    /// For work that cannot fail. The memory objects that it `uses` live until it is done.
    pub fn submit_using(
        self,
        command: cl_command_type,
        uses: impl Send + 'static,
        job: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        self.submit(command, move || {
            job();
            drop(uses);
            Ok(())
        })
    }

    /// For work that needs bytes which may be lost with the device.
    pub fn submit_copying(
        self,
        command: cl_command_type,
        uses: impl Send + 'static,
        job: impl FnOnce() -> lanewise_base::Result<()> + Send + 'static,
    ) -> Result<()> {
        let context = self.queue.context.clone();
        self.submit(command, move || {
            let outcome = job().map_err(|error| context.fail(&error));
            drop(uses);
            outcome
        })
    }
}

fn new_queue(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: u64,
    property_list: Vec<u64>,
) -> Result<Handle<Queue>> {
    let context = context.get()?;
    device.get()?;
    require(properties & !(PROPERTIES | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) == 0, CL_INVALID_VALUE)?;
    require(properties & !PROPERTIES == 0, CL_INVALID_QUEUE_PROPERTIES)?;
    let unordered = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0).then(Mutex::default);
    let queue = Object::new(Queue { context, properties, property_list, scheduler: Scheduler::start()?, unordered });
    let mut queues = lock(&queue.context.queues);
    queues.retain(|other| other.strong_count() > 0);
    queues.push(Arc::downgrade(&queue));
    Ok(queue.retained())
}

pub extern "C" fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: cl_command_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    created(code, || new_queue(context, device, properties, Vec::new()))
}

pub extern "C" fn create_with_properties(
    context: Handle<Context>,
    device: Handle<Device>,
    list: In<u64>,
    code: Out<cl_int>,
) -> Handle<Queue> {
    created(code, || {
        let list = list.properties(CL_INVALID_VALUE)?;
        let bits = pairs(&list).find(|&[name, _]| name == u64::from(CL_QUEUE_PROPERTIES)).map_or(0, |[_, bits]| bits);
        let is_known = |name| {
            name == u64::from(CL_QUEUE_PROPERTIES) || name == u64::from(CL_QUEUE_SIZE) && bits & CL_QUEUE_ON_DEVICE != 0
        };
        require(pairs(&list).all(|[name, _]| is_known(name)), CL_INVALID_VALUE)?;
        new_queue(context, device, bits, list)
    })
}

pub extern "C" fn get_info(queue: Handle<Queue>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let queue = queue.get()?;
        Ok(match name {
            CL_QUEUE_CONTEXT => Info::of(queue.context.handle()),
            CL_QUEUE_DEVICE => Info::of(queue.context.device.handle()),
            CL_QUEUE_REFERENCE_COUNT => Info::of(queue.reference_count()),
            CL_QUEUE_PROPERTIES => Info::of(queue.properties),
            CL_QUEUE_PROPERTIES_ARRAY => Info::list(queue.property_list.clone()),
            CL_QUEUE_DEVICE_DEFAULT => Info::of(Handle::<Queue>::default()),
            CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn flush(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().map(|queue| queue.scheduler.flush()))
}

pub extern "C" fn finish(queue: Handle<Queue>) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let held = queue.unordered.as_ref().map(|unordered| lock(unordered).outstanding());
        held.into_iter().flatten().for_each(|event| _ = event.wait());
        queue.scheduler.finish()
    })
}

pub extern "C" fn marker(queue: Handle<Queue>, count: cl_uint, waits: WaitList, event: EventOut) -> cl_int {
    status(|| Enqueue::new(queue, count, waits, event)?.submit(CL_COMMAND_MARKER, || Ok(())))
}

pub extern "C" fn barrier(queue: Handle<Queue>, count: cl_uint, waits: WaitList, event: EventOut) -> cl_int {
    status(|| Enqueue::new(queue, count, waits, event)?.submit(CL_COMMAND_BARRIER, || Ok(())))
}

pub extern "C" fn plain_marker(queue: Handle<Queue>, event: EventOut) -> cl_int {
    if event.is_null() { CL_INVALID_VALUE } else { marker(queue, 0, In::NULL, event) }
}

pub extern "C" fn plain_barrier(queue: Handle<Queue>) -> cl_int {
    barrier(queue, 0, In::NULL, Out::NULL)
}

pub extern "C" fn wait_for_events(queue: Handle<Queue>, count: cl_uint, waits: WaitList) -> cl_int {
    if count == 0 || waits.is_null() {
        return CL_INVALID_VALUE;
    }
    match barrier(queue, count, waits, Out::NULL) {
        CL_INVALID_EVENT_WAIT_LIST => CL_INVALID_EVENT,
        other => other,
    }
}
