//! Rewriting one batch as several, each within a limit on its size.

use alloc::vec::Vec;

use super::options::OwnOffsets;
use super::sink::append_to;
use super::{Batch, BatchBuilder, BatchOptions, RewriteError, Sink};
use crate::record::sequence_after;
use crate::{Compressor, DecodeError, Decompressor, EncodeError, NewRecord, Record};

impl Batch<'_> {
    /// Writes the batch to `sink` as consecutive batches of at most `max_size` bytes each, and
    /// returns the number of bytes written. Needs the `alloc` feature.
    ///
    /// Every record keeps its offset, timestamp and sequence number, and the parts together span
    /// the batch's offsets. To produce the parts, set each one's base offset to 0 with
    /// [`BatchMut`](crate::BatchMut). A record that is too large by itself is an error, which
    /// leaves the sink unchanged.
    ///
    /// ```
    /// # use kafka_records::*;
    /// # let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().producer(7, 0, 100));
    /// # (0..10).try_for_each(|_| builder.push(NewRecord::new(0).value(&[1; 100])))?;
    /// # let batch = Batch::parse(builder.finish()?)?;
    /// let mut parts = Vec::new();
    /// batch.split(&mut parts, 640, &mut Decompressor::new(), &mut Compressor::new())?;
    /// let sequences: Vec<_> = Batches::new(&parts).flatten().map(|it| it.base_sequence()).collect();
    /// assert_eq!(sequences, [100, 105]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn split(
        &self,
        sink: impl Sink,
        max_size: usize,
        decompressor: &mut Decompressor,
        compressor: &mut Compressor,
    ) -> Result<usize, RewriteError> {
        let options = BatchOptions::like(self).keep_empty(true).max_compressed_size(max_size);
        self.rewrite(sink, options, decompressor, compressor, |_| true)
    }

    pub(super) fn rewrite_in_parts(
        &self,
        mut sink: impl Sink,
        options: BatchOptions,
        decompressor: &mut Decompressor,
        compressor: &mut Compressor,
        mut keep: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<usize, RewriteError> {
        let records = self.records(decompressor)?;
        // Filling a batch iterates over its records several times, but `keep` must be called once.
        let keep_flags = records.clone().map(|record| Ok(keep(&record?)));
        let keep_flags = keep_flags.collect::<Result<Vec<bool>, DecodeError>>()?;
        let kept = (records.flatten().zip(&keep_flags))
            .filter_map(|(record, &is_kept)| is_kept.then_some(NewRecord::from_consumed(record)));

        let is_same = !self.is_changed_by(&options) && !keep_flags.contains(&false);
        // The parts are built in a separate buffer, so the sink needs no room for uncompressed
        // records.
        let mut builder = BatchBuilder::new(Vec::new(), options);
        let parts = if is_same && self.size() <= options.size_limit() {
            self.bytes
        } else {
            write_parts(&mut builder, kept, compressor)?;
            builder.finished_batches()
        };
        append_to(&mut sink, 0, parts, usize::MAX).map_err(EncodeError::from)?;
        Ok(parts.len())
    }
}

fn write_parts<'r>(
    builder: &mut BatchBuilder<impl Sink>,
    mut records: impl Iterator<Item = NewRecord<'r>> + Clone,
    compressor: &mut Compressor,
) -> Result<(), EncodeError> {
    loop {
        let taken = builder.fill(records.clone(), compressor)?;
        records.by_ref().take(taken).for_each(drop);
        if records.clone().next().is_none() {
            return Ok(());
        }
        let next = options_for_next_part(builder);
        // Only the last part reaches to the end of the old range.
        builder.options.last_offset_delta = None;
        builder.finish()?;
        builder.start_next(next)?;
    }
}

/// Returns options that start at the offset and the sequence number after this part's last record.
fn options_for_next_part(builder: &BatchBuilder<impl Sink>) -> BatchOptions {
    let mut options = builder.options;
    let span = i32::try_from(builder.tally.next_offset_delta).unwrap_or(i32::MAX);
    if options.base_sequence >= 0 {
        options.base_sequence = sequence_after(options.base_sequence, span);
    }
    options.last_offset_delta = options.last_offset_delta.map(|delta| delta - span);
    if options.own_offsets == OwnOffsets::Ignored && !options.base_offset_is_fixed {
        // Each batch that a producer sends starts at 0.
        return options;
    }
    options.base_offset(builder.tally.base_offset.saturating_add(span.into()))
}
