//! Reading and writing the binary files next to a segment's `.log`.
//!
//! | File | View | Answers |
//! |---|---|---|
//! | `.index` | [`OffsetIndex`] | Where in the `.log` to start reading for an offset |
//! | `.timeindex` | [`TimeIndex`] | At which offset to start looking for a timestamp |
//! | `.txnindex` | [`TransactionIndex`] | Which transactions were aborted |
//! | `.snapshot` | [`ProducerSnapshot`] | What each producer last wrote, and whose transaction is open |
//!
//! Each view wraps any `AsRef<[u8]>`, borrowed or owned, and needs neither `std` nor an allocator.
//!
//! The three indexes have no checksum, so an entry may be wrong. Check it against the batch that it
//! points to, as [`OffsetEntry::is_confirmed_by`] does.
//!
//! To write the files, pass each batch of a segment to an [`Indexer`] and, with `alloc`, to a
//! `ProducerState`. An index file is the concatenated `to_bytes` of its entries. [`write_snapshot`]
//! encodes a snapshot. The caller does the I/O.

mod error;
mod indexer;
mod offset;
mod snapshot;
#[cfg(feature = "alloc")]
pub(crate) mod state;
mod time;
mod transaction;

use core::iter::FusedIterator;
use core::slice;

use zerocopy::FromBytes;

pub use error::IndexError;
pub use indexer::Indexer;
pub use offset::{OffsetEntry, OffsetIndex};
pub use snapshot::{ProducerEntry, ProducerSnapshot, SnapshotError, snapshot_size, write_snapshot};
#[cfg(feature = "alloc")]
pub use state::ProducerState;
pub use time::{TimeEntry, TimeIndex};
pub use transaction::{TransactionEntry, TransactionIndex};

pub(crate) use sealed::Slot;

mod sealed {
    use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

    /// An entry of fixed size in one of the files.
    pub trait Slot: Copy {
        /// The entry as it is stored.
        type Layout: FromBytes
            + IntoBytes
            + Immutable
            + KnownLayout
            + Unaligned
            + Clone
            + core::fmt::Debug
            + 'static;

        /// The stored size in bytes.
        const SIZE: usize = size_of::<Self::Layout>();

        /// Reads a stored entry of the segment that starts at `base_offset`.
        fn decode(stored: &Self::Layout, base_offset: i64) -> Self;
    }
}

/// The entries of an index or a snapshot, in file order. `E` is one of this module's entry types.
#[derive(Clone, Debug)]
#[must_use]
pub struct Entries<'a, E: Slot> {
    slots: slice::Iter<'a, E::Layout>,
    base_offset: i64,
}

impl<'a, E: Slot> Entries<'a, E> {
    fn new(slots: &'a [E::Layout], base_offset: i64) -> Self {
        Self { slots: slots.iter(), base_offset }
    }

    /// Returns the last entry for which `is_before` is true. It must be true for a prefix of the
    /// entries.
    fn last_where(mut self, is_before: impl Fn(E) -> bool) -> Option<E> {
        let slots = self.slots.as_slice();
        let count = slots.partition_point(|slot| is_before(E::decode(slot, self.base_offset)));
        self.nth(count.checked_sub(1)?)
    }

    /// Counts the leading entries for which `follows(entry, previous)` is true.
    fn rising_len(self, follows: impl Fn(E, Option<E>) -> bool) -> usize {
        let mut previous = None;
        self.take_while(|&entry| follows(entry, previous.replace(entry))).count()
    }
}

impl<E: Slot> Iterator for Entries<'_, E> {
    type Item = E;

    fn next(&mut self) -> Option<E> {
        self.nth(0)
    }

    fn nth(&mut self, n: usize) -> Option<E> {
        self.slots.nth(n).map(|slot| E::decode(slot, self.base_offset))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.slots.size_hint()
    }
}

impl<E: Slot> DoubleEndedIterator for Entries<'_, E> {
    fn next_back(&mut self) -> Option<E> {
        self.slots.next_back().map(|slot| E::decode(slot, self.base_offset))
    }
}

impl<E: Slot> ExactSizeIterator for Entries<'_, E> {}

impl<E: Slot> FusedIterator for Entries<'_, E> {}

/// Returns up to `limit` whole entries from the front of `bytes`.
fn slots<E: Slot>(bytes: &[u8], limit: usize) -> &[E::Layout] {
    let count = limit.min(bytes.len() / E::SIZE);
    <[E::Layout]>::ref_from_prefix_with_elems(bytes, count).map_or(&[], |(slots, _)| slots)
}
