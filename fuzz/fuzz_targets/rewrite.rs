//! Input: a valid batch of any magic. Checks that filtering it into any codec keeps exactly the
//! chosen records and the header's producer fields, and that splitting the result keeps its records
//! and its offset range, within the size limit.

#![no_main]

use kafka_records::fuzzing::ValidBatch;
use kafka_records::{
    Batch, BatchOptions, Batches, Compressor, Decompressor, EncodeErrorKind, RewriteError,
};
use kafka_records_fuzz::{CODECS, read};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: (u8, u8, u8, ValidBatch<'_>)| {
    let (dropped, codec, limit, valid) = input;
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
    check_split(&new, 61 + 4 * usize::from(limit));
});

fn check_split(whole: &Batch<'_>, limit: usize) {
    let mut bytes = Vec::new();
    let result = whole.split(&mut bytes, limit, &mut Decompressor::new(), &mut Compressor::new());
    if let Err(RewriteError::Encode(error)) = result {
        assert!(
            matches!(error.kind(), EncodeErrorKind::RecordTooLarge { needed, .. } if needed > limit)
        );
        return assert!(bytes.is_empty() && whole.size() > limit);
    }
    assert_eq!(result, Ok(bytes.len()));
    let (mut records, mut next_offset) = (Vec::new(), whole.base_offset());
    for part in Batches::new(&bytes).map(Result::unwrap) {
        assert!(part.size() <= limit && part.base_offset() == next_offset);
        next_offset = Some(part.next_offset());
        assert!(
            part.last_offset() < whole.last_offset()
                || part.last_sequence() == whole.last_sequence()
        );
        records.extend(read(&part).unwrap());
    }
    assert_eq!((Ok(records), next_offset), (read(whole), Some(whole.next_offset())));
}
