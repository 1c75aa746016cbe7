//! A quick check for diverged replicas in the log directories of several brokers.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use super::sweep::compare;
use crate::log::fault::{Fault, FaultKind};
use crate::log::options::ReadOptions;
use crate::log::partition::{LogDir, Partition, PartitionDir};

impl LogDir {
    /// Reports a [`Diverged`](FaultKind::Diverged) note for each replica in `dirs` that differs
    /// from the longest replica with the same cluster id, name and topic id.
    ///
    /// Logs that have diverged never agree again, so this reads only the last offset that two
    /// replicas share. Use [`Partition::compare`] to compare every record, and
    /// [`verify`](Self::verify) to find damage.
    ///
    /// ```
    /// use kafka_records::log::{LogDir, ReadOptions};
    ///
    /// let dirs = [LogDir::open("testdata/broker/logs")?, LogDir::open("testdata/broker/logs")?];
    /// LogDir::verify_replicas(&dirs, ReadOptions::new(), |note| panic!("{note}"));
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn verify_replicas(dirs: &[Self], options: ReadOptions, mut report: impl FnMut(Fault)) {
        let mut by_name = BTreeMap::<_, Vec<&PartitionDir>>::new();
        for dir in dirs {
            let meta = dir.meta_properties().ok().flatten();
            let cluster = meta.and_then(|meta| meta.cluster_id().map(String::from));
            for found in dir.current_partitions() {
                by_name.entry((cluster.clone(), found.name())).or_default().push(found);
            }
        }
        for dirs in by_name.values().filter(|dirs| dirs.len() > 1) {
            let mut replicas: Vec<_> = dirs.iter().filter_map(|dir| Replica::open(dir)).collect();
            replicas.sort_by(|a, b| (&a.topic_id, a.end).cmp(&(&b.topic_id, b.end)));
            let topics = replicas.chunk_by(|a, b| a.topic_id == b.topic_id);
            // Replicas that agree with the longest agree with each other.
            for (longest, others) in topics.filter_map(<[Replica]>::split_last) {
                others
                    .iter()
                    .filter_map(|it| it.divergence(longest, options))
                    .for_each(&mut report);
            }
        }
    }
}

struct Replica {
    partition: Partition,
    topic_id: Option<String>,
    end: i64,
}

impl Replica {
    fn open(dir: &PartitionDir) -> Option<Self> {
        let partition = dir.open().ok()?;
        let topic_id = partition.metadata().ok()?.map(|it| it.topic_id().into());
        Some(Self { end: partition.end_offset().ok()?, topic_id, partition })
    }

    fn divergence(&self, longer: &Self, options: ReadOptions) -> Option<Fault> {
        let last = options.limits_only().log_start_offset(self.end - 1).end_offset(self.end);
        let found = compare([&self.partition, &longer.partition], last, &mut drop);
        let (other, offset) = (longer.partition.path().display(), found.first_difference?.offset);
        let message = format_args!(
            "this replica and {other} have diverged, at offset {offset} or before; run `diff` to \
             see where, and which to keep"
        );
        Some(Fault::new(FaultKind::Diverged, self.partition.path(), message))
    }
}
