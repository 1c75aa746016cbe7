//! `batches`: one line per batch.

use std::borrow::Cow;
use std::io;
use std::ops::ControlFlow;

use kafka_records::{ControlType, Decompressor, Record, TimestampType};
use serde::{Serialize, Serializer};

use crate::args::{FormatArg, Limits};
use crate::failure::Failure;
use crate::input::{NameFields, Paths};
use crate::output::Column::{Left, Right};
use crate::output::{Column, Console, Size, Table, Time, or_dash};
use crate::scan::{DecodedBatch, Scan, Selection, Visitor};

const EXAMPLES: &str = "\
Examples:
  kafka-records batches orders-0/00000000000000000000.log
  kafka-records batches orders-0 --producer-id 2001 --format jsonl";

const COLUMNS: [Column; 13] = [
    Left("FILE"),
    Right("POSITION"),
    Right("SIZE"),
    Right("FIRST"),
    Right("LAST"),
    Right("RECORDS"),
    Left("MAX TIME"),
    Right("MAGIC"),
    Left("CODEC"),
    Right("LEADER"),
    Left("PRODUCER"),
    Right("SEQUENCE"),
    Left("FLAGS"),
];

/// Print one line for each batch, control batches included
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    paths: Paths,

    #[command(flatten)]
    format: FormatArg,

    #[command(flatten)]
    selection: Selection,

    /// Stop after this many batches in total
    #[arg(long, short = 'n', value_name = "COUNT", help_heading = "Selection")]
    limit: Option<u64>,

    #[command(flatten)]
    limits: Limits,
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let (inputs, options) = (args.paths.open(console), args.limits.options());
    let files: usize = inputs.list.iter().map(|input| input.segments().len().max(1)).sum();
    let needs_files = files > 1 || inputs.needs_names || args.selection.follow;
    let columns = &COLUMNS[usize::from(!needs_files)..];
    let mut printer = Printer {
        table: (!args.format.is_json()).then(|| Table::new(columns)),
        needs_names: inputs.needs_names,
        needs_files,
        remaining: args.limit.unwrap_or(u64::MAX),
        decompressor: options.decompressor(),
    };
    if printer.remaining == 0 {
        return Ok(());
    }
    Scan::new(args.selection, options).print(&inputs, console, &mut printer)
}

struct Printer {
    table: Option<Table>,
    needs_names: bool,
    needs_files: bool,
    remaining: u64,
    decompressor: Decompressor,
}

