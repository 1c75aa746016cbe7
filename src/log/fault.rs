use alloc::string::{String, ToString};
use core::fmt;
use std::path::{Path, PathBuf};

use super::forecast::{BrokerOutcome, Forecast};

/// A finding about one file: damage, something that could not be checked, or a note.
///
/// It displays as `path, byte N: message (lost: offsets A to B)`.
///
/// ```
/// use kafka_records::log::{FaultKind, Partition, ReadOptions};
///
/// let mut faults = Vec::new();
/// let partition = Partition::open("testdata/corpus/damaged/flipped-bit")?;
/// partition.verify(ReadOptions::new(), |fault| faults.push(fault));
///
/// let fault = faults.iter().find(|fault| fault.kind().is_damage()).unwrap();
/// assert_eq!(fault.kind(), FaultKind::Crc);
/// assert!(fault.position().is_some() && fault.lost_offsets().is_some());
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    kind: FaultKind,
    path: PathBuf,
    position: Option<u64>,
    size: Option<u64>,
    lost: Option<LostOffsets>,
    /// Whether the fault covers exactly one batch, whose offsets are the lost ones.
    pub(crate) is_one_batch: bool,
    message: String,
    forecast: Option<Forecast>,
}

impl Fault {
    /// Creates a fault about a whole file or directory, for programs that add their own checks.
    #[cold]
    pub fn new(kind: FaultKind, path: &Path, message: impl fmt::Display) -> Self {
        let (path, message) = (path.into(), message.to_string());
        let (position, size, lost, forecast) = (None, None, None, kind.forecast());
        Self { kind, path, position, size, lost, is_one_batch: false, message, forecast }
    }

    pub(crate) fn set_path(&mut self, path: &Path) {
        self.path = path.into();
    }

    pub(crate) fn at(self, position: u64) -> Self {
        Self { position: Some(position), ..self }
    }

    pub(crate) fn spanning(self, start: u64, end: u64) -> Self {
        Self { size: Some(end.saturating_sub(start)), ..self.at(start) }
    }

    pub(crate) fn with_lost_offsets(self, lost: Option<LostOffsets>) -> Self {
        Self { lost, ..self }
    }

    pub(crate) fn of_one_batch(self, is_one_batch: bool) -> Self {
        Self { is_one_batch, ..self }
    }

    /// Returns a copy without lost offsets, and with `remark` appended to say how it was fixed.
    pub(crate) fn with_remark(&self, remark: impl fmt::Display) -> Self {
        Self { message: alloc::format!("{}; {remark}", self.message), lost: None, ..self.clone() }
    }

    pub(crate) fn with_forecast(self, forecast: impl Into<Option<Forecast>>) -> Self {
        Self { forecast: forecast.into(), ..self }
    }

    /// Returns the kind of the fault.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }

    /// Returns the file or directory. The path is empty if the bytes did not come from a file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the byte position of the batch, index entry or line, or `None` if the fault is about
    /// the whole file.
    pub fn position(&self) -> Option<u64> {
        self.position
    }

    /// Returns how many bytes of a `.log` file the fault covers, starting at
    /// [`position`](Self::position).
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Returns the offsets of the records that cannot be read because of the fault, if any.
    pub fn lost_offsets(&self) -> Option<LostOffsets> {
        self.lost
    }

    /// Returns a description for people, without the path, position and lost offsets.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Returns what a broker will do about the fault at its next start.
    ///
    /// Verification predicts this only for damage in a broker's log directory, which is a directory
    /// with a `meta.properties` file or a metadata log.
    pub fn forecast(&self) -> Option<Forecast> {
        self.forecast
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match (self.path.as_os_str().is_empty(), self.position) {
            (false, Some(position)) => write!(f, "{path}, byte {position}: ")?,
            (false, None) => write!(f, "{path}: ")?,
            (true, Some(position)) => write!(f, "byte {position}: ")?,
            (true, None) => {}
        }
        f.write_str(&self.message)?;
        let fate = if self.kind.is_damage() { "lost" } else { "not read" };
        self.lost.map_or(Ok(()), |lost| write!(f, " ({fate}: {lost})"))
    }
}

/// The range of offsets that a [`Fault`] made unreadable.
///
/// If the damaged batch's header cannot be trusted, the range covers every offset between the valid
/// batches on either side. Compaction may already have removed some of those records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LostOffsets {
    first: i64,
    last: Option<i64>,
    /// For a range with no end: the offset after the last one that is known to have existed.
    reached: Option<i64>,
}

impl LostOffsets {
    /// Returns `None` if the range is empty.
    pub(crate) fn new(first: i64, last: Option<i64>) -> Option<Self> {
        last.is_none_or(|last| first <= last).then_some(Self { first, last, reached: None })
    }

