//! The tree that a message decodes to.

use std::borrow::Cow;
use std::fmt;

use super::Json;
use super::schema::{Absent, Field, Type};
use crate::Uuid;

/// The value of one field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A null string, array, struct or byte string.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer of any width.
    Int(i64),
    /// A floating-point number.
    Float(f64),
    /// An id.
    Uuid(Uuid),
    /// Text. As in Kafka, invalid UTF-8 is replaced with U+FFFD.
    String(Cow<'a, str>),
    /// Bytes.
    Bytes(&'a [u8]),
    /// Values of one type.
    Array(Vec<Value<'a>>),
    /// Named fields.
    Struct(Struct<'a>),
}

impl<'a> Value<'a> {
    /// Returns the value if it is a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = *self { Some(value) } else { None }
    }

    /// Returns the value if it is an integer.
    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(value) = *self { Some(value) } else { None }
    }

    /// Returns the value if it is a floating-point number.
    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Float(value) = *self { Some(value) } else { None }
    }

    /// Returns the value if it is an id.
    pub fn as_uuid(&self) -> Option<Uuid> {
        if let Self::Uuid(value) = *self { Some(value) } else { None }
    }

    /// Returns the value if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(value) = self { Some(value) } else { None }
    }

    /// Returns the value if it is a byte string.
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        if let Self::Bytes(value) = *self { Some(value) } else { None }
    }

    /// Returns the elements if the value is an array.
    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(value) = self { Some(value) } else { None }
    }

    /// Returns the fields if the value is a struct.
    pub fn as_struct(&self) -> Option<&Struct<'a>> {
        if let Self::Struct(value) = self { Some(value) } else { None }
    }

    /// Returns the value of `field` when it is not on the wire.
    pub(super) fn absent(field: &'static Field, version: i16) -> Self {
        match (field.absent, field.kind) {
            (Absent::Null, _) => Self::Null,
            (Absent::Number(number), Type::Bool) => Self::Bool(number != 0),
            (Absent::Number(number), _) => Self::Int(number),
            (_, Type::Bool) => Self::Bool(false),
            (_, Type::I8 | Type::I16 | Type::U16 | Type::I32 | Type::I64) => Self::Int(0),
            (_, Type::F64) => Self::Float(0.0),
            (_, Type::Uuid) => Self::Uuid(Uuid::default()),
            (_, Type::Str) => Self::String(Cow::Borrowed("")),
            (_, Type::Bytes) => Self::Bytes(&[]),
            (_, Type::Array(_)) => Self::Array(Vec::new()),
            (_, Type::Struct(fields)) => {
                let fields = fields.iter().filter(|field| field.is_in(version));
                let fields = fields.map(|field| (field, Self::absent(field, version))).collect();
                Self::Struct(Struct { version, fields, unknown_tags: Vec::new() })
            }
        }
    }
}

/// The fields of a message, or of a struct within one.
///
/// Field names are those of Kafka's JSON. Every field of the message's version is present: a tagged
/// field that was not on the wire has its default value.
#[derive(Clone, PartialEq)]
pub struct Struct<'a> {
    pub(super) version: i16,
    pub(super) fields: Vec<(&'static Field, Value<'a>)>,
    pub(super) unknown_tags: Vec<(u32, &'a [u8])>,
}

impl<'a> Struct<'a> {
    /// Returns the field called `name`, if this version has it.
    pub fn get(&self, name: &str) -> Option<&Value<'a>> {
        self.fields().find_map(|(other, value)| (other == name).then_some(value))
    }

    /// Returns each field's name and value, in the order in which Kafka declares them.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &Value<'a>)> {
        self.fields.iter().map(|(field, value)| (field.name, value))
    }

    /// Returns the tag and bytes of each tagged field that this crate does not know.
    pub fn unknown_tags(&self) -> &[(u32, &'a [u8])] {
        &self.unknown_tags
    }

    /// Returns a value that displays as the JSON that Kafka prints.
    pub fn json(&self) -> Json<'_> {
        Json::new(self)
    }

    pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut Value<'a>> {
        self.fields.iter_mut().find_map(|(field, value)| (field.name == name).then_some(value))
    }
}

impl fmt::Debug for Struct<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unknown_tags = self.unknown_tags.iter().map(|(tag, bytes)| (tag, bytes));
        f.debug_map().entries(self.fields()).entries(unknown_tags).finish()
    }
}
