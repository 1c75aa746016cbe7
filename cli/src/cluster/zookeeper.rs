//! `cluster --zookeeper`: reads a cluster's metadata from ZooKeeper.

use std::time::Duration;

use futures::executor::block_on;
use kafka_records_metadata::cluster::Cluster;
use kafka_records_metadata::zookeeper::{Client, Error, ErrorKind, Options, Path, View};

use super::login::LoginArgs;
use crate::failure::{Failure, Status};
use crate::output::Console;

pub(super) fn read(
    address: &str,
    timeout: Duration,
    login: &LoginArgs,
    console: &mut Console,
) -> Result<Cluster, Failure> {
    // A request must outlast a reconnection.
    let options = login.options()?.session_timeout(timeout).request_timeout(3 * timeout);
    let Some(view) = block_on(fetch(address, options)).map_err(|error| failure(error, login))?
    else {
        let message = format!(
            "there is no Kafka cluster at {address}; give the brokers' zookeeper.connect, with its \
             chroot if it has one"
        );
        return Err(Failure::new(Status::UsageOrIo, message));
    };
    let advice = if login.has_user() { "" } else { "; --zookeeper-user logs in" };
    for path in &view.hidden {
        console.note(format_args!("{path} is left out, since ZooKeeper's ACLs hide it{advice}"));
    }
    for path in &view.invalid {
        let message =
            format!("{path} holds invalid JSON; it is treated as empty, as Kafka treats it");
        console.report(Failure::new(Status::DataFault, message));
    }
    Ok(view.cluster)
}

async fn fetch(address: &str, options: Options) -> Result<Option<View>, Error> {
    let client = Client::connect(address, options).await?;
    let view = match client.node(&Path::BROKERS).await {
        Ok(Some(_)) => client.view().await.map(Some),
        absent => absent.map(|_| None),
    };
    client.close().await;
    view
}

fn failure(error: Error, login: &LoginArgs) -> Failure {
    let advise = |advice| Failure::new(Status::UsageOrIo, format_args!("{error}; {advice}"));
    match error.kind() {
        ErrorKind::InvalidPayload => Failure::new(Status::DataFault, error),
        // A TLS error already includes advice.
        _ if login.has_tls() => Failure::new(Status::UsageOrIo, error),
        // A TLS port closes the connection of a plain client without any message.
        ErrorKind::Unreachable => advise("a secureClientPort needs --zookeeper-ca"),
        ErrorKind::AuthenticationFailed if !login.has_user() => advise("--zookeeper-user logs in"),
        _ => Failure::new(Status::UsageOrIo, error),
    }
}
