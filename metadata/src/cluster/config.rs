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
    ClientId(Option<String>),
    /// The quotas of one user's client id.
    UserClient {
        /// The user.
        user: Option<String>,
        /// The client id.
        client_id: Option<String>,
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

/// A key that contains one of these is a secret.
const SECRET_WORDS: [&str; 5] = ["password", "passphrase", "secret", "jaas", "scram-"];

/// A key that ends with one of these is a secret.
const SECRET_ENDINGS: [&str; 5] = ["key", "token", "credentials", "certificates", "chain"];

/// How the keys of Kafka's own dynamic broker configs begin.
#[rustfmt::skip]
const BROKER_FAMILIES: [&str; 25] = [
    "advertised", "background", "compression", "cordoned", "errors", "follower", "group", "leader",
    "listener", "listeners", "log", "max", "message", "metric", "min", "num", "principal",
    "producer", "remote", "replica", "sasl", "share", "ssl", "transaction", "unclean",
];

impl ConfigResource {
    /// Whether the value of `key` may be a password, a private key or a credential.
    ///
    /// Like Kafka, this counts as secret a broker config that belongs to a plug-in, since nothing
    /// says what it holds.
    ///
    /// ```
    /// use kafka_records_metadata::cluster::ConfigResource;
    ///
    /// let broker = ConfigResource::Broker(Some("1".into()));
    /// assert!(broker.is_secret("listener.name.external.ssl.key.password"));
    /// assert!(broker.is_secret("acme.auditor.login"));
    /// assert!(!broker.is_secret("listener.name.external.ssl.keystore.location"));
    /// ```
    pub fn is_secret(&self, key: &str) -> bool {
        let key = key.to_ascii_lowercase();
        SECRET_WORDS.iter().any(|word| key.contains(word))
            || SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
            || matches!(self, Self::Broker(_)) && !is_kafkas_own(&key)
    }
}

fn is_kafkas_own(key: &str) -> bool {
    let words: Vec<&str> = key.split('.').collect();
    let is_family = |word| BROKER_FAMILIES.contains(word);
    match &words[..] {
        // A listener's own setting, which may be for one SASL mechanism.
        ["listener", "name", _, rest @ ..] => rest.iter().take(2).any(is_family),
        ["config", "providers"] => true,
        words => words.first().is_some_and(is_family),
    }
}
