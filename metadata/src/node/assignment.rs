//! The metadata log's entry for one of a node's partitions.

use kafka_records::log::PartitionName;

use crate::Uuid;
use crate::cluster::{Cluster, ConfigResource};

/// A partition that the metadata log assigns to a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssignedPartition {
    topic_id: Uuid,
    is_tiered: bool,
    other_in_sync_replicas: Vec<i32>,
}

impl AssignedPartition {
    pub(super) fn of(cluster: &Cluster, node: i32, name: &PartitionName) -> Option<Self> {
        let topic = cluster.topics.get(name.topic())?;
        let partition =
            topic.partitions.get(&name.partition()).filter(|it| it.replicas.contains(&node))?;
        let config = cluster.configs.get(&ConfigResource::Topic(name.topic().into()));
        let tiering = config.and_then(|config| config.get("remote.storage.enable"));
        Some(Self {
            topic_id: topic.id?,
            is_tiered: tiering.is_some_and(|value| value.trim().eq_ignore_ascii_case("true")),
            other_in_sync_replicas: partition
                .isr
                .iter()
                .copied()
                .filter(|&id| id != node)
                .collect(),
        })
    }

    /// Returns the topic id that the partition's `partition.metadata` must contain.
    pub fn topic_id(&self) -> Uuid {
        self.topic_id
    }

    /// Returns whether the topic has `remote.storage.enable` set to true.
    pub fn is_tiered(&self) -> bool {
        self.is_tiered
    }

    /// Returns the ids of the other brokers that were in sync when this node last heard from the
    /// controller.
    pub fn other_in_sync_replicas(&self) -> &[i32] {
        &self.other_in_sync_replicas
    }
}
