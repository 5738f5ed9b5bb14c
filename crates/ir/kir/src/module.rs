//! Functions and globals.

use cranelift_entity::{PrimaryMap, entity_impl};
use lanewise_base::{Place, SourceFiles, Span};

use crate::{Align, Function, Space, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "func");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Debug, Default, Hash)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub files: SourceFiles,
}

/// A variable outside any function. One in [`Space::Local`] exists once for each work-group, uninitialised.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    pub name: String,
    pub space: Space,
    pub size: u64,
    pub align: Align,
    pub read_only: bool,
    /// Defined in another module.
    pub external: bool,
    /// The first bytes; the rest are zero.
    pub data: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// A pointer of type `ty` at `offset` in a global's data, to `addend` bytes into `target`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Relocation {
    pub offset: u64,
    pub ty: Type,
    pub target: GlobalId,
    pub addend: i64,
}

impl Global {
    /// A writable variable of zeros.
    pub fn new(name: impl Into<String>, space: Space, size: u64, align: Align) -> Global {
        let (data, relocations) = Default::default();
        Global { name: name.into(), space, size, align, read_only: false, external: false, data, relocations }
    }
}

impl Module {
    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(_, func)| func.name == name).map(|(id, _)| id)
    }

    pub fn place(&self, span: Span) -> Place {
        self.files.place(span)
    }
}
