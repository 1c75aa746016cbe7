//! Where the tools differ on purpose. Each test shows what Kafka does, and what we do instead.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::files::{FIRST_LOG, copy_of, edit, find, segment_of};
use crate::oracle::Run;

/// A copy of a partition, and the `.log`, `.index` and `.timeindex` of its first segment.
fn segment() -> (TempDir, [PathBuf; 3]) {
    let copy = copy_of("corpus/partitions/orders-0");
    let log = find(copy.path(), &["log"]).remove(0);
    (copy, ["log", "index", "timeindex"].map(|extension| log.with_extension(extension)))
}

/// Asserts that Kafka throws, and that we exit with `code` having printed `expected`.
#[track_caller]
fn assert_survives(run: &Run, code: i32, expected: &str) {
    assert_ne!(run.kafka.thrown, "");
    run.assert_codes(code, 1);
    run.assert_stdout(expected);
}

pub fn assert_no_entry_is_invented(index: &Path) {
    let run = Run::of(index, "");
    let (heading, entry) = run.kafka.stdout.split_once('\n').unwrap();
    let rest = if index.extension().unwrap() == "index" {
        assert!(entry.ends_with(" position: 0\n") || !run.kafka.thrown.is_empty(), "{entry}");
        format!("{} is empty.\n", index.display())
    } else {
        assert!(entry.starts_with("timestamp: 0 "), "{entry}");
        String::new()
    };
    run.assert_stdout(&format!("{heading}\n{rest}"));
    assert_eq!((run.ours.code, run.ours.stderr.as_str()), (0, ""));
}

#[test]
fn preallocated_files() {
    let (_copy, [log, index, time_index]) = segment();
    for file in [&index, &time_index] {
        edit(file, |bytes| bytes.resize(2400, 0));
        Run::of(file, "").assert_same();
        Run::of(file, "--index-sanity-check").assert_same();
    }
    for file in [&log, &time_index] {
        let sound = Run::of(file, "").kafka.stdout;
        let length = fs::read(&log).unwrap().len();
        edit(&log, |bytes| bytes.resize(length + 100_000, 0));
        assert_survives(&Run::of(file, ""), 0, &sound);
        edit(&log, |bytes| bytes.truncate(length));
    }
    for file in [&index, &time_index] {
        edit(file, |bytes| bytes.fill(0));
        assert_no_entry_is_invented(file);
    }
}

#[test]
fn indexes_without_their_siblings() {
    let (_copy, [log, index, time_index]) = segment();
    let sound = [&index, &time_index].map(|file| Run::of(file, "").kafka.stdout);
    assert_survives(&Run::of(&index, "--max-message-size 20"), 0, &sound[0]);

    let entries = fs::read(&index).unwrap();
    fs::remove_file(&index).unwrap();
    assert_survives(&Run::of(&time_index, ""), 0, &sound[1]);
    assert_eq!(fs::read(&index).unwrap(), b"", "Kafka creates the file");
    fs::write(&index, entries).unwrap();

    edit(&log, |bytes| bytes.truncate(100));
    assert_survives(&Run::of(&index, ""), 1, &sound[0]);
    fs::remove_file(&log).unwrap();
    assert_survives(&Run::of(&index, ""), 1, &sound[0]);
    assert_survives(&Run::of(&time_index, ""), 1, &sound[1]);
}

#[test]
fn a_file_that_fails_does_not_end_the_run() {
    let (copy, [log, ..]) = segment();
    let missing = copy.path().join("5.log");
    let run = Run::new(&["--files", &format!("{},{}", missing.display(), log.display())]);
    assert_survives(&run, 1, &(run.kafka.stdout.clone() + &Run::of(&log, "").kafka.stdout));
}

#[test]
fn a_segment_under_any_name() {
    let (copy, [log, ..]) = segment();
    let sound = Run::of(&log, "").kafka.stdout;
    let batches = sound.splitn(3, '\n').last().unwrap();
    for renamed in ["copy.log", "copy.checkpoint"].map(|name| copy.path().join(name)) {
        fs::copy(&log, &renamed).unwrap();
        let run = Run::of(&renamed, "");
        assert_survives(&run, 0, &(run.kafka.stdout.clone() + batches));
    }
}

#[test]
fn a_null_key_under_a_decoder() {
    let copy = copy_of("corpus/valid/nulls-and-headers");
    let run = Run::of(&copy.path().join(FIRST_LOG), "--offsets-decoder");
    run.assert_codes(0, 1);
    run.assert_goes_on();
    assert!(run.ours.stdout[run.kafka.stdout.len()..].starts_with(" key: Error at offset "));
}

#[test]
fn a_coordinator_s_record_that_is_cut_short() {
    let folder = TempDir::new().unwrap();
    let records: [(&[u8], &[u8]); 3] =
        [(b"\0\0\0\x09id", b""), (b"\0\0\0\x02id", b"\0"), (b"\0\0\0\x02id", b"\0\x01\0")];
    let file =
        segment_of(folder.path(), &records.map(|(key, value)| (key.into(), Some(value.into()))));
    let mut run = Run::of(&file, "--transaction-log-decoder");
    for stdout in [&mut run.ours.stdout, &mut run.kafka.stdout] {
        assert_eq!(stdout.matches(" due to: ").count(), 2, "{stdout}");
        *stdout = stdout.lines().filter_map(|line| line.split(" due to: ").next()).collect();
    }
    run.assert_same();
}

#[test]
fn a_control_record_of_an_unknown_version() {
    let copy = copy_of("corpus/valid/kraft-control");
    let file = copy.path().join(FIRST_LOG);
    edit(&file, |bytes| bytes[72] = 9);
    let run = Run::of(&file, "--deep-iteration");
    run.assert_codes(0, 0);
    let line = run.kafka.stdout.lines().nth(3).unwrap();
    let json = &line[line.find(r#"{"version":9,"#).unwrap()..];
    run.assert_stdout(&run.kafka.stdout.replace(json, "unknown version 9 of SNAPSHOT_HEADER"));
}
