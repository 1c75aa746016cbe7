//! The end offsets from which lag is measured.

use std::collections::HashMap;

use kafka_records::log::{self, PartitionDir};

use super::checkpoints::Checkpoints;
use super::disks::{Disks, topic_id};
use crate::replay::{LogEnd, Walk};
use crate::{TopicPartition, Uuid};

/// The replicas of each partition for which a group has committed an offset.
#[derive(Debug, Default)]
pub(super) struct EndOffsets(HashMap<TopicPartition, Vec<Replica>>);

#[derive(Debug)]
struct Replica {
    topic_id: Option<Uuid>,
    end: LogEnd,
}

impl EndOffsets {
    /// Reads the end of each partition in `wanted` once, and of no other.
    pub(super) fn read(
        walk: &mut Walk,
        disks: &Disks,
        wanted: impl Iterator<Item = TopicPartition>,
    ) -> Self {
        let mut unread = HashMap::<_, Vec<_>>::new();
        for dir in disks.partitions() {
            let partition = TopicPartition::new(dir.name().topic(), dir.name().partition());
            unread.entry(partition).or_default().push(dir);
        }
        let mut ends = Self::default();
        for partition in wanted {
            let Some(dirs) = unread.remove(&partition) else { continue };
            // An unreadable replica may be the newest, so the others cannot be trusted.
            match dirs.into_iter().map(|dir| Replica::read(walk, &disks.checkpoints, dir)).collect()
            {
                Ok(replicas) => drop(ends.0.insert(partition, replicas)),
                Err(error) => walk.note(error.into()),
            }
        }
        ends
    }

    /// Returns the end offset of the best replica, for an offset that was committed under topic id
    /// `id`.
    pub(super) fn get(&self, partition: &TopicPartition, id: Option<Uuid>) -> Option<i64> {
        // The end of a recreated topic says nothing about lag in the deleted one.
        let is_same = |replica: &&Replica| id.zip(replica.topic_id).is_none_or(|(a, b)| a == b);
        let replicas = self.0.get(partition)?.iter().filter(is_same);
        let mut ids = replicas.clone().filter_map(|replica| replica.topic_id);
        let is_one_topic = ids.next().is_none_or(|first| ids.all(|other| other == first));
        let newest = replicas.clone().map(|replica| replica.end.leader_epoch).max()?;
        replicas.max_by_key(|it| it.end.rank(newest)).filter(|_| is_one_topic)?.end.offset()
    }

    pub(super) fn partitions(&self) -> impl Iterator<Item = &TopicPartition> {
        self.0.keys()
    }
}

impl Replica {
    fn read(
        walk: &mut Walk,
        checkpoints: &Checkpoints,
        dir: &PartitionDir,
    ) -> Result<Self, log::Error> {
        let log = dir.open()?;
        let mut end = checkpoints.end_of(&log)?;
        end.faults.drain(..).for_each(|fault| walk.note(fault.into()));
        Ok(Self { topic_id: topic_id(&log)?, end })
    }
}
