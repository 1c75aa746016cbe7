//! `write --append`: all of the input is added, or nothing changes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kafka_records::log::{PartitionWriter, WriteOptions};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{
    CAT, ORDERS, PARTITIONS, assert_contains, cli, copy_into, corrupt_byte, entries, expected,
    segments,
};

fn orders() -> (TempDir, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let dir = copy_into(scratch.path(), ORDERS);
    (scratch, dir)
}

/// Every file and folder below `dir`.
fn tree(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in entries(dir) {
        all.extend(path.is_dir().then(|| tree(&path)).into_iter().flatten());
        all.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    all
}

#[track_caller]
fn assert_changes_nothing(dir: &Path, flags: &str, input: &str, code: i32, message: &str) {
    let before = tree(dir.parent().unwrap());
    let output = cli("write --append").args(flags).arg(dir).stdin(input).exits(code);
    assert_contains(&output.stderr, message);
    assert!(tree(dir.parent().unwrap()) == before, "{message}");
}

#[test]
fn records_follow_those_of_a_partition_of_any_era_in_its_latest_epoch() {
    for name in ["orders-0", "sensor-readings-2", "inventory-1", "clicks-4"] {
        let (scratch, original) = (tempfile::tempdir().unwrap(), format!("{PARTITIONS}/{name}"));
        let dir = copy_into(scratch.path(), &original);
        let last_batch = || cli("batches --format jsonl").arg(&dir).exits(0).json().pop().unwrap();
        let before = last_batch();
        let end = before["lastOffset"].as_i64().unwrap() + 1;

        let input = format!("{{\"value\":\"a\"}}\n{{\"offset\":{},\"timestamp\":5}}\n", end + 9);
        let output = cli("write --append --format jsonl --compression lz4").arg(&dir).stdin(input);
        let (topic, partition) = name.rsplit_once('-').unwrap();
        let report = json!({
            "topic": topic, "partition": partition.parse::<i32>().unwrap(), "path": dir,
            "records": 2, "firstOffset": end, "lastOffset": end + 9,
        });
        assert_eq!(output.exits(0).json(), [report]);

        let mut wanted = expected(&original);
        wanted.extend([(end, -1, Some("YQ==")), (end + 9, 5, None)].map(|(offset, time, value)| {
            json!({"offset": offset, "timestamp": time, "key": null, "value": value, "headers": []})
        }));
        assert_eq!(cli(CAT).arg(&dir).exits(0).json(), wanted);
        let epoch = before["partitionLeaderEpoch"].as_i64().unwrap().max(0);
        assert_eq!(last_batch()["partitionLeaderEpoch"], epoch);
        assert_eq!(last_batch()["codec"], "lz4");
        cli("verify").arg(&dir).exits(0);
        assert_eq!(entries(scratch.path()), [dir]);
    }
}

#[test]
fn a_directory_that_is_not_there_is_made_and_the_same_lines_are_not_added_twice() {
    let scratch = tempfile::tempdir().unwrap();
    let (dir, input) = (scratch.path().join("t-0"), "{\"offset\":0}\n{\"offset\":1}\n");
    cli("write --append").arg(&dir).stdin(input).exits(0);
    assert_changes_nothing(&dir, "", input, 1, "line 1: offset 0 cannot follow 1");
    let before = tree(scratch.path());
    assert_contains(cli("write --append").arg(&dir).exits(0).text(), "added 0 records");
    assert!(tree(scratch.path()) == before);
    let output = cli("write --append --renumber .").in_dir(&dir).stdin(input).exits(0);
    assert_eq!(output.text(), "added 2 records in 1 partition to .\n");
    assert_eq!(cli(CAT).arg(&dir).exits(0).offsets(), [0, 1, 2, 3]);
}

#[test]
fn a_bad_line_changes_no_byte() {
    let (_scratch, dir) = orders();
    let good = format!("{}\n", json!({"value": "v".repeat(1000)})).repeat(600);
    for (bad, cause) in [
        ("{\"value\":", "EOF while parsing"),
        ("{\"offset\":600}", "offset 600 cannot follow 1156"),
        ("{\"topic\":\"orders\",\"partition\":1}", "it belongs to orders-1"),
    ] {
        let (input, message) = (good.clone() + bad, format!("line 601: {cause}"));
        assert_changes_nothing(&dir, "--segment-size 20KiB", &input, 1, &message);
    }
    assert_changes_nothing(&dir, "--topic-id AAAAAAAAAAAAAAAAAAAAAg", "{}", 2, "its topic id is");
}

#[test]
fn a_log_directory_gets_lines_for_old_partitions_and_new_ones() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = copy_into(scratch.path(), PARTITIONS);
    let line = |topic, partition| format!("{}\n", json!({"topic": topic, "partition": partition}));
    let input =
        [line("orders", 0), line("orders", 1), line("clicks", 4), line("orders", 0)].concat();
    assert_changes_nothing(&dir, "", &(input.clone() + "{}"), 1, "line 5: it has no topic");

    let output = cli("write --append --format jsonl").arg(&dir).stdin(input).exits(0);
    assert_contains(&output.stderr, "the transaction that is open from offset 546");
    let written = output.json();
    assert_eq!(written.iter().map(|it| &it["records"]).collect::<Vec<_>>(), [1, 2, 1]);
    for partition in written {
        let offsets = cli(CAT).arg(partition["path"].as_str().unwrap()).exits(0).offsets();
        assert_eq!(offsets.last().copied(), partition["lastOffset"].as_i64());
    }
    cli("verify").arg(&dir).exits(0);
}

