//! Symbol tables.

use object::elf;
use object::write::elf::{SectionHeader, Sym};

use crate::writer::{Place, Strings, Writer, table_header};
use crate::{Binding, Object, Symbol, SymbolKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    All,
    /// Those that are not local.
    Exported,
}

/// A symbol table and its strings, local symbols first.
pub struct SymbolTable {
    pub entries: Vec<u8>,
    pub strings: Strings,
    /// The entry of each of the object's symbols, or 0 if it has none.
    pub index: Vec<u32>,
    /// The hash of each entry's name; none for the null entry.
    hashes: Vec<Option<u32>>,
    first_global: u32,
}

impl SymbolTable {
    /// `places` has one for each of the object's sections.
    pub fn new(object: &Object, listed: Listed, places: &[Place], writer: &Writer) -> SymbolTable {
        let (mut locals, globals): (Vec<_>, Vec<_>) =
            object.symbols.iter().enumerate().partition(|(_, symbol)| symbol.binding == Binding::Local);
        if listed == Listed::Exported {
            locals.clear();
        }
        let mut table = SymbolTable {
            entries: Vec::new(),
            strings: Strings::new(),
            index: vec![0; object.symbols.len()],
            hashes: vec![None],
            first_global: 1 + locals.len() as u32,
        };
        writer.encoder.null_symbol(&mut table.entries);
        for (entry, (number, symbol)) in (1..).zip(locals.into_iter().chain(globals)) {
            let name = table.strings.add(&symbol.name);
            writer.encoder.symbol(&mut table.entries, &record(symbol, name, places));
            table.index[number] = entry;
            table.hashes.push(Some(elf::hash(symbol.name.as_bytes())));
        }
        table
    }

    /// With a bucket for each entry.
    pub fn hash_table(&self, writer: &Writer) -> Vec<u8> {
        let count = self.hashes.len() as u32;
        let mut bytes = Vec::new();
        writer.encoder.hash_table(&mut bytes, count, count, |entry| self.hashes[entry as usize]);
        bytes
    }

    pub fn header(&self, kind: elf::SectionType, strings: Place, writer: &Writer) -> SectionHeader {
        SectionHeader { sh_info: self.first_global, ..table_header(kind, writer.encoder.sym_size(), strings.index) }
    }

    /// Appends `.strtab` and `.symtab`, and returns the latter.
    pub fn write(&self, writer: &mut Writer) -> Place {
        let strings = writer.section(".strtab", table_header(elf::SHT_STRTAB, 0, 0), &self.strings.0);
        writer.section(".symtab", self.header(elf::SHT_SYMTAB, strings, writer), &self.entries)
    }
}

fn record(symbol: &Symbol, name: u32, places: &[Place]) -> Sym {
    let binding = match symbol.binding {
        Binding::Local => elf::STB_LOCAL,
        Binding::Global | Binding::Protected => elf::STB_GLOBAL,
        Binding::Weak => elf::STB_WEAK,
    };
    let kind = match symbol.kind {
        SymbolKind::Untyped => elf::STT_NOTYPE,
        SymbolKind::Data => elf::STT_OBJECT,
        SymbolKind::Function => elf::STT_FUNC,
    };
    let visibility = if symbol.binding == Binding::Protected { elf::STV_PROTECTED } else { elf::STV_DEFAULT };
    let place = symbol.section.map(|section| places[section]);
    Sym {
        section: place.map(|place| place.index),
        st_name: name,
        st_info: elf::SymbolInfo::new(binding, kind),
        st_other: elf::SymbolOther(0).with_visibility(visibility),
        st_shndx: elf::SHN_UNDEF,
        st_value: place.map_or(0, |place| place.address) + symbol.offset,
        st_size: symbol.size,
    }
}