    /// Creates a range with no end. The offsets below `reached` are known to have existed.
    pub(crate) fn open_ended(first: i64, reached: Option<i64>) -> Self {
        Self { first, last: None, reached: reached.filter(|&reached| reached > first) }
    }

    /// Returns the offset after the last one that is known to be lost, if any is.
    ///
    /// Even if [`last`](Self::last) is `None`, an index or a producer snapshot may show that the
    /// log reached this offset.
    pub fn known_end(&self) -> Option<i64> {
        self.end().or(self.reached)
    }

    /// Returns the offset after the range, if the range has an end.
    pub(crate) fn end(&self) -> Option<i64> {
        self.last.map(|last| last.saturating_add(1))
    }

    pub(crate) fn contains(&self, offset: i64) -> bool {
        self.first <= offset && self.last.is_none_or(|last| offset <= last)
    }

    /// Returns the lowest offset that may be lost.
    pub const fn first(&self) -> i64 {
        self.first
    }

    /// Returns the highest offset that may be lost, or `None` if the damage is at the end of the
    /// log and the log's former end is unknown.
    pub const fn last(&self) -> Option<i64> {
        self.last
    }
}

impl fmt::Display for LostOffsets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last {
            Some(last) if last == self.first => write!(f, "offset {last}"),
            Some(last) => write!(f, "offsets {} to {last}", self.first),
            None => write!(f, "any offsets from {} on", self.first),
        }
    }
}

#[derive(PartialEq)]
enum Class {
    Damage,
    Obstacle,
    Note,
}

macro_rules! fault_kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $class:ident;)*) => {
        /// The kind of a [`Fault`] or an [`Error`](super::Error).
        ///
        /// Each kind belongs to one of three classes:
        ///
        /// - [Damage](Self::is_damage): stored bytes are wrong or missing.
        /// - An obstacle: something could not be read or done, but the data may be valid.
        /// - A [note](Self::is_note): something that also occurs in healthy directories.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum FaultKind {
            $($(#[$doc])* #[doc = concat!("\n\n", stringify!($class), ", named `", $name, "`.")] $variant,)*
        }

        impl FaultKind {
            /// Returns a stable name for programs, such as `torn-tail`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            const fn class(self) -> Class {
                match self {
                    $(Self::$variant => Class::$class,)*
                }
            }
        }
    };
}

