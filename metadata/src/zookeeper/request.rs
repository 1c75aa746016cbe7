//! Single requests with their retries, and pipelines of them.

use std::pin::pin;
use std::time::{Duration, Instant};

use async_io::Timer;
use futures::future::{Either, select};
use futures::stream::{self, BoxStream, StreamExt};
use zookeeper_client as zk;

use super::error::unless;
use super::{Client, Error, ErrorKind, Path};

/// Keeps a request that the server answers by hanging up from being repeated at full speed.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// A node as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Its payload, which is empty if it has none.
    pub data: Vec<u8>,
    /// How often its data has been set.
    pub version: i32,
    pub(super) created_zxid: i64,
    pub(super) modified_zxid: i64,
    pub(super) owner: i64,
}

impl Node {
    pub(super) fn new(data: Vec<u8>, stat: zk::Stat) -> Self {
        Self {
            data,
            version: stat.version,
            created_zxid: stat.czxid,
            modified_zxid: stat.mzxid,
            owner: stat.ephemeral_owner,
        }
    }
}

/// A change to one node. With a version, it is made only if the node still has that version.
#[derive(Clone, Copy)]
pub(super) enum Write<'a> {
    Create(&'a [u8], zk::CreateMode),
    Set(&'a [u8], Option<i32>),
    Delete,
}

/// The version that `/controller_epoch` must have for a write to be made, if any.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fence(pub(super) Option<i32>);

pub(super) const UNFENCED: Fence = Fence(None);

impl Client {
    /// The node at `path`.
    pub async fn node(&self, path: &Path) -> Result<Option<Node>, Error> {
        let found = self.request("get_data", path, || self.0.zk.get_data(path.as_str())).await;
        Ok(unless(ErrorKind::NotFound, found)?.map(|(data, stat)| Node::new(data, stat)))
    }

    /// The names of the children of `path`, sorted.
    pub async fn children(&self, path: &Path) -> Result<Vec<String>, Error> {
        let list = || self.0.zk.list_children(path.as_str());
        let found = self.request("get_children", path, list).await;
        let mut names = unless(ErrorKind::NotFound, found)?.unwrap_or_default();
        names.sort_unstable();
        Ok(names)
    }

    pub(super) fn owns(&self, node: &Node) -> bool {
        node.owner == self.0.zk.session_id().0
    }

    /// Makes one change. A retry may fail on the work of its own first attempt.
    pub(super) async fn write(
        &self,
        fence: Fence,
        path: &Path,
        write: Write<'_>,
    ) -> Result<(), Error> {
        let operation = match write {
            Write::Create(..) => "create",
            Write::Set(..) => "set_data",
            Write::Delete => "delete",
        };
        let fenced_off = self.request(operation, path, || async {
            let mut multi = self.0.zk.new_multi_writer();
            if let Some(version) = fence.0 {
                multi.add_check_version(Path::CONTROLLER_EPOCH.as_str(), version)?;
            }
            self.add(&mut multi, path, write)?;
            match multi.commit().await {
                Err(zk::MultiWriteError::OperationFailed {
                    index: 0,
                    source: zk::Error::BadVersion | zk::Error::NoNode,
                }) if fence.0.is_some() => Ok(true),
                result => result.map(|_| false).map_err(zk::Error::from),
            }
        });
        if fenced_off.await? {
            let message = "refused, because another controller has been elected";
            return Err(Error::new(ErrorKind::Deposed, message).at(path));
        }
        Ok(())
    }

    pub(super) fn add(
        &self,
        multi: &mut zk::MultiWriter<'_>,
        path: &Path,
        write: Write<'_>,
    ) -> Result<(), zk::Error> {
        match write {
            Write::Create(data, mode) => {
                let acls = self.acls_for(path);
                multi.add_create(path.as_str(), data, &mode.with_acls(zk::Acls::new(&acls)))
            }
            Write::Set(data, version) => multi.add_set_data(path.as_str(), data, version),
            Write::Delete => multi.add_delete(path.as_str(), None),
        }
    }

    fn acls_for(&self, path: &Path) -> Vec<zk::Acl> {
        let anyone = |permission| zk::Acl::new(permission, zk::AuthId::anyone());
        let creator = zk::Acl::new(zk::Permission::ALL, zk::AuthId::authed());
        if !self.0.options.secure_acls || path.is_always_open() {
            vec![anyone(zk::Permission::ALL)]
        } else if path.is_secret() {
            vec![creator]
        } else {
            vec![creator, anyone(zk::Permission::READ)]
        }
    }

    /// Repeats `send` until the server answers, the session ends or the time is up.
    pub(super) async fn request<T, F>(
        &self,
        operation: &'static str,
        path: &Path,
        send: impl Fn() -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, zk::Error>>,
    {
        let start = Instant::now();
        let timeout = self.0.options.request_timeout;
        let mut attempts = 0_u64;
        let answer = async {
            loop {
                self.leave_disconnected().await;
                attempts += 1;
                match send().await {
                    Err(error) if is_transient(&error) => {}
                    answer => return answer,
                }
                Timer::after(RETRY_PAUSE).await;
            }
        };
        let result = match select(pin!(answer), Timer::after(timeout)).await {
            Either::Left((answer, _)) => answer.map_err(Error::from_client),
            Either::Right(_) => {
                Err(Error::new(ErrorKind::Timeout, format!("no answer within {timeout:?}")))
            }
        };
        tracing::debug!(
            target: "kafka_records_metadata::zookeeper",
            operation,
            path = path.as_str(),
            latency_us = u64::try_from(start.elapsed().as_micros()).unwrap_or(u64::MAX),
            attempts,
            error = result.as_ref().err().map(tracing::field::display),
            "request"
        );
        result.map_err(|error| error.at(path))
    }

    /// A request made while disconnected is queued, and would be sent even after it had timed out.
    async fn leave_disconnected(&self) {
        if self.0.zk.state() == zk::SessionState::Disconnected {
            let mut states = self.0.zk.state_watcher();
            while states.state() == zk::SessionState::Disconnected {
                states.changed().await;
            }
        }
    }

    /// Runs `requests` under the limit on requests in flight, and gives their answers in order.
    pub(super) fn pipeline<'a, T: Send + 'a>(
        &self,
        requests: impl Iterator<Item: Future<Output = T> + Send + 'a> + Send + 'a,
    ) -> BoxStream<'a, T> {
        stream::iter(requests).buffered(self.0.options.max_in_flight).boxed()
    }
}

/// `Custom` is how the failure of a socket arrives.
fn is_transient(error: &zk::Error) -> bool {
    matches!(error, zk::Error::ConnectionLoss | zk::Error::Custom(_) | zk::Error::Throttled)
}
