//! The rules on a copy that was made from two replicas, each with damage of its own.

use super::Judge;
use super::given::{is_end_mark, is_marker};
use super::rules::{Excuse, Rule, Task, Verdict};
use super::survey::Condition;
use crate::broker::{EPOCHS, Role, epoch_checkpoint};
use crate::outcome::{Reading, Repair, Seen};

impl Judge<'_> {
    pub(super) fn filled(&self, other: &Judge<'_>, repair: &Repair, verdict: &mut Verdict) {
        verdict.turn_to(Task::Fill, "with a replica");
        // Each read was judged alone. Where one had to believe a stray, the two are not one log.
        if self.is_misled() || other.is_misled() {
            return verdict.excuse(Excuse::LikeAnotherLog);
        }
        if let Some(alarm) = repair.alarms.iter().find(|alarm| !alarm.is_damage) {
            let excuse = other.survey.has_text_for_segment().then_some(Excuse::LikeText);
            let excuse = excuse.or_else(|| self.ends_in_another_epoch(other));
            return verdict.breach_unless(
                excuse,
                Rule::ServesCorrectly,
                format_args!("{}", alarm.text),
            );
        }
        for reading in &repair.readings {
            verdict.turn_to(Task::Fill, format_args!("the filled copy, {}", reading.query));
            let given = self.check_filled_batches(reading, repair, verdict);
            self.check_filled_gaps(other, reading.query.committed, &given, repair, verdict);
        }
        verdict.turn_to(Task::Fill, "the filled copy");
        self.check_copy(repair, verdict);
        let read = repair.readings.iter().flat_map(|reading| &reading.alarms);
        if let Some(alarm) = read.chain(&repair.verification.alarms).next() {
            verdict.breach(Rule::CopyVerifies, format_args!("{}", alarm.text));
        }
        if repair.unrepaired > 0 && self.is_provably_whole(other) {
            verdict.breach(Rule::ReplicaFills, format_args!("{} unrepaired", repair.unrepaired));
        }
    }

    fn is_misled(&self) -> bool {
        let is_stray = |number: usize| self.survey.conditions[number] == Condition::Absent;
        self.kept.iter().any(|&(number, shift)| shift != 0 || is_stray(number))
    }

    /// Whether, after the last batch that both have, the replica has one whose epoch is not what the
    /// original's checkpoint says.
    fn ends_in_another_epoch(&self, other: &Judge<'_>) -> Option<Excuse> {
        let (disk, truth) = (self.survey.disk, self.survey.truth);
        let count = (1..truth.epochs.len()).find(|&count| {
            disk.files.get(EPOCHS) == Some(&epoch_checkpoint(&truth.epochs[..count]))
        });
        let unlisted = count.map_or(i64::MAX, |count| truth.epochs[count].1);
        let mut own = other.kept.iter().rev().take_while(|it| !self.kept.contains(it));
        let misfits = |&(number, _): &(usize, i64)| {
            other.survey.conditions[number] == Condition::Touched
                || truth.batches[number].first >= unlisted
        };
        own.any(misfits).then_some(Excuse::LikeAnotherLog)
    }

    /// Gives the last offset of each batch.
    fn check_filled_batches(
        &self,
        reading: &Reading,
        repair: &Repair,
        verdict: &mut Verdict,
    ) -> Vec<i64> {
        let is_mark = |seen: &&Seen| {
            is_end_mark(seen, reading) && self.survey.identify(&seen.bytes, seen.last).is_none()
        };
        let batches = reading.batches.iter().filter(|seen| !is_mark(seen));
        for seen in batches.clone() {
            match self.survey.identify(&seen.bytes, seen.last) {
                Some((number, 0)) if reading.query.committed && !seen.records.is_empty() => {
                    self.check_committed(self.survey.batch(number), verdict);
                }
                Some((_, 0)) => {}
                _ if is_marker(seen) && self.is_mended_marker(seen, &repair.alarms) => {}
                _ => verdict.breach(Rule::NothingInvented, format_args!("that at {}", seen.last)),
            }
        }
        batches.map(|seen| seen.last).collect()
    }

    fn check_filled_gaps(
        &self,
        other: &Judge<'_>,
        committed: bool,
        given: &[i64],
        repair: &Repair,
        verdict: &mut Verdict,
    ) {
        let survey = &self.survey;
        for (number, batch) in survey.truth.log() {
            let is_owed = !committed
                || (self.is_visible(batch)
                    && !batch.records.is_empty()
                    && batch.last < self.owed.stable);
            if !is_owed || given.binary_search(&batch.last).is_ok() {
                continue;
            }
            let is_there = [self, other].iter().any(|it| it.kept.contains(&(number, 0)));
            let is_in_doubt = matches!(batch.role, Role::Data(_))
                && repair.alarms.iter().any(|alarm| alarm.is_doubt)
                && (!self.has_all_of(other)
                    || survey.was_truncated_from(survey.truth.end).is_some());
            let rule = match (is_there && !is_in_doubt, repair.unrepaired) {
                (true, _) => Rule::ReplicaFills,
                (false, 0) => Rule::MendedMeansWhole,
                (false, _) => continue,
            };
            if !committed || !self.is_held_back(batch, &repair.alarms, verdict) {
                let excuse = survey.unwitnessed(number, batch.last);
                // A loss with no end is as long as the replica shows it to be.
                let is_open_ended = self.losses.last().is_some_and(|it| *it.end() == i64::MAX);
                let excuse = excuse.or_else(|| {
                    other
                        .survey
                        .unwitnessed(number, batch.last)
                        .filter(|_| is_open_ended && !is_there)
                });
                let excuse = excuse.or_else(|| survey.hidden_by_stray(number, &self.kept));
                verdict.breach_unless(excuse, rule, format_args!("{} is missing", batch.last));
            }
        }
    }

    /// Whether each batch of the log was read in one of the two, and each loss here was noticed.
    fn has_all_of(&self, other: &Judge<'_>) -> bool {
        self.survey.truth.log().all(|(number, batch)| {
            let is_noticed = self.losses.iter().any(|lost| lost.contains(&batch.last));
            self.kept.contains(&(number, 0)) || (is_noticed && other.kept.contains(&(number, 0)))
        })
    }

    /// Whether the files can also show that nothing else is missing: each lost offset had a record.
    fn is_provably_whole(&self, other: &Judge<'_>) -> bool {
        let truth = self.survey.truth;
        let is_held = |offset| truth.log().any(|(_, it)| (it.first..=it.last).contains(&offset));
        self.has_all_of(other)
            && self.losses.iter().all(|lost| *lost.end() < truth.end && lost.clone().all(is_held))
    }
}
