//! `cluster`, `groups` and `cat --decode`, on the files of brokers from Kafka 0.10 on.

use std::fs;
use std::io::Write;
use std::path::Path;

use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::answers::assert_agree;
use crate::support::{assert_contains, assert_snapshot, cli, copy_into, json_lines, read};

const LOGS: &str = "testdata/metadata/3.9.1/logs";
const SEGMENT: &str = "00000000000000000000.log";

fn rows(command: &str, release: &str) -> String {
    let line = format!("{command} --format jsonl testdata/metadata/{release}/logs");
    cli(&line).exits(0).text().into()
}

type Bytes<'a> = Option<&'a [u8]>;

/// Adds a batch of keys and values to the first segment of `partition`.
fn append(partition: &Path, offset: i64, records: &[(Bytes<'_>, Bytes<'_>)]) {
    let segment = partition.join(SEGMENT);
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().base_offset(offset));
    for &(key, value) in records {
        builder.push(NewRecord::new(0).key_opt(key).value_opt(value)).unwrap();
    }
    let mut file = fs::File::options().append(true).create(true).open(segment).unwrap();
    file.write_all(builder.finish().unwrap()).unwrap();
}

#[test]
fn the_views_equal_the_answers_of_older_brokers() {
    let answers = |release| read(format!("testdata/metadata/{release}/answers.jsonl"));
    for release in ["0.10.0.1", "2.1.1"] {
        assert_agree(&rows("groups", release), &answers(release));
    }
    for release in ["3.3.2", "3.9.1"] {
        assert_agree(&(rows("cluster", release) + &rows("groups", release)), &answers(release));
    }
}

#[test]
fn groups_equal_the_answers_of_a_broker_that_stopped_cleanly() {
    let groups: Value = serde_json::from_str(&read("testdata/broker/answers/groups.json")).unwrap();
    let mut answers = String::new();
    for group in groups.as_array().unwrap() {
        let (id, kind) = (&group["group"], group["type"].as_str().unwrap().to_lowercase());
        answers += &format!("{}\n", json!({"type": "group", "group": id, "kind": kind}));
        for mut offset in group["offsets"].as_array().unwrap().clone() {
            (offset["type"], offset["group"]) = ("offset".into(), id.clone());
            answers += &format!("{offset}\n");
        }
    }
    assert_agree(cli("groups --format jsonl testdata/broker/logs").exits(0).text(), &answers);
}

#[test]
fn the_tables_keep_their_layout() {
    for command in ["cluster", "groups"] {
        assert_snapshot(&format!("{command}.txt"), cli(command).arg(LOGS).exits(0).text());
    }
}

#[test]
fn the_partitions_of_a_fenced_broker_are_pointed_out() {
    let before = json_lines(&rows("cluster", "3.9.1"));
    let (last, epoch) = (before[0]["last_offset"].as_i64(), before[1]["epoch"].as_i64());
    let fence = [&[1, 7, 0, 0, 0, 0, 1][..], &epoch.unwrap().to_be_bytes(), &[0]].concat();
    let folder = TempDir::new().unwrap();
    let logs = copy_into(folder.path(), LOGS);
    append(&logs.join("__cluster_metadata-0"), last.unwrap() + 1, &[(None, Some(&fence))]);

    let output = cli("cluster").arg(logs).exits(0);
    assert_contains(output.text(), "\n1\tfenced\t");
    assert_contains(output.text(), "\norders-0\t1\t0\t1\t1\toffline\n");
    assert_contains(output.text(), "6 partitions: 6 offline, 0 under-replicated");
}

#[test]
fn secrets_are_printed_only_on_request() {
    for format in ["text", "jsonl"] {
        let output = |flag| cli(&format!("cluster {LOGS} --format {format} {flag}")).exits(0);
        assert!(!output("").text().contains("hunter2"));
        assert_eq!(output("--show-secrets").text().matches("hunter2").count(), 2);
    }
}

#[test]
fn as_of_shows_a_topic_that_was_deleted_later() {
    let records = json_lines(&read("testdata/metadata/3.9.1/metadata.jsonl"));
    // The election at offset 0 is not among these records, so the index is the offset before.
    let before = records.iter().position(|record| record["type"] == "REMOVE_TOPIC_RECORD").unwrap();
    assert_contains(&rows(&format!("cluster --as-of {before}"), "3.9.1"), r#""topic":"gone""#);
    assert!(!rows("cluster", "3.9.1").contains("gone"));
}

#[test]
fn a_path_without_the_topic_is_bad_usage() {
    let error = cli("cluster testdata/metadata/2.1.1/logs").exits(2).stderr;
    assert_contains(&error, "holds no log of __cluster_metadata");
    let error = cli("groups testdata/corpus/partitions").exits(2).stderr;
    assert_contains(&error, "holds no log of __consumer_offsets");
}

#[test]
fn damage_stops_a_view_unless_skipped_and_a_torn_tail_does_not() {
    let folder = TempDir::new().unwrap();
    let logs = copy_into(folder.path(), LOGS);
    let segment = logs.join("__consumer_offsets-0").join(SEGMENT);
    let mut bytes = fs::read(&segment).unwrap();

    fs::write(&segment, &bytes[..bytes.len() - 1]).unwrap();
    assert_contains(cli("groups").arg(&logs).exits(1).text(), "billing");

    bytes[100] ^= 1;
    fs::write(&segment, bytes).unwrap();
    let output = cli("groups").arg(&logs).exits(1);
    assert_eq!(output.text(), "");
    assert_contains(&output.stderr, "--skip-damaged");
    assert_contains(cli("groups --skip-damaged").arg(&logs).exits(1).text(), "payments");
}
