//! Out-of-order queues. A command reaches the scheduler only when all that it waits for has ended, so a blocked one
//! holds nobody up. Commands still run one at a time: each kernel has every core.

use std::sync::{Arc, Weak};

use opencl_sys::*;

use crate::command::Command;
use crate::event::Event;
use crate::object::{Object, Ref};
use crate::scheduler::Scheduler;

/// Weak, since an event keeps its queue alive.
#[derive(Default)]
pub struct Unordered {
    outstanding: Vec<Weak<Object<Event>>>,
    barrier: Weak<Object<Event>>,
}

/// Each awaited event holds a reference, and the last to end lets the command go.
struct Held(std::sync::Mutex<Option<Command>>, Arc<Scheduler>);

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(command) = crate::ffi::lock(&self.0).take() {
            self.1.push(command, false);
            self.1.flush();
        }
    }
}

impl Unordered {
    /// The events of the commands that have not ended.
    pub fn outstanding(&mut self) -> Vec<Ref<Event>> {
        let events: Vec<_> =
            self.outstanding.iter().filter_map(Weak::upgrade).filter(|event| event.status() > CL_COMPLETE).collect();
        self.outstanding = events.iter().map(Arc::downgrade).collect();
        events
    }

    /// Adds what markers and barriers imply to the command's wait list.
    pub fn admit(&mut self, kind: cl_command_type, command: &mut Command) {
        if matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && command.waits_for.is_empty() {
            command.waits_for = self.outstanding();
        } else if self.outstanding.len() == self.outstanding.capacity() {
            self.outstanding();
            self.outstanding.reserve(self.outstanding.len());
        }
        command.waits_for.extend(self.barrier.upgrade().filter(|barrier| barrier.status() > CL_COMPLETE));
        self.outstanding.push(Arc::downgrade(&command.event));
        if kind == CL_COMMAND_BARRIER {
            self.barrier = Arc::downgrade(&command.event);
        }
    }
}

pub fn push_when_ready(scheduler: &Arc<Scheduler>, command: Command) {
    let awaited = command.waits_for.clone();
    let held = Arc::new(Held(Some(command).into(), scheduler.clone()));
    for (event, held) in awaited.iter().zip(std::iter::repeat(held)) {
        event.on_status(CL_COMPLETE, Box::new(move |_| drop(held)));
    }
}
