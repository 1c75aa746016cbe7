use core::fmt;
use core::hash::{Hash, Hasher};

use super::{Fields, Headers};
use crate::codes::NO_SEQUENCE;

/// A record that was read and fully checked. It borrows its bytes, and no getter can fail.
///
/// [`Batch::records`](crate::Batch::records) yields them, and has an example.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(crate) fields: Fields<'a>,
    pub(crate) base: Base,
}

/// The batch fields that a record needs. A legacy message is its own base, with deltas of zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Base {
    pub(crate) offset: i64,
    pub(crate) timestamp: i64,
    pub(crate) log_append_time: Option<i64>,
    pub(crate) sequence: i32,
    pub(crate) is_control: bool,
}

impl<'a> Record<'a> {
    /// Returns the offset in the partition.
    #[inline]
    pub const fn offset(&self) -> i64 {
        self.base.offset.wrapping_add(self.fields.offset_delta as i64)
    }

    /// Returns the time that a consumer sees, in milliseconds since the epoch, or
    /// [`NO_TIMESTAMP`](crate::NO_TIMESTAMP). Under log-append time it is the batch's.
    #[inline]
    pub const fn timestamp(&self) -> i64 {
        match self.base.log_append_time {
            Some(time) => time,
            None => self.stored_timestamp(),
        }
    }

    /// Returns the timestamp that the producer set. Log-append time hides it but does not erase it.
    #[inline]
    pub const fn stored_timestamp(&self) -> i64 {
        self.base.timestamp.wrapping_add(self.fields.timestamp_delta)
    }

    /// Returns the key. Null differs from empty.
    #[inline]
    pub const fn key(&self) -> Option<&'a [u8]> {
        self.fields.key
    }

    /// Returns the value. Null makes the record a tombstone, and differs from empty.
    #[inline]
    pub const fn value(&self) -> Option<&'a [u8]> {
        self.fields.value
    }

    /// Returns the headers. Legacy messages have none.
    #[inline]
    pub const fn headers(&self) -> Headers<'a> {
        self.fields.headers
    }

    /// Returns the producer's sequence number, which wraps from 2^31 - 1 to 0; -1 if there is none.
    #[inline]
    pub const fn sequence(&self) -> i32 {
        if self.base.sequence < 0 {
            NO_SEQUENCE
        } else {
            sequence_after(self.base.sequence, self.fields.offset_delta)
        }
    }

    /// Returns the stored distance from the batch's base offset; 0 in a legacy message.
    #[inline]
    pub const fn offset_delta(&self) -> i32 {
        self.fields.offset_delta
    }

    /// Returns the stored distance from the batch's base timestamp; 0 in a legacy message.
    #[inline]
    pub const fn timestamp_delta(&self) -> i64 {
        self.fields.timestamp_delta
    }

    /// Returns the stored attribute byte, which magic 2 does not use.
    #[inline]
    pub const fn attributes(&self) -> u8 {
        self.fields.attributes
    }

    /// Returns the record as stored, after decompression and with its length. For a legacy message
    /// these bytes are a batch of their own.
    #[inline]
    pub const fn as_bytes(&self) -> &'a [u8] {
        self.fields.bytes
    }

    /// Returns the fields that `Eq` and `Hash` use.
    fn identity(&self) -> impl Eq + Hash + use<'a> {
        let contents = (self.key(), self.value(), self.headers());
        (self.offset(), self.timestamp(), contents, self.base.is_control)
    }
}

impl AsRef<[u8]> for Record<'_> {
    fn as_ref(&self) -> &[u8] {
        self.fields.bytes
    }
}

/// Records are equal if a consumer sees the same offset, timestamp, key, value and headers in them,
/// whatever their magic and codec. A control record equals no data record.
impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Record<'_> {}

impl Hash for Record<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("offset", &self.offset())
            .field("timestamp", &self.timestamp())
            .field("key", &self.key())
            .field("value", &self.value())
            .field("headers", &self.headers())
            .finish_non_exhaustive()
    }
}

/// Adds modulo 2^31. It uses Java's overflow test, so that even a negative delta, which no producer
/// writes, has the same result as in Kafka.
pub(crate) const fn sequence_after(sequence: i32, delta: i32) -> i32 {
    let sum = sequence.wrapping_add(delta);
    if sequence > i32::MAX.wrapping_sub(delta) { sum ^ i32::MIN } else { sum }
}
