//! Detects records that are missing from the end of a segment.
//!
//! A file that was truncated between two batches looks complete, so only other files can show the
//! loss. Indexes have no checksums, so an entry counts only if one corrupt field cannot explain it.

use alloc::format;

use super::decision::Rejection;
use crate::index::{OffsetEntry, TimeEntry, TransactionEntry};
use crate::log::fault::{FaultKind, LostOffsets};

/// No broker leaves more bytes than this between two entries of an offset index.
const LONGEST_STEP: u64 = 16 << 20;
/// Random bytes nearly always form a larger timestamp than this, and a clock never does.
const LATEST_TIME: i64 = 1 << 53;

/// Where the batches of a file end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DataEnd {
    /// The position after the last valid batch, or after the damage that was reported.
    pub(crate) position: u64,
    /// The first offset that is neither read nor reported as lost.
    pub(crate) floor: i64,
    /// The largest timestamp that was read.
    pub(crate) max_timestamp: i64,
}

/// What a segment's indexes and the producer snapshots say about the segment's end.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EndEvidence {
    /// The last entry of the offset index, if the index matches this log.
    pub(crate) offset_entry: Option<OffsetEntry>,
    /// The last entry of the time index, if that index was closed.
    pub(crate) time_entry: Option<TimeEntry>,
    pub(crate) abort_entry: Option<TransactionEntry>,
    /// For the last segment, the offset of the latest producer snapshot.
    pub(crate) snapshot_offset: Option<i64>,
    pub(crate) next_base: Option<i64>,
    /// Whether there is an offset or a time index, even an empty one.
    pub(crate) has_index: bool,
    /// Whether either index ends in preallocated zeros, as it does while a broker runs.
    pub(crate) is_open: bool,
}

/// An offset that the log is known to have reached, with the name of the file that shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReachedOffset {
    /// The offset after the last one that the file mentions.
    pub(crate) end_offset: i64,
    pub(crate) name: &'static str,
}

impl EndEvidence {
    /// Returns `known_end` if the broker stopped cleanly there, which leaves a snapshot and closed
    /// indexes. If an index is open or there is none, the snapshot may be from before a restart.
    pub(crate) fn final_end(&self, known_end: Option<i64>) -> Option<i64> {
        known_end.filter(|_| known_end == self.snapshot_offset && self.has_index && !self.is_open)
    }

    /// Returns the highest offset beyond `data` that any of the files mentions.
    pub(crate) fn beyond(&self, data: DataEnd) -> Option<ReachedOffset> {
        let by_offset = self.offset_entry.filter(|entry| entry.position() >= data.position);
        // If the entry's timestamp was read, its batch is present, whatever the entry's offset
        // says.
        let is_unseen = |timestamp| data.max_timestamp < timestamp && timestamp < LATEST_TIME;
        let by_time = self.time_entry.filter(|entry| is_unseen(entry.timestamp()));
        let by_abort = self.abort_entry.filter(|entry| {
            entry.version() == 0
                && (0..entry.last_offset()).contains(&entry.first_offset())
                && entry.last_offset().saturating_sub(data.floor) <= i32::MAX.into()
        });
        let indexed = [
            (by_offset.map(|entry| entry.offset()), "the offset index"),
            (by_time.map(|entry| entry.offset()), "the time index"),
            (by_abort.map(|entry| entry.last_offset()), "the transaction index"),
        ];
        let candidates = indexed.into_iter().filter_map(|(last, name)| {
            let last = last.filter(|&last| self.next_base.is_none_or(|next| last < next))?;
            Some(ReachedOffset { end_offset: last.saturating_add(1), name })
        });
        let name = "a producer snapshot";
        let snapshot = self.snapshot_offset.map(|end_offset| ReachedOffset { end_offset, name });
        candidates.chain(snapshot).filter(|reached| reached.end_offset > data.floor).max()
    }
}

/// The facts collected at the end of a segment's batches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SegmentEnd {
    pub(crate) data: DataEnd,
    pub(crate) has_zeros: bool,
    pub(crate) next_base: Option<i64>,
    pub(crate) reached: Option<ReachedOffset>,
    /// Whether this is KRaft's log, which is never compacted and so has no gap.
    pub(crate) is_metadata: bool,
}

/// Returns the fault at the end of a segment, if there is one.
///
/// A gap alone is not a loss, since the cleaner leaves gaps too. Zeros in a closed segment are
/// evidence, because a broker trims a segment before it starts the next. The next segment's base
/// offset bounds the loss.
pub(crate) fn check_end(ending: &SegmentEnd) -> Option<Rejection> {
    let SegmentEnd { data, has_zeros, next_base, reached, is_metadata } = *ending;
    let what = match (has_zeros, data.position) {
        (true, 0) => "the file contains only zeros",
        (true, _) => "the rest of the file is zeros",
        (false, 0) => "the file is empty",
        (false, _) => "the file ends here",
    };
    let message = match (reached, next_base) {
        (Some(ReachedOffset { end_offset, name }), _) => {
            format!("{what}, but {name} shows that the log reached offset {}", end_offset - 1)
        }
        (None, Some(_)) if has_zeros => {
            format!("{what}, but only the last segment is preallocated")
        }
        (None, Some(next)) if is_metadata && data.floor < next => {
            format!("{what}, but the metadata log's next segment starts at offset {next}")
        }
        (None, _) => return None,
    };
    let end = next_base.or(reached.map(|reached| reached.end_offset));
    let lost = LostOffsets::new(data.floor, end.map(|end| end.saturating_sub(1)));
    let kind = if lost.is_some() { FaultKind::MissingRecords } else { FaultKind::Framing };
    Some(Rejection { lost, next_offset: next_base, ..Rejection::new(data.position, kind, message) })
}

