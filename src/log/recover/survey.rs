//! Reads ahead from a suspect position until there are enough facts to decide about it.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ops::Range;
use core::panic::AssertUnwindSafe;
use std::io::{self, Read};

use super::decision::{Decision, Rejection, decide};
use super::finding::{Bounds, Finding, Span};
use super::foreign::{self, SECTOR_SIZE};
use super::frame::{Frame, PAGE_SIZE};
use super::gap::{MAX_LOOK_AHEAD, MIN_LOOK_AHEAD};
use super::loss::HoleEnd;
use super::order;
use super::scanner::Scanner;
use super::stray::{self, Expected};
use super::tail::{DataEnd, EndEvidence};
use crate::index::{OffsetEntry, TimeEntry};
use crate::log::fault::FaultKind;

/// A run of ordered batches of this many bytes can show that the damage has ended.
const SETTLING_RUN: u64 = 256 << 10;
/// The limits of one round, which bound its memory.
const MAX_FINDINGS: usize = 32 << 10;
const MAX_BYTES: u64 = 16 << 20;

/// A segment's indexes, snapshots and neighbours. They are read only when the log is suspect.
pub(crate) trait EvidenceSource {
    /// Returns the offset index entries that point into `positions`.
    fn index_entries(&self, positions: Range<u64>) -> Vec<OffsetEntry>;

    /// Returns the time index entries for `offsets`, and the entry after them.
    fn time_entries(&self, offsets: Range<i64>) -> Vec<TimeEntry>;

    /// Returns the offset after the last batch of the previous segment.
    fn previous_end(&self) -> Option<i64>;

    /// Returns the evidence about the end of a log whose valid batches end at `position`.
    fn end_evidence(&self, position: u64) -> EndEvidence;
}

/// The part of a file that was read ahead of the reader, with the decisions made so far.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    decisions: VecDeque<Decision>,
    /// The findings after the last decision. The next round decides on them with more context.
    findings: Vec<Finding>,
    /// Whether the findings reach the end of the data, and whether zeros follow it.
    has_zeros_at_end: Option<bool>,
    /// The bytes of the valid batches by position. Only used for a pipe, which cannot be reread.
    batches: VecDeque<(u64, Vec<u8>)>,
    /// An I/O error ends its round, and is returned when the reader reaches it. The error is only
    /// passed on, so it does not affect the reader's unwind safety.
    error: AssertUnwindSafe<Option<io::Error>>,
}

