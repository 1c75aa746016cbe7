//! Repair keeps all that is intact, and says what is not.

use std::fs;
use std::path::Path;

use kafka_records::log::{Fault, FaultKind, LogDir, Partition};
use kafka_records::{Batch, Marker};

use crate::support::*;

/// Repairs into a new directory, which must verify.
fn repair(dir: &Path) -> (Scratch, Vec<Fault>) {
    let (out, mut faults) = (Scratch::new(), Vec::new());
    Partition::open(dir).unwrap().repair(&out.dir, ALL, |fault| faults.push(fault)).unwrap();
    assert_eq!(verify(&out.dir), [], "after {faults:?}");
    (out, faults)
}

fn all_batches(dir: &Path) -> Vec<Vec<u8>> {
    let split = |bytes: Vec<u8>| ranges(&bytes).into_iter().map(move |range| bytes[range].to_vec());
    files(dir, "log").iter().flat_map(|path| split(fs::read(path).unwrap())).collect()
}

#[test]
fn no_segment_of_a_copy_is_empty() {
    let [a, b, c] = [4_638_720, 4_638_905, 4_639_086];
    for (emptied, bases) in [(a, [a, c]), (b, [a, c]), (c, [a, b])] {
        let scratch = Scratch::of("sensor-readings-2");
        edit(&scratch.file(emptied, "log"), |bytes| bytes.fill(0));
        let (out, _) = repair(&scratch.dir);
        let expected: Vec<_> = bases.into_iter().map(|base| out.file(base, "log")).collect();
        assert_eq!(files(&out.dir, "log"), expected);
        assert_eq!(out.open().end_offset().unwrap(), 4_639_212);
        assert!(expected.iter().all(|path| fs::metadata(path).unwrap().len() > 0));
    }
}

#[test]
fn a_sound_partition_is_copied_as_it_is() {
    for name in PARTITIONS {
        let (out, faults) = repair(&partition(name));
        assert_eq!(faults, []);
        let (mut original, mut copy) = (contents(&partition(name)), contents(&out.dir));

        assert_eq!(all_batches(&out.dir), all_batches(&partition(name)));
        // Kafka made these indexes at another interval, and its cleaner keeps entries for longer.
        copy.retain(|file, _| !file.ends_with(".snapshot") || original.contains_key(file));
        for files in [&mut original, &mut copy] {
            files.retain(|file, _| !file.ends_with("index") && !file.ends_with("215.log"));
        }
        assert_eq!(copy, original, "{name}");
    }
}

#[test]
fn legacy_batches_are_kept_byte_for_byte() {
    for case in ["mixed-magic", "java-v0", "python-v0-v1"].map(|case| corpus("valid").join(case)) {
        assert_eq!(all_batches(&repair(&case).0.dir), all_batches(&case));
    }
}

fn read_past_damage(dir: &Path) -> (Vec<Vec<u8>>, Vec<Fault>) {
    let mut reader = Partition::open(dir).unwrap().reader(ALL);
    let (mut batches, mut faults) = (Vec::new(), Vec::new());
    while let Some(next) = reader.next_batch().transpose() {
        match next {
            Ok(entry) => batches.push(entry.batch().as_bytes().to_vec()),
            Err(error) => faults.push(error.into_fault()),
        }
        reader.skip_damage();
    }
    (batches, faults)
}

