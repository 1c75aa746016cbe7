//! Restarts, lost answers, deadlines and expiry.

use std::thread;
use std::time::Duration;

use futures::future::try_join;
use kafka_proof::{ZooKeeper, wait_for};
use kafka_records_metadata::cluster::ConfigResource;
use kafka_records_metadata::zookeeper::{Client, ConnectionState, ErrorKind, Path, Watch};

use crate::proxy::Proxy;
use crate::support::{
    PATIENCE, REQUIRE_LOGIN, Site, broker, config, kind_of, lead_orders, led_by, orders, patient,
    ready_client, run, secure,
};

async fn reach(connection: &mut Watch<ConnectionState>, state: ConnectionState) {
    while connection.next().await.unwrap() != state {}
}

#[test]
fn requests_logins_and_watches_survive_a_restart_of_the_server() {
    let mut server = ZooKeeper::start(&[REQUIRE_LOGIN]);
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
        let server = restart.join().unwrap();

        assert_eq!(Vec::from_iter(outcomes.into_values()), vec![Ok(1); 50]);
        assert_eq!(brokers[&1].epoch, epoch);
        while watch.next().await.unwrap()?.unwrap().version != 1 {}
        assert_eq!(connection.next().await, Some(ConnectionState::Connected));
        let stranger = Client::connect(&server.address(), patient()).await;
        assert_eq!(kind_of(stranger), ErrorKind::AuthenticationFailed);

        // The session is still the same one, and closing it ends it.
        assert_eq!(client.become_controller(1).await?.unwrap().epoch(), term.epoch());
        drop(term);
        client.close().await;
        assert!(Client::connect(&server.address(), secure()).await?.brokers().await?.is_empty());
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
        // The test waits this long for the expiry. A stall of the same length would cause it too
        // early.
        let options =
            patient().session_timeout(Duration::from_secs(30)).connection_timeout(PATIENCE);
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

#[test]
fn a_login_that_the_server_no_longer_knows_ends_the_session() {
    let mut server = ZooKeeper::start(&[REQUIRE_LOGIN]);
    run(async {
        let client = ready_client(&server.address(), secure()).await;
        let mut watch = client.watch_node(Path::CONTROLLER);
        assert_eq!(watch.next().await, Some(Ok(None)));
        server.kill();
        server.set_password("another");
        server.resume();
        assert_eq!(kind_of(watch.next().await.unwrap()), ErrorKind::AuthenticationFailed);
        assert_eq!(kind_of(client.topics().await), ErrorKind::AuthenticationFailed);
        let state = client.watch_connection().next().await;
        assert_eq!(state, Some(ConnectionState::AuthenticationFailed));
        Ok(())
    });
}

#[test]
fn a_connection_timeout_lets_a_client_wait_for_its_server() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    proxy.set_down(true);
    run(async {
        assert_eq!(
            kind_of(Client::connect(&proxy.address, patient()).await),
            ErrorKind::Unreachable
        );
        let waiting = Client::connect(&proxy.address, patient().connection_timeout(Duration::MAX));
        let repair = async {
            wait_for("three more attempts", || (proxy.traffic().turned_away > 3).then_some(()));
            proxy.set_down(false);
            Ok(())
        };
        assert!(try_join(waiting, repair).await?.0.topics().await?.is_empty());
        Ok(())
    });
}

#[test]
fn the_histogram_has_a_sample_for_each_response_and_each_lost_one() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    proxy.traffic().loses_first_answers = true;
    run(async {
        let options = patient().max_in_flight(1).latency_name("balancer");
        let client = ready_client(&proxy.address, options).await;
        assert_eq!(kind_of(client.node(&Path::new("relative")).await), ErrorKind::InvalidInput);
        let (latency, traffic) = (client.latency(), proxy.traffic());
        assert!(traffic.answers_lost > 10);
        assert_eq!((latency.name(), latency.count()), ("balancer", traffic.requests as u64));
        assert!(latency.quantile(0.0).unwrap() > Duration::ZERO);
        Ok(())
    });
}

#[test]
fn a_new_epoch_whose_answer_was_lost_is_not_claimed() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    proxy.traffic().loses_first_answers = true;
    run(async {
        site.client().await.create_controller_epoch(4).await?;
        let client = Client::connect(&proxy.address, patient()).await?;
        assert_eq!(kind_of(client.set_controller_epoch(5, 0).await), ErrorKind::VersionConflict);
        assert_eq!(client.controller_epoch().await?, Some(5));
        Ok(())
    });
}

#[test]
fn a_first_login_outlasts_some_failed_attempts() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    proxy.traffic().turns_away_first = 5;
    run(async { Client::connect(&proxy.address, secure()).await?.topics().await.map(drop) });
    assert_eq!(proxy.traffic().turned_away, 5);
}
