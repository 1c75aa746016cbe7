use core::fmt;

use zerocopy::big_endian::{I16, I32, I64, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{Entries, IndexError, Slot, slots};
use crate::NO_TIMESTAMP;
use crate::crc::crc32c;

const VERSION: i16 = 1;
const CRC_COVERS_FROM: usize = 6;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    version: I16,
    crc: U32,
    count: I32,
}

/// A `.snapshot` file: the state of every known producer, just before the offset in its name.
///
/// ```
/// use kafka_records::index::ProducerSnapshot;
///
/// // Version 1, a checksum, and no producer.
/// let snapshot = ProducerSnapshot::parse([0, 1, 0x48, 0x67, 0x4b, 0xc7, 0, 0, 0, 0])?;
/// assert_eq!(snapshot.entries().len(), 0);
/// # Ok::<(), kafka_records::index::SnapshotError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ProducerSnapshot<B> {
    bytes: B,
    len: usize,
}

impl<B: AsRef<[u8]>> ProducerSnapshot<B> {
    /// Checks the length, version and checksum of a whole file.
    pub fn parse(bytes: B) -> Result<Self, SnapshotError> {
        let file = bytes.as_ref();
        let (header, body) =
            Header::read_from_prefix(file).map_err(|_| SnapshotError::BadLength)?;
        let len = usize::try_from(header.count.get())
            .ok()
            .filter(|&len| len <= body.len() / ProducerEntry::SIZE)
            .ok_or(SnapshotError::BadLength)?;
        if header.version.get() != VERSION {
            return Err(SnapshotError::BadVersion { version: header.version.get() });
        }
        let stored = header.crc.get();
        let computed = crc32c(file.get(CRC_COVERS_FROM..).unwrap_or_default());
        if stored != computed {
            return Err(SnapshotError::CrcMismatch { stored, computed });
        }
        Ok(Self { bytes, len })
    }

    /// Returns one entry for each producer, in no particular order.
    pub fn entries(&self) -> Entries<'_, ProducerEntry> {
        let body = self.bytes.as_ref().get(size_of::<Header>()..).unwrap_or_default();
        Entries::new(slots::<ProducerEntry>(body, self.len), 0)
    }
}

/// Why bytes are not a [`ProducerSnapshot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SnapshotError {
    /// The file is too short for its header, or for the entries that the header counts.
    BadLength,
    /// The version is not 1.
    #[non_exhaustive]
    BadVersion {
        /// The version in the file.
        version: i16,
    },
    /// The checksum does not match.
    #[non_exhaustive]
    CrcMismatch {
        /// The checksum in the file.
        stored: u32,
        /// The checksum of its bytes.
        computed: u32,
    },
}

impl fmt::Display for SnapshotError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadLength => f.write_str("the producer snapshot ends before its last entry"),
            Self::BadVersion { version } => {
                write!(f, "unknown producer snapshot version {version}")
            }
            Self::CrcMismatch { stored, computed } => {
                write!(
                    f,
                    "the producer snapshot stores CRC {stored}, but its bytes give {computed}"
                )
            }
        }
    }
}

impl core::error::Error for SnapshotError {}

/// An entry of a [`ProducerSnapshot`]: one producer and its latest batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProducerEntry {
    pub(crate) producer_id: i64,
    pub(crate) producer_epoch: i16,
    pub(crate) last_sequence: i32,
    pub(crate) last_offset: i64,
    pub(crate) offset_delta: i32,
    pub(crate) timestamp: i64,
    pub(crate) coordinator_epoch: i32,
    pub(crate) transaction_first_offset: i64,
}

impl ProducerEntry {
    /// Creates the entry of a producer that has written nothing. [`write_snapshot`] has an example.
    pub const fn new(producer_id: i64, producer_epoch: i16) -> Self {
        Self {
            producer_id,
            producer_epoch,
            last_sequence: -1,
            last_offset: -1,
            offset_delta: 0,
            timestamp: NO_TIMESTAMP,
            coordinator_epoch: -1,
            transaction_first_offset: -1,
        }
    }

    /// Sets the producer's latest batch, by these three fields of its header.
    #[must_use]
    pub const fn with_batch(
        self,
        last_sequence: i32,
        last_offset: i64,
        last_offset_delta: i32,
    ) -> Self {
        Self { last_sequence, last_offset, offset_delta: last_offset_delta, ..self }
    }

    /// Sets the [`timestamp`](Self::timestamp).
    #[must_use]
    pub const fn with_timestamp(self, timestamp: i64) -> Self {
        Self { timestamp, ..self }
    }

    /// Sets the [`coordinator_epoch`](Self::coordinator_epoch).
    #[must_use]
    pub const fn with_coordinator_epoch(self, coordinator_epoch: i32) -> Self {
        Self { coordinator_epoch, ..self }
    }

