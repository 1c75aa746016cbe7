//! Reads any message by walking its schema.
//!
//! Nesting follows the tables, which have no cycles, so input cannot deepen the stack.

use kafka_records::varint;

use super::schema::{Field, Schema, Type};
use super::{MessageError, MessageErrorKind as Kind, Struct, Value, decode_utf8};
use crate::Uuid;

type Result<T> = std::result::Result<T, MessageError>;

/// The maximum number of fields and array elements in one key or value. Each takes up to 64 bytes
/// in memory, but as little as one byte on the wire, before compression.
const MAX_VALUES: usize = 2_000_000;

/// A position in a key or value.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    position: usize,
    values_left: usize,
}

#[derive(Clone, Copy)]
struct Encoding {
    version: i16,
    flexible: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, position: 0, values_left: MAX_VALUES }
    }

    /// Decodes a message nested in a byte string. Its values count towards this cursor's limit.
    pub(super) fn nested(&mut self, bytes: &'a [u8], schema: &Schema) -> Result<Struct<'a>> {
        let mut inner = Self { values_left: self.values_left, ..Self::new(bytes) };
        // Later versions only add fields at the end, so they are read as the last one known.
        let version = inner.i16()?.clamp(*schema.versions.start(), *schema.versions.end());
        let message = inner.message(schema, version);
        self.values_left = inner.values_left;
        message
    }

    fn count_values(&mut self, count: usize) -> Result<()> {
        let too_many = self.error(Kind::TooManyValues { limit: MAX_VALUES });
        self.values_left = self.values_left.checked_sub(count).ok_or(too_many)?;
        Ok(())
    }

    pub(super) fn error(&self, kind: Kind) -> MessageError {
        MessageError::new(kind, self.position)
    }

    pub(super) fn expect_end(&self) -> Result<()> {
        match self.rest.len() {
            0 => Ok(()),
            size => Err(self.error(Kind::TrailingBytes { size })),
        }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let (taken, rest) =
            self.rest.split_at_checked(length).ok_or(self.error(Kind::Truncated))?;
        (self.rest, self.position) = (rest, self.position + length);
        Ok(taken)
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = *self.rest.first_chunk().ok_or(self.error(Kind::Truncated))?;
        self.take(N).map(|_| bytes)
    }

    pub(super) fn i16(&mut self) -> Result<i16> {
        self.fixed().map(i16::from_be_bytes)
    }

    /// Reads an unsigned varint that must fit in `T`.
    pub(super) fn varint<T: TryFrom<u32>>(&mut self) -> Result<T> {
        let bad = self.error(Kind::BadVarint);
        let (value, length) = varint::decode_u32(self.rest).map_err(|_| bad)?;
        self.take(length)?;
        value.try_into().map_err(|_| bad)
    }

    pub(super) fn message(&mut self, schema: &Schema, version: i16) -> Result<Struct<'a>> {
        let flexible = schema.flexible_since.is_some_and(|first| version >= first);
        self.fields(schema.fields, Encoding { version, flexible })
    }

    fn fields(&mut self, fields: &'static [Field], encoding: Encoding) -> Result<Struct<'a>> {
        let Encoding { version, flexible } = encoding;
        self.count_values(fields.len())?;
        let mut read =
            Struct { version, fields: Vec::with_capacity(fields.len()), unknown_tags: Vec::new() };
        for field in fields.iter().filter(|field| field.is_in(version)) {
            let value = match field.tag {
                None => self.field(field, encoding)?,
                Some(_) => Value::absent(field, version),
            };
            read.fields.push((field, value));
        }
        let tag_count: u32 = if flexible { self.varint()? } else { 0 };
        for _ in 0..tag_count {
            let (tag, size) = (self.varint()?, self.varint()?);
            self.count_values(1)?;
            let mut data = Self { position: self.position, rest: self.take(size)?, ..*self };
            match read.fields.iter_mut().find(|(field, _)| field.tag == Some(tag)) {
                Some((field, value)) => {
                    *value = data.field(field, encoding)?;
                    data.expect_end().map_err(|error| error.within(field.name))?;
                    self.values_left = data.values_left;
                }
                None => read.unknown_tags.push((tag, data.rest)),
            }
        }
        Ok(read)
    }

    fn field(&mut self, field: &Field, encoding: Encoding) -> Result<Value<'a>> {
        let start = *self;
        let value = match self.is_null_struct(field) {
            Ok(true) => Ok(Value::Null),
            Ok(false) => self.value(field.kind, encoding),
            Err(error) => Err(error),
        };
        match value {
            Ok(Value::Null) if !field.nullable => Err(start.error(Kind::UnexpectedNull)),
            other => other,
        }
        .map_err(|error| error.within(field.name))
    }

    /// Reads the marker before a nullable struct. Null is -1, or 0 if the field is tagged.
    fn is_null_struct(&mut self, field: &Field) -> Result<bool> {
        match (field.kind, field.nullable, field.tag) {
            (Type::Struct(_), true, None) => Ok(i8::from_be_bytes(self.fixed()?) < 0),
            (Type::Struct(_), true, Some(_)) => Ok(self.varint::<u32>()? == 0),
            _ => Ok(false),
        }
    }

    fn value(&mut self, kind: Type, encoding: Encoding) -> Result<Value<'a>> {
        Ok(match kind {
            Type::Bool => Value::Bool(self.fixed()? != [0]),
            Type::I8 => Value::Int(i8::from_be_bytes(self.fixed()?).into()),
            Type::I16 => Value::Int(self.i16()?.into()),
            Type::U16 => Value::Int(u16::from_be_bytes(self.fixed()?).into()),
            Type::I32 => Value::Int(i32::from_be_bytes(self.fixed()?).into()),
            Type::I64 => Value::Int(i64::from_be_bytes(self.fixed()?)),
            Type::F64 => Value::Float(f64::from_be_bytes(self.fixed()?)),
            Type::Uuid => Value::Uuid(Uuid::from_bytes(self.fixed()?)),
            Type::Struct(fields) => Value::Struct(self.fields(fields, encoding)?),
            Type::Str | Type::Bytes | Type::Array(_) => {
                match (self.length(kind, encoding)?, kind) {
                    (None, _) => Value::Null,
                    (Some(count), Type::Array(element)) => self.array(*element, count, encoding)?,
                    (Some(length), Type::Str) => Value::String(decode_utf8(self.take(length)?)),
                    (Some(length), _) => Value::Bytes(self.take(length)?),
                }
            }
        })
    }

    /// Reads a length or a count, or `None` for null. Every element takes at least one byte, so
    /// neither can exceed the bytes left.
    fn length(&mut self, kind: Type, encoding: Encoding) -> Result<Option<usize>> {
        let start = *self;
        let length = match kind {
            _ if encoding.flexible => self.varint::<usize>()?.checked_sub(1),
            Type::Str => self.i16()?.try_into().ok(),
            _ => i32::from_be_bytes(self.fixed()?).try_into().ok(),
        };
        if length > Some(self.rest.len()) { Err(start.error(Kind::Truncated)) } else { Ok(length) }
    }

    fn array(&mut self, element: Type, count: usize, encoding: Encoding) -> Result<Value<'a>> {
        self.count_values(count)?;
        let elements = (0..count).map(|_| {
            let null = self.error(Kind::UnexpectedNull);
            match self.value(element, encoding)? {
                Value::Null => Err(null),
                value => Ok(value),
            }
        });
        elements.collect::<Result<_>>().map(Value::Array)
    }
}
