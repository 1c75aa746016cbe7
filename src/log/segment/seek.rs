//! Finds an offset or a time within one file. An index entry is used only if the batch that it
//! points to confirms it.

use std::io::Read;

use super::file::Segment;
use super::reader::{Progress, Reader};
use crate::index::{OffsetEntry, Slot, TimeEntry};
use crate::log::error::{Error, IoContext};
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name;
use crate::log::options::ReadOptions;
use crate::log::recover::{Bounds, Frame};
use crate::log::store::IndexFile;

/// How many index entries a seek tries before it reads from the start of the segment.
const ENTRIES_TRIED: u64 = 4;
/// A seek by time scans up to this many bytes rather than assume that the time index is complete.
const CHEAP_SCAN: u64 = 256 << 10;

/// The position and first offset of a batch. `None` stands for the start of the file.
type SeekPoint = Option<(u64, i64)>;

impl<R: Read> Reader<R> {
    /// Seeks to the first record whose offset is at least `offset`.
    ///
    /// The seek happens in the next call to [`next_batch`](Self::next_batch), and uses the
    /// segment's offset index if there is one. For a stream, a backward seek makes that call fail.
    ///
    /// ```
    /// use kafka_records::log::{ReadOptions, Reader};
    ///
    /// let path = "testdata/corpus/partitions/orders-0/00000000000000000208.log";
    /// let mut reader = Reader::open(path, ReadOptions::new())?;
    /// reader.seek_to_offset(300);
    /// let batch = reader.next_batch()?.unwrap().batch();
    /// assert!(batch.base_offset() <= Some(300) && 300 <= batch.last_offset());
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn seek_to_offset(&mut self, offset: i64) {
        self.seek(offset, None);
    }

    /// Seeks to the first record, in offset order, whose timestamp is at least `timestamp`. For a
    /// stream, call this before the first read.
    pub fn seek_to_timestamp(&mut self, timestamp: i64) {
        self.seek(i64::MIN, Some(timestamp));
    }

    pub(crate) fn seek(&mut self, offset: i64, time: Option<i64>) {
        self.from = offset.max(self.scanner.options.log_start_offset);
        (self.time, self.is_seek_pending) = (time, true);
    }

    /// Returns the lowest requested offset, and the requested time if that is not yet reached.
    pub(crate) fn sought(&self) -> (i64, Option<i64>) {
        (self.from, self.time)
    }

    /// Sets the offset at which the earlier segments ended.
    pub(crate) fn set_previous_end(&mut self, offset: Option<i64>) {
        self.progress.bounds.previous_end = offset;
    }

    #[cold]
    pub(super) fn perform_seek(&mut self) -> Result<(), Error> {
        if !self.scanner.window.is_stream() {
            let mut point = self.point_before(self.from)?;
            if let Some(time) = self.time {
                point = point.max(self.point_before_time(time)?);
            }
            self.jump(point);
        } else if self.progress.bounds.next_offset > Some(self.from) {
            let reason = "a stream cannot seek backwards";
            return Err(Fault::new(FaultKind::Refused, &self.path, reason).into());
        }
        self.is_seek_pending = false;
        Ok(())
    }

    pub(super) fn jump(&mut self, point: SeekPoint) {
        let (position, offset) = point.unzip();
        let (next_offset, passed_offset) = (offset, offset);
        let is_numbered = offset.is_some();
        let bounds = Bounds { next_offset, passed_offset, is_numbered, ..self.progress.bounds };
        self.progress = Progress { position: position.unwrap_or(0), bounds, ..Progress::default() };
    }

    fn index<E: Slot>(&self, extension: &str) -> Option<IndexFile<E>> {
        self.open.as_ref()?.segment.index_if_readable(extension)
    }

    /// Returns a batch from which to scan for `offset`. The batch lies entirely below `offset`, so
    /// that the requested batch is checked against its predecessor.
    fn point_before(&mut self, offset: i64) -> Result<SeekPoint, Error> {
        let base = self.progress.bounds.base_offset.unwrap_or(0);
        let index = (offset > base).then(|| self.index::<OffsetEntry>(name::OFFSET_INDEX));
        let Some(mut index) = index.flatten() else { return Ok(None) };
        let count = index.count_where(|entry| entry.offset() < offset).unwrap_or(0);
        for slot in (count.saturating_sub(ENTRIES_TRIED)..count).rev() {
            let mut entry_at = |slot| index.get(slot).ok().flatten();
            let Some(entry) = entry_at(slot).filter(|entry| entry.offset() < offset) else {
                continue;
            };
            let previous = slot.checked_sub(1).and_then(entry_at);
            let lowest = previous.map_or(base, |previous| previous.offset().saturating_add(1));
            let frame = self.scanner.load_valid(entry.position()).in_file(&self.path)?;
            // Old brokers index a batch by its first offset, and followers by the last of a fetch.
            if let Some(frame) = frame
                && let span = self.scanner.span_of(&frame)
                && span.is_valid()
                && span.first >= lowest.max(base)
                && span.last < offset
                && (span.last <= entry.offset() || span.first == entry.offset())
                && !self.is_in_gap_after(&frame, entry.offset())?
            {
                return Ok(Some((entry.position(), span.first)));
            }
        }
        Ok(None)
    }

