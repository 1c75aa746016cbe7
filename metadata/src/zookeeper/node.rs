//! Reads and writes raw nodes.

use futures::TryStreamExt;
use zookeeper_client::{self as zk, CreateMode};

use super::error::none_on;
use super::transaction::{Fence, UNFENCED, Write};
use super::{Client, Error, ErrorKind, Path};

/// A node as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Its payload, which is empty if it has none.
    pub data: Vec<u8>,
    /// Its version: how many times its data has been set.
    pub version: i32,
    /// The id of the transaction that created it. For a broker, this is its epoch.
    pub created_zxid: i64,
    pub(super) modified_zxid: i64,
    pub(super) owner: i64,
}

impl Node {
    pub(super) fn new(data: Vec<u8>, stat: zk::Stat) -> Self {
        Self {
            data,
            version: stat.version,
            created_zxid: stat.czxid,
            modified_zxid: stat.mzxid,
            owner: stat.ephemeral_owner,
        }
    }
}

/// Raw access to any node. These calls do not check that Kafka can read the data.
///
/// ```no_run
/// # use kafka_records_metadata::zookeeper::{Client, Error, Path};
/// # async fn example(client: Client) -> Result<(), Error> {
/// let tool = Path::new("/tools/balancer");
/// client.create_node(&tool, b"idle").await?;
/// client.create_ephemeral(&tool.child("lock"), b"host-1").await?;
/// let job = client.create_sequential(&tool.child("job-"), b"move orders-0").await?;
/// assert_eq!(client.set_node(&job, b"done", Some(0)).await?, 1);
/// client.delete_node(&tool).await?;
/// # Ok(())
/// # }
/// ```
impl Client {
    /// Returns the node at `path`, if it exists.
    pub async fn node(&self, path: &Path) -> Result<Option<Node>, Error> {
        let get = |zk: zk::Client, path: Path| async move { zk.get_data(path.as_str()).await };
        let found = none_on(ErrorKind::NotFound, self.request("get_data", path, get).await)?;
        Ok(found.map(|(data, stat)| Node::new(data, stat)))
    }

    /// Returns the sorted names of the children of `path`.
    pub async fn children(&self, path: &Path) -> Result<Vec<String>, Error> {
        let list =
            |zk: zk::Client, path: Path| async move { zk.list_children(path.as_str()).await };
        let found = self.request("get_children", path, list).await;
        let mut names = none_on(ErrorKind::NotFound, found)?.unwrap_or_default();
        names.sort_unstable();
        Ok(names)
    }

    /// Creates a persistent node, and its missing ancestors.
    ///
    /// It fails with [`ErrorKind::AlreadyExists`] if the node exists with other data.
    pub async fn create_node(&self, path: &Path, data: &[u8]) -> Result<(), Error> {
        if none_on(ErrorKind::NotFound, self.create(UNFENCED, path, data).await)?.is_none() {
            self.create_paths(&[path.parent()]).await?;
            self.create(UNFENCED, path, data).await?;
        }
        Ok(())
    }

    /// Creates a node that lasts as long as the session, below an existing parent.
    ///
    /// If this session already owns the node, it is returned unchanged. If the node exists and is
    /// not this session's, the call fails with [`ErrorKind::AlreadyExists`].
    pub async fn create_ephemeral(&self, path: &Path, data: &[u8]) -> Result<Node, Error> {
        loop {
            let create = Write::Create(data.into(), CreateMode::Ephemeral);
            none_on(ErrorKind::AlreadyExists, self.write(UNFENCED, path, create).await)?;
            // If the node is gone, the session that owned it has just ended.
            if let Some(node) = self.node(path).await? {
                return self.require_own(path, node);
            }
        }
    }

    /// Creates a persistent node named `prefix` plus a ten-digit sequence number, and returns its
    /// path.
    ///
    /// The parent must exist. As in Kafka, a retry after a lost response creates a second node.
    pub async fn create_sequential(&self, prefix: &Path, data: &[u8]) -> Result<Path, Error> {
        let create = Write::Create(data.into(), CreateMode::PersistentSequential);
        match self.write(UNFENCED, prefix, create).await? {
            zk::MultiWriteResult::Create { path, .. } => Ok(Path::new(path)),
            other => Err(unexpected(&other).at(prefix)),
        }
    }

