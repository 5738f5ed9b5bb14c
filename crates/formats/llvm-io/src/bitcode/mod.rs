//! LLVM bitcode. Record codes are written as numbers, each with its name beside it.

pub mod read;
mod stream;
pub mod wrapper;
pub mod write;

/// The numbers of blocks.
mod block {
    pub const INFO: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const SYMBOLS: u32 = 14;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const BUNDLE_TAGS: u32 = 21;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRINGS: u32 = 23;
    pub const SYNC_SCOPES: u32 = 26;
}

/// In a list of attributes, the index of the function's own.
const FUNCTION_INDEX: u64 = u32::MAX as u64;

/// Signed numbers keep their sign in the lowest bit.
fn decode_signed(word: u64) -> i64 {
    match word {
        1 => i64::MIN,
        _ if word & 1 == 1 => -((word >> 1) as i64),
        _ => (word >> 1) as i64,
    }
}

fn encode_signed(value: i64) -> u64 {
    value.unsigned_abs() << 1 | u64::from(value < 0)
}
