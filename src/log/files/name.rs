//! Parses the names of files and directories.

use alloc::format;
use alloc::string::String;
use core::fmt;
use core::str::FromStr;

pub(crate) const LOG: &str = "log";
pub(crate) const OFFSET_INDEX: &str = "index";
pub(crate) const TIME_INDEX: &str = "timeindex";
pub(crate) const TRANSACTION_INDEX: &str = "txnindex";
pub(crate) const PRODUCER_SNAPSHOT: &str = "snapshot";

pub(crate) const LEADER_EPOCHS: &str = "leader-epoch-checkpoint";
pub(crate) const PARTITION_METADATA: &str = "partition.metadata";
pub(crate) const QUORUM_STATE: &str = "quorum-state";
pub(crate) const META_PROPERTIES: &str = "meta.properties";
pub(crate) const CLEAN_SHUTDOWN: &str = ".kafka_cleanshutdown";
pub(crate) const LOCK: &str = ".lock";
pub(crate) const BOOTSTRAP: &str = "bootstrap.checkpoint";

/// KRaft's own topic, the one log that never has a gap.
pub(crate) const METADATA_TOPIC: &str = "__cluster_metadata";
pub(crate) const METADATA_DIRECTORY: &str = "__cluster_metadata-0";
/// The directory that a broker with tiered storage keeps in each log directory.
pub(crate) const REMOTE_INDEX_CACHE: &str = "remote-log-index-cache";

/// The suffix of a directory that one of this crate's writers has not finished.
pub(crate) const INCOMPLETE: &str = ".incomplete";

/// Returns whether Kafka allows a topic to have this name: 1 to 249 ASCII letters, digits, dots,
/// underscores and hyphens, other than `.` and `..`.
///
/// [`PartitionName`] accepts more, because a copy of a partition can have any name.
///
/// ```
/// use kafka_records::log::is_valid_topic_name;
///
/// assert!(is_valid_topic_name("audit.trail") && is_valid_topic_name(&"a".repeat(249)));
/// assert!(!["", "..", "a/b", "é", &"a".repeat(250)].into_iter().any(is_valid_topic_name));
/// ```
pub fn is_valid_topic_name(name: &str) -> bool {
    name.len() <= 249
        && !matches!(name, "" | "." | "..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// The topic name of the `-delete` directory that hides an unfinished directory from a broker.
pub(crate) const STAGING_TOPIC: &str = "kafka-records-incomplete";

/// The name of a partition's directory.
///
/// ```
/// use kafka_records::log::{PartitionName, PartitionState};
///
/// let name = PartitionName::parse("eu.orders-v2-11").unwrap();
/// assert_eq!((name.topic(), name.partition()), ("eu.orders-v2", 11));
///
/// let moving = PartitionName::parse("orders-0.5d3c6a0e2b7f4c1d9e8a7b6c5d4e3f20-future").unwrap();
/// assert_eq!(moving.state(), PartitionState::Future);
/// assert_eq!(moving.to_string(), "orders-0");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartitionName {
    topic: String,
    partition: i32,
    state: PartitionState,
}

/// Whether a directory is the broker's working copy of its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PartitionState {
    /// The copy that the broker serves.
    Current,
    /// `-future`: a copy that is being moved here from another log directory.
    Future,
    /// `-delete`: waiting to be removed.
    Deleted,
    /// `-stray`: set aside, because the partition is no longer assigned to this broker.
    Stray,
}

impl PartitionState {
    /// Returns `current`, `future`, `deleted` or `stray`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::Future => "future",
            Self::Deleted => "deleted",
            Self::Stray => "stray",
        }
    }
}

impl fmt::Display for PartitionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl PartitionName {
    /// Parses a directory name. Returns `None` if it is not a name that a broker gives a partition.
    pub fn parse(name: &str) -> Option<Self> {
        let (front, last) = name.rsplit_once('-')?;
        let state = match last {
            "future" => PartitionState::Future,
            "delete" => PartitionState::Deleted,
            "stray" => PartitionState::Stray,
            _ => PartitionState::Current,
        };
        let (topic, partition) = match state {
            PartitionState::Current => (front, last),
            _ => front.rsplit_once('.')?.0.rsplit_once('-')?,
        };
        let partition = digits(partition).filter(|_| !topic.is_empty())?;
        Some(Self { topic: topic.into(), partition, state })
    }

