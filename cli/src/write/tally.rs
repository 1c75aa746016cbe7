//! The report that is printed after writing.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kafka_records::log::{PartitionName, is_valid_topic_name};
use serde::Serialize;

use super::name::name_of_dir;
use crate::input::NameFields;
use crate::output::{Console, Count, Escaped};

#[derive(Default)]
pub(super) struct Tally {
    partitions: BTreeMap<PathBuf, Written>,
    first_illegal_topic: Option<String>,
    pub(super) first_renumbered_line: Option<u64>,
}

/// The records written to one partition.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    records: u64,
    first_offset: Option<i64>,
    last_offset: Option<i64>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    name: NameFields<'a>,
    path: Cow<'a, str>,
    #[serde(flatten)]
    written: Written,
}

impl Tally {
    pub(super) fn check_topic(&mut self, name: Option<&PartitionName>) {
        if self.first_illegal_topic.is_none() {
            let illegal =
                name.map(PartitionName::topic).filter(|topic| !is_valid_topic_name(topic));
            self.first_illegal_topic = illegal.map(String::from);
        }
    }

    pub(super) fn count(&mut self, partition: PathBuf, offset: i64) {
        let written = self.partitions.entry(partition).or_default();
        written.records += 1;
        written.first_offset.get_or_insert(offset);
        written.last_offset = Some(offset);
    }

    pub(super) fn print_notes(&self, console: &mut Console) {
        if let Some(topic) = &self.first_illegal_topic {
            console.note(format_args!("{topic:?} is not a name that Kafka allows for a topic"));
        }
        if let Some(number) = self.first_renumbered_line {
            console.note(format_args!(
                "records have new offsets from line {number} on: the offsets in the input are \
                 negative or restart, as in a Produce request"
            ));
        }
    }

    pub(super) fn print_json(&self, dir: &Path, console: &mut Console) -> io::Result<()> {
        let mut print = |path: &Path, written| {
            let (name, path) = (name_of_dir(path), path.to_string_lossy());
            console.json_line(&Line { name: name.as_ref().into(), path, written })
        };
        if self.partitions.is_empty() {
            return print(dir, Written::default());
        }
        self.partitions.iter().try_for_each(|(path, &written)| print(path, written))
    }

    pub(super) fn print_text(
        &self,
        verb: &str,
        dir: &Path,
        console: &mut Console,
    ) -> io::Result<()> {
        let records = Count(self.partitions.values().map(|it| it.records).sum(), "record");
        let partitions = Count(self.partitions.len().max(1) as u64, "partition");
        writeln!(console, "{verb} {records} in {partitions} to {}", Escaped::path(dir))
    }
}
