//! Links one object into a shared object with three segments: read-only, code and writable.

use lanewise_base::{Diagnostic, Result};

use crate::writer::{self, ALLOC, Header, Segment, WRITE, Writer};
use crate::{Object, SectionKind};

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

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const PT_NOTE: u32 = 4;
const PT_PHDR: u32 = 6;
const PT_GNU_STACK: u32 = 0x6474_e551;
const DT_NEEDED: u64 = 1;
const DT_SONAME: u64 = 14;
const READABLE: u32 = 4;
const WRITABLE: u32 = 6;
const EXECUTABLE: u32 = 5;

fn sysv_hash(name: &str) -> u32 {
    name.bytes().fold(0, |hash: u32, byte| {
        let hash = (hash << 4).wrapping_add(byte.into());
        (hash ^ hash >> 24 & 0xf0) & 0x0fff_ffff
    })
}

impl Object {
    fn hash_table(&self, index: &[u32], count: usize) -> Vec<u8> {
        let (mut buckets, mut chains) = (vec![0; count], vec![0; count]);
        for (symbol, &entry) in self.symbols.iter().zip(index).filter(|(_, entry)| **entry != 0) {
            chains[entry as usize] = std::mem::replace(&mut buckets[sysv_hash(&symbol.name) as usize % count], entry);
        }
        [count as u32; 2].into_iter().chain(buckets).chain(chains).flat_map(u32::to_le_bytes).collect()
    }

    /// Only writable sections may need the loader's help.
    pub fn shared(&self, linker: &Linker) -> Result<Vec<u8>> {
        let of_kind = |kind| self.sections.iter().enumerate().filter(move |(_, section)| section.kind == kind);
        let segment_count = 6 + of_kind(SectionKind::Note).count();
        let mut writer = Writer::new(segment_count);
        let mut placed = vec![(0, 0); self.sections.len()];
        let mut exported = self.symbol_table(false, &placed);
        let names =
            linker.needed.iter().map(|&name| (DT_NEEDED, name)).chain(linker.name.map(|name| (DT_SONAME, name)));
        let names: Vec<_> = names.map(|(tag, name)| [tag, exported.strings.add(name).into()]).collect();
        let mut place = |kind, writer: &mut Writer| {
            for (number, section) in of_kind(kind) {
                let index = writer.section(section.header(), &section.bytes);
                placed[number] = (index, writer.offsets[index as usize] as u64 + writer.slide.unwrap_or(0));
            }
        };
        let loaded =
            |name, kind, entry_size, link| Header { flags: ALLOC, ..Header::table(name, kind, entry_size, link) };

        writer.slide = Some(0);
        place(SectionKind::Note, &mut writer);
        let strings = writer.section(loaded(".dynstr", writer::SHT_STRTAB, 0, 0), &exported.strings.0);
        let header = Header { info: 1, ..loaded(".dynsym", writer::SHT_DYNSYM, 24, strings) };
        let symbols = writer.section(header, &exported.entries);
        let hash_table = self.hash_table(&exported.index, exported.entries.len() / 24);
        let hash = writer.section(loaded(".hash", writer::SHT_HASH, 4, symbols), &hash_table);
        // An entry that stays unused is R_*_NONE.
        let room = 24 * of_kind(SectionKind::Writable).map(|(_, section)| section.relocations.len()).sum::<usize>();
        let relocations = writer.section(loaded(".rela.dyn", writer::SHT_RELA, 24, symbols), &vec![0; room]);
        place(SectionKind::ReadOnly, &mut writer);

        // Each segment's addresses lie a page further from its file offsets, so no two share a page.
        let read_only_end = writer.file.len() as u64;
        let page = self.sections.iter().map(|section| section.align).fold(linker.page_size, u64::max);
        writer.slide = Some(page);
        place(SectionKind::Code, &mut writer);
        let code_end = writer.file.len() as u64;
        writer.slide = Some(2 * page);
        let address = |section: u32| writer.offsets[section as usize] as u64;
        let tables = [[4, address(hash)], [5, address(strings)], [6, address(symbols)], [11, 24]];
        let relocation_tags = [[7, address(relocations)], [8, room as u64], [9, 24]].into_iter().filter(|_| room > 0);
        let last = [[10, exported.strings.0.len() as u64], [0, 0]];
        let tags = names.into_iter().chain(tables).chain(relocation_tags).chain(last);
        let tags: Vec<u8> = tags.flatten().flat_map(u64::to_le_bytes).collect();
        let header = Header { flags: ALLOC | WRITE, ..loaded(".dynamic", writer::SHT_DYNAMIC, 16, strings) };
        let dynamic = writer.section(header, &tags);
        place(SectionKind::Writable, &mut writer);
        let writable_end = writer.file.len() as u64;
        writer.slide = None;
        place(SectionKind::Unloaded, &mut writer);

        let for_loader = self.relocate(linker, &placed, &exported.index, &mut writer)?;
        writer.fill(relocations, &for_loader);
        writer.fill(symbols, &self.symbol_table(false, &placed).entries);
        Object::write_symbols(&self.symbol_table(true, &placed), &mut writer);

        let segment = |kind, permissions, offset: u64, end: u64, slide: u64, align| Segment {
            kind,
            permissions,
            offset,
            address: offset + slide,
            size: end - offset,
            align,
        };
        let dynamic = writer.offsets[dynamic as usize] as u64;
        let mut segments = vec![
            segment(PT_PHDR, READABLE, 64, 64 + 56 * segment_count as u64, 0, 8),
            segment(PT_LOAD, READABLE, 0, read_only_end, 0, page),
            segment(PT_LOAD, EXECUTABLE, read_only_end, code_end, page, page),
            segment(PT_LOAD, WRITABLE, code_end, writable_end, 2 * page, page),
            segment(PT_DYNAMIC, WRITABLE, dynamic, dynamic + tags.len() as u64, 2 * page, 8),
            segment(PT_GNU_STACK, WRITABLE, 0, 0, 0, 0),
        ];
        for (number, note) in of_kind(SectionKind::Note) {
            let start = placed[number].1;
            segments.push(segment(PT_NOTE, READABLE, start, start + note.bytes.len() as u64, 0, 4));
        }
        Ok(writer.finish(self, writer::ET_DYN, &segments))
    }

