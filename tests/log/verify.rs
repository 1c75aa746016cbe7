//! Every fault is found, and nothing healthy raises an alarm.

use std::fs;

use kafka_records::log::{FaultKind, LogDir, Partition, Reader};
use kafka_records::{BatchOptions, Marker};

use crate::support::*;

fn offset_index(entries: &[(i32, usize)]) -> Vec<u8> {
    entries
        .iter()
        .flat_map(|&(offset, position)| [offset, position as i32])
        .flat_map(i32::to_be_bytes)
        .collect()
}

fn time_index(entries: &[(i64, i32)]) -> Vec<u8> {
    let entry =
        |&(time, offset): &(i64, i32)| [&time.to_be_bytes()[..], &offset.to_be_bytes()].concat();
    entries.iter().flat_map(entry).collect()
}

#[test]
fn the_corpus_is_sound() {
    for name in PARTITIONS {
        let notes = if name == "clicks-4" { vec![FaultKind::ZeroTail] } else { vec![] };
        assert_eq!(kinds(&verify(&partition(name))), notes, "{:?}", verify(&partition(name)));
    }
    let summary = LogDir::open(corpus("partitions")).unwrap().verify(ALL, |_| {});
    let count: usize = PARTITIONS.iter().map(|name| expected(name, "expected").len()).sum();
    assert!(summary.is_sound());
    assert_eq!((summary.segments(), summary.records()), (10, count as u64));
}

#[test]
fn missing_and_orphaned_indexes_are_notes() {
    let scratch = Scratch::of("orders-0");
    scratch.remove(&["index", "timeindex", "txnindex"]);
    fs::write(scratch.file(557, "log"), "").unwrap();
    fs::write(scratch.file(9000, "index"), noise(80, 1)).unwrap();
    let mut notes = vec![FaultKind::MissingIndex; 9];
    notes.push(FaultKind::Ignored);
    assert_eq!(kinds(&verify(&scratch.dir)), notes);
}

#[test]
fn the_index_conventions_of_every_writer_pass() {
    let log = batches(100..160);
    let size = log[0].len();
    let conventions = [
        ("first offset, up to 1.1", [(10, 2 * size), (35, 7 * size)]),
        ("last offset", [(14, 2 * size), (39, 7 * size)]),
        ("last offset of a follower's append", [(34, 2 * size), (59, 7 * size)]),
    ];
    for (convention, entries) in conventions {
        let scratch = Scratch::with_segments(&[(100, &log)]);
        fs::write(scratch.file(100, "index"), offset_index(&entries)).unwrap();
        // The second entry is within its batch, as from leaders up to 3.7.
        let times = [(time_of(114), 14), (time_of(139), 37)];
        fs::write(scratch.file(100, "timeindex"), time_index(&times)).unwrap();
        assert_eq!(verify(&scratch.dir), [], "{convention}");
        let mut reader = scratch.open().reader(ALL);
        for target in 100..160 {
            reader.seek_to_offset(target);
            assert_eq!(offsets(&mut reader)[0], target, "{convention}");
        }
    }
}

#[test]
fn stale_entries_are_a_note_only_while_the_index_is_open() {
    let log = batches(0..30);
    let size = log[0].len();
    let scratch = Scratch::with_segments(&[(0, &log)]);
    fs::write(scratch.file(0, "timeindex"), "").unwrap();
    let mut index = offset_index(&[(14, 2 * size), (22, 4 * size + 9), (70, 9 * size)]);
    fs::write(scratch.file(0, "index"), &index).unwrap();
    assert_eq!(kinds(&verify(&scratch.dir)), [FaultKind::OffsetIndex; 2]);
    index.resize(800, 0);
    fs::write(scratch.file(0, "index"), &index).unwrap();
    assert_eq!(kinds(&verify(&scratch.dir)), [FaultKind::StaleIndex]);
}

