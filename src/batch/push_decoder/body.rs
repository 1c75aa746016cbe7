//! The records and the checksum of a batch that arrives in pieces.

use crate::batch::BatchHeader;
use crate::batch::layout::{Layout, Legacy, Modern};
use crate::crc::{self, Crc32c};
use crate::error::{DecodeError, DecodeErrorKind, Location, RecordField};
use crate::record::{Base, Fields};
use crate::{Codec, Record, varint};

/// The part of a batch after its header.
#[derive(Clone)]
pub(super) struct Body {
    pub(super) location: Location,
    base: Option<Base>,
    count: u32,
    /// How many records are still to be returned. Zero after an error.
    pub(super) remaining: u32,
    /// How many bytes of the batch are still to come. `filled` counts those of the record in the
    /// buffer.
    pub(super) unread: usize,
    filled: usize,
    stored_crc: u32,
    checksum: Checksum,
    /// The error to report at the end of the batch if its checksum matches.
    fault: Option<DecodeError>,
}

#[derive(Clone)]
enum Checksum {
    Modern(Crc32c),
    Legacy(u32),
}

impl Body {
    /// Starts on the records. `start` is the part of the batch that has been read.
    pub(super) fn new(header: BatchHeader<'_>, start: &[u8], size: usize, position: u64) -> Self {
        let (base_offset, last_offset) = (header.base_offset(), header.last_offset());
        let location = Location { position, size: size as u32, base_offset, last_offset };
        let checksum = match header.layout {
            Layout::Modern(_) => {
                let mut crc = Crc32c::new();
                crc.update(Modern::checksummed(start));
                Checksum::Modern(crc)
            }
            Layout::Legacy(_) => Checksum::Legacy(crc::crc32_ieee(Legacy::checksummed(start))),
        };
        let count = readable_count(header);
        Self {
            location,
            base: header.layout.modern().map(Modern::base),
            count: count.unwrap_or(0),
            remaining: count.unwrap_or(0),
            unread: size.saturating_sub(start.len()),
            filled: 0,
            stored_crc: header.crc(),
            checksum,
            fault: count.err().map(|kind| location.error(kind)),
        }
    }

    /// Takes up to `wanted` bytes of the batch off `input`, and adds them to the checksum.
    pub(super) fn take<'i>(&mut self, input: &mut &'i [u8], wanted: usize) -> &'i [u8] {
        let bytes = input.split_off(..wanted.min(self.unread).min(input.len())).unwrap_or_default();
        self.unread -= bytes.len();
        match &mut self.checksum {
            Checksum::Modern(crc) => crc.update(bytes),
            Checksum::Legacy(crc) => *crc = crc::extend_crc32_ieee(*crc, bytes),
        }
        bytes
    }

    /// Returns the next record, if there is one and all its bytes have arrived.
    pub(super) fn read_record<'b>(
        &mut self,
        buffer: &'b mut [u8],
        input: &mut &[u8],
    ) -> Option<Record<'b>> {
        let base = self.base.filter(|_| self.remaining > 0)?;
        let kind = match self.gather_record(buffer, input).transpose()?.map(Fields::parse) {
            // Like Kafka, withhold the last record if bytes follow it.
            Ok(Ok(_)) if self.remaining == 1 && self.unread > 0 => {
                DecodeErrorKind::TrailingBytes { count: self.count }
            }
            Ok(Ok((fields, _))) => {
                (self.remaining, self.filled) = (self.remaining - 1, 0);
                return Some(Record { fields, base });
            }
            Ok(Err(field)) => DecodeErrorKind::BadRecord { field },
            Err(kind) => kind,
        };
        let index = self.count - core::mem::take(&mut self.remaining);
        self.fault = Some(self.location.record_error(index, kind));
        None
    }

    /// Adds to the record in `buffer`, and returns its bytes once they are all there.
    fn gather_record<'b>(
        &mut self,
        buffer: &'b mut [u8],
        input: &mut &[u8],
    ) -> Result<Option<&'b [u8]>, DecodeErrorKind> {
        const BAD_LENGTH: DecodeErrorKind =
            DecodeErrorKind::BadRecord { field: RecordField::Length };
        let limit = buffer.len();
        loop {
            let (gathered, room) = buffer.split_at_mut_checked(self.filled).unwrap_or_default();
            let missing = match missing_bytes(gathered).ok_or(BAD_LENGTH)? {
                0 => return Ok(buffer.get(..self.filled)),
                _ if self.filled == 0 && self.unread == 0 => {
                    return Err(DecodeErrorKind::MissingRecords { count: self.count });
                }
                missing if missing > self.unread => return Err(BAD_LENGTH),
                missing if missing > room.len() => {
                    return Err(DecodeErrorKind::BufferTooSmall { limit });
                }
                _ if input.is_empty() => return Ok(None),
                missing => missing,
            };
            self.filled += copy(room, self.take(input, missing));
        }
    }

    /// Returns the result for the whole batch. A checksum mismatch comes first, because corruption
    /// may have caused any other error.
    pub(super) fn result(&self) -> Result<(), DecodeError> {
        let computed = match &self.checksum {
            Checksum::Modern(crc) => crc.value(),
            Checksum::Legacy(crc) => *crc,
        };
        match self.stored_crc {
            stored if stored != computed => {
                Err(self.location.error(DecodeErrorKind::CrcMismatch { stored, computed }))
            }
            _ => self.fault.map_or(Ok(()), Err),
        }
    }
}

/// Returns how many records the batch has, if they can be read in pieces.
fn readable_count(header: BatchHeader<'_>) -> Result<u32, DecodeErrorKind> {
    let count = header.layout.modern().ok_or(DecodeErrorKind::LegacyFormat)?.record_count.get();
    match header.codec() {
        codec if codec.name().is_none() => Err(DecodeErrorKind::BadCodec { codec }),
        codec if codec != Codec::NONE && count > 0 => Err(DecodeErrorKind::Compressed { codec }),
        _ => u32::try_from(count).map_err(|_| DecodeErrorKind::NegativeCount { count }),
    }
}

/// Returns the least number of bytes missing from the record that begins with `start`, or `None` if
/// its length is malformed.
fn missing_bytes(start: &[u8]) -> Option<usize> {
    match varint::decode_i32(start) {
        Ok((length, length_size)) => {
            usize::try_from(length).ok()?.checked_add(length_size)?.checked_sub(start.len())
        }
        Err(error) => matches!(error.kind(), DecodeErrorKind::Truncated { .. }).then_some(1),
    }
}

/// Copies as many bytes as fit, and returns their number.
pub(super) fn copy(target: &mut [u8], bytes: &[u8]) -> usize {
    target.iter_mut().zip(bytes).map(|(target, byte)| *target = *byte).count()
}
