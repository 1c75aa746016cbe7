//! The names, types, versions, tags and defaults of Kafka's messages.
//!
//! `cargo run --bin metadata-tables` in `tests/kafka` writes the other files here from the jars.

pub(super) mod cluster_metadata;
pub(super) mod consumer_offsets;
pub(super) mod consumer_protocol;
pub(super) mod control;
pub(super) mod remote_log_metadata;
pub(super) mod share_group_state;
pub(super) mod transaction_state;
