//! Batches that are wrong, or merely odd, beneath a CRC that is right.
//!
//! They come from an encoder of their own, which now and then bends a field, the records or the
//! compressed stream. Lengths and checksums further out are computed afterwards, so that a reader
//! reaches the fault.

use std::fs;

use fastrand::Rng;
use kafka_proof::{OwnedRecord, file_names, pick, repository};
use kafka_records::{Batches, Codec};

use crate::framings::{compress, crc32};
use crate::plan::{Plan, magnitude, one_in};

const LOG_APPEND_TIME: i64 = 0x08;

pub struct Mutator<'a> {
    rng: &'a mut Rng,
    /// One in so many fields is bent.
    rarity: u32,
}

impl<'a> Mutator<'a> {
    pub fn new(rng: &'a mut Rng) -> Self {
        Self { rarity: pick(rng, &[15, 40, 100, 300]), rng }
    }

    pub fn encode(mut self, plan: &Plan) -> Vec<u8> {
        if plan.magic == 2 { self.batch(plan) } else { self.legacy(plan) }
    }

    /// Changes some bytes of a finished batch, and mends its length and CRC.
    pub fn alter(mut self, batch: &[u8]) -> Vec<u8> {
        let (head, mut body) = (&batch[..17], batch[17..].to_vec());
        self.scramble(&mut body);
        self.seal([head, &body].concat())
    }

    fn batch(&mut self, plan: &Plan) -> Vec<u8> {
        let first_timestamp = plan.records[0].timestamp;
        let base_timestamp = plan.delete_horizon.unwrap_or(first_timestamp);
        let largest = plan.records.iter().map(|record| record.timestamp).max().unwrap();
        let last_delta = plan.records.last().unwrap().offset - plan.base_offset;
        let attributes = i64::from(plan.codec.id())
            | plan.log_append_time.map_or(0, |_| LOG_APPEND_TIME)
            | i64::from(plan.is_transactional) << 4
            | i64::from(plan.is_control) << 5
            | plan.delete_horizon.map_or(0, |_| 1 << 6);
        let (id, epoch, sequence) = plan.producer;

        let mut batch = Vec::new();
        self.fixed(&mut batch, 8, plan.base_offset);
        batch.extend([0; 4]);
        self.fixed(&mut batch, 4, plan.leader_epoch.into());
        batch.extend([2, 0, 0, 0, 0]);
        for (width, field) in [
            (2, attributes),
            (4, plan.last_offset_delta.map_or(last_delta, i64::from)),
            (8, base_timestamp),
            (8, plan.log_append_time.unwrap_or(largest)),
            (8, id),
            (2, epoch.into()),
            (4, sequence.into()),
            (4, plan.records.len() as i64),
        ] {
            self.fixed(&mut batch, width, field);
        }
        let mut payload = Vec::new();
        for record in &plan.records {
            let body = self.record_body(record, plan.base_offset, base_timestamp);
            self.varint(&mut payload, body.len() as i64);
            payload.extend(body);
        }
        batch.extend(self.compressed(plan.codec, payload));
        self.seal(batch)
    }

    fn record_body(&mut self, record: &OwnedRecord, base_offset: i64, base_time: i64) -> Vec<u8> {
        let mut body = Vec::new();
        self.fixed(&mut body, 1, 0);
        self.varint(&mut body, record.timestamp.wrapping_sub(base_time));
        self.varint(&mut body, record.offset - base_offset);
        self.nullable(&mut body, record.key.as_deref(), Self::varint);
        self.nullable(&mut body, record.value.as_deref(), Self::varint);
        self.varint(&mut body, record.headers.len() as i64);
        for (key, value) in &record.headers {
            self.nullable(&mut body, Some(key), Self::varint);
            self.nullable(&mut body, value.as_deref(), Self::varint);
        }
        self.maybe_scramble(&mut body, 2 * self.rarity);
        body
    }

    fn legacy(&mut self, plan: &Plan) -> Vec<u8> {
        let time_flag = plan.log_append_time.map_or(0, |_| LOG_APPEND_TIME);
        let is_wrapped = plan.codec != Codec::NONE;
        let shift = if is_wrapped && plan.magic == 1 { plan.base_offset } else { 0 };
        let mut messages = Vec::new();
        for record in &plan.records {
            let magic = plan.magic ^ u8::from(self.bends());
            let record = OwnedRecord { offset: record.offset - shift, ..record.clone() };
            messages.extend(self.message(magic, if is_wrapped { 0 } else { time_flag }, &record));
        }
        if !is_wrapped {
            return messages;
        }
        let last = plan.records.last().unwrap();
        let wrapper = OwnedRecord {
            timestamp: plan.log_append_time.unwrap_or(last.timestamp),
            key: self.bends().then(|| b"key".to_vec()),
            value: Some(self.compressed(plan.codec, messages)),
            ..last.clone()
        };
        self.message(plan.magic, i64::from(plan.codec.id()) | time_flag, &wrapper)
    }

    fn message(&mut self, magic: u8, attributes: i64, record: &OwnedRecord) -> Vec<u8> {
        let mut message = Vec::new();
        self.fixed(&mut message, 8, record.offset);
        message.extend([0, 0, 0, 0, 0, 0, 0, 0, magic]);
        self.fixed(&mut message, 1, attributes);
        if magic == 1 {
            self.fixed(&mut message, 8, record.timestamp);
        }
        for bytes in [&record.key, &record.value] {
            self.nullable(&mut message, bytes.as_deref(), |it, out, length| {
                it.fixed(out, 4, length)
            });
        }
        if self.bends() {
            message.resize(message.len().saturating_add_signed(self.rng.isize(-8..4)), 0);
        }
        self.seal(message)
    }