fault_kinds! {
    /// A batch's length or magic is wrong, or the bytes are not a batch at all.
    Framing = "framing", Damage;
    /// A batch's checksum does not match.
    Crc = "crc", Damage;
    /// A batch's checksum matches, but its records cannot be decoded.
    Records = "records", Damage;
    /// A batch's offsets do not fit between those of its neighbours.
    OffsetOrder = "offset-order", Damage;
    /// The file ends in the middle of a batch.
    TornTail = "torn-tail", Damage;
    /// A segment contains offsets below the one in its name, or offsets that belong to another
    /// segment.
    SegmentRange = "segment-range", Damage;
    /// A `.index` contradicts its log.
    OffsetIndex = "offset-index", Damage;
    /// A `.timeindex` contradicts its log.
    TimeIndex = "time-index", Damage;
    /// A `.txnindex` contradicts its log.
    TransactionIndex = "transaction-index", Damage;
    /// A producer snapshot is unreadable, a metadata snapshot lacks its footer, or no metadata
    /// snapshot reaches the start of the metadata log.
    Snapshot = "snapshot", Damage;
    /// A checkpoint, `partition.metadata`, `meta.properties` or `quorum-state` is malformed.
    Checkpoint = "checkpoint", Damage;
    /// An interrupted write left this directory behind.
    Incomplete = "incomplete", Damage;

    /// A system call failed, or a path is the wrong kind of file or contains no log.
    Io = "io", Obstacle;
    /// A batch or a side file is larger than its limit. [`ReadOptions`](super::ReadOptions) sets
    /// the limits for batches, both as stored and decompressed.
    Limit = "limit", Obstacle;
    /// The Cargo feature for a batch's codec is off.
    MissingCodec = "missing-codec", Obstacle;
    /// A reader, a writer or a repair refused a request that would give a wrong result.
    Refused = "refused", Obstacle;

    /// A `.log` ends in preallocated zeros.
    ZeroTail = "zero-tail", Note;
    /// An index is absent, or lacks its last entries.
    MissingIndex = "missing-index", Note;
    /// An index that was still open has entries for batches that were truncated from the log.
    StaleIndex = "stale-index", Note;
    /// An offset is more than 2^31 - 1 above the segment's base offset, or a batch is that far into
    /// the file, so no index entry can point to it.
    NotIndexable = "not-indexable", Note;
    /// The records of an intact batch are not numbered in increasing order. A client sent them that
    /// way, and the broker stored them.
    RecordOffsets = "record-offsets", Note;
    /// A batch's leader epoch is lower than the previous batch's, or disagrees with
    /// `leader-epoch-checkpoint`.
    LeaderEpoch = "leader-epoch", Note;
    /// A checkpoint in the log directory has an offset beyond the end of the partition.
    BehindCheckpoint = "behind-checkpoint", Note;
    /// A lost batch may have been the marker of a transaction that was open at that point.
    TransactionInDoubt = "transaction-in-doubt", Note;
    /// A file or directory was skipped, such as a deleted segment or an index without a log.
    Ignored = "ignored", Note;
    /// A text file has a blank line, a byte-order mark or unusual spacing. This crate accepts the
    /// file, but a broker rejects it.
    UntidyText = "untidy-text", Note;

    // The order of the kinds is part of the API, so add new kinds at the end, whatever their class.

    /// Batches are missing: the end of a segment, a whole segment, or part of the metadata log.
    MissingRecords = "missing-records", Damage;
    /// A transaction's marker may be lost, and nothing proves how the transaction ended.
    UnknownOutcome = "unknown-outcome", Damage;
    /// The bytes were never a Kafka log, such as a gzipped segment or another product's file.
    Foreign = "foreign", Obstacle;
    /// Offsets are missing from a partition that has never been compacted.
    OffsetGap = "offset-gap", Note;
    /// A subdirectory of a broker's log directory, or a file in a partition, has a name that stops
    /// the broker from starting.
    Misnamed = "misnamed", Damage;
    /// A text file in a broker's directory is [untidy](Self::UntidyText).
    RefusedText = "refused-text", Damage;
    /// A disk's `meta.properties` is missing or truncated, or names a different cluster than the
    /// node's other disks.
    DiskIdentity = "disk-identity", Damage;
    /// A node has the same partition or directory id twice.
    Duplicate = "duplicate", Damage;
    /// An intact record of the metadata log cannot be applied after the records before it.
    MetadataReplay = "metadata-replay", Damage;
    /// A partition's topic id is missing, or is not one that the metadata log assigns to the node.
    Stray = "stray", Damage;
    /// A partition's checkpointed log start offset is beyond its end.
    LogStart = "log-start", Damage;
    /// A tiered partition lacks the leader epochs of its remote records.
    RemoteEpochs = "remote-epochs", Damage;
    /// After a clean shutdown, the last in-sync replica is missing.
    MissingReplica = "missing-replica", Damage;
    /// After a clean shutdown, a partition has an open transaction and no producer snapshot.
    MissingSnapshot = "missing-snapshot", Damage;
    /// A batch's timestamp is more than a day in the future, which delays retention.
    FutureTimestamp = "future-timestamp", Note;
    /// The maximum timestamp in a batch's header is lower than the timestamp of one of its records.
    MaxTimestamp = "max-timestamp", Note;
    /// A transaction that began below the log start offset is still open.
    HangingTransaction = "hanging-transaction", Note;
    /// Two undamaged replicas of a partition have different records at the same offset.
    Diverged = "diverged", Note;
    /// The manifest of an object in tiered storage is malformed.
    Manifest = "manifest", Damage;
}

impl FaultKind {
    /// Returns whether stored bytes are wrong or missing.
    pub fn is_damage(self) -> bool {
        self.class() == Class::Damage
    }

    /// Returns whether this is only a note, which healthy directories can have too.
    pub fn is_note(self) -> bool {
        self.class() == Class::Note
    }

    /// Returns the forecast of a kind that occurs only in a broker's directory, and always has the
    /// same outcome.
    fn forecast(self) -> Option<Forecast> {
        use BrokerOutcome::{Deletes, Halts, ServesWrongly, SetsAside};
        Some(match self {
            Self::Misnamed => Halts.because("it cannot parse the name"),
            Self::RefusedText => Halts.because("it cannot parse the file"),
            Self::DiskIdentity => Halts.because("each disk must name the node and its cluster"),
            Self::Duplicate => Halts.because("it cannot choose between the two"),
            Self::MetadataReplay => Halts.because("it cannot apply the record to its metadata"),
            Self::Stray => SetsAside.because(
                "it renames the directory `-stray` if that topic id is not assigned to it, and \
                 serves none of its records",
            ),
            Self::LogStart => Deletes.because("every segment is below the log start offset"),
            Self::RemoteEpochs => Deletes
                .because("as leader it removes each remote segment whose epochs it does not know"),
            Self::MissingReplica => Deletes.because(
                "it becomes leader with an empty log, and the other replicas truncate to \
                     match",
            ),
            Self::MissingSnapshot => ServesWrongly
                .because("it does not read the log, and so serves open transactions as committed"),
            _ => return None,
        })
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
