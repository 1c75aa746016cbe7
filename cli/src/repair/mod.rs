//! `repair`: writes an undamaged copy.

mod evidence;
mod recheck;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueHint;
use kafka_records::log::{Fault, Source, Summary, discover};

use crate::args::{FormatArg, Limits};
use crate::failure::{Failure, Status};
use crate::findings::{Findings, describe_totals};
use crate::input::refuse_bucket;
use crate::output::{Console, style};
use evidence::{Evidence, EvidenceArgs};

const EXAMPLES: &str = "\
Examples:
  kafka-records repair /var/lib/kafka/orders-0 --out /var/tmp/repaired/orders-0
  kafka-records repair orders-0 --from /mnt/broker-2/orders-0 --out /var/tmp/repaired/orders-0
  kafka-records repair orders-0 --end-transaction 7@1200=commit --out /var/tmp/repaired/orders-0

The original is never changed. DIR appears only once the copy is complete.

Exit codes:
  0  A broker serves from the copy what it would have served without the damage
  1  There is a copy, but records are lost or another fault remains
  2  There is no copy";

/// Write a repaired copy with every intact batch and new indexes, and list what is lost
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A segment file, a partition directory or a log directory
    #[arg(value_hint = ValueHint::AnyPath)]
    path: PathBuf,

    /// The directory to write the copy to; it must be empty or not yet exist
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out: PathBuf,

    #[command(flatten)]
    format: FormatArg,

    #[command(flatten)]
    evidence: EvidenceArgs,

    #[command(flatten)]
    limits: Limits,
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let no_copy = |failure: Failure| Failure::new(Status::UsageOrIo, failure);
    let source = only_source(&args.path).map_err(no_copy)?;
    let mut evidence = Evidence::gather(args.evidence, &source, args.limits).map_err(no_copy)?;
    console.start_spinner("repairing");
    let mut findings = Findings::new(args.format.is_json());
    // Finish the copy even if the report cannot be printed.
    let mut printed = Ok(());
    let mut lossy = BTreeSet::new();
    let report = |fault: Fault| {
        lossy.extend(fault.lost_offsets().and(fault.path().parent()).map(PathBuf::from));
        if let Err(error) = findings.add(console, &fault, &args.path) {
            printed = Err(error);
        }
    };
    let (out, options) = (&args.out, args.limits.options());
    let summary = match &source {
        Source::LogDir(dir) => dir.repair_with(out, options, |it| evidence.add_to(it), report),
        Source::Partition(partition) => {
            evidence.add_to(partition.repairer(options)).and_then(|it| it.run(out, report))
        }
    };
    let summary = summary.map_err(|error| no_copy(error.into()))?;
    let remaining = recheck::remaining_faults(&source, out, args.limits);
    console.stop_progress();
    let warnings = evidence.into_warnings(&lossy);
    warnings.into_iter().chain(remaining).for_each(|warning| console.report(warning));
    if summary.unrepaired() > 0 {
        console.raise(Status::DataFault);
    }
    let printed = printed.and_then(|()| print_summary(console, &findings, &summary, out));
    end_report(console, printed, out);
    Ok(())
}

/// Flushes the report on a finished copy. A print error is only a note, since exit code 2 would
/// mean that there is no copy.
pub(crate) fn end_report(console: &mut Console, printed: io::Result<()>, out: &Path) {
    if let Err(error) = printed.and_then(|()| console.flush()) {
        console.abandon_output();
        console.note(format_args!(
            "the copy is in {}, but the report is cut short: {error}",
            out.display()
        ));
    }
}

fn only_source(path: &Path) -> Result<Source, Failure> {
    refuse_bucket(path)?;
    let sources = discover(path).into_iter().collect::<Result<Vec<_>, _>>()?;
    let [source] = <[Source; 1]>::try_from(sources).map_err(|sources| {
        let (path, count) = (path.display(), sources.len());
        let reason = format_args!("{path} holds {count} separate logs; repair them one at a time");
        Failure::new(Status::UsageOrIo, reason)
    })?;
    Ok(source)
}

fn print_summary(
    console: &mut Console,
    findings: &Findings,
    summary: &Summary,
    out: &Path,
) -> io::Result<()> {
    findings.print_line(console, style::GOOD, "kept", describe_totals(summary))?;
    findings.print_losses(console)?;
    findings.print_line(console, style::HEADING, "written to", out.display())
}
