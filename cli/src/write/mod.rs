//! `write`: partitions from the JSON Lines that `cat` and kcat print.

mod append;
mod field;
mod line;
mod lines;
mod name;
mod produce;
mod settings;
mod tally;
mod target;

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::ValueHint;
use kafka_records::Codec;
use kafka_records::log::{PartitionMetadata, PartitionName, WriteOptions};

use crate::args::{FormatArg, codec_parser, parse_size, parse_topic_id};
use crate::encoding::Encoding;
use crate::failure::{Failure, Status};
use crate::input::{STDIN, refuse_bucket};
use crate::output::Console;
use append::Appender;
use line::{Line, bad_line};
use lines::Lines;
use name::{name_of, parse_partition};
use produce::ProduceOffsets;
use settings::Settings;
use tally::Tally;
use target::Target;

const EXAMPLES: &str = r#"Examples:
  kafka-records cat orders-0 --format jsonl | kafka-records write copy/orders-0 --compression zstd
  echo '{"key":"k","value":{"id":7},"timestamp":"2026-03-01T14:30:00Z"}' | kafka-records write greetings-0
  kcat -b localhost -C -t orders -e -J | kafka-records write copy
  kafka-records write /var/lib/kafka/orders-0 --append --input missed.jsonl --renumber

A record with no offset gets the next one. If the lines carry a topic and a partition, DIR becomes
a log directory with those partitions. Nothing is overwritten, and a failure leaves no new
partition and no added record.

Exit codes:
  0  All records are written
  1  Nothing is written: a line is invalid, or the partition to append to is damaged
  2  Bad usage, or an I/O error; nothing is written unless a message says so"#;

/// Write a partition directory from JSON Lines, such as `cat` or `kcat -J` prints
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The partition or log directory to write; without --append it must be empty or not yet exist
    #[arg(value_hint = ValueHint::DirPath)]
    dir: PathBuf,

    /// Append to an existing partition or log directory; its broker must be stopped
    #[arg(long)]
    append: bool,

    /// Read this file instead of standard input
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    input: Option<PathBuf>,

    /// The encoding of keys, values and header values in the input
    #[arg(long, value_enum, default_value_t)]
    encoding: Encoding,

    /// The codec of the batches
    #[arg(long, value_name = "CODEC", default_value = "none", value_parser = codec_parser())]
    compression: Codec,

    /// The size of a batch before compression
    #[arg(long, value_name = "SIZE", default_value = "16KiB", value_parser = parse_size)]
    batch_size: usize,

    /// The size at which a new segment starts
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = parse_size)]
    segment_size: usize,

    /// The topic's id, which a Kafka 4 broker needs; `ls --format jsonl` prints it
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = parse_topic_id)]
    topic_id: Option<PartitionMetadata>,

    /// Ignore the offsets in the input, and number each partition's records from 0 (with --append,
    /// from its end)
    #[arg(long)]
    renumber: bool,

    /// The partition for lines that have no topic and partition, such as orders-0
    #[arg(long, value_name = "NAME", value_parser = parse_partition)]
    default_partition: Option<PartitionName>,

    /// The longest input line to accept
    // `cat` prints records of up to 256 MiB, and a control character takes six bytes in JSON.
    #[arg(long, value_name = "SIZE", default_value = "2GiB", value_parser = parse_size)]
    max_line_size: usize,

    #[command(flatten)]
    format: FormatArg,
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let file = args.input.as_deref().filter(|path| path.as_os_str() != STDIN);
    let source = file.unwrap_or(Path::new("standard input"));
    let input: Box<dyn BufRead> = match file {
        Some(path) => {
            let file = File::open(path).map_err(|error| Failure::io(path, &error))?;
            console.start_progress(|| file.metadata().map_or(0, |metadata| metadata.len()));
            Box::new(BufReader::new(file))
        }
        None => Box::new(io::stdin().lock()),
    };
    let options = WriteOptions::new()
        .allow_any_timestamp(true)
        .codec(args.compression)
        .batch_size(args.batch_size)
        .segment_size(args.segment_size as u64);
    let settings = Settings { dir: &args.dir, options, metadata: args.topic_id };
    if args.append {
        refuse_bucket(&args.dir)?;
    }
    let appender = if args.append { Appender::new(settings.clone())? } else { None };
    let mut sink = match appender {
        Some(appender) => Sink::Existing(appender),
        None => Sink::New(Target::new(settings)?),
    };

    let mut lines = Lines::new(input, source, args.max_line_size);
    let (mut produce_offsets, mut tally) = (ProduceOffsets::default(), Tally::default());
    for number in 1_u64.. {
        let locate = |failure: Failure| match failure.status() {
            Status::UsageOrIo => failure,
            status => {
                Failure::new(status, format_args!("{}, line {number}: {failure}", source.display()))
            }
        };
        let Some(text) = lines.next().map_err(locate)? else { break };
        console.advance(text.len() as u64);
        let line = Line::parse(text, args.encoding).map_err(bad_line).map_err(locate)?;
        let Some(mut line) = line else { continue };
        let name = name_of(&line).map_err(locate)?;
        if args.renumber {
            line.offset = None;
        }
        // When appending, a repeat of lines already added would be mistaken for a Produce request.
        let may_be_request = name.is_none() && !args.append;
        let provisional = line.offset.take_if(|it| may_be_request && produce_offsets.fit(*it));
        let name = name.or_else(|| args.default_partition.clone());
        tally.check_topic(name.as_ref());
        let pushed = match &mut sink {
            Sink::New(target) => target.push(name, &line),
            Sink::Existing(appender) => appender.push(name, &line),
        };
        let (partition, offset) = pushed.map_err(locate)?;
        tally.count(partition, offset);
        if provisional.is_some_and(|provisional| provisional != offset) {
            tally.first_renumbered_line.get_or_insert(number);
        }
    }
    let verb = match sink {
        Sink::New(target) => target.finish().map(|()| "wrote"),
        Sink::Existing(appender) => appender.finish(console).map(|()| "added"),
    }?;
    console.stop_progress();
    tally.print_notes(console);
    let printed = match args.format.is_json() {
        true => tally.print_json(&args.dir, console),
        false => tally.print_text(verb, &args.dir, console),
    };
    // Every other error means that nothing was written, so warn against running this again.
    let printed = printed.and_then(|()| console.flush());
    if printed.as_ref().is_err_and(|error| error.kind() != ErrorKind::BrokenPipe) {
        console.note("all records are written; only printing the report failed");
    }
    Ok(printed?)
}

enum Sink<'a> {
    New(Target<'a>),
    Existing(Appender<'a>),
}
