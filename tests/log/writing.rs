//! The writer's files against Kafka's, and its promises.

use std::fs;

use kafka_records::log::{FaultKind, LogDir, Partition, PartitionWriter, WriteOptions};
use kafka_records::{Batch, Codec, NewRecord};

use crate::support::*;

#[test]
fn the_same_batches_give_the_files_that_kafka_wrote() {
    for (name, segment_size, interval) in
        [("orders-0", 16_384, 1024), ("sensor-readings-2", 12_000, 600)]
    {
        let scratch = Scratch::new();
        let options = WriteOptions::new().segment_size(segment_size).index_interval(interval);
        let mut writer = PartitionWriter::create(&scratch.dir, options).unwrap();
        let mut reader = Partition::open(partition(name)).unwrap().reader(ALL);
        while let Some(entry) = reader.next_batch().unwrap() {
            writer.append(&entry.batch()).unwrap();
        }
        writer.finish().unwrap();

        let (mut kafka, mut ours) = (contents(&partition(name)), contents(&scratch.dir));
        for files in [&mut kafka, &mut ours] {
            files.retain(|file, _| !file.ends_with(".snapshot") && file != "partition.metadata");
        }
        assert!(ours.keys().eq(kafka.keys()), "{:?}", ours.keys());
        for (file, bytes) in kafka {
            assert_eq!(ours[&file], bytes, "{name}/{file}");
        }
        let snapshots = files(&partition(name), "snapshot");
        assert!(!snapshots.is_empty(), "{name}");
        for snapshot in snapshots {
            let ours = producers(&scratch.dir.join(name_of(&snapshot)));
            assert_eq!(ours, producers(&snapshot), "{snapshot:?}");
        }
    }
}

#[test]
fn records_keep_their_offsets_or_get_the_next() {
    let scratch = Scratch::new();
    let options = WriteOptions::new().codec(Codec::ZSTD).batch_size(100).segment_size(300);
    let mut writer = PartitionWriter::create(&scratch.dir, options).unwrap();
    let given = [Some(5), None, Some(9), None, Some(1 << 33), Some(1 << 35), None];
    let push = |offset: Option<i64>| {
        let record = NewRecord::new(-1).value(&[1; 15]);
        writer.push(offset.map_or(record, |offset| record.offset(offset))).unwrap()
    };
    let written = given.map(push);
    assert_eq!(written, [5, 6, 9, 10, 1 << 33, 1 << 35, (1 << 35) + 1]);
    writer.finish().unwrap();
    assert_eq!(offsets(&mut scratch.open().reader(ALL)), written);
    assert_eq!(verify(&scratch.dir), []);
}

#[test]
fn what_is_refused_changes_nothing() {
    let scratch = Scratch::new();
    let mut writer = PartitionWriter::create(&scratch.dir, WriteOptions::new()).unwrap();
    writer.push(NewRecord::new(0).offset(7)).unwrap();
    for (time, offset) in [(0, 7), (0, -1), (0, i64::MAX), (-2, 8)] {
        assert_eq!(
            writer.push(NewRecord::new(time).offset(offset)).unwrap_err().kind(),
            FaultKind::Refused
        );
    }
    assert_eq!(
        writer.append(&Batch::parse(&batch(7..9)).unwrap()).unwrap_err().kind(),
        FaultKind::Refused
    );
    writer.append(&Batch::parse(&batch(8..10)).unwrap()).unwrap();
    writer.push(NewRecord::new(0)).unwrap();
    writer.finish().unwrap();
    assert_eq!(offsets(&mut scratch.open().reader(ALL)), [7, 8, 9, 10]);
}

#[test]
fn a_refusal_does_not_end_the_open_batch() {
    let scratch = Scratch::new();
    let mut writer = PartitionWriter::create(&scratch.dir, WriteOptions::new()).unwrap();
    writer.push(NewRecord::new(0)).unwrap();
    assert!(writer.push(NewRecord::new(-2)).is_err());
    assert!(writer.append(&Batch::parse(&batch(0..2)).unwrap()).is_err());
    writer.push(NewRecord::new(0)).unwrap();
    writer.finish().unwrap();
    assert_eq!(ranges(&fs::read(scratch.file(0, "log")).unwrap()).len(), 1);
}

