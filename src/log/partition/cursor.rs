//! Moves through the segments of a partition that a broker may be changing.

use alloc::format;

use super::open::Partition;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::options::ReadOptions;
use crate::log::segment::{BatchRun, Entry, Part, Reader, Segment};
use crate::log::store::Watch;

/// How many times in a row to try opening a segment that the cleaner keeps renaming.
const OPENING_ATTEMPTS: usize = 16;

/// Iterates over a partition's batches, with at most one file open.
#[derive(Debug)]
pub(crate) struct Cursor {
    partition: Partition,
    options: ReadOptions,
    /// The index of the segment that `reader` is in, or that is opened next.
    index: usize,
    /// The index of the first missing segment that has not been passed.
    missing_index: usize,
    reader: Option<Reader>,
    /// Offsets below this are not wanted, or were delivered before the segments changed.
    from: i64,
    /// Records are skipped until one has at least this timestamp.
    time: Option<i64>,
    /// The offset after everything that earlier readers passed.
    passed: Option<i64>,
    obstacle: Option<Obstacle>,
    is_finished: bool,
    /// Whether the last call reached the end of a followed log.
    is_idle: bool,
    is_file_closed: bool,
    files_opened: u64,
    /// The first watches the directory, to decide when to list it again. The others watch the
    /// directory and the last segment, to decide when to reopen a closed file.
    watches: [Watch; 3],
}

/// The cause of the last error, unless that was damage within the open segment.
#[derive(Debug)]
enum Obstacle {
    Overlap(Fault),
    MissingSegment,
    UnreadableSegment,
}

impl Cursor {
    pub(crate) fn new(partition: Partition, mut options: ReadOptions) -> Self {
        options.follow &= !partition.is_remote_only();
        if !options.follow {
            options.end_offset = options.end_offset.min(partition.limit);
        }
        let mut cursor = Self {
            partition,
            options,
            index: 0,
            missing_index: 0,
            reader: None,
            from: i64::MIN,
            time: None,
            passed: None,
            obstacle: None,
            is_finished: false,
            is_idle: false,
            is_file_closed: false,
            files_opened: 0,
            watches: Default::default(),
        };
        cursor.seek(i64::MIN, None);
        cursor
    }

    pub(crate) fn partition(&self) -> &Partition {
        &self.partition
    }

    /// Returns the segment of the last batch or error.
    pub(crate) fn segment(&self) -> Option<&Segment> {
        match self.obstacle {
            Some(Obstacle::MissingSegment) => {
                Some(&self.partition.missing().get(self.missing_index)?.segment)
            }
            _ => self.partition.segments().get(self.index),
        }
    }

    pub(crate) fn seek(&mut self, offset: i64, time: Option<i64>) {
        (self.from, self.time) = (offset.max(self.options.log_start_offset), time);
        (self.passed, self.reader, self.obstacle) = (None, None, None);
        (self.is_finished, self.is_idle, self.is_file_closed) = (false, false, false);
        let starting_before = self.partition.segments().partition_point(|s| s.base() <= self.from);
        self.index = starting_before.saturating_sub(1);
        self.missing_index = self.partition.missing().partition_point(|it| it.end <= self.from);
    }

    /// Closes the file, so that the next call looks up the batch at `first_offset` again.
    pub(super) fn go_back_to(&mut self, first_offset: i64) {
        self.leave_segment();
        self.seek(self.from.max(first_offset), None);
    }

