//! The small numbers that Kafka puts on the wire.

use core::fmt;

/// A compression codec, as bits 0 to 2 of a batch's attributes name it.
///
/// The set is open: a batch can name an id that Kafka has not assigned.
///
/// ```
/// use kafka_records::Codec;
///
/// assert_eq!(Codec::from_name("lz4"), Some(Codec::LZ4));
/// assert_eq!(Codec::ZSTD.id(), 4);
/// assert_eq!(Codec::ZSTD.to_string(), "zstd");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Codec(u8);

impl Codec {
    /// No compression.
    pub const NONE: Self = Self(0);
    /// gzip. Needs the `gzip` feature.
    pub const GZIP: Self = Self(1);
    /// Snappy. Needs the `snappy` feature.
    pub const SNAPPY: Self = Self(2);
    /// LZ4. Needs the `lz4` feature.
    pub const LZ4: Self = Self(3);
    /// Zstandard. Needs the `zstd` or the `zstd-pure` feature.
    pub const ZSTD: Self = Self(4);

    const NAMES: [&'static str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

    /// The codec with this id, assigned or not.
    pub const fn from_id(id: u8) -> Self {
        Self(id)
    }

    /// The codec that Kafka's `compression.type` setting calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        (0..).zip(Self::NAMES).find(|&(_, known)| known == name).map(|(id, _)| Self(id))
    }

    /// The id on the wire.
    pub const fn id(self) -> u8 {
        self.0
    }

    /// Kafka's name for the codec, or `None` for an id that it has not assigned.
    pub fn name(self) -> Option<&'static str> {
        Self::NAMES.get(usize::from(self.0)).copied()
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => write!(f, "unknown({})", self.0),
        }
    }
}

/// Whose clock a batch's timestamps come from. It is one bit on the wire, so the set is closed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TimestampType {
    /// Each record has the time that its producer gave it.
    #[default]
    CreateTime,
    /// Every record has the time at which the leader appended the batch.
    LogAppendTime,
}

impl TimestampType {
    /// Kafka's name for the type, as in the `message.timestamp.type` setting.
    pub const fn name(self) -> &'static str {
        match self {
            Self::CreateTime => "CreateTime",
            Self::LogAppendTime => "LogAppendTime",
        }
    }
}

impl fmt::Display for TimestampType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a control record is for. The set is open, and readers skip a type they do not know.
///
/// ```
/// use kafka_records::ControlType;
///
/// assert_eq!(ControlType::from_id(1), ControlType::COMMIT);
/// assert_eq!(ControlType::COMMIT.name(), Some("COMMIT"));
/// assert_eq!(ControlType::from_id(99).to_string(), "UNKNOWN(99)");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ControlType(i16);

impl ControlType {
    /// Ends a transaction and discards its records.
    pub const ABORT: Self = Self(0);
    /// Ends a transaction and keeps its records.
    pub const COMMIT: Self = Self(1);
    /// A KRaft quorum has a new leader.
    pub const LEADER_CHANGE: Self = Self(2);
    /// Opens a KRaft snapshot.
    pub const SNAPSHOT_HEADER: Self = Self(3);
    /// Closes a KRaft snapshot.
    pub const SNAPSHOT_FOOTER: Self = Self(4);
    /// Sets the version of the KRaft protocol.
    pub const KRAFT_VERSION: Self = Self(5);
    /// Lists the voters of a KRaft quorum.
    pub const KRAFT_VOTERS: Self = Self(6);

    /// The type with this id, assigned or not.
    pub const fn from_id(id: i16) -> Self {
        Self(id)
    }

    /// The id on the wire.
    pub const fn id(self) -> i16 {
        self.0
    }

    /// Kafka's name for the type, or `None` for an id that it has not assigned.
    pub const fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::ABORT => "ABORT",
            Self::COMMIT => "COMMIT",
            Self::LEADER_CHANGE => "LEADER_CHANGE",
            Self::SNAPSHOT_HEADER => "SNAPSHOT_HEADER",
            Self::SNAPSHOT_FOOTER => "SNAPSHOT_FOOTER",
            Self::KRAFT_VERSION => "KRAFT_VERSION",
            Self::KRAFT_VOTERS => "KRAFT_VOTERS",
            _ => return None,
        })
    }
}

impl fmt::Display for ControlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => write!(f, "UNKNOWN({})", self.0),
        }
    }
}

/// An error code of Kafka's protocol, as a Produce response carries it. The constants are those
/// that [`ProduceError::code`](crate::ProduceError::code) gives.
///
/// ```
/// assert_eq!(kafka_records::ErrorCode::INVALID_RECORD.id(), 87);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ErrorCode(i16);

impl ErrorCode {
    /// What a broker answers when it has no code for the fault.
    pub const UNKNOWN_SERVER_ERROR: Self = Self(-1);
    /// The batch's framing or checksum is wrong.
    pub const CORRUPT_MESSAGE: Self = Self(2);
    /// The batch is larger than the topic allows.
    pub const MESSAGE_TOO_LARGE: Self = Self(10);
    /// A timestamp, or the timestamp type, is not allowed.
    pub const INVALID_TIMESTAMP: Self = Self(32);
    /// The broker cannot read the batch's codec.
    pub const UNSUPPORTED_COMPRESSION_TYPE: Self = Self(76);
    /// The batch or one of its records breaks a rule.
    pub const INVALID_RECORD: Self = Self(87);

    /// The code on the wire.
    pub const fn id(self) -> i16 {
        self.0
    }
}

/// Kafka's value for a timestamp that is absent.
pub const NO_TIMESTAMP: i64 = -1;

pub(crate) const NO_PRODUCER_ID: i64 = -1;
pub(crate) const NO_PRODUCER_EPOCH: i16 = -1;
pub(crate) const NO_SEQUENCE: i32 = -1;
pub(crate) const NO_LEADER_EPOCH: i32 = -1;
