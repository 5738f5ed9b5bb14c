//! Clang takes several times longer to start than to parse a kernel. So once a program has built twice with the same
//! options, the clang for its next build is started ahead, and waits for the source.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lanewise_base::Result;

use crate::clang::{Clang, Started};

/// How long a clang waits for a build that may never come.
const PATIENCE: Duration = Duration::from_secs(20);

/// What a started clang has taken from its surroundings.
#[derive(PartialEq)]
struct Setting {
    args: Vec<OsString>,
    folder: Option<PathBuf>,
    process: u32,
}

struct Standby {
    last: Option<Setting>,
    /// Started in the `last` setting, and when to give it up.
    waiting: Option<(Started, Instant)>,
    is_watched: bool,
}

fn standby() -> MutexGuard<'static, Standby> {
    static STANDBY: Mutex<Standby> = Mutex::new(Standby { last: None, waiting: None, is_watched: false });
    STANDBY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch() {
    loop {
        let mut standby = standby();
        standby.waiting.take_if(|(_, deadline)| *deadline <= Instant::now());
        let Some(&(_, deadline)) = standby.waiting.as_ref() else { return standby.is_watched = false };
        drop(standby);
        std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
    }
}

/// Like [`Clang::run`], for arguments that name standard input as the source.
pub fn run(clang: &Clang, args: &[OsString], source: &[u8], log: &mut String) -> Result<Vec<u8>> {
    let setting =
        Some(Setting { args: args.to_vec(), folder: std::env::current_dir().ok(), process: std::process::id() });
    let mut state = standby();
    let is_repeat = std::mem::replace(&mut state.last, setting) == state.last;
    let ready = state.waiting.take().filter(|_| is_repeat).map(|(started, _)| started).and_then(Started::if_running);
    let mut started = ready.map_or_else(|| clang.start(args), Ok)?;
    started.feed(source);
    if is_repeat && (state.is_watched || std::thread::Builder::new().spawn(watch).is_ok()) {
        state.is_watched = true;
        state.waiting = clang.start(args).ok().map(|next| (next, Instant::now() + PATIENCE));
    }
    drop(state);
    started.finish(log)
}
