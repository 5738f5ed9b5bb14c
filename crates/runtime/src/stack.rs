//! The compiler recurses on nested input, and the host's thread may have a small stack.
//!
//! Switching stacks, and keeping one for the next job, costs far less than a thread: a small build takes a millisecond.

use std::sync::{Mutex, PoisonError};

use corosensei::stack::DefaultStack;
use lanewise_base::{Diagnostic, Result};

/// Enough for the deepest nesting that the compiler accepts. Only the pages that are touched cost anything.
const STACK_BYTES: usize = 256 << 20;

static SPARE: Mutex<Option<DefaultStack>> = Mutex::new(None);

pub fn on_large_stack<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    let spare = || SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = spare().take();
    let refused = |error| Diagnostic::environment(format!("cannot get a stack for the compiler: {error}"));
    let mut stack = kept.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok).map_err(refused)?;
    let result = corosensei::on_stack(&mut stack, || crate::in_default_float_mode(job));
    *spare() = Some(stack);
    result
}
