//! Decodes the keys and values of internal topics, with one reader and a table for each topic.

mod error;
mod json;
mod schema;
#[rustfmt::skip]
mod tables;
mod utf8;
mod value;
mod wire;

pub use error::{MessageError, MessageErrorKind};
pub use json::Json;
pub use utf8::decode_utf8;
pub use value::{Struct, Value};

use kafka_records::ControlType;
use schema::RecordType;
use wire::Cursor;

/// A topic in which Kafka keeps its own state.
///
/// ```
/// use kafka_records_metadata::InternalTopic;
///
/// let key = b"\0\x01\0\x07billing\0\x06orders\0\0\0\x02";
/// let value = b"\0\x02\0\0\0\0\0\0\0\x2a\0\0\0\0\0\0\0\0\0\x07";
/// let topic = InternalTopic::from_name("__consumer_offsets").unwrap();
///
/// let commit = topic.decode_value(Some(key), value)?;
/// assert_eq!((commit.type_name(), commit.version()), ("OFFSET_COMMIT", 2));
/// assert_eq!(commit.data().get("offset").and_then(|offset| offset.as_i64()), Some(42));
/// assert_eq!(
///     topic.decode_key(key)?.data().json().to_string(),
///     r#"{"group":"billing","topic":"orders","partition":2}"#,
/// );
/// # Ok::<(), kafka_records_metadata::MessageError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InternalTopic {
    /// `__consumer_offsets`: committed offsets, and the members of every kind of group.
    ConsumerOffsets,
    /// `__transaction_state`: the state of each transactional id.
    TransactionState,
    /// `__cluster_metadata`, with its snapshots: the whole state of a KRaft cluster.
    ClusterMetadata,
    /// `__share_group_state`: which records share groups have been given and have acknowledged.
    ShareGroupState,
    /// `__remote_log_metadata`: the segments in tiered storage.
    RemoteLogMetadata,
}

impl InternalTopic {
    /// Every internal topic.
    pub const ALL: &[Self] = &[
        Self::ConsumerOffsets,
        Self::TransactionState,
        Self::ClusterMetadata,
        Self::ShareGroupState,
        Self::RemoteLogMetadata,
    ];

    /// Returns the internal topic called `name`, if there is one.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|topic| topic.name() == name)
    }

    /// Returns the topic's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::ConsumerOffsets => "__consumer_offsets",
            Self::TransactionState => "__transaction_state",
            Self::ClusterMetadata => "__cluster_metadata",
            Self::ShareGroupState => "__share_group_state",
            Self::RemoteLogMetadata => "__remote_log_metadata",
        }
    }

    /// Returns whether the key contains the record's type, as in the three coordinator topics. In
    /// the other two topics the value contains the type.
    pub fn has_keys(self) -> bool {
        !matches!(self, Self::ClusterMetadata | Self::RemoteLogMetadata)
    }

    /// Returns whether `name` is the [type name](Message::type_name) of one of the topic's records.
    ///
    /// ```
    /// # use kafka_records_metadata::InternalTopic;
    /// assert!(InternalTopic::ConsumerOffsets.has_type("OFFSET_COMMIT"));
    /// ```
    pub fn has_type(self, name: &str) -> bool {
        self.types().iter().any(|record_type| record_type.name == name)
    }

    fn types(self) -> &'static [RecordType] {
        match self {
            Self::ConsumerOffsets => tables::consumer_offsets::TYPES,
            Self::TransactionState => tables::transaction_state::TYPES,
            Self::ClusterMetadata => tables::cluster_metadata::TYPES,
            Self::ShareGroupState => tables::share_group_state::TYPES,
            Self::RemoteLogMetadata => tables::remote_log_metadata::TYPES,
        }
    }

    /// Decodes a record's key. Unless the topic [has keys](Self::has_keys), every type is unknown.
    pub fn decode_key(self, key: &[u8]) -> Result<Message<'_>, MessageError> {
        let mut cursor = Cursor::new(key);
        let record_type = find(self.types(), type_in_key(&mut cursor)?)?;
        let schema = record_type.key.ok_or(unknown_type(record_type.id))?;
        Ok(Message::new(record_type, cursor.message(schema, 0)?))
    }

    /// Decodes the value of a data record, given the record's key.
    ///
    /// In a classic group of consumers, each member's `subscription` and `assignment` are decoded
    /// too. They stay bytes if they do not parse, since a client can put anything there.
    pub fn decode_value<'a>(
        self,
        key: Option<&[u8]>,
        value: &'a [u8],
    ) -> Result<Message<'a>, MessageError> {
        let mut cursor = Cursor::new(value);
        if !self.has_keys() {
            match cursor.varint()? {
                FRAME_VERSION => {}
                other => {
                    return Err(MessageError::new(
                        MessageErrorKind::UnknownFrameVersion { version: other },
                        0,
                    ));
                }
            }
            let record_type = find(self.types(), cursor.varint()?)?;
            let version = cursor.varint()?;
            return read(record_type, version, cursor, Trailing::Refused);
        }
        let type_id = type_in_key(&mut Cursor::new(key.unwrap_or_default()))?;
        let record_type = find(self.types(), type_id)?;
        let version = cursor.i16()?;
        read(record_type, version, cursor, Trailing::Ignored)
    }
}

