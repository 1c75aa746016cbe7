//! A partition, or some of its segments.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::listing::{Bucket, Listing, SnapshotFile};
use super::missing::Missing;
use super::remote::RemoteLog;
use crate::log::error::{Error, IoContext, unless_missing};
use crate::log::fault::Fault;
use crate::log::files::name::{self, PartitionName};
use crate::log::files::{CheckpointKind, LeaderEpochs, PartitionMetadata, check_quorum_state};
use crate::log::options::ReadOptions;
use crate::log::segment::{PartitionContext, Segment};
use crate::log::store::side_file::{SHORT_TEXT_LIMIT, SideFile};
use crate::log::store::{Checkpoints, FileKind, Store, local, parent_of};

/// The files of one partition, as listed when it was opened. It keeps no file open.
///
/// The segments are those that a broker would load, so no record is read twice: `.deleted` and
/// `.cleaned` files are left out, and a finished `.swap` file replaces the segments that it covers.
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
    listing: Arc<Listing>,
    /// If only some files were opened: the path of the first, and their range in the listing.
    part: Option<(PathBuf, Range<usize>)>,
    /// Readers treat this offset as the end of the log.
    pub(super) limit: i64,
}

impl Partition {
    /// Opens a partition's directory, or a single file of batches. Either may have any name.
    ///
    /// A single file becomes a partition with one segment. If the file is in a partition's
    /// directory, the other files there are used to find where it should end and how its
    /// transactions end.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_in(local(), path)
    }

    /// Like [`open`](Self::open), in any store. A [repair](Self::repair) writes to the same store.
    pub fn open_in(store: Arc<dyn Store>, path: impl AsRef<Path>) -> Result<Self, Error> {
        Opener::new(store).open(path.as_ref())
    }

    /// Creates a partition from objects in tiered storage. If `disk` is given, its segments follow
    /// the objects. [`RemoteLog`] has an example.
    ///
    /// Offsets that lie between two objects, or between the objects and the disk, are reported as
    /// missing when they are read. Offsets that are out of order or given twice are
    /// [refused](crate::log::FaultKind::Refused).
    pub fn remote(log: RemoteLog, disk: Option<&Self>) -> Result<Self, Error> {
        Ok(Self::whole_of(log.into_listing(disk.map(|disk| &*disk.listing))?.into()))
    }

    /// Returns whether the partition includes objects in tiered storage.
    pub fn has_remote_segments(&self) -> bool {
        self.listing.bucket.is_some()
    }

    /// Returns whether the partition is only in tiered storage, so that nothing can be appended.
    pub(super) fn is_remote_only(&self) -> bool {
        matches!(self.listing.bucket, Some(Bucket::Alone(_)))
    }

    /// Reads the high watermark from the parent directory's checkpoint. A running broker writes
    /// that file every few seconds, so the value can lag.
    pub fn high_watermark(&self) -> Result<Option<i64>, Error> {
        Ok(self.context().look_up(CheckpointKind::HighWatermark)?.flatten())
    }

    /// Returns a view of the log that ends before `offset`. Readers that
    /// [follow](ReadOptions::follow) ignore this limit. So do verifying, repairing, rewriting and
    /// comparing, which always cover whole files.
    ///
    /// Unlike with [`ReadOptions::end_offset`], a transaction whose marker is beyond the limit
    /// counts as open, as it does for a consumer at the high watermark.
    ///
    /// ```
    /// use kafka_records::log::Partition;
    ///
    /// let replica = Partition::open("testdata/broker/logs/orders-0")?;
    /// let replicated = replica.as_of_offset(replica.high_watermark()?.unwrap_or(i64::MAX));
    /// assert_eq!(replicated.end_offset()?, replica.end_offset()?); // after a clean stop
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    #[must_use]
    pub fn as_of_offset(&self, offset: i64) -> Self {
        Self { limit: self.limit.min(offset), ..self.clone() }
    }

    pub(crate) fn without_limit(&self) -> Self {
        Self { limit: i64::MAX, ..self.clone() }
    }

    pub(super) fn whole_of(listing: Arc<Listing>) -> Self {
        Self { listing, part: None, limit: i64::MAX }
    }

    /// Merges adjacent list items that are consecutive segment files of one directory, such as a
    /// shell's expansion of `DIR/*.log`. If they are all of the directory's segments, the result is
    /// the whole directory.
    ///
    /// ```
    /// use kafka_records::log::Partition;
    ///
    /// let dir = Partition::open("testdata/corpus/partitions/orders-0")?;
    /// let files = dir.segments().iter().map(|segment| Partition::open(segment.path()));
    /// let joined = Partition::merge_segment_files(&files.collect::<Result<Vec<_>, _>>()?);
    /// assert_eq!((joined.len(), joined[0].path()), (1, dir.path()));
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    #[must_use]
    pub fn merge_segment_files(partitions: &[Self]) -> Vec<Self> {
        let dir_of =
            |partition: &Self| Some(parent_of(partition.named_file()?.path()).to_path_buf());
        let runs = partitions.chunk_by(|a, b| dir_of(a).is_some_and(|dir| dir_of(b) == Some(dir)));
        runs.flat_map(|run| Self::join_files(run).unwrap_or_else(|| run.into())).collect()
    }

    fn join_files(run: &[Self]) -> Option<Vec<Self>> {
        let (first, file) = run.first().and_then(|first| Some((first, first.named_file()?)))?;
        let listing = match run {
            _ if first.listing.is_directory => first.listing.clone(),
            [_] => return None,
            _ => Opener::new(file.context.store.clone()).list(parent_of(file.path())).ok()?,
        };
        let bases = run.iter().filter_map(|partition| partition.named_file()?.base_offset());
        if bases.eq(listing.log_bases.iter().copied()) {
            return Some([Self::whole_of(listing)].into());
        }
        let mut joined: Vec<Self> = Vec::new();
        for partition in run {
            let Some(index) = partition.named_file().and_then(|file| listing.index_of(file)) else {
                joined.push(partition.clone());
                continue;
            };
            match joined.last_mut().filter(|last| Arc::ptr_eq(&last.listing, &listing)) {
                Some(Self { part: Some((_, range)), .. }) if range.end == index => range.end += 1,
                _ => joined.push(Self::file_in(listing.clone(), partition.path(), index)),
            }
        }
        Some(joined)
    }

    fn file_in(listing: Arc<Listing>, path: &Path, index: usize) -> Self {
        Self { part: Some((path.into(), index..index + 1)), ..Self::whole_of(listing) }
    }

    /// Returns the segment, if a single file with a segment's name was opened.
    fn named_file(&self) -> Option<&Segment> {
        let [segment] = self.segments() else { return None };
        let is_log = segment.path().extension().is_some_and(|extension| extension == name::LOG);
        Some(segment).filter(|_| self.part.is_some() && is_log && segment.base_offset().is_some())
    }

    /// Returns the path that was opened.
    pub fn path(&self) -> &Path {
        self.part.as_ref().map_or(&self.listing.path, |(path, _)| path)
    }

    /// Returns the topic and partition number, if the directory is named `topic-partition`.
    pub fn name(&self) -> Option<&PartitionName> {
        self.directory()?.context.name.as_ref()
    }

    /// Returns the segments, sorted by base offset.
    pub fn segments(&self) -> &[Segment] {
        let all = &self.listing.segments[..];
        self.part.as_ref().map_or(all, |(_, range)| all.get(range.clone()).unwrap_or_default())
    }

    /// Returns a fault for each segment whose `.log` is gone while its indexes remain, or is in a
    /// format that no broker loads. Readers and [`verify`](Self::verify) report these too.
    pub fn missing_segments(&self) -> impl Iterator<Item = &Fault> {
        self.missing().iter().map(|missing| &missing.fault)
    }

    /// Returns the producer `.snapshot` files, sorted by offset.
    pub fn producer_snapshots(&self) -> &[SnapshotFile] {
        self.directory().map_or(&[], |listing| &listing.producer_snapshots)
    }

    /// Returns the `.checkpoint` files of a KRaft metadata log, sorted by offset. They contain
    /// batches, so read them with [`Reader::open`](crate::log::Reader::open).
    pub fn metadata_snapshots(&self) -> &[SnapshotFile] {
        self.directory().map_or(&[], |listing| &listing.metadata_snapshots)
    }

    /// Reads `leader-epoch-checkpoint`, if there is one.
    pub fn leader_epochs(&self) -> Result<Option<LeaderEpochs>, Error> {
        self.read_side_file(name::LEADER_EPOCHS)
    }

    /// Reads `partition.metadata`, if there is one. Brokers write it from Kafka 2.8 on.
    pub fn metadata(&self) -> Result<Option<PartitionMetadata>, Error> {
        match &self.listing.bucket {
            Some(Bucket::Alone(metadata)) => Ok(metadata.clone()),
            _ => self.read_side_file(name::PARTITION_METADATA),
        }
    }

    fn read_side_file<T: SideFile>(&self, name: &str) -> Result<Option<T>, Error> {
        self.directory().map_or(Ok(None), |dir| T::read_in(self.store(), &dir.path.join(name)))
    }

    /// Checks `quorum-state` and returns its path, if the file exists.
    pub(crate) fn quorum_state(&self) -> Result<Option<PathBuf>, Error> {
        let Some(dir) = self.directory() else { return Ok(None) };
        let path = dir.path.join(name::QUORUM_STATE);
        let bytes = unless_missing(self.store().read_file(&path, SHORT_TEXT_LIMIT))?;
        let checked = bytes.map(|bytes| check_quorum_state(&bytes)).transpose();
        Ok(checked.map_err(|error| error.in_file(&path))?.map(|()| path))
    }

    /// Returns the first offset that a broker would serve from these files. That is the first
    /// segment's base offset, or the offset in the parent directory's checkpoint if that is higher.
    pub fn log_start_offset(&self) -> Result<i64, Error> {
        // A read from this offset must still report unreadable objects at the start.
        let base = match self.has_remote_segments() {
            true => self.base_offset(),
            false => self.segments().first().map_or(0, Segment::base),
        };
        let start = self.directory().map_or(Ok(None), |dir| dir.context.checkpointed_start())?;
        Ok(start.map_or(base, |start| start.max(base)))
    }

    /// Returns the offset after the last valid batch, which the next record would get.
    pub fn end_offset(&self) -> Result<i64, Error> {
        let end = self.segments().last().map_or(Ok(0), |it| it.end_offset(ReadOptions::new()))?;
        // A read up to this offset must still report unreadable objects at the end.
        let gap = self.missing().last().filter(|_| self.is_remote_only());
        let gap_end = gap
            .map(|it| if it.end < i64::MAX { it.end } else { it.segment.base().saturating_add(1) });
        Ok(gap_end.map_or(end, |gap_end| gap_end.max(end)).min(self.limit))
    }

    /// Returns the listing, or `None` if individual files were opened.
    fn directory(&self) -> Option<&Listing> {
        self.part.is_none().then_some(&self.listing)
    }

    pub(crate) fn is_directory(&self) -> bool {
        self.part.is_none()
    }

    /// Returns whether the partition is a pipe, which can be read only once.
    pub(crate) fn is_pipe(&self) -> bool {
        !self.listing.is_directory && self.store().kind(self.path()) == Some(FileKind::Pipe)
    }

    /// Returns the whole partition that the opened files belong to, or just those files if there is
    /// none.
    pub(crate) fn whole(&self) -> Self {
        if self.listing.is_directory { Self { part: None, ..self.clone() } } else { self.clone() }
    }

    /// Returns the base offset of the first segment, even if that segment is missing.
    pub(crate) fn base_offset(&self) -> i64 {
        let missing = self.missing().first().map(|missing| &missing.segment);
        self.segments().first().into_iter().chain(missing).map(Segment::base).min().unwrap_or(0)
    }

    /// Lists the directory again. A partition of individual files is returned unchanged.
    pub(super) fn listed_again(&self) -> Result<Self, Error> {
        let Some(dir) = self.directory().filter(|_| !self.is_remote_only()) else {
            return Ok(self.clone());
        };
        let mut listing = Listing::read_again(dir.context.clone(), &dir.path)?;
        if let Some(bucket) = &dir.bucket {
            listing = bucket.join(listing);
        }
        Ok(Self::whole_of(listing.into()).as_of_offset(self.limit))
    }

    pub(super) fn missing(&self) -> &[Missing] {
        self.directory().map_or(&[], |listing| &listing.missing)
    }

    pub(crate) fn ignored(&self) -> &[Fault] {
        self.directory().map_or(&[], |listing| &listing.ignored)
    }

    /// Returns the sorted paths whose names stop a broker from starting, unless they are
    /// directories.
    pub(crate) fn unnumbered(&self) -> &[PathBuf] {
        self.directory().map_or(&[], |listing| &listing.unnumbered)
    }

    pub(crate) fn context(&self) -> &PartitionContext {
        &self.listing.context
    }

    pub(crate) fn store(&self) -> &(dyn Store + 'static) {
        &*self.listing.context.store
    }
}

