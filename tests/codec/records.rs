//! The records of a magic 2 batch.

use kafka_records::DecodeErrorKind::*;
use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, nullable, record, record_of, varint};

#[test]
fn nothing_of_a_record_is_lost() {
    let headers = [b"\x02k\x01".as_slice(), b"\x02k\x00", b"\x02\xff\x02v", b"\x00\x01"].concat();
    let stored = record_of(&[&[0x55], &varint(-7), &varint(3), &[0, 1, 8], &headers]);
    let raw =
        Raw { base_offset: 10, producer: (1, 0, 20), ..Raw::of(std::slice::from_ref(&stored)) };
    let checked = read(&raw.bytes(), |it| {
        assert_eq!((it.offset(), it.offset_delta(), it.sequence()), (13, 3, 23));
        assert_eq!((it.timestamp(), it.timestamp_delta(), it.attributes()), (993, -7, 0x55));
        assert_eq!((it.key(), it.value(), it.as_bytes()), (Some(&[][..]), None, &stored[..]));
        let expected = [
            Header::new_opt(b"k", None),
            Header::new(b"k", b""),
            Header::new(b"\xff", b"v"),
            Header::new_opt(b"", None),
        ];
        assert_eq!((it.headers().len(), it.headers().collect::<Vec<_>>()), (4, expected.to_vec()));
        assert!(expected[2].key_str().is_err());
    });
    assert_eq!(checked.len(), 1);
}

#[test]
fn any_negative_length_is_null_and_padded_varints_are_read() {
    let padded =
        record_of(&[&[0, 0x82, 0, 0x80, 0x80, 0], &varint(-2), &varint(-9999), &[0x80, 0]]);
    let fields = |it: Record<'_>| (it.timestamp(), it.key().is_none(), it.value().is_none());
    assert_eq!(read(&Raw::of(&[padded]).bytes(), fields), [(1001, true, true)]);
}

#[test]
fn timestamp_deltas_have_64_bits_and_append_time_hides_them() {
    let deltas = [1 << 40, -(1 << 40), i64::MAX];
    let stored = deltas.map(|delta| 1000_i64.wrapping_add(delta));
    let raw = Raw { max_timestamp: -1, ..Raw::of(&deltas.map(|delta| record(0, delta, b""))) };
    assert_eq!(read(&raw.bytes(), |it| it.timestamp()), stored);

    let appended = Raw { attributes: 8, max_timestamp: 77, ..raw }.bytes();
    assert_eq!(read(&appended, |it| it.timestamp()), [77; 3]);
    assert_eq!(read(&appended, |it| it.stored_timestamp()), stored);
}

#[test]
fn sequences_wrap_to_zero() {
    let raw = Raw::of(&[0, 1, 2, 3].map(|delta| record(delta, 0, b"")));
    let sequences = |base| {
        let bytes = Raw { producer: (1, 0, base), ..raw.clone() }.bytes();
        (read(&bytes, |it| it.sequence()), Batch::parse(&bytes).unwrap().last_sequence())
    };
    assert_eq!(sequences(i32::MAX - 1), (vec![i32::MAX - 1, i32::MAX, 0, 1], 1));
    assert_eq!(sequences(0), (vec![0, 1, 2, 3], 3));
    assert_eq!(sequences(-1), (vec![-1; 4], -1));
    assert_eq!(sequences(-5), (vec![-1; 4], -2));
}

#[test]
fn a_batch_with_no_records_ignores_its_body_and_keeps_its_offsets() {
    for attributes in [0, 1, 0x30] {
        let bytes = Raw { count: 0, attributes, last_offset_delta: 6, ..Raw::one() }.bytes();
        assert_eq!(read(&bytes, |_| ()).len(), 0);
        assert_eq!(Batch::parse(&bytes).unwrap().next_offset(), 7);
    }
    let unknown = Raw { count: 0, attributes: 6, ..Raw::one() }.bytes();
    assert_matches!(fault(&unknown).kind(), BadCodec { codec: it, .. } if it == Codec::from_id(6));
}

#[test]
fn a_wrong_count_is_damage_and_ends_the_iterator() {
    let raw = Raw::of(&[0, 1, 2].map(|delta| record(delta, 0, b"v")));
    let kind_after = |intact: usize, count| {
        let bytes = Raw { count, ..raw.clone() }.bytes();
        let mut decompressor = Decompressor::new();
        let results: Vec<_> =
            Batch::parse(&bytes).unwrap().records(&mut decompressor).unwrap().collect();
        let error = results.last().unwrap().unwrap_err();
        assert_eq!((results.len(), error.record_index()), (intact + 1, Some(intact as u32)));
        error.kind()
    };
    assert_matches!(kind_after(3, 4), MissingRecords { count: 4, .. });
    assert_matches!(kind_after(1, 2), TrailingBytes { count: 2, .. });
    assert_matches!(
        fault(&Raw { count: -1, ..raw }.bytes()).kind(),
        NegativeCount { count: -1, .. }
    );
}

#[test]
fn an_overrun_inside_a_whole_batch_is_damage_and_names_its_field() {
    let null = nullable(None);
    let cases = [
        (varint(-1), RecordField::Length),
        (vec![0], RecordField::Length),
        (vec![0x7e, 0, 0, 0, 1, 1, 0], RecordField::Length),
        (record_of(&[&[0, 0, 0, 1, 1, 0, 0]]), RecordField::Length),
        (record_of(&[&[0], &[0x80; 10], &[0, 0, 1, 1, 0]]), RecordField::Timestamp),
        (record_of(&[&[0, 0], &[0x80; 5], &[0, 1, 1, 0]]), RecordField::Offset),
        (record_of(&[&[0, 0, 0], &varint(3), &[1, 0]]), RecordField::Key),
        (record_of(&[&[0, 0, 0], &null, &varint(i32::MAX.into()), &[0]]), RecordField::Value),
        (record_of(&[&[0, 0, 0, 1, 1]]), RecordField::Headers),
        (record_of(&[&[0, 0, 0, 1, 1], &varint(-1)]), RecordField::Headers),
        (record_of(&[&[0, 0, 0, 1, 1], &varint(i32::MAX.into())]), RecordField::Headers),
        (record_of(&[&[0, 0, 0, 1, 1, 2], &null, &null]), RecordField::Headers),
        (record_of(&[&[0, 0, 0, 1, 1, 2, 0], &varint(1)]), RecordField::Headers),
    ];
    for (bad, field) in cases {
        let bytes = Raw::of(&[record(0, 0, b""), bad.clone(), record(2, 0, &[0; 20])]).bytes();
        let error = fault(&bytes);
        assert_matches!(error.kind(), BadRecord { field: it, .. } if it == field);
        assert_eq!(error.record_index(), Some(1), "{bad:?}");
        assert!(error.is_damage());
    }
}
