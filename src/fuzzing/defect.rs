//! The defects of near-valid batches, and how Kafka responds to each.

use arbitrary::{Arbitrary, Result, Unstructured};

use crate::{Codec, ErrorCode};

/// The one thing that is wrong with a [`NearValidBatch`](super::NearValidBatch). The batch's
/// checksum matches, but a leader rejects it.
///
/// ```
/// use kafka_records::fuzzing::{Defect, Generator};
/// use kafka_records::{Batch, Decompressor, ErrorCode, ProduceRules};
///
/// let input = &mut arbitrary::Unstructured::new(b"whatever the fuzzer comes up with");
/// let bad = Generator::new().near_valid(Defect::MissingRecords, input)?;
/// assert_eq!(bad.defect().produce_error(), ErrorCode::INVALID_RECORD);
/// assert_eq!(bad.defect().consumer_exception(), Some("InvalidRecordException"));
///
/// let batch = Batch::parse(bad.as_bytes())?;
/// let error = batch.validate_produce(&ProduceRules::new(), &mut Decompressor::new()).unwrap_err();
/// assert_eq!(error.code(), bad.defect().produce_error());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Kafka's leader does not fully parse compressed records, so defects within a record are generated
/// only in uncompressed batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Defect {
    /// The length field is negative, or too small for any batch.
    BadLength,
    /// The magic byte is not 0, 1 or 2.
    BadMagic,
    /// The attributes name the codec 5, 6 or 7.
    BadCodec,
    /// The compressed data starts with bytes that are invalid for its codec. Needs a codec.
    BadCompression,
    /// The base offset is not 0.
    NonZeroBaseOffset,
    /// The batch has no records, and its record count is 0.
    NoRecords,
    /// The record count is negative.
    NegativeCount,
    /// The record count and the offset range both claim more records than there are.
    MissingRecords,
    /// Bytes follow the last record.
    TrailingBytes,
    /// The last offset delta reaches beyond the last record.
    WideOffsetRange,
    /// The last offset delta is negative.
    NegativeOffsetRange,
    /// The offset deltas do not count up from 0. Needs a codec, because a leader accepts this in an
    /// uncompressed batch.
    MisnumberedRecords,
    /// It is a control batch, which only a broker may write.
    ControlBatch,
    /// There is a producer id, and a negative sequence number.
    NoSequence,
    /// The timestamp type is log-append time, and the largest timestamp is -1.
    LogAppendTime,
    /// A record's length field does not match its other fields.
    BadRecordLength,
    /// A key runs past the end of its record.
    KeyOverrun,
    /// A value runs past the end of its record.
    ValueOverrun,
    /// A record's offset delta takes six bytes.
    VarintTooLong,
    /// A record's count of headers is negative.
    NegativeHeaderCount,
    /// A record's count of headers is larger than the number that it has.
    MissingHeaders,
    /// A header's key is null.
    NullHeaderKey,
}

impl Defect {
    /// Every defect.
    pub const ALL: &'static [Self] = &[
        Self::BadLength,
        Self::BadMagic,
        Self::BadCodec,
        Self::BadCompression,
        Self::NonZeroBaseOffset,
        Self::NoRecords,
        Self::NegativeCount,
        Self::MissingRecords,
        Self::TrailingBytes,
        Self::WideOffsetRange,
        Self::NegativeOffsetRange,
        Self::MisnumberedRecords,
        Self::ControlBatch,
        Self::NoSequence,
        Self::LogAppendTime,
        Self::BadRecordLength,
        Self::KeyOverrun,
        Self::ValueOverrun,
        Self::VarintTooLong,
        Self::NegativeHeaderCount,
        Self::MissingHeaders,
        Self::NullHeaderKey,
    ];

    /// Returns the error code in Kafka 4's Produce response, for a topic with the default settings.
    pub const fn produce_error(self) -> ErrorCode {
        match self {
            Self::BadLength | Self::BadMagic => ErrorCode::CORRUPT_MESSAGE,
            Self::BadCodec | Self::BadCompression | Self::MisnumberedRecords => {
                ErrorCode::UNKNOWN_SERVER_ERROR
            }
            Self::LogAppendTime => ErrorCode::INVALID_TIMESTAMP,
            _ => ErrorCode::INVALID_RECORD,
        }
    }

    /// Returns the class of exception that Kafka's Java decoder throws when a consumer reads the
    /// batch. Returns `None` if a consumer can read the batch, and only a leader rejects it.
    pub const fn consumer_exception(self) -> Option<&'static str> {
        match self {
            Self::BadLength | Self::BadMagic => Some("CorruptRecordException"),
            Self::BadCodec => Some("IllegalArgumentException"),
            Self::BadCompression => Some("KafkaException"),
            Self::NonZeroBaseOffset
            | Self::NoRecords
            | Self::WideOffsetRange
            | Self::NegativeOffsetRange
            | Self::MisnumberedRecords
            | Self::ControlBatch
            | Self::NoSequence
            | Self::LogAppendTime => None,
            _ => Some("InvalidRecordException"),
        }
    }

    /// Returns whether Kafka responds as documented when the batch has this codec.
    pub(super) fn allows(self, codec: Codec) -> bool {
        match self {
            Self::BadCompression | Self::MisnumberedRecords => codec != Codec::NONE,
            Self::BadRecordLength
            | Self::KeyOverrun
            | Self::ValueOverrun
            | Self::VarintTooLong
            | Self::NegativeHeaderCount
            | Self::MissingHeaders
            | Self::NullHeaderKey => codec == Codec::NONE,
            _ => true,
        }
    }
}

/// If no codec is compiled in, the defects that need one are never chosen.
impl Arbitrary<'_> for Defect {
    fn arbitrary(input: &mut Unstructured<'_>) -> Result<Self> {
        let (mut defects, codecs) = (Self::ALL.to_vec(), super::enabled_codecs());
        defects.retain(|defect| codecs.iter().any(|&codec| defect.allows(codec)));
        input.choose(&defects).copied()
    }
}
