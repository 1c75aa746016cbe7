//! Lists the files of a partition's directory.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::missing::{self, Missing};
use crate::index::ProducerSnapshot;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::PartitionMetadata;
use crate::log::files::name::{self, FileName, PartitionName, Stage};
use crate::log::files::swap::Swaps;
use crate::log::options::ReadOptions;
use crate::log::segment::{PartitionContext, Segment};
use crate::log::store::side_file::SideFile;
use crate::log::store::{Checkpoints, Store, WriteWait};

/// How many times to list a directory in which a broker keeps renaming files.
const LISTING_ATTEMPTS: usize = 64;

/// The files of a directory at one moment, or a single file outside any partition.
#[derive(Clone, Debug)]
pub(crate) struct Listing {
    pub(super) path: PathBuf,
    pub(super) is_directory: bool,
    pub(super) context: Arc<PartitionContext>,
    pub(super) segments: Vec<Segment>,
    /// The base offsets of the files that end in `.log`, which a `.swap` may have replaced.
    pub(super) log_bases: Vec<i64>,
    pub(super) missing: Vec<Missing>,
    pub(super) producer_snapshots: Vec<SnapshotFile>,
    pub(super) metadata_snapshots: Vec<SnapshotFile>,
    pub(super) ignored: Vec<Fault>,
    /// The files that a broker treats as segment files, but whose names do not start with an
    /// offset.
    pub(super) unnumbered: Vec<PathBuf>,
    pub(super) bucket: Option<Bucket>,
}

/// The part of a listing that is in tiered storage.
#[derive(Clone, Debug)]
pub(super) enum Bucket {
    Alone(Option<PartitionMetadata>),
    /// The remote objects come before the segments on a broker's disk.
    Before {
        objects: Arc<Listing>,
        end: Option<i64>,
    },
}

/// A file name, as text for parsing. The path is built on demand, since most files do not need one.
pub(super) struct Name {
    pub(super) text: String,
    /// The exact name, if it is not UTF-8.
    raw: Option<OsString>,
    dir: Arc<Path>,
}

impl Name {
    pub(super) fn all(dir: &Path, names: Vec<OsString>) -> Vec<Self> {
        let dir = Arc::<Path>::from(dir);
        let name = |name: OsString| match name.into_string() {
            Ok(text) => Self { text, raw: None, dir: dir.clone() },
            Err(raw) => {
                Self { text: raw.to_string_lossy().into(), raw: Some(raw), dir: dir.clone() }
            }
        };
        names.into_iter().map(name).collect()
    }

    pub(super) fn path(&self) -> PathBuf {
        self.dir.join(self.raw.as_deref().unwrap_or(self.text.as_ref()))
    }

    pub(super) fn ignored(&self, reason: &str) -> Fault {
        Fault::new(FaultKind::Ignored, &self.path(), reason)
    }
}

impl Listing {
    pub(super) fn empty(path: &Path, is_directory: bool, context: Arc<PartitionContext>) -> Self {
        let (segments, log_bases, missing, ignored) = Default::default();
        let (producer_snapshots, metadata_snapshots) = Default::default();
        let path = path.into();
        Self {
            path,
            is_directory,
            context,
            segments,
            log_bases,
            missing,
            producer_snapshots,
            metadata_snapshots,
            ignored,
            unnumbered: Vec::new(),
            bucket: None,
        }
    }

    pub(super) fn of_file(segment: Segment) -> Self {
        let listing = Self::empty(segment.path(), false, segment.context.clone());
        Self { segments: [segment].into(), ..listing }
    }

    /// Lists a partition's directory. `checkpoints` are those of its parent directory.
    pub(super) fn read(checkpoints: Arc<Checkpoints>, path: &Path) -> Result<Self, Error> {
        let store = checkpoints.store.clone();
        let base_name = store.base_name(path);
        if base_name.ends_with(name::INCOMPLETE) {
            return Err(incomplete(path).into());
        }
        let name = PartitionName::parse(&base_name);
        Self::read_again(
            PartitionContext { store, name, checkpoints: Some(checkpoints) }.into(),
            path,
        )
    }

