//! Reads, the writes of brokers and tools, chroots, ACLs and tracing.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::{try_join, try_join_all};
use kafka_proof::{Java, ZooKeeper};
use kafka_records_metadata::cluster::ConfigResource;
use kafka_records_metadata::zookeeper::{Assignment, Client, ErrorKind, Path, View};
use tracing::field::Field;
use tracing::{Event, Metadata, Subscriber, span};

use crate::proxy::{GET_DATA, MULTI_READ, Proxy};
use crate::support::{
    Site, broker, config, kind_of, lead_orders, led_by, orders, patient, ready_client, run, secure,
};

#[test]
fn what_is_absent_is_empty() {
    let site = Site::new();
    run(async {
        let client = Client::connect(&site.address(), patient()).await?;
        assert_eq!(client.view().await?, View::default());
        assert_eq!(client.controller_epoch().await?, None);
        assert!(client.assignments(&["orders"]).await?.is_empty());
        assert!(client.partition_states(&[orders(0)]).await?.is_empty());
        assert!(client.config(&ConfigResource::Broker(None)).await?.is_empty());
        assert!(client.reassignments().await?.is_empty());
        assert!(client.preferred_elections().await?.is_empty());
        assert!(client.topic_deletions().await?.is_empty());
        assert!(client.isr_changes().await?.is_empty());
        assert!(client.log_dir_failures().await?.is_empty());
        assert_eq!(client.node(&Path::new("/")).await?, None);
        assert_eq!(kind_of(client.node(&Path::new("relative")).await), ErrorKind::InvalidInput);
        Ok(())
    });
}

#[test]
fn racing_clients_agree_on_a_cluster_id_below_their_chroot() {
    let site = Site::new();
    run(async {
        let (one, other) = (site.client().await, site.client().await);
        let ids =
            try_join(one.get_or_create_cluster_id(), other.get_or_create_cluster_id()).await?;
        assert_eq!((ids.0.len(), &ids.0), (22, &ids.1));
        let unrooted = Client::connect(&site.server.address(), patient()).await?;
        assert_eq!(unrooted.cluster_id().await?, None);
        let node = unrooted.node(&Path::new(format!("{}/cluster/id", site.chroot))).await?;
        assert!(String::from_utf8(node.unwrap().data).unwrap().contains(&ids.0));
        Ok(())
    });
}

#[test]
fn the_first_proposed_cluster_id_stays() {
    let site = Site::new();
    run(async {
        let client = site.client().await;
        assert_eq!(client.propose_cluster_id("first").await?, "first");
        assert_eq!(client.propose_cluster_id("second").await?, "first");
        assert_eq!(client.get_or_create_cluster_id().await?, "first");
        Ok(())
    });
}

#[test]
fn a_broker_belongs_to_its_session() {
    let site = Site::new();
    run(async {
        let (owner, other) = (site.client().await, site.client().await);
        assert_eq!(kind_of(owner.update_broker(10, &broker(1)).await), ErrorKind::NotFound);
        let epoch = owner.register_broker(10, &broker(1)).await?;
        assert_eq!(kind_of(other.register_broker(10, &broker(2)).await), ErrorKind::AlreadyExists);
        assert_eq!(kind_of(other.update_broker(10, &broker(2)).await), ErrorKind::AlreadyExists);

        let mut moved = broker(3);
        owner.update_broker(10, &moved).await?;
        moved.epoch = epoch;
        other.register_broker(9, &broker(2)).await?;
        let brokers = other.brokers().await?;
        assert_eq!(Vec::from_iter(brokers.keys().copied()), [9, 10]);
        assert_eq!(brokers[&10], moved);

        owner.close().await;
        assert_eq!(other.children(&Path::BROKERS).await?, ["9"]);
        assert!(other.register_broker(10, &broker(2)).await? > epoch);
        Ok(())
    });
}

#[test]
fn topics_and_requests_are_not_overwritten() {
    let site = Site::new();
    run(async {
        let client = site.client().await;
        let (term, _) = lead_orders(&client, 2).await?;
        let another = Assignment::new([vec![3]]);
        assert_eq!(
            kind_of(client.create_topic("orders", &another).await),
            ErrorKind::AlreadyExists
        );
        assert_eq!(kind_of(client.create_topic("a/b", &another).await), ErrorKind::InvalidInput);
        assert_eq!(client.assignments(&["orders"]).await?["orders"].partition_count(), 2);

        client.request_reassignments(&[(orders(0), vec![2])].into()).await?;
        let second = [(orders(1), vec![2])].into();
        assert_eq!(kind_of(client.request_reassignments(&second).await), ErrorKind::AlreadyExists);
        term.delete_reassignments().await?;
        client.request_reassignments(&second).await?;
        assert_eq!(client.reassignments().await?, second);
        Ok(())
    });
}

#[test]
fn all_calls_and_clones_share_the_limit_on_requests_in_flight() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    run(async {
        let (_, states) = lead_orders(&site.client().await, 500).await?;
        let client = Client::connect(&proxy.address, patient().max_in_flight(20)).await?;
        let (clone, names) = (client.clone(), Vec::from_iter((0..600).map(orders)));
        let singly =
            try_join_all(Vec::from_iter(names.iter().map(|name| clone.partition_state(name))));
        let (read, singly) = try_join(client.partition_states(&names), singly).await?;
        assert!(singly.iter().flatten().eq(states.values()));
        assert_eq!((read.len(), read), (500, states));
        Ok(())
    });
    let most = proxy.traffic().most_in_flight;
    assert!((2..=20).contains(&most), "{most} requests were in flight");
}

