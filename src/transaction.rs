//! Filtering batches like a consumer with `isolation.level=read_committed`.

use alloc::collections::{BTreeSet, BinaryHeap};
use core::cmp::Reverse;

use crate::{Batch, ControlType, DecodeError, Decompressor};

/// An aborted transaction, as a Fetch response lists it. Needs the `alloc` feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AbortedTransaction {
    // The first field, so that the derived `Ord` sorts by offset.
    first_offset: i64,
    producer_id: i64,
}

impl AbortedTransaction {
    /// Returns the transaction that this producer began at `first_offset`.
    pub const fn new(producer_id: i64, first_offset: i64) -> Self {
        Self { first_offset, producer_id }
    }

    /// Returns the transaction's producer.
    pub const fn producer_id(&self) -> i64 {
        self.producer_id
    }

    /// Returns the offset at which the transaction began.
    pub const fn first_offset(&self) -> i64 {
        self.first_offset
    }
}

/// Drops aborted transactions and control batches, as Kafka's consumer does. Needs the `alloc`
/// feature.
///
/// Create one for each Fetch response, and pass every batch to [`admit`](Self::admit) in order.
/// Open transactions need no handling, because a broker ends the response before the first one.
///
/// ```
/// use kafka_records::{AbortedTransaction, Batches, Decompressor, ReadCommitted};
/// # use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
/// # let mut fetched = Vec::new();
/// # for (offset, producer) in [(0, 7), (1, 8)] {
/// #     let options = BatchOptions::new().producer(producer, 0, 0).transactional(true);
/// #     let mut builder = BatchBuilder::new(&mut fetched, options);
/// #     builder.push(NewRecord::new(0).offset(offset))?;
/// #     builder.finish()?;
/// # }
///
/// let mut decompressor = Decompressor::new();
/// let mut filter = ReadCommitted::new([AbortedTransaction::new(7, 0)]);
/// let mut producers = Vec::new();
/// for batch in Batches::new(&fetched) {
///     let batch = batch?;
///     if filter.admit(&batch, &mut decompressor)? {
///         producers.push(batch.producer_id());
///     }
/// }
/// assert_eq!(producers, [8]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ReadCommitted {
    upcoming: BinaryHeap<Reverse<AbortedTransaction>>,
    /// The producers whose aborted transaction has begun and whose marker has not been seen yet.
    aborting: BTreeSet<i64>,
}

impl ReadCommitted {
    /// Creates a filter that drops these transactions, given in any order. [`Extend`] adds more.
    pub fn new(aborted: impl IntoIterator<Item = AbortedTransaction>) -> Self {
        let mut filter = Self::default();
        filter.extend(aborted);
        filter
    }

    /// Returns whether an application should see the records of `batch`, which must be the next
    /// batch in the log.
    pub fn admit(
        &mut self,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
    ) -> Result<bool, DecodeError> {
        let producer = batch.producer_id();
        if producer < 0 {
            return Ok(!batch.is_control());
        }
        while let Some(&Reverse(next)) = self.upcoming.peek()
            && next.first_offset <= batch.last_offset()
        {
            self.aborting.insert(next.producer_id);
            self.upcoming.pop();
        }
        if batch.control_type(decompressor)? == Some(ControlType::ABORT) {
            self.aborting.remove(&producer);
        }
        let is_aborted = batch.is_transactional() && self.aborting.contains(&producer);
        Ok(!batch.is_control() && !is_aborted)
    }
}

impl Extend<AbortedTransaction> for ReadCommitted {
    fn extend<I: IntoIterator<Item = AbortedTransaction>>(&mut self, aborted: I) {
        self.upcoming.extend(aborted.into_iter().map(Reverse));
    }
}
