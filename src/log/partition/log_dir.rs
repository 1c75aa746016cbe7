//! A log directory: a broker's partitions, with its checkpoints and identity.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use super::listing::{Listing, Name, incomplete};
use super::open::Partition;
use crate::log::error::Error;
use crate::log::fault::Fault;
use crate::log::files::name::{self, PartitionName, PartitionState};
use crate::log::files::{CheckpointKind, MetaProperties, OffsetCheckpoint};
use crate::log::store::side_file::SideFile;
use crate::log::store::{Checkpoints, FileKind, Store, local};

/// A log directory: a broker's partitions, with its checkpoints and identity.
///
/// ```
/// use kafka_records::log::LogDir;
///
/// let dir = LogDir::open("testdata/corpus/partitions")?;
/// assert_eq!(dir.current_partitions().count(), 4);
/// for found in dir.current_partitions() {
///     let partition = found.open()?;
///     println!("{} has {} segments", found.name(), partition.segments().len());
/// }
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LogDir {
    path: PathBuf,
    checkpoints: Arc<Checkpoints>,
    partitions: Vec<PartitionDir>,
    pub(crate) ignored: Vec<Fault>,
}

impl LogDir {
    /// Lists the directory, without opening its partitions.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_in(local(), path)
    }

    /// Like [`open`](Self::open), in any store.
    pub fn open_in(store: Arc<dyn Store>, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let names = list_complete(&*store, path)?;
        Ok(Self::from_listing(Checkpoints::new(store, path), path, &names))
    }

    pub(super) fn from_listing(checkpoints: Arc<Checkpoints>, path: &Path, names: &[Name]) -> Self {
        let (mut partitions, mut ignored) = (Vec::new(), Vec::new());
        for entry @ Name { text, .. } in names {
            let path = &entry.path();
            match PartitionName::parse(text) {
                _ if name::belongs_to_partition(text) => {
                    ignored.push(entry.ignored("it belongs in a partition's directory"));
                }
                _ if checkpoints.store.kind(path) == Some(FileKind::File) => {}
                _ if text.ends_with(name::INCOMPLETE) => ignored.push(incomplete(path)),
                Some(name) if name.topic() == name::STAGING_TOPIC => {
                    ignored.push(entry.ignored("a write is under way here or was interrupted; a starting broker removes it"));
                }
                Some(name) => {
                    let checkpoints = IgnoredByEq(checkpoints.clone());
                    partitions.push(PartitionDir { path: path.clone(), name, checkpoints });
                }
                None if is_never_a_partition(text) => {}
                None => ignored.push(entry.ignored("the directory is not named `topic-partition`")),
            }
        }
        partitions.sort_by(|a, b| a.name.cmp(&b.name));
        Self { path: path.into(), checkpoints, partitions, ignored }
    }

    /// Returns the path of the directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns every partition directory, in any [state](PartitionState), sorted by topic and
    /// number.
    pub fn partitions(&self) -> &[PartitionDir] {
        &self.partitions
    }

    /// Returns the partitions that a broker would serve. This leaves out `-future`, `-delete` and
    /// `-stray` directories, so that no record is read twice.
    pub fn current_partitions(&self) -> impl Iterator<Item = &PartitionDir> {
        self.partitions.iter().filter(|dir| dir.name.state() == PartitionState::Current)
    }

    /// Reads `meta.properties`, if there is one.
    pub fn meta_properties(&self) -> Result<Option<MetaProperties>, Error> {
        MetaProperties::read_in(self.store(), &self.path.join(name::META_PROPERTIES))
    }

    /// Reads one of the offset checkpoints. A missing file has no entries.
    pub fn checkpoint(&self, kind: CheckpointKind) -> Result<OffsetCheckpoint, Error> {
        Ok(self.checkpoints.get(kind)?.map(Arc::unwrap_or_clone).unwrap_or_default())
    }

    pub(crate) fn store(&self) -> &(dyn Store + 'static) {
        &*self.checkpoints.store
    }

    pub(crate) fn shared_store(&self) -> Arc<dyn Store> {
        self.checkpoints.store.clone()
    }
}

/// Returns whether this is the name of a directory that never contains a partition.
pub(super) fn is_never_a_partition(name: &str) -> bool {
    name.starts_with('.') || ["lost+found", name::REMOTE_INDEX_CACHE].contains(&name)
}

/// Returns the names in a directory. Fails if an unfinished write left the directory, since some
/// files are then missing.
pub(super) fn list_complete(
    store: &(dyn Store + 'static),
    path: &Path,
) -> Result<Vec<Name>, Error> {
    let names = Name::all(path, store.sorted_names(path)?);
    let has_marker = names.iter().any(|name| name.text == name::INCOMPLETE);
    if has_marker || store.base_name(path).ends_with(name::INCOMPLETE) {
        return Err(incomplete(path).into());
    }
    Ok(names)
}

/// A partition's directory within a [`LogDir`], not yet opened.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PartitionDir {
    path: PathBuf,
    name: PartitionName,
    checkpoints: IgnoredByEq,
}

impl PartitionDir {
    /// Returns the path of the directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the topic, partition number and state.
    pub fn name(&self) -> &PartitionName {
        &self.name
    }

    /// Opens the partition by listing its files.
    pub fn open(&self) -> Result<Partition, Error> {
        Ok(Partition::whole_of(Listing::read(self.checkpoints.0.clone(), &self.path)?.into()))
    }
}

/// A field that equality and hashing ignore, so that two listings of one directory are equal.
#[derive(Clone, Debug)]
struct IgnoredByEq(Arc<Checkpoints>);

impl PartialEq for IgnoredByEq {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for IgnoredByEq {}

impl Hash for IgnoredByEq {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
