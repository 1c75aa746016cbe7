//! Two replicas: where they differ, and which to keep.

use std::fs;
use std::ops::Range;

use kafka_records::log::{
    Comparison, DifferenceKind, FaultKind, LogDir, Partition, ReplicaVerdict, Side,
};
use kafka_records::{BatchBuilder, BatchOptions, Codec, Header, Marker, NewRecord};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{
    ALL, PARTITIONS, Scratch, build, corpus, edit, entries, expected, json_lines, marker,
    partition, ranges, time_of, transactional,
};

/// A batch with records at these offsets, whose values depend on the epoch and on nothing else.
fn led(epoch: i32, offsets: impl IntoIterator<Item = i64>) -> Vec<u8> {
    let options = BatchOptions::new().partition_leader_epoch(epoch);
    let mut builder = BatchBuilder::new(Vec::new(), options);
    for offset in offsets {
        let value = epoch.to_be_bytes();
        builder.push(NewRecord::new(time_of(offset)).offset(offset).value(&value)).unwrap();
    }
    builder.finish().unwrap().to_vec()
}

fn log(batches: &[Vec<u8>]) -> Scratch {
    Scratch::with_segments(&[(0, batches)])
}

/// Compares two replicas in both orders, and checks that the results agree.
#[track_caller]
fn compare(first: &Partition, second: &Partition) -> Comparison {
    let [found, mirrored] =
        [(first, second), (second, first)].map(|(a, b)| a.compare(b, ALL, drop));
    assert!(found.replicas.iter().eq(mirrored.replicas.iter().rev()));
    let other = |side| if side == Side::First { Side::Second } else { Side::First };
    assert_eq!(found.replica_to_keep(), mirrored.replica_to_keep().map(other));
    let gist = |it: &Comparison| (it.first_difference.map(|it| it.offset), it.shared_records);
    assert_eq!(gist(&found), gist(&mirrored));
    found
}

#[track_caller]
fn difference(first: &Scratch, second: &Scratch) -> (i64, DifferenceKind, Option<Side>) {
    let found = compare(&first.open(), &second.open());
    assert_eq!(found.verdict(), ReplicaVerdict::Diverged);
    let difference = found.first_difference.unwrap();
    (difference.offset, difference.kind, found.replica_to_keep())
}

#[test]
fn another_codec_and_dropped_records_are_no_difference() {
    let partitions = PARTITIONS.map(|name| (partition(name), expected(name, "expected").len()));
    let cases = ["mixed-magic", "java-v1", "compacted", "transactions"].map(|name| {
        let case = corpus("valid").join(name);
        let count = json_lines(&case.join("expected.jsonl")).len();
        (case, count)
    });
    for (dir, count) in partitions.into_iter().chain(cases) {
        let (original, copy) = (Partition::open(&dir).unwrap(), Scratch::new());
        let start = original.log_start_offset().unwrap();
        let rewriter = original.rewriter(ALL).codec(Codec::NONE).drop_offsets(start..=start + 20);
        let dropped = rewriter.run(&copy.dir, drop).unwrap().dropped_records;

        let found = compare(&original, &copy.open());
        assert_eq!(
            (found.verdict(), found.replica_to_keep()),
            (ReplicaVerdict::Same, None),
            "{dir:?}"
        );
        assert_eq!(found.shared_records, count as u64 - dropped);
        assert_eq!(found.replicas.map(|it| it.unshared_records), [dropped, 0]);
    }
}

#[test]
fn a_replica_that_ends_sooner_lags_even_with_no_offset_in_common() {
    let behind = log(&[led(1, 0..4), led(1, 4..6)]);
    for (start, shared) in [(0, 6), (5, 1), (20, 0)] {
        let batches = [led(1, start..22), led(3, 22..25)];
        let found = compare(&behind.open(), &Scratch::with_segments(&[(start, &batches)]).open());
        assert_eq!(
            (found.verdict(), found.replica_to_keep()),
            (ReplicaVerdict::Lagging, Some(Side::Second))
        );
        assert_eq!(found.shared_records, shared);
        let ends =
            found.replicas.map(|it| (it.end_offset, it.last_leader_epoch, it.unshared_records));
        assert_eq!(ends, [(6, Some(1), 0), (25, Some(3), 0)]);
    }
}

