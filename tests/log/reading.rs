//! Records, the read-committed view and lookups, against what Kafka gave.

use std::fs;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;

use kafka_records::Marker;
use kafka_records::log::{FaultKind, Partition, PartitionReader, ReadOptions, Reader};

use crate::support::*;

// Release 0.1 has these auto traits.
const _: () = {
    const fn shareable<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    shareable::<(Partition, PartitionReader, Reader, Reader<&[u8]>)>();
};

const INDEXES: [&str; 3] = ["index", "timeindex", "txnindex"];

fn assert_matches_kafka(name: &str, dir: &Path) {
    assert_eq!(records(dir, ALL), expected(name, "expected"), "{name}");
    assert_eq!(records(dir, COMMITTED), expected(name, "committed"), "{name}");
    assert_lookups(name, dir, 1);
}

fn assert_lookups(name: &str, dir: &Path, step: usize) {
    let opened = Partition::open(dir).unwrap();
    let mut reader = opened.reader(ALL);
    let lookups = lookups(&partition(&format!("{name}.lookups.tsv")));
    assert!(lookups.len() > 100);
    for (kind, query, answer) in lookups.into_iter().step_by(step) {
        if kind == "offset" {
            reader.seek_to_offset(query);
        } else {
            assert_eq!(
                opened.offset_for_timestamp(query, ALL).unwrap(),
                answer,
                "{name}: {kind} {query}"
            );
            reader.seek_to_timestamp(query);
        }
        let (found, faults) = drain(&mut reader, 1, |record| record.offset());
        assert_eq!((found.first().copied(), faults), (answer, vec![]), "{name}: {kind} {query}");
    }
}

#[test]
fn partitions_read_as_in_kafka() {
    for name in PARTITIONS {
        assert_matches_kafka(name, &partition(name));
    }
}

#[test]
fn partitions_read_the_same_without_indexes() {
    for name in PARTITIONS {
        let scratch = Scratch::of(name);
        scratch.remove(&INDEXES);
        assert_matches_kafka(name, &scratch.dir);
    }
}

#[test]
fn wrong_indexes_change_no_answer() {
    let wrecks: [fn(&mut Vec<u8>); 5] = [
        |bytes| *bytes = noise(bytes.len(), 3),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.fill(0),
        |bytes| bytes.rotate_left(4),
        |bytes| bytes.iter_mut().skip(3).step_by(8).for_each(|byte| *byte /= 2),
    ];
    for (name, wreck) in PARTITIONS.iter().flat_map(|name| wrecks.map(|wreck| (name, wreck))) {
        for extension in ["index", "timeindex"] {
            let scratch = Scratch::of(name);
            let before = contents(&scratch.dir);
            files(&scratch.dir, extension).iter().for_each(|path| edit(path, wreck));
            assert!(contents(&scratch.dir) != before, "{name}: no {extension} was changed");
            files(&scratch.dir, "txnindex").iter().for_each(|path| edit(path, wreck));
            assert_lookups(name, &scratch.dir, 7);
            assert_eq!(records(&scratch.dir, COMMITTED), expected(name, "committed"));
        }
    }
}

#[test]
fn read_committed_is_the_same_from_any_offset() {
    for name in ["orders-0", "inventory-1"] {
        let committed: Vec<i64> = expected(name, "committed").iter().map(offset_of).collect();
        let scratch = Scratch::of(name);
        // With the latest snapshot, with only an earlier one, and with none.
        loop {
            let opened = scratch.open();
            let mut reader = opened.reader(COMMITTED);
            for from in (0..opened.end_offset().unwrap()).step_by(23).chain(545..557) {
                reader.seek_to_offset(from);
                let rest = &committed[committed.partition_point(|&offset| offset < from)..];
                assert_eq!(offsets(&mut reader), rest, "{name} from {from}");
            }
            let Some(latest) = opened.producer_snapshots().last() else { break };
            fs::remove_file(latest.path()).unwrap();
        }
    }
}

#[test]
fn open_transactions_come_from_snapshots_or_the_log() {
    let scratch = Scratch::of("orders-0");
    let from_snapshot = scratch.open().open_transactions(ALL).unwrap();
    assert_eq!(from_snapshot.iter().map(|open| open.first_offset()).collect::<Vec<_>>(), [546]);
    fs::remove_file(scratch.file(557, "snapshot")).unwrap();
    assert_eq!(scratch.open().open_transactions(ALL).unwrap(), from_snapshot);
    scratch.remove(&["snapshot"]);
    assert_eq!(scratch.open().open_transactions(ALL).unwrap(), from_snapshot);
    assert_eq!(
        Partition::open(partition("inventory-1")).unwrap().open_transactions(ALL).unwrap(),
        []
    );
}

#[test]
fn the_index_proves_an_abort_whose_marker_is_corrupt() {
    let log = [
        transactional(7, 0),
        marker(7, 1, Marker::abort(0)),
        transactional(7, 2),
        marker(7, 3, Marker::commit(0)),
    ];
    let scratch = Scratch::with_segments(&[(0, &log)]);
    let entry = [&[0, 0][..], &[7_i64, 0, 1, 2].map(i64::to_be_bytes).concat()].concat();
    fs::write(scratch.file(0, "txnindex"), entry).unwrap();
    edit(&scratch.file(0, "log"), |bytes| bytes[log[0].len() + 70] ^= 1);
    let (found, faults) = drain(&mut scratch.open().reader(COMMITTED), usize::MAX, |r| r.offset());
    assert_eq!((found, kinds(&faults)), (vec![2], vec![FaultKind::Crc]));
}

