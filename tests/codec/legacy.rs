//! Magic 0 and 1.

use kafka_records::DecodeErrorKind::*;
use kafka_records::*;

use crate::support::*;
use crate::wire::{gzip, message, reseal};

fn inner(offsets: &[i64]) -> Vec<u8> {
    offsets.iter().flat_map(|&offset| message(offset, Some(offset + 500), 0, Some(b"v"))).collect()
}

fn wrapper(offset: i64, inner: &[u8]) -> Vec<u8> {
    message(offset, Some(900), 1, Some(&gzip(inner)))
}

#[test]
fn inner_offsets_keep_their_gaps() {
    let offsets = |outer| read(&wrapper(outer, &inner(&[10, 11, 12, 20])), |it| it.offset());
    assert_eq!(offsets(120), [110, 111, 112, 120]);
    assert_eq!(offsets(20), [10, 11, 12, 20]);
    assert_eq!(offsets(0), [10, 11, 12, 20]);
    assert_eq!(fault(&wrapper(19, &inner(&[10, 20]))).kind(), BadWrapperOffset);

    let absolute = message(120, None, 1, Some(&gzip(&message(7, None, 0, None))));
    assert_eq!(read(&absolute, |it| it.offset()), [7]);
}

#[test]
fn a_wrapper_knows_only_its_last_offset() {
    let bytes = wrapper(120, &inner(&[0, 1]));
    let batch = Batch::parse(&bytes).unwrap();
    assert_eq!((batch.base_offset(), batch.record_count(), batch.next_offset()), (None, None, 121));
    assert_eq!((batch.attributes(), batch.base_timestamp(), batch.last_sequence()), (1, 900, -1));
    assert_eq!(read(&bytes, |it| (it.sequence(), it.headers().len())), [(-1, 0); 2]);
}

#[test]
fn the_wrappers_timestamp_type_applies_but_magic_0_has_no_timestamp() {
    let mixed = gzip(&[message(0, Some(5), 8, None), message(1, None, 0, None)].concat());
    let times =
        |attributes| read(&message(1, Some(900), attributes, Some(&mixed)), |it| it.timestamp());
    assert_eq!((times(1), times(9)), (vec![5, -1], vec![900, -1]));
}

#[test]
fn attribute_bits_of_later_formats_mean_nothing() {
    let bytes = message(0, None, 0x78, None);
    let batch = Batch::parse(&bytes).unwrap();
    assert!(!batch.is_control() && !batch.is_transactional());
    assert_eq!((batch.timestamp_type(), batch.delete_horizon()), (None, None));
}

#[test]
fn a_cut_off_inner_message_is_dropped_as_in_kafka() {
    let whole = inner(&[0, 1]);
    for cut in [1, 30] {
        assert_eq!(read(&wrapper(9, &whole[..whole.len() - cut]), |it| it.offset()), [9]);
    }
}

#[test]
fn malformed_wrappers_are_refused() {
    let cases = [
        (message(0, Some(0), 1, None), EmptyWrapper),
        (wrapper(0, &[]), EmptyWrapper),
        (wrapper(0, &wrapper(0, &inner(&[0]))), NestedWrapper),
    ];
    for (bytes, kind) in cases {
        assert_eq!(fault(&bytes).kind(), kind);
    }
    assert_matches!(
        fault(&wrapper(0, &[0; 40])).kind(),
        BadRecord { field: RecordField::Length, .. }
    );
    assert_matches!(
        fault(&message(0, Some(0), 4, Some(b""))).kind(),
        BadCodec { codec: Codec::ZSTD, .. }
    );
}

#[test]
fn a_key_or_value_that_overruns_is_refused() {
    for (position, field) in [(18, RecordField::Key), (22, RecordField::Value)] {
        let mut bytes = message(0, None, 0, None);
        bytes[position..position + 4].copy_from_slice(&[0, 0, 0, 5]);
        reseal(&mut bytes);
        assert_matches!(fault(&bytes).kind(), BadRecord { field: it, .. } if it == field);
    }
}

#[test]
fn both_the_wrappers_checksum_and_the_inner_ones_are_checked() {
    let mut messages = inner(&[0, 1]);
    *messages.last_mut().unwrap() ^= 1;
    let mut bytes = wrapper(1, &messages);
    let error = fault(&bytes);
    assert!(matches!((error.kind(), error.record_index()), (CrcMismatch { .. }, Some(1))));
    let mut reader = log::Reader::new(std::io::Cursor::new(&bytes), log::ReadOptions::new());
    let from_a_file = reader.next_batch().unwrap().unwrap().batch();
    assert_eq!(map_records(&from_a_file, |_| ()), Err(error));
    let unchecked = Batch::parse_without_crc_check(&bytes).unwrap();
    assert_eq!(
        map_records(&unchecked, |it| Batch::parse(it.as_bytes()).is_ok()),
        Ok(vec![true, false])
    );

    bytes[20] ^= 1;
    assert!(matches!(Batch::parse(&bytes).unwrap_err().kind(), CrcMismatch { .. }));
}
