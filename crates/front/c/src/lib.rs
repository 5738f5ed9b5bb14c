//! The front end for OpenCL C and for RenderScript's C. Internal to Lanewise: no stable interface.
//!
//! ```text
//! text --preprocess--> tokens --parse, check--> Program --emit--> llvm::Module
//! ```
//!
//! The parser pulls tokens one at a time, and checks each construct as it ends, so the tree is typed from the start.
//! The module is plain, as clang's is without optimisation, and holds only what is needed.
//!
//! All of it recurses on nested input, within the bounds of `limits.rs`. It needs the run time's large stack, and the
//! default floating-point mode.
#![forbid(unsafe_code)]

mod check;
mod constant;
mod depfile;
mod emit;
mod lex;
mod library;
mod limits;
mod literal;
mod messages;
mod options;
mod parse;
mod preprocess;
mod sources;
mod token;
mod tree;
mod types;

use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Log, Result, Trace};
use lanewise_llvm::Module;

pub use depfile::depfile;
pub use emit::SCRIPT_TRIPLE;
pub use library::{Dialect, EXTENSIONS, FEATURES, Language, Table};
pub use options::{Keep, SourceOptions, Warnings};
pub use sources::Position;
pub use token::Symbol;
pub use tree::{Function, FunctionId, Item, Program, Storage, Traits, Variable};
pub use types::{Kind, Length, Record, RecordKind, Scalar, Ty, Types};

use crate::messages::Messages;
use crate::preprocess::{Pragma, Preprocessor};
use crate::sources::Sources;
use crate::token::{Names, TokenKind};

/// Declares a `u32` handle.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name);
    };
}
use handle;

#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// What messages call it. Its folder is searched for headers first. The file need not exist.
    pub path: &'a Path,
    pub text: &'a [u8],
    /// The headers that `clCompileProgram` was given, with their names.
    pub headers: &'a [(String, Vec<u8>)],
}

impl<'a> Source<'a> {
    pub fn file(path: &'a Path, text: &'a [u8]) -> Source<'a> {
        Source { path, text, headers: &[] }
    }

    /// Text that is in no file.
    pub fn text(text: &'a [u8]) -> Source<'a> {
        Source::file(Path::new("<source>"), text)
    }

    /// Only preprocesses it.
    pub fn survey(&self, language: &Language, options: &SourceOptions) -> Result<Survey> {
        let mut input = Preprocessor::new(self, language, options);
        while input.next().kind != TokenKind::End {}
        let headers = input.take_headers();
        input.messages.finish(&input.sources, &input.names)?;
        let text_of = |pragma| if let Pragma::Other(text) = pragma { Some(text) } else { None };
        Ok(Survey { headers, pragmas: input.pragmas.into_iter().filter_map(text_of).collect() })
    }

    /// The error is the first one, and its report has all the messages.
    pub fn parse(&self, language: &Language, options: &SourceOptions) -> Result<Unit> {
        let (program, input) = Trace::get().timed("parse", || parse::parse(self, language, options));
        let Preprocessor { names, sources, messages, .. } = input;
        let log = messages.finish(&sources, &names)?;
        Ok(Unit { program, log, names, sources, dialect: language.dialect, options: options.clone() })
    }
}

pub struct Survey {
    /// The files that the source includes.
    pub headers: Vec<PathBuf>,
    /// As in [`Program::pragmas`].
    pub pragmas: Vec<String>,
}

/// A source that has no errors.
pub struct Unit {
    pub program: Program,
    pub log: Log,
    names: Names,
    sources: Sources,
    dialect: Dialect,
    options: SourceOptions,
}

impl Unit {
    pub fn name(&self, symbol: Symbol) -> &str {
        self.names.text(symbol)
    }

    /// Gives an error its place, and the report that shows the line.
    pub fn located(&self, at: Position, error: Diagnostic) -> Diagnostic {
        let mut messages = Messages::new(Warnings::Shown);
        messages.report(at, error);
        messages.finish(&self.sources, &self.names).expect_err("an error was reported")
    }

    /// The module of what the options keep, of `also`, and of all that those use.
    pub fn module(&self, also: &[Item]) -> Result<Module> {
        let module = Trace::get().timed("generate", || emit::emit(self, also))?;
        match Trace::get().verifies() {
            true => lanewise_llvm_io::check(&module)?,
            false => lanewise_llvm_io::check_type_limits(&module)?,
        }
        Ok(module)
    }
}

/// Warnings go to `log`.
pub fn compile_opencl_c(source: &Source, options: &SourceOptions, log: &mut Log) -> Result<Module> {
    let unit = source.parse(&Language::opencl(options), options)?;
    log.append(&unit.log);
    unit.module(&[])
}
