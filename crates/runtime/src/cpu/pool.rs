//! Helper threads, started at the first launch that can use them.
//!
//! The launching thread works too and never waits for a helper to start: one that comes late finds nothing to do. So
//! a launch is right even when the helpers are busy with another, or are gone after a `fork`.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{LazyLock, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use lanewise_base::{Diagnostic, Result};

/// How long a helper watches for the next launch before it sleeps. Waking one takes tens of microseconds.
const PATIENCE: Duration = Duration::from_micros(300);
const MAX_THREADS: usize = 1024;

type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// Points to the current launch's `Job`.
static JOB: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());
static LAUNCHES: AtomicU64 = AtomicU64::new(0);
/// The helpers that may be looking at `JOB`.
static WORKING: AtomicUsize = AtomicUsize::new(0);

static THREAD_COUNT: LazyLock<Result<usize>> = LazyLock::new(|| match std::env::var("LANEWISE_THREADS") {
    Ok(text) if !text.is_empty() => {
        text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count)).ok_or_else(|| {
            Diagnostic::invalid(format!("LANEWISE_THREADS is `{text}`, not a number from 1 to {MAX_THREADS}"))
        })
    }
    _ => Ok(thread::available_parallelism().map_or(1, NonZeroUsize::get)),
});

/// Whoever holds the lock owns `JOB`.
static HELPERS: LazyLock<Mutex<Vec<Thread>>> = LazyLock::new(|| {
    let start = |number| thread::Builder::new().name("lanewise".into()).spawn(move || help(number)).ok();
    Mutex::new((1..thread_count().unwrap_or(1)).filter_map(start).map(|handle| handle.thread().clone()).collect())
});

/// With the launching thread.
pub fn thread_count() -> Result<usize> {
    THREAD_COUNT.clone()
}

/// Runs `own` here, while any free helpers run `job` with their numbers, from 1 up.
pub fn with_helpers<T>(job: Job, own: impl FnOnce() -> T) -> T {
    /// Withdraws the job even if `own` panics.
    struct Withdraw;

    impl Drop for Withdraw {
        fn drop(&mut self) {
            JOB.store(std::ptr::null_mut(), SeqCst);
            if !spin_until(|| WORKING.load(SeqCst) == 0) {
                while WORKING.load(SeqCst) != 0 {
                    thread::sleep(Duration::from_micros(20));
                }
            }
        }
    }

    let Ok(helpers) = HELPERS.try_lock() else { return own() };
    let _withdraw = Withdraw;
    JOB.store((&raw const job).cast_mut().cast(), SeqCst);
    LAUNCHES.fetch_add(1, SeqCst);
    helpers.iter().for_each(Thread::unpark);
    own()
}

/// Gives up after `PATIENCE`.
fn spin_until(is_done: impl Fn() -> bool) -> bool {
    let mut began = None;
    while !is_done() {
        if began.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}

fn help(number: usize) {
    loop {
        let seen = LAUNCHES.load(SeqCst);
        WORKING.fetch_add(1, SeqCst);
        // SAFETY: a job that is seen after joining `WORKING` stays alive until this thread has left it.
        if let Some(job) = unsafe { JOB.load(SeqCst).cast::<Job>().as_ref() } {
            job(number);
        }
        WORKING.fetch_sub(1, SeqCst);
        if !spin_until(|| LAUNCHES.load(SeqCst) != seen) {
            while LAUNCHES.load(SeqCst) == seen {
                thread::park();
            }
        }
    }
}
