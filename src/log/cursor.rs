//! Walking from segment to segment of a partition that a broker may be changing.

use alloc::format;
use core::time::Duration;
use std::time::{Instant, SystemTime};

use super::error::IoContext;
use super::{Entry, Error, Fault, FaultKind, Partition, ReadOptions, Reader, Segment, live};
use crate::Decompressor;

/// The coarsest modification times of common file systems. Changes closer than this can look as one.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// Every batch of a partition from some point on, with one file open at a time.
#[derive(Debug)]
pub(super) struct Cursor {
    partition: Partition,
    options: ReadOptions,
    /// The segment that `reader` is in, or is to be opened in.
    index: usize,
    reader: Option<Reader>,
    /// Offsets below this are not wanted, or were delivered before the segments changed.
    from: i64,
    /// The offset after everything that earlier readers passed.
    passed: i64,
    /// Until a record at or after this time is found, none is wanted.
    time: Option<i64>,
    /// Whether the current batch could not be searched for `time`, and so has not been passed.
    is_unsearched: bool,
    overlap: Option<Fault>,
    is_idle: bool,
    /// The directory's modification time at the last listing, and when that was first seen.
    listed: Option<(SystemTime, Instant)>,
    decompressor: Decompressor,
}

impl Cursor {
    pub(super) fn new(partition: Partition, options: ReadOptions) -> Self {
        let mut cursor = Self {
            partition,
            options,
            index: 0,
            reader: None,
            from: i64::MIN,
            passed: i64::MIN,
            time: None,
            is_unsearched: false,
            overlap: None,
            is_idle: false,
            listed: None,
            decompressor: options.decompressor(),
        };
        cursor.seek(i64::MIN, None);
        cursor
    }

    pub(super) fn partition(&self) -> &Partition {
        &self.partition
    }

    pub(super) fn segment(&self) -> Option<&Segment> {
        self.partition.segments().get(self.index)
    }

    pub(super) fn seek(&mut self, offset: i64, time: Option<i64>) {
        (self.from, self.time) = (offset.max(self.options.log_start_offset), time);
        self.is_unsearched = false;
        (self.passed, self.reader, self.overlap, self.is_idle) = (i64::MIN, None, None, false);
        let starting_before = self.partition.segments().partition_point(|s| s.base() <= self.from);
        self.index = starting_before.saturating_sub(1);
    }

