//! The codec through its public API.
//!
//! Expected values come from the corpus, which Kafka read, or from `wire`, which lays bytes out by
//! hand and shares no code with the library.

mod allocation;
mod building;
mod compression;
mod control;
mod corpus;
mod errors;
mod examples;
mod framing;
mod legacy;
mod patching;
mod produce;
mod properties;
mod records;
mod rewriting;
mod support;
mod transactions;
mod varints;
mod wire;
