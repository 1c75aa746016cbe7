//! Single requests with their retries, and pipelines of them.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use async_io::Timer;
use futures::future::{Either, select};
use futures::stream::{self, BoxStream, StreamExt};
use zookeeper_client as zk;

use super::{Client, Error, ErrorKind, Path};

/// The pause between retries, so that a request that makes the server disconnect is not repeated at
/// full speed.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

impl Client {
    /// Repeats `send` until the server answers, the session ends or the time is up.
    ///
    /// `send` runs on the session's thread and gets `path`. It makes exactly one request.
    pub(super) async fn request<T: Send + 'static, F>(
        &self,
        operation: &'static str,
        path: &Path,
        send: impl Fn(zk::Client, Path) -> F + Clone + Send + Sync + 'static,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, zk::Error>> + Send + 'static,
    {
        let start = Instant::now();
        let timeout = self.0.options.request_timeout;
        let attempts = Arc::new(AtomicU64::new(0));
        let answer = async {
            loop {
                if let Some(error) = self.0.session.final_error() {
                    return Err(error);
                }
                let (send, path, attempts) = (send.clone(), path.clone(), Arc::clone(&attempts));
                let attempt = move |client| {
                    attempts.fetch_add(1, Ordering::Relaxed);
                    send(client, path)
                };
                match self.0.session.send_once(&self.0.chroot, attempt).await {
                    Err(error) if is_connection_error(&error) => {}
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
            attempts = attempts.load(Ordering::Relaxed),
            error = result.as_ref().err().map(tracing::field::display),
            "request"
        );
        result.map_err(|error| error.at(path))
    }

    /// Runs up to `max_in_flight` requests at once, and yields their results in order.
    pub(super) fn pipeline<'a, T: Send + 'a>(
        &self,
        requests: impl Iterator<Item: Future<Output = T> + Send + 'a> + Send + 'a,
    ) -> BoxStream<'a, T> {
        stream::iter(requests).buffered(self.0.options.max_in_flight).boxed()
    }
}

/// Returns whether the error is worth a retry. Only the session's thread knows whether the session
/// has ended.
fn is_connection_error(error: &zk::Error) -> bool {
    use zk::Error::*;
    // A socket error arrives as `Custom`.
    matches!(
        error,
        ConnectionLoss
            | Custom(_)
            | Throttled
            | SessionMoved
            | SessionExpired
            | AuthFailed
            | ClientClosed
    )
}
