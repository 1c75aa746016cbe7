//! The data of Kafka's nodes, which is JSON. Every version is read, and the newest is written.
//!
//! Versions only add fields, so the decoders look at which fields are present.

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

/// Like Kafka's parser, it skips a byte order mark, stops after the first value, and takes the last
/// of repeated keys.
fn parse_json(node: &Node) -> Result<Value, Error> {
    let data = node.data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&node.data);
    let first = serde_json::Deserializer::from_slice(data).into_iter().next();
    first.ok_or_else(|| Error::invalid_payload("the node is empty"))?.map_err(Error::invalid_json)
}

fn parse<T: DeserializeOwned>(node: &Node) -> Result<T, Error> {
    match parse_json(node)? {
        object @ Value::Object(_) => T::deserialize(object).map_err(Error::invalid_payload),
        _ => Err(Error::invalid_payload("the JSON is not an object")),
    }
}

/// Parses a node that Kafka may leave without data.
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
