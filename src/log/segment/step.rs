//! Advances a reader by one step: to the next batch, to damage, or to the end.
//!
//! A valid batch that continues the offsets is accepted at once. A gap gets a cheap check. Anything
//! else starts a survey, and the following steps apply its decisions.

use alloc::format;
use std::io::{self, Read};

use super::reader::Reader;
use crate::Batch;
use crate::log::fault::{FaultKind, LostOffsets};
use crate::log::recover::tail::{self, DataEnd, ReachedOffset, SegmentEnd};
use crate::log::recover::{Decision, EvidenceSource, Frame, Rejection, Span};
use crate::log::store::WriteWait;

impl<R: Read> Reader<R> {
    /// Accepts one batch. Returns `false` if the reader is at a fault or at the end.
    #[inline]
    pub(super) fn step(&mut self) -> io::Result<bool> {
        self.step_at_once()?.map_or_else(|| self.step_with_survey(), Ok)
    }

    /// Like [`step`](Self::step), but returns `None` if the step needs a survey.
    #[inline]
    pub(super) fn step_at_once(&mut self) -> io::Result<Option<bool>> {
        if self.progress.pending_fault.is_none()
            && self.progress.survey.is_idle()
            && let Some(frame) = self.scanner.load_valid(self.progress.position)?
            && let span = self.scanner.span_of(&frame)
            && self.is_accepted_at_once(&frame, span)?
        {
            self.progress.piped = None;
            return Ok(Some(self.accept(frame, span)));
        }
        Ok(None)
    }

    #[inline]
    fn is_accepted_at_once(&mut self, frame: &Frame, span: Span) -> io::Result<bool> {
        let (window, options) = (&mut self.scanner.window, &self.scanner.options);
        let bounds = &self.progress.bounds;
        if !options.check_order {
            return Ok(true);
        }
        if !span.is_valid() || span.last != frame.last_offset() {
            return Ok(false);
        }
        // A stray page that begins within the header may have supplied the rest of another batch.
        let mut is_continued = || {
            let Some(end) = frame.end() else { return io::Result::Ok(false) };
            // For a file, the answer must not depend on where the buffer happens to end.
            let next =
                if window.is_stream() { window.buffered(end) } else { window.peek(end, 8)? };
            Ok(next.starts_with(&span.end().to_be_bytes()))
        };
        if Some(span.first) == bounds.next_offset.or(bounds.base_offset)
            && bounds.next_base.is_none_or(|next| span.last < next)
            && (frame.bytes_before_page().is_none() || is_continued()?)
        {
            return Ok(true);
        }
        let may_block = !(options.follow && window.is_stream());
        self.progress.gaps.confirms(window, (frame, span), bounds, may_block)
    }

    /// Accepts a batch of the log. Returns `false` if a gap before it must be reported first.
    #[inline]
    fn accept(&mut self, frame: Frame, span: Span) -> bool {
        let floor = self.progress.bounds.floor();
        if span.first > floor && self.is_metadata() {
            self.report_gap(floor, span.first);
            return false;
        }
        let progress = &mut self.progress;
        progress.position = frame.end().unwrap_or(progress.position);
        progress.max_timestamp = progress.max_timestamp.max(Some(frame.max_timestamp()));
        progress.bounds.next_offset = Some(span.end());
        progress.bounds.passed_offset = Some(span.end());
        progress.bounds.is_numbered |= !frame.is_unnumbered();
        progress.current = Some((frame, floor));
        true
    }