#[test]
fn every_valid_case_reads_and_verifies() {
    let cases = entries(&corpus("valid"));
    assert_eq!(cases.len(), 19);
    for case in cases {
        assert_eq!(records(&case, ALL), json_lines(&case.join("expected.jsonl")), "{case:?}");
        assert_eq!(alarms(&case), [], "{case:?}");
    }
}

#[test]
fn a_renamed_or_piped_segment_reads() {
    let bytes = fs::read(file(&partition("orders-0"), 208, "log")).unwrap();
    let starts: Vec<usize> = ranges(&bytes).iter().map(|range| range.start).collect();
    let scratch = Scratch::new();
    for name in ["copy of segment.bin", "00000000000000000000.log", "00000000000000009999.log"] {
        let path = scratch.root.path().join(name);
        fs::write(&path, &bytes).unwrap();
        assert_eq!(walk(Reader::open(&path, ALL).unwrap()), (starts.clone(), vec![]), "{name}");
        assert_eq!(verify(&path), [], "{name}");
    }
    assert_eq!(salvage(&bytes), (starts, vec![]));
}

#[test]
fn unnumbered_batches_read_when_order_is_not_checked() {
    let bytes = [batch(5..8), batch(5..8)].concat();
    assert_eq!(kinds(&salvage(&bytes).1), [FaultKind::OffsetOrder]);
    assert_eq!(walk(Reader::from_stream(&bytes[..], ALL.check_order(false))).0.len(), 2);
}

#[test]
fn a_produce_payload_is_read() {
    for offset in [0, -1] {
        let mut batches = [batch(0..3), batch(0..1), batch(0..2)];
        batches.iter_mut().for_each(|batch| set_offset(batch, |_| offset));
        let (positions, faults) = salvage(&batches.concat());
        assert_eq!((positions.len(), faults), (3, vec![]));
    }
}

#[test]
fn the_log_start_offset_comes_from_the_checkpoint_above() {
    let scratch = Scratch::of("sensor-readings-2");
    assert_eq!(scratch.open().log_start_offset().unwrap(), 4_638_720);
    let checkpoint = scratch.root.path().join("log-start-offset-checkpoint");
    fs::write(checkpoint, "0\n1\nsensor-readings 2 4638911\n").unwrap();
    let opened = scratch.open();
    let start = opened.log_start_offset().unwrap();
    assert_eq!(offsets(&mut opened.reader(ALL.log_start_offset(start)))[0], 4_638_911);
    assert_eq!(opened.offset_for_timestamp(-1, ALL).unwrap(), Some(4_638_911));
    assert_eq!(alarms(&scratch.dir), []);
}

#[test]
fn a_batch_above_the_limit_is_not_damage() {
    let bytes = [batch(0..1), batch(1..40), batch(40..41)].concat();
    let options = ReadOptions::new().max_batch_size(500);
    let from_file = walk(Reader::new(std::io::Cursor::new(&bytes), options));
    assert_eq!(walk(Reader::from_stream(&bytes[..], options)), from_file);
    let (positions, faults) = from_file;
    assert_eq!((positions.len(), kinds(&faults)), (2, vec![FaultKind::Limit]));
    assert!(!faults[0].kind().is_damage() && faults[0].message().contains("max_batch_size"));
}

#[test]
fn a_seek_passes_damage_before_its_target_in_silence() {
    let mut log = batches(0..30);
    log[1][70] ^= 1;
    let scratch = Scratch::with_segments(&[(0, &log)]);
    let mut reader = scratch.open().reader(ALL);
    reader.seek_to_offset(10);
    assert_eq!(offsets(&mut reader), Vec::from_iter(10..30));
    reader.seek_to_offset(9);
    assert_eq!(lost(reader.next_batch().unwrap_err().fault()), Some(5..=9));
    assert_eq!(reader.next_batch().unwrap_err().kind(), FaultKind::Crc, "it stays until skipped");
}

#[test]
fn reading_and_verifying_change_no_file() {
    let scratch = Scratch::of("clicks-4");
    scratch.remove(&["timeindex"]);
    let before = contents(&scratch.dir);
    assert_lookups("clicks-4", &scratch.dir, 20);
    records(&scratch.dir, COMMITTED);
    verify(&scratch.dir);
    assert_eq!(contents(&scratch.dir), before);
}

#[test]
fn an_io_error_names_the_path() {
    let scratch = Scratch::with_segments(&[(0, &batches(0..5))]);
    fs::create_dir(scratch.file(5, "log")).unwrap();
    let mut reader = scratch.open().reader(ALL);
    assert!(reader.next_batch().unwrap().is_some());
    let error = reader.next_batch().unwrap_err();
    assert!(!error.is_damage() && error.io_error().is_some());
    assert_eq!(error.path(), scratch.file(5, "log"));
}

#[test]
fn a_seek_by_time_stays_on_a_batch_that_it_cannot_open() {
    let options = kafka_records::BatchOptions::new().codec(kafka_records::Codec::LZ4);
    let scratch = Scratch::with_segments(&[(0, &[build(options, 0, &[b"packed"]), batch(1..2)])]);
    let mut reader = scratch.open().reader(ReadOptions::new().max_decompressed_size(1));
    reader.seek_to_timestamp(0);
    for _ in 0..2 {
        assert_eq!(reader.next_batch().unwrap_err().kind(), FaultKind::Limit);
    }
    reader.skip_damage();
    assert_eq!(offsets(&mut reader), [1]);
}
