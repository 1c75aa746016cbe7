//! Inputs that would take more memory than a command is allowed, if it loaded them whole.

use std::fs;
use std::path::Path;
use std::process::Command;

use kafka_records::{BatchBuilder, BatchOptions, Codec, NewRecord};

use crate::support::{Output, cli};

const VALUE_SIZE: usize = 256 << 10;
/// Enough for 1.5 times the cap.
const RECORDS: i64 = 192;
/// A limit on all writable memory, touched or not, so it is stricter than one on resident memory.
const CAP_KIB: usize = 32 << 10;

fn batch(codec: Codec, records: i64) -> Vec<u8> {
    let options = BatchOptions::new().codec(codec).compression_level(1);
    let (mut builder, value) = (BatchBuilder::new(Vec::new(), options), vec![b'x'; VALUE_SIZE]);
    for offset in 0..records {
        let key = offset.to_string();
        builder.push(NewRecord::new(1000 + offset).key(key.as_bytes()).value(&value)).unwrap();
    }
    builder.finish().unwrap().to_vec()
}

#[track_caller]
fn capped(line: &str, file: &Path) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit -d {CAP_KIB} && exec \"$@\""), "sh"]);
    shell.arg(env!("CARGO_BIN_EXE_kafka-records")).args(line.split(' ')).arg(file);
    let output = shell.output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{line}: {stderr}");
    Output { stdout: output.stdout, stderr }
}

fn is_read_under_the_cap(codec: Codec) {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("00000000000000000000.log");
    fs::write(&file, batch(codec, RECORDS)).unwrap();

    assert!(capped("verify", &file).text().contains("192 records"));
    assert_eq!(capped("stats --format jsonl", &file).json()[0]["records"], RECORDS);
    let last =
        capped("cat --format jsonl --from-time 1970-01-01T00:00:01.001Z --key 191", &file).json();
    assert_eq!((last.len(), &last[0]["offset"]), (1, &191.into()));
    assert_eq!(last[0]["value"].as_str().map(str::len), Some(VALUE_SIZE));
}

#[test]
fn gzip_is_read_under_the_cap() {
    is_read_under_the_cap(Codec::GZIP);
}

#[test]
fn snappy_is_read_under_the_cap() {
    is_read_under_the_cap(Codec::SNAPPY);
}

#[test]
fn lz4_is_read_under_the_cap() {
    is_read_under_the_cap(Codec::LZ4);
}

#[test]
fn zstd_is_read_under_the_cap() {
    is_read_under_the_cap(Codec::ZSTD);
}

#[test]
fn a_large_batch_is_selected_from_and_limited_like_any_other() {
    let bytes = batch(Codec::ZSTD, 40);
    let cat = |line: &str| cli("cat - --format jsonl").args(line).stdin(bytes.clone());
    assert_eq!(cat("--from-offset 17 --to-offset 18").exits(0).offsets(), [17, 18]);
    assert_eq!(cat("--from-time 1970-01-01T00:00:01.038Z").exits(0).offsets(), [38, 39]);
    assert_eq!(cat("--limit 1 --max-decompressed-size 11MiB").exits(0).offsets(), [0]);
    let refused = cat("--max-decompressed-size 10MiB").exits(1);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("limit of 10485760 bytes"));
}

#[test]
fn nothing_is_printed_of_a_large_batch_whose_end_is_damaged() {
    let mut bytes = batch(Codec::ZSTD, 40);
    // The last byte of the record count.
    bytes[60] += 1;
    kafka_records::Batch::reseal(&mut bytes).unwrap();
    let output = cli("cat -").stdin(bytes).exits(1);
    assert!(output.stdout.is_empty() && output.stderr.contains("holds fewer records"));
}

/// The cap is an eighth of 256 MiB, and these are an eighth of 500,000 groups.
#[test]
fn many_groups_are_read_under_the_cap() {
    const GROUPS: usize = 62_500;
    let mut log = Vec::new();
    for first in (0..GROUPS).step_by(500) {
        let options = BatchOptions::new().base_offset(first as i64);
        let mut builder = BatchBuilder::new(Vec::new(), options);
        for group in first..first + 500 {
            let key = format!("\0\x01\0\x0bgroup-{group:05}\0\x01t\0\0\0\0");
            builder.push(NewRecord::new(0).key(key.as_bytes()).value(&[0; 20])).unwrap();
        }
        log.extend_from_slice(builder.finish().unwrap());
    }
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("00000000000000000000.log");
    fs::write(&file, log).unwrap();
    assert_eq!(capped("groups", &file).text().lines().count(), 1 + GROUPS);
}
