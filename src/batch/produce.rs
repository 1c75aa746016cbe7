//! The checks that a leader runs on a client's batch, in Kafka's order.

use core::fmt;

use super::Batch;
use super::layout::MAGIC;
use crate::{
    Codec, DecodeError, DecodeErrorKind, Decompressor, ErrorCode, NO_TIMESTAMP, Record,
    TimestampType,
};

/// The settings of a topic that decide whether it accepts a batch.
///
/// ```
/// use kafka_records::{Batch, Decompressor, ErrorCode, ProduceRules};
/// # use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
/// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new());
/// # builder.push(NewRecord::new(7).key(b"k"))?;
/// # builder.push(NewRecord::new(5).value(b"no key"))?;
/// # let batch = Batch::parse(builder.finish()?)?;
///
/// let mut decompressor = Decompressor::new();
/// assert_eq!(batch.validate_produce(&ProduceRules::new(), &mut decompressor), Ok(7));
///
/// let compacted = ProduceRules::new().compacted(true);
/// let error = batch.validate_produce(&compacted, &mut decompressor).unwrap_err();
/// assert_eq!((error.code(), error.record_index()), (ErrorCode::INVALID_RECORD, Some(1)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ProduceRules {
    max_size: usize,
    compacted: bool,
    timestamp_type: TimestampType,
    window: Option<Window>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Window {
    now: i64,
    before: i64,
    after: i64,
}

impl ProduceRules {
    /// Returns Kafka's defaults, except that timestamps are not limited, since that needs a clock.
    pub const fn new() -> Self {
        Self {
            max_size: 1024 * 1024 + 12,
            compacted: false,
            timestamp_type: TimestampType::CreateTime,
            window: None,
        }
    }

    /// Sets the topic's `max.message.bytes`.
    pub const fn max_size(self, bytes: usize) -> Self {
        Self { max_size: bytes, ..self }
    }

    /// Sets whether the topic's `cleanup.policy` has `compact`, so that every record needs a key.
    pub const fn compacted(self, compacted: bool) -> Self {
        Self { compacted, ..self }
    }

    /// Sets the topic's `message.timestamp.type`.
    pub const fn timestamp_type(self, timestamp_type: TimestampType) -> Self {
        Self { timestamp_type, ..self }
    }

    /// Sets the current time, and the topic's `message.timestamp.before.max.ms` and
    /// `message.timestamp.after.max.ms`.
    pub const fn timestamp_limits(self, now: i64, before_max: i64, after_max: i64) -> Self {
        Self { window: Some(Window { now, before: before_max, after: after_max }), ..self }
    }

    fn check_record(&self, batch: &Batch<'_>, record: &Record<'_>) -> Option<Cause> {
        let timestamp = record.timestamp();
        if self.compacted && record.key().is_none() {
            Some(Cause::NoKey)
        } else if self.timestamp_type == TimestampType::CreateTime && timestamp != NO_TIMESTAMP {
            let Window { now, before, after } = self.window?;
            let age = now.wrapping_sub(timestamp);
            (age > before || age.wrapping_neg() > after).then_some(Cause::Timestamp(timestamp))
        } else {
            let is_append_time = batch.timestamp_type() == Some(TimestampType::LogAppendTime);
            is_append_time.then_some(Cause::AppendTime)
        }
    }
}

impl Default for ProduceRules {
    fn default() -> Self {
        Self::new()
    }
}

impl Batch<'_> {
    /// Checks a client's batch as a Kafka leader does. Returns the largest timestamp of its
    /// records, which may differ from the one in the header. [`ProduceRules`] has an example.
    ///
    /// The caller must make the checks that need more than the batch: that no second batch follows
    /// it in the request, and that its sequence and epoch follow those of the producer's last
    /// batch.
    pub fn validate_produce(
        &self,
        rules: &ProduceRules,
        decompressor: &mut Decompressor,
    ) -> Result<i64, ProduceError> {
        if let Some(cause) = self.check_header(rules) {
            return Err(ProduceError { cause, record_index: None });
        }
        decompressor.strictly(|decompressor| self.check_records(rules, decompressor))
    }

    fn check_records(
        &self,
        rules: &ProduceRules,
        decompressor: &mut Decompressor,
    ) -> Result<i64, ProduceError> {
        let mut max_timestamp = NO_TIMESTAMP;
        let mut rejection: Option<ProduceError> = None;
        let mut misnumbered = None;
        for (index, record) in (0..=u32::MAX).zip(self.records(decompressor)?) {
            let record = record?;
            let at = |cause| ProduceError { cause, record_index: Some(index) };
            max_timestamp = max_timestamp.max(record.timestamp());
            if let Some(error) = rules.check_record(self, &record).map(at)
                && rejection.is_none_or(|first| error.takes_priority_over(&first))
            {
                rejection = Some(error);
            }
            // Kafka does not check the offset deltas of an uncompressed batch.
            if self.codec() != Codec::NONE && record.offset() != i64::from(index) {
                misnumbered.get_or_insert(at(Cause::Misnumbered));
            }
        }
        rejection.or(misnumbered).map_or(Ok(max_timestamp), Err)
    }

    fn check_header(&self, rules: &ProduceRules) -> Option<Cause> {
        let count = i64::from(self.record_count().unwrap_or(0));
        Some(if self.magic() != MAGIC {
            Cause::Legacy
        } else if self.base_offset() != Some(0) {
            Cause::BaseOffset
        } else if self.size() > rules.max_size {
            Cause::TooLarge { size: self.size(), limit: rules.max_size }
        } else if count <= 0 || count != self.next_offset() {
            Cause::Count
        } else if self.is_control() {
            Cause::Control
        } else if self.producer_id() >= 0 && self.base_sequence() < 0 {
            Cause::NoSequence
        } else {
            return None;
        })
    }
}

