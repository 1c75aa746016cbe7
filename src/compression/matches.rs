//! What LZ4 and snappy share: finding bytes that occurred before, and repeating them.

use core::cell::Cell;

use super::Failure;
use crate::SMALL_TARGET;

/// The number of hash slots that suits a microcontroller's stack: a table of 1 KiB.
pub(super) const FEW_SLOTS: usize = 512;

/// A run of bytes that equals the run `distance` bytes earlier.
pub(super) struct Match {
    pub(super) start: usize,
    pub(super) length: usize,
    pub(super) distance: usize,
}

/// The last position at which each hash occurred, in a block of at most 64 KiB.
pub(super) struct Finder<'t, const SLOTS: usize> {
    table: &'t mut [u16; SLOTS],
    /// One less than the number of slots in use.
    mask: usize,
}

impl<'t, const SLOTS: usize> Finder<'t, SLOTS> {
    /// Clears the table, so that a block's output depends only on its input. A short block uses
    /// only part of the table, since clearing all of it would take longer than compressing.
    #[inline(always)]
    pub(super) fn new(table: &'t mut [u16; SLOTS], block_size: usize) -> Self {
        let used = block_size.clamp(FEW_SLOTS, SLOTS).next_power_of_two();
        table.iter_mut().take(used).for_each(|slot| *slot = 0);
        Self { table, mask: used - 1 }
    }

    /// Finds the next match of 4 bytes or more, from position `from` on. No match starts in the
    /// last 7 bytes.
    #[inline(always)]
    pub(super) fn find(&mut self, plain: &[u8], from: usize) -> Option<Match> {
        let last = plain.len().checked_sub(8)?;
        let word_at =
            |at: usize| if at <= last { plain.get(at..at + 8)?.first_chunk::<8>() } else { None };
        // The stride grows with every 32 bytes that match nothing, to skip incompressible data
        // quickly.
        let (mut start, mut skipped) = (from.max(1), 32);
        let (mut source, difference) = loop {
            let word = word_at(start)?;
            let slot = self.table.get_mut(Self::slot(word) & self.mask)?;
            let source = usize::from(core::mem::replace(slot, start as u16));
            let difference = u64::from_le_bytes(*word) ^ u64::from_le_bytes(*word_at(source)?);
            if difference as u32 == 0 {
                break (source, difference);
            }
            start += skipped / 32;
            skipped += skipped / 32;
        };
        let end = if SMALL_TARGET || difference == 0 {
            let known = if SMALL_TARGET { 4 } else { 8 };
            start + known + common_length(plain.get(source + known..)?, plain.get(start + known..)?)
        } else {
            start + difference.trailing_zeros() as usize / 8
        };
        // A small table often misses the start of a match, so extend it backwards. With a large
        // table, that costs more than it saves.
        while SLOTS == FEW_SLOTS
            && start > from
            && source > 0
            && plain.get(start - 1) == plain.get(source - 1)
        {
            (start, source) = (start - 1, source - 1);
        }
        Some(Match { start, length: end - start, distance: start - source })
    }

    /// Hashes a word. A large table hashes 6 bytes, which finds fewer and longer matches, and so is
    /// faster. A small table hashes 4, which needs no 64-bit multiplication.
    #[inline(always)]
    fn slot(word: &[u8; 8]) -> usize {
        let [a, b, c, d, ..] = *word;
        let bits = const { SLOTS.ilog2() };
        if SLOTS == FEW_SLOTS {
            (u32::from_le_bytes([a, b, c, d]).wrapping_mul(0x9e37_79b1) >> (32 - bits)) as usize
        } else {
            (u64::from_le_bytes(*word).wrapping_mul(0x9e37_79b9_7f4b << 16) >> (64 - bits)) as usize
        }
    }
}

/// Returns the length of the common prefix of the two slices.
#[inline(always)]
fn common_length(earlier: &[u8], later: &[u8]) -> usize {
    let mut length = 0;
    if !SMALL_TARGET {
        for (a, b) in earlier.as_chunks().0.iter().zip(later.as_chunks().0) {
            let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
            if difference != 0 {
                return length + difference.trailing_zeros() as usize / 8;
            }
            length += 8;
        }
    }
    length + earlier.iter().zip(later).skip(length).take_while(|(a, b)| a == b).count()
}

/// Fills `output` from position `start` on by copying from `distance` bytes earlier. The source may
/// overlap the bytes being written.
#[inline]
pub(super) fn repeat(output: &mut [u8], start: usize, distance: usize) -> Result<(), Failure> {
    let source = start.checked_sub(distance).filter(|_| distance > 0).ok_or(Failure::Corrupt)?;
    let span = output.get_mut(source..).ok_or(Failure::Corrupt)?;
    if SMALL_TARGET {
        let cells = Cell::from_mut(span).as_slice_of_cells();
        let written = cells.get(distance..).unwrap_or_default();
        written.iter().zip(cells).for_each(|(to, from)| to.set(from.get()));
    } else if let (1, [byte, rest @ ..]) = (distance, &mut *span) {
        rest.fill(*byte);
    } else {
        // Each copy doubles the number of bytes that the next one can copy.
        let mut done = distance;
        while let Some((pattern, rest @ [_, ..])) = span.split_at_mut_checked(done) {
            let size = pattern.len().min(rest.len());
            rest[..size].copy_from_slice(&pattern[..size]);
            done += size;
        }
    }
    Ok(())
}
