//! Finds the partitions at the paths on the command line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kafka_records::log::{
    self, LocalStore, LogDir, Partition, PartitionName, Source, discover_paths_in,
};
use kafka_records_tiered::{Search, contains_objects, is_object_dir};

use crate::failure::{Failure, Status};
use crate::output::Console;

/// The path that stands for standard input.
pub(crate) const STDIN: &str = "-";

/// How many manifests are read at once. In a mounted bucket each is a request.
const REQUESTS_AT_ONCE: usize = 16;

/// The `PATH...` arguments.
#[derive(clap::Args)]
pub(crate) struct Paths {
    /// A segment file, a partition directory, a log directory or a tiered-storage bucket; `-` is
    /// standard input
    #[arg(value_name = "PATH", required = true, value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
}

/// One item found at a path.
pub(crate) enum Found {
    Input(Input),
    /// Comes after the directory's current partitions.
    LogDir(LogDir),
    /// An error, or a note on objects that a bucket's log leaves out.
    Error(log::Error),
}

/// One sequence of batches.
#[derive(Clone)]
pub(crate) enum Input {
    Stdin,
    Partition(Partition),
}

/// Everything that can be read at the paths.
pub(crate) struct Inputs {
    pub(crate) list: Vec<Input>,
    pub(crate) log_dirs: Vec<LogDir>,
    /// Whether each line of output must name its partition.
    pub(crate) needs_names: bool,
}

impl Paths {
    /// Finds everything at the paths, for `verify`. That includes a bucket's duplicate uploads.
    pub(crate) fn find(&self) -> Vec<Found> {
        self.search(&[], true)
    }

    /// Like [`find`](Self::find), but without a bucket's duplicate uploads and other replicas.
    pub(crate) fn find_logs(&self) -> Vec<Found> {
        self.search(&[], false)
    }

    fn search(&self, topics: &[String], wants_all_copies: bool) -> Vec<Found> {
        let mut found = Vec::new();
        for (index, paths) in self.paths.split(|path| path.as_os_str() == STDIN).enumerate() {
            if index > 0 {
                found.push(Found::Input(Input::Stdin));
            }
            if paths.iter().any(|path| contains_objects(&LocalStore, path)) {
                add_tiered(paths, topics, wants_all_copies, &mut found);
                continue;
            }
            for source in discover_paths_in(Arc::new(LocalStore), paths) {
                match source {
                    Ok(source) => expand(source, &mut found),
                    Err(error) => found.push(Found::Error(error)),
                }
            }
        }
        found
    }

    /// Opens the inputs, and reports those that fail. Consecutive files of one partition become one
    /// input.
    pub(crate) fn open(&self, console: &mut Console) -> Inputs {
        self.open_topics(&[], console)
    }

    /// Like [`open`](Self::open), but in a bucket opens only `topics`, unless that is empty.
    pub(crate) fn open_topics(&self, topics: &[String], console: &mut Console) -> Inputs {
        let (mut list, mut log_dirs, mut run) = (Vec::new(), Vec::new(), Vec::new());
        let joined = |run: Vec<Partition>| {
            Partition::merge_segment_files(&run).into_iter().map(Input::Partition)
        };
        for found in self.search(topics, false) {
            match found {
                Found::Input(Input::Partition(partition)) => run.push(partition),
                Found::Input(stdin) => list.extend(joined(std::mem::take(&mut run)).chain([stdin])),
                Found::LogDir(dir) => log_dirs.push(dir),
                Found::Error(error) => console.report(error),
            }
        }
        list.extend(joined(run));
        let first = list.first().and_then(Input::name);
        // As for a log directory, lines from a bucket name their partition even if there is only
        // one.
        let is_above_objects = |path: &PathBuf| {
            path.is_dir()
                && !is_object_dir(&LocalStore, path)
                && contains_objects(&LocalStore, path)
        };
        let needs_names = !log_dirs.is_empty()
            || list.iter().any(|input| input.name() != first)
            || (list.iter().any(Input::is_tiered) && self.paths.iter().any(is_above_objects));
        Inputs { list, log_dirs, needs_names }
    }
}

