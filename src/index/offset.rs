use zerocopy::big_endian::{I32, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::error::{relative_offset, segment_position};
use super::{Entries, IndexError, Slot, slots};
use crate::BatchHeader;

/// A `.index` file: a sparse map from offsets to byte positions in the segment's `.log`.
///
/// ```
/// use kafka_records::index::OffsetIndex;
///
/// let bytes = [
///     0, 0, 0, 40, 0, 0, 0x10, 0x20, // base + 40 at byte 4128
///     0, 0, 0, 85, 0, 0, 0x20, 0x70, // base + 85 at byte 8304
///     0, 0, 0, 0, 0, 0, 0, 0, // preallocated
/// ];
/// let index = OffsetIndex::new(1000, &bytes);
/// assert_eq!(index.entries().len(), 2);
/// assert_eq!(index.lookup(1060).map(|entry| entry.position()), Some(4128));
/// assert_eq!(index.lookup(1039), None); // read from the start
/// ```
#[derive(Clone, Copy, Debug)]
pub struct OffsetIndex<B> {
    bytes: B,
    base_offset: i64,
    len: usize,
}

impl<B: AsRef<[u8]>> OffsetIndex<B> {
    /// Wraps a segment's index. `base_offset` is the number in its file name.
    ///
    /// The file stores no count, and a broker preallocates it. So the entries end at the first
    /// slot that is zero or does not rise.
    pub fn new(base_offset: i64, bytes: B) -> Self {
        let mut index = Self { bytes, base_offset, len: 0 };
        index.len = index.slots().rising_len(|entry, previous| match previous {
            Some(previous) => entry.offset > previous.offset && entry.position > previous.position,
            None => entry.offset >= base_offset && entry.position > 0,
        });
        index
    }

    /// Returns the entries in use.
    pub fn entries(&self) -> Entries<'_, OffsetEntry> {
        Entries::new(slots::<OffsetEntry>(self.bytes.as_ref(), self.len), self.base_offset)
    }

    /// Returns every whole slot in the file, including preallocated and stale ones.
    pub fn slots(&self) -> Entries<'_, OffsetEntry> {
        Entries::new(slots::<OffsetEntry>(self.bytes.as_ref(), usize::MAX), self.base_offset)
    }

    /// Returns the last entry at or below `offset`. If there is none, read the `.log` from its
    /// start.
    pub fn lookup(&self, offset: i64) -> Option<OffsetEntry> {
        self.entries().last_where(|entry| entry.offset <= offset)
    }
}

/// An entry of an [`OffsetIndex`]: a batch starts at this position, and no batch before it
/// reaches this offset.
///
/// Nothing more is true of every writer. The offset may be the first or the last of that batch, or
/// the last of a later batch. That depends on the Kafka release, and on whether a leader, a
/// follower or the cleaner wrote the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OffsetEntry {
    offset: i64,
    position: u64,
}

impl OffsetEntry {
    /// Creates an entry from an absolute offset. An [`Indexer`](super::Indexer) creates the same
    /// entries as Kafka.
    pub const fn new(offset: i64, position: u64) -> Self {
        Self { offset, position }
    }

    /// Encodes the entry for the index of the segment at `base_offset`.
    ///
    /// ```
    /// let entry = kafka_records::index::OffsetEntry::new(1040, 4128);
    /// assert_eq!(entry.to_bytes(1000), Ok([0, 0, 0, 40, 0, 0, 0x10, 0x20]));
    /// assert!(entry.to_bytes(2000).is_err());
    /// ```
    pub fn to_bytes(&self, base_offset: i64) -> Result<[u8; 8], IndexError> {
        Ok(zerocopy::transmute!(Layout {
            relative_offset: relative_offset(self.offset, base_offset)?.into(),
            position: segment_position(self.position)?.into(),
        }))
    }

    /// Returns the absolute offset.
    pub const fn offset(&self) -> i64 {
        self.offset
    }

    /// Returns the byte position in the `.log`.
    pub const fn position(&self) -> u64 {
        self.position
    }

    /// Returns whether `found`, the header at this entry's position, proves that reading from there
    /// misses nothing at or after the entry's offset. If it does not, use an earlier entry, or
    /// position 0.
    pub fn is_confirmed_by(&self, found: &BatchHeader<'_>) -> bool {
        found.base_offset().unwrap_or(found.last_offset()) <= self.offset
    }
}

#[derive(Clone, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
#[allow(unreachable_pub)]
pub struct Layout {
    relative_offset: I32,
    position: U32,
}

impl Slot for OffsetEntry {
    type Layout = Layout;

    fn decode(stored: &Layout, base_offset: i64) -> Self {
        Self {
            offset: base_offset.wrapping_add(stored.relative_offset.get().into()),
            position: stored.position.get().into(),
        }
    }
}
