//! Events: status, waiting, callbacks and profiling.

use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::Instant;

use opencl_sys::*;

use crate::context::{self, Context};
use crate::ffi::{HostPointer, In, Info, Out, answer, created, lock, require, status};
use crate::object::{Handle, Kind, Object, Ref};
use crate::queue::Queue;

type Callback = extern "C" fn(Handle<Event>, cl_int, HostPointer);

/// Gets the status that it waited for, or the error that came in its place.
type Reaction = Box<dyn FnOnce(cl_int) + Send>;

pub struct Event {
    pub context: Ref<Context>,
    /// `None` for a user event.
    pub queue: Option<Ref<Queue>>,
    command: cl_command_type,
    state: Mutex<State>,
    user_event_ended: Condvar,
}

struct State {
    /// Falls from `CL_QUEUED` to `CL_COMPLETE`, or below it to an error.
    status: cl_int,
    /// When each status was reached, indexed by it.
    nanoseconds: [u64; 4],
    callbacks: Vec<(cl_int, Reaction)>,
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

/// In nanoseconds.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

impl Event {
    pub fn new(context: Ref<Context>, queue: Option<Ref<Queue>>, command: cl_command_type) -> Ref<Event> {
        let status = if queue.is_some() { CL_QUEUED } else { CL_SUBMITTED };
        let state = Mutex::new(State { status, nanoseconds: [now(); 4], callbacks: Vec::new() });
        Object::new(Event { context, queue, command, state, user_event_ended: Condvar::new() })
    }

    pub fn status(&self) -> cl_int {
        lock(&self.state).status
    }

    pub fn is_profiled(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.properties & CL_QUEUE_PROFILING_ENABLE != 0)
    }

    pub fn shares_queue_with(&self, other: &Event) -> bool {
        self.queue.as_ref().zip(other.queue.as_ref()).is_some_and(|(own, theirs)| Ref::ptr_eq(own, theirs))
    }

    /// Returns the final status. A thread that waits for a command runs its queue meanwhile.
    pub fn wait(&self) -> cl_int {
        match &self.queue {
            Some(queue) => queue.scheduler.run_through(self),
            None => {
                let waited = self.user_event_ended.wait_while(lock(&self.state), |state| state.status > CL_COMPLETE);
                drop(waited.unwrap_or_else(PoisonError::into_inner));
            }
        }
        self.status()
    }

    /// A host that polls or sets a callback waits for progress, whether or not it has flushed.
    fn flush(&self) {
        if let Some(queue) = self.queue.as_ref().filter(|_| self.status() == CL_QUEUED) {
            queue.scheduler.flush();
        }
    }
}

impl Object<Event> {
    /// Returns false if the event had ended already.
    pub fn advance(&self, status: cl_int) -> bool {
        let mut state = lock(&self.state);
        if state.status <= CL_COMPLETE {
            return false;
        }
        state.status = status;
        state.nanoseconds[status.max(CL_COMPLETE) as usize] = now();
        drop(state);
        if self.queue.is_none() {
            self.user_event_ended.notify_all();
        }
        self.call_back();
        true
    }

    pub fn on_status(&self, wanted: cl_int, reaction: Reaction) {
        lock(&self.state).callbacks.push((wanted, reaction));
        self.flush();
        self.call_back();
    }

    fn call_back(&self) {
        let mut state = lock(&self.state);
        let status = state.status;
        let due: Vec<_> = state.callbacks.extract_if(.., |(wanted, _)| status <= *wanted).collect();
        drop(state);
        for (wanted, reaction) in due {
            reaction(if status < CL_COMPLETE { status } else { wanted });
        }
    }
}

pub extern "C" fn wait_for(count: cl_uint, events: In<Handle<Event>>) -> cl_int {
    status(|| {
        let events =
            events.list(count, CL_INVALID_VALUE)?.into_iter().map(Handle::get).collect::<Result<Vec<_>, _>>()?;
        let first = events.first().ok_or(CL_INVALID_VALUE)?;
        events.iter().try_for_each(|event| context::require_same(&event.context, &first.context))?;
        let failures = events.iter().filter(|event| event.wait() < CL_COMPLETE).count();
        require(failures == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    })
}

pub extern "C" fn create_user(context: Handle<Context>, code: Out<cl_int>) -> Handle<Event> {
    created(code, || Ok(Event::new(context.get()?, None, CL_COMMAND_USER).retained()))
}

pub extern "C" fn set_user_status(event: Handle<Event>, new_status: cl_int) -> cl_int {
    status(|| {
        let event = event.get()?;
        require(event.queue.is_none(), CL_INVALID_EVENT)?;
        require(new_status <= CL_COMPLETE, CL_INVALID_VALUE)?;
        require(event.advance(new_status), CL_INVALID_OPERATION)
    })
}

pub extern "C" fn set_callback(
    event: Handle<Event>,
    wanted: cl_int,
    callback: Option<Callback>,
    user_data: HostPointer,
) -> cl_int {
    status(|| {
        let object = event.get()?;
        let callback = callback.ok_or(CL_INVALID_VALUE)?;
        require(matches!(wanted, CL_COMPLETE | CL_RUNNING | CL_SUBMITTED), CL_INVALID_VALUE)?;
        object.on_status(wanted, Box::new(move |reached| callback(event, reached, user_data)));
        Ok(())
    })
}

pub extern "C" fn get_info(event: Handle<Event>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let event = event.get()?;
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => Info::of(event.queue.as_ref().map(|queue| queue.handle()).unwrap_or_default()),
            CL_EVENT_CONTEXT => Info::of(event.context.handle()),
            CL_EVENT_COMMAND_TYPE => Info::of(event.command),
            CL_EVENT_REFERENCE_COUNT => Info::of(event.reference_count()),
            CL_EVENT_COMMAND_EXECUTION_STATUS => {
                event.flush();
                Info::of(event.status())
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn get_profile(event: Handle<Event>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let event = event.get()?;
        let stage = match name {
            CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
            CL_PROFILING_COMMAND_START => CL_RUNNING,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
            _ => return Err(CL_INVALID_VALUE),
        };
        require(event.is_profiled() && event.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE)?;
        Ok(Info::of(lock(&event.state).nanoseconds[stage as usize]))
    })
}
