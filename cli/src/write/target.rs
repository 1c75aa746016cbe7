//! Where the records go: one partition, or a log directory of them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kafka_records::log::{PartitionName, PartitionWriter, Staging};

use super::line::{Line, bad_line};
use super::name::name_of_dir;
use super::settings::Settings;
use crate::failure::Failure;

/// Each partition keeps four files open, and the usual limit for a process is 1,024.
const MAX_OPEN_PARTITIONS: usize = 200;

/// The new directory. The first record decides which kind it is.
pub(super) struct Target<'a> {
    settings: Settings<'a>,
    /// The partition that the directory's own name identifies, if any.
    own_name: Option<PartitionName>,
    layout: Layout,
    is_empty: bool,
    /// Whether any line so far had no topic and partition.
    has_unnamed: bool,
}

enum Layout {
    Partition(Box<PartitionWriter>),
    LogDir(LogDirWriter),
    /// Set while switching, so that the first writer removes its files before the second starts.
    Changing,
}

impl<'a> Target<'a> {
    /// Fails at once if `dir` cannot be written, before any input is read.
    pub(super) fn new(settings: Settings<'a>) -> Result<Self, Failure> {
        let dir = settings.dir;
        let layout = Layout::Partition(settings.create(dir)?.into());
        let own_name = name_of_dir(dir);
        Ok(Self { settings, own_name, layout, is_empty: true, has_unnamed: false })
    }

    /// Adds a record, and returns its partition's directory and its offset.
    pub(super) fn push(
        &mut self,
        name: Option<PartitionName>,
        line: &Line,
    ) -> Result<(PathBuf, i64), Failure> {
        self.has_unnamed |= name.is_none();
        let is_own = name.is_none() || name == self.own_name;
        if std::mem::take(&mut self.is_empty) && !is_own {
            self.layout = Layout::Changing;
            self.layout = Layout::LogDir(LogDirWriter::create(self.settings.dir)?);
        }
        let mut path = self.settings.dir.to_path_buf();
        let writer = match (&mut self.layout, name) {
            (Layout::Partition(writer), _) if is_own => writer,
            (Layout::LogDir(writer), Some(name)) => {
                path.push(name.to_string());
                writer.partition(name, &self.settings)?
            }
            (_, None) => {
                return Err(bad_line(
                    "it has no topic and partition, unlike the lines before; \
                     --default-partition gives it one",
                ));
            }
            (_, Some(name)) => {
                let dir = self.settings.dir.display();
                let advice = if self.has_unnamed {
                    "--default-partition gives a name to lines that have none"
                } else {
                    "to write several partitions, choose a directory that is not named like a \
                     partition"
                };
                return Err(bad_line(format_args!(
                    "it belongs to {name}, but the lines before made {dir} a single partition; \
                     {advice}"
                )));
            }
        };
        Ok((path, line.push_to(writer)?))
    }

    /// Moves the finished directory into place.
    pub(super) fn finish(self) -> Result<(), Failure> {
        match self.layout {
            Layout::Partition(writer) => Ok(writer.finish()?),
            Layout::LogDir(writer) => writer.finish(),
            Layout::Changing => Ok(()),
        }
    }
}

/// Partitions that stay in a staging directory until all of them are complete.
struct LogDirWriter {
    /// Each open writer, with the sequence number of the last record that it got.
    open: BTreeMap<PartitionName, (PartitionWriter, u64)>,
    closed: BTreeSet<PartitionName>,
    records: u64,
    // Declared last, so that the files are closed before the directory is removed.
    staging: Staging,
}

impl LogDirWriter {
    fn create(dir: &Path) -> Result<Self, Failure> {
        let staging = Staging::create(dir)?;
        Ok(Self { open: BTreeMap::new(), closed: BTreeSet::new(), records: 0, staging })
    }

    fn partition(
        &mut self,
        name: PartitionName,
        settings: &Settings<'_>,
    ) -> Result<&mut PartitionWriter, Failure> {
        if !self.open.contains_key(&name) {
            self.make_room_for(&name, settings)?;
        }
        let (writer, last_used) = match self.open.entry(name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let writer = settings.create(&self.staging.path().join(entry.key().to_string()))?;
                entry.insert((writer, 0))
            }
        };
        self.records += 1;
        *last_used = self.records;
        Ok(writer)
    }

    fn make_room_for(
        &mut self,
        name: &PartitionName,
        settings: &Settings<'_>,
    ) -> Result<(), Failure> {
        if self.closed.contains(name) {
            return Err(bad_line(format_args!(
                "{name} comes again after {MAX_OPEN_PARTITIONS} other partitions; \
                 keep each partition's lines together, as `cat` does without --follow"
            )));
        }
        self.open
            .keys()
            .take(1)
            .try_for_each(|other| settings.check_topics(other.topic(), name))?;
        if self.open.len() < MAX_OPEN_PARTITIONS {
            return Ok(());
        }
        let least_recent = self.open.iter().min_by_key(|(_, (_, last_used))| last_used);
        let least_recent = least_recent.map(|(name, _)| name.clone());
        if let Some((name, (writer, _))) =
            least_recent.and_then(|name| self.open.remove_entry(&name))
        {
            writer.finish()?;
            self.closed.insert(name);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(), Failure> {
        while let Some((_, (writer, _))) = self.open.pop_first() {
            writer.finish()?;
        }
        Ok(self.staging.finish()?)
    }
}
