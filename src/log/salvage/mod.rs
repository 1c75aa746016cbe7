//! Finding where damage ends.
//!
//! The evidence, from strongest to weakest:
//!
//! 1. The stored checksum matches the bytes up to some point. Only the length or the magic was hit.
//! 2. The length field, or else the chain of record lengths, leads to the start of a batch.
//! 3. A search finds a batch with a good checksum that is not embedded in a value.

mod checksums;
mod embedded;
mod frame;

use core::ops::Range;
use std::io::{self, Read};

use checksums::Checksums;
use embedded::Verdict;
pub(super) use frame::{Frame, HEADER_SIZE, PREFIX_SIZE};

use super::window::Window;

/// How far a search keeps what it needs to prove the end of the damaged batch, at least.
const SHORTEST_REACH: u64 = 16 << 20;
/// Zeros for longer than this are a hole, and say nothing about the batch that stood there.
const LONG_HOLE: u64 = 64 << 10;
/// The zeros that a sound batch may end in, as in the end mark of an LZ4 frame.
pub(super) const OWN_ZEROS: u64 = 8;
/// Steps that may be taken on the word of damaged bytes, beside one for every 4 bytes passed.
const FREE_STEPS: u64 = 1 << 20;

/// Where a stretch of damage ends.
#[derive(Clone, Copy, Debug)]
pub(super) enum Extent {
    /// One batch whose checksum holds, as that of this magic, up to here.
    Proven { end: u64, magic: u8 },
    /// Another batch, the zero tail or the end of the file begins here.
    Until(u64),
    /// Nothing sound follows, and the file ends here.
    ToEnd(u64),
}

/// What one search leaves for the next, so that no stretch of a file is worked through twice.
#[derive(Debug)]
pub(super) struct Salvage {
    castagnoli: Checksums,
    ieee: Checksums,
    /// One past the furthest byte known not to be zero.
    data_until: u64,
    /// Zeros that were followed by nothing.
    zero_tail: Range<u64>,
    steps: u64,
    reach: u64,
}

impl Salvage {
    pub(super) fn new(max_batch_size: u64) -> Self {
        let (castagnoli, ieee) = (Checksums::castagnoli(), Checksums::ieee());
        let reach = max_batch_size.clamp(SHORTEST_REACH, 1 << 31);
        Self { castagnoli, ieee, data_until: 0, zero_tail: 0..0, steps: 0, reach }
    }

    /// The most that a search asks a pipe to hold.
    pub(super) fn most_held(&self) -> u64 {
        self.reach + SHORTEST_REACH
    }

    /// Forgets what it knew of a file that has changed.
    pub(super) fn forget(&mut self) {
        self.castagnoli.clear();
        self.ieee.clear();
        (self.data_until, self.zero_tail) = (0, 0..0);
    }

    /// Whether `steps` more keep the total linear in `position`, the bytes passed so far.
    pub(super) fn afford(&mut self, steps: u64, position: u64) -> bool {
        let affordable = self.steps + steps <= FREE_STEPS + position / 4;
        self.steps += if affordable { steps } else { 0 };
        affordable
    }

    /// Whether a whole batch with a good checksum starts with `frame`. It is not loaded.
    pub(super) fn is_sound<R: Read>(
        &mut self,
        window: &mut Window<R>,
        frame: Frame,
    ) -> io::Result<bool> {
        self.at(window, frame).is_sound(frame)
    }

    /// Begins work on the bytes at `frame`.
    pub(super) fn at<'a, R: Read>(
        &'a mut self,
        window: &'a mut Window<R>,
        frame: Frame,
    ) -> Search<'a, R> {
        let origin = window.released();
        let mut search = Search { memory: self, window, damaged: frame, origin };
        search.move_origin(origin);
        search
    }
}

/// A look at one suspect batch and what follows it.
pub(super) struct Search<'a, R> {
    memory: &'a mut Salvage,
    window: &'a mut Window<R>,
    damaged: Frame,
    /// Nothing before this is looked at again.
    origin: u64,
}

