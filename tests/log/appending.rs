//! A writer on an existing partition. The simulation tests cover crashes.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use kafka_records::log::{
    CheckpointKind, Error, FaultKind, LogDir, MemoryStore, Partition, PartitionMetadata,
    PartitionWriter, WriteOptions,
};
use kafka_records::{Batch, Marker, NewRecord};

use crate::support::*;

fn open(dir: &Path) -> Result<PartitionWriter, Error> {
    PartitionWriter::open(dir, WriteOptions::new())
}

fn append(writer: &mut PartitionWriter, bytes: &[u8]) {
    writer.append(&Batch::parse(bytes).unwrap()).unwrap();
}

/// A partition of offsets 0 to 19, whose writer flushed and did not finish.
fn abandoned() -> Scratch {
    let scratch = Scratch::new();
    let mut writer = PartitionWriter::create(&scratch.dir, WriteOptions::new()).unwrap();
    batches(0..20).iter().for_each(|batch| append(&mut writer, batch));
    assert_eq!(writer.flush().unwrap(), 20);
    drop(writer);
    scratch.remove(&["snapshot"]);
    scratch
}

fn write_checkpoint(scratch: &Scratch, kind: CheckpointKind, lines: &[&str]) {
    let text = format!("0\n{}\n{}\n", lines.len(), lines.join("\n"));
    fs::write(scratch.root.path().join(kind.file_name()), text).unwrap();
}

#[track_caller]
fn assert_reported(scratch: &Scratch, kind: FaultKind) {
    let before = contents(&scratch.dir);
    assert_eq!(open(&scratch.dir).unwrap_err().kind(), kind);
    assert!(contents(&scratch.dir) == before);
}

#[test]
fn truncating_and_appending_again_restores_kafkas_records() {
    for name in PARTITIONS {
        let original = Partition::open(partition(name)).unwrap();
        let (start, end) = (original.log_start_offset().unwrap(), original.end_offset().unwrap());
        for offset in [start, start + (end - start) / 3, end - 1] {
            let scratch = Scratch::of(name);
            let mut writer = open(&scratch.dir).unwrap();
            assert_eq!(writer.next_offset(), end);
            let next = writer.truncate(offset).unwrap();
            writer.finish().unwrap();
            assert_eq!(
                (scratch.open().end_offset().unwrap(), alarms(&scratch.dir)),
                (next, vec![])
            );

            let mut writer = open(&scratch.dir).unwrap();
            let mut reader = original.reader(ALL.log_start_offset(next));
            while let Some(entry) = reader.next_batch().unwrap() {
                writer.append(&entry.batch()).unwrap();
            }
            writer.finish().unwrap();
            assert_eq!(records(&scratch.dir, ALL), expected(name, "expected"), "{name} {offset}");
            assert_eq!(records(&scratch.dir, COMMITTED), expected(name, "committed"));
            assert_eq!(alarms(&scratch.dir), []);
        }
    }
}

#[test]
fn opening_without_writing_keeps_kafkas_files() {
    for name in ["orders-0", "sensor-readings-2"] {
        let (scratch, mut kafka) = (Scratch::of(name), contents(&partition(name)));
        drop(open(&scratch.dir).unwrap());
        assert!(contents(&scratch.dir) == kafka);

        open(&scratch.dir).unwrap().finish().unwrap();
        let mut ours = contents(&scratch.dir);
        for files in [&mut kafka, &mut ours] {
            files.retain(|file, _| !file.ends_with(".snapshot"));
        }
        assert!(ours == kafka, "{name}");
    }
}

#[test]
fn bare_segments_get_the_side_files_that_kafka_wrote() {
    let scratch = Scratch::of("orders-0");
    scratch.remove(&["index", "timeindex", "txnindex", "snapshot"]);
    fs::remove_file(scratch.dir.join("leader-epoch-checkpoint")).unwrap();
    let options = WriteOptions::new().index_interval(1024);
    PartitionWriter::open(&scratch.dir, options).unwrap().finish().unwrap();
    let ours = contents(&scratch.dir);
    for (file, bytes) in contents(&partition("orders-0")) {
        assert!(file.ends_with(".snapshot") || ours[&file] == bytes, "{file}");
    }
    let kafka = file(&partition("orders-0"), 433, "snapshot");
    assert_eq!(producers(&scratch.file(433, "snapshot")), producers(&kafka));
}