    pub(super) fn read_again(context: Arc<PartitionContext>, path: &Path) -> Result<Self, Error> {
        // A listing can miss a file that is being renamed, so repeat until two listings agree.
        let mut names = context.store.sorted_names(path)?;
        for _ in 1..LISTING_ATTEMPTS {
            if core::mem::replace(&mut names, context.store.sorted_names(path)?) == names
                && !lacks_replacement(&*context.store, path, &names)
            {
                break;
            }
        }
        let names = Name::all(path, names);
        if names.iter().any(|name| name.text.ends_with(name::INCOMPLETE)) {
            return Err(incomplete(path).into());
        }
        let is_new = context.name.is_some() && names.iter().all(|name| name.text.starts_with('.'));
        if !is_new && !names.iter().any(|name| name::belongs_to_partition(&name.text)) {
            let reason = "no Kafka log here: no file has a name like 00000000000000000000.log \
                (a segment with another name can be given by its own path)";
            return Err(Fault::new(FaultKind::Io, path, reason).into());
        }
        let mut listing = Self::empty(path, true, context);
        listing.find_segments(&names)?;
        listing.find_snapshots(&names);
        listing.link_segments(&names);
        let unnumbered = names.into_iter().filter(|name| name::lacks_offset(&name.text));
        listing.unnumbered = unnumbered.map(|name| name.path()).collect();
        Ok(listing)
    }

    /// Finds the segments, resolving an interrupted compaction as a starting broker does.
    fn find_segments(&mut self, names: &[Name]) -> Result<(), Error> {
        let files = || names.iter().filter_map(|name| Some((name, FileName::parse(&name.text)?)));
        let logs = || files().filter(|(_, file)| file.extension == name::LOG);
        let mut swaps = Swaps::new(files().map(|(_, file)| file));
        let (mut renamed, mut identities) = (Vec::new(), BTreeMap::new());
        for (name, file) in logs() {
            if !swaps.is_finished(file) {
                continue;
            }
            let final_path = self.path.join(name::file_name(file.offset, name::LOG));
            let end_of = |path| {
                Segment::listed(&self.context, path, file.offset).end_offset(ReadOptions::new())
            };
            let identity =
                self.context.store.info(&name.path()).ok().and_then(|info| info.identity);
            identities.extend(identity.map(|identity| (name.path(), identity)));
            match end_of(name.path()) {
                // The broker has just renamed the `.swap` to `.log`.
                Err(error) if error.is_missing() => renamed.push((file.offset, final_path)),
                Err(error) if error.kind() == FaultKind::Io => return Err(error),
                end => swaps.add(file.offset, end.unwrap_or(file.offset)),
            }
        }
        for (name, file) in logs() {
            self.log_bases.extend((file.stage == Stage::Live).then_some(file.offset));
            let new_path =
                renamed.iter().find(|(base, _)| *base == file.offset).map(|(_, path)| path);
            let path = new_path.cloned().unwrap_or_else(|| name.path());
            match swaps.reason_to_ignore(file) {
                Some(reason) => self.ignored.push(name.ignored(reason)),
                None => {
                    let mut segment = Segment::listed(&self.context, path, file.offset);
                    segment.swap_identity = identities.get(segment.path()).copied();
                    self.segments.push(segment);
                }
            }
        }
        self.log_bases.sort_unstable();
        self.segments.sort_by_key(Segment::base);
        self.segments.dedup_by(|a, b| a.path() == b.path());
        Ok(())
    }