impl Visitor for Printer {
    fn visit(
        &mut self,
        console: &mut Console,
        batch: &DecodedBatch<'_>,
    ) -> io::Result<ControlFlow<()>> {
        let path = batch.entry.path();
        let mut line = Line::new(batch, &mut self.decompressor);
        if let Some(table) = &mut self.table {
            let file = path.file_name().unwrap_or_default().display();
            let file = match batch.name {
                Some(name) if self.needs_names => format!("{name}/{file}"),
                None if self.needs_names => path.display().to_string(),
                _ => file.to_string(),
            };
            line.add_to(table, console, self.needs_files.then_some(&file))?;
        } else {
            line.name = self.needs_names.then(|| batch.name.into());
            line.file = self.needs_files.then(|| path.to_string_lossy());
            console.json_line(&line)?;
        }
        self.remaining -= 1;
        Ok(if self.remaining == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn print_pending(&mut self, console: &mut Console) -> io::Result<()> {
        self.table.as_mut().map_or(Ok(()), |table| table.print(console))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(flatten)]
    name: Option<NameFields<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    position: u64,
    size: usize,
    magic: u8,
    base_offset: i64,
    last_offset: i64,
    count: i64,
    crc: u32,
    codec: &'static str,
    timestamp_type: &'static str,
    max_timestamp: i64,
    producer_id: i64,
    producer_epoch: i16,
    base_sequence: i32,
    partition_leader_epoch: i32,
    is_transactional: bool,
    is_control: bool,
    delete_horizon_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    control_type: Option<Control>,
    #[serde(skip_serializing_if = "is_single")]
    control_types: Vec<Control>,
}

/// The type of a control record, if there is one and its key is well formed.
#[derive(Clone, Copy)]
struct Control(Option<ControlType>);

impl Serialize for Control {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.map(|known| known.name().unwrap_or("UNKNOWN")).serialize(serializer)
    }
}

fn is_single(types: &[Control]) -> bool {
    types.len() <= 1
}

impl Line<'_> {
    fn new(decoded: &DecodedBatch<'_>, decompressor: &mut Decompressor) -> Self {
        let batch = decoded.entry.batch();
        let (mut base_offset, mut count) =
            (batch.base_offset(), batch.record_count().map(i64::from));
        let mut control_types = Vec::new();
        // The header of a legacy wrapper has no base offset or count, so its records are read. The
        // scan has already checked that they decode.
        if batch.is_control() || base_offset.is_none() {
            let mut seen = 0;
            let mut see = |record: Record<'_>| {
                base_offset.get_or_insert(record.offset());
                control_types.extend(batch.is_control().then(|| Control(record.control_type())));
                seen += 1;
            };
            if !decoded.is_large() {
                batch.records(decompressor).into_iter().flatten().flatten().for_each(see);
            } else if let Ok(mut stream) = batch.stream(decompressor) {
                while let Ok(Some(record)) = stream.next_record() {
                    see(record);
                }
            }
            count.get_or_insert(seen);
        }
        let first_type = control_types.first().copied().unwrap_or(Control(None));
        Self {
            name: None,
            file: None,
            position: batch.position(),
            size: batch.size(),
            magic: batch.magic(),
            base_offset: base_offset.unwrap_or(batch.last_offset()),
            last_offset: batch.last_offset(),
            count: count.unwrap_or(0),
            crc: batch.crc(),
            codec: batch.codec().name().unwrap_or("unknown"),
            timestamp_type: batch.timestamp_type().map_or("NoTimestampType", TimestampType::name),
            max_timestamp: batch.max_timestamp(),
            producer_id: batch.producer_id(),
            producer_epoch: batch.producer_epoch(),
            base_sequence: batch.base_sequence(),
            partition_leader_epoch: batch.partition_leader_epoch(),
            is_transactional: batch.is_transactional(),
            is_control: batch.is_control(),
            delete_horizon_ms: batch.delete_horizon(),
            control_type: batch.is_control().then_some(first_type),
            control_types,
        }
    }

    fn add_to(
        &self,
        table: &mut Table,
        console: &mut Console,
        file: Option<&String>,
    ) -> io::Result<()> {
        let producer = format!("{}/{}", self.producer_id, self.producer_epoch);
        let cells: [&dyn std::fmt::Display; 13] = [
            &or_dash(file),
            &self.position,
            &Size(self.size as u64),
            &self.base_offset,
            &self.last_offset,
            &self.count,
            &Time(self.max_timestamp),
            &self.magic,
            &self.codec,
            &or_dash(Some(self.partition_leader_epoch).filter(|&epoch| epoch != -1)),
            &or_dash(Some(producer).filter(|_| self.producer_id != -1)),
            &or_dash(Some(self.base_sequence).filter(|&sequence| sequence != -1)),
            &or_dash(Some(self.flags()).filter(|flags| !flags.is_empty())),
        ];
        table.row(console, &cells[usize::from(file.is_none())..])
    }

    fn flags(&self) -> String {
        let types = self.control_types.iter().filter_map(|control| control.0);
        let flags = [
            (self.is_transactional && !self.is_control, "transactional"),
            (self.is_control && types.clone().next().is_none(), "control"),
            (self.timestamp_type == TimestampType::LogAppendTime.name(), "append-time"),
            (self.delete_horizon_ms.is_some(), "delete-horizon"),
        ];
        let flags =
            flags.into_iter().filter(|&(is_set, _)| is_set).map(|(_, name)| name.to_owned());
        types.map(|known| known.to_string()).chain(flags).collect::<Vec<_>>().join(",")
    }
}
