//! `--follow`: polls the partitions in turn, and detects new ones.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use kafka_records::log::LogDir;

use super::scanner::{Scan, Step};
use super::topics::Topics;
use super::visitor::Visitor;
use crate::failure::Failure;
use crate::input::{Input, Inputs};
use crate::output::Console;

/// How long a follower sleeps when no partition has anything new.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How often the log directories are listed for new partitions.
const LISTING_INTERVAL: Duration = Duration::from_secs(1);
/// How many batches a follower takes from one partition before it turns to the next.
const BATCHES_PER_TURN: usize = 256;
/// How many partitions keep their files open between turns. Each has up to two, and some systems
/// allow a process only 256.
const PARTITIONS_KEPT_OPEN: usize = 64;

impl Scan {
    /// Follows the inputs until all have ended. In an empty log directory, waits for the first
    /// partition.
    pub(super) fn follow(
        &mut self,
        inputs: &Inputs,
        console: &mut Console,
        visitor: &mut impl Visitor,
    ) -> Result<(), Failure> {
        let cursors = inputs.list.iter().map(|input| self.open(input.clone()));
        let mut cursors = cursors.collect::<Result<Vec<_>, _>>()?;
        let mut new_partitions = NewPartitions::after(inputs, self.topics.clone());
        while !cursors.is_empty() || new_partitions.awaits_first() {
            let mut is_idle = true;
            for mut cursor in std::mem::take(&mut cursors) {
                // Reading an empty pipe blocks, so output is flushed after each of its batches.
                let turn = if cursor.is_stream { 1 } else { BATCHES_PER_TURN };
                let step = self.read_batches(&mut cursor, turn, console, visitor)?;
                is_idle &= step == Step::Idle;
                if cursors.len() >= PARTITIONS_KEPT_OPEN {
                    cursor.feed.close_files();
                }
                match step {
                    Step::More | Step::Idle => cursors.push(cursor),
                    Step::End => new_partitions.forget_if_deleted(&cursor.input),
                    Step::Quit => return Ok(()),
                }
                visitor.print_pending(console)?;
                console.flush()?;
            }
            for input in new_partitions.take(console) {
                cursors.push(self.open(input)?);
            }
            if is_idle {
                console.check_reader()?;
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        Ok(())
    }
}

/// Detects the partitions that appear in the log directories.
struct NewPartitions {
    log_dirs: Vec<PathBuf>,
    topics: Topics,
    known: HashSet<PathBuf>,
    last_listed: Instant,
}

impl NewPartitions {
    fn after(inputs: &Inputs, topics: Topics) -> Self {
        let partitions = inputs.log_dirs.iter().flat_map(LogDir::current_partitions);
        let partitions = partitions.filter(|partition| topics.accepts(partition.name()));
        Self {
            log_dirs: inputs.log_dirs.iter().map(|dir| dir.path().into()).collect(),
            known: partitions.map(|partition| partition.path().into()).collect(),
            topics,
            last_listed: Instant::now(),
        }
    }

    fn awaits_first(&self) -> bool {
        self.known.is_empty() && !self.log_dirs.is_empty()
    }

    /// A topic that is created again under the same name is a new log.
    fn forget_if_deleted(&mut self, input: &Input) {
        if !input.path().exists() {
            self.known.remove(input.path());
        }
    }

    /// Returns the partitions that have appeared since the last call. Each error is reported once.
    fn take(&mut self, console: &mut Console) -> Vec<Input> {
        let mut arrived = Vec::new();
        if self.last_listed.elapsed() < LISTING_INTERVAL {
            return arrived;
        }
        self.log_dirs.retain(|path| {
            let Ok(dir) = LogDir::open(path).map_err(|error| console.report(error)) else {
                return false;
            };
            let wanted = dir.current_partitions().filter(|it| self.topics.accepts(it.name()));
            for new in wanted.filter(|it| self.known.insert(it.path().into())) {
                let opened = new.open().map_err(|error| console.report(error));
                arrived.extend(opened.map(Input::Partition));
            }
            true
        });
        self.last_listed = Instant::now();
        arrived
    }
}
