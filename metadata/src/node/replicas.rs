//! Checks the partitions on a node's disks against its metadata log and each other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use kafka_records::log::{
    CheckpointKind, Error, Fault, FaultKind, OffsetCheckpoint, Partition, PartitionDir,
    PartitionMetadata, PartitionName, PartitionState,
};

use super::metadata_log::View;
use super::{AssignedPartition, Disk};
use crate::InternalTopic::ClusterMetadata;
use crate::replay::LogEnd;

pub(super) fn check(disks: &[Disk], view: Option<&View>, report: &mut dyn FnMut(Fault)) {
    let view = view.filter(|view| view.cluster.is_some());
    let mut loaded = BTreeMap::<_, Vec<_>>::new();
    let mut strays = Vec::new();
    for disk in disks {
        let log_starts = disk.dir.checkpoint(CheckpointKind::LogStart).unwrap_or_default();
        for dir in disk.dir.partitions().iter().filter(|dir| is_loaded(dir.name())) {
            if let Some(view) = view.filter(|_| dir.name().state() == PartitionState::Current) {
                let assignment = view.assignment(dir.name());
                // `LogDir::verify` reports a missing or corrupt topic id.
                let Ok(Some(id)) = stored_topic_id(dir) else { continue };
                if let Some(reason) =
                    stray_reason(dir.name(), &id, assignment.as_ref(), view.node_id)
                {
                    strays.extend(has_records(dir).then_some((dir, reason)));
                    continue;
                }
                if assignment.is_some_and(|it| it.is_tiered()) {
                    check_remote_epochs(disk, dir, &log_starts).into_iter().for_each(&mut *report);
                }
            }
            loaded.entry(dir.name()).or_default().push(dir);
        }
    }
    loaded.into_values().for_each(|copies| report_duplicates(copies, report));
    let Some(view) = view else { return };
    if view.is_complete() {
        for (dir, reason) in strays {
            report(Fault::new(FaultKind::Stray, dir.path(), reason));
        }
        report_missing(disks, view, report);
    } else if let Some((dir, _)) = strays.first() {
        // The metadata log is at fault, so the report must not point at the partitions.
        let (count, first) = (strays.len(), dir.name());
        let cause = if view.is_empty { "with no records" } else { "with its gap" };
        let message = format_args!(
            "{cause}, it does not assign {count} of the node's partitions, such as {first}"
        );
        report(Fault::new(FaultKind::Stray, &view.path, message));
    }
}

fn is_loaded(name: &PartitionName) -> bool {
    matches!(name.state(), PartitionState::Current | PartitionState::Future)
        && name.topic() != ClusterMetadata.name()
}

pub(super) fn stored_topic_id(dir: &PartitionDir) -> Result<Option<String>, Error> {
    // Reading a named pipe could block forever.
    let path = dir.path().join("partition.metadata");
    let stored = path.is_file().then(|| PartitionMetadata::read(path)).transpose()?;
    Ok(stored.map(|stored| stored.topic_id().into()))
}

/// Returns why a broker would treat the partition as stray, as `LogManager.isStrayReplica` does.
fn stray_reason(
    name: &PartitionName,
    stored: &str,
    assignment: Option<&AssignedPartition>,
    node_id: i32,
) -> Option<String> {
    match assignment.map(|it| it.topic_id().to_string()) {
        None => Some(format!("the metadata log does not assign {name} to node {node_id}")),
        Some(wanted) => (stored != wanted)
            .then(|| format!("the topic id is {stored}, but the metadata log has {wanted}")),
    }
}

/// Returns whether the partition has any data. An empty stray partition loses nothing.
fn has_records(dir: &PartitionDir) -> bool {
    let has_bytes = |log: Partition| log.segments().iter().any(|it| it.size().is_ok_and(|n| n > 0));
    dir.open().is_ok_and(has_bytes)
}

/// Reports tiered offsets that have no leader epoch. The remote log manager deletes each remote
/// segment whose epochs the leader does not know.
fn check_remote_epochs(
    disk: &Disk,
    dir: &PartitionDir,
    log_starts: &OffsetCheckpoint,
) -> Option<Fault> {
    let partition = dir.open().ok()?;
    let local_start = partition.segments().first()?.base_offset()?;
    let log_start = log_starts.get(dir.name().topic(), dir.name().partition());
    let known_from = partition.leader_epochs().ok()?.and_then(|it| Some(it.iter().next()?.1));
    let first = log_start.unwrap_or(0);
    let last = known_from.map_or(local_start, |known| known.min(local_start)).checked_sub(1)?;
    if last < first {
        return None;
    }
    // Retention trims the epochs at once, but updates the log start checkpoint later.
    let may_have_expired = known_from.is_some_and(|known| known <= local_start)
        && !(log_start.is_some() && disk.was_stopped_cleanly());
    let (kind, consequence) = match may_have_expired {
        true => (FaultKind::LeaderEpoch, "; a broker deletes any remote segments that hold them"),
        false => (FaultKind::RemoteEpochs, ""),
    };
    let message = format_args!(
        "the topic is tiered, and offsets {first} to {last} have no epoch{consequence}"
    );
    Some(Fault::new(kind, &dir.path().join("leader-epoch-checkpoint"), message))
}

/// Reports every copy but the best: the one with the newest leader epoch, and then the longest.
fn report_duplicates(mut copies: Vec<&PartitionDir>, report: &mut dyn FnMut(Fault)) {
    if copies.len() < 2 {
        return;
    }
    copies.sort_by_cached_key(|dir| {
        let end = dir.open().and_then(|log| LogEnd::read(&log)).ok();
        let progress = end.map(|end| (end.leader_epoch, end.valid_end));
        Reverse((progress, dir.path().ends_with(dir.name().to_string())))
    });
    let [best, others @ ..] = &copies[..] else { return };
    for dir in others {
        let (name, best) = (dir.name(), best.path().display());
        let message = format_args!("{name} is also at {best}, and that copy is not older");
        report(Fault::new(FaultKind::Duplicate, dir.path(), message));
    }
}

/// Reports partitions that have disappeared. After a clean stop the controller assumes that the
/// node still has its data, and lets it lead.
fn report_missing(disks: &[Disk], view: &View, report: &mut dyn FnMut(Fault)) {
    let present: HashSet<_> =
        disks.iter().flat_map(|disk| disk.dir.current_partitions()).map(|it| it.name()).collect();
    for disk in disks.iter().filter(|disk| disk.was_stopped_cleanly()) {
        let flushed = disk.dir.checkpoint(CheckpointKind::RecoveryPoint).unwrap_or_default();
        for (topic, partition, end) in flushed.iter().filter(|&(_, _, end)| end > 0) {
            let dir_name = format!("{topic}-{partition}");
            if let Some(name) = PartitionName::parse(&dir_name).filter(|it| !present.contains(it))
                && view.assignment(&name).is_some_and(|it| it.other_in_sync_replicas().is_empty())
            {
                let message = format_args!(
                    "the partition is gone; it reached offset {end}, and no other replica is in sync"
                );
                report(Fault::new(FaultKind::MissingReplica, &disk.path_of(&dir_name), message));
            }
        }
    }
}
