//! ELF: the object that a linker takes, and the shared object that a runtime loads.

use lanewise_base::Result;
use lanewise_elf::{Binding, Fixup, Linker, Object, Relocation, Section, SectionKind, Symbol, SymbolKind};
use lanewise_gcn_isa::Traits;
use rustc_hash::FxHashMap;

use super::{Padding, Program, S_NOP};
use crate::mir::{Part, Reference};
use crate::{Abi, Linkage};

const EM_AMDGPU: u16 = 224;
const NT_AMDGPU_METADATA: u32 = 32;
const R_ABS64: u32 = 3;
const R_REL64: u32 = 5;
const R_ABS32: u32 = 6;
const R_REL32_LO: u32 = 10;
const R_REL32_HI: u32 = 11;
const R_RELATIVE64: u32 = 13;

const TEXT: usize = 0;
const RODATA: usize = 1;
const DATA: usize = 2;

struct Builder {
    object: Object,
    symbols: FxHashMap<String, usize>,
}

impl Builder {
    fn symbol(&mut self, name: &str) -> usize {
        *self.symbols.entry(name.to_owned()).or_insert_with(|| self.object.add_symbol(Symbol::undefined(name)))
    }

    /// Pads the section with `filler`, and gives its size.
    fn align(&mut self, section: usize, align: usize, filler: u32) -> usize {
        let section = &mut self.object.sections[section];
        let missing = section.bytes.len().next_multiple_of(align) - section.bytes.len();
        section.bytes.extend(filler.to_le_bytes().into_iter().cycle().take(missing));
        section.align = section.align.max(align as u64);
        section.bytes.len()
    }

    fn words(&mut self, section: usize, words: &[u32]) {
        self.object.sections[section].bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    /// Names the bytes from `start` to the section's end.
    fn define(&mut self, name: &str, section: usize, start: usize, binding: Binding) {
        let index = self.symbol(name);
        let size = (self.object.sections[section].bytes.len() - start) as u64;
        let kind = if section == TEXT { SymbolKind::Function } else { SymbolKind::Data };
        self.object.symbols[index] =
            Symbol { kind, binding, section: Some(section), offset: start as u64, size, name: name.to_owned() };
    }

    /// Outside HSA, LLVM's objects keep each addend in its instruction, and their loaders look there. For a local
    /// symbol it counts from the start of the section.
    fn put_addends_in_code(&mut self) {
        let mut relocations = std::mem::take(&mut self.object.sections[TEXT].relocations);
        for relocation in &mut relocations {
            let Symbol { binding, section, offset, .. } = self.object.symbols[relocation.symbol];
            if let (Binding::Local, Some(section)) = (binding, section) {
                let name = self.object.sections[section].name.clone();
                self.define(&name, section, 0, Binding::Local);
                (relocation.symbol, relocation.addend) = (self.symbol(&name), relocation.addend + offset as i64);
            }
            let field = &mut self.object.sections[TEXT].bytes[relocation.offset as usize..][..4];
            field.copy_from_slice(&(relocation.addend as i32).to_le_bytes());
        }
        self.object.sections[TEXT].relocations = relocations;
    }

    fn relocate(&mut self, section: usize, offset: usize, name: &str, kind: u32, addend: i64) {
        let symbol = self.symbol(name);
        self.object.sections[section].relocations.push(Relocation { offset: offset as u64, symbol, kind, addend });
    }
}

fn apply(kind: u32, target: Option<u64>, place: u64, bytes: &mut [u8]) -> Fixup {
    let distance = target.map(|target| target.wrapping_sub(place).to_le_bytes());
    let field = match (kind, &distance) {
        (R_ABS64, None) => return Fixup::LookUp(R_ABS64),
        (R_ABS64, Some(_)) => return Fixup::Rebase(R_RELATIVE64),
        (R_REL64, Some(distance)) => &distance[..],
        (R_REL32_LO, Some(distance)) => &distance[..4],
        (R_REL32_HI, Some(distance)) => &distance[4..],
        _ => return Fixup::Impossible,
    };
    bytes[..field.len()].copy_from_slice(field);
    Fixup::Applied
}

impl Program {
    fn header(&self) -> Object {
        let target = &self.target;
        let processor = self.target.processor;
        // HSA has two bits for each setting: either way, off, or on. The others have one.
        let setting = |on: Option<bool>| on.map_or(1, |on| 2 + u32::from(on));
        let (xnack, sramecc) = match target.abi {
            Abi::Hsa => (setting(target.xnack) << 8, setting(target.sramecc) << 10),
            _ => (u32::from(target.replays_accesses()) << 8, u32::from(target.sramecc != Some(false)) << 9),
        };
        let (os_abi, abi_version) = match target.abi {
            Abi::Hsa => (64, target.version as u8 - 2),
            Abi::Mesa => (66, 0),
            Abi::Bare => (0, 0),
        };
        let generic_version = u32::from(target.abi == Abi::Hsa) << 24;
        let optional = [(Traits::XNACK, xnack), (Traits::SRAMECC, sramecc), (Traits::GENERIC, generic_version)];
        let present = optional.into_iter().filter(|&(traits, _)| processor.is(traits));
        let flags = present.fold(u32::from(processor.machine), |flags, (_, bits)| flags | bits);
        let sections =
            [(".text", SectionKind::Code), (".rodata", SectionKind::ReadOnly), (".data", SectionKind::Writable)];
        let sections = sections.map(|(name, kind)| Section::new(name, kind, 4, Vec::new())).into();
        Object { machine: EM_AMDGPU, os_abi, abi_version, flags, sections, ..Object::default() }
    }

