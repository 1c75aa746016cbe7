//! A repair restores what can be proved, and refuses a copy that would do harm.

use std::fs;
use std::ops::Range;

use kafka_records::log::{
    Error, Fault, FaultKind, Partition, PartitionMetadata, Repairer, Summary, TransactionOutcome,
};
use kafka_records::{Batch, BatchOptions, Batches, Decompressor, Marker};

use crate::support::*;

const OTHER_TOPIC: &[u8] = b"version: 0\ntopic_id: 3_QE2LSM9pGcUEHoWhsVBw";

fn run(repairer: &Repairer) -> Result<(Scratch, Summary, Vec<Fault>), Error> {
    let (out, mut faults) = (Scratch::new(), Vec::new());
    let result = repairer.run(&out.dir, |fault| faults.push(fault));
    assert_eq!(entries(out.root.path()).len(), usize::from(result.is_ok()));
    let summary = result?;
    assert_eq!(alarms(&out.dir), [], "after {faults:?}");
    Ok((out, summary, faults))
}

fn refusal(repairer: &Repairer) -> String {
    let Err(error) = run(repairer) else { panic!("a copy was made") };
    assert_eq!(error.kind(), FaultKind::Refused, "{error}");
    error.to_string()
}

fn assert_serves_as_kafka(repairer: &Repairer, name: &str) {
    let (out, summary, faults) = run(repairer).unwrap();
    assert_eq!(summary.unrepaired(), 0, "{faults:?}");
    assert_eq!(records(&out.dir, ALL), expected(name, "expected"));
    assert_eq!(records(&out.dir, COMMITTED), expected(name, "committed"));
}

fn zero(scratch: &Scratch, base_offset: i64, range: Range<usize>) {
    edit(&scratch.file(base_offset, "log"), |bytes| bytes[range].fill(0));
}

/// A transaction of producer 7 whose marker has left no trace, between plain batches.
fn with_lost_marker() -> Scratch {
    let lost = noise(marker(7, 2, Marker::commit(0)).len(), 3);
    Scratch::with_segments(&[(0, &[batch(0..1), transactional(7, 1), lost, batch(3..4)])])
}

#[test]
fn an_abort_marker_that_the_index_proves_is_written_again() {
    let log = fs::read(file(&partition("orders-0"), 208, "log")).unwrap();
    let is_abort = |range: &Range<usize>| {
        let marker = Batch::parse(&log[range.clone()]).unwrap().marker(&mut Decompressor::new());
        marker.unwrap().is_some_and(|it| it.control_type() == Marker::abort(0).control_type())
    };
    let scratch = Scratch::of("orders-0");
    zero(&scratch, 208, ranges(&log).into_iter().find(is_abort).unwrap());
    assert_serves_as_kafka(&scratch.open().repairer(ALL), "orders-0");
}

#[test]
fn a_transaction_with_no_evidence_is_aborted_unless_the_operator_knows_better() {
    let scratch = with_lost_marker();
    let repairer = scratch.open().repairer(ALL);
    let (out, summary, faults) = run(&repairer).unwrap();
    assert_eq!(offsets(&mut out.open().reader(COMMITTED)), [0, 3]);
    let doubt = faults.iter().find(|fault| fault.kind() == FaultKind::UnknownOutcome).unwrap();
    assert!(summary.unrepaired() > 0 && doubt.message().contains("7@1=commit"), "{doubt}");

    for (outcome, served) in
        [(TransactionOutcome::Commit, &[0, 1, 3][..]), (TransactionOutcome::Abort, &[0, 3])]
    {
        let (out, _, faults) = run(&repairer.clone().end_transaction(7, 1, outcome)).unwrap();
        assert_eq!(offsets(&mut out.open().reader(COMMITTED)), served);
        assert!(!kinds(&faults).contains(&FaultKind::UnknownOutcome));
    }
    let reason = refusal(&repairer.end_transaction(8, 1, TransactionOutcome::Commit));
    assert!(reason.contains("producer 8 has no transaction"), "{reason}");
}

#[test]
fn one_lost_offset_held_only_one_producer_s_marker() {
    let lost = noise(marker(7, 2, Marker::commit(0)).len(), 3);
    let log = [transactional(7, 0), transactional(8, 1), lost, marker(8, 3, Marker::commit(0))];
    let scratch = Scratch::with_segments(&[(0, &log)]);
    let repairer = scratch.open().repairer(ALL);
    let (out, _, faults) = run(&repairer).unwrap();
    assert_eq!(offsets(&mut out.open().reader(COMMITTED)), [0; 0]);
    assert!(kinds(&faults).contains(&FaultKind::TransactionInDoubt));

    let (out, summary, _) =
        run(&repairer.end_transaction(7, 0, TransactionOutcome::Commit)).unwrap();
    assert_eq!((offsets(&mut out.open().reader(COMMITTED)), summary.unrepaired()), (vec![0, 1], 0));
}