#[test]
fn a_brokers_directory_gets_no_folder_that_it_halts_on_and_a_note_for_a_new_partition() {
    let scratch = tempfile::tempdir().unwrap();
    let logs = copy_into(scratch.path(), "testdata/broker/logs");
    fs::write(logs.join(".lock"), "").unwrap();
    let line = |partition| json!({"topic": "orders", "partition": partition}).to_string();
    assert_changes_nothing(&logs.join("orders"), "", &line(0), 2, "halts on a directory");
    assert_changes_nothing(&logs.join("orders-1"), "", &line(0), 1, "it belongs to orders-0");

    fs::create_dir(logs.join("orders-2")).unwrap();
    for (dir, partition) in [("orders-1", 1), ("orders-2", 2), ("", 3)] {
        let append = || cli("write --append").arg(logs.join(dir)).stdin(line(partition)).exits(0);
        let name = format!("orders-{partition}");
        assert_contains(
            &append().stderr,
            &format!("{name} is new; a Kafka 4 broker sets it aside"),
        );
        assert_eq!(append().stderr, "");
        assert_eq!(cli(CAT).arg(logs.join(name)).exits(0).offsets(), [0, 1]);
    }
}

#[test]
fn damage_in_any_segment_is_reported_and_left_as_it_is() {
    for segment in 0..3 {
        let (_scratch, dir) = orders();
        corrupt_byte(&segments(&dir)[segment], 1000);
        assert_changes_nothing(&dir, "", "{}", 1, "nothing was added, and `repair`");
    }
}

#[test]
fn half_a_batch_that_a_crash_left_is_cut_with_a_note() {
    let (_scratch, dir) = orders();
    let last = segments(&dir).pop().unwrap();
    let mut bytes = fs::read(&last).unwrap();
    bytes.extend_from_within(..40);
    fs::write(&last, bytes).unwrap();
    assert_changes_nothing(&dir, "", "no record", 1, "line 1");
    let output = cli("write --append").arg(&dir).stdin("{}").exits(0);
    assert_contains(&output.stderr, "this incomplete batch, so it is truncated");
    assert_eq!(cli(CAT).arg(&dir).exits(0).offsets().last(), Some(&557));
}

#[test]
fn a_locked_partition_and_a_directory_with_no_log_are_refused() {
    let (scratch, dir) = orders();
    let writer = PartitionWriter::open(&dir, WriteOptions::new()).unwrap();
    assert_changes_nothing(&dir, "", "{}", 2, "another writer has this directory");
    drop(writer);

    let letters = scratch.path().join("letters");
    fs::create_dir(&letters).unwrap();
    fs::write(letters.join("a.txt"), "Dear").unwrap();
    assert_changes_nothing(&letters, "", "{}", 2, "no Kafka log here");
    assert_changes_nothing(&letters.join("a.txt"), "", "{}", 2, "a.txt");
}

/// The test takes the same kind of lock as Java. The `appending` suite of tests/kafka uses a real
/// broker.
#[cfg(unix)]
#[test]
fn the_directory_of_a_running_broker_is_refused_by_any_path() {
    let (scratch, dir) = orders();
    let elsewhere = tempfile::tempdir().unwrap();
    let link = elsewhere.path().join("link");
    std::os::unix::fs::symlink(&dir, &link).unwrap();
    let lock = fs::File::create(scratch.path().join(".lock")).unwrap();
    rustix::fs::fcntl_lock(&lock, rustix::fs::FlockOperation::LockExclusive).unwrap();
    let [absent, empty] = ["new-0", "empty-0"].map(|name| scratch.path().join(name));
    fs::create_dir(&empty).unwrap();
    for path in [&dir, &link, scratch.path(), &absent, &empty] {
        let output = cli("write --append --default-partition new-0").arg(path).stdin("{}").exits(2);
        assert_contains(&output.stderr, "a running broker holds this log directory");
    }
    assert!(PartitionWriter::open(&dir, WriteOptions::new()).is_err());
    drop(lock);
    cli("write --append").arg(&link).stdin("{}").exits(0);
}

/// The limit on a file's size lets the spool and the first partition be written, and not the second.
#[cfg(unix)]
#[test]
fn a_write_that_fails_is_taken_back_from_every_partition() {
    let scratch = tempfile::tempdir().unwrap();
    let (dir, input) = (scratch.path().join("logs"), scratch.path().join("input"));
    let lines = |topic, count| {
        format!("{}\n", json!({"topic": topic, "partition": 0, "value": "v".repeat(1000)}))
            .repeat(count)
    };
    cli("write").arg(&dir).stdin(lines("a", 1) + &lines("c", 80)).exits(0);
    let before = tree(&dir);
    fs::write(&input, lines("a", 60) + &lines("b", 1) + &lines("c", 60)).unwrap();

    let script =
        r#"trap '' XFSZ; ulimit -f 120; "$0" write --append --batch-size 1 "$1" --input "$2""#;
    let mut shell = std::process::Command::new("bash");
    let output =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_kafka-records")]).args([&dir, &input]);
    let output = output.output().unwrap();
    assert_contains(str::from_utf8(&output.stderr).unwrap(), "c-0/00000000000000000000.log");
    assert_eq!(output.status.code(), Some(2));
    assert!(tree(&dir) == before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_that_cannot_be_printed_says_that_the_records_are_in() {
    let (_scratch, dir) = orders();
    let script = r#"echo '{}' | "$0" write --append "$1" > /dev/full"#;
    let mut shell = std::process::Command::new("bash");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_kafka-records")]).arg(&dir);
    let output = shell.output().unwrap();
    assert_contains(str::from_utf8(&output.stderr).unwrap(), "all records are written");
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(cli(CAT).arg(&dir).exits(0).offsets().last(), Some(&557));
}
