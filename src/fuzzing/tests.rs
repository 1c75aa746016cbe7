use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use arbitrary::Unstructured;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::mutator::noise;
use super::{Defect, Generator, NearValidBatch, ValidBatch, ValidLog, enabled_codecs, mutate};
use crate::{Batch, Batches, Codec, DecodeError, Decompressor, ProduceError, ProduceRules, Record};

/// Returns seeded noise of many lengths, and inputs that drive every choice to an extreme.
fn inputs(count: usize, max_length: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let noise = (0..count).map(move |index| {
        let mut bytes = alloc::vec![0; index * max_length / count];
        rng.fill_bytes(&mut bytes);
        bytes
    });
    noise.chain([0, 2, 0x7f, 0xfe, 0xff].map(|byte| alloc::vec![byte; max_length]))
}

/// Lists the format features that a batch uses.
fn features(batch: &Batch<'_>, records: &[Record<'_>]) -> Vec<String> {
    let any = |test: fn(&Record<'_>) -> bool| records.iter().any(test);
    let last = records.last().map(Record::offset);
    let flags = [
        ("empty", records.is_empty()),
        ("short of its range", last.is_some_and(|last| last < batch.last_offset())),
        ("gap", records.windows(2).any(|pair| pair[1].offset() > pair[0].offset() + 1)),
        ("delete horizon", batch.delete_horizon().is_some()),
        ("transactional data", batch.is_transactional() && !batch.is_control()),
        ("sequence wraps", batch.last_sequence() < batch.base_sequence()),
        ("marker", any(|record| record.marker().is_some())),
        ("other control", any(|it| it.control_type().is_some() && it.marker().is_none())),
        ("time runs back", any(|record| record.timestamp_delta() < 0)),
        ("null key", any(|record| record.key().is_none())),
        ("empty value", any(|record| record.value() == Some(&[]))),
        ("long", any(|record| record.as_bytes().len() > 64 << 10)),
        ("many headers", any(|record| record.headers().len() > 63)),
    ];
    let magic = batch.magic();
    let mut features = Vec::from([
        format!("magic {magic} {}", batch.codec()),
        format!("magic {magic} {:?}", batch.timestamp_type()),
    ]);
    features.extend(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0.into()));
    features
}

#[test]
fn batches_contain_their_records_and_cover_the_format() {
    let mut decompressor = Decompressor::new();
    let mut seen = BTreeSet::new();
    for input in inputs(1500, 600) {
        let valid: ValidBatch<'_> = Unstructured::new(&input).arbitrary().unwrap();
        let batch = Batch::parse(valid.as_bytes()).unwrap();
        let records = batch.records(&mut decompressor).unwrap();
        let records: Vec<_> = records.map(Result::unwrap).collect();
        assert_eq!(valid.records(), records);
        assert_eq!(batch.size(), valid.as_bytes().len());
        seen.extend(features(&batch, &records));
    }
    let magics = |codec| if codec == Codec::ZSTD { 1 } else { 3 };
    let codecs: usize = enabled_codecs().into_iter().map(magics).sum();
    let (timestamp_types, flags) = (5, 13);
    assert_eq!(seen.len(), codecs + timestamp_types + flags, "{seen:#?}");
}

#[test]
fn the_offsets_and_epochs_of_a_log_rise_and_fit_one_segment() {
    let mut mixed_logs = 0;
    for input in inputs(60, 4000) {
        let log: ValidLog<'_> = Unstructured::new(&input).arbitrary().unwrap();
        let bytes = log.to_bytes();
        let batches: Vec<_> = Batches::new(&bytes).map(Result::unwrap).collect();
        assert_eq!(batches.len(), log.batches().len());
        let first_offset = |index: usize| {
            batches[index]
                .base_offset()
                .unwrap_or_else(|| log.batches()[index].records()[0].offset())
        };
        for (index, batch) in batches.iter().enumerate() {
            assert!(index == 0 || first_offset(index) > batches[index - 1].last_offset());
            assert!((0..=i32::MAX.into()).contains(&(batch.last_offset() - first_offset(0))));
        }
        assert!(batches.is_sorted_by_key(Batch::partition_leader_epoch));
        mixed_logs += usize::from(batches[0].magic() < 2 && batches.last().unwrap().magic() == 2);
    }
    assert!(mixed_logs > 5, "{mixed_logs}");
}

