//! libzstd. Its one-shot calls write straight to the output, and so need no window.

use zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd_safe::{CCtx, DCtx, InBuffer, OutBuffer, ResetDirective};

use super::Frame;
use crate::compression::Failure;
use crate::compression::buffer::Buffer;
use crate::compression::input::{require, take};

const TOO_SMALL: usize = (ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall as usize).wrapping_neg();
const NO_MEMORY: usize = (ZSTD_ErrorCode::ZSTD_error_memory_allocation as usize).wrapping_neg();
const STEP: usize = 128 << 10;

pub(super) struct Decoder(Option<DCtx<'static>>);

impl Decoder {
    pub(super) const fn new() -> Self {
        Self(None)
    }

    pub(super) fn decompress(
        &mut self,
        frame: &Frame<'_>,
        output: &mut Buffer,
    ) -> Result<(), Failure> {
        let context = get_or_create(&mut self.0, DCtx::try_create)?;
        let remaining_limit = output.remaining_limit();
        // Start from a likely ratio, and retry with more room only if the real output needs it.
        let mut wanted = frame.bytes.len().saturating_mul(8);
        loop {
            let room = output.room(wanted.min(frame.bound))?;
            let size = room.len();
            match context.decompress(room, frame.bytes) {
                Ok(written) => {
                    output.advance(written);
                    return Ok(());
                }
                Err(TOO_SMALL) if size >= frame.bound => return Err(Failure::Corrupt),
                Err(TOO_SMALL) if size >= remaining_limit => return Err(Failure::PastLimit),
                Err(TOO_SMALL) => wanted = size.saturating_mul(4),
                Err(_) => return Err(Failure::Corrupt),
            }
        }
    }
}

/// What is left of a frame that is read a step at a time, through a window in the context.
pub(super) struct Progress<'a>(&'a [u8]);

impl<'a> Progress<'a> {
    pub(super) fn start(
        decoder: &mut Decoder,
        frame: Frame<'a>,
        _: &Buffer,
    ) -> Result<Self, Failure> {
        let context = get_or_create(&mut decoder.0, DCtx::try_create)?;
        require(context.reset(ResetDirective::SessionOnly).is_ok())?;
        Ok(Self(frame.bytes))
    }

    /// Adds some output, and returns whether the frame has more.
    pub(super) fn step(
        &mut self,
        decoder: &mut Decoder,
        output: &mut Buffer,
    ) -> Result<bool, Failure> {
        let context = get_or_create(&mut decoder.0, DCtx::try_create)?;
        let (mut input, remaining_limit) = (InBuffer::around(self.0), output.remaining_limit());
        let wanted_input = output.write_with(STEP, |room| {
            let mut room = OutBuffer::around(room);
            let result = context.decompress_stream(&mut room, &mut input);
            (room.pos(), result)
        })?;
        take(&mut self.0, input.pos())?;
        match wanted_input {
            Ok(0) => Ok(false),
            Ok(_) => require(input.pos() > 0 || output.remaining_limit() < remaining_limit)
                .map(|()| true),
            Err(NO_MEMORY) => Err(Failure::OutOfMemory),
            Err(_) => Err(Failure::Corrupt),
        }
    }
}

pub(super) struct Encoder(Option<CCtx<'static>>);

impl Encoder {
    pub(super) const fn new() -> Self {
        Self(None)
    }

    pub(super) fn compress(
        &mut self,
        input: &[u8],
        output: &mut Buffer,
        level: i32,
    ) -> Result<(), Failure> {
        let context = get_or_create(&mut self.0, CCtx::try_create)?;
        let room = output.room(zstd_safe::compress_bound(input.len()))?;
        let size = context.compress(room, input, level).map_err(|_| Failure::OutOfMemory)?;
        output.advance(size);
        Ok(())
    }
}

fn get_or_create<T>(slot: &mut Option<T>, create: fn() -> Option<T>) -> Result<&mut T, Failure> {
    if slot.is_none() {
        *slot = create();
    }
    slot.as_mut().ok_or(Failure::OutOfMemory)
}
