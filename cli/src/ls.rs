//! `ls`: lists partitions and segments, reading only the start and end of each file.

use std::io;
use std::ops::ControlFlow;

use kafka_records::NO_TIMESTAMP;
use kafka_records::log::{self, Partition, PartitionState, ReadOptions, Segment};
use serde::Serialize;

use crate::args::{FormatArg, Limits};
use crate::failure::Failure;
use crate::input::{Found, Input, NameFields, Paths};
use crate::output::Column::{Left, Right};
use crate::output::{Console, Size, Table, Time, or_dash};
use crate::scan::{DecodedBatch, Scan, Selection, Visitor};

const EXAMPLES: &str = "\
Examples:
  kafka-records ls /var/lib/kafka
  kafka-records ls /var/lib/kafka/orders-0 --format jsonl";

/// List partitions and segments with their offsets, times and sizes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    paths: Paths,

    #[command(flatten)]
    format: FormatArg,

    /// List each partition's segments too; this is the default for a single partition
    #[arg(long)]
    segments: bool,

    #[command(flatten)]
    limits: Limits,
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let found = args.paths.find_logs();
    let is_note = |found: &&Found| matches!(found, Found::Error(error) if error.kind().is_note());
    let shows_segments = args.segments || found.len() - found.iter().filter(is_note).count() == 1;
    let mut table = Table::new(&[
        Left("PARTITION"),
        Right("SEGMENTS"),
        Right("START"),
        Right("END"),
        Left("FIRST TIME"),
        Left("LAST TIME"),
        Right("SIZE"),
    ]);
    for opened in found.into_iter().flat_map(inputs_in_any_state) {
        let Ok(input) = opened.map_err(|error| console.report(error)) else { continue };
        let name = input.name();
        let line = Line::read(&input, name.as_ref(), args.limits.options(), console)?;
        if args.format.is_json() {
            console.json_line(&line)?;
            continue;
        }
        let title = match line.state {
            Some(state) if state != PartitionState::Current.name() => {
                format!("{} ({state})", input.title())
            }
            _ => input.title(),
        };
        line.extent.add_to(&mut table, console, &title, Some(line.segments.len()))?;
        for segment in line.segments.iter().filter(|_| shows_segments && input.path().is_dir()) {
            let file = std::path::Path::new(&segment.file).file_name().unwrap_or_default();
            segment.extent.add_to(&mut table, console, &format!("  {}", file.display()), None)?;
        }
    }
    Ok(table.print(console)?)
}