/// The follower of KIP-101 has a longer tail, and that of KIP-279 an epoch that its leader never saw.
#[test]
fn the_replica_that_ends_in_the_later_epoch_is_kept_however_short() {
    let old_leader = log(&[led(0, 0..3), led(0, 3..9)]);
    let new_leader = log(&[led(0, 0..3), led(2, 3..4)]);
    assert_eq!(
        difference(&old_leader, &new_leader),
        (3, DifferenceKind::LeaderEpoch([0, 2]), Some(Side::Second))
    );
    assert_eq!(
        difference(&new_leader, &old_leader),
        (3, DifferenceKind::LeaderEpoch([2, 0]), Some(Side::First))
    );

    let elected_again = log(&[led(0, 0..3), led(0, 3..9), led(3, 9..10)]);
    let found = difference(&elected_again, &new_leader);
    assert_eq!(found, (3, DifferenceKind::LeaderEpoch([0, 2]), Some(Side::First)));
}

#[test]
fn a_leader_that_has_written_nothing_yet_is_kept() {
    let (old_leader, new_leader) = (log(&[led(0, 0..3), led(0, 3..9)]), log(&[led(0, 0..3)]));
    fs::write(new_leader.dir.join("leader-epoch-checkpoint"), "0\n2\n0 0\n1 3\n").unwrap();
    let found = compare(&old_leader.open(), &new_leader.open());
    assert_eq!(
        (found.verdict(), found.replica_to_keep()),
        (ReplicaVerdict::Lagging, Some(Side::Second))
    );
}

#[test]
fn compaction_does_not_hide_a_divergence() {
    let stale = log(&[led(0, 0..3), led(0, 3..9)]);
    let compacted = log(&[led(0, 0..3), led(2, 20..22)]);
    let checkpoint = compacted.dir.join("leader-epoch-checkpoint");
    fs::write(&checkpoint, "0\n2\n0 0\n2 5\n").unwrap();
    assert_eq!(
        difference(&stale, &compacted),
        (5, DifferenceKind::LeaderEpoch([0, 2]), Some(Side::Second))
    );

    fs::write(&checkpoint, "0\n2\n0 0\n2 9\n").unwrap();
    assert_eq!(compare(&stale.open(), &compacted.open()).verdict(), ReplicaVerdict::Lagging);

    let ends_before = log(&[led(2, 0..3)]);
    let starts_after = Scratch::with_segments(&[(7, &[led(1, 7..9)])]);
    let found = difference(&ends_before, &starts_after);
    assert_eq!(found, (7, DifferenceKind::LeaderEpoch([2, 1]), Some(Side::First)));
}

#[test]
fn every_part_of_a_record_counts() {
    let headers = [Header::new(b"h", b"1")];
    let usual = NewRecord::new(5).key(b"k").value(b"").headers(&headers);
    let producer = BatchOptions::new().producer(7, 0, 0);
    let with = |options, second| {
        let mut builder = BatchBuilder::new(Vec::new(), options);
        [usual, second].into_iter().for_each(|record| builder.push(record).unwrap());
        log(&[builder.finish().unwrap().to_vec()])
    };
    let ours = with(producer, usual);
    for record in [usual.timestamp(6), usual.key(b"K"), usual.value_opt(None), usual.headers(&[])] {
        assert_eq!(difference(&ours, &with(producer, record)), (1, DifferenceKind::Record, None));
    }
    for options in [
        producer.producer(8, 0, 0),
        producer.producer(7, 1, 0),
        producer.producer(7, 0, 1),
        producer.transactional(true),
    ] {
        assert_eq!(difference(&ours, &with(options, usual)), (0, DifferenceKind::Producer, None));
    }
    let anonymous = with(BatchOptions::new(), usual);
    assert_eq!(compare(&ours.open(), &anonymous.open()).verdict(), ReplicaVerdict::Same);
}

#[test]
fn markers_are_compared_by_outcome() {
    let ending = |last| log(&[transactional(7, 0), last]);
    let ours = ending(marker(7, 1, Marker::commit(0)));
    for other in [marker(7, 1, Marker::abort(0)), build(BatchOptions::new(), 1, &[b"data"])] {
        assert_eq!(difference(&ours, &ending(other)), (1, DifferenceKind::Record, None));
    }
    let written_again = ending(marker(7, 1, Marker::commit(4)));
    assert_eq!(compare(&ours.open(), &written_again.open()).verdict(), ReplicaVerdict::Same);
}

