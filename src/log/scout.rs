//! Learning how transactions end, by reading ahead.
//!
//! A segment with no abort has no `.txnindex`, so a lost one cannot be told from none, and no index
//! says what is still open. So the markers decide, and the index speaks for those that are damaged.

use alloc::collections::BTreeMap;

use super::cursor::Cursor;
use super::ledger::{Ledger, OpenTransaction};
use super::{Error, FaultKind, LostOffsets, Partition, ReadOptions, name};
use crate::index::{ProducerSnapshot, TransactionEntry};
use crate::{Batch, Decompressor};

/// What becomes of a batch under read committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Visible,
    Aborted,
    /// It lies at or after the start of a transaction that is still open.
    Unstable,
}

/// A second cursor, which moves only when transactions are met, and only as far as their markers.
#[derive(Debug)]
pub(super) struct Scout {
    cursor: Cursor,
    ledger: Ledger,
    /// The first offsets of aborted transactions not yet passed, by producer and marker offset.
    aborted: BTreeMap<(i64, i64), i64>,
    /// The offset after the last batch seen.
    horizon: i64,
    /// The scout must get this far before the ledger can be trusted.
    start: i64,
    decompressor: Decompressor,
}

impl Scout {
    /// A scout for a reader whose first batch begins at `start`.
    pub(super) fn new(
        partition: &Partition,
        options: ReadOptions,
        start: i64,
    ) -> Result<Self, Error> {
        let mut scout = Self {
            cursor: Cursor::new(partition.clone(), options.limits_only().follow(options.follow)),
            ledger: Ledger::default(),
            aborted: BTreeMap::new(),
            horizon: i64::MIN,
            start,
            decompressor: options.decompressor(),
        };
        if partition.segments().first().is_some_and(|first| start > first.base()) {
            scout.load_snapshot(partition, options)?;
        } else {
            scout.horizon = start;
        }
        Ok(scout)
    }

    /// Learns from the latest producer snapshot what began before `start`, to spare reading it all.
    fn load_snapshot(&mut self, partition: &Partition, options: ReadOptions) -> Result<(), Error> {
        if partition.producer_snapshots().is_empty() {
            return Ok(());
        }
        let end = partition.end_offset_within(options)?;
        let files = partition.producer_snapshots().iter().filter(|file| file.end_offset() <= end);
        let read = |file: &super::SnapshotFile| {
            Some((file.end_offset(), ProducerSnapshot::read(file.path()).ok()?))
        };
        let Some((offset, snapshot)) = files.rev().find_map(read) else { return Ok(()) };
        self.horizon = offset.min(self.start);
        self.cursor.seek(self.horizon, None);
        for producer in snapshot.entries() {
            let first = producer.transaction_first_offset().filter(|&first| first < self.horizon);
            if let Some(first_offset) = first {
                let (producer_id, producer_epoch) =
                    (producer.producer_id(), producer.producer_epoch());
                self.ledger.open(OpenTransaction { first_offset, producer_id, producer_epoch });
            }
        }
        Ok(())
    }

    /// Reads to the end of the log.
    pub(super) fn into_ledger(mut self) -> Result<Ledger, Error> {
        while self.step()? {}
        Ok(self.ledger)
    }

    /// Judges the reader's next batch.
    pub(super) fn outcome(&mut self, batch: &Batch<'_>) -> Result<Outcome, Error> {
        let (producer_id, last) = (batch.producer_id(), batch.last_offset());
        // The reader has entered a segment and met no transaction on the way. Catch up for free.
        if let (0, Some(first)) = (batch.position(), batch.base_offset())
            && (self.start..first).contains(&self.horizon)
            && self.ledger.first_unstable_offset().is_none()
        {
            self.horizon = first;
            self.cursor.seek(first, None);
        }
        let needed = if batch.is_transactional() { batch.next_offset() } else { self.start };
        let is_unstable =
            |ledger: &Ledger| ledger.first_unstable_offset().is_some_and(|o| o <= last);
        while self.horizon < needed || is_unstable(&self.ledger) {
            if !self.step()? {
                return Ok(Outcome::Unstable);
            }
        }
        if batch.is_control() {
            self.aborted.remove(&(producer_id, last));
            return Ok(Outcome::Visible);
        }
        let next_abort = self.aborted.range((producer_id, last)..=(producer_id, i64::MAX)).next();
        let is_aborted =
            batch.is_transactional() && next_abort.is_some_and(|(_, &from)| from <= last);
        Ok(if is_aborted { Outcome::Aborted } else { Outcome::Visible })
    }

    fn step(&mut self) -> Result<bool, Error> {
        match self.cursor.advance() {
            Ok(false) => return Ok(false),
            Ok(true) => {
                let Some(batch) = self.cursor.entry()?.map(|entry| entry.batch()) else {
                    return Ok(false);
                };
                self.horizon = batch.next_offset();
                let ending = self.ledger.observe(&batch, &mut self.decompressor);
                if let Some(aborted) = ending.and_then(|ending| ending.aborted())
                    && self.horizon > self.start
                {
                    let key = (aborted.producer_id, batch.last_offset());
                    self.aborted.insert(key, aborted.first_offset);
                }
            }
            Err(error) if error.kind() == FaultKind::Io => return Err(error),
            Err(error) => {
                if let Some(lost) = error.fault().lost_offsets() {
                    self.recover_aborts(lost)?;
                }
                self.cursor.skip_damage();
            }
        }
        Ok(true)
    }

    /// Takes from the segment's index the aborts whose markers were lost.
    fn recover_aborts(&mut self, lost: LostOffsets) -> Result<(), Error> {
        let segment = self.cursor.segment();
        let index = segment.and_then(|s| s.hints::<TransactionEntry>(name::TRANSACTION_INDEX));
        let Some(mut index) = index else { return Ok(()) };
        let mut slot = index.count_where(|entry| entry.last_offset() < lost.first())?;
        while let Some(entry) = index.get(slot)?
            && lost.last().is_none_or(|last| entry.last_offset() <= last)
        {
            self.ledger.close(entry.producer_id());
            self.aborted.insert((entry.producer_id(), entry.last_offset()), entry.first_offset());
            slot += 1;
        }
        Ok(())
    }
}
