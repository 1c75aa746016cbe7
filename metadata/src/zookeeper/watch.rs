//! Streams of a node's data, of its children and of the connection's state.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::stream::{self, BoxStream, Stream, StreamExt};
use zookeeper_client as zk;

use super::error::none_on;
use super::{Client, ConnectionState, Error, ErrorKind, Node, Path};

/// A stream that yields the current value, and then the value after each change.
///
/// Changes in quick succession may show as one, but the last is never missed, even across a lost
/// connection. After a lost connection, the same value may come again.
///
/// It is also a `Stream`. Dropping it ends the watch; it does not keep the session open, and ends
/// when the session does.
///
/// ```no_run
/// # use kafka_records_metadata::zookeeper::{Client, ConnectionState, Error, Path};
/// # async fn example(client: Client) -> Result<(), Error> {
/// let mut brokers = client.watch_children(Path::BROKERS);
/// while let Some(ids) = brokers.next().await {
///     println!("live brokers: {:?}", ids?);
/// }
/// # Ok(())
/// # }
/// ```
#[must_use = "a watch does nothing until it is asked for a value"]
pub struct Watch<T>(BoxStream<'static, T>);

impl<T> Watch<T> {
    /// Returns the next value, or `None` at the end. Dropping this future loses no value.
    pub async fn next(&mut self) -> Option<T> {
        self.0.next().await
    }

    fn new(values: impl Stream<Item = T> + Send + 'static) -> Self {
        Self(values.fuse().boxed())
    }
}

impl<T> Stream for Watch<T> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        self.0.poll_next_unpin(context)
    }
}

impl<T> fmt::Debug for Watch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}

/// A value, and the watcher that fires when it changes.
type Watched<T> = (T, zk::OneshotWatcher);

enum Step {
    Read,
    Wait(zk::OneshotWatcher),
    End,
}

/// Watches. A watch on a node continues after [`ErrorKind::Timeout`], and ends after any other
/// error.
impl Client {
    /// Watches a node being created, changed and deleted.
    pub fn watch_node(&self, path: Path) -> Watch<Result<Option<Node>, Error>> {
        self.watch(path, |client, path| async move {
            let get = |zk: zk::Client, path: Path| async move {
                zk.get_and_watch_data(path.as_str()).await
            };
            let present = || async {
                let (data, stat, watcher) = client.request("get_data", &path, get).await?;
                Ok((Some(Node::new(data, stat)), watcher))
            };
            client.present_or_absent(&path, present).await
        })
    }

    /// Watches the sorted names of a node's children. The node need not exist.
    pub fn watch_children(&self, path: Path) -> Watch<Result<Vec<String>, Error>> {
        self.watch(path, |client, path| async move {
            let list = |zk: zk::Client, path: Path| async move {
                zk.list_and_watch_children(path.as_str()).await
            };
            let present = || client.request("get_children", &path, list);
            let (mut names, watcher) = client.present_or_absent(&path, present).await?;
            names.sort_unstable();
            Ok((names, watcher))
        })
    }

    /// Watches the state of the connection, until it reaches a final state.
    pub fn watch_connection(&self) -> Watch<ConnectionState> {
        let start = (self.0.session.states.clone(), None::<ConnectionState>);
        Watch::new(stream::unfold(start, |(mut states, last)| async move {
            let state = match last {
                None => *states.borrow_and_update(),
                Some(last) if last.is_final() => return None,
                Some(_) => *states.changed().await.ok()?,
            };
            Some((state, (states, Some(state))))
        }))
    }

    /// Sets a one-time watch with each read, because ZooKeeper's persistent watches miss the
    /// changes made while the connection is down.
    fn watch<T: Send + 'static, F>(
        &self,
        path: Path,
        read: fn(Self, Path) -> F,
    ) -> Watch<Result<T, Error>>
    where
        F: Future<Output = Result<Watched<T>, Error>> + Send + 'static,
    {
        let session = Arc::downgrade(&self.0);
        Watch::new(stream::unfold(Step::Read, move |step| {
            let (session, path) = (session.clone(), path.clone());
            async move {
                match step {
                    Step::Read => {}
                    // The end of the session fires it too, and the read then reports that.
                    Step::Wait(watcher) => drop(watcher.changed().await),
                    Step::End => return None,
                }
                Some(match read(Self(session.upgrade()?), path).await {
                    Ok((value, watcher)) => (Ok(value), Step::Wait(watcher)),
                    Err(error) if error.kind() == ErrorKind::Timeout => (Err(error), Step::Read),
                    Err(error) => (Err(error), Step::End),
                })
            }
        }))
    }

    /// Reads and watches with `present`, or else watches for the node to be created.
    async fn present_or_absent<T: Default, F: Future<Output = Result<Watched<T>, Error>>>(
        &self,
        path: &Path,
        present: impl Fn() -> F,
    ) -> Result<Watched<T>, Error> {
        loop {
            if let Some(watched) = none_on(ErrorKind::NotFound, present().await)? {
                return Ok(watched);
            }
            let exists = |zk: zk::Client, path: Path| async move {
                zk.check_and_watch_stat(path.as_str()).await
            };
            if let (None, watcher) = self.request("exists", path, exists).await? {
                return Ok((T::default(), watcher));
            }
        }
    }
}
