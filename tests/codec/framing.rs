//! Where batches end, and what follows the last.

use kafka_records::DecodeErrorKind::*;
use kafka_records::*;

use crate::support::*;
use crate::wire::{self, Raw};

fn with_length(length: i32) -> Vec<u8> {
    let mut bytes = Raw::one().bytes();
    bytes[8..12].copy_from_slice(&length.to_be_bytes());
    bytes
}

#[test]
fn a_batch_cut_anywhere_is_a_partial_tail_and_is_never_decompressed() {
    let first = Raw::one().bytes();
    let garbage = Raw { attributes: 1, ..Raw::one() }.bytes();
    for last in [&first, &garbage, &wire::message(0, None, 0, None)] {
        for cut in 1..last.len() {
            let bytes = [&first, &last[..cut]].concat();
            let mut batches = Batches::new(&bytes);
            assert!(matches!((batches.next(), batches.next()), (Some(Ok(_)), None)));
            let needed = if cut < 12 { 12 - cut } else { last.len() - cut };
            assert_eq!(batches.tail(), Tail::Partial { needed });
            assert_eq!(batches.remainder(), &last[..cut]);
            assert_matches!(fault(&last[..cut]).kind(), Truncated { needed: it, .. } if it == needed);
        }
    }
}

#[test]
fn zeros_are_a_tail_only_if_nothing_follows_them() {
    let mut bytes = [Raw::one().bytes(), vec![0; 12]].concat();
    assert_eq!(Batches::new(&bytes).map(Result::unwrap).count(), 1);
    assert_eq!(Batches::new(&bytes).tail(), Tail::Zeros);
    bytes.push(1);
    let error = Batches::new(&bytes).nth(1).unwrap().unwrap_err();
    assert_matches!((error.kind(), error.position()), (BadLength { length: 0, .. }, 71));
    assert_eq!(Batches::new(&[]).tail(), Tail::Clean);
}

#[test]
fn impossible_lengths_are_damage_at_once() {
    for length in [i32::MIN, -1, 0, 13, 14, 48, i32::MAX - 11, i32::MAX] {
        let error = fault(&with_length(length));
        assert_matches!(error.kind(), BadLength { length: it, .. } if it == length);
        assert_eq!(error.batch_range(), None);
        assert_eq!((error.base_offset(), error.last_offset()), (None, None));
    }
    assert_matches!(fault(&with_length(48)[..60]).kind(), BadLength { length: 48, .. });
    assert_matches!(fault(&with_length(13)[..12]).kind(), BadLength { length: 13, .. });
    let needed = i32::MAX as usize - 71;
    assert_matches!(fault(&with_length(i32::MAX - 12)).kind(), Truncated { needed: it, .. } if it == needed);
}

#[test]
fn a_bad_magic_is_damage_even_in_a_partial_batch() {
    for magic in [3, -1] {
        let mut bytes = Raw::one().bytes();
        bytes[16] = magic as u8;
        assert_matches!(fault(&bytes[..17]).kind(), BadMagic { magic: it, .. } if it == magic);
        assert_matches!(fault(&bytes[..16]).kind(), Truncated { needed: 55, .. });
    }
}

#[test]
fn the_iterator_ends_after_one_error_and_reports_file_positions() {
    let intact = Raw { base_offset: 5, last_offset_delta: 2, ..Raw::one() }.bytes();
    let mut bytes = intact.repeat(3);
    bytes[140] ^= 1;
    let mut batches = Batches::new(&bytes).starting_at(1 << 40);
    assert_eq!(batches.next().unwrap().unwrap().position(), 1 << 40);
    let error = batches.next().unwrap().unwrap_err();
    assert_eq!(error.batch_range(), Some((1 << 40) + 71..(1 << 40) + 142));
    assert_eq!((error.base_offset(), error.last_offset()), (Some(5), Some(7)));
    assert!(batches.next().is_none());
    assert_eq!((batches.position(), batches.tail()), (error.position(), Tail::Damaged(error)));
}

#[test]
fn the_crc_can_be_checked_later() {
    let mut bytes = Raw::one().bytes();
    let stored = crc32c::crc32c(&bytes[21..]);
    assert_eq!(Batch::parse_without_crc_check(&bytes).unwrap().check_crc(), Ok(()));
    bytes[68] = b'x';
    let batch = Batch::parse_without_crc_check(&bytes).unwrap();
    let computed = crc32c::crc32c(&bytes[21..]);
    assert_matches!(batch.check_crc().unwrap_err().kind(), CrcMismatch { stored: it, computed: other, .. } if it == stored && other == computed);
}

#[test]
fn a_header_alone_gives_every_field() {
    let bytes = Raw {
        base_offset: 100,
        leader_epoch: 3,
        attributes: 0x807c,
        last_offset_delta: 9,
        base_timestamp: 50,
        max_timestamp: 60,
        producer: (7, 8, i32::MAX - 4),
        ..Raw::one()
    }
    .bytes();
    assert_matches!(
        BatchHeader::parse(&bytes[..60]).unwrap_err().kind(),
        Truncated { needed: 11, .. }
    );
    let alone = BatchHeader::parse(&bytes[..61]).unwrap();
    for it in [alone, Batch::parse(&bytes).unwrap().header()] {
        assert_eq!((it.size(), it.magic(), it.attributes()), (71, 2, 0x807c));
        assert_eq!((it.base_offset(), it.last_offset(), it.next_offset()), (Some(100), 109, 110));
        assert_eq!(
            (it.base_timestamp(), it.max_timestamp(), it.delete_horizon()),
            (50, 60, Some(50))
        );
        assert_eq!((it.producer_id(), it.producer_epoch(), it.partition_leader_epoch()), (7, 8, 3));
        assert_eq!((it.base_sequence(), it.last_sequence()), (i32::MAX - 4, 4));
        assert_eq!((it.codec(), it.is_control(), it.is_transactional()), (Codec::ZSTD, true, true));
        assert_eq!(it.timestamp_type(), Some(TimestampType::LogAppendTime));
    }
}
