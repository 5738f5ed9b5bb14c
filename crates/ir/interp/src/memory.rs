//! An address space of named objects with gaps between them.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{GlobalId, SecondaryMap};

const MAX_OWNED_BYTES: u64 = 1 << 30;
/// Objects that 64-bit pointers reach lie this far apart, so that no 32-bit index jumps from one to the next.
const WIDE_GAP: u64 = 1 << 40;
const NARROW_GAP: u64 = 1 << 16;

enum Bytes<'a> {
    Borrowed(&'a mut [u8]),
    Owned(Vec<u8>),
    /// At this offset in each work-item's own memory.
    Private(usize),
}

struct Object<'a> {
    name: String,
    address: u64,
    size: u64,
    bytes: Bytes<'a>,
}

pub struct Memory<'a> {
    /// By address.
    objects: Vec<Object<'a>>,
    pointer_bits: u32,
    pub(crate) globals: SecondaryMap<GlobalId, Option<u64>>,
}

impl<'a> Memory<'a> {
    /// The addresses of buffers will fit in `pointer_bits`, 32 or 64.
    pub fn new(pointer_bits: u32) -> Self {
        Memory { objects: Vec::new(), pointer_bits, globals: SecondaryMap::new() }
    }

    /// Returns the buffer's address.
    pub fn add(&mut self, name: &str, bytes: &'a mut [u8]) -> Result<u64> {
        self.insert(name, bytes.len() as u64, Bytes::Borrowed(bytes), self.pointer_bits)
    }

    /// Adds zeros, such as the block for a local argument, at an address that fits in `pointer_bits`.
    pub fn add_zeros(&mut self, name: &str, size: u64, pointer_bits: u32) -> Result<u64> {
        check_size(name, size)?;
        self.insert(name, size, Bytes::Owned(vec![0; size as usize]), pointer_bits)
    }

    /// Puts a global in a buffer that the caller has filled. Any other global is made at its first run.
    pub fn bind_global(&mut self, global: GlobalId, address: u64) {
        self.globals[global] = Some(address);
    }

    /// Does nothing unless the bytes lie inside a buffer.
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        self.bytes(&mut [], address, bytes.len() as u64).into_iter().for_each(|place| place.copy_from_slice(bytes));
    }

    pub(crate) fn add_private(&mut self, name: &str, offset: u64, size: u64, pointer_bits: u32) -> Result<u64> {
        check_size(name, offset.saturating_add(size))?;
        self.insert(name, size, Bytes::Private(offset as usize), pointer_bits)
    }

    fn insert(&mut self, name: &str, size: u64, bytes: Bytes<'a>, pointer_bits: u32) -> Result<u64> {
        let is_narrow = pointer_bits == 32;
        let index = self.objects.partition_point(|object| !is_narrow || object.address < WIDE_GAP);
        let end = self.objects[..index].last().map_or(0, |last| last.address + last.size);
        let gap = if is_narrow { NARROW_GAP } else { WIDE_GAP };
        let address = end.next_multiple_of(gap) + gap;
        if is_narrow && address + size > u32::MAX.into() {
            return Err(Diagnostic::limit(format!("{name} does not fit in a 32-bit address space")));
        }
        self.objects.insert(index, Object { name: name.to_owned(), address, size, bytes });
        Ok(address)
    }

    fn object_at(&self, address: u64) -> Option<&Object<'a>> {
        self.objects[..self.objects.partition_point(|object| object.address <= address)].last()
    }

    pub(crate) fn is_private(&self, address: u64) -> bool {
        self.object_at(address).is_some_and(|object| matches!(object.bytes, Bytes::Private(_)))
    }

    pub(crate) fn describe(&self, address: u64) -> String {
        let inside = |object: &Object| format!("offset {} of {}", address - object.address, object.name);
        self.object_at(address).map_or(format!("address {address:#x}"), inside)
    }

    /// `size` bytes at `address`. The error describes the place, to follow the words "a read" or "a write".
    pub(crate) fn bytes<'m>(
        &'m mut self,
        private: &'m mut [u8],
        address: u64,
        size: u64,
    ) -> std::result::Result<&'m mut [u8], String> {
        let half_gap = if address < WIDE_GAP / 2 { NARROW_GAP / 2 } else { WIDE_GAP / 2 };
        let after = self.objects.partition_point(|object| object.address <= address.saturating_add(half_gap));
        let Some(object) = self.objects[..after].last_mut() else {
            return Err(format!("of {size} bytes at address {address:#x}, which is in no buffer"));
        };
        let offset = address.wrapping_sub(object.address);
        if offset.checked_add(size).is_none_or(|end| end > object.size) {
            let offset = offset as i64;
            let name = &object.name;
            let room = object.size;
            return Err(format!("of {size} bytes at offset {offset} is out of bounds: {name} has {room} bytes"));
        }
        let all = match &mut object.bytes {
            Bytes::Borrowed(bytes) => &mut bytes[..],
            Bytes::Owned(bytes) => &mut bytes[..],
            Bytes::Private(start) => &mut private[*start..],
        };
        Ok(&mut all[offset as usize..][..size as usize])
    }
}

fn check_size(name: &str, size: u64) -> Result<()> {
    match size <= MAX_OWNED_BYTES {
        true => Ok(()),
        false => Err(Diagnostic::limit(format!("{name} needs {size} bytes, and the limit is {MAX_OWNED_BYTES}"))),
    }
}
