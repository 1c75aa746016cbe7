//! The command line on a real broker's directory: while the broker runs, after it is killed, and
//! as the maker of partitions that the broker then serves.

mod live;
mod replace;

use std::fs;
use std::path::Path;

use kafka_proof::{Broker, Java, OwnedRecord, assert_same_records, cli, stdout_of};
use tempfile::TempDir;

/// The partitions that `client.Workload` fills, but for `trimmed-0`, whose files hold more than the
/// broker serves.
const PARTITIONS: [&str; 6] =
    ["events-0", "events-1", "events-2", "orders-0", "inventory-0", "audit.trail-0"];

#[test]
fn a_directory_is_read_live_and_after_a_crash_and_the_broker_serves_what_we_write() {
    let java = Java::kafka().with_package("client");
    let mut broker = Broker::start(&java, &["log.segment.delete.delay.ms=0"]);
    let logs = broker.log_dir();

    let observations = live::observe_workload(&java, &broker);
    let before = Answers::of(&java, &broker);
    observations.assert_consistent_with(&before);
    before.assert_match(&logs, "live");

    broker.kill();
    before.assert_match(&logs, "killed");

    replace::by_writing(&logs.join("events-0"), "zstd");
    replace::by_writing(&logs.join("inventory-0"), "none");
    let lost = replace::by_repairing(&logs.join("events-1"));
    replace::by_repairing(&logs.join("orders-0"));
    let made = PARTITIONS.map(|partition| cat(&logs.join(partition), &[]));
    broker.resume();

    let after = Answers::of(&java, &broker);
    after.assert_match(&logs, "restarted");
    for (partition, made) in PARTITIONS.iter().zip(made) {
        assert_same_records(&after.records(partition, "jsonl"), &made, partition);
    }
    for partition in ["events-0", "inventory-0"] {
        for kind in ["jsonl", "lookups.tsv"] {
            assert_eq!(after.text(partition, kind), before.text(partition, kind), "{partition}");
        }
    }
    let mut kept = before.records("events-1", "jsonl");
    kept.retain(|record| !lost.contains(&record.offset));
    assert_same_records(&after.records("events-1", "jsonl"), &kept, "repaired");
    assert!(!broker.output().contains("orrupt"), "the broker had to mend our files");
}

/// What Java's consumer read from a broker.
struct Answers(TempDir);

impl Answers {
    fn of(java: &Java, broker: &Broker) -> Self {
        let folder = tempfile::tempdir().unwrap();
        stdout_of(java.main("client.RecordAnswers").arg(broker.address()).arg(folder.path()));
        Self(folder)
    }

    fn text(&self, partition: &str, kind: &str) -> String {
        fs::read_to_string(self.0.path().join(format!("{partition}.{kind}"))).unwrap()
    }

    fn records(&self, partition: &str, kind: &str) -> Vec<OwnedRecord> {
        OwnedRecord::parse_lines(&self.text(partition, kind))
    }

    /// `verify` raises no alarm, and `cat` gives these answers.
    fn assert_match(&self, logs: &Path, stage: &str) {
        stdout_of(cli().arg("verify").arg(logs));
        for partition in PARTITIONS {
            let (path, what) = (logs.join(partition), format!("{partition}, {stage}"));
            assert_same_records(&cat(&path, &[]), &self.records(partition, "jsonl"), &what);
            let committed = cat(&path, &["--isolation", "read-committed"]);
            assert_same_records(&committed, &self.records(partition, "committed.jsonl"), &what);
            for lookup in self.text(partition, "lookups.tsv").lines().skip(1) {
                let [_, time, answer] = lookup.split('\t').collect::<Vec<_>>()[..] else {
                    panic!("{lookup} is no lookup");
                };
                let found = cat(&path, &["--from-time", time, "--limit", "1"]);
                assert_eq!(
                    found.first().map(|it| it.offset),
                    answer.parse().ok(),
                    "{what}, {time}"
                );
            }
        }
    }
}

const CAT: [&str; 5] = ["cat", "--format", "jsonl", "--encoding", "base64"];

fn cat(partition: &Path, options: &[&str]) -> Vec<OwnedRecord> {
    OwnedRecord::parse_lines(&stdout_of(cli().args(CAT).args(options).arg(partition)))
}
