//! Reads one file of batches.

use alloc::boxed::Box;
use alloc::vec::Vec;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use super::entry::Entry;
use super::evidence::OpenSegment;
use super::file::Segment;
use crate::log::error::{Error, IoContext};
use crate::log::fault::{Fault, FaultKind};
use crate::log::options::ReadOptions;
use crate::log::recover::{Bounds, Frame, GapCheck, Rejection, Scanner, Survey};
use crate::log::store::{FileKind, Window, local};
use crate::{Batch, Decompressor, NO_TIMESTAMP};

/// Reads the batches of one segment, or of any file or pipe that contains consecutive batches.
///
/// Every batch that it returns has a valid checksum. It reuses one buffer for all batches.
///
/// ```
/// use kafka_records::log::{ReadOptions, Reader};
///
/// let path = "testdata/corpus/damaged/flipped-bit/00000000000000000000.log";
/// let mut reader = Reader::open(path, ReadOptions::new())?;
/// let (mut valid, mut damaged) = (0, 0);
/// loop {
///     match reader.next_batch() {
///         Ok(Some(_entry)) => valid += 1,
///         Ok(None) => break,
///         Err(error) if error.is_damage() => {
///             eprintln!("{error}");
///             damaged += 1;
///             reader.skip_damage();
///         }
///         Err(error) => return Err(error),
///     }
/// }
/// assert!(valid > 1 && damaged == 1);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Debug)]
pub struct Reader<R = File> {
    pub(super) scanner: Scanner<R>,
    pub(super) path: PathBuf,
    pub(super) open: Option<OpenSegment>,
    pub(super) progress: Progress,
    /// Batches, records and damage entirely below this offset are skipped.
    pub(super) from: i64,
    /// Records are skipped until one at or after this time is found.
    pub(super) time: Option<i64>,
    pub(super) is_seek_pending: bool,
    pub(super) decompressor: Decompressor,
}

/// The state that a reader has built up on the way to its position. A seek resets it.
#[derive(Debug, Default)]
pub(super) struct Progress {
    /// Where the next batch starts.
    pub(super) position: u64,
    pub(super) bounds: Bounds,
    pub(super) max_timestamp: Option<i64>,
    /// The last accepted batch, and the lowest offset that it could contain.
    pub(super) current: Option<(Frame, i64)>,
    /// The current batch's bytes, if they came from a pipe that has been read beyond them.
    pub(super) piped: Option<Vec<u8>>,
    /// Whether an error was returned instead of the current batch, so that it must be retried.
    pub(super) must_retry_current: bool,
    pub(super) pending_fault: Option<Box<Rejection>>,
    pub(super) gaps: GapCheck,
    pub(super) survey: Survey,
    pub(super) zero_tail: Option<u64>,
    pub(super) is_end_checked: bool,
    /// Whether the reader has met a batch or damage beyond the end offset.
    pub(super) is_beyond_end_offset: bool,
    pub(super) is_foreign: bool,
}

impl Progress {
    pub(super) fn max_timestamp(&self) -> i64 {
        self.max_timestamp.unwrap_or(NO_TIMESTAMP)
    }
}

impl Reader {
    /// Opens a file of any name, or a named pipe.
    ///
    /// If the file has a segment's name, that name is checked against the offsets. The indexes
    /// beside the file are then used to seek and to detect missing records.
    pub fn open(path: impl AsRef<Path>, options: ReadOptions) -> Result<Self, Error> {
        Segment::lone(local(), path.as_ref())?.reader(options)
    }
}

impl Segment {
    /// Opens the `.log` file at its first batch.
    pub fn reader(&self, options: ReadOptions) -> Result<Reader, Error> {
        let (store, path) = (self.store(), self.path());
        let file =
            if self.is_alone() { store.open(path).in_file(path) } else { store.open_file(path) }?;
        let (info, next_base) = (file.info().in_file(path)?, self.next_base());
        if self.swap_identity.is_some() && self.swap_identity != info.identity {
            return Err(io::Error::from(io::ErrorKind::NotFound)).in_file(path);
        }
        let is_pipe = info.kind == FileKind::Pipe;
        let open = OpenSegment {
            segment: self.clone(),
            identity: info.identity,
            next_base,
            has_seen_damage: false,
        };
        let (base_offset, in_partition) = (self.base_offset(), !self.is_alone());
        let bounds = Bounds { base_offset, in_partition, next_base, ..Bounds::default() };
        let window = Window::stored(file, is_pipe);
        Ok(Reader::over(window, options, (!is_pipe).then_some(open), bounds).named(path))
    }
}

