//! Adding one defect to a valid batch.

use alloc::vec::Vec;

use arbitrary::{Arbitrary, Error, Unstructured};

use super::parts::{self, Part, RecordParts, get, set, set_count};
use super::{Defect, Generator};
use crate::{Batch, BatchHeader, Codec, Compressor, EncodeError, Marker, NO_TIMESTAMP};

/// A batch that a client could send, except for one [`Defect`]. The defect determines Kafka's
/// response.
///
/// ```
/// use kafka_records::fuzzing::NearValidBatch;
/// use kafka_records::{Batch, Decompressor, ProduceError, ProduceRules};
///
/// fn my_leader(bytes: &[u8]) -> Result<i64, ProduceError> {
///     Batch::parse(bytes)?.validate_produce(&ProduceRules::new(), &mut Decompressor::new())
/// }
///
/// // With cargo-fuzz: `fuzz_target!(|bad: NearValidBatch| { .. })`.
/// let bad: NearValidBatch = arbitrary::Unstructured::new(b"any bytes will do").arbitrary()?;
/// assert_eq!(my_leader(bad.as_bytes()).unwrap_err().code(), bad.defect().produce_error());
/// # Ok::<(), arbitrary::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NearValidBatch {
    pub(super) bytes: Vec<u8>,
    pub(super) defect: Defect,
}

impl NearValidBatch {
    /// Returns the batch as it is sent.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the batch's bytes, consuming it.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Returns the batch's defect.
    pub fn defect(&self) -> Defect {
        self.defect
    }
}

impl Arbitrary<'_> for NearValidBatch {
    fn arbitrary(input: &mut Unstructured<'_>) -> Result<Self, Error> {
        Generator::new().near_valid(input.arbitrary()?, input).or(Err(Error::IncorrectFormat))
    }
}

/// Adds `defect` to the uncompressed, producible batch `valid`, and compresses it with `codec`.
/// `detail` chooses the record, and by how much a number is off.
pub(super) fn add_defect(
    defect: Defect,
    detail: u16,
    valid: &[u8],
    codec: Codec,
    compressor: &mut Compressor,
) -> Result<Vec<u8>, EncodeError> {
    let (header, payload) = valid.split_at_checked(BatchHeader::SIZE).unwrap_or_default();
    let batch = Batch::parse_without_crc_check(valid).ok();
    let mut records = batch.and_then(|it| RecordParts::of_all(&it, payload)).unwrap_or_default();
    let [choice, size] = detail.to_be_bytes();
    // Half the time the number is off by one, the error that a check is most likely to miss.
    let off_by = if size % 2 == 0 { 1 } else { 1 << (size / 2 % 24) };

    let (mut header, count) = (header.to_vec(), records.len());
    corrupt_header(defect, off_by, &mut header, count as i64);
    let index = usize::from(choice) % count.max(1);
    if let Some(record) = records.get_mut(index) {
        corrupt_record(defect, off_by, record, index as i64);
    }
    match defect {
        Defect::NoRecords => records.clear(),
        Defect::ControlBatch => records.iter_mut().for_each(make_marker),
        _ => {}
    }
    let mut payload = RecordParts::payload(&records);
    if defect == Defect::TrailingBytes {
        payload.resize(payload.len() + off_by.min(9) as usize, choice);
    }
    Ok(corrupt_framing(defect, choice.into(), parts::join(&header, &payload, codec, compressor)?))
}

fn corrupt_header(defect: Defect, off_by: i64, header: &mut [u8], count: i64) {
    let attributes = get(header, parts::ATTRIBUTES);
    match defect {
        Defect::NonZeroBaseOffset => set(header, parts::OFFSET, off_by),
        Defect::NoRecords => set(header, parts::RECORD_COUNT, 0),
        Defect::NegativeCount => set(header, parts::RECORD_COUNT, -off_by),
        Defect::MissingRecords => set_count(header, count + off_by),
        Defect::WideOffsetRange => set(header, parts::LAST_OFFSET_DELTA, count - 1 + off_by),
        Defect::NegativeOffsetRange => set(header, parts::LAST_OFFSET_DELTA, -off_by),
        Defect::ControlBatch => set(header, parts::ATTRIBUTES, attributes | parts::CONTROL_BIT),
        Defect::NoSequence => {
            if get(header, parts::PRODUCER_ID) < 0 {
                set(header, parts::PRODUCER_ID, 0);
                set(header, parts::PRODUCER_EPOCH, 0);
            }
            set(header, parts::BASE_SEQUENCE, -off_by);
        }
        // With a timestamp, a topic that uses create time would just clear the bit.
        Defect::LogAppendTime => {
            set(header, parts::ATTRIBUTES, attributes | parts::APPEND_TIME_BIT);
            set(header, parts::MAX_TIMESTAMP, NO_TIMESTAMP);
        }
        _ => {}
    }
}

fn corrupt_record(defect: Defect, off_by: i64, record: &mut RecordParts, index: i64) {
    let overrun = Part::Varint(record.body().len() as i64 + off_by);
    match defect {
        Defect::MisnumberedRecords => record.offset_delta = Part::Varint(index + off_by),
        Defect::BadRecordLength => {
            record.length_error = if index % 2 == 0 { off_by } else { -off_by }
        }
        Defect::KeyOverrun => record.key = overrun,
        Defect::ValueOverrun => record.value = overrun,
        Defect::VarintTooLong => {
            let zigzag = 2 * index as u64;
            let group = |at: u32| (zigzag >> (7 * at)) as u8 & 0x7f | u8::from(at < 5) << 7;
            record.offset_delta = Part::Raw((0..6).map(group).collect());
        }
        Defect::NegativeHeaderCount => record.count_error = -(record.headers.len() as i64) - off_by,
        Defect::MissingHeaders => record.count_error = off_by,
        Defect::NullHeaderKey => record.headers.push([Part::Bytes(None), Part::Bytes(None)]),
        _ => {}
    }
}

fn make_marker(record: &mut RecordParts) {
    let marker = Marker::commit(0);
    record.key = Part::Bytes(Some(marker.key().into()));
    record.value = Part::Bytes(Some(marker.value().into()));
}

/// Adds the defects that writing the batch would undo.
fn corrupt_framing(defect: Defect, choice: i64, mut batch: Vec<u8>) -> Vec<u8> {
    /// The length of a magic 0 message with no key and no value.
    const MIN_LENGTH: i64 = 14;
    match defect {
        // The checksum covers neither of these two.
        Defect::BadLength => set(&mut batch, parts::LENGTH, MIN_LENGTH - 1 - choice % 32),
        Defect::BadMagic => set(&mut batch, parts::MAGIC, 3 + choice % 253),
        Defect::BadCodec => {
            let others = get(&batch, parts::ATTRIBUTES) & !parts::CODEC_BITS;
            set(&mut batch, parts::ATTRIBUTES, others | (5 + choice % 3));
            return parts::sealed(batch);
        }
        // No stream starts with eight such bytes, not even bare snappy, which has no magic.
        Defect::BadCompression => {
            set(&mut batch, BatchHeader::SIZE..BatchHeader::SIZE + 8, -1);
            return parts::sealed(batch);
        }
        _ => {}
    }
    batch
}
