//! One interface for printing a record, whether it is borrowed from its batch or copied.

use std::path::Path;

use kafka_records::log::PartitionName;
use kafka_records::{Header, Record};

/// Where a record is from.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub(super) name: Option<&'a PartitionName>,
    pub(super) file: &'a Path,
}

pub(super) trait Printable {
    fn offset(&self) -> i64;
    fn timestamp(&self) -> i64;
    fn key(&self) -> Option<&[u8]>;
    fn value(&self) -> Option<&[u8]>;
    fn headers(&self) -> impl Iterator<Item = Header<'_>>;
}

impl Printable for Record<'_> {
    #[inline]
    fn offset(&self) -> i64 {
        self.offset()
    }

    #[inline]
    fn timestamp(&self) -> i64 {
        self.timestamp()
    }

    #[inline]
    fn key(&self) -> Option<&[u8]> {
        self.key()
    }

    #[inline]
    fn value(&self) -> Option<&[u8]> {
        self.value()
    }

    #[inline]
    fn headers(&self) -> impl Iterator<Item = Header<'_>> {
        Record::headers(self)
    }
}

type Bytes = Box<[u8]>;

/// A copy of a record, for an input that cannot be read a second time.
pub(super) struct OwnedRecord {
    offset: i64,
    timestamp: i64,
    key: Option<Bytes>,
    value: Option<Bytes>,
    headers: Box<[(Bytes, Option<Bytes>)]>,
}

impl From<&Record<'_>> for OwnedRecord {
    fn from(record: &Record<'_>) -> Self {
        let headers = record.headers().map(|it| (it.key().into(), it.value().map(Bytes::from)));
        Self {
            offset: record.offset(),
            timestamp: record.timestamp(),
            key: record.key().map(Bytes::from),
            value: record.value().map(Bytes::from),
            headers: headers.collect(),
        }
    }
}

impl Printable for OwnedRecord {
    fn offset(&self) -> i64 {
        self.offset
    }

    fn timestamp(&self) -> i64 {
        self.timestamp
    }

    fn key(&self) -> Option<&[u8]> {
        self.key.as_deref()
    }

    fn value(&self) -> Option<&[u8]> {
        self.value.as_deref()
    }

    fn headers(&self) -> impl Iterator<Item = Header<'_>> {
        self.headers.iter().map(|(key, value)| Header::new_opt(key, value.as_deref()))
    }
}
