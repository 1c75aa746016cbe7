use core::fmt;

use crate::Codec;

/// An error in writing a record or a batch. The failed call leaves the builder unchanged.
///
/// ```
/// use kafka_records::{BatchBuilder, BatchOptions, EncodeErrorKind, NewRecord};
///
/// let mut builder = BatchBuilder::new([0; 80], BatchOptions::new());
/// let record = NewRecord::new(0).value(b"0123456789");
/// builder.push(record)?;
/// assert_eq!(builder.push(record).unwrap_err().kind(), EncodeErrorKind::Full);
/// # Ok::<(), kafka_records::EncodeError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncodeError {
    kind: EncodeErrorKind,
}

impl EncodeError {
    /// Returns why nothing was written.
    pub const fn kind(&self) -> EncodeErrorKind {
        self.kind
    }
}

impl From<EncodeErrorKind> for EncodeError {
    #[inline]
    fn from(kind: EncodeErrorKind) -> Self {
        Self { kind }
    }
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)
    }
}

impl core::error::Error for EncodeError {}

#[cfg(feature = "std")]
impl From<EncodeError> for std::io::Error {
    fn from(error: EncodeError) -> Self {
        Self::new(std::io::ErrorKind::InvalidInput, error)
    }
}

/// The cause of an [`EncodeError`]. Variants and their fields may be added, so match with `..`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EncodeErrorKind {
    /// The batch has no room for the record, which would fit in an empty batch. From
    /// [`Codec::compress_into`], it means that the output buffer is too small.
    Full,
    /// The record does not fit even in an empty batch, so a retry cannot succeed.
    #[non_exhaustive]
    RecordTooLarge {
        /// The size of a batch that contains this record alone, in bytes.
        needed: usize,
        /// The smaller of the sink's size and [`max_size`](crate::BatchOptions::max_size).
        limit: usize,
    },
    /// The batch is finished. Reset the builder before pushing more records.
    Finished,
    /// A record's offset is not above the previous one, or is outside the batch's range.
    #[non_exhaustive]
    BadOffset {
        /// The record's offset.
        offset: i64,
    },
    /// A timestamp is below -1.
    #[non_exhaustive]
    BadTimestamp {
        /// The record's timestamp.
        timestamp: i64,
    },
    /// A transactional batch has a negative producer id or epoch, or a producer id lacks its epoch
    /// or sequence.
    BadProducer,
    /// A data record was pushed to a control batch, a control record to a batch of data, or a
    /// marker to a batch that is not both transactional and a control batch.
    ControlMismatch,
    /// An iterator of headers and its clone yielded different headers.
    UnstableHeaders,
    /// Kafka has no such codec.
    #[non_exhaustive]
    BadCodec {
        /// The codec asked for.
        codec: Codec,
    },
    /// The codec is not compiled in.
    #[non_exhaustive]
    CodecDisabled {
        /// The codec. Its feature has the same name.
        codec: Codec,
    },
    /// The codec has no such level.
    #[non_exhaustive]
    BadLevel {
        /// The codec asked for.
        codec: Codec,
        /// The level asked for.
        level: i32,
    },
    /// There is no memory to grow the sink or to compress in.
    OutOfMemory,
    /// A record has no offset, and the options
    /// [require one](crate::BatchOptions::require_offsets).
    MissingOffset,
    /// The function passed to [`push_with`](crate::BatchBuilder::push_with) returned a size larger
    /// than its buffer.
    ValueOverrun,
    /// The batches that [`start_next`](crate::BatchBuilder::start_next) kept leave no room. Send
    /// them, and [`clear`](crate::BatchBuilder::clear) the builder.
    SinkFull,
    /// The codec needs a heap, and the call does not use one.
    #[non_exhaustive]
    NeedsHeap {
        /// The codec asked for.
        codec: Codec,
    },
}

impl fmt::Display for EncodeErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Full => f.write_str("the batch is full"),
            Self::RecordTooLarge { needed, limit } => {
                write!(f, "the batch would take {needed} bytes, and the limit is {limit}")
            }
            Self::Finished => f.write_str("the batch is finished: reset the builder first"),
            Self::BadOffset { offset } => {
                write!(f, "offset {offset} does not rise, or lies outside the batch's range")
            }
            Self::BadTimestamp { timestamp } => write!(f, "timestamp {timestamp} is below -1"),
            Self::BadProducer => f.write_str(
                "a transaction needs a producer id and an epoch that are not negative, \
                 and a producer id needs an epoch and a sequence",
            ),
            Self::ControlMismatch => {
                f.write_str("control records and data records cannot share a batch")
            }
            Self::UnstableHeaders => f.write_str("the headers changed while they were written"),
            Self::BadCodec { codec } => write!(f, "unknown compression codec {}", codec.id()),
            Self::CodecDisabled { codec } => super::write_missing_feature(f, codec),
            Self::BadLevel { codec, level } => {
                write!(f, "{codec} has no compression level {level}")
            }
            Self::OutOfMemory => f.write_str("out of memory while writing the batch"),
            Self::MissingOffset => {
                f.write_str("the record has no offset, and the batch requires one")
            }
            Self::SinkFull => f.write_str("the earlier batches leave no room in the buffer"),
            Self::NeedsHeap { codec } => write!(f, "{codec} needs a heap: use a `Compressor`"),
            Self::ValueOverrun => f.write_str("the value is longer than the room reserved for it"),
        }
    }
}

/// An error from a builder method that calls your function. The failed call leaves the builder
/// unchanged. The enum is exhaustive: new causes are added to [`EncodeErrorKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallbackError<E> {
    /// The builder rejected the record or the batch.
    Encode(EncodeError),
    /// Your function failed.
    Callback(E),
}

impl<E> From<EncodeError> for CallbackError<E> {
    fn from(error: EncodeError) -> Self {
        Self::Encode(error)
    }
}

impl<E> From<EncodeErrorKind> for CallbackError<E> {
    fn from(kind: EncodeErrorKind) -> Self {
        Self::Encode(kind.into())
    }
}

impl<E: fmt::Display> fmt::Display for CallbackError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encode(error) => error.fmt(f),
            Self::Callback(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> core::error::Error for CallbackError<E> {}