/// Validates a batch as a topic with the default settings would, early in 2024.
fn produce(bytes: &[u8]) -> Result<i64, ProduceError> {
    let rules = ProduceRules::new().timestamp_limits(1_705_000_000_000, i64::MAX, 3_600_000);
    Batch::parse(bytes)?.validate_produce(&rules, &mut Decompressor::new())
}

/// Reads all the records, and returns their number.
fn consume(bytes: &[u8]) -> Result<usize, DecodeError> {
    let decompressor = &mut Decompressor::new();
    Batch::parse(bytes)?.records(decompressor)?.try_fold(0, |count, it| it.map(|_| count + 1))
}

#[track_caller]
fn assert_has_its_records<'a>(valid: &'a ValidBatch<'_>) -> Batch<'a> {
    let (batch, mut decompressor) = (Batch::parse(valid.as_bytes()).unwrap(), Decompressor::new());
    let records: Vec<_> = batch.records(&mut decompressor).unwrap().map(Result::unwrap).collect();
    assert_eq!(valid.records(), records);
    batch
}

#[test]
fn every_producible_batch_passes_a_leaders_checks() {
    let mut seen = BTreeSet::new();
    for input in inputs(3000, 600) {
        let valid = Generator::new().producible(true).batch(&mut Unstructured::new(&input));
        drop(input);
        let valid = valid.unwrap();
        produce(valid.as_bytes()).unwrap();
        let batch = assert_has_its_records(&valid);
        seen.insert((batch.codec(), batch.producer_id() >= 0, batch.is_transactional()));
    }
    assert_eq!(seen.len(), 3 * enabled_codecs().len());
}

/// Returns the smallest `max_size` that causes no error. It does not depend on the input.
fn min_size<T>(generate: impl Fn(usize) -> Result<T, super::GeneratorError>) -> usize {
    let message = format!("{}", generate(0).err().unwrap());
    let least = message.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert!(generate(least - 1).is_err() && least < 128);
    least
}

#[test]
fn batches_and_logs_keep_to_their_magic_codec_and_size() {
    let formats = enabled_codecs().into_iter().flat_map(|it| [(0, it), (1, it), (2, it)]);
    for (magic, codec) in formats.filter(|&(magic, codec)| magic == 2 || codec != Codec::ZSTD) {
        let (magics, codecs) = ([magic], [codec]);
        let within = |size| Generator::new().magics(&magics).codecs(&codecs).max_size(size);
        for (input, slack) in inputs(12, 1500).zip([0, 1, 9, 40, 400].into_iter().cycle()) {
            let input = || Unstructured::new(&input);
            let size = min_size(|size| within(size).batch(&mut input())) + slack;
            let mut all = within(size).log(&mut input()).unwrap().batches;
            all.push(within(size).batch(&mut input()).unwrap());
            for batch in all.iter().map(assert_has_its_records) {
                assert_eq!((batch.magic(), batch.codec()), (magic, codec));
                assert!(batch.size() <= size);
            }
            if magic == 2 {
                let sent = within(size).producible(true).batch(&mut input()).unwrap();
                assert!(sent.as_bytes().len() <= size && produce(sent.as_bytes()).is_ok());
            }
        }
    }
}