/// Why a leader rejects a batch. A [`DecodeError`] converts into it, so `?` works on both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProduceError {
    cause: Cause,
    record_index: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Unreadable(DecodeError),
    Legacy,
    BaseOffset,
    TooLarge { size: usize, limit: usize },
    Count,
    Control,
    NoSequence,
    NoKey,
    Timestamp(i64),
    AppendTime,
    Misnumbered,
}

impl ProduceError {
    /// Returns the code that Kafka puts in its Produce response.
    pub const fn code(&self) -> ErrorCode {
        match self.cause {
            Cause::Unreadable(error) => match error.kind() {
                DecodeErrorKind::BadLength { .. }
                | DecodeErrorKind::BadMagic { .. }
                | DecodeErrorKind::CrcMismatch { .. } => ErrorCode::CORRUPT_MESSAGE,
                DecodeErrorKind::CodecDisabled { .. } => ErrorCode::UNSUPPORTED_COMPRESSION_TYPE,
                DecodeErrorKind::PayloadTooLarge { .. } => ErrorCode::MESSAGE_TOO_LARGE,
                DecodeErrorKind::BadCodec { .. }
                | DecodeErrorKind::BadCompression { .. }
                | DecodeErrorKind::OutOfMemory => ErrorCode::UNKNOWN_SERVER_ERROR,
                _ => ErrorCode::INVALID_RECORD,
            },
            Cause::TooLarge { .. } => ErrorCode::MESSAGE_TOO_LARGE,
            Cause::Timestamp(_) | Cause::AppendTime => ErrorCode::INVALID_TIMESTAMP,
            Cause::Misnumbered => ErrorCode::UNKNOWN_SERVER_ERROR,
            _ => ErrorCode::INVALID_RECORD,
        }
    }

    /// Returns the index, from 0, of the first record that causes the [`code`](Self::code). Returns
    /// `None` if the error concerns the whole batch.
    pub const fn record_index(&self) -> Option<u32> {
        self.record_index
    }

    /// Returns whether to report this error instead of `earlier`. Kafka prefers a bad timestamp.
    fn takes_priority_over(&self, earlier: &Self) -> bool {
        self.code() == ErrorCode::INVALID_TIMESTAMP && earlier.code() != self.code()
    }
}

impl From<DecodeError> for ProduceError {
    fn from(error: DecodeError) -> Self {
        Self { cause: Cause::Unreadable(error), record_index: error.record_index() }
    }
}

impl fmt::Display for ProduceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(index) = self.record_index {
            write!(f, "record {index}: ")?;
        }
        match self.cause {
            Cause::Unreadable(error) => error.kind().fmt(f),
            Cause::Legacy => f.write_str("only magic 2 can be produced"),
            Cause::BaseOffset => f.write_str("a produced batch must have the base offset 0"),
            Cause::TooLarge { size, limit } => {
                write!(f, "the batch takes {size} bytes, and the topic allows {limit}")
            }
            Cause::Count => {
                f.write_str("the record count must be positive and match the offset range")
            }
            Cause::Control => f.write_str("a client may not write a control batch"),
            Cause::NoSequence => f.write_str("a batch with a producer id needs a sequence"),
            Cause::NoKey => f.write_str("a compacted topic needs a key"),
            Cause::Timestamp(time) => write!(f, "timestamp {time} is outside the topic's limits"),
            Cause::AppendTime => f.write_str("a client may not set log-append time"),
            Cause::Misnumbered => f.write_str("the offset deltas must count up from 0"),
        }
    }
}

impl core::error::Error for ProduceError {}
