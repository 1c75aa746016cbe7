//! Keeping track of which transactions are open.

use alloc::collections::{BTreeMap, BTreeSet};

use crate::{Batch, ControlType, Decompressor};

/// A transaction that has data in the log and no marker yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpenTransaction {
    // First, so that the derived order is that of the log.
    pub(super) first_offset: i64,
    pub(super) producer_id: i64,
    pub(super) producer_epoch: i16,
}

impl OpenTransaction {
    /// The producer.
    pub const fn producer_id(&self) -> i64 {
        self.producer_id
    }

    /// The producer's epoch.
    pub const fn producer_epoch(&self) -> i16 {
        self.producer_epoch
    }

    /// The base offset of the transaction's first batch. A consumer that reads committed data gets
    /// no further than the lowest of these.
    pub const fn first_offset(&self) -> i64 {
        self.first_offset
    }
}

/// The open transactions, as of the last batch shown to it.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    by_producer: BTreeMap<i64, OpenTransaction>,
    by_offset: BTreeSet<OpenTransaction>,
}

/// What a marker did.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ending {
    pub(super) is_abort: bool,
    /// A marker may come with no data before it.
    pub(super) transaction: Option<OpenTransaction>,
}

impl Ending {
    pub(super) fn aborted(self) -> Option<OpenTransaction> {
        self.transaction.filter(|_| self.is_abort)
    }
}

impl Ledger {
    /// Takes note of a batch, and tells if it is a marker.
    #[inline]
    pub(super) fn observe(
        &mut self,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
    ) -> Option<Ending> {
        let producer_id = batch.producer_id();
        if !batch.is_transactional() || producer_id < 0 {
            return None;
        }
        if batch.is_control() {
            let is_abort = match batch.control_type(decompressor) {
                Ok(Some(ControlType::ABORT)) => true,
                Ok(Some(ControlType::COMMIT)) => false,
                _ => return None,
            };
            return Some(Ending { is_abort, transaction: self.close(producer_id) });
        }
        // The cleaner empties only batches of transactions that have ended.
        if let (Some(first_offset), Some(1..)) = (batch.base_offset(), batch.record_count()) {
            let producer_epoch = batch.producer_epoch();
            self.open(OpenTransaction { first_offset, producer_id, producer_epoch });
        }
        None
    }

    /// Does nothing if the producer has a transaction open already.
    pub(super) fn open(&mut self, transaction: OpenTransaction) {
        if *self.by_producer.entry(transaction.producer_id).or_insert(transaction) == transaction {
            self.by_offset.insert(transaction);
        }
    }

    pub(super) fn close(&mut self, producer_id: i64) -> Option<OpenTransaction> {
        let transaction = self.by_producer.remove(&producer_id)?;
        self.by_offset.take(&transaction)
    }

    /// Where the earliest open transaction began.
    pub(super) fn first_unstable_offset(&self) -> Option<i64> {
        self.by_offset.first().map(OpenTransaction::first_offset)
    }

    /// The earliest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = OpenTransaction> {
        self.by_offset.iter().copied()
    }
}
