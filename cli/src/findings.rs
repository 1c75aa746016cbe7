//! Prints the faults that `verify` and `repair` find, and their summary.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstyle::Style;
use kafka_records::log::{Fault, LostOffsets, Summary};
use serde::Serialize;

use crate::failure::{Failure, with_flag_names};
use crate::output::{Console, Count, Escaped, Size, style};

/// How many ranges of lost offsets the summary lists for one partition.
const RANGES_SHOWN: usize = 8;

/// The faults so far.
pub(crate) struct Findings {
    is_json: bool,
    /// By the partition's directory, or by the file if it was given alone.
    losses: BTreeMap<PathBuf, Loss>,
    pub(crate) damage: u64,
    pub(crate) other_errors: u64,
}

#[derive(Default)]
struct Loss {
    shown: Vec<LostOffsets>,
    others: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    file: Cow<'a, str>,
    position: Option<u64>,
    kind: &'static str,
    is_damage: bool,
    size: Option<u64>,
    first_lost_offset: Option<i64>,
    last_lost_offset: Option<i64>,
    message: String,
    broker_outcome: Option<&'static str>,
    broker_reason: Option<&'static str>,
}

impl Findings {
    pub(crate) fn new(is_json: bool) -> Self {
        Self { is_json, losses: BTreeMap::new(), damage: 0, other_errors: 0 }
    }

    /// Prints a fault on standard output, or a note on standard error. `source` is the file or
    /// directory that was being read.
    pub(crate) fn add(
        &mut self,
        console: &mut Console,
        fault: &Fault,
        source: &Path,
    ) -> io::Result<()> {
        let kind = fault.kind();
        if kind.is_note() {
            console.report(fault);
            return Ok(());
        }
        *if kind.is_damage() { &mut self.damage } else { &mut self.other_errors } += 1;
        let lost = fault.lost_offsets();
        if let Some(lost) = lost.filter(|_| kind.is_damage()) {
            let partition = source.is_dir().then(|| directory_of(fault));
            let loss = self.losses.entry(partition.unwrap_or(source).into()).or_default();
            match loss.shown.len() {
                ..RANGES_SHOWN => loss.shown.push(lost),
                _ => loss.others += 1,
            }
        }
        if self.is_json {
            console.json_line(&Line {
                file: fault.path().to_string_lossy(),
                position: fault.position(),
                kind: kind.name(),
                is_damage: kind.is_damage(),
                size: fault.size(),
                first_lost_offset: lost.map(|lost| lost.first()),
                last_lost_offset: lost.and_then(|lost| lost.last()),
                message: with_flag_names(fault, fault.message()),
                broker_outcome: fault.forecast().map(|it| it.outcome().name()),
                broker_reason: fault.forecast().map(|it| it.reason()),
            })?;
        } else {
            let (kind, text) = (console.paint(style::BAD, kind), Failure::from(fault).to_string());
            writeln!(console, "{kind}: {}", Escaped::message(&text))?;
        }
        console.flush()
    }

    pub(crate) fn has_losses(&self) -> bool {
        !self.losses.is_empty()
    }

    /// Prints a line of the summary. With `--format jsonl` it goes to standard error.
    pub(crate) fn print_line(
        &self,
        console: &mut Console,
        style: Style,
        label: &str,
        text: impl Display,
    ) -> io::Result<()> {
        if self.is_json {
            console.eprint_labelled(style, label, text);
            return Ok(());
        }
        let label = console.paint(style, label);
        writeln!(console, "{label}: {}", Escaped::message(&text.to_string()))
    }

    /// Prints a line for each partition that has lost records.
    pub(crate) fn print_losses(&self, console: &mut Console) -> io::Result<()> {
        for (path, loss) in &self.losses {
            let mut ranges: Vec<_> = loss.shown.iter().map(LostOffsets::to_string).collect();
            if loss.others > 0 {
                ranges.push(format!("and {}", Count(loss.others, "more range")));
            }
            let text = format_args!("{}: {}", path.display(), ranges.join(", "));
            self.print_line(console, style::BAD, "lost", text)?;
        }
        Ok(())
    }
}

/// Returns the fault's path if that is a directory, or else its parent.
pub(crate) fn directory_of(fault: &Fault) -> &Path {
    let parent = fault.path().parent().filter(|_| !fault.path().is_dir());
    parent.unwrap_or(fault.path())
}

/// Describes the intact records, batches, segments and bytes that `summary` counts.
pub(crate) fn describe_totals(summary: &Summary) -> String {
    let (records, batches) =
        (Count(summary.records(), "record"), Count(summary.batches(), "batch"));
    let (segments, size) = (Count(summary.segments(), "segment"), Size(summary.size()));
    format!("{records} in {batches} of {segments}, {size}")
}
