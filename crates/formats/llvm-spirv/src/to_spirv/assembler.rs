//! Collects instructions into a module's sections, and works out what they require.

use std::collections::{BTreeMap, BTreeSet};

use lanewise_base::{Diagnostic, Result};
use lanewise_spirv::grammar::{self, Entry};
use lanewise_spirv::{MAGIC, push_string};
use rustc_hash::FxHashMap;

use super::decorations::Decorations;
use crate::enumerants::*;
use crate::options::{refusal, requires_extension};
use crate::quirks::Quirk;
use crate::table::EXTENSIONS;
use crate::{Options, Style};

/// In the order of the module.
#[derive(Clone, Copy)]
pub enum Section {
    Imports,
    Model,
    EntryPoints,
    Modes,
    Strings,
    Source,
    Names,
    Processes,
    Decorations,
    ForwardPointers,
    IntegerTypes,
    IntegerConstants,
    Types,
    Globals,
    Debug,
    Functions,
}

pub struct Assembler<'a> {
    options: &'a Options,
    sections: [Vec<u32>; Section::Functions as usize + 1],
    next_id: u32,
    minor_version: u32,
    capabilities: BTreeMap<u32, &'static str>,
    extensions: BTreeSet<&'static str>,
    /// The opcodes whose requirements have been met.
    opcodes: FxHashMap<Spv, &'static Entry>,
    unique: FxHashMap<Vec<u32>, u32>,
    strings: FxHashMap<Vec<u8>, u32>,
    decorations: Decorations,
    /// The first refusal. Writing goes on after it, so that not every step has to pass it up.
    pub problem: Option<Diagnostic>,
}

pub fn words_of(head: &[u32], text: &[u8]) -> Vec<u32> {
    let mut words = Vec::with_capacity(head.len() + text.len() / 4 + 1);
    words.extend_from_slice(head);
    push_string(&mut words, text);
    words
}

impl<'a> Assembler<'a> {
    pub fn new(options: &'a Options) -> Assembler<'a> {
        Assembler {
            options,
            sections: Default::default(),
            next_id: 1,
            minor_version: 0,
            capabilities: BTreeMap::new(),
            extensions: BTreeSet::new(),
            opcodes: FxHashMap::default(),
            unique: FxHashMap::default(),
            strings: FxHashMap::default(),
            decorations: Decorations::default(),
            problem: None,
        }
    }

    pub fn fail(&mut self, problem: Diagnostic) {
        self.problem.get_or_insert(problem);
    }

    /// Fails, and gives 0 to stand in for an id.
    pub fn refuse(&mut self, problem: Diagnostic) -> u32 {
        self.fail(problem);
        0
    }

    pub fn id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn version(&mut self, minor: u32) {
        let (limit, spell) = (self.options.minor_limit(), |minor: u32| format!("1.{minor} ({})", 0x10000 | minor << 8));
        if minor > limit {
            self.refuse(refusal(format!(
                "RequiresVersion: Cannot fulfill SPIR-V version restriction:\nSPIR-V version was restricted to at most {} but a \
                 construct from the input requires SPIR-V version {} or above",
                spell(limit),
                spell(minor)
            )));
        }
        self.minor_version = self.minor_version.max(minor);
    }

    pub fn extension(&mut self, name: &'static str) {
        if !self.options.allows(name) {
            self.refuse(requires_extension(name, ""));
        } else if !EXTENSIONS.split_whitespace().any(|known| known == name) {
            self.refuse(Diagnostic::unsupported(format!("the extension {name}")));
        }
        self.extensions.insert(name);
    }

    /// An extension that comes with another, and so needs no permission.
    pub fn implied_extension(&mut self, name: &'static str) {
        self.extensions.insert(name);
    }

    /// Whether the version or an extension that brings `entry` is allowed.
    pub fn offers(&self, entry: &Entry) -> bool {
        entry.minor_version().is_some_and(|minor| minor <= self.options.minor_limit())
            || entry.extensions().any(|name| self.options.allows(name))
    }

    fn provide(&mut self, entry: &Entry) {
        let extension = entry.extensions().find(|name| self.options.allows(name)).or(entry.extensions().next());
        match (entry.minor_version(), extension) {
            (Some(minor), _)
                if minor <= self.options.minor_limit()
                    && (minor < 6 || !extension.is_some_and(|name| self.options.allows(name))) =>
            {
                self.version(minor)
            }
            (_, Some(name)) => self.extension(name),
            (Some(minor), None) => self.version(minor),
            (None, None) => {}
        }
    }

    pub fn capability(&mut self, capability: Capability) {
        self.declare_capability(capability.entry());
    }

    /// Declares a capability that the grammar names.
    pub fn capability_named(&mut self, name: &str) {
        self.declare_capability(grammar::table("Capability").named(name).expect("the grammar has this capability"));
    }

    pub fn declare_capability(&mut self, entry: &Entry) {
        if self.capabilities.insert(entry.number, entry.name).is_none() {
            self.provide(entry);
            entry
                .capabilities()
                .filter(|implied| *implied != "Shader")
                .for_each(|implied| self.capability_named(implied));
        }
    }

    /// Declares what an opcode or an enumerant needs.
    pub fn require(&mut self, entry: &Entry) {
        if !entry.capabilities().any(|name| self.capabilities.values().any(|known| *known == name)) {
            let fits_kernels =
                |name: &&str| !matches!(*name, "Shader" | "Geometry" | "Tessellation" | "SubgroupBallotKHR");
            entry.capabilities().find(fits_kernels).into_iter().for_each(|name| self.capability_named(name));
        }
        // An extension comes with its capability, where there is one.
        if entry.minor_version().is_some() || entry.capabilities().next().is_none() || entry.name == "LinkOnceODR" {
            self.provide(entry);
        }
    }

    /// The opcode's row. The first time, it declares what the opcode needs.
    fn opcode(&mut self, opcode: Spv) -> &'static Entry {
        if let Some(entry) = self.opcodes.get(&opcode) {
            return entry;
        }
        self.require(opcode.entry());
        self.opcodes.entry(opcode).or_insert(opcode.entry())
    }

