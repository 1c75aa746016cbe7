//! `--append`: adds either all of the input to existing partitions, or none of it.
//!
//! Records go to a temporary partition, the spool, until the last line has been read. So a bad line
//! changes nothing, and a follower never sees the records before it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};

use kafka_records::NewRecord;
use kafka_records::log::{
    Error, FaultKind, LocalStore, Lock, LogDir, Partition, PartitionName, PartitionWriter,
    ReadOptions, Staging, Store, WriteOptions,
};

use super::line::{Line, bad_line};
use super::name::parse_partition;
use super::settings::Settings;
use crate::failure::{Failure, Status};
use crate::output::Console;

/// No size limit, since a writer accepts batches of any size.
const READING: ReadOptions = ReadOptions::new().max_batch_size(i32::MAX as usize);
const SPOOL: &str = "kafka-records-append";
const BROKER_LOCK: &str = ".lock";
const BROKER_IDENTITY: &str = "meta.properties";

pub(super) struct Appender<'a> {
    settings: Settings<'a>,
    layout: Layout,
    additions: BTreeMap<PathBuf, Addition>,
    /// Declared after `additions`, so that their files are closed before the spool is removed.
    spool: Option<Staging>,
    _broker_lock: Option<Box<dyn Lock>>,
}

enum Layout {
    /// A single partition. Its name is the directory's, or else the first that a line has.
    Partition(Option<PartitionName>),
    /// A log directory, with the topic of the first line.
    LogDir(Option<String>),
}

struct Addition {
    /// Writes to the spool if the partition exists, and otherwise to the new partition itself.
    writer: PartitionWriter,
    existing: Option<Existing>,
}

struct Existing {
    writer: PartitionWriter,
    spooled: PathBuf,
}

/// How to restore a partition after a failure.
enum Undo {
    Truncate(i64),
    Remove,
}

impl<'a> Appender<'a> {
    /// Returns `None` if there is nothing to append to: the directory is empty or missing, and not
    /// in a broker's log directory.
    pub(super) fn new(settings: Settings<'a>) -> Result<Option<Self>, Failure> {
        let dir = settings.dir;
        match fs::read_dir(dir).map(|mut names| names.next()) {
            Ok(Some(_)) => {}
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(Failure::io(dir, &error));
            }
            Ok(None) | Err(_) => return Self::for_new_partition(settings),
        }
        let mut additions = BTreeMap::new();
        let (layout, spool, _broker_lock) = match Partition::open(dir) {
            Ok(partition) => {
                let writer = open(dir, &settings)?;
                let real = dir.canonicalize().map_err(|error| Failure::io(dir, &error))?;
                let spool = Staging::create(real.with_file_name(SPOOL))?;
                additions.insert(dir.into(), Addition::spooled(writer, spool.path().join("0"))?);
                (Layout::Partition(partition.name().cloned()), spool, None)
            }
            Err(error) if error.kind() == FaultKind::Io && is_log_dir(dir) => {
                let lock = lock_out_broker(dir)?;
                (Layout::LogDir(None), Staging::create(dir.join(SPOOL))?, lock)
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Some(Self { settings, layout, additions, spool: Some(spool), _broker_lock }))
    }

    fn for_new_partition(settings: Settings<'a>) -> Result<Option<Self>, Failure> {
        let dir = settings.dir;
        let Some(path) = in_brokers_dir(dir, &[BROKER_IDENTITY, BROKER_LOCK]) else {
            return Ok(None);
        };
        let _broker_lock = path.parent().map_or(Ok(None), lock_out_broker)?;
        let Some(name) = path.file_name().and_then(|it| parse_partition(it.to_str()?).ok()) else {
            // Other programs have a `.lock` too.
            if in_brokers_dir(dir, &[BROKER_IDENTITY]).is_none() {
                return Ok(None);
            }
            let reason = format!(
                "{}: a broker halts on a directory with this name; give a partition, such as \
                 orders-0, or the log directory itself",
                dir.display()
            );
            return Err(Failure::new(Status::UsageOrIo, reason));
        };
        let addition = Addition { writer: settings.create(dir)?, existing: None };
        let additions = BTreeMap::from([(dir.into(), addition)]);
        let (layout, spool) = (Layout::Partition(Some(name)), None);
        Ok(Some(Self { settings, layout, additions, spool, _broker_lock }))
    }

