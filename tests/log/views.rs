//! A real broker's partition as of an earlier offset, and as objects in tiered storage.

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kafka_records::log::*;

use crate::support::*;

fn orders_dir() -> PathBuf {
    corpus("../broker/logs/orders-0")
}

fn orders() -> Partition {
    Partition::open(orders_dir()).unwrap()
}

/// The offsets that Kafka's consumer read under read committed.
fn committed() -> Vec<i64> {
    json_lines(&corpus("../broker/answers/orders-0.committed.jsonl"))
        .iter()
        .map(offset_of)
        .collect()
}

#[test]
fn as_of_any_batch_the_committed_records_end_at_the_last_stable_offset() {
    let (partition, committed) = (orders(), committed());
    let mut reader = partition.reader(ALL);
    // The producer and first offset of each transaction that has no marker yet.
    let (mut open, mut ends) = (Vec::<(i64, i64)>::new(), 0);
    while let Some(entry) = reader.next_batch().unwrap() {
        let (batch, end) = (entry.batch(), entry.batch().last_offset() + 1);
        let is_open = open.iter().any(|it| it.0 == batch.producer_id());
        if batch.is_control() {
            open.retain(|it| it.0 != batch.producer_id());
        } else if batch.is_transactional() && !is_open {
            open.push((batch.producer_id(), batch.base_offset().unwrap()));
        }

        let view = partition.as_of_offset(end);
        let stable = open.first().map_or(end, |it| it.1);
        let expected = &committed[..committed.partition_point(|&offset| offset < stable)];
        assert_eq!(offsets(&mut view.reader(COMMITTED)), expected, "as of {end}");
        let found = view.open_transactions(ALL).unwrap();
        let found: Vec<_> = found.iter().map(|it| (it.producer_id(), it.first_offset())).collect();
        assert_eq!(found, open, "as of {end}");
        ends += 1;
    }
    assert_eq!(ends, 127);
}

#[test]
fn copies_and_comparisons_cover_the_whole_files() {
    let (whole, view) = (orders(), orders().as_of_offset(200));
    let (repaired, rewritten) = (Scratch::new(), Scratch::new());
    assert!(view.repair(&repaired.dir, ALL, drop).unwrap().is_sound());
    view.rewriter(ALL).run(&rewritten.dir, drop).unwrap();
    for copy in [repaired.open(), rewritten.open()] {
        assert_eq!(offsets(&mut copy.reader(COMMITTED)), committed());
    }
    assert_eq!(view.compare(&whole, ALL, drop).verdict(), ReplicaVerdict::Same);
}

#[test]
fn parts_from_another_store_do_not_vouch_for_a_segment() {
    let path = "orders-0/00000000000000000000.log";
    let open = |bytes: &[u8]| {
        let store = MemoryStore::new();
        store.write(path, bytes).unwrap();
        Partition::open_in(Arc::new(store), "orders-0").unwrap().segments()[0].clone()
    };
    let mut bytes = std::fs::read(file(&orders_dir(), 0, "log")).unwrap();
    let intact = open(&bytes);
    bytes[5000] ^= 0x55;
    let parts = intact.parts(3000, ALL).map(Part::verify);
    assert!(!open(&bytes).verify_with_parts(parts, ALL, drop).is_sound());
}

/// The segments of a partition's directory, as if they were a bucket's objects.
#[derive(Debug)]
struct Uploaded;

impl Store for Uploaded {
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        LocalStore.list(dir)
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        LocalStore.info(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        LocalStore.open(path)
    }
}

impl RemoteStore for Uploaded {
    fn side_file(&self, segment: &Path, extension: &str) -> PathBuf {
        segment.with_extension(extension)
    }
}

fn remote(objects: &[Range<i64>], disk: Option<&Partition>) -> Result<Partition, Error> {
    let mut log = RemoteLog::new(Arc::new(Uploaded), orders_dir());
    for offsets in objects {
        let path = file(&orders_dir(), offsets.start, "log");
        log.segments.push(RemoteSegment::new(path, offsets.clone()));
    }
    Partition::remote(log, disk)
}

#[test]
fn a_hole_between_remote_segments_is_reported_and_shows_nothing_aborted() {
    let partition = remote(&[0..166, 166..322, 490..549], None).unwrap();
    let (read, faults) = drain(&mut partition.reader(COMMITTED), usize::MAX, |it| it.offset());
    let committed = committed();
    assert!(!read.is_empty() && read.iter().all(|offset| committed.contains(offset)));
    let lost = faults.iter().find_map(Fault::lost_offsets).unwrap();
    assert_eq!((lost.first(), lost.last()), (322, Some(489)));
    assert!(!partition.verify(ALL, drop).is_sound());
}

#[test]
fn remote_segments_that_overlap_or_are_unsorted_are_refused() {
    let disk = orders();
    for (objects, disk) in [
        ([166..322, 0..166], None),
        ([0..166, 0..166], None),
        ([0..200, 166..322], None),
        ([0..166, 166..322], Some(&disk)),
    ] {
        assert_eq!(remote(&objects, disk).unwrap_err().kind(), FaultKind::Refused, "{objects:?}");
    }
}
