//! `rewrite`: writes a copy of a partition with only the requested changes.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::ValueHint;
use kafka_records::Codec;
use kafka_records::log::{
    self, FaultKind, Partition, RewriteEvent, RewriteSummary, Rewriter, Source,
};
use serde::Serialize;

use crate::args::{FormatArg, Limits, codec_parser, parse_size};
use crate::encoding::Encoding;
use crate::failure::{Failure, Status};
use crate::findings::{Findings, describe_totals};
use crate::input::refuse_bucket;
use crate::output::{Console, Count, Escaped, style};
use crate::repair::end_report;

/// How many ranges of dropped offsets the text report lists.
const RANGES_SHOWN: usize = 8;

const EXAMPLES: &str = "\
Examples:
  kafka-records rewrite orders-0 --drop-key customer-17 --out /var/tmp/new/orders-0
  kafka-records rewrite orders-0 --drop-offset 1200,1340-1349 --out /var/tmp/new/orders-0
  kafka-records rewrite orders-0 --to-offset 5000 --compression zstd --out /var/tmp/new/orders-0

The original is never changed. DIR appears only once the copy is complete.
Other replicas are not affected: rewrite each of them too.

Exit codes:
  0  There is a copy; a note names each key and offset that matched nothing
  1  There is no copy, since the original is damaged or a batch exceeds a size limit
  2  There is no copy: bad usage, an I/O error, or the path is the metadata log";

/// Write a copy of a partition with records dropped, the tail cut, or another codec
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A partition directory or a segment file
    #[arg(value_hint = ValueHint::AnyPath)]
    path: PathBuf,

    /// The directory to write the copy to; it must be empty or not yet exist
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out: PathBuf,

    #[command(flatten)]
    format: FormatArg,

    #[command(flatten)]
    changes: Changes,

    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Changes")]
struct Changes {
    /// Drop every record with exactly this key; may be repeated
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    drop_key: Vec<OsString>,

    /// The encoding of --drop-key: auto (plain text), base64 or hex
    #[arg(long, value_enum, value_name = "ENCODING", default_value_t, requires = "drop_key")]
    #[arg(hide_possible_values = true)]
    key_encoding: Encoding,

    /// Drop the records at these offsets, such as 7,20-29 (inclusive); may be repeated
    #[arg(long, value_name = "OFFSETS", value_delimiter = ',', value_parser = parse_offsets)]
    drop_offset: Vec<RangeInclusive<i64>>,

    /// Drop the records after this offset, but keep the markers of transactions that are open there
    #[arg(long, value_name = "OFFSET", value_parser = clap::value_parser!(i64).range(0..))]
    to_offset: Option<i64>,

    /// Recompress the batches with this codec
    #[arg(long, value_name = "CODEC", value_parser = codec_parser())]
    compression: Option<Codec>,

    /// The topic's max.message.bytes; a batch keeps its old codec if the new one would exceed this
    /// size
    #[arg(long, value_name = "SIZE", value_parser = parse_size, requires = "compression")]
    #[arg(default_value_t = Rewriter::DEFAULT_MAX_MESSAGE_SIZE)]
    max_message_size: usize,
}

fn parse_offsets(text: &str) -> Result<RangeInclusive<i64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match [first, last].map(|it| it.trim().parse()) {
        [Ok(first), Ok(last)] if first <= last => Ok(first..=last),
        [Ok(_), Ok(_)] => Err("the range ends before it starts"),
        _ => Err("expected an offset, or a range such as 20-29"),
    }
}

impl Changes {
    fn apply_to(&self, mut rewriter: Rewriter) -> Result<Rewriter, Failure> {
        for key in &self.drop_key {
            let key = self.key_encoding.decode(key.clone().into_encoded_bytes());
            let bad = |why| Failure::new(Status::UsageOrIo, format_args!("--drop-key is {why}"));
            rewriter = rewriter.drop_key(key.map_err(bad)?);
        }
        rewriter = self.drop_offset.iter().cloned().fold(rewriter, Rewriter::drop_offsets);
        rewriter = self.to_offset.into_iter().fold(rewriter, Rewriter::cut_after);
        rewriter = self.compression.into_iter().fold(rewriter, Rewriter::codec);
        Ok(rewriter.max_message_size(self.max_message_size))
    }

