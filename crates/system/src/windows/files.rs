//! What tells files apart, and copies of the command.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle};

use super::require;

/// Every release of the command holds these bytes, since it searches for them.
const MARK: &[u8] = b"This program is the command of Lanewise.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId([u32; 3]);

fn id_of(file: &impl AsRawHandle) -> Option<FileId> {
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `facts` has room for the answer.
    require(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) }).ok()?;
    // Some drivers of network folders number no file.
    let is_numbered = facts.nFileIndexHigh != 0 || facts.nFileIndexLow != 0;
    is_numbered.then_some(FileId([facts.dwVolumeSerialNumber, facts.nFileIndexHigh, facts.nFileIndexLow]))
}

pub fn file_id(path: &Path) -> Option<FileId> {
    id_of(&File::options().access_mode(0).open(path).ok()?)
}

pub fn standard_input_id() -> Option<FileId> {
    id_of(&io::stdin())
}

/// A new file inherits its folder's.
pub fn new_file_permissions(_earlier: Option<&Metadata>) -> Option<Permissions> {
    None
}

/// Few users may make symbolic links, and a hard link cannot leave its volume.
pub fn link_to_command(command: &Path, link: &Path) -> io::Result<()> {
    std::fs::hard_link(command, link).or_else(|_| std::fs::copy(command, link).map(drop))
}

pub fn is_link_to_command(_command: &Path, link: &Path) -> bool {
    std::fs::read(link).is_ok_and(|bytes| memchr::memmem::find(&bytes, MARK).is_some())
}
