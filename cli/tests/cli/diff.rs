//! `diff`, and the note of `verify` about replicas that have diverged.

use std::fs;
use std::path::{Path, PathBuf};

use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
use serde_json::{Value, json};

use crate::support::{ORDERS, PARTITIONS, assert_contains, cli, copy_into, corrupt_byte, segments};

/// A partition with one record in each of these leader epochs.
fn replica(root: &Path, name: &str, epochs: &[i32]) -> PathBuf {
    let (dir, mut bytes) = (root.join(name), Vec::new());
    for (offset, &epoch) in (0..).zip(epochs) {
        let options = BatchOptions::new().base_offset(offset).partition_leader_epoch(epoch);
        let mut builder = BatchBuilder::new(Vec::new(), options);
        builder.push(NewRecord::new(0).value(&epoch.to_be_bytes())).unwrap();
        bytes.extend(builder.finish().unwrap());
    }
    fs::create_dir_all(&dir).unwrap();
    fs::write(dir.join("00000000000000000000.log"), bytes).unwrap();
    dir
}

fn summary(line: &Value) -> Value {
    json!([line["topic"], line["verdict"], line["firstDifferentOffset"], line["keep"]])
}

#[test]
fn two_log_directories_are_compared_partition_by_partition() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path();
    for (name, epochs) in [
        ("one/alone-0", &[0][..]),
        ("one/equal-0", &[0, 1]),
        ("two/equal-0", &[0, 1]),
        ("one/slow-0", &[0, 0, 1]),
        ("two/slow-0", &[0]),
    ] {
        replica(root, name, epochs);
    }
    let output = cli("diff one two").in_dir(root).exits(0);
    assert_contains(output.text(), "lagging: two/slow-0 lags by 2 offsets, from 1 on");
    assert_eq!(output.stderr, "note: not compared: 1 partition that only one has: alone-0\n");
    assert!(!cli("verify .").in_dir(root).exits(0).stderr.contains("diverged"));

    replica(root, "one/split-0", &[0, 0, 0]);
    replica(root, "two/split-0", &[0, 4]);
    let lines = cli("diff one two --format jsonl").in_dir(root).exits(1).json();
    let wanted = [
        json!(["equal", "same", null, null]),
        json!(["slow", "lagging", null, "one/slow-0"]),
        json!(["split", "diverged", 1, "two/split-0"]),
    ];
    assert_eq!(Vec::from_iter(lines.iter().map(summary)), wanted);
    let side = json!({"path": "one/split-0", "topicId": null, "startOffset": 0, "endOffset": 3,
        "lastLeaderEpoch": 0, "unsharedRecords": 0, "faults": 0});
    assert_eq!(
        (&lines[2]["difference"], &lines[2]["replicas"][0]),
        (&json!("leader-epoch"), &side)
    );

    assert_eq!(
        cli("diff one two/split-0").in_dir(root).exits(1).text(),
        "diverged: one/split-0 and two/split-0 first differ at offset 1: its leader epoch is 0 \
         in one and 4 in the other\n\
         keep: two/split-0, which has reached leader epoch 4, and the other only 0\n"
    );
    let notes = cli("verify .").in_dir(root).exits(0).stderr;
    assert_contains(&notes, "note: ./two/split-0: this replica and ./one/split-0 have diverged");
}

#[test]
fn a_copy_written_from_the_records_is_the_same() {
    let (scratch, events) = (tempfile::tempdir().unwrap(), "testdata/broker/logs/events-0");
    let (copy, lines) =
        (scratch.path().join("copy"), cli("cat --format jsonl").arg(events).exits(0));
    cli("write --compression lz4 --segment-size 20KiB").arg(&copy).stdin(lines.stdout).exits(0);
    assert_contains(cli("diff").arg(events).arg(&copy).exits(0).text(), "agree on 1,000 records");
}

#[test]
fn damage_and_another_topic_exit_with_1() {
    let scratch = tempfile::tempdir().unwrap();
    let copy = copy_into(scratch.path(), ORDERS);
    corrupt_byte(&segments(&copy)[1], 100);
    let output = cli("diff --format jsonl").arg(ORDERS).arg(&copy).exits(1);
    assert_eq!(summary(&output.json()[0]), json!(["orders", "unknown", null, null]));
    assert_contains(&output.stderr, "00000000000000000208.log, byte 0");

    let output = cli("diff testdata/broker/logs/orders-0").arg(ORDERS).exits(1);
    assert_contains(output.text(), "unrelated: ");
}

#[test]
fn paths_that_may_not_be_two_replicas_get_a_note() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path();
    replica(root, "one/t-0", &[0, 0]);
    replica(root, "one/t-1", &[0]);
    for (paths, note) in [
        ("one ./one/", "one is compared with itself"),
        ("one one/t-0", "t-0 is compared with itself"),
        ("one/t-0 one/t-1", "t-0 and t-1 have different names, but are compared"),
        ("one/t-0 one/t-0/00000000000000000000.log", "give the directories"),
    ] {
        assert_contains(&cli("diff").args(paths).in_dir(root).exits(0).stderr, note);
    }
    let output = cli("diff testdata/broker/logs/events-0 testdata/broker/logs/events-2").exits(1);
    assert!(output.text().ends_with("events-2 are different partitions\n"));
}

#[test]
fn advice_to_keep_the_shorter_replica_warns_of_the_loss() {
    let scratch = tempfile::tempdir().unwrap();
    let [long, short] =
        [("a", &[0, 0, 0][..]), ("b", &[0])].map(|it| replica(scratch.path(), it.0, it.1));
    fs::write(short.join("leader-epoch-checkpoint"), "0\n2\n0 0\n1 1\n").unwrap();
    let output = cli("diff").arg(long).arg(short).exits(0);
    assert_contains(
        output.text(),
        "only 0; as its follower, the other replica loses all records from offset 1",
    );
}

#[test]
fn having_nothing_to_compare_is_bad_usage() {
    for (paths, reason) in [
        (format!("{ORDERS} no/such/path"), "no/such/path"),
        (format!("{PARTITIONS} testdata/metadata/3.9.1/logs/__consumer_offsets-0"), "no partition"),
        (format!("{PARTITIONS} testdata/metadata"), "several separate logs"),
    ] {
        assert_contains(&cli("diff").args(&paths).exits(2).stderr, reason);
    }
    let scratch = tempfile::tempdir().unwrap();
    replica(scratch.path(), "alone-0", &[0]);
    let output = cli("diff").arg(PARTITIONS).arg(scratch.path()).exits(2);
    assert_contains(&output.stderr, "no partition in common");
}
