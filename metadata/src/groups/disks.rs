//! Reads the log directories that contain `__consumer_offsets`.

use std::collections::BTreeSet;
use std::path::Path;

use kafka_records::log::{
    self, Fault, FaultKind, LogDir, Partition, PartitionDir, PartitionName, Source,
};

use super::checkpoints::Checkpoints;
use crate::InternalTopic::{ClusterMetadata, ConsumerOffsets};
use crate::cluster::Cluster;
use crate::replay::{Walk, directory_of};
use crate::{ReplayError, ReplayErrorKind, TopicPartition, Uuid};

pub(super) struct Disks {
    dirs: Vec<LogDir>,
    /// Whether log directories were given, and not only partitions in them.
    are_log_dirs: bool,
    pub(super) checkpoints: Checkpoints,
}

impl Disks {
    /// Finds the log directories under `path`, or the one that contains it.
    pub(super) fn find(path: &Path) -> Self {
        let mut are_log_dirs = false;
        // Listing errors were already reported by the search for `__consumer_offsets`.
        let dirs = log::discover(path).into_iter().flatten().filter_map(|source| match source {
            Source::LogDir(dir) => {
                are_log_dirs = true;
                Some(dir)
            }
            Source::Partition(partition) => LogDir::open(directory_of(&partition).parent()?).ok(),
        });
        let mut dirs: Vec<_> = dirs.collect();
        dirs.dedup_by(|a, b| a.path() == b.path());
        Self { checkpoints: Checkpoints::read(&dirs), are_log_dirs, dirs }
    }

    pub(super) fn partitions(&self) -> impl Iterator<Item = &PartitionDir> {
        self.dirs.iter().flat_map(LogDir::current_partitions)
    }

    /// Fails if the cluster ids, or the topic ids of `logs`, differ. Otherwise returns the topic
    /// id, if one is stored.
    pub(super) fn expect_one_cluster(
        &self,
        walk: &mut Walk,
        logs: &[Partition],
    ) -> Result<Option<Uuid>, ReplayError> {
        let cluster_id = |dir: &LogDir| {
            Ok(dir.meta_properties()?.and_then(|file| file.cluster_id().map(String::from)))
        };
        common_id(walk, self.dirs.iter().map(|dir| (dir.path(), cluster_id(dir))))?;
        common_id(walk, logs.iter().map(|log| (log.path(), topic_id(log))))
    }

    /// Returns the layout from the newest metadata log that knows this `__consumer_offsets`.
    pub(super) fn layout(&self, walk: &mut Walk, topic_id: Option<Uuid>) -> Option<Layout> {
        let logs = self.partitions().filter(|dir| dir.name().topic() == ClusterMetadata.name());
        let layout_in = |dir: &PartitionDir| {
            // The groups can be shown without this log, so its damage does not end the replay.
            let replay = Cluster::read(dir.path(), walk.options().skip_damage(false));
            let replay = replay.map_err(|error| walk.note(error)).ok()?;
            let is_own_damage =
                |it: &ReplayError| it.is_damage() && it.path().starts_with(dir.path());
            replay.problems.into_iter().filter(is_own_damage).for_each(|it| walk.note(it));
            let topic = replay.view.topics.get(ConsumerOffsets.name())?;
            let (count, out_of_sync) = (topic.partitions.len(), self.out_of_sync(&replay.view));
            let layout = Layout { count, out_of_sync };
            (topic_id.is_none() || topic.id == topic_id).then_some((replay.last_offset, layout))
        };
        // A topic only grows, so a higher count is newer.
        let newest = logs.filter_map(layout_in).max_by_key(|(last, it)| (it.count, *last));
        newest.map(|(_, layout)| layout)
    }

    /// Returns the partitions for which no replica here is known to have every committed record.
    fn out_of_sync(&self, cluster: &Cluster) -> BTreeSet<TopicPartition> {
        let (mut behind, mut in_sync) = (BTreeSet::new(), BTreeSet::new());
        for dir in &self.dirs {
            let node = dir.meta_properties().ok().flatten().and_then(|file| file.node_id());
            for name in dir.current_partitions().map(PartitionDir::name) {
                let topic = cluster.topics.get(name.topic());
                let state = topic.and_then(|topic| topic.partitions.get(&name.partition()));
                let is_behind = node.zip(state).is_some_and(|(node, state)| {
                    !state.isr.contains(&node) && !state.eligible_leader_replicas.contains(&node)
                });
                let set = if is_behind { &mut behind } else { &mut in_sync };
                set.insert(TopicPartition::new(name.topic(), name.partition()));
            }
        }
        &behind - &in_sync
    }

    /// Reports the partitions of `__consumer_offsets` that are on no disk, since their groups are
    /// not shown. `count` is how many the topic has.
    pub(super) fn note_absent(&self, walk: &mut Walk, path: &Path, count: Option<usize>) {
        if !self.are_log_dirs {
            return;
        }
        let is_offsets = |name: &PartitionName| name.topic() == ConsumerOffsets.name();
        let present: BTreeSet<_> =
            self.partitions().map(PartitionDir::name).filter(|name| is_offsets(name)).collect();
        for (dir, end) in self.checkpoints.at_clean_stop() {
            let name = dir.file_name().and_then(|name| PartitionName::parse(name.to_str()?));
            if name.is_some_and(|name| is_offsets(&name) && !present.contains(&name)) {
                let message =
                    format_args!("the partition is gone with its groups; it reached offset {end}");
                let fault = Fault::new(FaultKind::MissingReplica, dir, message);
                walk.note(log::Error::from(fault).into());
            }
        }
        if let Some(count) = count.filter(|&count| count > present.len()) {
            let kind = ReplayErrorKind::AbsentPartitions { found: present.len(), total: count };
            walk.note(ReplayError::new(path, kind));
        }
    }
}

/// The state of the partitions according to a metadata log.
pub(super) struct Layout {
    /// The number of partitions of `__consumer_offsets`.
    pub(super) count: usize,
    out_of_sync: BTreeSet<TopicPartition>,
}

impl Layout {
    /// Adds a note for the partitions in `used` that are out of sync, since their offsets may be
    /// stale.
    pub(super) fn note_out_of_sync(
        &self,
        walk: &mut Walk,
        path: &Path,
        used: impl Iterator<Item = TopicPartition>,
    ) {
        let partitions = BTreeSet::from_iter(used.filter(|it| self.out_of_sync.contains(it)));
        if !partitions.is_empty() {
            let kind = ReplayErrorKind::OutOfSync { partitions: Vec::from_iter(partitions) };
            walk.note(ReplayError::new(path, kind));
        }
    }
}

pub(super) fn topic_id(log: &Partition) -> Result<Option<Uuid>, log::Error> {
    Ok(log.metadata()?.and_then(|file| file.topic_id().parse().ok()))
}

/// Returns the id that the directories share, or fails if two have different ids.
fn common_id<'a, Id: PartialEq>(
    walk: &mut Walk,
    ids: impl Iterator<Item = (&'a Path, Result<Option<Id>, log::Error>)>,
) -> Result<Option<Id>, ReplayError> {
    let mut first: Option<(&Path, Id)> = None;
    for (path, id) in ids {
        match (id, &first) {
            (Err(error), _) => walk.note(error.into()),
            (Ok(Some(id)), None) => first = Some((path, id)),
            (Ok(Some(id)), Some((other, wanted))) if id != *wanted => {
                let kind = ReplayErrorKind::MixedClusters { other: other.into() };
                return Err(ReplayError::new(path, kind));
            }
            (Ok(_), _) => {}
        }
    }
    Ok(first.map(|(_, id)| id))
}
