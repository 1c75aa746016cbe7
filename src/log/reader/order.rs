//! Catching a wrecked base offset, which no checksum covers.
//!
//! A batch that starts too low shows at once. One that starts too high looks like a gap from
//! compaction, and would make every sound batch after it seem too low. So a batch that follows a gap
//! is compared with the next two before it is believed.

use alloc::format;
use std::io::{self, Read};

use super::damage::Header;
use super::{Reader, Stuck};
use crate::log::FaultKind;
use crate::log::salvage::Frame;
use crate::{Batch, Decompressor};

const WITNESSES_TRIED: usize = 4;

/// What the files around a segment say about its offsets.
#[derive(Clone, Debug, Default)]
pub(in crate::log) struct Bounds {
    /// From the file's name.
    pub(in crate::log) base_offset: Option<i64>,
    /// Whether that name places the file among other segments.
    pub(in crate::log) in_partition: bool,
    /// The offset after the segments that were read before.
    pub(in crate::log) passed: Option<i64>,
    /// From the name of the next segment.
    pub(in crate::log) next_base: Option<i64>,
    /// Where there is none: the furthest that the log went, by its indexes and snapshots.
    pub(in crate::log) known_end: Option<i64>,
}

/// The first and last offset of a batch.
#[derive(Clone, Copy, Debug)]
pub(in crate::log) struct Span {
    pub(in crate::log) first: i64,
    pub(in crate::log) last: i64,
}

impl Span {
    /// A legacy wrapper that cannot be opened counts as its last offset alone.
    pub(in crate::log) fn of(batch: &Batch<'_>, decompressor: &mut Decompressor) -> Self {
        let last = batch.last_offset();
        let inner = || {
            let mut offsets = batch.records(decompressor).ok()?.map(|r| r.ok().map(|r| r.offset()));
            let first = offsets.next()??;
            Some(Self { first, last: offsets.last().unwrap_or(Some(first))? })
        };
        let stated = batch.base_offset().map(|first| Self { first, last });
        stated.or_else(inner).unwrap_or(Self { first: last, last })
    }

    fn count(self) -> i64 {
        self.last.saturating_sub(self.first).saturating_add(1)
    }

    pub(in crate::log) fn is_valid(self) -> bool {
        0 <= self.first && self.first <= self.last && self.last < i64::MAX
    }

    /// Whether `offset` comes right after this span.
    fn ends_before(self, offset: i64) -> bool {
        self.last.checked_add(1) == Some(offset)
    }
}

impl<R: Read> Reader<R> {
    /// Judges a sound batch that does not simply continue the one before it.
    pub(super) fn check_order(&mut self, frame: Frame) -> io::Result<Option<Stuck>> {
        let (span, end) = (self.span_of(frame)?, frame.end().unwrap_or(self.position));
        let Span { first, last } = span;
        let floor = self.next_offset.or(self.bounds.base_offset).unwrap_or(0);
        let problem = if !span.is_valid() {
            "no log holds such offsets".into()
        } else if ![last, 0].contains(&frame.last_offset()) {
            // The messages in a wrapper of magic 0 have offsets of their own. Producers leave it at 0.
            format!("its header says that they end at {}", frame.last_offset())
        } else if first < floor && (self.next_offset.is_some() || !self.is_misnamed(span, end)?) {
            format!("the log has reached offset {floor}")
        } else if first > floor
            && let Some(limit) = self.overtaken(span, floor, end)?
        {
            format!("the log goes on at offset {limit}")
        } else {
            return Ok(None);
        };
        let message = format!("the batch claims offsets {first} to {last}, but {problem}");
        let header = match span.count() {
            count @ 1.. if !frame.is_legacy() || span.is_valid() => Header::Misplaced { count },
            _ => Header::Unknown,
        };
        self.stuck_until(end, FaultKind::OffsetOrder, message, header).map(Some)
    }

    /// Whether a first batch below the file's name is right, and the name wrong.
    fn is_misnamed(&mut self, span: Span, end: u64) -> io::Result<bool> {
        Ok(match self.span_at(end)? {
            _ if Some(span.first) < self.bounds.passed => false,
            Some(next) => {
                span.ends_before(next.first) || Some(next.first) < self.bounds.base_offset
            }
            None => {
                !self.bounds.in_partition
                    || self.bounds.next_base.is_some_and(|base| span.ends_before(base))
            }
        })
    }

    /// If `span`, which leaves a gap above `floor`, really belongs in that gap: the offset at which
    /// the log goes on.
    fn overtaken(&mut self, span: Span, floor: i64, end: u64) -> io::Result<Option<i64>> {
        let fits_below = |limit: i64| limit.saturating_sub(floor) >= span.count();
        let exact_end = floor.saturating_add(span.count());
        let Some(next_frame) = self.witness_after(end, span.first - floor)? else {
            return Ok(match self.bounds.next_base {
                Some(base) => Some(base).filter(|&base| base <= span.last && fits_below(base)),
                None => self.bounds.known_end.filter(|&end| end == exact_end && !self.has_skipped),
            });
        };
        let next = self.span_of(next_frame)?;
        if next.first > span.last || !fits_below(next.first) {
            return Ok(None);
        }
        // Either this batch is too high or the next too low. The one after that decides.
        let third = self.span_at(next_frame.end().unwrap_or(end))?.map(|third| third.first);
        let next_is_in_place = match third.or(self.bounds.next_base) {
            Some(third) => {
                next.ends_before(third) || third.saturating_sub(span.last) <= next.count()
            }
            None => self.bounds.known_end.is_some_and(|end| next.ends_before(end)),
        };
        // Failing that, a leap wider than a segment is the likelier of the two to be wrong.
        let is_leap = span.first - next.last.max(0) > i32::MAX.into() && self.next_offset.is_some();
        Ok((next_is_in_place || exact_end == next.first || (third.is_none() && is_leap))
            .then_some(next.first))
    }

    /// The next batch, as a witness to a `gap` before this one. It is too dear to check each, but
    /// one that is to vouch for a gap wider than a segment must be sound.
    fn witness_after(&mut self, end: u64, gap: i64) -> io::Result<Option<Frame>> {
        let mut next = Frame::plausible_near(&mut self.window, end)?;
        for _ in (0..WITNESSES_TRIED).filter(|_| gap > i32::MAX.into()) {
            match next {
                Some(frame) if !self.salvage.is_sound(&mut self.window, frame)? => {
                    next = Frame::plausible_near(&mut self.window, frame.position + 1)?;
                }
                _ => break,
            }
        }
        Ok(next)
    }

    /// The offsets of what looks like a batch at `position`.
    pub(super) fn span_at(&mut self, position: u64) -> io::Result<Option<Span>> {
        let frame = Frame::plausible_at(&mut self.window, position)?;
        frame.map(|frame| self.span_of(frame)).transpose()
    }

    fn span_of(&mut self, frame: Frame) -> io::Result<Span> {
        let last = frame.last_offset();
        let stated = Span { first: frame.first_offset().unwrap_or(last), last };
        let size = frame.end().map_or(0, |end| end - frame.position);
        if frame.first_offset().is_some()
            || size > self.options.max_batch_size as u64
            || !self.salvage.is_sound(&mut self.window, frame)?
        {
            return Ok(stated);
        }
        let wrapper =
            Batch::parse_without_crc_check(self.window.peek(frame.position, size as usize)?);
        Ok(wrapper.map_or(stated, |wrapper| Span::of(&wrapper, &mut self.wrappers)))
    }
}