    /// Whether `indexed` falls in a gap after this batch. An index entry names an offset that
    /// exists, so the batch's own offset is then wrong.
    fn is_in_gap_after(&mut self, frame: &Frame, indexed: i64) -> Result<bool, Error> {
        let Some(end) = frame.end().filter(|_| frame.last_offset() < indexed) else {
            return Ok(false);
        };
        let next = Frame::plausible_at(&mut self.scanner.window, end).in_file(&self.path)?;
        Ok(next.and_then(|next| next.first_offset()) > Some(indexed))
    }

    /// Returns a batch from which to scan for `timestamp`. No earlier batch reaches that time.
    fn point_before_time(&mut self, timestamp: i64) -> Result<SeekPoint, Error> {
        let Some(mut index) = self.index::<TimeEntry>(name::TIME_INDEX) else { return Ok(None) };
        // An entry with exactly this timestamp is not used: it may not be the first such record.
        let count = index.count_where(|entry| entry.timestamp() < timestamp).unwrap_or(0);
        for slot in (count.saturating_sub(ENTRIES_TRIED)..count).rev() {
            let Ok(Some(entry)) = index.get(slot) else { continue };
            let point = self.point_before(entry.offset())?;
            if entry.timestamp() >= timestamp || !self.confirms(point, entry)? {
                continue;
            }
            let size = self.open.as_ref().map_or(Ok(0), |open| open.segment.size()).unwrap_or(0);
            let is_far = size.saturating_sub(self.position()) > CHEAP_SCAN;
            if is_far && matches!(index.get(slot + 1), Ok(None)) {
                let tail = self.point_before(i64::MAX)?;
                if self.has_no_later_time(tail, entry.timestamp())? {
                    return Ok(tail);
                }
            }
            return Ok(point);
        }
        Ok(None)
    }

    /// Whether the batch that `entry` names has the entry's timestamp, and no batch between
    /// `point` and that one is later.
    fn confirms(&mut self, point: SeekPoint, entry: TimeEntry) -> Result<bool, Error> {
        self.jump(point);
        while let Some(frame) =
            self.next_valid()?.filter(|it| it.max_timestamp() <= entry.timestamp())
        {
            if frame.last_offset() >= entry.offset() {
                return Ok(frame.max_timestamp() == entry.timestamp());
            }
        }
        Ok(false)
    }

    /// Whether no batch from `tail` on is later than `timestamp`, that of the last time entry. The
    /// two indexes grow together, so only batches from the last offset entry on can be later.
    fn has_no_later_time(&mut self, tail: SeekPoint, timestamp: i64) -> Result<bool, Error> {
        self.jump(tail);
        while self.step().in_file(&self.path)? && self.progress.max_timestamp() <= timestamp {}
        Ok(self.progress.pending_fault.is_none() && self.progress.max_timestamp() <= timestamp)
    }

    /// Returns the next valid batch, ignoring the seek target and skipping any damage.
    fn next_valid(&mut self) -> Result<Option<Frame>, Error> {
        while !self.step().in_file(&self.path)? {
            if self.progress.pending_fault.is_none() || self.progress.is_foreign {
                return Ok(None);
            }
            self.skip_damage();
        }
        Ok(self.progress.current.map(|(frame, _)| frame))
    }

    /// Whether the current batch contains the first record at or after the requested time.
    pub(super) fn has_reached_time(&mut self) -> Result<bool, Error> {
        let Some(time) = self.time else { return Ok(true) };
        let mut decompressor = core::mem::take(&mut self.decompressor);
        let mut search = || {
            let entry = self.entry()?.filter(|entry| entry.batch().max_timestamp() >= time);
            entry.map_or(Ok(None), |entry| entry.offset_at(time, &mut decompressor))
        };
        let found: Result<Option<i64>, Error> = search();
        (self.decompressor, self.progress.must_retry_current) = (decompressor, found.is_err());
        let Some(offset) = found? else { return Ok(false) };
        (self.from, self.time) = (offset, None);
        Ok(true)
    }
}

impl Segment {
    /// Returns the offset after the last valid batch, even if that batch is too large to load.
    pub(crate) fn end_offset(&self, options: ReadOptions) -> Result<i64, Error> {
        match self.remote().and_then(|remote| remote.end) {
            Some(end) => Ok(end),
            None => self.read_end_offset(options),
        }
        .map(|end| end.min(self.cut()))
    }

    fn read_end_offset(&self, options: ReadOptions) -> Result<i64, Error> {
        let mut reader = self.reader(options.limits_only())?;
        if !reader.scanner.window.is_stream() {
            let point = reader.point_before(i64::MAX)?;
            reader.jump(point);
        }
        // Records that are missing after the last batch do not change the result.
        reader.progress.is_end_checked = true;
        let mut after_large = None;
        loop {
            match reader.advance() {
                Ok(true) => {}
                Ok(false) => {
                    let after_batches = reader.progress.bounds.next_offset;
                    return Ok(after_batches.max(after_large).unwrap_or(self.base()));
                }
                Err(error) if error.kind() == FaultKind::Limit => {
                    reader.skip_damage();
                    after_large = reader.passed_offset();
                }
                Err(error) if error.is_damage() => reader.skip_damage(),
                Err(error) => return Err(error),
            }
        }
    }
}
