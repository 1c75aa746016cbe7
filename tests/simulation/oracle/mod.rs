//! Holding an outcome to the rules, with the truth in hand. Nothing here calls the product.

mod copy;
mod excuses;
mod given;
mod missing;
mod replica;
mod rules;
mod survey;

use std::ops::RangeInclusive;

use excuses::Kept;
use given::Given;
pub(crate) use rules::{Excuse, Rule, Task, Verdict};
use survey::{Condition, Survey};

use crate::broker::{Broker, Role};
use crate::case::AtRest;
use crate::injury::Disk;
use crate::outcome::{Alarm, Outcome, Query, Reading, Repair, Seen, Verification};

/// The offsets below which a read must give all that the log holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Owed {
    end: i64,
    /// The same under read committed.
    stable: i64,
}

impl Owed {
    pub(crate) fn by(broker: &Broker) -> Self {
        Self { end: broker.end, stable: broker.first_unstable().unwrap_or(broker.end) }
    }
}

struct Judge<'a> {
    survey: Survey<'a>,
    owed: Owed,
    is_live: bool,
    /// Where read committed must end, as far as the files tell.
    visible_stable: i64,
    // What the read of the whole log made of it. The other tasks must make the same.
    kept: Kept,
    usurped: Vec<RangeInclusive<i64>>,
    losses: Vec<RangeInclusive<i64>>,
}

/// Judges all that was done with a directory at rest.
pub(crate) fn judge(case: &AtRest, outcome: &Outcome) -> Verdict {
    let (whole, mut verdict) = (&outcome.readings[0], Verdict::default());
    let mut judge = Judge::after(&case.disk, whole);
    if whole.alarms.iter().any(|alarm| !alarm.is_damage) && judge.survey.has_text_for_segment() {
        verdict.excuse(Excuse::LikeText);
        return verdict;
    }
    let given = judge.reading(whole, &[], &mut verdict);
    judge.check_bad_bytes(&whole.alarms, &mut verdict);
    judge.usurped.clone_from(&given.usurped);
    let is_untouched = |&&(number, shift): &&(usize, i64)| {
        shift == 0 && judge.survey.conditions[number] == Condition::Untouched
    };
    let sure: Vec<_> =
        judge.kept.iter().filter(is_untouched).map(|it| judge.survey.batch(it.0).last).collect();
    for reading in &outcome.readings[1..] {
        judge.reading(reading, &sure, &mut verdict);
    }
    for [file, pipe] in &outcome.bare {
        if (&file.batches, &file.alarms) != (&pipe.batches, &pipe.alarms) {
            let texts = |it: &Reading| it.alarms.iter().map(|it| it.text.clone()).collect();
            let [file, pipe]: [Vec<_>; 2] = [file, pipe].map(texts);
            verdict.turn_to(Task::Read, "a pipe");
            verdict.breach(Rule::PipeAgrees, format_args!("{pipe:?}, not {file:?}"));
        }
    }
    judge.verification(&outcome.verification, &given, sure.len(), &mut verdict);
    judge.repair(&outcome.repair, &mut verdict);
    if let Some((disk, (whole, repair))) = case.replica.as_ref().zip(outcome.with_replica.as_ref())
    {
        judge.filled(&Judge::after(disk, whole), repair, &mut verdict);
    }
    verdict
}

/// Judges a read during which the broker went on. `disk` is what it left in the end.
pub(crate) fn judge_live(
    disk: &Disk,
    owed: Owed,
    reading: &Reading,
    verified: &[Alarm],
) -> Verdict {
    let (mut judge, mut verdict) = (Judge::new(disk, owed), Verdict::default());
    judge.is_live = true;
    judge.reading(reading, &[], &mut verdict);
    verdict.turn_to(Task::Verify, "verify");
    judge.check_alarms(verified, &[], &mut verdict);
    verdict
}

impl<'a> Judge<'a> {
    fn new(disk: &'a Disk, owed: Owed) -> Self {
        let survey = Survey::new(disk);
        let truth = survey.truth;
        // Damage may have held any marker, and only a snapshot knows what retention took.
        let is_open =
            |role| matches!(role, Role::Data(it) if truth.transactions[it].marker.is_none());
        let visible_stable = match survey.logs_are_whole {
            true if survey.is_healthy => truth.first_unstable(),
            true if disk.outdated.is_empty() => {
                truth.log().find(|it| is_open(it.1.role)).map(|it| it.1.first)
            }
            _ => None,
        };
        let (kept, usurped, losses) = Default::default();
        let visible_stable = visible_stable.unwrap_or(i64::MAX);
        Self { survey, owed, is_live: false, visible_stable, kept, usurped, losses }
    }

