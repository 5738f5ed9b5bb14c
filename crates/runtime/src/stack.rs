//! The compiler recurses on nested input, and the host's thread may have a small stack.

use lanewise_base::{Diagnostic, Result};

/// Enough for the deepest nesting that the compiler accepts. Only the pages that are touched cost anything.
const STACK_BYTES: usize = 256 << 20;

pub fn on_large_stack<T: Send>(job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    // A new thread takes over the mode of the one that starts it.
    let job = || crate::in_default_float_mode(job);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job);
        let thread = thread.map_err(|error| Diagnostic::environment(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
