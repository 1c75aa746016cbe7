//! The Rust peers, each called through its fastest public API.

use bytes::Bytes;
use kafka_records::Codec;
use krabka_compression::{CompressionType, RecordDecompressionPolicy};
use krabka_protocol::records as krabka;

use crate::common::input::Input;
use crate::common::sum::field_sum;
use crate::common::workload::Workload;
use crate::comparison::Comparison;
use crate::job::{self, Job, Source};
use crate::with_kafka_protocol;

pub(crate) fn add_decoders(comparison: &mut Comparison, workload: &Workload, source: &Source) {
    comparison.add("kafka-protocol", source.job(with_kafka_protocol::decode));
    comparison.add("barnabas-core", source.job(barnabas));
    let policy = RecordDecompressionPolicy::default();
    comparison.add("krabka-protocol", source.job(move |bytes| krabka_iterator(bytes, policy)));
    // krabka's summaries do not expose headers.
    if workload.batches.iter().flatten().all(|input| input.headers.is_empty()) {
        let job = source.job(move |bytes| krabka_summaries(bytes, policy));
        comparison.add("krabka-protocol-summaries", job);
    }
}

pub(crate) fn add_encoders(comparison: &mut Comparison, workload: &Workload, codec: Codec) {
    use kafka_protocol::records::Compression;
    let (for_kafka_protocol, for_krabka) = match codec {
        Codec::GZIP => (Compression::Gzip, CompressionType::Gzip),
        Codec::SNAPPY => (Compression::Snappy, CompressionType::Snappy),
        Codec::LZ4 => (Compression::Lz4, CompressionType::Lz4),
        Codec::ZSTD => (Compression::Zstd, CompressionType::Zstd),
        _ => (Compression::None, CompressionType::None),
    };
    let encoder = with_kafka_protocol::encoder(workload, for_kafka_protocol);
    comparison.add("kafka-protocol", job::writing(encoder));
    comparison.add("krabka-protocol", krabka_encoder(&workload.batches, for_krabka));
}

fn barnabas(bytes: &Bytes) -> i64 {
    let mut sum = 0;
    let batches = barnabas_core::records::decode_lean(bytes).expect("valid batches");
    for batch in &batches.expect("magic 2") {
        for record in &batch.records {
            sum += record.offset + record.timestamp;
            sum +=
                field_sum(batch.key(record).as_deref()) + field_sum(batch.value(record).as_deref());
            for (key, value) in &batch.headers(record).expect("valid headers") {
                sum += field_sum(Some(key)) + field_sum(value.as_deref());
            }
        }
    }
    sum
}

fn krabka_iterator(mut bytes: &[u8], policy: RecordDecompressionPolicy) -> i64 {
    let mut sum = 0;
    while !bytes.is_empty() {
        let batch = krabka::RecordBatchBorrowed::decode_borrow_with_policy(&mut bytes, policy);
        let batch = batch.expect("a valid batch");
        let base = batch.header().base_offset.get() + batch.header().base_timestamp.get();
        for record in &batch {
            let record = record.expect("a valid record");
            sum += base + i64::from(record.offset_delta) + record.timestamp_delta;
            sum += field_sum(record.key) + field_sum(record.value);
            for header in &record.headers {
                sum += field_sum(Some(header.key.as_bytes())) + field_sum(header.value);
            }
        }
    }
    sum
}

fn krabka_summaries(mut bytes: &[u8], policy: RecordDecompressionPolicy) -> i64 {
    let mut sum = 0;
    while !bytes.is_empty() {
        let batch = krabka::validate_one_v2_batch(bytes).expect("a valid batch");
        let base = batch.header.base_offset.get() + batch.header.base_timestamp.get();
        let visit = |record: &krabka::RecordSummary<'_>| {
            sum += base + i64::from(record.offset_delta) + record.timestamp_delta;
            sum += field_sum(record.key) + field_sum(record.value);
        };
        batch.validate_record_summaries_with(policy, visit).expect("valid records");
        bytes = &bytes[batch.total_len..];
    }
    sum
}

/// krabka builds each batch in a buffer of its own. Its users need not join those buffers, so the
/// harness joins them only after timing, to check the result.
#[derive(Default)]
struct SeparateBatches {
    batches: Vec<Bytes>,
    joined: std::cell::OnceCell<Vec<u8>>,
}

impl AsRef<[u8]> for SeparateBatches {
    fn as_ref(&self) -> &[u8] {
        self.joined.get_or_init(|| self.batches.concat())
    }
}

fn krabka_encoder(batches: &[Vec<Input>], codec: CompressionType) -> Box<dyn Job> {
    let batches: Vec<_> = batches.iter().map(|batch| krabka_batch(batch, codec)).collect();
    job::writing(move |output: &mut SeparateBatches| {
        output.batches.resize(batches.len(), Bytes::new());
        for (piece, batch) in output.batches.iter_mut().zip(&batches) {
            // Freed first, so that the allocator can hand the same memory out again.
            *piece = Bytes::new();
            *piece = batch.encode_to_bytes().expect("a valid batch");
        }
    })
}

fn krabka_batch(inputs: &[Input], codec: CompressionType) -> krabka::RecordBatch {
    let first = inputs[0];
    let header = |&(key, value): &(&str, _)| krabka::RecordHeader {
        key: key.to_owned(),
        value: Some(Bytes::from_static(value)),
    };
    let record = |(offset_delta, input): (i32, &Input)| krabka::Record {
        attributes: 0,
        timestamp_delta: input.timestamp - first.timestamp,
        offset_delta,
        key: input.key.map(Bytes::from_static),
        value: input.value.map(Bytes::from_static),
        headers: input.headers.iter().map(header).collect(),
    };
    krabka::RecordBatch {
        base_offset: first.offset,
        partition_leader_epoch: -1,
        attributes: krabka::Attributes::default().with_compression(codec),
        last_offset_delta: inputs.len() as i32 - 1,
        base_timestamp: first.timestamp,
        max_timestamp: inputs.iter().map(|input| input.timestamp).fold(i64::MIN, i64::max),
        records: (0..).zip(inputs).map(record).collect(),
        ..Default::default()
    }
}
