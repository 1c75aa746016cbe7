//! Which partition a line belongs to.

use std::path::Path;

use kafka_records::log::{PartitionName, PartitionState};

use super::line::{Line, bad_line};
use crate::failure::Failure;

/// The longest file name that common file systems allow, in bytes.
const LONGEST_FILE_NAME: usize = 255;

/// Returns the partition that a line names. Any valid file name is accepted, not only Kafka's legal
/// topic names, since `cat` prints the name of any directory.
pub(super) fn name_of(line: &Line) -> Result<Option<PartitionName>, Failure> {
    match (&line.topic, line.partition) {
        (None, None) => Ok(None),
        (Some(_), Some(partition @ ..0)) => {
            Err(bad_line(format_args!("partition {partition} is negative")))
        }
        (Some(topic), Some(partition)) => {
            let name = parse_partition(&format!("{topic}-{partition}"));
            name.map(Some).map_err(|_| {
                bad_line(format_args!(
                    "{topic:?} is not a name that Kafka allows for a topic, nor one for a \
                     directory"
                ))
            })
        }
        _ => Err(bad_line("`topic` and `partition` must come together")),
    }
}

/// Returns the partition that a directory is named after.
pub(super) fn name_of_dir(dir: &Path) -> Option<PartitionName> {
    // A path such as `.` has no name until it is resolved.
    let resolved = dir.canonicalize().unwrap_or_default();
    PartitionName::parse(dir.file_name().or(resolved.file_name())?.to_str()?)
}

/// Parses the name of a partition's directory. Rejects a path, which could point outside the
/// output.
pub(super) fn parse_partition(text: &str) -> Result<PartitionName, &'static str> {
    let is_file_name = text.len() <= LONGEST_FILE_NAME
        && !text.contains('\0')
        && Path::new(text).file_name().is_some_and(|name| name == text);
    PartitionName::parse(text)
        .filter(|name| is_file_name && name.state() == PartitionState::Current)
        .ok_or("expected a topic, a hyphen and a number, such as orders-0")
}