#[test]
fn a_damaged_index_of_the_last_segment_is_rebuilt() {
    type Harm = fn(&mut Vec<u8>);
    let harms: [Harm; 3] = [|it| it.extend([0; 240]), |it| it.fill(0x7f), |it| _ = it.pop()];
    for (extension, harm) in
        ["index", "timeindex", "txnindex"].into_iter().flat_map(|it| harms.map(|harm| (it, harm)))
    {
        let scratch = Scratch::of("orders-0");
        let kafka = fs::read(scratch.file(433, extension)).unwrap();
        edit(&scratch.file(433, extension), harm);
        let options = WriteOptions::new().index_interval(1024);
        PartitionWriter::open(&scratch.dir, options).unwrap().finish().unwrap();
        assert_eq!(fs::read(scratch.file(433, extension)).unwrap(), kafka, "{extension}");
    }
}

#[test]
fn what_a_killed_broker_left_at_the_end_is_cut() {
    let next = batch(20..25);
    // The first five bytes of this batch are zeros, which look like preallocation.
    for (tail, is_reported) in [(&next[..70], true), (&next[..5], false), (&[][..], false)] {
        for zeros in [0, 5000] {
            let whole = [batches(0..20).concat(), tail.into(), vec![0; zeros]];
            let scratch = Scratch::with_segments(&[(0, &whole)]);
            edit(&scratch.file(0, "log"), |_| {});
            let mut writer = open(&scratch.dir).unwrap();
            let position = writer.unfinished_write().and_then(|fault| fault.position());
            assert_eq!(position, is_reported.then_some(whole[0].len() as u64));
            append(&mut writer, &next);
            writer.finish().unwrap();
            assert_eq!(fs::read(scratch.file(0, "log")).unwrap(), batches(0..25).concat());
        }
    }
}

#[test]
fn the_front_of_a_batch_after_a_gap_is_an_unfinished_write_wherever_it_ends() {
    let next = batch(30..35);
    for length in 8..next.len() {
        let store = Arc::new(MemoryStore::new());
        let bytes = [&batch(0..5), &next[..length]].concat();
        store.write("t-0/00000000000000000000.log", bytes).unwrap();
        let writer = PartitionWriter::open_in(store, "t-0", WriteOptions::new());
        let writer = writer.unwrap_or_else(|error| panic!("{length} bytes: {error}"));
        assert_eq!(writer.unfinished_write().unwrap().kind(), FaultKind::TornTail, "{length}");
    }
}

#[test]
fn damage_in_the_last_segment_is_reported_wherever_it_lies() {
    let places = ranges(&batches(0..20).concat());
    for ((what, wreck), at) in WRECKS.into_iter().flat_map(|it| [0, 2, 3].map(|at| (it, at))) {
        let scratch = abandoned();
        edit(&scratch.file(0, "log"), |bytes| wreck(&mut bytes[places[at].clone()], 216));
        let before = contents(&scratch.dir);
        let error = open(&scratch.dir).expect_err(what);
        assert!(error.is_damage() && contents(&scratch.dir) == before, "{what}: {error}");
    }
}

#[test]
fn an_end_that_was_flushed_is_never_cut() {
    let last_size = batch(15..20).len();
    for (lost, kind) in [(9, FaultKind::TornTail), (last_size, FaultKind::MissingRecords)] {
        let cut = |scratch: &Scratch| {
            edit(&scratch.file(0, "log"), |bytes| bytes.truncate(bytes.len() - lost));
        };
        let flushed = abandoned();
        cut(&flushed);
        assert_reported(&flushed, kind);

        let finished = abandoned();
        open(&finished.dir).unwrap().finish().unwrap();
        cut(&finished);
        assert_reported(&finished, kind);

        let checkpointed = Scratch::with_segments(&[(0, &batches(0..20))]);
        write_checkpoint(&checkpointed, CheckpointKind::RecoveryPoint, &["topic 0 20"]);
        cut(&checkpointed);
        assert_reported(&checkpointed, kind);
    }
}

#[test]
fn with_no_sign_of_what_was_flushed_a_bad_checksum_is_damage() {
    let scratch = Scratch::with_segments(&[(0, &batches(0..20))]);
    edit(&scratch.file(0, "log"), |bytes| *bytes.iter_mut().nth_back(5).unwrap() ^= 1);
    assert_reported(&scratch, FaultKind::Crc);
}