    /// One that knows what a read of the whole log made of it.
    fn after(disk: &'a Disk, whole: &Reading) -> Self {
        let judge = Self::new(disk, Owed::by(&disk.truth));
        let identify = |seen: &Seen| judge.survey.identify(&seen.bytes, seen.last);
        let kept = whole.batches.iter().filter_map(identify).collect();
        let losses = whole.alarms.iter().filter_map(|alarm| alarm.lost.clone()).collect();
        Self { kept, losses, ..judge }
    }

    /// `sure` has offsets that no lost range may hold, even if this read does not reach them.
    fn reading(&self, reading: &Reading, sure: &[i64], verdict: &mut Verdict) -> Given {
        verdict.turn_to(Task::Read, reading.query);
        let window = self.window(reading.query);
        let given = self.check_given(reading, &window, None, verdict);
        self.check_missing(reading.query, &window, &given, &reading.alarms, verdict);
        self.check_alarms(&reading.alarms, &given.offsets, verdict);
        self.check_alarms(&reading.alarms, sure, verdict);
        given
    }

    fn check_bad_bytes(&self, alarms: &[Alarm], verdict: &mut Verdict) {
        if alarms.is_empty() && self.survey.has_bad_bytes() {
            verdict.breach(Rule::SilenceMeansWhole, format_args!("bad bytes went unreported"));
        }
    }

    /// `verify` must report what a read lacks.
    fn verification(
        &self,
        found: &Verification,
        given: &Given,
        sure: usize,
        verdict: &mut Verdict,
    ) {
        verdict.turn_to(Task::Verify, "verify");
        let query = Default::default();
        self.check_missing(query, &self.window(query), given, &found.alarms, verdict);
        self.check_alarms(&found.alarms, &given.offsets, verdict);
        self.check_bad_bytes(&found.alarms, verdict);
        if found.batches < sure as u64 {
            verdict
                .breach(Rule::UntouchedKept, format_args!("{} of {sure} batches", found.batches));
        }
    }

    /// No want of a witness excuses a mended copy from records that its own report calls lost.
    fn check_reported_losses(
        &self,
        query: Query,
        given: &Given,
        alarms: &[Alarm],
        verdict: &mut Verdict,
    ) {
        let is_lost = |offset| alarms.iter().flat_map(|it| &it.lost).any(|it| it.contains(offset));
        let data = self.survey.truth.log().filter(|it| !matches!(it.1.role, Role::Marker { .. }));
        let mut offsets = data.flat_map(|it| &it.1.records).map(|it| &it.offset);
        if !query.committed
            && let Some(offset) = offsets.find(|&it| is_lost(it) && !given.has(*it))
        {
            verdict.breach(Rule::MendedMeansWhole, format_args!("offset {offset} is lost"));
        }
    }

    /// The copy is judged as a read of the original would be, with the repair's report for its own.
    fn repair(&self, repair: &Repair, verdict: &mut Verdict) {
        verdict.turn_to(Task::Repair, "repair");
        self.check_bad_bytes(&repair.alarms, verdict);
        self.check_alarms(&repair.alarms, &[], verdict);
        for reading in &repair.readings {
            verdict.turn_to(Task::Repair, format_args!("the copy, {}", reading.query));
            let window = self.window(reading.query);
            let given = self.check_given(reading, &window, Some(&repair.alarms), verdict);
            self.check_missing(reading.query, &window, &given, &repair.alarms, verdict);
            self.check_alarms(&repair.alarms, &given.offsets, verdict);
            if repair.unrepaired == 0 {
                let mut unreported = Verdict::default();
                self.check_missing(reading.query, &window, &given, &[], &mut unreported);
                verdict.take_as(Rule::MendedMeansWhole, unreported);
                self.check_reported_losses(reading.query, &given, &repair.alarms, verdict);
            }
        }
        verdict.turn_to(Task::Repair, "the copy");
        self.check_copy(repair, verdict);
        let read = repair.readings.iter().flat_map(|reading| &reading.alarms);
        if let Some(alarm) = read.chain(&repair.verification.alarms).next() {
            verdict.breach(Rule::CopyVerifies, format_args!("{}", alarm.text));
        }
    }
}
