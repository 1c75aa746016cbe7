//! Checks a segment's indexes against its batches, in a single pass over both.
//!
//! Writers differ in which batches they index and by which offset, so this checks only the rules
//! that all writers follow.

use alloc::format;
use alloc::string::String;

use super::broker_dir::Loading;
use super::contents::Contents;
use super::index_stream::{Positioned, Stream};
use super::report::Report;
use super::unlisted::UnmatchedAborts;
use crate::index::{OffsetEntry, TimeEntry, TransactionEntry};
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name;
use crate::log::options::ReadOptions;
use crate::log::segment::{Entry, Segment};
use crate::log::state::{Fate, LogState};
use crate::{ControlType, NO_TIMESTAMP};

/// The three indexes of a segment, and what the batches so far imply for them.
#[derive(Default)]
pub(crate) struct Indexes {
    offsets: Stream<OffsetEntry>,
    times: Stream<TimeEntry>,
    aborts: Stream<TransactionEntry>,
    /// An offset entry whose offset is beyond the batch at its position.
    awaited: Option<Positioned<OffsetEntry>>,
    last_offset: Option<i64>,
    max_timestamp: Option<i64>,
    state: LogState,
    /// The first abort marker after the last entry of the transaction index.
    unlisted_abort: Option<i64>,
    unmatched_aborts: UnmatchedAborts,
    /// Whether the last thing seen in the log was damage. Entries that point into damage are not
    /// checked.
    after_damage: bool,
}

impl Indexes {
    pub(crate) fn open(segment: &Segment) -> Self {
        let (offsets, times) = (Stream::open(segment), Stream::open(segment));
        Self { offsets, times, aborts: Stream::open(segment), ..Self::default() }
    }

    pub(crate) fn pass_damage(&mut self, end: u64) {
        while self.offsets.take_if(|entry| entry.position() < end).is_some() {}
        (self.awaited, self.state, self.after_damage) = (None, LogState::new(), true);
    }

    #[inline]
    pub(crate) fn check(&mut self, entry: &Entry<'_>, contents: &Contents) {
        let batch = entry.batch();
        if core::mem::take(&mut self.after_damage) {
            let first = batch.base_offset().unwrap_or(contents.records.first);
            while self.times.take_if(|entry| entry.offset() < first).is_some() {}
            while self.aborts.take_if(|entry| entry.last_offset() < first).is_some() {}
        }
        self.check_offsets(entry, contents);
        self.check_times(entry, contents);
        self.check_aborts(entry);
        self.last_offset = Some(batch.last_offset());
    }

    #[inline]
    fn check_offsets(&mut self, found: &Entry<'_>, contents: &Contents) {
        let (batch, position) = (found.batch(), found.position());
        while let Some(placed) = self.offsets.take_if(|entry| entry.position() <= position) {
            if placed.1.position() < position {
                self.offsets.reject(placed, "does not point to the start of a batch");
            } else if Some(placed.1.offset()) <= self.last_offset {
                self.offsets.reject(placed, "points past the batch that holds its offset");
            } else if let Some(unreached) = self.awaited.replace(placed) {
                self.offsets.reject(unreached, "has an offset that belongs after the next entry");
            }
        }
        if let Some(placed) =
            self.awaited.take_if(|(_, entry)| entry.offset() <= batch.last_offset())
        {
            let offset = placed.1.offset();
            let is_edge = offset <= contents.records.first || offset >= contents.records.last;
            let problem = || "has an offset that neither begins nor ends a batch".into();
            self.offsets.record_result(placed, (!is_edge).then(problem));
        }
    }

    #[inline]
    fn check_times(&mut self, found: &Entry<'_>, contents: &Contents) {
        let batch = found.batch();
        while let Some(placed) = self.times.take_if(|entry| entry.offset() <= batch.last_offset()) {
            let timestamp = placed.1.timestamp();
            let problem = if ![batch.max_timestamp(), contents.max_timestamp].contains(&timestamp) {
                Some(format!("names a batch whose largest timestamp is {}", batch.max_timestamp()))
            } else {
                let earlier = self.max_timestamp.filter(|&earlier| earlier > timestamp);
                earlier.map(|earlier| format!("comes after a batch with timestamp {earlier}"))
            };
            self.times.record_result(placed, problem);
        }
        // Some versions of the cleaner did not index the batches that they had emptied.
        if batch.record_count() != Some(0) {
            self.max_timestamp = self.max_timestamp.max(Some(batch.max_timestamp()));
        }
    }

