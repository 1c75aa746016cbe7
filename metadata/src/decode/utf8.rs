//! Text as Kafka reads it.

use std::borrow::Cow;

/// Decodes UTF-8 as Kafka does, replacing each invalid sequence with U+FFFD.
///
/// It differs from [`String::from_utf8_lossy`] in one case: Java replaces an encoded surrogate with
/// one U+FFFD, and Rust with three.
///
/// ```
/// use kafka_records_metadata::decode_utf8;
///
/// assert_eq!(decode_utf8(b"a\xed\xa0\x80b\xff"), "a\u{fffd}b\u{fffd}");
/// ```
pub fn decode_utf8(mut bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::new();
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        bytes = match bytes.get(chunk.valid().len()..).unwrap_or_default() {
            [] => break,
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, rest @ ..] | [0xed, 0xa0..=0xbf, rest @ ..] => rest,
            invalid => invalid.get(chunk.invalid().len()..).unwrap_or_default(),
        };
        text.push(char::REPLACEMENT_CHARACTER);
    }
    Cow::Owned(text)
}
