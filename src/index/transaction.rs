use zerocopy::big_endian::{I16, I64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{Entries, Slot, slots};

/// A `.txnindex` file: the aborted transactions whose markers lie in one segment.
///
/// A transaction may have begun in an earlier segment. A segment with no abort has no such file.
///
/// ```
/// use kafka_records::index::TransactionIndex;
///
/// let mut bytes = vec![0, 0]; // version
/// for field in [7_i64, 120, 135, 136] {
///     bytes.extend(field.to_be_bytes());
/// }
/// let index = TransactionIndex::new(bytes);
/// let aborted = index.entries().next().unwrap();
/// assert_eq!(aborted.producer_id(), 7);
/// assert_eq!((aborted.first_offset(), aborted.last_offset()), (120, 135));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TransactionIndex<B> {
    bytes: B,
}

impl<B: AsRef<[u8]>> TransactionIndex<B> {
    /// Wraps the bytes of a file. A partial last entry is ignored, as Kafka ignores it.
    pub const fn new(bytes: B) -> Self {
        Self { bytes }
    }

    /// Returns the entries, in the order of their markers.
    pub fn entries(&self) -> Entries<'_, TransactionEntry> {
        Entries::new(slots::<TransactionEntry>(self.bytes.as_ref(), usize::MAX), 0)
    }
}

/// An entry of a [`TransactionIndex`]: one aborted transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TransactionEntry {
    version: i16,
    producer_id: i64,
    first_offset: i64,
    last_offset: i64,
    last_stable_offset: i64,
}

impl TransactionEntry {
    /// Creates an entry of version 0. With `alloc`, `ProducerState` creates entries from batches.
    pub const fn new(
        producer_id: i64,
        first_offset: i64,
        last_offset: i64,
        last_stable_offset: i64,
    ) -> Self {
        Self { version: 0, producer_id, first_offset, last_offset, last_stable_offset }
    }

    /// Encodes the entry for a `.txnindex` file.
    ///
    /// ```
    /// use kafka_records::index::{TransactionEntry, TransactionIndex};
    ///
    /// let aborted = TransactionEntry::new(7, 120, 135, 136);
    /// assert!(TransactionIndex::new(aborted.to_bytes()).entries().eq([aborted]));
    /// ```
    pub fn to_bytes(&self) -> [u8; 34] {
        zerocopy::transmute!(Layout {
            version: self.version.into(),
            producer_id: self.producer_id.into(),
            first_offset: self.first_offset.into(),
            last_offset: self.last_offset.into(),
            last_stable_offset: self.last_stable_offset.into(),
        })
    }

    /// Returns the version of the entry's layout. Kafka writes 0.
    pub const fn version(&self) -> i16 {
        self.version
    }

    /// Returns the id of the transaction's producer.
    pub const fn producer_id(&self) -> i64 {
        self.producer_id
    }

    /// Returns the base offset of the transaction's first batch.
    pub const fn first_offset(&self) -> i64 {
        self.first_offset
    }

    /// Returns the offset of the abort marker.
    pub const fn last_offset(&self) -> i64 {
        self.last_offset
    }

    /// Returns the offset below which every transaction had ended once the marker was written.
    pub const fn last_stable_offset(&self) -> i64 {
        self.last_stable_offset
    }
}

#[cfg(feature = "alloc")]
impl From<TransactionEntry> for crate::AbortedTransaction {
    fn from(entry: TransactionEntry) -> Self {
        Self::new(entry.producer_id, entry.first_offset)
    }
}

#[derive(Clone, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
#[allow(unreachable_pub)]
pub struct Layout {
    version: I16,
    producer_id: I64,
    first_offset: I64,
    last_offset: I64,
    last_stable_offset: I64,
}

impl Slot for TransactionEntry {
    type Layout = Layout;

    fn decode(stored: &Layout, _: i64) -> Self {
        Self {
            version: stored.version.get(),
            producer_id: stored.producer_id.get(),
            first_offset: stored.first_offset.get(),
            last_offset: stored.last_offset.get(),
            last_stable_offset: stored.last_stable_offset.get(),
        }
    }
}
