//! Code shared by the Criterion suite and the side-by-side harness in `benches/peers`.
//!
//! `with_kafka_protocol.rs` is not declared here, since the harness can be built without peers.

pub(crate) mod input;
pub(crate) mod random;
pub(crate) mod sum;
mod traffic;
pub(crate) mod with_kafka_records;
pub(crate) mod workload;