/// Damages every `stride`th batch and the last two of each segment, one at a time, cycling through
/// `wrecks`.
fn assert_each_batch_is_lost_alone(name: &str, wrecks: &[Wreck], stride: usize) {
    let (scratch, sound) = (Scratch::of(name), all_batches(&partition(name)));
    let base_of = |path: &Path| name_of(path)[..20].parse::<i64>().unwrap();
    let (logs, mut victim) = (files(&scratch.dir, "log"), 0);
    assert!(!sound.is_empty());
    for path in logs.clone() {
        let original = fs::read(&path).unwrap();
        let ranges = ranges(&original);
        for (i, range) in ranges.iter().enumerate() {
            victim += 1;
            if i % stride != 0 && i + 2 < ranges.len() {
                continue;
            }
            let (wreck, apply) = wrecks[victim % wrecks.len()];
            let next_size = ranges.get(i + 1).map_or(9, |next| next.len() as i32);
            edit(&path, |bytes| apply(&mut bytes[range.clone()], next_size));
            let (found, faults) = read_past_damage(&scratch.dir);
            let context = format!("{path:?}, {range:?}, {wreck}: {faults:?}");
            let mut survivors = sound.clone();
            let wrecked = survivors.remove(victim - 1);
            assert!(found == survivors, "{context}");

            // A repair syncs every file, which is too slow to do each time.
            if victim % 37 == 0 || victim == sound.len() {
                let before = contents(&scratch.dir);
                let (out, mut reported) = repair(&scratch.dir);
                reported.retain(|fault| !fault.kind().is_note());
                let mut copied = all_batches(&out.dir);
                // A lost marker is written again, and its fault then says so.
                if Batch::parse(&wrecked).unwrap().is_control() {
                    copied.retain(|batch| survivors.contains(batch));
                } else {
                    assert_eq!(reported, faults);
                    if victim == sound.len() {
                        let end_mark = copied.pop().unwrap();
                        assert_eq!(Batch::parse(&end_mark).unwrap().record_count(), Some(0));
                    }
                }
                assert!(copied == survivors, "{context}");
                assert_eq!(alarms(&scratch.dir), faults);
                assert_eq!(contents(&scratch.dir), before, "{context}");
            }

            let ([fault], wrecked) = (&faults[..], Batch::parse(&wrecked).unwrap()) else {
                panic!("{context}")
            };
            let (lost, held) =
                (lost(fault).unwrap(), wrecked.base_offset().unwrap()..=wrecked.last_offset());
            // Without a usable header, the loss includes any compaction gaps around the batch. The
            // next batch, the next segment's name or the final snapshot always gives it an end.
            let parse = |index: usize| Batch::parse(&sound[index]).unwrap();
            let from = if i > 0 { parse(victim - 2).next_offset() } else { base_of(&path) };
            let until = match logs.iter().find(|&later| *later > path) {
                _ if i + 1 < ranges.len() => parse(victim).base_offset().unwrap(),
                Some(next) => base_of(next),
                None => Partition::open(partition(name)).unwrap().end_offset().unwrap(),
            };
            assert!(lost == held || lost == (from..=until - 1), "{context}");
            edit(&path, |bytes| bytes.clone_from(&original));
        }
    }
}

#[test]
fn any_one_wrecked_batch_is_all_that_is_lost() {
    for name in PARTITIONS {
        assert_each_batch_is_lost_alone(name, &WRECKS, 1);
    }
}

#[test]
fn a_wrecked_base_offset_is_blamed_on_its_own_batch() {
    let wrecks: [Wreck; 4] = [
        ("far up", |batch, _| batch[2] ^= 1),
        ("up", |batch, _| set_offset(batch, |offset| offset + 1000)),
        ("one up", |batch, _| set_offset(batch, |offset| offset + 1)),
        ("one down", |batch, _| set_offset(batch, |offset| offset - 1)),
    ];
    for wreck in wrecks {
        assert_each_batch_is_lost_alone("orders-0", &[wreck], 12);
        assert_each_batch_is_lost_alone("sensor-readings-2", &[wreck], 12);
    }
    // A small change can hide in the gaps that compaction left.
    assert_each_batch_is_lost_alone("inventory-1", &wrecks[..2], 3);
}

#[test]
fn damaged_side_files_are_rebuilt() {
    let scratch = Scratch::of("sensor-readings-2");
    edit(&scratch.file(4_639_212, "snapshot"), |bytes| bytes[3] ^= 1);
    fs::write(scratch.dir.join("leader-epoch-checkpoint"), noise(40, 1)).unwrap();
    let (out, faults) = repair(&scratch.dir);
    assert_eq!(kinds(&faults), [FaultKind::Checkpoint, FaultKind::Snapshot]);
    let original = Partition::open(partition("sensor-readings-2")).unwrap();
    assert_eq!(out.open().leader_epochs().unwrap(), original.leader_epochs().unwrap());
    let kafkas = file(original.path(), 4_639_212, "snapshot");
    assert_eq!(producers(&out.file(4_639_212, "snapshot")), producers(&kafkas));
}