    fn object(&self) -> Object {
        let mut builder = Builder { object: self.header(), symbols: FxHashMap::default() };
        let binding = |linkage| match linkage {
            Linkage::Exported => Binding::Protected,
            Linkage::Weak => Binding::Weak,
            Linkage::Internal => Binding::Local,
        };
        for function in &self.functions {
            let start = builder.align(TEXT, function.alignment(), S_NOP);
            builder.words(TEXT, function.mesa_header(&self.target).as_ref().map_or(&[], |header| header));
            for line in &function.listing.lines {
                let text = &mut builder.object.sections[TEXT].bytes;
                line.inst.encode(self.target.isa, text);
                if let (Reference::Symbol(index, part), literal) = (line.reference, text.len() - 4) {
                    let (kind, addend) = match part {
                        Part::RelativeLow(distance) => (R_REL32_LO, distance.into()),
                        Part::RelativeHigh(distance) => (R_REL32_HI, distance.into()),
                        Part::Absolute => (R_ABS32, 0),
                    };
                    builder.relocate(TEXT, literal, &function.symbols[index as usize], kind, addend);
                }
            }
            builder.define(&function.name, TEXT, start, binding(function.entry.linkage));
        }
        if let Some(Padding { filler, align, dwords }) = self.code_padding() {
            builder.align(TEXT, align, filler);
            builder.words(TEXT, &vec![filler; dwords]);
        }
        for kernel in self.hsa_kernels() {
            let start = builder.align(RODATA, 64, 0);
            builder.words(RODATA, &kernel.descriptor(&self.target));
            builder.relocate(RODATA, start + 16, &kernel.name, R_REL64, 16);
            builder.define(&format!("{}.kd", kernel.name), RODATA, start, binding(kernel.entry.linkage));
        }
        for variable in &self.variables {
            let section = if variable.read_only { RODATA } else { DATA };
            let start = builder.align(section, variable.align as usize, 0);
            builder.object.sections[section].bytes.extend(&variable.bytes);
            for (offset, target, addend) in &variable.pointers {
                builder.relocate(section, start + *offset as usize, target, R_ABS64, *addend);
            }
            builder.define(
                &variable.name,
                section,
                start,
                if variable.exported { Binding::Protected } else { Binding::Local },
            );
        }
        if self.target.abi != Abi::Hsa {
            builder.put_addends_in_code();
        }
        let configuration: Vec<u8> = self.configuration().into_iter().flatten().flat_map(u32::to_le_bytes).collect();
        if !configuration.is_empty() {
            builder.object.add_section(Section::new(".AMDGPU.config", SectionKind::Unloaded, 4, configuration));
        }
        if let Some(metadata) = self.metadata() {
            let mut bytes = Vec::new();
            metadata.pack(&mut bytes);
            builder.object.add_section(Section::note("AMDGPU", NT_AMDGPU_METADATA, &bytes));
        }
        builder.object
    }

    pub fn relocatable(&self) -> Vec<u8> {
        self.object().relocatable()
    }

    /// What the ABI's driver takes: a shared object for HSA, and a relocatable one for the others.
    pub fn loadable(&self) -> Result<Vec<u8>> {
        if self.target.abi != Abi::Hsa {
            return Ok(self.relocatable());
        }
        self.object().shared(&Linker { page_size: 4096, apply, needed: &[], name: None })
    }
}
