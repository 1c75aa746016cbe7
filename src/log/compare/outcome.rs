//! The result of a comparison.

use alloc::string::String;
use core::cmp::Ordering;

/// The result of comparing two replicas. [`Partition::compare`](crate::log::Partition::compare) has
/// an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// The two replicas: first the one that `compare` was called on, then its argument.
    pub replicas: [ReplicaSummary; 2],
    /// The number of identical data records in both, before the first difference.
    pub shared_records: u64,
    /// The first offset at which the replicas disagree, if any.
    pub first_difference: Option<Difference>,
    /// Whether the two are in brokers' directories under different partition names.
    pub(super) has_different_names: bool,
}

/// One side of a [`Comparison`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplicaSummary {
    /// The topic id, if the directory has one.
    pub topic_id: Option<String>,
    /// The base offset of the first segment.
    pub start_offset: i64,
    /// The offset that the next record would get.
    pub end_offset: i64,
    /// The latest leader epoch in the replica's batches or checkpoint.
    pub last_leader_epoch: Option<i32>,
    /// The number of data records, before the first difference, that the other replica lacks
    /// although they are within its offset range. Compaction, a repair or a rewrite can cause this.
    pub unshared_records: u64,
    /// The number of faults that made part of the replica unreadable or untrustworthy.
    pub faults: u64,
}

/// An offset on which two replicas disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The offset.
    pub offset: i64,
    /// What differs there.
    pub kind: DifferenceKind,
}

/// What differs at the offset of a [`Difference`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DifferenceKind {
    /// Different leaders wrote the offset, in these two epochs. A broker detects this, and
    /// truncates the follower.
    LeaderEpoch([i32; 2]),
    /// The timestamp, key, value or headers differ, or one marker commits and the other aborts.
    Record,
    /// The producer id, producer epoch, sequence number or transactional flag differs.
    Producer,
    /// This replica has a gap where the other has a marker, so its transaction never ends.
    MissingMarker(Side),
}

/// One of the two replicas of a [`Comparison`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The partition that `compare` was called on.
    First,
    /// The argument of `compare`.
    Second,
}

impl Side {
    /// Returns the replica's index in [`Comparison::replicas`].
    pub const fn index(self) -> usize {
        self as usize
    }
}

/// The overall result of a [`Comparison`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplicaVerdict {
    /// The replicas agree on all records that both have, and end at the same offset. One may still
    /// lack records: see [`ReplicaSummary::unshared_records`].
    Same,
    /// The replicas agree on all records that both have, but one ends earlier.
    Lagging,
    /// The replicas disagree at some offset.
    Diverged,
    /// The two are not replicas of one partition: their topic ids differ, or they are in brokers'
    /// directories under different partition names.
    Unrelated,
    /// The readable records agree, but some could not be read.
    Unknown,
}

impl DifferenceKind {
    /// Returns a stable name for programs, such as `leader-epoch`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::LeaderEpoch(_) => "leader-epoch",
            Self::Record => "record",
            Self::Producer => "producer",
            Self::MissingMarker(_) => "missing-marker",
        }
    }
}

impl ReplicaVerdict {
    /// Returns a stable name for programs, such as `diverged`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Lagging => "lagging",
            Self::Diverged => "diverged",
            Self::Unrelated => "unrelated",
            Self::Unknown => "unknown",
        }
    }
}

impl Comparison {
    /// Returns the overall result.
    pub fn verdict(&self) -> ReplicaVerdict {
        let [first, second] = &self.replicas;
        match (&first.topic_id, &second.topic_id) {
            (Some(first), Some(second)) if first != second => ReplicaVerdict::Unrelated,
            _ if self.has_different_names => ReplicaVerdict::Unrelated,
            _ if self.first_difference.is_some() => ReplicaVerdict::Diverged,
            _ if self.has_faults() => ReplicaVerdict::Unknown,
            _ if first.end_offset != second.end_offset => ReplicaVerdict::Lagging,
            _ => ReplicaVerdict::Same,
        }
    }

    /// Returns the replica to keep. As in Kafka, that is the one with the later leader epoch, even
    /// if it is shorter, or else the one that does not lag.
    ///
    /// Returns `None` if:
    ///
    /// - the replicas are the same or unrelated,
    /// - they have diverged and neither has a later epoch,
    /// - the replica that would be chosen lacks a marker, or
    /// - a fault may hide how either replica ends.
    pub fn replica_to_keep(&self) -> Option<Side> {
        let [first, second] = &self.replicas;
        let epochs = first.last_leader_epoch.zip(second.last_leader_epoch);
        let by_epoch = epochs.map_or(Ordering::Equal, |(first, second)| first.cmp(&second));
        let order = match self.verdict() {
            ReplicaVerdict::Lagging => by_epoch.then(first.end_offset.cmp(&second.end_offset)),
            ReplicaVerdict::Diverged if !self.has_faults() => by_epoch,
            _ => Ordering::Equal,
        };
        let side = if order.is_lt() { Side::Second } else { Side::First };
        let kind = self.first_difference.map(|it| it.kind);
        (order.is_ne() && kind != Some(DifferenceKind::MissingMarker(side))).then_some(side)
    }

    fn has_faults(&self) -> bool {
        self.replicas.iter().any(|replica| replica.faults > 0)
    }
}
