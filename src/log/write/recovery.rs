//! Finds where to continue a partition after a clean shutdown or a crash. Nothing here writes.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use super::drafts::{draft_path, final_path};
use super::log_dir::recovery_point;
use super::outline::Outline;
use crate::Batch;
use crate::index::ProducerSnapshot;
use crate::index::state::ledger::Ledger;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::files::{CheckpointKind, name};
use crate::log::options::ReadOptions;
use crate::log::partition::Partition;
use crate::log::recover::Span;
use crate::log::segment::{Reader, Segment};
use crate::log::state::LogState;

/// A writer accepts batches of any size, so it must be able to read them back.
const READING: ReadOptions = ReadOptions::new().max_batch_size(i32::MAX as usize);

/// Where the log is to end.
#[derive(Clone, Copy, Debug)]
pub(super) enum Goal {
    /// After its last whole batch.
    End,
    /// Before the first batch that reaches `offset`. The segment at `open_base` has draft indexes.
    Truncation { offset: i64, open_base: Option<i64> },
}

/// The work to do before anything is appended.
#[derive(Debug)]
pub(super) struct Plan {
    /// Earlier segments that lack their indexes.
    pub(super) unindexed: Vec<Outline>,
    pub(super) last: Outline,
    /// A producer snapshot for the start of the last segment, if none exists yet.
    pub(super) snapshot: Option<Vec<u8>>,
}

#[derive(Debug)]
pub(super) struct Recovery {
    pub(super) state: LogState,
    pub(super) plan: Plan,
    /// The offset of the latest valid snapshot, or else of the first segment.
    pub(super) snapshot_offset: i64,
    /// The unfinished write at the end of the log, which will be truncated.
    pub(super) cut: Option<Fault>,
}

type Snapshot = (i64, ProducerSnapshot<Vec<u8>>);

struct Replay<'a> {
    partition: &'a Partition,
    goal: Goal,
    flush_mark: Option<i64>,
    index_interval: u64,
    state: LogState,
    /// The snapshots that have not been reached yet, the earliest last.
    ahead: Vec<Snapshot>,
    snapshot_offset: i64,
    cut: Option<Fault>,
}

/// Replays the last segment and those that a starting broker would recover, beginning at the latest
/// snapshot before them. Damage there is an error, since a broker would truncate the log at it.
pub(super) fn recover(
    partition: &Partition,
    goal: Goal,
    flush_mark: Option<i64>,
    index_interval: u64,
) -> Result<Recovery, Error> {
    if let Some(fault) = partition.missing_segments().next() {
        return Err(fault.clone().into());
    }
    let limit = if let Goal::Truncation { offset, .. } = goal { offset } else { i64::MAX };
    let all = partition.segments();
    let index_containing = |offset| all.partition_point(|it| it.base() <= offset).saturating_sub(1);
    let segments = all.get(..=index_containing(limit)).unwrap_or_default();
    let first_base = segments.first().map_or(partition.log_start_offset()?, Segment::base);
    let last_base = segments.last().map_or(first_base, Segment::base);
    let lacks_index = |segment: &Segment| {
        let index = final_path(partition.path(), segment.base(), name::OFFSET_INDEX);
        partition.store().is_absent(&index)
    };
    let unindexed = segments.iter().find(|it| lacks_index(it)).map(Segment::base);
    let unflushed = recovery_point(partition.context())?;
    let unflushed =
        unflushed.and_then(|offset| all.get(index_containing(offset))).map(Segment::base);
    let from = unindexed.into_iter().chain(unflushed).fold(last_base, i64::min);

    let opening = latest_snapshot(partition, first_base..=from)?;
    let start = opening.as_ref().map_or(first_base, |&(offset, _)| offset);
    let closing = latest_snapshot(partition, start.saturating_add(1)..=limit)?;
    let mut state = LogState::with_producers();
    let epochs = partition.leader_epochs()?;
    let start = if epochs.is_some() { start } else { first_base };
    state.epochs = epochs.unwrap_or_default();
    let ahead = closing.into_iter().chain(opening).collect();
    let (snapshot_offset, cut) = (first_base, None);
    let mut replay =
        Replay { partition, goal, flush_mark, index_interval, state, ahead, snapshot_offset, cut };

    let last = Outline::new(last_base, index_interval);
    let mut plan = Plan { unindexed: Vec::new(), last, snapshot: None };
    for segment in segments.iter().skip(index_containing(start)) {
        replay.enter(segment)?;
        if segment.base() < last_base {
            let outline = replay.read(segment)?;
            plan.unindexed.extend(lacks_index(segment).then_some(outline));
            continue;
        }
        if last_base > first_base && latest_snapshot(partition, last_base..=last_base)?.is_none() {
            plan.snapshot = Some(replay.state.ledger.snapshot());
        }
        plan.last = replay.read(segment)?;
    }
    replay.state.ledger.pass_loss(last_base);
    replay.finish(plan)
}

/// Returns the latest valid snapshot within `offsets`. Like a broker, this skips damaged snapshots.
fn latest_snapshot(
    partition: &Partition,
    offsets: RangeInclusive<i64>,
) -> Result<Option<Snapshot>, Error> {
    let files = partition.producer_snapshots().iter().rev();
    for file in files.filter(|file| offsets.contains(&file.end_offset())) {
        match file.read_producers(partition.store()) {
            Ok(Some(snapshot)) => return Ok(Some((file.end_offset(), snapshot))),
            Err(error) if !error.is_damage() => return Err(error),
            Ok(None) | Err(_) => {}
        }
    }
    Ok(None)
}

