//! Mutating a sequence of batches while keeping their framing and checksums valid.

use alloc::vec::Vec;
use core::iter;

use arbitrary::Unstructured;

use super::choice::{below, number, one_in, pick};
use super::parts::{self, Field, Part, RecordParts, sealed};
use super::{Generator, enabled_codecs};
use crate::batch::{legacy_message, position as at};
use crate::{Batch, Codec, Compressor, Decompressor};

/// How many structured mutations may fail before the byte mutator takes over.
const ATTEMPTS: usize = 4;
/// How many bytes the byte mutator may add to a part.
const MAX_GROWTH: usize = 64;
/// A batch that decompresses to more than this is mutated in its compressed form.
const MAX_PAYLOAD: usize = 1 << 20;
/// How many random bytes drive one mutation. This is enough to generate a batch of a few records.
const CHOICES: usize = 384;

const MODERN_FIELDS: &[Field] = &[
    parts::OFFSET,
    parts::LEADER_EPOCH,
    parts::ATTRIBUTES,
    parts::LAST_OFFSET_DELTA,
    parts::BASE_TIMESTAMP,
    parts::MAX_TIMESTAMP,
    parts::PRODUCER_ID,
    parts::PRODUCER_EPOCH,
    parts::BASE_SEQUENCE,
    parts::RECORD_COUNT,
];
/// The last field is the timestamp, or under magic 0 the key's length and what follows it.
const LEGACY_FIELDS: &[Field] =
    &[parts::OFFSET, at::LEGACY_ATTRIBUTES..at::MAGIC_0_KEY, at::MAGIC_0_KEY..at::MAGIC_1_KEY];

/// Mutates an input that consists of record batches, and returns its new size. This is a
/// structure-aware mutator for libFuzzer.
///
/// It changes one part: a batch, a header field, a record or one of its fields, the decompressed
/// records or the compressed data. Then it fixes the lengths, compression and checksums around that
/// part. One time in 16 it mutates the raw input instead, to test a reader's framing checks. It
/// needs no corpus, because it also generates new batches.
///
/// The input is `data[..size]`. The output replaces it, and has at most `max_size` bytes.
/// `mutate_bytes` mutates raw bytes: it takes `data`, `size` and `max_size`, and returns the new
/// size. `seed` determines every other choice.
///
/// ```
/// use kafka_records::Batches;
/// use kafka_records::fuzzing::mutate;
///
/// // With libfuzzer-sys:
/// // fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
/// //     mutate(data, size, max_size, seed, libfuzzer_sys::fuzzer_mutate)
/// // });
/// let flip = |data: &mut [u8], size: usize, _max_size: usize| {
///     data[size / 2] ^= 1;
///     size
/// };
/// let (mut data, mut size, mut valid) = ([0; 1024], 0, 0);
/// for seed in 0..20 {
///     size = mutate(&mut data, size, 1024, seed, flip);
///     valid += Batches::new(&data[..size]).flatten().count();
/// }
/// assert!(valid > 10);
/// ```
pub fn mutate(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    mut mutate_bytes: impl FnMut(&mut [u8], usize, usize) -> usize,
) -> usize {
    let (size, max_size) = (size.min(data.len()), max_size.min(data.len()));
    if max_size == 0 {
        return 0;
    }
    let mut noise = noise(seed);
    for _ in 0..ATTEMPTS {
        let choices: Vec<u8> = noise.by_ref().take(CHOICES).collect();
        let mut mutator = Mutator {
            choices: Unstructured::new(&choices),
            mutate_bytes: &mut mutate_bytes,
            generator: Generator::new().max_size(max_size),
        };
        if let Some(mutant) = mutator.input(&data[..size])
            && mutant.len() <= max_size
            && mutant != data[..size]
        {
            data[..mutant.len()].copy_from_slice(&mutant);
            return mutant.len();
        }
    }
    mutate_bytes(data, size.min(max_size), max_size).min(max_size)
}

/// Returns the high bytes of a linear congruential generator.
pub(super) fn noise(seed: u32) -> impl Iterator<Item = u8> {
    let next = |state: u64| state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    // Mix the seed, or neighbouring seeds would produce streams that differ by a constant step.
    let start = next(seed.into());
    iter::successors(Some(next(start ^ start >> 29)), move |&state| Some(next(state)))
        .map(|state| (state >> 56) as u8)
}

