//! The one decoder of text input.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// A text file as UTF-8, without its byte-order mark. Bytes that no mark explains stay as they are, since a string in
/// C or in LLVM IR may hold any.
pub fn decode_text(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len());
    let mut reader = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    reader.read_to_end(&mut text).expect("reading from memory cannot fail");
    text
}