    /// Adds a record, and returns its partition's directory and its offset.
    pub(super) fn push(
        &mut self,
        name: Option<PartitionName>,
        line: &Line,
    ) -> Result<(PathBuf, i64), Failure> {
        let (path, count) = (self.path_of(name)?, self.additions.len());
        let addition = match (self.additions.entry(path.clone()), &self.spool) {
            (Entry::Occupied(entry), _) => entry.into_mut(),
            (Entry::Vacant(entry), Some(spool)) if path.exists() => {
                let spooled = spool.path().join(count.to_string());
                entry.insert(Addition::spooled(open(&path, &self.settings)?, spooled)?)
            }
            (Entry::Vacant(entry), _) => {
                entry.insert(Addition { writer: self.settings.create(&path)?, existing: None })
            }
        };
        Ok((path, line.push_to(&mut addition.writer)?))
    }

    fn path_of(&mut self, name: Option<PartitionName>) -> Result<PathBuf, Failure> {
        let dir = self.settings.dir;
        match (&mut self.layout, name) {
            (Layout::Partition(_), None) => Ok(dir.into()),
            (Layout::Partition(own), Some(name)) => match own.get_or_insert_with(|| name.clone()) {
                own if *own == name => Ok(dir.into()),
                own => Err(bad_line(format_args!(
                    "it belongs to {name}, but {} is {own}; give the log directory above it, or \
                     leave `topic` and `partition` out",
                    dir.display()
                ))),
            },
            (Layout::LogDir(_), None) => Err(bad_line(format_args!(
                "it has no topic and partition, and {} is a log directory; --default-partition \
                 gives it one",
                dir.display()
            ))),
            (Layout::LogDir(topic), Some(name)) => {
                self.settings
                    .check_topics(topic.get_or_insert_with(|| name.topic().into()), &name)?;
                Ok(dir.join(name.to_string()))
            }
        }
    }

    /// Commits the records. After a failure, removes those that were already added.
    pub(super) fn finish(self, console: &mut Console) -> Result<(), Failure> {
        let mut undo_log = Vec::new();
        let Err(failure) = commit(self.additions, &mut undo_log, console) else {
            let mut created = undo_log.iter().filter(|(_, undo)| matches!(undo, Undo::Remove));
            let unknown = created.find(|(it, _)| in_brokers_dir(it, &[BROKER_IDENTITY]).is_some());
            if let Some((path, _)) = unknown {
                console.note(format_args!(
                    "{} is new; a Kafka 4 broker sets it aside unless the partition is assigned to \
                     it and --topic-id gave the topic's id",
                    path.display()
                ));
            }
            return Ok(());
        };
        for (path, undo) in undo_log {
            if let Err(reason) = undo.apply(&path, self.settings.options) {
                let path = path.display();
                let message = format_args!("{path} may keep some of the new records: {reason}");
                console.report(Failure::new(Status::UsageOrIo, message));
            }
        }
        Err(failure.into())
    }
}

/// Moves the records into the partitions. All stay locked until all have their records on disk.
fn commit(
    additions: BTreeMap<PathBuf, Addition>,
    undo_log: &mut Vec<(PathBuf, Undo)>,
    console: &mut Console,
) -> Result<(), Error> {
    let mut flushed = Vec::new();
    for (path, Addition { writer: input, existing }) in additions {
        let end = input.next_offset();
        input.finish()?;
        let Some(Existing { mut writer, spooled }) = existing else {
            undo_log.push((path, Undo::Remove));
            continue;
        };
        if end > writer.next_offset() {
            print_notes(&writer, &path, console);
            undo_log.push((path, Undo::Truncate(writer.next_offset())));
            copy_records(&spooled, &mut writer)?;
            writer.flush()?;
            flushed.push(writer);
        }
    }
    flushed.into_iter().try_for_each(PartitionWriter::finish)
}

