//! Finds and reads a topic's logs, for the cluster view and the groups view.

mod error;
mod fields;
mod log_end;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

pub use error::{ReplayError, ReplayErrorKind};
use kafka_records::Record;
use kafka_records::log::{self, Entry, FaultKind, Partition, PartitionName, ReadOptions, Source};
pub(crate) use log_end::LogEnd;
use log_end::is_torn_last_batch;

use crate::{InternalTopic, MessageError, MessageErrorKind};

/// How to replay a log into a view.
///
/// ```
/// use kafka_records_metadata::{ReplayOptions, groups};
///
/// let (path, tight) = ("../testdata/metadata/3.9.1/logs", ReplayOptions::new().max_batch_size(200));
/// assert!(groups::read(path, tight).is_err());
/// assert!(!groups::read(path, tight.skip_damage(true))?.problems.is_empty());
/// # Ok::<(), kafka_records_metadata::ReplayError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ReplayOptions {
    read: ReadOptions,
    skip_damage: bool,
    accept_truncated_log: bool,
}

impl ReplayOptions {
    /// Returns the defaults: both size limits are 256 MiB, and damage is an error.
    pub const fn new() -> Self {
        Self { read: ReadOptions::new(), skip_damage: false, accept_truncated_log: false }
    }

    /// Sets the size of the largest batch that is loaded, in bytes as stored.
    pub const fn max_batch_size(self, bytes: usize) -> Self {
        Self { read: self.read.max_batch_size(bytes), ..self }
    }

    /// Sets the maximum decompressed size of one batch.
    pub const fn max_decompressed_size(self, bytes: usize) -> Self {
        Self { read: self.read.max_decompressed_size(bytes), ..self }
    }

    /// Sets whether to skip damage, batches over a limit and unreadable files, and list them in
    /// [`Replay::problems`]. The view may then be wrong.
    pub const fn skip_damage(self, skip_damage: bool) -> Self {
        Self { skip_damage, ..self }
    }

    /// Ends a log at a torn batch even if later records are lost, as a starting node does.
    pub(crate) const fn accept_truncated_log(self) -> Self {
        Self { accept_truncated_log: true, ..self }
    }
}

/// A view, and the problems that were skipped to build it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replay<T> {
    /// The view.
    pub view: T,
    /// The offset of the last record that the view reflects, if it comes from one log.
    pub last_offset: Option<i64>,
    /// The problems that did not stop the replay: a torn last batch, a damaged snapshot that the
    /// log replaces, records that contradict earlier ones, the first record of each unknown type or
    /// version, groups that have moved, partitions that are absent or out of sync, damage in
    /// another replica or in a partition whose lag is measured, and everything that was
    /// [skipped](ReplayOptions::skip_damage).
    pub problems: Vec<ReplayError>,
}

/// Reads logs, and decides which problems end the replay.
pub(crate) struct Walk {
    options: ReplayOptions,
    problems: Vec<ReplayError>,
    unknown: HashSet<MessageErrorKind>,
}

/// Whether to continue with the next record.
pub(crate) type Step = Result<ControlFlow<()>, ReplayError>;

impl Walk {
    pub(crate) fn new(options: ReplayOptions) -> Self {
        Self { options, problems: Vec::new(), unknown: HashSet::new() }
    }

    /// Returns a walk with the same limits that stops at any damage.
    pub(crate) fn strict(&self) -> Self {
        Self { unknown: self.unknown.clone(), ..Self::new(self.options.skip_damage(false)) }
    }

    pub(crate) fn options(&self) -> ReplayOptions {
        self.options
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.unknown.extend(other.unknown);
    }

    pub(crate) fn finish<T>(self, view: T, last_offset: Option<i64>) -> Replay<T> {
        Replay { view, last_offset, problems: self.problems }
    }

    /// Records a problem that never stops the replay.
    pub(crate) fn note(&mut self, problem: ReplayError) {
        self.problems.push(problem);
    }

    pub(crate) fn is_skipping(&self) -> bool {
        self.options.skip_damage
    }

    /// Records the problem if damage is being skipped, and otherwise returns it as the error.
    pub(crate) fn skip(&mut self, problem: ReplayError) -> Result<(), ReplayError> {
        if self.is_skipping() {
            self.note(problem);
            return Ok(());
        }
        Err(problem)
    }

