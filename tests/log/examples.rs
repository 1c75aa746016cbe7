//! The examples do what they say.

use std::fs;
use std::ops::Range;
use std::path::Path;

use kafka_records::index::OffsetIndex;
use kafka_records::log::{Error, Partition, PartitionWriter, WriteOptions};

use crate::support::*;

#[path = "../../examples/backup.rs"]
#[expect(dead_code, reason = "its `main` only parses arguments")]
mod backup;
#[path = "../../examples/ranged_read.rs"]
#[expect(dead_code, reason = "its `main` only parses arguments")]
mod ranged_read;

fn back_up(partition: &Path, since: i64, out: &Path) -> Result<(), Box<dyn std::error::Error>> {
    backup::backup(partition, since, out, usize::MAX, |_| {})
}

#[test]
fn the_backup_serves_what_the_original_does_from_its_time_on() {
    for name in PARTITIONS {
        let original = Partition::open(partition(name)).unwrap();
        let halfway = expected(name, "expected")[100]["timestamp"].as_i64().unwrap();
        for since in [0, halfway, i64::MAX] {
            let (all, out) = (expected(name, "expected"), Scratch::new());
            let first = all.iter().find(|record| record["timestamp"].as_i64() >= Some(since));
            back_up(original.path(), since, &out.dir).unwrap();
            for (view, options) in [("expected", ALL), ("committed", COMMITTED)] {
                let mut wanted = expected(name, view);
                wanted.retain(|it| first.is_some_and(|first| offset_of(it) >= offset_of(first)));
                assert_eq!(records(&out.dir, options), wanted, "{name} {since} {view}");
            }
            let copy = out.open();
            assert_eq!(copy.end_offset().unwrap(), original.end_offset().unwrap());
            assert_eq!(copy.metadata().unwrap(), original.metadata().unwrap());
            assert_eq!(verify(&out.dir), []);
        }
    }
}

#[test]
fn the_backup_brings_no_deleted_record_back() {
    let (scratch, out) = (Scratch::of("sensor-readings-2"), Scratch::new());
    let checkpoint = scratch.root.path().join("log-start-offset-checkpoint");
    fs::write(checkpoint, "0\n1\nsensor-readings 2 4638911\n").unwrap();
    back_up(&scratch.dir, 0, &out.dir).unwrap();
    let mut wanted = expected("sensor-readings-2", "expected");
    wanted.retain(|record| offset_of(record) >= 4_638_911);
    assert_eq!(records(&out.dir, ALL), wanted);
    assert_eq!(out.open().log_start_offset().unwrap(), 4_638_911);
}

#[test]
fn the_backup_of_a_damaged_partition_fails_and_leaves_nothing() {
    let (scratch, out) = (Scratch::of("clicks-4"), Scratch::new());
    edit(&scratch.file(215, "log"), |bytes| bytes[3000] ^= 1);
    let error = back_up(&scratch.dir, 0, &out.dir).unwrap_err();
    assert!(error.downcast_ref::<Error>().unwrap().is_damage());
    assert!(entries(out.root.path()).is_empty());
}

#[test]
fn the_backup_appends_new_batches_and_stops_at_a_diverged_log() {
    let (scratch, out) = (Scratch::of("orders-0"), Scratch::new());
    let writer = || PartitionWriter::open(&scratch.dir, WriteOptions::new()).unwrap();
    writer().truncate(100).unwrap();
    back_up(&scratch.dir, 0, &out.dir).unwrap();

    let trimmed = Scratch::of("orders-0");
    let mut retention = PartitionWriter::open(&trimmed.dir, WriteOptions::new()).unwrap();
    retention.delete_segments_before(208).unwrap();
    let error = back_up(&trimmed.dir, 0, &out.dir).unwrap_err().to_string();
    assert!(error.contains("was deleted before it was copied"), "{error}");

    back_up(&partition("orders-0"), 0, &out.dir).unwrap();
    assert_eq!(records(&out.dir, COMMITTED), expected("orders-0", "committed"));

    let before = contents(&out.dir);
    for end in [300, 600] {
        let mut diverging = writer();
        diverging.push(kafka_records::NewRecord::new(0).offset(end)).unwrap();
        diverging.finish().unwrap();
        let error = back_up(&scratch.dir, 0, &out.dir).unwrap_err().to_string();
        assert!(error.contains("no longer the log that was copied"), "{error}");
    }
    assert!(contents(&out.dir) == before);
}

#[test]
fn the_ranged_read_fetches_little_and_survives_a_wrong_index() {
    let path = file(&partition("orders-0"), 208, "log");
    let (log, index) = (fs::read(&path).unwrap(), fs::read(path.with_extension("index")).unwrap());
    let mut wanted = expected("orders-0", "expected");
    wanted.retain(|record| (380..=400).contains(&offset_of(record)));

    for (base_offset, most_fetched) in [(208, log.len() / 3), (180, log.len() + 2048)] {
        let (mut fetched, mut found) = (0, Vec::new());
        let fetch = |range: Range<u64>, into: &mut Vec<u8>| {
            let bytes = &log[range.start as usize..log.len().min(range.end as usize)];
            into.extend(bytes);
            fetched += bytes.len();
            Ok(bytes.len())
        };
        let index = OffsetIndex::new(base_offset, &index);
        ranged_read::read_offsets(&index, 380..=400, fetch, |record| found.push(to_json(record)))
            .unwrap();
        assert_eq!(found, wanted);
        assert!(fetched <= most_fetched, "{fetched} bytes");
    }
}
