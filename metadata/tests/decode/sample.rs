//! A record that Kafka's classes serialised, with the JSON that they print for it.

use kafka_records::ControlType;
use kafka_records_metadata::{InternalTopic, Message, MessageError};

/// One line of what `metadata.Samples` writes.
#[derive(Debug)]
pub(crate) struct Sample {
    /// `None` for a control record.
    pub(crate) topic: Option<InternalTopic>,
    pub(crate) type_id: i16,
    pub(crate) type_name: String,
    pub(crate) version: i16,
    pub(crate) key: Vec<u8>,
    pub(crate) value: Vec<u8>,
    pub(crate) key_json: String,
    pub(crate) value_json: String,
}

impl Sample {
    pub(crate) fn parse(line: &str) -> Self {
        let [topic, type_id, type_name, version, key, value, key_json, value_json] =
            line.split('\t').collect::<Vec<_>>().try_into().expect("eight columns");
        let hex = |text: &str| -> Vec<u8> {
            let byte = |at| u8::from_str_radix(&text[at..at + 2], 16).unwrap();
            (0..text.len()).step_by(2).map(byte).collect()
        };
        Self {
            topic: (topic != "control")
                .then(|| InternalTopic::from_name(&format!("__{topic}")).unwrap()),
            type_id: type_id.parse().unwrap(),
            type_name: type_name.into(),
            version: version.parse().unwrap(),
            key: hex(key),
            value: hex(value),
            key_json: key_json.into(),
            value_json: value_json.into(),
        }
    }

    /// Decodes `value` as if it were this record's.
    pub(crate) fn decode<'a>(&self, value: &'a [u8]) -> Result<Message<'a>, MessageError> {
        match self.topic {
            Some(topic) => topic.decode_value(Some(&self.key), value),
            None => Message::decode_control(ControlType::from_id(self.type_id), value),
        }
    }

    /// Asserts that we read what Kafka read.
    pub(crate) fn check(&self) {
        let value = self.decode(&self.value).unwrap_or_else(|error| panic!("{error}: {self:?}"));
        assert_eq!(
            (value.type_id(), value.type_name(), value.version()),
            (self.type_id, self.type_name.as_str(), self.version)
        );
        let json = value.data().json().with_unknown_tags().to_string();
        assert_eq!(json, self.value_json, "{} version {}", self.type_name, self.version);
        if let Some(topic) = self.topic.filter(|topic| topic.has_keys()) {
            let key = topic.decode_key(&self.key).unwrap();
            assert_eq!(key.data().json().to_string(), self.key_json, "{}", self.type_name);
        }
    }
}