#[test]
fn a_new_producer_epoch_is_a_new_transaction() {
    let lost = noise(marker(7, 1, Marker::commit(0)).len(), 3);
    let bumped = build(BatchOptions::new().producer(7, 1, 0).transactional(true), 2, &[b"later"]);
    let log = [transactional(7, 0), lost.clone(), bumped, lost, batch(4..5)];
    let scratch = Scratch::with_segments(&[(0, &log)]);
    let repairer = scratch.open().repairer(ALL).end_transaction(7, 2, TransactionOutcome::Commit);
    for (repairer, is_whole) in [
        (repairer.clone(), false),
        (repairer.end_transaction(7, 0, TransactionOutcome::Abort), true),
    ] {
        let (out, summary, _) = run(&repairer).unwrap();
        assert_eq!(offsets(&mut out.open().reader(COMMITTED)), [2, 4]);
        assert_eq!(summary.unrepaired() == 0, is_whole);
    }
}

#[test]
fn a_last_marker_with_a_flipped_bit_is_no_loss_even_after_a_crash() {
    let log = [transactional(7, 0), marker(7, 1, Marker::commit(0))];
    let scratch = Scratch::with_segments(&[(0, &log)]);
    edit(&scratch.file(0, "log"), |bytes| *bytes.last_mut().unwrap() ^= 1);
    let (out, summary, faults) = run(&scratch.open().repairer(ALL)).unwrap();
    assert_eq!(summary.unrepaired(), 0, "{faults:?}");
    assert_eq!(offsets(&mut out.open().reader(COMMITTED)), [0]);
}

#[test]
fn the_operator_cannot_commit_what_a_marker_aborts() {
    let log = [transactional(7, 0), marker(7, 1, Marker::abort(0))];
    let scratch = Scratch::with_segments(&[(0, &log)]);
    let reason =
        refusal(&scratch.open().repairer(ALL).end_transaction(7, 0, TransactionOutcome::Commit));
    assert!(reason.contains("is known to be aborted"), "{reason}");
}

#[test]
fn two_replicas_damaged_in_different_places_give_a_whole_copy() {
    let (ours, theirs) = (Scratch::of("orders-0"), Scratch::of("orders-0"));
    zero(&ours, 208, 4096..8192);
    fs::remove_file(ours.file(0, "log")).unwrap();
    edit(&ours.file(433, "log"), |bytes| bytes.truncate(3000));
    zero(&theirs, 208, 12_288..13_000);
    assert!(run(&ours.open().repairer(ALL)).unwrap().1.unrepaired() > 0);
    assert_serves_as_kafka(&ours.open().repairer(ALL).replica(theirs.open()), "orders-0");
}

#[test]
fn a_lagging_original_s_index_proves_no_commit_in_a_replica_s_damage() {
    let log = [
        transactional(8, 0),
        marker(8, 1, Marker::abort(0)),
        batch(2..3),
        transactional(7, 3),
        marker(7, 4, Marker::abort(0)),
        transactional(7, 5),
        marker(7, 6, Marker::commit(0)),
    ];
    // The original has a valid transaction index. It ends at offset 2, in a damaged batch.
    let ours = run(&Scratch::with_segments(&[(0, &log[..3])]).open().repairer(ALL)).unwrap().0;
    edit(&ours.file(0, "log"), |bytes| *bytes.last_mut().unwrap() ^= 1);
    let mut theirs = log;
    theirs[4] = noise(theirs[4].len(), 3);
    let theirs = Scratch::with_segments(&[(0, &theirs)]);

    let (out, _, faults) = run(&ours.open().repairer(ALL).replica(theirs.open())).unwrap();
    assert_eq!(offsets(&mut out.open().reader(COMMITTED)), [2, 5]);
    assert!(kinds(&faults).contains(&FaultKind::UnknownOutcome), "{faults:?}");
}

#[test]
fn a_copy_with_a_new_marker_is_still_a_replica() {
    let log = [batch(0..1), transactional(7, 1), marker(7, 2, Marker::commit(5)), batch(3..4)];
    let (theirs, lost) = (Scratch::with_segments(&[(0, &log)]), with_lost_marker());
    let ours = run(&lost.open().repairer(ALL).end_transaction(7, 1, TransactionOutcome::Commit))
        .unwrap()
        .0;
    edit(&ours.file(0, "log"), |bytes| *bytes.last_mut().unwrap() ^= 1);
    let (out, summary, _) = run(&ours.open().repairer(ALL).replica(theirs.open())).unwrap();
    assert_eq!(summary.unrepaired(), 0);
    assert_eq!(offsets(&mut out.open().reader(COMMITTED)), [0, 1, 3]);
}

#[test]
fn the_empty_batch_of_another_copy_fills_no_loss() {
    let options = BatchOptions::new().partition_leader_epoch(0);
    let log = [0, 1].map(|offset| build(options, offset, &[b"value"]));
    let scratch = Scratch::with_segments(&[(0, &log)]);
    edit(&scratch.file(0, "log"), |bytes| *bytes.last_mut().unwrap() ^= 1);
    let repairer = scratch.open().repairer(ALL);
    let lossy = run(&repairer).unwrap().0;
    assert_eq!(run(&repairer.replica(lossy.open())).unwrap().1.unrepaired(), 1);
}

