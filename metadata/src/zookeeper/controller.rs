//! Controller election, and the writes that only the controller may make.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use zookeeper_client::CreateMode;

use super::error::none_on;
use super::transaction::{Fence, UNFENCED, Write};
use super::{Assignment, Client, Error, ErrorKind, PartitionState, Path, Reassignments, payload};
use crate::TopicPartition;

/// One broker's term as the controller. Like a clone of the client, it keeps the session open.
///
/// Each write fails with [`ErrorKind::Deposed`] if another election has taken place since the term
/// began.
///
/// ```no_run
/// # use kafka_records_metadata::TopicPartition;
/// # use kafka_records_metadata::zookeeper::{Client, Error};
/// # async fn example(client: Client) -> Result<(), Error> {
/// let Some(term) = client.become_controller(1).await? else { return Ok(()) };
/// let mut states = client.partition_states(&[TopicPartition::new("orders", 0)]).await?;
/// for state in states.values_mut() {
///     state.leader = state.isr.last().copied();
///     state.leader_epoch += 1;
/// }
/// for (partition, outcome) in term.update_partition_states(&states).await {
///     println!("{partition} is now at partition epoch {}", outcome?);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct ControllerTerm {
    pub(super) client: Client,
    pub(super) epoch: i32,
    pub(super) version: i32,
}

impl Client {
    /// Makes broker `id` the controller and increments the epoch atomically, unless there is
    /// already a controller.
    ///
    /// Returns `None` if another broker or session is the controller; watch [`Path::CONTROLLER`] to
    /// learn when it leaves. If this session is already the controller as `id`, returns the current
    /// term.
    pub async fn become_controller(&self, id: i32) -> Result<Option<ControllerTerm>, Error> {
        let (epoch_path, data) = (Path::CONTROLLER_EPOCH, payload::encode_controller(id));
        loop {
            // Read in this order, the epoch is never older than the controller that it is compared
            // with.
            let controller = self.node(&Path::CONTROLLER).await?;
            let Some(epoch_node) = self.node(&epoch_path).await? else {
                self.create_if_absent(UNFENCED, &epoch_path, b"0").await?;
                continue;
            };
            let epoch =
                payload::decode_number(&epoch_node).map_err(|error| error.at(&epoch_path))?;
            if let Some(controller) = controller {
                // The same transaction id on both nodes proves that no election has followed ours.
                let won = self.owns(&controller)
                    && controller.created_zxid == epoch_node.modified_zxid
                    && payload::decode_controller(&controller) == Ok(id);
                let version = epoch_node.version;
                return Ok(won.then(|| ControllerTerm { client: self.clone(), epoch, version }));
            }
            let overflow = || Error::invalid_payload("the epoch cannot rise").at(&epoch_path);
            let next = payload::encode_number(epoch.checked_add(1).ok_or_else(overflow)?);
            let controller_path = Path::CONTROLLER;
            let steps = vec![
                (controller_path.clone(), Write::Create(data.clone(), CreateMode::Ephemeral)),
                (epoch_path.clone(), Write::Set(next, Some(epoch_node.version))),
            ];
            let election = self.commit("elect", &controller_path, steps);
            // A retry can fail because its first attempt succeeded, so read the nodes to see who
            // won.
            none_on(ErrorKind::VersionConflict, none_on(ErrorKind::AlreadyExists, election.await))?;
        }
    }
}

impl ControllerTerm {
    /// Returns the controller epoch that the election set.
    pub fn epoch(&self) -> i32 {
        self.epoch
    }

    /// Returns the version of `/controller_epoch` that each write checks. [`Client::resume_term`]
    /// takes it.
    pub fn version(&self) -> i32 {
        self.version
    }

    /// Creates the first state of partitions of existing topics, with this controller's epoch.
    ///
    /// The writes are pipelined, and each has its own outcome: [`ErrorKind::AlreadyExists`] if the
    /// partition has a different state. A new state has partition epoch 0.
    #[must_use = "each write has its own outcome"]
    pub async fn create_partition_states(
        &self,
        states: &BTreeMap<TopicPartition, PartitionState>,
    ) -> BTreeMap<TopicPartition, Result<(), Error>> {
        let (client, fence) = (&self.client, self.fence());
        let topics: BTreeSet<&str> = states.keys().map(|partition| &*partition.topic).collect();
        let parents = client.pipeline(topics.into_iter().map(|topic| async move {
            (topic, client.create_if_absent(fence, &Path::partitions(topic), &[]).await)
        }));
        let parents = &parents.collect::<BTreeMap<_, _>>().await;
        let outcomes = client.pipeline(states.iter().map(|(partition, state)| async move {
            let create = async {
                parents.get(&*partition.topic).cloned().transpose()?;
                client.create_if_absent(fence, &Path::partition(partition), &[]).await?;
                let data = payload::encode_state(&self.with_own_epoch(state));
                client.create(fence, &Path::partition_state(partition), &data).await
            };
            (partition.clone(), create.await)
        }));
        outcomes.collect().await
    }

    /// Stores new leaders and in-sync replicas, marked with this controller's epoch.
    ///
    /// The writes are pipelined, and each has its own result: the new partition epoch, or
    /// [`ErrorKind::VersionConflict`] if the given epoch is not current. After a conflict, read the
    /// state again and retry.
    #[must_use = "each write has its own outcome"]
    pub async fn update_partition_states(
        &self,
        states: &BTreeMap<TopicPartition, PartitionState>,
    ) -> BTreeMap<TopicPartition, Result<i32, Error>> {
        let outcomes = self.client.pipeline(states.iter().map(|(partition, state)| async move {
            let state = self.with_own_epoch(state);
            (partition.clone(), self.client.update_state(self.fence(), partition, &state).await)
        }));
        outcomes.collect().await
    }

    /// Replaces the assignment of an existing topic, its id included.
    pub async fn set_assignment(&self, topic: &str, assignment: &Assignment) -> Result<(), Error> {
        let data = payload::encode_assignment(assignment)?;
        self.client.write(self.fence(), &Path::topic(topic), Write::Set(data, None)).await.map(drop)
    }

    /// Replaces the pending reassignments.
    pub async fn set_reassignments(&self, targets: &Reassignments) -> Result<(), Error> {
        let data = payload::encode_reassignments(targets)?;
        self.client.put(self.fence(), &Path::REASSIGNMENTS, &data).await
    }

    /// Deletes the pending reassignments, so that a new request can be made.
    pub async fn delete_reassignments(&self) -> Result<(), Error> {
        self.client.delete(self.fence(), &Path::REASSIGNMENTS).await
    }

    /// Deletes a node and everything below it, such as a topic with its partitions.
    pub async fn delete_node(&self, path: &Path) -> Result<(), Error> {
        self.client.delete_tree(self.fence(), path).await
    }

    /// Resigns as the controller. If a successor has already been elected, it is not affected.
    pub async fn resign(self) -> Result<(), Error> {
        none_on(ErrorKind::Deposed, self.client.delete(self.fence(), &Path::CONTROLLER).await)
            .map(drop)
    }

    pub(super) fn fence(&self) -> Fence {
        Fence(Some(self.version))
    }

    fn with_own_epoch(&self, state: &PartitionState) -> PartitionState {
        PartitionState { controller_epoch: self.epoch, ..state.clone() }
    }
}
