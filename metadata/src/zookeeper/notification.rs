//! The notifications that brokers leave for the controller.

use super::error::none_on_invalid_json;
use super::read::Decode;
use super::{Client, ControllerTerm, Error, Node, Path, payload};
use crate::TopicPartition;

/// A notification from a broker to the controller, which deletes it after acting on it.
///
/// It only tells the controller what to read again, so a duplicate is harmless. As in Kafka, a
/// retry after a lost response posts it twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notification<T> {
    path: Path,
    subject: T,
}

impl<T> Notification<T> {
    /// Returns the path of the notification's node.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the partitions or the broker that the notification is about.
    pub fn subject(&self) -> &T {
        &self.subject
    }
}

/// Notifications. They are listed oldest first.
impl Client {
    /// Returns the pending notifications of partitions whose in-sync replicas have changed.
    pub async fn isr_changes(&self) -> Result<Vec<Notification<Vec<TopicPartition>>>, Error> {
        self.notifications(self.child_paths(&Path::ISR_CHANGES).await?, decode_isr_change).await
    }

    /// Returns the partitions in the named ISR notifications. A watch on [`Path::ISR_CHANGES`]
    /// yields such names.
    pub async fn isr_change_partitions(
        &self,
        names: &[impl AsRef<str>],
    ) -> Result<Vec<TopicPartition>, Error> {
        let found = self.notifications(paths(&Path::ISR_CHANGES, names), decode_isr_change).await?;
        Ok(found.into_iter().flat_map(|notification| notification.subject).collect())
    }

    /// Returns the pending notifications of failed log directories, each with its broker's id.
    pub async fn log_dir_failures(&self) -> Result<Vec<Notification<i32>>, Error> {
        self.notifications(self.child_paths(&Path::LOG_DIR_FAILURES).await?, decode_failure).await
    }

    /// Returns the broker ids in the named log directory notifications. A watch on
    /// [`Path::LOG_DIR_FAILURES`] yields such names.
    pub async fn log_dir_failure_brokers(
        &self,
        names: &[impl AsRef<str>],
    ) -> Result<Vec<i32>, Error> {
        let found =
            self.notifications(paths(&Path::LOG_DIR_FAILURES, names), decode_failure).await?;
        Ok(found.into_iter().map(|notification| notification.subject).collect())
    }

    /// Tells the controller that the in-sync replicas of these partitions have changed.
    pub async fn post_isr_change(&self, partitions: &[TopicPartition]) -> Result<(), Error> {
        let data = payload::encode_partitions(partitions);
        self.create_sequential(&Path::ISR_CHANGES.child("isr_change_"), &data).await.map(drop)
    }

    /// Tells the controller that a log directory of this broker has failed.
    pub async fn post_log_dir_failure(&self, broker: i32) -> Result<(), Error> {
        let data = payload::encode_log_dir_failure(broker);
        self.create_sequential(&Path::LOG_DIR_FAILURES.child("log_dir_event_"), &data)
            .await
            .map(drop)
    }

    async fn notifications<T: Send>(
        &self,
        paths: Vec<Path>,
        decode: Decode<Option<T>>,
    ) -> Result<Vec<Notification<T>>, Error> {
        let found = self.read_all(paths, Path::clone, decode).await?.into_iter();
        Ok(found
            .filter_map(|(path, subject)| Some(Notification { path, subject: subject? }))
            .collect())
    }
}

impl ControllerTerm {
    /// Deletes notifications that have been acted on.
    pub async fn delete_notifications<T: Sync>(
        &self,
        notifications: &[Notification<T>],
    ) -> Result<(), Error> {
        let paths = notifications.iter().map(|notification| notification.path.clone()).collect();
        self.client.delete_all(self.fence(), paths).await
    }

    /// Deletes every pending ISR notification without reading it, as a new controller does.
    pub async fn delete_all_isr_changes(&self) -> Result<(), Error> {
        self.delete_children(&Path::ISR_CHANGES).await
    }

    /// Deletes every pending log directory notification without reading it, as a new controller does.
    pub async fn delete_all_log_dir_failures(&self) -> Result<(), Error> {
        self.delete_children(&Path::LOG_DIR_FAILURES).await
    }

    async fn delete_children(&self, parent: &Path) -> Result<(), Error> {
        self.client.delete_all(self.fence(), self.client.child_paths(parent).await?).await
    }
}

fn paths(parent: &Path, names: &[impl AsRef<str>]) -> Vec<Path> {
    names.iter().map(|name| parent.child(name.as_ref())).collect()
}

/// A notification with invalid JSON is listed with no partitions, so that it is deleted too.
fn decode_isr_change(node: &Node) -> Result<Option<Vec<TopicPartition>>, Error> {
    Ok(Some(none_on_invalid_json(payload::decode_partitions(node))?.unwrap_or_default()))
}

fn decode_failure(node: &Node) -> Result<Option<i32>, Error> {
    none_on_invalid_json(payload::decode_log_dir_failure(node))
}
