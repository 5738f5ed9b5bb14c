//! Runs one queue's commands in order.
//!
//! A thread that waits for a command runs the queue itself, so the usual enqueue-then-finish costs no thread switch
//! and leaves every core to the kernel. A background thread takes over on a flush, or when commands lie unattended.
//!
//! One thread at a time has a turn. It starts commands for as long as the device has earlier ones to run, and ends
//! them all before it stops or waits for an event. So between turns no command is half done.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use opencl_sys::*;

use crate::command::Command;
use crate::event::Event;
use crate::ffi::{Result, lock};

/// How long commands that were not flushed may lie before the background thread starts them.
const PATIENCE: Duration = Duration::from_millis(2);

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

/// The last command that a thread wants to have run.
#[derive(Clone, Copy)]
enum Goal<'a> {
    Count(u64),
    Flushed,
    Event(&'a Event),
}

impl Goal<'_> {
    fn has_started(self, state: &State) -> bool {
        let started = state.enqueued - state.pending.len() as u64;
        self.is_passed(state, started, CL_RUNNING)
    }

    fn has_ended(self, state: &State) -> bool {
        self.is_passed(state, state.ended, CL_COMPLETE)
    }

    /// `count` commands have reached `status`.
    fn is_passed(self, state: &State, count: u64, status: cl_int) -> bool {
        match self {
            Goal::Count(goal) => count >= goal,
            Goal::Flushed => count >= state.flushed,
            Goal::Event(event) => event.status() <= status,
        }
    }
}

type Locked<'a> = MutexGuard<'a, State>;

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

    pub fn is_idle(&self) -> bool {
        let state = lock(&self.state);
        state.ended == state.enqueued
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
        let goal = Goal::Count(state.enqueued);
        self.run(state, goal).failure.take().map_or(Ok(()), Err)
    }

    /// `event` is that of one of the queue's commands.
    pub fn run_through(&self, event: &Event) {
        drop(self.run(lock(&self.state), Goal::Event(event)));
    }

    fn run<'a>(&'a self, mut state: Locked<'a>, goal: Goal) -> Locked<'a> {
        while !goal.has_ended(&state) {
            if state.is_running || state.pending.is_empty() {
                state.waiters += 1;
                state = self.command_ended.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.waiters -= 1;
            } else {
                state = self.take_turn(state, goal);
            }
        }
        state
    }

    fn take_turn<'a>(&'a self, mut state: Locked<'a>, goal: Goal) -> Locked<'a> {
        let first = state.pending.pop_front().expect("a turn has a command");
        state.is_running = true;
        drop(state);
        let mut oldest = first.start();
        let mut later = VecDeque::new();
        loop {
            while !oldest.is_due()
                && let Some(command) = self.next_ready(goal)
            {
                later.push_back(command.start());
            }
            let failure = oldest.end();
            let mut state = lock(&self.state);
            state.ended += 1;
            state.failure = state.failure.or(failure);
            if state.waiters > 0 {
                self.command_ended.notify_all();
            }
            let Some(next) = later.pop_front() else {
                state.is_running = false;
                return state;
            };
            oldest = next;
        }
    }

    /// The next command, if the goal needs it and it can start at once.
    fn next_ready(&self, goal: Goal) -> Option<Command> {
        let mut state = lock(&self.state);
        let can_start = !goal.has_started(&state) && state.pending.front().is_some_and(Command::is_ready);
        if can_start { state.pending.pop_front() } else { None }
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        let mut seen = 0;
        while !state.closed {
            if state.ended < state.flushed {
                state = self.run(state, Goal::Flushed);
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
