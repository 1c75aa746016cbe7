//! The first pass of a repair: collects what the copy must know in advance from later batches.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use std::time::SystemTime;

use super::epochs::EpochCheck;
use super::markers::{Basis, Instruction, LostMarkers, Placement};
use super::remote::early_aborts;
use super::source::{Item, Loss, Source};
use super::stage::refusal;
use crate::Batch;
use crate::index::TransactionEntry;
use crate::log::error::Error;
use crate::log::fault::{FaultKind, LostOffsets};
use crate::log::files::{LeaderEpochs, name};
use crate::log::options::ReadOptions;
use crate::log::partition::{Event, Partition, Tracker};
use crate::log::segment::{Entry, Segment};
use crate::log::state::{Evidence, Hole};

pub(crate) struct Plan {
    /// The base offsets of the segments, with their modification times.
    pub(super) segments: BTreeMap<i64, Option<SystemTime>>,
    /// Each loss in order, and whether it consists only of markers that are written again.
    pub(super) losses: Vec<(LostOffsets, bool)>,
    pub(super) placement: Placement,
    /// By producer, the offset of its first marker, and whether that is an abort.
    pub(super) first_markers: BTreeMap<i64, (i64, bool)>,
    /// By producer, the first offset of a transaction that began before the first segment.
    pub(super) early_starts: BTreeMap<i64, i64>,
    /// By producer, the offset of its last marker in the copy.
    last_markers: BTreeMap<i64, i64>,
    /// By producer, the first offset of the transaction that is open at the end of the log.
    open_at_end: BTreeMap<i64, i64>,
    /// The corrected leader epochs, by the last offset of the batch.
    pub(super) epochs: BTreeMap<i64, i32>,
    /// The end offset that the copy must reach, so that no offset is assigned twice.
    pub(super) end_offset: i64,
}

impl Plan {
    /// Whether the copy may have this transaction open at `offset`. If its marker was lost with all
    /// its records, nothing would ever end it, and it would block every read-committed consumer.
    pub(super) fn accounts_for(&self, producer_id: i64, first: i64, offset: i64) -> bool {
        self.last_markers.get(&producer_id) >= Some(&offset)
            || self.open_at_end.get(&producer_id).is_some_and(|&since| since <= first)
    }

    /// Builds the plan for an undamaged partition, and calls `observe` on each batch.
    pub(crate) fn of_undamaged(
        partition: &Partition,
        options: ReadOptions,
        observe: impl FnMut(&Batch<'_>),
    ) -> Result<Self, Error> {
        Self::make(&Source { partition, replicas: &[], options }, None, &[], observe)
    }

    pub(super) fn make(
        source: &Source<'_>,
        epochs: Option<&LeaderEpochs>,
        instructions: &[Instruction],
        mut observe: impl FnMut(&Batch<'_>),
    ) -> Result<Self, Error> {
        let partition = source.partition;
        let mut planner = Planner {
            partition,
            tracker: Tracker::new(partition, source.options),
            lost_markers: LostMarkers::new(instructions),
            first_markers: BTreeMap::new(),
            epochs: EpochCheck::new(epochs),
            is_loss_one_batch: false,
            segments: partition
                .segments()
                .iter()
                .filter_map(|it| Some((it.base_offset()?, modified(it))))
                .collect(),
            losses: Vec::new(),
            early_aborts: early_aborts(source),
            early_starts: BTreeMap::new(),
            last_markers: BTreeMap::new(),
            batches_end: None,
        };
        planner.tracker.state.ledger.counts_emptied = true;
        source.walk(&mut |item| match item {
            Item::Batch(entry, segment) => {
                observe(&entry.batch());
                planner.take_batch(&entry, segment)
            }
            Item::Loss(loss) => planner.take_loss(&loss),
            Item::Harmless(_, segment) => {
                planner.add_segment(segment);
                Ok(())
            }
        })?;
        planner.finish(epochs)
    }
}

struct Planner<'a> {
    partition: &'a Partition,
    tracker: Tracker,
    lost_markers: LostMarkers,
    first_markers: BTreeMap<i64, (i64, bool)>,
    epochs: EpochCheck<'a>,
    segments: BTreeMap<i64, Option<SystemTime>>,
    losses: Vec<LostOffsets>,
    /// Whether the latest loss is exactly one batch of full length.
    is_loss_one_batch: bool,
    /// By producer, an abort that began before the first segment. The producer's first marker
    /// confirms or refutes it.
    early_aborts: BTreeMap<i64, TransactionEntry>,
    early_starts: BTreeMap<i64, i64>,
    last_markers: BTreeMap<i64, i64>,
    batches_end: Option<i64>,
}

impl Planner<'_> {
    fn add_segment(&mut self, segment: &Segment) {
        if let Some(base) = segment.base_offset() {
            self.segments.entry(base).or_default();
        }
    }

