//! Keeping track of which transactions are open.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::Range;

use super::outcome::{BatchGroup, Evidence, Hole, Split, split};
use crate::{Batch, NO_TIMESTAMP, TimestampType};

/// A transaction that has data in the log and no marker yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpenTransaction {
    // The first field, so that the derived `Ord` sorts by offset.
    first_offset: i64,
    producer_id: i64,
    producer_epoch: i16,
    first_timestamp: i64,
    records: u64,
}

impl OpenTransaction {
    /// Returns the producer's id.
    pub const fn producer_id(&self) -> i64 {
        self.producer_id
    }

    /// Returns the producer's epoch.
    pub const fn producer_epoch(&self) -> i16 {
        self.producer_epoch
    }

    /// Returns the base offset of the transaction's first batch. A `read_committed` consumer stops
    /// at the lowest first offset of all open transactions.
    pub const fn first_offset(&self) -> i64 {
        self.first_offset
    }

    /// Returns the timestamp of the transaction's first record in the log, or -1 if the transaction
    /// appears only in a snapshot.
    pub const fn first_timestamp(&self) -> i64 {
        self.first_timestamp
    }

    /// Returns how many of the transaction's records are in the log.
    pub const fn records(&self) -> u64 {
        self.records
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Committed,
    Aborted,
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) enum MarkerPlace<F> {
    At(i64),
    Within(Hole<F>),
}

/// A transaction that is over.
#[derive(Clone, Debug)]
pub(crate) struct Ending<F> {
    pub(crate) transaction: OpenTransaction,
    /// The last offset of the transaction's last batch.
    pub(crate) last_offset: i64,
    pub(crate) fate: Fate,
    pub(crate) marker: MarkerPlace<F>,
}

#[derive(Clone, Debug)]
struct Open<F> {
    /// Never empty.
    groups: Vec<BatchGroup<F>>,
    /// The transaction is known to have been open up to this offset.
    seen_at: i64,
    /// False if the transaction appears only in a snapshot.
    has_batches: bool,
}

/// The open transactions, and the latest holes in which they may have ended.
#[derive(Clone, Debug)]
pub(crate) struct Transactions<F> {
    by_producer: BTreeMap<i64, Open<F>>,
    /// First offsets, with their producers.
    by_offset: BTreeSet<(i64, i64)>,
    /// The latest loss that may hide an abort, the latest other loss, and the latest gap. Keeping
    /// only these makes the cost of a hole independent of the number of open transactions.
    holes: [Option<Hole<F>>; 3],
}

impl<F> Default for Transactions<F> {
    fn default() -> Self {
        Self { by_producer: BTreeMap::new(), by_offset: BTreeSet::new(), holes: [None, None, None] }
    }
}

impl<F: Clone> Transactions<F> {
    /// Returns where the earliest open transaction began.
    #[inline]
    pub(crate) fn first_unstable_offset(&self) -> Option<i64> {
        self.by_offset.first().map(|&(first, _)| first)
    }

    pub(crate) fn first_offset_of(&self, producer_id: i64) -> Option<i64> {
        Some(self.by_producer.get(&producer_id)?.groups.first()?.first)
    }

    /// Returns whether the producer's open transaction has records in the log, and not only in a
    /// snapshot.
    pub(crate) fn has_records_of(&self, producer_id: i64) -> bool {
        let open = self.by_producer.get(&producer_id);
        open.is_some_and(|open| open.groups.iter().any(|group| group.records > 0))
    }

    /// Drops the producer's open transaction, if it appears only in a snapshot.
    pub(crate) fn forget_unseen(&mut self, producer_id: i64) {
        if self.by_producer.get(&producer_id).is_some_and(|open| !open.has_batches) {
            self.remove(producer_id);
        }
    }

    /// Returns the open transactions, earliest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = OpenTransaction> {
        let describe = |id| summary(id, &merge(&self.by_producer.get(&id)?.groups)?).into();
        self.by_offset.iter().filter_map(move |&(_, id)| describe(id))
    }

    /// Returns whether a hole lies after the start of some open transaction.
    #[inline]
    pub(crate) fn has_holes(&self) -> bool {
        self.first_unstable_offset().is_some_and(|first| self.hole_after(first).is_some())
    }

    pub(crate) fn has_holes_for(&self, producer_id: i64) -> bool {
        self.first_offset_of(producer_id).is_some_and(|first| self.hole_after(first).is_some())
    }

    fn hole_after(&self, offset: i64) -> Option<&Hole<F>> {
        self.holes.iter().flatten().find(|hole| hole.first > offset)
    }

    pub(crate) fn add_hole(&mut self, hole: Hole<F>) {
        let rank = if hole.fault.is_none() { 2 } else { usize::from(hole.are_aborts_known) };
        self.holes[rank] = Some(hole);
    }

