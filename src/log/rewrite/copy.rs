//! The last pass of a rewrite: each batch is copied, changed or left out.

use alloc::collections::BTreeMap;
use core::ops::ControlFlow;
use core::time::Duration;

use super::drops::Drops;
use super::edit::{Editor, Selection};
use super::outcome::{RewriteEvent, RewriteSummary};
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::recover::Span;
use crate::log::repair::Layout;
use crate::log::segment::Entry;
use crate::log::verify::CLOCK_TOLERANCE;
use crate::{Batch, BatchMut, Batches, Codec, RewriteError, TimestampType};

/// The last offsets of the batches that are kept even if emptied, as Kafka's cleaner keeps them.
#[derive(Default)]
pub(super) struct LastBatches {
    /// Each producer's last batch, which has the sequence number that the producer continues from.
    of_producers: BTreeMap<i64, i64>,
    /// The log's last batch, which consumers and followers need to reach the end offset.
    of_log: Option<i64>,
}

impl LastBatches {
    pub(super) fn observe(&mut self, batch: &Batch<'_>) {
        self.of_log = Some(batch.last_offset());
        if batch.producer_id() >= 0 && !batch.is_control() {
            self.of_producers.insert(batch.producer_id(), batch.last_offset());
        }
    }

    fn contains(&self, batch: &Batch<'_>) -> bool {
        let own = self.of_producers.get(&batch.producer_id()).copied();
        [self.of_log, own].contains(&Some(batch.last_offset()))
    }
}

pub(super) struct Copy<'a, 'r> {
    pub(super) layout: Layout<'a, 'r>,
    pub(super) drops: Drops,
    pub(super) last_batches: LastBatches,
    /// The last offset to keep, if the original continues after it.
    pub(super) cut: Option<i64>,
    pub(super) codec: Option<Codec>,
    pub(super) max_message_size: usize,
    /// The time since the Unix epoch.
    pub(super) now: Duration,
    pub(super) editor: Editor,
    pub(super) outcome: &'a mut RewriteSummary,
}

impl Copy<'_, '_> {
    /// Copies, edits or drops the next batch. Returns `false` if it is entirely after the cut.
    pub(super) fn take(
        &mut self,
        entry: &Entry<'_>,
        events: &mut dyn FnMut(RewriteEvent),
    ) -> Result<bool, Error> {
        let batch = entry.batch();
        let span = Span::of(&batch, &mut self.editor.decompressor);
        if self.cut.is_some_and(|cut| span.first > cut) {
            return Ok(false);
        }
        let (selection, kept) = self.select(entry, span, events)?;
        self.layout.report.summary.records += kept;
        if !self.edit(entry, &selection, kept)? {
            return self.layout.append(&batch).map(|()| true);
        }
        self.outcome.changed_batches += 1;
        if kept == 0 && !batch.is_control() {
            if batch.magic() < 2 || !self.last_batches.contains(&batch) {
                let last = selection.cut.unwrap_or(span.last);
                return self.layout.leave_out(&batch, Span { last, ..span }).map(|()| true);
            }
            self.outcome.emptied_batches += 1;
            self.reset_future_timestamp()?;
        }
        for edited in Batches::new(&self.editor.output) {
            let edited = edited?;
            self.outcome.upgraded_batches += u64::from(edited.magic() > batch.magic());
            self.layout.append(&edited)?;
        }
        Ok(true)
    }

    /// Resets an emptied batch's timestamp to now if it is far in the future, where it would delay
    /// retention. Clearing the timestamp instead would let a broker expire the producer.
    fn reset_future_timestamp(&mut self) -> Result<(), Error> {
        let [now, tomorrow] = [self.now, self.now + CLOCK_TOLERANCE]
            .map(|time| i64::try_from(time.as_millis()).unwrap_or(i64::MAX));
        let (mut emptied, _) = BatchMut::parse(&mut self.editor.output)?;
        if emptied.as_batch().max_timestamp() > tomorrow {
            let kind = emptied.as_batch().timestamp_type().unwrap_or(TimestampType::CreateTime);
            emptied.set_max_timestamp(kind, now);
        }
        Ok(())
    }

    /// Decides which records to keep. Also returns the number of data records kept.
    fn select(
        &mut self,
        entry: &Entry<'_>,
        span: Span,
        events: &mut dyn FnMut(RewriteEvent),
    ) -> Result<(Selection, u64), Error> {
        let batch = entry.batch();
        if batch.is_control() {
            return Ok((Selection::default(), 0));
        }
        let mut selection =
            Selection { cut: self.cut.filter(|&cut| cut < span.last), ..Selection::default() };
        if let Some(count) = batch.record_count().and_then(|count| u64::try_from(count).ok())
            && selection.cut.is_none()
            && !self.drops.may_match(span)
        {
            return Ok((selection, count));
        }
        let _ = entry.stream_records(&mut self.editor.decompressor, |record| {
            let is_cut = selection.cut.is_some_and(|cut| record.offset() > cut);
            let is_dropped = !is_cut && self.drops.matches(&record);
            if is_dropped {
                self.outcome.dropped_records += 1;
                events(RewriteEvent::Dropped { offset: record.offset() });
            }
            selection.is_kept.push(!is_cut && !is_dropped);
            ControlFlow::<()>::Continue(())
        })?;
        let kept = selection.is_kept.iter().filter(|&&is_kept| is_kept).count();
        Ok((selection, kept as u64))
    }

    /// Returns whether the batch changes. If so, its new bytes are in the editor's output.
    fn edit(&mut self, entry: &Entry<'_>, selection: &Selection, kept: u64) -> Result<bool, Error> {
        let batch = entry.batch();
        let located = |error| match error {
            RewriteError::Decode(error) => entry.error(error),
            RewriteError::Encode(error) => {
                let message = format_args!("the batch cannot be re-encoded: {error}");
                Fault::new(FaultKind::Refused, entry.path(), message).at(entry.position()).into()
            }
        };
        if let Some(codec) = self.codec.filter(|&codec| codec != batch.codec() && kept > 0) {
            self.editor.edit(&batch, selection, codec).map_err(located)?;
            // The topic accepted the original batch, so its limit is at least that size.
            if self.editor.largest() <= self.max_message_size.max(batch.size()) {
                return Ok(true);
            }
            self.outcome.oversized_batches += 1;
        }
        if selection.is_whole() {
            return Ok(false);
        }
        self.editor.edit(&batch, selection, batch.codec()).map_err(located)?;
        Ok(true)
    }

    /// Call this once all batches up to the cut have been processed.
    pub(super) fn cut_snapshots(&mut self) -> Result<(), Error> {
        self.cut.map_or(Ok(()), |last| self.layout.cut_at(last + 1))
    }

    /// Copies a batch after the cut, if it is the marker of a transaction that is open in the copy.
    /// Without the marker the transaction would hang, or share the outcome of the producer's next
    /// one.
    pub(super) fn take_marker(&mut self, entry: &Entry<'_>) -> Result<(), Error> {
        let batch = entry.batch();
        let transactions = &self.layout.segments.state.ledger.transactions;
        if batch.is_control()
            && transactions.first_offset_of(batch.producer_id()).is_some()
            && batch.marker(&mut self.editor.decompressor).map_err(|it| entry.error(it))?.is_some()
        {
            self.outcome.markers_after_cut += 1;
            self.layout.append(&batch)?;
        }
        Ok(())
    }

    pub(super) fn has_open_transactions(&self) -> bool {
        self.layout.segments.state.ledger.transactions.first_unstable_offset().is_some()
    }
}
