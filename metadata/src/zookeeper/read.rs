//! Reading brokers, topics, partitions and configs.

use std::collections::BTreeMap;
use std::slice;

use futures::{TryStreamExt, future};

use super::error::{none_on, none_on_invalid_json};
use super::{
    Assignment, Client, Error, ErrorKind, Node, PartitionState, Path, Reassignments, payload,
};
use crate::TopicPartition;
use crate::cluster::{Broker, Config, ConfigResource};

/// Decodes a node's payload.
pub(super) type Decode<T> = fn(&Node) -> Result<T, Error>;

/// Reads. A call that takes many names pipelines its requests, and leaves out what does not exist.
///
/// As in Kafka, a node with invalid JSON counts as empty, except for a broker, the cluster id, the
/// controller epoch and the features. [`view`](Self::view) lists the nodes that count as empty.
impl Client {
    /// Returns the cluster id.
    pub async fn cluster_id(&self) -> Result<Option<String>, Error> {
        self.read(&Path::CLUSTER_ID, payload::decode_cluster_id).await
    }

    /// Returns the id of the current controller, if there is one.
    pub async fn controller_id(&self) -> Result<Option<i32>, Error> {
        Ok(self.controller_if_json().await?.flatten())
    }

    /// Returns the epoch of the latest controller.
    pub async fn controller_epoch(&self) -> Result<Option<i32>, Error> {
        self.read(&Path::CONTROLLER_EPOCH, payload::decode_number).await
    }

    /// Returns the ids of the live brokers, in ascending order.
    pub async fn broker_ids(&self) -> Result<Vec<i32>, Error> {
        let mut ids = Vec::new();
        for name in self.children(&Path::BROKERS).await? {
            let invalid =
                |_| Error::invalid_payload("no broker id").at(&Path::BROKERS.child(&name));
            ids.push(name.parse().map_err(invalid)?);
        }
        ids.sort_unstable();
        Ok(ids)
    }

    /// Returns one broker, if it is live.
    pub async fn broker(&self, id: i32) -> Result<Option<Broker>, Error> {
        self.read(&Path::broker(id), payload::decode_broker).await
    }

    /// Returns the live brokers, by id.
    pub async fn brokers(&self) -> Result<BTreeMap<i32, Broker>, Error> {
        self.read_all(self.broker_ids().await?, |&id| Path::broker(id), payload::decode_broker)
            .await
    }

    /// Returns the sorted names of all topics, including those that await deletion.
    pub async fn topics(&self) -> Result<Vec<String>, Error> {
        self.children(&Path::TOPICS).await
    }

    /// Returns the replica assignment and id of one topic.
    pub async fn assignment(&self, topic: &str) -> Result<Option<Assignment>, Error> {
        Ok(self.assignments(&[topic]).await?.into_values().next())
    }

    /// Returns the replica assignment and id of each topic.
    pub async fn assignments(
        &self,
        topics: &[impl AsRef<str>],
    ) -> Result<BTreeMap<String, Assignment>, Error> {
        let names = topics.iter().map(|name| name.as_ref().to_owned()).collect();
        let found = self.assignments_if_json(names).await?.into_iter();
        Ok(found.map(|(name, assignment)| (name, assignment.unwrap_or_default())).collect())
    }

    /// Returns the partitions of a topic, in order.
    pub async fn partitions(&self, topic: &str) -> Result<Vec<TopicPartition>, Error> {
        let numbers = self.assignment(topic).await?.unwrap_or_default().replicas.into_keys();
        Ok(numbers.map(|number| TopicPartition::new(topic, number)).collect())
    }

    /// Returns the number of a topic's partitions, or `None` if it has none.
    pub async fn partition_count(&self, topic: &str) -> Result<Option<usize>, Error> {
        let count = self.assignment(topic).await?.map(|assignment| assignment.partition_count());
        Ok(count.filter(|&count| count > 0))
    }

    /// Returns the state of one partition. There is none until a controller has elected its first
    /// leader.
    pub async fn partition_state(
        &self,
        partition: &TopicPartition,
    ) -> Result<Option<PartitionState>, Error> {
        Ok(self.partition_states(slice::from_ref(partition)).await?.into_values().next())
    }

