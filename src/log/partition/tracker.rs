//! A [`LogState`] that falls back on indexes and snapshots where the log cannot be read.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::RangeInclusive;
use std::io;

use super::abort_index::AbortIndex;
use super::cursor::Cursor;
use super::open::Partition;
use crate::index::{ProducerEntry, TransactionEntry};
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::options::ReadOptions;
use crate::log::recover::marker::{self, DamagedBatch};
use crate::log::recover::{Frame, Span};
use crate::log::segment::{Entry, Segment};
use crate::log::state::{Ending, Evidence, Hole, LogState};
use crate::log::store::Window;
use crate::{ControlType, Marker};

/// How many times to list the directory again when a broker keeps removing snapshots.
const RELISTINGS: usize = 4;

#[derive(Debug)]
pub(crate) enum Event {
    Ended(Ending),
    MarkerRead {
        producer_id: i64,
        offset: i64,
        is_abort: bool,
    },
    MarkerLost(LostMarker),
    /// A marker has a valid checksum but cannot be decoded, so it counts as lost.
    BadMarker(Error),
}

/// An unreadable marker whose offset and outcome are proved by other evidence.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LostMarker {
    pub(crate) offset: i64,
    pub(crate) producer_id: i64,
    pub(crate) is_abort: bool,
    /// The marker's producer epoch, record and timestamp, if its bytes could be corrected.
    pub(crate) remains: Option<(i16, Marker, i64)>,
}

#[derive(Debug)]
pub(crate) struct Tracker {
    pub(crate) state: LogState,
    limits: ReadOptions,
    /// The latest snapshot's open transactions that have not been reached yet, the earliest last.
    ahead: Vec<(i64, ProducerEntry)>,
    /// The offset of the last snapshot that was consulted.
    consulted: i64,
    aborts: AbortIndex,
}

/// Where a tracker begins.
#[derive(Clone, Copy, Debug)]
pub(super) enum Start {
    /// As late as possible while still knowing which transactions are open at this offset.
    Before(i64),
    /// Early enough to see every batch of the transactions that are open at the end.
    OpenAtEnd,
}

impl Tracker {
    /// Creates a tracker that must be fed the whole log.
    pub(crate) fn new(partition: &Partition, limits: ReadOptions) -> Self {
        Self::starting(partition, limits, Start::Before(i64::MIN)).0
    }

    /// Returns a tracker, and the offset from which it must be fed the log.
    ///
    /// The latest snapshot is enough: any transaction that it does not list has its marker in the
    /// log.
    pub(super) fn starting(
        partition: &Partition,
        limits: ReadOptions,
        start: Start,
    ) -> (Self, i64) {
        let (snapshot_offset, mut ahead) =
            latest_snapshot(partition, limits, RELISTINGS).unwrap_or((i64::MIN, Vec::new()));
        ahead.sort_by_key(|&(first, _)| Reverse(first));
        let from = snapshot_offset.min(match start {
            Start::Before(offset) => offset,
            Start::OpenAtEnd => ahead.last().map_or(i64::MAX, |&(first, _)| first),
        });
        let (state, aborts) = Default::default();
        let mut tracker = Self { state, limits, ahead, consulted: i64::MIN, aborts };
        let first_offset = from.max(partition.base_offset());
        tracker.adopt(i64::MIN, first_offset);
        tracker.state.ledger.pass_loss(first_offset);
        (tracker, from)
    }

    /// Returns the first offset of the next transaction that the latest snapshot lists.
    pub(super) fn next_known_transaction(&self) -> Option<i64> {
        self.ahead.last().map(|&(first, _)| first)
    }

    /// Advances the cursor, and processes the batch or error that it meets. Returns `false` at the
    /// end.
    pub(super) fn follow(
        &mut self,
        cursor: &mut Cursor,
        events: &mut impl FnMut(Event),
    ) -> Result<bool, Error> {
        match cursor.advance() {
            Ok(true) => {
                if let Some((entry, segment)) = cursor.entry()?.zip(cursor.segment()) {
                    self.take_batch(cursor.partition(), segment, &entry, events);
                }
                Ok(true)
            }
            Ok(false) => {
                self.reach_end(cursor.partition(), events);
                Ok(false)
            }
            Err(error) => {
                if let Some((lost, segment)) =
                    cursor.offsets_to_skip(error.fault()).zip(cursor.segment())
                {
                    self.take_loss(cursor.partition(), segment, error.fault(), lost, events);
                }
                cursor.skip_unreadable();
                Err(error)
            }
        }
    }

