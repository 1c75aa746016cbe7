//! Decompressing a piece at a time. Java's blocks are small, but a bare block contains a whole
//! batch.

use super::Blocks;
use super::decode::{Block, Element, inflate};
use crate::compression::Failure;
use crate::compression::buffer::Buffer;
use crate::compression::input::{require, take};

/// A fuzzer's inputs are short, and must span pieces too.
const PIECE_SIZE: usize = if cfg!(fuzzing) { 200 } else { 64 << 10 };

pub(in crate::compression) struct Pieces<'a> {
    blocks: Blocks<'a>,
    long: Option<LongBlock<'a>>,
}

impl<'a> Pieces<'a> {
    pub(in crate::compression) fn new(input: &'a [u8]) -> Self {
        Self { blocks: Blocks::new(input), long: None }
    }

    /// Returns how many of the last bytes of output the next step may copy from.
    pub(in crate::compression) fn history(&self) -> usize {
        self.long.as_ref().map_or(0, LongBlock::history)
    }

    /// Adds some output, and returns whether there may be more.
    pub(in crate::compression) fn step(&mut self, output: &mut Buffer) -> Result<bool, Failure> {
        if let Some(long) = &mut self.long {
            if !long.step(output)? {
                self.long = None;
            }
            return Ok(true);
        }
        match self.blocks.next()? {
            None => return Ok(false),
            Some(block) if block.size <= PIECE_SIZE => block.decompress(output)?,
            Some(block) if block.size > output.remaining_limit() => return Err(Failure::PastLimit),
            Some(block) => self.long = Some(LongBlock::new(block)),
        }
        Ok(true)
    }
}

struct LongBlock<'a> {
    block: Block<'a>,
    /// The rest of a literal that is longer than a piece.
    literal: &'a [u8],
    written: usize,
    window: usize,
}

impl<'a> LongBlock<'a> {
    fn new(block: Block<'a>) -> Self {
        Self { window: farthest_copy(block.elements), block, literal: &[], written: 0 }
    }

    fn history(&self) -> usize {
        self.window.min(self.written)
    }

    fn step(&mut self, output: &mut Buffer) -> Result<bool, Failure> {
        let (history, left) = (self.history(), self.block.size - self.written);
        if left == 0 {
            return require(self.block.elements.is_empty()).map(|()| false);
        }
        if !self.literal.is_empty() {
            let size = self.literal.len().min(PIECE_SIZE);
            self.written += size;
            return output.put(take(&mut self.literal, size)?).map(|()| true);
        }
        let bytes = output.history_and_room(history, left.min(PIECE_SIZE))?;
        let size = inflate(&mut self.block.elements, bytes, history)? - history;
        output.advance(size);
        self.written += size;
        if size == 0 {
            self.literal = match Element::take(&mut self.block.elements)? {
                Element::Literal(bytes) if bytes.len() <= left => bytes,
                _ => return Err(Failure::Corrupt),
            };
        }
        Ok(true)
    }
}

/// Returns the largest copy distance in a block. The format declares no window, and although most
/// writers stay within 64 KiB, not all do.
fn farthest_copy(mut elements: &[u8]) -> usize {
    let (mut position, mut farthest) = (0_usize, 0);
    loop {
        let length = match Element::take(&mut elements) {
            Ok(Element::Literal(bytes)) => bytes.len(),
            Ok(Element::Copy { length, distance }) if distance <= position => {
                farthest = farthest.max(distance);
                length
            }
            _ => return farthest,
        };
        position = position.saturating_add(length);
    }
}
