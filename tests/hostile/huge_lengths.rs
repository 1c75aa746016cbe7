//! A few bytes whose count or length claims gigabytes.

use kafka_records::index::{ProducerSnapshot, SnapshotError};
use kafka_records::{Codec, DecodeErrorKind, RecordField};

use crate::cap::capped;
use crate::wire::{batch, message, read_error};

/// The varint of 2^31 - 1.
const HUGE: &[u8] = &[0xfe, 0xff, 0xff, 0xff, 0x0f];

#[test]
fn in_the_header() {
    capped(|| {
        let kind = read_error(&batch(Codec::NONE, i32::MAX, &[])).kind();
        assert!(
            matches!(kind, DecodeErrorKind::MissingRecords { count: it, .. } if it == i32::MAX as u32)
        );

        let mut bytes = batch(Codec::NONE, 0, &[]);
        bytes[8..12].copy_from_slice(&2_000_000_049_i32.to_be_bytes());
        assert!(matches!(
            read_error(&bytes).kind(),
            DecodeErrorKind::Truncated { needed: 2_000_000_000, .. }
        ));
    });
}

#[test]
fn in_each_field_of_a_record() {
    capped(|| {
        let record =
            |fields: &[u8]| [&[2 * (8 + fields.len() as u8), 0, 0, 0], fields, HUGE].concat();
        for (payload, field) in [
            (HUGE.to_vec(), RecordField::Length),
            (record(&[]), RecordField::Key),
            (record(&[1]), RecordField::Value),
            (record(&[1, 1]), RecordField::Headers),
            (record(&[1, 1, 2]), RecordField::Headers),
            (record(&[1, 1, 2, 0]), RecordField::Headers),
        ] {
            let kind = read_error(&batch(Codec::NONE, 1, &payload)).kind();
            assert!(matches!(kind, DecodeErrorKind::BadRecord { field: it, .. } if it == field));
        }
    });
}

#[test]
fn in_a_legacy_message() {
    capped(|| {
        for (magic, codec) in [(0, Codec::NONE), (1, Codec::NONE), (1, Codec::GZIP)] {
            let kind = read_error(&message(magic, codec, i32::MAX, b"short")).kind();
            assert!(matches!(kind, DecodeErrorKind::BadRecord { field: RecordField::Value, .. }));
        }
    });
}

#[test]
fn in_a_producer_snapshot() {
    capped(|| {
        let count = i32::MAX.to_be_bytes();
        let bytes = [&[0, 1], &crc32c::crc32c(&count).to_be_bytes()[..], &count].concat();
        assert_eq!(ProducerSnapshot::parse(bytes).err(), Some(SnapshotError::BadLength));
    });
}

#[test]
fn in_a_compression_framing() {
    capped(|| {
        let streams: [(Codec, &[u8]); 5] = [
            (Codec::SNAPPY, b"\xff\xff\xff\xff\x07\0x"),
            (Codec::SNAPPY, b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01\x7f\xff\xff\xff\x01\0x"),
            (Codec::LZ4, b"\x04\x22\x4d\x18\x60\x40\x82\xff\xff\xff\x7fx"),
            // A content size of 2 GiB, and then a window of 2 GiB, each before one byte of data.
            (Codec::ZSTD, b"\x28\xb5\x2f\xfd\xa0\0\0\0\x80\x09\0\0x"),
            (Codec::ZSTD, b"\x28\xb5\x2f\xfd\0\xa8\x09\0\0x"),
        ];
        for (codec, stream) in streams {
            let kind = read_error(&batch(codec, 1, stream)).kind();
            assert!(
                matches!(kind, DecodeErrorKind::BadCompression { codec: it, .. } if it == codec)
            );
        }
    });
}
