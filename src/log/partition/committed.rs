//! Reads ahead to find out how transactions end.
//!
//! No index lists the open transactions, and a lost `.txnindex` looks like a segment without
//! aborts. So the markers decide. Indexes and snapshots are used only for markers that cannot be
//! read.

use alloc::collections::{BTreeMap, VecDeque};
use core::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};

use super::cursor::Cursor;
use super::open::Partition;
use super::tracker::{Event, Start, Tracker};
use crate::Batch;
use crate::log::error::Error;
use crate::log::fault::Fault;
use crate::log::options::ReadOptions;
use crate::log::segment::Steps;
use crate::log::state::{Ending, Fate, MarkerPlace};

/// What a read-committed reader does with a batch.
#[derive(Debug)]
pub(super) enum Outcome {
    Visible,
    Hidden,
    /// The batch is the first hidden one of a transaction that may have been committed.
    InDoubt(Fault),
    /// The batch is at or after the start of a transaction that is still open.
    Unstable,
}

/// A second cursor that reads ahead to transaction markers. It moves only when the reader meets a
/// transaction.
#[derive(Debug)]
pub(super) struct LookAhead {
    pub(super) cursor: Cursor,
    tracker: Tracker,
    path: PathBuf,
    /// The partition's base offset when the tracker loaded its snapshot.
    pub(super) base_offset: i64,
    /// The first offset of the reader's first batch. The tracker must get this far.
    start: i64,
    /// The transactions to hide. The key is the producer id and an offset at or after the
    /// transaction's last batch. The value is its first offset, and any fault not yet reported.
    hidden: BTreeMap<(i64, i64), (i64, Option<Fault>)>,
    /// The errors before `start`, which the reader will never reach.
    behind: VecDeque<Error>,
    /// The errors after `start`, each with the offset that had been reached.
    ahead: VecDeque<(i64, Error)>,
    /// The arguments of the last call to `reach`, if it returned false.
    blocked: Option<(i64, i64)>,
}

// The stored errors are only passed on, so they do not affect the reader's unwind safety.
impl UnwindSafe for LookAhead {}
impl RefUnwindSafe for LookAhead {}

impl LookAhead {
    pub(super) fn new(partition: &Partition, options: ReadOptions, start: i64) -> Self {
        let (partition, limits) = (partition.whole(), options.limits_only());
        let (tracker, from) = Tracker::starting(&partition, limits, Start::Before(start));
        let mut cursor = Cursor::new(partition, limits.follow(options.follow));
        cursor.seek(from, None);
        let (hidden, behind, ahead) = Default::default();
        Self {
            path: cursor.partition().path().into(),
            base_offset: cursor.partition().base_offset(),
            cursor,
            tracker,
            start,
            hidden,
            behind,
            ahead,
            blocked: None,
        }
    }

    /// Decides what to do with the reader's next batch.
    pub(super) fn outcome(&mut self, batch: &Batch<'_>) -> Outcome {
        let (producer_id, last) = (batch.producer_id(), batch.last_offset());
        let state = &self.tracker.state;
        // The reader has entered a new segment without meeting a transaction, so jump there.
        if let (0, Some(first)) = (batch.position(), batch.base_offset())
            && (self.start..first).contains(&state.next_offset())
            && state.ledger.transactions.first_unstable_offset().is_none()
        {
            self.tracker.move_to(self.cursor.partition(), first, &mut |_| {});
            self.cursor.seek(first, None);
        }
        let is_involved = batch.is_transactional()
            || self.tracker.next_known_transaction().is_some_and(|first| first <= last);
        let is_stable =
            self.reach(if is_involved { batch.next_offset() } else { self.start }, last);
        // The reader has reported these itself.
        self.ahead.drain(..self.ahead.partition_point(|&(reached, _)| reached <= last));
        if !is_stable {
            return Outcome::Unstable;
        }
        if batch.is_control() {
            self.hidden.remove(&(producer_id, last));
            return Outcome::Visible;
        }
        match self.hidden.range_mut((producer_id, last)..=(producer_id, i64::MAX)).next() {
            Some((_, (first, doubt))) if batch.is_transactional() && *first <= last => {
                doubt.take().map_or(Outcome::Hidden, Outcome::InDoubt)
            }
            _ => Outcome::Visible,
        }
    }

