//! Removes the deleted records from the batch that contains the log start offset.

use alloc::vec::Vec;

use crate::log::error::Error;
use crate::{Batch, BatchBuilder, BatchOptions, Compressor, Decompressor, NewRecord};

/// Encodes the batch again without the records below `start`. It keeps its last offset and last
/// sequence number, so that its producer can continue.
pub(super) fn trimmed(
    batch: &Batch<'_>,
    start: i64,
    compressor: &mut Compressor,
) -> Result<Vec<u8>, Error> {
    let last_delta = i32::try_from(batch.last_offset() - start).unwrap_or(i32::MAX);
    let sequence = match batch.last_sequence() {
        ..0 => batch.base_sequence(),
        last => last.wrapping_sub(last_delta) & i32::MAX,
    };
    let options = BatchOptions::like(batch)
        .base_offset(start)
        .last_offset_delta(last_delta)
        .producer(batch.producer_id(), batch.producer_epoch(), sequence)
        .allow_any_timestamp(true)
        .keep_empty(true);
    let mut builder = BatchBuilder::new(Vec::new(), options);
    for record in batch.records(&mut Decompressor::new())? {
        let record = record?;
        if record.offset() >= start {
            builder.push(NewRecord::from_consumed(record))?;
        }
    }
    Ok(builder.finish_compressed(compressor)?.into())
}
