//! Writes results so that a failure leaves every earlier file whole.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Result};
use tempfile::TempPath;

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

impl Batch {
    /// `-` is standard output. That, a device and a pipe are written at once, and never replaced.
    pub fn add(&mut self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.stage(path, fill).map_err(|error| failure(path, error))
    }

    fn stage(&mut self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        if path == Path::new("-") {
            let mut out = io::stdout().lock();
            return fill(&mut out).and_then(|()| out.flush());
        }
        let earlier = std::fs::metadata(path).ok();
        if earlier.as_ref().is_some_and(|file| !file.is_file()) {
            return fill(&mut std::fs::File::create(path)?);
        }
        let path = if earlier.is_some() { path.canonicalize()? } else { path.to_owned() };
        let permissions = earlier.map_or(PermissionsExt::from_mode(0o666), |file| file.permissions());
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        fill(file.as_file_mut())?;
        self.0.push((file.into_temp_path(), path));
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.0.into_iter().try_for_each(|(file, path)| file.persist(&path).map_err(|error| failure(&path, error.error)))
    }
}