#[test]
fn damage_at_which_a_starting_broker_would_cut_is_reported() {
    let scratch = Scratch::of("orders-0");
    edit(&scratch.file(208, "log"), |bytes| bytes[3000] ^= 1);
    write_checkpoint(&scratch, CheckpointKind::RecoveryPoint, &["orders 0 433"]);
    drop(open(&scratch.dir).unwrap());
    write_checkpoint(&scratch, CheckpointKind::RecoveryPoint, &["orders 0 432"]);
    assert_reported(&scratch, FaultKind::Crc);
    fs::remove_file(scratch.file(208, "log")).unwrap();
    assert_reported(&scratch, FaultKind::MissingRecords);
}

#[test]
fn the_metadata_log_and_an_interrupted_compaction_are_refused() {
    let scratch = Scratch::of("orders-0");
    fs::copy(scratch.file(0, "log"), scratch.file(0, "log.swap")).unwrap();
    assert_reported(&scratch, FaultKind::Refused);
    let metadata = scratch.root.path().join("__cluster_metadata-0");
    copy_dir(&partition("orders-0"), &metadata);
    assert_eq!(open(&metadata).unwrap_err().kind(), FaultKind::Refused);
}

#[test]
fn each_partition_has_its_own_writer_lock() {
    let is_held = |error: Error| error.io_error().unwrap().kind() == ErrorKind::WouldBlock;
    let scratch = Scratch::of("orders-0");
    let neighbour = scratch.root.path().join("orders-1");
    copy_dir(&scratch.dir, &neighbour);
    fs::write(scratch.root.path().join("meta.properties"), "version=0").unwrap();
    let writer = open(&scratch.dir).unwrap();
    assert!(is_held(open(&scratch.dir.join(".")).unwrap_err()));
    open(&neighbour).unwrap();
    drop(writer);
    open(&scratch.dir).unwrap();

    let store = Arc::new(MemoryStore::new());
    let mut writer = PartitionWriter::create_in(store.clone(), "t-0", WriteOptions::new()).unwrap();
    writer.flush().unwrap();
    let open_again = || PartitionWriter::open_in(store.clone(), "t-0", WriteOptions::new());
    assert!(is_held(open_again().unwrap_err()));
    drop(writer);
    open_again().unwrap();
}

#[test]
fn a_truncation_lowers_the_partitions_checkpoints_and_stops_at_its_start() {
    use CheckpointKind::{Cleaner, HighWatermark, LogStart, RecoveryPoint};
    let scratch = Scratch::of("orders-0");
    for (kind, offset) in
        [(RecoveryPoint, 557), (HighWatermark, 550), (Cleaner, 433), (LogStart, 5)]
    {
        write_checkpoint(&scratch, kind, &[&format!("orders 0 {offset}"), "orders 1 900"]);
    }
    let mut writer = open(&scratch.dir).unwrap();
    assert_eq!(writer.truncate(4).unwrap_err().kind(), FaultKind::Refused);
    assert_eq!(writer.truncate(1000).unwrap(), 557);
    assert_eq!(writer.truncate(208).unwrap(), 208);
    let dir = LogDir::open(scratch.root.path()).unwrap();
    for (kind, offset) in
        [(RecoveryPoint, 208), (HighWatermark, 208), (Cleaner, 208), (LogStart, 5)]
    {
        let checkpoint = dir.checkpoint(kind).unwrap();
        assert!(checkpoint.iter().eq([("orders", 0, offset), ("orders", 1, 900)]), "{kind:?}");
    }
}

#[test]
fn a_transaction_outlives_the_segment_that_it_began_in() {
    let scratch = Scratch::new();
    let mut writer = PartitionWriter::create(&scratch.dir, WriteOptions::new()).unwrap();
    append(&mut writer, &transactional(7, 0));
    writer.roll().unwrap();
    assert_eq!(writer.delete_segments_before(i64::MAX).unwrap(), 1);
    drop(writer);

    let mut writer = open(&scratch.dir).unwrap();
    append(&mut writer, &marker(7, 1, Marker::abort(0)));
    writer.finish().unwrap();
    let entry = [&[0, 0][..], &[7_i64, 0, 1, 2].map(i64::to_be_bytes).concat()].concat();
    assert_eq!(fs::read(scratch.file(1, "txnindex")).unwrap(), entry);
}

