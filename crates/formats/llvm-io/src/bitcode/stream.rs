//! The bitstream container: blocks, records and abbreviations.

use std::rc::Rc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Array,
    Char6,
    Blob,
}

type Abbreviation = Rc<[Encoding]>;

pub struct Scope {
    pub id: u32,
    width: u32,
    abbreviations: Vec<Abbreviation>,
    end: usize,
}

impl Scope {
    pub fn top() -> Scope {
        Scope { id: u32::MAX, width: 2, abbreviations: Vec::new(), end: usize::MAX }
    }
}

pub enum Entry {
    End,
    Block(Scope),
    /// Its code; the rest is in the buffer.
    Record(u32),
}

/// Every method gives `None` on malformed input.
pub struct Cursor<'a> {
    bytes: &'a [u8],
    bit: usize,
    shared: FxHashMap<u32, Vec<Abbreviation>>,
    /// The block for which `BLOCKINFO` is defining abbreviations.
    described: u32,
    /// The last blob that was read.
    pub blob: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Cursor<'a> {
        Cursor { bytes, bit: 0, shared: FxHashMap::default(), described: 0, blob: &[] }
    }

    pub fn byte(&self) -> usize {
        self.bit / 8
    }

    pub fn bits_left(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.bit)
    }

    /// At most 32 bits.
    #[inline]
    pub fn fixed(&mut self, width: u32) -> Option<u64> {
        let rest = self.bytes.get(self.bit / 8..)?;
        let word = match rest.first_chunk() {
            Some(chunk) => u64::from_le_bytes(*chunk),
            None if width as usize > self.bits_left() => return None,
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = word >> (self.bit % 8) & ((1 << width) - 1);
        self.bit += width as usize;
        Some(value)
    }

    #[inline]
    pub fn variable(&mut self, width: u32) -> Option<u64> {
        let more = 1 << (width - 1);
        let mut value = 0;
        let mut shift = 0;
        loop {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)).checked_shl(shift)?;
            if chunk & more == 0 {
                return Some(value);
            }
            shift += width - 1;
        }
    }

    fn length(&mut self, width: u32) -> Option<usize> {
        usize::try_from(self.variable(width)?).ok().filter(|&length| length <= self.bits_left())
    }

    pub fn skip(&mut self, scope: Scope) {
        self.bit = scope.end;
    }

    pub fn next(&mut self, scope: &mut Scope, record: &mut Vec<u64>) -> Option<Entry> {
        loop {
            record.clear();
            match self.fixed(scope.width)? {
                0 => {
                    self.bit = self.bit.next_multiple_of(32);
                    return Some(Entry::End);
                }
                1 => {
                    let id = self.variable(8)? as u32;
                    let width = self.variable(4).filter(|width| (2..=32).contains(width))?;
                    self.bit = self.bit.next_multiple_of(32);
                    let end = self.fixed(32)? as usize * 32 + self.bit;
                    let abbreviations = self.shared.get(&id).cloned().unwrap_or_default();
                    return Some(Entry::Block(Scope { id, width: width as u32, abbreviations, end }));
                }
                2 => {
                    let abbreviation = self.abbreviation()?;
                    match scope.id {
                        super::block::INFO => self.shared.entry(self.described).or_default().push(abbreviation),
                        _ => scope.abbreviations.push(abbreviation),
                    }
                }
                3 => {
                    let code = self.variable(6)? as u32;
                    for _ in 0..self.length(6)? {
                        record.push(self.variable(6)?);
                    }
                    if (scope.id, code) == (super::block::INFO, 1) {
                        self.described = *record.first()? as u32;
                    }
                    return Some(Entry::Record(code));
                }
                index => {
                    return self.abbreviated(scope.abbreviations.get(index as usize - 4)?, record).map(Entry::Record);
                }
            }
        }
    }

    fn abbreviation(&mut self) -> Option<Abbreviation> {
        let count = self.length(5).filter(|&count| count <= 256)?;
        let encoding = |_| {
            if self.fixed(1)? == 1 {
                return self.variable(8).map(Encoding::Literal);
            }
            Some(match self.fixed(3)? {
                kind @ (1 | 2) => match (kind, self.variable(5)?) {
                    (_, 0) => Encoding::Literal(0),
                    (1, width @ ..=32) => Encoding::Fixed(width as u32),
                    (2, width @ 2..=32) => Encoding::Variable(width as u32),
                    _ => return None,
                },
                3 => Encoding::Array,
                4 => Encoding::Char6,
                5 => Encoding::Blob,
                _ => return None,
            })
        };
        (0..count).map(encoding).collect()
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: Encoding) -> Option<u64> {
        const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Literal(value) => Some(value),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Char6 => Some(CHAR6[self.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => None,
        }
    }

    fn abbreviated(&mut self, abbreviation: &[Encoding], record: &mut Vec<u64>) -> Option<u32> {
        let mut encodings = abbreviation.iter().copied();
        let code = self.scalar(encodings.next()?)? as u32;
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => {
                    let element = encodings.next()?;
                    for _ in 0..self.length(6)? {
                        record.push(self.scalar(element)?);
                    }
                }
                Encoding::Blob => {
                    let length = self.length(6)?;
                    let start = self.bit.next_multiple_of(32) / 8;
                    self.blob = self.bytes.get(start..start + length)?;
                    self.bit = (start + length).next_multiple_of(4) * 8;
                }
                _ => record.push(self.scalar(encoding)?),
            }
        }
        Some(code)
    }
}

