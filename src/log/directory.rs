//! Log directories, and finding out what a path holds.

use alloc::string::String;
use alloc::vec::Vec;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::error::{IoContext, unless_missing};
use super::name::{self, FileName};
use super::{
    CheckpointKind, Error, Fault, FaultKind, MetaProperties, OffsetCheckpoint, Partition,
    PartitionName, PartitionState,
};

/// How many levels of plain directories [`discover`] looks through.
const SEARCH_DEPTH: usize = 3;

/// Something that [`discover`] found. The set is closed, so that no match can overlook records.
#[derive(Clone, Debug)]
pub enum Source {
    /// One of a broker's `log.dirs`.
    LogDir(LogDir),
    /// A partition's directory, or a single file.
    Partition(Partition),
}

/// Tells what is at `path`: a file, a partition, a log directory, or a folder that holds some of
/// these up to three levels down, such as the copies of a broker's disks.
///
/// Each folder that cannot be read gives an error in its place, and the search goes on. The list is
/// never empty: where there is nothing, it holds one error.
///
/// ```
/// use kafka_records::log::{Source, discover};
///
/// let mut partitions = 0;
/// for source in discover("testdata/corpus/partitions") {
///     partitions += match source? {
///         Source::LogDir(dir) => dir.partitions().len(),
///         Source::Partition(_) => 1,
///     };
/// }
/// assert_eq!(partitions, 4);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[must_use]
pub fn discover(path: impl AsRef<Path>) -> Vec<Result<Source, Error>> {
    let path = path.as_ref();
    let mut found = Vec::new();
    if path.is_dir() {
        search(path, SEARCH_DEPTH, &mut found);
    }
    if found.is_empty() {
        found.push(Partition::open(path).map(Source::Partition));
    }
    found
}

fn search(path: &Path, depth: usize, found: &mut Vec<Result<Source, Error>>) {
    let names = match list_complete(path) {
        Ok(names) => names,
        Err(error) => return found.push(Err(error)),
    };
    let dir = LogDir::from_listing(path, &names);
    // A folder of log directories named `disk-1` and `disk-2` looks the same from above.
    let holds_partitions = dir.partitions.iter().any(|partition| {
        list(&partition.path).is_ok_and(|names| names.iter().any(|n| belongs_to_partition(n)))
    });
    let has_own_files = names.iter().any(|name| belongs_to_log_dir(name));
    let is_named_as_partition = PartitionName::parse(&own_name(path)).is_some();
    // A segment left in a log directory must not hide its partitions, nor a copy in a partition's
    // directory hide that partition.
    let is_log_dir = holds_partitions && (has_own_files || !is_named_as_partition);
    if !is_log_dir && names.iter().any(|name| belongs_to_partition(name)) {
        found.push(Partition::open(path).map(Source::Partition));
    } else if has_own_files || holds_partitions {
        found.push(Ok(Source::LogDir(dir)));
    } else if depth > 0 {
        let children = names.iter().filter(|name| !is_set_aside(name)).map(|name| path.join(name));
        for child in children.filter(|child| may_be_directory(child)) {
            search(&child, depth - 1, found);
        }
    }
}

/// What cannot be examined counts, such as a link to a disk that is not mounted, so that it is
/// reported.
fn may_be_directory(path: &Path) -> bool {
    match fs::metadata(path) {
        Ok(metadata) => metadata.is_dir(),
        Err(error) => error.kind() != io::ErrorKind::NotFound || path.is_symlink(),
    }
}

pub(super) fn belongs_to_partition(name: &str) -> bool {
    FileName::parse(name)
        .is_some_and(|file| file.extension == name::LOG || name::is_side_file(name))
        || name::parse_metadata_snapshot(name).is_some()
        || [name::PARTITION_METADATA, name::LEADER_EPOCHS].contains(&name)
}

fn belongs_to_log_dir(name: &str) -> bool {
    name == name::META_PROPERTIES || CheckpointKind::ALL.iter().any(|kind| kind.file_name() == name)
}

/// Directories that never hold a partition's records.
fn is_set_aside(name: &str) -> bool {
    name.starts_with('.') || ["lost+found", "remote-log-index-cache"].contains(&name)
}