#[test]
fn a_watch_that_is_left_half_way_holds_up_no_other_request() {
    let site = Site::new();
    run(async {
        let client = ready_client(&site.address(), patient().max_in_flight(1)).await;
        let mut watches = [(); 10].map(|()| client.watch_node(Path::CONTROLLER));
        watches.iter_mut().for_each(|watch| drop(watch.next().now_or_never()));
        assert!(client.topics().await?.is_empty());
        Ok(())
    });
}

#[test]
fn a_question_about_one_thing_takes_one_request() {
    let site = Site::new();
    let proxy = Proxy::new(&site);
    run(async {
        let writer = site.client().await;
        lead_orders(&writer, 3).await?;
        for id in 1..=3 {
            writer.register_broker(id, &broker(1)).await?;
            writer.post_log_dir_failure(id).await?;
        }
        let client = Client::connect(&proxy.address, patient()).await?;
        assert_eq!(client.broker_ids().await?, [1, 2, 3]);
        assert_eq!(client.broker(2).await?.unwrap().endpoints, broker(1).endpoints);
        assert_eq!(client.partition_count("orders").await?, Some(3));
        assert_eq!(client.partitions("orders").await?, [0, 1, 2].map(orders));
        assert_eq!(client.partition_state(&orders(2)).await?.unwrap().leader, Some(1));
        assert_eq!(client.log_dir_failure_brokers(&["log_dir_event_0000000001"]).await?, [2]);
        assert_eq!(proxy.traffic().requests, 6);
        Ok(())
    });
}

/// Reads 600 states among 700 partitions, and returns the opcodes that the server saw.
fn read_many_states(site: &Site) -> BTreeSet<i32> {
    let proxy = Proxy::new(site);
    run(async {
        let writer = site.client().await;
        let (term, states) = lead_orders(&writer, 600).await?;
        let changed = [(orders(77), states[&orders(77)].clone())].into();
        assert_eq!(term.update_partition_states(&led_by(2, &changed)).await[&orders(77)], Ok(1));

        let client = Client::connect(&proxy.address, patient()).await?;
        let read = client.partition_states(&Vec::from_iter((0..700).rev().map(orders))).await?;
        assert!(read.keys().eq(Vec::from_iter((0..600).map(orders)).iter()));
        for (name, state) in read {
            let expected = if name.partition == 77 { (Some(2), 1) } else { (Some(1), 0) };
            assert_eq!((state.leader, state.partition_epoch), expected, "{name}");
        }
        Ok(())
    });
    proxy.traffic().opcodes.clone()
}

#[test]
fn many_states_are_read_in_groups() {
    let opcodes = read_many_states(&Site::new());
    assert!(opcodes.contains(&MULTI_READ) && !opcodes.contains(&GET_DATA), "{opcodes:?}");
}

#[test]
fn a_server_that_knows_no_groups_is_asked_for_each_state() {
    let jars = Java::artifacts(&["org.apache.zookeeper:zookeeper:3.5.9"]);
    let server = Arc::new(ZooKeeper::start_from(&jars, &[]));
    let opcodes = read_many_states(&Site { server, chroot: "/kafka".into() });
    assert!(opcodes.contains(&MULTI_READ) && opcodes.contains(&GET_DATA), "{opcodes:?}");
}

#[test]
fn secure_acls_keep_strangers_from_writing_and_from_secrets() {
    let site = Site::new();
    run(async {
        let owner = ready_client(&site.address(), secure()).await;
        lead_orders(&owner, 1).await?;
        let (user, secret) =
            (ConfigResource::User(Some("ann".into())), config("SCRAM-SHA-256", "x"));
        owner.set_config(&user, &secret).await?;
        let mut expected = owner.view().await?;
        assert_eq!(expected.cluster.configs.remove(&user), Some(secret));
        assert_eq!(expected.hidden, []);

        let stranger = Client::connect(&site.address(), patient()).await?;
        expected.hidden = vec![Path::new("/config/brokers"), Path::new("/config/users")];
        assert_eq!(stranger.view().await?, expected);
        assert_eq!(kind_of(stranger.config(&user).await), ErrorKind::NotAuthorized);
        assert_eq!(
            kind_of(stranger.register_broker(1, &broker(1)).await),
            ErrorKind::NotAuthorized
        );

        let impostor =
            Client::connect(&site.address(), patient().sasl_digest("kafka", "wrong")).await;
        assert_eq!(kind_of(impostor), ErrorKind::AuthenticationFailed);
        Ok(())
    });
}

/// Keeps the fields of the client's events, as text.
#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Subscriber for Recorder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "kafka_records_metadata::zookeeper"
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event
            .record(&mut |field: &Field, value: &dyn Debug| line += &format!("{field}={value:?} "));
        self.0.lock().unwrap().push(line);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[test]
fn a_request_reports_its_latency() {
    let site = Site::new();
    let recorder = Arc::new(Recorder::default());
    tracing::subscriber::set_global_default(Arc::clone(&recorder)).unwrap();
    run(async { site.client().await.children(&Path::new("/traced")).await.map(drop) });
    let lines = recorder.0.lock().unwrap().clone();
    let line = lines.iter().find(|line| line.contains("/traced")).unwrap();
    let (start, end) = line.split_once(" latency_us=").unwrap();
    let (latency, end) = end.split_once(' ').unwrap();
    assert_eq!(start, r#"message=request operation="get_children" path="/traced""#);
    assert!(latency.parse::<u64>().unwrap() > 0);
    assert_eq!(end, "attempts=1 error=the node or its parent does not exist ");
}
