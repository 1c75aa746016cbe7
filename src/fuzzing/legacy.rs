//! Generated records as messages of magic 0 and 1.

use alloc::vec::Vec;

use super::ValidRecord;
use crate::batch::legacy_message;
use crate::{Codec, Compressor, EncodeError, NO_TIMESTAMP};

const LOG_APPEND_TIME: u8 = 0x08;

/// Writes one plain message, or a wrapper of several. Removes from `records` whatever the format
/// cannot store. The magic is 1 if there are timestamps.
pub(super) fn write(
    has_timestamps: bool,
    codec: Codec,
    append_time: Option<i64>,
    records: &mut [ValidRecord<'_>],
    compressor: &mut Compressor,
) -> Result<Vec<u8>, EncodeError> {
    let append_time = append_time.filter(|_| has_timestamps);
    let attributes = if append_time.is_some() { LOG_APPEND_TIME } else { 0 };
    let is_wrapper = codec != Codec::NONE;
    // Within a magic 1 wrapper, offsets count from the first.
    let base = records.first().filter(|_| is_wrapper && has_timestamps).map_or(0, |it| it.offset);
    let mut messages = Vec::new();
    for record in &mut *records {
        record.headers.clear();
        record.timestamp = append_time.unwrap_or(record.timestamp);
        let timestamp = has_timestamps.then_some(record.timestamp);
        record.timestamp = timestamp.unwrap_or(NO_TIMESTAMP);
        messages.extend(legacy_message(
            record.offset - base,
            attributes,
            timestamp,
            record.key(),
            record.value(),
        ));
    }
    let (true, Some(last)) = (is_wrapper, records.last()) else { return Ok(messages) };

    let value = compressor.compress(codec, None, &messages)?;
    let timestamp = records.iter().map(ValidRecord::timestamp).max().filter(|_| has_timestamps);
    Ok(legacy_message(last.offset, attributes | codec.id(), timestamp, None, Some(value)))
}
