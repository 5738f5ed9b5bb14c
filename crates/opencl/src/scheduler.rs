//! Runs one queue's commands in order.
//!
//! A thread that waits for a command runs the queue itself, so the usual enqueue-then-finish costs no thread switch
//! and leaves every core to the kernel. A background thread takes over on a flush, or when commands lie unattended.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use opencl_sys::*;

use crate::event::Event;
use crate::ffi::{Result, caught, lock};
use crate::object::Ref;

/// How long commands that were not flushed may lie before the background thread starts them.
const PATIENCE: Duration = Duration::from_millis(2);

pub struct Command {
    pub event: Ref<Event>,
    pub waits_for: Vec<Ref<Event>>,
    pub job: Box<dyn FnOnce() -> Result<()> + Send>,
}

#[derive(Default)]
pub struct Scheduler {
    state: Mutex<State>,
    command_ended: Condvar,
    background_has_work: Condvar,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Command>,
    enqueued: u64,
    ended: u64,
    is_running: bool,
    /// Threads blocked on `command_ended`.
    waiters: usize,
    /// The background thread owes the commands before this one.
    flushed: u64,
    background_sleeps: bool,
    closed: bool,
    /// What `clFinish` has yet to report.
    failure: Option<cl_int>,
}

impl Command {
    /// Returns the error of the command's own work.
    fn run(self) -> Option<cl_int> {
        let Command { event, waits_for, job } = self;
        event.advance(CL_SUBMITTED);
        if waits_for.into_iter().any(|earlier| earlier.wait() < CL_COMPLETE) {
            event.advance(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            return None;
        }
        event.advance(CL_RUNNING);
        let failure = caught(job).err();
        event.advance(failure.unwrap_or(CL_COMPLETE));
        failure
    }
}

impl Scheduler {
    pub fn start() -> Result<Arc<Scheduler>> {
        let scheduler = Arc::new(Scheduler::default());
        let builder = std::thread::Builder::new().name("lanewise-queue".into());
        let shared = scheduler.clone();
        builder.spawn(move || shared.serve()).map_err(|_| CL_OUT_OF_HOST_MEMORY)?;
        Ok(scheduler)
    }

    pub fn close(&self) {
        lock(&self.state).closed = true;
        self.background_has_work.notify_one();
    }

    /// A caller that `will_wait` for the command runs it, so nobody else need look.
    pub fn push(&self, command: Command, will_wait: bool) {
        let mut state = lock(&self.state);
        state.pending.push_back(command);
        state.enqueued += 1;
        if !will_wait && std::mem::take(&mut state.background_sleeps) {
            self.background_has_work.notify_one();
        }
    }

    pub fn flush(&self) {
        let mut state = lock(&self.state);
        if state.flushed < state.enqueued && !state.pending.is_empty() {
            state.flushed = state.enqueued;
            self.background_has_work.notify_one();
        }
    }

    pub fn finish(&self) -> Result<()> {
        let state = lock(&self.state);
        let goal = state.enqueued;
        self.run(state, |state| state.ended >= goal).failure.take().map_or(Ok(()), Err)
    }

    /// `done` must become true by the end of some command that is in the queue.
    pub fn run_until(&self, done: impl Fn() -> bool) {
        drop(self.run(lock(&self.state), |_| done()));
    }

    fn run<'a>(&'a self, mut state: MutexGuard<'a, State>, done: impl Fn(&State) -> bool) -> MutexGuard<'a, State> {
        while !done(&state) {
            let next = if state.is_running { None } else { state.pending.pop_front() };
            let Some(command) = next else {
                state.waiters += 1;
                state = self.command_ended.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.waiters -= 1;
                continue;
            };
            state.is_running = true;
            drop(state);
            let failure = command.run();
            state = lock(&self.state);
            state.is_running = false;
            state.ended += 1;
            state.failure = state.failure.or(failure);
            if state.waiters > 0 {
                self.command_ended.notify_all();
            }
        }
        state
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        let mut seen = 0;
        while !state.closed {
            if state.ended < state.flushed {
                state = self.run(state, |state| state.ended >= state.flushed);
            } else if state.pending.is_empty() && state.enqueued == seen {
                state.background_sleeps = true;
                state = self.background_has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.background_sleeps = false;
            } else {
                // Napping while the queue is busy spares every enqueue the cost of waking this thread.
                seen = state.enqueued;
                state =
                    self.background_has_work.wait_timeout(state, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
                if !state.is_running && state.ended < seen {
                    state.flushed = state.enqueued;
                }
            }
        }
    }
}