    #[inline]
    pub(crate) fn entry(&self) -> Result<Option<Entry<'_>>, Error> {
        self.reader.as_ref().map_or(Ok(None), Reader::entry)
    }

    pub(super) fn zero_tail(&self) -> Option<u64> {
        self.reader.as_ref()?.zero_tail()
    }

    pub(super) fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub(super) fn finish(&mut self) {
        (self.is_finished, self.reader, self.obstacle) = (true, None, None);
    }

    pub(super) fn files_opened(&self) -> u64 {
        self.files_opened
    }

    /// Returns whether the open file has not been replaced or removed.
    pub(super) fn is_in_place(&self) -> bool {
        self.reader.as_ref().is_none_or(Reader::is_in_place)
    }

    pub(super) fn close_file(&mut self) {
        self.is_file_closed |= self.reader.as_mut().is_some_and(Reader::close_file);
    }

    pub(crate) fn skip_damage(&mut self) {
        match self.obstacle.take() {
            Some(Obstacle::MissingSegment) => {
                let missing = self.partition.missing().get(self.missing_index);
                self.passed = self.passed.max(missing.map(|missing| missing.end));
                self.missing_index += 1;
            }
            Some(Obstacle::Overlap(_)) => {}
            Some(Obstacle::UnreadableSegment) => self.obstacle = Some(Obstacle::UnreadableSegment),
            None => self.reader.iter_mut().for_each(Reader::skip_damage),
        }
    }

    /// Skips the cause of the last error, even if that is a whole unreadable segment.
    pub(crate) fn skip_unreadable(&mut self) {
        if self.obstacle.take_if(|it| matches!(it, Obstacle::UnreadableSegment)).is_none() {
            return self.skip_damage();
        }
        self.leave_segment();
        self.index += 1;
        match self.partition.segments().get(self.index) {
            Some(next) => self.passed = self.passed.max(Some(next.base())),
            None => self.finish(),
        }
    }

    /// Returns the offsets that [`skip_unreadable`](Self::skip_unreadable) would skip after
    /// `fault`.
    pub(crate) fn offsets_to_skip(&self, fault: &Fault) -> Option<LostOffsets> {
        if ![FaultKind::Io, FaultKind::Foreign].contains(&fault.kind()) {
            return fault.lost_offsets();
        }
        let base = self.segment()?.base();
        let first = self.reader.as_ref().and_then(Reader::passed_offset).unwrap_or(base);
        let segments = self.partition.segments();
        let next = segments.get(segments.partition_point(|segment| segment.base() <= base));
        LostOffsets::new(first, next.map(|next| next.base() - 1))
    }

    /// Splits the log into parts, starting at the last batch returned.
    pub(super) fn parts(&self, size: u64) -> impl Iterator<Item = Part> + use<> {
        let (partition, options) = (self.partition.clone(), self.options);
        let mut start = self.reader.as_ref().and_then(Reader::last_position);
        (self.index..)
            .map_while(move |index| partition.segments().get(index).cloned())
            .take_while(move |segment| segment.base() < options.end_offset)
            .flat_map(move |segment| {
                segment.parts_from(start.take().unwrap_or(0), size, up_to_cut(options, &segment))
            })
    }

    pub(super) fn is_before_run(&self, run: &BatchRun) -> bool {
        let is_before_in_file = self.reader.as_ref().is_none_or(|reader| reader.is_before_run(run));
        let base = self.segment().filter(|_| !self.is_finished).map(Segment::base);
        base.is_some_and(|base| {
            base < run.segment_base || base == run.segment_base && is_before_in_file
        })
    }

    /// Returns the open segment's reader, if it can advance without other work by the cursor.
    #[inline]
    pub(super) fn ready_reader(&mut self) -> Option<&mut Reader> {
        let is_ready = !(self.is_idle || self.is_file_closed || self.obstacle.is_some());
        self.reader.as_mut().filter(|_| is_ready)
    }

    /// Moves to the next wanted batch.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<bool, Error> {
        let outcome = self.ready_reader().map(Reader::advance);
        if let Some(Ok(true)) = outcome {
            return Ok(true);
        }
        self.advance_after(outcome).inspect_err(|error| {
            if error.kind() == FaultKind::Io {
                self.obstacle = Some(Obstacle::UnreadableSegment);
            }
        })
    }

    /// The slow path of `advance`. `outcome` is the reader's result, if the reader was called.
    #[inline(never)]
    fn advance_after(&mut self, mut outcome: Option<Result<bool, Error>>) -> Result<bool, Error> {
        if self.is_finished || !self.resume_after_pause()? {
            return Ok(false);
        }
        let mut attempts = 1..OPENING_ATTEMPTS;
        loop {
            if let Some(Obstacle::Overlap(fault)) = &self.obstacle {
                return Err(fault.clone().into());
            }
            self.obstacle = None;
            match outcome.take().or_else(|| self.reader.as_mut().map(Reader::advance)) {
                Some(Ok(true)) => return Ok(true),
                Some(Err(error)) if !self.recover_from_truncation()? => return Err(error),
                Some(Err(_)) => {}
                Some(Ok(false)) if self.has_reached_end_offset() => self.finish(),
                Some(Ok(false)) if self.has_more_listed() => {
                    self.leave_segment();
                    self.index += 1;
                    attempts = 1..OPENING_ATTEMPTS;
                }
                None if self.is_before_time() => self.index += 1,
                None if self.has_more_listed() || self.segment().is_some() => {
                    self.open(attempts.next().is_some())?;
                }
                _ if self.options.follow && self.has_changed()? => self.relocate(),
                _ => {
                    self.is_idle = self.options.follow;
                    return Ok(false);
                }
            }
            if self.is_finished {
                return Ok(false);
            }
        }
    }

    /// A reader also stops at its segment's cut, but that is not the end of the log.
    fn has_reached_end_offset(&self) -> bool {
        let is_ours = |reader: &Reader| reader.options().end_offset == self.options.end_offset;
        self.reader.as_ref().is_some_and(|it| it.has_reached_end_offset() && is_ours(it))
    }

    /// Returns whether the next segment is a remote object that is known to end before the target
    /// time.
    fn is_before_time(&self) -> bool {
        let Some(segment) = self.partition.segments().get(self.index) else { return false };
        let missing = self.partition.missing().get(self.missing_index);
        let latest = segment.remote().and_then(|remote| remote.max_timestamp);
        latest.zip(self.time).is_some_and(|(latest, time)| latest < time)
            && missing.is_none_or(|missing| missing.segment.base() > segment.base())
    }

    fn has_more_listed(&self) -> bool {
        self.index + 1 < self.partition.segments().len()
            || self.missing_index < self.partition.missing().len()
    }

    /// Prepares to read after a pause. Returns `false` if nothing can have been added.
    fn resume_after_pause(&mut self) -> Result<bool, Error> {
        if let Some(reader) = self.reader.as_mut().filter(|_| self.is_file_closed) {
            let ([_, directory, file], store) = (&mut self.watches, self.partition.store());
            let mut is_due = || {
                directory.may_have_changed(store, self.partition.path())
                    | file.may_have_changed(store, reader.path())
            };
            if self.is_idle && !is_due() {
                return Ok(false);
            }
            if !reader.reopen_file()? {
                self.list_again()?;
                self.relocate();
            }
        }
        self.is_file_closed = false;
        if core::mem::take(&mut self.is_idle) {
            self.recover_from_truncation()?;
        }
        Ok(true)
    }

    fn leave_segment(&mut self) {
        if let Some(reader) = self.reader.take() {
            let (from, time) = reader.sought();
            (self.from, self.time) = (self.from.max(from), time);
            let cut = reader.options().end_offset;
            self.passed = self.passed.max(reader.passed_offset().map(|passed| passed.min(cut)));
        }
        self.is_file_closed = false;
    }

    /// Seeks to the current offset again, after the segments have changed.
    fn relocate(&mut self) {
        self.leave_segment();
        self.seek(self.from.max(self.passed.unwrap_or(i64::MIN)), self.time);
    }

    /// Opens the segment at `index`, unless one before it is missing.
    fn open(&mut self, may_retry: bool) -> Result<(), Error> {
        let segment = self.partition.segments().get(self.index).cloned();
        let missing = self.partition.missing().get(self.missing_index);
        let missing = missing
            .filter(|it| segment.as_ref().is_none_or(|next| it.segment.base() < next.base()));
        let is_first = self.index + self.missing_index == 0;
        let next = missing.map(|missing| &missing.segment).or(segment.as_ref());
        if !is_first && next.is_some_and(|next| next.base() >= self.options.end_offset) {
            self.finish();
            return Ok(());
        }
        if let Some(missing) = missing {
            self.obstacle = Some(Obstacle::MissingSegment);
            return Err(missing.fault.clone().into());
        }
        let Some(segment) = segment else { return Ok(()) };
        let follow = self.options.follow && !segment.is_closed();
        let options = up_to_cut(self.options, &segment);
        let opened = segment.reader(options.log_start_offset(i64::MIN).follow(follow));
        let is_stale = match &opened {
            Ok(reader) => segment.is_closed() && reader.next_base().is_none(),
            Err(error) => error.is_missing(),
        };
        // The cleaner's output takes the name of its first input, so retry even if the listing is
        // the same.
        if is_stale && may_retry && self.partition.is_directory() && segment.remote().is_none() {
            self.list_again()?;
            self.relocate();
            return Ok(());
        }
        self.enter(&segment, opened?);
        Ok(())
    }

    fn enter(&mut self, segment: &Segment, mut reader: Reader) {
        let (base, mut from) = (segment.base(), self.from);
        // Report a misnamed segment as damage, instead of silently skipping its offsets.
        if let Some(passed) = self.passed.filter(|&passed| passed > base.max(from)) {
            let message = format!(
                "the segment starts at offset {base}, but the one before it goes on to {}; \
                 offsets below {passed} are left out here",
                passed - 1
            );
            let fault = Fault::new(FaultKind::SegmentRange, segment.path(), message).at(0);
            (self.obstacle, from) = (Some(Obstacle::Overlap(fault)), passed);
        }
        reader.seek(from, self.time);
        reader.set_previous_end(self.passed);
        self.reader = Some(reader);
        self.files_opened += 1;
    }

    /// Seeks to the current offset again if a follower has truncated the last batch read. Returns
    /// whether it did.
    fn recover_from_truncation(&mut self) -> Result<bool, Error> {
        let Some(reader) = &mut self.reader else { return Ok(false) };
        if reader.is_current_batch_in_file()? {
            return Ok(false);
        }
        self.list_again()?;
        self.relocate();
        Ok(true)
    }

    /// Returns whether a new or replaced segment exists, once the open file has been read to its
    /// end.
    fn has_changed(&mut self) -> Result<bool, Error> {
        let [directory, ..] = &mut self.watches;
        if !directory.may_have_changed(self.partition.store(), self.partition.path()) {
            return Ok(false);
        }
        let last =
            |partition: &Partition| partition.segments().last().map(|it| it.path().to_path_buf());
        let before = last(&self.partition);
        self.list_again()?;
        let count = self.partition.segments().len();
        self.index = if self.reader.is_some() { count.saturating_sub(1) } else { count };
        self.missing_index = self.partition.missing().len();
        Ok(before != last(&self.partition) || !self.is_in_place())
    }

    fn list_again(&mut self) -> Result<(), Error> {
        self.partition = self.partition.listed_again().map_err(|error| match error.kind() {
            FaultKind::Io => error,
            // This error cannot be skipped, so it must not be reported as damage.
            _ => Fault::new(FaultKind::Io, error.path(), error.fault().message()).into(),
        })?;
        Ok(())
    }
}

fn up_to_cut(options: ReadOptions, segment: &Segment) -> ReadOptions {
    options.end_offset(options.end_offset.min(segment.cut()))
}
