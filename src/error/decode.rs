use core::fmt;
use core::ops::Range;

use crate::Codec;

/// An error in reading a batch: where it is, and why.
///
/// ```
/// use kafka_records::{Batch, BatchBuilder, BatchOptions, DecodeErrorKind, NewRecord};
///
/// let mut builder = BatchBuilder::new([0; 69], BatchOptions::new().base_offset(40));
/// builder.push(NewRecord::new(0).value(b"v"))?;
/// builder.finish()?;
/// let mut bytes = builder.into_inner();
/// bytes[67] ^= 1;
///
/// let error = Batch::parse(&bytes).unwrap_err();
/// assert!(matches!(error.kind(), DecodeErrorKind::CrcMismatch { .. }));
/// assert_eq!((error.batch_range(), error.last_offset()), (Some(0..69), Some(40)));
/// assert!(error.is_damage());
/// # Ok::<(), kafka_records::EncodeError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DecodeError {
    kind: DecodeErrorKind,
    location: Location,
    record_index: Option<u32>,
}

/// The position and offsets of a batch, for error messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) position: u64,
    /// Zero until the framing has been checked. The offsets are then meaningless.
    pub(crate) size: u32,
    pub(crate) base_offset: Option<i64>,
    pub(crate) last_offset: i64,
}

impl Location {
    pub(crate) const fn unframed(position: u64) -> Self {
        Self { position, size: 0, base_offset: None, last_offset: 0 }
    }

    #[inline]
    pub(crate) const fn error(self, kind: DecodeErrorKind) -> DecodeError {
        DecodeError { kind, location: self, record_index: None }
    }

    #[inline]
    pub(crate) const fn record_error(self, index: u32, kind: DecodeErrorKind) -> DecodeError {
        DecodeError { kind, location: self, record_index: Some(index) }
    }
}

impl DecodeError {
    /// Returns why the bytes cannot be read.
    pub const fn kind(&self) -> DecodeErrorKind {
        self.kind
    }

    /// Returns the byte position at which the faulty batch starts.
    ///
    /// It counts from the start of the input, or from [`Batches::starting_at`].
    ///
    /// [`Batches::starting_at`]: crate::Batches::starting_at
    pub const fn position(&self) -> u64 {
        self.location.position
    }

    /// Returns the byte range of the faulty batch, or `None` if its framing is invalid.
    ///
    /// Reading can continue from the end of the range. The CRC does not cover the length field, so
    /// after a CRC mismatch that end may be wrong too.
    pub fn batch_range(&self) -> Option<Range<u64>> {
        let Location { position, size, .. } = self.location;
        (size != 0).then(|| position..position.saturating_add(size.into()))
    }

    /// Returns the first offset that the faulty batch claims, where known.
    pub const fn base_offset(&self) -> Option<i64> {
        self.location.base_offset
    }

    /// Returns the last offset that the faulty batch claims, where known.
    pub fn last_offset(&self) -> Option<i64> {
        (self.location.size != 0).then_some(self.location.last_offset)
    }

    /// Returns the index, from 0, of the faulty record in its batch.
    pub const fn record_index(&self) -> Option<u32> {
        self.record_index
    }

    /// Returns whether the bytes are corrupt, as opposed to unreadable by this build or with its
    /// limits.
    ///
    /// When this is false the data may well be valid, so a backup must not discard it.
    pub const fn is_damage(&self) -> bool {
        !matches!(
            self.kind,
            DecodeErrorKind::CodecDisabled { .. }
                | DecodeErrorKind::PayloadTooLarge { .. }
                | DecodeErrorKind::OutOfMemory
                | DecodeErrorKind::LegacyFormat
                | DecodeErrorKind::Compressed { .. }
                | DecodeErrorKind::NeedsHeap { .. }
                | DecodeErrorKind::BufferTooSmall { .. }
        )
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at position {}", self.position())?;
        match (self.base_offset(), self.last_offset()) {
            (Some(base), Some(last)) if base == last => write!(f, ", offset {last}")?,
            (Some(base), Some(last)) => write!(f, ", offsets {base} to {last}")?,
            (None, Some(last)) => write!(f, ", offsets up to {last}")?,
            (_, None) => {}
        }
        if let Some(index) = self.record_index {
            write!(f, ", record {index}")?;
        }
        write!(f, ": {}", self.kind)
    }
}

