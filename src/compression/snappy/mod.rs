//! Snappy, in both forms that producers send: one bare block, or the xerial stream of Java's
//! library, which is a header and then length-prefixed blocks.

mod decode;
mod encode;
#[cfg(feature = "alloc")]
mod pieces;

use super::Failure;
use super::buffer::{Memory, Output};
use super::input::{require, take, take_array};
use super::matches::FEW_SLOTS;
use decode::Block;
#[cfg(feature = "alloc")]
pub(super) use pieces::Pieces;

const MAGIC: [u8; 8] = *b"\x82SNAPPY\0";
/// The stream's version, and the oldest version that can read it.
const VERSIONS: [u8; 8] = [0, 0, 0, 1, 0, 0, 0, 1];
const BLOCK_SIZE: usize = 32 << 10;

/// The low two bits of an element's tag. The others are copies with a distance of 1, 2 or 4 bytes.
const LITERAL: u8 = 0;
const COPY_1: u8 = 1;
const COPY_2: u8 = 2;
/// The longest literal whose length is in its tag.
const SHORT_LITERAL: usize = 60;
const MAX_COPY: usize = 64;

pub(super) fn decompress(input: &[u8], output: &mut Output<impl Memory>) -> Result<(), Failure> {
    let mut blocks = Blocks::new(input);
    while let Some(block) = blocks.next()? {
        block.decompress(output)?;
    }
    Ok(())
}

/// The blocks that are still to be read.
enum Blocks<'a> {
    Bare(&'a [u8]),
    Xerial(&'a [u8]),
}

impl<'a> Blocks<'a> {
    fn new(input: &'a [u8]) -> Self {
        // Some writers store the versions in little-endian, and Java never looks at them here.
        let blocks = input.strip_prefix(&MAGIC).and_then(|it| it.get(VERSIONS.len()..));
        blocks.map_or(Self::Bare(input), Self::Xerial)
    }

    fn next(&mut self) -> Result<Option<Block<'a>>, Failure> {
        let rest = match self {
            Self::Xerial(rest) => rest,
            &mut Self::Bare(block) => {
                *self = Self::Xerial(&[]);
                return Block::open(block).map(Some);
            }
        };
        while let Some((length, after_length)) = rest.split_first_chunk::<4>() {
            if !MAGIC.starts_with(length) {
                *rest = after_length;
                return Block::open(take(rest, u32::from_be_bytes(*length) as usize)?).map(Some);
            }
            // The header of another stream, concatenated to the first.
            let [magic @ .., a, b, c, d, _, _, _, _] = take_array::<16>(rest)?;
            if magic == MAGIC {
                require(i32::from_be_bytes([a, b, c, d]) >= 1)?;
            } else {
                // Java reports the end here, but only once: another read continues with more
                // blocks.
                require(rest.len() < length.len())?;
            }
        }
        Ok(None)
    }
}

/// Compresses with a small table. Not inlined, so that the table is on the stack only while in use.
#[inline(never)]
pub(super) fn compress_on_stack(
    input: &[u8],
    output: &mut Output<&mut [u8]>,
) -> Result<(), Failure> {
    compress(input, output, &mut [0; FEW_SLOTS])
}

fn compress<const SLOTS: usize>(
    input: &[u8],
    output: &mut Output<impl Memory>,
    table: &mut [u16; SLOTS],
) -> Result<(), Failure> {
    output.put([MAGIC, VERSIONS].as_flattened())?;
    for plain in input.chunks(BLOCK_SIZE) {
        output.put_block(encode::bound(plain.len()), |block| {
            let size = encode::compress(plain, block, table)?;
            Some(((size as u32).to_be_bytes(), size))
        })?;
    }
    Ok(())
}

#[cfg(feature = "alloc")]
pub(super) struct Encoder(Option<alloc::boxed::Box<[u16; Self::SLOTS]>>);

#[cfg(feature = "alloc")]
impl Encoder {
    const SLOTS: usize = if crate::SMALL_TARGET { FEW_SLOTS } else { 8192 };

    pub(super) const fn new() -> Self {
        Self(None)
    }

    pub(super) fn compress(
        &mut self,
        input: &[u8],
        output: &mut super::buffer::Buffer,
    ) -> Result<(), Failure> {
        compress(input, output, self.0.get_or_insert_with(|| [0; Self::SLOTS].into()))
    }
}
