//! Reads files from five implementations, and compares with what Kafka reads from them.

use std::fs;

use kafka_records::crc::Kernel;
use kafka_records::*;
use serde_json::{Value, json};

use crate::support::*;

fn batch_json(batch: &Batch<'_>) -> Value {
    let offsets = map_records(batch, |record| record.offset()).unwrap();
    let mut fields = json!({
        "position": batch.position(),
        "size": batch.size(),
        "magic": batch.magic(),
        "baseOffset": batch.base_offset().unwrap_or_else(|| offsets[0]),
        "lastOffset": batch.last_offset(),
        "count": batch.record_count().unwrap_or(offsets.len() as i32),
        "crc": batch.crc(),
        "codec": batch.codec().to_string(),
        "timestampType": batch.timestamp_type().map_or("NoTimestampType".into(), |it| it.to_string()),
        "maxTimestamp": batch.max_timestamp(),
        "producerId": batch.producer_id(),
        "producerEpoch": batch.producer_epoch(),
        "baseSequence": batch.base_sequence(),
        "partitionLeaderEpoch": batch.partition_leader_epoch(),
        "isTransactional": batch.is_transactional(),
        "isControl": batch.is_control(),
        "deleteHorizonMs": batch.delete_horizon(),
    });
    if batch.is_control() {
        let first = batch.control_type(&mut Decompressor::new()).unwrap();
        fields["controlType"] = json!(first.map(|it| it.to_string()));
        let all = map_records(batch, |record| record.control_type().unwrap().to_string()).unwrap();
        if all.len() > 1 {
            fields["controlTypes"] = json!(all);
        }
    }
    fields
}

#[test]
fn every_valid_case_gives_kafkas_records_and_batch_fields() {
    let cases = entries(&corpus("valid"));
    assert_eq!(cases.len(), 19);
    for case in cases {
        let bytes = log_bytes(&case);
        let expected = (json_lines(&case.join("expected.jsonl")), bytes.len() as u64, Tail::Clean);
        assert!(data_records(&bytes) == expected, "{case:?}");
        let batches: Vec<_> = Batches::new(&bytes).map(|it| batch_json(&it.unwrap())).collect();
        assert_eq!(batches, json_lines(&case.join("batches.jsonl")), "{case:?}");
    }
}

#[test]
fn every_damaged_case_stops_at_its_fault() {
    let causes = [
        ("bad-magic", "the magic byte is 7"),
        ("count-too-high", "the record count is 9, but the batch holds fewer"),
        ("count-too-low", "the record count is 8, but more bytes follow"),
        ("flipped-bit", "CRC mismatch"),
        ("length-negative", "the length -1 is impossible"),
        ("length-too-small", "the length 30 is impossible"),
        ("torn-body", "needs 214"),
        ("torn-header", "needs 2"),
        ("truncated-compressed", "corrupt or truncated zstd data"),
        ("unknown-codec", "unknown compression codec 5"),
    ];
    assert_eq!(entries(&corpus("damaged")).len(), causes.len());
    for (name, cause) in causes {
        let case = corpus("damaged").join(name);
        let (records, position, tail) = data_records(&log_bytes(&case));
        assert_eq!(records, json_lines(&case.join("expected.jsonl")), "{name}");
        let fault = fs::read_to_string(case.join("fault.txt")).unwrap();
        assert!(fault.starts_with(&format!("{position}\t")), "{name}: {position}");
        let message = match tail {
            Tail::Damaged(error) if error.is_damage() => error.to_string(),
            Tail::Partial { needed } => format!("needs {needed}"),
            other => panic!("{name}: {other:?}"),
        };
        assert!(message.contains(cause), "{name}: {message}");
    }
}

#[test]
fn javas_uncompressed_batches_are_built_again_byte_for_byte() {
    let is_javas = |case: &std::path::PathBuf| {
        let name = case.file_name().unwrap().to_str().unwrap();
        case.is_dir() && !["librdkafka", "franz", "python"].iter().any(|it| name.starts_with(it))
    };
    let cases = [entries(&corpus("valid")), entries(&corpus("partitions"))].concat();
    let mut rebuilt = 0;
    for case in cases.into_iter().filter(is_javas) {
        for batch in Batches::new(&log_bytes(&case)).map(Result::unwrap) {
            let Some(payload) = batch.uncompressed_payload().filter(|_| batch.magic() == 2) else {
                continue;
            };
            let records: Vec<_> =
                batch.records_in(payload).unwrap().map(|it| it.unwrap().into()).collect();
            let options = BatchOptions::like(&batch).keep_empty(true);
            assert!(build(options, &records) == batch.as_bytes(), "{case:?} {batch:?}");
            assert_eq!(options.batch_size(records), Ok(batch.size()));
            rebuilt += 1;
        }
    }
    assert!(rebuilt > 100, "{rebuilt}");
}

#[test]
fn every_kernel_accepts_valid_batches_and_rejects_a_flipped_bit() {
    let (intact, flipped) = (valid("java-v2-none"), log_bytes(&corpus("damaged/flipped-bit")));
    for kernel in Kernel::available() {
        assert_eq!(Batches::new(&intact).with_kernel(kernel).tail(), Tail::Clean);
        let checking_again = Batches::new(&flipped).without_crc_check().with_kernel(kernel);
        assert!(matches!(checking_again.tail(), Tail::Damaged(_)));
    }
    assert_eq!(Batches::new(&flipped).without_crc_check().tail(), Tail::Clean);
}

#[test]
#[cfg(feature = "bytes")]
fn shared_payloads_give_the_same_records_and_copy_only_when_they_must() {
    for case in ["librdkafka-v2", "mixed-magic"] {
        let source = bytes::Bytes::from(valid(case));
        for batch in Batches::new(&source).map(Result::unwrap) {
            let payload = batch.shared_payload(&source, &mut Decompressor::new()).unwrap();
            let shared = source.as_ptr_range().contains(&payload.as_ptr());
            assert_eq!(shared, batch.codec() == Codec::NONE);
            let records = batch.records_in(&payload).unwrap().map(|it| record_json(it.unwrap()));
            assert!(records.eq(map_records(&batch, record_json).unwrap()));

            let unrelated = bytes::Bytes::from_static(b"other");
            assert_eq!(batch.shared_payload(&unrelated, &mut Decompressor::new()), Ok(payload));
        }
    }
}
