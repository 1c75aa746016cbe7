//! Dynamic configs and what they apply to.

use std::collections::BTreeMap;

/// The values set for one resource, by key. Secrets are not hidden.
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

/// The broker configs that Kafka knows and that are not passwords, one on each line.
///
/// `cargo run --bin metadata-tables` in `tests/kafka` writes them from the jars.
const PLAIN_BROKER_CONFIGS: &str = include_str!("plain_broker_configs.txt");

/// The non-secret configs that a listener can set for one SASL mechanism.
const MECHANISM_CONFIGS: [&str; 4] = [
    "connections.max.reauth.ms",
    "sasl.login.callback.handler.class",
    "sasl.login.class",
    "sasl.server.callback.handler.class",
];

/// A key that contains one of these is a secret.
const SECRET_WORDS: [&str; 7] =
    ["password", "passphrase", "pwd", "secret", "jaas", "scram-", "user.info"];

/// A key that ends with one of these is a secret.
const SECRET_ENDINGS: [&str; 5] = ["key", "token", "credentials", "certificates", "chain"];

impl ConfigResource {
    /// Returns whether the value of `key` may be a password, a private key or a credential.
    ///
    /// For a broker this is Kafka's own rule: a config is secret unless Kafka knows that it is not
    /// a password. So every setting of a plug-in is secret, and so is every key of an unknown kind
    /// of resource. The other kinds cannot have plug-in keys, so words in the key decide.
    ///
    /// ```
    /// use kafka_records_metadata::cluster::ConfigResource;
    ///
    /// let broker = ConfigResource::Broker(Some("1".into()));
    /// assert!(broker.is_secret("listener.name.external.ssl.key.password"));
    /// assert!(broker.is_secret("producer.basic.auth.user.info"));
    /// assert!(broker.is_secret("sasl.ldap.bind.pwd"));
    /// assert!(!broker.is_secret("listener.name.external.ssl.keystore.location"));
    /// assert!(ConfigResource::User(None).is_secret("SCRAM-SHA-512"));
    /// ```
    pub fn is_secret(&self, key: &str) -> bool {
        match self {
            Self::Broker(_) => !is_plain_broker_config(key),
            Self::Other { .. } => true,
            _ => {
                let key = key.to_ascii_lowercase();
                SECRET_WORDS.iter().any(|word| key.contains(word))
                    || SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
            }
        }
    }
}

fn is_plain_broker_config(key: &str) -> bool {
    let is_plain = |key| PLAIN_BROKER_CONFIGS.lines().any(|name| name == key);
    match key.strip_prefix("listener.name.").and_then(|rest| rest.split_once('.')) {
        Some((_, key)) => is_plain(key) || MECHANISM_CONFIGS.iter().any(|end| key.ends_with(end)),
        None => is_plain(key),
    }
}
