//! Reads one replica, one valid batch at a time.

use core::ops::Range;

use super::outcome::ReplicaSummary;
use crate::Decompressor;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::LeaderEpochs;
use crate::log::options::ReadOptions;
use crate::log::partition::{Cursor, Partition};
use crate::log::recover::Span;
use crate::log::segment::Entry;
use crate::log::state::LogState;
use crate::log::verify::Contents;

pub(super) struct ReplicaCursor {
    pub(super) cursor: Cursor,
    pub(super) decompressor: Decompressor,
    pub(super) facts: Facts,
}

/// What is known about a replica. It is separate from the cursor, so that it can be borrowed while
/// a batch is being decoded.
#[derive(Default)]
pub(super) struct Facts {
    /// The end offset and last epoch cover only the batches read so far.
    pub(super) summary: ReplicaSummary,
    /// The batch that the cursor is on, or `None` at the end.
    pub(super) current: Option<Current>,
    /// The last leader epoch seen before the current batch.
    passed_epoch: Option<i32>,
    checkpoint: LeaderEpochs,
    /// A leader epoch that seems corrupt. The suspicion is dropped if a later batch has the same
    /// epoch.
    suspected_epoch: Option<(i32, Fault)>,
    /// The state after the batches before the current one.
    state: LogState,
}

#[derive(Clone, Copy)]
pub(super) struct Current {
    pub(super) span: Span,
    pub(super) epoch: Option<i32>,
    pub(super) data_records: u64,
    /// How many of the data records the other replica has too.
    pub(super) shared: u64,
}

impl ReplicaCursor {
    /// Creates a side that is positioned before its first batch.
    pub(super) fn new(
        partition: &Partition,
        options: ReadOptions,
        report: &mut dyn FnMut(Fault),
    ) -> Self {
        let mut facts = Facts::default();
        let metadata = partition.metadata().map_err(|error| facts.fail(error, report));
        let checkpoint = partition.leader_epochs().map_err(|error| facts.fail(error, report));
        facts.checkpoint = checkpoint.ok().flatten().unwrap_or_default();
        facts.summary.topic_id = metadata.ok().flatten().map(|it| it.topic_id().into());
        facts.summary.start_offset = partition.base_offset();
        // If the last segment is empty, only its name shows where the log ends.
        facts.summary.end_offset = partition.segments().last().map_or(0, |it| it.base());
        let cursor = Cursor::new(partition.clone(), options);
        Self { cursor, decompressor: options.decompressor(), facts }
    }

    pub(super) fn entry(&self) -> Option<Entry<'_>> {
        self.facts.current.and(self.cursor.entry().ok()?)
    }

    /// Moves to the next batch whose records can be decoded. Decoding is skipped if `twin` is on an
    /// identical batch.
    pub(super) fn advance(&mut self, twin: Option<&Self>, report: &mut dyn FnMut(Fault)) {
        let passed = self.facts.current.take();
        if let (Some(_), Ok(Some(entry))) = (passed, self.cursor.entry()) {
            self.facts.state.observe(&entry.batch());
        }
        self.facts.passed_epoch = passed.and_then(|it| it.epoch).or(self.facts.passed_epoch);
        loop {
            let entry = match self
                .cursor
                .advance()
                .and_then(|has_batch| if has_batch { self.cursor.entry() } else { Ok(None) })
            {
                Ok(Some(entry)) => entry,
                Ok(None) => return,
                Err(error) => {
                    self.facts.fail(error, report);
                    self.cursor.skip_unreadable();
                    continue;
                }
            };
            let known = twin.filter(|twin| twin.is_on(&entry)).and_then(|twin| twin.facts.current);
            match known.map_or_else(|| Current::of(&entry, &mut self.decompressor), Ok) {
                Ok(current) => return self.facts.enter(current),
                Err(error) => self.facts.fail(error, report),
            }
        }
    }

    pub(super) fn is_on(&self, entry: &Entry<'_>) -> bool {
        self.entry().is_some_and(|own| own.batch().as_bytes() == entry.batch().as_bytes())
    }
}

