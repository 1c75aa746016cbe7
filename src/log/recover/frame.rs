//! The header of a possible batch. Any of its fields may be corrupt.

use std::io::{self, Read};

use crate::BatchHeader;
use crate::batch::position as at;
use crate::log::store::Window;

/// The size of the offset and length fields, which a batch of any magic begins with.
pub(crate) const PREFIX_SIZE: u64 = at::PREFIX_END as u64;
/// The header of magic 2, which is the longest.
pub(crate) const HEADER_SIZE: usize = BatchHeader::SIZE;
/// A message of magic 0 with no key and no value.
pub(crate) const SMALLEST_BATCH: u64 = at::MAGIC_0_KEY as u64 + 8;
/// The unit in which file systems write, and so lose or misplace, data.
pub(crate) const PAGE_SIZE: u64 = 4096;
/// A longer legacy key is treated as noise. Otherwise a search would have to read far ahead at
/// about every hundredth byte.
const LONGEST_KEY: u64 = 1 << 20;

/// The first bytes at some position, padded with zeros where the file ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Frame {
    pub(crate) position: u64,
    bytes: [u8; HEADER_SIZE],
}

impl Frame {
    pub(crate) const SIZE: usize = HEADER_SIZE;

    #[inline]
    pub(crate) fn new(position: u64, front: &[u8]) -> Self {
        // A fixed-length copy is inlined, so the reads that follow need not wait for a call.
        let padded = || core::array::from_fn(|at| front.get(at).copied().unwrap_or(0));
        Self { position, bytes: front.first_chunk().copied().unwrap_or_else(padded) }
    }

    pub(crate) fn read<R: Read>(window: &mut Window<R>, position: u64) -> io::Result<Self> {
        Ok(Self::new(position, window.peek(position, HEADER_SIZE)?))
    }

    /// Reads the frame at `position`, if it is [plausible](Self::is_plausible).
    pub(crate) fn plausible_at<R: Read>(
        window: &mut Window<R>,
        position: u64,
    ) -> io::Result<Option<Self>> {
        let frame = Self::read(window, position)?;
        Ok(frame.is_plausible(window)?.then_some(frame))
    }

    /// Returns the size that the first bytes of a batch claim, unless that size is impossible.
    #[inline]
    pub(crate) fn claimed_size(front: &[u8]) -> Option<u64> {
        let length = i32::from_be_bytes(*front.get(at::LENGTH..)?.first_chunk()?);
        let size = u64::try_from(length).ok()? + PREFIX_SIZE;
        (size >= SMALLEST_BATCH).then_some(size)
    }

