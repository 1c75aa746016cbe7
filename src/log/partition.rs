//! What a partition's directory holds.

use alloc::string::String;
use alloc::vec::Vec;
use std::fs;
use std::path::{Path, PathBuf};

use super::directory::{
    belongs_to_partition, incomplete, list, location, own_name, read_checkpoint,
};
use super::error::{IoContext, read_file, unless_missing};
use super::name::{self, FileName, Stage};
use super::text::check_quorum_state;
use super::{
    CheckpointKind, Error, Fault, FaultKind, LeaderEpochs, PartitionMetadata, PartitionName,
    PartitionReader, ReadOptions, Segment,
};
use crate::index::ProducerSnapshot;

/// How often to list a directory in which a broker keeps renaming files.
const LISTING_ATTEMPTS: usize = 8;

/// The files of one partition, as they were when it was opened. No file is held open.
///
/// The segments are those that a broker would load: `.deleted` and `.cleaned` files are left out,
/// and a finished `.swap` stands in for the segments that it replaces. So no record comes twice.
///
/// ```
/// use kafka_records::log::Partition;
///
/// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
/// assert_eq!(partition.name().unwrap().topic(), "orders");
/// let bases: Vec<_> = partition.segments().iter().filter_map(|s| s.base_offset()).collect();
/// assert_eq!(bases, [0, 208, 433]);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Partition {
    path: PathBuf,
    is_directory: bool,
    name: Option<PartitionName>,
    segments: Vec<Segment>,
    producer_snapshots: Vec<SnapshotFile>,
    metadata_snapshots: Vec<SnapshotFile>,
    pub(super) ignored: Vec<Fault>,
}

