//! `Batch::rewrite` against `MemoryRecords.filterTo`, and `BatchMut` against Kafka's setters.

use fastrand::Rng;
use kafka_proof::{OwnedRecord, pick};
use kafka_records::{
    Batch, BatchMut, BatchOptions, Batches, Compressor, Decompressor, EncodeErrorKind, Record,
    RewriteError, TimestampType,
};

use crate::allowed;
use crate::mutants::Mutator;
use crate::oracle::{Answer, Oracle, Question};
use crate::plan::{Plan, magnitude, one_in, timestamp};
use crate::tally::{ROUND, Tally, seeded_rng};
use crate::view::{self, inflated};

const COPIED: &str = "both copy the batch";
const REBUILT: &str = "both rebuild the batch alike";
const CONVERTED: &str = "both convert the legacy entry alike";
const DROPPED: &str = "both drop the batch";
const BOTH_REFUSE: &str = "both refuse to rebuild";
const PATCHED: &str = "both patch the batch alike";

/// One pass of the cleaner over one batch.
#[derive(Debug)]
struct Cleaning {
    /// Record `n` is kept if bit `n % 64` is set.
    kept_bits: i64,
    keep_empty: bool,
    ends_empty_transaction: bool,
    delete_horizon: i64,
}

impl Cleaning {
    fn random(rng: &mut Rng, batch: &Batch<'_>) -> Self {
        let some = rng.i64(..);
        Self {
            kept_bits: pick(rng, &[0, -1, some, some]),
            keep_empty: batch.magic() == 2 && rng.bool(),
            ends_empty_transaction: batch.is_control() && rng.bool(),
            delete_horizon: timestamp(rng).max(0),
        }
    }

    fn keeps(&self, index: usize) -> bool {
        self.kept_bits >> (index % 64) & 1 == 1
    }

    fn question(&self, batch: &Batch<'_>) -> Question {
        let question = Question::about(batch.as_bytes()).number(self.kept_bits);
        question
            .number(self.keep_empty)
            .number(self.ends_empty_transaction)
            .number(self.delete_horizon)
    }

    fn apply(
        &self,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
        compressor: &mut Compressor,
    ) -> Result<Vec<u8>, RewriteError> {
        let mut needs_horizon = self.ends_empty_transaction;
        for (index, record) in batch.records(decompressor)?.enumerate() {
            needs_horizon |= self.keeps(index) && record?.value().is_none();
        }
        let mut options = BatchOptions::like(batch).keep_empty(self.keep_empty);
        if needs_horizon && batch.delete_horizon().is_none() {
            options = options.delete_horizon(self.delete_horizon);
        }
        let (mut output, mut indexes) = (Vec::new(), 0..);
        let keep = |_: &Record<'_>| self.keeps(indexes.next().unwrap());
        batch.rewrite(&mut output, options, decompressor, compressor, keep)?;
        Ok(output)
    }
}

#[test]
fn filtering_and_converting_equal_filter_to() {
    let (mut writer, mut filter) = (Oracle::start("write"), Oracle::start("filter"));
    let (mut compressor, mut decompressor) = (Compressor::new(), Decompressor::new());
    let (mut rng, mut tally) = (seeded_rng(), Tally::default());
    let mut inputs = Vec::new();
    for _ in 0..15_000 / ROUND {
        let plans = [(); ROUND].map(|()| {
            if one_in(&mut rng, 3) { Plan::legacy(&mut rng) } else { Plan::stored(&mut rng) }
        });
        let (sound, odd) = plans.split_at(ROUND / 2);
        let written = writer.ask(sound.iter().map(Plan::question));
        inputs.extend(written.into_iter().map(|answer| answer.unwrap().into_batch()));
        inputs.extend(odd.iter().map(|plan| Mutator::new(&mut rng).encode(plan)));
        inputs.retain(|input| view::ours(input, &mut decompressor).is_ok());

        let cases: Vec<_> = inputs
            .iter()
            .flat_map(|input| Batches::new(input).map(Result::unwrap))
            .map(|batch| (batch, Cleaning::random(&mut rng, &batch)))
            .collect();
        let answers = filter.ask(cases.iter().map(|(batch, cleaning)| cleaning.question(batch)));
        let mut outputs = Vec::new();
        for ((batch, cleaning), kafkas) in cases.iter().zip(answers) {
            let ours = cleaning.apply(batch, &mut decompressor, &mut compressor);
            let kafkas = kafkas.map(Answer::into_batch);
            let class = match (&ours, &kafkas) {
                (Ok(ours), Ok(kafkas)) => classify(batch, ours, kafkas, &mut decompressor),
                (Err(_), Err(_)) => Some(BOTH_REFUSE),
                (Ok(_), Err(thrown)) => only_we_rewrite(batch, thrown, &mut decompressor),
                (Err(error), Ok(_)) => only_kafka_rewrites(batch, error, &mut decompressor),
            };
            tally.count(class, batch.as_bytes(), &(&ours, cleaning), &kafkas);
            outputs.extend(kafkas.ok().filter(|_| one_in(&mut rng, 3)));
        }
        // What was cleaned once is cleaned again, as in a real log.
        inputs = outputs;
    }
    tally.finish(&[(COPIED, 1000), (REBUILT, 4000), (CONVERTED, 2000), (DROPPED, 1000)]);
}