impl<R: Read + Seek> Reader<R> {
    /// Creates a reader that reads `source` from its start.
    pub fn new(source: R, options: ReadOptions) -> Self {
        Self::over(Window::seekable(source), options, None, Bounds::default())
    }
}

impl<R: Read> Reader<R> {
    /// Creates a reader for a source that cannot seek, such as standard input.
    ///
    /// It finds the same batches and damage as a reader of a file. But it must buffer what it reads
    /// ahead, so damage can take as much memory as the largest batch allowed. It reads ahead to
    /// check a gap in the offsets, unless [`follow`](ReadOptions::follow) is set.
    ///
    /// ```
    /// use kafka_records::log::{ReadOptions, Reader};
    ///
    /// let bytes = std::fs::read("testdata/corpus/partitions/orders-0/00000000000000000208.log")?;
    /// let mut reader = Reader::from_stream(&bytes[..], ReadOptions::new()).named("download");
    /// assert_eq!(reader.next_batch()?.unwrap().batch().base_offset(), Some(208));
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn from_stream(source: R, options: ReadOptions) -> Self {
        Self::over(Window::stream(source), options, None, Bounds::default())
    }

    fn over(
        window: Window<R>,
        options: ReadOptions,
        open: Option<OpenSegment>,
        bounds: Bounds,
    ) -> Self {
        Self {
            scanner: Scanner::new(window, options),
            path: PathBuf::new(),
            is_seek_pending: open.is_some() && options.log_start_offset > bounds.lowest(),
            open,
            progress: Progress { bounds, ..Progress::default() },
            from: options.log_start_offset,
            time: None,
            decompressor: options.decompressor(),
        }
    }

    /// Sets the path that entries and errors report.
    #[must_use]
    pub fn named(self, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Changes [`ReadOptions::follow`]. Turn it off once the writer has stopped, to learn whether
    /// the writer left an incomplete batch.
    pub fn set_follow(&mut self, follow: bool) {
        self.scanner.options.follow = follow;
    }

    /// Returns the next batch, or `None` at the end of the file or at its preallocated zeros.
    ///
    /// After an error, the reader does not advance until you call
    /// [`skip_damage`](Self::skip_damage).
    #[inline]
    pub fn next_batch(&mut self) -> Result<Option<Entry<'_>>, Error> {
        if !self.advance()? {
            return Ok(None);
        }
        if self.scanner.options.read_committed {
            self.refuse_transactional()?;
        }
        self.entry()
    }

    fn refuse_transactional(&mut self) -> Result<(), Error> {
        let Some(entry) = self.entry()?.filter(|entry| entry.batch().is_transactional()) else {
            return Ok(());
        };
        let reason = "one file cannot tell how this transaction ends; read its partition instead";
        let fault = Fault::new(FaultKind::Refused, &self.path, reason).at(entry.position());
        self.progress.must_retry_current = true;
        Err(fault.into())
    }

    /// Skips the bytes that the last call to [`next_batch`](Self::next_batch) failed on. This also
    /// skips a batch above the size limit.
    ///
    /// It does nothing after an I/O error. It is not needed after an error in a batch's records,
    /// since the reader is already past that batch.
    pub fn skip_damage(&mut self) {
        let progress = &mut self.progress;
        progress.must_retry_current = false;
        let Some(pending_fault) = progress.pending_fault.take() else { return };
        let lost_end = pending_fault.lost.and_then(|lost| lost.known_end());
        progress.bounds.passed_offset = progress.bounds.passed_offset.max(lost_end);
        progress.position = pending_fault.end;
        progress.is_foreign |= pending_fault.kind == FaultKind::Foreign;
        if let Some(open) = &mut self.open {
            open.has_seen_damage = true;
        }
    }

    /// Returns the byte position of the next batch.
    pub fn position(&self) -> u64 {
        self.progress.position
    }

    /// Returns the position of the preallocated zeros, if any, once `next_batch` has returned
    /// `None`.
    pub fn zero_tail(&self) -> Option<u64> {
        self.progress.zero_tail
    }

