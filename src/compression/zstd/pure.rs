//! zstd through `ruzstd`. Each frame gets a new context, because a reused one would reserve the
//! whole declared window at once, while a new one grows with the data.

use alloc::boxed::Box;

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use ruzstd::io::Read;

use super::Frame;
use crate::compression::Failure;
use crate::compression::buffer::Buffer;
use crate::compression::input::{require, take};

const MAX_HEADER_SIZE: usize = 18;
const WINDOW_POSITION: usize = 5;

pub(super) struct Decoder;

impl Decoder {
    pub(super) const fn new() -> Self {
        Self
    }

    pub(super) fn decompress(
        &mut self,
        frame: &Frame<'_>,
        output: &mut Buffer,
    ) -> Result<(), Failure> {
        let mut progress = Progress::start(self, *frame, output)?;
        while progress.step(self, output)? {}
        Ok(())
    }
}

/// A frame that is being read, a block at a time.
pub(super) struct Progress<'a> {
    frame: Frame<'a>,
    blocks: &'a [u8],
    decoder: Box<FrameDecoder>,
    size: u64,
}

impl<'a> Progress<'a> {
    pub(super) fn start(
        _: &mut Decoder,
        frame: Frame<'a>,
        output: &Buffer,
    ) -> Result<Self, Failure> {
        if frame.content_size.is_some_and(|size| size > output.remaining_limit() as u64) {
            return Err(Failure::PastLimit);
        }
        let decoder = Box::new(open(&frame, output.remaining_limit())?);
        let mut blocks = frame.bytes;
        take(&mut blocks, decoder.bytes_read_from_source() as usize)?;
        Ok(Self { frame, blocks, decoder, size: 0 })
    }

    /// Adds some output, and returns whether the frame has more.
    pub(super) fn step(&mut self, _: &mut Decoder, output: &mut Buffer) -> Result<bool, Failure> {
        let Self { frame, blocks, decoder, .. } = self;
        let one_block = BlockDecodingStrategy::UptoBlocks(1);
        decoder.decode_blocks(blocks, one_block).map_err(|_| Failure::Corrupt)?;
        let room = output.exact_room(decoder.can_collect())?;
        decoder.read_exact(room).map_err(|_| Failure::Corrupt)?;
        let size = room.len();
        output.advance(size);
        self.size += size as u64;
        if !decoder.is_finished() {
            // Once output starts, the decoder also buffers a whole window of it.
            let is_past_limit = size > 0 && min_window(frame) > output.remaining_limit();
            return if is_past_limit { Err(Failure::PastLimit) } else { Ok(true) };
        }
        require(frame.content_size.is_none_or(|declared| declared == self.size))?;
        let checksum = decoder.get_checksum_from_data();
        require(checksum.is_none() || checksum == decoder.get_calculated_checksum()).map(|()| false)
    }
}

/// Returns a lower bound on the frame's declared window.
fn min_window(frame: &Frame<'_>) -> usize {
    frame.window_descriptor.map_or(0, |descriptor| 1 << (10 + (descriptor >> 3)))
}

/// Reads the frame's header, with its window reduced to the limit. The decoder outputs nothing
/// until its window is full, so a larger window would let a decompression bomb pass the limit
/// unnoticed.
fn open(frame: &Frame<'_>, remaining_limit: usize) -> Result<FrameDecoder, Failure> {
    let mut header = [0; MAX_HEADER_SIZE];
    header.iter_mut().zip(frame.bytes).for_each(|(copy, byte)| *copy = *byte);
    let mut decoder = FrameDecoder::new();
    if let Some(declared) = frame.window_descriptor {
        let window = remaining_limit.clamp(128 << 10, 128 << 20).next_power_of_two();
        header[WINDOW_POSITION] = declared.min((window.ilog2() as u8 - 10) << 3);
    } else {
        decoder.set_max_window_size(remaining_limit as u64);
    }
    decoder.reset(header.as_slice()).map_err(|_| Failure::Corrupt)?;
    Ok(decoder)
}

pub(super) struct Encoder;

impl Encoder {
    pub(super) const fn new() -> Self {
        Self
    }

    pub(super) fn compress(
        &mut self,
        input: &[u8],
        output: &mut Buffer,
        _level: i32,
    ) -> Result<(), Failure> {
        output.put(&compress_to_vec(input, CompressionLevel::Fastest))
    }
}
