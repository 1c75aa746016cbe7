//! The second pass of a repair: writes the batches and the new markers to the copy.

use alloc::collections::{BTreeMap, btree_map};
use alloc::vec::Vec;
use core::iter::Peekable;
use core::slice;

use super::layout::Layout;
use super::markers::NewMarker;
use super::plan::Plan;
use super::source::{Item, Source, has_changed};
use super::stage::report_if_damaged;
use crate::index::ProducerEntry;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::partition::Partition;
use crate::log::segment::Entry;
use crate::log::verify::Contents;
use crate::{Batch, BatchBuilder, BatchMut, BatchOptions, Decompressor, Marker};

pub(super) fn copy<'a>(source: &Source<'a>, layout: Layout<'a, '_>) -> Result<(), Error> {
    let plan = layout.plan;
    let dropped = plan.placement.dropped.iter();
    let mut copy = Copy {
        partition: source.partition,
        plan,
        layout,
        markers: plan.placement.markers.iter().peekable(),
        losses: plan.losses.iter(),
        dropped: dropped
            .map(|it| {
                ((it.transaction.producer_id(), it.last_offset), it.transaction.first_offset())
            })
            .collect(),
        decompressor: source.options.decompressor(),
    };
    source.walk(&mut |item| match item {
        Item::Batch(entry, _) => copy.keep(&entry),
        Item::Loss(loss) => copy.lose(loss.fault, loss.lost),
        Item::Harmless(fault, _) => {
            copy.layout.report.fault(fault);
            Ok(())
        }
    })?;
    copy.finish()
}

struct Copy<'a, 'r> {
    partition: &'a Partition,
    plan: &'a Plan,
    layout: Layout<'a, 'r>,
    // The markers and losses that are still ahead, in offset order.
    markers: Peekable<btree_map::Iter<'a, i64, NewMarker>>,
    losses: slice::Iter<'a, (LostOffsets, bool)>,
    /// The first offsets of the transactions that are left out, by producer and last offset.
    dropped: BTreeMap<(i64, i64), i64>,
    decompressor: Decompressor,
}

impl Copy<'_, '_> {
    fn keep(&mut self, entry: &Entry<'_>) -> Result<(), Error> {
        let batch = entry.batch();
        let contents = match Contents::of(entry, &mut self.decompressor) {
            Err(error) if error.is_damage() => {
                self.layout.report.unrepaired(error.into_fault());
                return Ok(());
            }
            Err(error) => {
                self.layout.report.ok(Err(error.into_fault().with_lost_offsets(None).into()))
            }
            Ok(contents) => Some(contents),
        };
        let fault = |kind, message: &str| {
            Fault::new(kind, entry.path(), message)
                .spanning(entry.position(), entry.position() + batch.size() as u64)
        };
        let span = match self.layout.segments.admit(&batch) {
            Ok(span) => span,
            Err(refusal) => {
                let lost =
                    LostOffsets::new(self.layout.segments.next_offset(), Some(batch.last_offset()));
                self.layout.report.unrepaired(
                    fault(FaultKind::OffsetOrder, refusal.fault().message())
                        .with_lost_offsets(lost),
                );
                return Ok(());
            }
        };
        if self.is_dropped(&batch) {
            let message = "the batch is left out, since its transaction may have been aborted";
            let lost = LostOffsets::new(span.first, Some(span.last));
            self.layout
                .report
                .unrepaired(fault(FaultKind::UnknownOutcome, message).with_lost_offsets(lost));
            return Ok(());
        }
        self.write_markers_before(span.first)?;
        match self.plan.epochs.get(&batch.last_offset()) {
            None => self.layout.append(&batch)?,
            Some(&epoch) => {
                let found = batch.partition_leader_epoch();
                let message = alloc::format!(
                    "the leader epoch {found} does not fit here; the copy has {epoch}"
                );
                self.layout.report.fault(fault(FaultKind::LeaderEpoch, &message));
                let mut bytes = batch.as_bytes().to_vec();
                let (mut patched, _) = BatchMut::parse(&mut bytes)?;
                patched.set_partition_leader_epoch(epoch);
                self.layout.append(&patched.as_batch())?;
            }
        }
        self.layout.report.summary.records += contents.map_or(0, |contents| contents.data_records);
        Ok(())
    }

