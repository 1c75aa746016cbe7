//! A leader's append path, made of the codec's parts, against `LogValidator`.
//!
//! Kafka checks the framing, CRC, magic, base offset and size before it calls that class, so those
//! checks are left to the broker suite.

use fastrand::Rng;
use kafka_proof::{CODECS, pick};
use kafka_records::{
    Batch, BatchMut, BatchOptions, Codec, Compressor, DecodeErrorKind, Decompressor, ErrorCode,
    ProduceError, ProduceRules,
};

use crate::allowed;
use crate::mutants::Mutator;
use crate::oracle::{Answer, Oracle, Question};
use crate::plan::{NOW, Plan, magnitude, one_in};
use crate::rewriting::timestamp_type;
use crate::tally::{ROUND, Tally, seeded_rng};
use crate::view::{self, inflated};

const STORED: &str = "both store the same bytes";
const RECOMPRESSED: &str = "both change the codec alike";
const SAME_CODE: &str = "both refuse with the same code";
const SAME_RECORD: &str = "both refuse with the same code and record index";

/// A topic's settings and the state of its partition.
#[derive(Debug)]
struct Leader {
    codec: Codec,
    compacted: bool,
    uses_append_time: bool,
    /// How far a timestamp may lie before and after [`NOW`].
    limits: (i64, i64),
    epoch: i32,
    next_offset: i64,
}

#[derive(Debug)]
struct Refusal {
    code: i64,
    record_index: Option<u32>,
    reason: String,
}

impl Leader {
    fn random(rng: &mut Rng, codec: Codec) -> Self {
        let mut limit = || pick(rng, &[i64::MAX, i64::MAX, 3_600_000, 90]);
        Self {
            limits: (limit(), limit()),
            codec,
            compacted: one_in(rng, 3),
            uses_append_time: one_in(rng, 4),
            epoch: rng.i32(0..),
            next_offset: magnitude(rng) / 2,
        }
    }

    fn question(&self, batch: &[u8]) -> Question {
        Question::about(batch)
            .number(self.codec.id())
            .number(self.compacted)
            .number(self.uses_append_time)
            .number(NOW)
            .number(self.limits.0)
            .number(self.limits.1)
            .number(self.epoch)
            .number(self.next_offset)
    }

    fn append(
        &self,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
        compressor: &mut Compressor,
    ) -> Result<Vec<u8>, ProduceError> {
        let timestamp_type = timestamp_type(self.uses_append_time);
        let rules = ProduceRules::new()
            .compacted(self.compacted)
            .timestamp_type(timestamp_type)
            .timestamp_limits(NOW, self.limits.0, self.limits.1);
        let largest = batch.validate_produce(&rules, decompressor)?;

        let mut stored = Vec::new();
        let options = BatchOptions::like(batch).codec(self.codec);
        batch.rewrite(&mut stored, options, decompressor, compressor, |_| true).unwrap();
        let (mut batch, _) = BatchMut::parse(&mut stored)?;
        batch.set_base_offset(self.next_offset);
        batch.set_partition_leader_epoch(self.epoch);
        batch.set_max_timestamp(timestamp_type, if self.uses_append_time { NOW } else { largest });
        Ok(stored)
    }
}

#[test]
fn produce_checks_equal_log_validator() {
    let (mut validator, mut reader) = (Oracle::start("produce"), Oracle::start("read"));
    let (mut compressor, mut decompressor) = (Compressor::new(), Decompressor::new());
    let (mut rng, mut tally) = (seeded_rng(), Tally::default());
    for _ in 0..20_000 / ROUND {
        let cases = [(); ROUND].map(|()| random_case(&mut rng, &mut compressor));
        let answers = validator.ask(cases.iter().map(|(bytes, leader)| leader.question(bytes)));
        for ((bytes, leader), answer) in cases.iter().zip(answers) {
            let batch = Batch::parse(bytes).unwrap();
            let ours = leader.append(&batch, &mut decompressor, &mut compressor);
            let kafkas = answer.map_or_else(|thrown| Err(Refusal::thrown(thrown)), verdict);
            let class = match (&ours, &kafkas) {
                (Ok(ours), Ok(kafkas)) if leader.codec == batch.codec() => {
                    (ours == kafkas).then_some(STORED)
                }
                (Ok(ours), Ok(kafkas)) => {
                    let (ours, kafkas) =
                        (inflated(ours, &mut decompressor), inflated(kafkas, &mut decompressor));
                    (ours == kafkas).then_some(RECOMPRESSED)
                }
                (Ok(_), Err(_)) => None,
                (Err(ours), kafkas) => {
                    let kafkas = kafkas.as_ref().err();
                    (kafkas.and_then(|kafkas| kafkas.compare(ours)))
                        .or_else(|| unreadable(&batch, kafkas, &mut decompressor, &mut reader))
                }
            };
            tally.count(class, bytes, &(&ours, leader), &kafkas);
        }
    }
    tally.finish(&[(STORED, 3000), (RECOMPRESSED, 1000), (SAME_CODE, 3000), (SAME_RECORD, 2000)]);
}

