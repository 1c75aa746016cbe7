use alloc::borrow::Cow;
use alloc::vec::Vec;

use arbitrary::{Arbitrary, Error, Result, Unstructured};

use super::{ValidRecord, legacy, number, rarely};
use crate::{BatchBuilder, BatchOptions, Codec, Marker};

const CODECS: &[Codec] = &[
    Codec::NONE,
    #[cfg(feature = "gzip")]
    Codec::GZIP,
    #[cfg(feature = "snappy")]
    Codec::SNAPPY,
    #[cfg(feature = "lz4")]
    Codec::LZ4,
    #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
    Codec::ZSTD,
];
/// Enough for an offset delta that takes two bytes.
const MAX_RECORDS: i64 = 80;
const MAX_BATCHES: usize = 32;
/// The offsets of a segment must lie within this distance of its first.
const MAX_SPAN: i64 = i32::MAX as i64;
const MAX_FIRST_OFFSET: i64 = i64::MAX - MAX_SPAN - 1;

/// One batch of any magic, with the records that it holds. The [module](super) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidBatch<'a> {
    bytes: Vec<u8>,
    records: Vec<ValidRecord<'a>>,
    next_offset: i64,
}

impl<'a> ValidBatch<'a> {
    /// The batch as it is stored.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What a reader must find in it. Control records are among them.
    pub fn records(&self) -> &[ValidRecord<'a>] {
        &self.records
    }

    /// A batch within the `span` offsets from `first` on.
    fn within(first: i64, span: i64, epoch: i32, input: &mut Unstructured<'a>) -> Result<Self> {
        let mut offsets = Offsets { next: first, max_gap: span / (MAX_RECORDS + 1) - 1 };
        let codec = *input.choose(CODECS)?;
        let append_time = rarely(input, 6)?.then(|| number(input, i64::MAX)).transpose()?;
        let (bytes, records) = if rarely(input, 5)? {
            let codec = if codec == Codec::ZSTD { Codec::NONE } else { codec };
            let count = if codec == Codec::NONE { 1 } else { record_count(input)? };
            let mut records = offsets.records(count, input)?;
            (legacy::write(input.arbitrary()?, codec, append_time, &mut records)?, records)
        } else {
            let options = BatchOptions::new().codec(codec).partition_leader_epoch(epoch);
            let options = append_time.map_or(options, |time| options.log_append_time(time));
            let (bytes, mut records) = modern(options, &mut offsets, input)?;
            records.iter_mut().for_each(|it| it.timestamp = append_time.unwrap_or(it.timestamp));
            (bytes, records)
        };
        Ok(Self { bytes, records, next_offset: offsets.next })
    }
}

impl<'a> Arbitrary<'a> for ValidBatch<'a> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        let epoch = number(input, i32::MAX.into())? as i32 - 1;
        Self::within(number(input, MAX_FIRST_OFFSET)?, MAX_SPAN, epoch, input)
    }
}

/// Up to 32 batches whose offsets and leader epochs rise, as in a segment or a fetch response.
///
/// The batches are otherwise independent: a producer's sequence need not carry on from its last
/// batch, nor its transaction end.
///
/// ```
/// use kafka_records::Batches;
/// use kafka_records::fuzzing::ValidLog;
///
/// let log: ValidLog = arbitrary::Unstructured::new(&[7; 500]).arbitrary()?;
/// assert_eq!(Batches::new(&log.to_bytes()).flatten().count(), log.batches().len());
/// # Ok::<(), arbitrary::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidLog<'a> {
    batches: Vec<ValidBatch<'a>>,
}

impl<'a> ValidLog<'a> {
    /// The batches, of which there is at least one.
    pub fn batches(&self) -> &[ValidBatch<'a>] {
        &self.batches
    }

    /// The batches end to end.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.batches.iter().map(ValidBatch::as_bytes).collect::<Vec<_>>().concat()
    }
}

