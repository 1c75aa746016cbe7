//! A partition's identity in the cluster: its topic id and its leader epochs.

use alloc::vec::Vec;
use std::path::PathBuf;

use super::replica::Replica;
use super::stage::refusal;
use crate::log::error::Error;
use crate::log::files::{LeaderEpochs, MetaProperties, PartitionMetadata, name};
use crate::log::partition::Partition;
use crate::log::store::parent_of;
use crate::log::store::side_file::SideFile;
use crate::log::verify::Report;
use crate::log::write::Segments;

/// The id of KRaft's own topic is the same in every cluster.
const METADATA_TOPIC_FILE: &[u8] = b"version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAAQ";

/// Whether the partition is KRaft's metadata log, whatever its directory is called.
pub(crate) fn is_metadata_log(partition: &Partition) -> bool {
    let own_id = PartitionMetadata::parse(METADATA_TOPIC_FILE).ok();
    partition.context().is_metadata()
        || !partition.metadata_snapshots().is_empty()
        || partition.metadata().is_ok_and(|id| id == own_id)
}

/// What the caller knows beyond the partition's own files.
#[derive(Clone, Debug, Default)]
pub(super) struct ExtraFacts {
    pub(super) replicas: Vec<Partition>,
    pub(super) metadata: Option<PartitionMetadata>,
    pub(super) is_tiered: Option<bool>,
}

pub(crate) struct Identity {
    metadata: Option<PartitionMetadata>,
    /// The epochs from a checkpoint. Unlike the batches, a checkpoint covers lost and remote data.
    pub(crate) epochs: Option<LeaderEpochs>,
    pub(crate) has_remote_data: bool,
}

impl Identity {
    /// Reads the identity of an undamaged partition from its own files.
    pub(crate) fn of_undamaged(
        partition: &Partition,
        report: &mut Report<'_>,
    ) -> Result<Self, Error> {
        let epochs = partition.leader_epochs()?.filter(|it| it.iter().len() > 0);
        Self::establish(partition, &ExtraFacts::default(), epochs, &[], report)
    }

    pub(super) fn establish(
        partition: &Partition,
        given: &ExtraFacts,
        own_epochs: Option<LeaderEpochs>,
        replicas: &[Replica],
        report: &mut Report<'_>,
    ) -> Result<Self, Error> {
        let metadata = topic_id(partition, given, report)?;
        let epochs = own_epochs.or_else(|| replicas.iter().find_map(Replica::epochs));
        let has_remote_data = partition.base_offset() > 0
            && given.is_tiered.unwrap_or_else(|| seems_tiered(partition));
        if epochs.is_none() && has_remote_data {
            let reason = "the leader epochs of the remote data are unknown, so a broker would delete \
                its remote segments; give a replica with Repairer::replica, or restore a valid \
                leader-epoch-checkpoint";
            return Err(refusal(partition.path(), reason));
        }
        Ok(Self { metadata, epochs, has_remote_data })
    }

    /// Writes `leader-epoch-checkpoint` and `partition.metadata`, once all batches are in
    /// `segments`.
    pub(crate) fn write(self, segments: &Segments) -> Result<(), Error> {
        let mut epochs = self.epochs.unwrap_or_default();
        // After a crash, the checkpoint may lack the epoch of the last batches.
        for (epoch, offset) in segments.state.epochs.iter() {
            if epochs.last().is_none_or(|last| last.0 < epoch && last.1 <= offset) {
                epochs.observe(epoch, offset);
            }
        }
        segments.write_file(name::LEADER_EPOCHS, epochs.to_text().as_bytes())?;
        let Some(metadata) = self.metadata else { return Ok(()) };
        segments.write_file(name::PARTITION_METADATA, metadata.to_text().as_bytes())
    }
}

fn topic_id(
    partition: &Partition,
    given: &ExtraFacts,
    report: &mut Report<'_>,
) -> Result<Option<PartitionMetadata>, Error> {
    let (own, is_damaged) = match partition.metadata() {
        Err(error) if !error.is_damage() => return Err(error),
        read => report.ok(read).map_or((None, true), |own| (own, false)),
    };
    let of_replicas = given.replicas.iter().filter_map(|replica| replica.metadata().ok()?);
    let mut known = own.into_iter().chain(given.metadata.clone()).chain(of_replicas);
    if let Some(first) = known.next() {
        let Some(other) = known.find(|other| *other != first) else { return Ok(Some(first)) };
        let (first, other) = (first.topic_id(), other.topic_id());
        return Err(refusal(
            partition.path(),
            format_args!("the topic id cannot be both {first} and {other}"),
        ));
    }
    if partition.context().is_metadata() {
        return is_damaged.then(|| PartitionMetadata::parse(METADATA_TOPIC_FILE)).transpose();
    }
    // Under ZooKeeper, the controller restores a partition's topic id.
    if partition.is_directory() && is_on_kraft_node(partition).unwrap_or(is_damaged) {
        let reason = "the topic id is lost, and without it a broker sets the partition aside and \
            serves an empty one; give it with Repairer::metadata, or a replica with Repairer::replica";
        return Err(refusal(partition.path(), reason));
    }
    Ok(None)
}

fn beside(partition: &Partition, name: &str) -> PathBuf {
    parent_of(&partition.store().named_path(partition.path())).join(name)
}

/// Whether the partition is on a KRaft node, or `None` if its log directory does not show that.
fn is_on_kraft_node(partition: &Partition) -> Option<bool> {
    let store = partition.store();
    match MetaProperties::read_in(store, &beside(partition, name::META_PROPERTIES)) {
        Ok(Some(meta)) => Some(meta.version() > 0),
        _ => (!store.is_absent(&beside(partition, name::METADATA_DIRECTORY))).then_some(true),
    }
}

/// Whether the partition seems to have remote data. Only remote data lets a log start below its
/// first segment. If the checkpoint lacks the start, the cache of remote indexes at least shows
/// that the broker has tiered storage.
fn seems_tiered(partition: &Partition) -> bool {
    let has_cache = !partition.store().is_absent(&beside(partition, name::REMOTE_INDEX_CACHE));
    let start = partition.context().checkpointed_start().ok().flatten();
    partition.is_directory()
        && has_cache
        && start.is_none_or(|start| start < partition.base_offset())
}
