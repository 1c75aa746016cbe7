//! One line of input.

use std::borrow::Cow;

use kafka_records::log::PartitionWriter;
use kafka_records::{Header, NO_TIMESTAMP, NewRecord};
use serde::Deserialize;

use super::field::{Field, HeaderFields, Headers, Time};
use crate::encoding::Encoding;
use crate::failure::{Failure, Status};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A record.
pub(super) struct Line {
    pub(super) topic: Option<String>,
    pub(super) partition: Option<i32>,
    pub(super) offset: Option<i64>,
    timestamp: i64,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

/// The fields that `cat` or `kcat -J` prints. An unknown field is an error, since a misspelt
/// `value` would otherwise write a tombstone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    topic: Option<String>,
    partition: Option<i32>,
    offset: Option<i64>,
    #[serde(alias = "ts")]
    timestamp: Option<Time>,
    key: Option<Field>,
    #[serde(alias = "payload")]
    value: Option<Field>,
    headers: Option<Headers>,
    // Only kcat prints these two, and they are not stored.
    tstype: Option<String>,
    broker: Option<i32>,
}

/// The text of a line that starts like a JSON object.
struct Text<'a> {
    json: Cow<'a, str>,
    /// The first column that is not UTF-8. kcat prints raw bytes, so each byte is then read as one
    /// character.
    bad_column: Option<usize>,
}

impl Line {
    /// Parses a line. Returns `None` if it is blank.
    pub(super) fn parse(text: &[u8], encoding: Encoding) -> Result<Option<Self>, String> {
        let Some(Text { json, bad_column }) = object_text(text)? else { return Ok(None) };
        let fields = serde_json::from_str::<Fields>(&json).map_err(explain)?;
        drop(json);
        if let Some(column) =
            bad_column.filter(|_| fields.tstype.is_none() && fields.broker.is_none())
        {
            return Err(format!("the text is not UTF-8 at column {column}; save it as UTF-8"));
        }
        let bytes = |field: Field, encoding, what| {
            let bytes = field.into_bytes(encoding, bad_column.is_some());
            bytes.map_err(|why| format!("{what} is {why}"))
        };
        let nullable =
            |field: Option<_>, what| field.map(|it| bytes(it, encoding, what)).transpose();
        let header = |HeaderFields { key, value }| {
            Ok((
                bytes(key, Encoding::Auto, "a header's key")?,
                nullable(value, "a header's value")?,
            ))
        };
        let headers = fields.headers.unwrap_or_default().0.into_iter().map(header);
        Ok(Some(Self {
            topic: fields.topic,
            partition: fields.partition,
            offset: fields.offset,
            timestamp: fields.timestamp.map_or(NO_TIMESTAMP, |time| time.0),
            key: nullable(fields.key, "the key")?,
            value: nullable(fields.value, "the value")?,
            headers: headers.collect::<Result<_, String>>()?,
        }))
    }

    /// Fails if `front` cannot be the start of a valid line.
    pub(super) fn check_start(front: &[u8]) -> Result<(), String> {
        // The cut may have split a character.
        let split = front.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let Some(Text { json, .. }) = object_text(&front[..front.len() - split])? else {
            return Ok(());
        };
        match serde_json::from_str::<Fields>(&json) {
            // Ignore an error at the very end, where the cut may have split a number.
            Err(error) if !error.is_eof() && error.column() < json.len() => Err(explain(error)),
            _ => Ok(()),
        }
    }

    pub(super) fn push_to(&self, writer: &mut PartitionWriter) -> Result<i64, Failure> {
        let offset = self.offset.unwrap_or(writer.next_offset());
        check_offset(offset, writer.next_offset())?;
        let headers = self.headers.iter();
        let headers: Vec<_> =
            headers.map(|(key, value)| Header::new_opt(key, value.as_deref())).collect();
        let record = NewRecord::new(self.timestamp)
            .offset(offset)
            .key_opt(self.key.as_deref())
            .value_opt(self.value.as_deref())
            .headers(&headers);
        Ok(writer.push(record)?)
    }
}

/// Returns the text of a line, or `None` if the line is blank.
fn object_text(text: &[u8]) -> Result<Option<Text<'_>>, String> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).trim_ascii_end();
    match text.trim_ascii_start() {
        [] => Ok(None),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, b'{', ..] | [b'{', 0, ..] => {
            Err("the text is UTF-16; save it as UTF-8".into())
        }
        [b'{', ..] => Ok(Some(match str::from_utf8(text) {
            Ok(json) => Text { json: json.into(), bad_column: None },
            Err(error) => Text {
                json: text.iter().copied().map(char::from).collect(),
                bad_column: Some(error.valid_up_to() + 1),
            },
        })),
        [b'[', ..] => {
            Err("expected a JSON object, not an array; `jq -c '.[]'` makes lines of one".into())
        }
        _ => Err("expected a JSON object, as `cat --format jsonl` and `kcat -J` print".into()),
    }
}

fn explain(error: serde_json::Error) -> String {
    let reason = error.to_string().replace(" at line 1 column", " at column");
    let is_avro = ["key_schema_id", "value_schema_id", "key_error", "payload_error"]
        .iter()
        .any(|field| reason.starts_with(&format!("unknown field `{field}`")));
    if is_avro {
        return "kcat has decoded this record as Avro, so its bytes are lost; run it without -s"
            .into();
    }
    let is_misplaced = error.is_eof() || reason.starts_with("trailing characters");
    let hint = "; a line must hold one whole record, and end in LF or CRLF";
    reason + if is_misplaced { hint } else { "" }
}

/// Fails if `offset` cannot be written next. Offsets are changed only on request.
fn check_offset(offset: i64, next: i64) -> Result<(), Failure> {
    let cause = match offset {
        ..0 => "is negative".into(),
        i64::MAX => "leaves no room for the log's end offset".into(),
        _ if offset < next => format!(
            "cannot follow {}: offsets must rise, and do not in two copies of a partition",
            next - 1
        ),
        _ => return Ok(()),
    };
    Err(bad_line(format_args!("offset {offset} {cause}; --renumber gives every record a new one")))
}

/// Returns an error that the current line caused.
pub(super) fn bad_line(reason: impl std::fmt::Display) -> Failure {
    Failure::new(Status::DataFault, reason)
}
