use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use arbitrary::Unstructured;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{ValidBatch, ValidLog};
use crate::{Batch, Batches, Decompressor, Record};

/// Seeded noise of many lengths, and the inputs that push every choice to one end.
fn inputs(count: usize, max_length: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let noise = (0..count).map(move |index| {
        let mut bytes = alloc::vec![0; index * max_length / count];
        rng.fill_bytes(&mut bytes);
        bytes
    });
    noise.chain([0, 2, 0x7f, 0xfe, 0xff].map(|byte| alloc::vec![byte; max_length]))
}

/// Names what is special in a batch.
fn traits(batch: &Batch<'_>, records: &[Record<'_>]) -> Vec<String> {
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
    let mut traits = Vec::from([
        format!("magic {magic} {}", batch.codec()),
        format!("magic {magic} {:?}", batch.timestamp_type()),
    ]);
    traits.extend(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0.into()));
    traits
}

#[test]
fn batches_hold_their_records_and_cover_the_format() {
    let mut decompressor = Decompressor::new();
    let mut seen = BTreeSet::new();
    for input in inputs(1500, 600) {
        let valid: ValidBatch<'_> = Unstructured::new(&input).arbitrary().unwrap();
        let batch = Batch::parse(valid.as_bytes()).unwrap();
        let records = batch.records(&mut decompressor).unwrap();
        let records: Vec<_> = records.map(Result::unwrap).collect();
        assert_eq!(valid.records(), records);
        assert_eq!(batch.size(), valid.as_bytes().len());
        seen.extend(traits(&batch, &records));
    }
    let has_zstd = cfg!(any(feature = "zstd", feature = "zstd-pure"));
    let in_every_magic =
        [true, cfg!(feature = "gzip"), cfg!(feature = "snappy"), cfg!(feature = "lz4")];
    let codecs = 3 * in_every_magic.iter().filter(|&&it| it).count() + usize::from(has_zstd);
    let (timestamp_types, flags) = (5, 13);
    assert_eq!(seen.len(), codecs + timestamp_types + flags, "{seen:#?}");
}

#[test]
fn the_offsets_of_a_log_rise_and_fit_one_segment() {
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
    }
}
