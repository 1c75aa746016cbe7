//! Three servers that require a login, and whose leader is killed while controllers come and go.
//!
//! `ZOOKEEPER_KILLS` sets how often. The default is twice.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::{env, slice};

use futures::executor::block_on;
use kafka_proof::{ZooKeeper, wait_for};
use kafka_records_metadata::TopicPartition;
use kafka_records_metadata::zookeeper::{Client, ControllerTerm, Error, ErrorKind, Path};

use crate::support::{REQUIRE_LOGIN, kind_of, lead_orders, led_by, orders, ready_client, secure};

const PARTITIONS: i32 = 20;
const WRITES_PER_TERM: usize = 5;

/// The results that the candidates received.
#[derive(Default)]
struct History {
    /// The epoch of each election that one of them won.
    terms: Vec<i32>,
    /// For each partition, the partition epoch and the controller epoch of each confirmed write.
    writes: BTreeMap<TopicPartition, Vec<(i32, i32)>>,
    refusals: usize,
}

/// Wins elections, writes and resigns, until it is told to stop.
async fn run_for_office(
    client: &Client,
    id: i32,
    history: &Mutex<History>,
    stop: &AtomicBool,
) -> Result<(), Error> {
    let partitions = client.partitions("orders").await?;
    let mut last_term: Option<ControllerTerm> = None;
    while !stop.load(Ordering::Relaxed) {
        let Some(term) = client.become_controller(id).await? else {
            let mut office = client.watch_node(Path::CONTROLLER);
            while office.next().await.unwrap()?.is_some() {}
            continue;
        };
        history.lock().unwrap().terms.push(term.epoch());
        for _ in 0..WRITES_PER_TERM {
            let states = led_by(id, &client.partition_states(&partitions).await?);
            if let Some(over) = last_term.take() {
                for outcome in over.update_partition_states(&states).await.into_values() {
                    assert_eq!(kind_of(outcome), ErrorKind::Deposed);
                    history.lock().unwrap().refusals += 1;
                }
            }
            for (partition, outcome) in term.update_partition_states(&states).await {
                let write = (outcome?, term.epoch());
                history.lock().unwrap().writes.entry(partition).or_default().push(write);
            }
        }
        last_term = Some(term.clone());
        term.resign().await?;
    }
    Ok(())
}

/// Follows the version of one partition's state, on a thread that ends with `client`.
fn follow(client: &Client) -> (Arc<AtomicI32>, JoinHandle<()>) {
    let latest = Arc::new(AtomicI32::new(-1));
    let (mut watch, seen) = (client.watch_node(Path::partition_state(&orders(0))), latest.clone());
    let thread = thread::spawn(move || {
        while let Some(node) = block_on(watch.next()) {
            let version = node.unwrap().unwrap().version;
            assert!(seen.swap(version, Ordering::Relaxed) <= version, "a watch went back in time");
        }
    });
    (latest, thread)
}

#[test]
fn killing_the_leader_loses_no_write_and_no_change_and_no_term_is_shared() {
    let kills = env::var("ZOOKEEPER_KILLS").map_or(2, |kills| kills.parse().unwrap());
    let mut servers = ZooKeeper::start_ensemble(3, &[REQUIRE_LOGIN]);
    let addresses = Vec::from_iter(servers.iter().map(ZooKeeper::address));
    let connect = |addresses: &[String]| block_on(ready_client(&addresses.join(","), secure()));
    let witness = connect(&addresses);
    block_on(async { lead_orders(&witness, PARTITIONS).await?.0.resign().await }).unwrap();
    let candidates = [1, 2, 3].map(|id| (id, connect(&addresses)));
    // One watcher may move between the servers. The others wait for theirs to come back.
    let mut watchers = Vec::from_iter(addresses.iter().map(|one| connect(slice::from_ref(one))));
    watchers.push(connect(&addresses));
    let followers = Vec::from_iter(watchers.iter().map(follow));

    let history = Arc::new(Mutex::new(History::default()));
    for _ in 0..kills {
        let stop = Arc::new(AtomicBool::new(false));
        let threads = candidates.clone().map(|(id, client)| {
            let (history, stop) = (history.clone(), stop.clone());
            thread::spawn(move || block_on(run_for_office(&client, id, &history, &stop)).unwrap())
        });
        let wait_for_elections = || {
            let goal = history.lock().unwrap().terms.len() + 5;
            wait_for("five elections", || {
                assert!(!threads.iter().any(JoinHandle::is_finished), "a candidate has failed");
                (history.lock().unwrap().terms.len() >= goal).then_some(())
            });
        };
        wait_for_elections();
        let leader = wait_for("a leader", || servers.iter().position(ZooKeeper::is_leader));
        servers[leader].kill();
        wait_for_elections();
        stop.store(true, Ordering::Relaxed);
        threads.into_iter().for_each(|thread| thread.join().unwrap());

        // Nothing changes from here on, so a watch that has missed a change stays behind.
        servers[leader].resume();
        let version = history.lock().unwrap().writes[&orders(0)].len() as i32;
        for (latest, thread) in &followers {
            wait_for("a watch to show the last change", || {
                assert!(!thread.is_finished(), "a watch has ended");
                (latest.load(Ordering::Relaxed) == version).then_some(())
            });
        }
    }

    let History { mut terms, writes, refusals } = std::mem::take(&mut *history.lock().unwrap());
    let witness = connect(&addresses);
    let last_epoch = block_on(witness.controller_epoch()).unwrap().unwrap();
    terms.sort_unstable();
    assert_eq!(terms, Vec::from_iter(2..=last_epoch), "each term has exactly one controller");
    assert!(refusals > 0 && writes.len() == PARTITIONS as usize);
    let count = (terms.len() * WRITES_PER_TERM) as i32;
    for (partition, mut writes) in writes {
        writes.sort_unstable();
        assert!(writes.iter().map(|write| write.0).eq(1..=count), "{partition}: {writes:?}");
        assert!(writes.is_sorted_by_key(|write| write.1), "{partition}: {writes:?}");
        // Each write raises the leader epoch by one, and ZooKeeper counts the writes that it makes.
        let stored = block_on(witness.partition_state(&partition)).unwrap().unwrap();
        assert_eq!((stored.leader_epoch, stored.partition_epoch), (count, count), "{partition}");
    }
    println!("{kills} kills, {} terms, {} writes", terms.len(), count * PARTITIONS);
}
