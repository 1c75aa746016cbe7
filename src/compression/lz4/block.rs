//! A small codec for LZ4 blocks, which needs no heap and cannot panic.
//!
//! ```text
//! token      the number of literals, and the match's length less 4, in 4 bits each
//! more       if the number is 15: bytes to add to it, up to one that is not 255
//! literals   the block ends after those of its last sequence
//! distance   2 bytes, little-endian
//! more       likewise, for the match's length
//! ```

use crate::compression::Failure;
use crate::compression::buffer::put;
use crate::compression::input::{take, take_array};
use crate::compression::matches::{FEW_SLOTS, Finder, repeat};

const MIN_MATCH: usize = 4;
const HAS_MORE: usize = 15;
/// Readers may rely on a block ending in this many literals. They may also rely on no match
/// starting in its last 11 bytes. That follows, because the finder starts none in the 7 bytes
/// before the literals.
const LAST_LITERALS: usize = 5;

/// Decompresses a block. Returns the size of the output, or `PastLimit` if it does not fit.
pub(in crate::compression) fn decompress(
    mut block: &[u8],
    output: &mut [u8],
) -> Result<usize, Failure> {
    let mut filled = 0;
    loop {
        let [token] = take_array(&mut block)?;
        let count = take_length(token >> 4, &mut block)?;
        let mut room = output.get_mut(filled..).unwrap_or_default();
        put(&mut room, take(&mut block, count)?).ok_or(Failure::PastLimit)?;
        filled += count;
        if block.is_empty() {
            return Ok(filled);
        }
        let distance = u16::from_le_bytes(take_array(&mut block)?);
        let end = filled + MIN_MATCH + take_length(token & 15, &mut block)?;
        repeat(output.get_mut(..end).ok_or(Failure::PastLimit)?, filled, distance.into())?;
        filled = end;
    }
}

fn take_length(nibble: u8, block: &mut &[u8]) -> Result<usize, Failure> {
    let mut length = usize::from(nibble);
    let mut has_more = length == HAS_MORE;
    while has_more {
        let [byte] = take_array(block)?;
        (length, has_more) = (length + usize::from(byte), byte == u8::MAX);
    }
    Ok(length)
}

/// Compresses at most 64 KiB, and returns the block's size if it fits. It is not inlined, so that
/// the table is on the stack only while it is in use.
#[inline(never)]
pub(in crate::compression) fn compress(plain: &[u8], block: &mut [u8]) -> Option<usize> {
    let mut table = [0; FEW_SLOTS];
    let mut finder = Finder::new(&mut table, plain.len());
    let matchable = plain.get(..plain.len().saturating_sub(LAST_LITERALS))?;
    let (capacity, mut room, mut done) = (block.len(), block, 0);
    while let Some(found) = finder.find(matchable, done) {
        let length = found.length - MIN_MATCH;
        put_literals(&mut room, plain.get(done..found.start)?, length)?;
        put(&mut room, &(found.distance as u16).to_le_bytes())?;
        put_more(&mut room, length)?;
        done = found.start + found.length;
    }
    put_literals(&mut room, plain.get(done..)?, 0)?;
    Some(capacity - room.len())
}

fn put_literals(room: &mut &mut [u8], literals: &[u8], match_length: usize) -> Option<()> {
    put(room, &[(literals.len().min(HAS_MORE) << 4 | match_length.min(HAS_MORE)) as u8])?;
    put_more(room, literals.len())?;
    put(room, literals)
}

fn put_more(room: &mut &mut [u8], length: usize) -> Option<()> {
    let mut more = length.checked_sub(HAS_MORE);
    while let Some(rest) = more {
        put(room, &[rest.min(255) as u8])?;
        more = rest.checked_sub(255);
    }
    Some(())
}
