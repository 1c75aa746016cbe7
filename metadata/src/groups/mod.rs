//! Groups, their members and their committed offsets, from `__consumer_offsets`.

mod coordinator;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use coordinator::Coordinator;
use kafka_records::log::{self, LogDir, Partition, PartitionName, Source};

use crate::replay::{Walk, directory_of};
use crate::{InternalTopic, Replay, ReplayError, ReplayOptions, TopicPartition, Uuid};

/// A group that a coordinator would know after loading the log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// The protocol by which it is coordinated.
    pub kind: GroupKind,
    /// What the members of a classic group are, such as `consumer` or `connect`.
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
    /// Kafka's name for it, in lower case.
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

/// How far a group has come in one partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommittedOffset {
    /// The offset that the group would read next.
    pub offset: i64,
    /// The leader epoch of the last record that it read, if it gave one.
    pub leader_epoch: Option<i32>,
    /// The text that it committed with the offset.
    pub metadata: String,
    /// When it committed, in epoch milliseconds.
    pub commit_timestamp: i64,
    /// The id that the topic had then. Kafka stores it from 4.1 on.
    pub topic_id: Option<Uuid>,
    /// Where the partition's log ends, if it is on the same disk.
    pub end_offset: Option<i64>,
}

impl CommittedOffset {
    /// How many offsets the group has yet to read. It is negative if this replica was behind.
    pub fn lag(&self) -> Option<i64> {
        self.end_offset?.checked_sub(self.offset)
    }
}

/// Replays the partitions of `__consumer_offsets` at or under `path`, and gives the groups by id.
///
/// An offset committed in a transaction counts once the transaction has committed. Where `path`
/// holds several replicas of a partition, the longest counts.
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
    let path = path.as_ref();
    let mut walk = Walk::new(options);
    let mut groups = BTreeMap::new();
    for log in longest_replicas(walk.logs_of(InternalTopic::ConsumerOffsets, path)?) {
        groups.extend(Coordinator::load(&mut walk, &log)?.into_groups());
    }
    let mut ends = Ends::beside(path);
    for group in groups.values_mut() {
        for (partition, committed) in &mut group.offsets {
            committed.end_offset = ends.of(partition, committed.topic_id, &mut walk);
        }
    }
    Ok(walk.finish(groups, None))
}

fn longest_replicas(logs: Vec<Partition>) -> impl Iterator<Item = Partition> {
    let mut longest = BTreeMap::new();
    for log in logs {
        let number = log.name().map(PartitionName::partition);
        let is_longer = |other: &Partition| log.end_offset().ok() > other.end_offset().ok();
        if longest.get(&number).is_none_or(is_longer) {
            longest.insert(number, log);
        }
    }
    longest.into_values()
}

/// The ends of the partitions on the disk. Each is read once, and only if a group has committed it.
struct Ends {
    unread: BTreeMap<TopicPartition, Vec<PathBuf>>,
    read: BTreeMap<TopicPartition, Vec<Replica>>,
}

struct Replica {
    topic_id: Option<Uuid>,
    end_offset: i64,
}

impl Ends {
    /// Lists the log directories under `path`, or the one that it is in.
    fn beside(path: &Path) -> Self {
        let mut unread = BTreeMap::<_, Vec<_>>::new();
        // The search for the groups' own logs has reported what cannot be listed.
        for source in log::discover(path).into_iter().flatten() {
            let log_dir = match source {
                Source::LogDir(log_dir) => Some(log_dir),
                Source::Partition(partition) => {
                    directory_of(&partition).parent().and_then(|parent| LogDir::open(parent).ok())
                }
            };
            for dir in log_dir.iter().flat_map(LogDir::current_partitions) {
                let partition = TopicPartition::new(dir.name().topic(), dir.name().partition());
                unread.entry(partition).or_default().push(dir.path().into());
            }
        }
        Self { unread, read: BTreeMap::new() }
    }

    fn of(&mut self, partition: &TopicPartition, id: Option<Uuid>, walk: &mut Walk) -> Option<i64> {
        for path in self.unread.remove(partition).unwrap_or_default() {
            match Replica::read(&path) {
                Ok(replica) => self.read.entry(partition.clone()).or_default().push(replica),
                Err(error) => walk.note(error.into()),
            }
        }
        // A topic that was deleted and made again says nothing of the lag in the first.
        let is_same = |replica: &&Replica| id.zip(replica.topic_id).is_none_or(|(a, b)| a == b);
        self.read.get(partition)?.iter().filter(is_same).map(|replica| replica.end_offset).max()
    }
}

impl Replica {
    fn read(path: &Path) -> Result<Self, log::Error> {
        let partition = Partition::open(path)?;
        let topic_id = partition.metadata()?.and_then(|file| file.topic_id().parse().ok());
        Ok(Self { topic_id, end_offset: partition.end_offset()? })
    }
}
