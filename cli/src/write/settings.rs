//! The settings that apply to every partition written.

use std::path::Path;

use kafka_records::log::{PartitionMetadata, PartitionName, PartitionWriter, WriteOptions};

use crate::failure::{Failure, Status};

#[derive(Clone)]
pub(super) struct Settings<'a> {
    pub(super) dir: &'a Path,
    pub(super) options: WriteOptions,
    pub(super) metadata: Option<PartitionMetadata>,
}

impl Settings<'_> {
    pub(super) fn create(&self, dir: &Path) -> Result<PartitionWriter, Failure> {
        let mut writer = PartitionWriter::create(dir, self.options)?;
        if let Some(metadata) = &self.metadata {
            writer.set_metadata(metadata.clone());
        }
        Ok(writer)
    }

    /// Fails if `--topic-id` was given and `name` belongs to a topic other than `topic`.
    pub(super) fn check_topics(&self, topic: &str, name: &PartitionName) -> Result<(), Failure> {
        if self.metadata.is_none() || topic == name.topic() {
            return Ok(());
        }
        let reason = "--topic-id is one topic's id, but the input holds several topics";
        Err(Failure::new(Status::UsageOrIo, reason))
    }
}