    /// Applies what can be applied now, and returns the dynamic relocations for the rest.
    fn relocate(
        &self,
        linker: &Linker,
        placed: &[(u32, u64)],
        exported: &[u32],
        writer: &mut Writer,
    ) -> Result<Vec<u8>> {
        let mut for_loader = Vec::new();
        for (section, &(index, address)) in self.sections.iter().zip(placed) {
            for relocation in &section.relocations {
                let symbol = &self.symbols[relocation.symbol];
                let target =
                    symbol.section.map(|x| (placed[x].1 + symbol.offset).wrapping_add_signed(relocation.addend));
                let place = address + relocation.offset;
                let bytes = &mut writer.file[writer.offsets[index as usize] + relocation.offset as usize..];
                let writable = section.kind == SectionKind::Writable;
                for_loader.extend(match ((linker.apply)(relocation.kind, target, place, bytes), target) {
                    (Fixup::Applied, _) => continue,
                    (Fixup::Rebase(kind), Some(target)) if writable => {
                        writer::relocation(place, 0, kind, target as i64)
                    }
                    (Fixup::LookUp(kind), _) if writable => {
                        writer::relocation(place, exported[relocation.symbol], kind, relocation.addend)
                    }
                    (_, None) => return Err(Diagnostic::invalid(format!("`{}` is used but not defined", symbol.name))),
                    _ => {
                        let what = format!("the address of `{}` in section {}", symbol.name, section.name);
                        return Err(Diagnostic::unsupported(what));
                    }
                });
            }
        }
        Ok(for_loader)
    }
}
