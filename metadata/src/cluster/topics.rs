//! Applies metadata records to topics and partitions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Partition, Topic};
use crate::{Struct, Uuid, Value};

const NO_LEADER: i32 = -1;
const SAME_LEADER: i32 = -2;
const SAME_RECOVERY_STATE: i8 = -1;
/// Recovered, and recovering from an unclean election.
const RECOVERY_STATES: [i8; 2] = [0, 1];

/// A topic id and a partition's number.
type PartitionId = (Uuid, i32);

/// The topics. Each method returns `None`, and changes nothing, if Kafka would reject the record.
#[derive(Default)]
pub(super) struct Topics {
    by_id: HashMap<Uuid, (String, Topic)>,
    ids: HashMap<String, Uuid>,
    /// The partitions that a `ClearElrRecord` may change, so that it need not visit them all.
    with_elr: BTreeSet<PartitionId>,
    /// The partitions whose replicas have been assigned to log directories.
    with_directories: BTreeSet<PartitionId>,
}

impl Topics {
    pub(super) fn into_map(self) -> BTreeMap<String, Topic> {
        self.by_id.into_values().collect()
    }

    pub(super) fn add(&mut self, name: String, id: Uuid) {
        // The name is still taken only if the removal of the earlier topic was lost to damage.
        if let Some(earlier) = self.ids.insert(name.clone(), id) {
            self.by_id.remove(&earlier);
        }
        self.by_id.insert(id, (name, Topic { id: Some(id), ..Topic::default() }));
    }

    /// Removes a topic, and returns its name.
    pub(super) fn remove(&mut self, id: Uuid) -> Option<String> {
        let (name, _) = self.by_id.remove(&id)?;
        self.ids.remove(&name);
        Some(name)
    }

    pub(super) fn set_partition(&mut self, record: &Struct<'_>) -> Option<()> {
        let id = partition_id(record)?;
        let (partition, directories) =
            (partition(record)?, directories(record).unwrap_or_default());
        let is_valid = RECOVERY_STATES.contains(&record.int("leaderRecoveryState")?)
            && (directories.is_empty() || directories.len() == partition.replicas.len());
        let (_, topic) = self.by_id.get_mut(&id.0).filter(|_| is_valid)?;
        set_member(&mut self.with_elr, id, has_elr(&partition));
        set_member(&mut self.with_directories, id, are_assigned(directories));
        topic.partitions.insert(id.1, partition);
        Some(())
    }

    pub(super) fn change_partition(&mut self, record: &Struct<'_>) -> Option<()> {
        let id = partition_id(record)?;
        let partition = self.by_id.get_mut(&id.0)?.1.partitions.get_mut(&id.1)?;
        let state = record.int("leaderRecoveryState")?;

        // There must be one directory for each replica, unless none has been assigned yet.
        let new_replicas = record.get("replicas")?.as_array();
        let replica_count = new_replicas.map_or(partition.replicas.len(), <[_]>::len);
        let (is_assigned, directory_count) = match directories(record) {
            Some(new) => (are_assigned(new), new.len()),
            None if self.with_directories.contains(&id) => (true, partition.replicas.len()),
            None => (false, 0),
        };
        let must_match = is_assigned || directory_count > 0 && new_replicas.is_some();
        if must_match && directory_count != replica_count
            || state != SAME_RECOVERY_STATE && !RECOVERY_STATES.contains(&state)
        {
            return None;
        }
        change(partition, record)?;
        set_member(&mut self.with_elr, id, has_elr(partition));
        set_member(&mut self.with_directories, id, is_assigned);
        Some(())
    }

    /// Clears the eligible leader replicas of a topic, or of every topic if the name is empty. This
    /// counts as a change to the partition.
    pub(super) fn clear_elr(&mut self, topic: &str) -> Option<()> {
        let affected: Vec<_> = if topic.is_empty() {
            self.with_elr.iter().copied().collect()
        } else {
            let &id = self.ids.get(topic)?;
            self.with_elr.range((id, i32::MIN)..=(id, i32::MAX)).copied().collect()
        };
        for id in affected {
            self.with_elr.remove(&id);
            if let Some((_, topic)) = self.by_id.get_mut(&id.0)
                && let Some(partition) = topic.partitions.get_mut(&id.1)
            {
                partition.eligible_leader_replicas.clear();
                partition.last_known_elr.clear();
                partition.partition_epoch = partition.partition_epoch.wrapping_add(1);
            }
        }
        Some(())
    }
}

fn partition_id(record: &Struct<'_>) -> Option<PartitionId> {
    Some((record.uuid("topicId")?, record.int("partitionId")?))
}

fn set_member(set: &mut BTreeSet<PartitionId>, id: PartitionId, is_member: bool) {
    if is_member {
        set.insert(id);
    } else {
        set.remove(&id);
    }
}

fn has_elr(partition: &Partition) -> bool {
    !(partition.eligible_leader_replicas.is_empty() && partition.last_known_elr.is_empty())
}

fn directories<'a>(record: &'a Struct<'a>) -> Option<&'a [Value<'a>]> {
    record.get("directories")?.as_array()
}

/// An all-zero id marks a replica from before Kafka tracked directories.
fn are_assigned(directories: &[Value<'_>]) -> bool {
    directories.iter().any(|id| id.as_uuid() != Some(Uuid::default()))
}

fn partition(record: &Struct<'_>) -> Option<Partition> {
    Some(Partition {
        replicas: record.ints("replicas")?,
        leader: record.int("leader").filter(|&leader| leader != NO_LEADER),
        isr: record.ints("isr")?,
        leader_epoch: record.int("leaderEpoch")?,
        partition_epoch: record.int("partitionEpoch")?,
        adding_replicas: record.ints("addingReplicas")?,
        removing_replicas: record.ints("removingReplicas")?,
        eligible_leader_replicas: record.ints("eligibleLeaderReplicas").unwrap_or_default(),
        last_known_elr: record.ints("lastKnownElr").unwrap_or_default(),
    })
}

/// Applies a change record, which contains only the changed fields. It has no epochs: applying it
/// increments them.
fn change(partition: &mut Partition, record: &Struct<'_>) -> Option<()> {
    let leader = record.int("leader")?;
    if leader != SAME_LEADER {
        partition.leader = (leader != NO_LEADER).then_some(leader);
        partition.leader_epoch = partition.leader_epoch.wrapping_add(1);
    }
    partition.partition_epoch = partition.partition_epoch.wrapping_add(1);
    for (name, brokers) in [
        ("replicas", &mut partition.replicas),
        ("isr", &mut partition.isr),
        ("addingReplicas", &mut partition.adding_replicas),
        ("removingReplicas", &mut partition.removing_replicas),
        ("eligibleLeaderReplicas", &mut partition.eligible_leader_replicas),
        ("lastKnownElr", &mut partition.last_known_elr),
    ] {
        if let Some(changed) = record.ints(name) {
            *brokers = changed;
        }
    }
    Some(())
}
