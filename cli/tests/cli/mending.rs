//! `verify` and `repair` on damaged directories.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::{
    CAT, FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, cli, copy_into, corrupt_byte, entries,
    expected, segments,
};

fn copy_of(source: &str) -> (TempDir, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let copy = copy_into(scratch.path(), source);
    (scratch, copy)
}

fn contents(dir: &Path) -> Vec<(Vec<u8>, PathBuf)> {
    entries(dir).into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect()
}

#[test]
fn every_fault_is_reported_in_the_order_of_the_files() {
    let (_scratch, logs) = copy_of(PARTITIONS);
    let partitions = entries(&logs).into_iter().filter(|path| path.is_dir());
    let files: Vec<_> = partitions.flat_map(segments).collect();
    files.iter().for_each(|file| corrupt_byte(file, 30));

    let faults = cli("verify --format jsonl").arg(&logs).exits(1).json();
    let found: Vec<_> =
        faults.iter().map(|fault| Path::new(fault["file"].as_str().unwrap())).collect();
    assert_eq!(found, files);
    assert!(faults.iter().all(|fault| fault["kind"] == "crc" && fault["position"] == 0));
}

#[test]
fn repair_keeps_all_but_the_offsets_that_it_names() {
    let (scratch, damaged) = copy_of(ORDERS);
    corrupt_byte(&segments(&damaged)[1], 30);
    let (before, out) = (contents(&damaged), scratch.path().join("new/orders-0"));

    let summary = cli("verify").arg(&damaged).exits(1);
    assert_contains(summary.text(), &format!("lost: {}: offset", damaged.display()));
    assert_contains(summary.text(), "to mend: kafka-records repair ");

    let faults = cli("repair --format jsonl").arg(&damaged).arg("--out").arg(&out).exits(1).json();
    assert_eq!((faults.len(), &faults[0]["firstLostOffset"]), (1, &208.into()));
    let lost = Some(208)..=faults[0]["lastLostOffset"].as_i64();
    let mut kept = expected(ORDERS);
    kept.retain(|record| !lost.contains(&record["offset"].as_i64()));
    assert_eq!(cli(CAT).arg(&out).exits(0).json(), kept);
    cli("verify").arg(&out).exits(0);
    assert_eq!(contents(&damaged), before);
}

#[test]
fn a_wrong_index_is_repaired_with_no_loss() {
    let (scratch, logs) = copy_of(PARTITIONS);
    corrupt_byte(&logs.join("orders-0/00000000000000000000.index"), 7);
    let summary = cli("verify").arg(&logs).exits(1);
    assert_contains(summary.text(), "offset-index: ");
    assert_contains(summary.text(), "no record is known to be lost");

    let out = scratch.path().join("new");
    cli("repair").arg(&logs).arg("--out").arg(&out).exits(0);
    cli("verify").arg(&out).exits(0);
    assert_eq!(cli(CAT).arg(&out).exits(0).text(), cli(CAT).arg(PARTITIONS).exits(0).text());
}

#[test]
fn the_summary_names_a_lone_file_and_offers_no_repair_of_a_pipe() {
    let file = segments(FLIPPED_BIT).remove(0);
    let alone = cli("verify").arg(&file).exits(1);
    assert_contains(alone.text(), &format!("lost: {}: offsets 6 to 14", file.display()));
    for pipe in ["-"].into_iter().chain(cfg!(unix).then_some("/dev/stdin")) {
        let end = format!("lost: {pipe}: offsets 6 to 14\n");
        let piped = cli("verify").arg(pipe).stdin(fs::read(&file).unwrap()).exits(1);
        assert!(piped.text().ends_with(&end), "{}", piped.text());
        let mut redirected = cli("verify").arg(pipe).command;
        let output = redirected.stdin(fs::File::open(&file).unwrap()).output().unwrap();
        assert!(output.stdout.ends_with(end.as_bytes()), "{output:?}");
    }
}

#[test]
fn repair_overwrites_nothing() {
    let (_scratch, taken) = copy_of(ORDERS);
    let before = contents(&taken);
    assert_contains(
        &cli("repair").arg(ORDERS).arg("--out").arg(&taken).exits(2).stderr,
        "not empty",
    );
    assert_eq!(contents(&taken), before);
}

#[test]
fn damage_stops_only_its_own_partition() {
    let (_scratch, logs) = copy_of(PARTITIONS);
    corrupt_byte(&segments(logs.join("inventory-1"))[0], 30);
    let mut others = cli(CAT).arg(PARTITIONS).exits(0).json();
    others.retain(|record| record["topic"] != "inventory");
    assert_eq!(cli(CAT).arg(&logs).exits(1).json(), others);
}

#[cfg(unix)]
#[test]
fn an_unreadable_file_is_reported_and_the_rest_is_done() {
    // Permissions do not stop root, but a link to nothing stops everyone.
    let (_scratch, partition) = copy_of(ORDERS);
    let file = segments(&partition).remove(1);
    fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink("nowhere", &file).unwrap();
    let mut rest = expected(ORDERS);
    rest.retain(|record| !(208..433).contains(&record["offset"].as_i64().unwrap()));

    let run = |command: &str| {
        let output = cli(command).arg(&partition).exits(2);
        assert_contains(&format!("{}{}", output.text(), output.stderr), file.to_str().unwrap());
        output
    };
    assert_eq!(run(CAT).json(), rest);
    assert_eq!(run("stats --format jsonl").json()[0]["records"], rest.len());
    assert_eq!(run("ls --format jsonl").json()[0]["endOffset"], 557);
    assert_contains(run("verify").text(), &format!("intact: {} records", rest.len()));
}

#[test]
fn a_passed_limit_names_its_flag() {
    let segment = segments("testdata/corpus/valid/java-v2-zstd").remove(0);
    for flag in ["--max-batch-size", "--max-decompressed-size"] {
        let run = |command: &str| cli(command).arg(flag).arg("1KiB").arg(&segment).exits(1);
        assert_contains(&run("cat").stderr, flag);
        let fault = run("verify --format jsonl").json().remove(0);
        assert_eq!((&fault["kind"], &fault["isDamage"]), (&"limit".into(), &false.into()));
        assert_contains(fault["message"].as_str().unwrap(), flag);
    }
}