impl Survey {
    /// Whether nothing was read ahead.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.decisions.is_empty() && self.findings.is_empty() && self.error.is_none()
    }

    /// Returns the decision for `position`, which must be the reader's position.
    #[cold]
    pub(crate) fn next<R: Read>(
        &mut self,
        scanner: &mut Scanner<R>,
        position: u64,
        bounds: &Bounds,
        evidence: &impl EvidenceSource,
        max_timestamp: i64,
    ) -> io::Result<Decision> {
        loop {
            if let Some(decision) = self.decisions.pop_front() {
                return Ok(decision);
            }
            if let Some(error) = self.error.take() {
                return Err(error);
            }
            let front = match position {
                0 if self.findings.is_empty() => scanner.window.peek(0, SECTOR_SIZE)?.to_vec(),
                _ => Vec::new(),
            };
            *self.error = self.gather(scanner, position, bounds).err();
            if front.is_empty() || !self.reject_foreign(&front, bounds, evidence) {
                self.decide_round(scanner.options.check_order, bounds, evidence, max_timestamp);
            }
        }
    }

    /// Undoes [`next`](Self::next).
    pub(crate) fn put_back(&mut self, decision: Decision) {
        self.decisions.push_front(decision);
    }

    /// Returns the bytes of the batch at `position`, if they came from a pipe.
    pub(crate) fn take_batch(&mut self, position: u64) -> Option<Vec<u8>> {
        let mut passed = core::iter::from_fn(|| self.batches.pop_front());
        passed.find(|&(at, _)| at == position).map(|(_, bytes)| bytes)
    }

    fn gather<R: Read>(
        &mut self,
        scanner: &mut Scanner<R>,
        start: u64,
        bounds: &Bounds,
    ) -> io::Result<()> {
        let mut run = Run::new(start, bounds);
        self.findings.iter().for_each(|finding| run.extend(finding, bounds));
        while self.has_zeros_at_end.is_none() && !run.is_enough(start, self.findings.len()) {
            let Some(finding) = self.find(scanner, &run, bounds)? else { break };
            run.extend(&finding, bounds);
            // An oversized batch is not damaged, and reading past it could load much more.
            let is_too_large =
                finding.damage.as_ref().is_some_and(|it| it.kind == FaultKind::Limit);
            self.findings.push(finding);
            if is_too_large && self.findings.len() == 1 {
                break;
            }
        }
        Ok(())
    }

    /// Returns the finding after `run`, or `None` at the end of the data.
    fn find<R: Read>(
        &mut self,
        scanner: &mut Scanner<R>,
        run: &Run,
        bounds: &Bounds,
    ) -> io::Result<Option<Finding>> {
        let position = run.bytes.end;
        if let Some(frame) = scanner.load_valid(position)? {
            let (end, span) = (frame.end().unwrap_or(position), Some(scanner.span_of(&frame)));
            if scanner.window.is_stream() {
                let bytes = scanner.window.buffered(position).get(..(end - position) as usize);
                self.batches.push_back((position, bytes.unwrap_or_default().into()));
            }
            return Ok(Some(Finding::new(frame, end, span, None)));
        }
        let frame = Frame::read(&mut scanner.window, position)?;
        let has_bytes = scanner.window.reaches(position + 1)?;
        if !has_bytes || scanner.is_zero_tail(position)? {
            self.has_zeros_at_end = Some(has_bytes);
            return Ok(None);
        }
        let checks_order = scanner.options.check_order;
        let seen = bounds.next_offset.filter(|_| checks_order && bounds.is_numbered);
        let may_be_stray = checks_order && run.may_be_followed_by_stray(&frame, bounds);
        let seen = seen.map(|next| next.saturating_sub(1));
        scanner.examine(frame, seen, may_be_stray, bounds.next_base).map(Some)
    }

    /// Rejects the whole file if it is not a Kafka log, and returns whether it did.
    fn reject_foreign(
        &mut self,
        front: &[u8],
        bounds: &Bounds,
        evidence: &impl EvidenceSource,
    ) -> bool {
        if self.findings.first().is_none_or(|first| first.damage.is_none()) {
            return false;
        }
        let end = self.findings.last().map_or(0, |last| last.end);
        // An archive's header shifts every batch, so a batch at its indexed position proves a log.
        let is_in_place = |entry: &OffsetEntry| {
            let found =
                self.findings.binary_search_by_key(&entry.position(), |it| it.frame.position);
            found.is_ok_and(|index| self.findings[index].damage.is_none())
        };
        if evidence.index_entries(0..end).iter().any(is_in_place) {
            return false;
        }
        let is_indexed = evidence.end_evidence(0).has_index;
        let is_named = bounds.base_offset.is_some();
        let Some(message) = foreign::identify(front, &self.findings, is_named, is_indexed) else {
            return false;
        };
        *self = Self::default();
        self.decisions.push_back(Decision::Reject(Rejection::new(
            end,
            FaultKind::Foreign,
            message,
        )));
        true
    }

    fn decide_round(
        &mut self,
        checks_order: bool,
        bounds: &Bounds,
        evidence: &impl EvidenceSource,
        max_timestamp: i64,
    ) {
        if let Some((first, last)) = self.findings.first().zip(self.findings.last()) {
            let first_span = first.valid_span();
            let entries = evidence.index_entries(first.frame.position..last.end);
            let end_evidence =
                self.has_zeros_at_end.map(|_| evidence.end_evidence(first.frame.position));
            let known_end = end_evidence.and_then(|end_evidence| {
                let from_start = DataEnd { position: 0, floor: bounds.floor(), max_timestamp };
                Some(end_evidence.beyond(from_start)?.end_offset)
            });
            mark_indexed(&mut self.findings, &entries);
            let expected = Expected {
                offset_entries: entries,
                time_entries: evidence.time_entries(claimed_offsets(&self.findings)),
                final_end: end_evidence.and_then(|end_evidence| end_evidence.final_end(known_end)),
                ends_cleanly: self.has_zeros_at_end != Some(true),
            };
            // A reader that began in this segment has not seen the previous one.
            let is_below_name =
                first_span.zip(bounds.base_offset).is_some_and(|(it, base)| it.first < base);
            let asked = || {
                (is_below_name && bounds.next_offset.is_none()).then(|| evidence.previous_end())?
            };
            let bounds = &Bounds { previous_end: bounds.previous_end.or_else(asked), ..*bounds };
            let refuted = stray::refute(&self.findings, bounds, &expected);
            self.findings.iter_mut().zip(refuted).for_each(|(it, is)| it.is_refuted = is);
            let mut kept = match checks_order {
                true => order::choose(&self.findings, bounds, known_end, expected.final_end),
                false => self.findings.iter().map(|finding| finding.damage.is_none()).collect(),
            };
            if self.has_zeros_at_end.is_none() && self.error.is_none() {
                kept.truncate(decidable_len(&self.findings, &kept));
            }
            let decidable: Vec<_> = self.findings.drain(..kept.len()).collect();
            let end = match (bounds.next_base, end_evidence) {
                (Some(next), _) => HoleEnd::At(next),
                (None, Some(end_evidence)) => {
                    let last_kept = decidable.iter().zip(&kept).rfind(|(_, kept)| **kept);
                    let floor = last_kept.and_then(|(last, _)| last.span).map(Span::end);
                    end_of_log(floor.unwrap_or(bounds.floor()), known_end, &end_evidence)
                }
                (None, None) => HoleEnd::Unknown,
            };
            self.decisions.extend(decide(&decidable, &kept, bounds, end));
        }
        self.decisions
            .extend(self.has_zeros_at_end.take().map(|has_zeros| Decision::End { has_zeros }));
    }
}