#[test]
fn constraints_that_cannot_be_met_are_named() {
    let (any, input) = (Generator::new(), || Unstructured::new(&[9; 99]));
    let (unassigned, plain) = ([Codec::NONE, Codec::from_id(5)], any.codecs(&[Codec::NONE]));
    let errors = [
        (any.magics(&[]).batch(&mut input()).err(), "no allowed magic"),
        (any.codecs(&[]).log(&mut input()).err(), "no allowed magic"),
        (any.magics(&[2, 3]).batch(&mut input()).err(), "the magic 3"),
        (any.codecs(&unassigned).batch(&mut input()).err(), "not compiled in"),
        (any.magics(&[1]).codecs(&[Codec::ZSTD]).batch(&mut input()).err(), "zstd"),
        (any.magics(&[0, 1]).producible(true).batch(&mut input()).err(), "need magic 2"),
        (any.max_size(25).log(&mut input()).err(), "at least 26"),
        (any.producible(true).log(&mut input()).err(), "a log cannot be producible"),
        (plain.near_valid(Defect::BadCompression, &mut input()).err(), "needs a compressed batch"),
    ];
    for (error, words) in errors {
        assert!(error.is_some_and(|it| format!("{it}").contains(words)), "{words}: {error:?}");
    }
}

/// `tests/kafka` checks the same expectations against Kafka.
#[test]
fn the_codec_refuses_each_defect_as_kafka_does() {
    let mut seen = BTreeSet::new();
    for (input, slack) in inputs(600, 400).zip([1000, 1000, 1000, 0, 1000, 1000, 20].iter().cycle())
    {
        let NearValidBatch { defect, .. } = Unstructured::new(&input).arbitrary().unwrap();
        let within = |size| {
            Generator::new().max_size(size).near_valid(defect, &mut Unstructured::new(&input))
        };
        let size = if *slack < 100 { min_size(within) + slack } else { *slack };
        let bytes = within(size).unwrap().into_bytes();
        assert!(bytes.len() <= size);
        assert_eq!(bytes[17..21], crc32c::crc32c(&bytes[21..]).to_be_bytes(), "{defect:?}");
        assert_eq!(produce(&bytes).unwrap_err().code(), defect.produce_error(), "{defect:?}");
        assert_eq!(consume(&bytes).is_ok(), defect.consumer_exception().is_none(), "{defect:?}");
        seen.insert(defect as usize);
    }
    let need_a_codec = if enabled_codecs().len() > 1 { 0 } else { 2 };
    assert_eq!(seen.len() + need_a_codec, Defect::ALL.len());
}

/// Returns a mutator that overwrites, adds or drops a byte, and asserts libFuzzer's preconditions.
fn plain_mutator(seed: u32) -> impl FnMut(&mut [u8], usize, usize) -> usize {
    let mut noise = noise(!seed).map(usize::from);
    move |data, size, max_size| {
        assert!(size <= max_size && (1..=data.len()).contains(&max_size));
        let mut next = || noise.next().unwrap();
        let size = (size + next() % 3).saturating_sub(1).clamp(1, max_size);
        data[(next() << 8 | next()) % size] = next() as u8;
        size
    }
}

#[test]
fn most_mutants_of_a_valid_batch_pass_the_checksum_and_many_can_be_read() {
    let (mut total, mut framed, mut read) = (0, 0, 0);
    for (seed, input) in (0..).zip(inputs(1000, 300)) {
        let valid = Generator::new().max_size(900).batch(&mut Unstructured::new(&input)).unwrap();
        let mutant = || {
            let (mut data, size) = (valid.as_bytes().to_vec(), valid.as_bytes().len());
            data.resize(2000, 0);
            let size = mutate(&mut data, size, 2000, seed, plain_mutator(seed));
            data[..size].to_vec()
        };
        let bytes = mutant();
        assert!(bytes != valid.as_bytes() && (seed % 10 > 0 || bytes == mutant()));
        total += 1;
        framed += usize::from(Batch::parse(&bytes).is_ok());
        read += usize::from(consume(&bytes).is_ok());
    }
    assert!(framed > total * 85 / 100 && framed < total, "{framed}");
    assert!(read > total / 3 && read < framed, "{read}");
}

#[test]
fn a_mutant_fits_whatever_it_came_from() {
    let (mut data, mut size) = ([0; 700], 0);
    for (seed, max_size) in (0..3000).zip(noise(1)) {
        let max_size = if seed % 50 == 0 { max_size.into() } else { data.len() };
        size = mutate(&mut data, size, max_size, seed, plain_mutator(seed));
        assert!(size <= max_size);
    }
    assert_eq!(mutate(&mut [], 5, 9, 0, plain_mutator(0)), 0);
}