    /// Adds a transactional data batch.
    pub(super) fn add_batch(&mut self, batch: &Batch<'_>, first: i64, records: u64) {
        let is_append_time = batch.timestamp_type() == Some(TimestampType::LogAppendTime);
        let first_timestamp =
            if is_append_time { batch.max_timestamp() } else { batch.base_timestamp() };
        let (last, epoch, hole_after) = (batch.last_offset(), batch.producer_epoch(), None);
        let group = BatchGroup { first, last, epoch, first_timestamp, records, hole_after };
        let Some(open) = self.by_producer.get_mut(&batch.producer_id()) else {
            let open = Open { groups: [group].into(), seen_at: last, has_batches: true };
            return self.insert(batch.producer_id(), open);
        };
        open.has_batches = true;
        let seen_at = core::mem::replace(&mut open.seen_at, last);
        let hole = self.holes.iter().flatten().find(|hole| hole.first > seen_at);
        match (open.groups.last_mut(), hole) {
            (Some(latest), None) => latest.extend(&group),
            (Some(latest), Some(hole)) => {
                latest.hole_after = Some(hole.clone());
                open.groups.push(group);
            }
            (None, _) => {}
        }
    }

    /// Adds a transaction whose first batch was not seen, and which was open up to `seen_at`. If
    /// the producer already has an open transaction, this can only move its start earlier.
    pub(crate) fn adopt(&mut self, producer_id: i64, epoch: i16, first: i64, seen_at: i64) {
        let mut open = self.remove(producer_id).unwrap_or_else(|| {
            let (last, first_timestamp, records, hole_after) = (first, NO_TIMESTAMP, 0, None);
            let group = BatchGroup { first, last, epoch, first_timestamp, records, hole_after };
            Open { groups: [group].into(), seen_at, has_batches: false }
        });
        if let Some(group) = open.groups.first_mut() {
            group.first = group.first.min(first);
        }
        self.insert(producer_id, open);
    }

    /// Applies a marker at `offset`, or evidence about the state just before `offset`. Calls
    /// `ended` for each transaction that this ends.
    pub(crate) fn settle(
        &mut self,
        producer_id: i64,
        offset: i64,
        evidence: Evidence,
        ended: &mut impl FnMut(Ending<F>),
    ) {
        let Some(Open { mut groups, seen_at, has_batches }) = self.remove(producer_id) else {
            return;
        };
        if let Some(latest) = groups.last_mut() {
            latest.hole_after = self.hole_after(seen_at).cloned();
        }
        let Split { unknown, ended: count } = split(&groups, evidence);
        let mut end = |group: BatchGroup<F>, fate, marker| {
            let transaction = summary(producer_id, &group);
            ended(Ending { transaction, last_offset: group.last, fate, marker });
        };
        let since = match evidence {
            Evidence::Abort { since } | Evidence::Snapshot { since } => since,
            Evidence::Commit | Evidence::EndOfLog => None,
        };
        // A producer's epoch changes only between transactions.
        let runs = |range: Range<usize>, fate| {
            groups[range].chunk_by(|a, b| a.epoch == b.epoch).map(move |run| (run, fate))
        };
        for (run, fate) in
            runs(0..unknown, Fate::Unknown).chain(runs(unknown..count, Fate::Committed))
        {
            if let Some(mut group) = merge(run)
                && let Some(mut hole) = group.hole_after.take()
            {
                // The lost marker came before the producer's next transaction, and before `offset`.
                let next = since.filter(|&since| since > hole.first).unwrap_or(offset).min(offset);
                hole.last = hole.last.min(next.saturating_sub(1)).max(hole.first);
                end(group, fate, MarkerPlace::Within(hole));
            }
        }
        let Some(rest) = merge(&groups[count..]) else { return };
        match evidence {
            Evidence::Commit => end(rest, Fate::Committed, MarkerPlace::At(offset)),
            Evidence::Abort { .. } => end(rest, Fate::Aborted, MarkerPlace::At(offset)),
            // The snapshot contradicts the log, so the holes stay unresolved.
            Evidence::Snapshot { since } if since.is_none_or(|since| since > rest.first) => {
                self.insert(
                    producer_id,
                    Open { groups: groups.split_off(count), seen_at, has_batches },
                );
            }
            Evidence::Snapshot { .. } | Evidence::EndOfLog => {
                let groups = [BatchGroup { hole_after: None, ..rest }].into();
                self.insert(
                    producer_id,
                    Open { groups, seen_at: offset.saturating_sub(1), has_batches },
                );
            }
        }
    }

    fn insert(&mut self, producer_id: i64, open: Open<F>) {
        self.by_offset.extend(open.groups.first().map(|first| (first.first, producer_id)));
        self.by_producer.insert(producer_id, open);
    }

    fn remove(&mut self, producer_id: i64) -> Option<Open<F>> {
        let open = self.by_producer.remove(&producer_id)?;
        self.by_offset.remove(&(open.groups.first()?.first, producer_id));
        Some(open)
    }
}

impl<F: Clone> BatchGroup<F> {
    fn extend(&mut self, later: &Self) {
        if self.records == 0 {
            self.first_timestamp = later.first_timestamp;
        }
        (self.last, self.epoch) = (later.last, later.epoch);
        self.records = self.records.saturating_add(later.records);
        self.hole_after.clone_from(&later.hole_after);
    }
}

fn merge<F: Clone>(groups: &[BatchGroup<F>]) -> Option<BatchGroup<F>> {
    let (first, later) = groups.split_first()?;
    let mut merged = first.clone();
    later.iter().for_each(|group| merged.extend(group));
    Some(merged)
}

fn summary<F>(producer_id: i64, group: &BatchGroup<F>) -> OpenTransaction {
    let BatchGroup { first: first_offset, epoch: producer_epoch, first_timestamp, records, .. } =
        *group;
    OpenTransaction { first_offset, producer_id, producer_epoch, first_timestamp, records }
}
