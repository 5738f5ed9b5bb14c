//! Switches for finding a compiler bug, read once from `LANEWISE_TRACE`.
//!
//! The variable is a list between commas: `time`, `verify`, `print=PASS` (or `print=all`) and `skip=PASS`.

use std::sync::LazyLock;
use std::time::Instant;

#[derive(Debug, Default)]
pub struct Trace {
    time: bool,
    verify: bool,
    print: Vec<String>,
    skip: Vec<String>,
}

static TRACE: LazyLock<Trace> = LazyLock::new(|| Trace::parse(&std::env::var("LANEWISE_TRACE").unwrap_or_default()));

impl Trace {
    pub fn get() -> &'static Trace {
        &TRACE
    }

    fn parse(switches: &str) -> Trace {
        let values = |key| switches.split(',').filter_map(|x| x.strip_prefix(key)).map(str::to_owned).collect();
        let has = |word| switches.split(',').any(|x| x == word);
        Trace { time: has("time"), verify: has("verify"), print: values("print="), skip: values("skip=") }
    }

    /// Debug builds, and so all tests, always verify.
    pub fn verifies(&self) -> bool {
        self.verify || cfg!(debug_assertions)
    }

    /// Whether code from an earlier process would defeat the switches.
    pub fn needs_passes(&self) -> bool {
        self.verify || !self.print.is_empty() || !self.skip.is_empty()
    }

    pub fn prints(&self, pass: &str) -> bool {
        self.print.iter().any(|name| name == pass || name == "all")
    }

    pub fn skips(&self, pass: &str) -> bool {
        self.skip.iter().any(|name| name == pass)
    }

    pub fn timed<T>(&self, pass: &str, job: impl FnOnce() -> T) -> T {
        if !self.time {
            return job();
        }
        let began = Instant::now();
        let result = job();
        eprintln!("{:9.3} ms  {pass}", began.elapsed().as_secs_f64() * 1e3);
        result
    }
}
