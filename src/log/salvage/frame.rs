//! The front of what may be a batch, read with no trust in any field.

use std::io::{self, Read};

use crate::log::window::Window;

/// The offset and the length, which every magic begins with.
pub(in crate::log) const PREFIX_SIZE: u64 = 12;
/// The header of magic 2, which is the longest.
pub(in crate::log) const HEADER_SIZE: usize = 61;
pub(super) const MAGIC_AT: usize = 16;
/// A message of magic 0 with no key and no value.
const SMALLEST_BATCH: u64 = 26;
/// How far to glance past damage for a neighbour.
const NEAR: usize = 32 << 10;
/// A longer legacy key is taken for noise, which spares a search a far look at every hundredth byte.
const LONGEST_KEY: u64 = 1 << 20;

/// The first bytes at some position, padded with zeros where the file ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::log) struct Frame {
    pub(in crate::log) position: u64,
    bytes: [u8; HEADER_SIZE],
}

impl Frame {
    pub(super) fn new(position: u64, front: &[u8]) -> Self {
        let mut bytes = [0; HEADER_SIZE];
        let len = front.len().min(HEADER_SIZE);
        bytes[..len].copy_from_slice(&front[..len]);
        Self { position, bytes }
    }

    pub(in crate::log) fn read<R: Read>(window: &mut Window<R>, position: u64) -> io::Result<Self> {
        Ok(Self::new(position, window.peek(position, HEADER_SIZE)?))
    }

    /// The frame at `position`, if it is [plausible](Self::is_plausible).
    pub(in crate::log) fn plausible_at<R: Read>(
        window: &mut Window<R>,
        position: u64,
    ) -> io::Result<Option<Self>> {
        let frame = Self::read(window, position)?;
        Ok(frame.is_plausible(window)?.then_some(frame))
    }

    /// The plausible frame at `position`, or else the first of magic 2 soon after it.
    pub(in crate::log) fn plausible_near<R: Read>(
        window: &mut Window<R>,
        position: u64,
    ) -> io::Result<Option<Self>> {
        if let Some(frame) = Self::plausible_at(window, position)? {
            return Ok(Some(frame));
        }
        let bytes = window.peek(position, NEAR)?;
        let is_start =
            |&at: &usize| bytes[at..].get(MAGIC_AT) == Some(&2) && Self::may_start(&bytes[at..]);
        Ok((0..bytes.len()).find(is_start).map(|at| Self::new(position + at as u64, &bytes[at..])))
    }

    /// The size that the first bytes of a batch claim, unless no batch can have it.
    #[inline]
    pub(in crate::log) fn claimed_size(front: &[u8]) -> Option<u64> {
        let length = i32::from_be_bytes(*front.get(8..)?.first_chunk()?);
        let size = u64::try_from(length).ok()? + PREFIX_SIZE;
        (size >= SMALLEST_BATCH).then_some(size)
    }

    /// A quick test that turns away nearly every position of a search.
    #[inline]
    pub(super) fn may_start(front: &[u8]) -> bool {
        front.get(MAGIC_AT).is_some_and(|&magic| magic <= 2)
            && Self::claimed_size(front).is_some()
            && Self::new(0, front).fields_agree()
    }

    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        *self.bytes[at..].first_chunk().unwrap_or(&[0; N])
    }

    fn int(&self, at: usize) -> i32 {
        i32::from_be_bytes(self.field(at))
    }

    fn offset(&self) -> i64 {
        i64::from_be_bytes(self.field(0))
    }

    pub(in crate::log) fn length(&self) -> i32 {
        self.int(8)
    }

    pub(in crate::log) fn magic(&self) -> u8 {
        self.bytes[MAGIC_AT]
    }

    pub(in crate::log) fn is_legacy(&self) -> bool {
        self.magic() < 2
    }

    pub(in crate::log) fn is_compressed(&self) -> bool {
        self.bytes[if self.is_legacy() { 17 } else { 22 }] & 7 != 0
    }

    /// Compares all up to the end of the checksum. What follows may lie beyond a short message.
    pub(in crate::log) fn is_same_batch(&self, other: &Self) -> bool {
        self.field::<21>(0) == other.field(0)
    }

    pub(in crate::log) fn is_zeros(&self) -> bool {
        self.bytes == [0; HEADER_SIZE]
    }

    /// Where the length field says that the batch ends.
    pub(in crate::log) fn end(&self) -> Option<u64> {
        Some(self.position + Self::claimed_size(&self.bytes)?)
    }

    /// The stored checksum, and where what it covers begins.
    pub(super) fn checksum(&self, legacy: bool) -> (u32, u64) {
        let at = if legacy { 12 } else { 17 };
        (u32::from_be_bytes(self.field(at)), self.position + at as u64 + 4)
    }

    /// `None` for a legacy wrapper, which does not say.
    pub(in crate::log) fn first_offset(&self) -> Option<i64> {
        (!self.is_legacy() || !self.is_compressed()).then(|| self.offset())
    }

    pub(in crate::log) fn last_offset(&self) -> i64 {
        let delta = if self.is_legacy() { 0 } else { self.last_offset_delta() };
        self.offset().saturating_add(delta.into())
    }

    /// Whether the record count bears out the last offset, as it does until compaction.
    pub(in crate::log) fn is_dense(&self) -> bool {
        self.is_legacy() || self.record_count().wrapping_sub(1) == self.last_offset_delta()
    }

    fn last_offset_delta(&self) -> i32 {
        self.int(23)
    }

    fn record_count(&self) -> i32 {
        self.int(57)
    }

    /// The same bytes with another magic.
    pub(in crate::log) fn with_magic(mut self, magic: u8) -> Self {
        self.bytes[MAGIC_AT] = magic;
        self
    }

    /// Where the value length of a legacy message lies.
    fn value_length_at(&self) -> Option<u64> {
        let key_at = if self.magic() == 0 { 18 } else { 26 };
        Some(
            self.position
                + key_at as u64
                + 4
                + field_size(self.int(key_at)).filter(|&size| size <= LONGEST_KEY)?,
        )
    }

    /// Where a legacy message ends by the lengths of its key and value.
    pub(super) fn legacy_end<R: Read>(&self, window: &mut Window<R>) -> io::Result<Option<u64>> {
        let Some(at) = self.value_length_at().filter(|_| self.is_legacy()) else { return Ok(None) };
        let length = window.peek(at, 4)?.first_chunk().copied().map(i32::from_be_bytes);
        Ok(length.and_then(field_size).map(|size| at + 4 + size))
    }

    fn fields_agree(&self) -> bool {
        let Some(end) = self.end() else { return false };
        match self.magic() {
            0 | 1 => self.bytes[17] < 16 && self.value_length_at().is_some_and(|at| at + 4 <= end),
            2 => {
                end >= self.position + HEADER_SIZE as u64
                    && self.bytes[21] == 0
                    && self.last_offset_delta() >= 0
                    && self.record_count() >= 0
                    && self.record_count() - 1 <= self.last_offset_delta()
            }
            _ => false,
        }
    }

    /// Whether a broker could have written these fields, the offset apart. The body may be cut off.
    pub(in crate::log) fn is_plausible<R: Read>(&self, window: &mut Window<R>) -> io::Result<bool> {
        Ok(self.fields_agree() && (!self.is_legacy() || self.legacy_end(window)? == self.end()))
    }
}

/// The size of a legacy key or value, where -1 stands for null.
fn field_size(length: i32) -> Option<u64> {
    (length >= -1).then(|| length.max(0) as u64)
}