#[test]
fn a_marker_may_be_gone_only_along_with_its_records() {
    let [data, abort, after] = [transactional(7, 0), marker(7, 1, Marker::abort(0)), led(0, 2..3)];
    let ours = log(&[data.clone(), abort, after.clone()]);
    let verdict = |batches| compare(&ours.open(), &log(batches).open()).verdict();
    assert_eq!(verdict(std::slice::from_ref(&after)), ReplicaVerdict::Same);
    assert_eq!(verdict(std::slice::from_ref(&data)), ReplicaVerdict::Lagging);
    // A replica that lacks the marker is not kept, even if it has a later epoch.
    let lacking = log(&[data.clone(), after.clone(), led(1, 3..4)]);
    assert_eq!(difference(&ours, &lacking), (1, DifferenceKind::MissingMarker(Side::Second), None));
    assert_eq!(difference(&lacking, &ours), (1, DifferenceKind::MissingMarker(Side::First), None));
}

#[test]
fn different_topic_ids_are_unrelated() {
    let other = Scratch::of("orders-0");
    let id = "version: 0\ntopic_id: 3_QE2LSM9pGcUEHoWhsVBg";
    let original = Partition::open(corpus("../broker/logs/orders-0")).unwrap();
    fs::write(other.dir.join("partition.metadata"), id).unwrap();
    let found = compare(&original, &other.open());
    assert_eq!((found.verdict(), found.replica_to_keep()), (ReplicaVerdict::Unrelated, None));
}

#[test]
fn two_partitions_of_a_broker_are_unrelated() {
    let open = |name| Partition::open(corpus("../broker/logs").join(name)).unwrap();
    for other in ["events-1", "events-2"] {
        let found = compare(&open("events-0"), &open(other));
        assert_eq!((found.verdict(), found.replica_to_keep()), (ReplicaVerdict::Unrelated, None));
    }
}

#[test]
fn a_corrupt_epoch_does_not_decide_which_replica_to_keep() {
    let (sound, other) = (Scratch::of("orders-0"), Scratch::of("orders-0"));
    edit(&other.file(433, "log"), |bytes| {
        let last = ranges(bytes).pop().unwrap();
        bytes[last.start + 15] ^= 8;
    });
    let wrecked = DifferenceKind::LeaderEpoch([6, 14]);
    assert_eq!(difference(&sound, &other), (556, wrecked, None));
    assert_eq!(compare(&sound.open(), &other.open()).replicas.map(|it| it.faults), [0, 1]);

    // The same batch, retried with a new leader whose checkpoint has that epoch.
    fs::write(other.dir.join("leader-epoch-checkpoint"), "0\n1\n14 556\n").unwrap();
    assert_eq!(difference(&sound, &other), (556, wrecked, Some(Side::Second)));
}

#[test]
fn damage_is_never_reported_as_agreement() {
    for case in entries(&corpus("damaged")) {
        let damaged = Partition::open(&case).unwrap();
        assert_eq!(compare(&damaged, &damaged).verdict(), ReplicaVerdict::Unknown, "{case:?}");
    }
    let harms: [fn(&Scratch); 5] = [
        |it| edit(&it.file(208, "log"), |bytes| bytes[100] ^= 1),
        |it| edit(&it.file(433, "log"), |bytes| bytes.truncate(bytes.len() - 5)),
        |it| fs::remove_file(it.file(208, "log")).unwrap(),
        |it| fs::write(it.dir.join("leader-epoch-checkpoint"), [0; 9]).unwrap(),
        |it| fs::write(it.dir.join("partition.metadata"), [0; 9]).unwrap(),
    ];
    let sound = Partition::open(partition("orders-0")).unwrap();
    for harm in harms {
        let damaged = Scratch::of("orders-0");
        harm(&damaged);
        let found = compare(&sound, &damaged.open());
        assert_eq!((found.verdict(), found.replica_to_keep()), (ReplicaVerdict::Unknown, None));
        assert_eq!(found.replicas.map(|it| it.faults > 0), [false, true]);
    }
}

