//! A cluster's state: brokers, topics, configs, ACLs and features.
//!
//! The types are plain data, and are the same for KRaft and ZooKeeper.

mod acl;
mod config;
mod image;
mod kraft;
mod topics;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use acl::{Acl, AclOperation, AclPermission, PatternType, ResourceType};
pub use config::{Config, ConfigResource};

use crate::Uuid;

/// The security protocols, indexed by their ids on the wire.
pub(crate) const SECURITY_PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];

/// The state of a cluster at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cluster {
    /// The cluster id, if the source has it.
    pub id: Option<String>,
    /// The active controller, if there is one and the source names it.
    pub controller: Option<Controller>,
    /// The registered brokers, by id.
    pub brokers: BTreeMap<i32, Broker>,
    /// The topics, by name.
    pub topics: BTreeMap<String, Topic>,
    /// Dynamic configs, quotas and SCRAM credentials. No [`Config`] in it is empty.
    pub configs: BTreeMap<ConfigResource, Config>,
    /// The access control entries.
    pub acls: BTreeSet<Acl>,
    /// The level of each finalized feature, such as `metadata.version`.
    pub features: BTreeMap<String, i16>,
}

impl Cluster {
    /// Returns whether `broker` is registered and not fenced.
    pub fn is_live(&self, broker: i32) -> bool {
        self.brokers.get(&broker).is_some_and(|broker| !broker.fenced)
    }

    /// Returns whether `partition` has no live leader.
    pub fn is_offline(&self, partition: &Partition) -> bool {
        !partition.leader.is_some_and(|leader| self.is_live(leader))
    }
}

/// The node that leads the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Controller {
    /// Its node id.
    pub id: i32,
    /// The controller epoch, which increases with each election.
    pub epoch: i32,
}

/// A registered broker.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Broker {
    /// Its advertised listeners, in the order of its registration.
    pub endpoints: Vec<Endpoint>,
    /// Its `broker.rack`.
    pub rack: Option<String>,
    /// The broker epoch, which increases each time the broker registers.
    pub epoch: i64,
    /// Whether the controller keeps clients away from it, as it does when heartbeats stop.
    pub fenced: bool,
    /// Whether it has asked to shut down and is handing over its partitions.
    pub in_controlled_shutdown: bool,
}

/// An address at which a broker can be reached. It displays as in `advertised.listeners`.
///
/// ```
/// use kafka_records_metadata::cluster::Endpoint;
///
/// assert_eq!(Endpoint::new("INSIDE", "::1", 9093, "SSL").to_string(), "INSIDE://[::1]:9093");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// The listener's name.
    pub listener: String,
    /// A host name or an address, with no brackets around IPv6.
    pub host: String,
    /// The TCP port.
    pub port: u16,
    /// `PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`.
    pub security_protocol: String,
}

impl Endpoint {
    /// Creates an endpoint.
    pub fn new(listener: &str, host: &str, port: u16, security_protocol: &str) -> Self {
        Self {
            listener: listener.to_owned(),
            host: host.to_owned(),
            port,
            security_protocol: security_protocol.to_owned(),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { listener, host, port, .. } = self;
        if host.contains(':') {
            write!(f, "{listener}://[{host}]:{port}")
        } else {
            write!(f, "{listener}://{host}:{port}")
        }
    }
}

/// A topic. Its configs are in [`Cluster::configs`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topic {
    /// Its id. Topics have had one since Kafka 2.8.
    pub id: Option<Uuid>,
    /// Its partitions, by number.
    pub partitions: BTreeMap<i32, Partition>,
}

/// A partition's replicas and leader. All lists contain broker ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partition {
    /// The assignment, preferred leader first. During a reassignment it has old and new replicas.
    pub replicas: Vec<i32>,
    /// The leader, if there is one.
    pub leader: Option<i32>,
    /// The replicas that are in sync.
    pub isr: Vec<i32>,
    /// Increases with each leader election.
    pub leader_epoch: i32,
    /// Increases with each change to the partition.
    pub partition_epoch: i32,
    /// The replicas that a reassignment under way is adding.
    pub adding_replicas: Vec<i32>,
    /// The replicas that a reassignment under way will remove.
    pub removing_replicas: Vec<i32>,
    /// The replicas that have left the ISR but have every committed record, so that they can safely
    /// be elected. Kafka tracks them since 4.0.
    pub eligible_leader_replicas: Vec<i32>,
    /// The replicas that were eligible until they shut down uncleanly.
    pub last_known_elr: Vec<i32>,
}

impl Partition {
    /// Returns whether a reassignment is in progress.
    pub fn is_reassigning(&self) -> bool {
        !self.adding_replicas.is_empty() || !self.removing_replicas.is_empty()
    }

    /// Returns whether fewer replicas are in sync than were assigned.
    ///
    /// As in Kafka's own metric, replicas that a reassignment is still adding do not count.
    pub fn is_under_replicated(&self) -> bool {
        self.isr.len() < self.replicas.len().saturating_sub(self.adding_replicas.len())
    }
}
