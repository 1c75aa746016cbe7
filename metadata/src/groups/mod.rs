//! Groups, their members and their committed offsets, from `__consumer_offsets`.

mod checkpoints;
mod coordinator;
mod disks;
mod ends;
mod group;
mod home;
mod partitions;
mod table;

use std::collections::BTreeMap;
use std::path::Path;

use disks::Disks;
use ends::EndOffsets;
pub use group::{CommittedOffset, Group, GroupKind, Member};
use partitions::{LoadedPartition, sorted_groups};

use crate::replay::Walk;
use crate::{InternalTopic, Replay, ReplayError, ReplayOptions, TopicPartition};

/// The groups in some logs, stored in a fraction of the memory that [`read`] takes.
///
/// ```
/// use kafka_records_metadata::{ReplayOptions, groups::Groups};
///
/// let groups = Groups::read("../testdata/metadata/3.3.2/logs", ReplayOptions::new())?.view;
/// let (_, billing) = groups.iter().find(|(id, _)| *id == "billing").unwrap();
/// assert!(billing.offsets.values().any(|committed| committed.lag() == Some(6)));
/// # Ok::<(), kafka_records_metadata::ReplayError>(())
/// ```
#[derive(Debug)]
pub struct Groups {
    partitions: Vec<LoadedPartition>,
    ends: EndOffsets,
}

impl Groups {
    /// Replays the partitions of `__consumer_offsets` at or under `path`.
    ///
    /// - An offset committed in a transaction counts once the transaction has committed.
    /// - Of several replicas, the one with the newest leader epoch is used, and then the longest.
    /// - If partitions were added to the topic, a group's records in its old partition are left
    ///   out.
    /// - Directories of different clusters are refused.
    /// - [`Replay::problems`] says which groups may be missing, and which offsets may be stale.
    pub fn read(
        path: impl AsRef<Path>,
        options: ReplayOptions,
    ) -> Result<Replay<Self>, ReplayError> {
        let (path, mut walk) = (path.as_ref(), Walk::new(options));
        let logs = walk.logs_of(InternalTopic::ConsumerOffsets, path)?;
        let disks = Disks::find(path);
        let topic_id = disks.expect_one_cluster(&mut walk, &logs)?;
        let layout = disks.layout(&mut walk, topic_id);
        let count = layout.as_ref().map(|layout| layout.count);
        disks.note_absent(&mut walk, path, count);

        let mut partitions = partitions::load(&mut walk, &disks.checkpoints, logs)?;
        home::remove_moved_groups(&mut walk, &mut partitions, count);

        let mut groups = Self { partitions, ends: EndOffsets::default() };
        let committed = groups.iter().flat_map(|(_, group)| group.offsets.into_keys());
        groups.ends = EndOffsets::read(&mut walk, &disks, committed);
        if let Some(layout) = layout {
            layout.note_out_of_sync(&mut walk, path, groups.sources());
        }
        Ok(walk.finish(groups, None))
    }

    /// Returns the partitions that the committed offsets and end offsets come from.
    fn sources(&self) -> impl Iterator<Item = TopicPartition> {
        let numbers = self.partitions.iter().filter_map(|it| it.number?.try_into().ok());
        let homes =
            numbers.map(|it| TopicPartition::new(InternalTopic::ConsumerOffsets.name(), it));
        homes.chain(self.ends.partitions().cloned())
    }

    /// Returns each group with its id, sorted by id. Each [`Group`] is built on demand.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Group)> {
        let groups = sorted_groups(&self.partitions).into_iter();
        groups.filter(|(_, home, stored)| home.table.exists(stored)).map(|(id, home, stored)| {
            let mut group = home.table.expand(stored);
            for (partition, committed) in &mut group.offsets {
                committed.end_offset = self.ends.get(partition, committed.topic_id);
            }
            (id, group)
        })
    }
}

/// Like [`Groups::read`], but returns the groups as a map by id.
///
/// ```
/// use kafka_records_metadata::{ReplayOptions, TopicPartition, groups};
///
/// let groups = groups::read("../testdata/metadata/3.3.2/logs", ReplayOptions::new())?.view;
/// let committed = &groups["billing"].offsets[&TopicPartition::new("orders", 0)];
/// assert_eq!((committed.offset, committed.lag()), (4, Some(6)));
/// # Ok::<(), kafka_records_metadata::ReplayError>(())
/// ```
pub fn read(
    path: impl AsRef<Path>,
    options: ReplayOptions,
) -> Result<Replay<BTreeMap<String, Group>>, ReplayError> {
    let Replay { view, last_offset, problems } = Groups::read(path, options)?;
    let view = view.iter().map(|(id, group)| (id.into(), group)).collect();
    Ok(Replay { view, last_offset, problems })
}
