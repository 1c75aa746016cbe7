use core::fmt;

use zerocopy::FromBytes;

use super::Batch;
use super::layout::{Attributes, Layout, Modern};
use crate::{DecodeError, DecodeErrorKind, TimestampType};

/// A magic 2 batch whose header can be patched in place, as a leader does when it appends.
///
/// ```
/// use kafka_records::{Batch, BatchMut, TimestampType};
/// # use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
/// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new());
/// # builder.push(NewRecord::new(0).value(b"v"))?;
/// # let mut bytes = builder.finish()?.repeat(2);
///
/// let mut next_offset = 500;
/// let mut rest = &mut bytes[..];
/// while !rest.is_empty() {
///     let mut batch;
///     (batch, rest) = BatchMut::parse(rest)?;
///     batch.set_base_offset(next_offset);
///     batch.set_max_timestamp(TimestampType::LogAppendTime, 1_700_000_000_000);
///     next_offset = batch.as_batch().next_offset();
/// }
/// assert_eq!(next_offset, 502);
/// assert_eq!(Batch::parse(&bytes)?.max_timestamp(), 1_700_000_000_000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct BatchMut<'a> {
    /// A copy of the start of `bytes`, so that a view needs no check that could fail.
    header: Modern,
    bytes: &'a mut [u8],
}

impl<'a> BatchMut<'a> {
    /// Checks the framing and CRC of the batch at the start of `bytes`, and gives it with the
    /// bytes after it. A legacy message is refused; [`Batch::rewrite`] converts one.
    pub fn parse(bytes: &'a mut [u8]) -> Result<(Self, &'a mut [u8]), DecodeError> {
        let batch = Batch::parse(bytes)?;
        let (size, legacy) = (batch.size(), batch.error(DecodeErrorKind::LegacyFormat));
        let header = *batch.layout.modern().ok_or(legacy)?;
        let (bytes, rest) = bytes.split_at_mut_checked(size).unwrap_or_default();
        Ok((Self { header, bytes }, rest))
    }

    /// The batch as it now stands.
    pub fn as_batch(&self) -> Batch<'_> {
        let layout = Layout::Modern(&self.header);
        Batch { layout, bytes: self.bytes, position: 0, checks_crc: true }
    }

    /// Moves the batch, with all its records, to another offset. The CRC does not cover it.
    pub fn set_base_offset(&mut self, offset: i64) {
        self.patch(|header| header.prefix.offset.set(offset));
    }

    /// Sets the epoch of the partition's leader. The CRC does not cover it.
    pub fn set_partition_leader_epoch(&mut self, epoch: i32) {
        self.patch(|header| header.partition_leader_epoch.set(epoch));
    }

    /// Sets the timestamp type and the largest timestamp, which under log-append time becomes that
    /// of every record. If either changes the CRC is computed again and, as in Kafka, unassigned
    /// attribute bits are cleared.
    pub fn set_max_timestamp(&mut self, timestamp_type: TimestampType, timestamp: i64) {
        let flags = Attributes(self.header.attributes.get());
        if flags.timestamp_type() == timestamp_type && self.header.max_timestamp == timestamp {
            return;
        }
        let is_append_time = timestamp_type == TimestampType::LogAppendTime;
        let flags = flags.without_unassigned().with(Attributes::LOG_APPEND_TIME, is_append_time);
        self.patch(|header| {
            header.attributes.set(flags.0);
            header.max_timestamp.set(timestamp);
        });
        let crc = crate::crc::crc32c(Modern::checksummed(self.bytes));
        self.patch(|header| header.crc.set(crc));
    }

    fn patch(&mut self, change: impl FnOnce(&mut Modern)) {
        change(&mut self.header);
        if let Ok((stored, _)) = Modern::mut_from_prefix(self.bytes) {
            *stored = self.header;
        }
    }
}

impl fmt::Debug for BatchMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchMut").field(&self.as_batch()).finish()
    }
}
