//! `cat`: prints, finds or counts data records.

mod decode;
mod filter;
mod json;
mod latest;
mod pattern;
mod printable;
mod printer;
mod tail;
mod template;
mod text;

use kafka_records_metadata::InternalTopic;

use crate::args::{FormatArg, Limits};
use crate::encoding::Encoding;
use crate::failure::{Failure, Status};
use crate::input::Paths;
use crate::output::Console;
use crate::scan::{Scan, Selection, Topics};
use filter::{Filter, FilterArgs};
use latest::Latest;
use printer::{Layout, Printer, Style};
use tail::Tail;
use template::Template;

const AFTER_HELP: &str = r"Selection flags apply in this order, whatever their order on the command line:
  1. --topic, --isolation, and the bounds on offsets and times
  2. --latest
  3. --producer-id, --key, --header and --grep, all of which must match
  4. --tail, in each partition
  5. --limit, in total

Examples:
  kafka-records cat orders-0 --from-offset 500 --limit 10
  kafka-records cat orders-0 --key order-17 --from-time 2026-03-01T12:00Z --to-time 2026-03-01T18:00Z
  kafka-records cat /var/lib/kafka --topic orders --grep '(?i)refund' --header region=eu --count
  kafka-records cat orders-0 --tail 10 --follow
  kafka-records cat inventory-0 --latest --isolation read-committed --template '%k\t%s\n'
  kafka-records cat __consumer_offsets-7 --decode
  kafka-records cat /var/lib/kafka --format jsonl --isolation read-committed";

/// Print, find or count data records
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    paths: Paths,

    #[command(flatten)]
    format: FormatArg,

    /// How to print keys, values and header values
    #[arg(long, value_enum, default_value_t)]
    encoding: Encoding,

    /// Decode the records of Kafka's internal topics; TOPIC is needed only if the directory has
    /// another name
    #[arg(long, value_name = "TOPIC", require_equals = true, value_parser = decode::parse_topic)]
    decode: Option<Option<InternalTopic>>,

    /// Print each record as kcat's -f does: %t topic, %p partition, %o offset, %T time, %k key, %s value, %h headers
    ///
    /// %K and %S are the stored lengths of the key and the value, or -1 for null; %R is %S as four
    /// big-endian bytes. The escapes are \n, \r, \t and \xHH, and no newline is added. Keys and
    /// values are written unchanged to a file or a pipe; on a terminal, control characters are
    /// escaped.
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = Template::parse)]
    template: Option<Template>,

    /// Print only the total number of selected records
    #[arg(long, conflicts_with_all = ["template", "follow"])]
    count: bool,

    #[command(flatten)]
    topics: Topics,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    filter: FilterArgs,

    /// Only the last record of each key in each partition, leaving out deleted keys
    ///
    /// Each key takes its length plus up to 150 bytes of memory. If the input is a pipe, or a file
    /// that is not named like a segment, its record is kept in memory too. Records with no key are
    /// left out. A damaged partition prints nothing without --skip-damaged.
    #[arg(long, conflicts_with = "follow", help_heading = "Selection")]
    latest: bool,

    /// Only the last COUNT records of each partition, found by reading from its end
    #[arg(long, value_name = "COUNT", help_heading = "Selection")]
    tail: Option<usize>,

    /// Stop after this many records in total
    #[arg(long, short = 'n', value_name = "COUNT", help_heading = "Selection")]
    limit: Option<u64>,

    #[command(flatten)]
    limits: Limits,
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let layout = match (args.template, args.format.is_json()) {
        (Some(_), true) => {
            let reason = "--template and --format jsonl both set the output format; give only one";
            return Err(Failure::new(Status::UsageOrIo, reason));
        }
        (Some(template), false) => Layout::Template(template),
        (None, is_json) if args.count => Layout::Count { is_json },
        (None, true) => Layout::Json,
        (None, false) => Layout::Text,
    };
    let (filter, selection, options) =
        (Filter::new(args.filter)?, args.selection, args.limits.options());
    let mut inputs = args.paths.open_topics(args.topics.names(), console);
    args.topics.narrow(&mut inputs, selection.follow, console);
    if inputs.list.is_empty() && !selection.follow && !console.is_clean() {
        // No input could be opened, and a count of 0 would look like a real result.
        return Ok(());
    }
    let (encoding, decode, needs_names) = (args.encoding, args.decode, inputs.needs_names);
    let style = Style { layout, encoding, decode, needs_names };
    let mut printer = Printer::new(style, filter, args.limit);
    let mut scan = Scan::new(selection, options).following_only(args.topics);

    match args.tail.map(|count| Tail { count, selection, options }) {
        _ if printer.is_full() => {}
        Some(tail) if selection.follow => {
            let starts = tail.starts(&inputs, &printer.filter, console)?;
            scan.starting_at(starts).print(&inputs, console, &mut printer)?;
        }
        Some(Tail { count: 0, .. }) => {}
        _ if args.latest => {
            latest::note_repeats(&inputs.list, console);
            let latest = Latest { tail: args.tail.unwrap_or(usize::MAX), selection, options };
            printer.for_each_input(&inputs.list, |input, printer| {
                latest.print(input, console, printer)
            })?;
        }
        Some(tail) => {
            printer.for_each_input(&inputs.list, |input, printer| {
                tail.print(input, console, printer)
            })?;
        }
        None => scan.print(&inputs, console, &mut printer)?,
    }
    console.stop_progress();
    Ok(printer.finish(console)?)
}
