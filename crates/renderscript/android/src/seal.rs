//! Each output file ends in a checksum of its path and its contents. So a later run knows which files are its own and
//! unchanged, wherever the folder has been copied.

use std::path::Path;

use crate::names::BANNER;

const LABEL: &str = "// Lanewise's checksum: ";
/// The label, 16 digits and a line end.
pub(crate) const SEAL_BYTES: usize = LABEL.len() + 17;
/// A class that begins so needs no checksum.
const CONSENT: &str = "// Written by `lanewise android`, which writes over any change.";

/// FNV-1a.
pub(crate) fn checksum(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn seal_of(path: &Path, bytes: &[u8]) -> String {
    // An app's files are shared among hosts, which part folders differently.
    let parts: Vec<&[u8]> = path.iter().map(|part| part.as_encoded_bytes()).collect();
    let path = parts.join(&b'/');
    let all = path.iter().chain(bytes);
    format!("{LABEL}{:016x}\n", checksum(all.copied()))
}

/// A loader ignores what follows a native library, and in an archive this is the comment.
pub(crate) fn seal(path: &Path, bytes: &mut Vec<u8>) {
    bytes.extend(seal_of(path, bytes).into_bytes());
}

/// Whether a file ends in a seal, wherever it was written.
pub(crate) fn is_sealed(bytes: &[u8]) -> bool {
    bytes[bytes.len().saturating_sub(SEAL_BYTES)..].starts_with(LABEL.as_bytes())
}

/// Who is answerable for a file in the output folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Lanewise,
    /// Lanewise wrote it, and it has been edited or moved.
    Editor,
    Other,
}

/// Whether a class says that it may be replaced, whatever it holds.
pub fn consents(bytes: &[u8]) -> bool {
    bytes.starts_with(CONSENT.as_bytes())
}

/// Whether a class came from Lanewise, edited since or not.
pub(crate) fn is_generated(bytes: &[u8]) -> bool {
    consents(bytes) || bytes.starts_with(BANNER.trim_end().as_bytes())
}

/// `path` is within the output folder.
pub fn author(path: &Path, bytes: &[u8]) -> Author {
    let is_class = path.extension().is_some_and(|suffix| suffix == "java");
    let is_text = is_class || path.extension().is_some_and(|suffix| suffix == "pro");
    // Git may have changed the ends of lines.
    let bytes: Vec<u8> = bytes.iter().copied().filter(|&byte| !is_text || byte != b'\r').collect();
    let (body, seal) = bytes.split_at(bytes.len().saturating_sub(SEAL_BYTES));
    match () {
        _ if seal == seal_of(path, body).as_bytes() || is_class && consents(&bytes) => Author::Lanewise,
        _ if is_class && is_generated(&bytes) => Author::Editor,
        _ => Author::Other,
    }
}
