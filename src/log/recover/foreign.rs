//! Distinguishes a damaged Kafka log from a file that never was one.

use alloc::format;
use alloc::string::String;

use super::finding::Finding;
use crate::crc::crc32c;

/// The smallest unit that a disk writes. This many bytes at the start of a file are examined.
pub(super) const SECTOR_SIZE: usize = 512;

const ARCHIVE_SIGNATURES: [(usize, &[u8], &str); 8] = [
    (0, b"\x1f\x8b\x08", "gzip"),
    (0, b"\x28\xb5\x2f\xfd", "zstd"),
    (0, b"\xfd7zXZ\0", "xz"),
    (0, b"BZh", "bzip2"),
    (0, b"\x04\x22\x4d\x18", "lz4"),
    (0, b"PK\x03\x04", "zip"),
    (0, b"7z\xbc\xaf\x27\x1c", "7z"),
    (257, b"ustar", "tar"),
];

/// Describes the file if it seems not to be a log. `front` and `findings` start at its first byte.
///
/// A disk can write a page of any file into a segment, and the batches after that page must still
/// be salvaged. So a file with a segment's name counts as a log wherever its bytes allow that. An
/// index beside it (`is_indexed`) is even stronger evidence.
pub(super) fn identify(
    front: &[u8],
    findings: &[Finding],
    is_named: bool,
    is_indexed: bool,
) -> Option<String> {
    let first = findings.first().filter(|first| first.damage.is_some())?;
    let is_valid = |finding: &Finding| finding.damage.is_none();
    let has_batches = findings.iter().any(is_valid);
    let signed = |&(at, signature, _): &(usize, &[u8], &str)| {
        front.get(at..).is_some_and(|bytes| bytes.starts_with(signature))
    };
    if let Some((_, _, archive_type)) = ARCHIVE_SIGNATURES.into_iter().find(signed) {
        // A compressor stores incompressible batches unchanged, but splits them into blocks.
        let is_one_bad_page = first.end >= SECTOR_SIZE as u64 && findings[1..].iter().all(is_valid);
        return (!(is_named && has_batches && is_one_bad_page))
            .then(|| format!("this is {archive_type} data, not a Kafka log; unpack it first"));
    }
    if is_redpanda_header(front) {
        return Some("this is a Redpanda segment, which has another format than Kafka's".into());
    }
    if has_batches || is_indexed {
        return None;
    }
    if is_text(front) {
        return Some("this is text, not a Kafka log".into());
    }
    let is_short = first.end < super::diagnosis::SIZE_THROUGH_MAGIC;
    (!is_named && !is_short && findings.iter().all(|finding| finding.span.is_none()))
        .then(|| "this is not a Kafka log: there is no batch in it".into())
}

/// Redpanda's header has the size of Kafka's, and begins with a checksum of the rest of it.
fn is_redpanda_header(front: &[u8]) -> bool {
    let header = front.get(..crate::BatchHeader::SIZE).and_then(<[u8]>::split_first_chunk);
    header.is_some_and(|(stored, rest)| u32::from_le_bytes(*stored) == crc32c(rest))
}

/// Whether `front` is text. Every batch has zeros in its length field, and text has no zeros.
fn is_text(front: &[u8]) -> bool {
    let valid = front.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    // `front` may end within a multi-byte character.
    front.len() - valid.len() < 4
        && valid.len() >= 4
        && valid.chars().all(|letter| !letter.is_control() || letter.is_whitespace())
}

#[cfg(test)]
mod tests {
    use super::super::finding::fixtures::findings_at;
    use super::*;

    #[test]
    fn a_signature_names_the_archive_type_unless_it_is_on_one_stray_page() {
        let gzip = b"\x1f\x8b\x08\0\0\0";
        assert!(identify(gzip, &findings_at(0, "?"), true, true).unwrap().contains("gzip"));
        assert!(identify(gzip, &findings_at(0, "? 0 1 ? 3"), true, true).is_some());
        assert_eq!(identify(gzip, &findings_at(4000, "? 40 41"), true, true), None);
    }

    #[test]
    fn noise_is_damage_in_a_segment_and_foreign_in_any_other_file() {
        assert_eq!(identify(&[0xff; 64], &findings_at(0, "?"), true, false), None);
        assert!(identify(&[0xff; 64], &findings_at(0, "?"), false, false).is_some());
        assert_eq!(identify(&[0xff; 64], &findings_at(0, "? 7"), false, false), None);
    }

    #[test]
    fn text_is_foreign_unless_an_index_shows_that_a_log_stood_there() {
        let text = "[2026-01-01] INFO Größe\n".as_bytes();
        assert!(identify(text, &findings_at(0, "?"), true, false).unwrap().contains("text"));
        assert_eq!(identify(text, &findings_at(0, "?"), true, true), None);
    }
}