/// Returns the whole batches at the start of `bytes`, whatever their checksums, and the bytes after
/// them.
fn split(mut bytes: &[u8]) -> (Vec<Vec<u8>>, &[u8]) {
    let mut batches = Vec::new();
    while let Ok(batch) = Batch::parse_without_crc_check(bytes) {
        batches.push(batch.as_bytes().to_vec());
        bytes = bytes.get(batch.size()..).unwrap_or_default();
    }
    (batches, bytes)
}

/// Each method returns `None` if the mutation that it chose does not apply to its input.
struct Mutator<'a> {
    choices: Unstructured<'a>,
    mutate_bytes: &'a mut dyn FnMut(&mut [u8], usize, usize) -> usize,
    generator: Generator<'static>,
}

impl Mutator<'_> {
    fn below(&mut self, count: usize) -> usize {
        below(&mut self.choices, count)
    }

    fn input(&mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        // Sometimes skip the fix-ups, to test how a reader handles bad framing and checksums.
        if one_in(&mut self.choices, 16) {
            return Some(self.bytes(bytes));
        }
        let (mut batches, tail) = split(bytes);
        let index = self.below(batches.len());
        match self.below(16) {
            _ if batches.is_empty() => return self.new_batch(),
            0 => batches.insert(index, self.new_batch()?),
            1 => batches[index] = self.new_batch()?,
            2 if batches.len() > 1 => drop(batches.remove(index)),
            _ => batches[index] = self.batch(&batches[index], true)?,
        }
        let mut mutant: Vec<u8> = batches.into_iter().flat_map(sealed).collect();
        mutant.extend(tail);
        Some(mutant)
    }

    fn new_batch(&mut self) -> Option<Vec<u8>> {
        if one_in(&mut self.choices, 2) {
            let defect = self.choices.arbitrary().ok()?;
            return Some(self.generator.near_valid(defect, &mut self.choices).ok()?.into_bytes());
        }
        Some(self.generator.batch(&mut self.choices).ok()?.into_bytes())
    }

    fn batch(&mut self, bytes: &[u8], may_inflate: bool) -> Option<Vec<u8>> {
        let batch = Batch::parse_without_crc_check(bytes).ok()?;
        let (fields, header_size) = match batch.magic() {
            0 => (LEGACY_FIELDS, at::MAGIC_0_KEY),
            1 => (LEGACY_FIELDS, at::MAGIC_1_KEY),
            _ => (MODERN_FIELDS, parts::RECORD_COUNT.end),
        };
        let decompressor = &mut Decompressor::with_limit(MAX_PAYLOAD);
        let choice = self.below(8);
        if choice < 2 {
            return Some(self.header_field(bytes, fields));
        }
        let may_open = choice > 3 && (may_inflate || batch.codec() == Codec::NONE);
        match may_open.then(|| batch.payload(decompressor)) {
            Some(Ok(payload)) if batch.magic() < 2 => self.message(&batch, payload),
            Some(Ok(payload)) => self.payload(&batch, payload),
            _ => {
                let (header, body) = bytes.split_at_checked(header_size)?;
                Some([header, &self.bytes(body)].concat())
            }
        }
    }

    fn header_field(&mut self, batch: &[u8], fields: &[Field]) -> Vec<u8> {
        let field = fields[self.below(fields.len())].clone();
        let value = self.number(parts::get(batch, field.clone()), field.len());
        let mut batch = batch.to_vec();
        parts::set(&mut batch, field, value);
        batch
    }

    /// Changes a plain legacy message's key or value, or a message within a wrapper.
    fn message(&mut self, batch: &Batch<'_>, payload: &[u8]) -> Option<Vec<u8>> {
        let timestamp = batch.timestamp_type().map(|_| batch.max_timestamp());
        let write = |key: Option<&[u8]>, value: Option<&[u8]>| {
            legacy_message(batch.last_offset(), batch.attributes() as u8, timestamp, key, value)
        };
        if batch.codec() == Codec::NONE {
            let record = batch.records_in(payload).ok()?.next()?.ok()?;
            return Some(match self.below(2) {
                0 => write(self.nullable(record.key()).as_deref(), record.value()),
                _ => write(record.key(), self.nullable(record.value()).as_deref()),
            });
        }
        let (mut messages, tail) = split(payload);
        let index = self.below(messages.len());
        let payload = match messages.get_mut(index).filter(|_| self.below(4) > 0) {
            Some(message) => {
                *message = sealed(self.batch(message, false)?);
                [&messages.concat(), tail].concat()
            }
            None => self.bytes(payload),
        };
        Some(write(None, Some(Compressor::new().compress(batch.codec(), None, &payload).ok()?)))
    }

    /// Changes the decompressed records of a magic 2 batch, or the codec that they are stored in.
    fn payload(&mut self, batch: &Batch<'_>, payload: &[u8]) -> Option<Vec<u8>> {
        let (mut header, mut codec) = (batch.as_bytes().to_vec(), batch.codec());
        let payload = match (self.below(8), RecordParts::of_all(batch, payload)) {
            (0, _) => {
                codec = pick(&mut self.choices, &enabled_codecs())?;
                payload.to_vec()
            }
            (2.., Some(mut records)) if !records.is_empty() => {
                let (index, count) = (self.below(records.len()), records.len());
                match self.below(8) {
                    0 => records.insert(index, records[index].clone()),
                    1 => drop(records.remove(index)),
                    _ => self.record(&mut records[index]),
                }
                if records.len() != count {
                    parts::set_count(&mut header, records.len() as i64);
                    for (delta, record) in (0..).zip(&mut records) {
                        record.offset_delta = Part::Varint(delta);
                    }
                }
                RecordParts::payload(&records)
            }
            _ => self.bytes(payload),
        };
        parts::join(&header, &payload, codec, &mut Compressor::new()).ok()
    }

    fn record(&mut self, record: &mut RecordParts) {
        let (header, half) = (self.below(record.headers.len()), self.below(2));
        match self.below(12) {
            0 => record.length_error = self.number(0, size_of::<i32>()),
            1 => record.count_error = self.number(0, size_of::<i32>()),
            2 => self.part(&mut record.attributes),
            3 => self.part(&mut record.timestamp_delta),
            4 => self.part(&mut record.offset_delta),
            5 | 6 => self.part(&mut record.key),
            7 | 8 => self.part(&mut record.value),
            9 | 10 if header < record.headers.len() => self.part(&mut record.headers[header][half]),
            _ => {
                let (key, value) = (self.bytes(&[]), self.nullable(None));
                record.headers.push([Some(key), value].map(Part::Bytes));
            }
        }
    }

    fn part(&mut self, part: &mut Part) {
        let keeps_form = self.below(4) > 0;
        *part = match &*part {
            Part::Varint(old) if keeps_form => Part::Varint(self.number(*old, size_of::<i64>())),
            Part::Bytes(old) if keeps_form => Part::Bytes(self.nullable(old.as_deref())),
            _ => {
                let mut stored = Vec::new();
                part.write(&mut stored);
                Part::Raw(self.bytes(&stored))
            }
        }
    }

    /// Mutates a signed number of `width` bytes.
    fn number(&mut self, old: i64, width: usize) -> i64 {
        let max = i64::MAX >> (64 - 8 * width);
        match self.below(5) {
            0 => old.wrapping_add(self.below(5) as i64 - 2),
            1 => old ^ 1 << self.below(8 * width),
            2 => number(&mut self.choices, max),
            3 => !number(&mut self.choices, max),
            // libFuzzer knows the values that the target has compared the field with.
            _ => {
                let mut bytes = old.to_be_bytes();
                (self.mutate_bytes)(&mut bytes[8 - width..], width, width);
                i64::from_be_bytes(bytes)
            }
        }
    }

    fn nullable(&mut self, old: Option<&[u8]>) -> Option<Vec<u8>> {
        match self.below(8) {
            0 => None,
            1 => Some(Vec::new()),
            _ => Some(self.bytes(old.unwrap_or_default())),
        }
    }

    fn bytes(&mut self, old: &[u8]) -> Vec<u8> {
        let (mut bytes, max_size) = (old.to_vec(), old.len() + MAX_GROWTH);
        bytes.resize(max_size, 0);
        let size = (self.mutate_bytes)(&mut bytes, old.len(), max_size);
        bytes.truncate(size);
        bytes
    }
}
