//! Reads evidence about a `.log` file from its indexes and the partition's producer snapshots.

use alloc::vec::Vec;
use core::ops::Range;
use std::io;

use super::file::Segment;
use crate::index::{OffsetEntry, TimeEntry};
use crate::log::files::name;
use crate::log::options::ReadOptions;
use crate::log::recover::tail::{DataEnd, EndEvidence, ReachedOffset, last_rising};
use crate::log::recover::{EvidenceSource, Frame};
use crate::log::store::{IndexFile, Window};

/// Keeps a corrupt offset from causing the whole index to be read for each damaged range.
const MAX_TIME_ENTRIES: u64 = 4096;

/// The segment that a reader has open.
#[derive(Debug)]
pub(super) struct OpenSegment {
    pub(super) segment: Segment,
    /// The identity of the file that was opened.
    pub(super) identity: Option<u128>,
    pub(super) next_base: Option<i64>,
    pub(super) has_seen_damage: bool,
}

impl OpenSegment {
    /// Whether the segment's path still refers to the open file. If not, the indexes beside it
    /// belong to another file.
    pub(super) fn is_in_place(&self) -> bool {
        let now = self.segment.store().info(self.segment.path());
        now.is_ok_and(|info| info.identity == self.identity)
    }

    fn offset_entry_beyond(
        &self,
        mut index: IndexFile<OffsetEntry>,
        position: u64,
    ) -> Option<OffsetEntry> {
        if index.last()?.position() < position {
            return None;
        }
        // A truncation shortens the log, but leaves the old entries in an open index.
        let size = if index.is_preallocated() { self.segment.size().ok()? } else { u64::MAX };
        let before = index.count_where(|entry| entry.position() < position).ok()?;
        let previous = before.checked_sub(1).and_then(|slot| index.get(slot).ok()?);
        let entries = index.entries_from(before).take_while(|entry| entry.position() < size);
        let last = last_rising(position, entries)?;
        (self.has_seen_damage || previous.is_none_or(|entry| self.agrees_with(entry)))
            .then_some(last)
    }

    /// Whether `entry` points to a batch. If not, the index is stale, as from before a compaction.
    fn agrees_with(&self, entry: OffsetEntry) -> bool {
        let Ok(file) = self.segment.store().open_file(self.segment.path()) else { return false };
        let frame =
            Frame::plausible_at(&mut Window::<io::Empty>::stored(file, false), entry.position());
        frame.ok().flatten().is_some_and(|frame| frame.first_offset() <= Some(entry.offset()))
    }

    fn gather(&self, position: u64) -> EndEvidence {
        let segment = &self.segment;
        let times = segment.index_if_readable::<TimeEntry>(name::TIME_INDEX);
        let aborts = segment.index_if_readable(name::TRANSACTION_INDEX);
        let offsets = segment.index_if_readable::<OffsetEntry>(name::OFFSET_INDEX);
        EndEvidence {
            has_index: offsets.is_some() || times.is_some(),
            is_open: offsets.as_ref().is_some_and(IndexFile::is_preallocated)
                || times.as_ref().is_some_and(IndexFile::is_preallocated),
            offset_entry: offsets.and_then(|index| self.offset_entry_beyond(index, position)),
            time_entry: times.filter(|index| !index.is_preallocated()).and_then(|mut it| it.last()),
            abort_entry: aborts.and_then(|mut index| index.last()),
            snapshot_offset: segment.snapshot_offset(),
            next_base: self.next_base,
        }
    }
}

impl EvidenceSource for Option<OpenSegment> {
    fn index_entries(&self, positions: Range<u64>) -> Vec<OffsetEntry> {
        let entries = |open: &OpenSegment| {
            let mut index = open.segment.index_if_readable::<OffsetEntry>(name::OFFSET_INDEX)?;
            let before = index.count_where(|entry| entry.position() < positions.start).ok()?;
            let within =
                index.entries_from(before).take_while(|it| positions.contains(&it.position()));
            Some(within.collect()).filter(|_| open.is_in_place())
        };
        self.as_ref().and_then(entries).unwrap_or_default()
    }

    fn time_entries(&self, offsets: Range<i64>) -> Vec<TimeEntry> {
        let entries = |open: &OpenSegment| {
            let mut index = open.segment.index_if_readable::<TimeEntry>(name::TIME_INDEX)?;
            let before = index.count_where(|entry| entry.offset() < offsets.start).ok()?;
            let through = index.count_where(|entry| entry.offset() < offsets.end).ok()?;
            let count = through.saturating_sub(before).min(MAX_TIME_ENTRIES) as usize + 1;
            Some(index.entries_from(before).take(count).collect()).filter(|_| open.is_in_place())
        };
        self.as_ref().and_then(entries).unwrap_or_default()
    }

    fn previous_end(&self) -> Option<i64> {
        self.as_ref()?.segment.previous()?.end_offset(ReadOptions::new()).ok()
    }

    fn end_evidence(&self, position: u64) -> EndEvidence {
        let ask = |open: &OpenSegment| Some(open.gather(position)).filter(|_| open.is_in_place());
        self.as_ref().and_then(ask).unwrap_or_default()
    }
}

impl Segment {
    /// Returns the highest offset that the segment's indexes or snapshot mention, without reading
    /// the `.log` file, which may be missing.
    pub(crate) fn reached_offset_in_side_files(
        &self,
        next_base: Option<i64>,
    ) -> Option<ReachedOffset> {
        let mut offsets = self.index_if_readable::<OffsetEntry>(name::OFFSET_INDEX);
        let last_time = self.index_if_readable(name::TIME_INDEX).and_then(|mut it| it.last());
        let last_abort =
            self.index_if_readable(name::TRANSACTION_INDEX).and_then(|mut it| it.last());
        let end_evidence = EndEvidence {
            offset_entry: offsets.as_mut().and_then(|index| last_rising(0, index.entries_from(0))),
            time_entry: last_time,
            abort_entry: last_abort,
            snapshot_offset: self.snapshot_offset(),
            next_base,
            ..EndEvidence::default()
        };
        end_evidence.beyond(DataEnd {
            position: 0,
            floor: self.base(),
            max_timestamp: crate::NO_TIMESTAMP,
        })
    }
}
