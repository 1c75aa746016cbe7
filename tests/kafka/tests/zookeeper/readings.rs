//! Damaged nodes and unusual addresses, read by us and by `KafkaZkClient`.

use std::fmt::Display;

use kafka_proof::{ZooKeeper, stdout_of};
use kafka_records_metadata::cluster::ConfigResource;
use kafka_records_metadata::zookeeper::{Client, Error, ErrorKind, Path};
use serde_json::{Value, json};

use crate::support::{Site, orders, patient, run};

const LIST: &str = r#"{"version":1,"partitions":[{"topic":"orders","partition":1}]}"#;
const CONFIG: &str = r#"{"version":1,"config":{"retention.ms":"5"}}"#;
const BROKER: &str = r#"{"version":1,"host":"kafka","port":9092,"jmx_port":-1}"#;
const STATE_PATH: &str = "/brokers/topics/orders/partitions/0/state";

/// Each path with a valid payload. A case damages one group. The ACL is in a separate group, since
/// only a full view shows it.
const GROUPS: [&[(&str, &str)]; 3] = [
    &[
        ("/controller", r#"{"version":1,"brokerid":10}"#),
        ("/brokers/topics/orders", r#"{"version":1,"partitions":{"10":[9],"0":[10],"2":[9]}}"#),
        (STATE_PATH, r#"{"controller_epoch":7,"leader":10,"leader_epoch":0,"isr":[10]}"#),
        ("/config/topics/orders", CONFIG),
        ("/config/client-metrics/all", CONFIG),
        ("/config/widgets/blue", CONFIG),
        ("/admin/preferred_replica_election", LIST),
        (
            "/admin/reassign_partitions",
            r#"{"version":1,"partitions":[{"topic":"orders","partition":2,"replicas":[10]}]}"#,
        ),
        ("/isr_change_notification/isr_change_0000000000", LIST),
        ("/log_dir_event_notification/log_dir_event_0000000000", r#"{"broker":9,"event":1}"#),
    ],
    &[
        ("/cluster/id", r#"{"version":"1","id":"the-id"}"#),
        ("/controller_epoch", "7"),
        ("/brokers/ids/9", BROKER),
        ("/brokers/ids/10", BROKER),
    ],
    &[(
        "/kafka-acl/Topic/orders",
        r#"{"version":1,"acls":[{"principal":"User:ann","permissionType":"Allow","operation":"Read","host":"*"}]}"#,
    )],
];

type Damage = fn(&str) -> Vec<u8>;

const DAMAGES: [(&str, Damage); 10] = [
    ("cut short", |sound| sound[..sound.len() - 1].into()),
    ("plain words", |_| "no JSON".into()),
    ("a bare backslash", |sound| sound.replacen('{', r#"{"note":"CN=a\,b","#, 1).into()),
    ("not UTF-8", |sound| [b"[\"\xff\",", sound.as_bytes(), b"]"].concat()),
    ("an unknown field", |sound| sound.replace(r#""topic":"#, r#""log_dirs":[],"topic":"#).into()),
    ("a list", |_| "[]".into()),
    ("a string", |_| "\"text\"".into()),
    ("text after it", |sound| format!("{sound}}} and more").into()),
    ("a byte order mark", |sound| format!("\u{feff}{sound}").into()),
    ("repeated keys", |sound| match sound.strip_prefix('{') {
        Some(fields) => {
            format!(r#"{{"leader":1,"id":"other","brokerid":1,"config":{{}},{fields}"#).into()
        }
        None => sound.into(),
    }),
];

async fn populate(address: &str, damaged: Option<(usize, Damage)>) -> Result<(), Error> {
    let client = Client::connect(address, patient()).await?;
    client.create_top_level_paths().await?;
    for (number, group) in GROUPS.into_iter().enumerate() {
        for &(path, sound) in group {
            let damage = damaged.filter(|&(group, _)| group == number);
            let data = damage.map_or_else(|| sound.into(), |(_, damage)| damage(sound));
            client.create_node(&Path::new(path), &[]).await?;
            client.set_node(&Path::new(path), &data, Some(0)).await?;
        }
    }
    Ok(())
}

/// What `NodeReadings` prints for a result.
fn reading<T>(result: Result<T, Error>, show: impl FnOnce(T) -> Value) -> Value {
    result.map_or_else(
        |error| {
            assert_eq!(error.kind(), ErrorKind::InvalidPayload, "{error}");
            json!("error")
        },
        show,
    )
}

fn names(partitions: impl IntoIterator<Item: Display>) -> Value {
    partitions.into_iter().map(|partition| partition.to_string()).collect()
}

async fn our_readings(address: &str) -> Result<Value, Error> {
    let client = Client::connect(address, patient()).await?;
    let resources = [
        ConfigResource::Topic("orders".into()),
        ConfigResource::ClientMetrics("all".into()),
        ConfigResource::Other { kind: "widgets".into(), name: "blue".into() },
    ];
    let raw = client.raw_partition_states(&[orders(0)]).await?.remove(&orders(0)).unwrap();
    let isr_names = client.children(&Path::ISR_CHANGES).await?;
    let failure_names = client.children(&Path::LOG_DIR_FAILURES).await?;
    Ok(json!({
        "clusterId": reading(client.cluster_id().await, |id| json!(id)),
        "controller": reading(client.controller_id().await, |id| json!(id)),
        "epoch": reading(client.versioned_controller_epoch().await, |found| {
            json!(found.map(|found| [found.epoch, found.version]))
        }),
        "brokerIds": client.broker_ids().await?,
        "host": reading(client.broker(10).await, |broker| json!(broker.unwrap().endpoints[0].host)),
        "partitionCount": reading(client.partition_count("orders").await, |count| json!(count)),
        "partitions": reading(client.partitions("orders").await, |all| {
            all.iter().map(|named| named.partition).collect()
        }),
        "leader": reading(client.partition_state(&orders(0)).await, |state| {
            json!(state.map(|state| state.leader))
        }),
        "rawState": [raw.data.len(), raw.version],
        "configs": reading(client.configs(&resources).await, |configs| {
            resources.iter().map(|resource| json!(configs[resource])).collect()
        }),
        "reassignments": reading(client.reassignments().await, |all| names(all.keys())),
        "elections": reading(client.preferred_elections().await, names),
        "isrChanges": reading(client.isr_change_partitions(&isr_names).await, names),
        "logDirFailures": reading(client.log_dir_failure_brokers(&failure_names).await, Value::from),
        "principals": reading(client.view().await, |view| {
            names(view.cluster.acls.iter().map(|acl| &acl.principal))
        }),
    }))
}

fn kafkas_readings(addresses: impl IntoIterator<Item = String>) -> Vec<Value> {
    let java = ZooKeeper::java().with_package("zookeeper");
    // Closing a client is mostly waiting.
    let threads = "-Djava.util.concurrent.ForkJoinPool.common.parallelism=8";
    let mut command = java.main_with(&[threads], "zookeeper.NodeReadings");
    serde_json::from_str(&stdout_of(command.args(addresses))).unwrap()
}

#[test]
fn damaged_nodes_are_read_as_kafka_reads_them() {
    let site = Site::new();
    run(async {
        let mut cases = Vec::new();
        for group in 0..GROUPS.len() {
            for (name, damage) in DAMAGES {
                let address = format!("{}/{name} in group {group}", site.address());
                populate(&address, Some((group, damage))).await?;
                cases.push((group, address));
            }
        }
        let theirs = kafkas_readings(cases.iter().map(|(_, address)| address.clone()));
        assert_eq!(theirs.len(), cases.len());
        assert_eq!((&theirs[0]["leader"], &theirs[0]["host"]), (&Value::Null, &json!("kafka")));
        for ((group, address), mut theirs) in cases.into_iter().zip(theirs) {
            let mut ours = our_readings(&address).await?;
            if group != 2 {
                (ours["principals"], theirs["principals"]) = (Value::Null, Value::Null);
            }
            assert_eq!(ours, theirs, "{address}");
        }
        Ok(())
    });
}

#[test]
fn addresses_are_read_as_kafka_reads_them() {
    let site = Site::new();
    let (server, chroot) = (site.server.address(), &site.chroot);
    let port = server.rsplit_once(':').unwrap().1;
    // All that follows the first slash is the chroot, also if it looks like a second server.
    let repeated = format!("{server}{chroot},{server}{chroot}");
    let accepted = [
        format!("{server}{chroot}"),
        format!("{server}, {server} ,,\t{server},{chroot}"),
        format!(" ,{server} {chroot}"),
        format!(":{port}{chroot}"),
        format!("[127.0.0.1]:+{port}{chroot}"),
        repeated.clone(),
    ];
    let refused = [
        format!("{server}{chroot}/"),
        format!("{server}/{chroot}"),
        format!("{server};{chroot}"),
        format!("127.0.0.1: {port}{chroot}"),
        format!(",{chroot}"),
    ];
    run(async {
        populate(&site.address(), None).await?;
        populate(&repeated, Some((0, DAMAGES[0].1))).await?;
        let mut theirs = kafkas_readings(accepted.iter().chain(&refused).cloned()).into_iter();
        for address in &accepted {
            assert_eq!(Some(our_readings(address).await?), theirs.next(), "{address}");
        }
        for address in &refused {
            assert_eq!(theirs.next(), Some(json!("error")), "{address}");
            assert_eq!(our_readings(address).await.unwrap_err().kind(), ErrorKind::InvalidInput);
        }
        Ok(())
    });
}
