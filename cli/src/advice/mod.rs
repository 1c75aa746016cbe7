//! The end of `verify`'s report: what a broker will do about each fault, and how to fix it.

mod commands;
mod fixes;
mod place;
mod shell;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use anstyle::Style;
use kafka_records::log::{
    BrokerOutcome, Fault, FaultKind, Forecast, LocalStore, LogDir, PartitionName,
};
use kafka_records_metadata::ReplayOptions;
use kafka_records_metadata::node::{AssignedPartition, Node};
use kafka_records_tiered::is_object_dir;

use crate::findings::directory_of;
use crate::input::STDIN;
use crate::output::style;
use commands::{ScratchPaths, with_final_name};
use fixes::Step;
use place::PlaceFaults;

/// Collects faults by place: the partition, or the file of a log directory, that they are in.
#[derive(Default)]
pub(crate) struct Advisor {
    by_place: BTreeMap<PathBuf, PlaceFaults>,
    /// The directories that have faults, and whether each is in a bucket.
    directories: BTreeMap<PathBuf, bool>,
}

impl Advisor {
    pub(crate) fn add(&mut self, place: &Path, fault: &Fault) {
        if fault.kind().is_damage() || fault.kind() == FaultKind::Foreign {
            let is_in_bucket =
                |directory: &PathBuf| is_object_dir(&LocalStore, Path::new(".").join(directory));
            if *self.directories.entry(directory_of(fault).into()).or_insert_with_key(is_in_bucket)
            {
                return;
            }
            let found = self.by_place.entry(place.into()).or_default();
            let outcome = |forecast: Option<Forecast>| forecast.map(|it| it.outcome());
            if outcome(fault.forecast()) > outcome(found.forecast) {
                found.forecast = fault.forecast();
            }
            found.has_losses |= fault.lost_offsets().is_some();
            found.faults.insert((fault.kind(), fault.path().into()));
        }
    }

    /// Calls `print_line` with the style, label and text of each line of advice.
    pub(crate) fn advise(
        &self,
        nodes: Vec<Node>,
        options: ReplayOptions,
        mut print_line: impl FnMut(Style, &str, &str) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut nodes, mut scratch) = (Nodes::new(nodes, options), ScratchPaths::default());
        if self.by_place.values().any(|found| found.forecast.is_some()) {
            print_line(
                style::NOTE,
                "first",
                "stop the broker, before you change any of its files",
            )?;
        }
        for (place, found) in self.by_place.iter().filter(|(place, _)| can_be_read_again(place)) {
            let mut assignment = None;
            if let Some(forecast) = found.forecast {
                let (outcome, reason) = (describe(forecast.outcome()), forecast.reason());
                print_line(
                    style::BAD,
                    "broker",
                    &format!("{}: {outcome}: {reason}", place.display()),
                )?;
                assignment = nodes.assignment(&with_final_name(place));
            }
            for step in fixes::choose(place, found, assignment.as_ref(), &mut scratch) {
                match &step {
                    Step::Warning(text) => print_line(style::NOTE, "warning", text),
                    Step::Command(command) => print_line(style::HEADING, "to mend", command),
                    Step::OrElse(command) => print_line(style::HEADING, "or else", command),
                    Step::Then(command) => print_line(style::HEADING, "and then", command),
                    Step::ByHand(text) => print_line(style::HEADING, "by hand", text),
                    Step::Hint(text) => print_line(style::NOTE, "hint", text),
                    Step::NoFixKnown(text) => print_line(style::BAD, "no fix is known", text),
                    Step::NoFixNeeded(text) => print_line(style::GOOD, "no fix is needed", text),
                }?;
            }
        }
        if self.directories.values().any(|&is_in_bucket| is_in_bucket) {
            let text = "objects in a bucket are not repaired; if this is a copy, compare it \
                        with the original. Read the intact records with \
                        `cat --skip-damaged`";
            print_line(style::BAD, "no fix is known", text)?;
        }
        Ok(())
    }
}

fn describe(outcome: BrokerOutcome) -> &'static str {
    match outcome {
        BrokerOutcome::ServesCorrectly => "it starts",
        BrokerOutcome::ServesWrongly => "it serves wrongly",
        BrokerOutcome::Deletes => "it deletes data",
        BrokerOutcome::SetsAside => "it sets data aside",
        BrokerOutcome::Halts => "it halts",
        other => other.name(),
    }
}

/// Returns whether another command could read the same data at `path`. It could not at
/// `/dev/stdin`, even if that is redirected from a file now.
fn can_be_read_again(path: &Path) -> bool {
    let is_descriptor =
        [STDIN, "/dev/stdin", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it));
    !is_descriptor && path.metadata().ok().is_none_or(|found| found.is_dir() || found.is_file())
}

/// Finds the node that a partition is on.
struct Nodes {
    list: Vec<Node>,
    by_disk: HashMap<PathBuf, Option<usize>>,
    options: ReplayOptions,
}

impl Nodes {
    fn new(list: Vec<Node>, options: ReplayOptions) -> Self {
        let mut by_disk = HashMap::new();
        for (index, node) in list.iter().enumerate() {
            by_disk.extend(node.log_dirs().map(|disk| (disk.path().into(), Some(index))));
        }
        Self { list, by_disk, options }
    }

    fn assignment(&mut self, partition: &Path) -> Option<AssignedPartition> {
        let name = PartitionName::parse(partition.file_name()?.to_str()?)?;
        let disk = partition.parent()?;
        // For a partition that was verified alone, open the log directory above it.
        let index = self.by_disk.entry(disk.into()).or_insert_with(|| {
            let dir = LogDir::open(Path::new(".").join(disk)).ok();
            self.list.push(Node::from_log_dirs(dir, self.options).pop()?);
            Some(self.list.len() - 1)
        });
        self.list.get((*index)?)?.assignment(&name)
    }
}
