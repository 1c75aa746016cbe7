//! Builds the cluster view from a metadata log: a snapshot, and then the records after it.

use std::fs;
use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;

use kafka_records::log::{Entry, LogDir, Partition, Segment, SnapshotFile};
use kafka_records::{ControlType, Record};

use super::image::Image;
use super::{Cluster, Controller};
use crate::InternalTopic::ClusterMetadata;
use crate::replay::{Walk, directory_of};
use crate::{Message, Replay, ReplayError, ReplayErrorKind as Kind, ReplayOptions};

impl Cluster {
    /// Replays a KRaft metadata log, from its newest valid snapshot to its end.
    ///
    /// `path` is a node's log directory, its `__cluster_metadata-0`, or one snapshot or segment.
    /// The files do not record how much of the log the quorum had committed, so all of it is
    /// applied.
    ///
    /// ```
    /// use kafka_records_metadata::{ReplayOptions, cluster::Cluster};
    ///
    /// let cluster = Cluster::read("../testdata/metadata/3.3.2/logs", ReplayOptions::new())?.view;
    /// let partition = &cluster.topics["orders"].partitions[&0];
    /// assert_eq!(partition.replicas, [1]);
    /// # Ok::<(), kafka_records_metadata::ReplayError>(())
    /// ```
    pub fn read(
        path: impl AsRef<Path>,
        options: ReplayOptions,
    ) -> Result<Replay<Self>, ReplayError> {
        replay(path.as_ref(), None, options)
    }

    /// Like [`read`](Self::read), but stops after the record at `offset`.
    ///
    /// ```
    /// use kafka_records_metadata::{ReplayOptions, cluster::Cluster};
    ///
    /// let early = Cluster::read_as_of("../testdata/metadata/3.3.2/logs", 2, ReplayOptions::new())?;
    /// assert_eq!((early.last_offset, early.view.topics.len()), (Some(2), 0));
    /// # Ok::<(), kafka_records_metadata::ReplayError>(())
    /// ```
    pub fn read_as_of(
        path: impl AsRef<Path>,
        offset: i64,
        options: ReplayOptions,
    ) -> Result<Replay<Self>, ReplayError> {
        replay(path.as_ref(), Some(offset), options)
    }
}

fn replay(
    path: &Path,
    as_of: Option<i64>,
    options: ReplayOptions,
) -> Result<Replay<Cluster>, ReplayError> {
    let mut walk = Walk::new(options);
    let logs = walk.logs_of(ClusterMetadata, path)?;
    let log = match <[Partition; 1]>::try_from(logs) {
        Ok([log]) => log,
        Err(logs) => {
            let paths = logs.iter().map(|log| log.path().into()).collect();
            return Err(ReplayError::new(path, Kind::Ambiguous(paths)));
        }
    };
    let last = as_of.unwrap_or(i64::MAX);
    let is_snapshot = log.path().extension().is_some_and(|extension| extension == "checkpoint");
    let state = if is_snapshot {
        read_single_snapshot(&mut walk, &log, last)?
    } else {
        let mut state = start(&mut walk, &log, last)?;
        state.replay_log(&mut walk, &log, last)?;
        state
    };
    let controller = controller(&state, &walk, &log, as_of.is_none() && !is_snapshot);
    let id = cluster_id(&log).unwrap_or_else(|error| {
        walk.note(error);
        None
    });
    let last_offset = (state.next_offset > 0).then(|| state.next_offset - 1);
    Ok(walk.finish(Cluster { id, controller, ..state.image.into_cluster() }, last_offset))
}

#[derive(Default)]
struct State {
    image: Image,
    /// The offsets and values of the records in an open metadata transaction.
    pending: Option<Vec<(i64, Vec<u8>)>>,
    next_offset: i64,
    /// The epoch of the last batch, or of the snapshot.
    epoch: i32,
    elected: Option<Controller>,
}

impl State {
    fn from_file(walk: &mut Walk, file: &SnapshotFile) -> Result<Self, ReplayError> {
        Self::from_snapshot(walk, &Partition::open(file.path())?)
    }