    #[inline]
    pub(crate) fn take_batch(
        &mut self,
        partition: &Partition,
        segment: &Segment,
        entry: &Entry<'_>,
        events: &mut impl FnMut(Event),
    ) {
        let batch = entry.batch();
        let (producer_id, offset) = (batch.producer_id(), batch.last_offset());
        let from = self.state.next_offset();
        let first = batch.base_offset().unwrap_or(from);
        if first > from && self.state.ledger.transactions.first_unstable_offset().is_some() {
            self.take_aborts_in_gap(partition, segment, from..=first - 1, events);
        }
        self.move_to(partition, first, events);
        let is_in_doubt =
            batch.is_control() && self.state.ledger.transactions.has_holes_for(producer_id);
        let listed = is_in_doubt.then(|| self.abort_of(segment, producer_id, offset, offset));
        let since = listed.flatten().map(|entry| entry.first_offset());
        match self.state.apply(&batch, since, &mut |ending| events(Event::Ended(ending))) {
            Ok(None) => {}
            Ok(Some(marker)) => {
                events(Event::MarkerRead { producer_id, offset, is_abort: is_abort(marker) })
            }
            Err(error) => {
                let error = entry.error(error);
                self.take_unknown(partition, segment, error.fault(), (offset, offset), events);
                events(Event::BadMarker(error));
            }
        }
    }

    /// The cleaner never removes a marker before the records of its transaction. So if the index
    /// lists an abort in a gap, and that producer has open records, the marker was lost.
    fn take_aborts_in_gap(
        &mut self,
        partition: &Partition,
        segment: &Segment,
        gap: RangeInclusive<i64>,
        events: &mut impl FnMut(Event),
    ) {
        self.aborts.load_once(segment);
        for entry in Vec::from(self.aborts.within(gap)) {
            let (offset, producer_id) = (entry.last_offset(), entry.producer_id());
            if self.state.ledger.transactions.has_records_of(producer_id) {
                self.move_to(partition, offset, events);
                let lost = LostMarker { offset, producer_id, is_abort: true, remains: None };
                self.end(lost, Some(entry.first_offset()), events);
                self.state.ledger.pass_loss(offset + 1);
            }
        }
    }

    /// Processes offsets that could not be read because of `fault`.
    #[cold]
    pub(crate) fn take_loss(
        &mut self,
        partition: &Partition,
        segment: &Segment,
        fault: &Fault,
        lost: LostOffsets,
        events: &mut impl FnMut(Event),
    ) {
        let (first, last) = (lost.first(), lost.last().unwrap_or(i64::MAX - 1));
        self.move_to(partition, first, events);
        match read_remains(segment, fault) {
            Some(DamagedBatch::Data) => {}
            Some(DamagedBatch::Marker { producer_id, producer_epoch, marker, timestamp }) => {
                let listed = self.abort_of(segment, producer_id, first, last);
                let offset = listed.map_or(first, |entry| entry.last_offset());
                let (is_abort, remains) =
                    (is_abort(marker), Some((producer_epoch, marker, timestamp)));
                let since = listed.map(|entry| entry.first_offset());
                self.end(LostMarker { offset, producer_id, is_abort, remains }, since, events);
            }
            None => {
                // A snapshot within the lost range shows which transactions had ended by then.
                let (files, mut from) = (partition.producer_snapshots(), first);
                let files = &files[files.partition_point(|file| file.end_offset() <= first)..];
                let is_within = |at: &i64| *at <= last && Some(*at) <= lost.known_end();
                for at in files.iter().map(|file| file.end_offset()).take_while(is_within) {
                    self.take_unknown(partition, segment, fault, (from, at - 1), events);
                    self.adopt(first, at);
                    self.state.ledger.pass_loss(at);
                    self.move_to(partition, at, events);
                    from = at;
                }
                self.take_unknown(partition, segment, fault, (from, last), events);
            }
        }
        if let Some(end) = lost.known_end() {
            self.adopt(first, end);
            self.state.ledger.pass_loss(end);
        }
    }

