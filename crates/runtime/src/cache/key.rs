//! What names an entry: a hash that is strong enough to stand for the thing itself.

use std::fmt;
use std::hash::{Hash, Hasher};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(blake3::Hash);

/// `Hash` writes a few bytes at a time, and BLAKE3 is fast only on many.
const BATCH_BYTES: usize = 1 << 16;

#[derive(Default)]
struct Batches {
    hasher: blake3::Hasher,
    pending: Vec<u8>,
}

impl Hasher for Batches {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= BATCH_BYTES {
            self.hasher.update(&self.pending[..BATCH_BYTES]);
            self.pending.drain(..BATCH_BYTES);
        }
    }

    fn finish(&self) -> u64 {
        unreachable!("a key takes the whole hash")
    }
}

impl Key {
    pub const BYTES: usize = blake3::OUT_LEN;

    pub fn of(what: impl Hash) -> Key {
        let mut batches = Batches::default();
        what.hash(&mut batches);
        Key(batches.hasher.update(&batches.pending).finalize())
    }

    /// Ties the contents to this key.
    pub(super) fn seal(self, contents: &[u8]) -> [u8; Key::BYTES] {
        blake3::keyed_hash(self.0.as_bytes(), contents).into()
    }

    pub(super) fn is_spelled_by(text: &str) -> bool {
        blake3::Hash::from_hex(text).is_ok()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
