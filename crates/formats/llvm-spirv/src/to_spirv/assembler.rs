//! The module writer for OpenCL: it declares the version, extensions and capabilities that each instruction requires,
//! and refuses those that the options forbid.

use std::collections::{BTreeMap, BTreeSet};

use lanewise_base::{Diagnostic, Result};
use lanewise_spirv::grammar::{self, Entry};
use lanewise_spirv::writer::{MAX_INSTRUCTION_WORDS, ModuleWriter, Section, version_word, words_of};
use rustc_hash::FxHashMap;

use super::decorations::Decorations;
use crate::enumerants::*;
use crate::options::{refusal, requires_extension};
use crate::quirks::Quirk;
use crate::table::EXTENSIONS;
use crate::{Options, Style};

pub struct Assembler<'a> {
    options: &'a Options,
    module: ModuleWriter,
    minor_version: u32,
    capabilities: BTreeMap<u32, &'static str>,
    extensions: BTreeSet<&'static str>,
    /// The opcodes whose requirements have been met.
    opcodes: FxHashMap<Spv, &'static Entry>,
    decorations: Decorations,
    /// The first refusal. Writing goes on after it, so that not every step has to pass it up.
    pub problem: Option<Diagnostic>,
}

impl<'a> Assembler<'a> {
    pub fn new(options: &'a Options) -> Assembler<'a> {
        Assembler {
            options,
            module: ModuleWriter::default(),
            minor_version: 0,
            capabilities: BTreeMap::new(),
            extensions: BTreeSet::new(),
            opcodes: FxHashMap::default(),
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
        self.module.id()
    }

    pub fn version(&mut self, minor: u32) {
        let limit = self.options.minor_limit();
        let spell = |minor: u32| format!("1.{minor} ({})", version_word(minor));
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
            for implied in entry.capabilities().filter(|implied| *implied != "Shader") {
                self.capability_named(implied);
            }
        }
    }

    /// Declares what an opcode or an enumerant needs.
    pub fn require(&mut self, entry: &Entry) {
        if !entry.capabilities().any(|name| self.capabilities.values().any(|known| *known == name)) {
            let fits_kernels =
                |name: &&str| !matches!(*name, "Shader" | "Geometry" | "Tessellation" | "SubgroupBallotKHR");
            if let Some(name) = entry.capabilities().find(fits_kernels) {
                self.capability_named(name);
            }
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

    /// Declares what an instruction with so many words after its opcode needs, and refuses a wrong length.
    fn admit(&mut self, opcode: Spv, words: usize) {
        let entry = self.opcode(opcode);
        if words < entry.least_words() {
            self.fail(Diagnostic::invalid(format!("Op{} gets too few operands", entry.name)));
        }
        if words >= MAX_INSTRUCTION_WORDS {
            self.fail(Diagnostic::limit(format!(
                "Op{} would need more than {MAX_INSTRUCTION_WORDS} words",
                entry.name
            )));
        }
    }

    pub fn emit(&mut self, section: Section, opcode: Spv, head: &[u32], operands: &[u32]) {
        self.admit(opcode, head.len() + operands.len());
        self.module[section].add_joined(opcode, head, operands);
    }

    /// A value that is written once for equal operands.
    pub fn unique(&mut self, section: Section, opcode: Spv, ty: u32, operands: &[u32]) -> u32 {
        self.admit(opcode, 2 + operands.len());
        self.module.intern(section, opcode, Some(ty), operands)
    }

    /// A type that is written once for equal operands.
    pub fn unique_type(&mut self, section: Section, opcode: Spv, operands: &[u32]) -> u32 {
        self.admit(opcode, 1 + operands.len());
        self.module.intern(section, opcode, None, operands)
    }

    pub fn import(&mut self, name: &str) -> u32 {
        self.module.import(name)
    }

    pub fn string(&mut self, text: &[u8]) -> u32 {
        // The result, and the text with its terminator.
        self.admit(Spv::String, 1 + (text.len() + 1).div_ceil(4));
        self.module.string(text)
    }

    pub fn name(&mut self, id: u32, name: &[u8]) {
        if !name.is_empty() {
            self.admit(Spv::Name, 2 + name.len() / 4);
            self.module[Section::Names].add_text(Spv::Name, id, name);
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
        &mut self.module[Section::Functions].words
    }

    pub fn finish(mut self, style: Style) -> Result<Vec<u32>> {
        let decorations = std::mem::take(&mut self.decorations);
        let decorations = if style.has(Quirk::GroupsDecorations) {
            decorations.grouped(|| self.id())
        } else {
            decorations.one_by_one()
        };
        for (opcode, words) in decorations {
            self.emit(Section::Decorations, opcode, &words, &[]);
        }
        for &number in self.capabilities.keys() {
            self.module[Section::Capabilities].add(Spv::Capability, &[number]);
        }
        for name in &self.extensions {
            self.module[Section::Extensions].add(Spv::Extension, &words_of(&[], name.as_bytes()));
        }
        match self.problem {
            Some(problem) => Err(problem),
            None => Ok(self.module.finish(self.minor_version, style.generator())),
        }
    }

    pub fn minor_version(&self) -> u32 {
        self.minor_version
    }
}