    fn is_metadata(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.segment.context.is_metadata())
    }

    #[cold]
    fn report_gap(&mut self, floor: i64, next: i64) {
        let message = format!("the metadata log skips to offset {next}, but it must have no gaps");
        let rejection = Rejection::new(self.progress.position, FaultKind::MissingRecords, message);
        let (lost, next_offset) = (LostOffsets::new(floor, Some(next - 1)), Some(next));
        self.progress.pending_fault = Some(Rejection { lost, next_offset, ..rejection }.into());
    }

    #[inline(never)]
    fn step_with_survey(&mut self) -> io::Result<bool> {
        let position = self.progress.position;
        if let Some(pending_fault) = self.progress.pending_fault.take() {
            if !self.is_now_valid(&pending_fault)? {
                self.progress.pending_fault = Some(pending_fault);
                return Ok(false);
            }
            self.discard_read_ahead();
        }
        let mut write_wait = WriteWait::new();
        loop {
            let rejection = match self.next_decision()? {
                Decision::Keep(frame) => {
                    if let Some(span) = self.reload(&frame)? {
                        let is_accepted = self.accept(frame, span);
                        if !is_accepted {
                            self.progress.survey.put_back(Decision::Keep(frame));
                        }
                        return Ok(is_accepted);
                    }
                    self.discard_read_ahead();
                    continue;
                }
                Decision::Reject(rejection) => rejection,
                Decision::End { has_zeros } => match self.check_end(has_zeros) {
                    Some(rejection) => rejection,
                    None => return Ok(self.stay_at_end(has_zeros)),
                },
            };
            let is_file = !self.scanner.window.is_stream();
            if rejection.may_be_unfinished && is_file && self.scanner.options.follow {
                return Ok(self.stay_at_end(false));
            }
            let is_at_end = rejection.end == position;
            let may_be_changing = rejection.may_be_unfinished || is_at_end;
            if self.is_now_valid(&rejection)? || (may_be_changing && self.wait(&mut write_wait)) {
                self.discard_read_ahead();
                continue;
            }
            self.progress.is_end_checked |= is_at_end;
            self.progress.pending_fault = Some(rejection.into());
            return Ok(false);
        }
    }

    fn next_decision(&mut self) -> io::Result<Decision> {
        let position = self.progress.position;
        if self.progress.survey.is_idle() && self.is_out_of_bytes()? {
            return Ok(Decision::End { has_zeros: false });
        }
        let (max_timestamp, progress) = (self.progress.max_timestamp(), &mut self.progress);
        progress.survey.next(
            &mut self.scanner,
            position,
            &progress.bounds,
            &self.open,
            max_timestamp,
        )
    }

    /// Whether no bytes are left, or only an incomplete batch in a pipe that is being followed.
    fn is_out_of_bytes(&mut self) -> io::Result<bool> {
        let (window, options) = (&mut self.scanner.window, &self.scanner.options);
        let position = self.progress.position;
        let front = window.load(position, Frame::SIZE)?;
        let (len, size) = (front.len(), Frame::claimed_size(front));
        if len == 0 || !(options.follow && window.is_stream()) {
            return Ok(len == 0);
        }
        match size.filter(|&size| size <= options.max_batch_size as u64) {
            Some(size) => Ok(!window.reaches(position + size)?),
            None => Ok(len < Frame::SIZE),
        }
    }

    /// Reloads a batch that a survey has read past. Returns `None` if the file has changed since.
    fn reload(&mut self, frame: &Frame) -> io::Result<Option<Span>> {
        self.progress.piped = self.progress.survey.take_batch(frame.position);
        if let Some(bytes) = &self.progress.piped {
            let batch = Batch::parse_without_crc_check(bytes).ok();
            return Ok(batch.map(|batch| Span::of(&batch, &mut self.decompressor)));
        }
        let now = self.scanner.load_valid(frame.position)?;
        Ok(now.filter(|now| now.is_same_batch(frame)).map(|now| self.scanner.span_of(&now)))
    }

    /// Returns a fault if records are missing from the end of the segment. This is checked once.
    fn check_end(&mut self, has_zeros: bool) -> Option<Rejection> {
        let (progress, is_metadata) = (&self.progress, self.is_metadata());
        let open = self.open.as_ref().filter(|_| !progress.is_end_checked)?;
        let (position, floor) = (progress.position, progress.bounds.floor());
        let data = DataEnd { position, floor, max_timestamp: progress.max_timestamp() };
        let next_base = open.next_base;
        let mut reached = None;
        if let Some(end_offset) = open.segment.remote().and_then(|remote| remote.end) {
            // Kafka does not tier a compacted topic, so an object has no gap at its end.
            reached =
                (floor < end_offset).then_some(ReachedOffset { end_offset, name: "its manifest" });
        } else if next_base.is_none_or(|next| floor < next) {
            let mut end_evidence = self.open.end_evidence(position);
            if end_evidence.snapshot_offset > Some(floor) && open.segment.is_snapshot_outdated() {
                end_evidence.snapshot_offset = None;
            }
            reached = end_evidence.beyond(data);
        }
        tail::check_end(&SegmentEnd { data, has_zeros, next_base, reached, is_metadata })
            .or_else(|| {
                self.progress.is_end_checked = true;
                None
            })
            .inspect(|_| self.progress.zero_tail = None)
    }

    /// Stays at the end of the data, which the next step will reread. Always returns `false`.
    fn stay_at_end(&mut self, has_zeros: bool) -> bool {
        let is_preallocated = has_zeros && self.progress.bounds.next_base.is_none();
        if has_zeros || !self.scanner.window.is_stream() {
            self.progress.zero_tail = is_preallocated.then_some(self.progress.position);
        }
        self.discard_read_ahead();
        false
    }

    /// Whether rejected bytes now form a valid batch, because a broker was still writing them.
    fn is_now_valid(&mut self, rejection: &Rejection) -> io::Result<bool> {
        let was_valid = rejection.kind == FaultKind::OffsetOrder
            || (rejection.kind == FaultKind::MissingRecords
                && self.is_metadata()
                && rejection.next_offset.is_some());
        Ok(!was_valid && self.scanner.has_become_valid(self.progress.position)?)
    }

    /// Pauses if a broker seems to be writing to the file right now, and returns whether it did.
    fn wait(&self, write_wait: &mut WriteWait) -> bool {
        let segment = self.open.as_ref().map(|open| &open.segment).filter(|it| !it.is_closed());
        segment.is_some_and(|segment| write_wait.wait_for(segment.store(), segment.path()))
    }

    /// Drops everything that was read ahead, since a broker may have written over it.
    fn discard_read_ahead(&mut self) {
        if !self.scanner.window.is_stream() {
            self.scanner.forget();
            (self.progress.gaps, self.progress.survey) = Default::default();
        }
    }
}
