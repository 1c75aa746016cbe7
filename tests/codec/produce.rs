//! A leader's checks. The codes are those of Kafka's protocol.

use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, gzip, message, record};

const RULES: ProduceRules = ProduceRules::new();

/// Returns the largest timestamp, or the code, the record and the message.
fn check(bytes: &[u8], rules: ProduceRules) -> Result<i64, (i16, Option<u32>, String)> {
    let validate =
        || Batch::parse(bytes)?.validate_produce(&rules, &mut Decompressor::with_limit(99));
    validate().map_err(|error| (error.code().id(), error.record_index(), error.to_string()))
}

#[track_caller]
fn assert_refused(bytes: &[u8], rules: ProduceRules, code: i16, index: Option<u32>, words: &str) {
    let (found_code, found_index, message) = check(bytes, rules).unwrap_err();
    assert_eq!((found_code, found_index), (code, index), "{message}");
    assert!(message.contains(words), "{message}");
}

#[test]
fn the_largest_timestamp_comes_from_the_records() {
    let raw = Raw::of(&[record(0, 0, b""), record(1, 70, b""), record(2, 5, b"")]);
    assert_eq!(
        check(&Raw { producer: (0, 0, 0), ..raw }.bytes(), ProduceRules::default()),
        Ok(1070)
    );
}

#[test]
fn a_faulty_header_is_refused() {
    let cases = [
        (Raw { base_offset: 1, ..Raw::one() }.bytes(), "base offset 0"),
        (Raw { last_offset_delta: 1, ..Raw::one() }.bytes(), "record count"),
        (Raw::of(&[]).bytes(), "record count"),
        (Raw { attributes: 0x20, ..Raw::one() }.bytes(), "control batch"),
        (Raw { producer: (0, 0, -1), ..Raw::one() }.bytes(), "needs a sequence"),
        (message(0, Some(0), 0, None), "only magic 2"),
        (Raw::one().bytes()[..70].to_vec(), "truncated"),
    ];
    for (bytes, words) in cases {
        assert_refused(&bytes, RULES, 87, None, words);
    }
}

#[test]
fn the_size_limit_is_kafkas() {
    let of_size = |size: usize| Raw::of(&[record(0, 0, &vec![0; size - 72])]).bytes();
    assert_eq!(check(&of_size(1_048_587), RULES), Ok(1000));
    assert_refused(&of_size(1_048_600), RULES, 10, None, "the topic allows 1048588");
    assert_eq!(check(&Raw::one().bytes(), RULES.max_size(71)), Ok(1000));
    assert_refused(&Raw::one().bytes(), RULES.max_size(70), 10, None, "takes 71 bytes");
}

#[test]
fn unreadable_batches_get_their_codes() {
    let mut flipped = Raw::one().bytes();
    flipped[69] ^= 1;
    assert_refused(&flipped, RULES, 2, None, "CRC");
    let short = Raw { count: 2, last_offset_delta: 1, ..Raw::one() };
    assert_refused(&short.bytes(), RULES.compacted(true), 87, Some(1), "fewer records");
    assert_refused(&Raw { attributes: 1, ..Raw::one() }.bytes(), RULES, -1, None, "gzip");
    let bomb = Raw { attributes: 1, body: gzip(&record(0, 0, &[0; 99])), ..Raw::one() };
    assert_refused(&bomb.bytes(), RULES, 10, None, "limit");
}

#[test]
fn timestamps_must_lie_in_the_window_unless_absent_or_replaced() {
    let at = |time| build(BatchOptions::new(), &[NewRecord::new(-1), NewRecord::new(time)]);
    let rules = RULES.timestamp_limits(1000, 100, 10);
    assert_eq!((check(&at(900), rules), check(&at(1010), rules)), (Ok(900), Ok(1010)));
    assert_refused(&at(899), rules, 32, Some(1), "record 1: timestamp 899");
    assert_refused(&at(1011), rules, 32, Some(1), "timestamp 1011");
    assert_eq!(check(&at(5), rules.timestamp_type(TimestampType::LogAppendTime)), Ok(5));
}

#[test]
fn a_clients_log_append_time_passes_only_where_kafka_would_clear_it() {
    let raw = Raw { attributes: 8, ..Raw::one() };
    assert_eq!(check(&raw.bytes(), RULES), Ok(1000));
    let rules = RULES.timestamp_type(TimestampType::LogAppendTime);
    assert_refused(&raw.bytes(), rules, 32, Some(0), "log-append time");
    assert_refused(&Raw { max_timestamp: -1, ..raw }.bytes(), RULES, 32, Some(0), "log-append");
}

#[test]
fn a_bad_timestamp_is_reported_before_a_missing_key() {
    let (keyless, late) = (NewRecord::new(0), NewRecord::new(9).key(b""));
    let rules = RULES.compacted(true).timestamp_limits(0, 0, 0);
    let bytes = build(BatchOptions::new(), &[keyless.key(b""), keyless, keyless]);
    assert_refused(&bytes, rules, 87, Some(1), "needs a key");
    let bytes = build(BatchOptions::new(), &[keyless, late, keyless, late]);
    assert_refused(&bytes, rules, 32, Some(1), "timestamp 9");
}

#[test]
fn offset_deltas_are_checked_only_under_compression() {
    let compressed = |raw: Raw| Raw { attributes: 1, body: gzip(&raw.body), ..raw }.bytes();
    let gapped = Raw::of(&[0, 5, 6].map(|delta| record(delta, 0, b"")));
    assert_eq!(check(&gapped.bytes(), RULES), Ok(1000));
    assert_eq!(check(&compressed(Raw::one()), RULES), Ok(1000));
    assert_refused(&compressed(gapped), RULES, -1, Some(1), "count up from 0");
}
