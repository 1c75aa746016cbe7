//! The checkpoint format: a version, a count, and that many lines.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;

use super::lines::Lines;
use crate::log::error::Error;

/// A `leader-epoch-checkpoint` file: the offset at which each leader epoch began.
///
/// ```
/// use kafka_records::log::LeaderEpochs;
///
/// let epochs = LeaderEpochs::parse(b"0\n2\n0 0\n3 194\n")?;
/// assert_eq!(epochs.iter().collect::<Vec<_>>(), [(0, 0), (3, 194)]);
/// assert_eq!(epochs.epoch_at(200), Some(3));
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LeaderEpochs {
    entries: Vec<(i32, i64)>,
}

impl LeaderEpochs {
    /// Parses the text of a file. Epochs must increase, and their offsets must not decrease.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut entries: Vec<(i32, i64)> = Vec::new();
        for line in checkpoint_entries(bytes)? {
            let line = line?;
            let [epoch, offset] = line.fields("an epoch and an offset")?;
            let entry = (line.number(epoch, "an epoch")?, line.number(offset, "an offset")?);
            if entries.last().is_some_and(|last| entry.0 <= last.0 || entry.1 < last.1) {
                return Err(line.error("the entry does not follow the one before it"));
            }
            entries.push(entry);
        }
        Ok(Self { entries })
    }

    /// Returns each epoch with its start offset, in increasing order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (i32, i64)> + '_ {
        self.entries.iter().copied()
    }

    /// Returns the epoch in which `offset` was written, or `None` if it is below the first entry.
    pub fn epoch_at(&self, offset: i64) -> Option<i32> {
        let begun = self.entries.partition_point(|&(_, start)| start <= offset);
        self.entries[..begun].last().map(|&(epoch, _)| epoch)
    }

    pub(crate) fn last(&self) -> Option<(i32, i64)> {
        self.entries.last().copied()
    }

    /// Removes the epochs that begin at or above `offset`.
    pub(crate) fn cut_from(&mut self, offset: i64) {
        self.entries.retain(|&(_, start)| start < offset);
    }

    /// Removes the epochs that end at or below `offset`, and makes the next epoch begin there.
    pub(crate) fn cut_before(&mut self, offset: i64) {
        let begun = self.entries.partition_point(|&(_, start)| start <= offset);
        if let Some(last_begun) = begun.checked_sub(1) {
            self.entries[last_begun].1 = offset;
            self.entries.drain(..last_begun);
        }
    }

    /// Records a batch's epoch as a recovering broker does. A lower epoch replaces higher ones, so
    /// that one corrupt epoch field does not hide all later epochs.
    pub(crate) fn observe(&mut self, epoch: i32, offset: i64) {
        if epoch < 0 {
            return;
        }
        while self.entries.pop_if(|last| last.0 > epoch).is_some() {}
        if self.entries.last().is_none_or(|last| last.0 < epoch) {
            self.entries.push((epoch, offset));
        }
    }

    pub(crate) fn to_text(&self) -> String {
        checkpoint_text(self.iter().map(|(epoch, offset)| format!("{epoch} {offset}")))
    }
}

/// The four files in which a log directory keeps one offset for each partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CheckpointKind {
    /// The offset below which the log was flushed.
    RecoveryPoint,
    /// The high watermark. A broker writes this file periodically, so it can lag.
    HighWatermark,
    /// The log start offset, for partitions whose records were deleted within a segment or moved to
    /// tiered storage.
    LogStart,
    /// The first offset that has not been compacted yet.
    Cleaner,
}

impl CheckpointKind {
    pub(crate) const ALL: [Self; 4] =
        [Self::RecoveryPoint, Self::HighWatermark, Self::LogStart, Self::Cleaner];

    /// Returns the name of the file in the log directory.
    pub const fn file_name(self) -> &'static str {
        match self {
            Self::RecoveryPoint => "recovery-point-offset-checkpoint",
            Self::HighWatermark => "replication-offset-checkpoint",
            Self::LogStart => "log-start-offset-checkpoint",
            Self::Cleaner => "cleaner-offset-checkpoint",
        }
    }
}

/// One of a log directory's [offset checkpoints](CheckpointKind).
///
/// ```
/// use kafka_records::log::OffsetCheckpoint;
///
/// let checkpoint = OffsetCheckpoint::parse(b"0\n2\norders 0 557\nclicks 4 12\n")?;
/// assert_eq!(checkpoint.get("orders", 0), Some(557));
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OffsetCheckpoint {
    offsets: BTreeMap<(String, i32), i64>,
}

impl OffsetCheckpoint {
    /// Parses the text of a file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut offsets = BTreeMap::new();
        for line in checkpoint_entries(bytes)? {
            let line = line?;
            let [topic, partition, offset] = line.fields("a topic, a partition and an offset")?;
            let partition = line.number(partition, "a partition")?;
            offsets.insert((topic.into(), partition), line.number(offset, "an offset")?);
        }
        Ok(Self { offsets })
    }

    /// Returns the offset of one partition, if the file lists it.
    pub fn get(&self, topic: &str, partition: i32) -> Option<i64> {
        self.offsets.get(&(topic.into(), partition)).copied()
    }

    pub(crate) fn set(&mut self, topic: &str, partition: i32, offset: i64) {
        self.offsets.insert((topic.into(), partition), offset);
    }

    /// Returns each topic, partition and offset, sorted by topic and partition.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, i32, i64)> {
        self.offsets.iter().map(|((topic, partition), &offset)| (&**topic, *partition, offset))
    }

    pub(crate) fn to_text(&self) -> String {
        let line = |(topic, partition, offset)| format!("{topic} {partition} {offset}");
        checkpoint_text(self.iter().map(line))
    }
}

/// Checks the version and the count, and returns the lines after them.
fn checkpoint_entries(bytes: &[u8]) -> Result<Lines<'_>, Error> {
    let mut lines = Lines::new(bytes)?;
    let Some(version) = lines.next().transpose()? else { return Ok(lines) };
    if version.text != "0" {
        return Err(version.expected("version 0", version.text));
    }
    let count_line = lines.next_or_end()?;
    let count: usize = count_line.number(count_line.text, "the number of entries")?;
    let found = lines.clone().try_fold(0, |found, line| line.map(|_| found + 1))?;
    if found != count {
        return Err(count_line.error(format_args!("the count is {count}, but {found} follow")));
    }
    Ok(lines)
}

fn checkpoint_text(entries: impl ExactSizeIterator<Item = String>) -> String {
    let mut text = format!("0\n{}\n", entries.len());
    for entry in entries {
        // Writing to a string cannot fail.
        let _ = writeln!(text, "{entry}");
    }
    text
}
