use alloc::boxed::Box;
use alloc::vec::Vec;

use super::committed::{LookAhead, Outcome};
use super::cursor::Cursor;
use super::open::Partition;
use super::tracker::{Event, Start, Tracker};
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::options::ReadOptions;
use crate::log::segment::{BatchRun, Entry, Part};
use crate::log::state::OpenTransaction;

/// Reads a partition's batches in order, across its segments. [`Partition::reader`] creates one.
///
/// It keeps one file open, or two under read committed. If a broker compacts or deletes segments
/// meanwhile, the reader finds its position again by offset. It never returns an offset twice.
///
/// A read that ends without an error has returned every record that is known to have existed. Under
/// read committed, it has returned no record that may have been aborted.
///
/// ```
/// use kafka_records::Decompressor;
/// use kafka_records::log::{Partition, ReadOptions};
///
/// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
/// let mut reader = partition.reader(ReadOptions::new());
/// reader.seek_to_offset(300);
///
/// let entry = reader.next_batch()?.unwrap();
/// assert!(entry.path().ends_with("00000000000000000208.log"));
/// # #[cfg(feature = "compression")]
/// assert_eq!(entry.records(&mut Decompressor::new())?.next().unwrap()?.offset(), 300);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Debug)]
pub struct PartitionReader {
    cursor: Cursor,
    options: ReadOptions,
    look_ahead: Option<Box<LookAhead>>,
    /// The first offset of the cursor's batch, if an open transaction blocks that batch.
    waiting: Option<i64>,
    /// A fault from the look-ahead that has been reported but not yet skipped.
    reported_fault: Option<Fault>,
}

impl PartitionReader {
    /// Seeks to the first record whose offset is at least `offset`.
    ///
    /// The next call to [`next_batch`](Self::next_batch) does the work, using the offset index. A
    /// missing or wrong offset index only makes the seek slower.
    pub fn seek_to_offset(&mut self, offset: i64) {
        self.seek(offset, None);
    }

    /// Seeks to the first record, in offset order, whose timestamp is at least `timestamp`, as
    /// Kafka does. Later records may have earlier timestamps.
    ///
    /// A wrong time index can make the seek miss records. Only [`Partition::verify`] detects this.
    pub fn seek_to_timestamp(&mut self, timestamp: i64) {
        self.seek(i64::MIN, Some(timestamp));
    }

    fn seek(&mut self, offset: i64, timestamp: Option<i64>) {
        self.cursor.seek(offset, timestamp);
        (self.look_ahead, self.waiting, self.reported_fault) = (None, None, None);
    }

