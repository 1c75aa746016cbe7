//! Dynamic configs and what they apply to.

use std::collections::BTreeMap;

/// The values set for one resource, by key. Secrets are in it as they were stored.
pub type Config = BTreeMap<String, String>;

/// What a [`Config`] applies to. A name of `None` is the default for all of its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ConfigResource {
    /// A topic.
    Topic(String),
    /// A broker, by its id in decimal.
    Broker(Option<String>),
    /// A subscription to client metrics.
    ClientMetrics(String),
    /// A group.
    Group(String),
    /// A user's quotas and SCRAM credentials, the latter under keys such as `SCRAM-SHA-256`.
    User(Option<String>),
    /// The quotas of a client id.
    Client(Option<String>),
    /// The quotas of one user's client id.
    UserClient {
        /// The user.
        user: Option<String>,
        /// The client id.
        client: Option<String>,
    },
    /// The quotas of an IP address.
    Ip(Option<String>),
    /// A kind of resource that this crate does not know.
    Other {
        /// The kind as it was stored: a name, or a number in decimal.
        kind: String,
        /// The resource's name.
        name: String,
    },
}
