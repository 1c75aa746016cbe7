//! `cat` and `batches` against what Kafka reads from the same files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{
    CAT, ORDERS, PARTITIONS, assert_contains, cli, copy_into, corpus_cases, expected, json_lines,
    read, root, segments,
};

fn cases(kind: &str) -> Vec<(PathBuf, PathBuf)> {
    corpus_cases(kind).into_iter().map(|case| (segments(&case).remove(0), case)).collect()
}

#[test]
fn valid_segments_give_kafka_s_records_and_batches() {
    for (segment, case) in cases("valid") {
        let records = cli(CAT).arg(&segment).exits(0);
        assert_eq!(records.text(), read(case.join("expected.jsonl")), "{case:?}");
        assert_eq!(records.stderr, "");
        let batches = cli("batches --format jsonl").arg(&segment).exits(0);
        assert_eq!(batches.text(), read(case.join("batches.jsonl")), "{case:?}");
        assert_contains(cli("verify").arg(&segment).exits(0).text(), "sound: ");
    }
}

#[test]
fn damaged_segments_give_the_records_before_the_fault() {
    for (segment, case) in cases("damaged") {
        let fault = read(case.join("fault.txt"));
        let position: u64 = fault.split('\t').next().unwrap().parse().unwrap();
        let place = format!("error: {}, byte {position}: ", segment.display());

        let records = cli(CAT).arg(&segment).exits(1);
        assert_eq!(records.text(), read(case.join("expected.jsonl")), "{case:?}");
        assert_contains(&records.stderr, &place);

        let piped = cli(CAT).arg("-").stdin(fs::read(&segment).unwrap()).exits(1);
        assert_eq!(piped.text(), records.text());
        assert_contains(&piped.stderr, &format!("-, byte {position}: "));

        let batches = cli("batches --format jsonl").arg(&segment).exits(1).json();
        let size: u64 = batches.iter().map(|batch| batch["size"].as_u64().unwrap()).sum();
        assert_eq!(size, position, "{case:?}");

        let faults = cli("verify --format jsonl").arg(&segment).exits(1).json();
        assert_eq!(faults.len(), 1, "{case:?}");
        assert_eq!(faults[0]["file"], segment.to_str().unwrap());
        assert_eq!(faults[0]["position"], position);
    }
}

#[test]
fn skipping_damage_and_repairing_keep_the_same_records() {
    for (segment, case) in cases("damaged") {
        let kept = cli(CAT).arg("--skip-damaged").arg(&segment).exits(1);
        let before = read(case.join("expected.jsonl"));
        let is_torn = read(case.join("fault.txt")).contains("\tnone\t");
        assert_eq!(kept.text().strip_prefix(&before).unwrap().is_empty(), is_torn, "{case:?}");

        let out = tempfile::tempdir().unwrap();
        cli("repair").arg(&segment).arg("--out").arg(out.path()).exits(1);
        assert_eq!(cli(CAT).arg(out.path()).exits(0).text(), kept.text(), "{case:?}");
        cli("verify").arg(out.path()).exits(0);
    }
}

/// Compares a partition with the answers in the files whose names start with `answers`.
fn assert_answers(partition: &Path, answers: &str, all: &str, start: i64) {
    let cat = |flags: &str| cli(&format!("{CAT} {flags}")).arg(partition).exits(0);
    let from = if start > 0 { format!("--from-offset {start}") } else { String::new() };
    assert_eq!(cat(&from).text(), read(format!("{answers}.{all}")), "{partition:?}");
    let committed = cat(&format!("{from} --isolation read-committed"));
    assert_eq!(committed.text(), read(format!("{answers}.committed.jsonl")), "{partition:?}");

    // The library's tests make every lookup. Here each costs a process.
    let lookups = read(format!("{answers}.lookups.tsv"));
    let is_empty = read(format!("{answers}.{all}")).is_empty();
    assert!(is_empty || lookups.lines().count() > 1, "{answers} has no lookups");
    for lookup in lookups.lines().skip(1).step_by(lookups.lines().count().div_ceil(24)) {
        let [kind, query, answer] = lookup.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{lookup} is no lookup");
        };
        let flag = if kind == "offset" { "--from-offset" } else { "--from-time" };
        let found = cat(&format!("{flag} {query} --limit 1")).offsets();
        assert_eq!(found, Vec::from_iter(answer.parse::<i64>().ok()), "{partition:?}: {lookup}");
    }
}

