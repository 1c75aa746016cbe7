//! The `.rsm-manifest` that Aiven's plugin uploads last.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use kafka_records::log::{Error, Fault, FaultKind, Store, is_valid_topic_name};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::chunks::ChunkIndex;
use crate::{fetch, names};

/// A real manifest is about a kilobyte.
const SIZE_LIMIT: u64 = 4 << 20;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    version: String,
    pub(crate) chunk_index: ChunkIndex,
    segment_indexes: SegmentIndexes,
    #[serde(rename = "compression")]
    pub(crate) is_compressed: bool,
    encryption: Option<IgnoredAny>,
    #[serde(rename = "remoteLogSegmentMetadata")]
    pub(crate) segment: SegmentMetadata,
    /// The size of the object, unless it is encrypted.
    #[serde(skip)]
    pub(crate) stored_size: u64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SegmentMetadata {
    remote_log_segment_id: SegmentId,
    pub(crate) start_offset: i64,
    /// Inclusive.
    pub(crate) end_offset: i64,
    pub(crate) max_timestamp_ms: i64,
    pub(crate) segment_leader_epochs: BTreeMap<i32, i64>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SegmentId {
    topic_id_partition: TopicIdPartition,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TopicIdPartition {
    topic_id: String,
    topic_partition: TopicPartition,
}

#[derive(Debug, Deserialize)]
struct TopicPartition {
    topic: String,
    partition: u32,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SegmentIndexes {
    offset: IndexRange,
    timestamp: IndexRange,
    producer_snapshot: IndexRange,
    leader_epoch: IndexRange,
    transaction: Option<IndexRange>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct IndexRange {
    position: u32,
    size: u32,
}

/// The position and size of each of Kafka's files within `.indexes`, in the order of [`Self::FILES`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct IndexLayout([Option<(u32, u32)>; 5]);

impl IndexLayout {
    const FILES: [&str; 5] = [
        names::OFFSET_INDEX,
        names::TIME_INDEX,
        names::SNAPSHOT,
        names::EPOCHS,
        names::TRANSACTION_INDEX,
    ];

    pub(crate) fn of(&self, extension: &str) -> Option<Range<u64>> {
        let (position, size) = self.0[Self::FILES.iter().position(|&it| it == extension)?]?;
        Some(position.into()..u64::from(position) + u64::from(size))
    }

    /// Returns the size of the whole `.indexes` object.
    pub(crate) fn size(&self) -> u64 {
        Self::FILES.iter().filter_map(|file| Some(self.of(file)?.end)).max().unwrap_or(0)
    }
}

impl Manifest {
    /// Reads and checks the manifest of a segment that starts at `start`.
    pub(crate) fn read(store: &dyn Store, path: &Path, start: i64) -> Result<Self, Error> {
        let bytes = fetch::whole_file(store, path, SIZE_LIMIT)?;
        let mut manifest: Self =
            serde_json::from_slice(&bytes).map_err(|it| malformed(path, it))?;
        if manifest.version != "1" {
            let message = "the manifest's version is not 1, the only supported version";
            return Err(Fault::new(FaultKind::Refused, path, message).into());
        }
        manifest.stored_size = manifest.check(start).map_err(|problem| malformed(path, problem))?;
        Ok(manifest)
    }

    /// Validates the manifest, and returns the size of the `.log` object.
    fn check(&self, start: i64) -> Result<u64, String> {
        let SegmentMetadata { start_offset: first, end_offset: last, .. } = self.segment;
        if first != start || !(first..i64::MAX - 1).contains(&last) {
            return Err(format!("it has offsets {first} to {last}, but its name says {start}"));
        }
        if !self.segment.segment_leader_epochs.values().is_sorted() {
            return Err("its leader epochs are out of order".into());
        }
        if self.segment.segment_leader_epochs.is_empty() {
            return Err("it has no leader epoch".into());
        }
        let (topic, partition, _) = self.owner();
        if !is_valid_topic_name(topic) || names::partition_name(topic, partition).is_none() {
            return Err(format!("partition {partition} of topic {topic:?} is not a valid name"));
        }
        match self.is_compressed {
            _ if self.is_encrypted() => Ok(0),
            true => self.chunk_index.table().map(|table| table.stored_size()),
            false => self.chunk_index.plain_size(),
        }
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.encryption.is_some()
    }

    /// Returns the topic, the partition and the topic id.
    pub(crate) fn owner(&self) -> (&str, u32, &str) {
        let owner = &self.segment.remote_log_segment_id.topic_id_partition;
        (&owner.topic_partition.topic, owner.topic_partition.partition, &owner.topic_id)
    }

    pub(crate) fn index_layout(&self) -> IndexLayout {
        let SegmentIndexes { offset, timestamp, producer_snapshot, leader_epoch, transaction } =
            self.segment_indexes;
        let [a, b, c, d] = [offset, timestamp, producer_snapshot, leader_epoch].map(Some);
        IndexLayout([a, b, c, d, transaction].map(|range| range.map(|it| (it.position, it.size))))
    }
}

pub(crate) fn malformed(path: &Path, problem: impl Display) -> Error {
    // A parser's message may quote a very long string from the input.
    let problem: String = problem.to_string().chars().take(200).collect();
    Fault::new(FaultKind::Manifest, path, format!("the manifest is malformed: {problem}")).into()
}