    /// Opens the logs of `topic` under `path`. One that fails to open can be skipped only if
    /// another opens.
    pub(crate) fn logs_of(
        &mut self,
        topic: InternalTopic,
        path: &Path,
    ) -> Result<Vec<Partition>, ReplayError> {
        let found = find_logs(topic, path)?;
        let has_readable_log = found.iter().any(Result::is_ok);
        let mut logs = Vec::new();
        for opened in found {
            match opened {
                Ok(log) => logs.push(log),
                Err(error) if has_readable_log => self.skip(error.into())?,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(logs)
    }

    /// Returns the decoded message, or `None` if the record is skipped.
    pub(crate) fn decoded<T>(
        &mut self,
        path: &Path,
        offset: i64,
        outcome: Result<T, MessageError>,
    ) -> Result<Option<T>, ReplayError> {
        let error = match outcome {
            Ok(message) => return Ok(Some(message)),
            Err(error) => error,
        };
        let problem = ReplayError::new(path, ReplayErrorKind::Record { offset, error });
        if !error.is_unknown() {
            self.skip(problem)?;
        } else if self.unknown.insert(error.kind()) {
            self.note(problem);
        }
        Ok(None)
    }

    /// Calls `visit` with each record of `partition` from offset `from` on.
    pub(crate) fn records(
        &mut self,
        partition: &Partition,
        from: i64,
        mut visit: impl FnMut(&mut Self, &Entry<'_>, Record<'_>) -> Step,
    ) -> Result<(), ReplayError> {
        let mut decompressor = self.options.read.decompressor();
        let mut reader = partition.reader(self.options.read);
        if from > 0 {
            reader.seek_to_offset(from);
        }
        loop {
            let entry = match reader.next_batch() {
                Ok(Some(entry)) => entry,
                Ok(None) => return Ok(()),
                // A crash leaves a torn batch, and Kafka truncates it at its next start.
                Err(error) if self.ends_log(&error, partition) => {
                    self.note(error.into());
                    return Ok(());
                }
                Err(error) => {
                    self.skip(error.into())?;
                    reader.skip_unreadable();
                    continue;
                }
            };
            // A batch is applied completely or not at all.
            let checked = entry.records(&mut decompressor).and_then(|records| {
                records.clone().try_for_each(|record| record.map(drop)).map(|()| records)
            });
            match checked {
                Ok(records) => {
                    for record in records {
                        if visit(self, &entry, record?)?.is_break() {
                            return Ok(());
                        }
                    }
                }
                Err(error) => self.skip(error.into())?,
            }
        }
    }

    fn ends_log(&self, error: &log::Error, partition: &Partition) -> bool {
        let last = partition.segments().last();
        error.kind() == FaultKind::TornTail
            && last.is_some_and(|last| last.path() == error.path())
            && (self.options.accept_truncated_log || is_torn_last_batch(error))
    }
}

/// Finds and opens the logs of `topic` at or under `path`. A file or partition directory that is
/// given directly counts as one, unless it is named after another topic.
fn find_logs(
    topic: InternalTopic,
    path: &Path,
) -> Result<Vec<Result<Partition, log::Error>>, ReplayError> {
    let mut logs = Vec::new();
    for source in log::discover(path) {
        match source {
            Err(error) if error.path() == path => return Err(error.into()),
            Err(error) => logs.push(Err(error)),
            Ok(Source::LogDir(dir)) => {
                for found in dir.current_partitions() {
                    if found.name().topic() == topic.name() {
                        logs.push(found.open());
                    }
                }
            }
            Ok(Source::Partition(partition)) => {
                let directory = directory_of(&partition);
                let name = directory.file_name().and_then(|name| name.to_str());
                let has_files =
                    !(partition.segments().is_empty() && partition.metadata_snapshots().is_empty());
                let is_wanted = match name.and_then(PartitionName::parse) {
                    Some(name) => name.topic() == topic.name(),
                    None => has_files && partition.path() == path,
                };
                logs.extend(is_wanted.then_some(Ok(partition)));
            }
        }
    }
    if logs.is_empty() {
        return Err(ReplayError::new(path, ReplayErrorKind::NotFound(topic)));
    }
    Ok(logs)
}

/// Returns the absolute path of the directory that contains a partition's files.
pub(crate) fn directory_of(partition: &Partition) -> PathBuf {
    let mut path = absolute_path(partition.path());
    if !path.is_dir() {
        path.pop();
    }
    path
}

/// Returns an absolute path that has a file name and a parent, which `.` does not have.
pub(crate) fn absolute_path(given: &Path) -> PathBuf {
    let has_name = given.file_name().is_some();
    let resolved = if has_name { std::path::absolute(given) } else { given.canonicalize() };
    resolved.unwrap_or_else(|_| given.into())
}
