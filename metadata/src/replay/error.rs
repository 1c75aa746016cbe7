//! The problems that stop a replay, or that make its view unreliable.

use std::fmt;
use std::path::{Path, PathBuf};

use kafka_records::log;

use crate::{InternalTopic, MessageError, MessageErrorKind, TopicPartition};

/// The maximum number of partitions that a message lists.
const MAX_LISTED: usize = 5;

/// A problem that stopped a replay, or that the replay skipped.
#[derive(Debug)]
pub struct ReplayError {
    path: PathBuf,
    kind: ReplayErrorKind,
}

/// The reason for a [`ReplayError`].
#[derive(Debug)]
#[non_exhaustive]
pub enum ReplayErrorKind {
    /// A file or a batch could not be read.
    Log(log::Error),
    /// The path contains no log of this topic.
    NotFound(InternalTopic),
    /// The path contains the metadata logs of several nodes, at these paths.
    Ambiguous(Vec<PathBuf>),
    /// The requested offset is before the oldest state that the files contain.
    #[non_exhaustive]
    TooEarly {
        /// The lowest offset that can be requested.
        earliest: i64,
    },
    /// Records that the view needs are in no segment and no snapshot.
    #[non_exhaustive]
    Missing {
        /// The first offset that is missing.
        first: i64,
        /// The last offset that is missing.
        last: i64,
    },
    /// A snapshot has no footer, so it may be truncated.
    NoFooter,
    /// A record does not decode.
    #[non_exhaustive]
    Record {
        /// The record's offset.
        offset: i64,
        /// The decoding error.
        error: MessageError,
    },
    /// A record contradicts earlier ones, for example by changing a topic that does not exist.
    #[non_exhaustive]
    Contradiction {
        /// The record's offset.
        offset: i64,
        /// The record's type.
        type_name: &'static str,
    },
    /// The path contains directories of different clusters.
    #[non_exhaustive]
    MixedClusters {
        /// A directory whose cluster is not that of [`ReplayError::path`].
        other: PathBuf,
    },
    /// A partition of `__consumer_offsets` contains groups that moved to another partition when the
    /// topic grew. Kafka no longer uses these records, so they are left out.
    #[non_exhaustive]
    MovedGroups {
        /// The number of groups that moved.
        count: usize,
    },
    /// The log directories contain only some partitions of `__consumer_offsets`, so some groups may
    /// be missing.
    #[non_exhaustive]
    AbsentPartitions {
        /// The number of partitions found.
        found: usize,
        /// The number of partitions that the topic has.
        total: usize,
    },
    /// Committed offsets or end offsets come from replicas that are out of sync, and may be stale.
    #[non_exhaustive]
    OutOfSync {
        /// The partitions that have no in-sync replica among the files, sorted.
        partitions: Vec<TopicPartition>,
    },
}

impl ReplayError {
    pub(crate) fn new(path: &Path, kind: ReplayErrorKind) -> Self {
        Self { path: path.into(), kind }
    }

    /// Returns the file or directory that has the problem.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the kind of problem.
    pub fn kind(&self) -> &ReplayErrorKind {
        &self.kind
    }

    /// Returns whether the files are damaged. Other problems come from the request, a limit, the
    /// operating system, or a record type that this crate does not know.
    pub fn is_damage(&self) -> bool {
        use ReplayErrorKind as Kind;
        match &self.kind {
            Kind::Log(error) => error.is_damage(),
            Kind::Record { error, .. } => {
                !(error.is_unknown()
                    || matches!(error.kind(), MessageErrorKind::TooManyValues { .. }))
            }
            Kind::Missing { .. } | Kind::NoFooter | Kind::Contradiction { .. } => true,
            Kind::NotFound(_)
            | Kind::Ambiguous(_)
            | Kind::TooEarly { .. }
            | Kind::MixedClusters { .. }
            | Kind::AbsentPartitions { .. }
            | Kind::OutOfSync { .. }
            | Kind::MovedGroups { .. } => false,
        }
    }
}

impl From<log::Error> for ReplayError {
    fn from(error: log::Error) -> Self {
        Self { path: error.path().into(), kind: ReplayErrorKind::Log(error) }
    }
}

impl fmt::Display for ReplayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ReplayErrorKind as Kind;
        let path = self.path.display();
        match &self.kind {
            Kind::Log(error) => error.fmt(f),
            Kind::NotFound(topic) => write!(f, "{path}: holds no log of {}", topic.name()),
            Kind::Ambiguous(logs) => {
                write!(f, "{path}: holds several metadata logs; name one of")?;
                logs.iter().try_for_each(|log| write!(f, " {}", log.display()))
            }
            Kind::TooEarly { earliest } => {
                write!(f, "{path}: the oldest state that is left is as of offset {earliest}")
            }
            Kind::Missing { first, last } => {
                write!(f, "{path}: offsets {first} to {last} are in no segment and no snapshot")
            }
            Kind::NoFooter => write!(f, "{path}: the snapshot ends without its footer"),
            Kind::Record { offset, error } => write!(f, "{path}: offset {offset}: {error}"),
            Kind::Contradiction { offset, type_name } => {
                write!(
                    f,
                    "{path}: offset {offset}: a {type_name} contradicts the records before it"
                )
            }
            Kind::MixedClusters { other } => write!(
                f,
                "{path}: belongs to another cluster than {}; give the directories of one cluster",
                other.display()
            ),
            Kind::MovedGroups { count } => write!(
                f,
                "{path}: old records of {count} group(s) are left out, since the topic has grown \
                 and they now belong to another partition"
            ),
            Kind::AbsentPartitions { found, total } => write!(
                f,
                "{path}: holds {found} of the {total} partitions of __consumer_offsets; the groups \
                 of the others are not shown"
            ),
            Kind::OutOfSync { partitions } => {
                write!(f, "{path}: figures may be old, since no replica here is in sync for")?;
                partitions.iter().take(MAX_LISTED).try_for_each(|name| write!(f, " {name}"))?;
                match partitions.len().saturating_sub(MAX_LISTED) {
                    0 => Ok(()),
                    more => write!(f, " and {more} more"),
                }
            }
        }
    }
}

impl std::error::Error for ReplayError {}