    /// Replaces the data of an existing node, and returns its new version.
    ///
    /// With a `version`, it fails with [`ErrorKind::VersionConflict`] unless the node has that
    /// version. It also fails if its first attempt was applied but the response was lost, so read
    /// the node after a conflict.
    pub async fn set_node(
        &self,
        path: &Path,
        data: &[u8],
        version: Option<i32>,
    ) -> Result<i32, Error> {
        // ZooKeeper would treat version -1 as "any version".
        if version.is_some_and(i32::is_negative) {
            return Err(Error::new(ErrorKind::InvalidInput, "the version is negative").at(path));
        }
        match self.write(UNFENCED, path, Write::Set(data.into(), version)).await? {
            zk::MultiWriteResult::SetData { stat } => Ok(stat.version),
            other => Err(unexpected(&other).at(path)),
        }
    }

    /// Deletes a node and everything below it, if it exists. The root cannot be deleted.
    pub async fn delete_node(&self, path: &Path) -> Result<(), Error> {
        self.delete_tree(UNFENCED, path).await
    }
}

fn unexpected(result: &zk::MultiWriteResult) -> Error {
    Error::new(ErrorKind::Other, format!("unexpected response to the write: {result:?}"))
}

/// Idempotent writes, and their helpers.
impl Client {
    pub(super) fn owns(&self, node: &Node) -> bool {
        node.owner == self.0.session.id
    }

    pub(super) fn require_own(&self, path: &Path, node: Node) -> Result<Node, Error> {
        let message = "the node exists, and does not belong to this session";
        let foreign = || Error::new(ErrorKind::AlreadyExists, message).at(path);
        Some(node).filter(|node| self.owns(node)).ok_or_else(foreign)
    }

    /// Creates a node unless it exists. Returns whether the last attempt created it.
    pub(super) async fn create_if_absent(
        &self,
        fence: Fence,
        path: &Path,
        data: &[u8],
    ) -> Result<bool, Error> {
        let create = self.write(fence, path, Write::Create(data.into(), CreateMode::Persistent));
        Ok(none_on(ErrorKind::AlreadyExists, create.await)?.is_some())
    }

    /// Creates a node that must not exist with other data.
    pub(super) async fn create(&self, fence: Fence, path: &Path, data: &[u8]) -> Result<(), Error> {
        while !self.create_if_absent(fence, path, data).await? {
            match self.node(path).await? {
                Some(node) if node.data == data => break,
                Some(_) => return Err(Error::other_contents(path)),
                None => {}
            }
        }
        Ok(())
    }

    /// Creates the missing nodes of each path. It checks first, because this client may not have
    /// write access to the parent of an existing node.
    pub(super) async fn create_paths(&self, paths: &[Path]) -> Result<(), Error> {
        let stat = |zk: zk::Client, path: Path| async move { zk.check_stat(path.as_str()).await };
        for path in paths.iter().flat_map(Path::with_ancestors).collect::<Vec<_>>() {
            if self.request("exists", &path, stat).await?.is_none() {
                self.create_if_absent(UNFENCED, &path, &[]).await?;
            }
        }
        Ok(())
    }

    /// Creates or replaces a node.
    pub(super) async fn put(&self, fence: Fence, path: &Path, data: &[u8]) -> Result<(), Error> {
        loop {
            let set = self.write(fence, path, Write::Set(data.into(), None)).await;
            if none_on(ErrorKind::NotFound, set)?.is_some()
                || self.create_if_absent(fence, path, data).await?
            {
                return Ok(());
            }
        }
    }

    pub(super) async fn delete(&self, fence: Fence, path: &Path) -> Result<(), Error> {
        none_on(ErrorKind::NotFound, self.write(fence, path, Write::Delete).await).map(drop)
    }

    /// Deletes nodes that have no children.
    pub(super) async fn delete_all(&self, fence: Fence, paths: Vec<Path>) -> Result<(), Error> {
        let delete = |path| async move { self.delete(fence, &path).await };
        self.pipeline(paths.into_iter().map(delete)).try_collect().await
    }

    pub(super) async fn delete_tree(&self, fence: Fence, top: &Path) -> Result<(), Error> {
        if top.as_str() == "/" {
            return Err(Error::new(ErrorKind::InvalidInput, "the root cannot be deleted").at(top));
        }
        let mut levels = vec![vec![top.clone()]];
        while let Some(level) = levels.last().filter(|level| !level.is_empty()).cloned() {
            let list = |path| async move { self.child_paths(&path).await };
            levels.push(self.pipeline(level.into_iter().map(list)).try_concat().await?);
        }
        while let Some(level) = levels.pop() {
            self.delete_all(fence, level).await?;
        }
        Ok(())
    }

    pub(super) async fn child_paths(&self, parent: &Path) -> Result<Vec<Path>, Error> {
        Ok(self.children(parent).await?.iter().map(|name| parent.child(name)).collect())
    }
}
