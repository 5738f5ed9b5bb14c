//! Metadata, debug information included.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::{Const, Text, handle};

handle!(Md);
handle!(
    /// The name of an attachment, such as `!tbaa`.
    MdKind
);

impl MdKind {
    pub const DBG: MdKind = MdKind(0);
}

/// `!DILocation`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub distinct: bool,
    pub line: u32,
    pub column: u32,
    pub scope: Md,
    pub inlined_at: Option<Md>,
    pub implicit_code: bool,
    pub atom_group: u64,
    pub atom_rank: u8,
}

impl Location {
    /// A column beyond 16 bits becomes unknown, as in LLVM.
    pub fn new(line: u32, column: u32, scope: Md, inlined_at: Option<Md>) -> Location {
        let column = if column <= 0xffff { column } else { 0 };
        Location { distinct: false, line, column, scope, inlined_at, implicit_code: false, atom_group: 0, atom_rank: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// A number (in two's complement if signed), a truth value, a DWARF constant or a set of flags.
    Int(u64),
    /// A node, a string, or an integer constant where the number may be wide.
    Md(Md),
    List(Vec<Option<Md>>),
}

/// A `!DI...` node, with the fields that LLVM 22 gives it. Fields with their default value may be missing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DebugNode {
    /// Such as `DISubprogram`.
    pub kind: &'static str,
    pub distinct: bool,
    pub fields: Vec<(&'static str, Field)>,
}

impl DebugNode {
    pub fn get(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|(known, _)| *known == name).map(|(_, field)| field)
    }

    pub fn int(&self, name: &str) -> Option<u64> {
        if let Field::Int(value) = self.get(name)? { Some(*value) } else { None }
    }

    pub fn md(&self, name: &str) -> Option<Md> {
        if let Field::Md(node) = self.get(name)? { Some(*node) } else { None }
    }

    pub fn take(&mut self, name: &str) -> Option<Field> {
        self.fields.iter().position(|(known, _)| *known == name).map(|index| self.fields.remove(index).1)
    }

    pub fn set(&mut self, name: &'static str, field: Field) {
        self.take(name);
        self.fields.push((name, field));
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Metadata {
    String(Text),
    Value(Const),
    Tuple {
        distinct: bool,
        elements: Vec<Option<Md>>,
    },
    Location(Location),
    /// `!DIExpression`
    Expression(Vec<u64>),
    Debug(DebugNode),
}

impl Metadata {
    pub fn is_node(&self) -> bool {
        !matches!(self, Metadata::String(_) | Metadata::Value(_))
    }

    pub fn is_distinct(&self) -> bool {
        match self {
            Metadata::Tuple { distinct, .. }
            | Metadata::Location(Location { distinct, .. })
            | Metadata::Debug(DebugNode { distinct, .. }) => *distinct,
            _ => false,
        }
    }

    pub fn for_each_child(&self, mut visit: impl FnMut(Md)) {
        match self {
            Metadata::Tuple { elements, .. } => elements.iter().flatten().copied().for_each(visit),
            Metadata::Location(location) => [location.scope].into_iter().chain(location.inlined_at).for_each(visit),
            Metadata::Debug(node) => node.fields.iter().for_each(|(_, field)| match field {
                Field::Int(_) => {}
                Field::Md(child) => visit(*child),
                Field::List(children) => children.iter().flatten().copied().for_each(&mut visit),
            }),
            _ => {}
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Attachments(pub Vec<(MdKind, Md)>);

impl Attachments {
    pub fn get(&self, kind: MdKind) -> Option<Md> {
        self.0.iter().find(|(known, _)| *known == kind).map(|(_, node)| *node)
    }

    pub fn set(&mut self, kind: MdKind, node: Md) {
        self.0.retain(|(known, _)| *known != kind);
        self.0.push((kind, node));
    }
}

/// Nodes may form cycles. Equal nodes share a handle only if they were made with `intern`.
#[derive(Clone, Debug)]
pub struct MetadataTable {
    nodes: PrimaryMap<Md, Metadata>,
    unique: FxHashMap<Metadata, Md>,
    kinds: PrimaryMap<MdKind, Text>,
    kind_by_name: FxHashMap<Text, MdKind>,
    /// `!name = !{...}`, in order.
    pub named: Vec<(Text, Vec<Md>)>,
}

impl Default for MetadataTable {
    fn default() -> MetadataTable {
        let mut table = MetadataTable {
            nodes: PrimaryMap::new(),
            unique: FxHashMap::default(),
            kinds: PrimaryMap::new(),
            kind_by_name: FxHashMap::default(),
            named: Vec::new(),
        };
        table.kind("dbg");
        table
    }
}

impl Index<Md> for MetadataTable {
    type Output = Metadata;

    fn index(&self, node: Md) -> &Metadata {
        &self.nodes[node]
    }
}

impl MetadataTable {
    pub fn intern(&mut self, node: Metadata) -> Md {
        if node.is_distinct() {
            return self.nodes.push(node);
        }
        *self.unique.entry(node).or_insert_with_key(|node| self.nodes.push(node.clone()))
    }

    /// An empty tuple of its own, to be filled in with `replace`.
    pub fn reserve(&mut self) -> Md {
        self.nodes.push(Metadata::Tuple { distinct: false, elements: Vec::new() })
    }

    pub fn replace(&mut self, handle: Md, node: Metadata) {
        let old = std::mem::replace(&mut self.nodes[handle], node);
        if self.unique.get(&old) == Some(&handle) {
            self.unique.remove(&old);
        }
    }

    /// Every node made so far, used or not.
    pub fn handles(&self) -> impl ExactSizeIterator<Item = Md> + use<> {
        self.nodes.keys()
    }

    pub fn string(&mut self, text: impl Into<Text>) -> Md {
        self.intern(Metadata::String(text.into()))
    }

    pub fn value(&mut self, constant: Const) -> Md {
        self.intern(Metadata::Value(constant))
    }

    pub fn tuple(&mut self, elements: impl IntoIterator<Item = Md>) -> Md {
        self.intern(Metadata::Tuple { distinct: false, elements: elements.into_iter().map(Some).collect() })
    }

    pub fn kind(&mut self, name: impl Into<Text>) -> MdKind {
        *self.kind_by_name.entry(name.into()).or_insert_with_key(|name| self.kinds.push(name.clone()))
    }

    pub fn kinds(&self) -> &PrimaryMap<MdKind, Text> {
        &self.kinds
    }

    /// The attachment `!name` of an instruction or a global.
    pub fn attached(&self, attachments: &Attachments, name: &str) -> Option<Md> {
        attachments.get(*self.kind_by_name.get(name.as_bytes())?)
    }

    /// The nodes of `!name`; none if there is no such name.
    pub fn named(&self, name: &str) -> &[Md] {
        self.named.iter().find(|(known, _)| *known == name).map_or(&[], |(_, nodes)| nodes)
    }

    /// The nodes of `!name`, which is made if need be.
    pub fn named_mut(&mut self, name: impl Into<Text>) -> &mut Vec<Md> {
        let name = name.into();
        let index = self.named.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            self.named.push((name, Vec::new()));
            self.named.len() - 1
        });
        &mut self.named[index].1
    }

    /// A tuple's elements; none for other metadata.
    pub fn elements(&self, node: Md) -> &[Option<Md>] {
        if let Metadata::Tuple { elements, .. } = &self[node] { elements } else { &[] }
    }

    pub fn element(&self, node: Md, index: usize) -> Option<Md> {
        *self.elements(node).get(index)?
    }

    pub fn as_str(&self, node: Md) -> Option<&str> {
        if let Metadata::String(text) = &self[node] { Some(text.as_str()) } else { None }
    }

    pub fn as_const(&self, node: Md) -> Option<Const> {
        if let Metadata::Value(constant) = self[node] { Some(constant) } else { None }
    }

    pub fn as_location(&self, node: Md) -> Option<&Location> {
        if let Metadata::Location(location) = &self[node] { Some(location) } else { None }
    }

    pub fn as_debug(&self, node: Md) -> Option<&DebugNode> {
        if let Metadata::Debug(debug) = &self[node] { Some(debug) } else { None }
    }
}
