//! The forms that a key, a value, the headers and a time can have in a line.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::DateTime;
use kafka_records_metadata::InternalTopic;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::encoding::Encoding;

/// A key or a value that is not null.
pub(super) struct Field {
    text: String,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// A JSON string in the `--encoding`.
    String,
    /// From `{"base64":"..."}`, whatever `--encoding` is.
    Base64,
    /// Any other JSON, which is stored as its own text.
    Json,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Base64 {
    base64: String,
}

/// What `cat --decode` prints in the place of bytes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decoded<'a> {
    #[serde(rename = "type", borrow)]
    name: &'a RawValue,
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "data")]
    _data: IgnoredAny,
    error: Option<IgnoredAny>,
    base64: Option<IgnoredAny>,
}

impl Field {
    fn string(text: &str) -> Self {
        Self { text: text.into(), form: Form::String }
    }

    fn parse(json: &str) -> Result<Self, &'static str> {
        if let Some(quoted) = json.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            if !quoted.contains('\\') {
                return Ok(Self::string(quoted));
            }
            // The syntax has been checked, so an unpaired surrogate is the only possible error.
            let text = serde_json::from_str(json).or(Err("a \\u escape is half of a character"))?;
            return Ok(Self { text, form: Form::String });
        }
        if json.starts_with('{') {
            if let Ok(Base64 { base64 }) = serde_json::from_str(json) {
                return Ok(Self { text: base64, form: Form::Base64 });
            }
            if serde_json::from_str::<Decoded<'_>>(json).is_ok_and(|it| it.is_kafka_record()) {
                return Err(
                    "expected bytes, which `cat` prints without --decode, but found a structure",
                );
            }
        }
        Ok(Self { text: json.into(), form: Form::Json })
    }

    /// Decodes the field. If `is_widened`, each character represents one raw byte of the input.
    pub(super) fn into_bytes(
        self,
        encoding: Encoding,
        is_widened: bool,
    ) -> Result<Vec<u8>, String> {
        let encoding = match self.form {
            Form::String => encoding,
            Form::Base64 => Encoding::Base64,
            // Hex and base64 can look like a number.
            Form::Json if encoding != Encoding::Auto && !self.text.starts_with(['{', '[']) => {
                return Err("not in quotes, which its --encoding needs".into());
            }
            Form::Json => Encoding::Auto,
        };
        if !is_widened {
            return encoding.decode(self.text.into());
        }
        let bytes: Result<_, _> = self.text.chars().map(u8::try_from).collect();
        encoding.decode(bytes.or(Err("a mix of raw bytes and \\u escapes that kcat never prints"))?)
    }
}

impl Decoded<'_> {
    /// Returns whether this is a decoded Kafka record. Many applications' events have the same
    /// three fields.
    fn is_kafka_record(&self) -> bool {
        let name = self.name.get().trim_matches('"');
        (self.error.is_some() && self.base64.is_some())
            || InternalTopic::ALL.iter().any(|topic| topic.has_type(name))
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<&RawValue>::deserialize(deserializer)?.get()).map_err(de::Error::custom)
    }
}

/// Headers in any of four forms: `cat`'s list of objects, a list of pairs, kcat's flat list of
/// names and values, or an object keyed by name.
#[derive(Default)]
pub(super) struct Headers(pub(super) Vec<HeaderFields>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a header's name and value")]
pub(super) struct HeaderFields {
    pub(super) key: Field,
    pub(super) value: Option<Field>,
}

enum ListItem {
    Header(HeaderFields),
    Name(Field),
}

impl<'de> Deserialize<'de> for Headers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Headers {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"headers like [{"key":"...","value":"..."}]"#)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(item) = list.next_element()? {
            self.0.push(match item {
                ListItem::Header(header) => header,
                ListItem::Name(key) => {
                    let lone = || de::Error::custom("the last header has a name and no value");
                    HeaderFields { key, value: list.next_element()?.ok_or_else(lone)? }
                }
            });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut has_lists = false;
        while let Some((name, value)) = map.next_entry::<String, Option<Field>>()? {
            // Newer versions of kcat print a list of values for each name.
            let values = match value {
                Some(Field { text, form: Form::Json }) if text.starts_with('[') => {
                    has_lists = true;
                    serde_json::from_str(&text).map_err(de::Error::custom)?
                }
                value => vec![value],
            };
            let header = |value| HeaderFields { key: Field::string(&name), value };
            self.0.extend(values.into_iter().map(header));
        }
        if !has_lists && self.0.iter().map(|header| &header.key.text).eq(["key", "value"]) {
            return Err(de::Error::custom("a header with `key` and `value` belongs in [ ]"));
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for ListItem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListItemVisitor)
    }
}

struct ListItemVisitor;

impl<'de> Visitor<'de> for ListItemVisitor {
    type Value = ListItem;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a header like {"key":"...","value":"..."}"#)
    }

    fn visit_str<E>(self, name: &str) -> Result<ListItem, E> {
        Ok(ListItem::Name(Field::string(name)))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<ListItem, A::Error> {
        HeaderFields::deserialize(MapAccessDeserializer::new(map)).map(ListItem::Header)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, pair: A) -> Result<ListItem, A::Error> {
        HeaderFields::deserialize(SeqAccessDeserializer::new(pair)).map(ListItem::Header)
    }
}

/// Milliseconds since the epoch.
pub(super) struct Time(pub(super) i64);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TimeVisitor).map(Self)
    }
}

struct TimeVisitor;

impl Visitor<'_> for TimeVisitor {
    type Value = i64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"whole epoch milliseconds, or a time like "2026-03-01T14:30:00Z""#)
    }

    fn visit_i64<E>(self, milliseconds: i64) -> Result<i64, E> {
        Ok(milliseconds)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<i64, E> {
        i64::try_from(number).map_err(|_| E::invalid_value(de::Unexpected::Unsigned(number), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<i64, E> {
        // Tools without 64-bit integers put such numbers in quotes.
        if let Ok(milliseconds) = text.parse() {
            return Ok(milliseconds);
        }
        match text.parse::<Timestamp>() {
            Ok(time) => {
                Ok(time.as_millisecond() - i64::from(time.subsec_nanosecond() % 1_000_000 < 0))
            }
            // A guessed zone would silently store times that are hours off.
            Err(_) if text.parse::<DateTime>().is_ok() => Err(E::custom(format_args!(
                "the time {text:?} needs its offset from UTC, as in \"2026-03-01T14:30:00Z\" or \
                 \"2026-03-01T15:30:00+01:00\""
            ))),
            Err(_) => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
        }
    }
}
