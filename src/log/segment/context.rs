use alloc::sync::Arc;

use crate::log::error::Error;
use crate::log::files::CheckpointKind;
use crate::log::files::name::{METADATA_TOPIC, PartitionName, PartitionState};
use crate::log::store::{Checkpoints, Store};

/// The store, name and checkpoints that the segments of one partition share.
#[derive(Debug)]
pub(crate) struct PartitionContext {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) name: Option<PartitionName>,
    /// The checkpoints of the log directory that contains the partition.
    pub(crate) checkpoints: Option<Arc<Checkpoints>>,
}

impl PartitionContext {
    /// Creates the value for a file that belongs to no partition.
    pub(crate) fn none(store: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(Self { store, name: None, checkpoints: None })
    }

    pub(crate) fn is_metadata(&self) -> bool {
        self.name.as_ref().is_some_and(|name| name.topic() == METADATA_TOPIC)
    }

    /// Returns the partition's offset in `log-start-offset-checkpoint`.
    pub(crate) fn checkpointed_start(&self) -> Result<Option<i64>, Error> {
        Ok(self.look_up(CheckpointKind::LogStart)?.flatten())
    }

    /// Whether the cleaner's checkpoint exists and does not list this partition.
    pub(crate) fn is_never_compacted(&self) -> bool {
        matches!(self.look_up(CheckpointKind::Cleaner), Ok(Some(None)))
    }

    /// Whether the cleaner's checkpoint lists this partition.
    pub(crate) fn was_compacted(&self) -> bool {
        matches!(self.look_up(CheckpointKind::Cleaner), Ok(Some(Some(_))))
    }

    /// Returns the highest offset that any checkpoint lists for this partition.
    pub(crate) fn checkpointed_end(&self) -> Option<i64> {
        CheckpointKind::ALL.into_iter().filter_map(|kind| self.look_up(kind).ok()??).max()
    }

    /// Returns the partition's entry in a checkpoint. The outer `None` means that there is no such
    /// file, or that the partition is a future, deleted or stray copy, which checkpoints ignore.
    pub(crate) fn look_up(&self, kind: CheckpointKind) -> Result<Option<Option<i64>>, Error> {
        let name = self.name.as_ref().filter(|name| name.state() == PartitionState::Current);
        let Some((name, checkpoints)) = name.zip(self.checkpoints.as_ref()) else {
            return Ok(None);
        };
        Ok(checkpoints.get(kind)?.map(|found| found.get(name.topic(), name.partition())))
    }
}
