//! The file's skeleton: headers, and sections laid one after another.

use crate::Object;

pub const ET_REL: u16 = 1;
pub const ET_DYN: u16 = 3;
pub const SHT_PROGBITS: u32 = 1;
pub const SHT_SYMTAB: u32 = 2;
pub const SHT_STRTAB: u32 = 3;
pub const SHT_RELA: u32 = 4;
pub const SHT_HASH: u32 = 5;
pub const SHT_DYNAMIC: u32 = 6;
pub const SHT_NOTE: u32 = 7;
pub const SHT_DYNSYM: u32 = 11;
pub const WRITE: u64 = 1;
pub const ALLOC: u64 = 2;
pub const EXECUTE: u64 = 4;
pub const INFO_LINK: u64 = 0x40;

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

#[derive(Default)]
pub struct Header<'a> {
    pub name: &'a str,
    pub kind: u32,
    pub flags: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
}

impl Header<'_> {
    pub fn table(name: &str, kind: u32, entry_size: u64, link: u32) -> Header<'_> {
        Header { name, kind, link, entry_size, align: entry_size.clamp(1, 8), ..Header::default() }
    }
}

pub struct Segment {
    pub kind: u32,
    pub permissions: u32,
    pub offset: u64,
    pub address: u64,
    pub size: u64,
    pub align: u64,
}

pub fn relocation(offset: u64, symbol: u32, kind: u32, addend: i64) -> Vec<u8> {
    [offset, u64::from(symbol) << 32 | u64::from(kind), addend as u64].map(u64::to_le_bytes).concat()
}

pub struct Writer {
    pub file: Vec<u8>,
    /// Address minus file offset for the sections to come; none in an object that is not loaded.
    pub slide: Option<u64>,
    /// The file offset of each section so far, by header index.
    pub offsets: Vec<usize>,
    headers: Vec<u8>,
    names: Strings,
}

impl Writer {
    pub fn new(segments: usize) -> Writer {
        let file = vec![0; 64 + 56 * segments];
        Writer { file, slide: None, offsets: vec![0], headers: vec![0; 64], names: Strings::new() }
    }

    /// Returns the header's index.
    pub fn section(&mut self, header: Header, bytes: &[u8]) -> u32 {
        let offset = self.file.len().next_multiple_of(header.align.max(1) as usize);
        self.file.resize(offset, 0);
        self.file.extend_from_slice(bytes);
        let address = self.slide.map_or(0, |slide| offset as u64 + slide);
        self.headers.extend([self.names.add(header.name), header.kind].map(u32::to_le_bytes).as_flattened());
        let place = [header.flags, address, offset as u64, bytes.len() as u64];
        self.headers.extend(place.map(u64::to_le_bytes).as_flattened());
        self.headers.extend([header.link, header.info].map(u32::to_le_bytes).as_flattened());
        self.headers.extend([header.align, header.entry_size].map(u64::to_le_bytes).as_flattened());
        self.offsets.push(offset);
        self.offsets.len() as u32 - 1
    }

    /// Overwrites the start of a section that was written as a placeholder.
    pub fn fill(&mut self, section: u32, bytes: &[u8]) {
        self.file[self.offsets[section as usize]..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn finish(mut self, object: &Object, kind: u16, segments: &[Segment]) -> Vec<u8> {
        // The table of section names holds its own name too.
        let names = [&self.names.0[..], b".shstrtab\0"].concat();
        let last = self.section(Header::table(".shstrtab", SHT_STRTAB, 0, 0), &names) as u16;
        let section_headers = self.file.len().next_multiple_of(8);
        self.file.resize(section_headers, 0);
        self.file.extend(&self.headers);

        let mut start = b"\x7fELF\x02\x01\x01".to_vec();
        start.extend([object.os_abi, object.abi_version, 0, 0, 0, 0, 0, 0, 0]);
        start.extend([kind, object.machine, 1, 0].map(u16::to_le_bytes).as_flattened());
        let (program_headers, entry_size) = if segments.is_empty() { (0, 0) } else { (64, 56) };
        start.extend([0, program_headers, section_headers as u64].map(u64::to_le_bytes).as_flattened());
        start.extend(object.flags.to_le_bytes());
        start.extend([64, entry_size, segments.len() as u16, 64, last + 1, last].map(u16::to_le_bytes).as_flattened());
        for &Segment { kind, permissions, offset, address, size, align } in segments {
            start.extend([kind, permissions].map(u32::to_le_bytes).as_flattened());
            start.extend([offset, address, address, size, size, align].map(u64::to_le_bytes).as_flattened());
        }
        self.file[..start.len()].copy_from_slice(&start);
        self.file
    }
}