    /// Whether a batch may start here. This quick test rejects nearly every position of a search.
    #[inline]
    pub(crate) fn may_start(front: &[u8]) -> bool {
        front.get(at::MAGIC).is_some_and(|&magic| magic <= 2)
            && Self::claimed_size(front).is_some()
            && Self::new(0, front).fields_agree()
    }

    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        *self.bytes[at..].first_chunk().unwrap_or(&[0; N])
    }

    fn int(&self, at: usize) -> i32 {
        i32::from_be_bytes(self.field(at))
    }

    /// Returns the offset field: the first offset under magic 2, and the last under magic 0 and 1.
    #[inline]
    pub(crate) fn stored_offset(&self) -> i64 {
        i64::from_be_bytes(self.field(at::OFFSET))
    }

    /// Whether the offset field is 0 or -1, as a producer leaves it.
    #[inline]
    pub(crate) fn is_unnumbered(&self) -> bool {
        matches!(self.stored_offset(), -1 | 0)
    }

    /// Returns the largest timestamp, or -1 under magic 0.
    #[inline]
    pub(crate) fn max_timestamp(&self) -> i64 {
        match self.magic() {
            0 => crate::NO_TIMESTAMP,
            1 => i64::from_be_bytes(self.field(at::MAGIC_0_KEY)),
            _ => i64::from_be_bytes(self.field(at::MAX_TIMESTAMP)),
        }
    }

    pub(crate) fn length(&self) -> i32 {
        self.int(at::LENGTH)
    }

    pub(crate) fn magic(&self) -> u8 {
        self.bytes[at::MAGIC]
    }

    pub(crate) fn is_legacy(&self) -> bool {
        self.magic() < 2
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.bytes[if self.is_legacy() { at::LEGACY_ATTRIBUTES } else { at::ATTRIBUTES + 1 }] & 7
            != 0
    }

    /// Returns the number of bytes from the frame's start to the end of its disk page.
    #[inline]
    pub(crate) fn rest_of_page(&self) -> u64 {
        PAGE_SIZE - self.position % PAGE_SIZE
    }

    /// If a page boundary lies within the fields that no checksum covers, returns the number of
    /// bytes before that boundary.
    #[inline]
    pub(crate) fn bytes_before_page(&self) -> Option<u64> {
        Some(self.rest_of_page()).filter(|&bytes| bytes <= at::CRC as u64)
    }

    /// Compares two headers up to the end of the checksum. Later bytes may lie beyond a short
    /// message.
    pub(crate) fn is_same_batch(&self, other: &Self) -> bool {
        self.field::<{ at::ATTRIBUTES }>(0) == other.field(0)
    }

    pub(crate) fn is_zeros(&self) -> bool {
        self.bytes == [0; HEADER_SIZE]
    }

    /// Returns the position at which the batch ends, according to its length field.
    #[inline]
    pub(crate) fn end(&self) -> Option<u64> {
        Some(self.position + Self::claimed_size(&self.bytes)?)
    }

    /// Returns the stored checksum, and the position of the first byte that it covers.
    pub(crate) fn checksum(&self, legacy: bool) -> (u32, u64) {
        let at = if legacy { at::LEGACY_CRC } else { at::CRC };
        (u32::from_be_bytes(self.field(at)), self.position + at as u64 + 4)
    }

    /// Returns the first offset, or `None` for a legacy wrapper, whose header lacks it.
    #[inline]
    pub(crate) fn first_offset(&self) -> Option<i64> {
        (!self.is_legacy() || !self.is_compressed()).then(|| self.stored_offset())
    }

    #[inline]
    pub(crate) fn last_offset(&self) -> i64 {
        let delta = if self.is_legacy() { 0 } else { self.last_offset_delta() };
        self.stored_offset().saturating_add(delta.into())
    }

    /// Whether the record count agrees with the last offset delta, as it does before compaction.
    pub(crate) fn is_dense(&self) -> bool {
        self.is_legacy() || self.record_count().wrapping_sub(1) == self.last_offset_delta()
    }

    fn last_offset_delta(&self) -> i32 {
        self.int(at::LAST_OFFSET_DELTA)
    }

    fn record_count(&self) -> i32 {
        self.int(at::RECORD_COUNT)
    }

    /// Returns the same frame with another magic.
    pub(crate) fn with_magic(mut self, magic: u8) -> Self {
        self.bytes[at::MAGIC] = magic;
        self
    }

    /// Returns the position of a legacy message's value length.
    fn value_length_at(&self) -> Option<u64> {
        let key_at = if self.magic() == 0 { at::MAGIC_0_KEY } else { at::MAGIC_1_KEY };
        Some(
            self.position
                + key_at as u64
                + 4
                + field_size(self.int(key_at)).filter(|&size| size <= LONGEST_KEY)?,
        )
    }

    /// Returns the end of a legacy message, according to the lengths of its key and value.
    pub(crate) fn legacy_end<R: Read>(&self, window: &mut Window<R>) -> io::Result<Option<u64>> {
        let Some(at) = self.value_length_at().filter(|_| self.is_legacy()) else { return Ok(None) };
        let length = window.peek(at, 4)?.first_chunk().copied().map(i32::from_be_bytes);
        Ok(length.and_then(field_size).map(|size| at + 4 + size))
    }

    fn fields_agree(&self) -> bool {
        let Some(end) = self.end() else { return false };
        match self.magic() {
            0 | 1 => {
                self.bytes[at::LEGACY_ATTRIBUTES] < 16
                    && self.value_length_at().is_some_and(|at| at + 4 <= end)
            }
            2 => {
                end >= self.position + HEADER_SIZE as u64
                    && self.bytes[at::ATTRIBUTES] == 0
                    && self.last_offset_delta() >= 0
                    && self.record_count() >= 0
                    && self.record_count() - 1 <= self.last_offset_delta()
            }
            _ => false,
        }
    }

    /// Whether a broker could have written these fields. The offset is not checked, and the body
    /// may be truncated.
    pub(crate) fn is_plausible<R: Read>(&self, window: &mut Window<R>) -> io::Result<bool> {
        Ok(self.fields_agree() && (!self.is_legacy() || self.legacy_end(window)? == self.end()))
    }
}

/// Returns the size of a legacy key or value. A length of -1 means null.
fn field_size(length: i32) -> Option<u64> {
    (length >= -1).then(|| length.max(0) as u64)
}
