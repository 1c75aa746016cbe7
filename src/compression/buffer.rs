use alloc::vec::Vec;

use super::Failure;

/// Where codecs put their output. It grows only as they ask, and never past its limit.
pub(super) struct Buffer {
    /// Kept at its greatest length, so that each byte is zeroed only once.
    bytes: Vec<u8>,
    filled: usize,
    limit: usize,
}

#[allow(dead_code, reason = "each codec uses only some of these")]
impl Buffer {
    pub(super) const fn new() -> Self {
        Self { bytes: Vec::new(), filled: 0, limit: 0 }
    }

    pub(super) fn start(&mut self, limit: usize) {
        (self.filled, self.limit) = (0, limit);
    }

    pub(super) fn filled(&self) -> &[u8] {
        self.bytes.get(..self.filled).unwrap_or_default()
    }

    /// How many more bytes the limit allows.
    pub(super) fn allowance(&self) -> usize {
        self.limit.saturating_sub(self.filled)
    }

    /// The space after what is filled: `wanted` bytes or more, unless the limit allows fewer.
    pub(super) fn room(&mut self, wanted: usize) -> Result<&mut [u8], Failure> {
        let end = self.filled + wanted.min(self.allowance());
        if end > self.bytes.len() {
            if end > self.bytes.capacity() {
                let capacity = self.bytes.capacity().saturating_mul(2).min(self.limit).max(end);
                let additional = capacity - self.bytes.len();
                self.bytes.try_reserve_exact(additional).map_err(|_| Failure::OutOfMemory)?;
            }
            self.bytes.resize(end, 0);
        }
        let end = self.bytes.len().min(self.limit);
        Ok(self.bytes.get_mut(self.filled..end).unwrap_or_default())
    }

    /// Exactly `size` bytes of space, or a failure if the limit does not allow them.
    pub(super) fn exact_room(&mut self, size: usize) -> Result<&mut [u8], Failure> {
        if size > self.allowance() {
            return Err(Failure::PastLimit);
        }
        self.room(size)?.get_mut(..size).ok_or(Failure::PastLimit)
    }

    /// Counts the first `size` bytes of the room as filled.
    pub(super) fn advance(&mut self, size: usize) {
        self.filled += size;
    }

    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.exact_room(bytes.len())?.copy_from_slice(bytes);
        self.advance(bytes.len());
        Ok(())
    }

    /// Adds a block of at most `bound` bytes after a 4-byte prefix. `write` fills the block, and
    /// gives the prefix and the block's size.
    pub(super) fn put_block(
        &mut self,
        bound: usize,
        write: impl FnOnce(&mut [u8]) -> Option<([u8; 4], usize)>,
    ) -> Result<(), Failure> {
        let room = self.exact_room(4 + bound)?;
        let (prefix, block) = room.split_first_chunk_mut().ok_or(Failure::Corrupt)?;
        let size;
        (*prefix, size) = write(block).ok_or(Failure::Corrupt)?;
        self.advance(4 + size);
        Ok(())
    }
}

/// Takes `N` bytes off the front of `input`.
pub(super) fn take_array<const N: usize>(input: &mut &[u8]) -> Result<[u8; N], Failure> {
    take(input, N)?.try_into().map_err(|_| Failure::Corrupt)
}

/// Takes `size` bytes off the front of `input`.
pub(super) fn take<'a>(input: &mut &'a [u8], size: usize) -> Result<&'a [u8], Failure> {
    input.split_off(..size).ok_or(Failure::Corrupt)
}

pub(super) fn require(holds: bool) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::Corrupt) }
}
