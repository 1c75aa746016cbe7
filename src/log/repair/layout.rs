//! Gives a copy the same segment boundaries and producer snapshots as its original.

use alloc::collections::{BTreeMap, BTreeSet, btree_map};
use alloc::vec::Vec;
use core::iter::Peekable;
use core::slice;
use std::path::Path;
use std::time::SystemTime;

use super::plan::Plan;
use super::stage::report_if_damaged;
use crate::index::ProducerEntry;
use crate::log::error::Error;
use crate::log::files::LeaderEpochs;
use crate::log::options::ReadOptions;
use crate::log::partition::{Partition, SnapshotFile};
use crate::log::recover::Span;
use crate::log::store::side_file::BINARY_LIMIT;
use crate::log::verify::Report;
use crate::log::write::{Segments, WriteOptions};
use crate::{Batch, BatchBuilder, BatchOptions};

/// Creates segments that roll only on request, or where the format requires it.
pub(crate) fn segments_for_copy(original: &Partition, dir: &Path, limits: ReadOptions) -> Segments {
    let options = WriteOptions::new().segment_size(u64::MAX);
    Segments::new(original.context().store.clone(), dir, options, limits.decompressor())
}

pub(crate) struct Layout<'a, 'r> {
    partition: &'a Partition,
    pub(super) plan: &'a Plan,
    epochs: Option<&'a LeaderEpochs>,
    pub(crate) segments: &'a mut Segments,
    pub(crate) report: &'a mut Report<'r>,
    // The segments and snapshots that are still ahead, in offset order.
    bases: Peekable<btree_map::Iter<'a, i64, Option<SystemTime>>>,
    pub(super) snapshots: Peekable<slice::Iter<'a, SnapshotFile>>,
    /// By producer, the offset of its latest marker.
    last_markers: BTreeMap<i64, i64>,
    /// The offset after the last batch of the active segment.
    written_end: Option<i64>,
    /// Whether every batch of the active segment has been left out.
    is_emptied: bool,
}

impl<'a, 'r> Layout<'a, 'r> {
    pub(crate) fn new(
        partition: &'a Partition,
        plan: &'a Plan,
        epochs: Option<&'a LeaderEpochs>,
        segments: &'a mut Segments,
        report: &'a mut Report<'r>,
    ) -> Self {
        for (&producer_id, &first) in &plan.early_starts {
            segments.state.ledger.transactions.adopt(producer_id, 0, first, first);
        }
        Self {
            partition,
            plan,
            epochs,
            segments,
            report,
            bases: plan.segments.iter().peekable(),
            snapshots: partition.producer_snapshots().iter().peekable(),
            last_markers: BTreeMap::new(),
            written_end: None,
            is_emptied: false,
        }
    }

    pub(crate) fn append(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let span = self.segments.admit(batch)?;
        self.move_to(span.first)?;
        self.segments.append(batch, span)?;
        (self.written_end, self.is_emptied) = (Some(span.end()), false);
        if batch.is_control() {
            self.last_markers.insert(batch.producer_id(), span.last);
        }
        self.report.summary.batches += 1;
        self.report.summary.bytes += batch.size() as u64;
        Ok(())
    }

    /// Leaves a batch out. It still counts for the producers and the transactions, so that the
    /// snapshots and the aborts stay those of the original.
    pub(crate) fn leave_out(&mut self, batch: &Batch<'_>, span: Span) -> Result<(), Error> {
        self.move_to(span.first)?;
        self.segments.state.append(batch, span.first..=span.last)?;
        self.is_emptied = self.written_end.is_none();
        Ok(())
    }

    /// Ends the copy's snapshots at `end`, once all batches below `end` have been added. No later
    /// snapshot is copied, but the next one still supplies producer state from below `end`.
    pub(crate) fn cut_at(&mut self, end: i64) -> Result<(), Error> {
        self.take_snapshots_until(self.segments.next_offset().max(self.partition.base_offset()))?;
        let Some(file) = self.snapshots.next() else { return Ok(()) };
        self.snapshots.by_ref().for_each(drop);
        let Some(snapshot) = file.read_producers(self.partition.store())? else { return Ok(()) };
        let ledger = &mut self.segments.state.ledger;
        let Some(producers) = &mut ledger.producers else { return Ok(()) };
        for entry in snapshot.entries() {
            let id = entry.producer_id;
            let is_newer = producers.get(id).is_none_or(|own| own.last_offset < entry.last_offset);
            if is_newer && entry.last_offset < end {
                producers.set(entry);
            }
            if let Some(first) = entry.transaction_first_offset().filter(|&first| first < end)
                && self.last_markers.get(&id) < Some(&first)
                && self.plan.accounts_for(id, first, end)
            {
                if producers.get(id).is_none() {
                    producers.set(ProducerEntry::new(id, entry.producer_epoch));
                }
                ledger.transactions.adopt(id, entry.producer_epoch, first, end);
            }
        }
        Ok(())
    }

    /// Returns the leader epoch for a batch that the repair adds at `offset`.
    pub(super) fn leader_epoch_at(&self, offset: i64) -> Option<i32> {
        let listed = self.epochs.and_then(|epochs| epochs.epoch_at(offset));
        listed.max(self.segments.state.epochs.last().map(|(epoch, _)| epoch))
    }

