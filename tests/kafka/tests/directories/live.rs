//! Reading while the broker appends, rolls, compacts and deletes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use kafka_proof::{
    Broker, Java, OwnedRecord, Process, assert_same_records, cli, is_at_rest, stdout_of, wait_for,
};
use tempfile::TempDir;

use crate::{Answers, CAT, cat};

const COMPACTED: &str = "inventory-0";

pub struct Observations {
    followers: Vec<Follower>,
    /// Each whole read of a partition that was still growing.
    reads: Vec<(&'static str, Vec<OwnedRecord>)>,
}

/// Runs `client.Workload`, and reads and verifies the directory for as long as it changes.
pub fn observe_workload(java: &Java, broker: &Broker) -> Observations {
    let logs = broker.log_dir();
    stdout_of(cli().arg("verify").arg(&logs));
    let mut workload = Process::spawn(java.main("client.Workload").arg(broker.address()));
    let followers = [("events-0", false), ("orders-0", true), (COMPACTED, false)]
        .map(|(partition, committed)| Follower::start(&logs, partition, committed));
    let mut reads = Vec::new();
    let status = wait_for("the workload and the cleaner", || {
        stdout_of(cli().arg("verify").arg(&logs));
        for partition in ["events-0", "orders-0", COMPACTED] {
            reads.push((partition, cat(&logs.join(partition), &[])));
        }
        workload.status().filter(|status| !status.success() || is_at_rest(&logs))
    });
    assert!(status.success(), "the workload failed");
    Observations { followers: followers.into(), reads }
}

impl Observations {
    pub fn assert_consistent_with(self, answers: &Answers) {
        let mut partial_reads = 0;
        for (partition, seen) in &self.reads {
            let last = answers.records(partition, "jsonl");
            assert_early_view(partition, seen, &last);
            partial_reads += usize::from(!seen.is_empty() && seen.last() != last.last());
        }
        assert!(partial_reads > 0, "no read fell within the workload");

        for mut follower in self.followers {
            let last = answers.records(follower.partition, follower.answer_kind);
            let seen = wait_for("cat --follow to catch up", || {
                Some(follower.records()).filter(|seen| seen.last() == last.last())
            });
            assert_early_view(follower.partition, &seen, &last);
        }
    }
}

/// An early view has each offset once and in order, and lacks none of the final records up to its
/// end. Only where the cleaner has been at work may it have others.
fn assert_early_view(partition: &str, seen: &[OwnedRecord], last: &[OwnedRecord]) {
    assert!(seen.is_sorted_by(|a, b| a.offset < b.offset), "{partition}: offsets do not rise");
    let end = seen.last().map_or(-1, |record| record.offset);
    let expected = &last[..last.partition_point(|record| record.offset <= end)];
    let mut seen = seen.to_vec();
    if partition == COMPACTED {
        seen.retain(|record| last.binary_search_by_key(&record.offset, |it| it.offset).is_ok());
    }
    assert_same_records(&seen, expected, &format!("{partition}, while it grew"));
}

/// A running `cat --follow`.
struct Follower {
    process: Process,
    partition: &'static str,
    answer_kind: &'static str,
    output: PathBuf,
    _folder: TempDir,
}

impl Follower {
    fn start(logs: &Path, partition: &'static str, committed: bool) -> Self {
        let path = logs.join(partition);
        wait_for(partition, || path.join("partition.metadata").exists().then_some(()));
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("output");
        let mut command = cli();
        command.args(CAT).arg("--follow").arg(path).stdout(File::create(&output).unwrap());
        if committed {
            command.args(["--isolation", "read-committed"]);
        }
        let answer_kind = if committed { "committed.jsonl" } else { "jsonl" };
        Self {
            process: Process::spawn(&mut command),
            partition,
            answer_kind,
            output,
            _folder: folder,
        }
    }

    fn records(&mut self) -> Vec<OwnedRecord> {
        assert_eq!(self.process.status(), None, "cat --follow ended on {}", self.partition);
        let output = fs::read_to_string(&self.output).unwrap();
        OwnedRecord::parse_lines(
            output.rsplit_once('\n').map_or("", |(whole_lines, _)| whole_lines),
        )
    }
}
