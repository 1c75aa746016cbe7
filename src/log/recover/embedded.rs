//! Distinguishes a batch of the log from a batch that a producer sent as a record's value.
//!
//! Both have valid checksums, so only the surrounding bytes differ. A real batch is followed by
//! another batch or by the end of the file. An embedded batch is preceded by the value's length,
//! and followed by the rest of its record.

use std::io::{self, Read};

use super::frame::{Frame, HEADER_SIZE, PAGE_SIZE};
use super::search::{MAX_TRAILING_ZEROS, Search};
use crate::varint;

/// A run of valid batches of this many bytes is assumed to be part of the log.
const CONVINCING_RUN: u64 = 4 << 20;
const LONGEST_VARINT: usize = 10;
/// Attributes, two deltas, two lengths and a header count.
const SMALLEST_RECORD: i64 = 6;

pub(crate) enum Verdict {
    Real,
    /// The run is part of a value that extends at least to `end`.
    Embedded {
        end: u64,
    },
    /// The run stops at `end`, either inside a value or at more damage. Later offsets decide which.
    Doubtful {
        end: u64,
        lowest_offset: i64,
    },
}

/// The result of following a chain of record lengths.
pub(crate) struct Walk {
    start: u64,
    stop: u64,
    /// If the file ends within a record, the position at which that record should end.
    cut_record_end: Option<u64>,
}

impl Walk {
    /// Returns the end of the last complete record, if there is one.
    pub(crate) fn end(&self) -> Option<u64> {
        (self.stop > self.start).then_some(self.stop)
    }

    /// Whether the file ends within a record that would fit a batch ending at `claimed_end`.
    pub(crate) fn is_cut_off(&self, claimed_end: u64) -> bool {
        self.cut_record_end.is_some_and(|end| end <= claimed_end)
    }
}

impl<R: Read> Search<'_, R> {
    /// Follows well-formed records from `start`. This stops at the next batch, which begins with a
    /// zero byte: no record has a length of zero.
    pub(crate) fn walk_records(&mut self, start: u64) -> io::Result<Walk> {
        let mut walk = Walk { start, stop: start, cut_record_end: None };
        loop {
            let mut fields = Fields::new(self, walk.stop);
            let end = fields.length(SMALLEST_RECORD).map(|length| fields.position + length);
            let is_whole = end.is_some() && fields.record_body().is_some();
            let (reached, is_cut) = fields.finish()?;
            match end {
                Some(end) if is_whole && reached == end => walk.stop = end,
                _ => {
                    let end = end.unwrap_or(reached);
                    walk.cut_record_end = (is_cut && reached <= end).then_some(end);
                    return Ok(walk);
                }
            }
        }
    }

    /// Decides whether the run of valid batches at `start` is real or embedded. It may be empty.
    pub(crate) fn classify_run(&mut self, start: u64) -> io::Result<Verdict> {
        if let Some(end) = self.legacy_value_end(start)? {
            return Ok(Verdict::Embedded { end });
        }
        // Any one base offset may be corrupt too, so the run is compared by its lowest offset.
        let (mut end, mut lowest_offset) = (start, i64::MAX);
        let followed_by_frame = loop {
            let Some(frame) = Frame::plausible_at(self.window, end)? else { break false };
            match frame.end() {
                Some(next) if self.is_valid(frame)? => {
                    // A run that ends exactly at the next segment's base offset is real.
                    if self.next_base == Some(frame.last_offset().saturating_add(1)) {
                        return Ok(Verdict::Real);
                    }
                    (end, lowest_offset) = (next, lowest_offset.min(frame.last_offset()))
                }
                _ => break true,
            }
            if end - start >= CONVINCING_RUN || !self.cache.try_spend_steps(1, self.origin) {
                return Ok(Verdict::Real);
            }
        };
        if end == start {
            return Ok(Verdict::Real);
        }
        let outer = self.damaged;
        let outer_end = if self.trusts_header()? { outer.end() } else { None };
        let at_end_of_file = !self.window.reaches(end + 1)?;
        // The value is exactly the run, or is longer and ends within the outer batch.
        let in_value = self
            .value_ends(start)?
            .any(|value_end| value_end == end || (value_end > end && Some(value_end) <= outer_end));
        let in_outer = Some(end) < outer_end
            && (!(at_end_of_file || followed_by_frame)
                || Frame::read(self.window, start)?.last_offset() <= outer.last_offset());
        // If the next header is zeroed or crosses a page boundary, damage explains the run's end.
        // The boundary may also lie in the last batch's trailing zeros, which a new page can match.
        let meets_damage = end % PAGE_SIZE <= MAX_TRAILING_ZEROS
            || end.next_multiple_of(PAGE_SIZE) - end < HEADER_SIZE as u64
            || Frame::read(self.window, end)?.is_zeros();
        Ok(if in_value || in_outer || self.is_rest_of_batch(end)? {
            Verdict::Embedded { end }
        } else if followed_by_frame || meets_damage {
            Verdict::Real
        } else {
            Verdict::Doubtful { end, lowest_offset }
        })
    }

    /// Returns the possible ends of a value at `start`: one for each way to read the bytes before
    /// it as a varint length.
    fn value_ends(&mut self, start: u64) -> io::Result<impl Iterator<Item = u64> + use<R>> {
        let before = self.four_bytes_before(start)?;
        Ok((0..before.len()).filter_map(move |skip| {
            let (length, size) = varint::decode_i32(&before[skip..]).ok()?;
            (skip + size == before.len()).then_some(start + u64::try_from(length).ok()?)
        }))
    }

    /// Returns the end of the legacy message's value that begins at `start`, if there seems to be
    /// one. No field follows such a value, so its length prefix is the only evidence.
    fn legacy_value_end(&mut self, start: u64) -> io::Result<Option<u64>> {
        if !self.damaged.is_legacy() && self.damaged.is_plausible(self.window)? {
            return Ok(None);
        }
        let end = start + u64::from(u32::from_be_bytes(self.four_bytes_before(start)?));
        let contains_batch =
            Frame::read(self.window, start)?.end().is_some_and(|first| first <= end);
        let is_near = end - start <= CONVINCING_RUN;
        Ok((contains_batch && is_near && self.is_boundary(end, false)?).then_some(end))
    }

    pub(super) fn four_bytes_before(&mut self, position: u64) -> io::Result<[u8; 4]> {
        let Some(start) = position.checked_sub(4) else { return Ok([0; 4]) };
        Ok(self.window.peek(start, 4)?.first_chunk().copied().unwrap_or_default())
    }

    /// Whether a record's headers begin at `position`, and only records lie between those headers
    /// and the next batch.
    fn is_rest_of_batch(&mut self, position: u64) -> io::Result<bool> {
        let mut fields = Fields::new(self, position);
        let has_headers = fields.headers().is_some();
        let (record_end, _) = fields.finish()?;
        if !has_headers {
            return Ok(false);
        }
        let end = self.walk_records(record_end)?.stop;
        // A real batch header also matches: its first zero reads as a header count.
        let is_shifted =
            end == position + 1 && Frame::plausible_at(self.window, position)?.is_some();
        // So does the first zero of a base offset, if a stray page overwrites the rest.
        let is_cut_offset = end.is_multiple_of(PAGE_SIZE) && end == position + 1;
        Ok(!is_shifted && !is_cut_offset && self.is_boundary(end, false)?)
    }
}