/// Returns what is known about the end of a hole at the end of the log.
///
/// On a clean stop, a broker writes a snapshot at its end offset and closes its indexes. Any later
/// bytes are junk. If an index is open, the snapshot may be from before a restart.
fn end_of_log(floor: i64, known_end: Option<i64>, end_evidence: &EndEvidence) -> HoleEnd {
    match known_end.filter(|&end| end > floor) {
        Some(end) if end_evidence.final_end(known_end).is_some() => HoleEnd::At(end),
        Some(end) => HoleEnd::AtLeast(end),
        None if end_evidence.snapshot_offset == Some(floor)
            && end_evidence.time_entry.is_some() =>
        {
            HoleEnd::At(floor)
        }
        None => HoleEnd::Unknown,
    }
}

/// Returns the range from the lowest to the highest offset of the valid batches.
fn claimed_offsets(findings: &[Finding]) -> Range<i64> {
    let spans = || findings.iter().filter_map(Finding::valid_span);
    spans().map(|it| it.first).min().unwrap_or(0)..spans().map(Span::end).max().unwrap_or(0)
}

/// Marks the batches that an index entry confirms.
///
/// An entry normally has its batch's last offset. Old brokers write the first offset instead, and
/// followers write the last offset of all the batches in one fetch.
fn mark_indexed(findings: &mut [Finding], entries: &[OffsetEntry]) {
    let mut end = findings.len();
    for entry in entries.iter().rev() {
        let Ok(index) =
            findings[..end].binary_search_by_key(&entry.position(), |it| it.frame.position)
        else {
            continue;
        };
        let is_next = |a: &Finding, b: &Finding| {
            a.valid_span().zip(b.span).is_some_and(|(a, b)| a.end() == b.first)
        };
        let fetched = findings[index..end].chunk_by(is_next).next().unwrap_or_default();
        // An offset that was corrupted upwards could match by chance, but overlaps the next batch.
        let is_first = |span: Span| {
            let next = findings.get(index + 1).and_then(Finding::valid_span);
            span.first == entry.offset()
                && findings.len() > index + 1
                && next.is_none_or(|next| next.first >= span.end())
        };
        let is_named = |it: &Finding| it.frame.last_offset() == entry.offset();
        // In a follower's index, the entry could equally refer to a later batch with this offset.
        let mut later = findings[index + 1..end].iter().take_while(|it| it.damage.is_none());
        let has_rival = is_named(&findings[index]) && later.any(is_named);
        findings[index].is_indexed = !has_rival
            && (findings[index].span.is_some_and(is_first) || fetched.iter().any(is_named));
        end = index;
    }
}

