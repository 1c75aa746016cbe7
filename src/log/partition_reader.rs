use alloc::vec::Vec;

use super::cursor::Cursor;
use super::scout::{Outcome, Scout};
use super::{Entry, Error, Fault, FaultKind, OpenTransaction, Partition, ReadOptions};

/// Reads a partition's batches in order, across its segments.
///
/// It holds one file open, or two under read committed. If a broker compacts or deletes segments
/// meanwhile, it finds its place again by offset, and no offset comes twice.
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
    scout: Option<Scout>,
    /// Whether the cursor is on a batch that an open transaction holds back.
    is_waiting: bool,
    has_sought: bool,
}

impl PartitionReader {
    pub(super) fn new(partition: Partition, options: ReadOptions) -> Self {
        let cursor = Cursor::new(partition, options);
        let has_sought = options.log_start_offset > 0;
        Self { cursor, options, scout: None, is_waiting: false, has_sought }
    }

    /// Makes the next record the first whose offset is at least `offset`.
    ///
    /// The work is done by the next call to [`next_batch`](Self::next_batch), with the help of the
    /// offset index. An index that is missing or wrong only makes it slower.
    pub fn seek_to_offset(&mut self, offset: i64) {
        self.seek(offset, None);
    }

    /// Makes the next record the first, in offset order, whose timestamp is at least `timestamp`.
    /// That is where Kafka's own lookup lands. Later records may have earlier times.
    pub fn seek_to_timestamp(&mut self, timestamp: i64) {
        self.seek(i64::MIN, Some(timestamp));
    }

    fn seek(&mut self, offset: i64, timestamp: Option<i64>) {
        self.cursor.seek(offset, timestamp);
        (self.scout, self.is_waiting, self.has_sought) = (None, false, true);
    }

    /// The next batch, which may be a control batch, or `None` at the end.
    ///
    /// After an error the reader stays where it is, until [`skip_damage`](Self::skip_damage).
    #[inline]
    pub fn next_batch(&mut self) -> Result<Option<Entry<'_>>, Error> {
        while self.is_waiting || self.cursor.advance()? {
            if !self.options.read_committed {
                return self.cursor.entry();
            }
            self.is_waiting = true;
            match self.outcome()? {
                Outcome::Aborted => self.is_waiting = false,
                Outcome::Visible => {
                    self.is_waiting = false;
                    return self.cursor.entry();
                }
                Outcome::Unstable => break,
            }
        }
        Ok(None)
    }

    fn outcome(&mut self) -> Result<Outcome, Error> {
        let Some(entry) = self.cursor.entry()? else { return Ok(Outcome::Aborted) };
        let batch = entry.batch();
        let scout = match &mut self.scout {
            Some(scout) => scout,
            None if !entry.path().is_file() && entry.path().exists() => {
                let reason = "reading committed records takes two passes, so it needs a file";
                return Err(Fault::new(FaultKind::Io, entry.path(), reason).into());
            }
            none => {
                let first = batch.base_offset().unwrap_or(batch.last_offset());
                let start = if self.has_sought { first } else { i64::MIN };
                none.insert(Scout::new(self.cursor.partition(), self.options, start)?)
            }
        };
        scout.outcome(&batch)
    }

    /// Goes past what the last call to [`next_batch`](Self::next_batch) failed on, as
    /// [`Reader::skip_damage`](super::Reader::skip_damage) does.
    pub fn skip_damage(&mut self) {
        self.cursor.skip_damage();
    }

    /// Once `next_batch` has given `None`: where the preallocated zeros of the last segment begin,
    /// if there are any.
    pub fn zero_tail(&self) -> Option<u64> {
        self.cursor.zero_tail()
    }
}

impl Partition {
    /// Kafka's lookup by timestamp: the offset of the first record, from the
    /// [log start](Self::log_start_offset) on, whose timestamp is at least `timestamp`.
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
        let mut decompressor = options.decompressor();
        let first = entry.records(&mut decompressor)?.next().transpose()?;
        Ok(first.map(|record| record.offset()))
    }

    /// The transactions that are open at the end of the log, earliest first.
    ///
    /// It reads on from the latest producer snapshot, and passes over damage.
    ///
    /// ```
    /// # use kafka_records::log::{Partition, ReadOptions};
    /// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
    /// assert_eq!(partition.open_transactions(ReadOptions::new())?[0].first_offset(), 546);
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn open_transactions(&self, options: ReadOptions) -> Result<Vec<OpenTransaction>, Error> {
        Ok(Scout::new(self, options.limits_only(), i64::MAX)?.into_ledger()?.iter().collect())
    }
}