    /// Returns whether all the batches of `steps` are visible. If so, they need no call to
    /// `outcome`. This reads no further ahead than calling `outcome` for each would.
    pub(super) fn are_all_visible(&mut self, steps: &Steps) -> bool {
        let (floor, last) = (steps.floor(), steps.last_offset());
        let is_known =
            |tracker: &Tracker| tracker.next_known_transaction().is_some_and(|it| it <= last);
        if self.blocked.is_some() || is_known(&self.tracker) {
            return false;
        }
        let is_stable = self.reach(steps.transactions_end.unwrap_or(self.start), last);
        // The reader has not reached the unstable batch yet.
        self.blocked = None;
        let is_any_hidden =
            self.hidden.iter().any(|(&(_, until), &(first, _))| first <= last && until >= floor);
        let is_visible = is_stable && !is_any_hidden && !is_known(&self.tracker);
        if is_visible {
            self.ahead.drain(..self.ahead.partition_point(|&(reached, _)| reached <= last));
        }
        is_visible
    }

    /// Returns whether the batch that was last found unstable is still unstable.
    pub(super) fn is_still_blocked(&mut self) -> bool {
        self.blocked.is_some_and(|(needed, last)| !self.reach(needed, last))
    }

    /// Reads up to offset `needed`, and on until no transaction that began at or before `last` is
    /// open. Returns `false` if the log ends first.
    fn reach(&mut self, needed: i64, last: i64) -> bool {
        let mut has_more = true;
        loop {
            let state = &self.tracker.state;
            let is_open = state
                .ledger
                .transactions
                .first_unstable_offset()
                .is_some_and(|first| first <= last);
            let is_reached = state.next_offset() >= needed && !is_open;
            if is_reached || !has_more {
                self.blocked = (!is_reached).then_some((needed, last));
                return is_reached;
            }
            has_more = self.step();
        }
    }

    fn step(&mut self) -> bool {
        let (reached, mut bad_marker) = (self.tracker.state.next_offset(), None);
        let stepped = self.tracker.follow(&mut self.cursor, &mut |event| match event {
            Event::Ended(ending) if ending.fate != Fate::Committed => {
                let until = if let MarkerPlace::At(offset) = ending.marker {
                    offset
                } else {
                    ending.last_offset
                };
                let transaction = ending.transaction;
                if until >= self.start {
                    let value = (transaction.first_offset(), doubt(&ending, &self.path));
                    self.hidden.insert((transaction.producer_id(), until), value);
                }
            }
            Event::BadMarker(error) => bad_marker = Some(error),
            _ => {}
        });
        match bad_marker.map_or(stepped, Err) {
            Ok(has_more) => return has_more,
            Err(error) if reached < self.start => self.behind.push_back(error),
            Err(error) => self.ahead.push_back((reached, error)),
        }
        true
    }

    /// Drops a stored error that the reader has now reported itself.
    pub(super) fn forget(&mut self, reported: &Fault) {
        let place = |fault: &Fault| (fault.path().to_path_buf(), fault.position());
        if self.ahead.front().is_some_and(|(_, error)| place(error.fault()) == place(reported)) {
            self.ahead.pop_front();
        }
    }

    /// Returns the next error that only the look-ahead has met. Call this once the reader has
    /// stopped.
    pub(super) fn next_unreported(&mut self) -> Option<Error> {
        let behind = self.blocked.and_then(|_| self.behind.pop_front());
        behind.or_else(|| Some(self.ahead.pop_front()?.1))
    }
}

/// Returns the fault for a transaction whose records are hidden though they may have been
/// committed.
fn doubt(ending: &Ending, partition: &Path) -> Option<Fault> {
    (ending.fate == Fate::Unknown)
        .then(|| ending.unknown_outcome(partition, "its records are left out"))
}
