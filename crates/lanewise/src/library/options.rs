//! Build options.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use lanewise_driver::{BuildOptions, split_options};

use crate::{Error, Result};

/// How to build. It also parses from OpenCL's build options, such as `-DTILE=16 -I include`.
///
/// ```
/// use lanewise::{Bounds, Options, Standard};
///
/// let options = Options::new().standard(Standard::Cl30).define("TILE", 16).bounds(Bounds::Zero);
/// assert_eq!(options, "-cl-std=CL3.0 -DTILE=16 -lanewise-bounds=zero".parse()?);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Options {
    words: Vec<String>,
    /// Their names need not be text.
    include_folders: Vec<PathBuf>,
}

/// What an access outside a buffer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// The launch fails, and names the access. The default of a [`Program`](crate::Program).
    Report,
    /// Reads give zero, and writes vanish. The default of a [`Script`](crate::Script).
    Zero,
    /// Nothing is checked, so a stray access can corrupt the process. The default of a [`Compiler`](crate::Compiler).
    Off,
}

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standard {
    /// 1.2.
    #[default]
    Cl12,
    /// 3.0: generic pointers, C11 atomics, sub-groups, and ranges that are no multiple of their groups.
    Cl30,
}

impl Options {
    /// The defaults.
    pub fn new() -> Options {
        Options::default()
    }

    fn with(mut self, word: impl Into<String>) -> Options {
        self.words.push(word.into());
        self
    }

    /// Defines a macro.
    pub fn define(self, name: &str, value: impl Display) -> Options {
        self.with(format!("-D{name}={value}"))
    }

    /// Adds a folder to search for headers.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Options {
        self.include_folders.push(folder.into());
        self
    }

    /// Chooses the version of OpenCL C.
    pub fn standard(self, standard: Standard) -> Options {
        self.with(match standard {
            Standard::Cl12 => "-cl-std=CL1.2",
            Standard::Cl30 => "-cl-std=CL3.0",
        })
    }

    /// Chooses what an access outside a buffer does.
    pub fn bounds(self, bounds: Bounds) -> Options {
        self.with(match bounds {
            Bounds::Report => "-lanewise-bounds=report",
            Bounds::Zero => "-lanewise-bounds=zero",
            Bounds::Off => "-lanewise-bounds=off",
        })
    }

    /// Lets the compiler reorder sums, use coarser functions, and assume that nothing is infinite or NaN.
    pub fn fast_math(self) -> Options {
        self.with("-cl-fast-relaxed-math")
    }

    /// Turns optimisation off.
    pub fn unoptimized(self) -> Options {
        self.with("-cl-opt-disable")
    }

    /// Makes every warning an error.
    pub fn deny_warnings(self) -> Options {
        self.with("-Werror")
    }

    /// `bounds` holds unless these options say otherwise.
    pub(crate) fn resolve(&self, bounds: lanewise_kernel::Bounds) -> Result<BuildOptions> {
        let mut options = BuildOptions { bounds, ..BuildOptions::default() }.with_words(&self.words).map_err(Error)?;
        options.source.include_folders.extend_from_slice(&self.include_folders);
        Ok(options)
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(text: &str) -> Result<Options> {
        let options = Options { words: split_options(text).map_err(Error)?, ..Options::default() };
        options.resolve(Default::default()).map(|_| options)
    }
}
