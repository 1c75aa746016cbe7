//! A directory that changes under its reader, in the steps that a broker takes.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use kafka_records::Marker;
use kafka_records::log::{FaultKind, PartitionReader, ReadOptions};

use crate::support::*;

const FOLLOW: ReadOptions = ALL.follow(true);

fn append(path: &Path, bytes: &[u8]) {
    File::options().append(true).create(true).open(path).unwrap().write_all(bytes).unwrap();
}

#[track_caller]
fn assert_reads(reader: &mut PartitionReader, expected: Range<i64>) {
    assert_eq!(offsets(reader), Vec::from_iter(expected));
}

#[test]
fn following_sees_appends_however_they_are_cut() {
    let scratch = Scratch::with_segments(&[]);
    let mut reader = scratch.open().reader(FOLLOW);
    assert_reads(&mut reader, 0..0);
    let mut seen = Vec::new();
    for piece in batches(0..15).concat().chunks(7) {
        append(&scratch.file(0, "log"), piece);
        seen.extend(offsets(&mut reader));
    }
    assert_eq!(seen, Vec::from_iter(0..15));
}

#[test]
fn following_sees_writes_into_preallocated_zeros() {
    let scratch = Scratch::with_segments(&[(0, &[vec![0; 10_000]])]);
    let mut reader = scratch.open().reader(FOLLOW);
    let mut log = File::options().write(true).open(scratch.file(0, "log")).unwrap();
    let mut seen = Vec::new();
    for piece in batches(0..15).concat().chunks(3) {
        log.write_all(piece).unwrap();
        seen.extend(offsets(&mut reader));
    }
    assert_eq!(seen, Vec::from_iter(0..15));
}

#[test]
fn zeros_that_were_read_ahead_are_not_taken_for_damage() {
    let scratch = Scratch::with_segments(&[(0, &[batch(0..5), vec![0; 100_000]])]);
    let mut reader = scratch.open().reader(ALL);
    assert!(reader.next_batch().unwrap().is_some());
    let mut log = File::options().write(true).open(scratch.file(0, "log")).unwrap();
    log.seek(SeekFrom::Start(batch(0..5).len() as u64)).unwrap();
    log.write_all(&batches(5..1000).concat()).unwrap();
    assert_reads(&mut reader, 5..1000);
}

#[test]
fn following_goes_through_rolls_and_deletions() {
    let scratch = Scratch::with_segments(&[(0, &batches(0..10))]);
    let mut reader = scratch.open().reader(FOLLOW);
    assert_reads(&mut reader, 0..10);

    append(&scratch.file(0, "log"), &batch(10..15));
    append(&scratch.file(15, "log"), &batch(15..20));
    append(&scratch.file(20, "log"), &[]);
    assert_reads(&mut reader, 10..20);

    fs::rename(scratch.file(0, "log"), scratch.file(0, "log.deleted")).unwrap();
    fs::remove_file(scratch.file(15, "log")).unwrap();
    append(&scratch.file(20, "log"), &batch(20..25));
    assert_reads(&mut reader, 20..25);

    fs::remove_dir_all(&scratch.dir).unwrap();
    assert_eq!(reader.next_batch().unwrap_err().kind(), FaultKind::Io);
}

#[test]
fn compaction_under_the_reader_repeats_and_skips_nothing() {
    for read_first in [1, 10, 11, 20] {
        let segments = [batches(0..10), batches(10..20), batches(20..30), batches(30..40)];
        let scratch = Scratch::with_segments(&[
            (0, &segments[0]),
            (10, &segments[1]),
            (20, &segments[2]),
            (30, &segments[3]),
        ]);
        let mut reader = scratch.open().reader(ALL);
        let mut seen = drain(&mut reader, read_first, |record| record.offset()).0;

        fs::write(scratch.file(0, "log.swap"), batches(0..30).concat()).unwrap();
        for base in [0, 10, 20] {
            fs::rename(scratch.file(base, "log"), scratch.file(base, "log.deleted")).unwrap();
        }
        fs::rename(scratch.file(0, "log.swap"), scratch.file(0, "log")).unwrap();
        seen.extend(offsets(&mut reader));
        assert_eq!(seen, Vec::from_iter(0..40), "after {read_first}");
    }
}

#[test]
fn following_outlives_a_truncation() {
    let scratch = Scratch::with_segments(&[(0, &batches(0..20))]);
    let mut reader = scratch.open().reader(FOLLOW);
    assert_reads(&mut reader, 0..20);
    edit(&scratch.file(0, "log"), |bytes| bytes.truncate(batch(0..5).len()));
    assert_reads(&mut reader, 0..0);
    append(&scratch.file(0, "log"), &[batch(5..17), batch(17..33)].concat());
    assert_reads(&mut reader, 20..33);
}

#[test]
fn following_committed_records_waits_for_the_marker() {
    let scratch = Scratch::with_segments(&[(0, &[batch(0..1), transactional(7, 1), batch(2..3)])]);
    let mut reader = scratch.open().reader(FOLLOW.read_committed(true));
    assert_reads(&mut reader, 0..1);
    append(
        &scratch.file(3, "log"),
        &[transactional(8, 3), marker(7, 4, Marker::commit(0))].concat(),
    );
    assert_reads(&mut reader, 1..3);
    append(&scratch.file(3, "log"), &[marker(8, 5, Marker::abort(0)), batch(6..8)].concat());
    assert_reads(&mut reader, 6..8);
}

#[test]
fn following_reports_damage_once() {
    let mut log = batches(0..10);
    log[1][80] ^= 1;
    let scratch = Scratch::with_segments(&[(0, &log)]);
    let mut reader = scratch.open().reader(FOLLOW);
    assert_eq!(kinds(&drain(&mut reader, usize::MAX, |_| ()).1), [FaultKind::Crc]);
    append(&scratch.file(10, "log"), &batch(10..15));
    assert_reads(&mut reader, 10..15);
}

#[test]
fn following_from_a_future_time_waits_for_it() {
    let scratch = Scratch::with_segments(&[(0, &batches(0..10))]);
    let mut reader = scratch.open().reader(FOLLOW);
    reader.seek_to_timestamp(time_of(17));
    assert_reads(&mut reader, 0..0);
    append(&scratch.file(10, "log"), &batches(10..20).concat());
    assert_reads(&mut reader, 17..20);
}
