//! LLVM text and bitcode of every era from 3.0 to 22. Internal to Lanewise: no stable interface.
//!
//! The readers decide each construct's era by its form, and give a verified [`Module`]. The writers write a module as
//! it is, in the syntax of a [`Dialect`].
#![forbid(unsafe_code)]

mod bitcode;
mod dialect;
mod limits;
mod number;
mod numbering;
mod parse;
mod print;
mod tables;
mod upgrade;
mod verify;

use std::fmt::Write;

use lanewise_base::{Diagnostic, Place, Result, decode_text};
use lanewise_llvm::{Module, Op};

pub use bitcode::wrapper::Wrapper;
pub use dialect::{
    RESULT, convert, expand_expressions, expand_expressions_in_functions, fold, make_opaque, make_typed,
};
pub use print::{instruction_text, print, type_name, variable_text};
pub use upgrade::{normal_debug_node, strip_debug_info};
pub use verify::{Dominators, check_operation, elements_fit, is_element, is_lane, verify};

/// How deeply types, constants and metadata written in place may nest.
pub const MAX_NESTING: u32 = 256;

fn too_deep() -> Diagnostic {
    Diagnostic::limit(format!("types, constants or metadata are nested more than {MAX_NESTING} deep"))
}

/// The releases of LLVM whose text and bitcode can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    V7 = 7,
    V14 = 14,
    V22 = 22,
}

impl Dialect {
    /// The dialect with the module's kind of pointers.
    pub fn of(module: &Module) -> Dialect {
        if module.typed_pointers { Dialect::V14 } else { Dialect::V22 }
    }

    /// The newest dialect that this release of LLVM reads.
    pub fn for_release(release: u32) -> Result<Dialect> {
        let known = [Dialect::V22, Dialect::V14, Dialect::V7].into_iter().find(|&dialect| dialect as u32 <= release);
        known.ok_or_else(|| Diagnostic::unsupported(format!("writing for LLVM {release}")).help("the oldest is 7"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    Bitcode,
}

/// Converts the module to `dialect` and writes it. With none, it is written as it is, in [`Dialect::of`] it.
pub fn write(module: &mut Module, form: Form, dialect: Option<Dialect>) -> Result<Vec<u8>> {
    dialect.map_or(Ok(()), |dialect| convert(module, dialect))?;
    if (form, dialect) == (Form::Bitcode, Some(Dialect::V14)) {
        dialect::check_alloca_spaces(module, Dialect::V14)?;
    }
    let dialect = dialect.unwrap_or(Dialect::of(module));
    if form == Form::Text {
        return Ok(print(module, dialect));
    }
    expand_expressions(module, |op| matches!(op, Op::ExtractValue(_) | Op::InsertValue(_)))?;
    Ok(bitcode::write::write(module, dialect))
}

/// The attribute that this word is, if it takes no value.
pub fn flag_attribute(word: &str) -> Option<lanewise_llvm::Attribute> {
    let (_, row) = tables::attributes::by_name(word).filter(|(_, row)| row.shape == tables::attributes::Shape::Flag)?;
    Some(lanewise_llvm::Attribute::Flag(row.name))
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// Reads and verifies text or bitcode.
pub fn read(bytes: &[u8]) -> Result<Module> {
    if is_bitcode(bytes) {
        let mut module = bitcode::read::read(bytes)?;
        return finish(&mut module).map(|()| module).map_err(|error| error.at(Place::byte(bytes.len() as u64)));
    }
    parse::parse(&escape_raw_bytes(&decode_text(bytes)), finish)
}

/// Refuses types that contain themselves or nest too deeply.
pub fn check_type_limits(module: &Module) -> Result<()> {
    limits::check_types(module).map_err(|(_, error)| error)
}

/// Checks the limits and verifies a module that was not made by [`read`].
pub fn check(module: &Module) -> Result<()> {
    check_type_limits(module)?;
    limits::check_constants(module)?;
    verify(module)
}

fn finish(module: &mut Module) -> Result<()> {
    limits::check_constants(module)?;
    upgrade::module(module);
    verify(module)
}

/// A string may hold any bytes. Those that are not UTF-8 become the escapes that mean the same.
fn escape_raw_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\{byte:02X}"));
    }
    text
}
