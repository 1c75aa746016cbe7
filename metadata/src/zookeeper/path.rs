//! The paths of Kafka's nodes.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::TopicPartition;
use crate::cluster::{ConfigResource, PatternType};

/// The path of a node, below the client's chroot.
///
/// ```
/// use kafka_records_metadata::{TopicPartition, zookeeper::Path};
///
/// let state = Path::partition_state(&TopicPartition::new("orders", 3));
/// assert_eq!(state.as_str(), "/brokers/topics/orders/partitions/3/state");
/// assert_eq!(Path::broker(1), Path::new("/brokers/ids/1"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Cow<'static, str>);

/// The characters that Kafka escapes in the names of users, clients and addresses.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

const DEFAULT_ENTITY: &str = "<default>";

const ACL_RESOURCE_TYPES: [&str; 6] =
    ["Topic", "Group", "Cluster", "TransactionalId", "DelegationToken", "User"];

impl Path {
    /// Has a child for each live broker.
    pub const BROKERS: Self = Self::fixed("/brokers/ids");
    /// Has a child for each topic.
    pub const TOPICS: Self = Self::fixed("/brokers/topics");
    /// Contains the cluster id.
    pub const CLUSTER_ID: Self = Self::fixed("/cluster/id");
    /// Names the controller, for as long as its session lasts.
    pub const CONTROLLER: Self = Self::fixed("/controller");
    /// Contains the controller epoch: the number of elections so far.
    pub const CONTROLLER_EPOCH: Self = Self::fixed("/controller_epoch");
    /// Contains the reassignments that were requested and are not yet complete.
    pub const REASSIGNMENTS: Self = Self::fixed("/admin/reassign_partitions");
    /// Contains the partitions for which a preferred leader election was requested.
    pub const PREFERRED_ELECTIONS: Self = Self::fixed("/admin/preferred_replica_election");
    /// Has a child for each topic that is to be deleted.
    pub const TOPIC_DELETIONS: Self = Self::fixed("/admin/delete_topics");
    /// Has a child for each notification that a config has changed.
    pub const CONFIG_CHANGES: Self = Self::fixed("/config/changes");
    /// Has a child for each notification that in-sync replicas have changed.
    pub const ISR_CHANGES: Self = Self::fixed("/isr_change_notification");
    /// Has a child for each notification that a log directory has failed.
    pub const LOG_DIR_FAILURES: Self = Self::fixed("/log_dir_event_notification");

    pub(super) const CONFIGS: Self = Self::fixed("/config");
    pub(super) const USER_CONFIGS: Self = Self::fixed("/config/users");
    pub(super) const FEATURES: Self = Self::fixed("/feature");
    const BROKER_CONFIGS: Self = Self::fixed("/config/brokers");
    const OLD_CONSUMERS: Self = Self::fixed("/consumers");

    /// The nodes that a broker creates when it starts, except `/latest_producer_id_block`. Kafka
    /// needs null data there and fails on empty data, but `zookeeper-client` cannot write null.
    pub(super) const TOP_LEVEL: [Self; 13] = [
        Self::OLD_CONSUMERS,
        Self::BROKERS,
        Self::TOPICS,
        Self::fixed("/brokers/seqid"),
        Self::TOPIC_DELETIONS,
        Self::ISR_CHANGES,
        Self::LOG_DIR_FAILURES,
        Self::CONFIG_CHANGES,
        Self::fixed("/config/topics"),
        Self::fixed("/config/clients"),
        Self::fixed("/config/ips"),
        Self::USER_CONFIGS,
        Self::BROKER_CONFIGS,
    ];

    /// The roots of the ACLs. Each has a child for each resource type, which has a child for each
    /// resource name.
    pub(super) const ACL_STORES: [(PatternType, Self); 2] = [
        (PatternType::LITERAL, Self::fixed("/kafka-acl")),
        (PatternType::PREFIXED, Self::fixed("/kafka-acl-extended/prefixed")),
    ];

    const fn fixed(path: &'static str) -> Self {
        Self(Cow::Borrowed(path))
    }

    /// Creates a path, which must begin with a slash. It is not validated until a request uses it.
    pub fn new(path: impl Into<String>) -> Self {
        Self(Cow::Owned(path.into()))
    }

    /// Returns the path of a broker's registration.
    pub fn broker(id: i32) -> Self {
        Self::BROKERS.child(&id.to_string())
    }

    /// Returns the path of a topic's replica assignment.
    pub fn topic(name: &str) -> Self {
        Self::TOPICS.child(name)
    }

    /// Returns the path of a partition's leader and in-sync replicas.
    pub fn partition_state(partition: &TopicPartition) -> Self {
        Self::partition(partition).child("state")
    }

    /// Returns the path of the child called `name`. A slash in the name is escaped as `%2F`.
    #[must_use]
    pub fn child(&self, name: &str) -> Self {
        Self::new(format!("{}/{}", self.0.trim_end_matches('/'), name.replace('/', "%2F")))
    }

