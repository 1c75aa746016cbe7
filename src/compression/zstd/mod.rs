//! Zstandard (RFC 8878), through libzstd or in pure Rust. Frames are concatenated, as in Java.

mod frame;
#[cfg(feature = "zstd")]
mod native;
// With both features the pure back end is still built for its tests.
#[cfg(all(feature = "zstd-pure", any(test, not(feature = "zstd"))))]
mod pure;

#[cfg(feature = "zstd")]
use native as backend;
#[cfg(not(feature = "zstd"))]
use pure as backend;

use super::Failure;
use super::buffer::Buffer;
use frame::Frame;

const DEFAULT_LEVEL: i32 = 3;

pub(super) struct Decoder(backend::Decoder);

impl Decoder {
    pub(super) const fn new() -> Self {
        Self(backend::Decoder::new())
    }

    pub(super) fn decompress(
        &mut self,
        mut input: &[u8],
        output: &mut Buffer,
    ) -> Result<(), Failure> {
        while let Some(frame) = Frame::take(&mut input)? {
            self.0.decompress(&frame, output)?;
        }
        Ok(())
    }
}

/// The frames that are still to be read a step at a time.
pub(super) struct Frames<'a> {
    rest: &'a [u8],
    current: Option<backend::Progress<'a>>,
}

impl<'a> Frames<'a> {
    pub(super) fn new(rest: &'a [u8]) -> Self {
        Self { rest, current: None }
    }

    /// Adds some output, and returns whether there may be more.
    pub(super) fn step(
        &mut self,
        decoder: &mut Decoder,
        output: &mut Buffer,
    ) -> Result<bool, Failure> {
        if let Some(progress) = &mut self.current {
            if !progress.step(&mut decoder.0, output)? {
                self.current = None;
            }
            return Ok(true);
        }
        let Some(frame) = Frame::take(&mut self.rest)? else { return Ok(false) };
        // If the output cannot fill the window, decompress the whole frame, which needs no window.
        if frame.bound.min(output.remaining_limit()) <= frame.window() {
            decoder.0.decompress(&frame, output)?;
        } else {
            self.current = Some(backend::Progress::start(&mut decoder.0, frame, output)?);
        }
        Ok(true)
    }
}

pub(super) struct Encoder(backend::Encoder);

impl Encoder {
    pub(super) const fn new() -> Self {
        Self(backend::Encoder::new())
    }

    pub(super) fn compress(
        &mut self,
        input: &[u8],
        output: &mut Buffer,
        level: Option<i32>,
    ) -> Result<(), Failure> {
        self.0.compress(input, output, level.unwrap_or(DEFAULT_LEVEL))
    }
}

#[cfg(all(test, feature = "zstd", feature = "zstd-pure"))]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    fn buffer(limit: usize) -> Buffer {
        let mut buffer = Buffer::new();
        buffer.start(limit);
        buffer
    }

    #[test]
    fn each_back_end_reads_the_other_up_to_the_limit() {
        let plain: Vec<u8> = (0..100_000_u32).flat_map(|n| (n / 7).to_le_bytes()).collect();
        let (mut by_native, mut by_pure) = (buffer(usize::MAX), buffer(usize::MAX));
        native::Encoder::new().compress(&plain, &mut by_native, 3).unwrap();
        pure::Encoder::new().compress(&plain, &mut by_pure, 3).unwrap();
        let from_native = Frame::take(&mut by_native.filled()).unwrap().unwrap();
        let from_pure = Frame::take(&mut by_pure.filled()).unwrap().unwrap();

        for (limit, expected) in
            [(plain.len(), Ok(true)), (plain.len() - 1, Err(Failure::PastLimit))]
        {
            let mut output = buffer(limit);
            let result = pure::Decoder::new().decompress(&from_native, &mut output);
            assert_eq!(result.map(|()| output.filled() == plain), expected);

            let mut output = buffer(limit);
            let result = native::Decoder::new().decompress(&from_pure, &mut output);
            assert_eq!(result.map(|()| output.filled() == plain), expected);
        }
    }
}
