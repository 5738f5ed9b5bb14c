//! Collects a module's instructions by section, gives out ids, and writes equal types and constants once.
//!
//! It checks no rule of SPIR-V and declares no capability by itself: what a module needs is its author's to say.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::{MAGIC, push_string};

/// Never 0.
pub type Id = u32;

/// The length of an instruction must fit in half a word.
pub const MAX_INSTRUCTION_WORDS: usize = 0xffff;

/// In the order of the module.
///
/// The six from `ForwardPointers` to `Debug` are one section of the specification. A writer that makes each thing
/// before its uses needs only `Globals`.
#[derive(Clone, Copy)]
pub enum Section {
    Capabilities,
    Extensions,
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

/// `head`, and then `text` as a string.
pub fn words_of(head: &[u32], text: &[u8]) -> Vec<u32> {
    let mut words = Vec::with_capacity(head.len() + text.len() / 4 + 1);
    words.extend_from_slice(head);
    push_string(&mut words, text);
    words
}

/// The header's word for version 1.`minor`.
pub const fn version_word(minor: u32) -> u32 {
    1 << 16 | minor << 8
}

/// A run of instructions.
#[derive(Default)]
pub struct Instructions {
    pub words: Vec<u32>,
    is_overlong: bool,
}

impl Instructions {
    #[inline]
    pub fn add(&mut self, op: Op, operands: &[u32]) {
        self.add_joined(op, &[], operands);
    }

    /// The words after the opcode's are `id` and then `text` as a string.
    pub fn add_text(&mut self, op: Op, id: Id, text: &[u8]) {
        let count = 3 + text.len() / 4;
        self.is_overlong |= count > MAX_INSTRUCTION_WORDS;
        self.words.extend([(count as u32) << 16 | op as u32, id]);
        push_string(&mut self.words, text);
    }

    /// The words after the opcode's are `head` and then `rest`.
    #[inline]
    pub fn add_joined(&mut self, op: Op, head: &[u32], rest: &[u32]) {
        let count = 1 + head.len() + rest.len();
        self.is_overlong |= count > MAX_INSTRUCTION_WORDS;
        self.words.push((count as u32) << 16 | op as u32);
        self.words.extend_from_slice(head);
        self.words.extend_from_slice(rest);
    }
}

/// Index it with a [`Section`] to add an instruction there.
#[derive(Default)]
pub struct ModuleWriter {
    sections: [Instructions; Section::Functions as usize + 1],
    last_id: Id,
    /// By opcode, type and operands.
    interned: FxHashMap<Vec<u32>, Id>,
    strings: FxHashMap<Vec<u8>, Id>,
}

impl ModuleWriter {
    #[inline]
    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// 1 more than the highest id so far.
    pub fn bound(&self) -> u32 {
        self.last_id + 1
    }

    /// Adds an instruction with a new result, and with a type if its opcode takes one.
    pub fn define(&mut self, section: Section, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.id();
        match ty {
            Some(ty) => self[section].add_joined(op, &[ty, id], operands),
            None => self[section].add_joined(op, &[id], operands),
        }
        id
    }

    /// As [`define`](Self::define), unless an equal instruction has been interned: then it gives that one's result.
    pub fn intern(&mut self, section: Section, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = [&[op as u32, ty.unwrap_or(0)], operands].concat();
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.define(section, op, ty, operands);
        self.interned.insert(key, id);
        id
    }

    /// The set of extended instructions with this name.
    pub fn import(&mut self, name: &str) -> Id {
        self.intern(Section::Imports, Op::ExtInstImport, None, &words_of(&[], name.as_bytes()))
    }

    /// An `OpString`, one for each text.
    pub fn string(&mut self, text: &[u8]) -> Id {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let id = self.define(Section::Strings, Op::String, None, &words_of(&[], text));
        self.strings.insert(text.to_vec(), id);
        id
    }

    /// Whether some instruction is longer than [`MAX_INSTRUCTION_WORDS`], which makes the module unreadable.
    pub fn is_overlong(&self) -> bool {
        self.sections.iter().any(|section| section.is_overlong)
    }

    /// The header, and then each section.
    pub fn finish(self, minor_version: u32, generator: u32) -> Vec<u32> {
        let header = [MAGIC, version_word(minor_version), generator, self.bound(), 0];
        let mut parts = vec![&header[..]];
        parts.extend(self.sections.iter().map(|section| &section.words[..]));
        parts.concat()
    }
}

impl Index<Section> for ModuleWriter {
    type Output = Instructions;

    #[inline]
    fn index(&self, section: Section) -> &Instructions {
        &self.sections[section as usize]
    }
}

impl IndexMut<Section> for ModuleWriter {
    #[inline]
    fn index_mut(&mut self, section: Section) -> &mut Instructions {
        &mut self.sections[section as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Binary;

    #[test]
    fn sections_come_in_order_and_equal_things_once() {
        let mut module = ModuleWriter::default();
        let uint = module.intern(Section::Globals, Op::TypeInt, None, &[32, 0]);
        let float = module.intern(Section::Globals, Op::TypeFloat, None, &[32]);
        let zero = module.intern(Section::Globals, Op::Constant, Some(uint), &[0]);
        assert_eq!(module.intern(Section::Globals, Op::Constant, Some(uint), &[0]), zero);
        assert_ne!(module.intern(Section::Globals, Op::Constant, Some(float), &[0]), zero);
        assert_eq!(module.string(b"k.cl"), module.string(b"k.cl"));
        module.import("OpenCL.std");

        let words = module.finish(3, 7);
        let binary = Binary::parse(&words).unwrap();
        assert_eq!((binary.version, binary.generator, binary.bound), (0x10300, 7, 7));
        let opcodes: Vec<Op> = binary.instructions.iter().map(|instruction| instruction.opcode).collect();
        assert_eq!(opcodes, [Op::ExtInstImport, Op::String, Op::TypeInt, Op::TypeFloat, Op::Constant, Op::Constant]);
    }

    #[test]
    fn an_instruction_that_is_too_long_is_noticed() {
        let mut module = ModuleWriter::default();
        module[Section::Globals].add(Op::TypeStruct, &vec![1; MAX_INSTRUCTION_WORDS - 1]);
        assert!(!module.is_overlong());
        module[Section::Globals].add(Op::TypeStruct, &vec![1; MAX_INSTRUCTION_WORDS]);
        assert!(module.is_overlong());
    }
}
