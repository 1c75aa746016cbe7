//! `cat --decode`: the keys and values of Kafka's internal topics, as JSON.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kafka_records_metadata::{InternalTopic, Message, MessageError, MessageErrorKind};
use serde::Serialize;
use serde_json::Value;

use super::printable::{Origin, Printable};
use crate::failure::{Failure, Status};
use crate::output::{Console, json};

/// A key or a value, as it is to be printed.
pub(super) enum Field<'a> {
    Bytes(Option<&'a [u8]>),
    Json(Vec<u8>),
}

/// The JSON for bytes that cannot be decoded.
#[derive(Serialize)]
struct Undecoded {
    r#type: Value,
    version: Option<i16>,
    data: (),
    error: String,
    base64: String,
}

/// Parses the value of `--decode`.
pub(super) fn parse_topic(name: &str) -> Result<InternalTopic, String> {
    InternalTopic::from_name(name).ok_or_else(|| {
        let names: Vec<_> = InternalTopic::ALL.iter().map(|topic| topic.name()).collect();
        format!("expected one of {}", names.join(", "))
    })
}

/// Returns the internal topic that a record belongs to, from the name of its directory or file.
pub(super) fn topic_of(origin: Origin<'_>) -> Option<InternalTopic> {
    if origin.file.extension().is_some_and(|extension| extension == "checkpoint") {
        return Some(InternalTopic::ClusterMetadata);
    }
    InternalTopic::from_name(origin.name?.topic())
}

/// Decodes the key and value of a record of `topic`. Corrupt ones are reported, and reading
/// continues.
pub(super) fn fields<'a>(
    topic: InternalTopic,
    origin: Origin<'_>,
    record: &'a impl Printable,
    console: &mut Console,
) -> io::Result<[Field<'a>; 2]> {
    let mut field = |part, bytes, decoded: Result<Message<'_>, MessageError>| {
        if let Some(error) = decoded.as_ref().err().filter(|error| !error.is_unknown()) {
            let (path, offset) = (origin.file.display(), record.offset());
            let message = format!("{path}: the {part} at offset {offset}: {error}");
            console.report(Failure::new(Status::DataFault, message));
        }
        to_json(bytes, decoded).map(Field::Json)
    };
    let key = match record.key() {
        Some(key) if topic.has_keys() => field("key", key, topic.decode_key(key))?,
        key => Field::Bytes(key),
    };
    let value = match record.value() {
        Some(value) => field("value", value, topic.decode_value(record.key(), value))?,
        None => Field::Bytes(None),
    };
    Ok([key, value])
}

fn to_json(bytes: &[u8], decoded: Result<Message<'_>, MessageError>) -> io::Result<Vec<u8>> {
    let mut out = Vec::new();
    match decoded {
        Ok(message) => {
            let (name, version) = (message.type_name(), message.version());
            write!(out, r#"{{"type":"{name}","version":{version},"data":"#)?;
            json::write_raw(&mut out, &message.data().json().with_unknown_tags().to_string())?;
            out.push(b'}');
        }
        Err(error) => {
            let (r#type, version) = match error.kind() {
                MessageErrorKind::UnknownType { type_id, .. } => (type_id.into(), None),
                MessageErrorKind::UnknownVersion { type_name, version, .. } => {
                    (type_name.into(), Some(version))
                }
                _ => (Value::Null, None),
            };
            let (error, base64) = (error.to_string(), BASE64_STANDARD.encode(bytes));
            json::write(&mut out, &Undecoded { r#type, version, data: (), error, base64 })?;
        }
    }
    Ok(out)
}
