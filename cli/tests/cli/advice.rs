//! What `verify` reports for a broker's directory, and whether its commands work in a shell.
//!
//! The `loading` suite in `tests/kafka` compares these verdicts with Kafka's own code.

#![cfg(unix)]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{
    CAT, ORDERS, assert_contains, cli, copy_into, corrupt_byte, entries, json_lines, read, segments,
};

/// A copy of the directory that a real broker left after a clean stop.
struct Disk {
    scratch: TempDir,
    path: PathBuf,
}

impl Disk {
    fn new() -> Self {
        Self::under("it's a $disk".as_ref())
    }

    fn under(name: &OsStr) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let parent = scratch.path().join(name);
        fs::create_dir(&parent).unwrap();
        Self { path: copy_into(&parent, "testdata/broker/logs"), scratch }
    }

    fn report(&self, code: i32) -> String {
        cli("verify").arg(&self.path).exits(code).text().into()
    }

    fn faults(&self) -> Vec<Value> {
        cli("verify --format jsonl").arg(&self.path).exits(1).json()
    }

    /// Runs the printed commands, with a scratch directory for `/var/tmp`, and returns them.
    fn follow_advice(&self) -> Vec<String> {
        let binary = Path::new(env!("CARGO_BIN_EXE_kafka-records")).parent().unwrap();
        let search = format!("{}:{}", binary.display(), std::env::var("PATH").unwrap());
        let spare = format!(" {}/spare", self.scratch.path().display());
        let commands = commands(&self.report(1));
        for command in &commands {
            let typed = command.replace(" /var/tmp", &spare);
            let output = Command::new("sh").args(["-c", &typed]).env("PATH", &search).output();
            let output = output.unwrap();
            let has_loss = command.starts_with("kafka-records repair");
            assert_eq!(output.status.code(), Some(has_loss.into()), "{typed}: {output:?}");
        }
        commands
    }

    fn committed_orders(&self) -> Vec<Value> {
        let cat = cli(CAT).arg("--isolation=read-committed");
        cat.arg(self.path.join("orders-0")).exits(0).json()
    }
}

fn commands(report: &str) -> Vec<String> {
    let labelled = report.lines().filter_map(|line| line.split_once(": "));
    let commands = labelled.filter(|(label, _)| ["to mend", "and then"].contains(label));
    commands.map(|(_, command)| command.into()).collect()
}

fn as_the_consumer_read_them() -> Vec<Value> {
    json_lines(&read("testdata/broker/answers/orders-0.committed.jsonl"))
}

fn write(path: PathBuf, text: &str) {
    fs::write(path, text).unwrap();
}

fn remove(path: PathBuf) {
    fs::remove_file(path).unwrap();
}

#[test]
fn small_faults_get_small_fixes_that_keep_every_record() {
    type Damage = fn(&Path);
    let cases: [(Damage, &str, &str, &str); 9] = [
        (|disk| fs::create_dir(disk.join("lost+found")).unwrap(), "misnamed", "halts", "mkdir"),
        (|disk| write(disk.join("orders-0/copy.log"), ""), "misnamed", "halts", "mkdir"),
        (
            |disk| write(disk.join("cleaner-offset-checkpoint"), "0\n\n1\ninventory 0 1980\n"),
            "refused-text",
            "halts",
            "text=",
        ),
        (
            |disk| write(disk.join("cleaner-offset-checkpoint"), "\u{feff}"),
            "refused-text",
            "halts",
            "text=",
        ),
        (
            |disk| write(disk.join("replication-offset-checkpoint"), "\0\0\0\0"),
            "checkpoint",
            "halts",
            "mkdir",
        ),
        (|disk| remove(disk.join("orders-0/partition.metadata")), "stray", "sets-aside", "printf"),
        (
            |disk| {
                let text = "0\n2\norders 0 9000\ntrimmed 0 333\n";
                write(disk.join("log-start-offset-checkpoint"), text);
            },
            "log-start",
            "deletes",
            "text=",
        ),
        (
            |disk| remove(disk.join("orders-0/00000000000000000322.txnindex")),
            "transaction-index",
            "serves-wrongly",
            "rm -f",
        ),
        (
            |disk| remove(disk.join("orders-0/00000000000000000166.timeindex")),
            "time-index",
            "serves-wrongly",
            "rm -f",
        ),
    ];
    for (damage, kind, outcome, command) in cases {
        let disk = Disk::new();
        damage(&disk.path);
        let faults = disk.faults();
        let found: Vec<_> = faults.iter().map(|it| [&it["kind"], &it["brokerOutcome"]]).collect();
        assert_eq!(found, [[kind, outcome]]);
        let commands = disk.follow_advice();
        assert!(matches!(&commands[..], [only] if only.starts_with(command)), "{commands:?}");
        disk.report(0);
        assert_eq!(disk.committed_orders(), as_the_consumer_read_them(), "{kind}");
    }
}