    fn take_batch(&mut self, entry: &Entry<'_>, segment: &Segment) -> Result<(), Error> {
        let batch = entry.batch();
        let first = batch.base_offset().unwrap_or(batch.last_offset());
        if first <= 0 && first < self.batches_end.unwrap_or(0) {
            let reason =
                "these batches have no offsets yet, as in a Produce request, so they are not a log";
            return Err(refusal(entry.path(), reason));
        }
        if self.partition.context().is_metadata()
            && let Some(&lost) = self.losses.first()
        {
            return Err(self.metadata_gap(lost));
        }
        self.batches_end = Some(batch.next_offset());
        self.epochs.take(batch.last_offset(), batch.partition_leader_epoch());
        self.add_free_offsets(self.tracker.state.next_offset(), first.saturating_sub(1));
        self.track(|tracker, partition, mut events| {
            tracker.take_batch(partition, segment, entry, &mut events)
        });
        Ok(())
    }

    fn take_loss(&mut self, loss: &Loss<'_>) -> Result<(), Error> {
        let Loss { ref fault, lost, segment, filled_from, may_be_beyond_original } = *loss;
        // A broker truncates a torn tail by itself.
        if self.partition.context().is_metadata()
            && (fault.kind() != FaultKind::TornTail || segment.is_closed())
        {
            return Err(self.metadata_gap(lost));
        }
        self.add_segment(segment);
        self.losses.push(lost);
        self.is_loss_one_batch = fault.is_one_batch && fault.kind() == FaultKind::Crc;
        // A compacted replica keeps the marker of every transaction that still has a batch.
        let unstable = self.tracker.state.ledger.transactions.first_unstable_offset();
        if filled_from.is_some_and(|from| unstable.is_none_or(|first| first >= from)) {
            return Ok(());
        }
        self.add_free_offsets(lost.first(), lost.last().unwrap_or(i64::MAX - 1));
        self.track(|tracker, partition, mut events| {
            tracker.take_loss(partition, segment, fault, lost, &mut events)
        });
        if let Some(last) = lost.last().filter(|_| may_be_beyond_original) {
            let fault = Some(fault.clone().into());
            let hole = Hole { first: lost.first(), last, fault, are_aborts_known: false };
            self.tracker.state.ledger.transactions.add_hole(hole);
        }
        Ok(())
    }

    fn metadata_gap(&self, lost: LostOffsets) -> Error {
        let reason = format_args!(
            "{} has lost {lost}, and a gap in it can make a node set aside every partition; take the \
             directory from another voter, or give that directory with Repairer::replica",
            name::METADATA_TOPIC
        );
        refusal(self.partition.path(), reason)
    }

    fn add_free_offsets(&mut self, first: i64, last: i64) {
        let transactions = &self.tracker.state.ledger.transactions;
        self.lost_markers
            .add_free_offsets(first..=last, |id| transactions.first_offset_of(id).is_some());
    }

