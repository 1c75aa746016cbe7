//! Reading brokers, topics, partitions and configs.

use std::collections::BTreeMap;

use futures::{TryStreamExt, future};

use super::{Assignment, Client, Error, Node, PartitionState, Path, Reassignments, payload};
use crate::TopicPartition;
use crate::cluster::{Broker, Config, ConfigResource};

/// Makes a value of a node's payload.
pub(super) type Decode<T> = fn(&Node) -> Result<T, Error>;

/// Reads. A call that takes many names pipelines its requests, and leaves out what does not exist.
impl Client {
    /// The cluster id.
    pub async fn cluster_id(&self) -> Result<Option<String>, Error> {
        self.read(&Path::CLUSTER_ID, payload::decode_cluster_id).await
    }

    /// The id of the controller, if there is one at present.
    pub async fn controller_id(&self) -> Result<Option<i32>, Error> {
        self.read(&Path::CONTROLLER, payload::decode_controller).await
    }

    /// The epoch of the latest controller.
    pub async fn controller_epoch(&self) -> Result<Option<i32>, Error> {
        self.read(&Path::CONTROLLER_EPOCH, payload::decode_number).await
    }

    /// The live brokers, by id.
    pub async fn brokers(&self) -> Result<BTreeMap<i32, Broker>, Error> {
        let mut ids = Vec::new();
        for name in self.children(&Path::BROKERS).await? {
            let invalid =
                |_| Error::invalid_payload("no broker id").at(&Path::BROKERS.child(&name));
            ids.push(name.parse().map_err(invalid)?);
        }
        self.read_all(ids, |&id| Path::broker(id), payload::decode_broker).await
    }

    /// The names of all topics, sorted. Those that await deletion are among them.
    pub async fn topics(&self) -> Result<Vec<String>, Error> {
        self.children(&Path::TOPICS).await
    }

    /// The replica assignment of each topic, and with it its id and its number of partitions.
    pub async fn assignments(
        &self,
        topics: &[impl AsRef<str>],
    ) -> Result<BTreeMap<String, Assignment>, Error> {
        let names = topics.iter().map(|name| name.as_ref().to_owned()).collect();
        self.read_all(names, |name: &String| Path::topic(name), payload::decode_assignment).await
    }

    /// The state of each partition. It has none until a controller has given it its first leader.
    pub async fn partition_states(
        &self,
        partitions: &[TopicPartition],
    ) -> Result<BTreeMap<TopicPartition, PartitionState>, Error> {
        self.read_all_small(partitions, Path::partition_state, payload::decode_state).await
    }

    /// The dynamic config of one resource.
    pub async fn config(&self, resource: &ConfigResource) -> Result<Config, Error> {
        Ok(self.read(&Path::config(resource)?, payload::decode_config).await?.unwrap_or_default())
    }

    /// The reassignments that were asked for through ZooKeeper and are not yet complete.
    ///
    /// Those asked for through the admin API show only in a topic's [`Assignment`].
    pub async fn reassignments(&self) -> Result<Reassignments, Error> {
        Ok(self
            .read(&Path::REASSIGNMENTS, payload::decode_reassignments)
            .await?
            .unwrap_or_default())
    }

    /// The partitions that await an election of their preferred leader.
    pub async fn preferred_elections(&self) -> Result<Vec<TopicPartition>, Error> {
        let found = self.read(&Path::PREFERRED_ELECTIONS, payload::decode_partitions).await?;
        Ok(found.unwrap_or_default())
    }

    /// The topics that await deletion, sorted.
    pub async fn topic_deletions(&self) -> Result<Vec<String>, Error> {
        self.children(&Path::TOPIC_DELETIONS).await
    }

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
