//! The Rust example of docs/zookeeper.md. A test checks that the two are the same.

use kafka_records_metadata::zookeeper::{Client, Error, Options, Path};

/// Waits until `count` brokers are live, and returns their ids.
pub async fn wait_for_brokers(address: &str, count: usize) -> Result<Vec<String>, Error> {
    let client = Client::connect(address, Options::new()).await?;
    let mut brokers = client.watch_children(Path::BROKERS);
    let mut ids = Vec::new();
    while ids.len() < count {
        let Some(live) = brokers.next().await else { break };
        ids = live?;
    }
    client.close().await;
    Ok(ids)
}