#[test]
fn a_wrong_entry_is_reported_at_its_position() {
    let cases = [
        ("index", 8, FaultKind::OffsetIndex, &[0, 2, 4, 6, 7][..]),
        ("timeindex", 12, FaultKind::TimeIndex, &[0, 3, 7, 8, 10]),
        ("txnindex", 34, FaultKind::TransactionIndex, &[0, 9, 10, 18, 26]),
    ];
    for (extension, size, kind, fields) in cases {
        for (entry, field) in [0, 1, 3].into_iter().flat_map(|e| fields.iter().map(move |f| (e, f)))
        {
            let scratch = Scratch::of("orders-0");
            let path = scratch.file(208, extension);
            edit(&path, |bytes| bytes[entry * size + field] ^= 0x11);
            let faults = verify(&scratch.dir);
            let context = format!("{extension}, entry {entry}, byte {field}: {faults:#?}");
            assert!(faults.iter().all(|f| (f.kind(), f.path()) == (kind, &path)), "{context}");
            assert!(
                faults.iter().any(|f| f.position() == Some((entry * size) as u64)),
                "{context}"
            );
            assert!(faults.len() <= 2, "{context}");
        }
        let scratch = Scratch::of("orders-0");
        edit(&scratch.file(208, extension), |bytes| bytes.truncate(bytes.len() - 1));
        assert_eq!(kinds(&alarms(&scratch.dir)), [kind]);
    }
}

#[test]
fn a_wrong_entry_among_right_ones_is_damage_in_an_open_index_too() {
    let scratch = Scratch::of("clicks-4");
    edit(&scratch.file(215, "index"), |bytes| bytes[15] ^= 1);
    assert_eq!(kinds(&alarms(&scratch.dir)), [FaultKind::OffsetIndex]);
}

#[test]
fn an_index_of_noise_is_summed_up() {
    let scratch = Scratch::of("orders-0");
    fs::write(scratch.file(0, "index"), noise(80_000, 9)).unwrap();
    assert_eq!(kinds(&verify(&scratch.dir)), [FaultKind::OffsetIndex; 21]);
}

#[test]
fn an_abort_that_the_index_leaves_out_is_damage() {
    let scratch = Scratch::of("orders-0");
    edit(&scratch.file(0, "txnindex"), |bytes| drop(bytes.drain(34..68)));
    assert_eq!(kinds(&verify(&scratch.dir)), [FaultKind::TransactionIndex]);
}

#[test]
fn the_indexes_reveal_a_segment_cut_between_batches() {
    let scratch = Scratch::of("sensor-readings-2");
    edit(&scratch.file(4_638_720, "log"), |bytes| bytes.truncate(ranges(bytes)[5].end));
    assert_eq!(kinds(&verify(&scratch.dir)), [FaultKind::MissingRecords]);
}

#[test]
fn faults_in_every_file_are_reported_together() {
    let scratch = Scratch::of("orders-0");
    for base in [0, 433] {
        edit(&scratch.file(base, "log"), |bytes| bytes[5000] ^= 1);
    }
    edit(&scratch.file(208, "log"), |bytes| bytes.truncate(ranges(bytes)[9].end - 5));
    edit(&scratch.file(433, "snapshot"), |bytes| bytes[50] ^= 1);
    fs::write(scratch.dir.join("leader-epoch-checkpoint"), "0\n2\n0 0\n").unwrap();
    fs::write(scratch.dir.join("partition.metadata"), "version: 0\ntopic_id: x").unwrap();
    let faults = verify(&scratch.dir);
    use FaultKind::{Checkpoint, Crc, Snapshot, TornTail};
    assert_eq!(
        kinds(&faults),
        [Crc, TornTail, Crc, Snapshot, Checkpoint, Checkpoint],
        "{faults:#?}"
    );
    assert_eq!(*lost(&faults[1]).unwrap().end(), 432);
}

#[test]
fn offsets_too_far_from_the_base_read_but_are_not_indexable() {
    let far = 1 << 31;
    let scratch = Scratch::with_segments(&[(0, &[batch(0..2), batch(far..far + 2)])]);
    fs::write(scratch.file(0, "index"), offset_index(&[(i32::MIN + 1, batch(0..2).len())]))
        .unwrap();
    assert_eq!(kinds(&verify(&scratch.dir)), [FaultKind::NotIndexable]);
    let mut reader = scratch.open().reader(ALL);
    reader.seek_to_offset(1);
    assert_eq!(offsets(&mut reader), [1, far, far + 1]);

    let out = scratch.root.path().join("split-0");
    scratch.open().repair(&out, ALL, |fault| panic!("{fault}")).unwrap();
    assert_eq!((files(&out, "log").len(), verify(&out)), (2, vec![]));
}