/// Returns the inputs to list. Unlike other commands, `ls` includes future, deleted and stray
/// partitions.
fn inputs_in_any_state(found: Found) -> Vec<Result<Input, log::Error>> {
    match found {
        Found::Input(input) => vec![Ok(input)],
        Found::Error(error) => vec![Err(error)],
        Found::LogDir(dir) => {
            let others =
                dir.partitions().iter().filter(|p| p.name().state() != PartitionState::Current);
            others.map(|partition| partition.open().map(Input::Partition)).collect()
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(flatten)]
    name: NameFields<'a>,
    state: Option<&'static str>,
    path: String,
    topic_id: Option<String>,
    #[serde(flatten)]
    extent: Extent,
    segments: Vec<SegmentLine>,
}

#[derive(Serialize)]
struct SegmentLine {
    file: String,
    #[serde(flatten)]
    extent: Extent,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Extent {
    start_offset: Option<i64>,
    end_offset: Option<i64>,
    first_timestamp: Option<i64>,
    last_timestamp: Option<i64>,
    size: u64,
}

impl<'a> Line<'a> {
    fn read(
        input: &Input,
        name: Option<&'a log::PartitionName>,
        options: ReadOptions,
        console: &mut Console,
    ) -> Result<Self, Failure> {
        let mut segments = Vec::new();
        if input.is_stream() {
            let extent = Ends::default().scan(input, None, options, console)?;
            segments.push(SegmentLine { file: input.path().to_string_lossy().into(), extent });
        } else {
            for segment in input.segments() {
                let extent = Extent::of(segment, options, console).unwrap_or_else(|failure| {
                    console.report(failure);
                    Extent { size: segment.size().unwrap_or(0), ..Extent::default() }
                });
                segments
                    .push(SegmentLine { file: segment.path().to_string_lossy().into(), extent });
            }
        }
        let extents = || segments.iter().map(|segment| segment.extent);
        let mut extent = Extent {
            start_offset: extents().next().and_then(|first| first.start_offset),
            end_offset: extents().next_back().and_then(|last| last.end_offset),
            first_timestamp: extents().find_map(|extent| extent.first_timestamp),
            last_timestamp: extents().rev().find_map(|extent| extent.last_timestamp),
            size: extents().map(|extent| extent.size).sum(),
        };
        let mut topic_id = None;
        if let Input::Partition(partition) = input
            && partition.path().is_dir()
        {
            partition.missing_segments().for_each(|fault| console.report(fault));
            let start = partition.log_start_offset().map_err(|error| console.report(error));
            extent.start_offset = start.ok().or(extent.start_offset);
            extent.end_offset =
                extent.end_offset.or(extent.start_offset.filter(|_| segments.is_empty()));
            let metadata = partition.metadata().map_err(|error| console.report(error));
            topic_id = metadata.ok().flatten().map(|metadata| metadata.topic_id().into());
        }
        let (state, path) =
            (name.map(|name| name.state().name()), input.path().to_string_lossy().into());
        Ok(Self { name: name.into(), state, path, topic_id, extent, segments })
    }
}

impl Extent {
    fn of(segment: &Segment, options: ReadOptions, console: &mut Console) -> Result<Self, Failure> {
        let file = Partition::from(segment.clone());
        let end = file.end_offset()?;
        let file = Input::Partition(file);
        let mut extent =
            Ends { wants_one: true, ..Ends::default() }.scan(&file, None, options, console)?;
        if extent.end_offset.is_some() {
            let last =
                Ends::default().scan(&file, Some(end.saturating_sub(1)), options, console)?;
            extent.last_timestamp = last.last_timestamp;
        }
        let start_offset = segment.base_offset().or(extent.start_offset);
        Ok(Self { start_offset, end_offset: Some(end), size: segment.size()?, ..extent })
    }

    fn add_to(
        &self,
        table: &mut Table,
        console: &mut Console,
        title: &str,
        segments: Option<usize>,
    ) -> io::Result<()> {
        table.row(
            console,
            &[
                &title,
                &segments.map_or(String::new(), |count| count.to_string()),
                &or_dash(self.start_offset),
                &or_dash(self.end_offset),
                &or_dash(self.first_timestamp.map(Time)),
                &or_dash(self.last_timestamp.map(Time)),
                &Size(self.size),
            ],
        )
    }
}

/// Records the offsets and times of the first and last batches visited.
#[derive(Default)]
struct Ends {
    extent: Extent,
    wants_one: bool,
}

impl Ends {
    fn scan(
        mut self,
        input: &Input,
        from_offset: Option<i64>,
        options: ReadOptions,
        console: &mut Console,
    ) -> Result<Extent, Failure> {
        let mut selection = Selection::all_intact();
        selection.from_offset = from_offset;
        let mut scan = Scan::new(selection, options).without_notes();
        scan.run(std::slice::from_ref(input), console, &mut self)?;
        Ok(self.extent)
    }
}

impl Visitor for Ends {
    fn visit(
        &mut self,
        _: &mut Console,
        decoded: &DecodedBatch<'_>,
    ) -> io::Result<ControlFlow<()>> {
        let (batch, extent) = (decoded.entry.batch(), &mut self.extent);
        let known = |timestamp| Some(timestamp).filter(|_| timestamp != NO_TIMESTAMP);
        if extent.end_offset.is_none() {
            let first = decoded.find_map(|record| Some((record.offset(), record.timestamp())));
            let (offset, timestamp) = first.unzip();
            extent.start_offset = batch.base_offset().or(offset);
            extent.first_timestamp = known(timestamp.unwrap_or(batch.max_timestamp()));
        }
        extent.end_offset = Some(batch.next_offset());
        extent.last_timestamp = known(batch.max_timestamp());
        extent.size += batch.size() as u64;
        Ok(if self.wants_one { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}
