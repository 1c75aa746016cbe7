//! Filtering a batch, changing its codec, and converting a legacy message to magic 2.

use core::fmt;

use super::layout::MAGIC;
use super::options::OwnOffsets;
use super::sink::append_to;
use super::{Batch, BatchBuilder, BatchOptions, Records, Sink};
use crate::{Compressor, DecodeError, Decompressor, EncodeError, NewRecord, Record};

impl Batch<'_> {
    /// Writes the records that `keep` accepts to `sink` as a magic 2 batch, and returns the number
    /// of bytes written. `keep` sees each data record once, and never a control record.
    ///
    /// | Options | Result |
    /// |---|---|
    /// | [`like`](BatchOptions::like) | Offsets, producer, flags and transaction markers are kept. If no record is dropped, the batch is copied byte for byte |
    /// | [`resending`](BatchOptions::resending) | A batch that a producer can send. Nothing is written for a control batch, which only a broker may write |
    /// | with `max_compressed_size` | As many consecutive batches as the limit requires, with their offsets and sequences in order |
    ///
    /// Change those options to change the codec, set a delete horizon or keep an empty batch. To
    /// change the records themselves, push them to a [`BatchBuilder`].
    ///
    /// An error leaves a `Vec` or `BytesMut` unchanged.
    ///
    /// ```
    /// use kafka_records::{Batch, BatchOptions, Compressor, Decompressor};
    /// # use kafka_records::{BatchBuilder, NewRecord};
    /// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new());
    /// # builder.push(NewRecord::new(0).key(b"public"))?;
    /// # builder.push(NewRecord::new(0).key(b"private"))?;
    /// # let batch = Batch::parse(builder.finish()?)?;
    ///
    /// let mut output = [0; 128];
    /// let size = batch.rewrite_data(
    ///     &mut output,
    ///     BatchOptions::like(&batch).keep_empty(true),
    ///     &mut Decompressor::new(),
    ///     &mut Compressor::new(),
    ///     |record| record.key() != Some(b"private"),
    /// )?;
    /// let filtered = Batch::parse(&output[..size])?;
    /// assert_eq!((filtered.record_count(), filtered.next_offset()), (Some(1), 2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn rewrite_data(
        &self,
        sink: impl Sink,
        options: BatchOptions,
        decompressor: &mut Decompressor,
        compressor: &mut Compressor,
        mut keep: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<usize, RewriteError> {
        let is_control = self.is_control();
        if is_control && options.own_offsets == OwnOffsets::Ignored {
            return Ok(0);
        }
        // A broker never compresses a control batch, and some clients rely on that.
        let options = if is_control { options.codec(self.codec()) } else { options };
        self.rewrite(sink, options, decompressor, compressor, |record| is_control || keep(record))
    }

    /// Like [`rewrite_data`](Self::rewrite_data), but **`keep` is also called for control
    /// records**, as in Kafka's `MemoryRecords.filterTo`. This is for a log cleaner. A filter that
    /// picks records by key would drop every transaction marker, and then nothing could be read as
    /// committed.
    #[inline]
    pub fn rewrite(
        &self,
        mut sink: impl Sink,
        options: BatchOptions,
        decompressor: &mut Decompressor,
        compressor: &mut Compressor,
        mut keep: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<usize, RewriteError> {
        #[cfg(feature = "alloc")]
        if options.max_compressed_size < usize::MAX {
            return self.rewrite_in_parts(sink, options, decompressor, compressor, keep);
        }
        // Nothing is built until a record is dropped: a copy is faster, and can keep values that a
        // builder rejects.
        let payload = self.payload(decompressor)?;
        let mut first_dropped = None;
        if !self.is_changed_by(&options) {
            first_dropped = find_dropped(self.records_in(payload)?, &mut keep)?;
            if first_dropped.is_none() {
                append_to(&mut sink, 0, self.bytes, options.size_limit())
                    .map_err(EncodeError::from)?;
                return Ok(self.bytes.len());
            }
        }
        let mut builder = BatchBuilder::new(sink, options);
        let result = self.rebuild(&mut builder, payload, first_dropped, keep, compressor);
        if result.is_err() {
            builder.reset(options);
        }
        result.map(|()| builder.size())
    }

    /// Builds the new batch. `keep` was already called for the records up to `first_dropped`, if
    /// set.
    #[inline(never)]
    fn rebuild(
        &self,
        builder: &mut BatchBuilder<impl Sink>,
        payload: &[u8],
        first_dropped: Option<usize>,
        mut keep: impl FnMut(&Record<'_>) -> bool,
        compressor: &mut Compressor,
    ) -> Result<(), RewriteError> {
        // Damage in a later record is reported in preference to the builder's error.
        let (mut pushed, mut index) = (Ok(()), 0);
        for record in self.records_in(payload)? {
            let record = record?;
            let is_kept = match first_dropped {
                Some(dropped) if index <= dropped => index < dropped,
                _ => keep(&record),
            };
            index += 1;
            if is_kept && pushed.is_ok() {
                // Kafka's filter stores the time that readers see, even under log-append time.
                pushed = builder.push(NewRecord::from_consumed(record));
            }
        }
        pushed?;
        Ok(builder.finish_compressed(compressor).map(drop)?)
    }

    /// Returns whether `options` change the batch's bytes even if every record is kept.
    #[inline(always)]
    pub(super) fn is_changed_by(&self, &options: &BatchOptions) -> bool {
        let BatchOptions { own_offsets, max_size, max_compressed_size, keep_empty, kernel, .. } =
            options;
        let like = BatchOptions::like(self);
        let same =
            BatchOptions { own_offsets, max_size, max_compressed_size, keep_empty, kernel, ..like };
        self.magic() != MAGIC
            || options != same
            || own_offsets == OwnOffsets::Ignored
            || self.record_count() == Some(0)
    }
}

/// Returns the index of the first record that `keep` refuses.
#[inline(always)]
#[allow(clippy::explicit_counter_loop, reason = "`enumerate` keeps `next` from being inlined")]
fn find_dropped(
    records: Records<'_>,
    mut keep: impl FnMut(&Record<'_>) -> bool,
) -> Result<Option<usize>, DecodeError> {
    let mut kept = 0;
    for record in records {
        if !keep(&record?) {
            return Ok(Some(kept));
        }
        kept += 1;
    }
    Ok(None)
}

impl<S: Sink> BatchBuilder<S> {
    /// Adds all the records of `batch` as a consumer sees them. An error adds none. Call it several
    /// times to merge batches.
    ///
    /// The records keep their offsets, unless the options come from
    /// [`resending`](BatchOptions::resending), which has an example. They get this builder's
    /// producer and transaction. To merge, start from [`BatchOptions::new`]: options from
    /// [`like`](BatchOptions::like) allow only the offsets of one batch.
    ///
    /// [`Full`](crate::EncodeErrorKind::Full) from an empty builder means that `batch` must be
    /// split.
    pub fn push_batch(
        &mut self,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
    ) -> Result<(), RewriteError> {
        let before = self.savepoint();
        let pushed = batch
            .records(decompressor)?
            .try_for_each(|record| Ok(self.push(NewRecord::from_consumed(record?))?));
        pushed.inspect_err(|_| self.roll_back(before))
    }
}

/// Why records could not be copied from one batch to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RewriteError {
    /// The old batch cannot be read.
    Decode(DecodeError),
    /// The new batch cannot be written.
    Encode(EncodeError),
}

impl From<DecodeError> for RewriteError {
    fn from(error: DecodeError) -> Self {
        Self::Decode(error)
    }
}

impl From<EncodeError> for RewriteError {
    fn from(error: EncodeError) -> Self {
        Self::Encode(error)
    }
}

impl fmt::Display for RewriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decode(error) => error.fmt(f),
            Self::Encode(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for RewriteError {}