impl core::error::Error for DecodeError {}

#[cfg(feature = "std")]
impl From<DecodeError> for std::io::Error {
    fn from(error: DecodeError) -> Self {
        use std::io::ErrorKind;
        let kind = match error.kind {
            DecodeErrorKind::Truncated { .. } => ErrorKind::UnexpectedEof,
            DecodeErrorKind::CodecDisabled { .. } => ErrorKind::Unsupported,
            DecodeErrorKind::OutOfMemory => ErrorKind::OutOfMemory,
            _ => ErrorKind::InvalidData,
        };
        Self::new(kind, error)
    }
}

/// The cause of a [`DecodeError`]. Variants and their fields may be added, so match with `..`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DecodeErrorKind {
    /// The input ends inside a batch or a varint.
    #[non_exhaustive]
    Truncated {
        /// The least number of missing bytes. It is exact once a batch's length field is there.
        needed: usize,
    },
    /// A varint is longer than 5 bytes, or 10 for a 64-bit one.
    VarintTooLong,
    /// No batch can have this length.
    #[non_exhaustive]
    BadLength {
        /// The length field.
        length: i32,
    },
    /// The magic byte is not 0, 1 or 2.
    #[non_exhaustive]
    BadMagic {
        /// The magic byte.
        magic: i8,
    },
    /// The checksum does not match the bytes.
    #[non_exhaustive]
    CrcMismatch {
        /// The checksum in the header.
        stored: u32,
        /// The checksum of the bytes.
        computed: u32,
    },
    /// The attributes name a codec that the batch's format does not have.
    #[non_exhaustive]
    BadCodec {
        /// The codec named.
        codec: Codec,
    },
    /// The batch's codec is not compiled in. Not damage.
    #[non_exhaustive]
    CodecDisabled {
        /// The codec. Its feature has the same name.
        codec: Codec,
    },
    /// The records do not decompress.
    #[non_exhaustive]
    BadCompression {
        /// The batch's codec.
        codec: Codec,
    },
    /// The records decompress past [`Decompressor::limit`](crate::Decompressor::limit). Not damage.
    #[non_exhaustive]
    PayloadTooLarge {
        /// The limit, in bytes.
        limit: usize,
    },
    /// There is no memory to decompress the records in. Not damage.
    OutOfMemory,
    /// The record count is negative.
    #[non_exhaustive]
    NegativeCount {
        /// The count in the header.
        count: i32,
    },
    /// The batch contains fewer records than its header counts.
    #[non_exhaustive]
    MissingRecords {
        /// The count in the header.
        count: u32,
    },
    /// Bytes follow the last record that the header counts.
    #[non_exhaustive]
    TrailingBytes {
        /// The count in the header.
        count: u32,
    },
    /// A field of a record is malformed, or runs past the record's end.
    #[non_exhaustive]
    BadRecord {
        /// The first field that cannot be read.
        field: RecordField,
    },
    /// The key of a control record, or the value of a marker, is malformed.
    BadControlRecord,
    /// A compressed legacy message contains no message.
    EmptyWrapper,
    /// A compressed legacy message contains a compressed message.
    NestedWrapper,
    /// A compressed legacy message has an offset below that of its last inner message.
    BadWrapperOffset,
    /// The call needs magic 2, and the batch has magic 0 or 1. Not damage.
    LegacyFormat,
    /// A [`PushDecoder`](crate::PushDecoder) found a compressed batch. Not damage.
    #[non_exhaustive]
    Compressed {
        /// The batch's codec.
        codec: Codec,
    },
    /// The batch's codec needs a heap, and the call does not use one. Not damage.
    #[non_exhaustive]
    NeedsHeap {
        /// The batch's codec.
        codec: Codec,
    },
    /// The caller's buffer is too small: for one record in a [`PushDecoder`](crate::PushDecoder),
    /// or for all the records in [`Batch::payload_into`](crate::Batch::payload_into). Not damage.
    #[non_exhaustive]
    BufferTooSmall {
        /// The size of the buffer, in bytes.
        limit: usize,
    },
}