/// The allowed differences. All concern batches that the codec cannot read, and that Kafka's own
/// consumer cannot read either unless by another allowed difference.
fn unreadable(
    batch: &Batch<'_>,
    kafkas: Option<&Refusal>,
    decompressor: &mut Decompressor,
    reader: &mut Oracle,
) -> Option<&'static str> {
    let kind = view::ours(batch.as_bytes(), decompressor).err()?.kind();
    if view::kafkas(reader, &[batch.as_bytes()])[0].is_ok() {
        return allowed::only_kafka_reads(batch.as_bytes(), kind);
    }
    let is_bad_stream = matches!(kind, DecodeErrorKind::BadCompression { .. });
    match kafkas {
        _ if batch.codec() == Codec::NONE => (kafkas?.reason)
            .starts_with("IllegalArgumentException: Varint is too long")
            .then_some("allowed: Kafka has no code for an overlong record length"),
        None if is_bad_stream => allowed::only_kafka_reads(batch.as_bytes(), kind),
        None => Some("allowed: Kafka's leader skims past a fault that stops its consumer"),
        Some(_) if is_bad_stream => Some("allowed: another code, for a damaged compressed stream"),
        Some(_) => Some("allowed: another code, for a bad record in a skimmed batch"),
    }
}

/// A well-formed batch for a topic with any codec, or a mutant for one that keeps the producer's.
fn random_case(rng: &mut Rng, compressor: &mut Compressor) -> (Vec<u8>, Leader) {
    let mut plan = Plan::produced(rng);
    if one_in(rng, 4) {
        let codec = pick(rng, &CODECS);
        return (plan.write(compressor).unwrap(), Leader::random(rng, codec));
    }
    plan.log_append_time = one_in(rng, 20).then(|| pick(rng, &[-1, NOW]));
    plan.is_control = one_in(rng, 50);
    loop {
        let bytes = Mutator::new(rng).encode(&plan);
        if let Ok(batch) = Batch::parse(&bytes)
            && (batch.magic(), batch.base_offset(), batch.size()) == (2, Some(0), bytes.len())
            && CODECS.contains(&batch.codec())
        {
            let leader = Leader::random(rng, batch.codec());
            return (bytes, leader);
        }
    }
}

fn verdict(mut answer: Answer) -> Result<Vec<u8>, Refusal> {
    if answer.flag() {
        return Ok(answer.into_batch());
    }
    Err(Refusal {
        code: answer.number(),
        record_index: answer.number().try_into().ok(),
        reason: String::from_utf8(answer.bytes().unwrap()).unwrap(),
    })
}

impl Refusal {
    /// A broker answers a Java `Error` as it does any exception that it has no code for.
    fn thrown(reason: String) -> Self {
        Self { code: ErrorCode::UNKNOWN_SERVER_ERROR.id().into(), record_index: None, reason }
    }

    fn compare(&self, ours: &ProduceError) -> Option<&'static str> {
        if self.code != i64::from(ours.code().id()) {
            return None;
        }
        match self.record_index {
            // Kafka names no record where one cannot be decoded, and we may.
            None => Some(SAME_CODE),
            index => (index == ours.record_index()).then_some(SAME_RECORD),
        }
    }
}
