//! The data of Kafka's nodes, which is JSON. Every version is read, and the newest is written.
//!
//! Versions differ by the fields that they add, so the readers go by the fields that are there.

mod broker;
mod cluster;
#[cfg(fuzzing)]
pub(super) mod fuzz;
mod partition;
#[cfg(test)]
mod tests;

use std::time::{SystemTime, UNIX_EPOCH};

pub(super) use broker::*;
pub(super) use cluster::*;
pub use partition::{Assignment, PartitionState, Reassignments};
pub(super) use partition::{
    decode_assignment, decode_partitions, decode_reassignments, decode_state, encode_assignment,
    encode_partitions, encode_reassignments, encode_state,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Error, Node};

fn parse<T: DeserializeOwned>(node: &Node) -> Result<T, Error> {
    serde_json::from_slice(&node.data).map_err(Error::invalid_payload)
}

/// For the nodes that Kafka also leaves without data.
fn parse_or_default<T: DeserializeOwned + Default>(node: &Node) -> Result<T, Error> {
    if node.data.is_empty() { Ok(T::default()) } else { parse(node) }
}

fn bytes(payload: Value) -> Vec<u8> {
    payload.to_string().into_bytes()
}

/// Kafka writes the time as a string of milliseconds.
fn timestamp() -> String {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis().to_string()
}