    fn track(&mut self, step: impl FnOnce(&mut Tracker, &Partition, &mut dyn FnMut(Event))) {
        step(&mut self.tracker, self.partition, &mut |event| {
            let marker = match &event {
                Event::MarkerRead { producer_id, offset, is_abort } => {
                    Some((*producer_id, *offset, *is_abort))
                }
                Event::MarkerLost(lost) => Some((lost.producer_id, lost.offset, lost.is_abort)),
                Event::Ended(_) | Event::BadMarker(_) => None,
            };
            self.last_markers.extend(marker.map(|(producer_id, offset, _)| (producer_id, offset)));
            if let Some((producer_id, offset, is_abort)) = marker
                && let Some(listed) = self.early_aborts.remove(&producer_id)
                && (listed.last_offset(), true) == (offset, is_abort)
            {
                self.early_starts.insert(producer_id, listed.first_offset());
            }
            if let Some((producer_id, offset, is_abort)) = marker {
                self.first_markers.entry(producer_id).or_insert((offset, is_abort));
            }
            self.lost_markers.take(event);
        });
    }

    fn finish(mut self, checkpoint: Option<&LeaderEpochs>) -> Result<Plan, Error> {
        self.track(|tracker, partition, mut events| {
            tracker.reach_end(partition, &mut events);
            let open: Vec<_> = tracker.state.open_transactions().collect();
            for transaction in open {
                let ended = &mut |ending| events(Event::Ended(ending));
                tracker.state.ledger.transactions.settle(
                    transaction.producer_id(),
                    i64::MAX,
                    Evidence::EndOfLog,
                    ended,
                );
            }
        });
        let partition = self.partition;
        let lost_tail = self.losses.last().filter(|lost| Some(lost.first()) >= self.batches_end);
        let placement = self.lost_markers.place(lost_tail.is_none().then_some(&self.losses));
        let placement = placement.map_err(|why| refusal(partition.path(), why))?;
        // An empty segment at the old end would be a gap in the metadata log.
        let end_offset =
            lost_tail.filter(|_| !partition.context().is_metadata()).map_or(0, |lost| {
                let last_election =
                    checkpoint.and_then(LeaderEpochs::last).map(|(_, offset)| offset);
                [lost.known_end(), last_election, partition.context().checkpointed_end()]
                    .into_iter()
                    .flatten()
                    .fold(lost.first(), i64::max)
            });
        // Only the batch's own length or a snapshot shows that no batch followed a lost end.
        let snapshots: BTreeSet<_> =
            partition.producer_snapshots().iter().map(|it| it.end_offset()).collect();
        let is_bounded = |lost: &LostOffsets| {
            Some(lost) != lost_tail
                || (lost.end() == Some(end_offset)
                    && (self.is_loss_one_batch || snapshots.contains(&end_offset)))
        };
        let is_filled = |lost: &LostOffsets, is_sure: fn(Basis) -> bool| {
            let has_marker =
                |offset| placement.markers.get(&offset).is_some_and(|it| is_sure(it.basis));
            is_bounded(lost)
                && lost.last().is_some_and(|last| (lost.first()..=last).all(has_marker))
        };
        // A marker of unknown offset may have been in another loss, unless that one is filled too.
        let are_all_filled =
            self.losses.iter().all(|lost| is_filled(lost, |it| it != Basis::Caution));
        let is_repaired =
            |lost: &LostOffsets| are_all_filled || is_filled(lost, |it| it == Basis::Exact);
        let losses = self.losses.iter().map(|lost| (*lost, is_repaired(lost))).collect();
        for (&offset, marker) in &placement.markers {
            let last = self.last_markers.entry(marker.producer_id).or_insert(offset);
            *last = offset.max(*last);
        }
        let open = self.tracker.state.open_transactions();
        let open_at_end = open.map(|it| (it.producer_id(), it.first_offset())).collect();
        let (segments, early_starts) = (self.segments, self.early_starts);
        Ok(Plan {
            segments,
            losses,
            placement,
            first_markers: self.first_markers,
            early_starts,
            last_markers: self.last_markers,
            open_at_end,
            epochs: self.epochs.finish(),
            end_offset,
        })
    }
}

fn modified(segment: &Segment) -> Option<SystemTime> {
    segment.store().info(segment.path()).ok()?.modified
}
