//! Reads the whole cluster in one call.

use std::collections::BTreeMap;

use futures::TryStreamExt;

use super::error::{none_on, none_on_invalid_json};
use super::read::Decode;
use super::{Client, Error, ErrorKind, PartitionState, Path, payload};
use crate::TopicPartition;
use crate::cluster::{Cluster, Controller, Partition, ResourceType, Topic};

/// The result of [`Client::view`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// The cluster, in the same form as for KRaft.
    pub cluster: Cluster,
    /// The config and ACL nodes that this client may not read. They are missing from `cluster`.
    ///
    /// A secure cluster hides the configs of users and brokers from all but its own login.
    pub hidden: Vec<Path>,
    /// The nodes with invalid JSON. Kafka treats them as empty, and so does the view.
    pub invalid: Vec<Path>,
}

impl Client {
    /// Reads brokers, topics, partition states, configs, ACLs and features.
    ///
    /// It takes many requests, so a cluster that changes meanwhile shows a mix of before and after.
    pub async fn view(&self) -> Result<View, Error> {
        let mut walk = Walk { client: self, hidden: Vec::new(), invalid: Vec::new() };
        let controller = self.controller_if_json().await?;
        let controller = controller.and_then(|id| walk.note_if_invalid(id, || Path::CONTROLLER));
        let epoch = self.controller_epoch().await?.unwrap_or_default();
        let mut cluster = Cluster {
            id: self.cluster_id().await?,
            controller: controller.map(|id| Controller { id, epoch }),
            brokers: self.brokers().await?,
            topics: walk.topics().await?,
            features: self
                .read(&Path::FEATURES, payload::decode_features)
                .await?
                .unwrap_or_default(),
            ..Cluster::default()
        };
        walk.add_configs(&mut cluster).await?;
        walk.add_acls(&mut cluster).await?;
        let Walk { mut hidden, mut invalid, .. } = walk;
        hidden.sort_unstable();
        invalid.sort_unstable();
        Ok(View { cluster, hidden, invalid })
    }
}

/// Reads the tree level by level, and records the nodes that it leaves out.
struct Walk<'a> {
    client: &'a Client,
    hidden: Vec<Path>,
    invalid: Vec<Path>,
}

impl Walk<'_> {
    fn note_if_invalid<T>(&mut self, value: Option<T>, path: impl FnOnce() -> Path) -> Option<T> {
        self.invalid.extend(value.is_none().then(path));
        value
    }

    async fn topics(&mut self) -> Result<BTreeMap<String, Topic>, Error> {
        let client = self.client;
        let (mut assignments, mut partitions) = (Vec::new(), Vec::new());
        for (name, found) in client.assignments_if_json(client.topics().await?).await? {
            let assignment = self.note_if_invalid(found, || Path::topic(&name)).unwrap_or_default();
            partitions.extend(assignment.replicas.keys().map(|&n| TopicPartition::new(&name, n)));
            assignments.push((name, assignment));
        }
        let mut states = client.states_if_json(&partitions).await?;
        let mut topics = BTreeMap::new();
        for (name, mut assignment) in assignments {
            let mut topic = Topic { id: assignment.topic_id, ..Topic::default() };
            for (number, replicas) in assignment.replicas {
                let named = TopicPartition::new(&name, number);
                let path = || Path::partition_state(&named);
                let state =
                    states.remove(&named).and_then(|found| self.note_if_invalid(found, path));
                let PartitionState { leader, isr, leader_epoch, partition_epoch, .. } =
                    state.unwrap_or_default();
                let partition = Partition {
                    replicas,
                    leader,
                    isr,
                    leader_epoch,
                    partition_epoch,
                    adding_replicas: assignment.adding_replicas.remove(&number).unwrap_or_default(),
                    removing_replicas: assignment
                        .removing_replicas
                        .remove(&number)
                        .unwrap_or_default(),
                    ..Partition::default()
                };
                topic.partitions.insert(number, partition);
            }
            topics.insert(name, topic);
        }
        Ok(topics)
    }

    async fn add_configs(&mut self, cluster: &mut Cluster) -> Result<(), Error> {
        let mut kinds = self.children(vec![Path::CONFIGS]).await?;
        kinds.retain(|kind| *kind != Path::CONFIG_CHANGES);
        let mut entities = self.children(kinds).await?;
        let users = entities.iter().filter(|path| !path.below(&Path::USER_CONFIGS).is_empty());
        let client_lists = users.map(|user| user.child("clients")).collect();
        entities.extend(self.children(client_lists).await?);
        for (path, config) in self.read(entities, payload::decode_config).await? {
            if let Some(resource) = path.config_resource().filter(|_| !config.is_empty()) {
                cluster.configs.insert(resource, config);
            }
        }
        Ok(())
    }

    async fn add_acls(&mut self, cluster: &mut Cluster) -> Result<(), Error> {
        for (pattern_type, store) in Path::ACL_STORES {
            let resource_types = self.children(vec![store.clone()]).await?;
            let resources = self.children(resource_types).await?;
            for (path, acls) in self.read(resources, payload::decode_acls).await? {
                let [resource_type, name] = path.below(&store)[..] else { continue };
                for mut acl in acls {
                    acl.resource_type = ResourceType::from_name(resource_type).unwrap_or_default();
                    acl.resource_name = name.to_owned();
                    acl.pattern_type = pattern_type;
                    cluster.acls.insert(acl);
                }
            }
        }
        Ok(())
    }

    async fn children(&mut self, parents: Vec<Path>) -> Result<Vec<Path>, Error> {
        let client = self.client;
        let lists = self.visit(parents, |path| async move { client.child_paths(&path).await });
        Ok(lists.await?.into_iter().flat_map(|(_, children)| children).collect())
    }

    async fn read<T: Default + Send>(
        &mut self,
        paths: Vec<Path>,
        decode: Decode<T>,
    ) -> Result<Vec<(Path, T)>, Error> {
        let client = self.client;
        let read = |path| async move {
            let found = client.read(&path, decode).await;
            Ok(none_on_invalid_json(found)?.map(Option::unwrap_or_default))
        };
        let mut values = Vec::new();
        for (path, found) in self.visit(paths, read).await? {
            if let Some(value) = self.note_if_invalid(found, || path.clone()) {
                values.push((path, value));
            }
        }
        Ok(values)
    }

    async fn visit<T: Send, F: Future<Output = Result<T, Error>> + Send>(
        &mut self,
        paths: Vec<Path>,
        request: impl Fn(Path) -> F + Send,
    ) -> Result<Vec<(Path, T)>, Error> {
        let mut answers =
            self.client.pipeline(
                paths.into_iter().map(move |path| {
                    let answer = request(path.clone());
                    async move {
                        none_on(ErrorKind::NotAuthorized, answer.await).map(|found| (path, found))
                    }
                }),
            );
        let mut visited = Vec::new();
        while let Some((path, found)) = answers.try_next().await? {
            match found {
                Some(found) => visited.push((path, found)),
                None => self.hidden.push(path),
            }
        }
        Ok(visited)
    }
}