    /// Processes lost offsets that may have contained any producer's marker.
    fn take_unknown(
        &mut self,
        partition: &Partition,
        segment: &Segment,
        fault: &Fault,
        (first, last): (i64, i64),
        events: &mut impl FnMut(Event),
    ) {
        self.aborts.load(segment);
        let transactions = &mut self.state.ledger.transactions;
        let is_open =
            |entry: &TransactionEntry| transactions.first_offset_of(entry.producer_id()).is_some();
        let begins_outside =
            |entry: &TransactionEntry| entry.first_offset() < partition.base_offset();
        let listed: Vec<_> = self.aborts.within(first..=last).into();
        // An entry that matches no open transaction may have a wrong producer id, so it could be
        // for any transaction.
        let has_unmatched_entry = listed
            .iter()
            .any(|it| it.first_offset() < first && !is_open(it) && !begins_outside(it));
        let proved: Vec<_> = listed.iter().filter(|it| is_open(it) || begins_outside(it)).collect();
        let has_room = has_unmatched_entry || (listed.len() as i64) <= last.saturating_sub(first);
        if has_room && transactions.first_unstable_offset().is_some() {
            // A snapshot within the lost range, or at its start, shows another segment, whose index
            // is gone.
            let snapshots = partition.producer_snapshots();
            let from = first.max(segment.base().saturating_add(1));
            let next = snapshots.get(snapshots.partition_point(|file| file.end_offset() < from));
            let are_aborts_known = !has_unmatched_entry
                && next.is_none_or(|file| file.end_offset() > last)
                && self.aborts.is_sound(segment, self.limits);
            let fault = Some(Arc::new(fault.clone()));
            transactions.add_hole(Hole { first, last, fault, are_aborts_known });
        }
        for entry in proved {
            let (offset, producer_id) = (entry.last_offset(), entry.producer_id());
            let lost = LostMarker { offset, producer_id, is_abort: true, remains: None };
            self.end(lost, Some(entry.first_offset()), events);
        }
    }

    fn end(&mut self, lost: LostMarker, since: Option<i64>, events: &mut impl FnMut(Event)) {
        let evidence = if lost.is_abort { Evidence::Abort { since } } else { Evidence::Commit };
        let ended = &mut |ending| events(Event::Ended(ending));
        self.state.ledger.transactions.settle(lost.producer_id, lost.offset, evidence, ended);
        events(Event::MarkerLost(lost));
    }

    fn abort_of(
        &mut self,
        segment: &Segment,
        producer_id: i64,
        first: i64,
        last: i64,
    ) -> Option<TransactionEntry> {
        self.aborts.load(segment);
        self.aborts
            .within(first..=last)
            .iter()
            .find(|entry| entry.producer_id() == producer_id)
            .copied()
    }

    /// Takes the snapshot at the end of the log into account.
    pub(crate) fn reach_end(&mut self, partition: &Partition, events: &mut impl FnMut(Event)) {
        let last_base = partition.segments().last().map_or(0, Segment::base);
        let end = last_base.min(partition.limit).max(self.state.next_offset());
        self.move_to(partition, end, events);
    }

    /// Advances to `offset`, across offsets that have no batch.
    #[inline]
    pub(super) fn move_to(
        &mut self,
        partition: &Partition,
        offset: i64,
        events: &mut impl FnMut(Event),
    ) {
        let (from, transactions) = (self.state.next_offset(), &self.state.ledger.transactions);
        if transactions.has_holes()
            || (offset > from && transactions.first_unstable_offset().is_some())
        {
            self.consult_snapshots(partition, offset, events);
        }
        self.state.ledger.skip_to(offset);
        self.adopt(from, offset);
    }

    /// Opens the latest snapshot's transactions that begin in `from..until`, which was not read.
    #[inline]
    fn adopt(&mut self, from: i64, until: i64) {
        while let Some((first, entry)) = self.ahead.pop_if(|(first, _)| *first < until) {
            if first >= from {
                self.state.ledger.transactions.adopt(
                    entry.producer_id(),
                    entry.producer_epoch(),
                    first,
                    until - 1,
                );
            }
        }
    }

