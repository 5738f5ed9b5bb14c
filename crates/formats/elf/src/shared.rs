//! Links one object into a shared object with three segments: read-only, code and writable.

use std::ops::Range;

use lanewise_base::{Diagnostic, Result};
use object::elf::{self, DynamicTag, ProgramFlags, ProgramType};
use object::write::elf::{ProgramHeader, Rel, SectionHeader};

use crate::symbols::{Listed, SymbolTable};
use crate::writer::{Place, Writer, table_header};
use crate::{Object, Relocation, Section, SectionKind};

/// What became of a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixup {
    Applied,
    /// The loader adds its base to the target, by a dynamic relocation of this kind.
    Rebase(u32),
    /// The loader looks the symbol up, by a dynamic relocation of this kind.
    LookUp(u32),
    Impossible,
}

/// What linking must know of a machine.
pub struct Linker<'a> {
    pub page_size: u64,
    /// Takes a relocation's kind, its symbol plus addend (none if undefined), its own address and the bytes from there.
    pub apply: fn(u32, Option<u64>, u64, &mut [u8]) -> Fixup,
    /// The libraries that define the undefined symbols.
    pub needed: &'a [&'a str],
    /// What those that link with it will ask the loader for.
    pub name: Option<&'a str>,
}

/// The segments' headers, the three loaded segments, the dynamic section and the stack. Each note adds one.
const FIXED_SEGMENTS: usize = 6;

/// The tables that the loader reads. The symbols and relocations are placeholders until every section has its address.
struct LoaderTables {
    strings: Place,
    symbols: Place,
    relocations: Place,
    /// The entry of each of the object's symbols.
    symbol_index: Vec<u32>,
    /// The entries of the dynamic section.
    tags: Vec<(DynamicTag, u64)>,
}

