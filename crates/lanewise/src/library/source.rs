//! What is to be compiled.

use std::fmt;
use std::path::{Path, PathBuf};

use lanewise_input::Input;

use crate::{Error, Result};

/// Source code, LLVM IR or SPIR-V.
///
/// Source code goes by its name: OpenCL C ends in `.cl`, and RenderScript in `.rs`, `.rscript` or `.fs`. Its folder is
/// searched for headers. Anything else is told by its contents.
pub struct Source(pub(crate) Input);

impl Source {
    /// Reads the file now.
    pub fn file(path: impl AsRef<Path>) -> Result<Source> {
        Input::read(path.as_ref()).map(Source).map_err(Error)
    }

    /// No file of this name need exist.
    pub fn new(name: impl Into<PathBuf>, contents: impl Into<Vec<u8>>) -> Source {
        Source(Input { path: name.into(), bytes: contents.into() })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.0.path).finish()
    }
}
