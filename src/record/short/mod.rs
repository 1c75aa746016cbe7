//! Fast paths that read and write a short record: one whose varints all take few bytes.
//!
//! Nothing here reports an error. For an unusual or invalid record these paths return `None`, and
//! the general reader or writer takes over. Only those two define the format.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use read::Reader;
pub(crate) use write::{HeaderWalk, Plan};

/// The fast paths are left out on small targets, to save flash.
pub(crate) const ENABLED: bool = usize::BITS >= 64;

/// The continuation bit of a varint's byte.
const MORE: u8 = 0x80;
/// The encoded length of a null: -1 in zigzag.
const NULL: u8 = 1;
/// The smallest length or count that does not fit in one byte; and below, in two.
const ONE_BYTE_LIMIT: usize = 1 << 6;
const TWO_BYTE_LIMIT: usize = 1 << 13;

/// Encodes a length or a count as a two-byte varint, with the first byte in the lowest bits. Adding
/// the upper bits to themselves shifts them up by one.
#[inline(always)]
fn two_bytes(count: usize) -> usize {
    let zigzag = 2 * count;
    zigzag + (zigzag & !0x7f) + usize::from(MORE)
}
