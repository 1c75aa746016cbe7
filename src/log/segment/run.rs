//! Lets a reader skip batches that another thread has already read.
//!
//! A run records steps that needed no recovery decision. A reader accepts a run only in the exact
//! state in which it would have taken the same steps. So a run saves time and changes no result.

use alloc::sync::Arc;
use std::io::Read;
use std::path::PathBuf;

use super::file::Segment;
use super::reader::Reader;
use crate::log::options::ReadOptions;
use crate::log::recover::Frame;

/// A record of the consecutive valid batches that a part has returned, which lets a reader
/// [skip](crate::log::PartitionReader::try_skip_run) them. [`Part`](super::Part) has an example.
#[derive(Clone, Debug)]
pub struct BatchRun {
    pub(crate) segment_base: i64,
    pub(super) position: u64,
    pub(super) steps: Option<Steps>,
}

/// What a reader's steps depend on, apart from the bytes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Conditions {
    /// The address of the store, since two stores can have different files at one path.
    store: usize,
    path: PathBuf,
    identity: Option<u128>,
    next_base: Option<i64>,
    options: ReadOptions,
}

/// The batches of a non-empty run.
#[derive(Clone, Debug)]
pub(crate) struct Steps {
    pub(super) conditions: Conditions,
    /// The batch before the first. The part did not verify it.
    pub(super) anchor: Frame,
    /// The last batch, and the lowest offset that it could contain.
    pub(super) last: (Frame, i64),
    pub(super) max_timestamp: i64,
    /// The offset after the last transactional batch.
    pub(crate) transactions_end: Option<i64>,
}

impl BatchRun {
    pub(super) fn empty(segment: &Segment, position: u64) -> Self {
        Self { segment_base: segment.base(), position, steps: None }
    }

    pub(crate) fn steps(&self) -> Option<&Steps> {
        self.steps.as_ref()
    }
}

impl Steps {
    /// Returns the lowest offset that the first batch could contain.
    pub(crate) fn floor(&self) -> i64 {
        self.anchor.last_offset().saturating_add(1)
    }

    pub(crate) fn last_offset(&self) -> i64 {
        self.last.0.last_offset()
    }
}

impl<R: Read> Reader<R> {
    pub(super) fn conditions(&self, options: ReadOptions) -> Option<Conditions> {
        let (open, next_base) = (self.open.as_ref()?, self.next_base());
        let (store, identity) = (Arc::as_ptr(&open.segment.context.store).addr(), open.identity);
        let options = options.limits_only().end_offset(options.end_offset);
        Some(Conditions { store, path: self.path.clone(), identity, next_base, options })
    }

    /// Returns the position of the last accepted batch.
    pub(crate) fn last_position(&self) -> Option<u64> {
        self.progress.current.map(|(frame, _)| frame.position)
    }

    /// Whether the reader has not yet reached `run`, which must be of the same segment.
    pub(crate) fn is_before_run(&self, run: &BatchRun) -> bool {
        self.progress.position < run.position
    }

    /// Whether the reader would take exactly these steps: it has just read the anchor, and has no
    /// pending fault, look-ahead or seek.
    pub(crate) fn would_take(&self, steps: &Steps) -> bool {
        let (progress, floor) = (&self.progress, Some(steps.floor()));
        let is_at_anchor = progress.current.is_some_and(|(frame, _)| frame == steps.anchor)
            && Some(progress.position) == steps.anchor.end()
            && (progress.bounds.next_offset, progress.bounds.passed_offset) == (floor, floor);
        let is_busy = progress.pending_fault.is_some()
            || !progress.survey.is_idle()
            || progress.must_retry_current
            || progress.is_foreign
            || progress.is_beyond_end_offset;
        let is_seeking = self.is_seek_pending || self.time.is_some() || Some(self.from) > floor;
        is_at_anchor
            && !is_busy
            && !is_seeking
            && self.conditions(self.options()).as_ref() == Some(&steps.conditions)
    }

    /// Advances past `steps`, for which [`would_take`](Self::would_take) must be true.
    pub(crate) fn take(&mut self, steps: &Steps) {
        let (progress, end) = (&mut self.progress, Some(steps.last_offset().saturating_add(1)));
        progress.position = steps.last.0.end().unwrap_or(progress.position);
        progress.max_timestamp = progress.max_timestamp.max(Some(steps.max_timestamp));
        (progress.bounds.next_offset, progress.bounds.passed_offset) = (end, end);
        // Each batch lies above the anchor, so none starts at 0.
        progress.bounds.is_numbered = true;
        progress.current = Some(steps.last);
    }
}
