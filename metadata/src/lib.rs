//! Reads Apache Kafka's own metadata from its files, whether the cluster is up or down.
//!
//! - [`InternalTopic`] decodes any record of `__consumer_offsets`, `__transaction_state`,
//!   `__cluster_metadata`, `__share_group_state` and `__remote_log_metadata`, and prints it as
//!   Kafka's own JSON.
//! - [`cluster`] replays a metadata log into brokers, topics, configs, ACLs and features.
//! - [`groups`] replays `__consumer_offsets` into groups, committed offsets and lag.
//! - [`node`] checks a node's log directories against its metadata log and each other.
//! - `zookeeper`, under the feature of that name, is a client for clusters that keep their
//!   metadata in ZooKeeper.
//!
//! ```
//! use kafka_records_metadata::{ReplayOptions, cluster::Cluster};
//!
//! let cluster = Cluster::read("../testdata/metadata/3.9.1/logs", ReplayOptions::new())?.view;
//! for (name, topic) in &cluster.topics {
//!     for (number, partition) in &topic.partitions {
//!         assert!(!cluster.is_offline(partition), "{name}-{number} has no leader");
//!     }
//! }
//! # Ok::<(), kafka_records_metadata::ReplayError>(())
//! ```
//!
//! Kafka does not compress these logs by default. To read compressed ones, enable the `compression`
//! feature of `kafka-records`.

pub mod cluster;
mod decode;
pub mod groups;
pub mod node;
mod replay;
mod topic_partition;
mod uuid;
#[cfg(feature = "zookeeper")]
pub mod zookeeper;

pub use decode::{
    InternalTopic, Json, Message, MessageError, MessageErrorKind, Struct, Value, decode_utf8,
};
pub use replay::{Replay, ReplayError, ReplayErrorKind, ReplayOptions};
pub use topic_partition::TopicPartition;
pub use uuid::{ParseUuidError, Uuid};

/// Makes the examples in the manual doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../docs/metadata.md")]
    struct Metadata;
    #[cfg(feature = "zookeeper")]
    #[doc = include_str!("../../docs/zookeeper.md")]
    struct ZooKeeper;
}
