//! The header that Android and Apple put in front of bitcode.

const MAGIC: u32 = 0x0B17_C0DE;
const COMPILER_VERSION: u32 = 0x4001;
const OPTIMIZATION_LEVEL: u32 = 0x4002;

/// Android's fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wrapper {
    pub target_api: u32,
    pub compiler_version: u32,
    pub optimization_level: u32,
}

impl Default for Wrapper {
    fn default() -> Wrapper {
        Wrapper { target_api: 0, compiler_version: 0, optimization_level: 3 }
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}

/// The bitcode without any wrapper; `None` if the wrapper points outside the file.
pub fn unwrap(bytes: &[u8]) -> Option<&[u8]> {
    if word(bytes, 0) != Some(MAGIC) {
        return Some(bytes);
    }
    bytes.get(word(bytes, 8)? as usize..)?.get(..word(bytes, 12)? as usize)
}

impl Wrapper {
    pub fn read(bytes: &[u8]) -> Option<Wrapper> {
        let header = bytes.get(..word(bytes, 8)? as usize).filter(|_| word(bytes, 0) == Some(MAGIC))?;
        let mut wrapper = Wrapper { target_api: word(header, 20)?, ..Wrapper::default() };
        let mut at = 28;
        while let Some((tag, value)) = word(header, at).zip(word(header, at + 4)) {
            match tag & 0xffff {
                COMPILER_VERSION => wrapper.compiler_version = value,
                OPTIMIZATION_LEVEL => wrapper.optimization_level = value,
                _ => {}
            }
            at += 4 + ((tag >> 16) as usize).next_multiple_of(4);
        }
        Some(wrapper)
    }

    pub fn wrap(&self, bitcode: &[u8]) -> Vec<u8> {
        let fixed = [MAGIC, 0, 44, bitcode.len() as u32, 0, self.target_api, 0];
        let tagged =
            [4 << 16 | COMPILER_VERSION, self.compiler_version, 4 << 16 | OPTIMIZATION_LEVEL, self.optimization_level];
        fixed.into_iter().chain(tagged).flat_map(u32::to_le_bytes).chain(bitcode.iter().copied()).collect()
    }
}