impl<R: Read> Search<'_, R> {
    fn move_origin(&mut self, position: u64) {
        self.origin = position;
        self.window.release(position);
        self.memory.castagnoli.start_at(position);
        self.memory.ieee.start_at(position);
    }

    /// Whether the checksum of `frame`, as of the given format, holds for a batch that ends at `end`.
    fn holds(&mut self, frame: Frame, legacy: bool, end: u64) -> io::Result<bool> {
        let (stored, start) = frame.checksum(legacy);
        let header_end = frame.position + if legacy { 26 } else { HEADER_SIZE as u64 };
        if end < header_end || frame.position < self.origin {
            return Ok(false);
        }
        let table = if legacy { &mut self.memory.ieee } else { &mut self.memory.castagnoli };
        Ok(table.of(self.window, start..end)? == Some(stored))
    }

    fn is_sound(&mut self, frame: Frame) -> io::Result<bool> {
        match frame.end() {
            Some(end) if frame.magic() <= 2 => self.holds(frame, frame.is_legacy(), end),
            _ => Ok(false),
        }
    }

    fn prove(&mut self, end: u64) -> io::Result<Option<Extent>> {
        let frame = self.damaged;
        Ok(if self.holds(frame, false, end)? {
            Some(Extent::Proven { end, magic: 2 })
        } else if frame.is_legacy() && self.holds(frame, true, end)? {
            Some(Extent::Proven { end, magic: frame.magic() })
        } else {
            None
        })
    }

    /// Whether the suspect bytes are zeros to the end of the file, or for `enough` bytes.
    pub(super) fn is_zero_tail(&mut self, enough: u64) -> io::Result<bool> {
        let start = self.damaged.position;
        let mut end = start;
        while self.damaged.is_zeros() && end - start < enough {
            if end - self.origin > LONG_HOLE {
                self.move_origin(end - HEADER_SIZE as u64);
            }
            let bytes = self.window.load(end, 1)?;
            match leading_zeros(bytes) {
                zeros if zeros < bytes.len() => return Ok(false),
                0 => break,
                zeros => end += zeros as u64,
            }
        }
        Ok(self.damaged.is_zeros())
    }

    /// Whether the file holds nothing but zeros from `start` on. It may end there, but not before.
    pub(super) fn only_zeros_from(&mut self, start: u64) -> io::Result<bool> {
        if start < self.memory.data_until || !self.window.reaches(start)? {
            return Ok(false);
        }
        let mut end = start;
        loop {
            if self.memory.zero_tail.contains(&end) {
                end = self.memory.zero_tail.end;
            }
            let bytes = self.window.peek(end, 4096)?;
            let zeros = leading_zeros(bytes);
            end += zeros as u64;
            if zeros < bytes.len() {
                self.memory.data_until = end + 1;
                return Ok(false);
            }
            if bytes.is_empty() {
                let known = &self.memory.zero_tail;
                let from = if known.is_empty() || known.end < start {
                    start
                } else {
                    known.start.min(start)
                };
                self.memory.zero_tail = from..end;
                return Ok(true);
            }
        }
    }

    /// Finds the end of the damage. A batch that does not pass `seen_offset` is not the next one.
    pub(super) fn extent(&mut self, seen_offset: Option<i64>) -> io::Result<Extent> {
        let frame = self.damaged;
        if self.origin > frame.position {
            return self.search(seen_offset, None);
        }
        let plausible = frame.is_plausible(self.window)?;
        let walk = self.walk_records(frame.position + HEADER_SIZE as u64)?;
        let (claimed, legacy_end) = (frame.end(), frame.legacy_end(self.window)?);
        // A wild length could lead far away, so the cheaper evidence comes first.
        for end in [walk.end(), legacy_end, claimed].into_iter().flatten() {
            if let Some(proven) = self.prove(end)? {
                return Ok(proven);
            }
        }
        let walked = legacy_end.filter(|&end| Some(end) == claimed).or(walk.end());
        if let Some(end) = claimed {
            // What wrecked the rest of a header may have left a length that fits by chance.
            let trusted = plausible || walked == claimed;
            if self.is_boundary(end, trusted)?
                && (walked == claimed || !matches!(self.judge(end)?, Verdict::Embedded { .. }))
            {
                return if trusted {
                    self.proven_before(end)
                } else {
                    self.search(seen_offset, Some(end))
                };
            }
            // These bytes could be the front of a healthy batch, whatever its values look like.
            let body_agrees = frame.is_legacy() || (!frame.is_compressed() && walk.is_cut_off(end));
            if plausible && body_agrees && !self.window.reaches(end)? {
                return Ok(Extent::ToEnd(self.end_of_file(frame.position)?));
            }
        }
        match walk.end() {
            Some(end) if self.is_boundary(end, false)? => self.proven_before(end),
            _ => self.search(seen_offset, None),
        }
    }

    /// Whether a batch could follow at `position`. Any length at all may lead into a zero tail, so
    /// that counts only for one that is `trusted`.
    fn is_boundary(&mut self, position: u64, trusted: bool) -> io::Result<bool> {
        if Frame::plausible_at(self.window, position)?.is_some() {
            return Ok(true);
        }
        Ok((trusted || !self.window.reaches(position + 1)?) && self.only_zeros_from(position)?)
    }

    /// The damage ends at `limit`, unless the length grew to take in whole batches.
    fn proven_before(&mut self, limit: u64) -> io::Result<Extent> {
        let mut scan = Scan::from(self.damaged.position + 1);
        while let Some(frame) = scan.next(self.window, limit)? {
            if let Some(proven) = self.prove(frame.position)? {
                return Ok(proven);
            }
        }
        Ok(self.prove_last(scan.data_end)?.unwrap_or(Extent::Until(limit)))
    }

    /// Tries the ends that a batch can have whose last byte other than zero is before `data_end`.
    fn prove_last(&mut self, data_end: u64) -> io::Result<Option<Extent>> {
        (data_end..=data_end + OWN_ZEROS).find_map(|end| self.prove(end).transpose()).transpose()
    }

    /// Looks for the next real batch, and settles for one that is claimed at `fallback`.
    fn search(&mut self, seen_offset: Option<i64>, fallback: Option<u64>) -> io::Result<Extent> {
        let mut scan = Scan::from(self.origin.max(self.damaged.position + 1));
        let mut doubtful: Option<(u64, i64)> = None;
        loop {
            let limit = self.origin + self.memory.reach;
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
                || !self.is_sound(frame)?
            {
                continue;
            }
            match (self.judge(frame.position)?, doubtful) {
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

    fn end_of_file(&mut self, mut position: u64) -> io::Result<u64> {
        loop {
            match self.window.load(position, 1)?.len() {
                0 => return Ok(position),
                len => position += len as u64,
            }
        }
    }
}

/// Tries every position in turn for a plausible frame.
struct Scan {
    position: u64,
    /// One past the last byte passed that was not zero.
    data_end: u64,
}

impl Scan {
    fn from(position: u64) -> Self {
        Self { position, data_end: position }
    }

    fn next<R: Read>(&mut self, window: &mut Window<R>, limit: u64) -> io::Result<Option<Frame>> {
        while self.position < limit {
            let bytes = window.load(self.position, 2 * HEADER_SIZE)?;
            // A header may straddle the end of the window, but not that of the file.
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

fn leading_zeros(bytes: &[u8]) -> usize {
    let whole = 64 * bytes.as_chunks::<64>().0.iter().take_while(|&&c| c == [0; 64]).count();
    whole + bytes[whole..].iter().take_while(|&&byte| byte == 0).count()
}
