//! The arguments that clang gets for every language.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Older releases of clang, and other drivers, only warn of these, and real kernels rely on that.
pub const LENIENCE: [&str; 3] =
    ["-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion", "-Wno-error=implicit-int"];

/// What a user can say about the parsing of source code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceOptions {
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// Options that clang takes as they are.
    pub clang_flags: Vec<String>,
    /// The target that clang lays out the types of OpenCL C for.
    pub triple: String,
}

impl Default for SourceOptions {
    fn default() -> Self {
        SourceOptions {
            defines: Vec::new(),
            include_folders: Vec::new(),
            clang_flags: Vec::new(),
            triple: "spir64-unknown-unknown".into(),
        }
    }
}

impl SourceOptions {
    pub fn preprocessor_arguments(&self) -> impl Iterator<Item = OsString> {
        let defines = self.defines.iter().filter(|define| !define.is_empty());
        // Joining to `.` keeps an empty folder name from taking the next argument as its value.
        let folders = self.include_folders.iter().map(|folder| Path::new(".").join(folder));
        defines.map(|define| joined("-D", define)).chain(folders.map(|folder| joined("-I", folder)))
    }

    /// Where clang looks for the headers of a source that lies in the folder `home`.
    pub fn searched_folders<'a>(&'a self, home: &'a Path) -> Vec<&'a Path> {
        self.include_folders.iter().map(PathBuf::as_path).chain([home]).collect()
    }
}

/// Clang would take a leading `-` for an option and a leading `@` for a list of options.
pub fn as_operand(path: &Path) -> OsString {
    let looks_special = matches!(path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@'));
    if looks_special { Path::new(".").join(path).into() } else { path.into() }
}

pub fn joined(flag: &str, value: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut word = OsString::from(flag);
    word.push(value);
    word
}
