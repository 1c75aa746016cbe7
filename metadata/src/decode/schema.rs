//! The types with which the tables describe Kafka's messages.

use std::ops::RangeInclusive;

/// One kind of record in a topic.
#[derive(Debug)]
pub(super) struct RecordType {
    pub(super) id: i16,
    pub(super) name: &'static str,
    /// Only coordinators' records have keys.
    pub(super) key: Option<&'static Schema>,
    /// Newest first. There are several where Kafka changed a value and kept its version number.
    pub(super) values: &'static [&'static Schema],
}

pub(super) const fn record(
    id: i16,
    name: &'static str,
    key: Option<&'static Schema>,
    values: &'static [&'static Schema],
) -> RecordType {
    RecordType { id, name, key, values }
}

/// The layout of a message in all its versions.
#[derive(Debug)]
pub(super) struct Schema {
    pub(super) versions: RangeInclusive<i16>,
    /// From this version on, lengths are varints and every struct ends with its tagged fields.
    pub(super) flexible_since: Option<i16>,
    pub(super) fields: &'static [Field],
}

pub(super) const fn schema(
    versions: RangeInclusive<i16>,
    flexible_since: Option<i16>,
    fields: &'static [Field],
) -> Schema {
    Schema { versions, flexible_since, fields }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Bool,
    I8,
    I16,
    U16,
    I32,
    I64,
    F64,
    Uuid,
    Str,
    Bytes,
    Array(&'static Type),
    Struct(&'static [Field]),
}

/// A field's value when it is not on the wire.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Absent {
    /// Zero, false or empty.
    Zero,
    Null,
    Number(i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) kind: Type,
    first_version: i16,
    last_version: i16,
    pub(super) nullable: bool,
    pub(super) tag: Option<u32>,
    pub(super) absent: Absent,
}

pub(super) const fn field(name: &'static str, kind: Type) -> Field {
    let (first_version, last_version) = (0, i16::MAX);
    Field {
        name,
        kind,
        first_version,
        last_version,
        nullable: false,
        tag: None,
        absent: Absent::Zero,
    }
}

impl Field {
    pub(super) const fn since(self, first_version: i16) -> Self {
        Self { first_version, ..self }
    }

    pub(super) const fn until(self, last_version: i16) -> Self {
        Self { last_version, ..self }
    }

    pub(super) const fn nullable(self) -> Self {
        Self { nullable: true, ..self }
    }

    pub(super) const fn tag(self, tag: u32) -> Self {
        Self { tag: Some(tag), ..self }
    }

    pub(super) const fn or(self, number: i64) -> Self {
        Self { absent: Absent::Number(number), ..self }
    }

    pub(super) const fn or_null(self) -> Self {
        Self { absent: Absent::Null, ..self.nullable() }
    }

    pub(super) fn is_in(&self, version: i16) -> bool {
        (self.first_version..=self.last_version).contains(&version)
    }
}
