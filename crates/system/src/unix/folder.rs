//! Folders for the cache of machine code, to which no other user can write.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{self, AtFlags, Mode, OFlags};
use rustix::process::{self, Resource};

use crate::Listed;

/// The environment of such a process is another user's.
pub fn has_borrowed_rights() -> bool {
    process::getuid() != process::geteuid() || process::getgid() != process::getegid()
}

/// A write beyond it would kill the host.
pub fn largest_file() -> u64 {
    process::getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)
}

/// A folder of this user's to which no other has any access. It is held open, so nothing can take its place.
pub struct PrivateFolder(File);

/// Judges the file that is open, not its name.
fn require_private(file: File) -> io::Result<File> {
    let facts = file.metadata()?;
    let is_private = facts.uid() == process::geteuid().as_raw() && facts.mode() & 0o077 == 0;
    if is_private { Ok(file) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Without `NONBLOCK`, a named pipe would stop the host.
const SAFELY: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

impl PrivateFolder {
    pub fn open(path: &Path) -> io::Result<PrivateFolder> {
        require_private(fs::open(path, SAFELY | OFlags::DIRECTORY, Mode::empty())?.into()).map(PrivateFolder)
    }

    /// Makes nothing inside another user's folder unless that is for everyone, as `/tmp` is: under `sudo`, `HOME` may
    /// be theirs.
    pub fn create(path: &Path) -> io::Result<PrivateFolder> {
        let nearest = path.ancestors().find_map(|folder| folder.metadata().ok());
        if nearest.is_some_and(|facts| facts.uid() == process::geteuid().as_raw() || facts.mode() & 0o002 != 0) {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        }
        PrivateFolder::open(path)
    }

    pub fn open_file(&self, name: &str) -> io::Result<File> {
        require_private(fs::openat(&self.0, name, SAFELY, Mode::empty())?.into())
    }

    pub fn create_file(&self, name: &str) -> io::Result<File> {
        let flags = SAFELY | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        Ok(fs::openat(&self.0, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// Replaces any file of the new name in one step.
    pub fn rename(&self, old: &str, new: &str) -> io::Result<()> {
        Ok(fs::renameat(&self.0, old, &self.0, new)?)
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub fn list(&self) -> io::Result<Vec<Listed>> {
        let listed = |entry: fs::DirEntry| {
            let facts = fs::statat(&self.0, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW).ok()?;
            let age = Duration::new(facts.st_mtime.max(0) as u64, facts.st_mtime_nsec as u32);
            let name = entry.file_name().to_str().ok()?.to_owned();
            Some(Listed { name, bytes: facts.st_size as u64, last_use: SystemTime::UNIX_EPOCH.checked_add(age)? })
        };
        Ok(fs::Dir::read_from(&self.0)?.map_while(Result::ok).filter_map(listed).collect())
    }
}