impl Current {
    fn of(entry: &Entry<'_>, decompressor: &mut Decompressor) -> Result<Self, Error> {
        let (batch, contents) = (entry.batch(), Contents::of(entry, decompressor)?);
        let stated = batch.base_offset().map(|first| Span { first, last: batch.last_offset() });
        Ok(Self {
            span: stated.unwrap_or(contents.records),
            epoch: Some(batch.partition_leader_epoch()).filter(|&epoch| epoch >= 0),
            data_records: contents.data_records,
            shared: 0,
        })
    }
}

impl Facts {
    pub(super) fn fail(&mut self, error: Error, report: &mut dyn FnMut(Fault)) {
        self.summary.faults += 1;
        report(error.into_fault());
    }

    fn enter(&mut self, current: Current) {
        self.summary.end_offset = self.summary.end_offset.max(current.span.end());
        self.summary.last_leader_epoch = current.epoch.or(self.summary.last_leader_epoch);
        self.suspected_epoch.take_if(|(epoch, _)| current.epoch == Some(*epoch));
        self.current = Some(Current { shared: 0, ..current });
    }

    /// Handles a batch that the other replica has too, but in `their_epoch`. Either a producer
    /// retried with a new leader, or a bit flipped, since no checksum covers the epoch. Only after
    /// a retry does this replica's checkpoint agree with its own batch.
    pub(super) fn suspect_epoch(&mut self, entry: &Entry<'_>, their_epoch: i32) {
        let (epoch, last) = (entry.batch().partition_leader_epoch(), entry.batch().last_offset());
        if self.checkpoint.epoch_at(last) == Some(their_epoch) {
            let message = format_args!(
                "the batch's leader epoch {epoch} seems to be damaged, since the checkpoint and \
                 the other replica have {their_epoch} for it"
            );
            let fault = Fault::new(FaultKind::LeaderEpoch, entry.path(), message);
            self.suspected_epoch = Some((epoch, fault.at(entry.position())));
        }
    }

    /// Returns the offsets from the replica's start to the end of what has been read.
    pub(super) fn offsets(&self) -> Range<i64> {
        self.summary.start_offset..self.summary.end_offset
    }

    /// Returns the first offset in `span` that this replica assigns to an epoch later than `epoch`,
    /// and that later epoch. The replica has no batch in `span`. An earlier epoch would prove
    /// nothing, since a follower of a compacted log learns of an epoch late.
    pub(super) fn leader_after(&self, epoch: i32, span: Span) -> Option<(i64, i32)> {
        let last = span.last.min(self.summary.end_offset - 1);
        if let Some(later) = self.passed_epoch.filter(|&later| later > epoch) {
            return Some((span.first, later));
        }
        self.checkpoint.epoch_at(last).filter(|&later| later > epoch && span.first <= last)?;
        let (later, start) = self.checkpoint.iter().find(|&(later, _)| later > epoch)?;
        Some((start.max(span.first), later))
    }

    /// Returns whether the replica continues past `offset`, where it has no batch, while this
    /// producer's transaction is still open. The cleaner removes a marker only after its
    /// transaction's records.
    pub(super) fn lacks_marker(&self, producer_id: i64, offset: i64) -> bool {
        self.summary.faults == 0
            && offset < self.summary.end_offset
            && self.state.ledger.transactions.has_records_of(producer_id)
    }

    pub(super) fn finish(mut self, report: &mut dyn FnMut(Fault)) -> ReplicaSummary {
        if let Some((_, fault)) = self.suspected_epoch.take() {
            self.fail(fault.into(), report);
        }
        // A new leader checkpoints its epoch before it writes a batch.
        let listed = self.checkpoint.epoch_at(self.summary.end_offset);
        ReplicaSummary {
            last_leader_epoch: self.summary.last_leader_epoch.max(listed),
            ..self.summary
        }
    }
}
