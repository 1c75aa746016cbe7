//! What the fuzz targets share.

pub mod codec;
pub mod naive;
pub mod wire;

use std::path::{Path, PathBuf};

use arbitrary::Arbitrary;
use kafka_records::{Batch, Codec, DecodeError, Decompressor, Record};

/// Keeps every run quick, and lets small inputs reach the limit.
pub const LIMIT: usize = 1 << 20;
pub const CODECS: [Codec; 5] = [Codec::NONE, Codec::GZIP, Codec::SNAPPY, Codec::LZ4, Codec::ZSTD];

/// One of the objects of a compressed segment in `testdata` that starts at offset 0.
pub fn first_tiered_object() -> PathBuf {
    let entries = |dir: &Path| std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let topics = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/tiered/aiven/bucket/prod");
    let orders = entries(&topics).find(|topic| topic.to_string_lossy().contains("tiered-orders"));
    entries(&orders.unwrap().join("0")).min().unwrap()
}

/// All that a consumer sees of a record.
#[derive(Arbitrary, Clone, Debug, PartialEq)]
pub struct OwnedRecord {
    pub offset: i64,
    pub timestamp: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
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

/// Returns the records of a batch, or its first error. The iterator must end after that error.
pub fn read(batch: &Batch<'_>) -> Result<Vec<OwnedRecord>, DecodeError> {
    let mut decompressor = Decompressor::with_limit(LIMIT);
    let mut records = batch.records(&mut decompressor)?;
    let seen = records.by_ref().map(|record| record.map(OwnedRecord::from)).collect();
    assert!(records.next().is_none());
    seen
}

/// Like [`read`], through a stream.
pub fn stream(batch: &Batch<'_>) -> Result<Vec<OwnedRecord>, DecodeError> {
    let mut decompressor = Decompressor::with_limit(LIMIT);
    let mut stream = batch.stream(&mut decompressor)?;
    let next = || stream.next_record().map(|it| it.map(OwnedRecord::from)).transpose();
    let seen = std::iter::from_fn(next).collect();
    assert!(matches!(stream.next_record(), Ok(None)));
    seen
}

/// A kind of damage that disks and operators do to a file. Positions wrap around its length.
#[derive(Arbitrary, Debug)]
pub enum Damage<'a> {
    Flip { at: u16, bit: u8 },
    Overwrite { at: u16, with: &'a [u8] },
    Zero { at: u16, length: u16 },
    Insert { at: u16, bytes: &'a [u8] },
    Remove { at: u16, length: u8 },
    Repeat { at: u16, from: u16, length: u16 },
    Truncate { at: u16 },
    Preallocate { length: u16 },
}

impl Damage<'_> {
    pub fn apply(&self, file: &mut Vec<u8>) {
        let size = file.len();
        let span = |at: u16, length: usize| {
            let start = usize::from(at) % size.max(1);
            start..size.min(start + length)
        };
        match *self {
            Self::Flip { at, bit } => {
                file[span(at, 1)].iter_mut().for_each(|it| *it ^= 1 << (bit % 8))
            }
            Self::Overwrite { at, with } => drop(file.splice(span(at, with.len()), with.to_vec())),
            Self::Zero { at, length } => file[span(at, length.into())].fill(0),
            Self::Insert { at, bytes } => drop(file.splice(span(at, 0), bytes.to_vec())),
            Self::Remove { at, length } => drop(file.drain(span(at, length.into()))),
            Self::Repeat { at, from, length } => {
                let copy = file[span(from, length.into())].to_vec();
                file.splice(span(at, 0), copy);
            }
            Self::Truncate { at } => file.truncate(span(at, 0).start),
            Self::Preallocate { length } => file.resize(size + usize::from(length), 0),
        }
    }
}