fn copy_records(spooled: &Path, writer: &mut PartitionWriter) -> Result<(), Error> {
    let mut reader = Partition::open(spooled)?.reader(READING);
    let mut decompressor = READING.decompressor();
    while let Some(entry) = reader.next_batch()? {
        for record in entry.records(&mut decompressor)? {
            writer.push(NewRecord::from_consumed(record?))?;
        }
    }
    Ok(())
}

fn print_notes(writer: &PartitionWriter, path: &Path, console: &mut Console) {
    if let Some(fault) = writer.unfinished_write() {
        console
            .note(format_args!("{fault}; a crash left this incomplete batch, so it is truncated"));
    }
    if let Some(open) = writer.open_transactions().next() {
        console.note(format_args!(
            "{}: read-committed consumers get the new records only once the transaction that is \
             open from offset {} has ended",
            path.display(),
            open.first_offset()
        ));
    }
}

impl Addition {
    fn spooled(existing: PartitionWriter, spooled: PathBuf) -> Result<Self, Failure> {
        let mut writer =
            PartitionWriter::create(&spooled, WriteOptions::new().allow_any_timestamp(true))?;
        writer.set_log_start_offset(existing.next_offset())?;
        Ok(Self { writer, existing: Some(Existing { writer: existing, spooled }) })
    }
}

impl Undo {
    fn apply(self, path: &Path, options: WriteOptions) -> Result<(), Error> {
        let Self::Truncate(offset) = self else { return Ok(fs::remove_dir_all(path)?) };
        let mut writer = PartitionWriter::open(path, options)?;
        if writer.next_offset() > offset {
            writer.truncate(offset)?;
        }
        // The records are removed. If this fails, a broker or the next writer rebuilds the indexes.
        let _ = writer.finish();
        Ok(())
    }
}

/// Opens a partition for appending. Fails if a segment is damaged, or the topic id differs from
/// `--topic-id`.
fn open(path: &Path, settings: &Settings<'_>) -> Result<PartitionWriter, Failure> {
    let advised = |error: Error| match (error.is_damage(), Failure::from(error)) {
        (true, failure) => Failure::new(
            failure.status(),
            format_args!("{failure}; nothing was added, and `repair` makes a sound copy"),
        ),
        (false, failure) => failure,
    };
    let mut writer = PartitionWriter::open(path, settings.options).map_err(advised)?;
    let partition = Partition::open(path)?;
    // The writer has read the last segment.
    if let [_, .., last] = partition.segments() {
        let mut reader = partition.reader(READING.end_offset(last.base_offset().unwrap_or(0)));
        while reader.next_batch().map_err(advised)?.is_some() {}
    }
    if let Some(given) = &settings.metadata {
        if let Some(stored) = partition.metadata()?.filter(|it| it.topic_id() != given.topic_id()) {
            let (path, stored) = (path.display(), stored.topic_id());
            let reason = format!("{path}: its topic id is {stored}, which differs from --topic-id");
            return Err(Failure::new(Status::UsageOrIo, reason));
        }
        writer.set_metadata(given.clone());
    }
    Ok(writer)
}

fn is_log_dir(dir: &Path) -> bool {
    LogDir::open(dir).is_ok_and(|it| {
        !it.partitions().is_empty() || it.meta_properties().is_ok_and(|it| it.is_some())
    })
}

/// Returns the absolute or canonical path of `dir`, if its parent contains one of `file_names`.
fn in_brokers_dir(dir: &Path, file_names: &[&str]) -> Option<PathBuf> {
    let mut paths = [path::absolute(dir), dir.canonicalize()].into_iter().flatten();
    paths.find(|path| {
        path.file_name().is_some()
            && file_names.iter().any(|mark| path.with_file_name(mark).exists())
    })
}

/// Takes the broker's lock. Opening an existing partition does so too, but the input may name only
/// new ones.
fn lock_out_broker(log_dir: &Path) -> Result<Option<Box<dyn Lock>>, Failure> {
    let path = log_dir.join(BROKER_LOCK);
    // A broker that has stopped cleanly leaves no lock file, and may start at any moment.
    let is_brokers = path.exists() || log_dir.join(BROKER_IDENTITY).exists();
    let lock = is_brokers.then(|| LocalStore.lock_out_broker(&path));
    lock.transpose().map_err(|error| Failure::io(&path, &error))
}