    fn find_snapshots(&mut self, names: &[Name]) {
        for entry @ Name { text, .. } in names {
            let file = |offset, epoch| SnapshotFile { path: entry.path(), offset, epoch };
            if let Some((offset, epoch)) = name::parse_metadata_snapshot(text) {
                self.metadata_snapshots.push(file(offset, Some(epoch)));
            } else if let Some(FileName { offset, extension, stage }) = FileName::parse(text)
                && (extension, stage) == (name::PRODUCER_SNAPSHOT, Stage::Live)
            {
                self.producer_snapshots.push(file(offset, None));
            }
        }
        self.producer_snapshots.sort_by_key(|snapshot| snapshot.offset);
        self.metadata_snapshots.sort_by_key(|snapshot| (snapshot.offset, snapshot.epoch));
    }

    /// Finds the missing segments, and links each segment to its neighbours.
    fn link_segments(&mut self, names: &[Name]) {
        let snapshot = self.producer_snapshots.last().map(|file| file.offset);
        let (missing, ignored) =
            missing::find(&self.context, &self.path, names, &self.segments, snapshot);
        self.ignored.extend(ignored);
        let mut next: Option<(PathBuf, i64)> = None;
        let mut absent = missing.iter().rev().peekable();
        for segment in self.segments.iter_mut().rev() {
            while let Some(found) = absent.next_if(|it| it.segment.base() > segment.base()) {
                next = Some((found.trace.clone(), found.segment.base()));
            }
            match next.replace((segment.path().into(), segment.base())) {
                Some((path, base_offset)) => segment.set_next(path, base_offset),
                None => segment.set_last(snapshot),
            }
        }
        let mut previous = None;
        for segment in &mut self.segments {
            segment.set_previous(previous.replace(segment.base()));
        }
        self.missing = missing;
    }

    /// Returns the index of the segment that is the same file as `file`.
    pub(super) fn index_of(&self, file: &Segment) -> Option<usize> {
        let index = self.segments.binary_search_by_key(&file.base_offset()?, Segment::base).ok()?;
        (self.segments[index].path().file_name() == file.path().file_name()).then_some(index)
    }
}

/// Returns whether the replacement of a deleted segment exists but is missing from the sorted
/// `names`. Two listings in a row can each miss it during a rename.
fn lacks_replacement(store: &(dyn Store + 'static), dir: &Path, names: &[OsString]) -> bool {
    let mut deleted = names.iter().filter_map(|name| name.to_str()?.strip_suffix(".log.deleted"));
    deleted.any(|stem| {
        // Check in the order in which the cleaner renames the file.
        let stages = [".log.swap", ".log"].map(|ending| OsString::from([stem, ending].concat()));
        stages.iter().all(|name| names.binary_search(name).is_err())
            && stages.iter().any(|name| store.info(&dir.join(name)).is_ok())
    })
}

pub(crate) fn incomplete(path: &Path) -> Fault {
    let reason = "a write is under way here or was interrupted; remove the directory to try again";
    Fault::new(FaultKind::Incomplete, path, reason)
}

/// A producer snapshot or a KRaft metadata snapshot, as listed by a
/// [`Partition`](crate::log::Partition).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SnapshotFile {
    path: PathBuf,
    offset: i64,
    epoch: Option<i32>,
}

impl SnapshotFile {
    pub(super) fn of_producers(path: PathBuf, offset: i64) -> Self {
        Self { path, offset, epoch: None }
    }

    /// Returns the path of the file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the first offset that the snapshot does not cover.
    pub fn end_offset(&self) -> i64 {
        self.offset
    }

    /// Returns the leader epoch in the name of a metadata snapshot, or `None` for a producer
    /// snapshot.
    pub fn epoch(&self) -> Option<i32> {
        self.epoch
    }

    /// Reads a `.snapshot`, or returns `None` if it is gone. A broker writes the file in place, so
    /// this retries briefly if a fresh file looks damaged.
    pub(crate) fn read_producers(
        &self,
        store: &(dyn Store + 'static),
    ) -> Result<Option<ProducerSnapshot<Vec<u8>>>, Error> {
        let mut write_wait = WriteWait::new();
        loop {
            match ProducerSnapshot::read_in(store, &self.path) {
                Err(error) if error.is_damage() && write_wait.wait_for(store, &self.path) => {}
                result => return result,
            }
        }
    }
}
