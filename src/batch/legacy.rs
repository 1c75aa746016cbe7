//! The messages of magic 0 and 1.
//!
//! A compressed message is a wrapper: its value decompresses to a sequence of whole messages, and
//! its offset is that of the last one.

use zerocopy::FromBytes;

use super::framing;
use super::layout::{Attributes, Legacy};
use crate::codes::NO_SEQUENCE;
use crate::error::{DecodeErrorKind, RecordField};
use crate::record::{Base, Fields, Headers, Record};
use crate::{Codec, crc};

/// How to read a run of messages: those of a wrapper, or one plain message.
#[derive(Clone, Copy, Debug)]
pub(super) struct MessageSet {
    /// Magic 1 stores inner offsets relative to the wrapper.
    offset_shift: i64,
    log_append_time: Option<i64>,
    checks_crc: bool,
}

impl MessageSet {
    pub(super) fn open(
        outer: &Legacy,
        mut payload: &[u8],
        checks_crc: bool,
    ) -> Result<Self, DecodeErrorKind> {
        if outer.flags().codec() == Codec::NONE {
            // A plain message was checked as a batch.
            return Ok(Self {
                offset_shift: 0,
                log_append_time: log_append_time(outer),
                checks_crc: false,
            });
        }
        let mut last_offset = None;
        while let Some(message) = Message::split(payload)? {
            (last_offset, payload) = (Some(message.header.prefix.offset.get()), message.rest);
        }
        Self::in_wrapper(outer, last_offset, checks_crc)
    }

    /// Prepares to read a wrapper. `last_offset` is the offset stored in its last message, if any.
    pub(super) fn in_wrapper(
        wrapper: &Legacy,
        last_offset: Option<i64>,
        checks_crc: bool,
    ) -> Result<Self, DecodeErrorKind> {
        let last_offset = last_offset.ok_or(DecodeErrorKind::EmptyWrapper)?;
        let offset_shift = match wrapper.prefix.offset.get() {
            _ if wrapper.magic == 0 => 0,
            // Some versions of librdkafka leave the wrapper's offset at 0.
            0 => 0,
            offset if offset < last_offset => return Err(DecodeErrorKind::BadWrapperOffset),
            offset => offset.wrapping_sub(last_offset),
        };
        Ok(Self { offset_shift, log_append_time: log_append_time(wrapper), checks_crc })
    }

    /// Returns the message at the start of `input` and the bytes after it, or `None` at the end.
    pub(super) fn read(self, input: &[u8]) -> Result<Option<(Record<'_>, &[u8])>, DecodeErrorKind> {
        let Some(Message { header, bytes, rest }) = Message::split(input)? else { return Ok(None) };
        if header.flags().codec() != Codec::NONE {
            return Err(DecodeErrorKind::NestedWrapper);
        }
        if self.checks_crc {
            let (stored, computed) =
                (header.crc.get(), crc::crc32_ieee(Legacy::checksummed(bytes)));
            if stored != computed {
                return Err(DecodeErrorKind::CrcMismatch { stored, computed });
            }
        }
        let [key, value] = key_and_value(header, bytes)?;
        let fields = Fields {
            bytes,
            attributes: header.attributes,
            timestamp_delta: 0,
            offset_delta: 0,
            key,
            value,
            headers: Headers::EMPTY,
        };
        let base = Base {
            offset: header.prefix.offset.get().wrapping_add(self.offset_shift),
            timestamp: header.timestamp(),
            // Old cleaners left magic 0 messages, which have no timestamp, in magic 1 wrappers.
            log_append_time: self.log_append_time.filter(|_| header.magic == 1),
            sequence: NO_SEQUENCE,
            is_control: false,
        };
        Ok(Some((Record { fields, base }, rest)))
    }
}

/// Returns the compressed bytes of a wrapper.
pub(super) fn wrapped_bytes<'a>(
    header: &Legacy,
    wrapper: &'a [u8],
) -> Result<&'a [u8], DecodeErrorKind> {
    let [_, value] = key_and_value(header, wrapper)?;
    value.ok_or(DecodeErrorKind::EmptyWrapper)
}

fn log_append_time(outer: &Legacy) -> Option<i64> {
    outer.flags().has(Attributes::LOG_APPEND_TIME).then(|| outer.timestamp())
}

/// Returns the stored offset and the size of the message at the start of `input`, or `None` at the
/// end.
#[cfg(feature = "alloc")]
pub(super) fn first_offset_and_size(input: &[u8]) -> Result<Option<(i64, usize)>, DecodeErrorKind> {
    Ok(Message::split(input)?.map(|it| (it.header.prefix.offset.get(), it.bytes.len())))
}

struct Message<'a> {
    header: &'a Legacy,
    bytes: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Message<'a> {
    /// Splits off the first message. Like Kafka, treats a truncated message as the end.
    fn split(input: &'a [u8]) -> Result<Option<Self>, DecodeErrorKind> {
        let size = match framing::claimed_size(input) {
            Ok(size) => size,
            Err(DecodeErrorKind::Truncated { .. }) => return Ok(None),
            Err(_) => return Err(DecodeErrorKind::BadRecord { field: RecordField::Length }),
        };
        Ok(input.split_at_checked(size).and_then(|(bytes, rest)| {
            let (header, _) = Legacy::ref_from_prefix(bytes).ok()?;
            Some(Self { header, bytes, rest })
        }))
    }
}

/// Reads the key and the value. Like Kafka, ignores any bytes after the value.
fn key_and_value<'a>(
    header: &Legacy,
    message: &'a [u8],
) -> Result<[Option<&'a [u8]>; 2], DecodeErrorKind> {
    let mut rest = message.get(header.key_position()..).unwrap_or_default();
    let mut take = |field| take_nullable(&mut rest).ok_or(DecodeErrorKind::BadRecord { field });
    Ok([take(RecordField::Key)?, take(RecordField::Value)?])
}

/// Takes a key or a value. `None` means malformed, and `Some(None)` means null.
fn take_nullable<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let (length, rest) = input.split_first_chunk()?;
    let length = usize::try_from(i32::from_be_bytes(*length)).ok();
    let (bytes, rest) = rest.split_at_checked(length.unwrap_or(0))?;
    *input = rest;
    Some(length.map(|_| bytes))
}
