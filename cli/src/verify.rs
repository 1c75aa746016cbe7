//! `verify`: reports every fault, and how to fix it.

use std::io;
use std::path::Path;

use kafka_records::log::{Fault, LogDir, ReadOptions, Reader, Segment, Summary};
use kafka_records_metadata::node::Node;

use crate::advice::Advisor;
use crate::args::{FormatArg, Limits};
use crate::failure::Failure;
use crate::findings::{Findings, describe_totals};
use crate::input::{Found, Input, Paths, STDIN};
use crate::output::{Console, Count, style};
use crate::parallel::{self, Emit, Pool};

/// How many jobs may finish ahead of the one whose results are being printed.
const JOBS_AHEAD: usize = 1024;
/// How many results such a job may queue before it blocks.
const MAX_QUEUED_RESULTS: usize = 32;
/// How many bytes of a segment a thread takes at a time.
const PART_SIZE: usize = 4 << 20;

const EXAMPLES: &str = "\
Examples:
  kafka-records verify /var/lib/kafka
  kafka-records verify /mnt/disk1/kafka /mnt/disk2/kafka
  kafka-records verify orders-0 --format jsonl

Give all the log directories of a node at once to check them against each other.
Given the directories of several brokers, it prints a note on replicas that have diverged.
The report ends with what a broker will do about each fault, and the commands that fix it.

Exit codes:
  0  No fault was found; the summary says `sound`
  1  There is a fault, or a batch exceeds a size limit
  2  Bad usage, or an I/O error";

/// Check every batch, index, snapshot and checkpoint, and report every fault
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

