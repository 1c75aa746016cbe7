//! Determines which log directories belong to the same node.

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use kafka_records::log::{CheckpointKind, LogDir};

use super::replicas::stored_topic_id;
use super::{Disk, Node};
use crate::ReplayOptions;

pub(super) fn group(dirs: impl IntoIterator<Item = LogDir>, options: ReplayOptions) -> Vec<Node> {
    let mut seen = HashSet::new();
    let is_new = |dir: &LogDir| seen.insert(dir.path().canonicalize().unwrap_or(dir.path().into()));
    let mut by_id = split_by(dirs.into_iter().filter(is_new).map(Disk::new), Disk::node_id);
    let without_id = by_id.remove(&None).unwrap_or_default();
    let (alone, orphans): (Vec<_>, Vec<_>) =
        without_id.into_iter().partition(|disk| disk.has_metadata_log);

    let groups = by_id.into_values().flat_map(separate_nodes).chain(one_group_each(alone));
    let mut nodes: Vec<_> = groups
        .map(|mut disks| {
            disks.sort_by_key(|disk| !disk.has_metadata_log);
            Node { disks, options, view: OnceLock::new() }
        })
        .collect();
    for orphan in orphans {
        if let Some(node) = nodes.iter_mut().find(|node| belongs_to(node, &orphan)) {
            node.disks.push(orphan);
        }
    }
    nodes
}

/// Separates disks that share a node id but are from different clusters, or are copies made at
/// different times.
fn separate_nodes(disks: Vec<Disk>) -> Vec<Vec<Disk>> {
    let metadata_logs = |disks: &[Disk]| disks.iter().filter(|disk| disk.has_metadata_log).count();
    if metadata_logs(&disks) == 1 && disks.iter().all(Disk::is_kraft) {
        return vec![disks];
    }
    let mut groups = Vec::new();
    for (cluster, disks) in split_by(disks, |disk| disk.cluster_id().map(String::from)) {
        if cluster.is_some() && metadata_logs(&disks) <= 1 {
            groups.push(disks);
        } else {
            groups.extend(one_group_each(disks));
        }
    }
    groups
}

/// Returns whether a directory without `meta.properties` is a disk of `node`: a broker has used it,
/// and all its partitions are assigned to the node and absent from the node's other disks.
fn belongs_to(node: &Node, orphan: &Disk) -> bool {
    let kinds =
        [CheckpointKind::RecoveryPoint, CheckpointKind::HighWatermark, CheckpointKind::LogStart];
    if !kinds.iter().any(|kind| orphan.path_of(kind.file_name()).exists()) {
        return false;
    }
    let present: HashSet<_> =
        node.log_dirs().flat_map(LogDir::current_partitions).map(|dir| dir.name()).collect();
    let mut partitions = orphan.dir.current_partitions().peekable();
    partitions.peek().is_some()
        && partitions.all(|dir| {
            let assigned = node.assignment(dir.name()).map(|it| it.topic_id().to_string());
            !present.contains(dir.name())
                && assigned.is_some()
                && stored_topic_id(dir).ok().flatten() == assigned
        })
}

fn split_by<Key: Ord>(
    disks: impl IntoIterator<Item = Disk>,
    key: impl Fn(&Disk) -> Key,
) -> BTreeMap<Key, Vec<Disk>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for disk in disks {
        groups.entry(key(&disk)).or_default().push(disk);
    }
    groups
}

fn one_group_each(disks: Vec<Disk>) -> impl Iterator<Item = Vec<Disk>> {
    disks.into_iter().map(|disk| vec![disk])
}
