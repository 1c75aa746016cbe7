//! Finds where damage ends.
//!
//! The evidence, from strongest to weakest:
//!
//! 1. The stored checksum matches the bytes up to some position, so only the length or the magic
//!    is corrupt.
//! 2. The length field, or else the chain of record lengths, leads to the start of a batch.
//! 3. A search finds a batch with a valid checksum that is not embedded in a value.

use std::io::{self, Read};

use super::embedded::Verdict;
use super::finding::Span;
use super::frame::{Frame, HEADER_SIZE, PREFIX_SIZE};
use super::search::{MAX_TRAILING_ZEROS, Search, leading_zeros};
use crate::log::store::Window;

/// Where a damaged range ends.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    /// The damage is one batch that ends at `end`. Its checksum matches under this magic.
    Proven { end: u64, magic: u8 },
    /// Another batch, the zero tail or the end of the file begins here.
    Until(u64),
    /// No valid batch follows, and the file ends here.
    ToEnd(u64),
}

impl<R: Read> Search<'_, R> {
    /// Finds the end of the damage. Only a batch that ends above `seen_offset` can end it.
    pub(crate) fn extent(&mut self, seen_offset: Option<i64>) -> io::Result<Extent> {
        let frame = self.damaged;
        if self.origin > frame.position {
            return self.search(seen_offset, None);
        }
        let plausible = self.trusts_header()?;
        let walk = self.walk_records(frame.position + HEADER_SIZE as u64)?;
        let (claimed, legacy_end) = (frame.end(), frame.legacy_end(self.window)?);
        // A corrupt length could point far away, so the cheaper evidence is tried first.
        for end in [walk.end(), legacy_end, claimed].into_iter().flatten() {
            if let Some(proven) = self.prove(end)? {
                return Ok(proven);
            }
        }
        let walked = legacy_end.filter(|&end| Some(end) == claimed).or(walk.end());
        if let Some(end) = claimed {
            // In a corrupt header, the length may point to a batch by chance.
            let trusted = plausible || (walked == claimed && !self.may_be_stray);
            if self.is_boundary(end, trusted)?
                && (walked == claimed
                    || !matches!(self.classify_run(end)?, Verdict::Embedded { .. }))
            {
                return if trusted {
                    self.proven_before(end)
                } else {
                    self.search(seen_offset, Some(end))
                };
            }
            // These bytes could be the start of a torn batch, whatever its values contain.
            let body_agrees = frame.is_legacy() || (!frame.is_compressed() && walk.is_cut_off(end));
            // A closed segment has no torn writes, so there the header may be from a stray page.
            if plausible && body_agrees && self.next_base.is_none() && !self.window.reaches(end)? {
                return Ok(Extent::ToEnd(self.end_of_file(frame.position)?));
            }
        }
        match walk.end() {
            // A write can stop between two records, even if an offset gap makes the header suspect.
            Some(end)
                if self.next_base.is_none()
                    && claimed > Some(end)
                    && !self.window.reaches(end + 1)? =>
            {
                Ok(Extent::ToEnd(self.end_of_file(frame.position)?))
            }
            Some(end) if self.is_boundary(end, false)? => self.proven_before(end),
            _ => self.search(seen_offset, None),
        }
    }

    fn prove(&mut self, end: u64) -> io::Result<Option<Extent>> {
        let frame = self.damaged;
        Ok(if self.checksum_matches(frame, false, end)? {
            Some(Extent::Proven { end, magic: 2 })
        } else if frame.is_legacy() && self.checksum_matches(frame, true, end)? {
            Some(Extent::Proven { end, magic: frame.magic() })
        } else {
            None
        })
    }

    /// Returns an extent up to `limit`, unless the checksum proves an earlier end. A corrupt length
    /// can cover several whole batches.
    fn proven_before(&mut self, limit: u64) -> io::Result<Extent> {
        let mut scan = Scan::from(self.damaged.position + 1);
        while let Some(frame) = scan.next(self.window, limit)? {
            if let Some(proven) = self.prove(frame.position)? {
                return Ok(proven);
            }
        }
        Ok(self.prove_last(scan.data_end)?.unwrap_or(Extent::Until(limit)))
    }

    /// Checks the checksum for each possible end of a batch that has only zeros from `data_end` on.
    fn prove_last(&mut self, data_end: u64) -> io::Result<Option<Extent>> {
        (data_end..=data_end + MAX_TRAILING_ZEROS)
            .find_map(|end| self.prove(end).transpose())
            .transpose()
    }

    /// Searches for the next real batch. A plausible header at `fallback` is accepted unchecked.
    fn search(&mut self, seen_offset: Option<i64>, fallback: Option<u64>) -> io::Result<Extent> {
        let mut scan = Scan::from(self.origin.max(self.damaged.position + 1));
        let mut doubtful: Option<(u64, i64)> = None;
        loop {
            let limit = self.origin + self.cache.reach;
            let Some(frame) = scan.next(self.window, limit)? else {
                if scan.position < limit || doubtful.is_some() {
                    break;
                }
                self.move_origin(scan.position);
                continue;
            };
            if let Some(proven) = self.prove(frame.position)? {
                return Ok(proven);
            }
            if fallback == Some(frame.position) {
                return Ok(Extent::Until(frame.position));
            }
            if seen_offset.is_some_and(|seen| frame.last_offset() <= seen)
                || !self.is_valid(frame)?
                || self.has_zeroed_offset(frame)?
            {
                continue;
            }
            match (self.classify_run(frame.position)?, doubtful) {
                (Verdict::Embedded { end }, _) => scan.position = end,
                (_, Some((start, lowest_offset))) if lowest_offset < frame.last_offset() => {
                    return Ok(Extent::Until(start));
                }
                (Verdict::Real, _) => return Ok(Extent::Until(frame.position)),
                (Verdict::Doubtful { end, lowest_offset }, _) => {
                    (scan.position, doubtful) = (end, Some((frame.position, lowest_offset)))
                }
            }
        }
        Ok(match (self.prove_last(scan.data_end)?, doubtful) {
            (Some(proven), _) => proven,
            (None, Some((start, _))) => Extent::Until(start),
            (None, None) => Extent::ToEnd(scan.position),
        })
    }

    fn has_zeroed_offset(&mut self, frame: Frame) -> io::Result<bool> {
        let Some(end) = frame.end().filter(|_| frame.stored_offset() == 0) else {
            return Ok(false);
        };
        let before = self.four_bytes_before(frame.position)?;
        Ok(is_offset_zeroed(before, &frame, Frame::plausible_at(self.window, end)?))
    }

    fn end_of_file(&mut self, mut position: u64) -> io::Result<u64> {
        loop {
            match self.window.load(position, 1)?.len() {
                0 => return Ok(position),
                len => position += len as u64,
            }
        }
    }
}

