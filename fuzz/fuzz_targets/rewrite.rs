//! Filtering a valid batch of any magic into any codec keeps just the chosen records, and all that
//! the header says of the producer.

#![no_main]

use kafka_records::fuzzing::ValidBatch;
use kafka_records::{Batch, BatchOptions, Compressor, Decompressor};
use kafka_records_fuzz::CODECS;
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: (u8, u8, ValidBatch<'_>)| {
    let (dropped, codec, valid) = input;
    let keeps = |offset: i64| dropped >> (offset % 8) & 1 == 0;
    let codec = CODECS.get(usize::from(codec % 16));
    let decompressor = &mut Decompressor::new();

    let old = Batch::parse(valid.as_bytes()).unwrap();
    let records: Vec<_> = old.records(decompressor).unwrap().map(Result::unwrap).collect();
    assert_eq!(valid.records(), records);

    let options = BatchOptions::like(&old).keep_empty(true);
    let options = codec.map_or(options, |&codec| options.codec(codec));
    let mut bytes = Vec::new();
    let size = old.rewrite(&mut bytes, options, decompressor, &mut Compressor::new(), |record| {
        keeps(record.offset())
    });
    assert_eq!(size, Ok(bytes.len()));

    let new = Batch::parse(&bytes).unwrap();
    let mut kept = valid.records().to_vec();
    kept.retain(|record| keeps(record.offset()));
    let records: Vec<_> = new.records(decompressor).unwrap().map(Result::unwrap).collect();
    assert_eq!(kept, records);

    let producer = |it: &Batch<'_>| {
        (it.producer_id(), it.producer_epoch(), it.base_sequence(), it.last_sequence())
    };
    let flags =
        |it: &Batch<'_>| (it.is_transactional(), it.is_control(), it.partition_leader_epoch());
    assert_eq!((producer(&new), flags(&new)), (producer(&old), flags(&old)));
    if old.base_offset().is_some() {
        assert_eq!((new.base_offset(), new.last_offset()), (old.base_offset(), old.last_offset()));
    }
    if old.magic() == 2 && codec.is_none() && !kept.is_empty() && kept == valid.records() {
        assert_eq!(bytes, valid.as_bytes());
    }
});
