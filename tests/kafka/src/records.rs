//! Records that own their bytes, so that those from any source can be compared.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fastrand::Rng;
use kafka_records::{BatchBuilder, Codec, EncodeError, Header, NewRecord, Record};
use serde_json::Value;

/// Every codec that Kafka has.
pub const CODECS: [Codec; 5] = [Codec::NONE, Codec::GZIP, Codec::SNAPPY, Codec::LZ4, Codec::ZSTD];

/// One of `choices`, at random.
pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// All that a consumer sees of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are those of `Record`")]
pub struct OwnedRecord {
    pub offset: i64,
    pub timestamp: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

impl OwnedRecord {
    /// A record with random contents: null, empty, text or noise, and mostly short.
    pub fn random(rng: &mut Rng, offset: i64, timestamp: i64) -> Self {
        let header_count =
            if rng.u8(..) == 0 { rng.usize(62..66) } else { pick(rng, &[0, 0, 1, 3]) };
        let header_keys = ["", "id", "id", "trace-parent", "größe", "鍵🔑"];
        let headers = (0..header_count)
            .map(|_| (pick(rng, &header_keys).into(), random_bytes(rng)))
            .collect();
        Self { offset, timestamp, key: random_bytes(rng), value: random_bytes(rng), headers }
    }

    /// Adds this record, at its own offset.
    pub fn push_to(&self, builder: &mut BatchBuilder<Vec<u8>>) -> Result<(), EncodeError> {
        let headers: Vec<_> = self
            .headers
            .iter()
            .map(|(key, value)| Header::new_opt(key, value.as_deref()))
            .collect();
        let record = NewRecord::new(self.timestamp).offset(self.offset).headers(&headers);
        builder.push(record.key_opt(self.key.as_deref()).value_opt(self.value.as_deref()))
    }

    /// Reads JSON Lines with base64 payloads, as in `testdata/corpus`.
    pub fn parse_lines(lines: &str) -> Vec<Self> {
        lines.lines().map(|line| Self::from_json(&line.parse().expect("a line of JSON"))).collect()
    }

    fn from_json(json: &Value) -> Self {
        let bytes = |field: &Value| {
            let text = (!field.is_null()).then(|| field.as_str().expect("a string"))?;
            Some(BASE64_STANDARD.decode(text).expect("base64"))
        };
        let header =
            |json: &Value| (json["key"].as_str().expect("text").into(), bytes(&json["value"]));
        Self {
            offset: json["offset"].as_i64().expect("an offset"),
            timestamp: json["timestamp"].as_i64().expect("a timestamp"),
            key: bytes(&json["key"]),
            value: bytes(&json["value"]),
            headers: json["headers"].as_array().expect("headers").iter().map(header).collect(),
        }
    }
}

impl From<Record<'_>> for OwnedRecord {
    fn from(record: Record<'_>) -> Self {
        Self {
            offset: record.offset(),
            timestamp: record.timestamp(),
            key: record.key().map(Vec::from),
            value: record.value().map(Vec::from),
            headers: record
                .headers()
                .map(|it| (it.key().into(), it.value().map(Vec::from)))
                .collect(),
        }
    }
}

fn random_bytes(rng: &mut Rng) -> Option<Vec<u8>> {
    let length = match rng.u32(..20_000) {
        // Longer than a block of any codec.
        0..3 => rng.usize(30_000..150_000),
        // Around the lengths at which a varint grows.
        3..15 => rng.usize(8180..8196),
        15..1000 => rng.usize(50..68),
        1000..3500 => return None,
        3500..5000 => 0,
        _ => rng.usize(1..24),
    };
    let mut bytes = vec![0; length];
    if rng.bool() {
        rng.fill(&mut bytes);
    } else {
        let text =
            b"the log is the truth, and an index a hint; ".iter().cycle().skip(rng.usize(..8));
        bytes.iter_mut().zip(text).for_each(|(byte, letter)| *byte = *letter);
    }
    Some(bytes)
}

/// Compares two lists of records and names the first that differs, since the lists are long.
#[track_caller]
pub fn assert_same_records(found: &[OwnedRecord], expected: &[OwnedRecord], what: &str) {
    for index in 0..found.len().max(expected.len()) {
        assert_eq!(found.get(index), expected.get(index), "{what}: record {index}");
    }
}
