//! One `.log` file and the indexes beside it.

use alloc::format;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::error::IoContext;
use super::index_file::IndexFile;
use super::name::{self, FileName, Stage};
use super::reader::Bounds;
use super::{Error, Fault, FaultKind, ReadOptions, Reader};
use crate::index::{OffsetEntry, Slot, TimeEntry};

/// How many index entries a seek tries before it reads from the start of the segment.
const ENTRIES_TRIED: u64 = 4;
/// A search by time reads this much of a segment rather than trust that its time index is complete.
const CHEAP_SCAN: u64 = 256 << 10;

/// A segment of a [`Partition`](super::Partition). It holds no file open, and can be sent to
/// another thread to be read or [verified](Self::verify) there.
#[derive(Clone, Debug)]
pub struct Segment {
    path: PathBuf,
    base_offset: Option<i64>,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Alone,
    Before { path: PathBuf, base_offset: i64 },
    Last { snapshot_offset: Option<i64> },
}

impl Segment {
    pub(super) fn listed(path: PathBuf, base_offset: i64) -> Self {
        Self { path, base_offset: Some(base_offset), place: Place::Alone }
    }

    /// A file that was named by the user.
    pub(super) fn lone(path: &Path) -> Result<Self, Error> {
        let text = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let file = FileName::parse(text);
        if name::is_side_file(text) {
            let reason = "this file holds no batches; give the `.log` or its directory";
            return Err(Fault::new(FaultKind::Io, path, reason).into());
        }
        let base_offset = file.filter(|file| file.extension == name::LOG).map(|file| file.offset);
        Ok(Self { path: path.into(), base_offset, place: Place::Alone })
    }

    /// Tells each of a partition's sorted segments what comes after it.
    pub(super) fn link(segments: &mut [Self], snapshot_offset: Option<i64>) {
        let mut place = Place::Last { snapshot_offset };
        for segment in segments.iter_mut().rev() {
            let own = Place::Before { path: segment.path.clone(), base_offset: segment.base() };
            segment.place = core::mem::replace(&mut place, own);
        }
    }

    /// The `.log` file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The offset in the file's name; `None` for a lone file with some other name. After compaction
    /// the first batch may lie above it.
    pub fn base_offset(&self) -> Option<i64> {
        self.base_offset
    }

    pub(super) fn base(&self) -> i64 {
        self.base_offset.unwrap_or(0)
    }

    pub(super) fn is_alone(&self) -> bool {
        matches!(self.place, Place::Alone)
    }

    /// Whether a later segment exists, so that no broker is writing to this one.
    pub(super) fn is_closed(&self) -> bool {
        matches!(self.place, Place::Before { .. })
    }

    /// The size of the `.log` file now, in bytes.
    pub fn size(&self) -> Result<u64, Error> {
        Ok(fs::metadata(&self.path).in_file(&self.path)?.len())
    }

    /// Opens the `.log` file at its first batch.
    pub fn reader(&self, options: ReadOptions) -> Result<Reader, Error> {
        let file = File::open(&self.path).in_file(&self.path)?;
        let mut reader = Reader::of_file(file, &self.path, options);
        let mut bounds = Bounds {
            base_offset: self.base_offset,
            in_partition: !self.is_alone(),
            ..Bounds::default()
        };
        match &self.place {
            // If the next one is gone, the cleaner may have merged it into this one.
            Place::Before { path, base_offset } => {
                bounds.next_base = path.symlink_metadata().is_ok().then_some(*base_offset);
            }
            Place::Last { snapshot_offset } => bounds.known_end = self.known_end(*snapshot_offset),
            Place::Alone => bounds.known_end = self.known_end(None),
        }
        reader.bounds = bounds;
        Ok(reader)
    }

    fn known_end(&self, snapshot_offset: Option<i64>) -> Option<i64> {
        let by_offset = self.hints(name::OFFSET_INDEX).and_then(|mut index| index.last().ok()?);
        let by_time = self.hints(name::TIME_INDEX).and_then(|mut index| index.last().ok()?);
        let offsets =
            [by_offset.map(|e: OffsetEntry| e.offset()), by_time.map(|e: TimeEntry| e.offset())];
        offsets
            .into_iter()
            .flatten()
            .map(|last| last.saturating_add(1))
            .chain(snapshot_offset)
            .max()
    }

    /// Where the index with this extension would be.
    pub(super) fn index_path(&self, extension: &str) -> Option<PathBuf> {
        let text = self.path.file_name()?.to_str()?;
        let file = FileName::parse(text).filter(|_| self.base_offset.is_some())?;
        let (stem, _) = text.split_once('.')?;
        let stage = match file.stage {
            Stage::Live => "",
            Stage::Cleaned => ".cleaned",
            Stage::Swap => ".swap",
            Stage::Deleted => ".deleted",
        };
        Some(self.path.with_file_name(format!("{stem}.{extension}{stage}")))
    }