enum Job<'a> {
    Segment(&'a Segment, &'a Input),
    /// Everything in an item other than its segments: side files, standard input, or an error.
    SideFiles(&'a Found),
    Node(&'a Node),
    /// Compares the replicas in all the log directories with each other.
    Replicas(&'a [LogDir]),
}

enum Event<'a> {
    /// A fault, with the partition or log directory that was being checked.
    Fault(Fault, Subject<'a>),
    Done(Summary),
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Partition(&'a Path),
    Disk(&'a Path),
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let (found, options) = (args.paths.find(), args.limits.options());
    let disks: Vec<_> = found.iter().filter_map(log_dir).collect();
    let nodes = Node::from_log_dirs(disks.iter().cloned(), args.limits.replay_options());
    // A replay cannot be split, so it starts first and runs beside the segments.
    let mut jobs: Vec<_> =
        nodes.iter().map(Job::Node).chain(found.iter().flat_map(Job::split)).collect();
    jobs.extend((disks.len() > 1).then_some(Job::Replicas(&disks)));
    let sizes: Vec<_> = jobs.iter().map(|job| job.size().unwrap_or(0)).collect();
    console.start_progress(|| sizes.iter().sum());
    let (shares, threads) = allocate_threads(parallel::threads(), &sizes);
    let threads = threads + usize::from(!nodes.is_empty() && shares.iter().any(|&it| it > 1));

    let mut findings = Findings::new(args.format.is_json());
    let (mut total, mut advisor) = (Summary::default(), Advisor::default());
    let take = |event| match event {
        Event::Fault(fault, subject) => {
            console.raise(fault.kind().into());
            let place = subject.place_of(&fault);
            advisor.add(place, &fault);
            findings.add(console, &fault, place)
        }
        Event::Done(summary) => {
            console.advance(summary.size());
            total += summary;
            Ok(())
        }
    };
    Pool { threads, jobs_ahead: JOBS_AHEAD, max_queued_results: MAX_QUEUED_RESULTS }.in_order(
        jobs.iter().zip(shares),
        |(job, share), emit| job.run(options, share, emit),
        |mut events| events.try_for_each(take),
    )??;
    console.stop_progress();
    print_summary(console, &findings, &total)?;
    advisor.advise(nodes, args.limits.replay_options(), |style, label, text| {
        findings.print_line(console, style, label, text)
    })?;
    Ok(())
}

/// Returns the threads for each job, in proportion to its bytes, and how many jobs may run at once.
fn allocate_threads(threads: usize, sizes: &[u64]) -> (Vec<usize>, usize) {
    let total = sizes.iter().sum::<u64>().max(1) as f64;
    let share = |&size: &u64| ((size as f64 / total * threads as f64).round() as usize).max(1);
    let shares: Vec<_> = sizes.iter().map(share).collect();
    let extra_threads: usize = shares.iter().map(|share| share - 1).sum();
    (shares, threads.saturating_sub(extra_threads).max(1))
}

fn verify_segment(
    segment: &Segment,
    options: ReadOptions,
    threads: usize,
    report: impl Fn(Fault),
) -> Summary {
    let size = parallel::part_size(PART_SIZE);
    if threads > 1 && segment.size().is_ok_and(|whole| whole > size) {
        let verified = Pool { threads, jobs_ahead: 2 * threads, max_queued_results: 1 }.in_order(
            segment.parts(size, options),
            |part, emit| _ = emit(part.verify()),
            |parts| segment.verify_with_parts(parts, options, &report),
        );
        if let Ok(summary) = verified {
            return summary;
        }
    }
    segment.verify(options, report)
}

fn log_dir(found: &Found) -> Option<LogDir> {
    match found {
        Found::LogDir(dir) => Some(dir.clone()),
        Found::Input(_) | Found::Error(_) => None,
    }
}

impl<'a> Job<'a> {
    fn split(found: &'a Found) -> impl Iterator<Item = Self> {
        let input = match found {
            Found::Input(input) => Some(input),
            Found::LogDir(_) | Found::Error(_) => None,
        };
        let segments =
            |input: &'a Input| input.segments().iter().map(|it| Self::Segment(it, input));
        input.into_iter().flat_map(segments).chain([Self::SideFiles(found)])
    }

    fn size(&self) -> Option<u64> {
        match self {
            Self::Segment(segment, _) => segment.size().ok(),
            Self::SideFiles(_) | Self::Node(_) | Self::Replicas(_) => None,
        }
    }

    fn run(&self, options: ReadOptions, threads: usize, emit: Emit<'_, Event<'a>>) {
        let report_for = |subject| move |fault| _ = emit(Event::Fault(fault, subject));
        let summary = match *self {
            Self::Segment(segment, input) => verify_segment(
                segment,
                options,
                threads,
                report_for(Subject::Partition(input.path())),
            ),
            Self::SideFiles(Found::Input(Input::Partition(partition))) => partition
                .verify_side_files(options, report_for(Subject::Partition(partition.path()))),
            Self::SideFiles(Found::Input(Input::Stdin)) => {
                let mut reader = Reader::from_stream(io::stdin().lock(), options).named(STDIN);
                reader.verify(report_for(Subject::Partition(Path::new(STDIN))))
            }
            Self::SideFiles(Found::LogDir(dir)) => {
                dir.verify_side_files(options, report_for(Subject::Disk(dir.path())))
            }
            Self::SideFiles(Found::Error(error)) => {
                return report_for(Subject::Partition(error.path()))(error.fault().clone());
            }
            Self::Replicas(disks) => {
                return LogDir::verify_replicas(
                    disks,
                    options,
                    report_for(Subject::Disk(Path::new(""))),
                );
            }
            Self::Node(node) => {
                return node.verify(|fault| {
                    let disks = node.log_dirs().map(LogDir::path);
                    let disk = disks.filter(|disk| fault.path().starts_with(disk)).max();
                    report_for(Subject::Disk(disk.unwrap_or(Path::new(""))))(fault);
                });
            }
        };
        emit(Event::Done(summary));
    }
}

impl<'a> Subject<'a> {
    /// Returns the partition that a fault is in, or else its entry in the log directory.
    fn place_of(self, fault: &'a Fault) -> &'a Path {
        match self {
            Self::Partition(path) => path,
            Self::Disk(disk) => {
                let is_on_disk = |path: &&Path| path.parent() == Some(disk);
                fault.path().ancestors().find(is_on_disk).unwrap_or(fault.path())
            }
        }
    }
}

fn print_summary(console: &mut Console, findings: &Findings, total: &Summary) -> io::Result<()> {
    let totals = describe_totals(total);
    if findings.damage + findings.other_errors == 0 {
        return findings.print_line(console, style::GOOD, "sound", totals);
    }
    if total.segments() > 0 {
        findings.print_line(console, style::GOOD, "intact", totals)?;
    }
    if findings.other_errors > 0 {
        let text =
            format!("{} kept data from being checked", Count(findings.other_errors, "error"));
        findings.print_line(console, style::NOTE, "unknown", text)?;
    }
    if findings.damage > 0 {
        let suffix = if findings.has_losses() { "" } else { ", but no record is known to be lost" };
        let text = format_args!("{}{suffix}", Count(findings.damage, "fault"));
        findings.print_line(console, style::BAD, "damaged", text)?;
        findings.print_losses(console)?;
    }
    Ok(())
}
