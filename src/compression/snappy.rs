//! Snappy, in either form that producers send: the xerial stream of Java's library, which is a
//! header and then blocks that each follow their length, or one bare block.

use alloc::boxed::Box;

use super::Failure;
use super::buffer::{Buffer, require, take, take_array};

const MAGIC: [u8; 8] = *b"\x82SNAPPY\0";
/// The stream's version, and the oldest that can read it.
const VERSIONS: [u8; 8] = [0, 0, 0, 1, 0, 0, 0, 1];
const BLOCK_SIZE: usize = 32 << 10;
/// At best, 3 bytes of a block stand for 64.
const MAX_RATIO: usize = 22;

pub(super) fn decompress(input: &[u8], output: &mut Buffer) -> Result<(), Failure> {
    // Some writers store the versions in little-endian, and Java never looks at them here.
    let Some(mut rest) = input.strip_prefix(&MAGIC).and_then(|it| it.get(VERSIONS.len()..)) else {
        return decompress_block(input, output);
    };
    while let Some((length, after_length)) = rest.split_first_chunk::<4>() {
        if MAGIC.starts_with(length) {
            // Another stream, joined on.
            let [magic @ .., a, b, c, d, _, _, _, _] = take_array::<16>(&mut rest)?;
            if magic != MAGIC {
                // Java reports the end here, but only once: read again, it goes on to more blocks.
                return require(rest.len() < length.len());
            }
            require(i32::from_be_bytes([a, b, c, d]) >= 1)?;
        } else {
            rest = after_length;
            decompress_block(take(&mut rest, u32::from_be_bytes(*length) as usize)?, output)?;
        }
    }
    Ok(())
}

fn decompress_block(block: &[u8], output: &mut Buffer) -> Result<(), Failure> {
    let size = snap::raw::decompress_len(block).map_err(|_| Failure::Corrupt)?;
    // The block's own bytes must be able to bear out the size that it claims.
    require(size / MAX_RATIO <= block.len())?;
    let room = output.exact_room(size)?;
    snap::raw::Decoder::new().decompress(block, room).map_err(|_| Failure::Corrupt)?;
    output.advance(size);
    Ok(())
}

pub(super) struct Encoder(Option<Box<snap::raw::Encoder>>);

impl Encoder {
    pub(super) const fn new() -> Self {
        Self(None)
    }

    pub(super) fn compress(&mut self, input: &[u8], output: &mut Buffer) -> Result<(), Failure> {
        let encoder = self.0.get_or_insert_with(|| Box::new(snap::raw::Encoder::new()));
        output.put([MAGIC, VERSIONS].as_flattened())?;
        for plain in input.chunks(BLOCK_SIZE) {
            output.put_block(snap::raw::max_compress_len(plain.len()), |block| {
                let size = encoder.compress(plain, block).ok()?;
                Some(((size as u32).to_be_bytes(), size))
            })?;
        }
        Ok(())
    }
}
