//! Has a new broker write a log directory, and saves it with Kafka's answers about it.
//!
//! Usage: `make-testdata FOLDER`, which creates `FOLDER/logs` and `FOLDER/answers`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use kafka_proof::{Broker, Java, copy_folder, file_names, is_at_rest, stdout_of, wait_for};

const SETTINGS: &[&str] = &[
    "metadata.log.max.record.bytes.between.snapshots=4096",
    "log.segment.delete.delay.ms=0",
    // The members of a group must still be there when the broker stops.
    "group.consumer.session.timeout.ms=1800000",
    "group.consumer.max.session.timeout.ms=1800000",
    "group.consumer.heartbeat.interval.ms=200",
    "group.consumer.min.heartbeat.interval.ms=200",
    // A controlled shutdown would move the leaders after the admin client has seen them.
    "controlled.shutdown.enable=false",
];

fn main() {
    let folder = PathBuf::from(env::args_os().nth(1).expect("usage: make-testdata FOLDER"));
    let (logs, answers) = (folder.join("logs"), folder.join("answers"));
    for made in [&logs, &answers] {
        assert!(!made.exists(), "{} exists already", made.display());
    }

    let java = Java::kafka().with_package("client");
    let mut broker = Broker::format(&java, SETTINGS, &["--standalone"]);
    broker.resume();
    stdout_of(java.main("client.Workload").arg(broker.address()));
    wait_for("compaction and deletion", || is_at_rest(&broker.log_dir()).then_some(()));
    for program in ["client.RecordAnswers", "client.AdminAnswers"] {
        stdout_of(java.main(program).arg(broker.address()).arg(&answers));
    }
    broker.stop();
    copy_folder(&broker.log_dir(), &logs);
    shorten_indexes(&logs.join("__cluster_metadata-0"));
}

/// The metadata log's indexes keep their 10 MiB of preallocated zeros even after a clean stop.
/// This cuts off most of the zeros.
fn shorten_indexes(partition: &Path) {
    const KEPT: usize = 8 * 12 * 10; // Whole entries of either kind.
    for name in file_names(partition).iter().filter(|name| name.ends_with("index")) {
        let index = fs::read(partition.join(name)).expect("the index is readable");
        let (kept, cut) = index.split_at(KEPT.min(index.len()));
        assert!(cut.iter().all(|&byte| byte == 0), "{name} has entries past byte {KEPT}");
        fs::write(partition.join(name), kept).expect("the index is writable");
    }
}
