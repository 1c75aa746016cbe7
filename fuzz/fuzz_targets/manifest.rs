//! Input: any bytes, as the manifest of a real object from Aiven's plugin. Checks that every read
//! and every split terminates, returns rising offsets, and reports no I/O error.

#![no_main]

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use kafka_records::log::{FaultKind, MemoryStore, PartitionReader, ReadOptions};
use kafka_records_fuzz::first_tiered_object;
use kafka_records_tiered::Search;
use libfuzzer_sys::fuzz_target;

/// The name and bytes of the segment and of its indexes.
static OBJECTS: LazyLock<[(PathBuf, Vec<u8>); 2]> = LazyLock::new(|| {
    ["log", "indexes"].map(|extension| {
        let path = first_tiered_object().with_extension(extension);
        (Path::new("/0").join(path.file_name().unwrap()), std::fs::read(path).unwrap())
    })
});

fn read(mut reader: PartitionReader) {
    let mut last = -1;
    loop {
        match reader.next_batch() {
            Ok(Some(entry)) => {
                assert!(std::mem::replace(&mut last, entry.batch().last_offset()) < last);
            }
            Ok(None) => return,
            Err(error) => {
                assert_ne!(error.kind(), FaultKind::Io, "{error}");
                reader.skip_damage();
            }
        }
    }
}

fuzz_target!(|manifest: &[u8]| {
    let store = Arc::new(MemoryStore::new());
    OBJECTS.iter().for_each(|(path, bytes)| store.write(path, &bytes[..]).unwrap());
    store.write(OBJECTS[0].0.with_extension("rsm-manifest"), manifest).unwrap();
    let found = Search::new(store.clone()).find(["/0"]);
    let [log] = &found.logs[..] else { panic!("{:?}", found.errors) };
    log.partition().verify(ReadOptions::new(), drop);
    for split in log.splits(i64::MIN..i64::MAX, 1 << 30, true).unwrap() {
        read(split.reader(store.clone(), ReadOptions::new()).unwrap());
    }
});
