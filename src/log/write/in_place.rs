//! Changes an existing partition in place.
//!
//! A crash may happen between any two steps, and undo any change to the directory since its last
//! sync. So every step keeps these invariants:
//!
//! - A segment that is being changed has no `.index`, so a broker recovers it.
//! - No index, snapshot, checkpoint or flush mark names an offset that the durable log lacks.
//! - Only the last segment contains bytes that are not synced.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt::Display;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::drafts::{INDEXES, draft_path, final_path, flush_mark, is_flush_mark};
use super::log_dir::{lock, lower_checkpoints, replace_text};
use super::options::WriteOptions;
use super::recovery::{Goal, Plan, Recovery, recover};
use super::segment::{ActiveSegment, Placement};
use super::segments::Segments;
use crate::Decompressor;
use crate::log::error::{Error, IoContext};
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name::{self, FileName, Stage};
use crate::log::files::{LeaderEpochs, PartitionMetadata};
use crate::log::partition::Partition;
use crate::log::segment::Segment;
use crate::log::store::{Lock, Store};

#[derive(Debug)]
pub(super) struct InPlace {
    store: Arc<dyn Store>,
    dir: PathBuf,
    /// The pending recovery. It runs before the first change, so that opening alone changes
    /// nothing.
    plan: Option<Plan>,
    pub(super) cut: Option<Fault>,
    flush_mark: Option<i64>,
    snapshot_offset: i64,
    /// The offsets of snapshots at which no segment starts. The next snapshot makes them obsolete.
    stray_snapshots: Vec<i64>,
    stored_epochs: Option<LeaderEpochs>,
    _locks: Vec<Box<dyn Lock>>,
}

fn numbered(names: &[OsString]) -> impl DoubleEndedIterator<Item = (&OsString, FileName<'_>)> {
    names.iter().filter_map(|name| Some((name, FileName::parse(name.to_str()?)?)))
}

impl InPlace {
    pub(super) fn open(
        store: Arc<dyn Store>,
        dir: &Path,
        options: WriteOptions,
    ) -> Result<(Self, Segments), Error> {
        // List first, since locking would block if the path were a pipe.
        store.sorted_names(dir)?;
        let (dir, _locks) = lock(&*store, dir)?;
        let (partition, names) =
            (Partition::open_in(store.clone(), &dir)?, store.sorted_names(&dir)?);
        if partition.context().is_metadata() || !partition.metadata_snapshots().is_empty() {
            return Err(refusal(&dir, "only KRaft's quorum may change the metadata log"));
        }
        if let Some((name, _)) = numbered(&names).find(|(_, file)| file.stage == Stage::Swap) {
            let reason = "compaction was interrupted here; let a broker finish it, or repair the \
                partition";
            return Err(refusal(&dir.join(name), reason));
        }
        let marks = numbered(&names).filter(|(_, file)| is_flush_mark(file));
        let flush_mark = marks.map(|(_, file)| file.offset).max();
        let Recovery { state, plan, snapshot_offset, cut } =
            recover(&partition, Goal::End, flush_mark, options.index_interval)?;
        let mut segments = Segments::new(store.clone(), &dir, options, Decompressor::new());
        segments.state = state;
        let in_place = Self {
            store,
            dir,
            plan: Some(plan),
            cut,
            flush_mark,
            snapshot_offset,
            stray_snapshots: Vec::new(),
            stored_epochs: partition.leader_epochs()?,
            _locks,
        };
        Ok((in_place, segments))
    }

    pub(super) fn partition(&self) -> Result<Partition, Error> {
        Partition::open_in(self.store.clone(), &self.dir)
    }

    fn sync_dir(&self) -> Result<(), Error> {
        self.store.sync_dir(&self.dir).in_file(&self.dir)
    }

    fn remove(&self, offset: i64, extension: &str) -> Result<(), Error> {
        self.store.remove_if_there(&final_path(&self.dir, offset, extension))
    }

    /// Runs the pending recovery, if any: updates the files to match the state, and opens the last
    /// segment.
    pub(super) fn resume(&mut self, segments: &mut Segments) -> Result<(), Error> {
        let Some(plan) = self.plan.take() else { return Ok(()) };
        // Make a killed writer's changes durable before building on them.
        self.sync_dir()?;
        let base = plan.last.base_offset;
        self.remove_leftovers(&plan, segments.next_offset())?;
        if self.store.is_absent(&final_path(&self.dir, base, name::LOG)) {
            self.store.write_file(&final_path(&self.dir, base, name::LOG), &[])?;
            self.sync_dir()?;
        }
        // Write the epochs first, since a broker does not recover them from a segment that has
        // indexes.
        if !plan.unindexed.is_empty() {
            self.store_epochs(segments)?;
        }
        for outline in plan.unindexed {
            ActiveSegment::reopen(&*self.store, &self.dir, outline)?.close(&*self.store)?;
        }
        plan.snapshot.map_or(Ok(()), |bytes| self.write_snapshot(base, &bytes))?;
        segments.active = Some(ActiveSegment::reopen(&*self.store, &self.dir, plan.last)?);
        self.flush(segments)
    }

