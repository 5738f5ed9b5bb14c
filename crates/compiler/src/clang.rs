//! Finds and runs the installed clang, which only parses: no LLVM pass ever runs.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{PipeReader, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use lanewise_base::{Diagnostic, Place, Result, Trace};

const OLDEST: u32 = 14;
const ADVICE: &str = "install clang 14 or later (Debian and Ubuntu: `apt install clang`), or set LANEWISE_CLANG to its \
                      path; LLVM IR and SPIR-V need no clang";

#[derive(Debug)]
pub struct Clang {
    path: PathBuf,
    version: u32,
}

impl Clang {
    /// `LANEWISE_CLANG`, else the newest `clang` or `clang-N` on `PATH`.
    pub fn find() -> Result<&'static Clang> {
        static FOUND: OnceLock<Result<Clang>> = OnceLock::new();
        FOUND.get_or_init(Clang::search).as_ref().map_err(Clone::clone)
    }

    fn search() -> Result<Clang> {
        let missing = |message: String| Diagnostic::environment(message).help(ADVICE);
        let folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let clang = match std::env::var_os("LANEWISE_CLANG").filter(|name| !name.is_empty()).map(PathBuf::from) {
            Some(name) => {
                let on_path = folders.iter().map(|folder| folder.join(&name)).find(|path| path.is_file());
                let path = on_path.filter(|_| name.components().count() == 1).unwrap_or(name.clone());
                Clang::at(path).ok_or_else(|| missing(format!("LANEWISE_CLANG: cannot run `{}`", name.display())))?
            }
            None => (folders.iter().flat_map(|folder| candidates(folder)).filter_map(Clang::at))
                .min_by_key(|clang| std::cmp::Reverse(clang.version))
                .ok_or_else(|| missing("source code needs clang to parse it, and there is none on PATH".into()))?,
        };
        if clang.version < OLDEST {
            return Err(missing(format!("`{}` is clang {}, which is too old", clang.path.display(), clang.version)));
        }
        Ok(clang)
    }

    /// Starting clang takes as long as parsing a kernel, so its version comes from its path where that has one.
    fn at(path: PathBuf) -> Option<Clang> {
        let real = path.canonicalize().ok()?;
        let numbered = |part: &OsStr, prefix| part.to_str()?.strip_prefix(prefix)?.parse().ok();
        let asked = || {
            let answer = Command::new(&path).arg("-dumpversion").stdin(Stdio::null()).output().ok()?;
            String::from_utf8_lossy(&answer.stdout).split('.').next()?.parse().ok()
        };
        let version = (numbered(real.file_name()?, "clang-"))
            .or_else(|| real.iter().find_map(|part| numbered(part, "llvm-")))
            .or_else(asked)?;
        Some(Clang { path, version })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Runs clang and returns its standard output. All that it says goes to `log`; the error is its first error.
    pub fn run(&self, args: &[impl AsRef<OsStr>], stdin: &[u8], log: &mut String) -> Result<Vec<u8>> {
        let mut started = self.start(args)?;
        started.feed(stdin);
        started.finish(log)
    }

    pub(crate) fn start(&self, args: &[impl AsRef<OsStr>]) -> Result<Started> {
        let start = || {
            let ((input, their_input), (output, their_output)) = (UnixStream::pair()?, std::io::pipe()?);
            let (errors, mut command) = (tempfile::tempfile()?, Command::new(&self.path));
            command.args(args).stdin(OwnedFd::from(their_input)).stdout(their_output).stderr(errors.try_clone()?);
            Ok(Started { child: command.spawn()?, parent: std::process::id(), input, output, errors })
        };
        start().map_err(|error: std::io::Error| {
            Diagnostic::environment(format!("cannot run `{}`: {error}", self.path.display()))
        })
    }
}

/// A running clang. Dropping it ends it.
pub(crate) struct Started {
    child: Child,
    parent: u32,
    /// Unlike a pipe, a socket raises no SIGPIPE in the host, and can be shut even if the host has forked.
    input: UnixStream,
    output: PipeReader,
    errors: File,
}

impl Drop for Started {
    fn drop(&mut self) {
        // A fork of the host leaves its parent's clang alone.
        if self.parent == std::process::id() && matches!(self.child.try_wait(), Ok(None)) {
            _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

impl Started {
    pub fn if_running(mut self) -> Option<Started> {
        matches!(self.child.try_wait(), Ok(None)).then_some(self)
    }

    /// Clang reads all of its input before it writes. If it stops early, its status says why.
    pub fn feed(&mut self, stdin: &[u8]) {
        _ = self.input.write_all(stdin);
        _ = self.input.shutdown(Shutdown::Write);
    }

    pub fn finish(mut self, log: &mut String) -> Result<Vec<u8>> {
        let (mut output, mut said) = (Vec::new(), Vec::new());
        let status =
            Trace::get().timed("clang", || self.output.read_to_end(&mut output).and_then(|_| self.child.wait()));
        let status = status
            .and_then(|status| self.errors.rewind().and_then(|()| self.errors.read_to_end(&mut said)).and(Ok(status)));
        let said = String::from_utf8_lossy(&said);
        log.push_str(&said);
        match status {
            Ok(status) if status.success() => Ok(output),
            Ok(status) => Err(said
                .lines()
                .find_map(located_error)
                .unwrap_or_else(|| Diagnostic::environment(format!("clang failed: {status}")))),
            // A host that ignores SIGCHLD leaves no status to wait for.
            Err(_) if !output.is_empty() => Ok(output),
            Err(error) => Err(Diagnostic::environment(format!("cannot hear from clang: {error}"))),
        }
    }
}

fn candidates(folder: &Path) -> Vec<PathBuf> {
    let is_clang =
        |name: &str| name == "clang" || name.strip_prefix("clang-").is_some_and(|n| n.parse::<u32>().is_ok());
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> =
        entries.filter(|e| e.file_name().to_str().is_some_and(is_clang)).map(|e| e.path()).collect();
    paths.sort();
    paths
}

/// Reads `FILE:LINE:COLUMN: error: TEXT`, or `error: TEXT`.
fn located_error(line: &str) -> Option<Diagnostic> {
    if let Some(message) = line.strip_prefix("error: ") {
        return Some(Diagnostic::invalid(message));
    }
    let (place, message) = line.split_once(": error: ").or_else(|| line.split_once(": fatal error: "))?;
    let mut parts = place.rsplitn(3, ':');
    let (column, line, file) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?);
    Some(Diagnostic::invalid(message).at(Place::text(line, column)).in_file(file))
}