    #[inline]
    fn check_aborts(&mut self, found: &Entry<'_>) {
        let batch = found.batch();
        let last = batch.last_offset();
        let mut unlisted = None;
        let marker = self.state.apply(&batch, None, &mut |ending| {
            unlisted = (ending.fate == Fate::Aborted).then_some(ending.transaction);
        });
        let abort = marker.ok().flatten().filter(|it| it.control_type() == ControlType::ABORT);
        let mut is_unmatched = abort.is_some() && unlisted.is_none();
        while let Some(placed) = self.aborts.take_if(|entry| entry.last_offset() <= last) {
            let entry = placed.1;
            is_unmatched = false;
            let is_here = abort.is_some() && Some(entry.last_offset()) >= batch.base_offset();
            let began = unlisted.take_if(|_| is_here).map_or(last, |open| open.first_offset());
            let problem = if !is_here || entry.producer_id() != batch.producer_id() {
                Some("has no abort marker of that producer at its end".into())
            } else if entry.version() != 0 {
                Some(format!("has version {}", entry.version()))
            } else if !(0..=began).contains(&entry.first_offset()) {
                Some(format!("leaves out data of the transaction from offset {began} on"))
            } else {
                let stable = entry.last_stable_offset();
                let is_possible = (0..=batch.next_offset()).contains(&stable);
                (!is_possible).then(|| format!("has the last stable offset {stable}"))
            };
            self.aborts.record_result(placed, problem);
        }
        if is_unmatched {
            self.unmatched_aborts.add(&batch);
        }
        match (unlisted, self.aborts.head) {
            (None, _) => {}
            (Some(_), Some((position, _))) => {
                let message = format!("there is no entry for the abort marker at offset {last}");
                self.aborts.reject_at(position, message);
            }
            (Some(_), None) => self.unlisted_abort = self.unlisted_abort.or(Some(last)),
        }
    }

    pub(crate) fn finish(
        mut self,
        segment: &Segment,
        limits: ReadOptions,
        report: &mut Report<'_>,
    ) {
        // Missing entries are damage only if a broker would use the index without rebuilding it.
        let is_trusted = || match segment.remote() {
            Some(remote) => remote.is_served,
            None => Loading::of(segment) == Some(Loading::Trusted),
        };
        let mut report_missing = |extension, damage: Option<FaultKind>, message: String| {
            if let Some(path) = segment.index_path(extension).filter(|_| !segment.is_alone()) {
                let kind = damage.filter(|_| is_trusted());
                report.fault(Fault::new(kind.unwrap_or(FaultKind::MissingIndex), &path, message));
            }
        };
        let is_empty = self.last_offset.is_none() && !self.after_damage;
        if !is_empty && self.offsets.is_missing() {
            let message = match segment.remote() {
                Some(_) => "there is no such file, so seeks are slower",
                None => {
                    "there is no such file; seeks are slower until a broker or `repair` makes it"
                }
            };
            report_missing(name::OFFSET_INDEX, None, message.into());
        }
        let indexed = self.times.taken.map_or(NO_TIMESTAMP, |entry| entry.timestamp()).max(0);
        let unindexed = self.max_timestamp.filter(|&largest| largest > indexed);
        if !is_empty && self.times.is_missing() {
            let is_local = segment.remote().is_none();
            let message = match is_local {
                true => {
                    "there is no such file, and a broker rebuilds it only if the `.index` is \
                     missing too"
                }
                false => "there is no such file, so seeks by time are slower",
            };
            // A seek by time then stops at this segment, which is wrong only if later segments
            // exist.
            let can_miss_records = is_local && unindexed.is_some() && segment.is_closed();
            report_missing(
                name::TIME_INDEX,
                can_miss_records.then_some(FaultKind::TimeIndex),
                message.into(),
            );
        } else if let Some(largest) = unindexed
            && segment.is_closed()
            && self.times.wrong == 0
            && self.times.head.is_none()
        {
            let message = format!("it lacks the segment's largest timestamp, {largest}");
            report_missing(name::TIME_INDEX, None, message);
        }
        let inherited = self.unmatched_aborts.first_unlisted(segment, limits);
        if let Some(offset) = inherited.into_iter().chain(self.unlisted_abort).min()
            && self.aborts.error.is_none()
            && self.aborts.wrong == 0
        {
            let message = format!(
                "it lacks aborts, the first at offset {offset}, which a broker needs to hide them"
            );
            report_missing(name::TRANSACTION_INDEX, Some(FaultKind::TransactionIndex), message);
        }
        if let Some(unreached) = self.awaited {
            self.offsets.reject(unreached, "has an offset beyond the end of the log");
        }
        self.offsets.finish(self.after_damage, report);
        self.times.finish(self.after_damage, report);
        self.aborts.finish(self.after_damage, report);
    }
}