    /// Sets the first offset of the producer's open transaction, or `None` if it has none.
    #[must_use]
    pub const fn with_transaction(self, first_offset: Option<i64>) -> Self {
        let transaction_first_offset = if let Some(offset) = first_offset { offset } else { -1 };
        Self { transaction_first_offset, ..self }
    }

    /// Returns the producer's id.
    pub const fn producer_id(&self) -> i64 {
        self.producer_id
    }

    /// Returns the producer's epoch.
    pub const fn producer_epoch(&self) -> i16 {
        self.producer_epoch
    }

    /// Returns the sequence number of the first record of the latest batch.
    pub const fn base_sequence(&self) -> i32 {
        self.last_sequence.wrapping_sub(self.offset_delta) & i32::MAX
    }

    /// Returns the sequence number of the last record of the latest batch.
    pub const fn last_sequence(&self) -> i32 {
        self.last_sequence
    }

    /// Returns the last offset of the latest batch, or `None` if the producer has no batch, in
    /// which case the sequence numbers mean nothing.
    pub fn last_offset(&self) -> Option<i64> {
        (self.last_offset >= 0).then_some(self.last_offset)
    }

    /// Returns the last offset of the latest batch minus its first offset.
    pub const fn last_offset_delta(&self) -> i32 {
        self.offset_delta
    }

    /// Returns the timestamp of the producer's latest batch or marker.
    pub const fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// Returns the epoch of the coordinator that wrote the producer's latest marker, or -1.
    pub const fn coordinator_epoch(&self) -> i32 {
        self.coordinator_epoch
    }

    /// Returns where the producer's open transaction began, if it has one.
    pub fn transaction_first_offset(&self) -> Option<i64> {
        (self.transaction_first_offset >= 0).then_some(self.transaction_first_offset)
    }

    fn to_layout(self) -> Layout {
        Layout {
            producer_id: self.producer_id.into(),
            producer_epoch: self.producer_epoch.into(),
            last_sequence: self.last_sequence.into(),
            last_offset: self.last_offset.into(),
            offset_delta: self.offset_delta.into(),
            timestamp: self.timestamp.into(),
            coordinator_epoch: self.coordinator_epoch.into(),
            transaction_first_offset: self.transaction_first_offset.into(),
        }
    }
}

/// Returns the size of a `.snapshot` file with this many producers.
pub const fn snapshot_size(producers: usize) -> usize {
    producers.saturating_mul(ProducerEntry::SIZE).saturating_add(size_of::<Header>())
}

/// Writes a `.snapshot` file to the start of `buffer`, and returns its bytes.
///
/// ```
/// use kafka_records::index::{ProducerEntry, ProducerSnapshot, snapshot_size, write_snapshot};
///
/// let producer = ProducerEntry::new(4001, 0).with_batch(9, 129, 2).with_timestamp(5000);
/// let mut buffer = [0; snapshot_size(8)];
/// let file = write_snapshot([producer], &mut buffer)?;
/// assert!(ProducerSnapshot::parse(file)?.entries().eq([producer]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_snapshot(
    entries: impl IntoIterator<Item = ProducerEntry>,
    buffer: &mut [u8],
) -> Result<&[u8], IndexError> {
    let mut count = 0_usize;
    for entry in entries {
        // Entries that do not fit are still counted, so that the error has the size needed.
        let slot = buffer.get_mut(snapshot_size(count)..).unwrap_or_default();
        let _ = entry.to_layout().write_to_prefix(slot);
        count = count.saturating_add(1);
    }
    let needed = snapshot_size(count);
    let file = buffer.get_mut(..needed).ok_or(IndexError::BufferTooSmall { needed })?;
    let count = i32::try_from(count).or(Err(IndexError::TooManyProducers))?;
    // The file has room for at least a header, so neither write can fail.
    let mut header = Header { version: VERSION.into(), crc: U32::ZERO, count: count.into() };
    let _ = header.write_to_prefix(file);
    header.crc.set(crc32c(file.get(CRC_COVERS_FROM..).unwrap_or_default()));
    let _ = header.write_to_prefix(file);
    Ok(file)
}

#[derive(Clone, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
#[allow(unreachable_pub)]
pub struct Layout {
    producer_id: I64,
    producer_epoch: I16,
    last_sequence: I32,
    last_offset: I64,
    offset_delta: I32,
    timestamp: I64,
    coordinator_epoch: I32,
    transaction_first_offset: I64,
}

impl Slot for ProducerEntry {
    type Layout = Layout;

    fn decode(stored: &Layout, _: i64) -> Self {
        Self {
            producer_id: stored.producer_id.get(),
            producer_epoch: stored.producer_epoch.get(),
            last_sequence: stored.last_sequence.get(),
            last_offset: stored.last_offset.get(),
            offset_delta: stored.offset_delta.get(),
            timestamp: stored.timestamp.get(),
            coordinator_epoch: stored.coordinator_epoch.get(),
            transaction_first_offset: stored.transaction_first_offset.get(),
        }
    }
}