/// Skips the fields of a record, reading only their lengths. A method returns `None` if the bytes
/// are not a valid field.
struct Fields<'s, 'a, R> {
    search: &'s mut Search<'a, R>,
    position: u64,
    /// Whether the file ended within a field.
    is_cut: io::Result<bool>,
}

impl<'s, 'a, R: Read> Fields<'s, 'a, R> {
    fn new(search: &'s mut Search<'a, R>, position: u64) -> Self {
        Self { search, position, is_cut: Ok(false) }
    }

    fn finish(self) -> io::Result<(u64, bool)> {
        Ok((self.position, self.is_cut?))
    }

    fn number(&mut self) -> Option<i64> {
        self.search.cache.try_spend_steps(1, self.search.origin).then_some(())?;
        let bytes = self.search.window.peek(self.position, LONGEST_VARINT);
        let bytes = bytes.map_err(|error| self.is_cut = Err(error)).ok()?;
        let Ok((value, size)) = varint::decode_i64(bytes) else {
            self.is_cut = Ok(bytes.len() < LONGEST_VARINT);
            return None;
        };
        self.position += size as u64;
        Some(value)
    }

    /// Reads a length or count of at least `least`. The -1 of a null is returned as 0.
    fn length(&mut self, least: i64) -> Option<u64> {
        self.number().filter(|n| (least..=i32::MAX.into()).contains(n)).map(|n| n.max(0) as u64)
    }

    fn bytes(&mut self) -> Option<()> {
        let length = self.length(-1)?;
        self.position += length;
        Some(())
    }

    fn headers(&mut self) -> Option<()> {
        (0..2 * self.length(0)?).try_for_each(|_| self.bytes())
    }

    fn record_body(&mut self) -> Option<()> {
        self.position += 1; // attributes
        self.number()?;
        self.length(0)?;
        self.bytes()?;
        self.bytes()?;
        self.headers()
    }
}
