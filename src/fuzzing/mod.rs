//! Record batches for fuzz targets. Needs the `arbitrary` feature.
//!
//! Random bytes almost never pass a checksum, so a fuzzer alone does not reach the code after the
//! check.
//!
//! | To test | Use |
//! |---|---|
//! | that valid data is read correctly | [`ValidRecord`], [`ValidBatch`], [`ValidLog`] |
//! | one magic, codec or size, or what a broker accepts | [`Generator`] |
//! | that a bad batch gets Kafka's error | [`NearValidBatch`], [`Defect`] |
//! | a reader of any bytes, under libFuzzer | [`mutate`] |
//!
//! The three `Valid` types implement [`Arbitrary`](arbitrary::Arbitrary), and turn any bytes into
//! data that a Kafka consumer accepts. Each also lists the records that a reader must find in that
//! data.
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
//! The batch that a given input produces may change from one release to the next.

mod batch;
mod choice;
mod defect;
mod generator;
mod legacy;
mod mutator;
mod near_valid;
mod parts;
mod plan;
mod record;
#[cfg(test)]
mod tests;

pub use batch::{ValidBatch, ValidLog};
pub use defect::Defect;
pub use generator::{Generator, GeneratorError};
pub use mutator::mutate;
pub use near_valid::NearValidBatch;
pub use record::ValidRecord;

use alloc::vec::Vec;

use crate::Codec;

fn enabled_codecs() -> Vec<Codec> {
    (0..=Codec::ZSTD.id()).map(Codec::from_id).filter(|codec| codec.is_enabled()).collect()
}
