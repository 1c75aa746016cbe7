//! Checks a node's log directories against its metadata log and each other.

mod assignment;
mod grouping;
mod identity;
mod metadata_log;
mod replicas;

use std::path::PathBuf;
use std::sync::OnceLock;

pub use assignment::AssignedPartition;
use kafka_records::log::{Fault, LogDir, MetaProperties, PartitionName};
use metadata_log::View;

use crate::ReplayOptions;

const METADATA_LOG: &str = "__cluster_metadata-0";
const META_PROPERTIES: &str = "meta.properties";

/// The log directories of one broker or controller.
///
/// ```
/// use kafka_records::log::{LogDir, PartitionName};
/// use kafka_records_metadata::{ReplayOptions, node::Node};
///
/// let disks = [LogDir::open("../testdata/broker/logs")?];
/// let nodes = Node::from_log_dirs(disks, ReplayOptions::new());
/// nodes[0].verify(|fault| panic!("{fault}"));
///
/// let orders = nodes[0].assignment(&PartitionName::parse("orders-0").unwrap()).unwrap();
/// assert!(orders.other_in_sync_replicas().is_empty());
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Debug)]
pub struct Node {
    /// The disk with the metadata log is first.
    disks: Vec<Disk>,
    options: ReplayOptions,
    view: OnceLock<Option<View>>,
}

#[derive(Debug)]
struct Disk {
    dir: LogDir,
    /// `None` if `meta.properties` is missing or unreadable.
    identity: Option<MetaProperties>,
    has_metadata_log: bool,
}

impl Node {
    /// Groups log directories into nodes, by the ids in their `meta.properties`.
    ///
    /// A node has one metadata log, so two directories that each have one are never put in the same
    /// node. A directory that belongs to no node, such as a copy of some partitions, is left out.
    /// The limits in `options` apply when a metadata log is replayed.
    pub fn from_log_dirs(
        dirs: impl IntoIterator<Item = LogDir>,
        options: ReplayOptions,
    ) -> Vec<Self> {
        grouping::group(dirs, options.skip_damage(false))
    }

    /// Returns the node's log directories.
    pub fn log_dirs(&self) -> impl Iterator<Item = &LogDir> {
        self.disks.iter().map(|disk| &disk.dir)
    }

    /// Reports the faults that [`LogDir::verify`] cannot find on a single disk: ids or partitions
    /// that conflict across disks, a metadata log that cannot be replayed, and partitions that
    /// contradict the metadata log.
    pub fn verify(&self, mut report: impl FnMut(Fault)) {
        identity::check(&self.disks, &mut report);
        let view = self.view();
        view.iter().flat_map(|view| &view.faults).cloned().for_each(&mut report);
        replicas::check(&self.disks, view, &mut report);
    }

    /// Returns the metadata log's entry for a partition, or `None` if the partition is not assigned
    /// to this node or no metadata log can be replayed completely. The replay is cached.
    pub fn assignment(&self, name: &PartitionName) -> Option<AssignedPartition> {
        self.view().filter(|view| view.is_complete())?.assignment(name)
    }

    fn view(&self) -> Option<&View> {
        self.view.get_or_init(|| View::replay(self.disks.first()?, self.options)).as_ref()
    }
}

impl Disk {
    fn new(dir: LogDir) -> Self {
        let identity = dir.meta_properties().ok().flatten();
        Self { has_metadata_log: dir.path().join(METADATA_LOG).is_dir(), identity, dir }
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn node_id(&self) -> Option<i32> {
        self.identity.as_ref()?.node_id()
    }

    fn cluster_id(&self) -> Option<&str> {
        self.identity.as_ref()?.cluster_id()
    }

    /// A broker that is being migrated from ZooKeeper has a metadata log, but does not follow it
    /// yet.
    fn is_kraft(&self) -> bool {
        self.identity.as_ref().is_some_and(|identity| identity.version() > 0)
    }

    fn was_stopped_cleanly(&self) -> bool {
        self.path_of(".kafka_cleanshutdown").exists()
    }
}
