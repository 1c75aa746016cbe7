//! Tests a proxy's filter on generated batches of every magic and codec.
//!
//! ```text
//! cargo run --example fuzz_a_filter --features arbitrary,compression
//! ```
//!
//! Here the input is noise. Under cargo-fuzz the whole target is
//! `fuzz_target!(|valid: ValidBatch| check(&valid).unwrap());`.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};

use arbitrary::Unstructured;
use kafka_records::fuzzing::ValidBatch;
use kafka_records::{Batch, BatchOptions, Compressor, Decompressor};

/// The code under test.
fn drop_tombstones(bytes: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let batch = Batch::parse(bytes)?;
    let mut output = Vec::new();
    batch.rewrite_data(
        &mut output,
        BatchOptions::like(&batch).keep_empty(true),
        &mut Decompressor::new(),
        &mut Compressor::new(),
        |record| record.value().is_some(),
    )?;
    Ok(output)
}

/// Checks the filter against the generator's own list of records. Control records must all be kept,
/// or no transaction would end.
fn check(valid: &ValidBatch<'_>) -> Result<(), Box<dyn Error>> {
    let is_control = Batch::parse(valid.as_bytes())?.is_control();
    let mut expected = valid.records().to_vec();
    expected.retain(|record| is_control || record.value().is_some());

    let filtered = drop_tombstones(valid.as_bytes())?;
    let mut decompressor = Decompressor::new();
    let found = Batch::parse(&filtered)?.records(&mut decompressor)?;
    assert_eq!(expected, found.collect::<Result<Vec<_>, _>>()?);
    Ok(())
}

fn noise(seed: u32) -> Vec<u8> {
    let mut hasher = DefaultHasher::new();
    let mut next = |_| {
        seed.hash(&mut hasher);
        hasher.finish().to_le_bytes()
    };
    (0..64).flat_map(&mut next).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let runs = 200;
    for seed in 0..runs {
        check(&Unstructured::new(&noise(seed)).arbitrary()?)?;
    }
    println!("the filter is right on {runs} batches");
    Ok(())
}

#[test]
fn the_filter_is_right() -> Result<(), Box<dyn Error>> {
    main()
}
