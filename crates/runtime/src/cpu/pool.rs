//! Helper threads, each started at the first launch that can use it.
//!
//! They form a tree with the launching thread at its root. A thread offers a job to its children, works, and then takes
//! the offers back. So no thread starts, wakes or waits for more than a few others, and no two children share a word.
//!
//! No thread waits for a child to start: one that comes late finds the offer gone. So a launch is right even when the
//! helpers are busy with another, or are gone after a `fork`.

use std::num::NonZeroUsize;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{LazyLock, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use lanewise_base::{Diagnostic, Result};

/// How long a thread watches for an offer or for a child's end before it sleeps. Waking one takes tens of microseconds.
const PATIENCE: Duration = Duration::from_micros(300);
const NAP: Duration = Duration::from_micros(20);
const MAX_THREADS: usize = 1024;
/// 64 threads are then three levels deep.
const CHILDREN: usize = 4;

pub trait Job: Sync {
    /// How many threads can still find work, the launching one included.
    fn wanted_threads(&self) -> usize;

    /// What the helper with this number does. They count from 1.
    fn help(&self, number: usize);
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Helper {
    /// Null, [`TAKEN`], or the address of a `&dyn Job`.
    offer: AtomicPtr<()>,
    /// `None` if the system refused to start it.
    thread: OnceLock<Option<Thread>>,
}

const TAKEN: *mut () = std::ptr::without_provenance_mut(1);

struct Pool {
    /// By their numbers. The first stands for the launching thread.
    helpers: Vec<Helper>,
    /// Whoever holds it is the root.
    root: Mutex<()>,
    /// There are more threads than processors, so one that spins keeps another from working.
    is_crowded: bool,
}

static PROCESSORS: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));

static THREAD_COUNT: LazyLock<Result<usize>> = LazyLock::new(|| match std::env::var("LANEWISE_THREADS") {
    Ok(text) if !text.is_empty() => {
        text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count)).ok_or_else(|| {
            Diagnostic::invalid(format!("LANEWISE_THREADS is `{text}`, not a number from 1 to {MAX_THREADS}"))
        })
    }
    _ => Ok(*PROCESSORS),
});

static POOL: LazyLock<Pool> = LazyLock::new(|| Pool::new(thread_count().unwrap_or(1)));

/// With the launching thread.
pub fn thread_count() -> Result<usize> {
    THREAD_COUNT.clone()
}

/// Runs `own` here, while any free helpers run `job`.
pub fn with_helpers<T>(job: &dyn Job, own: impl FnOnce() -> T) -> T {
    POOL.run(job, own)
}

/// Takes the offers back, and waits for those that were taken. It does so even after a panic.
struct Offers(&'static Pool, &'static [Helper]);

impl Drop for Offers {
    fn drop(&mut self) {
        let Offers(pool, children) = self;
        let untaken = |offer| (offer != TAKEN).then_some(null_mut());
        children.iter().for_each(|child| _ = child.offer.fetch_update(AcqRel, Acquire, untaken));
        let have_ended = || children.iter().all(|child| child.offer.load(Acquire).is_null());
        if !pool.spin_until(have_ended) {
            while !have_ended() {
                thread::sleep(NAP);
            }
        }
    }
}

impl Pool {
    fn new(threads: usize) -> Pool {
        let helpers = std::iter::repeat_with(Helper::default).take(threads).collect();
        Pool { helpers, root: Mutex::default(), is_crowded: threads > *PROCESSORS }
    }

    fn run<T>(&'static self, job: &dyn Job, own: impl FnOnce() -> T) -> T {
        let Ok(_root) = self.root.try_lock() else { return own() };
        self.share(0, job, own)
    }

    /// Runs `own` while the job is offered to the children of `parent`.
    fn share<T>(&'static self, parent: usize, job: &dyn Job, own: impl FnOnce() -> T) -> T {
        let first = CHILDREN * parent + 1;
        let end = (first + CHILDREN).min(job.wanted_threads()).min(self.helpers.len());
        let offers = Offers(self, self.helpers.get(first..end).unwrap_or_default());
        for (child, number) in offers.1.iter().zip(first..) {
            child.offer.store((&raw const job).cast_mut().cast(), Release);
            child.thread.get_or_init(|| self.start(number)).iter().for_each(Thread::unpark);
        }
        own()
    }

    fn start(&'static self, number: usize) -> Option<Thread> {
        let handle = thread::Builder::new().name("lanewise".into()).spawn(move || self.serve(number)).ok()?;
        Some(handle.thread().clone())
    }

    fn serve(&'static self, number: usize) {
        let offer = &self.helpers[number].offer;
        loop {
            if !self.spin_until(|| !offer.load(Relaxed).is_null()) {
                thread::park();
            }
            let Ok(taken) = offer.fetch_update(Acquire, Relaxed, |job| (!job.is_null()).then_some(TAKEN)) else {
                continue;
            };
            // SAFETY: the parent keeps a job alive for as long as its offer is taken.
            let job = unsafe { *taken.cast::<&dyn Job>() };
            self.share(number, job, || job.help(number));
            offer.store(null_mut(), Release);
        }
    }

    /// Gives up after `PATIENCE`.
    fn spin_until(&self, is_done: impl Fn() -> bool) -> bool {
        let mut began = None;
        while !is_done() {
            if began.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                return false;
            }
            if self.is_crowded { thread::yield_now() } else { std::hint::spin_loop() }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    /// Ends only if all of its threads come.
    struct Meeting {
        threads: usize,
        barrier: Barrier,
        came: Mutex<Vec<usize>>,
    }

    impl Job for Meeting {
        fn wanted_threads(&self) -> usize {
            self.threads
        }

        fn help(&self, number: usize) {
            self.barrier.wait();
            self.came.lock().unwrap().push(number);
        }
    }

    #[test]
    fn each_wanted_helper_runs_once_and_ends_before_the_launch() {
        let pool: &Pool = Box::leak(Box::new(Pool::new(64)));
        for threads in [64, 1, 2, 6, 22, 64] {
            let meeting = Meeting { threads, barrier: Barrier::new(threads), came: Mutex::default() };
            pool.run(&meeting, || meeting.help(0));
            let mut came = meeting.came.into_inner().unwrap();
            came.sort();
            assert_eq!(came, Vec::from_iter(0..threads));
        }
    }
}
