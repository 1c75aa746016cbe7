//! Decoding and encoding with the `kafka-protocol` crate.

use bytes::{Bytes, BytesMut};
use kafka_protocol::protocol::StrBytes;
use kafka_protocol::records::{
    Compression, NO_PARTITION_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE, Record,
    RecordBatchDecoder, RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};

use crate::common::input::Input;
use crate::common::sum::field_sum;
use crate::common::workload::Workload;

pub(crate) fn decode(bytes: &Bytes) -> i64 {
    let mut bytes = bytes.clone();
    let mut sum = 0;
    while !bytes.is_empty() {
        for record in &RecordBatchDecoder::decode(&mut bytes).expect("a valid batch").records {
            sum += record.offset + record.timestamp;
            sum += field_sum(record.key.as_deref()) + field_sum(record.value.as_deref());
            for (key, value) in &record.headers {
                sum += field_sum(Some(key.as_bytes())) + field_sum(value.as_deref());
            }
        }
    }
    sum
}

/// Returns a function that clears a buffer and encodes the workload into it.
pub(crate) fn encoder(
    workload: &Workload,
    compression: Compression,
) -> impl Fn(&mut BytesMut) + use<> {
    let batches: Vec<Vec<_>> =
        workload.batches.iter().map(|batch| (0..).zip(batch).map(record).collect()).collect();
    let options = RecordEncodeOptions { version: 2, compression };
    move |output| {
        output.clear();
        for batch in &batches {
            RecordBatchEncoder::encode(output, batch, &options).expect("valid records");
        }
    }
}

fn record((index, input): (i32, &Input)) -> Record {
    let header = |&(key, value)| (StrBytes::from_static_str(key), Some(Bytes::from_static(value)));
    Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: NO_PARTITION_LEADER_EPOCH,
        producer_id: NO_PRODUCER_ID,
        producer_epoch: NO_PRODUCER_EPOCH,
        timestamp_type: TimestampType::Creation,
        offset: input.offset,
        // The encoder starts a new batch unless sequences and offsets increase together.
        sequence: NO_SEQUENCE + index,
        timestamp: input.timestamp,
        key: input.key.map(Bytes::from_static),
        value: input.value.map(Bytes::from_static),
        headers: input.headers.iter().map(header).collect(),
    }
}
