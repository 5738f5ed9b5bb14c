//! Finds and runs the installed clang, which only parses: no LLVM pass ever runs.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;

use lanewise_base::{Diagnostic, Place, Result, Trace, decode_text};
use tempfile::NamedTempFile;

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

    /// Runs `clang -cc1` and returns its standard output. All that it says goes to `log`; the error is its first error.
    pub fn run(&self, args: &[impl AsRef<OsStr>], stdin: &[u8], log: &mut String) -> Result<Vec<u8>> {
        let failed = |error| Diagnostic::environment(format!("cannot run `{}`: {error}", self.path.display()));
        let mut args: Vec<OsString> = args.iter().map(|arg| arg.as_ref().into()).collect();
        let mut decoded: Vec<(String, NamedTempFile)> = Vec::new();
        loop {
            let finished = Trace::get().timed("clang", || self.run_once(&args, stdin)).map_err(failed)?;
            let error = finished.error();
            // Only clang knows which files it opens, and it reads nothing but UTF-8. It gets a copy of each other one.
            let refused = error.as_ref().and_then(file_in_utf16);
            let is_new_file = |name: &&str| Path::new(name).is_file() && decoded.iter().all(|(known, _)| known != name);
            let Some(name) = refused.filter(is_new_file) else {
                log.push_str(&finished.said);
                return error.map_or(Ok(finished.output), Err);
            };
            let copy = decoded_copy(name).map_err(failed)?;
            let mut mapping = OsString::from(format!("{name};"));
            mapping.push(copy.path());
            args.extend(["-remap-file".into(), mapping]);
            decoded.push((name.to_owned(), copy));
        }
    }

    /// Clang's streams are files: a pipe could raise SIGPIPE in the host, or be held open by a fork of the host.
    fn run_once(&self, args: &[OsString], stdin: &[u8]) -> std::io::Result<Finished> {
        let mut input = tempfile::tempfile()?;
        input.write_all(stdin)?;
        input.rewind()?;
        let output = tempfile::tempfile()?;
        let errors = tempfile::tempfile()?;
        let mut command = Command::new(&self.path);
        command.args(args).stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let status = command.spawn()?.wait().ok();
        Ok(Finished { status, output: contents(output)?, said: String::from_utf8_lossy(&contents(errors)?).into() })
    }
}

struct Finished {
    /// A host that ignores SIGCHLD, or reaps every child, leaves no status to wait for.
    status: Option<ExitStatus>,
    output: Vec<u8>,
    said: String,
}

impl Finished {
    fn error(&self) -> Option<Diagnostic> {
        let first = self.said.lines().find_map(located_error);
        match self.status {
            Some(status) if status.success() => None,
            Some(status) => first.or_else(|| Some(Diagnostic::environment(format!("clang failed: {status}")))),
            None => first.or_else(|| self.output.is_empty().then(|| Diagnostic::environment("clang wrote nothing"))),
        }
    }
}

fn contents(mut file: File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads `UTF-16 (LE) byte order mark detected in 'NAME', but encoding is not supported`.
fn file_in_utf16(error: &Diagnostic) -> Option<&str> {
    let (_, rest) = error.message().strip_prefix("UTF-16")?.split_once(" detected in '")?;
    Some(rest.rsplit_once("', but")?.0)
}

fn decoded_copy(name: &str) -> std::io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    copy.write_all(&decode_text(&std::fs::read(name)?))?;
    Ok(copy)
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
    if let Some(message) = line.strip_prefix("error: ").or_else(|| line.strip_prefix("fatal error: ")) {
        return Some(Diagnostic::invalid(message));
    }
    let (place, message) = line.split_once(": error: ").or_else(|| line.split_once(": fatal error: "))?;
    let mut parts = place.rsplitn(3, ':');
    let column = parts.next()?.parse().ok()?;
    let line = parts.next()?.parse().ok()?;
    let file = parts.next()?;
    Some(Diagnostic::invalid(message).at(Place::text(line, column)).in_file(file))
}
