//! Filling a batch up to a limit on its compressed size.
//!
//! No estimate of the compressed size is safe, so each candidate batch is compressed and measured.
//! The compression ratio of one trial predicts the next candidate, and two or three trials are
//! usually enough.

use super::layout::HEADER_SIZE;
use super::{BatchBuilder, BatchOptions, Sink};
use crate::{Codec, Compressor, EncodeError, EncodeErrorKind, NewRecord};

/// The search aims at this percentage of the limit, and accepts `MIN_FILL_PERCENT` or more.
const TARGET_PERCENT: u128 = 98;
const MIN_FILL_PERCENT: u128 = 95;
/// The compression ratio that is tried first.
const LIKELY_RATIO: usize = 3;
/// The largest factor by which a trial may exceed the last, so that little work is wasted if the
/// data changes.
const MAX_GROWTH: usize = 16;
/// After this many trials, the search stops predicting from the ratio, and bisects or doubles.
const PREDICTED_TRIALS: u32 = 5;

impl<S: Sink> BatchBuilder<S> {
    /// Adds as many of `records` as fit after compression, finishes the batch, and returns how many
    /// records it added. Needs the `alloc` feature.
    ///
    /// The batch never exceeds [`max_compressed_size`](BatchOptions::max_compressed_size). It
    /// reaches 95% of that limit, unless the records run out or the next one does not fit. The sink
    /// and [`max_size`](BatchOptions::max_size) still limit the size before compression. Finding
    /// the count usually takes two or three rounds of compression.
    ///
    /// The batch ends before a record that [`push`](Self::push) would reject, so the next call
    /// fails on its first record. The exception is a bad offset, which fails this call. An error
    /// leaves the builder unchanged.
    ///
    /// ```
    /// # use kafka_records::*;
    /// # #[cfg(feature = "lz4")] {
    /// let values: Vec<_> = (0..5000).map(|n| format!(r#"{{"order":{n},"state":"paid"}}"#)).collect();
    /// let options = BatchOptions::new().codec(Codec::LZ4).max_compressed_size(16 * 1024);
    /// let (mut builder, mut compressor) = (BatchBuilder::new(Vec::new(), options), Compressor::new());
    ///
    /// let mut waiting = &values[..];
    /// while !waiting.is_empty() {
    ///     let records = waiting.iter().map(|value| NewRecord::new(0).value(value.as_bytes()));
    ///     waiting = &waiting[builder.fill(records, &mut compressor)?..];
    ///     let batch = builder.finish()?;
    ///     assert!(batch.len() <= 16 * 1024 && (batch.len() > 15 * 1024 || waiting.is_empty()));
    ///     builder.reset(options);
    /// }
    /// # }
    /// # Ok::<(), EncodeError>(())
    /// ```
    pub fn fill<'r>(
        &mut self,
        records: impl IntoIterator<Item = NewRecord<'r>, IntoIter: Clone>,
        compressor: &mut Compressor,
    ) -> Result<usize, EncodeError> {
        if self.finished.is_some() {
            return Err(EncodeErrorKind::Finished.into());
        }
        let (options, before, count) = (self.options, self.savepoint(), self.record_count());
        let found = self.finish_with_what_fits(records.into_iter(), compressor);
        if found.is_err() {
            self.roll_back(before);
            self.set_options(options);
        }
        found.map(|()| self.record_count() - count)
    }

    fn finish_with_what_fits<'r>(
        &mut self,
        mut records: impl Iterator<Item = NewRecord<'r>> + Clone,
        compressor: &mut Compressor,
    ) -> Result<(), EncodeError> {
        let (options, limit) = (self.options, self.limit());
        let BatchOptions { codec, compression_level: level, .. } = options;
        let mut search = Search::new(limit, self.size(), codec);
        self.set_options(options.max_compressed_size(usize::MAX));
        loop {
            let (before, count) = (self.savepoint(), self.record_count());
            let has_all =
                self.push_towards(records.clone(), search.target(), search.too_large_size())?;
            let Some(last_pushed) = (self.record_count() - count).checked_sub(1) else {
                self.set_options(options);
                return self.finish_compressed(compressor).map(drop);
            };
            let compressed = match codec {
                Codec::NONE => None,
                _ => Some(compressor.compress(codec, level, self.plain_records())?),
            };
            let trial = Trial::new(self.size(), compressed, limit);
            search.record_trial(trial);
            if trial.stored > limit && self.record_count() == 1 {
                return Err(EncodeErrorKind::RecordTooLarge { needed: trial.stored, limit }.into());
            } else if trial.stored > limit {
                self.roll_back(before);
            } else if has_all || search.is_full_enough() {
                self.set_options(options);
                let store =
                    |it: &mut Self| it.replace_records(codec, compressed.unwrap_or_default());
                return Ok(self.finish_using(codec, store).map(drop)?);
            } else {
                records.nth(last_pushed);
            }
        }
    }

    /// Pushes one record, and then more while the batch stays within `target`. The batch always
    /// stays below `too_large`. Returns whether all of `records` were pushed.
    fn push_towards<'r>(
        &mut self,
        records: impl Iterator<Item = NewRecord<'r>>,
        target: usize,
        too_large: usize,
    ) -> Result<bool, EncodeError> {
        for (index, record) in records.enumerate() {
            let before = self.savepoint();
            match self.push(record) {
                Ok(()) if self.size() < too_large && (index == 0 || self.size() <= target) => {}
                // A bad offset must fail here: the next batch would accept it silently.
                Err(error)
                    if self.record_count() == 0
                        || matches!(error.kind(), EncodeErrorKind::BadOffset { .. }) =>
                {
                    return Err(error);
                }
                _ => {
                    self.roll_back(before);
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// The size of a batch before compression and after.
#[derive(Clone, Copy)]
struct Trial {
    plain: usize,
    stored: usize,
}

impl Trial {
    /// Measures a trial. Records that exceed the limit only when compressed are stored
    /// uncompressed.
    fn new(plain: usize, compressed: Option<&[u8]>, limit: usize) -> Self {
        let size = compressed.map_or(plain, |records| HEADER_SIZE + records.len());
        Self { plain, stored: if size <= limit { size } else { size.min(plain) } }
    }
}

/// Chooses which size before compression to try next.
struct Search {
    limit: usize,
    first_target: usize,
    trials: u32,
    /// The largest batch known to fit. `too_large` is the smallest known not to fit.
    fitting: Trial,
    too_large: Option<Trial>,
}

impl Search {
    fn new(limit: usize, size: usize, codec: Codec) -> Self {
        let first_target =
            limit.saturating_mul(if codec == Codec::NONE { 1 } else { LIKELY_RATIO });
        let size = size.max(HEADER_SIZE);
        let fitting = Trial { plain: size, stored: size };
        Self { limit, first_target, trials: 0, fitting, too_large: None }
    }

    fn record_trial(&mut self, trial: Trial) {
        self.trials += 1;
        if trial.stored <= self.limit {
            self.fitting = trial;
        } else {
            self.too_large = Some(trial);
        }
    }

    fn is_full_enough(&self) -> bool {
        self.fitting.stored as u128 * 100 >= self.limit as u128 * MIN_FILL_PERCENT
    }

    fn too_large_size(&self) -> usize {
        self.too_large.map_or(usize::MAX, |trial| trial.plain)
    }

    fn target(&self) -> usize {
        let (low, uses_prediction) = (self.fitting, self.trials < PREDICTED_TRIALS);
        match self.too_large {
            _ if self.trials == 0 => self.first_target,
            Some(high) if uses_prediction => self.interpolate(low, high),
            Some(high) => low.plain.midpoint(high.plain),
            None if uses_prediction => {
                let empty = Trial { plain: HEADER_SIZE, stored: HEADER_SIZE };
                self.interpolate(empty, low).min(low.plain.saturating_mul(MAX_GROWTH))
            }
            None => low.plain.saturating_mul(2),
        }
    }

    /// Predicts, by a straight line through two trials, the size that compresses to the target.
    fn interpolate(&self, low: Trial, high: Trial) -> usize {
        let missing =
            (self.limit as u128 * TARGET_PERCENT / 100).saturating_sub(low.stored as u128);
        let plain_step = high.plain.saturating_sub(low.plain) as u128;
        let stored_step = high.stored.saturating_sub(low.stored).max(1) as u128;
        let more = usize::try_from(missing * plain_step / stored_step).unwrap_or(usize::MAX);
        low.plain.saturating_add(more)
    }
}
