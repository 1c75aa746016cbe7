//! One group, as plain data.

use std::collections::BTreeMap;

use crate::{TopicPartition, Uuid};

/// A group that a coordinator would know after loading the log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// The protocol by which it is coordinated.
    pub kind: GroupKind,
    /// The protocol type of a classic group, such as `consumer` or `connect`.
    pub protocol_type: Option<String>,
    /// Its generation or epoch. A group that only stores offsets has none.
    pub epoch: Option<i32>,
    /// Its members when it was last written, by member id.
    pub members: BTreeMap<String, Member>,
    /// Its committed offsets.
    pub offsets: BTreeMap<TopicPartition, CommittedOffset>,
}

/// The protocol by which a [`Group`] is coordinated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum GroupKind {
    /// Members join and sync, and one of them assigns. Also a group that only stores offsets.
    #[default]
    Classic,
    /// The broker assigns partitions to consumers.
    Consumer,
    /// Members share partitions. Their progress is in `__share_group_state`, not in offsets.
    Share,
    /// The broker assigns tasks to Kafka Streams.
    Streams,
}

impl GroupKind {
    /// Returns Kafka's name for the kind, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
        }
    }
}

/// A member of a [`Group`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Its `client.id`.
    pub client_id: String,
    /// The address from which it joined, as the broker wrote it.
    pub client_host: String,
    /// Its `group.instance.id`, if it is a static member.
    pub instance_id: Option<String>,
}

/// A group's committed position in one partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommittedOffset {
    /// The offset that the group would read next.
    pub offset: i64,
    /// The leader epoch of the last record that the group read, if the commit included it.
    pub leader_epoch: Option<i32>,
    /// The metadata string of the commit.
    pub metadata: String,
    /// The time of the commit, in epoch milliseconds.
    pub commit_timestamp: i64,
    /// The topic id at the time of the commit. Kafka stores it since 4.1.
    pub topic_id: Option<Uuid>,
    /// The partition's end offset, if the partition is among the files and its end is not damaged.
    pub end_offset: Option<i64>,
}

impl CommittedOffset {
    /// Returns how many offsets the group has yet to read. It is negative if this replica was
    /// behind.
    ///
    /// Returns `None` if the end offset is unknown, or if the committed offset is negative. Kafka
    /// uses -1 to mean that nothing is committed.
    pub fn lag(&self) -> Option<i64> {
        self.end_offset.filter(|_| self.offset >= 0)?.checked_sub(self.offset)
    }
}
