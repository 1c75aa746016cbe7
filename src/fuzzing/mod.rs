//! Valid records, batches and logs for fuzz targets. Needs the `arbitrary` feature.
//!
//! Random bytes almost never pass a checksum, so a fuzzer alone does not reach the code behind
//! one. These types implement [`Arbitrary`](arbitrary::Arbitrary), and turn any bytes into data
//! that a Kafka consumer accepts. Each also holds the records that a reader must find in it.
//!
//! | Part of the format | Generated |
//! |---|---|
//! | magic | 2; 0 and 1, plain and in wrappers |
//! | codec | each one that is compiled in |
//! | records | null, empty and long keys and values; repeated header keys; gaps in the offsets |
//! | time | create time in any order, log-append time, no timestamp, delete horizons |
//! | producers | none, idempotent and transactional; sequences that wrap |
//! | control | commit and abort markers; other types, with opaque values |
//! | compaction | batches with no records, or with none at the ends of their range |
//!
//! ```
//! use arbitrary::Unstructured;
//! use kafka_records::fuzzing::ValidBatch;
//! use kafka_records::{Batch, Decompressor};
//!
//! // With cargo-fuzz: `fuzz_target!(|valid: ValidBatch| { .. })`.
//! let valid: ValidBatch = Unstructured::new(b"whatever the fuzzer comes up with").arbitrary()?;
//!
//! let mut decompressor = Decompressor::new();
//! let records = Batch::parse(valid.as_bytes())?.records(&mut decompressor)?;
//! assert_eq!(valid.records(), records.collect::<Result<Vec<_>, _>>()?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Which batch a given input makes may change from one release to the next.

mod batch;
mod legacy;
mod record;
#[cfg(test)]
mod tests;

pub use batch::{ValidBatch, ValidLog};
pub use record::ValidRecord;

use arbitrary::{Result, Unstructured};

/// Whether to take a choice that is made about once in `times`. Input that has run out takes none.
fn rarely(input: &mut Unstructured<'_>, times: u8) -> Result<bool> {
    Ok(input.int_in_range(1..=times)? == times)
}

/// A number from 0 to `max`. Small ones, and those at either side of a power of two or just below
/// `max`, are where varints change size and sums overflow, so they are as likely as the rest.
fn number(input: &mut Unstructured<'_>, max: i64) -> Result<i64> {
    let choice: u8 = input.arbitrary()?;
    let small = i64::from(choice >> 2);
    let number = match choice & 3 {
        0 => small,
        1 => (1 << small.min(62)) - input.int_in_range(0..=1)?,
        2 => max - small,
        _ => input.int_in_range(0..=max)?,
    };
    Ok(number.clamp(0, max))
}