    pub(super) fn index<E: Slot>(&self, extension: &str) -> Result<Option<IndexFile<E>>, Error> {
        self.index_path(extension).map_or(Ok(None), |path| IndexFile::open(path, self.base()))
    }

    /// An index as a means to go faster, which can be done without.
    pub(super) fn hints<E: Slot>(&self, extension: &str) -> Option<IndexFile<E>> {
        self.index(extension).ok().flatten()
    }

    /// The offset after the last sound batch, even if that is too large to load.
    pub(super) fn end_offset(&self, options: ReadOptions) -> Result<i64, Error> {
        let mut reader = self.reader(options.limits_only())?;
        let position = self.position_of_offset(&mut reader, i64::MAX)?;
        reader.jump(position);
        let mut after_large = None;
        loop {
            match reader.advance() {
                Ok(true) => {}
                Ok(false) => {
                    return Ok(reader.next_offset().max(after_large).unwrap_or(self.base()));
                }
                Err(error) if error.kind() == FaultKind::Io => return Err(error),
                Err(error) => {
                    reader.skip_damage();
                    if !error.is_damage() {
                        after_large = reader.passed_offset();
                    }
                }
            }
        }
    }

    /// A position before which no batch reaches `offset`.
    pub(super) fn position_of_offset(
        &self,
        reader: &mut Reader,
        offset: i64,
    ) -> Result<u64, Error> {
        let Some(mut index) = self.hints::<OffsetEntry>(name::OFFSET_INDEX) else { return Ok(0) };
        let count = index.count_where(|entry| entry.offset() <= offset).unwrap_or(0);
        for slot in (count.saturating_sub(ENTRIES_TRIED)..count).rev() {
            let Ok(Some(entry)) = index.get(slot) else { continue };
            // An entry may hold the first offset of a legacy wrapper, whose header gives the last.
            if let Some(found) = reader.sound_frame_at(entry.position())?
                && let first = found.first_offset().unwrap_or(found.last_offset())
                && (self.base()..=entry.offset().min(offset)).contains(&first)
            {
                return Ok(entry.position());
            }
        }
        Ok(0)
    }

    /// A position before which no batch reaches `timestamp`, or `None` if none in the segment does.
    pub(super) fn position_of_time(
        &self,
        reader: &mut Reader,
        timestamp: i64,
    ) -> Result<Option<u64>, Error> {
        let Some(mut index) = self.hints::<TimeEntry>(name::TIME_INDEX) else { return Ok(Some(0)) };
        // An entry with the very timestamp would do as well, were it sure to be the first such.
        let count = index.count_where(|entry| entry.timestamp() < timestamp).unwrap_or(0);
        for slot in (count.saturating_sub(ENTRIES_TRIED)..count).rev() {
            let Ok(Some(entry)) = index.get(slot) else { continue };
            if entry.timestamp() < timestamp
                && let Some(position) = self.confirm(reader, entry)?
            {
                let is_last = matches!(index.get(slot + 1), Ok(None));
                let is_far = self.size()?.saturating_sub(position) > CHEAP_SCAN;
                let is_beyond = is_last && is_far && self.tail_stays_within(reader, entry)?;
                return Ok((!is_beyond).then_some(position));
            }
        }
        Ok(Some(0))
    }

    /// The position of the batch that `entry` names, if that has the entry's timestamp.
    fn confirm(&self, reader: &mut Reader, entry: TimeEntry) -> Result<Option<u64>, Error> {
        let position = self.position_of_offset(reader, entry.offset())?;
        reader.jump(position);
        while reader.advance_past_damage()? {
            let Some(found) = reader.entry()? else { break };
            if found.batch().max_timestamp() > entry.timestamp() {
                break;
            }
            if found.batch().last_offset() >= entry.offset() {
                let agrees = found.batch().max_timestamp() == entry.timestamp();
                return Ok(agrees.then_some(found.position()));
            }
        }
        Ok(None)
    }

    /// Whether the last time entry holds the segment's largest timestamp. The two indexes grow
    /// together, so only batches from the last offset entry on can have passed it.
    fn tail_stays_within(&self, reader: &mut Reader, last: TimeEntry) -> Result<bool, Error> {
        let position = self.position_of_offset(reader, i64::MAX)?;
        reader.jump(position);
        loop {
            match reader.next_batch() {
                Ok(Some(found)) if found.batch().max_timestamp() <= last.timestamp() => {}
                Ok(None) => return Ok(true),
                _ => return Ok(false),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::log::{Partition, ReadOptions};

    #[test]
    fn batches_above_the_limit_count_towards_the_end() {
        let dir = "testdata/corpus/partitions/orders-0";
        let partition = Partition::open(dir).unwrap();
        let last = partition.segments().last().unwrap();
        // Kafka named its last producer snapshot for the end of the log.
        assert_eq!(last.end_offset(ReadOptions::new().max_batch_size(61)).unwrap(), 557);
    }
}
