//! The cluster as a starting node would see it.

use std::path::{Path, PathBuf};

use kafka_records::log::{Fault, FaultKind, PartitionName};

use super::{AssignedPartition, Disk, METADATA_LOG};
use crate::cluster::Cluster;
use crate::{ReplayError, ReplayErrorKind as Kind, ReplayOptions};

#[derive(Debug)]
pub(super) struct View {
    pub(super) path: PathBuf,
    pub(super) node_id: i32,
    /// `None` if the node would fail before it loads its partitions.
    pub(super) cluster: Option<Cluster>,
    /// Kafka silently replays across a gap.
    pub(super) has_gap: bool,
    /// An empty log does not show which partitions belong to the node.
    pub(super) is_empty: bool,
    /// The faults that only a replay finds. Verifying the log finds damaged files.
    pub(super) faults: Vec<Fault>,
}

impl View {
    pub(super) fn replay(disk: &Disk, options: ReplayOptions) -> Option<Self> {
        let node_id = disk.node_id().filter(|_| disk.has_metadata_log && disk.is_kraft())?;
        let path = disk.path_of(METADATA_LOG);
        let options = options.accept_truncated_log();
        let mut replayed = Cluster::read(&path, options);
        let has_gap = replayed.as_ref().is_err_and(is_gap);
        if has_gap {
            replayed = Cluster::read(&path, options.skip_damage(true));
        }
        let is_empty = replayed.as_ref().is_ok_and(|replay| replay.last_offset.is_none());
        let (cluster, problems) = match replayed {
            Ok(replay) => (Some(replay.view), replay.problems),
            Err(error) => (None, vec![error]),
        };
        // After skipped damage, valid records can seem to contradict each other.
        let has_skipped_damage =
            has_gap && problems.iter().any(|it| !is_gap(it) && !is_rejected_record(it));
        let mut faults = Vec::from_iter(match problems.iter().find(|it| is_rejected_record(it)) {
            Some(first) if !has_skipped_damage => Some(replay_fault(first)),
            _ => None,
        });
        let cluster = cluster.filter(|_| faults.is_empty() && !has_skipped_damage);
        if cluster.is_none() && faults.is_empty() {
            faults.push(not_checked_note(&path));
        }
        Some(Self { path, node_id, cluster, has_gap, is_empty, faults })
    }

    pub(super) fn is_complete(&self) -> bool {
        self.cluster.is_some() && !self.has_gap && !self.is_empty
    }

    pub(super) fn assignment(&self, name: &PartitionName) -> Option<AssignedPartition> {
        AssignedPartition::of(self.cluster.as_ref()?, self.node_id, name)
    }
}

/// Returns whether records are missing from within the log, with no corrupt bytes in their place.
fn is_gap(problem: &ReplayError) -> bool {
    match problem.kind() {
        Kind::Missing { first, .. } => *first > 0,
        Kind::Log(error) => error.kind() == FaultKind::MissingRecords,
        _ => false,
    }
}

/// Returns whether the problem is an intact record that Kafka cannot apply.
fn is_rejected_record(problem: &ReplayError) -> bool {
    matches!(problem.kind(), Kind::Contradiction { .. } | Kind::Record { .. })
        && problem.is_damage()
}

fn replay_fault(problem: &ReplayError) -> Fault {
    let (text, prefix) = (problem.to_string(), format!("{}: ", problem.path().display()));
    Fault::new(
        FaultKind::MetadataReplay,
        problem.path(),
        text.strip_prefix(&prefix).unwrap_or(&text),
    )
}

fn not_checked_note(path: &Path) -> Fault {
    let message = "it cannot be replayed, so the partitions are not checked against it";
    Fault::new(FaultKind::Ignored, path, message)
}
