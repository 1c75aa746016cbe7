use core::num::NonZero;

use super::{MORE, NULL, ONE_BYTE_LIMIT, two_bytes};
use crate::record::read::take_nullable;
use crate::record::{Fields, Headers};
use crate::varint;

/// The start of a record, up to its key. One bounds check covers all of its varints.
type Window = [u8; 16];

/// The lowest bit of a zigzag varint.
const NEGATIVE: u8 = 1;

/// Reads the records of one batch.
#[derive(Clone, Copy)]
pub(crate) struct Reader {
    /// While timestamps rise, their deltas take one byte and then two, and each size has its own
    /// branch. A delta of another size disables a branch, by setting its field here to zero: sizes
    /// may then come in any order, and a mispredicted branch costs more than it saves.
    small_delta_limit: u8,
    two_byte_mask: u16,
}

impl Reader {
    pub(crate) const NEW: Self = Self {
        small_delta_limit: ONE_BYTE_LIMIT as u8,
        two_byte_mask: u16::from_le_bytes([MORE | NEGATIVE, MORE]),
    };

    /// Returns the record at the start of `input`, and the bytes after it.
    #[inline(always)]
    pub(crate) fn read<'a>(&mut self, input: &'a [u8]) -> Option<(Fields<'a>, &'a [u8])> {
        let window: &Window = input.first_chunk()?;
        let (length, at) = count_at(window, 0)?;
        let (bytes, rest) = input.split_at_checked(at + length)?;
        let attributes = *window.get(at)?;
        let (timestamp_delta, at) = self.delta_at(window, at + 1)?;
        let (offset_delta, at) = count_at(window, at)?;
        let (key, body) = match *window.get(at)? {
            NULL => (None, bytes.get(at + 1..)?),
            _ => {
                let (length, at) = count_at(window, at)?;
                let body = bytes.get(at + length..)?;
                (Some(bytes.get(at..at + length)?), body)
            }
        };
        let (value, headers) = value_and_headers(body)?;
        let offset_delta = offset_delta as i32;
        Some((
            Fields { bytes, attributes, timestamp_delta, offset_delta, key, value, headers },
            rest,
        ))
    }

    /// Reads a varint of up to four bytes. Returns its value and the position after it.
    #[inline(always)]
    fn delta_at(&mut self, window: &Window, at: usize) -> Option<(i64, usize)> {
        let word = u32::from_le_bytes(*window.get(at..)?.first_chunk()?);
        // This halves the byte, and makes it large if its sign or continuation bit is set.
        let small = (word as u8).rotate_right(1);
        if small < self.small_delta_limit {
            return Some((small.into(), at + 1));
        }
        self.small_delta_limit = 0;
        if word as u16 & self.two_byte_mask == u16::from(MORE) {
            return Some((((word & 0x7f | word >> 1 & 0x3f80) / 2).into(), at + 2));
        }
        self.two_byte_mask = 0;
        let ends = NonZero::new(!word & 0x8080_8080)?;
        let up_to_first_end = ends.get() ^ (ends.get() - 1);
        // Remove the continuation bits: between the bytes of each pair, then between the pairs.
        let groups = word & up_to_first_end & 0x7f7f_7f7f;
        let pairs = groups - ((groups & 0x7f00_7f00) >> 1);
        let zigzag = (pairs & 0xffff) + (pairs >> 16 << 14);
        Some((varint::unzigzag_64(zigzag.into()), at + ends.trailing_zeros() as usize / 8 + 1))
    }
}

#[inline(always)]
fn value_and_headers(mut body: &[u8]) -> Option<(Option<&[u8]>, Headers<'_>)> {
    // Without headers, the value's length follows from the end of the record. Sign extension keeps
    // a byte with the continuation bit from matching that length.
    if let [ref field @ .., 0] = *body {
        let value = match *field {
            [a, b, ref value @ ..] if value.len() >= ONE_BYTE_LIMIT => {
                (i16::from_le_bytes([a, b]) as usize == two_bytes(value.len())).then_some(value)
            }
            [a, ref value @ ..] => (a as i8 as usize == 2 * value.len()).then_some(value),
            [] => None,
        };
        if value.is_some() {
            return Some((value, Headers::EMPTY));
        }
    }
    Some((take_nullable(&mut body)?, Headers::parse(body).ok()?))
}

/// Reads a non-negative varint of up to three bytes. Returns its value and the position after it.
#[inline(always)]
fn count_at(window: &Window, at: usize) -> Option<(usize, usize)> {
    let &[a, b, c] = window.get(at..)?.first_chunk()?;
    if a & (MORE | NEGATIVE) == 0 {
        return Some((usize::from(a) / 2, at + 1));
    }
    let pair = u16::from_le_bytes(*window.get(at..)?.first_chunk()?);
    if pair & u16::from_le_bytes([NEGATIVE, MORE]) == 0 {
        // Adding the first byte again moves its bits up against those of the second.
        return Some(((usize::from(pair) + usize::from(a) - 2 * usize::from(MORE)) / 4, at + 2));
    }
    unlikely();
    let zigzag = usize::from(a & !MORE) + (usize::from(b & !MORE) << 7) + (usize::from(c) << 14);
    (a & NEGATIVE == 0 && c < MORE).then_some((zigzag / 2, at + 3))
}

/// Marks the calling branch as unlikely.
#[cold]
#[inline(always)]
fn unlikely() {}
