//! Chooses the least invasive fix that works.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kafka_records::log::{
    CheckpointKind, FaultKind as Kind, Partition, PartitionMetadata, PartitionName, PartitionState,
};
use kafka_records_metadata::InternalTopic::ClusterMetadata;
use kafka_records_metadata::node::AssignedPartition;

use super::commands::{self, ScratchPaths, with_final_name};
use super::place::PlaceFaults;

const EPOCHS: &str = "leader-epoch-checkpoint";
const TOPIC_ID: &str = "partition.metadata";

const ANOTHER_VOTER: &str = "\
    on a node that is only a broker, move this directory out of the log directory, and the broker \
    fetches the log again. On a controller, replace all its files except `quorum-state` with \
    those of another voter that is stopped. Never let a controller start with an empty or a \
    repaired log. With no other voter, only a backup helps";
const RESTORE_IDENTITY: &str = "\
    if this disk belongs to another node or cluster, remove it from `log.dirs`. If not, restore \
    the file, or write the lines `version=1`, `node.id=` and `cluster.id=` with the node's own \
    values, and `directory.id=` if you know it (a controller needs it). Do not format the disk";
const RESTORE_TOPIC_ID: &str = "\
    copy `partition.metadata` from another replica, or give `repair` the `--topic-id` that \
    `kafka-topics.sh --describe` prints";
const RESTORE_REPLICA: &str = "\
    put the partition's directory back before the broker starts. If it is lost, put a copy of the \
    best other replica in its place. With no other replica, only a backup helps";
const FILL_FROM_REPLICA: &str = "\
    `repair --from REPLICA` takes the lost records from another replica or a backup, even one \
    that lags or is damaged elsewhere";

