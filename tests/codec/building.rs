use std::cell::Cell;

use kafka_records::EncodeErrorKind::*;
use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, record};

const ONE: NewRecord<'_> = NewRecord::new(1000).value(b"one");

fn kind<T: std::fmt::Debug>(result: Result<T, EncodeError>) -> EncodeErrorKind {
    result.unwrap_err().kind()
}

fn write_one<S: Sink>(sink: S) -> S {
    let mut builder = BatchBuilder::new(sink, BatchOptions::default());
    builder.push(ONE.key(b"discarded")).unwrap();
    builder.reset(BatchOptions::new());
    builder.push(ONE).unwrap();
    assert_eq!(builder.finish(), Ok(&Raw::one().bytes()[..]));
    builder.into_inner()
}

#[test]
fn every_sink_gets_the_same_bytes() {
    let expected = Raw::one().bytes();
    assert_eq!(write_one([9; 80])[..71], expected);
    assert_eq!(write_one(&mut [9; 80][..])[..71], expected);
    assert_eq!(write_one(b"before".to_vec()), [b"before", &expected[..]].concat());
    assert_eq!(*write_one(&mut expected.clone()), expected.repeat(2));
    #[cfg(feature = "bytes")]
    assert_eq!(write_one(bytes::BytesMut::from(&expected[..])), expected.repeat(2));
}

#[test]
fn bytes_after_the_batch_are_left_alone_and_an_unfinished_batch_is_taken_back() {
    let mut builder = BatchBuilder::new([9; 200], BatchOptions::new());
    builder.push(ONE).unwrap();
    assert_eq!(builder.into_inner()[71..], [9; 129]);

    let mut builder = BatchBuilder::new(b"before".to_vec(), BatchOptions::new());
    builder.push(ONE).unwrap();
    assert_eq!(builder.into_inner(), b"before");
}

#[test]
fn the_header_follows_from_the_options_and_the_records() {
    let options = BatchOptions::new().base_offset(40).partition_leader_epoch(2).producer(7, 1, 30);
    let records = [ONE.offset(42), ONE.timestamp(1500), ONE.timestamp(-1).offset(50)];
    let raw = |base: i64| Raw {
        base_offset: 40,
        leader_epoch: 2,
        last_offset_delta: 10,
        base_timestamp: base,
        max_timestamp: 1500,
        producer: (7, 1, 30),
        ..Raw::of(
            &[(2, 1000), (3, 1500), (10, -1)].map(|(at, time)| record(at, time - base, b"one")),
        )
    };
    let cases = [
        (options, raw(1000)),
        (options.transactional(true), Raw { attributes: 0x10, ..raw(1000) }),
        (options.last_offset_delta(19), Raw { last_offset_delta: 19, ..raw(1000) }),
        (options.log_append_time(9), Raw { attributes: 8, max_timestamp: 9, ..raw(1000) }),
        (options.delete_horizon(0), Raw { attributes: 0x40, ..raw(0) }),
        (options.delete_horizon(5).delete_horizon(-1), raw(1000)),
    ];
    for (options, expected) in cases {
        assert_eq!(build(options, &records), expected.bytes(), "{options:?}");
    }
    assert_eq!(
        build(BatchOptions::new(), &[ONE.offset(9)]),
        Raw { base_offset: 9, ..Raw::one() }.bytes()
    );
}

#[test]
fn a_refused_first_record_leaves_no_trace_in_a_kept_header() {
    let options = BatchOptions::new().keep_empty(true);
    let mut builder = BatchBuilder::new([0; 61], options);
    assert_matches!(kind(builder.push(ONE)), RecordTooLarge { .. });
    assert_eq!(builder.finish(), Ok(&build(options, &[])[..]));
}

#[test]
fn no_records_give_no_bytes_unless_the_header_is_kept() {
    let options = BatchOptions::new().base_offset(5).codec(Codec::GZIP).delete_horizon(9);
    assert_eq!((build(options, &[]), options.batch_size([])), (vec![], Ok(0)));
    assert_eq!(BatchOptions::new().batch_size([ONE]), Ok(Raw::one().bytes().len()));

    let options = options.keep_empty(true).last_offset_delta(3).producer(7, 0, -1);
    let empty = Raw { base_offset: 5, last_offset_delta: 3, producer: (7, 0, -1), ..Raw::of(&[]) };
    assert_eq!(build(options, &[]), Raw { base_timestamp: -1, max_timestamp: -1, ..empty }.bytes());
    assert_eq!(BatchBuilder::new([0; 61], options).finish().unwrap().len(), 61);
    let refusal = kind(BatchBuilder::new([0; 60], options).finish());
    assert_matches!(refusal, RecordTooLarge { needed: 61, limit: 60, .. });
}

