//! The oracle can fail: each test falsifies a right outcome, and expects the rule to be named.

use std::ops::RangeInclusive;

use crate::broker::{Batch, EPOCHS, Role, file_name};
use crate::case::{AtRest, Case};
use crate::oracle::{self, Rule};
use crate::outcome::{Alarm, Outcome, Seen, Start};
use crate::product;

/// How many seeds each falsehood is tried on.
const TRIALS: usize = 5;

/// `falsify` gives `None` for a case that does not lend itself. Every other must break `rule`.
fn assert_breaks(rule: Rule, falsify: impl Fn(&AtRest, &mut Outcome) -> Option<()>) {
    let trial = |seed| {
        let Case::AtRest(case) = Case::new(seed) else { return None };
        let mut outcome = product::at_rest(&case);
        let before = oracle::judge(&case, &outcome);
        (before.breaches.is_empty() && before.excuses.is_empty()).then_some(())?;
        falsify(&case, &mut outcome)?;
        let breaches = oracle::judge(&case, &outcome).breaches;
        assert!(breaches.iter().any(|it| it.rule == rule), "seed {seed} gave {breaches:?}");
        Some(())
    };
    assert_eq!((0..1_000).filter_map(trial).take(TRIALS).count(), TRIALS);
}

fn healthy(case: &AtRest) -> Option<()> {
    case.disk.injuries.is_empty().then_some(())
}

fn seen(batch: &Batch) -> Seen {
    let records = batch.records.iter().map(|record| record.offset).collect();
    Seen { bytes: batch.bytes.clone(), last: batch.last, records }
}

fn damage(lost: RangeInclusive<i64>) -> Alarm {
    Alarm { is_damage: true, lost: Some(lost), ..Alarm::obstacle("made up") }
}

/// A batch of a transaction that was aborted.
fn aborted(case: &AtRest) -> Option<Seen> {
    let truth = &case.disk.truth;
    let is_aborted = |number: usize| {
        truth.transactions[number].marker.is_some() && !truth.transactions[number].is_committed
    };
    let mut log = truth.log().map(|it| it.1).filter(|batch| !batch.records.is_empty());
    log.find(|batch| matches!(batch.role, Role::Data(number) if is_aborted(number))).map(seen)
}

/// The first lost range of the whole read, if it has an end and a record was really lost there.
fn first_loss<'a>(case: &AtRest, outcome: &'a mut Outcome) -> Option<&'a mut RangeInclusive<i64>> {
    let lost = outcome.readings[0].alarms.iter_mut().find_map(|alarm| alarm.lost.as_mut())?;
    let mut records = case.disk.truth.log().flat_map(|it| &it.1.records);
    (*lost.end() < i64::MAX && records.any(|it| it.offset == *lost.start())).then_some(lost)
}

/// Here the product itself breaks the rule, and the seeds must hold the injuries that show it.
#[test]
fn a_library_that_does_not_check_the_order_of_offsets() {
    let broken = |seed| {
        let Case::AtRest(case) = Case::new(seed) else { return Vec::new() };
        let mut outcome = product::at_rest(&case);
        outcome.readings[0] = product::read_without_order(&case.disk.files);
        oracle::judge(&case, &outcome).breaches.iter().map(|breach| breach.rule).collect()
    };
    for rule in [Rule::InOrder, Rule::OwnOffsets, Rule::NothingInvented] {
        assert!((0..200).flat_map(broken).any(|it| it == rule), "no seed broke {rule:?}");
    }
}

#[test]
fn an_alarm_on_a_healthy_log() {
    assert_breaks(Rule::NoFalseAlarm, |case, outcome| {
        outcome.verification.alarms.push(damage(0..=0));
        healthy(case)
    });
}

#[test]
fn a_reader_that_stops_at_damage() {
    assert_breaks(Rule::ServesCorrectly, |case, outcome| {
        first_loss(case, outcome)?;
        outcome.readings[0].alarms[0].is_damage = false;
        Some(())
    });
}

#[test]
fn a_changed_record() {
    assert_breaks(Rule::NothingInvented, |_, outcome| {
        *outcome.readings[0].batches.first_mut()?.bytes.last_mut()? ^= 1;
        Some(())
    });
}

#[test]
fn a_renumbered_batch() {
    assert_breaks(Rule::OwnOffsets, |_, outcome| {
        let batch = outcome.readings[0].batches.last_mut()?;
        batch.bytes[1] ^= 1;
        batch.last ^= 1 << 48;
        Some(())
    });
}

#[test]
fn a_batch_given_twice() {
    assert_breaks(Rule::InOrder, |_, outcome| {
        let batches = &mut outcome.readings[0].batches;
        batches.push(batches.last()?.clone());
        Some(())
    });
}

#[test]
fn a_seek_that_is_ignored() {
    assert_breaks(Rule::WithinRange, |_, outcome| {
        let first = outcome.readings[0].batches.first()?.clone();
        let part = &mut outcome.readings[2];
        let is_past = matches!(part.query.start, Start::Offset(at) if at > first.last);
        (is_past && !first.records.is_empty()).then(|| part.batches.insert(0, first))
    });
}