    /// Returns the state of each partition that has one.
    pub async fn partition_states(
        &self,
        partitions: &[TopicPartition],
    ) -> Result<BTreeMap<TopicPartition, PartitionState>, Error> {
        let found = self.states_if_json(partitions).await?.into_iter();
        Ok(found.filter_map(|(partition, state)| Some((partition, state?))).collect())
    }

    /// Returns each partition's state node with its version, without decoding it.
    pub async fn raw_partition_states(
        &self,
        partitions: &[TopicPartition],
    ) -> Result<BTreeMap<TopicPartition, Node>, Error> {
        self.read_all_small(partitions, Path::partition_state, |node| Ok(node.clone())).await
    }

    /// Returns the dynamic config of one resource. [`ConfigResource::Other`] names any type of
    /// entity.
    pub async fn config(&self, resource: &ConfigResource) -> Result<Config, Error> {
        let decode = |node: &Node| none_on_invalid_json(payload::decode_config(node));
        Ok(self.read(&Path::config(resource), decode).await?.flatten().unwrap_or_default())
    }

    /// Returns the dynamic config of each resource. A resource with no node has an empty config.
    pub async fn configs(
        &self,
        resources: &[ConfigResource],
    ) -> Result<BTreeMap<ConfigResource, Config>, Error> {
        let configs =
            self.pipeline(resources.iter().map(|resource| async move {
                Ok((resource.clone(), self.config(resource).await?))
            }));
        configs.try_collect().await
    }

    /// Returns the reassignments that were requested through ZooKeeper and are not yet complete.
    ///
    /// Reassignments requested through the admin API appear only in a topic's [`Assignment`].
    pub async fn reassignments(&self) -> Result<Reassignments, Error> {
        // Here Kafka also ignores JSON of the wrong shape.
        let decode =
            |node: &Node| none_on(ErrorKind::InvalidPayload, payload::decode_reassignments(node));
        Ok(self.read(&Path::REASSIGNMENTS, decode).await?.flatten().unwrap_or_default())
    }

    /// Returns the partitions that await a preferred leader election.
    pub async fn preferred_elections(&self) -> Result<Vec<TopicPartition>, Error> {
        let decode = |node: &Node| none_on_invalid_json(payload::decode_partitions(node));
        Ok(self.read(&Path::PREFERRED_ELECTIONS, decode).await?.flatten().unwrap_or_default())
    }

    /// Returns the sorted names of the topics that await deletion.
    pub async fn topic_deletions(&self) -> Result<Vec<String>, Error> {
        self.children(&Path::TOPIC_DELETIONS).await
    }
}

/// Reads that return `None` as the value of a node with invalid JSON.
impl Client {
    pub(super) async fn controller_if_json(&self) -> Result<Option<Option<i32>>, Error> {
        self.read(&Path::CONTROLLER, |node| none_on_invalid_json(payload::decode_controller(node)))
            .await
    }

    pub(super) async fn assignments_if_json(
        &self,
        topics: Vec<String>,
    ) -> Result<BTreeMap<String, Option<Assignment>>, Error> {
        let decode = |node: &Node| none_on_invalid_json(payload::decode_assignment(node));
        self.read_all(topics, |name: &String| Path::topic(name), decode).await
    }

    pub(super) async fn states_if_json(
        &self,
        partitions: &[TopicPartition],
    ) -> Result<BTreeMap<TopicPartition, Option<PartitionState>>, Error> {
        let decode = |node: &Node| none_on_invalid_json(payload::decode_state(node));
        self.read_all_small(partitions, Path::partition_state, decode).await
    }
}

impl Client {
    pub(super) async fn read<T>(&self, path: &Path, decode: Decode<T>) -> Result<Option<T>, Error> {
        let node = self.node(path).await?;
        node.map(|node| decode(&node).map_err(|error| error.at(path))).transpose()
    }

    pub(super) async fn read_all<K: Ord + Send, T: Send>(
        &self,
        keys: Vec<K>,
        path_of: fn(&K) -> Path,
        decode: Decode<T>,
    ) -> Result<BTreeMap<K, T>, Error> {
        let found = self.pipeline(keys.into_iter().map(|key| async move {
            let path = path_of(&key);
            Ok(self.read(&path, decode).await?.map(|value| (key, value)))
        }));
        found.try_filter_map(future::ok).try_collect().await
    }
}
