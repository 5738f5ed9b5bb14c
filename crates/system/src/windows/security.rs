//! Access lists: who may change a file.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE, HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, DACL_SECURITY_INFORMATION, GetAce, GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID,
    SECURITY_ATTRIBUTES, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, DELETE, FILE_APPEND_DATA, FILE_DELETE_CHILD, FILE_WRITE_DATA, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::SystemServices::{ACCESS_ALLOWED_ACE_TYPE, ACCESS_DENIED_ACE_TYPE};

use super::require;

/// The system and the administrators, who can change any file anyway.
const ALMIGHTY: [&str; 2] = ["S-1-5-18", "S-1-5-32-544"];
const CHANGING: u32 = FILE_WRITE_DATA
    | FILE_APPEND_DATA
    | FILE_DELETE_CHILD
    | DELETE
    | WRITE_DAC
    | WRITE_OWNER
    | GENERIC_WRITE
    | GENERIC_ALL;
/// The handle that stands for the process's own token.
const PROCESS_TOKEN: HANDLE = -4isize as HANDLE;

/// Memory that the system has allocated for us.
struct Lent(*mut c_void);

impl Drop for Lent {
    fn drop(&mut self) {
        // SAFETY: it is null, or from a call that leaves its result to `LocalFree`.
        unsafe { LocalFree(self.0) };
    }
}

/// # Safety
/// `id` points to a security identifier.
unsafe fn spelled(id: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the text ends in a zero.
    unsafe {
        require(ConvertSidToStringSidW(id, &mut text))?;
        let _lent = Lent(text.cast());
        Ok(String::from_utf16_lossy(&Vec::from_iter((0..).map(|at| *text.add(at)).take_while(|&unit| unit != 0))))
    }
}

fn user() -> io::Result<String> {
    // An identifier takes at most 68 bytes.
    let mut answer = [0u64; 16];
    let room = size_of_val(&answer) as u32;
    // SAFETY: the answer is a `TOKEN_USER`, followed by the identifier to which that points.
    unsafe {
        require(GetTokenInformation(PROCESS_TOKEN, TokenUser, answer.as_mut_ptr().cast(), room, &mut 0))?;
        spelled(answer.as_ptr().cast::<TOKEN_USER>().read().User.Sid)
    }
}

/// Only the user has access to it, and to the files that are made in it.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let rules: Vec<u16> = format!("O:{0}D:P(A;OICI;FA;;;{0})\0", user()?).encode_utf16().collect();
    let path: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut descriptor = Lent(null_mut());
    // SAFETY: both texts end in a zero, and the descriptor outlives the call that reads it.
    unsafe {
        let parse = ConvertStringSecurityDescriptorToSecurityDescriptorW;
        require(parse(rules.as_ptr(), SDDL_REVISION_1, &mut descriptor.0, null_mut()))?;
        let attributes = SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: descriptor.0,
            bInheritHandle: 0,
        };
        require(CreateDirectoryW(path.as_ptr(), &attributes))
    }
}

/// Whether no other user owns the file, or may change it.
pub fn is_private(file: &File) -> io::Result<bool> {
    let user = user()?;
    let is_trusted = |id: String| id == user || ALMIGHTY.contains(&id.as_str());
    let mut owner = null_mut();
    let mut list = null_mut();
    let mut descriptor = Lent(null_mut());
    let wanted = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    // SAFETY: the owner and the list point into the descriptor. An entry is read past its header only if its type has
    // that layout.
    unsafe {
        let handle = file.as_raw_handle();
        let status = GetSecurityInfo(
            handle,
            SE_FILE_OBJECT,
            wanted,
            &mut owner,
            null_mut(),
            &mut list,
            null_mut(),
            &mut descriptor.0,
        );
        // With no list, as on FAT, everyone may do everything.
        if status != 0 || owner.is_null() || list.is_null() || !is_trusted(spelled(owner)?) {
            return Ok(false);
        }
        for index in 0..(*list).AceCount {
            let mut entry = null_mut();
            require(GetAce(list, index.into(), &mut entry))?;
            let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
            let is_harmless = match u32::from((*entry).Header.AceType) {
                ACCESS_DENIED_ACE_TYPE => true,
                ACCESS_ALLOWED_ACE_TYPE => {
                    (*entry).Mask & CHANGING == 0 || is_trusted(spelled((&raw mut (*entry).SidStart).cast())?)
                }
                _ => false,
            };
            if !is_harmless {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