#[test]
fn a_sound_batch_given_up() {
    assert_breaks(Rule::UntouchedKept, |case, outcome| {
        let last = outcome.readings[0].batches.pop()?.last;
        outcome.readings[0].alarms.push(damage(0..=last));
        healthy(case)
    });
}

#[test]
fn a_loss_in_silence() {
    assert_breaks(Rule::SilenceMeansWhole, |case, outcome| {
        first_loss(case, outcome)?;
        outcome.readings[0].alarms.clear();
        Some(())
    });
}

#[test]
fn a_lost_range_that_is_too_short() {
    assert_breaks(Rule::LossCovered, |case, outcome| {
        first_loss(case, outcome).map(|lost| *lost = lost.start() + 1..=*lost.end())
    });
}

#[test]
fn a_lost_range_that_is_too_long() {
    assert_breaks(Rule::LossTrue, |case, outcome| {
        first_loss(case, outcome).map(|lost| *lost = *lost.start()..=case.disk.truth.end)
    });
}

#[test]
fn a_lost_range_without_the_end_that_the_files_determine() {
    assert_breaks(Rule::LossBounded, |case, outcome| {
        let lost = first_loss(case, outcome)?;
        let base = case.disk.truth.segments.last()?.base;
        case.disk.log(base).filter(|_| *lost.start() < base)?;
        *lost = *lost.start()..=i64::MAX;
        Some(())
    });
}

#[test]
fn an_aborted_record_in_a_read_or_a_copy() {
    assert_breaks(Rule::OnlyCommitted, |case, outcome| {
        outcome.readings[1].batches.push(aborted(case)?);
        healthy(case)
    });
    assert_breaks(Rule::OnlyCommitted, |case, outcome| {
        outcome.repair.readings[1].batches.push(aborted(case)?);
        healthy(case)
    });
}

#[test]
fn a_read_past_an_open_transaction() {
    assert_breaks(Rule::EndsAtStableOffset, |case, outcome| {
        case.disk.truth.first_unstable()?;
        let last = outcome.readings[0].batches.last().filter(|it| !it.records.is_empty())?.clone();
        outcome.readings[1].batches.push(last);
        healthy(case)
    });
}

#[test]
fn a_copy_that_hides_a_committed_record_without_a_word() {
    assert_breaks(Rule::UntouchedKept, |case, outcome| {
        let batches = &mut outcome.repair.readings[1].batches;
        let is_transactional = |it: &Seen| it.bytes[16] == 2 && it.bytes[22] & 0x30 == 0x10;
        batches
            .remove(batches.iter().position(|it| is_transactional(it) && !it.records.is_empty())?);
        healthy(case)
    });
}

#[test]
fn a_copy_that_is_damaged() {
    assert_breaks(Rule::CopyVerifies, |_, outcome| {
        outcome.repair.verification.alarms.push(damage(0..=0));
        Some(())
    });
}

#[test]
fn a_copy_with_another_end() {
    assert_breaks(Rule::CopyKeepsEnd, |case, outcome| {
        outcome.repair.files.insert(file_name(case.disk.truth.end + 9, "log"), Vec::new());
        Some(())
    });
}

#[test]
fn a_copy_without_epochs() {
    assert_breaks(Rule::CopyKeepsEpochs, |case, outcome| {
        outcome.repair.files.remove(EPOCHS);
        case.disk.truth.log().find(|it| it.1.magic == 2).and(healthy(case))
    });
}

#[test]
fn a_copy_whose_snapshots_forget_an_open_transaction() {
    assert_breaks(Rule::SnapshotsAgree, |case, outcome| {
        let truth = &case.disk.truth;
        truth.first_unstable().filter(|&first| first >= truth.segments[0].base)?;
        let bytes = outcome.repair.files.get_mut(&file_name(truth.end, "snapshot"))?;
        bytes[10..].chunks_mut(46).for_each(|entry| entry[38..].fill(0xff));
        let crc = crc32c::crc32c(&bytes[6..]);
        bytes[2..6].copy_from_slice(&crc.to_be_bytes());
        healthy(case)
    });
}

#[test]
fn a_copy_with_a_loss_that_is_called_mended() {
    assert_breaks(Rule::MendedMeansWhole, |_, outcome| {
        let has_lost_data =
            |alarm: &Alarm| alarm.lost.as_ref().is_some_and(|it| it.clone().nth(9).is_some());
        outcome.repair.alarms.iter().any(has_lost_data).then(|| outcome.repair.unrepaired = 0)
    });
}

#[test]
fn a_repair_that_takes_nothing_from_the_replica() {
    assert_breaks(Rule::ReplicaFills, |case, outcome| {
        first_loss(case, outcome)?;
        case.replica.as_ref().filter(|replica| replica.injuries.is_empty())?;
        (outcome.repair.unrepaired > 0).then_some(())?;
        outcome.with_replica.as_mut()?.1 = outcome.repair.clone();
        Some(())
    });
}

#[test]
fn a_pipe_that_hides_a_fault() {
    assert_breaks(Rule::PipeAgrees, |_, outcome| {
        outcome.bare.first_mut()?[1].alarms.pop().map(drop)
    });
}