#[test]
fn a_tiered_partition_keeps_the_epochs_of_its_deleted_segments() {
    let first_epoch = |dir: &Path| {
        assert_eq!(open(dir).unwrap().delete_segments_before(433).unwrap(), 433);
        Partition::open(dir).unwrap().leader_epochs().unwrap().unwrap().iter().next().unwrap()
    };
    let (local, tiered) = (Scratch::of("orders-0"), Scratch::of("orders-0"));
    write_checkpoint(&tiered, CheckpointKind::LogStart, &["orders 0 0"]);
    assert_eq!((first_epoch(&local.dir).1, first_epoch(&tiered.dir).1), (433, 0));
}

#[test]
fn a_topic_id_is_added_and_never_replaced() {
    let id = |id: &str| PartitionMetadata::parse(format!("version: 0\ntopic_id: {id}").as_bytes());
    let [first, second] =
        ["3_QE2LSM9pGcUEHoWhsVBg", "4_QE2LSM9pGcUEHoWhsVBg"].map(|it| id(it).unwrap());
    let scratch = abandoned();
    let mut writer = open(&scratch.dir).unwrap();
    writer.set_metadata(first.clone());
    writer.flush().unwrap();
    writer.set_metadata(second);
    assert_eq!(writer.flush().unwrap_err().kind(), FaultKind::Refused);
    writer.set_metadata(first.clone());
    assert_eq!(writer.set_log_start_offset(30).unwrap_err().kind(), FaultKind::Refused);
    assert_eq!(writer.push(NewRecord::new(0)).unwrap(), 20);
    writer.finish().unwrap();
    assert_eq!(scratch.open().metadata().unwrap(), Some(first));
}

#[test]
fn a_writer_that_is_meant_for_another_topic_changes_nothing() {
    let scratch = Scratch::of("orders-0");
    fs::write(
        scratch.dir.join("partition.metadata"),
        "version: 0\ntopic_id: 3_QE2LSM9pGcUEHoWhsVBg",
    )
    .unwrap();
    let (before, mut writer) = (contents(&scratch.dir), open(&scratch.dir).unwrap());
    let other = PartitionMetadata::parse(b"version: 0\ntopic_id: 4_QE2LSM9pGcUEHoWhsVBg");
    writer.set_metadata(other.unwrap());
    writer.push(NewRecord::new(0)).unwrap();
    for error in [
        writer.flush().err(),
        writer.flush().err(),
        writer.push(NewRecord::new(0).value(&[0; 20_000])).err(),
        writer.roll().err(),
        writer.truncate(100).err(),
        writer.delete_segments_before(433).err(),
        writer.finish().err(),
    ] {
        assert!(error.unwrap().to_string().contains("topic id is 3_QE2LSM9pGcUEHoWhsVBg"));
    }
    assert!(contents(&scratch.dir) == before);
}

/// Only root can change an owner. For any other user, this checks only that one user owns all the
/// files.
#[cfg(unix)]
#[test]
fn new_files_belong_to_the_owner_of_their_directory() {
    use std::io::Write;
    use std::os::unix::fs::{MetadataExt, chown};

    let scratch = Scratch::of("orders-0");
    write_checkpoint(&scratch, CheckpointKind::RecoveryPoint, &["orders 0 557"]);
    let all = || {
        [vec![scratch.root.path().into()], entries(scratch.root.path()), entries(&scratch.dir)]
            .concat()
    };
    let owner = |path: &Path| path.metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let (uid, gid) = match owner(&scratch.dir) {
        (0, _) => (1234, 5678),
        user => {
            // Unlike `eprintln!`, this is not captured by the test harness.
            writeln!(std::io::stderr(), "NOT TESTED: giving new files away needs root").unwrap();
            user
        }
    };
    all().iter().for_each(|path| chown(path, Some(uid), Some(gid)).unwrap());
    let mut writer = open(&scratch.dir).unwrap();
    writer.truncate(500).unwrap();
    writer.roll().unwrap();
    writer.finish().unwrap();
    let [new, empty] = ["new-0", "empty-0"].map(|name| scratch.root.path().join(name));
    fs::create_dir(&empty).unwrap();
    chown(&empty, Some(uid), Some(gid)).unwrap();
    for dir in [&new, &empty] {
        PartitionWriter::create(dir, WriteOptions::new()).unwrap().finish().unwrap();
    }
    let all = || [all(), entries(&new), entries(&empty)].concat();
    all().iter().for_each(|path| assert_eq!(owner(path), (uid, gid), "{path:?}"));
}