/// Searches paths that include a bucket. All files of one partition, local or remote, form one log.
fn add_tiered(
    paths: &[PathBuf],
    topics: &[String],
    wants_all_copies: bool,
    found: &mut Vec<Found>,
) {
    let search = Search::new(Arc::new(LocalStore))
        .threads(REQUESTS_AT_ONCE)
        .check_manifests(wants_all_copies);
    let tiered = if topics.is_empty() { search } else { search.topics(topics) }.find(paths);
    found.extend(tiered.errors.into_iter().map(Found::Error));
    for log in tiered.logs {
        let (faults, unread_copies) =
            if wants_all_copies { (log.faults(), log.unread_copies()) } else { Default::default() };
        let remarks = log.notes().iter().chain(faults);
        found.extend(remarks.map(|fault| Found::Error(fault.clone().into())));
        let partitions = [log.partition()].into_iter().chain(unread_copies);
        found.extend(partitions.map(|partition| Found::Input(Input::Partition(partition.clone()))));
    }
    found.extend(tiered.log_dirs.into_iter().map(Found::LogDir));
}

/// Fails if `path` is in a bucket, for the commands that work only on a broker's own files.
pub(crate) fn refuse_bucket(path: &Path) -> Result<(), Failure> {
    if !contains_objects(&LocalStore, path) {
        return Ok(());
    }
    let reason = "this is tiered storage, which only cat, batches, ls, stats and verify can read";
    Err(Failure::new(Status::UsageOrIo, format_args!("{}: {reason}", path.display())))
}

fn expand(source: Source, found: &mut Vec<Found>) {
    match source {
        Source::Partition(partition) => found.push(Ok(partition).into()),
        Source::LogDir(dir) => {
            found.extend(dir.current_partitions().map(|partition| partition.open().into()));
            found.push(Found::LogDir(dir));
        }
    }
}

impl From<Result<Partition, log::Error>> for Found {
    fn from(opened: Result<Partition, log::Error>) -> Self {
        opened.map(Input::Partition).map_or_else(Self::Error, Self::Input)
    }
}

impl Input {
    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::Stdin => Path::new(STDIN),
            Self::Partition(partition) => partition.path(),
        }
    }

    /// Returns the topic and partition. For a single file they come from its directory's name.
    pub(crate) fn name(&self) -> Option<PartitionName> {
        let Self::Partition(partition) = self else { return None };
        if !partition.path().is_file() {
            return partition.name().cloned();
        }
        let file = std::path::absolute(partition.path()).ok()?;
        PartitionName::parse(file.parent()?.file_name()?.to_str()?)
    }

    /// Returns the partition's name, or else the path.
    pub(crate) fn title(&self) -> String {
        let name = match self {
            Self::Stdin => None,
            Self::Partition(partition) => partition.name(),
        };
        name.map_or_else(|| self.path().display().to_string(), PartitionName::to_string)
    }

    pub(crate) fn segments(&self) -> &[log::Segment] {
        match self {
            Self::Stdin => &[],
            Self::Partition(partition) => partition.segments(),
        }
    }

    /// Returns the offset in the first segment's name.
    pub(crate) fn base_offset(&self) -> i64 {
        self.segments().first().and_then(log::Segment::base_offset).unwrap_or(0)
    }

    pub(crate) fn is_tiered(&self) -> bool {
        matches!(self, Self::Partition(partition) if partition.has_remote_segments())
    }

    /// Returns whether the input can be read only once.
    pub(crate) fn is_stream(&self) -> bool {
        let is_pipe = |found: std::fs::Metadata| !found.is_file() && !found.is_dir();
        matches!(self, Self::Stdin) || self.path().metadata().is_ok_and(is_pipe)
    }

    /// Returns the total size of the segments whose size is known.
    pub(crate) fn size(&self) -> u64 {
        self.segments().iter().filter_map(|segment| segment.size().ok()).sum()
    }
}

/// The JSON fields that say which partition a line is about.
#[derive(serde::Serialize)]
pub(crate) struct NameFields<'a> {
    topic: Option<&'a str>,
    partition: Option<i32>,
}

impl<'a> From<Option<&'a PartitionName>> for NameFields<'a> {
    fn from(name: Option<&'a PartitionName>) -> Self {
        Self {
            topic: name.map(PartitionName::topic),
            partition: name.map(PartitionName::partition),
        }
    }
}