    /// Returns the batch that `advance` moved to.
    #[inline]
    pub(crate) fn entry(&self) -> Result<Option<Entry<'_>>, Error> {
        let Some((Frame { position, .. }, floor)) = self.progress.current else { return Ok(None) };
        let bytes =
            self.progress.piped.as_deref().unwrap_or(self.scanner.window.buffered(position));
        let batch = Batch::parse_again(bytes, position);
        let batch = batch.map_err(|error| Error::from(error).in_file(&self.path))?;
        Ok(Some(Entry::new(batch, &self.path, floor, self.from, self.scanner.options.end_offset)))
    }

    /// Moves to the next batch at or after the seek target. Returns `false` at the end.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<bool, Error> {
        if self.is_seek_pending {
            self.perform_seek()?;
        }
        loop {
            if !core::mem::take(&mut self.progress.must_retry_current)
                && !self.step_within_range()?
            {
                return Ok(false);
            }
            if self.progress.bounds.next_offset > Some(self.from)
                && (self.time.is_none() || self.has_reached_time()?)
            {
                return Ok(true);
            }
        }
    }

    /// Moves to the next batch below the end offset, skipping damage outside the requested offsets.
    #[inline]
    fn step_within_range(&mut self) -> Result<bool, Error> {
        while !self.progress.is_foreign && !self.has_reached_end_offset() {
            if self.step().in_file(&self.path)? {
                let first = self.progress.current.and_then(|(frame, _)| frame.first_offset());
                self.progress.is_beyond_end_offset = first >= Some(self.scanner.options.end_offset);
                return Ok(!self.progress.is_beyond_end_offset);
            }
            let Some(pending_fault) = &self.progress.pending_fault else { return Ok(false) };
            let exact_end = pending_fault
                .lost
                .filter(|_| pending_fault.is_one_batch)
                .and_then(|lost| lost.end());
            let is_behind =
                exact_end.or(pending_fault.next_offset).is_some_and(|end| end <= self.from);
            let is_beyond =
                pending_fault.lost.is_some_and(|it| it.first() >= self.scanner.options.end_offset);
            if !is_behind && !is_beyond {
                return Err(self.fault_of(pending_fault).into());
            }
            self.skip_damage();
            self.progress.is_beyond_end_offset |= is_beyond;
        }
        Ok(false)
    }

    #[cold]
    fn fault_of(&self, rejection: &Rejection) -> Fault {
        let mut fault = Fault::new(rejection.kind, &self.path, &rejection.message);
        if let Some(remote) = self.open.as_ref().and_then(|open| open.segment.remote())
            && let Some(cause) =
                remote.store.explain_damage(&self.path, self.progress.position..rejection.end)
        {
            fault = fault.with_remark(cause);
        }
        let fault = fault.spanning(self.progress.position, rejection.end);
        fault.with_lost_offsets(rejection.lost).of_one_batch(rejection.is_one_batch)
    }

    /// Whether every offset below the end offset has been read or skipped.
    #[inline]
    pub(crate) fn has_reached_end_offset(&self) -> bool {
        let end = self.scanner.options.end_offset;
        self.progress.is_beyond_end_offset || (end < i64::MAX && self.passed_offset() >= Some(end))
    }

    /// Returns the offset after everything that was read or skipped.
    pub(crate) fn passed_offset(&self) -> Option<i64> {
        self.progress.bounds.passed_offset
    }

    /// Returns the next segment's base offset, as it was when this segment was opened.
    pub(crate) fn next_base(&self) -> Option<i64> {
        self.progress.bounds.next_base
    }

    /// Whether the path still refers to the open file.
    pub(crate) fn is_in_place(&self) -> bool {
        self.open.as_ref().is_none_or(OpenSegment::is_in_place)
    }

    /// Whether the last batch that was read is still in the file, and was not truncated away.
    pub(crate) fn is_current_batch_in_file(&mut self) -> Result<bool, Error> {
        let window = &mut self.scanner.window;
        let is_passed = !self.progress.must_retry_current && !window.is_stream();
        let Some((frame, _)) = self.progress.current.filter(|_| is_passed) else { return Ok(true) };
        window.forget();
        Ok(Frame::read(window, frame.position).in_file(&self.path)?.is_same_batch(&frame))
    }

    /// Closes the file and frees the buffers, if the file can be reopened. Returns whether it did.
    pub(crate) fn close_file(&mut self) -> bool {
        let can_reopen = self.open.is_some() && !self.progress.must_retry_current;
        if can_reopen {
            self.scanner.window.close();
            self.decompressor = self.scanner.options.decompressor();
        }
        can_reopen
    }

    /// Undoes [`close_file`](Self::close_file). Returns `false` if the file was removed or
    /// replaced.
    pub(crate) fn reopen_file(&mut self) -> Result<bool, Error> {
        let Some(open) = self.open.as_ref().filter(|open| open.is_in_place()) else {
            return Ok(false);
        };
        let file = match open.segment.store().open_file(open.segment.path()) {
            Err(error) if error.is_missing() => return Ok(false),
            opened => opened?,
        };
        let is_same = file.info().in_file(&self.path)?.identity == open.identity;
        if is_same {
            self.scanner.window.reopen(file);
        }
        Ok(is_same)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn options(&self) -> ReadOptions {
        self.scanner.options
    }
}
