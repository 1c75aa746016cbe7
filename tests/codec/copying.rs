//! Copying records from one batch to another: what must be kept, and what must not.

use kafka_records::EncodeErrorKind::*;
use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, control_record, record};

fn rewrite_data(
    batch: &Batch<'_>,
    options: BatchOptions,
    keep: impl FnMut(&Record<'_>) -> bool,
) -> Result<Vec<u8>, RewriteError> {
    let (decompressor, compressor) = (&mut Decompressor::new(), &mut Compressor::new());
    let mut output = Vec::new();
    batch.rewrite_data(&mut output, options, decompressor, compressor, keep).map(|_| output)
}

fn marker() -> Vec<u8> {
    let records = Raw::of(&[control_record(0, &[0, 0, 0, 1], &[0; 6])]);
    Raw { base_offset: 9, attributes: 0x30, producer: (7, 0, -1), ..records }.bytes()
}

/// Returns a batch that is compacted and transactional, with log-append time and a delete horizon.
fn compacted_transactional() -> Raw {
    Raw {
        base_offset: 40,
        leader_epoch: 2,
        attributes: 0x58,
        last_offset_delta: 9,
        max_timestamp: 5000,
        producer: (7, 1, 30),
        ..Raw::of(&[record(2, 0, b"a"), record(5, 10, b"b")])
    }
}

#[test]
fn a_filter_of_data_never_sees_a_marker_and_every_marker_stays() {
    let mut markers = 0;
    for batch in Batches::new(&valid("transactions")).map(Result::unwrap) {
        let options = BatchOptions::like(&batch).codec(Codec::GZIP);
        let kept = rewrite_data(&batch, options, |record| {
            assert_eq!(record.control_type(), None);
            false
        });
        assert_eq!(kept.unwrap(), if batch.is_control() { batch.as_bytes() } else { &[] });
        markers += usize::from(batch.is_control());
    }
    assert!(markers > 4);
}

#[test]
fn a_marker_never_becomes_data() {
    let bytes = marker();
    let batch = Batch::parse(&bytes).unwrap();
    let (decompressor, compressor) = (&mut Decompressor::new(), &mut Compressor::new());
    let (plain, mismatch) = (BatchOptions::new(), EncodeError::from(ControlMismatch));
    let rewritten = batch.rewrite(Vec::new(), plain, decompressor, compressor, |_| true);
    assert_eq!(rewritten, Err(mismatch.into()));
    assert_eq!(rewrite_data(&batch, plain, |_| true), Err(mismatch.into()));
    assert_eq!(rewrite_data(&batch, BatchOptions::resending(&batch), |_| true), Ok(vec![]));

    let mut builder = BatchBuilder::new(Vec::new(), plain);
    assert_eq!(builder.push_batch(&batch, decompressor), Err(mismatch.into()));
    let record = batch.records(decompressor).unwrap().next().unwrap().unwrap();
    for copy in [NewRecord::from(record), NewRecord::from_consumed(record)] {
        assert_eq!(builder.push(copy), Err(mismatch));
        assert_eq!(builder.push(copy.offset_opt(None).headers(&[])), Err(mismatch));
    }
}

#[test]
fn a_resent_batch_has_nothing_of_the_log_that_it_came_from() {
    let bytes = compacted_transactional().bytes();
    let batch = Batch::parse(&bytes).unwrap();
    let options = BatchOptions::resending(&batch).producer(8, 0, 3);
    let expected = Raw {
        base_timestamp: 5000,
        max_timestamp: 5000,
        producer: (8, 0, 3),
        ..Raw::of(&[record(0, 0, b"a"), record(1, 0, b"b")])
    };
    assert_eq!(rewrite_data(&batch, options, |_| true), Ok(expected.bytes()));

    let mut builder = BatchBuilder::new(Vec::new(), options);
    builder.push_batch(&batch, &mut Decompressor::new()).unwrap();
    assert_eq!(builder.finish().unwrap(), expected.bytes());
}

#[test]
fn a_stored_transaction_with_a_negative_producer_id_can_still_be_filtered() {
    let bytes = Raw { producer: (-2, 1, 30), ..compacted_transactional() }.bytes();
    let batch = Batch::parse(&bytes).unwrap();
    let filter = |options| rewrite_data(&batch, options, |record| record.offset() == 45);
    let like = BatchOptions::like(&batch);
    assert_eq!(Batch::parse(&filter(like).unwrap()).unwrap().producer_id(), -2);
    assert_eq!(filter(like.producer(-3, 1, 30)), Err(EncodeError::from(BadProducer).into()));
}

#[test]
fn gaps_close_even_in_a_batch_that_looks_like_a_producers() {
    let bytes = Raw::of(&[record(0, 0, b"a"), record(5, 0, b"b")]).bytes();
    let batch = Batch::parse(&bytes).unwrap();
    let resent =
        rewrite_data(&batch, BatchOptions::resending(&batch).require_offsets(true), |_| true)
            .unwrap();
    assert_eq!(read(&resent, |it| it.offset()), [0, 1]);
}

#[test]
fn options_that_require_offsets_renumber_nothing() {
    let bytes = compacted_transactional().bytes();
    let like = BatchOptions::like(&Batch::parse(&bytes).unwrap());
    for options in [like, BatchOptions::new()] {
        let mut builder = BatchBuilder::new(Vec::new(), options.require_offsets(true));
        let record = NewRecord::new(0).value(b"changed");
        assert_eq!(builder.push(record), Err(MissingOffset.into()));
        builder.push(record.offset(42)).unwrap();
        assert_eq!(builder.push(record), Err(MissingOffset.into()));
        assert_eq!(options.require_offsets(true).require_offsets(false), options);
    }
}

#[test]
fn merged_batches_contain_what_a_consumer_saw() {
    for case in ["mixed-magic", "timestamps", "transactions", "compacted"] {
        let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
        for batch in Batches::new(&valid(case)).flatten().filter(|it| !it.is_control()) {
            builder.push_batch(&batch, &mut Decompressor::new()).unwrap();
        }
        let expected = json_lines(&corpus("valid").join(case).join("expected.jsonl"));
        assert!(read(builder.finish().unwrap(), record_json) == expected, "{case}");
    }
}

#[test]
fn a_batch_is_merged_whole_or_not_at_all() {
    fn check(sink: impl Sink) {
        let mut builder = BatchBuilder::new(sink, BatchOptions::new().max_size(85));
        builder.push(NewRecord::new(1000).value(b"one")).unwrap();
        let mut merge = |raw: Raw| {
            builder.push_batch(&Batch::parse(&raw.bytes()).unwrap(), &mut Decompressor::new())
        };
        assert_eq!(merge(compacted_transactional()), Err(EncodeError::from(Full).into()));
        let cut = Raw { base_offset: 1, count: 2, ..Raw::one() };
        assert_matches!(merge(cut), Err(RewriteError::Decode(_)));
        assert_eq!(builder.finish().unwrap(), Raw::one().bytes());
    }
    check([0; 200]);
    check(Vec::new());
}

#[test]
fn only_untouched_data_under_create_time_is_resendable() {
    let is_resendable = |bytes: &[u8]| Batch::parse(bytes).unwrap().is_resendable();
    let fetched = Raw { base_offset: 40, attributes: 0x10, producer: (7, 0, 0), ..Raw::one() };
    assert!(is_resendable(&fetched.bytes()));
    for attributes in [0x08, 0x20, 0x40] {
        assert!(!is_resendable(&Raw { attributes, ..fetched.clone() }.bytes()));
    }
    assert!(!is_resendable(&Raw { last_offset_delta: 1, ..fetched }.bytes()));
    assert!(!is_resendable(&Raw::of(&[]).bytes()));
    assert!(!is_resendable(&valid("java-v1")));
}

#[test]
fn a_patched_producer_follows_the_builders_rules() {
    let mut bytes = Raw::one().bytes();
    let (mut batch, _) = BatchMut::parse(&mut bytes).unwrap();
    assert_eq!(batch.set_transactional(true), Err(BadProducer.into()));
    assert_eq!(batch.set_producer(7, 0, -1), Err(BadProducer.into()));
    assert_eq!(batch.as_ref(), Raw::one().bytes());

    batch.set_producer(7, 1, 30).unwrap();
    batch.set_transactional(true).unwrap();
    assert_eq!(batch.set_producer(-1, -1, -1), Err(BadProducer.into()));
    assert_eq!(
        batch.as_ref(),
        Raw { attributes: 0x10, producer: (7, 1, 30), ..Raw::one() }.bytes()
    );

    batch.set_transactional(false).unwrap();
    batch.set_producer(NO_PRODUCER_ID, NO_PRODUCER_EPOCH, NO_SEQUENCE).unwrap();
    assert_eq!(bytes, Raw::one().bytes());

    let mut bytes = marker();
    let (mut batch, _) = BatchMut::parse(&mut bytes).unwrap();
    assert_eq!(batch.set_transactional(false), Err(ControlMismatch.into()));
}

#[test]
fn resealing_restores_the_length_and_checksum_that_kafka_wrote() {
    let mut magics = std::collections::BTreeSet::new();
    for batch in Batches::new(&valid("mixed-magic")).map(Result::unwrap) {
        let mut bytes = batch.as_bytes().to_vec();
        bytes[8..12].fill(0xff);
        bytes[if batch.magic() == 2 { 17..21 } else { 12..16 }].fill(0xff);
        assert_eq!(Batch::reseal(&mut bytes), Ok(batch));
        magics.insert(batch.magic());
    }
    assert_eq!(magics.len(), 3);

    let mut unknown = Raw::one().bytes();
    unknown[16] = 3;
    for original in [unknown, Raw::one().bytes()[..60].to_vec(), vec![1; 25], vec![]] {
        let mut bytes = original.clone();
        assert!(Batch::reseal(&mut bytes).is_err());
        assert_eq!(bytes, original);
    }
}

#[test]
#[cfg(feature = "bytes")]
fn a_shared_batch_outlives_its_fetch_and_copies_nothing() {
    let fetched = bytes::Bytes::from(valid("mixed-magic"));
    let start = fetched.as_ptr() as usize;
    let shared: Vec<_> =
        Batches::new(&fetched).flatten().map(|it| it.to_shared(&fetched)).collect();
    assert_eq!(SharedBatch::parse(&fetched).as_ref(), Ok(&shared[0]));
    assert_eq!(shared[1].as_batch().to_shared(&bytes::Bytes::new()), shared[1]);
    assert_eq!(shared[0].as_bytes(), &fetched[..shared[0].as_batch().size()]);
    assert_eq!(shared[0].clone().into_bytes().as_ptr(), fetched.as_ptr());
    drop(fetched);

    let records = std::thread::spawn(move || {
        let mut records = Vec::new();
        for batch in shared.iter().map(SharedBatch::as_batch) {
            assert_eq!(batch.as_bytes().as_ptr() as usize, start + batch.position() as usize);
            records.extend(map_records(&batch, record_json).unwrap());
        }
        records
    });
    assert!(records.join().unwrap() == json_lines(&corpus("valid/mixed-magic/expected.jsonl")));
    assert!(SharedBatch::parse(&bytes::Bytes::from_static(&[1; 80])).is_err());
}
