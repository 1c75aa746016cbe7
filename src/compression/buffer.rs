//! Where codecs put their output: on the heap, or in the caller's slice.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;

use super::Failure;

pub(super) trait Memory: AsRef<[u8]> + AsMut<[u8]> {
    /// Grows to at least `size` bytes, if this memory can grow. `limit` caps the capacity.
    fn grow(&mut self, _size: usize, _limit: usize) -> Result<(), Failure> {
        Ok(())
    }
}

impl Memory for &mut [u8] {}

#[cfg(feature = "alloc")]
impl Memory for Vec<u8> {
    fn grow(&mut self, size: usize, limit: usize) -> Result<(), Failure> {
        if size > self.capacity() {
            let capacity = self.capacity().saturating_mul(2).min(limit).max(size);
            self.try_reserve_exact(capacity - self.len()).map_err(|_| Failure::OutOfMemory)?;
        }
        // The buffer never shrinks, so that each byte is zeroed only once.
        if size > self.len() {
            self.resize(size, 0);
        }
        Ok(())
    }
}

/// Output that grows only as codecs ask, and never past its limit.
pub(super) struct Output<M> {
    bytes: M,
    filled: usize,
    limit: usize,
}

/// The output of a [`Compressor`](super::Compressor) or a [`Decompressor`](super::Decompressor).
#[cfg(feature = "alloc")]
pub(super) type Buffer = Output<Vec<u8>>;

#[cfg(feature = "alloc")]
impl Buffer {
    pub(super) const fn new() -> Self {
        Self { bytes: Vec::new(), filled: 0, limit: 0 }
    }

    pub(super) fn start(&mut self, limit: usize) {
        (self.filled, self.limit) = (0, limit);
    }

    /// Removes the first `size` bytes, which still count towards the limit.
    pub(super) fn discard(&mut self, size: usize) {
        let size = size.min(self.filled);
        self.bytes.copy_within(size..self.filled, 0);
        (self.filled, self.limit) = (self.filled - size, self.limit - size);
    }

    /// Returns the last `history` bytes that are filled, and exactly `size` bytes of space after
    /// them.
    pub(super) fn history_and_room(
        &mut self,
        history: usize,
        size: usize,
    ) -> Result<&mut [u8], Failure> {
        self.exact_room(size)?;
        let start = self.filled.checked_sub(history).ok_or(Failure::Corrupt)?;
        self.bytes.get_mut(start..self.filled + size).ok_or(Failure::Corrupt)
    }

    /// Runs `write`, which fills a buffer and returns the size written and a result. At the limit,
    /// it gets a one-byte buffer to show whether it has more output.
    pub(super) fn write_with<T>(
        &mut self,
        wanted: usize,
        write: impl FnOnce(&mut [u8]) -> (usize, T),
    ) -> Result<T, Failure> {
        let mut probe = [0];
        let is_at_limit = self.remaining_limit() == 0;
        let (size, result) = write(if is_at_limit { &mut probe } else { self.room(wanted)? });
        if is_at_limit && size > 0 {
            return Err(Failure::PastLimit);
        }
        self.advance(size);
        Ok(result)
    }
}

impl<'a> Output<&'a mut [u8]> {
    pub(super) fn over(bytes: &'a mut [u8]) -> Self {
        Self { limit: bytes.len(), bytes, filled: 0 }
    }

    pub(super) fn into_filled(self) -> &'a [u8] {
        self.bytes.get(..self.filled).unwrap_or_default()
    }
}

impl<M: Memory> Output<M> {
    pub(super) fn filled(&self) -> &[u8] {
        self.bytes.as_ref().get(..self.filled).unwrap_or_default()
    }

    /// Returns how many more bytes the limit allows.
    pub(super) fn remaining_limit(&self) -> usize {
        self.limit.saturating_sub(self.filled)
    }

    /// Returns the space after what is filled: `wanted` bytes or more, unless the limit allows
    /// fewer.
    pub(super) fn room(&mut self, wanted: usize) -> Result<&mut [u8], Failure> {
        self.bytes.grow(self.filled + wanted.min(self.remaining_limit()), self.limit)?;
        let bytes = self.bytes.as_mut();
        let end = bytes.len().min(self.limit);
        Ok(bytes.get_mut(self.filled..end).unwrap_or_default())
    }

    /// Exactly `size` bytes of space, or a failure if the limit does not allow them.
    pub(super) fn exact_room(&mut self, size: usize) -> Result<&mut [u8], Failure> {
        if size > self.remaining_limit() {
            return Err(Failure::PastLimit);
        }
        self.room(size)?.get_mut(..size).ok_or(Failure::PastLimit)
    }

    /// Counts the first `size` bytes of the room as filled.
    pub(super) fn advance(&mut self, size: usize) {
        self.filled += size;
    }

    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        put(&mut self.exact_room(bytes.len())?, bytes).ok_or(Failure::PastLimit)?;
        self.advance(bytes.len());
        Ok(())
    }

    /// Adds a block after a 4-byte prefix. `write` gets `bound` bytes, or as many as the limit
    /// allows. It returns the prefix and the block's size, or `None` if the block does not fit.
    pub(super) fn put_block(
        &mut self,
        bound: usize,
        write: impl FnOnce(&mut [u8]) -> Option<([u8; 4], usize)>,
    ) -> Result<(), Failure> {
        let (prefix, block) =
            self.room(4 + bound)?.split_first_chunk_mut().ok_or(Failure::PastLimit)?;
        let size;
        (*prefix, size) = write(block).ok_or(Failure::PastLimit)?;
        self.advance(4 + size);
        Ok(())
    }
}

/// Writes `bytes` at the front of `room` if they fit, and advances `room` past them.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub(super) fn put(room: &mut &mut [u8], bytes: &[u8]) -> Option<()> {
    let (front, rest) = core::mem::take(room).split_at_mut_checked(bytes.len())?;
    front.copy_from_slice(bytes);
    *room = rest;
    Some(())
}
