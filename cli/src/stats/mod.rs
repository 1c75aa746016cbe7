//! `stats`: statistics of partitions.

mod json;
mod keys;
mod tally;
mod text;
mod timeline;

use crate::args::{FormatArg, Limits};
use crate::failure::Failure;
use crate::input::{Input, Paths};
use crate::output::Console;
use crate::scan::{Scan, Selection};
use tally::Tally;

const EXAMPLES: &str = "\
Examples:
  kafka-records stats /var/lib/kafka
  kafka-records stats orders-0 --format jsonl";

/// Show counts, codecs, batch sizes, records over time, the heaviest keys and open transactions
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    paths: Paths,

    #[command(flatten)]
    format: FormatArg,

    #[command(flatten)]
    limits: Limits,
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let inputs = args.paths.open(console).list;
    console.start_progress(|| inputs.iter().map(Input::size).sum());
    let mut scan = Scan::new(Selection::all_intact(), args.limits.options()).without_notes();
    let (mut partitions, mut total) = (Vec::new(), Tally::default());
    for (index, input) in inputs.iter().enumerate() {
        let mut tally = Tally::of(input);
        scan.run(std::slice::from_ref(input), console, &mut tally)?;
        tally.finish(input, index, args.limits.options());
        total.merge(&tally);
        partitions.push((input, tally));
    }
    console.stop_progress();
    if partitions.is_empty() {
        return Ok(());
    }
    let print = if args.format.is_json() { json::print } else { text::print };
    Ok(print(console, &partitions, &total)?)
}
