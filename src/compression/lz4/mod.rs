//! The part of the LZ4 frame format that Kafka's reader supports: one frame of independent blocks.

pub(super) mod block;
#[cfg(feature = "lz4")]
pub(super) mod flex;

#[cfg(all(feature = "alloc", not(feature = "lz4")))]
pub(super) use block::decompress as fastest_decompress;
#[cfg(feature = "lz4")]
pub(super) use flex::decompress as fastest_decompress;
use twox_hash::XxHash32;

use super::Failure;
use super::buffer::{Memory, Output, put};
use super::input::{require, take, take_array};

const MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
/// Version 1 and independent blocks, with neither a dictionary nor the reserved bit.
const REQUIRED_FLAGS: u8 = 0x60;
const HAS_CONTENT_CHECKSUM: u8 = 0x04;
const HAS_CONTENT_SIZE: u8 = 0x08;
const HAS_BLOCK_CHECKSUMS: u8 = 0x10;
/// Set in the length of an uncompressed block.
const STORED: u32 = 1 << 31;
/// What Kafka writes: the flags, the code for 64 KiB blocks, and the checksum of those two.
const DESCRIPTOR: [u8; 3] = [REQUIRED_FLAGS, 0x40, 0x82];
const BLOCK_SIZE: usize = 64 << 10;
const MAX_RATIO: usize = 255;

/// Decompresses a block, and returns its size. `PastLimit` means that the output has no room.
type DecompressBlock = fn(&[u8], &mut [u8]) -> Result<usize, Failure>;

pub(super) fn decompress(
    input: &[u8],
    output: &mut Output<impl Memory>,
    magic: u8,
    decompress_block: DecompressBlock,
) -> Result<(), Failure> {
    let mut frame = Frame::open(input, magic)?;
    while frame.step(output, decompress_block)? {}
    Ok(())
}

/// The blocks of a frame that are still to be read.
pub(super) struct Frame<'a> {
    rest: &'a [u8],
    flags: u8,
    max_block_size: usize,
    after_empty_block: bool,
}

impl<'a> Frame<'a> {
    pub(super) fn open(mut rest: &'a [u8], magic: u8) -> Result<Self, Failure> {
        require(take_array(&mut rest)? == MAGIC)?;
        let flags = *rest.first().ok_or(Failure::Corrupt)?;
        let optional = HAS_CONTENT_CHECKSUM | HAS_CONTENT_SIZE | HAS_BLOCK_CHECKSUMS;
        require(flags & !optional == REQUIRED_FLAGS)?;
        let descriptor = take(&mut rest, if flags & HAS_CONTENT_SIZE == 0 { 2 } else { 10 })?;
        let [checksum] = take_array(&mut rest)?;
        // Under magic 0 Kafka hashed the wrong bytes, so its readers skip this check.
        require(magic == 0 || checksum == (XxHash32::oneshot(0, descriptor) >> 8) as u8)?;
        let max_block_size = match descriptor.get(1) {
            Some(0x40) => 64 << 10,
            Some(0x50) => 256 << 10,
            Some(0x60) => 1 << 20,
            Some(0x70) => 4 << 20,
            _ => return Err(Failure::Corrupt),
        };
        Ok(Self { rest, flags, max_block_size, after_empty_block: false })
    }

    /// Decompresses one block, and returns whether there was one.
    pub(super) fn step(
        &mut self,
        output: &mut Output<impl Memory>,
        decompress_block: DecompressBlock,
    ) -> Result<bool, Failure> {
        let length = u32::from_le_bytes(take_array(&mut self.rest)?);
        let size = (length & !STORED) as usize;
        if size == 0 {
            // Kafka requires the content checksum to be present, but never compares it.
            let checksum_size = if self.flags & HAS_CONTENT_CHECKSUM == 0 { 0 } else { 4 };
            return require(self.rest.len() >= checksum_size).map(|()| false);
        }
        // Kafka's reader treats a block that decompresses to nothing as the end of the records.
        require(size <= self.max_block_size && !self.after_empty_block)?;
        let block = take(&mut self.rest, size)?;
        if self.flags & HAS_BLOCK_CHECKSUMS != 0 {
            let checksum = u32::from_le_bytes(take_array(&mut self.rest)?);
            require(checksum == XxHash32::oneshot(0, block))?;
        }
        if length & STORED != 0 {
            return output.put(block).map(|()| true);
        }
        let bound = self.max_block_size.min(block.len() * MAX_RATIO);
        let room = output.exact_room(bound.min(output.remaining_limit()))?;
        let is_limited = room.len() < bound;
        let size = decompress_block(block, room)
            .map_err(|failure| if is_limited { failure } else { Failure::Corrupt })?;
        output.advance(size);
        self.after_empty_block = size == 0;
        Ok(true)
    }
}

/// Writes a frame. `compress_block` returns the size of its block, or `None` if that does not fit.
pub(super) fn compress(
    input: &[u8],
    output: &mut Output<impl Memory>,
    mut compress_block: impl FnMut(&[u8], &mut [u8]) -> Option<usize>,
) -> Result<(), Failure> {
    output.put(&MAGIC)?;
    output.put(&DESCRIPTOR)?;
    for plain in input.chunks(BLOCK_SIZE) {
        // `lz4_flex` requires an output buffer a tenth larger than its input.
        output.put_block(plain.len() + plain.len() / 8 + 32, |mut block| {
            if let Some(size) = compress_block(plain, block).filter(|&size| size < plain.len()) {
                return Some(((size as u32).to_le_bytes(), size));
            }
            put(&mut block, plain)?;
            Some(((plain.len() as u32 | STORED).to_le_bytes(), plain.len()))
        })?;
    }
    output.put(&[0; 4])
}
