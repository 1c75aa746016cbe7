//! The entry point for the fuzz target, since the decoders are otherwise reachable only through a
//! connection.

use std::fmt::Debug;

use super::*;
use crate::zookeeper::{ErrorKind, Path};

/// Reads `data` as every kind of payload, and as the path of a config.
///
/// # Panics
///
/// Panics if a decoded value changes when it is encoded and decoded again, or if an error has the
/// wrong kind.
pub fn check_payloads(data: &[u8]) {
    round_trips(data, decode_assignment, encode_assignment);
    round_trips(data, decode_reassignments, encode_reassignments);
    round_trips(data, decode_state, |state| Ok(encode_state(state)));
    round_trips(data, decode_partitions, |partitions| Ok(encode_partitions(partitions)));
    round_trips(data, decode_config, |config| Ok(encode_config(config)));
    round_trips(data, decode_cluster_id, |id| Ok(encode_cluster_id(id)));
    round_trips(data, decode_controller, |&id| Ok(encode_controller(id)));
    round_trips(data, decode_log_dir_failure, |&id| Ok(encode_log_dir_failure(id)));
    accepted(decode_features(&node(data)));
    accepted(decode_acls(&node(data)));

    // Writing puts the names of listeners in upper case, so only the second copy is a fixed point.
    if let Some(Ok(written)) = accepted(decode_broker(&node(data))).as_ref().map(encode_broker) {
        assert!(round_trips(&written, decode_broker, encode_broker));
    }

    let path = Path::new(format!("/config/{}", String::from_utf8_lossy(data)));
    // No node has an empty name.
    if !path.as_str().split('/').skip(1).any(str::is_empty)
        && let Some(resource) = path.config_resource()
    {
        assert_eq!(Path::config(&resource).config_resource(), Some(resource));
    }
}

/// Returns whether `data` can be decoded and encoded again, and asserts that the result decodes to
/// the same value.
fn round_trips<T: Debug + PartialEq>(
    data: &[u8],
    decode: fn(&Node) -> Result<T, Error>,
    encode: impl Fn(&T) -> Result<Vec<u8>, Error>,
) -> bool {
    let Some(value) = accepted(decode(&node(data))) else { return false };
    let Ok(written) = encode(&value) else { return false };
    assert_eq!(decode(&node(&written)), Ok(value));
    true
}

fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    result.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidPayload)).ok()
}

fn node(data: &[u8]) -> Node {
    Node { data: data.into(), version: 0, created_zxid: 0, modified_zxid: 0, owner: 0 }
}