    /// Returns the path as a string.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn partitions(topic: &str) -> Self {
        Self::topic(topic).child("partitions")
    }

    pub(super) fn partition(partition: &TopicPartition) -> Self {
        Self::partitions(&partition.topic).child(&partition.partition.to_string())
    }

    pub(super) fn acl_paths() -> Vec<Self> {
        let mut paths =
            vec![Self::fixed("/kafka-acl-changes"), Self::fixed("/kafka-acl-extended-changes")];
        for (_, store) in Self::ACL_STORES {
            paths.extend(ACL_RESOURCE_TYPES.map(|name| store.child(name)));
        }
        paths
    }

    pub(super) fn config(resource: &ConfigResource) -> Self {
        let entity = |parent: &Self, kind: &str, name: &Option<String>| {
            let name = name.as_ref().map(|name| utf8_percent_encode(name, ESCAPED).to_string());
            parent.child(kind).child(name.as_deref().unwrap_or(DEFAULT_ENTITY))
        };
        let root = &Self::CONFIGS;
        match resource {
            ConfigResource::Topic(name) => root.child("topics").child(name),
            ConfigResource::Broker(id) => entity(root, "brokers", id),
            ConfigResource::User(name) => entity(root, "users", name),
            ConfigResource::ClientId(name) => entity(root, "clients", name),
            ConfigResource::Ip(address) => entity(root, "ips", address),
            ConfigResource::UserClient { user, client_id } => {
                entity(&entity(root, "users", user), "clients", client_id)
            }
            ConfigResource::Other { kind, name } => root.child(kind).child(name),
            ConfigResource::ClientMetrics(name) => root.child("client-metrics").child(name),
            ConfigResource::Group(name) => root.child("groups").child(name),
        }
    }

    /// Returns the names that follow `ancestor` in this path.
    pub(super) fn below(&self, ancestor: &Self) -> Vec<&str> {
        self.0.strip_prefix(ancestor.as_str()).unwrap_or_default().split('/').skip(1).collect()
    }

    /// The inverse of [`config`](Self::config).
    pub(super) fn config_resource(&self) -> Option<ConfigResource> {
        let entity = |name: &str| {
            // Kafka decodes as for an HTML form, where a plus sign is a space.
            let spaced = name.replace('+', " ");
            (name != DEFAULT_ENTITY).then(|| percent_decode_str(&spaced).decode_utf8_lossy().into())
        };
        Some(match self.below(&Self::CONFIGS)[..] {
            ["topics", name] => ConfigResource::Topic(name.to_owned()),
            ["brokers", id] => ConfigResource::Broker(entity(id)),
            ["users", name] => ConfigResource::User(entity(name)),
            ["clients", name] => ConfigResource::ClientId(entity(name)),
            ["ips", address] => ConfigResource::Ip(entity(address)),
            ["client-metrics", name] => ConfigResource::ClientMetrics(name.to_owned()),
            ["groups", name] => ConfigResource::Group(name.to_owned()),
            ["users", user, "clients", client] => {
                ConfigResource::UserClient { user: entity(user), client_id: entity(client) }
            }
            [kind, name] => ConfigResource::Other { kind: kind.to_owned(), name: name.to_owned() },
            _ => return None,
        })
    }

    pub(super) fn parent(&self) -> Self {
        self.with_ancestors().into_iter().nth_back(1).unwrap_or(Self::fixed("/"))
    }

    /// Returns this path's ancestors from the top down, and then the path itself. The root is left
    /// out.
    pub(super) fn with_ancestors(&self) -> Vec<Self> {
        let ends = self.0.match_indices('/').map(|(index, _)| index).chain([self.0.len()]);
        ends.filter_map(|end| self.0.get(..end))
            .filter(|path| path.len() > 1)
            .map(Self::new)
            .collect()
    }

    /// Returns whether a secure cluster hides this node from all but its creator.
    pub(super) fn is_secret(&self) -> bool {
        [Self::USER_CONFIGS, Self::BROKER_CONFIGS, Self::fixed("/delegation_token")]
            .iter()
            .any(|root| self.0.starts_with(root.as_str()))
    }

    /// Returns whether a secure cluster leaves this node writable, for old consumers that write
    /// there.
    pub(super) fn is_always_open(&self) -> bool {
        *self == Self::OLD_CONSUMERS
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn config_paths_and_resources_map_to_each_other() {
        let name = |name: &str| Some(name.to_owned());
        for (path, resource) in [
            ("/config/topics/a.b-c_d", ConfigResource::Topic("a.b-c_d".into())),
            ("/config/brokers/<default>", ConfigResource::Broker(None)),
            ("/config/users/%3Cdefault%3E", ConfigResource::User(name("<default>"))),
            ("/config/clients/a%20b%2A%2F%C3%A9%2B", ConfigResource::ClientId(name("a b*/é+"))),
            ("/config/client-metrics/all", ConfigResource::ClientMetrics("all".into())),
            ("/config/groups/billing", ConfigResource::Group("billing".into())),
            ("/config/ips/%3A%3A1", ConfigResource::Ip(name("::1"))),
            (
                "/config/users/CN%3Dann/clients/<default>",
                ConfigResource::UserClient { user: name("CN=ann"), client_id: None },
            ),
        ] {
            assert_eq!(Path::config(&resource), Path::new(path));
            assert_eq!(Path::new(path).config_resource(), Some(resource));
        }
    }

    #[test]
    fn a_name_cannot_reach_another_node() {
        assert_eq!(Path::topic("a/partitions").as_str(), "/brokers/topics/a%2Fpartitions");
    }

    #[test]
    fn ancestors_are_listed_from_the_top() {
        assert_eq!(Path::new("/a/b").with_ancestors(), [Path::new("/a"), Path::new("/a/b")]);
        assert_eq!(Path::new("/").with_ancestors(), []);
    }
}
