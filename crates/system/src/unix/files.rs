//! What tells files apart, who may read a new one, and links to the command.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// The same under all of a file's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(u64, u64);

fn id_of(facts: Metadata) -> FileId {
    FileId(facts.dev(), facts.ino())
}

pub fn file_id(path: &Path) -> Option<FileId> {
    path.metadata().ok().map(id_of)
}

pub fn standard_input_id() -> Option<FileId> {
    File::from(io::stdin().as_fd().try_clone_to_owned().ok()?).metadata().ok().map(id_of)
}

/// What a temporary file needs to end up as any other new file would: of `earlier` if it replaces that.
pub fn new_file_permissions(earlier: Option<&Metadata>) -> Option<Permissions> {
    Some(earlier.map_or(Permissions::from_mode(0o666), Metadata::permissions))
}

/// Makes the running `command` start under another name too.
pub fn link_to_command(command: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(command, link)
}

/// Whether some release of the command made this by [`link_to_command`].
pub fn is_link_to_command(command: &Path, link: &Path) -> bool {
    link.read_link().is_ok_and(|target| target.file_name() == command.file_name())
}
