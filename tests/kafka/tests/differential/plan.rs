//! Random batches, before either side has written them.

use fastrand::Rng;
use kafka_proof::{CODECS, OwnedRecord, pick};
use kafka_records::{BatchBuilder, BatchOptions, Codec, Compressor, EncodeError};

use crate::oracle::Question;

/// The time around which most timestamps lie.
pub const NOW: i64 = 1_700_000_000_000;

#[derive(Clone, Debug)]
pub struct Plan {
    pub magic: u8,
    pub codec: Codec,
    pub level: Option<i32>,
    pub base_offset: i64,
    pub last_offset_delta: Option<i32>,
    pub log_append_time: Option<i64>,
    pub delete_horizon: Option<i64>,
    pub leader_epoch: i32,
    /// Id, epoch and base sequence.
    pub producer: (i64, i16, i32),
    pub is_transactional: bool,
    pub is_control: bool,
    pub records: Vec<OwnedRecord>,
}

pub fn one_in(rng: &mut Rng, cases: u32) -> bool {
    rng.u32(..cases) == 0
}

impl Plan {
    /// A batch as a client sends it.
    pub fn produced(rng: &mut Rng) -> Self {
        let count = if one_in(rng, 100) { rng.i64(60..140) } else { rng.i64(1..6) };
        let record = |offset| {
            let timestamp = timestamp(rng);
            OwnedRecord::random(rng, offset, timestamp)
        };
        let records = (0..count).map(record).collect();
        let sequence = if rng.bool() { rng.i32(0..1000) } else { i32::MAX - rng.i32(0..6) };
        let producer = rng.bool().then(|| (magnitude(rng), rng.i16(0..), sequence));
        let codec = pick(rng, &CODECS);
        Self {
            magic: 2,
            codec,
            level: level(rng, codec),
            base_offset: 0,
            last_offset_delta: None,
            log_append_time: None,
            delete_horizon: None,
            leader_epoch: -1,
            producer: producer.unwrap_or((-1, -1, -1)),
            is_transactional: producer.is_some() && rng.bool(),
            is_control: false,
            records,
        }
    }

    /// A magic 2 batch as a log holds it, after a leader, a coordinator or the cleaner.
    pub fn stored(rng: &mut Rng) -> Self {
        let mut plan = Self::produced(rng);
        plan.base_offset = magnitude(rng) / 2;
        plan.leader_epoch = rng.i32(-1..);
        plan.log_append_time = one_in(rng, 5).then(|| timestamp(rng));
        plan.delete_horizon = one_in(rng, 5).then(|| timestamp(rng).max(0));
        if one_in(rng, 3) {
            let mut gaps = 0;
            for record in &mut plan.records {
                gaps += pick(rng, &[0, 0, 1, 62, 8190, 10_000_000]);
                record.offset += gaps;
            }
            let last = plan.records.last().unwrap().offset as i32;
            plan.last_offset_delta = rng.bool().then(|| last + rng.i32(0..100));
        }
        plan.records.iter_mut().for_each(|record| record.offset += plan.base_offset);
        if one_in(rng, 10) {
            plan.make_control(rng);
        }
        plan
    }

    /// Messages of magic 0 or 1 as a log holds them.
    pub fn legacy(rng: &mut Rng) -> Self {
        let mut plan = Self::stored(rng);
        plan.records.iter_mut().for_each(|record| record.headers.clear());
        let magic = rng.u8(0..2);
        Self {
            magic,
            codec: pick(rng, &CODECS[..4]),
            level: None,
            last_offset_delta: None,
            log_append_time: plan.log_append_time.filter(|_| magic == 1),
            delete_horizon: None,
            leader_epoch: -1,
            producer: (-1, -1, -1),
            is_transactional: false,
            is_control: false,
            ..plan
        }
    }

    fn make_control(&mut self, rng: &mut Rng) {
        self.is_control = true;
        self.producer.2 = -1;
        for record in &mut self.records {
            record.key = Some(vec![0, 0, 0, pick(rng, &[0, 0, 0, 1, 1, 1, 2, 3, 4, 5, 6])]);
            record.value = Some([&[0, 0], &rng.i32(0..).to_be_bytes()[..]].concat());
        }
    }

    /// Breaks, or comes close to breaking, one of the builder's rules.
    pub fn spoil(&mut self, rng: &mut Rng) {
        let index = rng.usize(..self.records.len());
        match rng.u8(..7) {
            0 => self.records[index].timestamp = pick(rng, &[-2, i64::MIN]),
            1 => self.records.insert(index, self.records[index].clone()),
            2 => self.records.reverse(),
            3 => {
                self.last_offset_delta = None;
                let delta = i64::from(i32::MAX) + rng.i64(-1..=1);
                self.records.last_mut().unwrap().offset = self.base_offset + delta;
            }
            4 => self.is_transactional = true,
            5 => self.producer = (rng.i64(-2..2), rng.i16(-2..2), rng.i32(-2..2)),
            _ => self.records.clear(),
        }
    }

    /// The batch as the codec writes it.
    pub fn write(&self, compressor: &mut Compressor) -> Result<Vec<u8>, EncodeError> {
        let (id, epoch, sequence) = self.producer;
        let mut options = BatchOptions::new()
            .codec(self.codec)
            .base_offset(self.base_offset)
            .partition_leader_epoch(self.leader_epoch)
            .producer(id, epoch, sequence)
            .transactional(self.is_transactional)
            .control(self.is_control);
        options = self.level.map_or(options, |level| options.compression_level(level));
        options = self.last_offset_delta.map_or(options, |delta| options.last_offset_delta(delta));
        options = self.log_append_time.map_or(options, |time| options.log_append_time(time));
        options = self.delete_horizon.map_or(options, |time| options.delete_horizon(time));
        let mut builder = BatchBuilder::new(Vec::new(), options);
        self.records.iter().try_for_each(|record| record.push_to(&mut builder))?;
        builder.finish_compressed(compressor).map(Vec::from)
    }

    /// Asks for the batch as Kafka writes it.
    pub fn question(&self) -> Question {
        let (id, epoch, sequence) = self.producer;
        let question = Question::default()
            .number(self.magic)
            .number(self.codec.id())
            .optional(self.level)
            .number(self.base_offset)
            .optional(self.log_append_time)
            .number(id)
            .number(epoch)
            .number(sequence)
            .number(self.is_transactional)
            .number(self.is_control)
            .number(self.leader_epoch)
            .number(self.delete_horizon.unwrap_or(-1))
            .number(self.records.len() as i64);
        self.records.iter().fold(question, Question::record).optional(self.last_offset_delta)
    }
}

/// A number that is not negative, and as likely to have one bit length as another.
pub fn magnitude(rng: &mut Rng) -> i64 {
    rng.i64(0..) >> rng.u32(..63)
}

pub fn timestamp(rng: &mut Rng) -> i64 {
    match rng.u8(..40) {
        0 => -1,
        1 => pick(rng, &[0, i64::MAX]),
        2 | 3 => magnitude(rng),
        _ => NOW + rng.i64(-100..100),
    }
}

/// Levels are rare, since Kafka sets up a new compressor for each batch and the high ones are slow.
fn level(rng: &mut Rng, codec: Codec) -> Option<i32> {
    match codec {
        _ if !one_in(rng, 50) => None,
        Codec::GZIP => Some(rng.i32(1..=9)),
        Codec::LZ4 => Some(rng.i32(1..=17)),
        Codec::ZSTD => Some(rng.i32(-7..=9)),
        _ => None,
    }
}