#[test]
fn a_bad_compression_level_is_refused_before_any_record() {
    let options = WriteOptions::new().codec(Codec::GZIP).compression_level(99);
    let error = PartitionWriter::create(&Scratch::new().dir, options).unwrap_err();
    assert!(error.to_string().contains("no compression level 99"), "{error}");
}

#[test]
fn nothing_is_overwritten() {
    let scratch = Scratch::of("orders-0");
    let error = PartitionWriter::create(&scratch.dir, WriteOptions::new()).unwrap_err();
    assert_eq!(error.path(), scratch.dir);

    for exists in [false, true] {
        let late = Scratch::new();
        if exists {
            fs::create_dir(&late.dir).unwrap();
        }
        let writer = PartitionWriter::create(&late.dir, WriteOptions::new()).unwrap();
        fs::create_dir_all(&late.dir).unwrap();
        fs::write(late.file(0, "log"), "someone else's").unwrap();
        assert!(writer.finish().is_err());
        assert_eq!(fs::read(late.file(0, "log")).unwrap(), b"someone else's");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_odd_target_works_or_is_refused_at_once() {
    use std::os::unix::ffi::OsStrExt;

    let scratch = Scratch::new();
    let create =
        |name| PartitionWriter::create(scratch.root.path().join(name), WriteOptions::new());
    create("new/.").unwrap().finish().unwrap();
    assert_eq!(verify(&scratch.root.path().join("new")), []);

    std::os::unix::fs::symlink("nowhere", scratch.root.path().join("link")).unwrap();
    assert_eq!(create("link").unwrap_err().kind(), FaultKind::Io);

    let not_text = std::ffi::OsStr::from_bytes(b"used/caf\xe9");
    fs::create_dir_all(scratch.root.path().join(not_text)).unwrap();
    assert!(create("used").unwrap_err().to_string().contains("not empty"));
}

#[test]
fn an_interrupted_write_leaves_nothing_that_looks_complete() {
    for exists in [false, true] {
        let scratch = Scratch::new();
        if exists {
            fs::create_dir(&scratch.dir).unwrap();
        }
        let options = WriteOptions::new().batch_size(0).segment_size(0);
        let mut writer = PartitionWriter::create(&scratch.dir, options).unwrap();
        for time in 0..4 {
            writer.push(NewRecord::new(time)).unwrap();
        }
        // This is what `kill -9` would leave.
        let [left] = &entries(scratch.root.path())[..] else { panic!() };
        assert_eq!(Partition::open(left).unwrap_err().kind(), FaultKind::Incomplete);
        assert_eq!(LogDir::open(scratch.root.path()).unwrap().verify(ALL, |_| {}).damage(), 1);

        if exists {
            let again = PartitionWriter::create(&scratch.dir, options);
            assert_eq!(again.unwrap_err().kind(), FaultKind::Incomplete);
        }

        drop(writer);
        assert_eq!(
            entries(if exists { &scratch.dir } else { scratch.root.path() }),
            [""; 0].map(std::path::PathBuf::from)
        );
        PartitionWriter::create(&scratch.dir, options).unwrap().finish().unwrap();
        assert_eq!((verify(&scratch.dir), scratch.open().segments().len()), (vec![], 1));
    }
}

#[test]
fn a_failed_write_names_its_file_and_cannot_be_finished() {
    let scratch = Scratch::new();
    let mut writer = PartitionWriter::create(&scratch.dir, WriteOptions::new()).unwrap();
    let obstacle = file(&entries(scratch.root.path())[0], 0, "index");
    fs::create_dir(&obstacle).unwrap();
    assert_eq!(writer.append(&Batch::parse(&batch(0..1)).unwrap()).unwrap_err().path(), obstacle);
    assert!(writer.finish().is_err() && !scratch.dir.exists());
}