impl<'a> Arbitrary<'a> for ValidLog<'a> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        let (mut first, mut epoch) = (number(input, MAX_FIRST_OFFSET)?, 0);
        let mut batches = Vec::new();
        loop {
            let batch = ValidBatch::within(first, MAX_SPAN / MAX_BATCHES as i64, epoch, input)?;
            first = batch.next_offset;
            batches.push(batch);
            if batches.len() == MAX_BATCHES || input.is_empty() || rarely(input, 16)? {
                return Ok(Self { batches });
            }
            epoch += i32::from(rarely(input, 4)?);
        }
    }
}

/// Hands out rising offsets, now and then with a gap such as compaction leaves.
struct Offsets {
    next: i64,
    max_gap: i64,
}

impl Offsets {
    fn take(&mut self, input: &mut Unstructured<'_>) -> Result<i64> {
        let offset = self.next + if rarely(input, 8)? { number(input, self.max_gap)? } else { 0 };
        self.next = offset + 1;
        Ok(offset)
    }

    fn records<'a>(
        &mut self,
        count: i64,
        input: &mut Unstructured<'a>,
    ) -> Result<Vec<ValidRecord<'a>>> {
        // One long record at most, which keeps a target fast.
        let long = rarely(input, 16)?.then_some(count / 2);
        (0..count)
            .map(|index| ValidRecord::at(self.take(input)?, Some(index) == long, input))
            .collect()
    }
}

fn record_count(input: &mut Unstructured<'_>) -> Result<i64> {
    Ok(1 + if rarely(input, 16)? {
        number(input, MAX_RECORDS - 1)?
    } else {
        input.int_in_range(0..=3)?
    })
}

/// A magic 2 batch, and its records.
fn modern<'a>(
    mut options: BatchOptions,
    offsets: &mut Offsets,
    input: &mut Unstructured<'a>,
) -> Result<(Vec<u8>, Vec<ValidRecord<'a>>)> {
    let base_offset = offsets.next;
    let is_control = rarely(input, 5)?;
    let has_producer: bool = input.arbitrary()?;
    let is_transactional = has_producer && input.arbitrary()?;
    if has_producer {
        let (id, epoch) = (number(input, i64::MAX)?, number(input, i16::MAX.into())?);
        let sequence = if is_control { -1 } else { number(input, i32::MAX.into())? };
        options = options.producer(id, epoch as i16, sequence as i32);
    }
    if rarely(input, 8)? {
        options = options.delete_horizon(number(input, i64::MAX)?);
    }
    let count = if rarely(input, 12)? {
        0
    } else if is_control && is_transactional {
        1
    } else {
        record_count(input)?
    };
    let mut records = offsets.records(count, input)?;
    if is_control {
        records.iter_mut().try_for_each(|record| make_control(record, is_transactional, input))?;
    }
    if records.is_empty() || rarely(input, 8)? {
        offsets.take(input)?;
    }
    let options = options
        .base_offset(base_offset)
        .last_offset_delta((offsets.next - 1 - base_offset) as i32)
        .transactional(is_transactional)
        .control(is_control)
        .keep_empty(true);

    let mut builder = BatchBuilder::new(Vec::new(), options);
    let pushed = records.iter().try_for_each(|record| builder.push(record.into()));
    pushed.and_then(|()| builder.finish()).map_err(|_| Error::IncorrectFormat)?;
    Ok((builder.into_inner(), records))
}

fn make_control(
    record: &mut ValidRecord<'_>,
    is_marker: bool,
    input: &mut Unstructured<'_>,
) -> Result<()> {
    let key = if is_marker {
        let epoch = number(input, i32::MAX.into())? as i32;
        let marker = if input.arbitrary()? { Marker::commit(epoch) } else { Marker::abort(epoch) };
        record.value = Some(Cow::Owned(marker.value().into()));
        marker.key()
    } else {
        // KRaft's types, and some that Kafka has yet to assign.
        [0, 0, 0, input.int_in_range(2..=9)?]
    };
    record.key = Some(Cow::Owned(key.into()));
    record.headers.clear();
    Ok(())
}
