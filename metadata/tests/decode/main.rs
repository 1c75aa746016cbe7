//! The decoder, on records from the classes of Kafka 3.3 and later, and on bad bytes.

mod sample;

use std::fs;

use kafka_records_metadata::InternalTopic::{ClusterMetadata, ConsumerOffsets};
use kafka_records_metadata::{MessageErrorKind as Kind, Value};
use sample::Sample;

fn samples() -> Vec<Sample> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/metadata/samples");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let text: String = files.map(|path| fs::read_to_string(path).unwrap()).collect();
    let samples: Vec<_> = text.lines().map(Sample::parse).collect();
    assert!(samples.len() > 200, "samples are missing");
    samples
}

/// A `TOPIC_RECORD` for "t", without its tagged fields.
const TOPIC: &[u8] = b"\x01\x02\x00\x02t\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01";

fn metadata_error(value: &[u8]) -> String {
    ClusterMetadata.decode_value(None, value).unwrap_err().to_string()
}

#[test]
fn every_release_reads_as_its_own_classes_read_it() {
    for mut sample in samples() {
        // A field that Kafka has renamed uses its newest name.
        sample.value_json = sample.value_json.replace("lastKnownELR", "lastKnownElr");
        if sample.topic == Some(ConsumerOffsets) && sample.type_id == 0 {
            sample.type_name = "LEGACY_OFFSET_COMMIT".into();
        }
        sample.check();
    }
}

#[test]
fn no_cut_or_changed_byte_panics_and_errors_lie_within_the_value() {
    for sample in samples() {
        for at in 0..sample.value.len() {
            let changed = [0, 0x7f, 0xff].map(|byte| {
                let mut value = sample.value.clone();
                value[at] = byte;
                value
            });
            for value in changed.iter().map(Vec::as_slice).chain([&sample.value[..at]]) {
                if let Err(error) = sample.decode(value) {
                    assert!(error.position() <= value.len(), "{error}: {value:x?}");
                }
            }
        }
    }
}

#[test]
fn unknown_types_and_versions_are_told_apart_from_damage() {
    let commit = b"\0\x01\0\x01g\0\x01t\0\0\0\0";
    let errors = [
        (ConsumerOffsets.decode_key(b"\x03\xe8"), "unknown record type 1000"),
        (
            ConsumerOffsets.decode_value(Some(commit), b"\0\x09"),
            "unknown version 9 of OFFSET_COMMIT",
        ),
        (ClusterMetadata.decode_value(None, b"\x01\x63\x00"), "unknown record type 99"),
        (ClusterMetadata.decode_value(None, b"\x01\x02\x05"), "unknown version 5 of TOPIC_RECORD"),
        (ClusterMetadata.decode_value(None, b"\x00\x02\x00"), "unknown frame version 0"),
    ];
    for (outcome, message) in errors {
        let error = outcome.unwrap_err();
        assert_eq!((error.to_string().as_str(), error.is_unknown()), (message, true));
    }
    let error = ConsumerOffsets.decode_value(None, b"\0\0").unwrap_err();
    assert_eq!((error.kind(), error.is_unknown()), (Kind::NoType, false));
}

#[test]
fn unknown_tags_are_kept_and_shown_on_request() {
    let value = [TOPIC, b"\x01\x07\x02hi"].concat();
    let message = ClusterMetadata.decode_value(None, &value).unwrap();
    assert_eq!(message.data().unknown_tags(), [(7, &b"hi"[..])]);
    let known = r#"{"name":"t","topicId":"AAAAAAAAAAAAAAAAAAAAAQ""#;
    assert_eq!(message.data().json().to_string(), format!("{known}}}"));
    assert_eq!(
        message.data().json().with_unknown_tags().to_string(),
        format!(r#"{known},"_unknownTags":[{{"tag":7,"data":"aGk="}}]}}"#)
    );
}

#[test]
fn an_absent_tagged_field_holds_its_default() {
    let change = [&b"\x01\x05\x00"[..], &[0; 21]].concat();
    let message = ClusterMetadata.decode_value(None, &change).unwrap();
    assert_eq!(message.data().get("leader"), Some(&Value::Int(-2)));
    assert_eq!(message.data().get("isr"), Some(&Value::Null));
    assert_eq!(message.data().get("directories"), None, "it came with version 1");
}

#[test]
fn damage_is_named_with_its_place() {
    let huge_count = [&b"\x01\x03\x00"[..], &[0; 20], b"\xff\xff\xff\xff\x07"].concat();
    assert_eq!(metadata_error(&huge_count), "too few bytes left at byte 23, in field replicas");
    assert_eq!(metadata_error(&[TOPIC, b"\0\0\0"].concat()), "2 byte(s) left over at byte 22");
    assert_eq!(metadata_error(&[TOPIC, b"\x01\x07\x09"].concat()), "too few bytes left at byte 24");
    assert_eq!(metadata_error(&[TOPIC, b"\x80"].concat()), "a bad varint at byte 21");
    assert_eq!(
        metadata_error(b"\x01\x02\x00\x00"),
        "a null that is not allowed at byte 3, in field name"
    );
}

#[test]
fn an_array_beyond_the_limit_is_refused_before_it_is_loaded() {
    const COUNT: usize = 1 << 21;
    let (count, replicas) = (b"\x81\x80\x80\x01", vec![0; 4 * COUNT]);
    let value = [&b"\x01\x03\x00"[..], &[0; 20], count, &replicas, &[1; 3], &[0; 13]].concat();
    assert_eq!(
        metadata_error(&value),
        "more than the limit of 2000000 fields and array elements at byte 27, in field replicas"
    );
}

#[test]
fn the_subscriptions_of_a_group_share_one_limit() {
    const TOPICS: i32 = 1_100_000;
    let topics = vec![0; 2 * TOPICS as usize];
    let subscription = [&[0, 0][..], &TOPICS.to_be_bytes(), &topics, &[0xff; 4]].concat();
    let size = (subscription.len() as i32).to_be_bytes();
    let member = [&[0; 10][..], &size, &subscription, &[0; 4]].concat();
    let value = [&b"\0\0\0\x08consumer"[..], &[0; 11], &[2], &member, &member].concat();

    let group = ConsumerOffsets.decode_value(Some(b"\0\x02\0\0"), &value).unwrap();
    let members = group.data().get("members").unwrap().as_array().unwrap();
    let is_decoded = |member: &Value<'_>| {
        member.as_struct().unwrap().get("subscription").unwrap().as_bytes().is_none()
    };
    assert_eq!(members.iter().map(is_decoded).collect::<Vec<_>>(), [true, false]);
}