    /// Removes the indexes that will be rebuilt, the leftovers of interrupted work, and every file
    /// beyond `end`.
    fn remove_leftovers(&mut self, plan: &Plan, end: i64) -> Result<(), Error> {
        let (names, last_base) = (self.store.sorted_names(&self.dir)?, plan.last.base_offset);
        let is_log = |file: &FileName<'_>| (file.extension, file.stage) == (name::LOG, Stage::Live);
        let logs = numbered(&names).filter(|(_, file)| is_log(file));
        let bases: BTreeSet<_> = logs.map(|(_, file)| file.offset).collect();
        let unindexed: BTreeSet<_> = plan.unindexed.iter().map(|it| it.base_offset).collect();
        let keeps_indexes =
            |base| base < last_base && bases.contains(&base) && !unindexed.contains(&base);

        let (mut rounds, mut later_logs) = (<[Vec<_>; 3]>::default(), Vec::new());
        self.stray_snapshots.clear();
        for (name, file) in numbered(&names) {
            let FileName { offset, extension, stage } = file;
            let round = match extension {
                _ if is_flush_mark(&file) && Some(offset) == self.flush_mark => continue,
                // Remove this after its indexes, or they would suggest a lost segment.
                name::LOG if stage == Stage::Deleted => 2,
                _ if stage != Stage::Live => 1,
                name::OFFSET_INDEX if !keeps_indexes(offset) => 0,
                name::TIME_INDEX | name::TRANSACTION_INDEX if !keeps_indexes(offset) => 1,
                name::PRODUCER_SNAPSHOT if offset > end => 1,
                name::PRODUCER_SNAPSHOT if !bases.contains(&offset) => {
                    self.stray_snapshots.push(offset);
                    continue;
                }
                name::LOG if offset > last_base => {
                    later_logs.push(alloc::vec![name]);
                    continue;
                }
                _ => continue,
            };
            rounds[round].push(name);
        }
        // Remove later segments from the end backwards, so that a crash leaves no gap.
        for round in rounds.iter().chain(later_logs.iter().rev()).filter(|it| !it.is_empty()) {
            round.iter().try_for_each(|name| self.store.remove_if_there(&self.dir.join(name)))?;
            self.sync_dir()?;
        }
        Ok(())
    }

    pub(super) fn flush(&mut self, segments: &mut Segments) -> Result<(), Error> {
        self.resume(segments)?;
        segments.active.iter_mut().try_for_each(|active| active.sync_log(&*self.store))?;
        self.store_epochs(segments)?;
        self.move_flush_mark(segments.next_offset())
    }

    fn move_flush_mark(&mut self, offset: i64) -> Result<(), Error> {
        let path = flush_mark(&self.dir, offset);
        match self.flush_mark.replace(offset) {
            Some(old) if old == offset => return Ok(()),
            Some(old) => self.store.rename(&flush_mark(&self.dir, old), &path).in_file(&path)?,
            None => self.store.write_file(&path, &[])?,
        }
        self.sync_dir()
    }

    fn store_epochs(&mut self, segments: &Segments) -> Result<(), Error> {
        let epochs = &segments.state.epochs;
        if self.stored_epochs.as_ref() == Some(epochs) {
            return Ok(());
        }
        replace_text(&*self.store, &self.dir.join(name::LEADER_EPOCHS), &epochs.to_text())?;
        self.stored_epochs = Some(epochs.clone());
        self.sync_dir()
    }

    pub(super) fn store_metadata(&self, metadata: &PartitionMetadata) -> Result<(), Error> {
        replace_text(&*self.store, &self.dir.join(name::PARTITION_METADATA), &metadata.to_text())?;
        self.sync_dir()
    }

    fn write_snapshot(&self, offset: i64, bytes: &[u8]) -> Result<(), Error> {
        let [path, draft] =
            [final_path, draft_path].map(|path| path(&self.dir, offset, name::PRODUCER_SNAPSHOT));
        self.store.replace_file(&path, &draft, bytes)?;
        self.sync_dir()
    }

    fn take_snapshot(&mut self, segments: &Segments) -> Result<(), Error> {
        let offset = segments.next_offset();
        if offset > self.snapshot_offset {
            self.write_snapshot(offset, &segments.state.ledger.snapshot())?;
            self.snapshot_offset = offset;
            let strays = core::mem::take(&mut self.stray_snapshots).into_iter();
            strays
                .filter(|&stray| stray < offset)
                .try_for_each(|stray| self.remove(stray, name::PRODUCER_SNAPSHOT))?;
        }
        Ok(())
    }

    /// Writes the snapshot before closing the segment. After a clean shutdown, a broker that finds
    /// no snapshot and nothing to recover treats every transaction as committed.
    fn close_segment(&mut self, segments: &mut Segments) -> Result<(), Error> {
        self.flush(segments)?;
        self.take_snapshot(segments)?;
        segments.active.take().map_or(Ok(()), |active| active.close(&*self.store))
    }

