//! Folders for the cache of machine code, to which no other user can write.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::GENERIC_READ;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_ATTRIBUTES,
};

use super::security::{create_private_folder, is_private};
use crate::Listed;

pub fn has_borrowed_rights() -> bool {
    false
}

pub fn largest_file() -> u64 {
    u64::MAX
}

pub struct PrivateFolder {
    path: PathBuf,
    /// While it is open, the folder cannot be renamed or deleted.
    _held: File,
}

/// Judges the file that is open, not its name.
fn require_private(file: File) -> io::Result<File> {
    let is_trusted = !file.metadata()?.is_symlink() && is_private(&file)?;
    if is_trusted { Ok(file) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

impl PrivateFolder {
    pub fn open(path: &Path) -> io::Result<PrivateFolder> {
        let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
        let held =
            File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE).custom_flags(flags).open(path)?;
        Ok(PrivateFolder { path: path.to_owned(), _held: require_private(held)? })
    }

    pub fn create(path: &Path) -> io::Result<PrivateFolder> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match create_private_folder(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => PrivateFolder::open(path),
        }
    }

    /// To be read, and to have its time set.
    pub fn open_file(&self, name: &str) -> io::Result<File> {
        let access = GENERIC_READ | FILE_WRITE_ATTRIBUTES;
        let path = self.path.join(name);
        require_private(File::options().access_mode(access).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)?)
    }

    pub fn create_file(&self, name: &str) -> io::Result<File> {
        File::create_new(self.path.join(name))
    }

    pub fn rename(&self, old: &str, new: &str) -> io::Result<()> {
        fs::rename(self.path.join(old), self.path.join(new))
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    pub fn list(&self) -> io::Result<Vec<Listed>> {
        let listed = |entry: fs::DirEntry| {
            let facts = entry.metadata().ok()?;
            let name = entry.file_name().into_string().ok()?;
            Some(Listed { name, bytes: facts.len(), last_use: facts.modified().ok()? })
        };
        Ok(self.path.read_dir()?.map_while(Result::ok).filter_map(listed).collect())
    }
}