#[test]
fn a_repair_runs_as_typed_whatever_the_path_contains() {
    let names: [&[u8]; 5] = [b"a b", b"it's \"$x\";`y`", b"a\tb\nc", b"a\xffb", b"*\\!"];
    for name in names {
        let disk = Disk::under(OsStr::from_bytes(name));
        corrupt_byte(&segments(disk.path.join("events-0"))[0], 30);
        assert_eq!(disk.follow_advice().len(), 2);
        disk.report(0);
        assert!(disk.scratch.path().join("spare").is_dir());
    }
}

#[test]
fn the_last_replica_in_sync_is_never_just_moved_out() {
    let disk = Disk::new();
    corrupt_byte(&segments(disk.path.join("events-0"))[0], 30);
    let report = disk.report(1);
    assert_contains(&report, "warning: no other replica is in sync");
    assert!(commands(&report)[0].starts_with("kafka-records repair"), "{report}");
}

#[test]
fn where_the_replicas_are_unknown_a_warning_comes_before_the_move() {
    let disk = Disk::new();
    fs::remove_dir_all(disk.path.join("__cluster_metadata-0")).unwrap();
    corrupt_byte(&segments(disk.path.join("events-0"))[0], 30);
    let report = disk.report(1);
    let from_warning: Vec<_> = report.lines().skip_while(|it| !it.starts_with("warning")).collect();
    assert_contains(from_warning[0], "another broker leads the partition");
    assert!(from_warning[1].starts_with("to mend: mkdir"), "{report}");
    assert!(from_warning[2].starts_with("or else: kafka-records repair"), "{report}");
}

#[test]
fn a_lost_topic_id_is_found_without_the_metadata_log() {
    let disk = Disk::new();
    fs::remove_dir_all(disk.path.join("__cluster_metadata-0")).unwrap();
    remove(disk.path.join("orders-0/partition.metadata"));
    for path in [&disk.path, &disk.path.join("orders-0")] {
        let output = cli("verify").arg(path).exits(1);
        assert_contains(output.text(), "by hand: copy `partition.metadata` from another replica");
        assert_eq!(commands(output.text()), [""; 0]);
    }
}

#[test]
fn a_damaged_metadata_log_and_foreign_bytes_get_no_repair() {
    let disk = Disk::new();
    corrupt_byte(&segments(disk.path.join("__cluster_metadata-0"))[0], 30);
    let segment = segments(disk.path.join("events-0")).remove(0);
    fs::write(segment, [&b"\x1f\x8b\x08"[..], &[7; 900]].concat()).unwrap();
    let report = disk.report(1);
    assert_contains(&report, "those of another voter");
    assert_contains(&report, "foreign: ");
    assert_eq!(commands(&report), [""; 0]);
}

#[test]
fn a_directory_of_copied_partitions_may_contain_other_files() {
    let scratch = tempfile::tempdir().unwrap();
    let orders = copy_into(scratch.path(), ORDERS);
    fs::create_dir(scratch.path().join("lost+found")).unwrap();
    write(orders.join("._00000000000000000000.log"), "");
    for file in entries(&orders) {
        if file.extension().is_some_and(|it| it != "log") {
            remove(file);
        }
    }
    assert_contains(cli("verify").arg(scratch.path()).exits(0).text(), "sound: ");
}
