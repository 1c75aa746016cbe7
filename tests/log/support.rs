//! The corpus, scratch copies of it, and builders for test batches.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Read, Write};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use kafka_records::log::{Fault, FaultKind, Partition, PartitionReader, ReadOptions, Reader};
use kafka_records::{
    Batch, BatchBuilder, BatchOptions, Batches, Decompressor, Marker, NewRecord, Record,
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const PARTITIONS: [&str; 4] =
    ["orders-0", "sensor-readings-2", "inventory-1", "clicks-4"];
pub(crate) const ALL: ReadOptions = ReadOptions::new();
pub(crate) const COMMITTED: ReadOptions = ReadOptions::new().read_committed(true);

pub(crate) fn corpus(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/corpus").join(path)
}

pub(crate) fn partition(name: &str) -> PathBuf {
    corpus("partitions").join(name)
}

/// The entries of a directory, sorted.
pub(crate) fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub(crate) fn files(dir: &Path, extension: &str) -> Vec<PathBuf> {
    entries(dir).into_iter().filter(|path| path.extension() == Some(extension.as_ref())).collect()
}

pub(crate) fn file(dir: &Path, base_offset: i64, extension: &str) -> PathBuf {
    dir.join(format!("{base_offset:020}.{extension}"))
}

pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// Every file of a directory by name.
pub(crate) fn contents(dir: &Path) -> BTreeMap<String, Vec<u8>> {
    entries(dir).iter().map(|path| (name_of(path).into(), fs::read(path).unwrap())).collect()
}

pub(crate) fn copy_dir(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in entries(from) {
        if path.is_dir() {
            copy_dir(&path, &to.join(name_of(&path)));
        } else {
            fs::write(to.join(name_of(&path)), fs::read(&path).unwrap()).unwrap();
        }
    }
}

/// A log directory with one partition, removed when dropped.
pub(crate) struct Scratch {
    pub(crate) root: TempDir,
    pub(crate) dir: PathBuf,
}

impl Scratch {
    /// The partition's directory does not exist yet.
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        Self { dir: root.path().join("topic-0"), root }
    }

    pub(crate) fn of(name: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().join(name);
        copy_dir(&partition(name), &dir);
        Self { root, dir }
    }

    pub(crate) fn with_segments(segments: &[(i64, &[Vec<u8>])]) -> Self {
        let scratch = Self::new();
        fs::create_dir(&scratch.dir).unwrap();
        for (base_offset, batches) in segments {
            fs::write(scratch.file(*base_offset, "log"), batches.concat()).unwrap();
        }
        scratch
    }

    pub(crate) fn file(&self, base_offset: i64, extension: &str) -> PathBuf {
        file(&self.dir, base_offset, extension)
    }

    pub(crate) fn remove(&self, extensions: &[&str]) {
        let paths: Vec<_> = extensions.iter().flat_map(|it| files(&self.dir, it)).collect();
        assert!(!paths.is_empty(), "no file has any of the extensions {extensions:?}");
        for path in paths {
            fs::remove_file(path).unwrap();
        }
    }

    pub(crate) fn open(&self) -> Partition {
        Partition::open(&self.dir).unwrap()
    }
}

pub(crate) fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    // Some file systems flush a file that is emptied and written again.
    let mut file = fs::File::options().write(true).open(path).unwrap();
    file.write_all(&bytes).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
    // A fresh file looks live, and a torn end of one is given time to be completed.
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
}

/// The entries of a snapshot, sorted, as Kafka writes them in the order of a hash map.
pub(crate) fn producers(snapshot: &Path) -> Vec<Vec<u8>> {
    let mut entries: Vec<_> = fs::read(snapshot).unwrap()[10..].chunks(46).map(Vec::from).collect();
    entries.sort();
    entries
}

pub(crate) fn json_lines(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// What Kafka read from a partition of the corpus; `view` is `expected` or `committed`.
pub(crate) fn expected(name: &str, view: &str) -> Vec<Value> {
    json_lines(&partition(&format!("{name}.{view}.jsonl")))
}

/// The kind, query and answer of each of Kafka's lookups.
pub(crate) fn lookups(path: &Path) -> Vec<(String, i64, Option<i64>)> {
    let parse = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        (fields[0].into(), fields[1].parse().unwrap(), fields[2].parse().ok())
    };
    fs::read_to_string(path).unwrap().lines().skip(1).map(parse).collect()
}

