//! Filters a message of magic 0 or 1 and keeps its format, since its broker may support no other.

use alloc::vec::Vec;

use crate::batch::legacy_message;
use crate::{
    Batch, Codec, Compressor, Decompressor, NO_TIMESTAMP, Record, RewriteError, TimestampType,
};

const LOG_APPEND_TIME: u8 = 0x08;

/// The position and value of the LZ4 header checksum under magic 0, for our frame descriptor. Kafka
/// hashed the frame's magic number along with the descriptor, and brokers before 0.10 accept
/// nothing else.
const OLD_LZ4_CHECKSUM: (usize, u8) = (6, 0x1a);

/// Writes the kept records as one compressed wrapper or, with no codec, as one plain message each.
pub(super) fn rewrite(
    batch: &Batch<'_>,
    codec: Codec,
    output: &mut Vec<u8>,
    decompressor: &mut Decompressor,
    compressor: &mut Compressor,
    mut keep: impl FnMut(&Record<'_>) -> bool,
) -> Result<(), RewriteError> {
    let is_append_time = batch.timestamp_type() == Some(TimestampType::LogAppendTime);
    let attributes = if is_append_time { LOG_APPEND_TIME } else { 0 };
    let timestamp = |time| (batch.magic() == 1).then_some(time);
    let (mut first, mut last, mut max_timestamp) = (None, 0, NO_TIMESTAMP);
    for record in batch.records(decompressor)? {
        let record = record?;
        if !keep(&record) {
            continue;
        }
        (last, max_timestamp) = (record.offset(), max_timestamp.max(record.timestamp()));
        // Within a magic 1 wrapper, offsets are relative to the first record.
        let first = *first.get_or_insert(last);
        let base = if batch.magic() == 1 && codec != Codec::NONE { first } else { 0 };
        let (offset, time) = (last.wrapping_sub(base), timestamp(record.timestamp()));
        output.extend(legacy_message(offset, attributes, time, record.key(), record.value()));
    }
    if codec == Codec::NONE || first.is_none() {
        return Ok(());
    }
    let mut value = compressor.compress(codec, None, output)?.to_vec();
    if (batch.magic(), codec) == (0, Codec::LZ4)
        && let Some(checksum) = value.get_mut(OLD_LZ4_CHECKSUM.0)
    {
        *checksum = OLD_LZ4_CHECKSUM.1;
    }
    let time = timestamp(max_timestamp);
    *output = legacy_message(last, attributes | codec.id(), time, None, Some(&value));
    Ok(())
}
