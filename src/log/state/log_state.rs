use core::ops::RangeInclusive;

use super::{Cause, Ending, OpenTransaction};
use crate::index::TransactionEntry;
use crate::index::state::ledger::Ledger;
use crate::log::files::LeaderEpochs;
use crate::{Batch, DecodeError, Marker};

/// The next offset, leader epochs and open transactions that follow from a log's batches.
///
/// It uses only the batches that are passed to it, in order. [`Partition::open_transactions`] also
/// reads the producer snapshots, and handles damage.
///
/// ```
/// use kafka_records::log::{LogState, Partition, ReadOptions};
///
/// let mut reader = Partition::open("testdata/corpus/partitions/orders-0")?.reader(ReadOptions::new());
/// let mut state = LogState::new();
/// while let Some(entry) = reader.next_batch()? {
///     state.observe(&entry.batch());
/// }
/// assert_eq!(state.next_offset(), 557);
/// assert_eq!(state.open_transactions().next().unwrap().first_offset(), 546);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
///
/// [`Partition::open_transactions`]: crate::log::Partition::open_transactions
#[derive(Debug, Default)]
pub struct LogState {
    pub(crate) epochs: LeaderEpochs,
    pub(crate) ledger: Ledger<Cause>,
}

impl LogState {
    /// Creates the state of an empty log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates a state that also tracks producers, so that it can write producer snapshots.
    pub(crate) fn with_producers() -> Self {
        Self { ledger: Ledger::with_producers(), ..Self::default() }
    }

    /// Returns the offset after the last batch.
    pub fn next_offset(&self) -> i64 {
        self.ledger.next_offset()
    }

    /// Returns the first offset of each leader epoch.
    pub fn leader_epochs(&self) -> &LeaderEpochs {
        &self.epochs
    }

    /// Returns the transactions that have no marker yet, earliest first.
    pub fn open_transactions(&self) -> impl Iterator<Item = OpenTransaction> {
        self.ledger.transactions.iter()
    }

    /// Updates the state with the next batch. A marker that cannot be decoded ends no transaction.
    #[inline]
    pub fn observe(&mut self, batch: &Batch<'_>) {
        let _ = self.apply(batch, None, &mut |_| {});
    }

    /// See [`Ledger::apply`].
    #[inline]
    pub(crate) fn apply(
        &mut self,
        batch: &Batch<'_>,
        since: Option<i64>,
        ended: &mut impl FnMut(Ending),
    ) -> Result<Option<Marker>, DecodeError> {
        let first = batch.base_offset().unwrap_or(self.next_offset());
        self.epochs.observe(batch.partition_leader_epoch(), first);
        self.ledger.apply(batch, since, ended)
    }

    /// See [`Ledger::append`].
    pub(crate) fn append(
        &mut self,
        batch: &Batch<'_>,
        offsets: RangeInclusive<i64>,
    ) -> Result<Option<TransactionEntry>, DecodeError> {
        self.epochs.observe(batch.partition_leader_epoch(), *offsets.start());
        self.ledger.append(batch, offsets)
    }
}