    fn is_dropped(&self, batch: &Batch<'_>) -> bool {
        let (id, offset) = (batch.producer_id(), batch.last_offset());
        let transaction = self.dropped.range((id, offset)..=(id, i64::MAX)).next();
        batch.is_transactional()
            && !batch.is_control()
            && transaction.is_some_and(|(_, &first)| first <= offset)
    }

    fn lose(&mut self, fault: Fault, lost: LostOffsets) -> Result<(), Error> {
        match self.losses.next().filter(|(planned, _)| *planned == lost) {
            Some((_, true)) => self.layout.report.fault(
                fault.with_remark(format_args!("the copy has a new transaction marker for {lost}")),
            ),
            Some((_, false)) => self.layout.report.unrepaired(fault),
            None => return Err(has_changed(self.partition)),
        }
        Ok(())
    }

    fn write_markers_before(&mut self, end: i64) -> Result<(), Error> {
        while let Some((&offset, marker)) = self.markers.next_if(|(offset, _)| **offset < end) {
            self.layout.move_to(offset)?;
            let (state, id) = (&self.layout.segments.state, marker.producer_id);
            let (producer_epoch, record, timestamp) = marker.remains.unwrap_or_else(|| {
                let known = state.ledger.producers.as_ref().and_then(|producers| producers.get(id));
                let entry = known.copied().unwrap_or(ProducerEntry::new(id, 0));
                let make = if marker.is_abort { Marker::abort } else { Marker::commit };
                (entry.producer_epoch, make(entry.coordinator_epoch.max(0)), entry.timestamp.max(0))
            });
            let leader_epoch = self.layout.leader_epoch_at(offset).unwrap_or(-1);
            let options =
                BatchOptions::new().base_offset(offset).partition_leader_epoch(leader_epoch);
            let options =
                options.producer(id, producer_epoch, -1).transactional(true).control(true);
            let mut builder = BatchBuilder::new(Vec::new(), options);
            builder.push_marker(timestamp, record)?;
            self.layout.append(&Batch::parse(builder.finish()?)?)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(), Error> {
        if self.losses.next().is_some() {
            return Err(has_changed(self.partition));
        }
        self.write_markers_before(i64::MAX)?;
        // A broker learns the log's end offset from the name of an empty last segment.
        let last_base = self.plan.segments.last_key_value().map_or(0, |(&base, _)| base);
        let planned_end = self.plan.end_offset.max(last_base);
        if !self.plan.losses.is_empty() {
            self.layout.mark_end(planned_end - 1)?;
        }
        self.layout.end_at(planned_end)?;
        for file in self.layout.snapshots {
            report_if_damaged(file.read_producers(self.partition.store()), self.layout.report)?;
        }
        let (placement, path) = (&self.plan.placement, self.partition.path());
        let aborted = placement.aborted.iter().map(|it| (it, "the copy aborts it"));
        let left_out = "no lost offset is free for a marker, so its batches are left out";
        for (ending, fate) in aborted.chain(placement.dropped.iter().map(|it| (it, left_out))) {
            let (id, last) = (ending.transaction.producer_id(), ending.last_offset);
            let remedy = format_args!(
                "{fate}, unless you give Repairer::end_transaction {id}@{last}=commit"
            );
            self.layout.report.unrepaired(ending.unknown_outcome(path, remedy));
            // Programs written for release 0.1 look for this note.
            let note = format_args!("the outcome of a transaction of producer {id} is unknown");
            self.layout.report.fault(Fault::new(FaultKind::TransactionInDoubt, path, note));
        }
        Ok(())
    }
}
