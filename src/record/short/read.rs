use core::num::NonZero;

use super::{MORE, NULL, ONE_BYTE_LIMIT};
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
    /// Timestamp deltas below this have a branch of their own. Any other sets it to zero, since
    /// sizes may then come in no order, and a mispredicted branch costs more than it saves.
    small_delta_limit: u8,
}

impl Reader {
    pub(crate) const NEW: Self = Self { small_delta_limit: ONE_BYTE_LIMIT as u8 };

    /// The record at the start of `input`, and the bytes after it.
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

    /// A varint of up to four bytes, and where it ends.
    #[inline(always)]
    fn delta_at(&mut self, window: &Window, at: usize) -> Option<(i64, usize)> {
        let word = u32::from_le_bytes(*window.get(at..)?.first_chunk()?);
        // This halves the byte, and makes it large if it is negative or has more.
        let small = (word as u8).rotate_right(1);
        if small < self.small_delta_limit {
            return Some((small.into(), at + 1));
        }
        self.small_delta_limit = 0;
        let ends = NonZero::new(!word & 0x8080_8080)?;
        let up_to_first_end = ends.get() ^ (ends.get() - 1);
        // Close the gaps: between the bytes of each pair, then between the pairs.
        let groups = word & up_to_first_end & 0x7f7f_7f7f;
        let pairs = groups - ((groups & 0x7f00_7f00) >> 1);
        let zigzag = (pairs & 0xffff) + (pairs >> 16 << 14);
        Some((varint::unzigzag_64(zigzag.into()), at + ends.trailing_zeros() as usize / 8 + 1))
    }
}

#[inline(always)]
fn value_and_headers(mut body: &[u8]) -> Option<(Option<&[u8]>, Headers<'_>)> {
    // Without headers, the end of the record tells what the value's length must be.
    match *body {
        [a @ ..MORE, ref value @ .., 0] if usize::from(a) == 2 * value.len() => {
            Some((Some(value), Headers::EMPTY))
        }
        [a @ MORE..=u8::MAX, b @ ..MORE, ref value @ .., 0] if join(a, b) == 2 * value.len() => {
            Some((Some(value), Headers::EMPTY))
        }
        _ => Some((take_nullable(&mut body)?, Headers::parse(body).ok()?)),
    }
}

/// A varint of up to three bytes that is not negative, and where it ends.
#[inline(always)]
fn count_at(window: &Window, at: usize) -> Option<(usize, usize)> {
    let &[a, b, c] = window.get(at..)?.first_chunk()?;
    if a & (MORE | NEGATIVE) == 0 {
        return Some((usize::from(a) / 2, at + 1));
    }
    if u16::from_le_bytes([a, b]) & u16::from_le_bytes([NEGATIVE, MORE]) == 0 {
        return Some((join(a, b) / 2, at + 2));
    }
    rarely();
    (a & NEGATIVE == 0 && c < MORE)
        .then(|| ((join(a, b - MORE) + (usize::from(c) << 14)) / 2, at + 3))
}

/// Moves the code after it out of the way of the likely path.
#[cold]
#[inline(always)]
fn rarely() {}

/// The value of a varint of two bytes.
#[inline(always)]
fn join(first: u8, second: u8) -> usize {
    usize::from(first) + (usize::from(second) << 7) - usize::from(MORE)
}
