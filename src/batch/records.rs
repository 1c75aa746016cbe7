use core::fmt;
use core::iter::FusedIterator;

use super::Batch;
use super::layout::Layout;
use super::legacy::MessageSet;
use crate::codes::NO_SEQUENCE;
use crate::error::{DecodeError, DecodeErrorKind, Location};
use crate::record::{Base, Fields, Record, short};

/// An iterator over the records of a batch, from [`Batch::records`]. It ends after the first error.
#[derive(Clone)]
#[must_use]
pub struct Records<'a> {
    rest: &'a [u8],
    /// How many magic 2 records are left. Zero for legacy messages, so that the hot path needs no
    /// extra check for them.
    remaining: u32,
    count: u32,
    base: Base,
    short: short::Reader,
    legacy: Option<MessageSet>,
    location: Location,
}

const NO_BASE: Base = Base {
    offset: 0,
    timestamp: 0,
    log_append_time: None,
    sequence: NO_SEQUENCE,
    is_control: false,
};

impl<'a> Records<'a> {
    #[inline(always)]
    pub(super) fn new(batch: &Batch<'_>, payload: &'a [u8]) -> Result<Self, DecodeError> {
        let location = batch.location();
        let (count, base, legacy) = match batch.layout {
            Layout::Modern(header) => {
                let count = header.record_count.get();
                let count = u32::try_from(count)
                    .map_err(|_| location.error(DecodeErrorKind::NegativeCount { count }))?;
                (count, header.base(), None)
            }
            Layout::Legacy(header) => {
                let set = MessageSet::open(header, payload, batch.checks_crc);
                (0, NO_BASE, Some(set.map_err(|kind| location.error(kind))?))
            }
        };
        let short = short::Reader::NEW;
        Ok(Self { rest: payload, remaining: count, count, base, short, legacy, location })
    }

    #[cold]
    #[inline(never)]
    fn next_out_of_line(&mut self) -> Option<Result<Record<'a>, DecodeError>> {
        self.next_any()
    }

    #[inline(always)]
    fn next_any(&mut self) -> Option<Result<Record<'a>, DecodeError>> {
        if self.remaining == 0 { self.next_legacy() } else { Some(self.next_modern()) }
    }

    #[inline(always)]
    fn next_modern(&mut self) -> Result<Record<'a>, DecodeError> {
        let kind = match Fields::parse(self.rest) {
            // Like Kafka, withhold the last record if bytes follow it.
            Ok((_, rest)) if self.remaining == 1 && !rest.is_empty() => {
                DecodeErrorKind::TrailingBytes { count: self.count }
            }
            Ok((fields, rest)) => {
                self.rest = rest;
                self.remaining -= 1;
                return Ok(Record { fields, base: self.base });
            }
            Err(_) if self.rest.is_empty() => DecodeErrorKind::MissingRecords { count: self.count },
            Err(field) => DecodeErrorKind::BadRecord { field },
        };
        let index = self.count - core::mem::take(&mut self.remaining);
        Err(self.location.record_error(index, kind))
    }

    #[inline(always)]
    fn next_legacy(&mut self) -> Option<Result<Record<'a>, DecodeError>> {
        let set = self.legacy.take()?;
        Some(match set.read(self.rest) {
            Ok(None) => return None,
            Ok(Some((record, rest))) => {
                self.rest = rest;
                self.legacy = Some(set);
                self.count = self.count.wrapping_add(1);
                Ok(record)
            }
            Err(kind) => Err(self.location.record_error(self.count, kind)),
        })
    }
}

/// Support for `RecordStream`, which has only some of the bytes at a time.
#[cfg(feature = "alloc")]
impl Records<'_> {
    pub(super) fn of_messages(set: MessageSet, location: Location) -> Self {
        let (short, legacy) = (short::Reader::NEW, Some(set));
        Self { rest: &[], remaining: 0, count: 0, base: NO_BASE, short, legacy, location }
    }

    /// Returns an iterator in the same state that reads its next record from `rest`.
    #[inline]
    pub(super) fn with_bytes<'b>(&self, rest: &'b [u8]) -> Records<'b> {
        Records { rest, ..*self }
    }

    pub(super) fn end(&mut self) {
        (self.remaining, self.legacy) = (0, None);
    }

    pub(super) fn has_ended(&self) -> bool {
        self.remaining == 0 && !self.is_legacy()
    }

    pub(super) fn is_legacy(&self) -> bool {
        self.legacy.is_some()
    }

    pub(super) fn location(&self) -> Location {
        self.location
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, DecodeError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if !short::ENABLED {
            return self.next_any();
        }
        if self.remaining == 0 {
            self.legacy?;
        } else if let Some((fields, rest)) = self.short.read(self.rest)
            && (self.remaining > 1 || rest.is_empty())
        {
            self.rest = rest;
            self.remaining -= 1;
            return Some(Ok(Record { fields, base: self.base }));
        }
        // The call sees only copies, and its result is rebuilt, so that the caller's loop can
        // keep both the iterator and the record in registers.
        let mut copy = self.clone();
        let next = copy.next_out_of_line();
        (self.rest, self.remaining, self.count) = (copy.rest, copy.remaining, copy.count);
        self.legacy = copy.legacy;
        #[allow(clippy::map_identity, reason = "see above")]
        Some(next?.map(|Record { fields, base }| Record { fields, base }))
    }
}

impl FusedIterator for Records<'_> {}

impl fmt::Debug for Records<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").field("bytes_left", &self.rest.len()).finish_non_exhaustive()
    }
}