#[test]
fn overlapping_segments_are_reported_and_read_once() {
    let scratch = Scratch::with_segments(&[(0, &batches(0..20)), (10, &batches(10..30))]);
    assert_eq!(kinds(&alarms(&scratch.dir)), [FaultKind::SegmentRange]);
    let (found, faults) = drain(&mut scratch.open().reader(ALL), usize::MAX, |r| r.offset());
    assert_eq!((found, kinds(&faults)), (Vec::from_iter(0..30), vec![FaultKind::SegmentRange]));
}

#[test]
fn gaps_and_markers_without_data_are_healthy() {
    let log = [batch(7..9), marker(3, 20, Marker::abort(0)), batch(500..501), batch(502..510)];
    assert_eq!(alarms(&Scratch::with_segments(&[(0, &log), (900, &[batch(950..951)])]).dir), []);
}

#[test]
fn a_falling_leader_epoch_is_a_note() {
    let in_epoch =
        |epoch, offset| build(BatchOptions::new().partition_leader_epoch(epoch), offset, &[b""]);
    let bytes = [in_epoch(4, 0), in_epoch(900, 1), in_epoch(4, 2)].concat();
    let mut faults = Vec::new();
    assert!(Reader::from_stream(&bytes[..], ALL).verify(|fault| faults.push(fault)).is_sound());
    assert_eq!(kinds(&faults), [FaultKind::LeaderEpoch]);
}

#[test]
fn a_limit_is_an_obstacle_and_not_damage() {
    let partition = Partition::open(corpus("valid/java-v2-gzip")).unwrap();
    let summary = partition.verify(ALL.max_decompressed_size(20_000), |_| {});
    assert!(summary.obstacles() > 0 && summary.damage() == 0 && !summary.is_sound());
}

#[test]
fn a_log_directory_checks_its_own_files() {
    let scratch = Scratch::of("orders-0");
    let root = scratch.root.path();
    fs::write(root.join("recovery-point-offset-checkpoint"), "0\n1\norders 0 600\n").unwrap();
    fs::write(root.join("cleaner-offset-checkpoint"), "0\n1\norders zero 5\n").unwrap();
    let mut faults = Vec::new();
    LogDir::open(root).unwrap().verify(ALL, |fault| faults.push(fault));
    assert_eq!(kinds(&faults), [FaultKind::Checkpoint, FaultKind::BehindCheckpoint]);
}

#[test]
fn text_that_a_broker_refuses_gets_a_note() {
    let scratch = Scratch::of("orders-0");
    edit(&scratch.dir.join("leader-epoch-checkpoint"), |bytes| bytes.insert(2, b'\n'));
    edit(&scratch.dir.join("partition.metadata"), |bytes| bytes.insert(0, b'\n'));
    let faults = verify(&scratch.dir);
    assert_eq!(kinds(&faults), [FaultKind::UntidyText; 2]);
    assert!(faults[0].to_string().contains("line 2") && faults[1].to_string().contains("line 1"));
    assert!(alarms(&scratch.dir).is_empty());

    edit(&scratch.dir.join("leader-epoch-checkpoint"), |bytes| bytes[1..3].fill(b'\r'));
    assert_eq!(kinds(&verify(&scratch.dir)), [FaultKind::UntidyText; 2]);
}

#[test]
fn a_metadata_log_needs_a_whole_snapshot_of_what_came_before() {
    let scratch = Scratch::with_segments(&[(20, &[batch(20..22)])]);
    let dir = scratch.dir.with_file_name("__cluster_metadata-0");
    fs::rename(&scratch.dir, &dir).unwrap();
    assert_eq!(kinds(&alarms(&dir)), [FaultKind::Snapshot]);

    let footless = dir.join("00000000000000000020-0000000001.checkpoint");
    fs::write(&footless, batch(0..2)).unwrap();
    for path in [&dir, &footless] {
        let faults = alarms(path);
        assert!(matches!(&faults[..], [it] if it.to_string().contains("footer")), "{faults:?}");
    }
}