#[test]
fn a_replica_of_another_log_is_refused() {
    let ours = Scratch::of("orders-0");
    zero(&ours, 208, 4096..8192);
    let repairer = ours.open().repairer(ALL);
    refusal(&repairer.clone().replica(Partition::open(partition("clicks-4")).unwrap()));

    let recreated = Scratch::of("orders-0");
    fs::write(recreated.dir.join("partition.metadata"), OTHER_TOPIC).unwrap();
    assert!(refusal(&repairer.clone().replica(recreated.open())).contains("topic id"));

    let diverged = Scratch::with_segments(&[(0, &batches(0..560))]);
    assert!(refusal(&repairer.replica(diverged.open())).contains("the two differ at offset 0"));
}

#[test]
fn a_damaged_topic_id_must_come_from_somewhere() {
    let (scratch, original) =
        (Scratch::of("orders-0"), Partition::open(partition("orders-0")).unwrap());
    let id = original.metadata().unwrap().unwrap();
    let other = PartitionMetadata::parse(OTHER_TOPIC).unwrap();
    assert!(refusal(&scratch.open().repairer(ALL).metadata(other)).contains("cannot be both"));

    fs::write(scratch.dir.join("partition.metadata"), [0; 43]).unwrap();
    let repairer = scratch.open().repairer(ALL);
    assert!(refusal(&repairer).contains("topic id"));
    for repairer in [repairer.clone().metadata(id.clone()), repairer.replica(original)] {
        assert_eq!(run(&repairer).unwrap().0.open().metadata().unwrap(), Some(id.clone()));
    }
}

#[test]
fn a_tiered_partition_keeps_the_epochs_of_its_remote_data() {
    let (scratch, epochs) =
        (Scratch::with_segments(&[(100, &batches(100..110))]), "0\n2\n0 0\n3 60\n");
    let repairer = scratch.open().repairer(ALL).tiered(true);
    assert!(refusal(&repairer).contains("remote"));
    fs::write(scratch.dir.join("leader-epoch-checkpoint"), epochs).unwrap();
    let copy = run(&repairer).unwrap().0;
    assert_eq!(fs::read_to_string(copy.dir.join("leader-epoch-checkpoint")).unwrap(), epochs);
}

#[test]
fn where_an_abort_of_remote_records_began_comes_from_a_replica_or_is_reported() {
    // Kafka aborts transactions in this segment that began at offsets 143 and 418.
    let (scratch, replica) = (Scratch::of("orders-0"), Scratch::of("orders-0"));
    scratch.remove(&["snapshot", "txnindex", "index", "timeindex"]);
    for remote in [0, 208] {
        fs::remove_file(scratch.file(remote, "log")).unwrap();
    }
    let repairer = scratch.open().repairer(ALL);
    assert_eq!(run(&repairer.clone().tiered(false)).unwrap().1.unrepaired(), 0);
    let (_, summary, faults) = run(&repairer.clone().tiered(true)).unwrap();
    let names_the_abort = |fault: &Fault| fault.message().contains("2001 aborts at offset 435");
    assert!(summary.unrepaired() > 0 && faults.iter().any(names_the_abort), "{faults:?}");

    let (out, summary, _) = run(&repairer.tiered(true).replica(replica.open())).unwrap();
    assert_eq!(summary.unrepaired(), 0);
    // An entry ends with a stable offset, which in Kafka's also counts remote commits.
    let aborts = |of: &Scratch| {
        let index = fs::read(of.file(433, "txnindex")).unwrap();
        index.chunks(34).map(|entry| entry[..26].to_vec()).collect::<Vec<_>>()
    };
    assert_eq!(aborts(&out), aborts(&replica));

    // A producer's id, and where its open transaction began.
    let open = |of: &Scratch| {
        let entries = producers(&of.file(433, "snapshot")).into_iter();
        entries.map(|entry| [&entry[..8], &entry[38..]].concat()).collect::<Vec<_>>()
    };
    assert_eq!(open(&out).iter().filter(|it| open(&replica).contains(it)).count(), 2);
}

#[test]
fn a_lost_end_is_not_given_out_again() {
    let scratch = Scratch::of("orders-0");
    edit(&scratch.file(433, "log"), |bytes| bytes.truncate(3000));
    let (out, summary, _) = run(&scratch.open().repairer(ALL)).unwrap();
    assert_eq!((out.open().end_offset().unwrap(), summary.unrepaired() > 0), (557, true));

    let last_segment = fs::read(files(&out.dir, "log").last().unwrap()).unwrap();
    let last = Batches::new(&last_segment).last().unwrap().unwrap();
    assert_eq!((last.next_offset(), last.record_count()), (557, Some(0)));
}

#[test]
fn segments_keep_their_modification_time() {
    let scratch = Scratch::of("orders-0");
    edit(&scratch.file(208, "log"), |_| {});
    let copy = run(&scratch.open().repairer(ALL)).unwrap().0;
    assert_eq!(
        copy.file(208, "log").metadata().unwrap().modified().unwrap(),
        std::time::UNIX_EPOCH
    );
}
