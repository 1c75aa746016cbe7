//! Writes `testdata/metadata/RELEASE` from brokers of older releases: their logs, and their answers.

#[path = "../../tests/metadata/settings.rs"]
mod settings;

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use kafka_proof::{Broker, Java, Process, free_port, repository, stdout_of, wait_for};
use tempfile::TempDir;

const LOGGER: &str = "org.slf4j:slf4j-simple:1.7.36";

fn main() {
    for (artifact, release) in [("kafka_2.11", "0.10.0.1"), ("kafka_2.12", "2.1.1")] {
        // The client of later ZooKeeper 3.4 releases cannot resolve addresses on JDK 17.
        let zookeeper = "org.apache.zookeeper:zookeeper:3.4.10";
        let kafka = format!("org.apache.kafka:{artifact}:{release}");
        with_zookeeper(release, &Java::artifacts(&[LOGGER, zookeeper, &kafka]));
    }
    for release in ["3.3.2", "3.9.1"] {
        let kafka = format!("org.apache.kafka:kafka_2.13:{release}");
        with_kraft(release, &Java::artifacts(&[LOGGER, &kafka]));
    }
}

fn with_kraft(release: &str, java: &Java) {
    let mut broker = Broker::start(java, &settings::SETTINGS);
    let mut workload = Java::kafka().with_package("metadata").main("metadata.Workload");
    let answers = stdout_of(workload.args([&broker.address(), "basic", "answers"]));
    broker.kill();
    let kept = keep(release, &broker.log_dir(), &answers);

    let mut dump = java.main("kafka.tools.DumpLogSegments");
    dump.args(["--cluster-metadata-decoder", "--files"]);
    let dump = stdout_of(dump.arg(kept.join("logs/__cluster_metadata-0/00000000000000000000.log")));
    let payloads =
        dump.split_inclusive('\n').filter_map(|line| Some(line.split_once(" payload: ")?.1));
    fs::write(kept.join("metadata.jsonl"), payloads.collect::<String>()).expect("a new file");
}

fn with_zookeeper(release: &str, java: &Java) {
    let folder = TempDir::new().expect("a temporary folder");
    let root = folder.path().display();
    let start = |class: &str, port: u16, settings: String| {
        let file = folder.path().join(class);
        fs::write(&file, settings).expect("the folder is writable");
        let process = Process::spawn(java.main(class).arg(file).stdout(Stdio::null()));
        wait_for(class, || TcpStream::connect(("127.0.0.1", port)).ok());
        process
    };
    let (zookeeper_port, port) = (free_port(), free_port());
    let _zookeeper = start(
        "org.apache.zookeeper.server.ZooKeeperServerMain",
        zookeeper_port,
        format!(
            "dataDir={root}/zookeeper\nclientPortAddress=127.0.0.1\nclientPort={zookeeper_port}"
        ),
    );
    let broker = start(
        "kafka.Kafka",
        port,
        format!(
            "broker.id=1\nlisteners=PLAINTEXT://127.0.0.1:{port}\nlog.dirs={root}/logs\n\
             zookeeper.connect=127.0.0.1:{zookeeper_port}\nzookeeper.session.timeout.ms=40000\n\
             offsets.topic.replication.factor=1\noffsets.topic.num.partitions=1\n\
             log.cleaner.enable=false"
        ),
    );
    let mut commits = java.with_package("metadata_legacy").main("metadata_legacy.Commits");
    let answers = stdout_of(commits.arg(format!("127.0.0.1:{port}")));
    drop(broker);
    keep(release, &folder.path().join("logs"), &answers);
}

/// Copies what the views read. A killed broker's indexes are megabytes of zeros, so they stay out.
fn keep(release: &str, log_dir: &Path, answers: &str) -> PathBuf {
    let kept = repository().join("testdata/metadata").join(release);
    if kept.exists() {
        fs::remove_dir_all(&kept).expect("the repository is writable");
    }
    for folder in [
        "",
        "__cluster_metadata-0",
        "__consumer_offsets-0",
        "__transaction_state-0",
        "orders-0",
        "orders-1",
    ] {
        for file in fs::read_dir(log_dir.join(folder)).into_iter().flatten() {
            let name = file.expect("a listing").file_name().into_string().expect("a plain name");
            let endings = [".log", ".checkpoint", ".metadata", ".properties", "quorum-state"];
            if endings.iter().any(|ending| name.ends_with(ending)) {
                let to = kept.join("logs").join(folder);
                fs::create_dir_all(&to).expect("the repository is writable");
                fs::copy(log_dir.join(folder).join(&name), to.join(&name)).expect("a copy");
            }
        }
    }
    fs::write(kept.join("answers.jsonl"), answers).expect("the repository is writable");
    kept
}
