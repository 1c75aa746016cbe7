//! Reads and sets the controller epoch outside an election, and resumes a term.

use zookeeper_client::{self as zk, CreateMode};

use super::transaction::{UNFENCED, Write};
use super::{Client, ControllerTerm, Error, ErrorKind, Node, Path, payload};

/// The controller epoch, with the version of its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ControllerEpoch {
    /// The epoch of the latest controller.
    pub epoch: i32,
    /// The version of `/controller_epoch`, which each write of a [`ControllerTerm`] checks.
    pub version: i32,
}

/// Direct access to the controller epoch. [`become_controller`](Self::become_controller) creates
/// and increments it without these calls.
impl Client {
    /// Returns the epoch of the latest controller, and the version of its node.
    pub async fn versioned_controller_epoch(&self) -> Result<Option<ControllerEpoch>, Error> {
        let decode = |node: &Node| {
            Ok(ControllerEpoch { epoch: payload::decode_number(node)?, version: node.version })
        };
        self.read(&Path::CONTROLLER_EPOCH, decode).await
    }

    /// Creates `/controller_epoch`, at version 0, or fails with [`ErrorKind::AlreadyExists`].
    ///
    /// Like [`set_controller_epoch`](Self::set_controller_epoch), it also fails if the response to
    /// its first attempt was lost.
    pub async fn create_controller_epoch(&self, epoch: i32) -> Result<(), Error> {
        let create = Write::Create(payload::encode_number(epoch), CreateMode::Persistent);
        self.write(UNFENCED, &Path::CONTROLLER_EPOCH, create).await.map(drop)
    }

    /// Sets the epoch if its node has `version`, and returns the new version. This ends the current
    /// controller's term.
    ///
    /// It fails with [`ErrorKind::VersionConflict`] if another client has set the epoch first. It
    /// also fails if the response to its first attempt was lost, since another client could have
    /// set the same number. So success means that no other client got this version.
    pub async fn set_controller_epoch(&self, epoch: i32, version: i32) -> Result<i32, Error> {
        self.set_node(&Path::CONTROLLER_EPOCH, &payload::encode_number(epoch), Some(version)).await
    }

    /// Returns the term in which `/controller_epoch` has `version`, or fails with
    /// [`ErrorKind::Deposed`].
    ///
    /// It writes nothing, and does not check who owns `/controller`. A tool that saves
    /// [`ControllerTerm::version`] can continue after a restart, and is still fenced by a later
    /// election.
    ///
    /// ```no_run
    /// # use kafka_records_metadata::zookeeper::{Client, Error};
    /// # async fn example(client: Client, saved_version: i32) -> Result<(), Error> {
    /// let term = client.resume_term(saved_version).await?;
    /// term.delete_reassignments().await?;
    /// # Ok(())
    /// # }
    /// ```
    pub async fn resume_term(&self, version: i32) -> Result<ControllerTerm, Error> {
        let path = Path::CONTROLLER_EPOCH;
        // The version may come from a server that is ahead of ours.
        let sync = |zk: zk::Client, path: Path| async move { zk.sync(path.as_str()).await };
        self.request("sync", &path, sync).await?;
        match self.versioned_controller_epoch().await? {
            Some(stored) if stored.version == version => {
                Ok(ControllerTerm { client: self.clone(), epoch: stored.epoch, version })
            }
            _ => {
                let message = format!("the current term does not have version {version}");
                Err(Error::new(ErrorKind::Deposed, message).at(&path))
            }
        }
    }
}
