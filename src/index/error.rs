//! Errors for values that the index and snapshot formats cannot store.

use core::fmt;

/// Why an index entry or a snapshot cannot be written.
///
/// ```
/// use kafka_records::index::{IndexError, write_snapshot};
///
/// let error = write_snapshot([], &mut [0; 4]).unwrap_err();
/// assert!(matches!(error, IndexError::BufferTooSmall { needed: 10, .. }));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IndexError {
    /// The offset lies below the segment's base offset, or more than 2^31 - 1 above it.
    #[non_exhaustive]
    OffsetOutOfRange {
        /// The absolute offset.
        offset: i64,
    },
    /// The segment would exceed 2^31 - 1 bytes.
    SegmentFull,
    /// The snapshot does not fit the buffer.
    #[non_exhaustive]
    BufferTooSmall {
        /// The size of the snapshot, in bytes.
        needed: usize,
    },
    /// There are more than the 2^31 - 1 producers that a snapshot can list.
    TooManyProducers,
}

impl fmt::Display for IndexError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OffsetOutOfRange { offset } => {
                write!(
                    f,
                    "offset {offset} is below the segment's base offset or 2^31 or more above it"
                )
            }
            Self::SegmentFull => f.write_str("a segment must stay under 2 GiB"),
            Self::BufferTooSmall { needed } => {
                write!(f, "the producer snapshot needs a buffer of {needed} bytes")
            }
            Self::TooManyProducers => f.write_str("there are too many producers for one snapshot"),
        }
    }
}

impl core::error::Error for IndexError {}

pub(super) fn relative_offset(offset: i64, base_offset: i64) -> Result<i32, IndexError> {
    let relative = offset.checked_sub(base_offset).and_then(|it| i32::try_from(it).ok());
    relative.filter(|&it| it >= 0).ok_or(IndexError::OffsetOutOfRange { offset })
}

/// Checks that a position fits in Java's `int`.
pub(super) fn segment_position(position: u64) -> Result<u32, IndexError> {
    i32::try_from(position).map(i32::cast_unsigned).or(Err(IndexError::SegmentFull))
}