    /// Starts a segment at `base_offset`, which must not lie below the next offset.
    pub(super) fn roll(&mut self, segments: &mut Segments, base_offset: i64) -> Result<(), Error> {
        self.resume(segments)?;
        let (end, old_base) = (segments.next_offset(), segments.active.as_ref());
        let Some(old_base) = old_base.map(|it| it.base_offset).filter(|&it| it < base_offset)
        else {
            return Ok(());
        };
        self.close_segment(segments)?;
        segments.start_segment(base_offset, Placement::InPlace)?;
        self.sync_dir()?;
        self.stray_snapshots.retain(|&stray| stray != end);
        self.stray_snapshots.extend((old_base < end && end < base_offset).then_some(end));
        segments.state.ledger.pass_loss(base_offset);
        self.take_snapshot(segments)
    }

    /// Leaves the partition as a broker's clean shutdown does.
    pub(super) fn close(&mut self, segments: &mut Segments) -> Result<(), Error> {
        self.close_segment(segments)?;
        self.store.remove_if_there(&flush_mark(&self.dir, segments.next_offset()))?;
        self.sync_dir()
    }

    /// Flushes everything that a truncation reads. This does not call `resume`, which needs free
    /// space, because the disk may be full of the data to be truncated.
    pub(super) fn prepare_truncation(&mut self, segments: &mut Segments) -> Result<(), Error> {
        let Some(active) = &mut segments.active else { return self.sync_dir() };
        active.flush_indexes()?;
        self.flush(segments)
    }

    pub(super) fn plan_truncation(
        &self,
        segments: &Segments,
        offset: i64,
    ) -> Result<Recovery, Error> {
        let (partition, interval) = (self.partition()?, segments.options.index_interval);
        let open_base = segments.active.as_ref().map(|active| active.base_offset);
        let goal = Goal::Truncation { offset, open_base };
        let recovery = recover(&partition, goal, self.flush_mark, interval)?;
        // A broker deletes every segment of a log that ends below its start.
        let start = partition.log_start_offset()?;
        if offset.min(recovery.state.next_offset()) < start {
            let reason = format_args!(
                "truncating to offset {offset} would end the log below its start at {start}"
            );
            return Err(refusal(&self.dir, reason));
        }
        Ok(recovery)
    }

    pub(super) fn truncate(&mut self, segments: &mut Segments, to: Recovery) -> Result<(), Error> {
        let end = to.state.next_offset();
        lower_checkpoints(self.partition()?.context(), end)?;
        if self.flush_mark > Some(end) {
            self.move_flush_mark(end)?;
        }
        (segments.active, segments.state) = (None, to.state);
        (self.plan, self.snapshot_offset) = (Some(to.plan), to.snapshot_offset);
        self.resume(segments)
    }

    /// Deletes the segments below `offset`, and returns the base offset of the first remaining one.
    pub(super) fn delete_before(
        &mut self,
        segments: &mut Segments,
        offset: i64,
    ) -> Result<i64, Error> {
        // Resuming needs free space, and the disk may be full. So defer it, unless it needs these
        // segments.
        if self
            .plan
            .as_ref()
            .is_some_and(|plan| plan.snapshot.is_some() || !plan.unindexed.is_empty())
        {
            self.resume(segments)?;
        }
        self.sync_dir()?;
        let partition = self.partition()?;
        let bases: Vec<_> = partition.segments().iter().map(Segment::base).collect();
        let count = bases.partition_point(|&base| base <= offset).saturating_sub(1);
        let (deleted, kept) = bases.split_at(count);
        let start = kept.first().copied().unwrap_or(segments.next_offset());
        let Some(&old_start) = deleted.first() else { return Ok(start) };
        // Keep a tiered partition's epochs, since a broker deletes remote segments whose epochs it
        // does not know. Only a tiered partition has a checkpointed start at or below its first
        // segment.
        let is_tiered = partition.context().checkpointed_start()?.is_some_and(|it| it <= old_start)
            || segments.state.epochs.iter().next().is_some_and(|(_, first)| first < old_start);
        deleted.iter().try_for_each(|&base| self.delete_segment(base))?;
        let snapshots = partition.producer_snapshots().iter().map(|file| file.end_offset());
        snapshots
            .filter(|&at| at < start)
            .try_for_each(|at| self.remove(at, name::PRODUCER_SNAPSHOT))?;
        if !is_tiered {
            segments.state.epochs.cut_before(start);
            self.store_epochs(segments)?;
        }
        self.sync_dir().map(|()| start)
    }

    /// Renames the `.log` first and removes it last, since an index without any `.log` file would
    /// suggest a lost segment.
    fn delete_segment(&self, base: i64) -> Result<(), Error> {
        let path = final_path(&self.dir, base, name::LOG);
        let deleted = path.with_extension("log.deleted");
        self.store.rename(&path, &deleted).in_file(&path)?;
        self.sync_dir()?;
        INDEXES.iter().try_for_each(|extension| self.remove(base, extension))?;
        self.sync_dir()?;
        self.store.remove_if_there(&deleted)
    }
}

pub(super) fn refusal(path: &Path, reason: impl Display) -> Error {
    Fault::new(FaultKind::Refused, path, reason).into()
}
