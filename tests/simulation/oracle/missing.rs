//! The rules on what a read did not give, and on what it said about that.

use super::Judge;
use super::given::{Given, Window};
use super::rules::{Excuse, Rule, Verdict};
use super::survey::Condition;
use crate::broker::{Batch, Role};
use crate::outcome::{Alarm, Query, Start};

impl Judge<'_> {
    pub(super) fn check_missing(
        &self,
        query: Query,
        window: &Window,
        given: &Given,
        alarms: &[Alarm],
        verdict: &mut Verdict,
    ) {
        let survey = &self.survey;
        let end = window.end.min(if query.committed { self.owed.stable } else { self.owed.end });
        let is_owed = |offset: i64, timestamp: i64| {
            let is_sought = matches!(query.start, Start::Time(time) if timestamp >= time);
            (offset >= window.must_begin || is_sought) && offset < end
        };
        for (number, batch) in survey.truth.log() {
            let is_marker = matches!(batch.role, Role::Marker { .. });
            if (query.committed && !self.is_visible(batch))
                || (is_marker && given.markers.contains(&batch.last))
            {
                continue;
            }
            let records = batch.records.iter().filter(|it| is_owed(it.offset, it.timestamp));
            // An empty batch holds no record, but a copy must have it for its producer's sake.
            let is_header_owed = batch.records.is_empty()
                && !query.committed
                && is_owed(batch.first, -1)
                && batch.last < end;
            let owed = records.map(|it| it.offset).chain(is_header_owed.then_some(batch.last));
            for offset in owed.filter(|&offset| !given.has(offset)) {
                if !query.committed || !self.is_held_back(batch, alarms, verdict) {
                    self.check_absence(number, offset, given, alarms, verdict);
                }
            }
        }
    }

    pub(super) fn is_visible(&self, batch: &Batch) -> bool {
        match batch.role {
            Role::Plain => true,
            Role::Data(number) => self.survey.truth.transactions[number].is_committed,
            Role::Marker { .. } => false,
        }
    }

    /// Whether read committed was right to leave out a batch that is committed.
    pub(super) fn is_held_back(
        &self,
        batch: &Batch,
        alarms: &[Alarm],
        verdict: &mut Verdict,
    ) -> bool {
        let transactions = &self.survey.truth.transactions;
        if let Role::Data(number) = batch.role
            && alarms.iter().any(|alarm| alarm.is_doubt)
            && self.may_have_ended(batch.last, transactions[number].marker.unwrap_or(i64::MAX))
        {
            return true;
        }
        let mut earlier =
            transactions.iter().filter(|it| it.first.is_some_and(|it| it <= batch.first));
        let excuse = earlier.find_map(|it| {
            let may_be_open = || self.survey.may_be_open(it, &self.kept);
            self.survey
                .seems_open(it, &self.kept)
                .or_else(|| may_be_open().filter(|_| !alarms.is_empty()))
        });
        excuse.inspect(|&excuse| verdict.excuse(excuse)).is_some()
    }

    /// Whether a marker could be lost among the offsets after `data`, up to the real `marker`.
    fn may_have_ended(&self, data: i64, marker: i64) -> bool {
        let survey = &self.survey;
        let is_between = |first: i64, last: i64| last > data && first <= marker;
        self.losses.iter().any(|lost| is_between(*lost.start(), *lost.end()))
            || survey.truth.log().any(|(number, batch)| {
                survey.conditions[number] != Condition::Untouched
                    && is_between(batch.first, batch.last)
            })
    }

    fn check_absence(
        &self,
        number: usize,
        offset: i64,
        given: &Given,
        alarms: &[Alarm],
        verdict: &mut Verdict,
    ) {
        let survey = &self.survey;
        let detail = format_args!("offset {offset} is missing");
        let is_untouched = survey.conditions[number] == Condition::Untouched;
        if is_untouched && self.has_no_room(number, offset, alarms) {
            verdict.excuse(Excuse::NoRoomForMarker);
        } else if is_untouched {
            verdict.breach_unless(
                survey.displaceable(number, &self.kept),
                Rule::UntouchedKept,
                detail,
            );
        }
        // The batch that took this offset was judged by itself, and nobody could report it lost.
        let is_usurped = given.usurped.iter().chain(&self.usurped).any(|it| it.contains(&offset));
        let is_covered = alarms.iter().flat_map(|it| &it.lost).any(|lost| lost.contains(&offset));
        if !is_usurped && !is_covered {
            let is_silent = alarms.iter().all(|alarm| !alarm.is_damage);
            let rule = if is_silent { Rule::SilenceMeansWhole } else { Rule::LossCovered };
            let excuse = survey.unwitnessed(number, offset);
            let excuse = excuse.or_else(|| survey.hidden_by_stray(number, &self.kept));
            verdict.breach_unless(excuse, rule, detail);
        }
    }

    /// Whether a repair said that it left this batch out, and its transaction is really in doubt.
    fn has_no_room(&self, number: usize, offset: i64, alarms: &[Alarm]) -> bool {
        let batch = self.survey.batch(number);
        let Role::Data(transaction) = batch.role else { return false };
        let marker = self.survey.truth.transactions[transaction].marker.unwrap_or(i64::MAX);
        let mut left_out = alarms.iter().filter(|it| it.is_doubt).flat_map(|it| &it.lost);
        left_out.any(|lost| lost.contains(&offset)) && self.may_have_ended(batch.last, marker)
    }

    /// The rules that hold for any report. `kept` has the offsets that the same task kept.
    pub(super) fn check_alarms(&self, alarms: &[Alarm], kept: &[i64], verdict: &mut Verdict) {
        let survey = &self.survey;
        for alarm in alarms {
            let detail = format_args!("{}", alarm.text);
            if survey.is_healthy {
                verdict.breach(Rule::NoFalseAlarm, detail);
            } else if !alarm.is_damage {
                verdict.breach(Rule::ServesCorrectly, detail);
            } else if survey.logs_are_whole && (alarm.lost.is_some() || alarm.is_doubt) {
                verdict.breach_unless(survey.seems_lossy(), Rule::NoFalseAlarm, detail);
            }
            let Some(lost) = alarm.lost.as_ref().filter(|_| !alarm.is_doubt) else { continue };
            let (first, last) = (*lost.start(), *lost.end());
            if last == i64::MAX && !self.is_live && survey.determines_end_after(first) {
                verdict.breach(Rule::LossBounded, detail);
            }
            let next_kept = kept.get(kept.partition_point(|&offset| offset < first));
            if next_kept.is_some_and(|&offset| offset <= last) {
                verdict.breach(Rule::LossTrue, format_args!("{next_kept:?} is kept: {detail}"));
            } else if first < survey.truth.segments[0].base {
                let has_name = survey.truth.segments.iter().any(|it| survey.has_trace(it.base));
                let excuse = (!has_name).then_some(Excuse::LikeRetention);
                verdict.breach_unless(excuse, Rule::LossTrue, format_args!("deleted: {detail}"));
            } else if (survey.truth.end..i64::MAX).contains(&last) {
                let excuse = survey.was_truncated_from(last).or_else(|| self.renumbered_end());
                verdict.breach_unless(excuse, Rule::LossTrue, format_args!("never held: {detail}"));
            }
        }
    }
}
