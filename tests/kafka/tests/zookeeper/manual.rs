//! The examples of docs/zookeeper.md, except for TLS.

use std::fs;

use kafka_proof::{ZooKeeper, cli, repository};
use kafka_records_metadata::cluster::ConfigResource;

use crate::example::wait_for_brokers;
use crate::page::run_commands;
use crate::support::{Site, broker, config, lead_orders, ready_client, run, secure};

const PAGE: &str = "docs/zookeeper.md";

#[test]
fn the_commands_print_what_the_page_shows() {
    let (cli, site, dir) = (cli(), Site::new(), tempfile::tempdir().unwrap());
    fs::write(dir.path().join("password.txt"), ZooKeeper::LOGIN.1).unwrap();
    run(async {
        let client = ready_client(&site.address(), secure()).await;
        client.register_broker(1, &broker(9092)).await?;
        lead_orders(&client, 1).await?;
        let user = ConfigResource::User(Some("ann".into()));
        client.set_config(&user, &config("producer_byte_rate", "4711")).await?;

        let blocks = (PAGE, "tests/kafka/tests/zookeeper/manual.rs");
        let address = ("zk1:2181,zk2:2181/kafka", &*site.address());
        assert_eq!(run_commands(blocks, &cli, dir.path(), address), 2);
        Ok(())
    });
}

#[test]
fn the_rust_example_waits_for_the_brokers() {
    let (_, code) = include_str!("example.rs").split_once("\n\n").unwrap();
    let page = fs::read_to_string(repository().join(PAGE)).unwrap();
    assert!(page.contains(&format!("```rust\n{code}```")), "example.rs differs from the page");

    let site = Site::new();
    run(async {
        let (client, address) = (site.client().await, site.address());
        let register = async {
            client.register_broker(1, &broker(9092)).await?;
            client.register_broker(2, &broker(9093)).await
        };
        let (ids, _) = futures::try_join!(wait_for_brokers(&address, 2), register)?;
        assert_eq!(ids, ["1", "2"]);
        Ok(())
    });
}
