//! Reading a snappy block: its size as a varint, and then elements. An element's first byte is its
//! tag, and the low two bits of the tag are its kind.
//!
//! ```text
//! kind  the tag's other 6 bits                then
//! 0     length - 1, below 60                  the literal
//! 0     60 to 63                              length - 1 in 1 to 4 bytes; the literal
//! 1     length - 4; the distance's top 3 bits the distance's low byte
//! 2, 3  length - 1                            the distance in 2 or 4 bytes
//! ```

use core::hint::select_unpredictable;

use super::{COPY_1, COPY_2, LITERAL, MAX_COPY, SHORT_LITERAL};
use crate::SMALL_TARGET;
use crate::compression::Failure;
use crate::compression::buffer::{Memory, Output, put};
use crate::compression::input::{require, take, take_array};
use crate::compression::matches::repeat;

/// At best, 3 bytes of a block decompress to 64.
const MAX_RATIO: usize = 22;
/// How much of an element the fast path reads: its tag, a literal, and the next tag.
const LOOKAHEAD: usize = 1 + MAX_COPY + 1;

pub(super) struct Block<'a> {
    /// The decompressed size that the block declares.
    pub(super) size: usize,
    pub(super) elements: &'a [u8],
}

impl<'a> Block<'a> {
    pub(super) fn open(block: &'a [u8]) -> Result<Self, Failure> {
        let (mut elements, mut size) = (block, 0_u32);
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = take_array(&mut elements)?;
            size |= u32::from(byte & 0x7f) << shift;
            require(shift < 28 || byte < 16)?;
            if byte < 0x80 {
                break;
            }
        }
        // Reject a declared size that so few bytes could not decompress to.
        require((size as usize) < (block.len() + 1).saturating_mul(MAX_RATIO))?;
        Ok(Self { size: size as usize, elements })
    }

    pub(super) fn decompress(mut self, output: &mut Output<impl Memory>) -> Result<(), Failure> {
        output.exact_room(self.size)?;
        // With spare room, even the last elements take the fast path.
        let filled = inflate(&mut self.elements, output.room(self.size + MAX_COPY)?, 0)?;
        require(filled == self.size && self.elements.is_empty())?;
        output.advance(filled);
        Ok(())
    }
}

pub(super) enum Element<'a> {
    Literal(&'a [u8]),
    Copy { length: usize, distance: usize },
}

impl<'a> Element<'a> {
    #[inline(always)]
    pub(super) fn take(input: &mut &'a [u8]) -> Result<Self, Failure> {
        let [tag] = take_array(input)?;
        let code = usize::from(tag >> 2);
        let mut integer = |size| {
            Ok(take(input, size)?.iter().rfold(0, |value, &byte| value << 8 | usize::from(byte)))
        };
        Ok(match tag & 3 {
            LITERAL => {
                let stored =
                    if code < SHORT_LITERAL { code } else { integer(code + 1 - SHORT_LITERAL)? };
                Self::Literal(take(input, stored.saturating_add(1))?)
            }
            COPY_1 => Self::Copy { length: 4 + (code & 7), distance: code >> 3 << 8 | integer(1)? },
            COPY_2 => Self::Copy { length: 1 + code, distance: integer(2)? },
            _ => Self::Copy { length: 1 + code, distance: integer(4)? },
        })
    }
}

/// Decodes elements into `output` after its first `filled` bytes, until there are no more or one
/// does not fit. Returns the new value of `filled`.
pub(super) fn inflate(
    elements: &mut &[u8],
    output: &mut [u8],
    mut filled: usize,
) -> Result<usize, Failure> {
    let mut rest = *elements;
    loop {
        if !SMALL_TARGET {
            (rest, filled) = inflate_fast(rest, output, filled);
            if (1..LOOKAHEAD).contains(&rest.len()) && filled + MAX_COPY <= output.len() {
                (rest, filled) = inflate_last(rest, output, filled)?;
            }
        }
        *elements = rest;
        if rest.is_empty() {
            return Ok(filled);
        }
        filled += match Element::take(&mut rest)? {
            Element::Literal(bytes) => {
                let mut room = output.get_mut(filled..).unwrap_or_default();
                let Some(()) = put(&mut room, bytes) else { return Ok(filled) };
                bytes.len()
            }
            Element::Copy { length, distance } => {
                let Some(output) = output.get_mut(..filled + length) else { return Ok(filled) };
                repeat(output, filled, distance)?;
                length
            }
        };
    }
}