#[test]
fn partitions_give_kafka_s_answers_with_and_without_indexes() {
    for name in ["clicks-4", "inventory-1", "orders-0", "sensor-readings-2"] {
        let (scratch, original) = (tempfile::tempdir().unwrap(), format!("{PARTITIONS}/{name}"));
        assert_answers(original.as_ref(), &original, "expected.jsonl", 0);
        for segment in segments(&original) {
            copy_into(scratch.path(), segment);
        }
        assert_answers(scratch.path(), &original, "expected.jsonl", 0);
    }
}

#[test]
fn a_broker_s_partitions_give_its_consumer_s_answers() {
    for name in [
        "audit.trail-0",
        "events-0",
        "events-1",
        "events-2",
        "inventory-0",
        "orders-0",
        "trimmed-0",
    ] {
        let start = if name == "trimmed-0" { 333 } else { 0 };
        let partition = Path::new("testdata/broker/logs").join(name);
        assert_answers(&partition, &format!("testdata/broker/answers/{name}"), "jsonl", start);
    }
}

#[test]
fn deleted_records_that_are_still_on_disk_come_with_a_note() {
    let output = cli(CAT).arg("testdata/broker/logs/trimmed-0").exits(0);
    assert_eq!(output.offsets()[0], 0);
    assert_contains(&output.stderr, "--from-offset 333");
}

#[test]
fn healthy_directories_raise_no_alarm() {
    assert_eq!(
        cli("verify --format jsonl testdata/broker/logs").arg(PARTITIONS).exits(0).text(),
        ""
    );
}

#[test]
fn a_zero_tail_is_a_note() {
    let output = cli(CAT).arg(format!("{PARTITIONS}/clicks-4")).exits(0);
    assert!(output.stderr.starts_with("note: "));
    assert_contains(&output.stderr, "00000000000000000215.log, byte 8390: ");
}

#[test]
fn lines_from_a_log_directory_carry_topic_and_partition() {
    let mut all = Vec::new();
    for (topic, partition) in
        [("clicks", 4), ("inventory", 1), ("orders", 0), ("sensor-readings", 2)]
    {
        for mut record in expected(&format!("{PARTITIONS}/{topic}-{partition}")) {
            (record["topic"], record["partition"]) = (topic.into(), partition.into());
            all.push(record);
        }
    }
    assert_eq!(cli(CAT).arg(PARTITIONS).exits(0).json(), all);
}

#[test]
fn the_segments_of_one_partition_read_as_that_partition() {
    let command = segments(ORDERS).into_iter().fold(cli(CAT), |command, file| command.arg(file));
    assert_eq!(command.exits(0).json(), expected(ORDERS));
}

#[test]
fn a_renamed_or_piped_segment_reads() {
    let case = root().join("testdata/corpus/valid/mixed-magic");
    let (segment, records) =
        (segments(&case).remove(0), json_lines(&read(case.join("expected.jsonl"))));
    let scratch = tempfile::tempdir().unwrap();
    let renamed = scratch.path().join("copy of segment.bin");
    fs::copy(&segment, &renamed).unwrap();
    assert_eq!(cli(CAT).arg(renamed).exits(0).json(), records);
    for pipe in ["-"].into_iter().chain(cfg!(unix).then_some("/dev/stdin")) {
        let piped =
            |command: &str| cli(command).arg(pipe).stdin(fs::read(&segment).unwrap()).exits(0);
        assert_eq!(piped(CAT).json(), records);
        assert_eq!(piped("stats --format jsonl").json()[0]["records"], records.len());
        let last = records.last().unwrap()["offset"].as_i64().unwrap();
        assert_eq!(piped("ls --format jsonl").json()[0]["endOffset"], last + 1);
        assert_contains(piped("verify").text(), &format!("sound: {} records", records.len()));
    }
}
