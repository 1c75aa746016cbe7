//! What brokers and admin tools write.

use zookeeper_client::CreateMode;

use super::error::unless;
use super::request::{Fence, UNFENCED, Write};
use super::{
    Assignment, Client, Error, ErrorKind, Node, PartitionState, Path, Reassignments, payload,
};
use crate::cluster::{Broker, Config, ConfigResource};
use crate::{TopicPartition, Uuid};

const LONGEST_TOPIC_NAME: usize = 249;

/// Writes that need no controller.
impl Client {
    /// Creates what is missing of the chroot and of the nodes that a broker creates as it starts.
    ///
    /// The other writes count on these nodes.
    pub async fn create_top_level_paths(&self) -> Result<(), Error> {
        let (unrooted, chroot) = self.unrooted();
        unrooted.create_paths(&[chroot]).await?;
        self.create_paths(&Path::TOP_LEVEL).await
    }

    /// Creates what is missing of the nodes under which Kafka's authorizer keeps its ACLs.
    pub async fn create_acl_paths(&self) -> Result<(), Error> {
        self.create_paths(&Path::acl_paths()).await
    }

    /// The cluster id. If there is none yet, a random one is stored; of racing clients one wins.
    pub async fn get_or_create_cluster_id(&self) -> Result<String, Error> {
        loop {
            if let Some(id) = self.cluster_id().await? {
                return Ok(id);
            }
            self.create_paths(&[Path::CLUSTER_ID.parent()]).await?;
            let id = Uuid::from_bytes(::uuid::Uuid::new_v4().into_bytes()).to_string();
            // As in Kafka: on a command line, such an id would be taken for an option.
            if !id.starts_with('-') {
                let data = payload::encode_cluster_id(&id);
                self.ensure(UNFENCED, &Path::CLUSTER_ID, &data).await?;
            }
        }
    }

    /// Registers a broker's endpoints and rack for as long as the session lasts; returns its epoch.
    ///
    /// It fails with [`ErrorKind::AlreadyExists`] while another session holds the id. If this one
    /// does, the registration is updated.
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
        loop {
            let create = self.write(UNFENCED, &path, Write::Create(&data, CreateMode::Ephemeral));
            unless(ErrorKind::AlreadyExists, create.await)?;
            // If the node is gone, the session that held it has just ended.
            if let Some(node) = self.node(&path).await? {
                self.update_registration(&path, &node, &data).await?;
                return Ok(node.created_zxid);
            }
        }
    }

    /// Changes the endpoints and rack of a broker that this session registered. Its epoch stays.
    pub async fn update_broker(&self, id: i32, broker: &Broker) -> Result<(), Error> {
        let (path, data) = (Path::broker(id), payload::encode_broker(broker)?);
        let missing = || Error::new(ErrorKind::NotFound, "the broker is not registered").at(&path);
        let node = self.node(&path).await?.ok_or_else(missing)?;
        self.update_registration(&path, &node, &data).await
    }

    /// Creates a topic's node, upon which the controller gives its partitions their leaders.
    ///
    /// It fails with [`ErrorKind::AlreadyExists`] if the topic exists with another assignment.
    pub async fn create_topic(&self, name: &str, assignment: &Assignment) -> Result<(), Error> {
        check_topic_name(name)?;
        let (path, data) = (Path::topic(name), payload::encode_assignment(assignment)?);
        if self.ensure(UNFENCED, &path, &data).await? {
            return Ok(());
        }
        // Between two attempts the controller may have given the topic an id.
        let stored = self.read(&path, payload::decode_assignment).await?.unwrap_or_default();
        let same_id = assignment.topic_id.is_none_or(|id| stored.topic_id == Some(id));
        if same_id && stored.replicas == assignment.replicas { Ok(()) } else { Err(taken(&path)) }
    }

    /// Replaces the dynamic config of a resource and notifies the brokers. Nothing validates it.
    pub async fn set_config(
        &self,
        resource: &ConfigResource,
        config: &Config,
    ) -> Result<(), Error> {
        let path = Path::config(resource)?;
        self.create_paths(&[path.parent()]).await?;
        self.put(UNFENCED, &path, &payload::encode_config(config)).await?;
        let change = payload::encode_config_change(&path.below(&Path::CONFIGS).join("/"));
        self.post(&Path::CONFIG_CHANGES.child("config_change_"), &change).await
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
        if !self.owns(node) {
            let message = "another session has registered this broker id";
            return Err(Error::new(ErrorKind::AlreadyExists, message).at(path));
        }
        if node.data == data {
            return Ok(());
        }
        self.write(UNFENCED, path, Write::Set(data, None)).await
    }

    /// Looks before it creates, since the parent of an existing node may not be ours to write.
    async fn create_paths(&self, paths: &[Path]) -> Result<(), Error> {
        for path in paths.iter().flat_map(Path::lineage).collect::<Vec<_>>() {
            let stat = self.request("exists", &path, || self.0.zk.check_stat(path.as_str()));
            if stat.await?.is_none() {
                self.ensure(UNFENCED, &path, &[]).await?;
            }
        }
        Ok(())
    }
}