/// The names in a directory, sorted. Kafka's own are all ASCII.
pub(super) fn list(path: &Path) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for entry in fs::read_dir(path).in_file(path)? {
        names.extend(entry.in_file(path)?.file_name().into_string());
    }
    names.sort_unstable();
    Ok(names)
}

/// Like [`list`], but refuses what an unfinished write has left, since part of it is missing.
fn list_complete(path: &Path) -> Result<Vec<String>, Error> {
    let names = list(path)?;
    if own_name(path).ends_with(name::INCOMPLETE) || names.iter().any(|it| it == name::INCOMPLETE) {
        return Err(incomplete(path).into());
    }
    Ok(names)
}

/// The last name in [`location`].
pub(super) fn own_name(path: &Path) -> String {
    location(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The path, with `.` and `..` resolved where they hide the directory's name.
pub(super) fn location(path: &Path) -> PathBuf {
    let resolved =
        if path.file_name().is_some() { std::path::absolute(path) } else { path.canonicalize() };
    resolved.unwrap_or_else(|_| path.into())
}

/// A log directory: a broker's partitions, with its checkpoints and identity.
///
/// ```
/// use kafka_records::log::LogDir;
///
/// let dir = LogDir::open("testdata/corpus/partitions")?;
/// for found in dir.current_partitions() {
///     let partition = found.open()?;
///     println!("{} has {} segments", found.name(), partition.segments().len());
/// }
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LogDir {
    path: PathBuf,
    partitions: Vec<PartitionDir>,
    pub(super) ignored: Vec<Fault>,
}

impl LogDir {
    /// Lists the directory. Its partitions are opened only on request.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Ok(Self::from_listing(path, &list_complete(path)?))
    }

    fn from_listing(path: &Path, names: &[String]) -> Self {
        let (mut partitions, mut ignored) = (Vec::new(), Vec::new());
        for text in names {
            let path = path.join(text);
            match PartitionName::parse(text) {
                _ if belongs_to_partition(text) => {
                    let reason = "it belongs in a partition's directory";
                    ignored.push(Fault::new(FaultKind::Ignored, &path, reason));
                }
                _ if path.is_file() => {}
                _ if text.ends_with(name::INCOMPLETE) => ignored.push(incomplete(&path)),
                Some(name) => partitions.push(PartitionDir { path, name }),
                None if is_set_aside(text) => {}
                None => {
                    let reason = "the directory is not named `topic-partition`";
                    ignored.push(Fault::new(FaultKind::Ignored, &path, reason));
                }
            }
        }
        partitions.sort_by(|a, b| a.name.cmp(&b.name));
        Self { path: path.into(), partitions, ignored }
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every partition directory, in any [state](PartitionState), by topic and number.
    pub fn partitions(&self) -> &[PartitionDir] {
        &self.partitions
    }

    /// The partitions that a broker would serve. Reading these gives no record twice.
    pub fn current_partitions(&self) -> impl Iterator<Item = &PartitionDir> {
        self.partitions.iter().filter(|dir| dir.name.state() == PartitionState::Current)
    }

    /// Reads `meta.properties`, if there is one.
    pub fn meta_properties(&self) -> Result<Option<MetaProperties>, Error> {
        unless_missing(MetaProperties::read(self.path.join(name::META_PROPERTIES)))
    }

    /// Reads one of the offset checkpoints. A missing file has no entries.
    pub fn checkpoint(&self, kind: CheckpointKind) -> Result<OffsetCheckpoint, Error> {
        read_checkpoint(&self.path, kind)
    }
}

pub(super) fn read_checkpoint(dir: &Path, kind: CheckpointKind) -> Result<OffsetCheckpoint, Error> {
    Ok(unless_missing(OffsetCheckpoint::read(dir.join(kind.file_name())))?.unwrap_or_default())
}

pub(super) fn incomplete(path: &Path) -> Fault {
    let reason = "a write is under way here or was interrupted; remove the directory to try again";
    Fault::new(FaultKind::Incomplete, path, reason)
}

/// A partition's directory within a [`LogDir`], not yet opened.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PartitionDir {
    path: PathBuf,
    name: PartitionName,
}

impl PartitionDir {
    /// The directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its topic, number and state.
    pub fn name(&self) -> &PartitionName {
        &self.name
    }

    /// Lists its files.
    pub fn open(&self) -> Result<Partition, Error> {
        Partition::open(&self.path)
    }
}
