//! Debug information: only the file, line and column of each instruction, for later messages.

use std::rc::Rc;

use lanewise_llvm::{self as llvm, DebugNode, Field, Location, Md, Metadata, Module};
use rustc_hash::FxHashMap;

use super::Emitter;
use crate::sources::Position;
use crate::{Dialect, Unit};

const LANGUAGE_C99: u64 = 0x0c;
const LANGUAGE_OPENCL: u64 = 0x15;
const LINE_TABLES_ONLY: u64 = 2;
const IS_DEFINITION: u64 = 8;
/// A module flag's way of saying that a difference between modules is only worth a warning.
const WARN_ON_MERGE: i64 = 2;

pub struct Lines {
    unit: Md,
    signature: Md,
    files: FxHashMap<Rc<str>, Md>,
}

/// A function, as the scope of its instructions.
pub struct Scope {
    pub node: Md,
    file: Rc<str>,
}

fn node(kind: &'static str, fields: Vec<(&'static str, Field)>) -> Metadata {
    Metadata::Debug(DebugNode { kind, distinct: matches!(kind, "DICompileUnit" | "DISubprogram"), fields })
}

fn file_node(module: &mut Module, name: &str) -> Md {
    let name = module.metadata.string(name);
    let folder = module.metadata.string(".");
    module.metadata.intern(node("DIFile", vec![("filename", Field::Md(name)), ("directory", Field::Md(folder))]))
}

impl Lines {
    pub fn new(module: &mut Module, source: &Unit) -> Lines {
        let file = file_node(module, &source.sources.file(0).name);
        let language = if source.dialect == Dialect::OpenCl { LANGUAGE_OPENCL } else { LANGUAGE_C99 };
        let fields = vec![
            ("language", Field::Int(language)),
            ("file", Field::Md(file)),
            ("producer", Field::Md(module.metadata.string("Lanewise"))),
            ("emissionKind", Field::Int(LINE_TABLES_ONLY)),
        ];
        let unit = module.metadata.intern(node("DICompileUnit", fields));
        module.metadata.named_mut("llvm.dbg.cu").push(unit);

        let [behaviour, version] = [WARN_ON_MERGE, 3].map(|number| module.int(llvm::Type::I32, number));
        let table = &mut module.metadata;
        let flag = [table.value(behaviour), table.string("Debug Info Version"), table.value(version)];
        let flag = table.tuple(flag);
        table.named_mut("llvm.module.flags").push(flag);

        let no_types = table.tuple([]);
        let signature = table.intern(node("DISubroutineType", vec![("types", Field::Md(no_types))]));
        Lines { unit, signature, files: FxHashMap::default() }
    }
}

impl Emitter<'_> {
    fn file(&mut self, name: &Rc<str>) -> Md {
        *self.lines.files.entry(name.clone()).or_insert_with(|| file_node(&mut self.module, name))
    }

    pub(super) fn function_scope(&mut self, name: &str, at: Position) -> Scope {
        let sources = &self.unit.sources;
        let here = sources.locate(sources.root(at));
        let file = self.file(here.file);
        let fields = vec![
            ("name", Field::Md(self.module.metadata.string(name))),
            ("scope", Field::Md(file)),
            ("file", Field::Md(file)),
            ("line", Field::Int(here.line.into())),
            ("type", Field::Md(self.lines.signature)),
            ("scopeLine", Field::Int(here.line.into())),
            ("spFlags", Field::Int(IS_DEFINITION)),
            ("unit", Field::Md(self.lines.unit)),
        ];
        Scope { node: self.module.metadata.intern(node("DISubprogram", fields)), file: here.file.clone() }
    }

    /// `offset` lies outside all macros.
    pub(super) fn location(&mut self, function: &Scope, offset: u32) -> Md {
        let here = self.unit.sources.locate(offset);
        let mut scope = function.node;
        if !Rc::ptr_eq(here.file, &function.file) && *here.file != function.file {
            let file = Field::Md(self.file(here.file));
            let fields = vec![("scope", Field::Md(scope)), ("file", file), ("discriminator", Field::Int(0))];
            scope = self.module.metadata.intern(node("DILexicalBlockFile", fields));
        }
        self.module.metadata.intern(Metadata::Location(Location::new(here.line, here.column, scope, None)))
    }
}
