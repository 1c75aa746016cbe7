//! Determines what is at one position of a file: a valid batch, damage or zeros.

use std::io::{self, Read};

use super::diagnosis::{Header, SIZE_THROUGH_MAGIC, Symptoms, diagnose};
use super::extent::Extent;
use super::finding::{Finding, Span};
use super::frame::Frame;
use super::search::{MAX_TRAILING_ZEROS, SearchCache};
use crate::log::options::ReadOptions;
use crate::log::store::Window;
use crate::{Batch, Decompressor};

/// A batch above this size is loaded only after its checksum is verified. Otherwise a corrupt
/// length field would decide how much memory is used.
const LARGEST_UNCHECKED_LOAD: u64 = 4 << 20;
/// How many zeros a following reader checks. It polls often, and there may be a gigabyte of them.
const ZEROS_WHEN_FOLLOWING: u64 = 256 << 10;

/// The bytes of a file, with the state needed to check them in linear time despite any damage.
#[derive(Debug)]
pub(crate) struct Scanner<R> {
    pub(crate) window: Window<R>,
    pub(crate) options: ReadOptions,
    cache: SearchCache,
    /// The furthest claimed end of an invalid batch. Before it, checksums are computed by `cache`.
    suspect_until: u64,
    /// Decompresses legacy wrappers, whose first offset is in the payload.
    wrappers: Decompressor,
}

impl<R: Read> Scanner<R> {
    pub(crate) fn new(mut window: Window<R>, options: ReadOptions) -> Self {
        let cache = SearchCache::new(options.max_batch_size as u64);
        window.set_buffer_limit(cache.max_buffered());
        Self { window, options, cache, suspect_until: 0, wrappers: options.decompressor() }
    }

    /// Drops everything that was read ahead, since a broker may have written over it.
    pub(crate) fn forget(&mut self) {
        self.window.forget();
        self.cache.forget();
    }

    /// Loads the batch at `position`, if it is complete, valid and within the size limit.
    #[inline]
    pub(crate) fn load_valid(&mut self, position: u64) -> io::Result<Option<Frame>> {
        self.window.release(position);
        let frame = Frame::new(position, self.window.load(position, Frame::SIZE)?);
        let Some(end) = frame.end() else { return Ok(None) };
        let size = end - position;
        if size > self.options.max_batch_size as u64 {
            return Ok(None);
        }
        if (size > LARGEST_UNCHECKED_LOAD || position < self.suspect_until)
            && !self.cache.is_valid(&mut self.window, frame)?
        {
            return Ok(None);
        }
        let bytes = self.window.load(position, size as usize)?;
        if Batch::parse(bytes).is_err() {
            self.suspect_until = self.suspect_until.max(end);
            return Ok(None);
        }
        // A broker may have been writing the header when it was first read.
        Ok(Some(Frame::new(position, bytes)))
    }

    /// Rereads invalid bytes, which a broker may have been writing, and checks if they are now
    /// valid.
    pub(crate) fn has_become_valid(&mut self, position: u64) -> io::Result<bool> {
        if self.window.is_stream() || !self.cache.try_spend_steps(64, position) {
            return Ok(false);
        }
        self.window.forget();
        let Some(end) = Frame::read(&mut self.window, position)?.end() else { return Ok(false) };
        let size = end - position;
        Ok(size <= LARGEST_UNCHECKED_LOAD.min(self.options.max_batch_size as u64)
            && self.cache.try_spend_steps(size / 64, position)
            && Batch::parse(self.window.load(position, size as usize)?).is_ok())
    }

    /// Returns the offsets of the batch that was just [loaded](Self::load_valid).
    pub(crate) fn span_of(&mut self, frame: &Frame) -> Span {
        let wrapper = Batch::parse_without_crc_check(self.window.buffered(frame.position));
        match wrapper {
            Ok(wrapper) if frame.first_offset().is_none() => Span::of(&wrapper, &mut self.wrappers),
            _ => Span::claimed_by(frame),
        }
    }

    /// Whether only zeros follow `position`.
    pub(super) fn is_zero_tail(&mut self, position: u64) -> io::Result<bool> {
        let frame = Frame::read(&mut self.window, position)?;
        let enough = if self.options.follow { ZEROS_WHEN_FOLLOWING } else { u64::MAX };
        self.cache.at(&mut self.window, frame).is_zero_tail(enough)
    }

    /// Examines the damage that begins with `frame`. Only a batch that ends above `seen_offset` can
    /// end the damage.
    pub(super) fn examine(
        &mut self,
        frame: Frame,
        seen_offset: Option<i64>,
        may_be_stray: bool,
        next_base: Option<i64>,
    ) -> io::Result<Finding> {
        let (start, claimed) = (frame.position, frame.end());
        let is_plausible = frame.is_plausible(&mut self.window)?;
        let max_buffered = start + self.cache.max_buffered();
        let is_stream = self.window.is_stream();
        let mut search = self.cache.at(&mut self.window, frame);
        (search.may_be_stray, search.next_base) = (may_be_stray, next_base);
        let extent = search.extent(seen_offset)?;
        let (Extent::Proven { end, .. } | Extent::Until(end) | Extent::ToEnd(end)) = extent;
        let is_cut_by_zeros = !frame.is_zeros() && {
            let written = claimed.filter(|_| is_plausible).map(|end| end - MAX_TRAILING_ZEROS - 1);
            search.only_zeros_from(written.unwrap_or(start + SIZE_THROUGH_MAGIC - 1))?
        };
        let runs_into_zeros = match claimed.filter(|_| !is_stream) {
            Some(end) => search.window.reaches(end + 1)? && search.only_zeros_from(end - 1)?,
            None => false,
        };
        let exceeds_pipe_buffer =
            is_stream && is_plausible && claimed > Some(max_buffered) && end >= max_buffered;
        let diagnosis = diagnose(&Symptoms {
            frame,
            extent,
            is_plausible,
            is_cut_by_zeros,
            runs_into_zeros,
            exceeds_pipe_buffer,
            max_batch_size: self.options.max_batch_size,
        });
        let (frame, has_header) = match diagnosis.header {
            Header::Proven(magic) => (frame.with_magic(magic), true),
            Header::Whole => (frame, true),
            Header::Front => (frame, is_plausible && end - start >= SIZE_THROUGH_MAGIC),
        };
        let span = has_header.then(|| Span::claimed_by(&frame));
        Ok(Finding::new(frame, diagnosis.end, span, Some(diagnosis)))
    }
}
