use super::error::{relative_offset, segment_position};
use super::{IndexError, OffsetEntry, TimeEntry};
use crate::{BatchHeader, NO_TIMESTAMP};

/// Computes the entries of a segment's offset and time indexes from its batches.
///
/// The entries are those that Kafka writes when it rebuilds an index, and that a Kafka 4 leader
/// appends.
///
/// ```
/// use kafka_records::Batches;
/// use kafka_records::index::Indexer;
///
/// # let path = "testdata/broker/logs/events-0/00000000000000000000";
/// # let read = |extension| std::fs::read(format!("{path}.{extension}"));
/// # let (log, base_offset, interval) = (read("log")?, 0, 1024);
/// let mut indexer = Indexer::new(base_offset).interval(interval);
/// let (mut offset_index, mut time_index) = (Vec::new(), Vec::new());
/// for batch in Batches::new(&log) {
///     let (offset, time) = indexer.append(&batch?.header())?;
///     if let Some(entry) = offset {
///         offset_index.extend(entry.to_bytes(base_offset)?);
///     }
///     if let Some(entry) = time {
///         time_index.extend(entry.to_bytes(base_offset)?);
///     }
/// }
/// if let Some(entry) = indexer.close() {
///     time_index.extend(entry.to_bytes(base_offset)?);
/// }
/// assert_eq!((offset_index, time_index), (read("index")?, read("timeindex")?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Indexer {
    base_offset: i64,
    interval: u64,
    size: u32,
    /// The position in the latest offset entry, or 0.
    indexed_position: u32,
    /// The largest timestamp, and the last offset of the first batch to have it.
    latest: TimeEntry,
    indexed_timestamp: i64,
}

impl Indexer {
    /// Creates an indexer for an empty segment. `base_offset` is the number in its file name.
    pub const fn new(base_offset: i64) -> Self {
        Self {
            base_offset,
            interval: 4096,
            size: 0,
            indexed_position: 0,
            latest: TimeEntry::new(NO_TIMESTAMP, base_offset),
            indexed_timestamp: NO_TIMESTAMP,
        }
    }

    /// Sets Kafka's `index.interval.bytes`, which is 4096 by default.
    pub const fn interval(self, bytes: u64) -> Self {
        Self { interval: bytes, ..self }
    }

    /// Adds the segment's next batch, and returns the entries to append to the two indexes. The
    /// batch's offsets must be above those of earlier batches.
    ///
    /// An error means that the batch belongs in another segment, and leaves the indexer unchanged.
    pub fn append(
        &mut self,
        batch: &BatchHeader<'_>,
    ) -> Result<(Option<OffsetEntry>, Option<TimeEntry>), IndexError> {
        self.append_up_to(batch, batch.last_offset())
    }

    /// Like [`append`](Self::append), for a caller that has read the last offset from inside a
    /// legacy wrapper, whose header may not contain it.
    pub(crate) fn append_up_to(
        &mut self,
        batch: &BatchHeader<'_>,
        last_offset: i64,
    ) -> Result<(Option<OffsetEntry>, Option<TimeEntry>), IndexError> {
        relative_offset(last_offset, self.base_offset)?;
        let position = self.size;
        self.size = segment_position(u64::from(position) + batch.size() as u64)?;
        if batch.max_timestamp() > self.latest.timestamp() {
            self.latest = TimeEntry::new(batch.max_timestamp(), last_offset);
        }
        if u64::from(position - self.indexed_position) <= self.interval {
            return Ok((None, None));
        }
        self.indexed_position = position;
        Ok((Some(OffsetEntry::new(last_offset, position.into())), self.index_time()))
    }

    /// Returns the entry that a broker appends when it rolls the segment or stops, so that the time
    /// index ends with the largest timestamp. Returns `None` if the index already ends with it.
    pub fn close(&mut self) -> Option<TimeEntry> {
        self.index_time()
    }

    /// Returns the largest timestamp so far.
    #[cfg(feature = "std")]
    pub(crate) fn max_timestamp(&self) -> i64 {
        self.latest.timestamp()
    }

    /// Continues as a broker does after opening or truncating the segment: the interval restarts
    /// here. `last` is the last entry of the time index.
    #[cfg(feature = "std")]
    pub(crate) fn resume(&mut self, last: Option<&TimeEntry>) {
        self.indexed_position = self.size;
        self.indexed_timestamp = last.map_or(NO_TIMESTAMP, TimeEntry::timestamp);
    }

    fn index_time(&mut self) -> Option<TimeEntry> {
        let before = core::mem::replace(&mut self.indexed_timestamp, self.latest.timestamp());
        (self.latest.timestamp() > before).then_some(self.latest)
    }
}
