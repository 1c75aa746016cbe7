//! The fixtures in memory, and reading them.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kafka_records::log::{Fault, FaultKind, MemoryStore, PartitionReader, ReadOptions, Store};
use kafka_records_tiered::{Log, Search, Split};
use serde_json::{Value, json};

pub(crate) const PLUGINS: [&str; 2] = ["aiven", "local"];
pub(crate) const TOPICS: [&str; 3] = ["clicks", "orders", "payments"];
pub(crate) const BUCKET: &[&str] = &["/bucket"];
pub(crate) const EVERYTHING: &[&str] = &["/broker-2", "/bucket", "/broker-3"];
pub(crate) const ALL: Range<i64> = i64::MIN..i64::MAX;

/// One folder of `testdata/tiered`, at the root of a store.
pub(crate) struct Fixture {
    pub(crate) store: Arc<MemoryStore>,
}

impl Fixture {
    pub(crate) fn of(plugin: &str) -> Self {
        let fixture = Self { store: Arc::new(MemoryStore::new()) };
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/tiered");
        fixture.load(&root.join(plugin), Path::new("/"));
        fixture
    }

    fn load(&self, from: &Path, to: &Path) {
        if from.is_file() {
            return self.write(to, fs::read(from).unwrap());
        }
        for name in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name()) {
            self.load(&from.join(&name), &to.join(&name));
        }
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> Vec<u8> {
        self.store.read(path).unwrap()
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) {
        self.store.write(path, bytes).unwrap();
    }

    pub(crate) fn remove(&self, path: &Path) {
        self.store.remove_all(path).unwrap();
    }

    pub(crate) fn entries(&self, dir: impl AsRef<Path>) -> Vec<PathBuf> {
        let names = self.store.list(dir.as_ref()).unwrap();
        let mut paths: Vec<_> = names.iter().map(|name| dir.as_ref().join(name)).collect();
        paths.sort();
        paths
    }

    /// The folder of a topic's objects.
    pub(crate) fn folder(&self, topic: &str) -> PathBuf {
        let topics = self.entries(&self.entries("/bucket")[0]);
        let folder = topics.iter().find(|path| path.to_string_lossy().contains(topic)).unwrap();
        if self.store.info(&folder.join("0")).is_ok() { folder.join("0") } else { folder.clone() }
    }

    /// A topic's objects with this extension, by offset.
    pub(crate) fn objects(&self, topic: &str, extension: &str) -> Vec<PathBuf> {
        let objects = self.entries(self.folder(topic)).into_iter();
        objects.filter(|path| path.extension().unwrap() == extension).collect()
    }

    /// The objects that were uploaded with this one.
    pub(crate) fn upload_of(&self, object: &Path) -> Vec<PathBuf> {
        let objects = self.entries(object.parent().unwrap()).into_iter();
        objects.filter(|path| path.file_stem() == object.file_stem()).collect()
    }

    pub(crate) fn edit_manifest(&self, object: &Path, edit: impl FnOnce(&mut Value)) {
        let path = object.with_extension("rsm-manifest");
        let mut manifest = serde_json::from_slice(&self.read(&path)).unwrap();
        edit(&mut manifest);
        self.write(path, manifest.to_string());
    }

    /// Moves the plain copies to where Pinterest's uploader would have put them. Of two with the
    /// same name it would have kept the later one, which here is the larger.
    pub(crate) fn pinterest() -> Self {
        let fixture = Self::of("local");
        for topic in TOPICS {
            let mut logs = fixture.objects(topic, "log");
            logs.sort_by_key(|log| fixture.read(log).len());
            let folder = format!("/bucket/tier/0110/main/{topic}-0");
            for (log, extension) in
                logs.iter().flat_map(|it| ["log", "index", "timeindex"].map(|e| (it, e)))
            {
                let bytes = fixture.read(log.with_extension(extension));
                fixture.write(format!("{folder}/{:020}.{extension}", start_of(log)), bytes);
            }
            fixture.write(format!("{folder}/offset.wm"), "0");
        }
        fixture.remove(Path::new("/bucket/kafka-tiered-storage"));
        fixture
    }

    pub(crate) fn logs(&self, paths: &[impl AsRef<Path>], topic: &str) -> Vec<Log> {
        let found = Search::new(self.store.clone()).topics([topic]).threads(3).find(paths);
        assert!(found.errors.is_empty(), "{:?}", found.errors);
        found.logs
    }