/// Every block has this width of abbreviation numbers.
const WIDTH: u32 = 3;

#[derive(Default)]
pub struct Sink {
    pub bytes: Vec<u8>,
    pending: u64,
    pending_bits: u32,
    /// Whether it is writing outside all blocks.
    pub at_top: bool,
}

impl Sink {
    /// At most 32 bits.
    #[inline]
    pub fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_bits -= 32;
        }
    }

    #[inline]
    fn variable(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.fixed(0, self.pending_bits.wrapping_neg() % 32);
    }

    /// Gives the place that `close` needs.
    pub fn open(&mut self, id: u32) -> usize {
        let width = if std::mem::take(&mut self.at_top) { 2 } else { WIDTH };
        self.fixed(1, width);
        self.variable(id.into(), 8);
        self.variable(WIDTH.into(), 4);
        self.align();
        self.fixed(0, 32);
        self.bytes.len()
    }

    pub fn close(&mut self, start: usize) {
        self.fixed(0, WIDTH);
        self.align();
        let words = (self.bytes.len() - start) as u32 / 4;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
    }

    /// Continues with what `other` holds. This one must be at the end of a block.
    pub fn append(&mut self, other: Sink) {
        self.bytes.extend_from_slice(&other.bytes);
        self.pending = other.pending;
        self.pending_bits = other.pending_bits;
    }

    pub fn record(&mut self, code: u32, words: &[u64]) {
        self.fixed(3, WIDTH);
        self.variable(code.into(), 6);
        self.variable(words.len() as u64, 6);
        words.iter().for_each(|&word| self.variable(word, 6));
    }

    pub fn text_record(&mut self, code: u32, head: &[u64], text: &[u8]) {
        self.record(code, &head.iter().copied().chain(text.iter().map(|&byte| byte.into())).collect::<Vec<_>>());
    }

    /// Defines the block's first abbreviation, for `bytes_record`: a code, `head` numbers, then bytes.
    pub fn define_bytes(&mut self, head: u64) {
        self.fixed(2, WIDTH);
        self.variable(3 + head, 5);
        for (kind, width) in [(1, 5)].into_iter().chain((0..head).map(|_| (2, 8))).chain([(3, 0), (1, 8)]) {
            self.fixed(kind << 1, 4);
            if width != 0 {
                self.variable(width, 5);
            }
        }
    }

    pub fn bytes_record(&mut self, code: u32, head: &[u64], bytes: &[u8]) {
        self.fixed(4, WIDTH);
        self.fixed(code.into(), 5);
        head.iter().for_each(|&word| self.variable(word, 8));
        self.variable(bytes.len() as u64, 6);
        bytes.iter().for_each(|&byte| self.fixed(byte.into(), 8));
    }

    /// Defines the block's first abbreviation and uses it for record 1, a blob.
    pub fn blob_record(&mut self, blob: &[u8]) {
        self.fixed(2, WIDTH);
        self.variable(2, 5);
        self.fixed(1 | 1 << 1, 9);
        self.fixed(5 << 1, 4);
        self.fixed(4, WIDTH);
        self.variable(blob.len() as u64, 6);
        self.align();
        self.bytes.extend_from_slice(blob);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }
}