    /// Returns the next batch, which may be a control batch, or `None` at the end.
    ///
    /// After an error the reader does not advance until you call [`skip_damage`](Self::skip_damage)
    /// or [`skip_unreadable`](Self::skip_unreadable).
    #[inline]
    pub fn next_batch(&mut self) -> Result<Option<Entry<'_>>, Error> {
        let has_batch = if self.options.read_committed {
            self.advance_committed()?
        } else {
            self.cursor.advance()?
        };
        if has_batch { self.cursor.entry() } else { Ok(None) }
    }

    fn advance_committed(&mut self) -> Result<bool, Error> {
        if let Some(fault) = &self.reported_fault {
            return Err(fault.clone().into());
        }
        loop {
            // Do not reopen a closed file only to find that its next batch is still blocked.
            let look_ahead = self.look_ahead.as_deref_mut().filter(|_| self.waiting.is_none());
            if look_ahead.is_some_and(LookAhead::is_still_blocked) {
                return self.stop();
            }
            if self.waiting.is_none() && !self.advance_cursor()? {
                return self.stop();
            }
            match self.outcome()? {
                Outcome::Visible => return Ok(true),
                Outcome::Hidden => {}
                Outcome::InDoubt(fault) => {
                    return Err(self.reported_fault.insert(fault).clone().into());
                }
                Outcome::Unstable => return self.stop(),
            }
        }
    }

    fn advance_cursor(&mut self) -> Result<bool, Error> {
        self.cursor.advance().inspect_err(|error| {
            self.look_ahead.iter_mut().for_each(|look_ahead| look_ahead.forget(error.fault()));
        })
    }

    /// Returns "no batch", but first reports each error that only the look-ahead has met.
    fn stop(&mut self) -> Result<bool, Error> {
        let Some(error) = self.look_ahead.as_deref_mut().and_then(LookAhead::next_unreported)
        else {
            return Ok(false);
        };
        self.reported_fault = Some(error.fault().clone());
        Err(error)
    }

    fn outcome(&mut self) -> Result<Outcome, Error> {
        let Some(entry) = self.cursor.entry()? else { return Ok(Outcome::Hidden) };
        let (batch, partition) = (entry.batch(), self.cursor.partition());
        let first = batch.base_offset().unwrap_or(batch.last_offset());
        // Retention may have deleted the start of a transaction before either cursor reached it.
        self.look_ahead.take_if(|look_ahead| look_ahead.base_offset < partition.base_offset());
        let look_ahead = match &mut self.look_ahead {
            Some(look_ahead) => look_ahead,
            None if partition.is_pipe() => {
                let reason = "reading committed records takes two passes, so it needs a file";
                let fault = Fault::new(FaultKind::Io, entry.path(), reason);
                self.cursor.finish();
                return Err(self.reported_fault.insert(fault).clone().into());
            }
            none => none.insert(LookAhead::new(partition, self.options, first).into()),
        };
        let files_opened = look_ahead.cursor.files_opened();
        let mut outcome = look_ahead.outcome(&batch);
        // The cleaner removes aborted batches, so a look-ahead that read its output would miss the
        // aborts.
        if look_ahead.cursor.files_opened() > files_opened && !self.cursor.is_in_place() {
            self.cursor.go_back_to(first);
            (self.look_ahead, outcome) = (None, Outcome::Hidden);
        }
        self.waiting = matches!(outcome, Outcome::Unstable).then_some(first);
        Ok(outcome)
    }

    /// Splits the rest of the log into [`Part`]s of at most `size` bytes, for other threads to
    /// read. This call reads nothing. After a seek, read one batch first, so that the reader knows
    /// its position.
    pub fn parts(&self, size: u64) -> impl Iterator<Item = Part> + use<> {
        self.cursor.parts(size)
    }

    /// Returns whether the reader has batches to read before it reaches `run`. [`Part`] has an
    /// example.
    pub fn is_before_run(&self, run: &BatchRun) -> bool {
        self.cursor.is_before_run(run)
    }

    /// Skips the batches of `run` without reading them, if they are exactly what the next calls to
    /// [`next_batch`](Self::next_batch) would return.
    ///
    /// Otherwise this returns `false` and the reader does not advance. Discard any results computed
    /// from the run, and read its batches with `next_batch`. [`Part`] has an example.
    #[must_use]
    pub fn try_skip_run(&mut self, run: &BatchRun) -> bool {
        let Some(steps) =
            run.steps().filter(|_| self.waiting.is_none() && self.reported_fault.is_none())
        else {
            return false;
        };
        let Some(reader) = self.cursor.ready_reader().filter(|it| it.would_take(steps)) else {
            return false;
        };
        if self.options.read_committed {
            let Some(look_ahead) = &mut self.look_ahead else { return false };
            let files_opened = look_ahead.cursor.files_opened();
            let is_visible = look_ahead.are_all_visible(steps);
            // As in `outcome`, the look-ahead may have read the cleaner's output.
            if look_ahead.cursor.files_opened() > files_opened && !reader.is_in_place() {
                self.cursor.go_back_to(steps.floor());
                self.look_ahead = None;
                return false;
            }
            if !is_visible {
                return false;
            }
        }
        reader.take(steps);
        true
    }

    /// Skips the damage that made the last call to [`next_batch`](Self::next_batch) fail, as
    /// [`Reader::skip_damage`](crate::log::Reader::skip_damage) does.
    pub fn skip_damage(&mut self) {
        if self.reported_fault.take().is_none() {
            self.cursor.skip_damage();
        }
    }

    /// Like [`skip_damage`](Self::skip_damage), but after an I/O error it skips to the next
    /// segment. The skipped records may be valid.
    pub fn skip_unreadable(&mut self) {
        if self.reported_fault.take().is_none() {
            self.cursor.skip_unreadable();
        }
    }

    /// Returns whether following can never return more batches: the [end
    /// offset](ReadOptions::end_offset) was reached, the last segment was skipped, or the log is
    /// only in tiered storage. Call this after `next_batch` has returned `None`.
    pub fn is_finished(&self) -> bool {
        self.cursor.is_finished() || self.cursor.partition().is_remote_only()
    }

    /// Returns the first offset that an open transaction blocks under read committed, if any. Call
    /// this after `next_batch` has returned `None`.
    pub fn first_unstable_offset(&self) -> Option<i64> {
        self.waiting
    }

    /// Closes the reader's files and frees its buffers until the next call to `next_batch`. This
    /// lets a program follow more partitions than its limit on open files.
    pub fn close_files(&mut self) {
        if let Some(first) = self.waiting.take() {
            self.cursor.go_back_to(first);
        }
        self.cursor.close_file();
        self.look_ahead.iter_mut().for_each(|look_ahead| look_ahead.cursor.close_file());
    }

    /// Returns the byte position at which the last segment's preallocated zeros begin, if it has
    /// any. Call this after `next_batch` has returned `None`.
    pub fn zero_tail(&self) -> Option<u64> {
        self.cursor.zero_tail()
    }
}

