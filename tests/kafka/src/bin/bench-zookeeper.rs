//! Reads 10,000 partition states from a ZooKeeper server on loopback: one by one, and pipelined.

use std::collections::BTreeMap;
use std::slice;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use kafka_proof::ZooKeeper;
use kafka_records_metadata::TopicPartition;
use kafka_records_metadata::zookeeper::{Assignment, Client, Error, Options, PartitionState};

const TOPICS: i32 = 100;
const PARTITIONS_PER_TOPIC: i32 = 100;

/// The server's compiler needs these to reach full speed.
const WARM_UP_ROUNDS: usize = 5;
const ROUNDS: usize = 9;

fn main() -> Result<(), Error> {
    let server = ZooKeeper::start(&["-XX:TieredStopAtLevel=4"]);
    block_on(async {
        let client = Client::connect(&server.address(), Options::new()).await?;
        let partitions = populate(&client).await?;
        let (mut one_by_one, mut pipelined) = (Vec::new(), Vec::new());
        for _ in 0..WARM_UP_ROUNDS + ROUNDS {
            let start = Instant::now();
            for partition in &partitions {
                assert_eq!(client.partition_states(slice::from_ref(partition)).await?.len(), 1);
            }
            one_by_one.push(start.elapsed());

            let start = Instant::now();
            assert_eq!(client.partition_states(&partitions).await?.len(), partitions.len());
            pipelined.push(start.elapsed());
        }
        let (one_by_one, pipelined) = (median(one_by_one), median(pipelined));
        println!("{} partition states, median of {ROUNDS} rounds", partitions.len());
        println!("one by one: {one_by_one:.1?}");
        println!("pipelined:  {pipelined:.1?}");
        println!("{:.1} times faster", one_by_one.div_duration_f64(pipelined));
        Ok(())
    })
}

async fn populate(client: &Client) -> Result<Vec<TopicPartition>, Error> {
    client.create_top_level_paths().await?;
    let assignment = Assignment::new((0..PARTITIONS_PER_TOPIC).map(|_| vec![1, 2, 3]));
    let mut states = BTreeMap::new();
    for topic in (0..TOPICS).map(|number| format!("topic-{number}")) {
        client.create_topic(&topic, &assignment).await?;
        for (&number, replicas) in &assignment.replicas {
            let state = PartitionState::new(1, replicas.clone());
            states.insert(TopicPartition::new(&topic, number), state);
        }
    }
    let term = client.become_controller(1).await?.expect("there is no other candidate");
    term.create_partition_states(&states).await.into_values().collect::<Result<(), _>>()?;
    Ok(states.into_keys().collect())
}

fn median(mut times: Vec<Duration>) -> Duration {
    let times = &mut times[WARM_UP_ROUNDS..];
    times.sort();
    times[ROUNDS / 2]
}