    fn compressed(&mut self, codec: Codec, mut payload: Vec<u8>) -> Vec<u8> {
        self.maybe_scramble(&mut payload, 8);
        if codec != Codec::NONE {
            payload = compress(self.rng, codec, &payload);
            self.maybe_scramble(&mut payload, 3);
        }
        payload
    }

    /// Fills in the length and the CRC. Rarely, the magic or the length is bent too.
    fn seal(&mut self, mut batch: Vec<u8>) -> Vec<u8> {
        batch.resize(batch.len().max(21), 0);
        let mut length = batch.len() as i64 - 12;
        match self.rng.u32(..10 * self.rarity) {
            0 => batch[16] = pick(self.rng, &[0, 1, 2, 3, 0xff]),
            1 => length = self.bent(length, 32),
            _ => {}
        }
        batch[8..12].copy_from_slice(&(length as i32).to_be_bytes());
        let end = usize::try_from(length as i32).map_or(0, |it| it + 12).clamp(21, batch.len());
        let (position, crc) = match batch[16] {
            2 => (17, crc32c::crc32c(&batch[21..end])),
            _ => (12, crc32(&batch[16..end])),
        };
        batch[position..position + 4].copy_from_slice(&crc.to_be_bytes());
        batch
    }

    fn nullable(
        &mut self,
        out: &mut Vec<u8>,
        bytes: Option<&[u8]>,
        put_length: fn(&mut Self, &mut Vec<u8>, i64),
    ) {
        put_length(self, out, bytes.map_or(-1, |bytes| bytes.len() as i64));
        let mut bytes = bytes.unwrap_or_default().to_vec();
        if !bytes.is_empty() && self.bends() {
            let position = self.rng.usize(..bytes.len());
            bytes[position] = self.rng.u8(..);
        }
        out.extend_from_slice(&bytes);
    }

    fn fixed(&mut self, out: &mut Vec<u8>, width: usize, value: i64) {
        let value = if self.bends() { self.bent(value, 8 * width as u32) } else { value };
        out.extend_from_slice(&value.to_be_bytes()[8 - width..]);
    }

    /// A varint may also be padded, up to and past its limit, and have stray bits in its last byte.
    fn varint(&mut self, out: &mut Vec<u8>, value: i64) {
        let value = if self.bends() { self.bent(value, 32) } else { value };
        let mut rest = (value << 1 ^ value >> 63) as u64;
        let padded = if self.bends() { pick(self.rng, &[2, 3, 5, 5, 6, 10, 10, 11]) } else { 1 };
        let end = out.len() + padded;
        while rest >= 0x80 || out.len() + 1 < end {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        let stray = if padded >= 5 && self.rng.bool() { self.rng.u8(..) & 0x70 } else { 0 };
        out.push(rest as u8 | stray);
    }

    fn bends(&mut self) -> bool {
        one_in(self.rng, self.rarity)
    }

    fn bent(&mut self, value: i64, bits: u32) -> i64 {
        let largest = i64::MAX >> (64 - bits);
        match self.rng.u8(..10) {
            0..3 => value.wrapping_add(pick(self.rng, &[-2, -1, 1, 2])),
            3..6 => value ^ 1 << self.rng.u32(..bits.min(8)),
            6 | 7 => self.rng.i64(-2..=1),
            8 => pick(self.rng, &[largest, largest - 1, !largest]),
            _ => magnitude(self.rng) >> (64 - bits) ^ pick(self.rng, &[0, -1]),
        }
    }

    fn maybe_scramble(&mut self, bytes: &mut Vec<u8>, rarity: u32) {
        if one_in(self.rng, rarity) {
            self.scramble(bytes);
        }
    }

    /// One or two edits, most often near either end, where the headers and trailers are.
    fn scramble(&mut self, bytes: &mut Vec<u8>) {
        for _ in 0..pick(self.rng, &[1, 1, 1, 2]) {
            let Some(last) = bytes.len().checked_sub(1) else { return };
            let near = self.rng.usize(..=last.min(20));
            let anywhere = self.rng.usize(..=last);
            let position = pick(self.rng, &[near, last - near / 2, anywhere, anywhere]);
            let random = self.rng.u8(..);
            let byte = pick(self.rng, &[0, 1, 0x7f, 0x80, 0xff, random]);
            match self.rng.u8(..10) {
                0..3 => bytes[position] ^= 1 << self.rng.u8(..8),
                3 | 4 => bytes[position] = byte,
                5 => bytes.insert(position, byte),
                6 => drop(bytes.remove(position)),
                7 => bytes.truncate(position),
                8 => bytes.resize(bytes.len() + self.rng.usize(1..20), byte),
                _ => bytes.extend_from_within(..=near),
            }
        }
    }
}

/// The corpus's small batches, which bring the habits of other clients and compressors.
pub fn corpus_batches() -> Vec<Vec<u8>> {
    let valid = repository().join("testdata/corpus/valid");
    let mut batches = Vec::new();
    for case in file_names(&valid).iter().map(|name| valid.join(name)) {
        for name in file_names(&case).iter().filter(|name| name.ends_with(".log")) {
            let segment = fs::read(case.join(name)).unwrap();
            let all = Batches::new(&segment).map(|batch| batch.unwrap().as_bytes().to_vec());
            batches.extend(all.filter(|batch| batch.len() < 2000));
        }
    }
    batches
}