impl Object {
    /// Only writable sections may need the loader's help.
    pub fn shared(&self, linker: &Linker) -> Result<Vec<u8>> {
        let segment_count = FIXED_SEGMENTS + self.sections_of(SectionKind::Note).count();
        let mut writer = Writer::new(self, segment_count);
        let headers = writer.encoder.file_header_size()..writer.end();
        let mut places = vec![Place::default(); self.sections.len()];
        // Each segment's addresses lie a page further from its file offsets, so no two share a page.
        let page = self.sections.iter().map(|section| section.align).fold(linker.page_size, u64::max);

        writer.slide = Some(0);
        self.write_sections(SectionKind::Note, &mut places, &mut writer);
        let tables = self.write_loader_tables(linker, &places, &mut writer);
        self.write_sections(SectionKind::ReadOnly, &mut places, &mut writer);
        let read_only = 0..writer.end();

        writer.slide = Some(page);
        self.write_sections(SectionKind::Code, &mut places, &mut writer);
        let code = read_only.end..writer.end();

        writer.slide = Some(2 * page);
        let dynamic = write_dynamic_section(&tables, &mut writer).offset..writer.end();
        self.write_sections(SectionKind::Writable, &mut places, &mut writer);
        let writable = code.end..writer.end();

        writer.slide = None;
        self.write_sections(SectionKind::Unloaded, &mut places, &mut writer);
        let for_loader = self.relocate(linker, &places, &tables.symbol_index, &mut writer)?;
        writer.fill(tables.relocations, &writer.relocation_table(for_loader));
        writer.fill(tables.symbols, &SymbolTable::new(self, Listed::Exported, &places, &writer).entries);
        SymbolTable::new(self, Listed::All, &places, &writer).write(&mut writer);

        let mut segments = vec![
            segment(elf::PT_PHDR, elf::PF_R, headers, 0, 8),
            segment(elf::PT_LOAD, elf::PF_R, read_only, 0, page),
            segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, code, page, page),
            segment(elf::PT_LOAD, elf::PF_R | elf::PF_W, writable, 2 * page, page),
            segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, dynamic, 2 * page, 8),
            segment(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0..0, 0, 0),
        ];
        for (number, note) in self.sections_of(SectionKind::Note) {
            let start = places[number].offset;
            segments.push(segment(elf::PT_NOTE, elf::PF_R, start..start + note.bytes.len() as u64, 0, 4));
        }
        Ok(writer.finish(self, elf::ET_DYN, &segments))
    }

    fn sections_of(&self, kind: SectionKind) -> impl Iterator<Item = (usize, &Section)> {
        self.sections.iter().enumerate().filter(move |(_, section)| section.kind == kind)
    }

    fn write_sections(&self, kind: SectionKind, places: &mut [Place], writer: &mut Writer) {
        for (number, section) in self.sections_of(kind) {
            places[number] = section.write(writer);
        }
    }

    fn write_loader_tables(&self, linker: &Linker, places: &[Place], writer: &mut Writer) -> LoaderTables {
        let mut exported = SymbolTable::new(self, Listed::Exported, places, writer);
        let mut tags = Vec::new();
        for name in linker.needed {
            tags.push((elf::DT_NEEDED, exported.strings.add(name).into()));
        }
        if let Some(name) = linker.name {
            tags.push((elf::DT_SONAME, exported.strings.add(name).into()));
        }

        let loaded = |header| SectionHeader { sh_flags: elf::SHF_ALLOC, ..header };
        let strings = writer.section(".dynstr", loaded(table_header(elf::SHT_STRTAB, 0, 0)), &exported.strings.0);
        let header = exported.header(elf::SHT_DYNSYM, strings, writer);
        let symbols = writer.section(".dynsym", loaded(header), &exported.entries);
        let header = table_header(elf::SHT_HASH, 4, symbols.index);
        let hash = writer.section(".hash", loaded(header), &exported.hash_table(writer));
        tags.extend([
            (elf::DT_HASH, hash.address),
            (elf::DT_STRTAB, strings.address),
            (elf::DT_SYMTAB, symbols.address),
            (elf::DT_SYMENT, writer.encoder.sym_size()),
        ]);

        // An entry that stays unused is R_*_NONE.
        let most: usize = self.sections_of(SectionKind::Writable).map(|(_, section)| section.relocations.len()).sum();
        let (prefix, header) = writer.relocation_header(symbols.index);
        let entry_size = header.sh_entsize;
        let room = most as u64 * entry_size;
        let relocations = writer.section(&format!("{prefix}.dyn"), loaded(header), &vec![0; room as usize]);
        if room > 0 {
            let names = if writer.has_addends {
                [elf::DT_RELA, elf::DT_RELASZ, elf::DT_RELAENT]
            } else {
                [elf::DT_REL, elf::DT_RELSZ, elf::DT_RELENT]
            };
            tags.extend(names.into_iter().zip([relocations.address, room, entry_size]));
        }
        tags.extend([(elf::DT_STRSZ, exported.strings.0.len() as u64), (elf::DT_NULL, 0)]);
        LoaderTables { strings, symbols, relocations, symbol_index: exported.index, tags }
    }

    /// Applies what can be applied now, and returns the dynamic relocations for the rest.
    fn relocate(&self, linker: &Linker, places: &[Place], exported: &[u32], writer: &mut Writer) -> Result<Vec<Rel>> {
        let mut for_loader = Vec::new();
        for (section, &place) in self.sections.iter().zip(places) {
            let is_writable = section.kind == SectionKind::Writable;
            for &Relocation { offset, symbol: number, kind, addend } in &section.relocations {
                let symbol = &self.symbols[number];
                let symbol_address = symbol.section.map(|home| places[home].address + symbol.offset);
                let target = symbol_address.map(|address| address.wrapping_add_signed(addend));
                let address = place.address + offset;
                let fixup = (linker.apply)(kind, target, address, writer.bytes_at(place, offset));
                let (kind, r_sym, r_addend) = match (fixup, target) {
                    (Fixup::Applied, _) => continue,
                    (Fixup::Rebase(kind), Some(target)) if is_writable => (kind, 0, target as i64),
                    (Fixup::LookUp(kind), _) if is_writable => (kind, exported[number], addend),
                    (_, None) => return Err(Diagnostic::invalid(format!("`{}` is used but not defined", symbol.name))),
                    _ => {
                        let what = format!("the address of `{}` in section {}", symbol.name, section.name);
                        return Err(Diagnostic::unsupported(what));
                    }
                };
                writer.keep_addend(place, offset, r_addend);
                for_loader.push(Rel { r_offset: address, r_sym, r_type: elf::RelocationType(kind), r_addend });
            }
        }
        Ok(for_loader)
    }
}

fn write_dynamic_section(tables: &LoaderTables, writer: &mut Writer) -> Place {
    let mut entries = Vec::new();
    for &(tag, value) in &tables.tags {
        writer.encoder.dynamic(&mut entries, tag, value).expect("every value fits an address");
    }
    let header = table_header(elf::SHT_DYNAMIC, writer.encoder.dyn_size(), tables.strings.index);
    writer.section(".dynamic", SectionHeader { sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE, ..header }, &entries)
}

/// `slide` is the address minus the file offset.
fn segment(kind: ProgramType, permissions: ProgramFlags, bytes: Range<u64>, slide: u64, align: u64) -> ProgramHeader {
    let size = bytes.end - bytes.start;
    ProgramHeader {
        p_type: kind,
        p_flags: permissions,
        p_offset: bytes.start,
        p_vaddr: bytes.start + slide,
        p_paddr: bytes.start + slide,
        p_filesz: size,
        p_memsz: size,
        p_align: align,
    }
}
