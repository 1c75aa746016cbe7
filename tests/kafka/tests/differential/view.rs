//! All that a reader sees of some batches, in one form for both sides.

use kafka_proof::OwnedRecord;
use kafka_records::{Batch, Batches, DecodeError, Decompressor, Record, TimestampType};

use crate::oracle::{Answer, Oracle, Outcome, Question};

#[derive(Debug, PartialEq, Eq)]
pub struct BatchView {
    /// Size, magic, CRC and the rest, in the order of [`BatchView::of`].
    header: [i64; 17],
    delete_horizon: Option<i64>,
    pub records: Vec<RecordView>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct RecordView {
    pub record: OwnedRecord,
    sequence: i64,
    control_type: Option<i64>,
    coordinator_epoch: Option<i64>,
}

/// The whole batches in `bytes`, as the codec reads them. A cut-off tail is no error.
pub fn ours(bytes: &[u8], decompressor: &mut Decompressor) -> Result<Vec<BatchView>, DecodeError> {
    Batches::new(bytes).map(|batch| BatchView::of(&batch?, decompressor)).collect()
}

/// The same for each input, as Kafka's consumer reads it.
pub fn kafkas(reader: &mut Oracle, inputs: &[impl AsRef<[u8]>]) -> Vec<Outcome<Vec<BatchView>>> {
    let answers = reader.ask(inputs.iter().map(|input| Question::about(input.as_ref())));
    answers.into_iter().map(|answer| Ok(list(&mut answer?, BatchView::read))).collect()
}

fn list<T>(answer: &mut Answer, read: fn(&mut Answer) -> T) -> Vec<T> {
    std::iter::from_fn(|| answer.flag().then(|| read(answer))).collect()
}

impl BatchView {
    fn of(batch: &Batch<'_>, decompressor: &mut Decompressor) -> Result<Self, DecodeError> {
        let is_modern = batch.magic() == 2;
        let header = [
            batch.size() as i64,
            batch.magic().into(),
            batch.crc().into(),
            batch.codec().id().into(),
            batch.last_offset(),
            batch.next_offset(),
            batch.timestamp_type().map_or(-1, |it| (it == TimestampType::LogAppendTime).into()),
            batch.max_timestamp(),
            batch.partition_leader_epoch().into(),
            batch.producer_id(),
            batch.producer_epoch().into(),
            batch.base_sequence().into(),
            batch.last_sequence().into(),
            batch.is_transactional().into(),
            batch.is_control().into(),
            batch.base_offset().filter(|_| is_modern).unwrap_or(-1),
            batch.record_count().filter(|_| is_modern).unwrap_or(-1).into(),
        ];
        let records = batch.records(decompressor)?.map(|record| record.map(RecordView::of));
        let records = records.collect::<Result<_, _>>()?;
        Ok(Self { header, delete_horizon: batch.delete_horizon(), records })
    }

    fn read(answer: &mut Answer) -> Self {
        Self {
            header: std::array::from_fn(|_| answer.number()),
            delete_horizon: answer.optional(),
            records: list(answer, RecordView::read),
        }
    }
}

impl RecordView {
    fn of(record: Record<'_>) -> Self {
        Self {
            record: record.into(),
            sequence: record.sequence().into(),
            control_type: record.control_type().map(|it| it.id().into()),
            coordinator_epoch: record.marker().map(|it| it.coordinator_epoch().into()),
        }
    }

    fn read(answer: &mut Answer) -> Self {
        Self {
            record: answer.record(),
            sequence: answer.number(),
            control_type: answer.optional(),
            coordinator_epoch: answer.optional(),
        }
    }
}

/// A magic 2 batch without what depends on the compression library: its length and CRC are left
/// out and its records inflated. An uncompressed batch, or none at all, stays as it is.
pub fn inflated(bytes: &[u8], decompressor: &mut Decompressor) -> Vec<u8> {
    let Ok(batch) = Batch::parse(bytes) else { return bytes.to_vec() };
    match batch.payload(decompressor) {
        Ok(payload) if batch.uncompressed_payload().is_none() && batch.size() == bytes.len() => {
            [&bytes[..8], &bytes[12..17], &bytes[21..61], payload].concat()
        }
        _ => bytes.to_vec(),
    }
}
