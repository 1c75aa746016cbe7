//! A record's key and value, as text or through the decoder of an internal topic.

use std::io::{self, Write};

use kafka_records::{Record, varint};
use kafka_records_metadata::{InternalTopic, Message, MessageError, MessageErrorKind, Value};

use super::args::Decoder;
use super::dump::Dump;
use super::remote;

/// The names of the states, indexed by their codes in `__transaction_state`.
const TRANSACTION_STATES: [&str; 8] = [
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "Dead",
    "PrepareEpochFence",
];

/// The exception that Kafka catches, and prints, for a tombstone in `__remote_log_metadata`.
const NULL_REMOTE_VALUE: &str = "Cannot invoke \"java.nio.ByteBuffer.remaining()\" because the \
    return value of \"org.apache.kafka.common.record.internal.Record.value()\" is null";

impl Dump<'_> {
    /// Prints the key and the value, skipping a null one, with `prefix` before the first.
    pub(super) fn contents(
        &mut self,
        decoder: Decoder,
        record: &Record,
        mut prefix: &str,
    ) -> io::Result<()> {
        let decoded;
        let parts = match decoder {
            Decoder::Text => [record.key(), record.value()],
            Decoder::Internal(topic) => {
                decoded = decode(topic, record);
                decoded.each_ref().map(|part| part.as_deref().map(str::as_bytes))
            }
        };
        for (label, part) in ["key", "payload"].into_iter().zip(parts) {
            if let Some(bytes) = part {
                write!(self.console, "{prefix}{label}: ")?;
                self.utf8(bytes)?;
                prefix = " ";
            }
        }
        Ok(())
    }
}

/// Returns the key and the value to print. If decoding fails, an error message replaces one of
/// them.
fn decode(topic: InternalTopic, record: &Record) -> [Option<String>; 2] {
    let offset = record.offset();
    let skipping = |reason| format!("Error at offset {offset}, skipping. {reason}");
    match topic {
        InternalTopic::ClusterMetadata => {
            let text = framed(topic, record.value().unwrap_or_default()).map(|message| {
                let (name, version) = (message.type_name(), message.version());
                format!(
                    r#"{{"type":"{name}","version":{version},"data":{}}}"#,
                    message.data().json()
                )
            });
            [None, Some(text.unwrap_or_else(|why| format!("Error at {offset}, skipping. {why}")))]
        }
        InternalTopic::RemoteLogMetadata => {
            let text = (record.value().ok_or_else(|| NULL_REMOTE_VALUE.into()))
                .and_then(|value| framed(topic, value))
                .and_then(|message| remote::describe(message.type_id(), message.data()));
            [None, Some(text.unwrap_or_else(skipping))]
        }
        _ => match coordinator_record(topic, record) {
            Ok(parts) => parts.map(Some),
            Err(DecodeFailure::UnknownType(id)) => {
                [Some(format!("Unknown record type {id} at offset {offset}, skipping.")), None]
            }
            Err(DecodeFailure::Other(reason)) => [Some(skipping(reason)), None],
        },
    }
}

/// Why a coordinator's record cannot be decoded.
enum DecodeFailure {
    UnknownType(i16),
    Other(String),
}

impl DecodeFailure {
    /// `part` is "key" or "value". Kafka calls the first two bytes of either its version.
    fn new(error: MessageError, part: &str, bytes: &[u8]) -> Self {
        let version = bytes.first_chunk().copied().map(i16::from_be_bytes);
        Self::Other(match (error.kind(), version) {
            (MessageErrorKind::UnknownType { type_id, .. }, _) => {
                return Self::UnknownType(type_id);
            }
            (MessageErrorKind::UnknownVersion { type_id, version, .. }, _) => {
                format!("Found an unknown record version {version} for {type_id} type")
            }
            (_, None) => format!("Could not read version from {part}'s buffer."),
            (_, Some(version)) => format!(
                "Could not read record with version {version} from {part}'s buffer due to: {error}."
            ),
        })
    }
}

fn coordinator_record(topic: InternalTopic, record: &Record) -> Result<[String; 2], DecodeFailure> {
    let key_bytes = record.key().ok_or_else(|| DecodeFailure::Other("The key is null.".into()))?;
    let key =
        topic.decode_key(key_bytes).map_err(|error| DecodeFailure::new(error, "key", key_bytes))?;
    let key = format!(r#"{{"type":"{}","data":{}}}"#, key.type_id(), key.data().json());
    let Some(bytes) = record.value() else { return Ok([key, "<DELETE>".into()]) };

    let value = topic.decode_value(Some(key_bytes), bytes);
    let value = value.map_err(|error| DecodeFailure::new(error, "value", bytes))?;
    let mut json = format!(r#"{{"version":"{}","data":{}}}"#, value.version(), value.data().json());
    if let Some(code) = value.data().get("transactionStatus").and_then(Value::as_i64) {
        let name = usize::try_from(code).ok().and_then(|code| TRANSACTION_STATES.get(code));
        let name = name.map_or_else(|| code.to_string(), ToString::to_string);
        // Only numbers precede the field, so the first match is the right one.
        let field = r#""transactionStatus":"#;
        json = json.replacen(&format!("{field}{code}"), &format!("{field}\"{name}\""), 1);
    }
    Ok([key, json])
}

/// Decodes a value that starts with its own type, or returns Kafka's message for why that fails.
fn framed(topic: InternalTopic, value: &[u8]) -> Result<Message<'_>, String> {
    topic.decode_value(None, value).or_else(|error| {
        let mut rest = value;
        let mut next = |name| match varint::decode_u32(rest) {
            Ok((number, _)) if number.cast_signed() > i16::MAX.into() => {
                Err(format!("Value for {name} was too large."))
            }
            Ok((number, length)) => {
                rest = rest.get(length..).unwrap_or_default();
                Ok(number as i16)
            }
            Err(_) => Err(format!("Error while reading {name}")),
        };
        check_frame_version(next("frame version")?)?;
        let (type_id, _) = (next("type")?, next("version")?);
        Err(match error.kind() {
            MessageErrorKind::UnknownType { .. } => format!(
                "org.apache.kafka.common.errors.UnsupportedVersionException: Unknown metadata id \
                 {type_id}"
            ),
            MessageErrorKind::TrailingBytes { size: count, .. } => {
                format!("Found {count} byte(s) of garbage after {type_id}")
            }
            _ => format!("Failed to deserialize record with type {type_id}"),
        })
    })
}

fn check_frame_version(version: i16) -> Result<(), String> {
    const PREFIX: &str = "Could not deserialize metadata record";
    match version {
        1 => Ok(()),
        0 => Err(format!(
            "{PREFIX} with frame version 0. Note that upgrades from the preview release of KRaft \
             in 2.8 to newer versions are not supported."
        )),
        _ => Err(format!(
            "{PREFIX} due to unknown frame version {version}(only frame version 1 is supported)"
        )),
    }
}
