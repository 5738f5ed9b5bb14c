//! The file's skeleton: headers, and sections laid one after another.

use object::LittleEndian;
use object::elf::{self, FileType, SectionType};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, Rel, SectionHeader};

use crate::{Class, Object};

pub struct Strings(pub Vec<u8>);

impl Strings {
    pub fn new() -> Strings {
        Strings(vec![0])
    }

    pub fn add(&mut self, text: &str) -> u32 {
        let start = self.0.len() as u32;
        self.0.extend(text.bytes().chain([0]));
        start
    }
}

/// The header of a section of equal entries, which refer to the section `link`.
pub fn table_header(kind: SectionType, entry_size: u64, link: u32) -> SectionHeader {
    let align = 1 << entry_size.max(1).trailing_zeros().min(3);
    SectionHeader { sh_type: kind, sh_link: link, sh_entsize: entry_size, sh_addralign: align, ..Default::default() }
}

/// Where a section went.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Of its header.
    pub index: u32,
    pub offset: u64,
    pub address: u64,
}

pub struct Writer {
    pub encoder: Encoder<LittleEndian>,
    /// Address minus file offset for the sections to come; none for those that are not loaded.
    pub slide: Option<u64>,
    pub has_addends: bool,
    file: Vec<u8>,
    /// All but the null one.
    headers: Vec<SectionHeader>,
    names: Strings,
}

impl Writer {
    /// Leaves room for the file's header and this many segments' headers.
    pub fn new(object: &Object, segments: usize) -> Writer {
        let has_addends = object.class == Class::Elf64;
        let encoder = Encoder::new(LittleEndian, object.class == Class::Elf64, elf::Machine(object.machine));
        let room = encoder.file_header_size() + segments as u64 * encoder.program_header_size();
        Writer {
            encoder,
            slide: None,
            has_addends,
            file: vec![0; room as usize],
            headers: Vec::new(),
            names: Strings::new(),
        }
    }

    pub fn end(&self) -> u64 {
        self.file.len() as u64
    }

    /// Appends a section, and fills in its header's name, place and size.
    pub fn section(&mut self, name: &str, header: SectionHeader, bytes: &[u8]) -> Place {
        let offset = self.align(header.sh_addralign.max(1));
        let address = self.slide.map_or(0, |slide| offset + slide);
        self.file.extend_from_slice(bytes);
        self.headers.push(SectionHeader {
            sh_name: self.names.add(name),
            sh_addr: address,
            sh_offset: offset,
            sh_size: bytes.len() as u64,
            ..header
        });
        Place { index: self.headers.len() as u32, offset, address }
    }

    fn align(&mut self, align: u64) -> u64 {
        let offset = self.end().next_multiple_of(align);
        self.file.resize(offset as usize, 0);
        offset
    }

    /// The file's bytes from an offset in a section on.
    pub fn bytes_at(&mut self, section: Place, offset: u64) -> &mut [u8] {
        &mut self.file[(section.offset + offset) as usize..]
    }

    /// Overwrites the start of a section that was written as a placeholder.
    pub fn fill(&mut self, section: Place, bytes: &[u8]) {
        self.bytes_at(section, 0)[..bytes.len()].copy_from_slice(bytes);
    }

    /// What the name of a table of relocations starts with, and its header.
    pub fn relocation_header(&self, symbols: u32) -> (&'static str, SectionHeader) {
        let (prefix, kind) = if self.has_addends { (".rela", elf::SHT_RELA) } else { (".rel", elf::SHT_REL) };
        (prefix, table_header(kind, self.encoder.rel_size(self.has_addends), symbols))
    }

    /// Puts a relocation's addend in its place, if the table has no room for it.
    pub fn keep_addend(&mut self, section: Place, offset: u64, addend: i64) {
        if !self.has_addends {
            let word: &mut [u8; 4] =
                self.bytes_at(section, offset).first_chunk_mut().expect("a relocation changes a word");
            *word = i32::from_le_bytes(*word).wrapping_add(addend as i32).to_le_bytes();
        }
    }

    pub fn relocation_table(&self, relocations: impl IntoIterator<Item = Rel>) -> Vec<u8> {
        let mut table = Vec::new();
        for relocation in relocations {
            self.encoder.relocation(&mut table, self.has_addends, &relocation);
        }
        table
    }

    pub fn finish(mut self, object: &Object, kind: FileType, segments: &[ProgramHeader]) -> Vec<u8> {
        // The table of section names holds its own name too.
        let names = [&self.names.0[..], b".shstrtab\0"].concat();
        let names = self.section(".shstrtab", table_header(elf::SHT_STRTAB, 0, 0), &names);
        let layout = FileHeaderLayout {
            e_phoff: if segments.is_empty() { 0 } else { self.encoder.file_header_size() },
            segment_num: segments.len() as u32,
            e_shoff: self.align(8),
            section_num: names.index + 1,
            shstrtab_index: names.index,
        };
        self.encoder.null_section_header(&mut self.file, &layout);
        for header in &self.headers {
            self.encoder.section_header(&mut self.file, header);
        }

        let header = FileHeader {
            os_abi: elf::OsAbi(object.os_abi),
            abi_version: object.abi_version,
            e_type: kind,
            e_machine: elf::Machine(object.machine),
            e_entry: 0,
            e_flags: elf::FileFlags(object.flags),
        };
        let mut start = Vec::new();
        self.encoder.file_header(&mut start, &header, &layout).expect("the file has section headers");
        for segment in segments {
            self.encoder.program_header(&mut start, segment);
        }
        self.file[..start.len()].copy_from_slice(&start);
        self.file
    }
}
