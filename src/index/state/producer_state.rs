use alloc::vec::Vec;
use core::convert::Infallible;

use super::ledger::Ledger;
use crate::index::{ProducerEntry, TransactionEntry};
use crate::{Batch, DecodeError};

/// Tracks a partition's producers, to compute the entries of its transaction indexes and its
/// snapshots. Needs the `alloc` feature.
///
/// It does not check sequence numbers or epochs.
///
/// ```
/// use kafka_records::Batches;
/// use kafka_records::index::{ProducerSnapshot, ProducerState};
///
/// # let path = "testdata/broker/logs/orders-0/00000000000000000000";
/// # let read = |extension| std::fs::read(format!("{path}.{extension}"));
/// # let log = read("log")?;
/// let (mut state, mut transaction_index) = (ProducerState::new(), Vec::new());
/// for batch in Batches::new(&log) {
///     if let Some(aborted) = state.append(&batch?)? {
///         transaction_index.extend(aborted.to_bytes());
///     }
/// }
/// assert_eq!(transaction_index, read("txnindex")?);
///
/// // After a restart, go on from the snapshot.
/// let snapshot = ProducerSnapshot::parse(state.to_snapshot())?;
/// let restored: ProducerState = snapshot.entries().collect();
/// assert!(restored.entries().eq(state.entries()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ProducerState {
    ledger: Ledger<Infallible>,
}

impl ProducerState {
    /// Creates the state of an empty partition.
    pub fn new() -> Self {
        Self { ledger: Ledger::with_producers() }
    }

    /// Applies the partition's next batch. If the batch aborts a transaction, returns the entry for
    /// the `.txnindex` of the batch's segment.
    ///
    /// A marker that cannot be decoded is an error, and changes no producer.
    pub fn append(&mut self, batch: &Batch<'_>) -> Result<Option<TransactionEntry>, DecodeError> {
        let last = batch.last_offset();
        self.ledger.append(batch, batch.base_offset().unwrap_or(last)..=last)
    }

    /// Returns every producer, in order of id. Producers never expire: to drop some, filter the
    /// entries and collect them into a new state.
    pub fn entries(&self) -> impl Iterator<Item = ProducerEntry> {
        self.ledger.producer_entries()
    }

    /// Returns the bytes of the `.snapshot` file that is named for the offset after the last batch.
    pub fn to_snapshot(&self) -> Vec<u8> {
        self.ledger.snapshot()
    }
}

impl Default for ProducerState {
    fn default() -> Self {
        Self::new()
    }
}

/// Restores the state from a snapshot's entries.
impl FromIterator<ProducerEntry> for ProducerState {
    fn from_iter<I: IntoIterator<Item = ProducerEntry>>(entries: I) -> Self {
        Self { ledger: Ledger::restored(entries) }
    }
}