/// Returns how many findings have enough bytes after them to be decided. Batches that continue such
/// a finding without a gap are included.
fn decidable_len(findings: &[Finding], kept: &[bool]) -> usize {
    let frontier = findings.last().map_or(0, |last| last.end);
    let is_decidable =
        |&index: &usize| kept[index] && findings[index].end + MIN_LOOK_AHEAD <= frontier;
    let last_decidable =
        (0..kept.len()).rfind(is_decidable).or_else(|| kept.iter().position(|&kept| kept));
    let Some(last_decidable) = last_decidable else { return kept.len() };
    let continues = |index: usize| {
        let spans = findings[index - 1].span.zip(findings[index].span);
        kept[index] && spans.is_some_and(|(before, span)| before.end() == span.first)
    };
    if (last_decidable + 1..kept.len()).all(continues) { kept.len() } else { last_decidable + 1 }
}

/// The latest run of valid batches in rising order.
struct Run {
    bytes: Range<u64>,
    offsets: Range<i64>,
    batches: usize,
    /// The number of valid batches before the run.
    earlier: usize,
    /// The size of the offset gap before the run's first batch.
    gap: i64,
    /// Where the order was last broken, or damage last ended.
    last_break: Option<u64>,
}

impl Run {
    fn new(start: u64, bounds: &Bounds) -> Self {
        let offsets = bounds.lowest()..bounds.lowest();
        Self { bytes: start..start, offsets, batches: 0, earlier: 0, gap: 0, last_break: None }
    }

    fn extend(&mut self, finding: &Finding, bounds: &Bounds) {
        let span = finding.valid_span();
        let continues = span.is_some_and(|span| {
            span.first == self.offsets.end || (span.first > self.offsets.end && bounds.admits(span))
        });
        if !continues {
            self.earlier += core::mem::take(&mut self.batches);
            self.last_break = Some(finding.end);
        }
        if self.batches == 0 {
            self.bytes.start = if span.is_some() { finding.frame.position } else { finding.end };
            self.offsets.start = span.map_or(self.offsets.end, |span| span.first);
            self.gap = self.offsets.start.saturating_sub(self.offsets.end);
        }
        self.batches += usize::from(span.is_some());
        self.offsets.end = span.map_or(self.offsets.end, Span::end);
        self.bytes.end = finding.end;
    }

    /// Whether the round can end: either the run outweighs all earlier batches and is too long to
    /// be a stray, or the round has reached its limits.
    fn is_enough(&self, start: u64, findings: usize) -> bool {
        let size = self.bytes.end - self.bytes.start;
        let has_covered_gap = self.offsets.end.saturating_sub(self.offsets.start) >= self.gap;
        let is_settled = size >= SETTLING_RUN
            && self.batches > self.earlier.max(2)
            && (has_covered_gap || size >= MAX_LOOK_AHEAD);
        let is_full = self.bytes.end - start >= MAX_BYTES && self.earlier + self.batches > 2;
        is_settled || is_full || findings >= MAX_FINDINGS
    }

    /// Whether the header after the run may be part of a stray page. Such a page begins at a sector
    /// boundary, or breaks a batch or the offset order where it begins.
    fn may_be_followed_by_stray(&self, frame: &Frame, bounds: &Bounds) -> bool {
        let span = Span::claimed_by(frame);
        self.last_break.is_some_and(|last_break| frame.position - last_break < PAGE_SIZE)
            || (span.is_valid() && !bounds.admits(span) && bounds.is_numbered)
            || (self.gap != 0
                && self.bytes.start.is_multiple_of(PAGE_SIZE)
                && frame.position - self.bytes.start < PAGE_SIZE
                && bounds.base_offset.is_some())
            || (span.first > self.offsets.end
                && frame.position.is_multiple_of(SECTOR_SIZE as u64)
                && bounds.next_offset.or(bounds.base_offset).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::super::finding::fixtures::findings;
    use super::*;

    #[test]
    fn an_entry_confirms_its_batch_in_the_style_of_any_broker() {
        let confirms = |offset| {
            let mut log = findings("10-12 13-15 30");
            mark_indexed(&mut log, &[OffsetEntry::new(offset, 100)]);
            log[0].is_indexed
        };
        assert_eq!([10, 12, 15].map(confirms), [true; 3]);
        assert_eq!([9, 11, 30].map(confirms), [false; 3]);
    }

    #[test]
    fn an_entry_does_not_confirm_a_batch_that_is_raised_to_a_later_ones_offset() {
        let mut log = findings("12 11 12");
        mark_indexed(&mut log, &[OffsetEntry::new(12, 100)]);
        assert!(!log[0].is_indexed);
    }
}
