//! A session: its start, its thread and its end.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::thread;

use async_io::{Timer, block_on};
use futures::channel::oneshot;
use futures::future::select;
use spawns_core::{Spawn, Task};
use zookeeper_client as zk;

use super::{Error, ErrorKind, Options, Path};

/// A ZooKeeper session that knows Kafka's nodes.
///
/// Clones share the session, which ends when the last of them is dropped or closed.
#[derive(Clone, Debug)]
pub struct Client(pub(super) Arc<Session>);

#[derive(Debug)]
pub(super) struct Session {
    pub(super) zk: zk::Client,
    pub(super) options: Options,
    /// Set for good once a request for several nodes has failed.
    pub(super) reads_singly: AtomicBool,
}

impl Client {
    /// Starts a session at an address such as `zk1:2181,zk2:2181/kafka`, and writes nothing.
    ///
    /// The address is Kafka's `zookeeper.connect`: the port is 2181 unless given, and the chroot is
    /// optional. Each server is tried once, within the session timeout.
    pub async fn connect(address: &str, options: Options) -> Result<Self, Error> {
        let (report, connected) = oneshot::channel();
        let (connector, servers) = (options.connector(), address.to_owned());
        thread::Builder::new()
            .name("zookeeper".to_owned())
            .spawn(move || run_session(connector, &servers, report))
            .map_err(|error| Error::new(ErrorKind::Other, format!("no thread to use: {error}")))?;
        let zk =
            connected.await.unwrap_or(Err(zk::Error::NoHosts)).map_err(|error| match error {
                zk::Error::BadArguments(reason) => {
                    let message = format!("{address:?} is not HOST[:PORT],...[/CHROOT]: {reason}");
                    Error::new(ErrorKind::InvalidInput, message)
                }
                zk::Error::AuthFailed => Error::from_client(error),
                _ => Error::new(
                    ErrorKind::Unreachable,
                    format!("no ZooKeeper server answers at {address}"),
                ),
            })?;
        Ok(Self::new(zk, options))
    }

    fn new(zk: zk::Client, options: Options) -> Self {
        Self(Arc::new(Session { zk, options, reads_singly: AtomicBool::new(false) }))
    }

    /// Drops this client and, if it has no clones left, waits until the session has ended.
    ///
    /// Call it before the process exits, or ephemeral nodes may stay for a session timeout. It
    /// waits no longer than a request would.
    pub async fn close(self) {
        let Some(Session { zk, options, .. }) = Arc::into_inner(self.0) else { return };
        let mut states = zk.state_watcher();
        drop(zk);
        let ended = async {
            while !states.state().is_terminated() {
                states.changed().await;
            }
        };
        select(Box::pin(ended), Timer::after(options.request_timeout)).await;
    }

    /// The same session without its chroot, and the chroot.
    pub(super) fn unrooted(&self) -> (Self, Path) {
        let (Ok(zk) | Err(zk)) = self.0.zk.clone().chroot("/");
        (Self::new(zk, self.0.options.clone()), Path::new(self.0.zk.path()))
    }
}

/// Connects, and then runs the task that serves the connection until the session ends.
///
/// A thread of its own frees callers from any one runtime, and keeps heartbeats going while theirs
/// is busy.
fn run_session(
    connector: zk::Connector,
    servers: &str,
    report: oneshot::Sender<Result<zk::Client, zk::Error>>,
) {
    let (queue, tasks) = mpsc::channel();
    let spawner = QueueSpawner(queue);
    let _scope = spawns_core::enter(&spawner);
    // If the caller has given up, the client is dropped here and the task closes the session.
    let _ = report.send(block_on(connector.connect(servers)));
    for task in tasks.try_iter() {
        block_on(Box::into_pin(task.future));
    }
}

struct QueueSpawner(mpsc::Sender<Task>);

impl Spawn for QueueSpawner {
    fn spawn(&self, task: Task) {
        // The receiver outlives the spawner.
        let _ = self.0.send(task);
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::time::Duration;

    use super::*;

    fn failure(address: &str) -> Error {
        let options = Options::new().session_timeout(Duration::from_millis(500));
        block_on(Client::connect(address, options)).unwrap_err()
    }

    #[test]
    fn a_silent_or_closed_port_is_unreachable() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let silent = failure(&address);
        assert_eq!(silent.kind(), ErrorKind::Unreachable);
        assert!(silent.to_string().contains(&address));
        drop(listener);
        assert_eq!(failure(&address), silent);
    }

    #[test]
    fn a_malformed_address_is_refused() {
        for address in ["", ":1", "127.0.0.1:port", "127.0.0.1:1/kafka/", "127.0.0.1:1,"] {
            assert_eq!(failure(address).kind(), ErrorKind::InvalidInput, "{address}");
        }
    }
}
