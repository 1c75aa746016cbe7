use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::*;
use kafka_records::*;
use serde_json::{Value, json};

macro_rules! assert_matches {
    ($value:expr, $pattern:pat $(if $guard:expr)?) => {{
        let value = $value;
        assert!(matches!(value, $pattern $(if $guard)?), "{value:?}");
    }};
}
pub(crate) use assert_matches;

pub(crate) const CODECS: [Codec; 5] =
    [Codec::NONE, Codec::GZIP, Codec::SNAPPY, Codec::LZ4, Codec::ZSTD];

pub(crate) fn corpus(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/corpus").join(path)
}

pub(crate) fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// The segments in a directory, end to end.
pub(crate) fn log_bytes(dir: &Path) -> Vec<u8> {
    let is_log = |path: &PathBuf| path.extension().is_some_and(|it| it == "log");
    entries(dir).into_iter().filter(is_log).flat_map(|path| fs::read(path).unwrap()).collect()
}

pub(crate) fn valid(case: &str) -> Vec<u8> {
    log_bytes(&corpus("valid").join(case))
}

pub(crate) fn json_lines(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A record as the corpus describes it.
pub(crate) fn record_json(record: Record<'_>) -> Value {
    let text = |bytes: Option<&[u8]>| bytes.map(|bytes| BASE64_STANDARD.encode(bytes));
    let headers: Vec<_> = record
        .headers()
        .map(|header| json!({"key": header.key_str().unwrap(), "value": text(header.value())}))
        .collect();
    json!({
        "offset": record.offset(),
        "timestamp": record.timestamp(),
        "key": text(record.key()),
        "value": text(record.value()),
        "headers": headers,
    })
}

/// What `read` makes of each record of a batch.
pub(crate) fn map_records<T>(
    batch: &Batch<'_>,
    read: impl Fn(Record<'_>) -> T,
) -> Result<Vec<T>, DecodeError> {
    batch.records(&mut Decompressor::new())?.map(|record| record.map(&read)).collect()
}

/// The same, for the batch at the start of `bytes`.
pub(crate) fn read<T>(bytes: &[u8], read: impl Fn(Record<'_>) -> T) -> Vec<T> {
    map_records(&Batch::parse(bytes).unwrap(), read).unwrap()
}

/// Why the batch at the start of `bytes` cannot be read.
pub(crate) fn fault(bytes: &[u8]) -> DecodeError {
    Batch::parse(bytes).and_then(|batch| map_records(&batch, |_| ())).unwrap_err()
}

/// The data records up to the first faulty batch, and how the bytes end.
pub(crate) fn data_records(bytes: &[u8]) -> (Vec<Value>, u64, Tail) {
    let (mut records, mut batches) = (Vec::new(), Batches::new(bytes));
    for batch in batches.by_ref().flatten() {
        match map_records(&batch, record_json) {
            Ok(_) if batch.is_control() => {}
            Ok(more) => records.extend(more),
            Err(error) => return (records, error.position(), Tail::Damaged(error)),
        }
    }
    (records, batches.position(), batches.tail())
}

pub(crate) fn build(options: BatchOptions, records: &[NewRecord<'_>]) -> Vec<u8> {
    let mut builder = BatchBuilder::new(Vec::new(), options);
    records.iter().for_each(|&record| builder.push(record).unwrap());
    builder.finish().unwrap().to_vec()
}

/// Bytes that no codec can shrink.
pub(crate) fn noise(size: usize) -> Vec<u8> {
    (0..size.div_ceil(4) as u64)
        .flat_map(|n| crc32c::crc32c(&(n * n * n).to_le_bytes()).to_le_bytes())
        .take(size)
        .collect()
}
