//! The evidence that a repair uses besides the damaged files: flags, replicas and the metadata log.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;

use clap::ValueHint;
use kafka_records::log::{
    self, LocalStore, LogDir, Partition, PartitionDir, PartitionMetadata, PartitionName, Repairer,
    Source, TransactionOutcome, discover_paths_in,
};
use kafka_records_metadata::node::Node;

use crate::args::{Limits, metadata_with, parse_topic_id};
use crate::failure::{Failure, Status};
use crate::input::refuse_bucket;

#[derive(clap::Args)]
#[command(next_help_heading = "Evidence")]
pub(super) struct EvidenceArgs {
    /// Take lost batches from this replica, or from the replica in this log directory; may be
    /// repeated
    #[arg(long, value_name = "REPLICA", value_hint = ValueHint::DirPath)]
    from: Vec<PathBuf>,

    /// The topic's id, if partition.metadata is lost; `kafka-topics.sh --describe` prints it
    #[arg(long, value_name = "ID", value_parser = parse_topic_id, allow_hyphen_values = true)]
    topic_id: Option<PartitionMetadata>,

    /// The outcome of a transaction whose commit or abort marker is lost; may be repeated
    ///
    /// PRODUCER is the producer id, and OFFSET is the offset of any record in the transaction. The
    /// report of a first repair lists each transaction that needs this flag.
    #[arg(long, value_name = "PRODUCER@OFFSET=commit|abort", value_parser = parse_ending)]
    end_transaction: Vec<Ending>,
}

#[derive(Clone, Copy)]
struct Ending {
    producer_id: i64,
    offset: i64,
    outcome: TransactionOutcome,
}

pub(super) struct Evidence {
    args: EvidenceArgs,
    /// Replicas that were given as partitions. Their names need not match the original's.
    replicas: Vec<Partition>,
    /// Replicas that were found in log directories, by topic and partition number.
    listed: HashMap<(String, i32), Vec<PartitionDir>>,
    /// The node that the original belongs to.
    node: Option<Node>,
    is_log_dir: bool,
    /// The partitions that have an in-sync replica on another broker.
    replicated: BTreeSet<PathBuf>,
    warnings: Vec<Failure>,
}

impl Evidence {
    pub(super) fn gather(
        args: EvidenceArgs,
        source: &Source,
        limits: Limits,
    ) -> Result<Self, Failure> {
        let refusal = |reason: String| Err(Failure::new(Status::UsageOrIo, reason));
        let is_one = matches!(source, Source::Partition(_));
        if !is_one && (args.topic_id.is_some() || !args.end_transaction.is_empty()) {
            let flags = "--topic-id and --end-transaction";
            return refusal(format!("{flags} apply to one partition; give its directory"));
        }
        args.from.iter().try_for_each(|path| refuse_bucket(path))?;
        let (mut replicas, mut listed) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for found in discover_paths_in(Arc::new(LocalStore), &args.from) {
            match found? {
                Source::Partition(replica) if is_one => replicas.push(replica),
                Source::Partition(replica) => {
                    let path = replica.path().display();
                    return refusal(format!(
                        "{path}: to repair a log directory, --from must be a log directory too"
                    ));
                }
                Source::LogDir(dir) => {
                    for replica in dir.current_partitions() {
                        listed.entry(key(replica.name())).or_default().push(replica.clone());
                    }
                }
            }
        }
        if let Source::Partition(partition) = source
            && !args.from.is_empty()
            && replicas.is_empty()
            && !partition.name().is_some_and(|name| listed.contains_key(&key(name)))
        {
            return refusal(format!(
                "--from contains no replica of {}",
                partition.path().display()
            ));
        }
        let node = Node::from_log_dirs(log_dir_of(source), limits.replay_options()).pop();
        let (replicated, warnings) = Default::default();
        Ok(Self { args, replicas, listed, node, is_log_dir: !is_one, replicated, warnings })
    }

    pub(super) fn add_to(&mut self, mut repairer: Repairer) -> Result<Repairer, log::Error> {
        let listed = repairer.partition().name().and_then(|name| self.listed.get(&key(name)));
        for replica in listed.into_iter().flatten() {
            repairer = repairer.replica(replica.open()?);
        }
        repairer = self.replicas.iter().cloned().fold(repairer, Repairer::replica);
        for &Ending { producer_id, offset, outcome } in &self.args.end_transaction {
            repairer = repairer.end_transaction(producer_id, offset, outcome);
        }
        if let Some(id) = &self.args.topic_id {
            repairer = repairer.metadata(id.clone());
        }
        self.add_assignment(repairer)
    }

