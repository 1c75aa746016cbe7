//! `cluster` and `groups` on the directory of a broker that has had a busy life.

#[path = "../../../../cli/tests/cli/answers.rs"]
mod answers;

use answers::assert_agree;
use kafka_proof::{Broker, cli, file_names, free_port, stdout_of};

use crate::java;
use crate::settings::SETTINGS;

#[test]
fn cluster_and_groups_equal_the_admin_clients_answers() {
    let java = java();
    let [first, controller, second] = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
    let node = |own: &[&str], arguments| {
        let shared = [
            &format!("controller.quorum.bootstrap.servers={controller}"),
            "controller.quorum.voters=",
            "group.consumer.max.session.timeout.ms=900000",
            "group.consumer.session.timeout.ms=900000",
            "group.share.max.session.timeout.ms=900000",
            "group.share.session.timeout.ms=900000",
            "broker.session.timeout.ms=120000",
        ];
        let mut broker = Broker::format(&java, &[&SETTINGS[..], &shared, own].concat(), arguments);
        broker.resume();
        broker
    };
    let workload =
        |steps: &[&str]| stdout_of(java.main("metadata.Workload").arg(&first).args(steps));

    let mut broker = node(
        &[
            &format!("listeners=PLAINTEXT://{first},CONTROLLER://{controller}"),
            &format!("advertised.listeners=PLAINTEXT://{first}"),
        ],
        &["--standalone"],
    );
    // The internal topics must all be on the first broker, so they are made before the second.
    workload(&["basic", "current"]);
    let mut other = node(
        &[
            "process.roles=broker",
            "node.id=2",
            "broker.rack=south",
            &format!("listeners=PLAINTEXT://{second}"),
            &format!("advertised.listeners=PLAINTEXT://{second}"),
        ],
        &[],
    );
    workload(&["spread"]);
    other.stop();
    let answers = workload(&["reassign", "answers"]);
    for trouble in [r#""isFenced":true"#, r#""isOffline":true"#, r#""addingReplicas":[2]"#] {
        assert!(answers.contains(trouble), "the workload did not bring about {trouble}");
    }
    broker.kill();

    let log_dir = broker.log_dir();
    let rows =
        |command: &[&str]| stdout_of(cli().args(command).args(["--format", "jsonl"]).arg(&log_dir));
    let cluster = rows(&["cluster"]);
    assert_agree(&(cluster.clone() + &rows(&["groups"])), &answers);
    assert!(!cluster.contains("hunter2") && !cluster.contains("stored_key"));
    let tables = stdout_of(cli().arg("cluster").arg(&log_dir));
    assert!(tables.ends_with(": 1 offline, 3 under-replicated, 1 being reassigned\n"), "{tables}");

    let metadata = log_dir.join("__cluster_metadata-0");
    let snapshots = file_names(&metadata).into_iter().filter(|name| name.ends_with(".checkpoint"));
    assert!(snapshots.count() > 1, "there is no snapshot but the bootstrap one");
    let head: serde_json::Value = serde_json::from_str(cluster.lines().next().unwrap()).unwrap();
    let last = head["lastOffset"].as_i64().unwrap();
    for offset in [last / 2, last].map(|offset| offset.to_string()) {
        let mut epochs = java.main("metadata.Epochs");
        let epochs = stdout_of(epochs.arg(metadata.join("00000000000000000000.log")).arg(&offset));
        assert_agree(&rows(&["cluster", "--as-of", &offset]), &epochs);
    }
}
