//! Writes results so that a failure leaves an earlier file whole.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use lanewise_base::{Diagnostic, Result};

/// `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let outcome = if path == Path::new("-") {
        let mut out = io::stdout().lock();
        out.write_all(bytes).and_then(|()| out.flush())
    } else {
        replace(path, bytes)
    };
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::environment(format!("cannot write `{}`: {error}", path.display())))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let earlier = std::fs::metadata(path).ok();
    // A device or a pipe is written to, never replaced.
    if earlier.as_ref().is_some_and(|file| !file.is_file()) {
        return std::fs::write(path, bytes);
    }
    let path = if earlier.is_some() { path.canonicalize()? } else { path.to_owned() };
    let permissions = earlier.map_or(PermissionsExt::from_mode(0o666), |file| file.permissions());
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