/// Returns the last of the entries past the data that rise from position `start` as a broker's
/// entries do. This excludes noise.
pub(crate) fn last_rising(
    start: u64,
    entries: impl Iterator<Item = OffsetEntry>,
) -> Option<OffsetEntry> {
    let mut last: Option<OffsetEntry> = None;
    for entry in entries {
        let from = last.map_or(start, |last| last.position());
        let rises =
            last.is_none_or(|last| entry.offset() > last.offset() && entry.position() > from);
        if !rises || entry.position().saturating_sub(from) > LONGEST_STEP {
            break;
        }
        last = Some(entry);
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::{OffsetIndex, TimeIndex};

    const DATA: DataEnd = DataEnd { position: 5000, floor: 50, max_timestamp: 1000 };

    fn offset_entry(offset: i64, position: u32) -> Option<OffsetEntry> {
        OffsetIndex::new(0, OffsetEntry::new(offset, position.into()).to_bytes(0).unwrap())
            .entries()
            .next()
    }

    fn end_by(end_evidence: EndEvidence) -> Option<i64> {
        end_evidence.beyond(DATA).map(|reached| reached.end_offset)
    }

    #[test]
    fn an_offset_entry_must_lie_beyond_the_data_in_both_fields() {
        let end = |offset, position| {
            end_by(EndEvidence {
                offset_entry: offset_entry(offset, position),
                ..Default::default()
            })
        };
        assert_eq!([end(70, 7000), end(70, 4000), end(40, 7000)], [Some(71), None, None]);
    }

    #[test]
    fn a_time_entry_must_name_a_time_that_was_not_read() {
        let end = |timestamp, offset| {
            let time_entry =
                TimeIndex::new(0, TimeEntry::new(timestamp, offset).to_bytes(0).unwrap())
                    .entries()
                    .next();
            end_by(EndEvidence { time_entry, ..Default::default() })
        };
        assert_eq!([end(1001, 70), end(1000, 70), end(i64::MAX, 70)], [Some(71), None, None]);
    }

    #[test]
    fn an_entry_for_an_offset_of_the_next_segment_is_wrong_itself() {
        let (offset_entry, next_base) = (offset_entry(70, 7000), Some(60));
        assert_eq!(end_by(EndEvidence { offset_entry, next_base, ..Default::default() }), None);
    }

    #[test]
    fn a_snapshot_counts_only_past_the_end() {
        let end =
            |offset| end_by(EndEvidence { snapshot_offset: Some(offset), ..Default::default() });
        assert_eq!([end(50), end(51)], [None, Some(51)]);
    }

    #[test]
    fn only_a_snapshot_beside_closed_indexes_shows_where_the_log_ends() {
        let stopped =
            EndEvidence { snapshot_offset: Some(70), has_index: true, ..Default::default() };
        assert_eq!([stopped.final_end(Some(70)), stopped.final_end(Some(75))], [Some(70), None]);
        assert_eq!(EndEvidence { is_open: true, ..stopped }.final_end(Some(70)), None);
        assert_eq!(EndEvidence { has_index: false, ..stopped }.final_end(Some(70)), None);
    }

    #[test]
    fn an_end_is_a_loss_only_with_evidence_or_zeros_before_another_segment() {
        let quiet = SegmentEnd {
            data: DATA,
            has_zeros: false,
            next_base: None,
            reached: None,
            is_metadata: false,
        };
        let closed = SegmentEnd { next_base: Some(90), ..quiet };
        let reached = Some(ReachedOffset { end_offset: 71, name: "an index" });
        let last_lost =
            |ending| check_end(&ending).map(|found| found.lost.and_then(|lost| lost.last()));
        assert_eq!(last_lost(SegmentEnd { has_zeros: true, ..quiet }), None);
        assert_eq!(last_lost(closed), None);
        assert_eq!(last_lost(SegmentEnd { reached, ..quiet }), Some(Some(70)));
        assert_eq!(last_lost(SegmentEnd { reached, ..closed }), Some(Some(89)));
        assert_eq!(last_lost(SegmentEnd { has_zeros: true, ..closed }), Some(Some(89)));
        assert_eq!(last_lost(SegmentEnd { is_metadata: true, ..closed }), Some(Some(89)));
        assert_eq!(
            last_lost(SegmentEnd { has_zeros: true, next_base: Some(50), ..quiet }),
            Some(None)
        );
    }

    #[test]
    fn entries_count_until_they_stop_rising() {
        let entries =
            [(60, 6000), (70, 7000), (80, 1 << 30)].map(|(o, p)| offset_entry(o, p).unwrap());
        assert_eq!(last_rising(5000, entries.into_iter()), Some(entries[1]));
        assert_eq!(last_rising(5000, entries[2..].iter().copied()), None);
    }
}
