//! One command of a queue, from its start to the end of its event.
//!
//! On most devices the start does all the work. On Vulkan it only records the work, so that many commands share one
//! submission, and the event ends when the device has caught up.

use lanewise_runtime::vulkan::Checkpoint;
use opencl_sys::*;

use crate::event::Event;
use crate::ffi::{Result, caught};
use crate::object::Ref;

/// What is left to do when the device has run a command.
pub type Ending = Box<dyn FnOnce() -> Result<()>>;

pub struct Command {
    pub event: Ref<Event>,
    pub waits_for: Vec<Ref<Event>>,
    pub job: Box<dyn FnOnce() -> Result<Option<Ending>> + Send>,
}

pub struct Started {
    event: Ref<Event>,
    /// Each has ended before this command does.
    waits_for: Vec<Ref<Event>>,
    checkpoint: Option<Checkpoint>,
    /// `None` if the job was not run, since an awaited event had failed.
    outcome: Option<Result<Option<Ending>>>,
}

fn has_failed(event: &Ref<Event>) -> bool {
    event.status() < CL_COMPLETE
}

impl Command {
    /// Those of the awaited events that the queue's own order does not see to.
    fn foreign_events(&self) -> impl Iterator<Item = &Ref<Event>> {
        self.waits_for.iter().filter(|earlier| !earlier.shares_queue_with(&self.event))
    }

    /// Whether `start` would wait for no event.
    pub fn is_ready(&self) -> bool {
        self.foreign_events().all(|earlier| earlier.status() <= CL_COMPLETE)
    }

    /// The queue's earlier commands have started.
    pub fn start(self) -> Started {
        self.event.advance(CL_SUBMITTED);
        let is_doomed =
            self.waits_for.iter().any(has_failed) || self.foreign_events().any(|earlier| earlier.wait() < CL_COMPLETE);
        let Command { event, waits_for, job } = self;
        let outcome = (!is_doomed).then(|| {
            event.advance(CL_RUNNING);
            caught(job)
        });
        let checkpoint = event.context.device.0.gpu().map(Checkpoint::now);
        Started { event, waits_for, checkpoint, outcome }
    }
}

impl Started {
    /// Whether to end it before another starts: the device is known to have run it, or its time is being taken.
    pub fn is_due(&self) -> bool {
        self.checkpoint.as_ref().is_none_or(|checkpoint| self.event.is_profiled() || checkpoint.is_reached())
    }

    /// The queue's earlier commands have ended. Returns the error of the command's own work.
    pub fn end(self) -> Option<cl_int> {
        let Started { event, waits_for, checkpoint, outcome } = self;
        let wait = || checkpoint.as_ref().map_or(Ok(()), Checkpoint::wait).map_err(|error| event.context.fail(&error));
        let has_run = outcome.is_some();
        let failure = outcome.and_then(|outcome| {
            let end = |ending: Option<Ending>| wait().and_then(|()| ending.map_or(Ok(()), |ending| ending()));
            caught(|| outcome.and_then(end)).err()
        });
        // A command of this queue may have failed after this one had started.
        let is_doomed = !has_run || waits_for.into_iter().any(|earlier| has_failed(&earlier));
        event.advance(if is_doomed {
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        } else {
            failure.unwrap_or(CL_COMPLETE)
        });
        failure
    }
}
