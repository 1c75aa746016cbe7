//! The calls made to the store, each of which may be a network request.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use kafka_records::log::{FaultKind, FileInfo, MemoryStore, ReadAt, ReadOptions, Store};
use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
use kafka_records_tiered::Search;
use serde_json::json;

use crate::support::*;

/// The method, the path, and for a read its size.
type Request = (&'static str, PathBuf, usize);

#[derive(Clone, Debug)]
struct Counted {
    store: Arc<MemoryStore>,
    requests: Arc<Mutex<Vec<Request>>>,
    /// Reads of objects with this extension fail.
    failing: Option<&'static str>,
}

#[derive(Debug)]
struct CountedFile(Counted, PathBuf, Box<dyn ReadAt>);

impl Counted {
    fn over(fixture: &Fixture, failing: Option<&'static str>) -> Arc<Self> {
        Arc::new(Self { store: fixture.store.clone(), requests: Arc::default(), failing })
    }

    fn note(&self, method: &'static str, path: &Path, size: usize) {
        self.requests.lock().unwrap().push((method, path.into(), size));
    }

    fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

impl Store for Counted {
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        self.note("list", dir, 0);
        self.store.list(dir)
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        self.note("info", path, 0);
        self.store.info(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(CountedFile(self.clone(), path.into(), self.store.open(path)?)))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }
}

impl ReadAt for CountedFile {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        if self.0.failing.is_some_and(|it| self.1.extension() == Some(it.as_ref())) {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        self.2.read_at(position, into).inspect(|&size| self.0.note("read", &self.1, size))
    }

    fn info(&self) -> io::Result<FileInfo> {
        self.2.info()
    }
}

fn reads_of(requests: &[Request], extension: &str) -> usize {
    let is_of =
        |(method, path, _): &&Request| *method == "read" && path.extension().unwrap() == extension;
    requests.iter().filter(is_of).count()
}

#[test]
fn a_filter_keeps_other_partitions_from_being_listed() {
    for fixture in PLUGINS.map(Fixture::of) {
        let store = Counted::over(&fixture, None);
        assert_eq!(Search::new(store.clone()).topics(["orders"]).find(EVERYTHING).logs.len(), 1);
        let is_other =
            |path: &Path| path.starts_with("/bucket") && path.to_str().unwrap().contains("clicks");
        assert!(!store.take().iter().any(|(_, path, _)| is_other(path)));

        assert!(Search::new(store.clone()).partitions([1]).find(BUCKET).logs.is_empty());
        assert!(
            store.take().iter().all(|(method, path, _)| *method != "read" && !path.ends_with("0"))
        );
    }
}

#[test]
fn planning_reads_each_manifest_once_and_a_scan_each_chunk() {
    let fixture = Fixture::of("aiven");
    let (store, count) = (Counted::over(&fixture, None), fixture.objects("orders", "log").len());
    let log = Search::new(store.clone()).topics(["orders"]).find(BUCKET).logs.remove(0);
    let planning = store.take();
    let reads = ["rsm-manifest", "indexes", "log"].map(|it| reads_of(&planning, it));
    assert_eq!(reads, [count, 1, 0]);
    // Besides those: the path, four folders, and the size of each manifest.
    assert_eq!(planning.len(), 1 + 4 + 2 * count + 1);

    Scan::of(log.partition().reader(ReadOptions::new().read_committed(true))).whole();
    let fetched = store.take().into_iter().filter(|it| it.1.extension().unwrap() == "log");
    let stored = fixture.objects("orders", "log").into_iter().map(|it| fixture.read(it).len());
    assert!(fetched.map(|(_, _, size)| size).sum::<usize>() <= stored.sum());
}

#[test]
fn a_split_lists_nothing_and_opens_only_its_own_objects() {
    let fixture = Fixture::of("aiven");
    let (store, objects) = (Counted::over(&fixture, None), fixture.objects("orders", "log"));
    let offsets = start_of(&objects[3]) + 10..start_of(&objects[3]) + 20;
    for is_committed in [false, true] {
        let splits = fixture
            .log(EVERYTHING, "orders")
            .splits(offsets.clone(), 1 << 20, is_committed)
            .unwrap();
        let scan = Scan::of(splits[0].reader(store.clone(), ReadOptions::new()).unwrap());
        assert_eq!(scan.whole(), fixture.consumed("orders", offsets.clone(), is_committed));
        let requests = store.take();
        assert!(
            requests.iter().all(|(_, path, _)| path.file_stem() == objects[3].file_stem()),
            "{requests:?}"
        );
    }
}

#[test]
fn splits_are_even() {
    let fixture = Fixture::of("aiven");
    let splits = fixture.log(BUCKET, "orders").splits(ALL, 2000, false).unwrap();
    assert!(splits.len() > 5);
    assert!(splits.iter().all(|split| (1700..2200).contains(&split.size())), "{splits:?}");
}

#[test]
fn a_failing_store_is_no_damage_and_gives_no_shorter_log() {
    let fixture = Fixture::of("aiven");
    let found = Search::new(Counted::over(&fixture, Some("rsm-manifest"))).find(EVERYTHING);
    assert!(found.logs.is_empty());
    assert!(found.errors.len() == 3 && found.errors.iter().all(|it| it.kind() == FaultKind::Io));

    for log in Search::new(Counted::over(&fixture, Some("log"))).find(BUCKET).logs {
        let scan = Scan::of(log.partition().reader(ReadOptions::new()));
        assert!(scan.records.is_empty() && kinds(&scan.faults).starts_with(&[FaultKind::Io]));
    }
}

/// Writes a segment of 64 chunks, with one record at each second, in place of the first object.
fn enlarge(fixture: &Fixture) {
    const CHUNK: usize = 64 << 10;
    let objects = fixture.objects("orders", "log");
    objects[1..].iter().flat_map(|it| fixture.upload_of(it)).for_each(|it| fixture.remove(&it));
    let (mut segment, mut offsets, mut times, mut count) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while segment.len() + 5000 < 64 * CHUNK {
        let mut builder =
            BatchBuilder::new(Vec::new(), BatchOptions::new().base_offset(count.into()));
        builder
            .push(NewRecord::new(1000 * i64::from(count)).key(b"k").value(&[b'v'; 4096]))
            .unwrap();
        if count > 0 {
            offsets.extend([count, segment.len() as u32].map(u32::to_be_bytes).concat());
            times.extend(
                [&(1000 * i64::from(count)).to_be_bytes()[..], &count.to_be_bytes()].concat(),
            );
        }
        segment.extend(builder.finish().unwrap());
        count += 1;
    }
    // A skippable frame pads each chunk to one size, which the manifest can state without a list.
    let mut object = Vec::new();
    for chunk in segment.chunks(CHUNK) {
        let mut frame = Vec::with_capacity(1016);
        zstd_safe::compress(&mut frame, chunk, 1).unwrap();
        frame.extend([0x184d_2a50, 1016 - frame.len() as u32].map(u32::to_le_bytes).concat());
        frame.resize(1024, 0);
        object.extend(frame);
    }
    fixture.write(&objects[0], object);
    fixture.write(
        objects[0].with_extension("indexes"),
        [&offsets[..], &times, b"0\n1\n0 0\n"].concat(),
    );
    fixture.edit_manifest(&objects[0], |manifest| {
        let place = |position, size| json!({"position": position, "size": size});
        manifest["segmentIndexes"] = json!({
            "offset": place(0, offsets.len()),
            "timestamp": place(offsets.len(), times.len()),
            "producerSnapshot": place(0, 0),
            "leaderEpoch": place(offsets.len() + times.len(), 8),
        });
        manifest["chunkIndex"] = json!({
            "type": "fixed", "originalChunkSize": CHUNK, "originalFileSize": segment.len(),
            "transformedChunkSize": 1024, "finalTransformedChunkSize": 1024,
        });
        manifest["remoteLogSegmentMetadata"]["endOffset"] = json!(count - 1);
        manifest["remoteLogSegmentMetadata"]["maxTimestampMs"] = json!(1000 * (count - 1));
    });
}

#[test]
fn a_seek_fetches_only_the_chunks_that_it_needs() {
    let fixture = Fixture::of("aiven");
    enlarge(&fixture);
    let store = Counted::over(&fixture, None);
    let log = Search::new(store.clone()).topics(["orders"]).find(BUCKET).logs.remove(0);
    let mut reader = log.partition().reader(ReadOptions::new());
    store.take();

    reader.seek_to_offset(500);
    assert_eq!(reader.next_batch().unwrap().unwrap().batch().base_offset(), Some(500));
    let requests = store.take();
    assert!(reads_of(&requests, "log") <= 2 && requests.len() <= 4, "{requests:?}");

    reader.seek_to_timestamp(800_000);
    assert_eq!(reader.next_batch().unwrap().unwrap().batch().base_offset(), Some(800));
    assert!(matches!(store.take().len(), 1..=2));

    reader.seek_to_timestamp(i64::MAX);
    assert!(reader.next_batch().unwrap().is_none());
    assert_eq!(store.take(), []);
}
