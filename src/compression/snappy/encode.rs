//! Writing a snappy block.

use core::hint::select_unpredictable;

use super::{COPY_1, COPY_2, LITERAL, MAX_COPY, SHORT_LITERAL};
use crate::compression::buffer::put;
use crate::compression::matches::Finder;
use crate::{SMALL_TARGET, varint};

/// Returns the largest compressed size of `size` bytes. A copy saves a byte or more, so only the
/// tags of literals of more than 60 bytes add to the size.
pub(super) fn bound(size: usize) -> usize {
    size + size / SHORT_LITERAL + 32
}

/// Compresses at most 64 KiB, and returns the block's size if it fits.
pub(super) fn compress<const SLOTS: usize>(
    plain: &[u8],
    block: &mut [u8],
    table: &mut [u16; SLOTS],
) -> Option<usize> {
    let (capacity, mut room, mut done) = (block.len(), block, 0);
    put(&mut room, varint::encode_u32(plain.len() as u32).as_bytes())?;
    let mut finder = Finder::new(table, plain.len());
    while let Some(found) = finder.find(plain, done) {
        put_literal(&mut room, plain.get(done..)?, found.start - done)?;
        put_copy(&mut room, found.length, found.distance)?;
        done = found.start + found.length;
    }
    put_literal(&mut room, plain.get(done..)?, plain.len() - done)?;
    Some(capacity - room.len())
}

/// Writes the first `length` bytes of `plain`.
#[cfg_attr(not(target_os = "none"), inline(always))]
fn put_literal(room: &mut &mut [u8], plain: &[u8], length: usize) -> Option<()> {
    let Some(stored) = length.checked_sub(1) else { return Some(()) };
    let tag = |code: usize| (code as u8) << 2 | LITERAL;
    // A copy of a fixed size is faster, and the next element overwrites the excess.
    if !SMALL_TARGET
        && length <= 16
        && let Some(bytes) = plain.first_chunk::<16>()
        && let Some([first, rest @ ..]) = room.first_chunk_mut::<17>()
    {
        (*first, *rest) = (tag(stored), *bytes);
        return room.split_off_mut(..1 + length).map(drop);
    }
    match (stored as u16).to_le_bytes() {
        _ if length <= SHORT_LITERAL => put(room, &[tag(stored)])?,
        [low, 0] => put(room, &[tag(SHORT_LITERAL), low])?,
        [low, high] => put(room, &[tag(SHORT_LITERAL + 1), low, high])?,
    }
    put(room, plain.get(..length)?)
}

#[cfg_attr(not(target_os = "none"), inline(always))]
fn put_copy(room: &mut &mut [u8], mut length: usize, distance: usize) -> Option<()> {
    let [low, high] = (distance as u16).to_le_bytes();
    let long_form = |length: usize| [(length as u8 - 1) << 2 | COPY_2, low, high];
    while length > MAX_COPY {
        // The short form needs 4 bytes or more to be left.
        let part = MAX_COPY.min(length - 4);
        put(room, &long_form(part))?;
        length -= part;
    }
    let is_short = (length < 12) & (high < 8);
    let short_form = [high << 5 | (length as u8 - 4) << 2 | COPY_1, low];
    // The form is unpredictable, so both are computed and one is stored with no branch.
    if !SMALL_TARGET && let Some(bytes) = room.first_chunk_mut() {
        let [a, b, c] = long_form(length);
        let (short, long) =
            (u16::from_le_bytes(short_form).into(), u32::from_le_bytes([a, b, c, 0]));
        *bytes = select_unpredictable(is_short, short, long).to_le_bytes();
        return room.split_off_mut(..3 - usize::from(is_short)).map(drop);
    }
    if is_short { put(room, &short_form) } else { put(room, &long_form(length)) }
}