#[test]
fn verification_notes_only_replicas_of_one_topic_that_have_diverged() {
    let notes = |replicas: &[&Scratch]| {
        let dirs: Vec<_> =
            replicas.iter().map(|it| LogDir::open(it.root.path()).unwrap()).collect();
        let mut notes = Vec::new();
        LogDir::verify_replicas(&dirs, ALL, |it| notes.push((it.kind(), it.path().to_owned())));
        notes
    };
    let leader = log(&[led(0, 0..3), led(2, 3..5), led(2, 5..30)]);
    let (lagging, empty) = (log(&[led(0, 0..3), led(2, 3..5)]), log(&[]));
    let stale = log(&[led(0, 0..3), led(0, 3..9)]);
    assert_eq!(notes(&[&lagging, &empty, &leader]), []);
    assert_eq!(notes(&[&lagging, &stale, &leader]), [(FaultKind::Diverged, stale.dir.clone())]);

    let compacted = Scratch::with_segments(&[(0, &[led(0, 0..3)]), (20, &[led(2, 20..22)])]);
    fs::write(compacted.dir.join("leader-epoch-checkpoint"), "0\n2\n0 0\n2 3\n").unwrap();
    assert_eq!(notes(&[&compacted, &stale]), [(FaultKind::Diverged, stale.dir.clone())]);

    let meta = "version=1\nnode.id=1\ncluster.id=a2Fma2EtcmVjb3Jkcy0wMQ\n";
    fs::write(leader.root.path().join("meta.properties"), meta).unwrap();
    assert_eq!(notes(&[&stale, &leader]), []);
    let id = "version: 0\ntopic_id: 3_QE2LSM9pGcUEHoWhsVBg";
    fs::write(compacted.dir.join("partition.metadata"), id).unwrap();
    assert_eq!(notes(&[&compacted, &stale]), []);
}

/// For each offset: whether a record is there, and whether a batch ends after it.
fn replica(shape: &[(bool, bool)], offsets: Range<i64>, odd: Option<i64>) -> (Scratch, Vec<i64>) {
    let has_record = |&offset: &i64| shape[offset as usize].0;
    let held: Vec<_> = offsets.clone().filter(has_record).collect();
    let batch = |offsets: &[i64]| {
        let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
        for &offset in offsets {
            builder.push(NewRecord::new((odd == Some(offset)).into()).offset(offset)).unwrap();
        }
        builder.finish().unwrap().to_vec()
    };
    let batches: Vec<_> = held.split_inclusive(|&it| shape[it as usize].1).map(batch).collect();
    (Scratch::with_segments(&[(offsets.start, &batches)]), held)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_result_is_that_of_two_lists_of_records_however_they_are_batched(
        shapes in prop::array::uniform2(
            prop::collection::vec((prop::bool::weighted(0.8), prop::bool::weighted(0.25)), 40)),
        ranges in prop::array::uniform2((0..20_i64, 15..40_i64)),
        odd in prop::option::of(0..40_i64),
    ) {
        let (first, ours) = replica(&shapes[0], ranges[0].0..ranges[0].1, odd);
        let (second, theirs) = replica(&shapes[1], ranges[1].0..ranges[1].1, None);
        let found = compare(&first.open(), &second.open());

        let common: Vec<_> = ours.iter().copied().filter(|it| theirs.contains(it)).collect();
        let odd = odd.filter(|it| common.contains(it));
        prop_assert_eq!(found.first_difference.map(|it| it.offset), odd);
        let shared = common.iter().filter(|&&it| odd.is_none_or(|odd| it < odd)).count();
        prop_assert_eq!(found.shared_records, shared as u64);
        if odd.is_none() {
            let unshared = |own: &[i64], other: &[i64], start| {
                let offsets = start..other.last().map_or(start, |last| last + 1);
                own.iter().filter(|it| offsets.contains(it) && !other.contains(it)).count() as u64
            };
            let wanted = [unshared(&ours, &theirs, ranges[1].0), unshared(&theirs, &ours, ranges[0].0)];
            prop_assert_eq!(found.replicas.map(|it| it.unshared_records), wanted);
        }
    }
}