#[test]
fn the_budget_counts_the_header_and_the_records_headers() {
    let headers = [Header::new(b"key", b"value")];
    let record = ONE.headers(&headers);
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().max_size(81));
    assert_eq!((builder.size(), builder.size_with(record)), (0, Ok(81)));
    builder.push(record).unwrap();
    assert_eq!((builder.size(), builder.record_count()), (81, 1));
    // Its timestamp delta takes room only in this batch.
    assert_eq!(kind(builder.push(record.timestamp(1 << 50))), Full);
    assert_matches!(
        kind(builder.push(record.key(b"k"))),
        RecordTooLarge { needed: 82, limit: 81, .. }
    );

    let mut builder = BatchBuilder::new([0; 80], BatchOptions::new().max_size(usize::MAX));
    assert_matches!(kind(builder.push(record)), RecordTooLarge { needed: 81, limit: 80, .. });
}

#[test]
fn full_is_never_returned_for_a_record_that_the_next_batch_would_reject() {
    let options = BatchOptions::new().max_size(71);
    let mut builder = BatchBuilder::new(Vec::new(), options.base_offset(0));
    assert_matches!(
        kind(builder.push(ONE.offset(64))),
        RecordTooLarge { needed: 72, limit: 71, .. }
    );
    builder.push(ONE).unwrap();
    assert_matches!(
        kind(builder.push(ONE.offset(64))),
        RecordTooLarge { needed: 72, limit: 71, .. }
    );
    builder.reset(options);
    builder.push(ONE).unwrap();
    assert_eq!(kind(builder.push(ONE.offset(64))), Full);

    builder.reset(options.delete_horizon(1000));
    builder.push(ONE).unwrap();
    assert_matches!(
        kind(builder.push(ONE.timestamp(0))),
        RecordTooLarge { needed: 72, limit: 71, .. }
    );
}

#[test]
fn offsets_must_rise_and_stay_in_range() {
    let refused = |options, intact: &[i64], offset| {
        let mut builder = BatchBuilder::new(Vec::new(), options);
        intact.iter().for_each(|&offset| builder.push(ONE.offset(offset)).unwrap());
        assert_matches!(kind(builder.push(ONE.offset(offset))), BadOffset { offset: it, .. } if it == offset);
        builder.push(ONE).is_err()
    };
    let (options, last) = (BatchOptions::new().base_offset(10), 10 + i64::from(i32::MAX));
    assert!(!refused(options, &[], 9));
    assert!(!refused(options, &[10, 12], 12));
    assert!(refused(options, &[last], last + 1));
    assert!(refused(options.last_offset_delta(2), &[12], 13));
    assert!(refused(options.base_offset(i64::MAX), &[i64::MAX], i64::MIN));
}

#[test]
fn what_kafkas_builder_refuses_is_refused() {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().transactional(true));
    assert_matches!(kind(builder.push(ONE.timestamp(-2))), BadTimestamp { timestamp: -2, .. });
    builder.push(ONE).unwrap();
    for (id, epoch, sequence) in [(-1, 0, 0), (7, -1, 0), (7, 0, -1)] {
        builder.set_producer(id, epoch, sequence);
        assert_eq!(kind(builder.finish()), BadProducer);
    }
    let codec = Codec::from_id(9);
    builder.reset(BatchOptions::new().codec(codec));
    builder.push(ONE).unwrap();
    assert_matches!(kind(builder.finish()), BadCodec { codec: it, .. } if it == codec);
}

#[test]
fn a_finished_batch_takes_a_new_producer_but_no_records() {
    for codec in CODECS {
        let options = BatchOptions::new().codec(codec);
        let mut builder = BatchBuilder::new([0; 200], options);
        builder.push(ONE).unwrap();
        assert_eq!(builder.finish().unwrap(), build(options, &[ONE]));
        assert_eq!(kind(builder.push(ONE)), Finished);
        builder.set_producer(7, 1, 0);
        assert_eq!(builder.finish().unwrap(), build(options.producer(7, 1, 0), &[ONE]));
    }
}

#[test]
fn headers_that_change_between_measuring_and_writing_write_nothing() {
    fn check(sink: impl Sink, walks: [&[Header<'_>]; 2]) {
        // Clones share the cursor, so each iteration continues where the last one ended.
        let script: Vec<_> =
            walks.iter().flat_map(|it| it.iter().copied().map(Some).chain([None])).collect();
        let cursor = Cell::new(0);
        let headers = std::iter::from_fn(|| script[cursor.replace(cursor.get() + 1)]);
        let mut builder = BatchBuilder::new(sink, BatchOptions::new());
        builder.push(ONE).unwrap();
        assert_eq!(kind(builder.push_with_headers(ONE, headers)), UnstableHeaders);
        assert_eq!(builder.finish().unwrap(), Raw::one().bytes());
    }
    let (short, long) = (Header::new(b"", b""), Header::new(b"k", b"v"));
    let pairs: [[&[_]; 2]; 2] = [[&[short], &[long]], [&[short, short], &[long]]];
    for walks in pairs.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]) {
        check([0; 200], walks);
        check(Vec::new(), walks);
    }
}