    /// Returns the topic. A broker shortens a long topic name in `-delete` and `-stray`
    /// directories.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// Returns the partition number.
    pub fn partition(&self) -> i32 {
        self.partition
    }

    /// Returns the state that the name's suffix indicates.
    pub fn state(&self) -> PartitionState {
        self.state
    }
}

/// Displays as `topic-partition`, whatever the state.
impl fmt::Display for PartitionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.partition)
    }
}

/// The stage of compaction or deletion that a file's suffix indicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Live,
    Cleaned,
    Swap,
    Deleted,
}

/// A name of the form `<offset>.<extension>`, perhaps with the suffix of a stage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileName<'a> {
    pub(crate) offset: i64,
    pub(crate) extension: &'a str,
    pub(crate) stage: Stage,
}

impl<'a> FileName<'a> {
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        let (offset, rest) = name.split_once('.')?;
        let (extension, stage) = match rest.split_once('.') {
            None => (rest, Stage::Live),
            Some((extension, "cleaned")) => (extension, Stage::Cleaned),
            Some((extension, "swap")) => (extension, Stage::Swap),
            Some((extension, "deleted")) => (extension, Stage::Deleted),
            Some(_) => return None,
        };
        Some(Self { offset: digits(offset)?, extension, stage })
    }
}

/// Returns whether this is the name of a Kafka file that does not contain batches.
pub(crate) fn is_side_file(name: &str) -> bool {
    let binary = [OFFSET_INDEX, TIME_INDEX, TRANSACTION_INDEX, PRODUCER_SNAPSHOT];
    FileName::parse(name).is_some_and(|file| binary.contains(&file.extension))
        || [LEADER_EPOCHS, PARTITION_METADATA, QUORUM_STATE, META_PROPERTIES].contains(&name)
        || name.ends_with("-offset-checkpoint")
}

/// Returns whether a file of this name shows that its directory is a partition.
pub(crate) fn belongs_to_partition(name: &str) -> bool {
    FileName::parse(name).is_some_and(|file| file.extension == LOG || is_side_file(name))
        || parse_metadata_snapshot(name).is_some()
        || parse_foreign_segment(name).is_some()
        || [PARTITION_METADATA, LEADER_EPOCHS].contains(&name)
}

/// Returns whether a broker expects this file name to start with an offset, and it does not.
pub(crate) fn lacks_offset(name: &str) -> bool {
    const NUMBERED: [&str; 7] =
        [LOG, OFFSET_INDEX, TIME_INDEX, TRANSACTION_INDEX, PRODUCER_SNAPSHOT, "cleaned", "swap"];
    name.rsplit_once('.').is_some_and(|(_, last)| NUMBERED.contains(&last))
        && name.split_once('.').is_some_and(|(front, _)| front.parse::<i64>().is_err())
}

/// Recognizes the name of a segment that Kafka cannot load. Returns its base offset and a
/// description.
pub(crate) fn parse_foreign_segment(name: &str) -> Option<(i64, &'static str)> {
    const PACKED: [&str; 9] = ["gz", "zst", "xz", "bz2", "lz4", "zip", "7z", "tar", "tar.gz"];
    let (stem, suffix) = name.split_once(".log")?;
    if suffix.strip_prefix('.').is_some_and(|suffix| PACKED.contains(&suffix)) {
        return Some((digits(stem)?, "a compressed or archived segment; unpack it first"));
    }
    // Redpanda's are `<offset>-<term>-v1.log`.
    let (offset, term) = stem.strip_suffix("-v1").filter(|_| suffix.is_empty())?.split_once('-')?;
    digits::<i64>(term).and(Some((digits(offset)?, "a Redpanda segment, which has another format")))
}

pub(crate) fn file_name(offset: i64, extension: &str) -> String {
    format!("{offset:020}.{extension}")
}

/// Returns the end offset and epoch in the name of a KRaft snapshot.
pub(crate) fn parse_metadata_snapshot(name: &str) -> Option<(i64, i32)> {
    let (offset, epoch) = name.strip_suffix(".checkpoint")?.split_once('-')?;
    Some((digits(offset)?, digits(epoch)?))
}

/// Parses a number that has no sign.
fn digits<T: FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}
