//! How a client connects and behaves.

use std::borrow::Cow;
use std::time::Duration;

use zookeeper_client as zk;

/// The settings of a [`Client`](super::Client).
///
/// ```
/// use std::time::Duration;
///
/// use kafka_records_metadata::zookeeper::Options;
///
/// let options = Options::new()
///     .session_timeout(Duration::from_secs(6))
///     .sasl_digest("kafka", "a password")
///     .secure_acls(true);
/// assert!(!format!("{options:?}").contains("a password"));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(super) session_timeout: Duration,
    login: Option<Login>,
    pub(super) connection_timeout: Option<Duration>,
    pub(super) request_timeout: Duration,
    pub(super) max_in_flight: usize,
    pub(super) max_request_size: usize,
    pub(super) latency_name: Cow<'static, str>,
    pub(super) secure_acls: bool,
    #[cfg(feature = "zookeeper-tls")]
    pub(super) tls: Option<super::Tls>,
}

#[derive(Clone)]
struct Login {
    user: String,
    password: String,
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Login").field("user", &self.user).finish_non_exhaustive()
    }
}

/// The protocol has 31 bits of milliseconds for the session timeout.
const MAX_SESSION_TIMEOUT: Duration = Duration::from_millis(i32::MAX as u64);

impl Options {
    /// Returns the default options, with no login. Each setter documents its default.
    pub const fn new() -> Self {
        Self {
            session_timeout: Duration::from_secs(18),
            login: None,
            connection_timeout: None,
            request_timeout: Duration::from_secs(30),
            max_in_flight: 500,
            max_request_size: (1 << 20) - 1,
            latency_name: Cow::Borrowed("ZooKeeperRequestLatencyMs"),
            secure_acls: false,
            #[cfg(feature = "zookeeper-tls")]
            tls: None,
        }
    }

    /// Sets how long a session outlives its connection, like `zookeeper.session.timeout.ms`. The
    /// default is 18 seconds, as in Kafka.
    ///
    /// The server clamps it to its own limits. A server that is silent for two fifths of this time
    /// counts as lost, also while connecting.
    pub fn session_timeout(self, timeout: Duration) -> Self {
        Self { session_timeout: timeout.min(MAX_SESSION_TIMEOUT), ..self }
    }

    /// Sets how long `connect` keeps trying the servers, like `zookeeper.connection.timeout.ms`.
    ///
    /// By default it tries each server once, within the session timeout. With a login it tries
    /// them several times without a pause, since a busy server can fail an attempt by chance.
    pub fn connection_timeout(self, timeout: Duration) -> Self {
        Self { connection_timeout: Some(timeout), ..self }
    }

    /// Sets how long one request may take, including retries. The default is 30 seconds.
    pub fn request_timeout(self, timeout: Duration) -> Self {
        Self { request_timeout: timeout, ..self }
    }

    /// Sets how many requests may await a response, like `zookeeper.max.in.flight.requests`. The
    /// default is 500, and the minimum is 1.
    ///
    /// The limit covers all calls, clones and watches of the client. Further requests wait their
    /// turn, within their timeout.
    pub fn max_in_flight(self, requests: usize) -> Self {
        Self { max_in_flight: requests.max(1), ..self }
    }

    /// Sets the size of the largest write, which should be the servers' `jute.maxbuffer`. The
    /// default is 1,048,575 bytes, as in ZooKeeper.
    ///
    /// A larger write fails with [`ErrorKind::TooLarge`](super::ErrorKind::TooLarge) and is not
    /// sent. A write's size is its data and path plus about 100 bytes.
    pub fn max_request_size(self, bytes: usize) -> Self {
        Self { max_request_size: bytes, ..self }
    }

    /// Sets the name of the client's [`Latency`](super::Latency) histogram. The default is
    /// `ZooKeeperRequestLatencyMs`.
    pub fn latency_name(self, name: impl Into<String>) -> Self {
        Self { latency_name: Cow::Owned(name.into()), ..self }
    }

    /// Logs in with SASL DIGEST-MD5, as a broker does with `DigestLoginModule`.
    pub fn sasl_digest(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { login: Some(Login { user: user.into(), password: password.into() }), ..self }
    }

    /// Connects with TLS, as a broker does with `zookeeper.ssl.client.enable`. Off by default.
    #[cfg(feature = "zookeeper-tls")]
    pub fn tls(self, tls: super::Tls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// Gives new nodes the ACLs of `zookeeper.set.acl=true`, which needs a login. Off by default.
    ///
    /// Only the creator may then change a node, or read the configs of users and brokers, which
    /// contain secrets.
    pub fn secure_acls(self, secure: bool) -> Self {
        Self { secure_acls: secure, ..self }
    }

    pub(super) fn has_login(&self) -> bool {
        self.login.is_some()
    }

    pub(super) fn connector(&self) -> zk::Connector {
        let connector = zk::Client::connector().with_session_timeout(self.session_timeout);
        match self.login.clone() {
            Some(Login { user, password }) => {
                connector.with_sasl(zk::SaslOptions::digest_md5(user, password))
            }
            None => connector,
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
