//! The flags that give `repair` evidence, and its exit codes.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{
    CAT, Invocation, ORDERS, PARTITIONS, assert_contains, cli, copy_into, corrupt_byte, entries,
    expected, json_lines, read, segments,
};

const NODE: &str = "testdata/broker/logs";
const OTHER_ID: &str = "-_QE2LSM9pGcUEHoWhsVBw";

/// A copy to damage, and a place for its repair.
fn scratch(source: &str) -> (TempDir, PathBuf, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let (copy, out) = (copy_into(scratch.path(), source), scratch.path().join("new/orders-0"));
    (scratch, copy, out)
}

fn repair(flags: &str, path: &Path, out: &Path) -> Invocation {
    cli("repair").arg(path).arg("--out").arg(out).args(flags)
}

fn committed(path: &Path) -> Vec<Value> {
    cli(CAT).args("--isolation read-committed").arg(path).exits(0).json()
}

#[test]
fn a_replica_is_given_as_a_partition_or_as_its_log_directory() {
    for replica in [ORDERS, PARTITIONS] {
        let (_scratch, damaged, out) = scratch(ORDERS);
        corrupt_byte(&segments(&damaged)[1], 30);
        let report = repair(&format!("--from {replica}"), &damaged, &out).exits(0);
        assert!(!report.text().contains("lost"), "{}", report.text());
        assert_eq!(cli(CAT).arg(&out).exits(0).json(), expected(ORDERS));
    }
}

#[test]
fn a_log_directory_takes_each_partition_from_the_replica_of_the_same_name() {
    let (_scratch, logs, out) = scratch(PARTITIONS);
    for name in ["orders-0", "clicks-4"] {
        corrupt_byte(&segments(logs.join(name))[0], 30);
    }
    repair(&format!("--from {PARTITIONS}"), &logs, &out).exits(0);
    assert_eq!(cli(CAT).arg(&out).exits(0).text(), cli(CAT).arg(PARTITIONS).exits(0).text());
}

#[test]
fn a_refusal_names_the_cause_and_leaves_no_copy() {
    let (_scratch, original, out) = scratch(ORDERS);
    for (flags, cause) in [
        (format!("--from {PARTITIONS}/clicks-4"), "no replica of"),
        ("--from testdata/metadata/3.3.2/logs/__cluster_metadata-0".into(), "no replica of"),
        (format!("--topic-id {OTHER_ID}"), "cannot be both"),
        ("--topic-id orders".into(), "22 characters"),
        ("--end-transaction 9@1=commit".into(), "producer 9 has no transaction"),
        ("--end-transaction 9=commit".into(), "7@1200=commit"),
    ] {
        assert_contains(&repair(&flags, &original, &out).exits(2).stderr, cause);
        assert!(!out.exists());
    }
}

#[test]
fn the_flag_that_the_report_prints_overrules_the_abort() {
    let (_scratch, damaged, out) = scratch(ORDERS);
    let batches = cli("batches --format jsonl").arg(&damaged).exits(0).json();
    let commit = batches.iter().find(|batch| batch["controlType"] == "COMMIT").unwrap();
    let (file, position) = (commit["file"].as_str().unwrap(), commit["position"].as_u64().unwrap());
    (20..70).for_each(|byte| corrupt_byte(Path::new(file), position as usize + byte));
    let is_evidence =
        |file: &PathBuf| file.extension().is_some_and(|it| it == "snapshot" || it == "txnindex");
    entries(&damaged).into_iter().filter(is_evidence).for_each(|it| fs::remove_file(it).unwrap());

    let kafkas = json_lines(&read(format!("{ORDERS}.committed.jsonl")));
    let report = repair("", &damaged, &out).exits(1);
    assert!(committed(&out).len() < kafkas.len());
    let endings = report.text().lines().filter_map(|line| line.split_once("unless you give "));
    let flag =
        endings.map(|(_, flag)| flag).find(|it| it.contains(&commit["producerId"].to_string()));

    fs::remove_dir_all(&out).unwrap();
    repair(flag.unwrap(), &damaged, &out).exits(0);
    assert_eq!(committed(&out), kafkas);
}

#[test]
fn a_lost_topic_id_comes_from_the_metadata_log_or_from_the_operator() {
    let (_scratch, logs, out) = scratch(NODE);
    let (partition, file) = (logs.join("orders-0"), "partition.metadata");
    fs::write(partition.join(file), "").unwrap();
    assert_contains(&repair("", &partition, &out).exits(0).stderr, "from the metadata log");
    assert_eq!(read(out.join(file)), read(format!("{NODE}/orders-0/{file}")));

    fs::remove_dir_all(&out).unwrap();
    fs::remove_dir_all(logs.join("__cluster_metadata-0")).unwrap();
    assert_contains(&repair("", &partition, &out).exits(2).stderr, "--topic-id");
    repair(&format!("--topic-id {OTHER_ID}"), &partition, &out).exits(0);
    assert_contains(&read(out.join(file)), OTHER_ID);
}

#[test]
fn a_copy_that_the_broker_would_set_aside_is_no_success() {
    for path in ["", "orders-0"] {
        let (_scratch, logs, out) = scratch(NODE);
        let metadata = format!("version: 0\ntopic_id: {OTHER_ID}");
        fs::write(logs.join("orders-0/partition.metadata"), metadata).unwrap();
        assert_contains(&repair("", &logs.join(path), &out).exits(1).stderr, OTHER_ID);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_exit_code_describes_the_copy_even_if_the_report_cannot_be_printed() {
    for code in [0, 1] {
        let (_scratch, original, out) = scratch(ORDERS);
        if code == 1 {
            corrupt_byte(&segments(&original)[1], 30);
        }
        let mut invocation = repair("", &original, &out);
        invocation.command.stdout(fs::File::create("/dev/full").unwrap());
        assert_contains(&invocation.exits(code).stderr, "the report is cut short");
        cli("verify").arg(&out).exits(0);
    }
}