/// Creates a partition with one segment.
impl From<Segment> for Partition {
    fn from(segment: Segment) -> Self {
        let path = segment.path().to_path_buf();
        Self::file_in(Listing::of_file(segment).into(), &path, 0)
    }
}

/// Opens many paths, reading shared listings and checkpoints only once.
pub(super) struct Opener {
    pub(super) store: Arc<dyn Store>,
    checkpoints: HashMap<PathBuf, Arc<Checkpoints>>,
    /// For each directory from which a file was opened, its listing if it is a partition's.
    parents: HashMap<PathBuf, Option<Arc<Listing>>>,
}

impl Opener {
    pub(super) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, checkpoints: HashMap::new(), parents: HashMap::new() }
    }

    pub(super) fn checkpoints_in(&mut self, log_dir: &Path) -> Arc<Checkpoints> {
        let fresh = || Checkpoints::new(self.store.clone(), log_dir);
        self.checkpoints.entry(log_dir.into()).or_insert_with(fresh).clone()
    }

    fn list(&mut self, dir: &Path) -> Result<Arc<Listing>, Error> {
        let checkpoints = self.checkpoints_in(parent_of(&self.store.named_path(dir)));
        Listing::read(checkpoints, dir).map(Arc::new)
    }

    pub(super) fn open(&mut self, path: &Path) -> Result<Partition, Error> {
        let kind = self.store.info(path).in_file(path)?.kind;
        if kind == FileKind::Directory {
            return self.list(path).map(Partition::whole_of);
        }
        if kind == FileKind::BrokenLink {
            self.store.open_file(path)?;
        }
        let file = Segment::lone(self.store.clone(), path)?;
        if kind == FileKind::File
            && file.base_offset().is_some()
            && let Some(listing) = self.partition_above(path)
            && let Some(index) = listing.index_of(&file)
        {
            return Ok(Partition::file_in(listing, path, index));
        }
        Ok(file.into())
    }

    /// Returns the listing of the file's directory, if that is a partition. Any other directory may
    /// mix segments of several partitions.
    fn partition_above(&mut self, file: &Path) -> Option<Arc<Listing>> {
        let (dir, store) = (parent_of(file), self.store.clone());
        if !self.parents.contains_key(dir) {
            let has = |name| !store.is_absent(&dir.join(name));
            let is_partition = PartitionName::parse(&store.base_name(dir)).is_some()
                || has(name::PARTITION_METADATA)
                || has(name::LEADER_EPOCHS);
            let listing = is_partition.then(|| self.list(dir).ok()).flatten();
            self.parents.insert(dir.into(), listing);
        }
        self.parents.get(dir)?.clone()
    }
}
