//! Writes little-endian ELF for any machine: relocatable objects, and shared objects without a linker.
//! Internal to Lanewise: no stable interface.
//!
//! The `object` crate encodes the headers, symbols, relocations, dynamic entries and hash table. This crate decides
//! where they go, which `object` leaves to the writer of a shared object, and applies relocations.
#![forbid(unsafe_code)]

mod shared;
mod symbols;
mod writer;

use object::elf;
use object::write::elf::{Rel, SectionHeader};
pub use shared::{Fixup, Linker};
use symbols::{Listed, SymbolTable};
use writer::{Place, Writer};

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub class: Class,
    pub machine: u16,
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    /// Its relocations have no addends: those are added to the 32 bits that they change.
    Elf32,
    #[default]
    Elf64,
}

/// In the order of a shared object's addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    Note,
    ReadOnly,
    Code,
    Writable,
    /// Kept in the file, but not loaded.
    Unloaded,
}

#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub kind: SectionKind,
    pub align: u64,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    /// Indexes [`Object::symbols`].
    pub symbol: usize,
    /// The machine's own `R_*` number.
    pub kind: u32,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local,
    Global,
    /// Exported, but never replaced by another object's definition.
    Protected,
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Untyped,
    Data,
    Function,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub binding: Binding,
    /// Indexes [`Object::sections`]; none for a symbol that is defined elsewhere.
    pub section: Option<usize>,
    pub offset: u64,
    pub size: u64,
}

impl Section {
    pub fn new(name: &str, kind: SectionKind, align: u64, bytes: Vec<u8>) -> Section {
        Section { name: name.to_owned(), kind, align, bytes, relocations: Vec::new() }
    }

    /// A `.note` section that holds one note.
    pub fn note(owner: &str, kind: u32, contents: &[u8]) -> Section {
        let mut bytes = [owner.len() as u32 + 1, contents.len() as u32, kind].map(u32::to_le_bytes).concat();
        bytes.extend_from_slice(owner.as_bytes());
        bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
        bytes.extend_from_slice(contents);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        Section::new(".note", SectionKind::Note, 4, bytes)
    }

    fn write(&self, writer: &mut Writer) -> Place {
        let kind = if self.kind == SectionKind::Note { elf::SHT_NOTE } else { elf::SHT_PROGBITS };
        let flags = match self.kind {
            SectionKind::Note | SectionKind::ReadOnly => elf::SHF_ALLOC,
            SectionKind::Code => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            SectionKind::Writable => elf::SHF_ALLOC | elf::SHF_WRITE,
            SectionKind::Unloaded => elf::SectionFlags(0),
        };
        let header = SectionHeader { sh_type: kind, sh_flags: flags, sh_addralign: self.align, ..Default::default() };
        writer.section(&self.name, header, &self.bytes)
    }
}

impl Symbol {
    pub fn undefined(name: &str) -> Symbol {
        let name = name.to_owned();
        Symbol { name, kind: SymbolKind::Untyped, binding: Binding::Global, section: None, offset: 0, size: 0 }
    }
}

impl Object {
    pub fn add_section(&mut self, section: Section) -> usize {
        self.sections.push(section);
        self.sections.len() - 1
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> usize {
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }

    /// An object file for a linker.
    pub fn relocatable(&self) -> Vec<u8> {
        let mut writer = Writer::new(self, 0);
        let places: Vec<Place> = self.sections.iter().map(|section| section.write(&mut writer)).collect();
        let table = SymbolTable::new(self, Listed::All, &places, &writer);
        let symbols = table.write(&mut writer);
        for (section, place) in self.sections.iter().zip(&places) {
            if section.relocations.is_empty() {
                continue;
            }
            section.relocations.iter().for_each(|own| writer.keep_addend(*place, own.offset, own.addend));
            let entries = writer.relocation_table(section.relocations.iter().map(|relocation| Rel {
                r_offset: relocation.offset,
                r_sym: table.index[relocation.symbol],
                r_type: elf::RelocationType(relocation.kind),
                r_addend: relocation.addend,
            }));
            let (prefix, header) = writer.relocation_header(symbols.index);
            let header = SectionHeader { sh_info: place.index, sh_flags: elf::SHF_INFO_LINK, ..header };
            writer.section(&format!("{prefix}{}", section.name), header, &entries);
        }
        writer.finish(self, elf::ET_REL, &[])
    }
}

#[cfg(test)]
mod tests {
    use object::{Object as _, ObjectSection, ObjectSegment, ObjectSymbol};

