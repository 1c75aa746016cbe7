//! Finds the faults that remain in a copy: valid files that contradict each other.

use std::path::Path;

use kafka_records::log::{Fault, LogDir, Source};
use kafka_records_metadata::cluster::Cluster;
use kafka_records_metadata::node::Node;
use kafka_records_metadata::{InternalTopic, ReplayError, ReplayErrorKind};

use crate::args::Limits;
use crate::failure::{Failure, Status};

pub(super) fn remaining_faults(source: &Source, copy: &Path, limits: Limits) -> Vec<Failure> {
    let faults = match source {
        Source::LogDir(_) => of_log_dir(copy, limits),
        Source::Partition(partition) => {
            let topic = partition.name().map(|name| name.topic());
            let is_metadata_log = topic == Some(InternalTopic::ClusterMetadata.name());
            if is_metadata_log { of_metadata_log(copy, limits) } else { Vec::new() }
        }
    };
    let to_failure =
        |fault| Failure::new(Status::DataFault, format_args!("still in the copy: {fault}"));
    faults.into_iter().map(to_failure).collect()
}

fn of_log_dir(copy: &Path, limits: Limits) -> Vec<String> {
    let dir = match LogDir::open(copy) {
        Ok(dir) => dir,
        Err(error) => return vec![error.to_string()],
    };
    let mut faults = Vec::new();
    let mut keep =
        |fault: Fault| faults.extend(fault.kind().is_damage().then(|| fault.to_string()));
    dir.verify_side_files(limits.options(), &mut keep);
    for partition in dir.current_partitions().filter_map(|it| it.open().ok()) {
        partition.verify_side_files(limits.options(), &mut keep);
    }
    Node::from_log_dirs([dir], limits.replay_options())
        .iter()
        .for_each(|node| node.verify(&mut keep));
    faults
}

fn of_metadata_log(copy: &Path, limits: Limits) -> Vec<String> {
    let is_contradiction =
        |problem: &ReplayError| matches!(problem.kind(), ReplayErrorKind::Contradiction { .. });
    let problem = match Cluster::read(copy, limits.replay_options()) {
        Ok(replay) => replay.problems.into_iter().find(is_contradiction),
        Err(error) => Some(error),
    };
    let advice = "copy the directory from another voter";
    problem.map(|problem| format!("{problem}; {advice}")).into_iter().collect()
}
