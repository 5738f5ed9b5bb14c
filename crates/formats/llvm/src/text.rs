//! Names and strings, which in LLVM are any bytes.

use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

/// A byte string that is nearly always UTF-8. As a name, the empty text means "unnamed".
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text(SmallVec<[u8; 16]>);

impl Text {
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The text up to its first byte that is not UTF-8.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_else(|_| self.0.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn starts_with(&self, prefix: &str) -> bool {
        self.0.starts_with(prefix.as_bytes())
    }

    pub fn with_suffix(&self, suffix: impl fmt::Display) -> Text {
        let mut longer = self.clone();
        longer.0.extend_from_slice(suffix.to_string().as_bytes());
        longer
    }
}

/// `SmallVec` clones byte by byte.
impl Clone for Text {
    #[inline]
    fn clone(&self) -> Text {
        Text(SmallVec::from_slice(&self.0))
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Text {
        Text(SmallVec::from_slice(bytes))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        text.as_bytes().into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        text.as_bytes().into()
    }
}

impl FromIterator<u8> for Text {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Text {
        let mut bytes = bytes.into_iter().fuse();
        // Most names fit in place, which saves a test of the capacity for each byte.
        let mut short = [0; 16];
        let length = short.iter_mut().zip(&mut bytes).map(|(place, byte)| *place = byte).count();
        let mut text = SmallVec::from_buf_and_len(short, length);
        bytes.for_each(|byte| text.push(byte));
        Text(text)
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", String::from_utf8_lossy(&self.0))
    }
}
