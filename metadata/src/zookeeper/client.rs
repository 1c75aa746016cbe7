//! Opens and closes a client.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_io::Timer;
use futures::future::select;

use super::address::Address;
use super::session::Session;
use super::{Error, Latency, Options, Path};

/// A ZooKeeper session that reads and writes Kafka's nodes.
///
/// Clones share the session, which ends when the last of them is dropped or closed.
#[derive(Clone, Debug)]
pub struct Client(pub(super) Arc<Shared>);

#[derive(Debug)]
pub(super) struct Shared {
    pub(super) session: Session,
    pub(super) chroot: Path,
    pub(super) options: Options,
    /// Set permanently once a request for several nodes has failed.
    pub(super) reads_singly: AtomicBool,
}

impl Client {
    /// Starts a session at an address such as `zk1:2181,zk2:2181/kafka`, and writes nothing.
    ///
    /// The address is Kafka's `zookeeper.connect`: the default port is 2181, and the chroot is
    /// optional. The call waits for a server to start only if [`Options::connection_timeout`] is
    /// set.
    pub async fn connect(address: &str, options: Options) -> Result<Self, Error> {
        let address = Address::parse(address)?;
        let chroot = address.chroot.clone();
        Ok(Self::new(Session::start(address, options.clone()).await?, chroot, options))
    }

    fn new(session: Session, chroot: Path, options: Options) -> Self {
        Self(Arc::new(Shared { session, chroot, options, reads_singly: AtomicBool::new(false) }))
    }

    /// Returns a histogram of the session's response times so far.
    pub fn latency(&self) -> Latency {
        self.0.session.latency()
    }

    /// Drops this client and, if it has no clones left, waits until the session has ended.
    ///
    /// Call it before the process exits, or ephemeral nodes may remain until the session times out.
    /// It waits for at most the request timeout.
    pub async fn close(self) {
        let Some(Shared { session, options, .. }) = Arc::into_inner(self.0) else { return };
        let mut states = session.states.clone();
        drop(session);
        // The channel closes when the session's thread ends.
        let ended = async { while states.changed().await.is_ok() {} };
        select(pin!(ended), Timer::after(options.request_timeout)).await;
    }

    /// Returns a client for the same session, without the chroot.
    pub(super) fn without_chroot(&self) -> Self {
        Self::new(self.0.session.clone(), Path::new("/"), self.0.options.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::time::{Duration, Instant};

    use async_io::block_on;

    use super::*;
    use crate::zookeeper::ErrorKind;

    fn failure(address: &str, options: Options) -> Error {
        block_on(Client::connect(address, options)).unwrap_err()
    }

    fn silent_server() -> (TcpListener, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        (listener, address)
    }

    #[test]
    fn a_silent_or_closed_port_is_unreachable() {
        let options = Options::new().session_timeout(Duration::from_millis(500));
        let (listener, address) = silent_server();
        let silent = failure(&address, options.clone());
        assert_eq!(silent.kind(), ErrorKind::Unreachable);
        assert!(silent.to_string().contains(&address));
        drop(listener);
        assert_eq!(failure(&address, options), silent);
    }

    #[test]
    fn the_connection_timeout_ends_the_wait_whatever_the_session_timeout_is() {
        let timeout = Duration::from_millis(200);
        let options = Options::new().session_timeout(Duration::MAX).connection_timeout(timeout);
        let (listener, address) = silent_server();
        assert_eq!(failure(&address, options.clone()).kind(), ErrorKind::Unreachable);
        drop(listener);
        let start = Instant::now();
        assert_eq!(failure(&address, options).kind(), ErrorKind::Unreachable);
        assert!(start.elapsed() >= timeout, "a closed port is tried again until then");
    }

    #[test]
    fn a_malformed_chroot_is_refused() {
        let (_listener, address) = silent_server();
        for chroot in ["/kafka/", "//kafka", "/a/../b"] {
            let error = failure(&format!("{address}{chroot}"), Options::new());
            assert_eq!(error.kind(), ErrorKind::InvalidInput, "{chroot}");
        }
    }
}
