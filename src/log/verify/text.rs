//! Checks a text file as strictly as a broker does. This crate's parsers accept more.

use alloc::vec::Vec;
use std::path::Path;

use super::broker_dir::BrokerDir;
use super::report::Report;
use crate::log::error::{Error, unless_missing};
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::split_lines;
use crate::log::forecast::BrokerOutcome::{Halts, ServesCorrectly};
use crate::log::store::Store;
use crate::log::store::side_file::SideFile;

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// A checkpoint with this many fields per entry.
    Checkpoint(usize),
    PartitionMetadata,
}

/// Parses the file, if it exists, and reports anything that this crate or a broker would reject.
pub(super) fn check<'a, T: SideFile>(
    store: &(dyn Store + 'static),
    path: &Path,
    format: Format,
    broker: impl Fn() -> Option<BrokerDir<'a>>,
    report: &mut Report<'_>,
) -> Option<T> {
    let bytes = report.ok(unless_missing(store.read_file(path, T::LIMIT)))??;
    let refused = format.refused_line(&bytes);
    let parsed = T::from_bytes(bytes).map_err(|error| Error::into_fault(error.in_file(path)));
    match (&parsed, refused) {
        (Ok(_), None) => {}
        (Ok(_), Some(line)) => {
            let kind = broker().map_or(FaultKind::UntidyText, |_| FaultKind::RefusedText);
            let message = format_args!(
                "line {line} is blank, or has a byte-order mark or spacing that a broker refuses"
            );
            report.fault(Fault::new(kind, path, message));
        }
        (Err(fault), _) => {
            let forecast = match (refused, format) {
                (None, Format::Checkpoint(_)) => {
                    ServesCorrectly.because("it can start in spite of this file")
                }
                _ => Halts.because("it cannot parse the file"),
            };
            report.fault(fault.clone().with_forecast(broker().map(|_| forecast)));
        }
    }
    parsed.ok()
}

impl Format {
    /// Returns the number of the first line that a broker's parser rejects.
    fn refused_line(self, bytes: &[u8]) -> Option<usize> {
        let text = |line| str::from_utf8(line).map(|it| it.trim_end_matches(['\r', '\n']));
        let lines: Vec<_> = split_lines(bytes).map(|line| text(line).unwrap_or("")).collect();
        let index = match self {
            Self::Checkpoint(fields) => refused_in_checkpoint(&lines, fields),
            Self::PartitionMetadata => refused_in_partition_metadata(&lines),
        };
        index.map(|index| index + 1)
    }
}

/// As in `CheckpointFile`.
fn refused_in_checkpoint(lines: &[&str], fields: usize) -> Option<usize> {
    if lines.first()?.parse() != Ok(0) {
        return Some(0);
    }
    let Ok(count) = lines.get(1)?.parse::<usize>() else { return Some(1) };
    // Java's `split` returns an empty field for leading white space, but not for trailing.
    let is_entry = |line: &str| {
        let words = line.split_ascii_whitespace();
        !line.starts_with(char::is_whitespace)
            && words.clone().count() == fields
            && words.rev().take(2).all(|word| word.parse::<i64>().is_ok())
    };
    let refused = (2..).zip(&lines[2..]).find(|(_, line)| !is_entry(line));
    refused.map(|(index, _)| index).or((lines.len() - 2 != count).then_some(1))
}

/// As in `PartitionMetadataReadBuffer`, which looks at neither the keys nor any later line.
fn refused_in_partition_metadata(lines: &[&str]) -> Option<usize> {
    let has_value = |line: &str| {
        let value = line.split_once(':').map_or("", |(_, value)| value);
        value.starts_with([' ', '\t']) && !value.ends_with(char::is_whitespace)
    };
    (0..2).find(|&index| !lines.get(index).is_some_and(|line| has_value(line)))
}
