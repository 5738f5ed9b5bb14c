//! Writes results so that a failure leaves every earlier file whole, and no result takes the place of an input.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use lanewise_base::{Diagnostic, Result, decode_text};
use lanewise_driver::BuildOptions;
use lanewise_input::Input;
use lanewise_system::{FileId, file_id, new_file_permissions, standard_input_id};
use tempfile::TempPath;

/// As Linux allows.
const MAX_LINKS: usize = 40;

/// What this process has read.
static INPUTS: Mutex<Vec<(FileId, PathBuf)>> = Mutex::new(Vec::new());

/// From now on it is an error to write this file. `-` is standard input.
pub fn spare(path: &Path) {
    let id = if path == Path::new("-") { standard_input_id() } else { file_id(path) };
    INPUTS.lock().unwrap().extend(id.map(|id| (id, path.to_owned())));
}

/// Listing headers takes another run of the preprocessor, which is saved if `outputs` are all new or nothing is included.
pub fn spare_headers<'a>(
    input: &Input,
    options: &BuildOptions,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let text = || String::from_utf8_lossy(&decode_text(&input.bytes)).into_owned();
    let may_include = |text: String| ["include", "import"].iter().any(|word| text.contains(word));
    if outputs.into_iter().any(|path| path.is_file()) && may_include(text()) {
        input.sources(&options.source)?.iter().for_each(|source| spare(source));
    }
    Ok(())
}

/// `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut batch = Batch::default();
    batch.add(path, |file| file.write_all(bytes))?;
    batch.finish()
}

/// Files that belong together. None takes its place until all have been written.
#[derive(Default)]
pub struct Batch(Vec<(TempPath, PathBuf)>);

fn failure(path: &Path, error: io::Error) -> Diagnostic {
    Diagnostic::environment(match error.kind() {
        _ if path == Path::new("-") => format!("cannot write to standard output: {error}"),
        io::ErrorKind::NotFound => format!("cannot write `{}`: its folder does not exist", path.display()),
        kind @ io::ErrorKind::PermissionDenied => format!("cannot write `{}`: {kind}", path.display()),
        _ => format!("cannot write `{}`: {error}", path.display()),
    })
}

/// Where a write to `path` lands, whether or not a file is there yet.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        match path.read_link() {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(folder.canonicalize()?.join(name)),
        }
    }
    path.canonicalize()
}

impl Batch {
    /// `-` is standard output. That, a device and a pipe are written at once, and never replaced.
    pub fn add(&mut self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.stage(path, fill).map_err(|error| failure(path, error))
    }

    fn stage(&mut self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        if ["-", "/dev/stdout"].iter().any(|name| path == Path::new(name)) {
            let mut out = io::stdout().lock();
            return fill(&mut out).and_then(|()| out.flush());
        }
        let earlier = path.metadata().ok();
        if earlier.as_ref().is_some_and(|file| !file.is_file()) || lanewise_system::is_device_name(path) {
            return fill(&mut std::fs::File::options().write(true).open(path)?);
        }
        let earlier_id = file_id(path);
        if let Some((_, input)) = INPUTS.lock().unwrap().iter().find(|input| Some(input.0) == earlier_id) {
            return Err(io::Error::other(format!("it is the input `{}`; choose another name", input.display())));
        }
        let path = destination(path)?;
        if self.0.iter().any(|(_, other)| *other == path) {
            return Err(io::Error::other("two outputs name this file"));
        }
        let mut builder = tempfile::Builder::new();
        if let Some(permissions) = new_file_permissions(earlier.as_ref()) {
            builder.permissions(permissions);
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = builder.tempfile_in(folder)?;
        fill(file.as_file_mut())?;
        self.0.push((file.into_temp_path(), path));
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.0.into_iter().try_for_each(|(file, path)| file.persist(&path).map_err(|error| failure(&path, error.error)))
    }
}
