use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::*;
use kafka_records::*;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::wire::Raw;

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

/// Returns the segments in a directory, concatenated.
pub(crate) fn log_bytes(dir: &Path) -> Vec<u8> {
    let is_log = |path: &PathBuf| path.extension().is_some_and(|it| it == "log");
    entries(dir).into_iter().filter(is_log).flat_map(|path| fs::read(path).unwrap()).collect()
}

pub(crate) fn valid(case: &str) -> Vec<u8> {
    let bytes = log_bytes(&corpus("valid").join(case));
    assert!(!bytes.is_empty(), "the case {case} has no segment");
    bytes
}

pub(crate) fn json_lines(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Returns a record in the corpus's JSON form.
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

/// Applies `read` to each record of a batch.
pub(crate) fn map_records<T>(
    batch: &Batch<'_>,
    read: impl Fn(Record<'_>) -> T,
) -> Result<Vec<T>, DecodeError> {
    batch.records(&mut Decompressor::new())?.map(|record| record.map(&read)).collect()
}

/// Applies `read` to each record of the batch at the start of `bytes`.
pub(crate) fn read<T>(bytes: &[u8], read: impl Fn(Record<'_>) -> T) -> Vec<T> {
    map_records(&Batch::parse(bytes).unwrap(), read).unwrap()
}

/// Returns the error from reading the batch at the start of `bytes`.
pub(crate) fn fault(bytes: &[u8]) -> DecodeError {
    Batch::parse(bytes).and_then(|batch| map_records(&batch, |_| ())).unwrap_err()
}

/// Returns the data records up to the first faulty batch, and how the bytes end.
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

/// Returns bytes that no codec can shrink.
pub(crate) fn noise(size: usize) -> Vec<u8> {
    (0..size.div_ceil(4) as u64)
        .flat_map(|n| crc32c::crc32c(&(n * n * n).to_le_bytes()).to_le_bytes())
        .take(size)
        .collect()
}

/// Generates runs, noise and repeats at many distances, to reach every encoding that a codec has.
pub(crate) fn mixed_bytes(max_pieces: usize) -> impl Strategy<Value = Vec<u8>> {
    let piece = (
        0..4_u8,
        any::<u16>(),
        prop_oneof![4 => 0..20_usize, 3 => 0..300_usize, 1 => 0..9000_usize],
    );
    let noise = noise(80_000);
    proptest::collection::vec(piece, 0..max_pieces).prop_map(move |pieces| {
        let mut bytes = Vec::new();
        for (kind, number, length) in pieces {
            let distance =
                1 + usize::from(number) % if kind == 1 { 20 } else { bytes.len().max(1) };
            match bytes.len().checked_sub(distance).filter(|_| kind > 0) {
                Some(start) => (start..start + length).for_each(|at| bytes.push(bytes[at])),
                None => bytes.extend(&noise[number.into()..][..length]),
            }
        }
        bytes
    })
}

/// Overwrites a few bytes, and may cut off the end.
#[derive(Clone, Debug)]
pub(crate) struct Corruption(Vec<(Index, u8)>, Option<Index>);

impl Corruption {
    pub(crate) fn any() -> impl Strategy<Value = Self> {
        let cut = proptest::option::weighted(0.1, any::<Index>());
        (proptest::collection::vec(any::<(Index, u8)>(), 0..3), cut)
            .prop_map(|(edits, cut)| Self(edits, cut))
    }

    pub(crate) fn apply(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        if !bytes.is_empty() {
            self.0.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        }
        bytes.truncate(self.1.map_or(usize::MAX, |cut| cut.index(bytes.len() + 1)));
        bytes
    }
}

/// Returns a batch that claims one record, with `body` after its header.
pub(crate) fn batch_with(codec: Codec, body: &[u8]) -> Vec<u8> {
    Raw { attributes: codec.id().into(), body: body.to_vec(), ..Raw::one() }.bytes()
}

/// Returns a configuration that generates the same cases in every run.
pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}