    pub(crate) fn log(&self, paths: &[impl AsRef<Path>], topic: &str) -> Log {
        let [log] = self.logs(paths, topic).try_into().unwrap();
        assert_eq!(log.name().unwrap().to_string(), format!("{topic}-0"));
        log
    }

    /// What Kafka's consumer got at these offsets.
    pub(crate) fn consumed(
        &self,
        topic: &str,
        offsets: Range<i64>,
        is_committed: bool,
    ) -> Vec<Value> {
        let suffix = if is_committed { "committed.jsonl" } else { "jsonl" };
        let text = self.read(format!("/answers/{topic}-0.{suffix}"));
        let records = serde_json::Deserializer::from_slice(&text).into_iter().map(Result::unwrap);
        records.filter(|record| offsets.contains(&offset_of(record))).collect()
    }

    /// Reads a whole log, and checks that serialized splits of several sizes return the same
    /// records.
    pub(crate) fn scan(&self, log: &Log, offsets: Range<i64>, is_committed: bool) -> Scan {
        let options = ReadOptions::new().log_start_offset(offsets.start).end_offset(offsets.end);
        let whole = Scan::of(log.partition().reader(options.read_committed(is_committed)));
        for size in [300, 2500, u64::MAX] {
            let (mut records, mut lost, mut next) = (Vec::new(), Vec::new(), offsets.start);
            for split in log.splits(offsets.clone(), size, is_committed).unwrap() {
                let split: Split = serde_json::from_str(&json!(split).to_string()).unwrap();
                assert_eq!(
                    std::mem::replace(&mut next, split.offsets().end),
                    split.offsets().start
                );
                let part = Scan::of(split.reader(self.store.clone(), ReadOptions::new()).unwrap());
                records.extend(part.records);
                lost.extend(part.faults);
            }
            assert_eq!(records, whole.records, "splits of {size} bytes");
            assert_eq!(lost.is_empty(), whole.faults.is_empty(), "{lost:?}, {:?}", whole.faults);
        }
        whole
    }
}

/// The result of a read that skips everything unreadable.
#[derive(Debug, Default)]
pub(crate) struct Scan {
    pub(crate) records: Vec<Value>,
    pub(crate) faults: Vec<Fault>,
    pub(crate) first_unstable_offset: Option<i64>,
}

impl Scan {
    pub(crate) fn of(mut reader: PartitionReader) -> Self {
        let (mut scan, mut decompressor) = (Self::default(), ReadOptions::new().decompressor());
        let text = |bytes: Option<&[u8]>| String::from_utf8(bytes.unwrap().into()).unwrap();
        loop {
            match reader.next_batch() {
                Ok(Some(entry)) if entry.batch().is_control() => {}
                Ok(Some(entry)) => {
                    for record in entry.records(&mut decompressor).unwrap().map(Result::unwrap) {
                        scan.records.push(json!({
                            "offset": record.offset(),
                            "timestamp": record.timestamp(),
                            "key": text(record.key()),
                            "value": text(record.value()),
                        }));
                    }
                }
                Ok(None) => {
                    return Self { first_unstable_offset: reader.first_unstable_offset(), ..scan };
                }
                Err(error) => {
                    scan.faults.push(error.into_fault());
                    reader.skip_unreadable();
                }
            }
        }
    }

    /// Returns the records, and asserts that the read met no fault.
    #[track_caller]
    pub(crate) fn whole(self) -> Vec<Value> {
        assert_eq!(self.faults, []);
        self.records
    }
}

pub(crate) fn offset_of(record: &Value) -> i64 {
    record["offset"].as_i64().unwrap()
}

/// The offset in the name of an object or a segment.
pub(crate) fn start_of(path: &Path) -> i64 {
    path.file_name().unwrap().to_str().unwrap()[..20].parse().unwrap()
}

pub(crate) fn kinds(faults: &[Fault]) -> Vec<FaultKind> {
    faults.iter().map(Fault::kind).collect()
}

/// Returns every fault, except notes, from verifying a log and its unread copies.
pub(crate) fn verify(log: &Log) -> Vec<Fault> {
    let mut faults = log.faults().to_vec();
    for partition in log.unread_copies().iter().chain([log.partition()]) {
        partition.verify(ReadOptions::new(), |fault| faults.push(fault));
    }
    faults.retain(|fault| !fault.kind().is_note());
    faults
}
