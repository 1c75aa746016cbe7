//! Restarts, lost answers, deadlines and expiry.

use std::thread;
use std::time::Duration;

use futures::future::try_join;
use kafka_proof::ZooKeeper;
use kafka_records_metadata::cluster::ConfigResource;
use kafka_records_metadata::zookeeper::{Client, ConnectionState, ErrorKind, Path, Watch};

use crate::proxy::Proxy;
use crate::support::{
    Site, broker, config, kind_of, lead_orders, led_by, orders, patient, ready_client, run, secure,
};

async fn reach(connection: &mut Watch<ConnectionState>, state: ConnectionState) {
    while connection.next().await.unwrap() != state {}
}

#[test]
fn requests_logins_and_watches_survive_a_restart_of_the_server() {
    let mut server = ZooKeeper::start(&[]);
    run(async {
        let client = ready_client(&server.address(), secure()).await;
        let (term, states) = lead_orders(&client, 50).await?;
        let epoch = client.register_broker(1, &broker(1)).await?;
        let mut watch = client.watch_node(Path::partition_state(&orders(0)));
        assert_eq!(watch.next().await.unwrap()?.unwrap().version, 0);

        server.kill();
        let mut connection = client.watch_connection();
        reach(&mut connection, ConnectionState::Disconnected).await;
        let restart = thread::spawn(move || {
            server.resume();
            server
        });
        let write = async { Ok(term.update_partition_states(&led_by(2, &states)).await) };
        let (outcomes, brokers) = try_join(write, client.brokers()).await?;
        let _server = restart.join().unwrap();

        assert_eq!(Vec::from_iter(outcomes.into_values()), vec![Ok(1); 50]);
        assert_eq!(brokers[&1].epoch, epoch);
        assert_eq!(watch.next().await.unwrap()?.unwrap().version, 1);
        assert_eq!(connection.next().await, Some(ConnectionState::Connected));
        Ok(())
    });
}

#[test]
fn a_write_whose_answer_was_lost_succeeds() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    proxy.traffic().loses_first_answers = true;
    run(async {
        // The proxy loses one answer at a time.
        let client = ready_client(&proxy.address, patient().max_in_flight(1)).await;
        let id = client.get_or_create_cluster_id().await?;
        let epoch = client.register_broker(1, &broker(1)).await?;
        let (term, states) = lead_orders(&client, 2).await?;
        let outcomes = term.update_partition_states(&led_by(2, &states)).await;
        assert_eq!(Vec::from_iter(outcomes.into_values()), [Ok(1), Ok(1)]);
        let (topic, settings) =
            (ConfigResource::Topic("orders".into()), config("retention.ms", "1"));
        client.set_config(&topic, &settings).await?;
        client.request_reassignments(&[(orders(0), vec![2])].into()).await?;
        term.delete_reassignments().await?;
        client.post_log_dir_failure(1).await?;
        let notes = client.log_dir_failures().await?;
        assert_eq!(Vec::from_iter(notes.iter().map(|note| *note.subject())), [1, 1]);
        term.delete_notifications(&notes).await?;
        term.resign().await?;

        let witness = site.client().await;
        let cluster = witness.view().await?.cluster;
        let partition = &cluster.topics["orders"].partitions[&1];
        assert_eq!((partition.leader, partition.partition_epoch), (Some(2), 1));
        assert_eq!((cluster.id, cluster.brokers[&1].epoch), (Some(id), epoch));
        assert_eq!(cluster.configs[&topic], settings);
        assert_eq!((cluster.controller, witness.controller_epoch().await?), (None, Some(1)));
        assert!(witness.reassignments().await?.is_empty());
        assert!(witness.log_dir_failures().await?.is_empty());
        Ok(())
    });
    assert!(proxy.traffic().answers_lost > 30);
}

#[test]
fn a_request_gives_up_at_its_deadline_and_is_not_sent_later() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    run(async {
        let witness = site.client().await;
        let options = patient().request_timeout(Duration::from_millis(200));
        let client = Client::connect(&proxy.address, options).await?;
        let mut connection = client.watch_connection();
        proxy.set_down(true);
        reach(&mut connection, ConnectionState::Disconnected).await;
        assert_eq!(kind_of(client.post_log_dir_failure(1).await), ErrorKind::Timeout);
        let mut watch = client.watch_children(Path::LOG_DIR_FAILURES);
        assert_eq!(kind_of(watch.next().await.unwrap()), ErrorKind::Timeout);

        proxy.set_down(false);
        while watch.next().await.unwrap().is_err() {}
        assert!(witness.log_dir_failures().await?.is_empty());
        Ok(())
    });
}

#[test]
fn an_expired_session_is_reported_and_its_nodes_go() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    run(async {
        let witness = site.client().await;
        let options = patient().session_timeout(Duration::from_secs(6));
        let client = Client::connect(&proxy.address, options).await?;
        client.register_broker(1, &broker(1)).await?;
        let term = client.become_controller(1).await?.unwrap();
        let [mut own, mut seen] = [&client, &witness].map(|one| one.watch_children(Path::BROKERS));
        assert_eq!(own.next().await.unwrap()?, ["1"]);
        assert_eq!(seen.next().await.unwrap()?, ["1"]);

        proxy.set_down(true);
        assert_eq!(seen.next().await, Some(Ok(vec![])));
        proxy.set_down(false);
        assert_eq!(kind_of(client.topics().await), ErrorKind::SessionExpired);
        assert_eq!(kind_of(term.delete_reassignments().await), ErrorKind::SessionExpired);
        assert_eq!(client.watch_connection().next().await, Some(ConnectionState::Expired));
        assert_eq!(kind_of(own.next().await.unwrap()), ErrorKind::SessionExpired);
        assert_eq!(own.next().await, None);
        assert_eq!(witness.become_controller(2).await?.unwrap().epoch(), 2);
        Ok(())
    });
}