    pub(super) fn entry(&self) -> Result<Option<Entry<'_>>, Error> {
        self.reader.as_ref().map_or(Ok(None), Reader::entry)
    }

    pub(super) fn zero_tail(&self) -> Option<u64> {
        self.reader.as_ref()?.zero_tail()
    }

    pub(super) fn skip_damage(&mut self) {
        self.is_unsearched = false;
        if let (None, Some(reader)) = (self.overlap.take(), &mut self.reader) {
            reader.skip_damage();
        }
    }

    /// Moves to the next wanted batch.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        if core::mem::take(&mut self.is_idle) {
            self.recover_from_truncation()?;
        }
        loop {
            if let Some(overlap) = &self.overlap {
                return Err(overlap.clone().into());
            }
            let retry = core::mem::take(&mut self.is_unsearched).then_some(Ok(true));
            match retry.or_else(|| self.reader.as_mut().map(Reader::advance)) {
                Some(Ok(true))
                    if self.time.is_none()
                        || self
                            .has_reached_time()
                            .inspect_err(|_| self.is_unsearched = true)? =>
                {
                    return Ok(true);
                }
                Some(Ok(true)) => {}
                Some(Err(error)) => {
                    if !(self.options.follow && self.recover_from_truncation()?) {
                        return Err(error);
                    }
                }
                None if self.index < self.partition.segments().len() => self.open()?,
                Some(Ok(false)) if self.index + 1 < self.partition.segments().len() => {
                    self.close();
                    self.index += 1;
                }
                _ if self.options.follow && self.has_changed()? => self.relocate(),
                _ => {
                    self.is_idle = self.options.follow;
                    return Ok(false);
                }
            }
        }
    }

    fn close(&mut self) {
        if let Some(reader) = self.reader.take() {
            self.from = self.from.max(reader.from);
            self.passed = self.passed.max(reader.passed_offset().unwrap_or(i64::MIN));
        }
    }

    /// Finds the place again, by offset.
    fn relocate(&mut self) {
        self.close();
        self.seek(self.from.max(self.passed), self.time);
    }

    fn open(&mut self) -> Result<(), Error> {
        let Some(segment) = self.segment().cloned() else { return Ok(()) };
        let opened = segment.reader(self.options.log_start_offset(i64::MIN).follow(false));
        let is_stale = match &opened {
            Ok(reader) => segment.is_closed() && reader.bounds.next_base.is_none(),
            Err(error) => error.is_missing(),
        };
        if is_stale && self.list_again()? {
            self.relocate();
            return Ok(());
        }
        let mut reader = opened?;
        let from = self.from.max(self.passed);
        if self.passed > segment.base().max(self.from) {
            let (base, passed) = (segment.base(), self.passed);
            let message = format!(
                "the segment starts at offset {base}, but the one before it goes on to {}; \
                 offsets below {passed} are left out here",
                passed - 1
            );
            self.overlap = Some(Fault::new(FaultKind::SegmentRange, segment.path(), message).at(0));
        }
        let mut position = 0;
        if from > segment.base() {
            position = segment.position_of_offset(&mut reader, from)?;
        }
        if let Some(time) = self.time {
            position = match segment.position_of_time(&mut reader, time)? {
                Some(by_time) => position.max(by_time),
                None => segment.position_of_offset(&mut reader, i64::MAX)?,
            };
        }
        reader.jump(position);
        reader.set_follow(self.options.follow && !segment.is_closed());
        // A misnamed segment must show as damage, not vanish among offsets that were passed.
        reader.from = if self.overlap.is_some() { from } else { self.from };
        reader.bounds.passed = Some(self.passed).filter(|&passed| passed > i64::MIN);
        self.reader = Some(reader);
        Ok(())
    }

    /// Whether the current batch holds the first record at or after the time sought.
    fn has_reached_time(&mut self) -> Result<bool, Error> {
        let (Some(reader), Some(time)) = (&mut self.reader, self.time) else { return Ok(true) };
        let Some(entry) = reader.entry()?.filter(|entry| entry.batch().max_timestamp() >= time)
        else {
            return Ok(false);
        };
        let mut found = None;
        for record in entry.records(&mut self.decompressor)? {
            let record = record?;
            if record.timestamp() >= time {
                found = Some(record.offset());
                break;
            }
        }
        if let Some(offset) = found {
            (reader.from, self.from, self.time) = (offset, offset, None);
        }
        Ok(found.is_some())
    }

    /// Starts over at the same offset if a follower has cut away what was read last.
    fn recover_from_truncation(&mut self) -> Result<bool, Error> {
        let Some(reader) = &mut self.reader else { return Ok(false) };
        if reader.still_holds_current()? {
            return Ok(false);
        }
        self.list_again()?;
        self.relocate();
        Ok(true)
    }

    /// Whether there is more to read than the open file, which has been read to its end.
    fn has_changed(&mut self) -> Result<bool, Error> {
        let path = self.partition.path();
        let modified = path.metadata().and_then(|metadata| metadata.modified()).in_file(path)?;
        match self.listed {
            Some((time, since)) if time == modified && since.elapsed() > 2 * CLOCK_STEP => {
                return Ok(false);
            }
            Some((time, _)) if time == modified => {}
            _ => self.listed = Some((modified, Instant::now())),
        }
        let last_path =
            |cursor: &Self| cursor.partition.segments().last().map(|s| s.path().to_path_buf());
        let before = last_path(self);
        self.list_again()?;
        self.index = self.partition.segments().len().saturating_sub(1);
        let is_replaced = |(reader, path): (&Reader, _)| !live::is_at(reader.file(), path);
        Ok(before != last_path(self)
            || self.reader.as_ref().zip(before.as_deref()).is_some_and(is_replaced))
    }

    /// Lists the directory anew, and tells whether its segments differ.
    fn list_again(&mut self) -> Result<bool, Error> {
        let fresh = Partition::open(self.partition.path()).map_err(|error| match error.kind() {
            FaultKind::Io => error,
            // There is no way past it, so it must not pass for damage that can be skipped.
            _ => Fault::new(FaultKind::Io, error.path(), error.fault().message()).into(),
        })?;
        let old = core::mem::replace(&mut self.partition, fresh);
        Ok(!old.segments().iter().map(Segment::path).eq(self
            .partition
            .segments()
            .iter()
            .map(Segment::path)))
    }
}