/// Whether a batch's offset of 0 was caused by the zeroed bytes before it.
///
/// No checksum covers the offset, even for a message inside a wrapper. So offset 0 after zeros is
/// trusted only if the next batch continues from it, or also has offset 0.
fn is_offset_zeroed(before: [u8; 4], frame: &Frame, next: Option<Frame>) -> bool {
    let confirms =
        |next: Frame| [0, frame.last_offset() + 1].contains(&Span::claimed_by(&next).first);
    before == [0; 4] && frame.stored_offset() == 0 && !next.is_some_and(confirms)
}

/// Tries every position in turn for a plausible frame.
struct Scan {
    position: u64,
    /// The position after the last non-zero byte that was scanned.
    data_end: u64,
}

impl Scan {
    fn from(position: u64) -> Self {
        Self { position, data_end: position }
    }

    fn next<R: Read>(&mut self, window: &mut Window<R>, limit: u64) -> io::Result<Option<Frame>> {
        while self.position < limit {
            let bytes = window.load(self.position, 2 * HEADER_SIZE)?;
            // A header that crosses the end of the window is tried after the next load.
            let starts = match bytes.len() {
                0 => break,
                len if len < 2 * HEADER_SIZE => len,
                len => len - HEADER_SIZE,
            };
            let starts = (starts as u64).min(limit - self.position) as usize;
            let zeros = leading_zeros(&bytes[..starts]).saturating_sub(PREFIX_SIZE as usize);
            let found = (zeros..starts).find(|&at| Frame::may_start(&bytes[at..]));
            let frame = found.map(|at| Frame::new(self.position + at as u64, &bytes[at..]));
            let passed = found.map_or(starts, |at| at + 1);
            if let Some(last) = bytes[zeros..passed].iter().rposition(|&byte| byte != 0) {
                self.data_end = self.position + (zeros + last + 1) as u64;
            }
            self.position += passed as u64;
            if let Some(frame) = frame
                && frame.is_plausible(window)?
            {
                return Ok(Some(frame));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::super::finding::fixtures::frame;
    use super::*;

    #[test]
    fn offset_zero_after_zeros_needs_the_next_batch() {
        let is_zeroed = |before, first, next: Option<i64>| {
            is_offset_zeroed(
                before,
                &frame(100, 100, first, first + 2),
                next.map(|at| frame(200, 100, at, at)),
            )
        };
        assert!(is_zeroed([0; 4], 0, Some(70)) && is_zeroed([0; 4], 0, None));
        assert!(!is_zeroed([0; 4], 0, Some(3)) && !is_zeroed([0; 4], 0, Some(0)));
        assert!(!is_zeroed([0, 0, 7, 0], 0, Some(70)) && !is_zeroed([0; 4], 5, Some(70)));
    }
}