    pub fn emit(&mut self, section: Section, opcode: Spv, head: &[u32], operands: &[u32]) {
        let (entry, count) = (self.opcode(opcode), 1 + head.len() + operands.len());
        let name = entry.name;
        if count <= entry.least_words() {
            self.refuse(Diagnostic::invalid(format!("Op{name} gets too few operands")));
        }
        if count > 0xffff {
            self.refuse(Diagnostic::limit(format!("Op{name} would need more than 65535 words")));
        }
        let words = &mut self.sections[section as usize];
        words.push((count as u32) << 16 | entry.number);
        words.extend_from_slice(head);
        words.extend_from_slice(operands);
    }

    /// An instruction with a result, written once for equal operands. `ty` is 0 if it has no type.
    pub fn unique(&mut self, section: Section, opcode: Spv, ty: u32, operands: &[u32]) -> u32 {
        let key = [&[self.opcode(opcode).number, ty], operands].concat();
        if let Some(&id) = self.unique.get(&key) {
            return id;
        }
        let id = self.id();
        self.emit(section, opcode, &[ty, id][usize::from(ty == 0)..], operands);
        *self.unique.entry(key).or_insert(id)
    }

    pub fn string(&mut self, text: &[u8]) -> u32 {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let id = self.id();
        self.emit(Section::Strings, Spv::String, &words_of(&[id], text), &[]);
        *self.strings.entry(text.to_vec()).or_insert(id)
    }

    pub fn name(&mut self, id: u32, name: &[u8]) {
        if !name.is_empty() {
            self.emit(Section::Names, Spv::Name, &words_of(&[id], name), &[]);
        }
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        self.decorate_with(id, decoration.entry(), operands);
    }

    pub fn decorate_with(&mut self, id: u32, entry: &Entry, operands: &[u32]) {
        self.require(entry);
        self.decorations.add(id, [&[entry.number], operands].concat());
    }

    /// The words of the functions so far, so that they can be put in another order.
    pub fn functions(&mut self) -> &mut Vec<u32> {
        &mut self.sections[Section::Functions as usize]
    }

    pub fn finish(mut self, style: Style) -> Result<Vec<u32>> {
        let decorations = std::mem::take(&mut self.decorations);
        let decorations = if style.has(Quirk::GroupsDecorations) {
            decorations.grouped(|| self.id())
        } else {
            decorations.one_by_one()
        };
        decorations.into_iter().for_each(|(name, words)| self.emit(Section::Decorations, name, &words, &[]));
        let sections = std::mem::take(&mut self.sections);
        for number in self.capabilities.clone().into_keys() {
            self.emit(Section::Imports, Spv::Capability, &[number], &[]);
        }
        for name in self.extensions.clone() {
            self.emit(Section::Imports, Spv::Extension, &words_of(&[], name.as_bytes()), &[]);
        }
        let header = [MAGIC, 0x10000 | self.minor_version << 8, style.generator(), self.next_id, 0];
        let parts = [&header[..], &self.sections[0]].into_iter().chain(sections.iter().map(Vec::as_slice));
        self.problem.map_or_else(|| Ok(parts.collect::<Vec<_>>().concat()), Err)
    }

    pub fn minor_version(&self) -> u32 {
        self.minor_version
    }
}