#[test]
fn the_start_and_the_end_of_the_log_survive_empty_segments() {
    let scratch =
        Scratch::with_segments(&[(10, &[noise(99, 1)]), (20, &batches(25..30)), (40, &[])]);
    let copy = repair(&scratch.dir).0;
    assert_eq!(
        (copy.open().log_start_offset().unwrap(), copy.open().end_offset().unwrap()),
        (10, 40)
    );
}

#[test]
fn a_marker_with_one_flipped_bit_is_put_right() {
    let mut log = [transactional(7, 0), marker(7, 1, Marker::abort(0)), batch(2..4)];
    let sound = log.clone();
    log[1][70] ^= 1;
    let (out, faults) = repair(&Scratch::with_segments(&[(0, &log)]).dir);
    assert_eq!((kinds(&faults), all_batches(&out.dir)), (vec![FaultKind::Crc], sound.into()));
}

#[test]
fn what_a_limit_hides_is_never_thrown_away() {
    let (case, out) = (corpus("valid/java-v2-gzip"), Scratch::new());
    let source = Partition::open(&case).unwrap();
    let error = source.repair(&out.dir, ALL.max_batch_size(1000), |_| {}).unwrap_err();
    assert_eq!((error.kind(), entries(out.root.path())), (FaultKind::Limit, vec![]));
    source.repair(&out.dir, ALL.max_decompressed_size(1000), |_| {}).unwrap();
    assert_eq!(all_batches(&out.dir), all_batches(&case));
}

#[test]
fn the_copy_cannot_touch_the_original() {
    let scratch = Scratch::of("orders-0");
    let before = contents(&scratch.dir);
    for out in [scratch.dir.clone(), scratch.dir.join("a/b"), scratch.root.path().into()] {
        assert_eq!(scratch.open().repair(&out, ALL, |_| {}).unwrap_err().path(), out);
    }
    assert_eq!(contents(&scratch.dir), before);
}

#[test]
fn a_log_directory_is_repaired_whole() {
    let (scratch, out) = (Scratch::of("orders-0"), Scratch::new());
    let root = scratch.root.path();
    copy_dir(&partition("clicks-4"), &root.join("clicks-4"));
    fs::write(root.join("meta.properties"), "#\r\nversion=1\r\nnode.id=1\r\ncluster.id=abc\r\n")
        .unwrap();
    fs::write(root.join("log-start-offset-checkpoint"), "0\n1\norders 0 17\n").unwrap();
    fs::write(root.join(".kafka_cleanshutdown"), "").unwrap();
    edit(&scratch.file(0, "log"), |bytes| bytes[5000] ^= 1);

    let summary = LogDir::open(root).unwrap().repair(&out.dir, ALL, |_| {}).unwrap();
    let copy = LogDir::open(&out.dir).unwrap();
    assert_eq!(
        (summary.damage(), copy.verify(ALL, |fault| panic!("{fault}")).records()),
        (1, summary.records())
    );
    let names = ["clicks-4", "log-start-offset-checkpoint", "meta.properties", "orders-0"];
    assert_eq!(entries(&out.dir), names.map(|name| out.dir.join(name)));
    assert_eq!(copy.meta_properties().unwrap().unwrap().cluster_id(), Some("abc"));
}

#[test]
fn no_spelling_of_a_path_puts_the_copy_inside_the_original() {
    let scratch = Scratch::of("orders-0");
    let before = entries(&scratch.dir);
    let roundabout = scratch.dir.with_file_name("new").join("../orders-0/copy");
    for out in [scratch.dir.join("copy"), roundabout] {
        let error = scratch.open().repair(&out, ALL, |_| {}).unwrap_err();
        assert_eq!((error.kind(), error.path()), (FaultKind::Io, &*out));
        assert_eq!(entries(&scratch.dir), before);
    }
}
