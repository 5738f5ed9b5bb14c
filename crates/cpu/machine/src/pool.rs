//! The constants that follow a function's instructions.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Pool {
    bytes: Vec<u8>,
    offsets: FxHashMap<Vec<u8>, i32>,
}

impl Pool {
    /// Where these bytes are, at a multiple of their length.
    pub fn offset_of(&mut self, constant: &[u8]) -> i32 {
        let bytes = &mut self.bytes;
        *self.offsets.entry(constant.to_vec()).or_insert_with(|| {
            bytes.resize(bytes.len().next_multiple_of(constant.len()), 0);
            bytes.extend(constant);
            (bytes.len() - constant.len()) as i32
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
