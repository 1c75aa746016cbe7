//! Input: any bytes, with their checksums fixed. Checks that the batches cover the input with no
//! gaps, that a naive reader finds the same records, and that a readable batch survives patching
//! and rewriting.

#![no_main]

use kafka_records::{
    Batch, BatchHeader, BatchMut, BatchOptions, Batches, Codec, Compressor, Decompressor,
    ProduceRules, RewriteError, Tail, TimestampType,
};
use kafka_records_fuzz::{LIMIT, OwnedRecord, naive, read, wire};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: &[u8]| {
    let mut bytes = input.to_vec();
    wire::seal(&mut bytes);

    let mut batches = Batches::new(&bytes);
    let (tail, mut position, mut failure) = (batches.tail(), 0, None);
    for batch in &mut batches {
        match batch {
            Ok(batch) => {
                assert_eq!(batch.as_bytes(), &bytes[position..][..batch.size()]);
                position += batch.size();
                check(&batch);
            }
            Err(error) => assert_eq!(failure.replace(error), None),
        }
    }
    let rest = &bytes[position..];
    assert_eq!((batches.remainder(), batches.tail()), (rest, tail));
    match (tail, failure) {
        (Tail::Clean, None) => assert!(rest.is_empty()),
        (Tail::Zeros, None) => assert!(rest.iter().all(|&byte| byte == 0)),
        (Tail::Partial { needed }, None) => assert!(needed > 0 && !rest.is_empty()),
        (Tail::Damaged(error), Some(failure)) if error == failure => {
            assert!(error.to_string().starts_with(&format!("at position {position}")));
        }
        other => panic!("the tail contradicts the iterator: {other:?}"),
    }
});

fn check(batch: &Batch<'_>) {
    let bytes = batch.as_bytes();
    let header = BatchHeader::parse(&bytes[..bytes.len().min(BatchHeader::SIZE)]).unwrap();
    assert_eq!((header.size(), header.last_sequence()), (batch.size(), batch.last_sequence()));

    let decompressor = &mut Decompressor::with_limit(LIMIT);
    let records = read(batch);
    match (batch.magic(), batch.payload(decompressor)) {
        (2, Ok(payload)) => assert_eq!(records.clone().ok(), naive::records(bytes, payload)),
        (_, Ok(_)) if batch.codec() == Codec::NONE => {
            assert_eq!(records.clone().ok(), naive::message(bytes).map(|it| vec![it]));
        }
        (_, Ok(_)) => {}
        (_, Err(error)) => assert_eq!(records, Err(error)),
    }
    let validated = batch.validate_produce(&ProduceRules::new(), decompressor);
    let marker = batch.marker(decompressor);
    assert!(batch.is_control() || marker == Ok(None));
    match records {
        Ok(records) => {
            let latest = records.iter().map(|record| record.timestamp).fold(-1, i64::max);
            assert!(validated.is_err() || validated == Ok(latest));
            check_rewrite(batch, &records, decompressor);
            check_patch(batch, records);
        }
        Err(error) => {
            assert!(validated.is_err() && !error.to_string().is_empty());
            assert_eq!(
                error.batch_range(),
                Some(batch.position()..batch.position() + bytes.len() as u64)
            );
        }
    }
}

/// Returns the builder may reject what no broker writes, but must never change it silently.
fn check_rewrite(batch: &Batch<'_>, records: &[OwnedRecord], decompressor: &mut Decompressor) {
    let options =
        BatchOptions::like(batch).codec(Codec::NONE).partition_leader_epoch(77).keep_empty(true);
    let mut output = Vec::new();
    match batch.rewrite(&mut output, options, decompressor, &mut Compressor::new(), |_| true) {
        Ok(_) => {
            let mut rewritten = read(&Batch::parse(&output).unwrap()).unwrap();
            if batch.magic() == 1 && batch.timestamp_type() == Some(TimestampType::LogAppendTime) {
                // A magic 0 message inside has no time, and magic 2 cannot say so.
                rewritten
                    .iter_mut()
                    .zip(records)
                    .for_each(|(new, old)| new.timestamp = old.timestamp);
            }
            assert_eq!(rewritten, records);
        }
        Err(error) => assert!(matches!(error, RewriteError::Encode(_)) && output.is_empty()),
    }
}

fn check_patch(batch: &Batch<'_>, mut records: Vec<OwnedRecord>) {
    let mut bytes = batch.as_bytes().to_vec();
    let Ok((mut patched, _)) = BatchMut::parse(&mut bytes) else {
        return assert!(batch.magic() < 2);
    };
    patched.set_base_offset(batch.base_offset().unwrap().wrapping_add(1000));
    patched.set_max_timestamp(TimestampType::LogAppendTime, 5);
    for record in &mut records {
        (record.offset, record.timestamp) = (record.offset.wrapping_add(1000), 5);
    }
    assert_eq!(read(&Batch::parse(&bytes).unwrap()), Ok(records));
}
