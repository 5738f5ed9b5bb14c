//! Any input file to an LLVM module.

use std::io::Read;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_llvm::Module;

use crate::opencl_c::headers_of_opencl_c;
use crate::script::{self, Script};
use crate::{BuildOptions, Source, parse_opencl_c};

/// What the first bytes say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Bitcode,
    Spirv,
    Text,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Format {
        match bytes {
            [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => Format::Spirv,
            _ if lanewise_llvm_io::is_bitcode(bytes) => Format::Bitcode,
            _ => Format::Text,
        }
    }
}

/// Reads LLVM text, bitcode or SPIR-V.
pub fn read_ir(bytes: &[u8]) -> Result<Module> {
    Trace::get().timed("read", || match Format::of(bytes) {
        Format::Spirv => {
            let options =
                lanewise_llvm_spirv::Options { extensions: Vec::new(), ..lanewise_llvm_spirv::Options::for_drivers() };
            lanewise_llvm_spirv::to_llvm(&lanewise_spirv::from_bytes(bytes)?, &options)
        }
        Format::Bitcode | Format::Text => lanewise_llvm_io::read(bytes),
    })
}

pub struct Input {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl Input {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Input> {
        let mut bytes = Vec::new();
        let outcome = match path == Path::new("-") {
            true => std::io::stdin().read_to_end(&mut bytes),
            false => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
        };
        outcome.map_err(|error| Diagnostic::environment(format!("cannot read `{}`: {error}", path.display())))?;
        Ok(Input { path: path.to_owned(), bytes })
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        if self.path == Path::new("-") { "<stdin>".into() } else { self.path.display().to_string() }
    }

    /// Source code is the only input that goes by its name.
    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        let own = self.path.extension().filter(|_| Format::of(&self.bytes) == Format::Text);
        own.is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
    }

    pub fn is_opencl_c(&self) -> bool {
        self.has_extension(&["cl", "ocl", "clc"])
    }

    /// This file, and then the headers that it includes.
    pub fn sources(&self, options: &BuildOptions) -> Result<Vec<PathBuf>> {
        let headers = match () {
            _ if self.is_opencl_c() => headers_of_opencl_c(Source::File(&self.path, &self.bytes), options)?,
            _ if Script::is_source(self) => script::source::headers(self, options)?,
            _ => Vec::new(),
        };
        Ok([vec![self.path.clone()], headers].concat())
    }

    /// Clang's warnings and errors go to `log`.
    pub fn load(&self, options: &BuildOptions, log: &mut String) -> Result<Module> {
        if self.is_opencl_c() {
            let text = parse_opencl_c(Source::File(&self.path, &self.bytes), options, log)?;
            return read_ir(&text).map_err(|error| error.in_file(&format!("clang's output for {}", self.name())));
        }
        if Script::is_source(self) {
            return script::source::parse(self, options, log);
        }
        read_ir(&self.bytes).map_err(|error| error.in_file(&self.name()))
    }
}
