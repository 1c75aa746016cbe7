//! The notes that brokers leave for the controller.

use futures::TryStreamExt;
use zookeeper_client::CreateMode;

use super::read::Decode;
use super::request::{UNFENCED, Write};
use super::{Client, ControllerTerm, Error, Path, payload};
use crate::TopicPartition;

/// A note from a broker to the controller, which deletes it after acting on it.
///
/// It only says where to look. One whose first attempt lost its answer is posted twice, as in
/// Kafka, which does no harm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notification<T> {
    path: Path,
    subject: T,
}

impl<T> Notification<T> {
    /// Its node.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it is about.
    pub fn subject(&self) -> &T {
        &self.subject
    }
}

/// Notifications. They are listed oldest first.
impl Client {
    /// The pending notifications of partitions whose in-sync replicas have changed.
    pub async fn isr_changes(&self) -> Result<Vec<Notification<Vec<TopicPartition>>>, Error> {
        self.notifications(&Path::ISR_CHANGES, payload::decode_partitions).await
    }

    /// The pending notifications of brokers, by id, on which a log directory has failed.
    pub async fn log_dir_failures(&self) -> Result<Vec<Notification<i32>>, Error> {
        self.notifications(&Path::LOG_DIR_FAILURES, payload::decode_log_dir_failure).await
    }

    /// Tells the controller that the in-sync replicas of these partitions have changed.
    pub async fn post_isr_change(&self, partitions: &[TopicPartition]) -> Result<(), Error> {
        let data = payload::encode_partitions(partitions);
        self.post(&Path::ISR_CHANGES.child("isr_change_"), &data).await
    }

    /// Tells the controller that a log directory of this broker has failed.
    pub async fn post_log_dir_failure(&self, broker: i32) -> Result<(), Error> {
        let data = payload::encode_log_dir_failure(broker);
        self.post(&Path::LOG_DIR_FAILURES.child("log_dir_event_"), &data).await
    }

    pub(super) async fn post(&self, prefix: &Path, data: &[u8]) -> Result<(), Error> {
        self.write(UNFENCED, prefix, Write::Create(data, CreateMode::PersistentSequential)).await
    }

    async fn notifications<T: Send>(
        &self,
        parent: &Path,
        decode: Decode<T>,
    ) -> Result<Vec<Notification<T>>, Error> {
        let paths = self.children(parent).await?.iter().map(|name| parent.child(name)).collect();
        let found = self.read_all(paths, Path::clone, decode).await?;
        Ok(found.into_iter().map(|(path, subject)| Notification { path, subject }).collect())
    }
}

impl ControllerTerm {
    /// Deletes notifications that have been acted on.
    pub async fn delete_notifications<T: Sync>(
        &self,
        notifications: &[Notification<T>],
    ) -> Result<(), Error> {
        let deletions = self
            .client
            .pipeline(notifications.iter().map(|note| self.client.delete(self.fence, &note.path)));
        deletions.try_collect().await
    }
}