    /// Adds what the metadata log says about the partition, if it can be replayed. Without that,
    /// the library refuses a repair that needs it.
    fn add_assignment(&mut self, repairer: Repairer) -> Result<Repairer, log::Error> {
        let partition = repairer.partition().clone();
        let assignment = partition.name().and_then(|name| self.node.as_ref()?.assignment(name));
        let Some(assignment) = assignment else { return Ok(repairer) };
        let repairer = repairer.tiered(assignment.is_tiered());
        if !assignment.other_in_sync_replicas().is_empty() {
            self.replicated.insert(partition.path().into());
        }
        let assigned = metadata_with(&assignment.topic_id().to_string())?;
        match self.args.topic_id.clone().or(partition.metadata().ok().flatten()) {
            None => {
                self.warnings.push(topic_id_restored(partition.path(), &assigned));
                return Ok(repairer.metadata(assigned));
            }
            Some(own) if own == assigned => {}
            // The copy of a log directory is checked against its own metadata log.
            Some(_) if self.is_log_dir => {}
            Some(own) => self.warnings.push(topic_id_mismatch(partition.path(), &own, &assigned)),
        }
        Ok(repairer)
    }

    /// Returns the warnings that depend on the metadata log. `lossy` lists the partitions whose
    /// copies lack offsets.
    pub(super) fn into_warnings(mut self, lossy: &BTreeSet<PathBuf>) -> Vec<Failure> {
        self.warnings
            .extend(self.replicated.intersection(lossy).map(|path| permanent_loss_warning(path)));
        self.warnings
    }
}

fn log_dir_of(source: &Source) -> Option<LogDir> {
    match source {
        Source::LogDir(dir) => Some(dir.clone()),
        Source::Partition(partition) => {
            partition.name()?;
            let path = partition.path();
            // A partition that is a symbolic link belongs to the directory that contains the link.
            let path =
                if path.file_name().is_some() { absolute(path) } else { path.canonicalize() };
            LogDir::open(path.ok()?.parent()?).ok()
        }
    }
}

fn key(name: &PartitionName) -> (String, i32) {
    (name.topic().into(), name.partition())
}

fn topic_id_mismatch(
    path: &Path,
    own: &PartitionMetadata,
    assigned: &PartitionMetadata,
) -> Failure {
    let (path, own, assigned) = (path.display(), own.topic_id(), assigned.topic_id());
    let reason = format_args!(
        "{path}: the copy has topic id {own}, but the metadata log says {assigned}, so this \
         broker will set the copy aside; if the records belong to that topic, move \
         partition.metadata out of the original and repair it again"
    );
    Failure::new(Status::DataFault, reason)
}

fn topic_id_restored(path: &Path, assigned: &PartitionMetadata) -> Failure {
    let (path, id) = (path.display(), assigned.topic_id());
    let reason = format_args!("{path}: the copy has topic id {id}, from the metadata log");
    Failure::new(Status::Success, reason)
}

fn permanent_loss_warning(path: &Path) -> Failure {
    let reason = format!(
        "{}: a follower never fetches the records that this copy lacks, so consumers miss them \
         once it leads; the metadata log shows another replica in sync, so repair with --from \
         that replica, or move the directory out while another broker leads",
        path.display()
    );
    Failure::new(Status::Success, reason)
}

fn parse_ending(text: &str) -> Result<Ending, &'static str> {
    let parse = || {
        let (place, outcome) = text.split_once('=')?;
        let (producer_id, offset) = place.split_once('@')?;
        let number = |text: &str| text.trim().parse().ok().filter(|&number: &i64| number >= 0);
        let outcome = match outcome.trim().to_ascii_lowercase().as_str() {
            "commit" => TransactionOutcome::Commit,
            "abort" => TransactionOutcome::Abort,
            _ => return None,
        };
        Some(Ending { producer_id: number(producer_id)?, offset: number(offset)?, outcome })
    };
    parse().ok_or("expected a producer id, an offset and an outcome, like 7@1200=commit")
}
