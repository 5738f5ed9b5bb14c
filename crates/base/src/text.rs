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

#[cfg(test)]
mod tests {
    use super::decode_text;

    #[test]
    fn a_mark_decides_the_encoding_and_other_bytes_stay() {
        for marked in [&b"\xef\xbb\xbf\xc3\xa9"[..], b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"] {
            assert_eq!(decode_text(marked), "é".as_bytes());
        }
        assert_eq!(decode_text(b"\xe9\0"), b"\xe9\0");
    }
}
