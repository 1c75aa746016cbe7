//! Filtering a batch, changing its codec, and bringing a legacy message to magic 2.

use core::fmt;

use super::layout::MAGIC;
use super::{Batch, BatchBuilder, BatchOptions, Sink};
use crate::{Compressor, DecodeError, Decompressor, EncodeError, NewRecord, Record};

impl Batch<'_> {
    /// Writes the records that `keep` accepts to `sink` as one magic 2 batch, and gives its size.
    ///
    /// With [`BatchOptions::like`] this is Kafka's `MemoryRecords.filterTo`: offsets, producer
    /// and flags survive, and a batch that loses nothing is copied byte for byte. Change those
    /// options to change the codec, set a delete horizon or keep an empty batch. To change the
    /// records themselves, push them to a [`BatchBuilder`].
    ///
    /// After an error a `Vec` or `BytesMut` is as it was.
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
    /// let size = batch.rewrite(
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
    pub fn rewrite(
        &self,
        sink: impl Sink,
        options: BatchOptions,
        decompressor: &mut Decompressor,
        compressor: &mut Compressor,
        keep: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<usize, RewriteError> {
        let mut builder = BatchBuilder::new(sink, options);
        let result =
            self.push_kept(&mut builder, options, decompressor, keep).and_then(|changed| {
                if changed {
                    builder.finish_compressed(compressor)?;
                } else {
                    builder.reset(options);
                    builder.append(self.bytes).map_err(EncodeError::from)?;
                }
                Ok(builder.size())
            });
        if result.is_err() {
            builder.reset(options);
        }
        result
    }

    /// Pushes the records to keep, and tells whether the result differs from this batch.
    fn push_kept(
        &self,
        builder: &mut BatchBuilder<impl Sink>,
        options: BatchOptions,
        decompressor: &mut Decompressor,
        mut keep: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<bool, RewriteError> {
        let same =
            BatchOptions::like(self).max_size(options.max_size).keep_empty(options.keep_empty);
        let mut changed =
            self.magic() != MAGIC || options != same || self.record_count() == Some(0);
        // A refusal counts only if the batch must be rebuilt: a copy can hold what a builder cannot.
        let mut pushed = Ok(());
        for record in self.records(decompressor)? {
            let record = record?;
            if !keep(&record) {
                changed = true;
            } else if pushed.is_ok() {
                // Kafka's filter stores the time that readers see, even under log-append time.
                pushed = builder.push(NewRecord::from(record).timestamp(record.timestamp()));
            }
        }
        if changed {
            pushed?;
        }
        Ok(changed)
    }
}

/// Why [`Batch::rewrite`] failed.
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
