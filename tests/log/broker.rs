//! A directory that a real broker wrote, against what its clients read.

use std::fs;
use std::path::PathBuf;

use kafka_records::log::{CheckpointKind, FaultKind, LogDir, Partition};

use crate::support::*;

fn broker(path: &str) -> PathBuf {
    corpus("../broker").join(path)
}

#[test]
fn records_and_lookups_match_a_real_consumer() {
    let dir = LogDir::open(broker("logs")).unwrap();
    let topics: Vec<_> =
        dir.current_partitions().filter(|p| !p.name().topic().starts_with("__")).collect();
    assert_eq!(topics.len(), 7);
    let mut lookups_checked = 0;
    for found in topics {
        let answer = |extension| broker(&format!("answers/{}.{extension}", found.name()));
        let partition = found.open().unwrap();
        let start = partition.log_start_offset().unwrap();
        for (options, extension) in [(ALL, "jsonl"), (COMMITTED, "committed.jsonl")] {
            let served = records(found.path(), options.log_start_offset(start));
            assert_eq!(served, json_lines(&answer(extension)), "{}", found.name());
        }
        for (kind, query, offset) in lookups(&answer("lookups.tsv")) {
            assert_eq!(kind, "timestamp");
            assert_eq!(
                partition.offset_for_timestamp(query, ALL).unwrap(),
                offset,
                "{}",
                found.name()
            );
            lookups_checked += 1;
        }
    }
    assert_eq!(lookups_checked, 132);
}

#[test]
fn the_directory_has_no_faults_and_ends_at_its_checkpoints() {
    let dir = LogDir::open(broker("logs")).unwrap();
    assert!(dir.verify(ALL, |fault| panic!("{fault}")).records() > 1000);
    let checkpoint = dir.checkpoint(CheckpointKind::RecoveryPoint).unwrap();
    assert_eq!(checkpoint.iter().len(), dir.partitions().len() - 1);
    for (topic, number, offset) in checkpoint.iter() {
        let partition = Partition::open(dir.path().join(format!("{topic}-{number}"))).unwrap();
        assert_eq!(partition.end_offset().unwrap(), offset, "{topic}-{number}");
    }
}

#[test]
fn a_repair_keeps_every_file() {
    let (dir, out) = (LogDir::open(broker("logs")).unwrap(), Scratch::new());
    dir.repair(&out.dir, ALL, |fault| panic!("{fault}")).unwrap();
    let copy = LogDir::open(&out.dir).unwrap();
    copy.verify(ALL, |fault| panic!("{fault}"));
    assert_eq!(copy.meta_properties().unwrap(), dir.meta_properties().unwrap());
    for found in dir.partitions() {
        let [original, mut copied] =
            [found.path(), &out.dir.join(found.name().to_string())].map(|dir| {
                contents(dir)
                    .into_iter()
                    .filter(|(name, _)| !name.ends_with("index"))
                    .collect::<Vec<_>>()
            });
        copied.retain(|file| !file.0.ends_with(".snapshot") || found.path().join(&file.0).exists());
        assert!(original == copied, "{}", found.name());
    }
}

#[test]
fn a_metadata_snapshot_without_its_footer_is_damage() {
    let scratch = Scratch::new();
    copy_dir(&broker("logs/__cluster_metadata-0"), &scratch.dir);
    let snapshot = scratch.open().metadata_snapshots().last().unwrap().path().to_owned();
    fs::write(snapshot.with_extension("checkpoint.part"), "unfinished").unwrap();
    edit(&snapshot, |bytes| bytes.truncate(ranges(bytes).last().unwrap().start));
    assert_eq!(kinds(&verify(&scratch.dir)), [FaultKind::Snapshot]);
}

#[test]
fn a_quorum_state_must_be_whole() {
    let scratch = Scratch::of("orders-0");
    let path = scratch.dir.join("quorum-state");
    for logs in ["../metadata/3.3.2/logs", "../metadata/3.9.1/logs", "logs"] {
        let sound = fs::read(broker(logs).join("__cluster_metadata-0/quorum-state")).unwrap();
        fs::write(&path, [&sound[..], b"\r\n"].concat()).unwrap();
        assert_eq!(verify(&scratch.dir), []);

        let cut = (0..sound.len()).map(|size| sound[..size].to_vec());
        for wrecked in cut.chain([vec![0; sound.len()]]) {
            edit(&path, |bytes| *bytes = wrecked);
            let mut faults = Vec::new();
            scratch.open().verify_side_files(ALL, |fault| faults.push(fault));
            let [fault] = &faults[..] else { panic!("{faults:?}") };
            assert_eq!((fault.kind(), fault.path()), (FaultKind::Checkpoint, &*path));
        }
    }

    let out = Scratch::new();
    assert_eq!(scratch.open().repair(&out.dir, ALL, |_| {}).unwrap().damage(), 1);
    assert!(!out.dir.join("quorum-state").exists());
}