impl Partition {
    /// Lists a partition's directory, whatever its name. Given a file of batches instead, whatever
    /// its name, this is a partition of that one segment.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut partition = Self {
            path: path.into(),
            is_directory: fs::metadata(path).in_file(path)?.is_dir(),
            name: None,
            segments: Vec::new(),
            producer_snapshots: Vec::new(),
            metadata_snapshots: Vec::new(),
            ignored: Vec::new(),
        };
        if partition.is_directory {
            partition.list()?;
        } else {
            partition.segments.push(Segment::lone(path)?);
        }
        Ok(partition)
    }

    fn list(&mut self) -> Result<(), Error> {
        // A listing can miss a file that is renamed meanwhile, so it must come out the same twice.
        let mut names = list(&self.path)?;
        for _ in 1..LISTING_ATTEMPTS {
            let earlier = core::mem::replace(&mut names, list(&self.path)?);
            if earlier == names {
                break;
            }
        }
        let own_name = own_name(&self.path);
        if names.iter().chain([&own_name]).any(|name| name.ends_with(name::INCOMPLETE)) {
            return Err(incomplete(&self.path).into());
        }
        self.name = PartitionName::parse(&own_name);
        let is_empty_partition =
            self.name.is_some() && names.iter().all(|name| name.starts_with('.'));
        if !is_empty_partition && !names.iter().any(|name| belongs_to_partition(name)) {
            let reason = "no Kafka log here: no file has a name like 00000000000000000000.log \
                (a segment with another name can be given by its own path)";
            return Err(Fault::new(FaultKind::Io, &self.path, reason).into());
        }
        self.find_segments(&names)?;
        self.find_side_files(&names);
        Segment::link(&mut self.segments, self.producer_snapshots.last().map(|s| s.offset));
        Ok(())
    }

    /// Settles an interrupted compaction in the way that a starting broker does.
    fn find_segments(&mut self, names: &[String]) -> Result<(), Error> {
        let files = || names.iter().filter_map(|name| Some((name, FileName::parse(name)?)));
        let cleaning_from =
            files().filter(|(_, file)| file.stage == Stage::Cleaned).map(|(_, f)| f.offset).min();
        let (mut logs, mut replaced) = (Vec::new(), Vec::new());
        for (name, file) in files().filter(|(_, file)| file.extension == name::LOG) {
            let segment = Segment::listed(self.path.join(name), file.offset);
            match file.stage {
                Stage::Live => logs.push(segment),
                Stage::Swap if cleaning_from.is_none_or(|from| file.offset < from) => {
                    // If it is gone, the broker has just given it its final name.
                    let Some(end) = unless_missing(segment.end_offset(ReadOptions::new()))? else {
                        let path = self.path.join(name::file_name(file.offset, name::LOG));
                        logs.push(Segment::listed(path, file.offset));
                        continue;
                    };
                    replaced.push(file.offset..=file.offset.max(end - 1));
                    self.segments.push(segment);
                }
                Stage::Swap | Stage::Cleaned => self.ignore(name, "compaction has not finished it"),
                Stage::Deleted => self.ignore(name, "it is waiting to be removed"),
            }
        }
        for segment in logs {
            if replaced.iter().any(|range| range.contains(&segment.base())) {
                let reason = "a finished `.swap` segment replaces it";
                self.ignored.push(Fault::new(FaultKind::Ignored, segment.path(), reason));
            } else {
                self.segments.push(segment);
            }
        }
        self.segments.sort_by_key(Segment::base);
        self.segments.dedup_by(|a, b| a.path() == b.path());
        Ok(())
    }

    fn find_side_files(&mut self, names: &[String]) {
        for name in names {
            let path = self.path.join(name);
            if let Some((offset, epoch)) = name::parse_metadata_snapshot(name) {
                self.metadata_snapshots.push(SnapshotFile { path, offset, epoch: Some(epoch) });
            } else if let Some(FileName { offset, extension, stage }) = FileName::parse(name) {
                let has_log = self.segments.binary_search_by_key(&offset, Segment::base).is_ok();
                match extension {
                    _ if stage != Stage::Live => {}
                    name::PRODUCER_SNAPSHOT => {
                        self.producer_snapshots.push(SnapshotFile { path, offset, epoch: None });
                    }
                    name::OFFSET_INDEX | name::TIME_INDEX | name::TRANSACTION_INDEX if !has_log => {
                        self.ignore(name, "the index has no log");
                    }
                    _ => {}
                }
            } else if name.contains(".log") && !name.starts_with('.') {
                self.ignore(name, "it is not named as a segment is; give its own path to read it");
            }
        }
        self.producer_snapshots.sort_by_key(|snapshot| snapshot.offset);
        self.metadata_snapshots.sort_by_key(|snapshot| (snapshot.offset, snapshot.epoch));
    }

    fn ignore(&mut self, name: &str, reason: &str) {
        self.ignored.push(Fault::new(FaultKind::Ignored, &self.path.join(name), reason));
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The topic and number, if the directory is named as a broker names it.
    pub fn name(&self) -> Option<&PartitionName> {
        self.name.as_ref()
    }

    /// The segments, by base offset.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The `.snapshot` files, by offset.
    pub fn producer_snapshots(&self) -> &[SnapshotFile] {
        &self.producer_snapshots
    }

    /// The `.checkpoint` files of a KRaft metadata log, by offset. Each is a file of batches, which
    /// [`Reader::open`](super::Reader::open) reads.
    pub fn metadata_snapshots(&self) -> &[SnapshotFile] {
        &self.metadata_snapshots
    }

    /// A reader at the first batch of the first segment.
    pub fn reader(&self, options: ReadOptions) -> PartitionReader {
        PartitionReader::new(self.clone(), options)
    }

    /// Reads `leader-epoch-checkpoint`, if there is one.
    pub fn leader_epochs(&self) -> Result<Option<LeaderEpochs>, Error> {
        let path = self.side_file(name::LEADER_EPOCHS);
        path.map_or(Ok(None), |path| unless_missing(LeaderEpochs::read(path)))
    }

    /// Reads `partition.metadata`, if there is one. Brokers write it from Kafka 2.8 on.
    pub fn metadata(&self) -> Result<Option<PartitionMetadata>, Error> {
        let path = self.side_file(name::PARTITION_METADATA);
        path.map_or(Ok(None), |path| unless_missing(PartitionMetadata::read(path)))
    }

    /// The path of `quorum-state`, if there is one and it is whole.
    pub(super) fn quorum_state(&self) -> Result<Option<PathBuf>, Error> {
        let Some(path) = self.side_file(name::QUORUM_STATE) else { return Ok(None) };
        Ok(unless_missing(check_quorum_state(&path))?.map(|()| path))
    }

    fn side_file(&self, name: &str) -> Option<PathBuf> {
        self.is_directory.then(|| self.path.join(name))
    }

    /// The first offset that a broker would serve from these files: the first segment's base, or
    /// what the checkpoint of the log directory above says, if that is higher.
    pub fn log_start_offset(&self) -> Result<i64, Error> {
        let base = self.segments.first().map_or(0, Segment::base);
        let location = location(&self.path);
        let (Some(name), Some(log_dir)) = (&self.name, location.parent()) else { return Ok(base) };
        let checkpoint = read_checkpoint(log_dir, CheckpointKind::LogStart)?;
        Ok(checkpoint.get(name.topic(), name.partition()).map_or(base, |start| start.max(base)))
    }

    /// The offset after the last sound batch: the one that the next record would get.
    pub fn end_offset(&self) -> Result<i64, Error> {
        self.end_offset_within(ReadOptions::new())
    }

    pub(super) fn end_offset_within(&self, limits: ReadOptions) -> Result<i64, Error> {
        self.segments.last().map_or(Ok(0), |segment| segment.end_offset(limits))
    }
}

/// A file that holds state as of some offset: a producer snapshot or a KRaft metadata snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SnapshotFile {
    path: PathBuf,
    offset: i64,
    epoch: Option<i32>,
}

impl SnapshotFile {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The first offset that the snapshot does not cover.
    pub fn end_offset(&self) -> i64 {
        self.offset
    }

    /// The leader epoch in the name of a metadata snapshot.
    pub fn epoch(&self) -> Option<i32> {
        self.epoch
    }
}

impl ProducerSnapshot<Vec<u8>> {
    /// Reads and checks a `.snapshot` file. Needs the `std` feature.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::parse(read_file(path)?).map_err(|error| Error::from(error).in_file(path))
    }
}
