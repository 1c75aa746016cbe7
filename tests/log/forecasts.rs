//! What verification predicts in a broker's directory, and the risks that it notes anywhere.
//!
//! The `loading` suite in `tests/kafka` checks these forecasts against Kafka's own code.

use std::fs;

use kafka_records::log::BrokerOutcome::{self, Deletes, Halts, ServesCorrectly, ServesWrongly};
use kafka_records::log::FaultKind;
use kafka_records::{BatchBuilder, BatchOptions, NewRecord};

use crate::support::*;

/// `orders-0` of the corpus, whose last segment starts at 433 and has an open transaction.
fn on_a_broker(is_stopped_cleanly: bool) -> Scratch {
    let scratch = Scratch::of("orders-0");
    let root = scratch.root.path();
    fs::write(root.join("meta.properties"), "version=1\nnode.id=1\ncluster.id=c\n").unwrap();
    fs::write(root.join("recovery-point-offset-checkpoint"), "0\n1\norders 0 208\n").unwrap();
    if is_stopped_cleanly {
        fs::write(root.join(".kafka_cleanshutdown"), "").unwrap();
    }
    scratch
}

fn forecasts(scratch: &Scratch) -> Vec<(FaultKind, Option<BrokerOutcome>)> {
    let faults = alarms(&scratch.dir).into_iter();
    faults.map(|fault| (fault.kind(), fault.forecast().map(|it| it.outcome()))).collect()
}

#[test]
fn bad_bytes_cost_later_records_only_where_the_broker_recovers() {
    let cases = [
        (Scratch::of("orders-0"), 208, None),
        (on_a_broker(true), 208, Some(ServesWrongly)),
        (on_a_broker(false), 0, Some(ServesWrongly)),
        (on_a_broker(false), 208, Some(Deletes)),
    ];
    for (scratch, base, outcome) in cases {
        edit(&scratch.file(base, "log"), |bytes| bytes[30] ^= 1);
        assert_eq!(forecasts(&scratch), [(FaultKind::Crc, outcome)]);
    }
}

#[test]
fn zeros_in_the_place_of_records_are_bad_bytes() {
    let cases = [(true, 208, ServesWrongly), (false, 208, Deletes), (true, 433, Halts)];
    for (is_stopped_cleanly, base, outcome) in cases {
        let scratch = on_a_broker(is_stopped_cleanly);
        edit(&scratch.file(base, "log"), |bytes| {
            let start = ranges(bytes)[3].start;
            bytes[start..].fill(0);
        });
        assert_eq!(forecasts(&scratch), [(FaultKind::MissingRecords, Some(outcome))]);
    }
}

#[test]
fn a_wrong_index_is_harmless_where_the_broker_writes_it_again() {
    for (is_stopped_cleanly, outcome) in [(true, ServesWrongly), (false, ServesCorrectly)] {
        let scratch = on_a_broker(is_stopped_cleanly);
        edit(&scratch.file(208, "index"), |bytes| bytes[7] ^= 1);
        assert_eq!(forecasts(&scratch), [(FaultKind::OffsetIndex, Some(outcome))]);
    }
}

#[test]
fn an_open_transaction_needs_a_snapshot_only_after_a_clean_stop() {
    let [clean, crashed] = [true, false].map(on_a_broker);
    clean.remove(&["snapshot"]);
    crashed.remove(&["snapshot"]);
    assert_eq!(forecasts(&clean), [(FaultKind::MissingSnapshot, Some(ServesWrongly))]);
    assert_eq!(forecasts(&crashed), []);
}

#[test]
fn a_transaction_that_is_open_below_the_log_start_is_noted() {
    let scratch = on_a_broker(true);
    let checkpoint = scratch.root.path().join("log-start-offset-checkpoint");
    for (start, notes) in [(546, vec![]), (547, vec![FaultKind::HangingTransaction])] {
        fs::write(&checkpoint, format!("0\n1\norders 0 {start}\n")).unwrap();
        assert_eq!(kinds(&verify(&scratch.dir)), notes);
    }
}

/// Returns the kinds and positions of the notes on a log with this second batch.
fn notes_on(second: Vec<u8>) -> Vec<(FaultKind, Option<u64>)> {
    let scratch = Scratch::with_segments(&[(0, &[batch(0..2), second, batch(4..6)])]);
    let faults = verify(&scratch.dir).into_iter();
    let notes = faults.filter(|fault| fault.kind() != FaultKind::MissingIndex);
    notes.inspect(|it| assert!(it.kind().is_note())).map(|it| (it.kind(), it.position())).collect()
}

#[test]
fn a_timestamp_in_microseconds_is_noted_with_its_place() {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().base_offset(2));
    builder.push(NewRecord::new(time_of(2) * 1000)).unwrap();
    let place = Some(batch(0..2).len() as u64);
    assert_eq!(notes_on(builder.finish().unwrap().to_vec()), [(FaultKind::FutureTimestamp, place)]);
}

#[test]
fn a_largest_timestamp_below_a_record_s_is_noted_with_its_place() {
    const CRC: usize = 17;
    const MAX_TIMESTAMP: usize = 35;
    let mut second = batch(2..4);
    second[MAX_TIMESTAMP..][..8].copy_from_slice(&time_of(2).to_be_bytes());
    let crc = kafka_records::crc::crc32c(&second[CRC + 4..]);
    second[CRC..][..4].copy_from_slice(&crc.to_be_bytes());
    assert_eq!(notes_on(second), [(FaultKind::MaxTimestamp, Some(batch(0..2).len() as u64))]);
}
