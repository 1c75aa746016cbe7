//! A node's disks, against its metadata log and each other.

use std::fs;
use std::path::{Path, PathBuf};

use kafka_records::log::{BrokerOutcome, FaultKind, LogDir, PartitionName};
use kafka_records_metadata::node::Node;
use kafka_records_metadata::{ReplayOptions, Uuid};
use tempfile::TempDir;

use crate::encode::{batch, new_leader, partition, topic, write_log};

const PEARS: u128 = 7;
const CLUSTER: &str = "a2Fma2EtcmVjb3Jkcy0wMQ";

fn id(number: u128) -> String {
    Uuid::from_bytes(number.to_be_bytes()).to_string()
}

/// Node 1, whose first disk holds the metadata log and `pears-0`.
struct Disks(TempDir);

impl Disks {
    fn new() -> Self {
        let disks = Self(TempDir::new().unwrap());
        let first = disks.add("d1", 1, CLUSTER, 101);
        write_log(&first, &[batch(0, &[topic("pears", PEARS), partition(PEARS, 0)])]);
        add_partition(&first, "pears-0", PEARS, 3);
        disks
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn add(&self, name: &str, node: i32, cluster: &str, directory: u128) -> PathBuf {
        let (disk, directory) = (self.path(name), id(directory));
        fs::create_dir(&disk).unwrap();
        let text =
            format!("version=1\nnode.id={node}\ncluster.id={cluster}\ndirectory.id={directory}\n");
        fs::write(disk.join("meta.properties"), text).unwrap();
        disk
    }

    fn nodes(&self) -> Vec<Node> {
        let paths = ["d1", "d2"].map(|name| self.path(name));
        let dirs = paths.iter().filter(|it| it.exists()).map(|it| LogDir::open(it).unwrap());
        Node::from_log_dirs(dirs, ReplayOptions::new())
    }

    #[track_caller]
    fn assert_only_fault(&self, kind: FaultKind, path: &str, outcome: BrokerOutcome) {
        let expected = (kind, self.path(path), Some(outcome));
        assert_eq!(self.faults(), [expected]);
    }

    fn faults(&self) -> Vec<(FaultKind, PathBuf, Option<BrokerOutcome>)> {
        let mut faults = Vec::new();
        for node in self.nodes() {
            node.verify(|it| {
                faults.push((it.kind(), it.path().into(), it.forecast().map(|it| it.outcome())));
            });
        }
        faults
    }
}

fn add_partition(disk: &Path, name: &str, topic: u128, records: usize) {
    let folder = disk.join(name);
    fs::create_dir_all(&folder).unwrap();
    let bytes = if records > 0 { batch(0, &vec![vec![1]; records]) } else { Vec::new() };
    fs::write(folder.join("00000000000000000000.log"), bytes).unwrap();
    let text = format!("version: 0\ntopic_id: {}", id(topic));
    fs::write(folder.join("partition.metadata"), text).unwrap();
}

#[test]
fn the_disks_of_one_node_are_grouped_and_know_their_assignments() {
    let disks = Disks::new();
    disks.add("d2", 1, CLUSTER, 102);
    assert_eq!(disks.faults(), []);
    let [node] = &disks.nodes()[..] else { panic!("not one node") };
    let assignment = |name| node.assignment(&PartitionName::parse(name).unwrap());
    let pears = assignment("pears-0").unwrap();
    assert_eq!(
        (pears.topic_id().to_string(), pears.other_in_sync_replicas()),
        (id(PEARS), &[2, 3][..])
    );
    assert_eq!((node.log_dirs().count(), assignment("pears-1")), (2, None));
}

#[test]
fn two_nodes_may_hold_the_same_partition() {
    let disks = Disks::new();
    add_partition(&disks.add("d2", 2, CLUSTER, 102), "pears-0", PEARS, 3);
    assert_eq!((disks.nodes().len(), disks.faults()), (2, vec![]));
}

#[test]
fn of_a_partition_on_two_disks_the_shorter_copy_is_named() {
    for (records, shorter) in [(2, "d2/pears-0"), (4, "d1/pears-0")] {
        let disks = Disks::new();
        add_partition(&disks.add("d2", 1, CLUSTER, 102), "pears-0", PEARS, records);
        disks.assert_only_fault(FaultKind::Duplicate, shorter, BrokerOutcome::Halts);
    }
}

#[test]
fn a_disk_needs_the_node_s_cluster_id_and_a_directory_id_of_its_own() {
    let cases = [(&*id(9), 102, FaultKind::DiskIdentity), (CLUSTER, 101, FaultKind::Duplicate)];
    for (cluster, directory, kind) in cases {
        let disks = Disks::new();
        disks.add("d2", 1, cluster, directory);
        disks.assert_only_fault(kind, "d2/meta.properties", BrokerOutcome::Halts);
    }
}

#[test]
fn a_partition_that_is_not_assigned_is_a_stray_unless_it_is_empty() {
    for (name, topic) in [("pears-0", PEARS + 1), ("pears-1", PEARS), ("plums-0", 9)] {
        let disks = Disks::new();
        add_partition(&disks.path("d1"), name, topic, 0);
        assert_eq!(disks.faults(), []);
        add_partition(&disks.path("d1"), name, topic, 1);
        disks.assert_only_fault(FaultKind::Stray, &format!("d1/{name}"), BrokerOutcome::SetsAside);
    }
}

#[test]
fn a_record_that_does_not_fit_halts_the_node_and_no_partition_is_blamed() {
    let disks = Disks::new();
    write_log(&disks.path("d1"), &[batch(0, &[new_leader(PEARS, 0, 2)])]);
    let faults = disks.faults();
    assert!(
        matches!(faults[..], [(FaultKind::MetadataReplay, _, Some(BrokerOutcome::Halts))]),
        "{faults:?}"
    );
}

#[test]
fn the_strays_that_a_gap_makes_are_blamed_on_the_metadata_log() {
    let disks = Disks::new();
    let around_gap = [batch(0, &[topic("plums", 8)]), batch(3, &[topic("figs", 9)])];
    write_log(&disks.path("d1"), &around_gap);
    disks.assert_only_fault(FaultKind::Stray, "d1/__cluster_metadata-0", BrokerOutcome::SetsAside);
}

#[test]
fn a_replica_that_is_gone_matters_only_if_it_was_the_last_in_sync_at_a_clean_stop() {
    let disks = Disks::new();
    fs::remove_dir_all(disks.path("d1/pears-0")).unwrap();
    fs::write(disks.path("d1/recovery-point-offset-checkpoint"), "0\n1\npears 0 3\n").unwrap();
    fs::write(disks.path("d1/.kafka_cleanshutdown"), "").unwrap();
    assert_eq!(disks.faults(), []);

    // A partition change whose only tagged field sets the replicas in sync to node 1.
    let alone = [&[1, 5, 0, 0, 0, 0, 0][..], &PEARS.to_be_bytes(), &[1, 0, 5, 2, 0, 0, 0, 1]];
    let records = [topic("pears", PEARS), partition(PEARS, 0), alone.concat()];
    write_log(&disks.path("d1"), &[batch(0, &records)]);
    disks.assert_only_fault(FaultKind::MissingReplica, "d1/pears-0", BrokerOutcome::Deletes);

    fs::remove_file(disks.path("d1/.kafka_cleanshutdown")).unwrap();
    assert_eq!(disks.faults(), []);
}

#[test]
fn an_empty_metadata_log_is_at_fault_and_not_the_partitions() {
    let disks = Disks::new();
    write_log(&disks.path("d1"), &[]);
    disks.assert_only_fault(FaultKind::Stray, "d1/__cluster_metadata-0", BrokerOutcome::SetsAside);
}
