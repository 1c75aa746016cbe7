//! JSON as Kafka's converters and Jackson write it, byte for byte.

use std::fmt::{self, Display, Formatter, Write};

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;

use super::{Struct, Value};

/// Displays a [`Struct`] as the JSON that Kafka prints for it.
///
/// The text is compact. Bytes are base64, and tagged fields at their default are left out.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a> {
    root: &'a Struct<'a>,
    unknown_tags: bool,
}

impl<'a> Json<'a> {
    pub(super) fn new(root: &'a Struct<'a>) -> Self {
        Self { root, unknown_tags: false }
    }

    /// Also shows unknown tags, which Kafka drops. A struct that has any ends with
    /// `"_unknownTags":[{"tag":7,"data":"base64"}]`.
    #[must_use]
    pub fn with_unknown_tags(self) -> Self {
        Self { unknown_tags: true, ..self }
    }

    fn object(self, object: &Struct<'_>, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('{')?;
        let mut separator = "";
        for (field, value) in &object.fields {
            let is_default = field.tag.is_some() && *value == Value::absent(field, object.version);
            if !is_default {
                write!(f, "{separator}\"{}\":", field.name)?;
                self.value(value, f)?;
                separator = ",";
            }
        }
        if self.unknown_tags && !object.unknown_tags.is_empty() {
            write!(f, "{separator}\"_unknownTags\":")?;
            array(&object.unknown_tags, f, |(tag, data), f| {
                write!(f, r#"{{"tag":{tag},"data":"{}"}}"#, Base64Display::new(data, &STANDARD))
            })?;
        }
        f.write_char('}')
    }

    fn value(self, value: &Value<'_>, f: &mut Formatter<'_>) -> fmt::Result {
        match value {
            Value::Null => f.write_str("null"),
            Value::Bool(value) => write!(f, "{value}"),
            Value::Int(value) => write!(f, "{value}"),
            Value::Float(value) if value.is_finite() => write!(f, "{}", JavaDouble(*value)),
            Value::Float(value) => write!(f, "\"{}\"", JavaDouble(*value)),
            Value::Uuid(value) => write!(f, "\"{value}\""),
            Value::String(value) => string(value, f),
            Value::Bytes(value) => write!(f, "\"{}\"", Base64Display::new(value, &STANDARD)),
            Value::Array(values) => array(values, f, |value, f| self.value(value, f)),
            Value::Struct(object) => self.object(object, f),
        }
    }
}

impl Display for Json<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.object(self.root, f)
    }
}

fn array<T>(
    elements: &[T],
    f: &mut Formatter<'_>,
    write: impl Fn(&T, &mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    f.write_char('[')?;
    for (index, element) in elements.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { "," })?;
        write(element, f)?;
    }
    f.write_char(']')
}

/// Jackson escapes the same characters as serde_json, but with uppercase hex digits.
fn string(text: &str, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_char('"')?;
    for character in text.chars() {
        match character {
            '"' | '\\' => write!(f, "\\{character}"),
            '\x08' => f.write_str("\\b"),
            '\t' => f.write_str("\\t"),
            '\n' => f.write_str("\\n"),
            '\x0c' => f.write_str("\\f"),
            '\r' => f.write_str("\\r"),
            ..' ' => write!(f, "\\u{:04X}", u32::from(character)),
            _ => f.write_char(character),
        }?;
    }
    f.write_char('"')
}

/// Displays like Java's `Double.toString`, which prints the shortest digits since JDK 19.
struct JavaDouble(f64);

impl Display for JavaDouble {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(value) = *self;
        if value.is_infinite() {
            f.write_str(if value < 0.0 { "-Infinity" } else { "Infinity" })
        } else if value.is_nan() || value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
            write!(f, "{value:?}")
        } else if format!("{value:E}").contains('.') {
            write!(f, "{value:E}")
        } else {
            write!(f, "{value:.1E}")
        }
    }
}