/// A line of advice.
pub(super) enum Step {
    Warning(String),
    Command(String),
    /// The first command of a second choice.
    OrElse(String),
    /// A command that follows the one before.
    Then(String),
    ByHand(&'static str),
    Hint(&'static str),
    NoFixKnown(&'static str),
    NoFixNeeded(&'static str),
}

/// Returns the advice for the faults at `place`.
pub(super) fn choose(
    place: &Path,
    found: &PlaceFaults,
    assignment: Option<&AssignedPartition>,
    scratch: &mut ScratchPaths,
) -> Vec<Step> {
    let path = with_final_name(place);
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = PartitionName::parse(&file_name);
    let mut planner = Planner { place, found, assignment, scratch, steps: Vec::new() };
    let is_set_aside = name.as_ref().is_some_and(|name| name.state() != PartitionState::Current);
    let blocks_startup = [Kind::Misnamed, Kind::Incomplete, Kind::Duplicate]
        .iter()
        .any(|&kind| found.faults.contains(&(kind, place.into())));

    if found.has(Kind::MissingReplica) {
        planner.steps.push(Step::ByHand(RESTORE_REPLICA));
    } else if !place.is_dir() {
        planner.file(&file_name);
    } else if planner.is_in_broker_dir() && (blocks_startup || is_set_aside) {
        planner.move_directory_out();
    } else if name.as_ref().is_some_and(|name| name.topic() == ClusterMetadata.name()) {
        planner.metadata_log();
    } else if !found.has(Kind::Incomplete) {
        planner.partition(name.as_ref());
    }
    planner.steps
}

struct Planner<'a> {
    place: &'a Path,
    found: &'a PlaceFaults,
    assignment: Option<&'a AssignedPartition>,
    scratch: &'a mut ScratchPaths,
    steps: Vec<Step>,
}

impl Planner<'_> {
    fn is_in_broker_dir(&self) -> bool {
        self.found.forecast.is_some()
    }

    fn is_tiered(&self) -> bool {
        self.assignment.is_some_and(AssignedPartition::is_tiered)
    }

    fn warn(&mut self, text: impl Into<String>) {
        self.steps.push(Step::Warning(text.into()));
    }

    fn run(&mut self, command: String) {
        self.steps.push(Step::Command(command));
    }

    fn move_out(&mut self, path: &Path) {
        self.steps.push(Step::Command(self.scratch.move_out(path)));
    }

    /// Advises on a file directly in a log directory, or on a file that was verified alone.
    fn file(&mut self, name: &str) {
        let (place, found) = (self.place, self.found);
        if name == "meta.properties" {
            if found.faults.iter().any(|fault| fault.0 != Kind::Duplicate) {
                return self.steps.push(Step::ByHand(RESTORE_IDENTITY));
            }
            self.warn(
                "skip the next command if this is a copy of the other disk and is not in \
                 `log.dirs`",
            );
            self.run(commands::drop_directory_id(place));
        } else if found.has(Kind::RefusedText) {
            self.run(commands::normalize_text(place));
        } else if found.has(Kind::Checkpoint) {
            if name == CheckpointKind::LogStart.file_name() {
                self.warn("deleted records that are still in a segment will be served again");
            }
            self.move_out(place);
        } else if name.ends_with(".checkpoint") {
            self.steps.push(Step::ByHand("copy the file from another node of the cluster"));
        } else if !found.has(Kind::Foreign) {
            self.steps.push(Step::Command(self.scratch.repair(place).0));
        }
    }

    fn move_directory_out(&mut self) {
        if self.place.ends_with("lost+found") {
            self.warn(
                "fsck will create it again; a directory below the mount point is a safer log \
                 directory",
            );
        } else if Partition::open(self.place).is_ok_and(|log| !log.segments().is_empty()) {
            self.warn(
                "this directory contains segments. If they are the last good copy of a \
                 partition, rename it to that partition's name instead, or the broker starts the \
                 partition empty",
            );
        }
        self.move_out(self.place);
    }

    fn metadata_log(&mut self) {
        let found = self.found;
        if found.is_torn_by_a_crash() {
            return self.leave_to_recovery();
        }
        if found.faults_in_batches().next().is_some()
            || found.has(Kind::Stray)
            || !self.replays_without_bad_snapshots()
        {
            return self.steps.push(Step::ByHand(ANOTHER_VOTER));
        }
        self.fix_names_and_text();
        // The node recovers this log at every start, and writes these files again.
        let unreadable = found.files(Kind::Checkpoint).chain(found.files(Kind::Snapshot));
        for file in unreadable {
            if file.ends_with("quorum-state") {
                self.warn(
                    "without this file a controller forgets its vote: start it only while \
                     another controller leads",
                );
            }
            self.move_out(file);
        }
        self.remove_indexes(BTreeSet::new());
    }

    fn replays_without_bad_snapshots(&self) -> bool {
        let Ok(log) = Partition::open(self.place) else { return false };
        let is_valid = |file: &Path| !self.found.faults.contains(&(Kind::Snapshot, file.into()));
        let valid = log.metadata_snapshots().iter().filter(|file| is_valid(file.path()));
        let start = log.segments().first().and_then(|segment| segment.base_offset());
        start.unwrap_or(0) <= valid.map(|file| file.end_offset()).max().unwrap_or(0)
    }

    fn partition(&mut self, name: Option<&PartitionName>) {
        let found = self.found;
        if found.is_torn_by_a_crash() {
            return self.leave_to_recovery();
        }
        let has_some_id = self.place.join(TOPIC_ID).exists();
        if found.has(Kind::Stray) && has_some_id && self.assignment.is_none() {
            self.warn(
                "unless the topic was deleted or the partition moved to other brokers, the \
                 metadata log may be wrong, and this may be the partition's last good replica",
            );
            return self.move_out(self.place);
        }
        if let Some(name) = name.filter(|_| found.has(Kind::LogStart)) {
            self.warn("if this log is an old copy, records that were deleted will be served again");
            let file =
                with_final_name(self.place).with_file_name(CheckpointKind::LogStart.file_name());
            self.run(commands::drop_checkpoint_entry(&file, name));
        }
        self.fix_names_and_text();
        let has_topic_id = self.restore_topic_id();
        let lacks_epochs = found.cannot_parse(EPOCHS) || found.has(Kind::RemoteEpochs);
        if lacks_epochs && self.is_tiered() {
            if !self.advise_refetch() {
                self.steps.push(Step::NoFixKnown(
                    "only another replica or a backup has the epochs of the remote segments. Until \
                     `leader-epoch-checkpoint` is restored, do not let this broker lead the \
                     partition",
                ));
            }
        } else if found.has(Kind::Foreign) {
            self.steps.push(Step::ByHand(
                "restore or unpack the segment files that are not in Kafka's format",
            ));
        } else if lacks_epochs || found.faults_in_batches().next().is_some() {
            self.replace_log(has_topic_id);
        } else {
            self.trigger_side_file_rebuild();
        }
    }

    fn leave_to_recovery(&mut self) {
        self.steps.push(Step::NoFixNeeded(
            "a crash left this torn tail, and the broker truncates it when it starts",
        ));
    }

    fn fix_names_and_text(&mut self) {
        let found = self.found;
        found.files(Kind::Misnamed).for_each(|file| self.move_out(file));
        found.files(Kind::RefusedText).for_each(|file| self.run(commands::normalize_text(file)));
    }

    /// Advises how to restore a lost topic id. Returns whether the partition then has its id.
    fn restore_topic_id(&mut self) -> bool {
        if !self.found.has(Kind::Stray) && !self.found.cannot_parse(TOPIC_ID) {
            return true;
        }
        let Some(assignment) = self.assignment else {
            self.steps.push(Step::ByHand(RESTORE_TOPIC_ID));
            return false;
        };
        let file = self.place.join(TOPIC_ID);
        if file.is_file() && PartitionMetadata::read(&file).is_ok() {
            self.warn(
                "run the next command only if these records belong to the current topic. If they \
                 are from a deleted topic of the same name, let the broker set them aside",
            );
        }
        self.run(commands::write_topic_id(&file, assignment.topic_id()));
        true
    }

    /// Advises deleting indexes. A broker that finds no `.index` reads the segment again, and
    /// rebuilds its three indexes and a producer snapshot.
    fn trigger_side_file_rebuild(&mut self) {
        let found = self.found;
        let Ok(log) = Partition::open(self.place) else { return };
        let start = log.segments().first().and_then(|segment| segment.base_offset());
        let knows_remote_producers = log.producer_snapshots().iter().any(|file| {
            Some(file.end_offset()) == start
                && !found.faults.contains(&(Kind::Snapshot, file.path().into()))
        });
        let mut files: BTreeSet<_> = found.files(Kind::Snapshot).cloned().collect();
        // After a clean stop, a broker that finds no snapshot at all would not read the log.
        if self.is_in_broker_dir() && files.len() == log.producer_snapshots().len() {
            let is_wanted = found.has(Kind::MissingSnapshot) || !files.is_empty();
            let last = log.segments().last().filter(|_| is_wanted);
            files.extend(last.map(|segment| segment.path().with_extension("index")));
        }
        // Reading the first segment again would forget the aborts of remote records.
        let is_first = |file: PathBuf| {
            log.segments().first().is_some_and(|it| it.path().with_extension("index") == file)
        };
        let rereads_first = self.bad_indexes().chain(files.iter().cloned()).any(is_first);
        if self.is_tiered() && start > Some(0) && rereads_first && !knows_remote_producers {
            return self.replace_log(true);
        }
        self.remove_indexes(files);
    }

    fn bad_indexes(&self) -> impl Iterator<Item = PathBuf> {
        let kinds = [Kind::OffsetIndex, Kind::TimeIndex, Kind::TransactionIndex];
        let files = kinds.into_iter().flat_map(|kind| self.found.files(kind));
        files.flat_map(|file| [file.with_extension("index"), file.clone()])
    }

    fn remove_indexes(&mut self, mut files: BTreeSet<PathBuf>) {
        files.extend(self.bad_indexes());
        files.retain(|file| file.exists());
        if !files.is_empty() {
            self.run(commands::remove(&files));
        }
    }

    fn replace_log(&mut self, can_be_repaired: bool) {
        if !self.is_in_broker_dir() {
            return self.steps.push(Step::Command(self.scratch.repair(self.place).0));
        }
        let has_replica = self.advise_refetch();
        if can_be_repaired {
            let (repair, copy) = self.scratch.repair(self.place);
            self.steps.push(if has_replica { Step::OrElse(repair) } else { Step::Command(repair) });
            self.steps.push(Step::Then(self.scratch.replace(self.place, &copy)));
            if self.found.has_losses {
                self.steps.push(Step::Hint(FILL_FROM_REPLICA));
            }
        }
    }

    /// Advises moving the partition out, so that the broker fetches it again without loss. Returns
    /// `false`, after a warning, if no other replica is in sync.
    fn advise_refetch(&mut self) -> bool {
        const DANGER: &str = "would lead with an empty log, and the other replicas would truncate their logs to match";
        let known = match self.assignment.map(AssignedPartition::other_in_sync_replicas) {
            Some([]) => {
                self.warn(format!(
                    "no other replica is in sync, so do not just move the directory out: the \
                     broker {DANGER}"
                ));
                return false;
            }
            Some(others) => format!(" (the metadata log has {others:?} in sync)"),
            None => String::new(),
        };
        self.warn(format!(
            "move the directory out only if `kafka-topics.sh --describe` shows that another \
             broker leads the partition{known}. Otherwise this broker {DANGER}"
        ));
        self.move_out(self.place);
        true
    }
}