    fn from_snapshot(walk: &mut Walk, snapshot: &Partition) -> Result<Self, ReplayError> {
        let mut state = Self::default();
        let mut has_footer = false;
        walk.records(snapshot, 0, |walk, entry, record| {
            if entry.batch().is_control() {
                has_footer = record.control_type() == Some(ControlType::SNAPSHOT_FOOTER);
                state.accept_control(&record);
            } else {
                state.accept(walk, entry.path(), record.offset(), record.value())?;
            }
            Ok(Continue(()))
        })?;
        if !has_footer {
            walk.skip(ReplayError::new(snapshot.path(), Kind::NoFooter))?;
        }
        // The name is END_OFFSET-EPOCH.checkpoint.
        let stem = snapshot.path().file_stem().and_then(|stem| stem.to_str()?.split_once('-'));
        let (end_offset, epoch) = stem.unwrap_or_default();
        state.next_offset = end_offset.parse().unwrap_or(0);
        state.epoch = epoch.parse().unwrap_or(0);
        Ok(state)
    }

    /// Applies the log's records up to offset `last`.
    fn replay_log(
        &mut self,
        walk: &mut Walk,
        log: &Partition,
        last: i64,
    ) -> Result<(), ReplayError> {
        if self.next_offset > last {
            return Ok(());
        }
        let mut reached_end = true;
        walk.records(log, self.next_offset, |walk, entry, record| {
            let offset = record.offset();
            self.expect_next(walk, log, offset)?;
            reached_end = offset < last;
            if offset > last {
                return Ok(Break(()));
            }
            self.next_offset = offset.saturating_add(1);
            self.epoch = entry.batch().partition_leader_epoch();
            if entry.batch().is_control() {
                self.elected = election(entry, &record).or(self.elected);
                self.accept_control(&record);
            } else {
                self.accept(walk, entry.path(), offset, record.value())?;
            }
            Ok(if offset == last { Break(()) } else { Continue(()) })
        })?;
        // If the last segment is empty, only its name reveals a gap.
        let base = log.segments().last().and_then(Segment::base_offset).unwrap_or(0);
        if reached_end { self.expect_next(walk, log, base) } else { Ok(()) }
    }

    /// Reports a gap before `offset` as a loss, since the metadata log is never compacted.
    fn expect_next(
        &self,
        walk: &mut Walk,
        log: &Partition,
        offset: i64,
    ) -> Result<(), ReplayError> {
        if offset <= self.next_offset {
            return Ok(());
        }
        let missing = Kind::Missing { first: self.next_offset, last: offset - 1 };
        walk.skip(ReplayError::new(log.path(), missing))
    }

    fn accept_control(&mut self, record: &Record<'_>) {
        control(record, ControlType::KRAFT_VERSION).and_then(|message| self.image.apply(&message));
    }

    fn accept(
        &mut self,
        walk: &mut Walk,
        path: &Path,
        offset: i64,
        value: Option<&[u8]>,
    ) -> Result<(), ReplayError> {
        let value = value.unwrap_or_default();
        let decoded = ClusterMetadata.decode_value(None, value);
        let Some(message) = walk.decoded(path, offset, decoded)? else { return Ok(()) };
        let type_name = message.type_name();
        let is_consistent = match (type_name, &mut self.pending) {
            ("BEGIN_TRANSACTION_RECORD", Some(_)) | ("END_TRANSACTION_RECORD", None) => false,
            ("BEGIN_TRANSACTION_RECORD", pending) => pending.replace(Vec::new()).is_none(),
            ("ABORT_TRANSACTION_RECORD", pending) => pending.take().is_some(),
            ("END_TRANSACTION_RECORD", pending) => {
                for (offset, value) in pending.take().unwrap_or_default() {
                    self.accept(walk, path, offset, Some(&value))?;
                }
                true
            }
            (_, Some(pending)) => {
                pending.push((offset, value.into()));
                true
            }
            (_, None) => self.image.apply(&message).is_some(),
        };
        if !is_consistent {
            walk.note(ReplayError::new(path, Kind::Contradiction { offset, type_name }));
        }
        Ok(())
    }
}

fn read_single_snapshot(
    walk: &mut Walk,
    snapshot: &Partition,
    last: i64,
) -> Result<State, ReplayError> {
    let state = State::from_snapshot(walk, snapshot)?;
    match state.next_offset - 1 {
        earliest if earliest > last => {
            Err(ReplayError::new(snapshot.path(), Kind::TooEarly { earliest }))
        }
        _ => Ok(state),
    }
}

