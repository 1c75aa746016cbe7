use core::fmt;

use zerocopy::FromBytes;

use super::layout::{Attributes, Layout, Modern};
use super::{Batch, BatchOptions};
use crate::{DecodeError, DecodeErrorKind, EncodeError, EncodeErrorKind, TimestampType};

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
    /// A copy of the start of `bytes`, so that `as_batch` cannot fail.
    header: Modern,
    bytes: &'a mut [u8],
}

impl<'a> BatchMut<'a> {
    /// Checks the framing and CRC of the batch at the start of `bytes`. Returns the batch and the
    /// bytes after it. A legacy message is rejected; [`Batch::rewrite`] can convert it.
    pub fn parse(bytes: &'a mut [u8]) -> Result<(Self, &'a mut [u8]), DecodeError> {
        let batch = Batch::parse(bytes)?;
        let (size, legacy) = (batch.size(), batch.error(DecodeErrorKind::LegacyFormat));
        let header = *batch.layout.modern().ok_or(legacy)?;
        let (bytes, rest) = bytes.split_at_mut_checked(size).unwrap_or_default();
        Ok((Self { header, bytes }, rest))
    }

    /// Returns a read-only view of the batch, with the changes made so far.
    pub fn as_batch(&self) -> Batch<'_> {
        let layout = Layout::Modern(&self.header);
        Batch { layout, bytes: self.bytes, position: 0, checks_crc: true }
    }

    /// Sets the base offset, which renumbers all the records. The CRC does not cover this field.
    pub fn set_base_offset(&mut self, offset: i64) {
        self.patch(|header| header.prefix.offset.set(offset));
    }

    /// Sets the epoch of the partition's leader. The CRC does not cover this field.
    pub fn set_partition_leader_epoch(&mut self, epoch: i32) {
        self.patch(|header| header.partition_leader_epoch.set(epoch));
    }

    /// Sets the timestamp type and the largest timestamp. Under log-append time, readers see that
    /// timestamp on every record. If either field changes, the CRC is recomputed and, as in Kafka,
    /// unassigned attribute bits are cleared.
    pub fn set_max_timestamp(&mut self, timestamp_type: TimestampType, timestamp: i64) {
        let flags = Attributes(self.header.attributes.get());
        if flags.timestamp_type() == timestamp_type && self.header.max_timestamp == timestamp {
            return;
        }
        let is_append_time = timestamp_type == TimestampType::LogAppendTime;
        let flags = flags.without_unassigned().with(Attributes::LOG_APPEND_TIME, is_append_time);
        self.patch_and_seal(|header| {
            header.attributes.set(flags.0);
            header.max_timestamp.set(timestamp);
        });
    }

    /// Sets the producer's id, epoch and base sequence. Pass -1 for all three to remove the
    /// producer.
    ///
    /// The rules are those of a [`BatchBuilder`](crate::BatchBuilder), so call
    /// `set_transactional(false)` before you remove the producer. [`Batch::is_resendable`] has an
    /// example.
    pub fn set_producer(
        &mut self,
        id: i64,
        epoch: i16,
        base_sequence: i32,
    ) -> Result<(), EncodeError> {
        BatchOptions::like(&self.as_batch()).producer(id, epoch, base_sequence).check_producer()?;
        self.patch_and_seal(|header| {
            header.producer_id.set(id);
            header.producer_epoch.set(epoch);
            header.base_sequence.set(base_sequence);
        });
        Ok(())
    }

    /// Sets whether the batch is part of its producer's transaction. Fails for a control batch, and
    /// for a transaction with no producer.
    pub fn set_transactional(&mut self, transactional: bool) -> Result<(), EncodeError> {
        let batch = self.as_batch();
        if batch.is_transactional() == transactional {
            return Ok(());
        } else if batch.is_control() {
            return Err(EncodeErrorKind::ControlMismatch.into());
        } else if transactional {
            BatchOptions::like(&batch).transactional(true).check_producer()?;
        }
        let flags = batch.layout.flags().with(Attributes::TRANSACTIONAL, transactional);
        self.patch_and_seal(|header| header.attributes.set(flags.0));
        Ok(())
    }

    fn patch_and_seal(&mut self, change: impl FnOnce(&mut Modern)) {
        self.patch(change);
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

impl Batch<'_> {
    /// Returns whether a producer can send this batch again by patching its header, without
    /// decompressing it. That needs a magic 2 data batch with create time, which compaction has not
    /// changed. Any other data batch must be [rebuilt](BatchOptions::resending).
    ///
    /// ```
    /// # use kafka_records::*;
    /// # let options = BatchOptions::new().base_offset(40).producer(7, 0, 0).transactional(true);
    /// # let mut builder = BatchBuilder::new([0; 128], options);
    /// # builder.push(NewRecord::new(0))?;
    /// # let fetched = Batch::parse(builder.finish()?)?;
    /// assert!(fetched.is_resendable());
    /// let mut bytes = fetched.as_bytes().to_vec();
    /// let (mut copy, _) = BatchMut::parse(&mut bytes)?;
    /// copy.set_base_offset(0);
    /// copy.set_partition_leader_epoch(NO_LEADER_EPOCH);
    /// copy.set_transactional(false)?;
    /// copy.set_producer(4001, 0, 120)?;
    /// copy.as_batch().validate_produce(&ProduceRules::new(), &mut Decompressor::new())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn is_resendable(&self) -> bool {
        let broker_flags =
            Attributes::CONTROL | Attributes::LOG_APPEND_TIME | Attributes::DELETE_HORIZON;
        self.layout.modern().is_some_and(|header| {
            let count = header.record_count.get();
            count > 0
                && count - 1 == self.last_offset_delta()
                && !self.layout.flags().has(broker_flags)
        })
    }
}

impl AsRef<[u8]> for BatchMut<'_> {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

impl fmt::Debug for BatchMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchMut").field(&self.as_batch()).finish()
    }
}
