//! Kafka's numeric codes: codecs, timestamp types, control types and error codes.

use core::fmt;
use core::str::FromStr;

/// A compression codec, as stored in bits 0 to 2 of a batch's attributes.
///
/// This is not an enum, because a batch can contain an id that Kafka has not assigned.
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
    /// Snappy. Needs the `snappy` or the `snappy-core` feature.
    pub const SNAPPY: Self = Self(2);
    /// LZ4. Needs the `lz4` or the `lz4-core` feature.
    pub const LZ4: Self = Self(3);
    /// Zstandard. Needs the `zstd` or the `zstd-pure` feature.
    pub const ZSTD: Self = Self(4);

    const NAMES: [&'static str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

    /// Returns the codec with this id, whether or not Kafka has assigned the id.
    pub const fn from_id(id: u8) -> Self {
        Self(id)
    }

    /// Returns the codec that Kafka's `compression.type` setting calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        (0..).zip(Self::NAMES).find(|&(_, known)| known == name).map(|(id, _)| Self(id))
    }

    /// Returns the id on the wire.
    pub const fn id(self) -> u8 {
        self.0
    }

    /// Returns Kafka's name for the codec, or `None` for an id that it has not assigned.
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

/// Whether the producer or the leader set a batch's timestamps. It is stored as one bit, so no
/// variant will be added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TimestampType {
    /// Each record has the time that its producer gave it.
    #[default]
    CreateTime,
    /// Every record has the time at which the leader appended the batch.
    LogAppendTime,
}

impl TimestampType {
    /// Returns Kafka's name for the type, as in the `message.timestamp.type` setting.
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

/// The type of a control record. Kafka may add types, and readers skip those they do not know.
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

    const NAMES: [&'static str; 7] = [
        "ABORT",
        "COMMIT",
        "LEADER_CHANGE",
        "SNAPSHOT_HEADER",
        "SNAPSHOT_FOOTER",
        "KRAFT_VERSION",
        "KRAFT_VOTERS",
    ];

    /// Returns the type with this id, whether or not Kafka has assigned the id.
    pub const fn from_id(id: i16) -> Self {
        Self(id)
    }

    /// Returns the id on the wire.
    pub const fn id(self) -> i16 {
        self.0
    }

    /// Returns Kafka's name for the type, or `None` for an id that it has not assigned.
    pub const fn name(self) -> Option<&'static str> {
        match self.0 as u16 as usize {
            id if id < Self::NAMES.len() => Some(Self::NAMES[id]),
            _ => None,
        }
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

/// An error code of Kafka's protocol, as in a Produce response. There are constants for the codes
/// that [`ProduceError::code`](crate::ProduceError::code) returns.
///
/// ```
/// use kafka_records::ErrorCode;
///
/// assert_eq!(ErrorCode::INVALID_RECORD.id(), 87);
/// assert_eq!(ErrorCode::from_id(2).to_string(), "CORRUPT_MESSAGE");
/// assert_eq!("MESSAGE_TOO_LARGE".parse(), Ok(ErrorCode::MESSAGE_TOO_LARGE));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ErrorCode(i16);

impl ErrorCode {
    /// The broker has no specific code for the error.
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

    const NAMED: [Self; 6] = [
        Self::UNKNOWN_SERVER_ERROR,
        Self::CORRUPT_MESSAGE,
        Self::MESSAGE_TOO_LARGE,
        Self::INVALID_TIMESTAMP,
        Self::UNSUPPORTED_COMPRESSION_TYPE,
        Self::INVALID_RECORD,
    ];
    const NAMES: [&'static str; 6] = [
        "UNKNOWN_SERVER_ERROR",
        "CORRUPT_MESSAGE",
        "MESSAGE_TOO_LARGE",
        "INVALID_TIMESTAMP",
        "UNSUPPORTED_COMPRESSION_TYPE",
        "INVALID_RECORD",
    ];

    /// Returns the code with this id, whether or not it has a constant here.
    pub const fn from_id(id: i16) -> Self {
        Self(id)
    }

    /// Returns the code on the wire.
    pub const fn id(self) -> i16 {
        self.0
    }

    /// Returns Kafka's name for the code, or `None` if the code has no constant here.
    pub fn name(self) -> Option<&'static str> {
        Self::NAMED
            .into_iter()
            .zip(Self::NAMES)
            .find(|&(code, _)| code == self)
            .map(|(_, name)| name)
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => write!(f, "error code {}", self.0),
        }
    }
}

/// The error from parsing an unknown name as a [`Codec`], [`TimestampType`], [`ControlType`] or
/// [`ErrorCode`]. The valid names are Kafka's, in upper or lower case, and the message lists them.
///
/// ```
/// use kafka_records::Codec;
///
/// assert_eq!("LZ4".parse(), Ok(Codec::LZ4));
/// let error = "lzma".parse::<Codec>().unwrap_err();
/// assert_eq!(error.to_string(), "expected one of none, gzip, snappy, lz4, zstd");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParseNameError {
    names: &'static [&'static str],
}

impl fmt::Display for ParseNameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected one of")?;
        for (index, name) in self.names.iter().enumerate() {
            write!(f, "{} {name}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl core::error::Error for ParseNameError {}

/// Finds `text` in `names`, and returns the value at the same index in `values`.
fn parse_name<T>(
    text: &str,
    names: &'static [&'static str],
    values: impl IntoIterator<Item = T>,
) -> Result<T, ParseNameError> {
    let found = names.iter().zip(values).find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|(_, value)| value).ok_or(ParseNameError { names })
}

impl FromStr for Codec {
    type Err = ParseNameError;

    fn from_str(text: &str) -> Result<Self, ParseNameError> {
        parse_name(text, &Self::NAMES, (0..=u8::MAX).map(Self))
    }
}

impl FromStr for TimestampType {
    type Err = ParseNameError;

    fn from_str(text: &str) -> Result<Self, ParseNameError> {
        const NAMES: [&str; 2] =
            [TimestampType::CreateTime.name(), TimestampType::LogAppendTime.name()];
        parse_name(text, &NAMES, [Self::CreateTime, Self::LogAppendTime])
    }
}

impl FromStr for ControlType {
    type Err = ParseNameError;

    fn from_str(text: &str) -> Result<Self, ParseNameError> {
        parse_name(text, &Self::NAMES, (0..=i16::MAX).map(Self))
    }
}

impl FromStr for ErrorCode {
    type Err = ParseNameError;

    fn from_str(text: &str) -> Result<Self, ParseNameError> {
        parse_name(text, &Self::NAMES, Self::NAMED)
    }
}

/// Kafka's value for a timestamp that is absent.
pub const NO_TIMESTAMP: i64 = -1;
/// The producer id of a batch whose producer is not idempotent.
pub const NO_PRODUCER_ID: i64 = -1;
/// The producer epoch of a batch whose producer is not idempotent.
pub const NO_PRODUCER_EPOCH: i16 = -1;
/// The base sequence of a control batch, and of a batch whose producer is not idempotent.
pub const NO_SEQUENCE: i32 = -1;
/// The partition leader epoch of a batch that no leader has appended.
pub const NO_LEADER_EPOCH: i32 = -1;
