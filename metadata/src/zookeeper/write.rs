//! The writes that brokers and admin tools make.

use kafka_records::log::is_valid_topic_name;

use super::error::none_on;
use super::transaction::{Fence, UNFENCED, Write};
use super::{
    Assignment, Client, Error, ErrorKind, Node, PartitionState, Path, Reassignments, payload,
};
use crate::cluster::{Broker, Config, ConfigResource};
use crate::{TopicPartition, Uuid};

/// Writes that need no controller.
impl Client {
    /// Creates the chroot and the nodes that a broker creates at startup, if they are missing.
    ///
    /// The other writes need these nodes, so call this first on an empty server.
    pub async fn create_top_level_paths(&self) -> Result<(), Error> {
        self.without_chroot().create_paths(std::slice::from_ref(&self.0.chroot)).await?;
        self.create_paths(&Path::TOP_LEVEL).await
    }

    /// Creates the nodes under which Kafka's authorizer keeps its ACLs, if they are missing.
    pub async fn create_acl_paths(&self) -> Result<(), Error> {
        self.create_paths(&Path::acl_paths()).await
    }

    /// Returns the cluster id, storing a random one first if there is none. Racing clients all get
    /// the same id.
    pub async fn get_or_create_cluster_id(&self) -> Result<String, Error> {
        loop {
            let id = Uuid::from_bytes(::uuid::Uuid::new_v4().into_bytes()).to_string();
            // As in Kafka: on a command line, such an id would be taken for an option.
            if !id.starts_with('-') {
                return self.propose_cluster_id(&id).await;
            }
        }
    }

    /// Stores `id` as the cluster id unless there is one, and returns the id that is stored.
    pub async fn propose_cluster_id(&self, id: &str) -> Result<String, Error> {
        loop {
            if let Some(stored) = self.cluster_id().await? {
                return Ok(stored);
            }
            let data = payload::encode_cluster_id(id);
            none_on(ErrorKind::AlreadyExists, self.create_node(&Path::CLUSTER_ID, &data).await)?;
        }
    }

    /// Registers a broker's endpoints and rack for as long as the session lasts; returns its epoch.
    ///
    /// It fails with [`ErrorKind::AlreadyExists`] while another session has registered the id. If
    /// this session has, the registration is updated.
    ///
    /// ```no_run
    /// # use kafka_records_metadata::zookeeper::{Client, Error};
    /// use kafka_records_metadata::cluster::{Broker, Endpoint};
    ///
    /// # async fn example(client: Client) -> Result<(), Error> {
    /// let mut broker = Broker::default();
    /// broker.endpoints.push(Endpoint::new("INTERNAL", "kafka-1", 9092, "PLAINTEXT"));
    /// let epoch = client.register_broker(1, &broker).await?;
    /// assert_eq!(client.brokers().await?[&1].epoch, epoch);
    /// # Ok(())
    /// # }
    /// ```
    pub async fn register_broker(&self, id: i32, broker: &Broker) -> Result<i64, Error> {
        let (path, data) = (Path::broker(id), payload::encode_broker(broker)?);
        let node = self.create_ephemeral(&path, &data).await?;
        self.update_registration(&path, &node, &data).await?;
        Ok(node.created_zxid)
    }

    /// Changes the endpoints and rack of a broker that this session registered. Its epoch stays.
    pub async fn update_broker(&self, id: i32, broker: &Broker) -> Result<(), Error> {
        let (path, data) = (Path::broker(id), payload::encode_broker(broker)?);
        let missing = || Error::new(ErrorKind::NotFound, "the broker is not registered").at(&path);
        let node = self.require_own(&path, self.node(&path).await?.ok_or_else(missing)?)?;
        self.update_registration(&path, &node, &data).await
    }

    /// Creates a topic's node. The controller then elects leaders for its partitions.
    ///
    /// It fails with [`ErrorKind::AlreadyExists`] if the topic exists with another assignment.
    pub async fn create_topic(&self, name: &str, assignment: &Assignment) -> Result<(), Error> {
        check_topic_name(name)?;
        let (path, data) = (Path::topic(name), payload::encode_assignment(assignment)?);
        if self.create_if_absent(UNFENCED, &path, &data).await? {
            return Ok(());
        }
        // The controller may have assigned a topic id between two attempts.
        let stored = self.assignment(name).await?.unwrap_or_default();
        let same_id = assignment.topic_id.is_none_or(|id| stored.topic_id == Some(id));
        if same_id && stored.replicas == assignment.replicas {
            Ok(())
        } else {
            Err(Error::other_contents(&path))
        }
    }

    /// Replaces the dynamic config of a resource and notifies the brokers. The config is not
    /// validated.
    pub async fn set_config(
        &self,
        resource: &ConfigResource,
        config: &Config,
    ) -> Result<(), Error> {
        let path = Path::config(resource);
        self.create_paths(&[path.parent(), Path::CONFIG_CHANGES]).await?;
        self.put(UNFENCED, &path, &payload::encode_config(config)).await?;
        let change = payload::encode_config_change(&path.below(&Path::CONFIGS).join("/"));
        self.create_sequential(&Path::CONFIG_CHANGES.child("config_change_"), &change)
            .await
            .map(drop)
    }

    /// Asks the controller to move partitions.
    ///
    /// It fails with [`ErrorKind::AlreadyExists`] while a different request is pending.
    pub async fn request_reassignments(&self, targets: &Reassignments) -> Result<(), Error> {
        self.create(UNFENCED, &Path::REASSIGNMENTS, &payload::encode_reassignments(targets)?).await
    }

    /// Stores a partition's state as its leader does, and returns the new partition epoch.
    ///
    /// It fails with [`ErrorKind::VersionConflict`] unless `state.partition_epoch` is current.
    pub async fn update_partition_state(
        &self,
        partition: &TopicPartition,
        state: &PartitionState,
    ) -> Result<i32, Error> {
        self.update_state(UNFENCED, partition, state).await
    }

    async fn update_registration(
        &self,
        path: &Path,
        node: &Node,
        data: &[u8],
    ) -> Result<(), Error> {
        if node.data != data {
            self.set_node(path, data, None).await?;
        }
        Ok(())
    }

    pub(super) async fn update_state(
        &self,
        fence: Fence,
        partition: &TopicPartition,
        state: &PartitionState,
    ) -> Result<i32, Error> {
        let (path, data) = (Path::partition_state(partition), payload::encode_state(state));
        // ZooKeeper would treat version -1 as "any version".
        if state.partition_epoch < 0 {
            return Err(Error::new(ErrorKind::InvalidInput, "a negative partition epoch").at(&path));
        }
        let next = state.partition_epoch.wrapping_add(1);
        match self.write(fence, &path, Write::Set(data.clone(), Some(state.partition_epoch))).await
        {
            Err(conflict) if conflict.kind() == ErrorKind::VersionConflict => {
                let stored = self.node(&path).await?;
                let is_ours = stored.is_some_and(|node| node.version == next && node.data == data);
                if is_ours { Ok(next) } else { Err(conflict) }
            }
            result => result.map(|_| next),
        }
    }
}

fn check_topic_name(name: &str) -> Result<(), Error> {
    if !is_valid_topic_name(name) {
        let message = format!(
            "{name:?} is no topic name, which has 1 to 249 ASCII letters, digits, \
             dots, underscores and hyphens, and is not \".\" or \"..\""
        );
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    Ok(())
}
