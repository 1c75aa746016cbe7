//! The read-committed filter.

use kafka_records::*;

use crate::wire::{Raw, control_record};

const ABORT: u8 = 0;
const COMMIT: u8 = 1;

fn data(producer: i64) -> Raw {
    Raw { attributes: 0x10, producer: (producer, 0, 0), ..Raw::one() }
}

fn markers(producer: i64, types: &[u8]) -> Raw {
    let records: Vec<_> =
        types.iter().map(|&it| control_record(0, &[0, 0, 0, it], &[0; 6])).collect();
    Raw { attributes: 0x30, producer: (producer, 0, -1), last_offset_delta: 0, ..Raw::of(&records) }
}

/// Returns the offsets admitted, when each batch takes one offset from 10 on.
fn admitted(aborted: &[(i64, i64)], log: &[Raw]) -> Vec<i64> {
    let aborted = aborted.iter().map(|&(producer, first)| AbortedTransaction::new(producer, first));
    let mut filter = ReadCommitted::new(aborted);
    let mut admit = |offset, raw: &Raw| {
        let bytes = Raw { base_offset: offset, ..raw.clone() }.bytes();
        filter.admit(&Batch::parse(&bytes).unwrap(), &mut Decompressor::new()).unwrap()
    };
    (10..).zip(log).filter(|&(offset, raw)| admit(offset, raw)).map(|(offset, _)| offset).collect()
}

#[test]
fn only_the_aborted_range_of_a_producer_is_dropped() {
    let log = [COMMIT, ABORT, COMMIT].map(|end| [data(0), markers(0, &[end])]).concat();
    assert_eq!(admitted(&[(0, 12)], &log), [10, 14]);
}

#[test]
fn other_producers_and_plain_batches_pass_and_the_list_has_no_order() {
    let idempotent = Raw { attributes: 0, ..data(1) };
    let kraft = Raw { attributes: 0x20, ..markers(-1, &[2]) };
    let log =
        [data(1), data(2), idempotent, Raw::one(), kraft, data(3), data(1), markers(1, &[ABORT])];
    assert_eq!(admitted(&[(3, 15), (1, 10)], &log), [11, 12, 13]);
}

#[test]
fn a_read_may_start_on_a_marker_or_meet_one_that_is_not_listed() {
    let log = [markers(1, &[ABORT]), data(1), markers(2, &[ABORT]), data(2)];
    assert_eq!(admitted(&[(1, 4)], &log), [11, 13]);
}

#[test]
fn the_first_marker_of_a_batch_counts_and_an_empty_batch_changes_nothing() {
    let after = |types: &[u8]| admitted(&[(1, 10)], &[data(1), markers(1, types), data(1)]);
    assert_eq!(
        [after(&[ABORT, COMMIT]), after(&[COMMIT, ABORT]), after(&[])],
        [vec![12], vec![], vec![]]
    );
}

#[test]
fn a_transaction_keeps_its_fields_apart() {
    let transaction = AbortedTransaction::new(7, 40);
    assert_eq!((transaction.producer_id(), transaction.first_offset()), (7, 40));
}
