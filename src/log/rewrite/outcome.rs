//! The events and the result of a rewrite.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use crate::log::fault::Fault;
use crate::log::verify::Summary;

/// An event during a rewrite. [`Rewriter`](super::Rewriter) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RewriteEvent {
    /// More of the original was processed.
    #[non_exhaustive]
    Progress {
        /// How much more. Over a whole rewrite, this adds up to the size of the original's batches.
        bytes: u64,
    },
    /// A record was dropped because of its key or its offset.
    #[non_exhaustive]
    Dropped {
        /// The record's offset.
        offset: i64,
    },
    /// Something to know before you replace the original with the copy. For example, leftover files
    /// or remote segments may still contain dropped records, or a broker is still writing to the
    /// original.
    Note(Fault),
}

/// How a copy differs from its original. [`Rewriter`](super::Rewriter) has an example.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RewriteSummary {
    /// The totals of the copy.
    pub kept: Summary,
    /// The offset that the copy's next record will get.
    pub end_offset: i64,
    /// The number of records dropped because of their key or their offset.
    pub dropped_records: u64,
    /// The number of data records cut off after the [last offset](super::Rewriter::cut_after).
    pub cut_records: u64,
    /// The number of markers kept after the last offset, because their transactions began before
    /// it.
    pub markers_after_cut: u64,
    /// The number of batches re-encoded or left out, not counting those entirely after the cut.
    pub changed_batches: u64,
    /// The number of changed batches that were kept with no records.
    pub emptied_batches: u64,
    /// The number of batches that kept their codec, because the new one would make them [too
    /// large](super::Rewriter::max_message_size).
    pub oversized_batches: u64,
    /// The number of messages of magic 0 or 1 that became magic 2, which zstd needs.
    pub upgraded_batches: u64,
    /// The keys to drop that matched no record up to the last offset, sorted.
    pub unmatched_keys: Vec<Vec<u8>>,
    /// The offset ranges to drop that matched no data record. Overlapping ranges are merged.
    pub unmatched_offsets: Vec<RangeInclusive<i64>>,
}
