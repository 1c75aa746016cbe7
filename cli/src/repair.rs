//! `repair`: a sound copy.

use std::path::PathBuf;

use clap::ValueHint;
use kafka_records::log::{Fault, Source, discover};

use crate::args::{FormatArg, Limits};
use crate::failure::{Failure, Status};
use crate::findings::{Findings, amounts};
use crate::output::{Console, style};

const EXAMPLES: &str = "\
Example:
  kafka-records repair /var/lib/kafka/orders-0 --out /srv/repaired/orders-0

The original is only read. The copy appears whole or not at all.
The exit code is 0 if it holds every record, and 1 if records are lost.";

/// Write a sound copy with every intact batch and new indexes, and list what is lost
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A segment file, a partition directory or a log directory
    #[arg(value_hint = ValueHint::AnyPath)]
    path: PathBuf,

    /// The directory that becomes the copy; it must be empty or not yet exist
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out: PathBuf,

    #[command(flatten)]
    format: FormatArg,

    #[command(flatten)]
    limits: Limits,
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let sources = discover(&args.path).into_iter().collect::<Result<Vec<_>, _>>()?;
    let [source] = &sources[..] else {
        let (path, count) = (args.path.display(), sources.len());
        let reason = format_args!("{path} holds {count} separate logs; repair them one at a time");
        return Err(Failure::new(Status::Trouble, reason));
    };
    console.start_spinner("repairing");
    let mut findings = Findings::new(args.format.is_json());
    // The copy matters more than the list, so it is finished even if the list cannot be printed.
    let mut printed = Ok(());
    let report = |fault: Fault| {
        if let Err(error) = findings.add(console, &fault, &args.path) {
            printed = Err(error);
        }
    };
    let summary = match source {
        Source::LogDir(dir) => dir.repair(&args.out, args.limits.options(), report),
        Source::Partition(partition) => partition.repair(&args.out, args.limits.options(), report),
    }?;
    console.stop_progress();
    if findings.has_losses() {
        console.raise(Status::Unreadable);
    }
    printed?;
    findings.say(console, style::GOOD, "kept", amounts(&summary))?;
    findings.say_losses(console)?;
    Ok(findings.say(console, style::HEADING, "written to", args.out.display())?)
}
