//! Finds a server for a new session, or for a session whose connection cannot be restored.

use std::pin::pin;
use std::time::{Duration, Instant};

use async_io::Timer;
use futures::future::{Either, select};
use zookeeper_client as zk;

use super::address::Address;
use super::{Error, ErrorKind, Options};

/// The pause after every server has been tried once.
const ROUND_PAUSE: Duration = Duration::from_millis(100);

/// How many times a client with a login tries the servers. `zookeeper-client` starts its login
/// before the server has confirmed the session. A busy server that uses Netty, as all TLS servers
/// do, may answer the two in the wrong order, and the attempt then fails as if the port were
/// closed.
const ROUNDS_WITH_LOGIN: u32 = 20;

/// Tries each server once or, with a connection timeout, until that has passed.
pub(super) async fn new_session(address: &Address, options: &Options) -> Result<zk::Client, Error> {
    let (start, mut tls_failure) = (Instant::now(), None);
    let mut spare_rounds = if options.has_login() { ROUNDS_WITH_LOGIN - 1 } else { 0 };
    let rounds = async {
        loop {
            match connect(options.connector().with_fail_eagerly(), address, options).await {
                Ok(client) => return Some(Ok(client)),
                Err(zk::Error::BadArguments(reason)) => return Some(Err(address.invalid(reason))),
                Err(error @ zk::Error::AuthFailed) => return Some(Err(Error::from_client(error))),
                Err(_) => tls_failure = find_tls_failure(address, options).await,
            }
            if options.connection_timeout.is_some() {
                Timer::after(ROUND_PAUSE).await;
            } else if tls_failure.is_some() || start.elapsed() >= options.session_timeout {
                return None;
            } else {
                spare_rounds = spare_rounds.checked_sub(1)?;
            }
        }
    };
    let outcome = within(options.connection_timeout.unwrap_or(Duration::MAX), rounds).await;
    let unreachable = format!("no ZooKeeper server answers at {address}");
    outcome.unwrap_or_else(|| {
        Err(tls_failure.unwrap_or(Error::new(ErrorKind::Unreachable, unreachable)))
    })
}

/// Tries the servers until one takes over `session`, or until the session must have expired.
pub(super) async fn existing_session(
    session: zk::SessionInfo,
    address: &Address,
    options: &Options,
) -> Result<zk::Client, zk::Error> {
    let client = connect(options.connector().with_session(session), address, options).await?;
    // This server may be behind the previous one. `sync` sends its request at once and the server
    // answers in order, so every later read waits until the server has caught up.
    drop(client.sync("/"));
    Ok(client)
}

#[cfg_attr(not(feature = "zookeeper-tls"), expect(unused_variables))]
async fn connect(
    connector: zk::Connector,
    address: &Address,
    options: &Options,
) -> Result<zk::Client, zk::Error> {
    #[cfg(feature = "zookeeper-tls")]
    if let Some(tls) = &options.tls {
        let connector = connector.with_tls(tls.for_client(address)?);
        return connector.secure_connect(&address.for_client()).await;
    }
    connector.connect(&address.for_client()).await
}

#[cfg_attr(not(feature = "zookeeper-tls"), expect(unused_variables))]
async fn find_tls_failure(address: &Address, options: &Options) -> Option<Error> {
    #[cfg(feature = "zookeeper-tls")]
    if let Some(tls) = &options.tls {
        // The same timeout as for a silent server during a connection attempt.
        return within(options.session_timeout * 2 / 5, tls.find_failure(address)).await;
    }
    None
}

async fn within<T>(timeout: Duration, work: impl Future<Output = Option<T>>) -> Option<T> {
    match select(pin!(work), Timer::after(timeout)).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right(_) => None,
    }
}