    /// Appends an empty batch at `last` if the log's last offsets have no batch, as the cleaner
    /// would. Consumers and followers advance only by batches, so they would never reach the end
    /// otherwise.
    pub(crate) fn mark_end(&mut self, last: i64) -> Result<(), Error> {
        let is_free = last >= self.segments.next_offset();
        // With no leader epoch, the log may be of a format that has no empty batches.
        let Some(epoch) = self.leader_epoch_at(last).filter(|_| is_free) else { return Ok(()) };
        if let Some((&base, &modified)) = self.bases.next_if(|_| !self.segments.has_segment()) {
            self.roll(base.min(last), modified)?;
        }
        // A closed segment with no record would stop a broker's seeks by time.
        self.bases.by_ref().for_each(drop);
        let options = BatchOptions::new().base_offset(last).last_offset_delta(0).keep_empty(true);
        let mut builder = BatchBuilder::new(Vec::new(), options.partition_leader_epoch(epoch));
        self.append(&Batch::parse(builder.finish()?)?)
    }

    /// Extends the log to `end`, with an empty segment if no batch reaches it.
    pub(crate) fn end_at(&mut self, end: i64) -> Result<(), Error> {
        let next = self.segments.next_offset();
        let end = end.max(next);
        // Omit earlier segments that have lost every batch. They would stop seeks by time.
        while self.segments.has_segment() && self.bases.next_if(|it| *it.0 < end).is_some() {}
        let is_short = self.is_emptied || self.written_end.unwrap_or(next) < end;
        self.move_to(end)?;
        if is_short { self.segments.roll(end) } else { Ok(()) }
    }

    /// Copies the original's snapshots and segment rolls up to `offset`, where the next batch
    /// starts.
    pub(super) fn move_to(&mut self, offset: i64) -> Result<(), Error> {
        // The first segment's name is the log's start offset, so it is kept even if its data is
        // lost.
        let is_first = !self.segments.has_segment();
        if is_first && let Some((&base, &modified)) = self.bases.next() {
            self.roll(base.min(offset), modified)?;
        }
        let due = core::iter::from_fn(|| self.bases.next_if(|(base, _)| **base <= offset)).last();
        let is_emptied = self.is_emptied
            || is_first && self.plan.losses.first().is_some_and(|it| it.0.first() < offset);
        match due {
            // A broker's seek by time stops at an empty segment, so reuse it for the next batches.
            Some((_, &modified)) if is_emptied => self.segments.set_modified(modified),
            Some((&base, &modified)) => self.roll(base, modified)?,
            None => {}
        }
        self.take_snapshots_until(offset)
    }

    fn roll(&mut self, base: i64, modified: Option<SystemTime>) -> Result<(), Error> {
        self.take_snapshots_until(base)?;
        if !self.segments.has_segment() && !self.plan.early_starts.is_empty() {
            self.snapshot_early_starts(base)?;
        }
        self.segments.roll(base)?;
        self.written_end = None;
        self.segments.set_modified(modified);
        Ok(())
    }

    /// Writes a snapshot of the transactions that began before the first segment. A broker that
    /// recovers that segment rebuilds its `.txnindex`, and needs the snapshot to do so. If the
    /// original has a snapshot there, that one is kept.
    fn snapshot_early_starts(&mut self, base: i64) -> Result<(), Error> {
        let state = &mut self.segments.state;
        state.ledger.pass_loss(base);
        let Some(producers) = &mut state.ledger.producers else { return Ok(()) };
        for &id in self.plan.early_starts.keys() {
            if producers.get(id).is_none() {
                producers.set(ProducerEntry::new(id, 0));
            }
        }
        self.segments.take_snapshot(None)
    }

    fn take_snapshots_until(&mut self, offset: i64) -> Result<(), Error> {
        while let Some(file) = self.snapshots.next_if(|file| file.end_offset() <= offset) {
            let snapshot =
                report_if_damaged(file.read_producers(self.partition.store()), self.report)?;
            let is_in_log =
                file.end_offset() >= self.segments.next_offset().max(self.partition.base_offset());
            let Some(snapshot) = snapshot.filter(|_| is_in_log) else { continue };
            let mut entries: Vec<_> = snapshot.entries().collect();
            entries.sort_by_key(ProducerEntry::producer_id);
            self.segments.state.ledger.pass_loss(file.end_offset());
            self.merge(&entries, file.end_offset());
            // Kafka lists producers in no fixed order, so only a byte copy reproduces its file.
            let is_right = self.segments.state.ledger.producer_entries().eq(entries);
            let bytes =
                is_right.then(|| self.partition.store().read_file(file.path(), BINARY_LIMIT));
            self.segments.take_snapshot(bytes.transpose()?.as_deref())?;
        }
        Ok(())
    }

    /// Merges a snapshot into the copy's producer state. A snapshot reflects lost or deleted
    /// batches, and expired producers. Where the copy's own batches are newer, they take
    /// precedence.
    fn merge(&mut self, entries: &[ProducerEntry], offset: i64) {
        let state = &mut self.segments.state;
        let Some(producers) = &mut state.ledger.producers else { return };
        let listed: BTreeSet<_> = entries.iter().map(ProducerEntry::producer_id).collect();
        producers.retain(|id| {
            listed.contains(&id) || state.ledger.transactions.first_offset_of(id).is_some()
        });
        for entry in entries {
            let (id, age) =
                (entry.producer_id, |it: &ProducerEntry| (it.producer_epoch, it.last_offset));
            if producers.get(id).is_none_or(|own| age(own) <= age(entry)) {
                producers.set(*entry);
            }
            // A transaction known only from an earlier snapshot has ended, as after compaction.
            state.ledger.transactions.forget_unseen(id);
            let is_unended = |first: &i64| {
                *first < offset
                    && self.last_markers.get(&id) < Some(first)
                    && self.plan.accounts_for(id, *first, offset)
            };
            if let Some(first) = entry.transaction_first_offset().filter(is_unended) {
                state.ledger.transactions.adopt(id, entry.producer_epoch, first, offset);
            }
        }
    }
}
