//! The end of a log: its offset, its leader epoch, and whether records are lost there.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use kafka_records::BatchHeader;
use kafka_records::log::{Error, FaultKind, Partition, ReadOptions};

/// The last segments are checked in full, up to this many bytes in total. Earlier damage cannot
/// change the end offset, and finding it would mean reading the whole disk.
const CHECKED_SIZE: u64 = 1 << 20;

/// The end of one replica's log.
#[derive(Debug)]
pub(crate) struct LogEnd {
    /// The newest leader epoch that the replica knows, or -1.
    pub(crate) leader_epoch: i32,
    /// The offset after the last valid batch.
    pub(crate) valid_end: i64,
    /// The offset that the log is known to have reached, including lost records.
    reached_offset: i64,
    is_damaged: bool,
    /// Missing segments, and damage near the end. The rest of the log is not read.
    pub(crate) faults: Vec<Error>,
}

impl LogEnd {
    /// Reads the end of a log. Fails only if its files cannot be read.
    pub(crate) fn read(log: &Partition) -> Result<Self, Error> {
        let offset = log.end_offset()?;
        let mut end = Self {
            leader_epoch: epoch_at(log, offset),
            valid_end: offset,
            reached_offset: offset,
            is_damaged: false,
            faults: Vec::new(),
        };
        let mut reader = log.reader(ReadOptions::new());
        reader.seek_to_offset(first_checked(log).min(offset.saturating_sub(1)));
        loop {
            match reader.next_batch() {
                Ok(None) => break,
                Ok(Some(entry)) => {
                    end.leader_epoch = end.leader_epoch.max(entry.batch().partition_leader_epoch());
                    end.is_damaged = false;
                    continue;
                }
                Err(error) if error.kind() == FaultKind::Io => return Err(error),
                // The end offset counts a batch that is too large to load.
                Err(error) if error.kind() == FaultKind::Limit => {}
                Err(error) if log.missing_segments().any(|fault| fault == error.fault()) => {}
                Err(error) => end.add_fault(error),
            }
            reader.skip_unreadable();
        }
        log.missing_segments().for_each(|fault| end.add_fault(fault.clone().into()));
        Ok(end)
    }

    fn add_fault(&mut self, error: Error) {
        let lost = error.fault().lost_offsets();
        let last_lost = lost.and_then(|lost| lost.last());
        self.is_damaged |= last_lost.is_none_or(|last| last >= self.valid_end);
        if let Some(lost) = lost.filter(|_| !is_torn_last_batch(&error)) {
            let reached = lost.known_end().unwrap_or(lost.first().saturating_add(1));
            self.reached_offset = self.reached_offset.max(reached);
        }
        self.faults.push(error);
    }

    /// Adds a `fault` found in files outside the log, which prove that the log had `reached` an
    /// offset.
    pub(crate) fn add_shortfall(&mut self, log: &Partition, fault: Error, reached: i64) {
        if !self.is_damaged || reached > self.reached_offset {
            self.faults.push(fault);
        }
        self.is_damaged = true;
        self.reached_offset = self.reached_offset.max(reached);
        self.leader_epoch = self.leader_epoch.max(epoch_at(log, self.reached_offset));
    }

    /// Returns the end offset, or `None` if damage makes it uncertain.
    pub(crate) fn offset(&self) -> Option<i64> {
        (!self.is_damaged).then_some(self.valid_end)
    }

    /// Returns the replica's rank; the highest is the best. A newer leader epoch beats a longer
    /// log. Lost records count towards the length, since a replica that never had them is out of
    /// date.
    ///
    /// A replica that lost its epochs along with its records is assumed to have had the `newest`
    /// epoch.
    pub(crate) fn rank(&self, newest: i32) -> (i32, i64, bool) {
        let is_unknown = self.is_damaged && self.leader_epoch < 0;
        let epoch = if is_unknown { newest } else { self.leader_epoch };
        (epoch, self.reached_offset, !self.is_damaged)
    }
}

/// Returns the epoch at `offset` from the checkpoint, or -1. A new leader records its epoch there
/// before it writes a batch. Kafka drops the entries beyond the log's end. If the file is
/// unreadable, the caller uses the epochs of the batches.
fn epoch_at(log: &Partition, offset: i64) -> i32 {
    log.leader_epochs().ok().flatten().and_then(|epochs| epochs.epoch_at(offset)).unwrap_or(-1)
}

/// Returns the base offset of the earliest segment that is checked in full.
fn first_checked(log: &Partition) -> i64 {
    let fitting = log.segments().iter().rev().scan(CHECKED_SIZE, |left, segment| {
        *left = left.checked_sub(segment.size().ok()?)?;
        segment.base_offset()
    });
    fitting.last().unwrap_or(i64::MAX)
}

/// Returns whether a file ends within a batch and no later batch is known to have existed, as after
/// a crash. A truncated copy differs: an index or a snapshot may show later batches.
pub(super) fn is_torn_last_batch(error: &Error) -> bool {
    let lost = error.fault().lost_offsets();
    let is_one_batch = |(first, end): (i64, i64)| {
        end <= offset_after_torn_batch(error).unwrap_or(first.saturating_add(1))
    };
    error.kind() == FaultKind::TornTail
        && lost.and_then(|lost| Some((lost.first(), lost.known_end()?))).is_none_or(is_one_batch)
}

fn offset_after_torn_batch(error: &Error) -> Option<i64> {
    let mut header = [0; BatchHeader::SIZE];
    let mut file = File::open(error.path()).ok()?;
    file.seek(SeekFrom::Start(error.fault().position()?)).ok()?;
    file.read_exact(&mut header).ok()?;
    Some(BatchHeader::parse(&header).ok()?.next_offset())
}
