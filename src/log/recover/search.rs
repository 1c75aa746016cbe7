//! Searches damaged bytes within a budget, so that the work stays linear in the file's size.

use core::ops::Range;
use std::io::{self, Read};

use super::checksums::Checksums;
use super::frame::{Frame, HEADER_SIZE, SMALLEST_BATCH};
use crate::log::store::Window;

/// The minimum distance over which a search can still prove the damaged batch's end by its
/// checksum.
const SHORTEST_REACH: u64 = 16 << 20;
/// A longer run of zeros is a hole, and says nothing about the batch that was there.
const LONG_HOLE: u64 = 64 << 10;
/// The most zeros that a valid batch may end in, as in the end mark of an LZ4 frame.
pub(crate) const MAX_TRAILING_ZEROS: u64 = 8;
/// The budget for parsing damaged data: this many steps, plus one for every 4 bytes read.
const FREE_STEPS: u64 = 1 << 20;

/// State that is shared between searches, so that no range of a file is processed twice.
#[derive(Debug)]
pub(crate) struct SearchCache {
    castagnoli: Checksums,
    ieee: Checksums,
    /// One past the furthest byte known not to be zero.
    data_until: u64,
    /// A range of zeros that reached the end of the file.
    zero_tail: Range<u64>,
    steps: u64,
    pub(super) reach: u64,
}

impl SearchCache {
    pub(crate) fn new(max_batch_size: u64) -> Self {
        let (castagnoli, ieee) = (Checksums::castagnoli(), Checksums::ieee());
        let reach = max_batch_size.clamp(SHORTEST_REACH, 1 << 31);
        Self { castagnoli, ieee, data_until: 0, zero_tail: 0..0, steps: 0, reach }
    }

    /// Returns the most bytes that a search buffers from a pipe.
    pub(crate) fn max_buffered(&self) -> u64 {
        self.reach + SHORTEST_REACH
    }

    /// Clears what is cached about the file's contents, after the file has changed.
    pub(crate) fn forget(&mut self) {
        self.castagnoli.clear();
        self.ieee.clear();
        (self.data_until, self.zero_tail) = (0, 0..0);
    }

    /// Spends `steps` and returns `true`, if the budget allows that after `position` bytes.
    pub(crate) fn try_spend_steps(&mut self, steps: u64, position: u64) -> bool {
        let affordable = self.steps + steps <= FREE_STEPS + position / 4;
        self.steps += if affordable { steps } else { 0 };
        affordable
    }

    /// Whether `frame` starts a complete batch with a valid checksum. The batch is not loaded.
    pub(crate) fn is_valid<R: Read>(
        &mut self,
        window: &mut Window<R>,
        frame: Frame,
    ) -> io::Result<bool> {
        self.at(window, frame).is_valid(frame)
    }

    /// Starts a search at `frame`.
    pub(crate) fn at<'a, R: Read>(
        &'a mut self,
        window: &'a mut Window<R>,
        frame: Frame,
    ) -> Search<'a, R> {
        let origin = window.released();
        let mut search = Search {
            cache: self,
            window,
            damaged: frame,
            may_be_stray: false,
            next_base: None,
            origin,
        };
        search.move_origin(origin);
        search
    }
}

/// An examination of one suspect batch and the bytes after it.
pub(crate) struct Search<'a, R> {
    pub(super) cache: &'a mut SearchCache,
    pub(super) window: &'a mut Window<R>,
    pub(super) damaged: Frame,
    /// Whether the suspect header may be part of a stray page.
    pub(super) may_be_stray: bool,
    /// The offset at which the next segment begins.
    pub(super) next_base: Option<i64>,
    /// No byte before this position is read again.
    pub(super) origin: u64,
}

impl<R: Read> Search<'_, R> {
    pub(super) fn move_origin(&mut self, position: u64) {
        self.origin = position;
        self.window.release(position);
        self.cache.castagnoli.start_at(position);
        self.cache.ieee.start_at(position);
    }

    /// Whether the suspect header's length can be trusted. A stray header describes a batch that is
    /// elsewhere, and its length would cover valid batches here.
    pub(super) fn trusts_header(&mut self) -> io::Result<bool> {
        Ok(!self.may_be_stray && self.damaged.is_plausible(self.window)?)
    }

    /// Whether the checksum in `frame` matches a batch of the given format that ends at `end`.
    pub(super) fn checksum_matches(
        &mut self,
        frame: Frame,
        legacy: bool,
        end: u64,
    ) -> io::Result<bool> {
        let (stored, start) = frame.checksum(legacy);
        let header_end = frame.position + if legacy { SMALLEST_BATCH } else { HEADER_SIZE as u64 };
        if end < header_end || frame.position < self.origin {
            return Ok(false);
        }
        let table = if legacy { &mut self.cache.ieee } else { &mut self.cache.castagnoli };
        Ok(table.of(self.window, start..end)? == Some(stored))
    }

    pub(super) fn is_valid(&mut self, frame: Frame) -> io::Result<bool> {
        match frame.end() {
            Some(end) if frame.magic() <= 2 => self.checksum_matches(frame, frame.is_legacy(), end),
            _ => Ok(false),
        }
    }

    /// Whether the suspect bytes are zeros to the end of the file, or for `enough` bytes.
    pub(crate) fn is_zero_tail(&mut self, enough: u64) -> io::Result<bool> {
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

    /// Whether the file contains only zeros from `start` on. It may end at `start`, but not before.
    pub(crate) fn only_zeros_from(&mut self, start: u64) -> io::Result<bool> {
        if start < self.cache.data_until || !self.window.reaches(start)? {
            return Ok(false);
        }
        let mut end = start;
        loop {
            if self.cache.zero_tail.contains(&end) {
                end = self.cache.zero_tail.end;
            }
            let bytes = self.window.peek(end, 4096)?;
            let zeros = leading_zeros(bytes);
            end += zeros as u64;
            if zeros < bytes.len() {
                self.cache.data_until = end + 1;
                return Ok(false);
            }
            if bytes.is_empty() {
                let known = &self.cache.zero_tail;
                let from = if known.is_empty() || known.end < start {
                    start
                } else {
                    known.start.min(start)
                };
                self.cache.zero_tail = from..end;
                return Ok(true);
            }
        }
    }

    /// Whether a batch could end at `position`. Any length at all may point into a zero tail, so
    /// zeros count only if the length is `trusted`.
    pub(super) fn is_boundary(&mut self, position: u64, trusted: bool) -> io::Result<bool> {
        if Frame::plausible_at(self.window, position)?.is_some() {
            return Ok(true);
        }
        Ok((trusted || !self.window.reaches(position + 1)?) && self.only_zeros_from(position)?)
    }
}

pub(super) fn leading_zeros(bytes: &[u8]) -> usize {
    let whole = 64 * bytes.as_chunks::<64>().0.iter().take_while(|&&c| c == [0; 64]).count();
    whole + bytes[whole..].iter().take_while(|&&byte| byte == 0).count()
}