pub(crate) fn offset_of(record: &Value) -> i64 {
    record["offset"].as_i64().unwrap()
}

pub(crate) fn to_json(record: Record<'_>) -> Value {
    let text = |bytes: Option<&[u8]>| bytes.map(|bytes| BASE64_STANDARD.encode(bytes));
    let headers: Vec<_> = record
        .headers()
        .map(|h| json!({"key": String::from_utf8_lossy(h.key()), "value": text(h.value())}))
        .collect();
    json!({
        "offset": record.offset(),
        "timestamp": record.timestamp(),
        "key": text(record.key()),
        "value": text(record.value()),
        "headers": headers,
    })
}

/// Reads data records until there are `limit` or the log ends, skipping damage.
pub(crate) fn drain<T>(
    reader: &mut PartitionReader,
    limit: usize,
    convert: fn(Record<'_>) -> T,
) -> (Vec<T>, Vec<Fault>) {
    let (mut records, mut faults, mut decompressor) = (Vec::new(), Vec::new(), Decompressor::new());
    while records.len() < limit {
        match reader.next_batch() {
            Ok(None) => break,
            Ok(Some(entry)) if entry.batch().is_control() => {}
            Ok(Some(entry)) => {
                records
                    .extend(entry.records(&mut decompressor).unwrap().map(|r| convert(r.unwrap())));
            }
            Err(error) => {
                assert!(error.is_damage(), "{error}");
                faults.push(error.into_fault());
                reader.skip_damage();
            }
        }
    }
    (records, faults)
}

pub(crate) fn records(dir: &Path, options: ReadOptions) -> Vec<Value> {
    let mut reader = Partition::open(dir).unwrap().reader(options);
    let (records, faults) = drain(&mut reader, usize::MAX, to_json);
    assert_eq!(faults, []);
    records
}

/// The offsets of the remaining data records, which must come without a fault.
pub(crate) fn offsets(reader: &mut PartitionReader) -> Vec<i64> {
    let (offsets, faults) = drain(reader, usize::MAX, |record| record.offset());
    assert_eq!(faults, []);
    offsets
}

pub(crate) fn verify(dir: &Path) -> Vec<Fault> {
    let mut faults = Vec::new();
    Partition::open(dir).unwrap().verify(ALL, |fault| faults.push(fault));
    faults
}

/// The faults that are more than notes.
pub(crate) fn alarms(dir: &Path) -> Vec<Fault> {
    verify(dir).into_iter().filter(|fault| !fault.kind().is_note()).collect()
}

pub(crate) fn kinds(faults: &[Fault]) -> Vec<FaultKind> {
    faults.iter().map(Fault::kind).collect()
}

pub(crate) fn lost(fault: &Fault) -> Option<RangeInclusive<i64>> {
    fault.lost_offsets().map(|lost| lost.first()..=lost.last().unwrap_or(i64::MAX))
}

/// The byte range of each batch in sound bytes.
pub(crate) fn ranges(bytes: &[u8]) -> Vec<Range<usize>> {
    let range =
        |batch: Batch<'_>| batch.position() as usize..batch.position() as usize + batch.size();
    Batches::new(bytes).map_while(Result::ok).map(range).collect()
}

/// The positions of the batches that a reader finds, and its faults.
pub(crate) fn walk(mut reader: Reader<impl Read>) -> (Vec<usize>, Vec<Fault>) {
    let (mut positions, mut faults) = (Vec::new(), Vec::new());
    loop {
        match reader.next_batch() {
            Ok(Some(entry)) => positions.push(entry.position() as usize),
            Ok(None) => return (positions, faults),
            Err(error) => {
                assert_ne!(error.kind(), FaultKind::Io, "{error}");
                faults.push(error.into_fault());
                reader.skip_damage();
            }
        }
    }
}

/// Walks `bytes` as a file and as a pipe, which must agree.
pub(crate) fn salvage(bytes: &[u8]) -> (Vec<usize>, Vec<Fault>) {
    let from_file = walk(Reader::new(Cursor::new(bytes), ALL));
    assert_eq!(walk(Reader::from_stream(bytes, ALL)), from_file);
    from_file
}

pub(crate) fn build(options: BatchOptions, base_offset: i64, values: &[&[u8]]) -> Vec<u8> {
    let mut builder = BatchBuilder::new(Vec::new(), options.base_offset(base_offset));
    for (offset, value) in (base_offset..).zip(values) {
        builder.push(NewRecord::new(time_of(offset)).value(value)).unwrap();
    }
    builder.finish().unwrap().to_vec()
}

/// The timestamp of the record that `build` puts at this offset.
pub(crate) fn time_of(offset: i64) -> i64 {
    1_700_000_000_000 + offset
}

/// A batch of these offsets.
pub(crate) fn batch(offsets: Range<i64>) -> Vec<u8> {
    build(
        BatchOptions::new(),
        offsets.start,
        &vec![&b"a value of no importance"[..]; offsets.count()],
    )
}

/// Batches of five records that cover `offsets`.
pub(crate) fn batches(offsets: Range<i64>) -> Vec<Vec<u8>> {
    offsets.step_by(5).map(|first| batch(first..first + 5)).collect()
}

pub(crate) fn transactional(producer: i64, offset: i64) -> Vec<u8> {
    build(BatchOptions::new().producer(producer, 0, 0).transactional(true), offset, &[b"pending"])
}

pub(crate) fn marker(producer: i64, offset: i64, marker: Marker) -> Vec<u8> {
    let options = BatchOptions::new().producer(producer, 0, -1).transactional(true).control(true);
    let mut builder = BatchBuilder::new(Vec::new(), options.base_offset(offset));
    builder.push_marker(time_of(offset), marker).unwrap();
    builder.finish().unwrap().to_vec()
}

pub(crate) fn set_offset(batch: &mut [u8], change: impl FnOnce(i64) -> i64) {
    let field = batch.first_chunk_mut().unwrap();
    *field = change(i64::from_be_bytes(*field)).to_be_bytes();
}

pub(crate) fn set_length(batch: &mut [u8], change: impl FnOnce(i32) -> i32) {
    let field = batch[8..].first_chunk_mut().unwrap();
    *field = change(i32::from_be_bytes(*field)).to_be_bytes();
}

/// Reproducible bytes with no pattern.
pub(crate) fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut state = seed;
    let mut next = || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 56) as u8
    };
    (0..len).map(|_| next()).collect()
}

