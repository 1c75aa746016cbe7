//! Input: an internal topic, the length of a key, the key and a value. Checks that whatever decodes
//! prints as JSON, and that an error's position lies within the bytes.

#![no_main]

use kafka_records::ControlType;
use kafka_records_metadata::{InternalTopic, Message, MessageError};
use libfuzzer_sys::fuzz_target;

fn check(decoded: Result<Message<'_>, MessageError>, size: usize) {
    match decoded {
        Ok(message) => {
            let json = message.data().json();
            for text in [json.to_string(), message.data().json().with_unknown_tags().to_string()] {
                let object: serde_json::Value = serde_json::from_str(&text).expect(&text);
                assert!(object.is_object());
            }
            assert!(message.data().fields().all(|(name, _)| message.data().get(name).is_some()));
        }
        Err(error) => assert!(error.position() <= size && !error.to_string().is_empty()),
    }
}

fuzz_target!(|input: &[u8]| {
    let [topic, key_size, rest @ ..] = input else { return };
    let Some((key, value)) = rest.split_at_checked(usize::from(*key_size)) else { return };
    match InternalTopic::ALL.get(usize::from(topic % 8)) {
        Some(topic) => {
            check(topic.decode_key(key), key.len());
            check(topic.decode_value(Some(key), value), value.len().max(key.len()));
        }
        None => {
            let control_type = ControlType::from_id((topic / 8).into());
            check(Message::decode_control(control_type, value), value.len());
        }
    }
});
