//! Encodes the new bytes of a changed batch.

use alloc::vec::Vec;

use super::legacy;
use crate::{
    Batch, BatchOptions, Batches, Codec, Compressor, Decompressor, NO_TIMESTAMP, Record,
    RewriteError,
};

/// Which records of one batch are kept.
#[derive(Default)]
pub(super) struct Selection {
    /// One flag per record. If there are no flags, all records are kept.
    pub(super) is_kept: Vec<bool>,
    /// The batch's new last offset, if the cut goes through it.
    pub(super) cut: Option<i64>,
}

impl Selection {
    pub(super) fn is_whole(&self) -> bool {
        self.cut.is_none() && !self.is_kept.contains(&false)
    }
}

pub(super) struct Editor {
    pub(super) decompressor: Decompressor,
    compressor: Compressor,
    /// One batch of magic 2, which may be empty, or any number of older messages.
    pub(super) output: Vec<u8>,
}

impl Editor {
    pub(super) fn new(decompressor: Decompressor) -> Self {
        Self { decompressor, compressor: Compressor::new(), output: Vec::new() }
    }

    /// Returns the size of the largest batch in the output.
    pub(super) fn largest(&self) -> usize {
        Batches::new(&self.output).flatten().map(|batch| batch.size()).max().unwrap_or(0)
    }

    pub(super) fn edit(
        &mut self,
        batch: &Batch<'_>,
        selection: &Selection,
        codec: Codec,
    ) -> Result<(), RewriteError> {
        let Self { decompressor, compressor, output } = self;
        output.clear();
        let filter = || {
            let mut is_kept = selection.is_kept.iter();
            move |_: &Record<'_>| is_kept.next().is_none_or(|&is_kept| is_kept)
        };
        if batch.magic() < 2 && codec != Codec::ZSTD {
            return legacy::rewrite(batch, codec, output, decompressor, compressor, filter());
        }
        let mut options = BatchOptions::like(batch).codec(codec).keep_empty(batch.magic() == 2);
        if let Some((last, base)) = selection.cut.zip(batch.base_offset()) {
            options = options.last_offset_delta(i32::try_from(last - base).unwrap_or(i32::MAX));
        }
        match batch.rewrite_data(&mut *output, options, decompressor, compressor, filter()) {
            // By default timestamps below -1 are rejected, as in Java. Allow them only when needed,
            // since `allow_any_timestamp` rejects some timestamps that Java sends.
            Err(RewriteError::Encode(_)) if has_early_timestamp(batch, decompressor) => {
                let options = options.allow_any_timestamp(true);
                batch.rewrite_data(output, options, decompressor, compressor, filter()).map(drop)
            }
            result => result.map(drop),
        }
    }
}

fn has_early_timestamp(batch: &Batch<'_>, decompressor: &mut Decompressor) -> bool {
    let is_early = |found, record: Record<'_>| found || record.timestamp() < NO_TIMESTAMP;
    batch.fold_records(decompressor, false, is_early).unwrap_or(false)
}
