//! Why a key or value does not decode.

use std::fmt;

/// The error for a key or value that does not decode. It affects only that record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageError {
    kind: MessageErrorKind,
    position: usize,
    field: Option<&'static str>,
}

/// The reason for a [`MessageError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MessageErrorKind {
    /// The record's type is not in the tables.
    #[non_exhaustive]
    UnknownType {
        /// The type's number.
        type_id: i16,
    },
    /// The type is known, but not in this version.
    #[non_exhaustive]
    UnknownVersion {
        /// The type's number.
        type_id: i16,
        /// The type's name, as [`Message::type_name`](crate::Message::type_name) returns it.
        type_name: &'static str,
        /// The version found.
        version: i16,
    },
    /// The frame around a metadata record is not version 1. Kafka 2.8's preview wrote version 0.
    #[non_exhaustive]
    UnknownFrameVersion {
        /// The version found.
        version: i16,
    },
    /// The key, which contains the record's type, is null or too short.
    NoType,
    /// The bytes end too soon, or a length or count exceeds the bytes left.
    Truncated,
    /// A varint is truncated, or too large for its field.
    BadVarint,
    /// A field that cannot be null is null.
    UnexpectedNull,
    /// Bytes follow the last field.
    #[non_exhaustive]
    TrailingBytes {
        /// The number of extra bytes.
        size: usize,
    },
    /// The key or value has too many fields and array elements to load. It may still be valid.
    #[non_exhaustive]
    TooManyValues {
        /// The maximum number of fields and array elements.
        limit: usize,
    },
}

impl MessageError {
    pub(super) fn new(kind: MessageErrorKind, position: usize) -> Self {
        Self { kind, position, field: None }
    }

    /// Sets the field's name, unless a nested field has already set it.
    pub(super) fn within(self, field: &'static str) -> Self {
        Self { field: self.field.or(Some(field)), ..self }
    }

    /// Returns the kind of error.
    pub fn kind(&self) -> MessageErrorKind {
        self.kind
    }

    /// Returns the error's position, in bytes from the start of the key or value.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Returns whether the type or version is unknown. The bytes may then be valid, and written by
    /// a Kafka release that this crate does not know.
    pub fn is_unknown(&self) -> bool {
        use MessageErrorKind::{UnknownFrameVersion, UnknownType, UnknownVersion};
        matches!(self.kind, UnknownType { .. } | UnknownVersion { .. } | UnknownFrameVersion { .. })
    }
}

impl fmt::Display for MessageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use MessageErrorKind as Kind;
        match self.kind {
            Kind::UnknownType { type_id } => return write!(f, "unknown record type {type_id}"),
            Kind::UnknownVersion { type_name, version, .. } => {
                return write!(f, "unknown version {version} of {type_name}");
            }
            Kind::UnknownFrameVersion { version } => {
                return write!(f, "unknown frame version {version}");
            }
            Kind::NoType => return f.write_str("the key does not give the record's type"),
            Kind::Truncated => f.write_str("too few bytes left")?,
            Kind::BadVarint => f.write_str("a bad varint")?,
            Kind::UnexpectedNull => f.write_str("a null that is not allowed")?,
            Kind::TrailingBytes { size } => write!(f, "{size} byte(s) left over")?,
            Kind::TooManyValues { limit } => {
                write!(f, "more than the limit of {limit} fields and array elements")?;
            }
        }
        write!(f, " at byte {}", self.position)?;
        self.field.map_or(Ok(()), |field| write!(f, ", in field {field}"))
    }
}

impl std::error::Error for MessageError {}