/// Ways to corrupt a batch. Each is given the batch's bytes, and the size of the one after it.
pub(crate) type Wreck = (&'static str, fn(&mut [u8], i32));

pub(crate) const WRECKS: [Wreck; 16] = [
    ("last byte", |batch, _| *batch.last_mut().unwrap() ^= 0x10),
    ("middle byte", |batch, _| batch[batch.len() / 2 + 4] ^= 0x81),
    ("checksum", |batch, _| batch[if batch[16] == 2 { 18 } else { 13 }] ^= 1),
    ("length + 1", |batch, _| set_length(batch, |length| length + 1)),
    ("length - 1", |batch, _| set_length(batch, |length| length - 1)),
    ("length takes in the next", |batch, next| set_length(batch, |length| length + next)),
    ("length huge", |batch, _| batch[8] ^= 0x40),
    ("length past the end", |batch, _| batch[9] ^= 0x20),
    ("length negative", |batch, _| set_length(batch, |_| -1)),
    ("length zero", |batch, _| set_length(batch, |_| 0)),
    ("magic 7", |batch, _| batch[16] = 7),
    ("another magic", |batch, _| batch[16] = (batch[16] + 2) % 3),
    ("offset negative", |batch, _| batch[0] ^= 0x80),
    ("header of zeros", |batch, _| batch.iter_mut().take(61).for_each(|byte| *byte = 0)),
    ("header of ones", |batch, _| batch.iter_mut().take(61).for_each(|byte| *byte = 0xff)),
    ("all noise", |batch, _| batch.copy_from_slice(&noise(batch.len(), 7))),
];
