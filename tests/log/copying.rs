//! A partition that is written from another's batches keeps its epochs, bounds and transactions.

use std::fs;

use kafka_records::log::{FaultKind, PartitionWriter, WriteOptions};
use kafka_records::{Batch, BatchOptions, Codec, Marker, NewRecord};

use crate::support::*;

fn writer(scratch: &Scratch) -> PartitionWriter {
    PartitionWriter::create(&scratch.dir, WriteOptions::new()).unwrap()
}

fn append(writer: &mut PartitionWriter, bytes: &[u8]) -> Result<(), FaultKind> {
    writer.append(&Batch::parse_without_crc_check(bytes).unwrap()).map_err(|error| error.kind())
}

fn in_epoch(epoch: i32, offset: i64) -> Vec<u8> {
    build(BatchOptions::new().partition_leader_epoch(epoch), offset, &[b"value"])
}

fn bounds(scratch: &Scratch) -> (i64, i64) {
    (scratch.open().log_start_offset().unwrap(), scratch.open().end_offset().unwrap())
}

#[test]
fn a_pushed_record_gets_the_latest_epoch() {
    let scratch = Scratch::new();
    let mut writer = writer(&scratch);
    append(&mut writer, &in_epoch(3, 0)).unwrap();
    append(&mut writer, &in_epoch(5, 1)).unwrap();
    writer.push(NewRecord::new(0)).unwrap();
    writer.finish().unwrap();
    let checkpoint = fs::read_to_string(scratch.dir.join("leader-epoch-checkpoint")).unwrap();
    assert_eq!(checkpoint, "0\n2\n3 0\n5 1\n");
    let log = fs::read(scratch.file(0, "log")).unwrap();
    assert_eq!(Batch::parse(&log[ranges(&log)[2].clone()]).unwrap().partition_leader_epoch(), 5);
}

#[test]
fn a_batch_that_a_broker_would_not_take_is_refused() {
    let scratch = Scratch::new();
    let mut writer = writer(&scratch);
    append(&mut writer, &in_epoch(5, 0)).unwrap();
    let mut flipped = in_epoch(5, 1);
    flipped[65] ^= 1;
    let mut keyless_marker = build(BatchOptions::new(), 1, &[b"value"]);
    keyless_marker[21..23].copy_from_slice(&marker(7, 1, Marker::abort(0))[21..23]);
    let crc = crc32c::crc32c(&keyless_marker[21..]);
    keyless_marker[17..21].copy_from_slice(&crc.to_be_bytes());
    for bad in [in_epoch(4, 1), flipped, keyless_marker] {
        assert_eq!(append(&mut writer, &bad), Err(FaultKind::Refused));
    }
    append(&mut writer, &in_epoch(5, 1)).unwrap();
    writer.finish().unwrap();
    assert_eq!(
        (offsets(&mut scratch.open().reader(ALL)), verify(&scratch.dir)),
        (vec![0, 1], vec![])
    );
}

#[test]
fn the_batch_in_which_the_log_starts_keeps_its_producer_and_last_sequence() {
    for (base_sequence, trimmed_sequence) in [(10, 12), (i32::MAX, 1), (i32::MAX - 2, i32::MAX)] {
        let scratch = Scratch::new();
        let mut writer = writer(&scratch);
        writer.set_log_start_offset(7).unwrap();
        let options = BatchOptions::new().producer(9, 2, base_sequence).partition_leader_epoch(4);
        append(&mut writer, &batch(0..5)).unwrap();
        append(&mut writer, &build(options, 5, &[b"gone", b"gone", b"a", b"b"])).unwrap();
        assert_eq!(append(&mut writer, &batch(0..5)), Err(FaultKind::Refused));
        writer.finish().unwrap();

        let log = fs::read(scratch.file(7, "log")).unwrap();
        let kept = Batch::parse(&log).unwrap();
        assert_eq!((kept.base_offset(), kept.record_count()), (Some(7), Some(2)));
        assert_eq!((kept.producer_id(), kept.base_sequence()), (9, trimmed_sequence));
        assert_eq!((kept.partition_leader_epoch(), kept.codec()), (4, Codec::NONE));
        assert_eq!((bounds(&scratch), verify(&scratch.dir)), ((7, 9), vec![]));
    }
}

#[test]
fn a_log_of_any_magic_can_start_within_a_batch() {
    let source = corpus("valid/mixed-magic");
    let all = records(&source, ALL);
    for start in all.iter().step_by(all.len() / 12).map(offset_of) {
        let scratch = Scratch::new();
        let mut writer = writer(&scratch);
        writer.set_log_start_offset(start).unwrap();
        let log = fs::read(&files(&source, "log")[0]).unwrap();
        ranges(&log).into_iter().for_each(|range| append(&mut writer, &log[range]).unwrap());
        writer.finish().unwrap();
        let wanted: Vec<_> = all.iter().filter(|it| offset_of(it) >= start).cloned().collect();
        assert_eq!(records(&scratch.dir, ALL), wanted, "from {start}");
    }
}

#[test]
fn the_bounds_of_a_log_need_no_record() {
    for (start, held, end) in [(40, 0..0, 40), (40, 0..0, 60), (40, 45..50, 60), (0, 0..5, 6)] {
        let scratch = Scratch::new();
        let mut writer = writer(&scratch);
        writer.set_log_start_offset(start).unwrap();
        batches(held).iter().for_each(|batch| append(&mut writer, batch).unwrap());
        writer.set_end_offset(end).unwrap();
        assert_eq!(writer.set_end_offset(end - 1).unwrap_err().kind(), FaultKind::Refused);
        assert_eq!(writer.set_log_start_offset(end).unwrap_err().kind(), FaultKind::Refused);
        writer.finish().unwrap();
        assert_eq!((bounds(&scratch), alarms(&scratch.dir)), ((start, end), vec![]));
    }
}

#[test]
fn transactions_without_any_marker_are_refused_unless_allowed() {
    let finish = |options, log: &[Vec<u8>]| {
        let scratch = Scratch::new();
        let mut writer = PartitionWriter::create(&scratch.dir, options).unwrap();
        log.iter().for_each(|batch| append(&mut writer, batch).unwrap());
        assert_eq!(writer.open_transactions().map(|it| it.producer_id()).collect::<Vec<_>>(), [7]);
        let result = writer.finish().map_err(|error| error.kind());
        assert_eq!(result.is_ok(), scratch.dir.exists());
        result
    };
    let (options, open) = (WriteOptions::new(), [transactional(7, 0)]);
    assert_eq!(finish(options, &open), Err(FaultKind::Refused));
    assert_eq!(finish(options.allow_open_transactions(true), &open), Ok(()));
    let ended = [transactional(7, 0), marker(7, 1, Marker::commit(0)), transactional(7, 2)];
    assert_eq!(finish(options, &ended), Ok(()));
}

#[test]
fn a_flush_does_not_hide_that_a_new_partition_has_no_marker() {
    let scratch = Scratch::new();
    let mut writer = writer(&scratch);
    append(&mut writer, &transactional(7, 0)).unwrap();
    writer.flush().unwrap();
    assert_eq!(writer.finish().unwrap_err().kind(), FaultKind::Refused);
}
