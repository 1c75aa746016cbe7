//! The errors of the ZooKeeper client.

use std::fmt;

use zookeeper_client as zk;

use super::Path;

/// A request that failed, or a node that could not be understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    path: Option<Path>,
    message: String,
    /// Kafka ignores most nodes that are not JSON at all, and fails on JSON of the wrong shape.
    is_invalid_json: bool,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No server in the address accepted a session.
    Unreachable,
    /// No response came in time. A write may or may not have been applied.
    Timeout,
    /// The session has expired, and its ephemeral nodes are deleted. Connect a new client to
    /// continue.
    SessionExpired,
    /// The server refused the credentials or requires some, or its certificate is not trusted.
    AuthenticationFailed,
    /// The node's ACL does not allow the request.
    NotAuthorized,
    /// A write needs a node, or its parent, that does not exist.
    NotFound,
    /// The node exists with other contents, or belongs to another session.
    AlreadyExists,
    /// The node has changed since it was read.
    VersionConflict,
    /// Another controller has been elected since this one.
    Deposed,
    /// A node's name or data is not in Kafka's format.
    InvalidPayload,
    /// An argument is not valid. Nothing was sent.
    InvalidInput,
    /// Any other failure.
    Other,
    /// A write is larger than [`Options::max_request_size`](super::Options::max_request_size). It
    /// was not sent.
    TooLarge,
}

impl Error {
    /// Returns the kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Returns the path of the node that the error is about, relative to the chroot.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_ref()
    }

    pub(super) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, path: None, message: message.to_string(), is_invalid_json: false }
    }

    pub(super) fn at(self, path: &Path) -> Self {
        Self { path: Some(path.clone()), ..self }
    }

    pub(super) fn invalid_payload(reason: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidPayload, format_args!("not what Kafka keeps here: {reason}"))
    }

    pub(super) fn invalid_json(reason: impl fmt::Display) -> Self {
        Self { is_invalid_json: true, ..Self::invalid_payload(reason) }
    }

    pub(super) fn other_contents(path: &Path) -> Self {
        Self::new(ErrorKind::AlreadyExists, "the node exists, with other contents").at(path)
    }

    pub(super) fn from_client(error: zk::Error) -> Self {
        let (kind, message) = match error {
            zk::Error::SessionExpired => {
                (ErrorKind::SessionExpired, "the ZooKeeper session has expired")
            }
            zk::Error::AuthFailed => {
                (ErrorKind::AuthenticationFailed, "ZooKeeper did not authenticate this client")
            }
            zk::Error::NoAuth => (ErrorKind::NotAuthorized, "the node's ACL does not allow this"),
            zk::Error::InvalidAcl => {
                (ErrorKind::NotAuthorized, "secure ACLs need an authenticated session")
            }
            zk::Error::NoNode => (ErrorKind::NotFound, "the node or its parent does not exist"),
            zk::Error::NodeExists => (ErrorKind::AlreadyExists, "the node already exists"),
            zk::Error::BadVersion => {
                (ErrorKind::VersionConflict, "the node has changed since it was read")
            }
            zk::Error::BadArguments(reason) => (ErrorKind::InvalidInput, *reason),
            other => return Self::new(ErrorKind::Other, other),
        };
        Self::new(kind, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{path}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

/// Turns an error of one expected kind into `None`.
pub(super) fn none_on<T>(kind: ErrorKind, result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.kind == kind => Ok(None),
        result => result.map(Some),
    }
}

/// Turns the error for invalid JSON into `None`, for the nodes where Kafka ignores it.
pub(super) fn none_on_invalid_json<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is_invalid_json => Ok(None),
        result => result.map(Some),
    }
}