    use super::*;

    const ABSOLUTE: u32 = 1;
    const RELATIVE_TO_PLACE: u32 = 2;

    fn sample() -> Object {
        let mut object = Object { machine: 62, ..Object::default() };
        let data = object.add_section(Section::new(".data", SectionKind::Writable, 8, vec![0; 16]));
        let text = object.add_section(Section::new(".text", SectionKind::Code, 64, vec![0x90; 12]));
        let defined = |name, section, binding| Symbol { section: Some(section), binding, ..Symbol::undefined(name) };
        let entry = object.add_symbol(Symbol { offset: 4, ..defined("entry", text, Binding::Global) });
        let table = object.add_symbol(defined("table", data, Binding::Local));
        object.sections[text].relocations.push(Relocation { offset: 8, symbol: table, kind: 2, addend: -4 });
        object.sections[data].relocations.push(Relocation { offset: 8, symbol: entry, kind: ABSOLUTE, addend: 0 });
        object
    }

    fn apply(kind: u32, target: Option<u64>, place: u64, bytes: &mut [u8]) -> Fixup {
        match (kind, target) {
            (ABSOLUTE, Some(_)) => Fixup::Rebase(8),
            (RELATIVE_TO_PLACE, Some(target)) => {
                bytes[..4].copy_from_slice(&(target.wrapping_sub(place) as u32).to_le_bytes());
                Fixup::Applied
            }
            _ => Fixup::Impossible,
        }
    }

    const LINKER: Linker = Linker { page_size: 0x4000, apply, needed: &[], name: None };

    #[test]
    fn an_object_keeps_its_relocations() {
        let bytes = sample().relocatable();
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
        let (offset, relocation) = file.section_by_name(".text").unwrap().relocations().next().unwrap();
        let table = object::RelocationTarget::Symbol(file.symbol_by_name("table").unwrap().index());
        assert_eq!((offset, relocation.addend(), relocation.target()), (8, -4, table));
    }

    #[test]
    fn a_shared_object_is_linked() {
        let bytes = sample().shared(&LINKER).unwrap();
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
        let [text, data] = [".text", ".data"].map(|name| file.section_by_name(name).unwrap());
        assert_eq!(text.data().unwrap()[8..], ((data.address() - 4 - (text.address() + 8)) as u32).to_le_bytes());
        let exported: Vec<_> = file.dynamic_symbols().map(|x| (x.name().unwrap(), x.address())).collect();
        assert_eq!(exported, [("entry", text.address() + 4)]);
        let rebased: Vec<_> = file.dynamic_relocations().unwrap().map(|(at, x)| (at, x.addend() as u64)).collect();
        assert_eq!(rebased, [(data.address() + 8, text.address() + 4)]);
        assert!(file.segments().all(|x| x.address() % 0x4000 == x.file_range().0 % 0x4000));
    }

    #[test]
    fn a_32_bit_file_keeps_addends_in_place() {
        let object = Object { class: Class::Elf32, machine: 40, ..sample() };
        let bytes = object.relocatable();
        let file = object::read::elf::ElfFile32::<object::LittleEndian>::parse(&*bytes).unwrap();
        let text = file.section_by_name(".text").unwrap();
        assert!(text.relocations().next().unwrap().1.has_implicit_addend());
        assert_eq!(text.data().unwrap()[8..], (0x9090_9090u32 - 4).to_le_bytes());

        let bytes = object.shared(&LINKER).unwrap();
        let file = object::read::elf::ElfFile32::<object::LittleEndian>::parse(&*bytes).unwrap();
        let [text, data] = [".text", ".data"].map(|name| file.section_by_name(name).unwrap());
        assert_eq!(file.dynamic_relocations().unwrap().map(|(at, _)| at).collect::<Vec<_>>(), [data.address() + 8]);
        assert_eq!(data.data().unwrap()[8..], (text.address() + 4).to_le_bytes());
    }

    #[test]
    fn an_undefined_symbol_is_named() {
        let mut object = sample();
        object.symbols[1] = Symbol::undefined("table");
        assert!(object.shared(&LINKER).unwrap_err().message().contains("`table`"));
    }
}