    /// Returns the keys that matched nothing, as they were typed.
    fn unmatched_keys(&self, rewritten: &RewriteSummary) -> Vec<&OsString> {
        let is_unmatched = |typed: &&OsString| {
            let key = self.key_encoding.decode(typed.as_encoded_bytes().into());
            key.is_ok_and(|key| rewritten.unmatched_keys.binary_search(&key).is_ok())
        };
        self.drop_key.iter().filter(is_unmatched).collect()
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Line<'a> {
    Dropped {
        offset: i64,
    },
    Total {
        path: Cow<'a, str>,
        end_offset: i64,
        records: u64,
        batches: u64,
        size: u64,
        dropped_records: u64,
        cut_records: u64,
        markers_after_cut: u64,
        changed_batches: u64,
        emptied_batches: u64,
        oversized_batches: u64,
        upgraded_batches: u64,
        unmatched_keys: Vec<Cow<'a, str>>,
        unmatched_offsets: Vec<String>,
    },
}

/// The first few ranges of dropped offsets.
#[derive(Default)]
struct DroppedRanges {
    ranges: Vec<RangeInclusive<i64>>,
    others: u64,
}

impl DroppedRanges {
    fn add(&mut self, offset: i64) {
        let has_room = self.ranges.len() < RANGES_SHOWN;
        match self.ranges.last_mut() {
            Some(last) if offset.checked_sub(1) == Some(*last.end()) => {
                *last = *last.start()..=offset;
            }
            _ if has_room => self.ranges.push(offset..=offset),
            _ => self.others += 1,
        }
    }
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let partition = only_partition(&args.path)?;
    let rewriter = args.changes.apply_to(partition.rewriter(args.limits.options()))?;
    console.start_progress(|| partition.segments().iter().filter_map(|it| it.size().ok()).sum());
    // Finish the copy even if the report cannot be printed.
    let (mut dropped, mut printed) = (DroppedRanges::default(), Ok(()));
    let rewritten = rewriter.run(&args.out, |event| match event {
        RewriteEvent::Progress { bytes, .. } => console.advance(bytes),
        RewriteEvent::Dropped { offset, .. } if !args.format.is_json() => dropped.add(offset),
        RewriteEvent::Dropped { offset, .. } if printed.is_ok() => {
            printed = console.json_line(&Line::Dropped { offset });
        }
        RewriteEvent::Note(fault) => console.report(&fault),
        _ => {}
    });
    console.stop_progress();
    let rewritten = rewritten.map_err(no_copy)?;
    print_notes(console, &args.changes, &rewritten);
    let printed = printed.and_then(|()| match args.format.is_json() {
        true => print_total(console, &args, &rewritten),
        false => print_summary(console, &args.out, &dropped, &rewritten),
    });
    end_report(console, printed, &args.out);
    Ok(())
}

fn only_partition(path: &Path) -> Result<Partition, Failure> {
    refuse_bucket(path)?;
    let sources = log::discover(path).into_iter().collect::<Result<Vec<_>, _>>()?;
    let Ok([Source::Partition(partition)]) = <[Source; 1]>::try_from(sources) else {
        let reason =
            format!("{} is not one partition; give a partition's directory", path.display());
        return Err(Failure::new(Status::UsageOrIo, reason));
    };
    Ok(partition)
}

fn no_copy(error: log::Error) -> Failure {
    let (kind, failure) = (error.kind(), Failure::from(error));
    match kind {
        FaultKind::Refused => Failure::new(Status::UsageOrIo, failure),
        _ if kind.is_damage() => {
            let advice = "no copy is made of a damaged partition; run `verify` and fix it first";
            Failure::new(Status::DataFault, format_args!("{failure}; {advice}"))
        }
        _ => failure,
    }
}

fn print_notes(console: &mut Console, changes: &Changes, rewritten: &RewriteSummary) {
    let scope = if rewritten.cut_records > 0 { " before the cut" } else { "" };
    for key in changes.unmatched_keys(rewritten) {
        let key = Escaped::new(key.as_encoded_bytes());
        console.note(format_args!("--drop-key {key} matches no record{scope}"));
    }
    for offsets in rewritten.unmatched_offsets.iter().map(as_typed) {
        console.note(format_args!("--drop-offset {offsets} matches no data record{scope}"));
    }
    if let Some(last) = changes.to_offset.filter(|&last| last >= rewritten.end_offset) {
        let end = rewritten.end_offset;
        console
            .note(format_args!("--to-offset {last} cuts nothing, since the next offset is {end}"));
    }
    if rewritten.oversized_batches > 0 {
        let (count, limit) =
            (Count(rewritten.oversized_batches, "batch"), changes.max_message_size);
        console.note(format_args!(
            "{count} kept the old codec, to stay within --max-message-size {limit}"
        ));
    }
    if rewritten.upgraded_batches > 0 {
        let count = Count(rewritten.upgraded_batches, "batch");
        console.note(format_args!("{count} of magic 0 or 1 became magic 2, which zstd needs"));
    }
    if rewritten.changed_batches + rewritten.cut_records == 0 {
        console.note("the copy has the same records as the original, byte for byte");
    }
}

fn as_typed(offsets: &RangeInclusive<i64>) -> String {
    let (first, last) = (offsets.start(), offsets.end());
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

fn print_total(console: &mut Console, args: &Args, rewritten: &RewriteSummary) -> io::Result<()> {
    let keys = args.changes.unmatched_keys(rewritten);
    console.json_line(&Line::Total {
        path: args.out.to_string_lossy(),
        end_offset: rewritten.end_offset,
        records: rewritten.kept.records(),
        batches: rewritten.kept.batches(),
        size: rewritten.kept.size(),
        dropped_records: rewritten.dropped_records,
        cut_records: rewritten.cut_records,
        markers_after_cut: rewritten.markers_after_cut,
        changed_batches: rewritten.changed_batches,
        emptied_batches: rewritten.emptied_batches,
        oversized_batches: rewritten.oversized_batches,
        upgraded_batches: rewritten.upgraded_batches,
        unmatched_keys: keys.iter().map(|key| key.to_string_lossy()).collect(),
        unmatched_offsets: rewritten.unmatched_offsets.iter().map(as_typed).collect(),
    })
}

fn print_summary(
    console: &mut Console,
    out: &Path,
    dropped: &DroppedRanges,
    rewritten: &RewriteSummary,
) -> io::Result<()> {
    let findings = Findings::new(false);
    let mut print = |style, label, text: String| findings.print_line(console, style, label, text);
    if rewritten.dropped_records > 0 {
        let mut ranges: Vec<_> = dropped.ranges.iter().map(as_typed).collect();
        ranges.extend((dropped.others > 0).then(|| format!("and {} more", dropped.others)));
        let records = Count(rewritten.dropped_records, "record");
        print(style::NOTE, "dropped", format!("{records}, at {}", ranges.join(", ")))?;
    }
    if rewritten.cut_records > 0 {
        print(style::NOTE, "cut", Count(rewritten.cut_records, "record").to_string())?;
    }
    if rewritten.markers_after_cut > 0 {
        let markers = Count(rewritten.markers_after_cut, "marker");
        print(
            style::NOTE,
            "after the cut",
            format!("{markers} kept, to end the transactions open at the cut"),
        )?;
    }
    if rewritten.changed_batches > 0 {
        let (changed, emptied) =
            (Count(rewritten.changed_batches, "batch"), rewritten.emptied_batches);
        let emptied = if emptied > 0 { format!(", {emptied} kept empty") } else { String::new() };
        print(style::NOTE, "changed", format!("{changed}{emptied}"))?;
    }
    let (kept, end) = (describe_totals(&rewritten.kept), rewritten.end_offset);
    print(style::GOOD, "kept", format!("{kept}; the next offset is {end}"))?;
    print(style::HEADING, "written to", out.display().to_string())
}