/// A decoded key or value. It borrows strings and bytes from the record.
#[derive(Clone, Debug, PartialEq)]
pub struct Message<'a> {
    type_id: i16,
    type_name: &'static str,
    data: Struct<'a>,
}

impl<'a> Message<'a> {
    fn new(record_type: &RecordType, data: Struct<'a>) -> Self {
        Self { type_id: record_type.id, type_name: record_type.name, data }
    }

    /// Decodes the value of a KRaft control record, given the type in its key: `LEADER_CHANGE`,
    /// `SNAPSHOT_HEADER`, `SNAPSHOT_FOOTER`, `KRAFT_VERSION` or `KRAFT_VOTERS`.
    ///
    /// ```
    /// use kafka_records::ControlType;
    /// use kafka_records_metadata::Message;
    ///
    /// let message = Message::decode_control(ControlType::KRAFT_VERSION, &[0, 0, 0, 1, 0])?;
    /// assert_eq!(message.type_name(), "KRAFT_VERSION");
    /// assert_eq!(message.data().json().to_string(), r#"{"version":0,"kRaftVersion":1}"#);
    /// # Ok::<(), kafka_records_metadata::MessageError>(())
    /// ```
    pub fn decode_control(
        control_type: ControlType,
        value: &'a [u8],
    ) -> Result<Self, MessageError> {
        let record_type = find(tables::control::TYPES, control_type.id())?;
        // The version is the message's own first field.
        let version = Cursor::new(value).i16()?;
        read(record_type, version, Cursor::new(value), Trailing::Ignored)
    }

    /// Returns the number of the record's type within its topic.
    pub fn type_id(&self) -> i16 {
        self.type_id
    }

    /// Returns Kafka's name for the record's type, such as `OFFSET_COMMIT` or `TOPIC_RECORD`.
    pub fn type_name(&self) -> &'static str {
        self.type_name
    }

    /// Returns the message's version, which is 0 for a key.
    pub fn version(&self) -> i16 {
        self.data.version
    }

    /// Returns the fields.
    pub fn data(&self) -> &Struct<'a> {
        &self.data
    }
}

const FRAME_VERSION: i16 = 1;

/// How Kafka treats bytes after the last field.
#[derive(PartialEq)]
enum Trailing {
    Ignored,
    Refused,
}

fn type_in_key(key: &mut Cursor<'_>) -> Result<i16, MessageError> {
    key.i16().map_err(|_| key.error(MessageErrorKind::NoType))
}

fn unknown_type(id: i16) -> MessageError {
    MessageError::new(MessageErrorKind::UnknownType { type_id: id }, 0)
}

fn find(types: &'static [RecordType], id: i16) -> Result<&'static RecordType, MessageError> {
    types.iter().find(|record_type| record_type.id == id).ok_or(unknown_type(id))
}

/// Reads a value with the newest layout that consumes every byte. If none does, returns the result
/// of the newest layout.
fn read<'a>(
    record_type: &RecordType,
    version: i16,
    start: Cursor<'a>,
    trailing: Trailing,
) -> Result<Message<'a>, MessageError> {
    let mut newest_result = None;
    for schema in record_type.values.iter().filter(|schema| schema.versions.contains(&version)) {
        let mut cursor = start;
        let mut decoded = cursor.message(schema, version);
        decoded.iter_mut().for_each(|data| decode_consumer_protocol(data, &mut cursor));
        let outcome = match (decoded, cursor.expect_end()) {
            (Ok(data), Ok(())) => return Ok(Message::new(record_type, data)),
            (Ok(_), Err(error)) if trailing == Trailing::Refused => Err(error),
            (outcome, _) => outcome,
        };
        newest_result.get_or_insert(outcome);
    }
    let RecordType { id: type_id, name: type_name, .. } = *record_type;
    let unknown = MessageErrorKind::UnknownVersion { type_id, type_name, version };
    let data = newest_result.unwrap_or(Err(MessageError::new(unknown, 0)))?;
    Ok(Message::new(record_type, data))
}

/// Decodes each member's subscription and assignment in place, if this is a classic consumer group.
fn decode_consumer_protocol<'a>(group: &mut Struct<'a>, cursor: &mut Cursor<'a>) {
    use tables::consumer_protocol::{ASSIGNMENT, SUBSCRIPTION};
    if group.get("protocolType").and_then(Value::as_str) != Some("consumer") {
        return;
    }
    let Some(Value::Array(members)) = group.get_mut("members") else { return };
    for member in members {
        for (name, schema) in [("subscription", SUBSCRIPTION), ("assignment", ASSIGNMENT)] {
            if let Value::Struct(member) = member
                && let Some(field) = member.get_mut(name)
                && let Some(Ok(message)) = field.as_bytes().map(|it| cursor.nested(it, schema))
            {
                *field = Value::Struct(message);
            }
        }
    }
}
