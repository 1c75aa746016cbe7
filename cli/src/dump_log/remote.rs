//! Records of `__remote_log_metadata` as Kafka shows them: the `toString()` of its Java objects.

use std::collections::BTreeMap;

use kafka_records_metadata::{Struct, Value};

const SEGMENT_STATES: &[&str] = &[
    "COPY_SEGMENT_STARTED",
    "COPY_SEGMENT_FINISHED",
    "DELETE_SEGMENT_STARTED",
    "DELETE_SEGMENT_FINISHED",
];
const PARTITION_STATES: &[&str] =
    &["DELETE_PARTITION_MARKED", "DELETE_PARTITION_STARTED", "DELETE_PARTITION_FINISHED"];

/// Returns the text, or the message with which the Java constructor rejects the record.
pub(super) fn describe(type_id: i16, record: &Struct<'_>) -> Result<String, String> {
    let (class, properties) = match type_id {
        0 => (
            "RemoteLogSegmentMetadata",
            "remoteLogSegmentId startOffset endOffset brokerId maxTimestampMs eventTimestampMs \
             segmentLeaderEpochs segmentSizeInBytes customMetadata state txnIdxEmpty",
        ),
        1 => (
            "RemoteLogSegmentMetadataUpdate",
            "remoteLogSegmentId customMetadata state eventTimestampMs brokerId",
        ),
        2 => ("RemotePartitionDeleteMetadata", "topicPartition state eventTimestampMs brokerId"),
        3 => (
            "RemoteLogSegmentMetadataSnapshot",
            "segmentId startOffset endOffset maxTimestampMs segmentLeaderEpochs \
             segmentSizeInBytes customMetadata state txnIdxEmpty",
        ),
        _ => return Ok(record.json().to_string()),
    };
    if let Some(reason) = validation_error(type_id, record) {
        return Err(reason);
    }
    let properties = properties.split(' ').map(|name| format!("{name}={}", property(record, name)));
    Ok(format!("{class}{{{}}}", properties.collect::<Vec<_>>().join(", ")))
}

/// Returns the message of the first check that fails, in Kafka's order.
fn validation_error(type_id: i16, record: &Struct<'_>) -> Option<String> {
    let (start, end) = (int(record, "startOffset"), int(record, "endOffset"));
    let has_no_epochs = matches!(type_id, 0 | 3) && leader_epochs(record).is_empty();
    Some(match (type_id, state(record)) {
        (0, _) if start < 0 => format!(
            "Unexpected start offset = {start}. StartOffset for a remote segment cannot be negative"
        ),
        (0, _) if end < start => format!(
            "Unexpected end offset = {end}. EndOffset for a remote segment cannot be less than \
             startOffset = {start}"
        ),
        (0, _) | (3, Some(_)) if has_no_epochs => {
            "segmentLeaderEpochs can not be null or empty".into()
        }
        (2, None) => "null".into(),
        (_, None) => "state can not be null".into(),
        _ => return None,
    })
}

fn property(record: &Struct<'_>, name: &str) -> String {
    match (name, record.get(name)) {
        ("state", _) => state(record).unwrap_or_default().into(),
        ("topicPartition", _) => topic_partition(record),
        ("txnIdxEmpty", _) => (record.get("txnIndexEmpty") == Some(&Value::Bool(true))).to_string(),
        ("customMetadata", Some(Value::Bytes(bytes))) => {
            format!("Optional[CustomMetadata{{{} bytes}}]", bytes.len())
        }
        ("customMetadata", _) => "Optional.empty".into(),
        ("segmentLeaderEpochs", _) => {
            let epochs = leader_epochs(record).into_iter();
            let entries: Vec<_> =
                epochs.map(|(epoch, offset)| format!("{epoch}={offset}")).collect();
            format!("{{{}}}", entries.join(", "))
        }
        (_, Some(Value::Struct(id))) => format!(
            "RemoteLogSegmentId{{topicIdPartition={}, id={}}}",
            topic_partition(id),
            property(id, "id"),
        ),
        (_, Some(Value::Uuid(id))) => id.to_string(),
        (_, Some(Value::String(text))) => text.to_string(),
        _ => int(record, name).to_string(),
    }
}

fn topic_partition(parent: &Struct<'_>) -> String {
    let Some(Value::Struct(entry)) = parent.get("topicIdPartition") else { return String::new() };
    let [id, name, number] = ["id", "name", "partition"].map(|name| property(entry, name));
    format!("{id}:{name}-{number}")
}

fn state(record: &Struct<'_>) -> Option<&'static str> {
    let (code, names) = match record.get("remoteLogSegmentState") {
        Some(code) => (code, SEGMENT_STATES),
        None => (record.get("remotePartitionDeleteState")?, PARTITION_STATES),
    };
    names.get(usize::try_from(code.as_i64()?).ok()?).copied()
}

fn leader_epochs(record: &Struct<'_>) -> BTreeMap<i64, i64> {
    let entries = record.get("segmentLeaderEpochs").and_then(Value::as_array).unwrap_or_default();
    let entries = entries.iter().filter_map(Value::as_struct);
    entries.map(|entry| (int(entry, "leaderEpoch"), int(entry, "offset"))).collect()
}

fn int(record: &Struct<'_>, name: &str) -> i64 {
    record.get(name).and_then(Value::as_i64).unwrap_or_default()
}
