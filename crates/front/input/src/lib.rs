//! Any input file to an LLVM module: tells its language, and picks the reader.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

use std::io::Read;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Log, Result, Trace};
use lanewise_c::{Language, Source, SourceOptions, compile_opencl_c};
use lanewise_llvm::Module;
use lanewise_renderscript::SourceFile;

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

    pub fn is_script_source(&self) -> bool {
        self.has_extension(&["rs", "rscript", "fs"])
    }

    fn as_script(&self) -> SourceFile<'_> {
        SourceFile { path: &self.path, bytes: &self.bytes }
    }

    /// This file, and then the headers that it includes.
    pub fn sources(&self, options: &SourceOptions) -> Result<Vec<PathBuf>> {
        let headers = if self.is_opencl_c() {
            Source::file(&self.path, &self.bytes).survey(&Language::opencl(options), options)?.headers
        } else if self.is_script_source() {
            self.as_script().headers(options)?
        } else {
            Vec::new()
        };
        Ok([vec![self.path.clone()], headers].concat())
    }

    /// Warnings about source code go to `log`. Source code needs a large stack.
    pub fn load(&self, options: &SourceOptions, log: &mut Log) -> Result<Module> {
        if self.is_opencl_c() {
            return compile_opencl_c(&Source::file(&self.path, &self.bytes), options, log);
        }
        if self.is_script_source() {
            return self.as_script().parse(options, log);
        }
        read_ir(&self.bytes).map_err(|error| error.in_file(&self.name()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(path: &str, bytes: &[u8]) -> Input {
        Input { path: path.into(), bytes: bytes.into() }
    }

    #[test]
    fn only_text_goes_by_its_name() {
        assert!(input("k.CL", b"kernel").is_opencl_c());
        assert!(input("blur.rscript", b"#pragma").is_script_source());
        assert!(!input("k.cl", &[0x03, 0x02, 0x23, 0x07]).is_opencl_c());
        assert!(!input("blur.rs", b"BC\xc0\xde").is_script_source());
    }

    #[test]
    fn an_error_in_ir_names_its_file() {
        let load = |input: Input| input.load(&SourceOptions::default(), &mut Default::default());
        assert!(load(input("f.ll", b"declare void @f()")).unwrap().find("f").is_some());
        let error = load(input("-", b"declare")).err().unwrap();
        assert!(error.to_string().contains("<stdin>"), "{error}");
    }
}