impl fmt::Display for DecodeErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Truncated { needed: 1 } => f.write_str("truncated: at least 1 byte is missing"),
            Self::Truncated { needed } => {
                write!(f, "truncated: at least {needed} bytes are missing")
            }
            Self::VarintTooLong => f.write_str("a varint is longer than its type allows"),
            Self::BadLength { length } => write!(f, "the length {length} is impossible"),
            Self::BadMagic { magic } => write!(f, "the magic byte is {magic}, not 0, 1 or 2"),
            Self::CrcMismatch { stored, computed } => {
                write!(f, "CRC mismatch: stored {stored}, computed {computed}")
            }
            Self::BadCodec { codec: Codec::ZSTD } => f.write_str("the zstd codec needs magic 2"),
            Self::BadCodec { codec } => write!(f, "unknown compression codec {}", codec.id()),
            Self::CodecDisabled { codec } => super::write_missing_feature(f, codec),
            Self::BadCompression { codec } => {
                write!(f, "the records do not decompress: corrupt or truncated {codec} data")
            }
            Self::PayloadTooLarge { limit } => write!(
                f,
                "the records inflate past the decompressed size limit of {limit} bytes \
                 (raise it with `Decompressor::with_limit`)"
            ),
            Self::OutOfMemory => f.write_str("out of memory while decompressing the records"),
            Self::NegativeCount { count } => write!(f, "the record count {count} is negative"),
            Self::MissingRecords { count } => {
                write!(f, "the record count is {count}, but the batch holds fewer records")
            }
            Self::TrailingBytes { count } => {
                write!(f, "the record count is {count}, but more bytes follow those records")
            }
            Self::BadRecord { field: RecordField::Length } => {
                f.write_str("the record's length does not fit its fields or its batch")
            }
            Self::BadRecord { field } => {
                write!(f, "the {field} is malformed or runs past the end of its record")
            }
            Self::BadControlRecord => f.write_str("the control record is malformed"),
            Self::EmptyWrapper => f.write_str("the compressed message holds no messages"),
            Self::NestedWrapper => f.write_str("a compressed message holds another one"),
            Self::BadWrapperOffset => {
                f.write_str("the compressed message's offset is below that of its last message")
            }
            Self::LegacyFormat => f.write_str("the batch has magic 0 or 1, and magic 2 is needed"),
            Self::Compressed { codec } => {
                write!(f, "the batch is compressed with {codec}, and cannot be decoded in pieces")
            }
            Self::NeedsHeap { codec } => write!(f, "{codec} needs a heap: use a `Decompressor`"),
            Self::BufferTooSmall { limit } => {
                write!(f, "the buffer of {limit} bytes is too small: use a larger one")
            }
        }
    }
}

/// A field of a record, as [`DecodeErrorKind::BadRecord`] names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RecordField {
    /// The length before the record.
    Length,
    /// The timestamp or its delta.
    Timestamp,
    /// The offset delta.
    Offset,
    /// The key.
    Key,
    /// The value.
    Value,
    /// The header count or one of the headers.
    Headers,
}

impl fmt::Display for RecordField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Length => "length",
            Self::Timestamp => "timestamp",
            Self::Offset => "offset delta",
            Self::Key => "key",
            Self::Value => "value",
            Self::Headers => "header list",
        })
    }
}