    /// Checks each transaction that may have lost its marker against the snapshots up to `until`.
    fn consult_snapshots(
        &mut self,
        partition: &Partition,
        until: i64,
        events: &mut impl FnMut(Event),
    ) {
        let from = self.state.next_offset().max(self.consulted.saturating_add(1));
        let files = partition.producer_snapshots();
        let files = &files[files.partition_point(|file| file.end_offset() < from)..];
        for file in files.iter().take_while(|file| file.end_offset() <= until) {
            self.consulted = file.end_offset();
            self.state.ledger.skip_to(self.consulted);
            let transactions = &mut self.state.ledger.transactions;
            let snapshot = transactions.has_holes().then(|| file.read_producers(partition.store()));
            let Some(Ok(Some(snapshot))) = snapshot else { continue };
            let entries: BTreeMap<_, _> =
                snapshot.entries().map(|it| (it.producer_id(), it)).collect();
            let open = transactions.iter().map(|open| open.producer_id());
            for id in open.filter(|&id| transactions.has_holes_for(id)).collect::<Vec<_>>() {
                let entry = entries.get(&id);
                let since = entry.and_then(ProducerEntry::transaction_first_offset);
                let ended = &mut |ending| events(Event::Ended(ending));
                transactions.settle(id, self.consulted, Evidence::Snapshot { since }, ended);
                if let Some((entry, since)) = entry.zip(since) {
                    transactions.adopt(id, entry.producer_epoch(), since, self.consulted - 1);
                }
            }
        }
    }
}

fn is_abort(marker: Marker) -> bool {
    marker.control_type() == ControlType::ABORT
}

/// Returns the offset and open transactions of the latest valid snapshot that is not beyond the end
/// of the log.
fn latest_snapshot(
    partition: &Partition,
    limits: ReadOptions,
    relistings: usize,
) -> Option<(i64, Vec<(i64, ProducerEntry)>)> {
    let (files, last) = (partition.producer_snapshots(), partition.segments().last()?);
    let needs_end = files.last()?.end_offset() > last.base();
    let end = needs_end.then(|| last.end_offset(limits).ok()).flatten().unwrap_or(last.base());
    for file in files.iter().rev().filter(|file| file.end_offset() <= end.min(partition.limit)) {
        match file.read_producers(partition.store()) {
            Ok(Some(snapshot)) => {
                let open =
                    snapshot.entries().filter_map(|it| Some((it.transaction_first_offset()?, it)));
                return Some((file.end_offset(), open.collect()));
            }
            // A broker has removed this snapshot since the listing, so a later one exists.
            Ok(None) if relistings > 0 => {
                return latest_snapshot(&partition.listed_again().ok()?, limits, relistings - 1);
            }
            Ok(None) | Err(_) => {}
        }
    }
    None
}

/// Returns whether the damaged bytes were data or a marker, if they are one batch and that can be
/// determined.
fn read_remains(segment: &Segment, fault: &Fault) -> Option<DamagedBatch> {
    let is_torn = fault.kind() == FaultKind::TornTail;
    if fault.is_one_batch && fault.size() != Some(marker::SIZE as u64) {
        return Some(DamagedBatch::Data);
    }
    let position = fault.position().filter(|_| fault.is_one_batch || is_torn)?;
    let mut window =
        Window::<io::Empty>::stored(segment.store().open_file(fault.path()).ok()?, false);
    if !is_torn {
        return marker::read(*window.peek(position, marker::SIZE).ok()?.first_chunk()?);
    }
    // A torn batch was data if its size is not a marker's, and nothing after it is known to be
    // lost.
    let frame = Frame::plausible_at(&mut window, position).ok()??;
    let (span, lost) = (Span::claimed_by(&frame), fault.lost_offsets()?);
    let is_all = (span.first, Some(span.last)) == (lost.first(), lost.last());
    (is_all && frame.end()? - position != marker::SIZE as u64).then_some(DamagedBatch::Data)
}
