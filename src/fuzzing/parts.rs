//! A magic 2 batch split into parts, so that one part can be corrupted while the rest stays valid.

use alloc::vec::Vec;
use core::ops::Range;

use crate::batch::position as at;
use crate::{Batch, BatchHeader, Codec, Compressor, EncodeError, Record, varint};

/// A big-endian field of a header.
pub(super) type Field = Range<usize>;

pub(super) const OFFSET: Field = at::OFFSET..at::LENGTH;
pub(super) const LENGTH: Field = at::LENGTH..at::PREFIX_END;
pub(super) const LEADER_EPOCH: Field = LENGTH.end..at::MAGIC;
pub(super) const MAGIC: Field = at::MAGIC..at::CRC;
pub(super) const ATTRIBUTES: Field = at::ATTRIBUTES..at::LAST_OFFSET_DELTA;
pub(super) const LAST_OFFSET_DELTA: Field = after::<i32>(ATTRIBUTES);
pub(super) const BASE_TIMESTAMP: Field = after::<i64>(LAST_OFFSET_DELTA);
pub(super) const MAX_TIMESTAMP: Field = after::<i64>(BASE_TIMESTAMP);
pub(super) const PRODUCER_ID: Field = after::<i64>(MAX_TIMESTAMP);
pub(super) const PRODUCER_EPOCH: Field = after::<i16>(PRODUCER_ID);
pub(super) const BASE_SEQUENCE: Field = after::<i32>(PRODUCER_EPOCH);
pub(super) const RECORD_COUNT: Field = at::RECORD_COUNT..BatchHeader::SIZE;

pub(super) const CODEC_BITS: i64 = 0x07;
pub(super) const APPEND_TIME_BIT: i64 = 0x08;
pub(super) const CONTROL_BIT: i64 = 0x20;

const fn after<T>(field: Field) -> Field {
    field.end..field.end + size_of::<T>()
}

/// Stores as many of the low bytes of `value` as the field has.
pub(super) fn set(batch: &mut [u8], field: Field, value: i64) {
    let stored = batch.get_mut(field).unwrap_or_default();
    stored.iter_mut().rev().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
}

/// Returns the field's value, with no sign unless it has 64 bits.
pub(super) fn get(batch: &[u8], field: Field) -> i64 {
    batch.get(field).unwrap_or_default().iter().fold(0, |value, &byte| value << 8 | i64::from(byte))
}

/// Sets the header's record count and offset range to `count` records.
pub(super) fn set_count(batch: &mut [u8], count: i64) {
    set(batch, RECORD_COUNT, count);
    set(batch, LAST_OFFSET_DELTA, count - 1);
}

/// Fixes the length and the checksum. Bytes that cannot be a batch are returned unchanged.
pub(super) fn sealed(mut batch: Vec<u8>) -> Vec<u8> {
    let _ = Batch::reseal(&mut batch);
    batch
}

/// Returns a batch made of the header of `batch` and of `payload`, compressed with `codec`.
pub(super) fn join(
    batch: &[u8],
    payload: &[u8],
    codec: Codec,
    compressor: &mut Compressor,
) -> Result<Vec<u8>, EncodeError> {
    let stored =
        if codec == Codec::NONE { payload } else { compressor.compress(codec, None, payload)? };
    let mut joined = [batch.get(..BatchHeader::SIZE).unwrap_or_default(), stored].concat();
    set(&mut joined, ATTRIBUTES, get(batch, ATTRIBUTES) & !CODEC_BITS | i64::from(codec.id()));
    Ok(sealed(joined))
}

/// A field of a record.
#[derive(Clone, Debug)]
pub(super) enum Part {
    Varint(i64),
    /// Bytes that are written after their length.
    Bytes(Option<Vec<u8>>),
    /// Bytes that are written with no length.
    Raw(Vec<u8>),
}

impl Part {
    pub(super) fn write(&self, output: &mut Vec<u8>) {
        let mut put_varint = |value| output.extend(varint::encode_i64(value).as_bytes());
        match self {
            Self::Varint(value) => put_varint(*value),
            Self::Bytes(None) => put_varint(-1),
            Self::Bytes(Some(bytes)) => {
                put_varint(bytes.len() as i64);
                output.extend(bytes);
            }
            Self::Raw(bytes) => output.extend(bytes),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct RecordParts {
    /// What to add to the true length.
    pub(super) length_error: i64,
    pub(super) attributes: Part,
    pub(super) timestamp_delta: Part,
    pub(super) offset_delta: Part,
    pub(super) key: Part,
    pub(super) value: Part,
    /// What to add to the true count of headers.
    pub(super) count_error: i64,
    pub(super) headers: Vec<[Part; 2]>,
}

impl RecordParts {
    /// Splits each record in `payload` into its parts. Returns `None` if one cannot be read.
    pub(super) fn of_all(batch: &Batch<'_>, payload: &[u8]) -> Option<Vec<Self>> {
        batch.records_in(payload).ok()?.map(|record| record.ok().map(Self::of)).collect()
    }

    fn of(record: Record<'_>) -> Self {
        let bytes = |bytes: Option<&[u8]>| Part::Bytes(bytes.map(Vec::from));
        Self {
            length_error: 0,
            attributes: Part::Raw([record.attributes()].into()),
            timestamp_delta: Part::Varint(record.timestamp_delta()),
            offset_delta: Part::Varint(record.offset_delta().into()),
            key: bytes(record.key()),
            value: bytes(record.value()),
            count_error: 0,
            headers: record.headers().map(|it| [Some(it.key()), it.value()].map(bytes)).collect(),
        }
    }

    pub(super) fn payload(records: &[Self]) -> Vec<u8> {
        let mut payload = Vec::new();
        for record in records {
            let body = record.body();
            Part::Varint(record.length_error.wrapping_add(body.len() as i64)).write(&mut payload);
            payload.extend(body);
        }
        payload
    }

    /// Returns the encoded record without its length.
    pub(super) fn body(&self) -> Vec<u8> {
        let count = Part::Varint(self.count_error.wrapping_add(self.headers.len() as i64));
        let Self { attributes, timestamp_delta, offset_delta, key, value, .. } = self;
        let fields = [attributes, timestamp_delta, offset_delta, key, value, &count];
        let mut body = Vec::new();
        fields.into_iter().chain(self.headers.iter().flatten()).for_each(|it| it.write(&mut body));
        body
    }
}
