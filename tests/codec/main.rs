//! The codec through its public API.
//!
//! Expected values come from the corpus, which Kafka read, or from `wire`, which encodes bytes
//! directly and shares no code with the library.

mod allocation;
mod building;
mod compression;
mod control;
mod copying;
mod corpus;
mod errors;
mod examples;
mod filling;
mod finishing;
mod framing;
mod gzip;
mod heap;
mod heapless;
mod legacy;
mod outcomes;
mod patching;
mod pieces;
mod produce;
mod properties;
mod records;
mod rewriting;
mod snappy;
mod streaming;
mod support;
mod transactions;
mod values;
mod varints;
mod wire;