fn classify(
    batch: &Batch<'_>,
    ours: &[u8],
    kafkas: &[u8],
    decompressor: &mut Decompressor,
) -> Option<&'static str> {
    if kafkas == batch.as_bytes() && batch.record_count() != Some(0) {
        return (ours == kafkas).then_some(COPIED);
    }
    if inflated(ours, decompressor) == inflated(kafkas, decompressor) {
        return Some(match batch.magic() {
            _ if kafkas.is_empty() => DROPPED,
            2 => REBUILT,
            _ => CONVERTED,
        });
    }
    let (ours, kafkas) = (records(ours, decompressor), records(kafkas, decompressor));
    let mut headers = ours.iter().flat_map(|record| &record.headers);
    let has_odd_key = headers.any(|(key, _)| str::from_utf8(key).is_err());
    let without_keys = |mut record: OwnedRecord| {
        record.headers.iter_mut().for_each(|(key, _)| key.clear());
        record
    };
    (has_odd_key && ours.into_iter().map(without_keys).eq(kafkas.into_iter().map(without_keys)))
        .then_some("allowed: we keep a header key that is not UTF-8")
}

fn only_we_rewrite(
    batch: &Batch<'_>,
    thrown: &str,
    decompressor: &mut Decompressor,
) -> Option<&'static str> {
    if has_negative_offset(batch, decompressor) && thrown.contains("Offset undefined") {
        return Some("allowed: Kafka's filter throws on a negative offset");
    }
    allowed::only_we_read(batch.as_bytes(), thrown)
}

fn only_kafka_rewrites(
    batch: &Batch<'_>,
    error: &RewriteError,
    decompressor: &mut Decompressor,
) -> Option<&'static str> {
    let RewriteError::Encode(error) = error else { return None };
    let records = records(batch.as_bytes(), decompressor);
    if error.kind() == EncodeErrorKind::ControlMismatch {
        // A control record's key is a version that is not negative, and a type.
        let is_valid = |it: &OwnedRecord| matches!(it.key.as_deref(), Some([..0x80, _, _, _, ..]));
        return (batch.is_control() && !records.iter().all(is_valid))
            .then_some("allowed: we do not rebuild a control record with an invalid key");
    }
    let EncodeErrorKind::BadOffset { offset, .. } = error.kind() else { return None };
    let range = batch.base_offset().unwrap_or_else(|| records[0].offset)..=batch.last_offset();
    (!range.contains(&offset) || has_negative_offset(batch, decompressor)).then_some(
        "allowed: we do not rebuild a batch whose offsets leave its range or are negative",
    )
}

fn has_negative_offset(batch: &Batch<'_>, decompressor: &mut Decompressor) -> bool {
    batch.base_offset().unwrap_or(0).min(batch.last_offset()) < 0
        || records(batch.as_bytes(), decompressor).iter().any(|record| record.offset < 0)
}

fn records(batch: &[u8], decompressor: &mut Decompressor) -> Vec<OwnedRecord> {
    let views = view::ours(batch, decompressor).unwrap();
    views.into_iter().flat_map(|view| view.records).map(|view| view.record).collect()
}

#[test]
fn patching_equals_kafkas_setters() {
    let (mut patcher, mut rng, mut tally) =
        (Oracle::start("patch"), seeded_rng(), Tally::default());
    for _ in 0..10_000 / ROUND {
        let (mut questions, mut patched) = (Vec::new(), Vec::new());
        while patched.len() < ROUND {
            let plan = Plan::stored(&mut rng);
            let mut bytes = Mutator::new(&mut rng).encode(&plan);
            let question = Question::about(&bytes);
            let Ok((mut batch, _)) = BatchMut::parse(&mut bytes) else { continue };
            let (offset, epoch, is_append_time) = (magnitude(&mut rng), rng.i32(..), rng.bool());
            let time =
                if rng.bool() { batch.as_batch().max_timestamp() } else { timestamp(&mut rng) };
            batch.set_base_offset(offset);
            batch.set_partition_leader_epoch(epoch);
            batch.set_max_timestamp(timestamp_type(is_append_time), time);
            questions
                .push(question.number(offset).number(epoch).number(is_append_time).number(time));
            patched.push(bytes);
        }
        for (ours, kafkas) in patched.iter().zip(patcher.ask(questions)) {
            let kafkas = kafkas.map(Answer::into_batch);
            let class = match &kafkas {
                Ok(kafkas) => (kafkas == ours).then_some(PATCHED),
                Err(thrown) => (thrown.contains("Unknown compression type"))
                    .then_some("allowed: Kafka's setter throws on an unknown codec"),
            };
            tally.count(class, ours, &(), &kafkas);
        }
    }
    tally.finish(&[(PATCHED, 9000)]);
}

pub fn timestamp_type(is_append_time: bool) -> TimestampType {
    if is_append_time { TimestampType::LogAppendTime } else { TimestampType::CreateTime }
}