/// Writes that give the same result when they are repeated.
impl Client {
    /// Creates a node unless it exists, and tells whether the last attempt did.
    pub(super) async fn ensure(
        &self,
        fence: Fence,
        path: &Path,
        data: &[u8],
    ) -> Result<bool, Error> {
        let create = self.write(fence, path, Write::Create(data, CreateMode::Persistent));
        Ok(unless(ErrorKind::AlreadyExists, create.await)?.is_some())
    }

    /// Creates a node that must not exist with other data.
    pub(super) async fn create(&self, fence: Fence, path: &Path, data: &[u8]) -> Result<(), Error> {
        while !self.ensure(fence, path, data).await? {
            match self.node(path).await? {
                Some(node) if node.data == data => break,
                Some(_) => return Err(taken(path)),
                None => {}
            }
        }
        Ok(())
    }

    /// Creates or replaces a node.
    pub(super) async fn put(&self, fence: Fence, path: &Path, data: &[u8]) -> Result<(), Error> {
        loop {
            let set = self.write(fence, path, Write::Set(data, None)).await;
            if unless(ErrorKind::NotFound, set)?.is_some() || self.ensure(fence, path, data).await?
            {
                return Ok(());
            }
        }
    }

    pub(super) async fn delete(&self, fence: Fence, path: &Path) -> Result<(), Error> {
        unless(ErrorKind::NotFound, self.write(fence, path, Write::Delete).await).map(drop)
    }

    pub(super) async fn update_state(
        &self,
        fence: Fence,
        partition: &TopicPartition,
        state: &PartitionState,
    ) -> Result<i32, Error> {
        let (path, data) = (Path::partition_state(partition), payload::encode_state(state));
        // ZooKeeper would take a version of -1 for "any".
        if state.partition_epoch < 0 {
            return Err(Error::new(ErrorKind::InvalidInput, "a negative partition epoch").at(&path));
        }
        let next = state.partition_epoch.wrapping_add(1);
        match self.write(fence, &path, Write::Set(&data, Some(state.partition_epoch))).await {
            Err(conflict) if conflict.kind() == ErrorKind::VersionConflict => {
                let stored = self.node(&path).await?;
                let is_ours = stored.is_some_and(|node| node.version == next && node.data == data);
                if is_ours { Ok(next) } else { Err(conflict) }
            }
            result => result.map(|()| next),
        }
    }
}

fn taken(path: &Path) -> Error {
    Error::new(ErrorKind::AlreadyExists, "the node exists, with other contents").at(path)
}

fn check_topic_name(name: &str) -> Result<(), Error> {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if matches!(name, "" | "." | "..")
        || name.len() > LONGEST_TOPIC_NAME
        || !name.bytes().all(is_legal)
    {
        let message = format!(
            "{name:?} is no topic name, which has 1 to {LONGEST_TOPIC_NAME} ASCII letters, digits, \
             dots, underscores and hyphens, and is not \".\" or \"..\""
        );
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    Ok(())
}
