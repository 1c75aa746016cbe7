//! Tracks producers and transactions as batches are applied in order.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use super::outcome::{Evidence, Hole};
use super::producers::Producers;
use super::transactions::{Ending, Fate, Transactions};
use crate::index::{ProducerEntry, TransactionEntry, snapshot_size, write_snapshot};
use crate::{Batch, ControlType, DecodeError, Decompressor, Marker};

#[derive(Debug)]
pub(crate) struct Ledger<F> {
    next_offset: i64,
    /// Optional, because only a writer needs them and they take memory for every producer ever
    /// seen.
    pub(crate) producers: Option<Producers>,
    pub(crate) transactions: Transactions<F>,
    /// Whether a batch that the cleaner has emptied opens a transaction, as it does for a broker. A
    /// reader has no records to hide in it, but a copy of the log must still end the transaction.
    pub(crate) counts_emptied: bool,
    decompressor: Decompressor,
}

impl<F> Default for Ledger<F> {
    fn default() -> Self {
        Self {
            next_offset: 0,
            producers: None,
            transactions: Transactions::default(),
            counts_emptied: false,
            decompressor: Decompressor::new(),
        }
    }
}

impl<F: Clone> Ledger<F> {
    /// Creates a ledger that can write [producer snapshots](Self::snapshot).
    pub(crate) fn with_producers() -> Self {
        Self { producers: Some(Producers::default()), counts_emptied: true, ..Self::default() }
    }

    /// Creates a ledger that continues from the entries of a snapshot.
    pub(crate) fn restored(entries: impl IntoIterator<Item = ProducerEntry>) -> Self {
        let mut ledger = Self::with_producers();
        for entry in entries {
            ledger.producers.get_or_insert_default().set(entry);
            if let Some(first) = entry.transaction_first_offset() {
                ledger.transactions.adopt(entry.producer_id, entry.producer_epoch, first, first);
            }
        }
        ledger
    }

    #[inline]
    pub(crate) fn next_offset(&self) -> i64 {
        self.next_offset
    }

    /// Applies the next batch, and returns its marker, if it has one. For an abort marker, `since`
    /// is the transaction's first offset according to the transaction index.
    #[inline]
    pub(crate) fn apply(
        &mut self,
        batch: &Batch<'_>,
        since: Option<i64>,
        ended: &mut impl FnMut(Ending<F>),
    ) -> Result<Option<Marker>, DecodeError> {
        let first = batch.base_offset().unwrap_or(self.next_offset);
        self.skip_to(first);
        self.next_offset = batch.next_offset();
        let is_tracked = batch.is_transactional() || self.producers.is_some();
        if !is_tracked || batch.producer_id() < 0 {
            return Ok(None);
        }
        let marker = if batch.is_control() { batch.marker(&mut self.decompressor)? } else { None };
        if let Some(producers) = &mut self.producers {
            producers.observe(batch, marker);
        }
        match (marker, batch.record_count()) {
            _ if !batch.is_transactional() => {}
            (Some(marker), _) => {
                let is_abort = marker.control_type() == ControlType::ABORT;
                let evidence = if is_abort { Evidence::Abort { since } } else { Evidence::Commit };
                self.transactions.settle(batch.producer_id(), batch.last_offset(), evidence, ended);
            }
            // The cleaner empties only batches of transactions that have ended.
            (None, Some(records @ 0..))
                if !batch.is_control() && (records > 0 || self.counts_emptied) =>
            {
                self.transactions.add_batch(batch, first, records as u64);
            }
            (None, _) => {}
        }
        Ok(marker)
    }

    /// Applies the next batch of a log that is being written. If it aborts a transaction, returns
    /// the entry for the transaction index.
    pub(crate) fn append(
        &mut self,
        batch: &Batch<'_>,
        offsets: RangeInclusive<i64>,
    ) -> Result<Option<TransactionEntry>, DecodeError> {
        // A log that is being written has no holes: a transaction ends only at its marker.
        let (first, last) = offsets.into_inner();
        self.pass_loss(first);
        let mut aborted = None;
        self.apply(batch, None, &mut |ending| {
            aborted = (ending.fate == Fate::Aborted).then_some(ending.transaction);
        })?;
        self.pass_loss(last.saturating_add(1));
        let stable = self.transactions.first_unstable_offset().unwrap_or(last.saturating_add(1));
        Ok(aborted
            .map(|it| TransactionEntry::new(it.producer_id(), it.first_offset(), last, stable)))
    }

    /// Advances to `offset`, recording any skipped offsets as a gap.
    #[inline]
    pub(crate) fn skip_to(&mut self, offset: i64) {
        if offset > self.next_offset {
            let first = core::mem::replace(&mut self.next_offset, offset);
            let gap = Hole { first, last: offset - 1, fault: None, are_aborts_known: false };
            self.transactions.add_hole(gap);
        }
    }

    /// Advances to `offset` without recording a gap, as for a hole that `transactions` already has.
    pub(crate) fn pass_loss(&mut self, offset: i64) {
        self.next_offset = self.next_offset.max(offset);
    }

    pub(crate) fn producer_count(&self) -> usize {
        self.producers.as_ref().map_or(0, |producers| producers.iter().len())
    }

    /// Returns the producers as a snapshot lists them.
    pub(crate) fn producer_entries(&self) -> impl Iterator<Item = ProducerEntry> {
        self.producers.iter().flat_map(Producers::iter).map(|entry| {
            entry.with_transaction(self.transactions.first_offset_of(entry.producer_id))
        })
    }

    /// Returns the bytes of a `.snapshot` file for the next offset.
    pub(crate) fn snapshot(&self) -> Vec<u8> {
        let mut bytes = alloc::vec![0; snapshot_size(self.producer_count())];
        // The buffer has exactly the size needed, so this cannot fail.
        let _ = write_snapshot(self.producer_entries(), &mut bytes);
        bytes
    }
}
