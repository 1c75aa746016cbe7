//! Finds the partitions and log directories at a path.

use alloc::sync::Arc;
use alloc::vec::Vec;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use super::log_dir::{LogDir, is_never_a_partition, list_complete};
use super::open::{Opener, Partition};
use crate::log::error::Error;
use crate::log::files::CheckpointKind;
use crate::log::files::name::{self, PartitionName, belongs_to_partition};
use crate::log::store::{FileKind, Store, local};

/// How many levels of plain directories [`discover`] searches.
const SEARCH_DEPTH: usize = 3;

/// Something that [`discover`] found. The enum is exhaustive, so that no wildcard arm can miss
/// records.
#[derive(Clone, Debug)]
pub enum Source {
    /// One of a broker's `log.dirs`.
    LogDir(LogDir),
    /// A partition's directory, or a single file.
    Partition(Partition),
}

/// Finds the logs at `path`. The path may be a file, a partition, a log directory, or a directory
/// that contains some of these up to three levels down, such as copies of a broker's disks.
///
/// A directory that several links lead to is returned once. A directory that cannot be read is
/// returned as an error, and the search continues. The list is never empty: if nothing is found, it
/// contains one error.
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
    discover_in(local(), path)
}

/// Like [`discover`], in any store.
#[must_use]
pub fn discover_in(store: Arc<dyn Store>, path: impl AsRef<Path>) -> Vec<Result<Source, Error>> {
    discover_paths_in(store, [path])
}

/// Like [`discover_in`], for several paths. A directory that was already found under another name
/// is left out, and files that the paths share are read only once.
#[must_use]
pub fn discover_paths_in(
    store: Arc<dyn Store>,
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Vec<Result<Source, Error>> {
    let mut search = Search { opener: Opener::new(store), seen: HashMap::new(), found: Vec::new() };
    for path in paths {
        let path = path.as_ref();
        let is_directory = search.opener.store.kind(path) == Some(FileKind::Directory);
        if !is_directory || !search.visit(path, SEARCH_DEPTH) {
            search.found.push(search.opener.open(path).map(Source::Partition));
        }
    }
    search.found
}

struct Search {
    opener: Opener,
    /// The visited directories, by canonical path.
    seen: HashMap<PathBuf, Visit>,
    found: Vec<Result<Source, Error>>,
}

struct Visit {
    path: PathBuf,
    /// How many levels below the directory have been searched.
    depth: usize,
    found_any: bool,
}

enum Directory {
    Log(Result<Source, Error>),
    /// A directory that is not a log, with its subdirectories.
    Plain(Vec<PathBuf>),
}

impl Search {
    /// Searches a directory. Returns whether it contains anything, even something found before.
    fn visit(&mut self, path: &Path, depth: usize) -> bool {
        let canonical = self.opener.store.canonicalize(path).unwrap_or_else(|_| path.into());
        if let Some(visit) =
            self.seen.get(&canonical).filter(|it| it.depth >= depth && it.path != path)
        {
            return visit.found_any;
        }
        let visit = |depth, found_any| Visit { path: path.into(), depth, found_any };
        self.seen.insert(canonical.clone(), visit(depth, false));
        let done = match self.examine(path) {
            Directory::Plain(children) => {
                let children = children.iter().filter(|_| depth > 0);
                visit(depth, children.filter(|child| self.visit(child, depth - 1)).count() > 0)
            }
            Directory::Log(source) => {
                self.found.push(source);
                visit(usize::MAX, true)
            }
        };
        let found_any = done.found_any;
        self.seen.insert(canonical, done);
        found_any
    }

    fn examine(&mut self, path: &Path) -> Directory {
        let store = self.opener.store.clone();
        let names = match list_complete(&*store, path) {
            Ok(names) => names,
            Err(error) => return Directory::Log(Err(error)),
        };
        // Check the contents, since log directories named `disk-1` and `disk-2` look like
        // partitions.
        let mut partitions = names.iter().filter(|name| {
            PartitionName::parse(&name.text).is_some_and(|it| it.topic() != name::STAGING_TOPIC)
        });
        let holds_partitions = partitions.any(|partition| {
            let names = store.list(&partition.path()).unwrap_or_default();
            names.iter().any(|name| belongs_to_partition(&name.to_string_lossy()))
        });
        let has_own_files = names.iter().any(|name| belongs_to_log_dir(&name.text));
        let is_named_as_partition = PartitionName::parse(&store.base_name(path)).is_some();
        // A stray segment in a log directory must not hide its partitions. A copy inside a
        // partition's directory must not hide that partition.
        let is_log_dir = holds_partitions && (has_own_files || !is_named_as_partition);
        if !is_log_dir && names.iter().any(|name| belongs_to_partition(&name.text)) {
            drop(names);
            return Directory::Log(self.opener.open(path).map(Source::Partition));
        }
        if has_own_files || holds_partitions {
            let dir = LogDir::from_listing(self.opener.checkpoints_in(path), path, &names);
            return Directory::Log(Ok(Source::LogDir(dir)));
        }
        let children = names.into_iter().filter(|name| !is_never_a_partition(&name.text));
        Directory::Plain(
            children
                .map(|name| name.path())
                .filter(|child| may_be_directory(&*store, child))
                .collect(),
        )
    }
}

/// Also returns true for a path that cannot be examined, such as a link to an unmounted disk, so
/// that the path is reported.
fn may_be_directory(store: &dyn Store, path: &Path) -> bool {
    match store.info(path) {
        Ok(info) => [FileKind::Directory, FileKind::BrokenLink].contains(&info.kind),
        Err(error) => error.kind() != io::ErrorKind::NotFound,
    }
}

fn belongs_to_log_dir(name: &str) -> bool {
    name == name::META_PROPERTIES || CheckpointKind::ALL.iter().any(|kind| kind.file_name() == name)
}