/// A decoded tag, in one form for both literals and copies.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Shape {
    length: u32,
    /// The distance is this field ORed with the two bytes after the tag, masked by `mask`.
    distance: u32,
    mask: u32,
}

/// A literal's distance is set to its length, and a rare form's to zero. One comparison then finds
/// both the rare forms and the copies that overlap.
static SHAPES: [Shape; 256] = {
    let mut shapes = [Shape { length: 1, distance: 0, mask: 0 }; 256];
    let mut code = 0;
    while code < 64 {
        let (tag, length) = (code as usize * 4, code + 1);
        if length as usize <= SHORT_LITERAL {
            shapes[tag] = Shape { length, distance: length, mask: 0 };
        }
        shapes[tag + 1] = Shape { length: 4 + (code & 7), distance: code >> 3 << 8, mask: 0xff };
        shapes[tag + 2] = Shape { length, distance: 0, mask: 0xffff };
        code += 1;
    }
    shapes
};

/// Decodes elements until one is unusual or near the end of either buffer. It does not branch on
/// their kind, which is unpredictable. It copies a fixed size, and the next element overwrites the
/// excess.
#[inline(always)]
fn inflate_fast<'a>(mut rest: &'a [u8], output: &mut [u8], mut filled: usize) -> (&'a [u8], usize) {
    let (Some(&(mut tag)), Some(last)) = (rest.first(), output.len().checked_sub(MAX_COPY)) else {
        return (rest, filled);
    };
    while let Some(ahead @ [_, literal @ .., _]) = rest.first_chunk::<LOOKAHEAD>()
        && filled <= last
    {
        let next_four = u32::from_le_bytes([ahead[1], ahead[2], ahead[3], ahead[4]]);
        let shape = SHAPES[usize::from(tag)];
        let (length, distance) =
            (shape.length as usize, (next_four & shape.mask | shape.distance) as usize);
        let source = filled.wrapping_sub(distance);
        if length > distance || source > last {
            break;
        }
        let Some(earlier) = output.get(source..source + MAX_COPY).and_then(<[u8]>::first_chunk)
        else {
            break;
        };
        let is_literal = tag & 3 == LITERAL;
        let bytes: [u8; MAX_COPY] = *select_unpredictable(is_literal, literal, earlier);
        let Some(room) = output.get_mut(filled..filled + MAX_COPY) else { break };
        if length > 32 {
            room.copy_from_slice(&bytes);
        } else {
            room[..32].copy_from_slice(&bytes[..32]);
        }
        filled += length;

        // Each iteration waits for the next tag, so load it for both kinds before choosing one.
        let after_copy = (next_four >> (8 * (tag & 3))) as u8;
        let after_literal = ahead[usize::from(tag >> 2) + 2];
        rest = &rest[select_unpredictable(
            is_literal,
            usize::from(tag >> 2) + 2,
            usize::from(tag & 3) + 1,
        )..];
        tag = select_unpredictable(is_literal, after_literal, after_copy);
    }
    (rest, filled)
}

/// Runs the fast path on the last few elements, from a copy padded with a tag that stops it.
fn inflate_last<'a>(
    rest: &'a [u8],
    output: &mut [u8],
    filled: usize,
) -> Result<(&'a [u8], usize), Failure> {
    let mut padded = [u8::MAX; 2 * LOOKAHEAD];
    put(&mut padded.as_mut_slice(), rest);
    let (left, filled) = inflate_fast(&padded, output, filled);
    Ok((rest.get(padded.len() - left.len()..).ok_or(Failure::Corrupt)?, filled))
}