impl Replay<'_> {
    fn enter(&mut self, segment: &Segment) -> Result<(), Error> {
        let (base, next) = (segment.base(), self.state.next_offset());
        if base < next {
            let message = format_args!(
                "the segment starts at offset {base}, but the one before it goes on to {}",
                next - 1
            );
            return Err(Fault::new(FaultKind::SegmentRange, segment.path(), message).into());
        }
        self.move_to(base);
        Ok(())
    }

    /// Advances to `offset`. A snapshot on the way replaces the replayed state, since it also
    /// covers deleted batches.
    fn move_to(&mut self, offset: i64) {
        while let Some((at, snapshot)) = self.ahead.pop_if(|(at, _)| *at <= offset) {
            // Ignore a snapshot whose offset is inside a batch, since it does not cover that batch.
            if at >= self.state.next_offset() {
                (self.state.ledger, self.snapshot_offset) =
                    (Ledger::restored(snapshot.entries()), at);
            }
        }
        self.state.ledger.pass_loss(offset);
    }

    fn read(&mut self, segment: &Segment) -> Result<Outline, Error> {
        let mut outline = Outline::new(segment.base(), self.index_interval);
        let (mut reader, mut decompressor) = (segment.reader(READING)?, READING.decompressor());
        loop {
            let entry = match reader.next_batch() {
                Ok(Some(entry)) => entry,
                Ok(None) => break,
                Err(error) => {
                    if !self.is_unfinished_write(&error, segment, &mut reader) {
                        return Err(error);
                    }
                    self.cut = Some(error.into_fault());
                    break;
                }
            };
            let span = Span::of(&entry.batch(), &mut decompressor);
            if matches!(self.goal, Goal::Truncation { offset, .. } if span.last >= offset) {
                break;
            }
            self.move_to(span.first);
            self.observe_epoch(&entry.batch(), span.first);
            let aborted = self.state.ledger.append(&entry.batch(), span.first..=span.last);
            outline.aborts.extend(aborted.map_err(|error| entry.error(error))?);
            outline.add(&entry.batch(), span.last);
            if self.flush_mark.is_none_or(|mark| span.first < mark) {
                outline.flushed_size = outline.size;
            }
        }
        if segment.is_closed() {
            outline.flushed_size = outline.size;
        }
        outline.seal();
        Ok(outline)
    }

    /// Records only new epochs. The checkpoint file has the true start of a known epoch, whose
    /// first batches compaction may have removed.
    fn observe_epoch(&mut self, batch: &Batch<'_>, first_offset: i64) {
        let (epochs, epoch) = (&mut self.state.epochs, batch.partition_leader_epoch());
        if epoch > epochs.last().map_or(-1, |(latest, _)| latest) {
            epochs.cut_from(first_offset);
            epochs.observe(epoch, first_offset);
        }
    }

    /// Returns whether a crash can have left this error at the end of the log, so that it may be
    /// truncated.
    fn is_unfinished_write(&self, error: &Error, segment: &Segment, reader: &mut Reader) -> bool {
        let end = self.state.next_offset();
        if segment.is_closed()
            || !matches!(self.goal, Goal::End)
            || !(error.is_damage() || error.kind() == FaultKind::Foreign)
            || segment
                .reached_offset_in_side_files(None)
                .is_some_and(|witness| witness.end_offset > end)
        {
            return false;
        }
        match self.flush_mark {
            // Pages that were never synced can be lost in any order.
            Some(mark) => end >= mark,
            // Without a flush mark it is unknown what was synced, so only a torn last batch may be
            // truncated.
            None => {
                reader.skip_damage();
                error.kind() == FaultKind::TornTail && matches!(reader.next_batch(), Ok(None))
            }
        }
    }

    fn finish(mut self, mut plan: Plan) -> Result<Recovery, Error> {
        let (end, dir, base) =
            (self.state.next_offset(), self.partition.path(), plan.last.base_offset);
        self.move_to(end);
        self.state.epochs.cut_from(end);
        let (is_truncating, is_draft) = match self.goal {
            Goal::End => {
                self.check_nothing_is_lost()?;
                (false, false)
            }
            Goal::Truncation { open_base, .. } => (true, open_base == Some(base)),
        };
        if self.cut.is_none() {
            let path = if is_draft { draft_path } else { final_path };
            let path_of = |extension: &str| path(dir, base, extension);
            plan.last.adopt_index_files(self.partition.store(), path_of, end, is_truncating)?;
        }
        let Self { state, snapshot_offset, cut, .. } = self;
        Ok(Recovery { state, plan, snapshot_offset, cut })
    }

    /// Fails if the log has lost its end, since appending would then reuse offsets.
    fn check_nothing_is_lost(&self) -> Result<(), Error> {
        use CheckpointKind::{HighWatermark, LogStart, RecoveryPoint};
        let (partition, end) = (self.partition, self.state.next_offset());
        let mut evidence = Vec::from_iter(self.flush_mark.map(|mark| (mark, "its last flush")));
        for kind in [RecoveryPoint, HighWatermark, LogStart] {
            let offset = partition.context().look_up(kind)?.flatten();
            evidence.extend(offset.map(|offset| (offset, kind.file_name())));
        }
        let Some((reached, witness)) = evidence.into_iter().max().filter(|it| it.0 > end) else {
            return Ok(());
        };
        let message = format_args!(
            "the log ends at offset {end}, but {witness} shows that it reached {reached}"
        );
        let fault = Fault::new(FaultKind::MissingRecords, partition.path(), message);
        Err(self
            .cut
            .clone()
            .unwrap_or(fault.with_lost_offsets(LostOffsets::new(end, Some(reached - 1))))
            .into())
    }
}
