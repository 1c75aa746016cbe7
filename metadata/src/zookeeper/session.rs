//! The thread that serves a session: it sends the requests and follows the connection's state.
//!
//! A dedicated thread makes callers independent of any runtime, and keeps heartbeats going while
//! their runtime is busy. A caller that stops polling a request cannot block the others either.

use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, mpsc as std_mpsc};
use std::thread;
use std::time::Instant;

use async_io::block_on;
use asyncs::sync::watch;
use futures::channel::{mpsc, oneshot};
use futures::future::{BoxFuture, Either, join, join_all, select};
use futures::{FutureExt, StreamExt};
use spawns_core::{Spawn, Task};
use zookeeper_client as zk;

use super::address::Address;
use super::{Error, ErrorKind, Latency, Options, Path, connect};

/// The state of a client's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConnectionState {
    /// Requests are being served.
    Connected,
    /// The client is looking for a server, and requests wait.
    Disconnected,
    /// Final: the session has expired, or no server was found in time to keep it.
    Expired,
    /// Final: the server refused the credentials.
    AuthenticationFailed,
    /// Final: the client was dropped or closed.
    Closed,
}

impl ConnectionState {
    pub(super) fn is_final(self) -> bool {
        !matches!(self, Self::Connected | Self::Disconnected)
    }
}

/// Sends one request, and passes its answer to the caller.
type Job = Box<dyn FnOnce(zk::Client) -> BoxFuture<'static, ()> + Send>;

/// A handle on the thread. The session ends when the last one is dropped.
#[derive(Clone, Debug)]
pub(super) struct Session {
    pub(super) id: i64,
    pub(super) states: watch::Receiver<ConnectionState>,
    latency: Arc<Mutex<Latency>>,
    jobs: mpsc::UnboundedSender<Job>,
}

impl Session {
    pub(super) async fn start(address: Address, options: Options) -> Result<Self, Error> {
        let (report, started) = oneshot::channel();
        thread::Builder::new()
            .name("zookeeper".to_owned())
            .spawn(move || run(&address, &options, report))
            .map_err(|error| Error::new(ErrorKind::Other, format!("no thread to use: {error}")))?;
        started.await.map_err(|_| Error::new(ErrorKind::Other, "the session's thread has ended"))?
    }

    pub(super) fn latency(&self) -> Latency {
        self.latency.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Returns the error for all further requests, once the session has ended.
    pub(super) fn final_error(&self) -> Option<zk::Error> {
        match *self.states.borrow() {
            ConnectionState::AuthenticationFailed => Some(zk::Error::AuthFailed),
            state => state.is_final().then_some(zk::Error::SessionExpired),
        }
    }

    /// Calls `send` once there is a connection and room for another request in flight.
    ///
    /// If this future has been dropped by then, nothing is sent.
    pub(super) async fn send_once<T: Send + 'static, F>(
        &self,
        chroot: &Path,
        send: impl FnOnce(zk::Client) -> F + Send + 'static,
    ) -> Result<T, zk::Error>
    where
        F: Future<Output = Result<T, zk::Error>> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let (latency, chroot) = (Arc::clone(&self.latency), chroot.to_string());
        let job = move |client: zk::Client| async move {
            wait_while_disconnected(&client).await;
            if reply.is_canceled() {
                return;
            }
            let start = Instant::now();
            let result = match client.chroot(chroot) {
                Ok(client) => send(client).await,
                Err(_) => Err(zk::Error::BadArguments(&"the chroot is not a valid path")),
            };
            if !matches!(result, Err(zk::Error::BadArguments(_))) {
                latency.lock().unwrap_or_else(PoisonError::into_inner).record(start.elapsed());
            }
            let _ = reply.send(result);
        };
        // A job that the thread refuses or abandons drops its reply.
        let _ = self.jobs.unbounded_send(Box::new(move |client| job(client).boxed()));
        answer.await.unwrap_or(Err(zk::Error::ConnectionLoss))
    }
}

/// Waits for a connection. Otherwise `zookeeper-client` would queue the request, and send it even
/// after it had timed out.
async fn wait_while_disconnected(client: &zk::Client) {
    let mut states = client.state_watcher();
    while states.state() == zk::SessionState::Disconnected {
        states.changed().await;
    }
}

fn run(address: &Address, options: &Options, report: oneshot::Sender<Result<Session, Error>>) {
    let (queue, tasks) = std_mpsc::channel();
    let spawner = QueueSpawner(queue);
    let _scope = spawns_core::enter(&spawner);
    let mut client = match block_on(connect::new_session(address, options)) {
        Ok(client) => client,
        Err(error) => return drop(report.send(Err(error))),
    };
    let (sender, mut jobs) = mpsc::unbounded();
    let (publisher, states) = watch::channel(ConnectionState::Connected);
    let latency = Arc::new(Mutex::new(Latency::new(&options.latency_name)));
    // If the caller has given up, the handle is dropped here, which closes the session.
    let _ = report.send(Ok(Session { id: client.session_id().0, states, latency, jobs: sender }));

    let mut published = ConnectionState::Connected;
    let mut publish = |state| {
        if std::mem::replace(&mut published, state) != state {
            publisher.publish(state);
        }
    };
    loop {
        let session = client.session().clone();
        let connection = join_all(tasks.try_iter().map(|task| Box::into_pin(task.future)));
        let requests = serve(client, &mut jobs, options.max_in_flight, &mut publish);
        match block_on(join(connection, requests)).1 {
            zk::SessionState::AuthFailed => publish(ConnectionState::Disconnected),
            zk::SessionState::Closed => return publish(ConnectionState::Closed),
            _ => return publish(ConnectionState::Expired),
        }
        // When `zookeeper-client` reconnects, it renews its watches before its login is complete,
        // and a server that requires a login rejects that. The session is still alive, so a new
        // client with no watches takes it over. Each watch has fired, and registers itself again.
        client = match block_on(connect::existing_session(session, address, options)) {
            Ok(client) => client,
            Err(zk::Error::AuthFailed) => return publish(ConnectionState::AuthenticationFailed),
            Err(_) => return publish(ConnectionState::Expired),
        };
    }
}

/// Runs jobs and publishes the state of `client`, up to the final state, which it returns.
async fn serve(
    client: zk::Client,
    jobs: &mut mpsc::UnboundedReceiver<Job>,
    max_in_flight: usize,
    mut publish: impl FnMut(ConnectionState),
) -> zk::SessionState {
    let mut states = client.state_watcher();
    let final_state = async {
        loop {
            match states.state() {
                state if state.is_terminated() => return state,
                zk::SessionState::Disconnected => publish(ConnectionState::Disconnected),
                _ => publish(ConnectionState::Connected),
            }
            states.changed().await;
        }
    };
    // The jobs end with the last handle. Dropping the client then closes the session.
    let requests = async move {
        jobs.for_each_concurrent(max_in_flight, |job| job(client.clone())).await;
        drop(client);
    };
    match select(pin!(requests), pin!(final_state)).await {
        Either::Left(((), final_state)) => final_state.await,
        Either::Right((state, _)) => state,
    }
}

/// Collects the task that `zookeeper-client` spawns for a connection, so that this thread runs it.
struct QueueSpawner(std_mpsc::Sender<Task>);

impl Spawn for QueueSpawner {
    fn spawn(&self, task: Task) {
        // The receiver outlives the spawner.
        let _ = self.0.send(task);
    }
}