impl Partition {
    /// Creates a reader at the first batch of the first segment. [`PartitionReader`] has an
    /// example.
    pub fn reader(&self, options: ReadOptions) -> PartitionReader {
        let cursor = Cursor::new(self.clone(), options);
        PartitionReader { cursor, options, look_ahead: None, waiting: None, reported_fault: None }
    }

    /// Returns the offset of the first record whose timestamp is at least `timestamp`, or `None` if
    /// there is none. Like Kafka's lookup, it ignores records below the [log start
    /// offset](Self::log_start_offset).
    ///
    /// ```
    /// # use kafka_records::log::{Partition, ReadOptions};
    /// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
    /// assert_eq!(partition.offset_for_timestamp(i64::MAX, ReadOptions::new())?, None);
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn offset_for_timestamp(
        &self,
        timestamp: i64,
        options: ReadOptions,
    ) -> Result<Option<i64>, Error> {
        let mut reader =
            self.reader(options.limits_only().log_start_offset(self.log_start_offset()?));
        reader.seek_to_timestamp(timestamp);
        let Some(entry) = reader.next_batch()? else { return Ok(None) };
        entry.offset_at(i64::MIN, &mut options.decompressor())
    }

    /// Returns the transactions that are open at the end of the log, earliest first.
    ///
    /// This starts from the latest producer snapshot, so it also finds a transaction whose batches
    /// retention has deleted. It skips damage, and fails only on an I/O error.
    ///
    /// ```
    /// # use kafka_records::log::{Partition, ReadOptions};
    /// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
    /// assert_eq!(partition.open_transactions(ReadOptions::new())?[0].first_offset(), 546);
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn open_transactions(&self, options: ReadOptions) -> Result<Vec<OpenTransaction>, Error> {
        let mut failure = None;
        let open = self.open_transactions_reporting(options, |error| {
            if error.kind() == FaultKind::Io {
                failure.get_or_insert(error);
            }
        });
        failure.map_or(Ok(open), Err)
    }

    /// Like [`open_transactions`](Self::open_transactions), but passes every error to `report`,
    /// including I/O errors. If any error is reported, the list may be wrong.
    pub fn open_transactions_reporting(
        &self,
        options: ReadOptions,
        mut report: impl FnMut(Error),
    ) -> Vec<OpenTransaction> {
        let limits = options.limits_only();
        let (mut tracker, from) = Tracker::starting(self, limits, Start::OpenAtEnd);
        let mut cursor = Cursor::new(self.clone(), limits);
        cursor.seek(from, None);
        loop {
            let events = &mut |event| {
                if let Event::BadMarker(error) = event {
                    report(error);
                }
            };
            match tracker.follow(&mut cursor, events) {
                Ok(true) => {}
                Ok(false) => return tracker.state.open_transactions().collect(),
                Err(error) => report(error),
            }
        }
    }
}