/// Returns the latest state, up to offset `last`, from which the log can be replayed.
fn start(walk: &mut Walk, log: &Partition, last: i64) -> Result<State, ReplayError> {
    let log_start = log.segments().first().and_then(|segment| segment.base_offset());
    // The snapshot at offset 0 is only the format tool's proposal. The log has what the quorum
    // adopted.
    let snapshots = || log.metadata_snapshots().iter().filter(|file| file.end_offset() > 0);
    let reaches = |offset| log_start.is_some_and(|start| start <= offset);

    let mut failed = Vec::new();
    for file in snapshots().rev().filter(|file| file.end_offset() - 1 <= last) {
        if !failed.is_empty() && !reaches(file.end_offset()) {
            break;
        }
        let mut attempt = walk.strict();
        match State::from_file(&mut attempt, file) {
            Ok(state) => {
                failed.into_iter().for_each(|(_, error)| walk.note(error));
                walk.merge(attempt);
                return Ok(state);
            }
            Err(error) if error.is_damage() || walk.is_skipping() => failed.push((file, error)),
            Err(error) => return Err(error),
        }
    }
    match (failed.first(), snapshots().next()) {
        _ if reaches(0) => failed.into_iter().for_each(|(_, error)| walk.note(error)),
        // Nothing can replace the newest snapshot, so its damage is skipped or returned as the
        // error.
        (Some((newest, _)), _) => return State::from_file(walk, newest),
        (None, Some(oldest)) => {
            let earliest = oldest.end_offset() - 1;
            return Err(ReplayError::new(log.path(), Kind::TooEarly { earliest }));
        }
        (None, None) => {}
    }
    Ok(State::default())
}

fn control<'a>(record: &Record<'a>, wanted: ControlType) -> Option<Message<'a>> {
    let kind = record.control_type().filter(|&kind| kind == wanted)?;
    Message::decode_control(kind, record.value()?).ok()
}

fn election(entry: &Entry<'_>, record: &Record<'_>) -> Option<Controller> {
    let id = control(record, ControlType::LEADER_CHANGE)?.data().int("leaderId")?;
    Some(Controller { id, epoch: entry.batch().partition_leader_epoch() })
}

/// Finds the controller. Snapshots do not name the leader, so one elected before the snapshot comes
/// from `quorum-state` or the older part of the log. At the log's end, `quorum-state` may also name
/// a later leader.
fn controller(state: &State, walk: &Walk, log: &Partition, at_end: bool) -> Option<Controller> {
    let voted = quorum_leader(&directory_of(log));
    let is_current = |leader: &Controller| leader.epoch == state.epoch;
    let later = voted.filter(|leader| at_end && leader.epoch > state.epoch);
    later.or(state.elected.filter(is_current)).or(voted.filter(is_current)).or_else(|| {
        let mut found = None;
        let search = walk.strict().records(log, 0, |_, entry, record| {
            found = entry.batch().is_control().then(|| election(entry, &record)).flatten();
            found = found.filter(is_current);
            let is_over = found.is_some() || record.offset() >= state.next_offset;
            Ok(if is_over { Break(()) } else { Continue(()) })
        });
        // The rest of the view does not need this part of the log, so damage in it is not an error.
        search.ok().and(found)
    })
}

fn quorum_leader(directory: &Path) -> Option<Controller> {
    let text = fs::read(directory.join("quorum-state")).ok()?;
    let state: serde_json::Value = serde_json::from_slice(&text).ok()?;
    let number = |name| i32::try_from(state.get(name)?.as_i64()?).ok().filter(|&found| found >= 0);
    Some(Controller { id: number("leaderId")?, epoch: number("leaderEpoch")? })
}

fn cluster_id(log: &Partition) -> Result<Option<String>, ReplayError> {
    let directory = directory_of(log);
    let Some(log_dir) = directory.parent().and_then(|parent| LogDir::open(parent).ok()) else {
        return Ok(None);
    };
    Ok(log_dir.meta_properties()?.and_then(|properties| properties.cluster_id().map(String::from)))
}
