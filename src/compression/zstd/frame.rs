//! Parsing a frame's headers. Java declares a window of up to 128 MiB for the smallest batch, so
//! memory is sized by what the blocks can contain, never by what the frame declares.

use crate::compression::Failure;
use crate::compression::input::{require, take, take_array};

const MAGIC: u32 = 0xfd2f_b528;
const SKIPPABLE: core::ops::RangeInclusive<u32> = 0x184d_2a50..=0x184d_2a5f;
const SINGLE_SEGMENT: u8 = 0x20;
const RESERVED: u8 = 0x08;
const HAS_CHECKSUM: u8 = 0x04;
/// The window descriptor of 128 MiB, the most that Java's reader accepts.
const MAX_WINDOW: u8 = 17 << 3;
const MAX_BLOCK_SIZE: usize = 128 << 10;

#[allow(dead_code, reason = "libzstd checks the content size by itself")]
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub(super) bytes: &'a [u8],
    /// The largest size that the blocks can decompress to.
    pub(super) bound: usize,
    /// If this is absent, the window is as large as the content.
    pub(super) window_descriptor: Option<u8>,
    pub(super) content_size: Option<u64>,
}

impl<'a> Frame<'a> {
    /// Takes the next frame that contains data off the front of `input`.
    pub(super) fn take(input: &mut &'a [u8]) -> Result<Option<Self>, Failure> {
        while !input.is_empty() {
            let start = *input;
            match u32::from_le_bytes(take_array(input)?) {
                MAGIC => return Self::take_after_magic(start, input).map(Some),
                magic => require(SKIPPABLE.contains(&magic))?,
            }
            let size = u32::from_le_bytes(take_array(input)?);
            take(input, size as usize)?;
        }
        Ok(None)
    }

    /// Returns the declared window: how far back the frame may copy from.
    pub(super) fn window(&self) -> usize {
        self.window_descriptor.map_or(self.bound, |descriptor| {
            (8 + usize::from(descriptor & 7)) << (7 + (descriptor >> 3))
        })
    }

    fn take_after_magic(mut start: &'a [u8], input: &mut &'a [u8]) -> Result<Self, Failure> {
        let [flags] = take_array(input)?;
        let has_window = flags & SINGLE_SEGMENT == 0;
        let window_descriptor = take(input, has_window.into())?.first().copied();
        require(flags & RESERVED == 0 && window_descriptor.is_none_or(|it| it <= MAX_WINDOW))?;
        let dictionary_id_size = (1 << (flags & 3)) / 2;
        take(input, dictionary_id_size)?;
        let content_size = match flags >> 6 {
            0 if has_window => None,
            1 => Some(take_integer(input, 2)? + 256),
            code => Some(take_integer(input, 1 << code)?),
        };
        let bound = take_blocks(input)?;
        require(content_size.is_none_or(|size| size <= bound as u64))?;
        take(input, if flags & HAS_CHECKSUM == 0 { 0 } else { 4 })?;
        let size = start.len() - input.len();
        Ok(Self { bytes: take(&mut start, size)?, bound, window_descriptor, content_size })
    }
}

/// Skips a frame's blocks, and returns the largest size that they can decompress to.
fn take_blocks(input: &mut &[u8]) -> Result<usize, Failure> {
    let mut bound = 0_usize;
    loop {
        let header = take_integer(input, 3)? as usize;
        let (is_last, kind, size) = (header & 1 == 1, header >> 1 & 3, header >> 3);
        require(size <= MAX_BLOCK_SIZE)?;
        let (stored, inflated) = match kind {
            0 => (size, size),           // raw
            1 => (1, size),              // one byte, repeated
            2 => (size, MAX_BLOCK_SIZE), // compressed
            _ => return Err(Failure::Corrupt),
        };
        take(input, stored)?;
        bound = bound.saturating_add(inflated);
        if is_last {
            return Ok(bound);
        }
    }
}

/// Takes a little-endian integer of `size` bytes.
fn take_integer(input: &mut &[u8], size: usize) -> Result<u64, Failure> {
    Ok(take(input, size)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
}
