use zerocopy::big_endian::{I32, I64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::error::relative_offset;
use super::{Entries, IndexError, Slot, slots};

/// A `.timeindex` file: a sparse record of how the segment's largest timestamp grew.
///
/// ```
/// use kafka_records::index::TimeIndex;
///
/// let bytes = [
///     0, 0, 0, 0, 0, 0, 0x13, 0x88, 0, 0, 0, 40, // time 5000 at base + 40
///     0, 0, 0, 0, 0, 0, 0x17, 0x70, 0, 0, 0, 85, // time 6000 at base + 85
/// ];
/// let index = TimeIndex::new(1000, &bytes);
/// assert_eq!(index.lookup(5500).map(|entry| entry.offset()), Some(1040));
/// assert_eq!(index.lookup(4999), None); // search from the base offset
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TimeIndex<B> {
    bytes: B,
    base_offset: i64,
    len: usize,
}

impl<B: AsRef<[u8]>> TimeIndex<B> {
    /// Wraps a segment's index. `base_offset` is the number in its file name.
    ///
    /// The file stores no count, and a broker preallocates it. So the entries end at the first slot
    /// that does not rise. A first slot of zeros is an entry only if another entry follows.
    pub fn new(base_offset: i64, bytes: B) -> Self {
        let mut index = Self { bytes, base_offset, len: 0 };
        index.len = index.slots().rising_len(|entry, previous| match previous {
            Some(previous) => {
                entry.timestamp > previous.timestamp && entry.offset >= previous.offset
            }
            None => entry.timestamp >= 0 && entry.offset >= base_offset,
        });
        if index.entries().eq([TimeEntry { timestamp: 0, offset: base_offset }]) {
            index.len = 0;
        }
        index
    }

    /// Returns the entries in use. In a closed segment, the last one has the largest timestamp.
    pub fn entries(&self) -> Entries<'_, TimeEntry> {
        Entries::new(slots::<TimeEntry>(self.bytes.as_ref(), self.len), self.base_offset)
    }

    /// Returns every whole slot in the file, including preallocated and stale ones.
    pub fn slots(&self) -> Entries<'_, TimeEntry> {
        Entries::new(slots::<TimeEntry>(self.bytes.as_ref(), usize::MAX), self.base_offset)
    }

    /// Returns the last entry at or below `timestamp`. The first record at or after that time is in
    /// the batch that contains the entry's offset, or in a later batch. If there is no entry, the
    /// record may be anywhere.
    pub fn lookup(&self, timestamp: i64) -> Option<TimeEntry> {
        self.entries().last_where(|entry| entry.timestamp <= timestamp)
    }
}

/// An entry of a [`TimeIndex`]: the batch that contains this offset was the first in the segment to
/// reach this timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimeEntry {
    timestamp: i64,
    offset: i64,
}

impl TimeEntry {
    /// Creates an entry from an absolute offset. An [`Indexer`](super::Indexer) creates the same
    /// entries as Kafka.
    pub const fn new(timestamp: i64, offset: i64) -> Self {
        Self { timestamp, offset }
    }

    /// Encodes the entry for the index of the segment at `base_offset`.
    ///
    /// ```
    /// let entry = kafka_records::index::TimeEntry::new(5000, 1040);
    /// assert_eq!(entry.to_bytes(1000), Ok([0, 0, 0, 0, 0, 0, 0x13, 0x88, 0, 0, 0, 40]));
    /// ```
    pub fn to_bytes(&self, base_offset: i64) -> Result<[u8; 12], IndexError> {
        Ok(zerocopy::transmute!(Layout {
            timestamp: self.timestamp.into(),
            relative_offset: relative_offset(self.offset, base_offset)?.into(),
        }))
    }

    /// Returns the timestamp, in milliseconds since the Unix epoch.
    pub const fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// Returns the absolute offset: the last of the batch, or the record's own if a leader up to
    /// Kafka 3.7 wrote the entry.
    pub const fn offset(&self) -> i64 {
        self.offset
    }
}

#[derive(Clone, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
#[allow(unreachable_pub)]
pub struct Layout {
    timestamp: I64,
    relative_offset: I32,
}

impl Slot for TimeEntry {
    type Layout = Layout;

    fn decode(stored: &Layout, base_offset: i64) -> Self {
        Self {
            timestamp: stored.timestamp.get(),
            offset: base_offset.wrapping_add(stored.relative_offset.get().into()),
        }
    }
}
