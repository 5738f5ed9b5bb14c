//! Writes results so that a failure leaves an earlier file whole.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use lanewise_base::{Diagnostic, Result};

/// `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

/// For results that are too large to hold twice.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let outcome = if path == Path::new("-") {
        let mut out = io::stdout().lock();
        fill(&mut out).and_then(|()| out.flush())
    } else {
        replace(path, fill)
    };
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::environment(format!("cannot write `{}`: {error}", path.display())))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let earlier = std::fs::metadata(path).ok();
    // A device or a pipe is written to, never replaced.
    if earlier.as_ref().is_some_and(|file| !file.is_file()) {
        return fill(&mut std::fs::File::create(path)?);
    }
    let path = if earlier.is_some() { path.canonicalize()? } else { path.to_owned() };
    let permissions = earlier.map_or(PermissionsExt::from_mode(0o666), |file| file.permissions());
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    fill(&mut file)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
