//! `diff`: where two replicas differ, and which to keep.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Display, Path, PathBuf};

use clap::ValueHint;
use kafka_records::log::{
    self, Comparison, Difference, DifferenceKind, Partition, PartitionDir, PartitionName,
    ReplicaVerdict, Side, Source, discover,
};
use serde::Serialize;

use crate::args::{FormatArg, Limits};
use crate::failure::{Failure, Status};
use crate::findings::Findings;
use crate::input::{NameFields, refuse_bucket};
use crate::output::{Console, Count, first_few, or_dash, style};

const EXAMPLES: &str = "\
Examples:
  kafka-records diff /mnt/broker-1/orders-0 /mnt/broker-2/orders-0
  kafka-records diff /mnt/broker-1 /mnt/broker-2 --format jsonl

Records are compared, so segment and batch boundaries, codecs, log start offsets and
compaction do not count as differences.

Exit codes:
  0  The replicas agree on every offset that both have, though one may lag
  1  The replicas disagree, or are different partitions, or one is damaged
  2  Bad usage, or an I/O error";

/// Compare two replicas of a partition, or two log directories, and say which to keep
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A partition directory, a segment file or a log directory
    #[arg(value_hint = ValueHint::AnyPath)]
    a: PathBuf,

    /// The other replica; with log directories, partitions of the same name are compared
    #[arg(value_hint = ValueHint::AnyPath)]
    b: PathBuf,

    #[command(flatten)]
    format: FormatArg,

    #[command(flatten)]
    limits: Limits,
}

/// The partition or partitions at a path.
enum Operand {
    One(Partition),
    Many(BTreeMap<PartitionName, PartitionDir>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(flatten)]
    name: NameFields<'a>,
    verdict: &'static str,
    first_different_offset: Option<i64>,
    difference: Option<&'static str>,
    keep: Option<Cow<'a, str>>,
    shared_records: u64,
    replicas: Vec<ReplicaFields<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplicaFields<'a> {
    path: Cow<'a, str>,
    topic_id: Option<&'a str>,
    start_offset: i64,
    end_offset: i64,
    last_leader_epoch: Option<i32>,
    unshared_records: u64,
    faults: u64,
}

pub(crate) fn run(args: Args, console: &mut Console) -> Result<(), Failure> {
    let usage = |reason| Failure::new(Status::UsageOrIo, reason);
    let [a, b] = [&args.a, &args.b].map(|path| path.display());
    let (first, second) = match (Operand::at(&args.a)?, Operand::at(&args.b)?) {
        (Operand::One(first), Operand::One(second)) => (first, second),
        (Operand::One(one), Operand::Many(many)) => {
            (one.clone(), find_same_name(&one, &many, &args.b)?)
        }
        (Operand::Many(many), Operand::One(one)) => (find_same_name(&one, &many, &args.a)?, one),
        (Operand::Many(first), Operand::Many(second)) => {
            let pairs: Vec<_> =
                first.iter().filter_map(|(name, dir)| Some([dir, second.get(name)?])).collect();
            if pairs.is_empty() {
                return Err(usage(format!("{a} and {b} have no partition in common")));
            }
            for (path, own, other) in [(a, &first, &second), (b, &second, &first)] {
                let alone: Vec<_> = own.keys().filter(|&name| !other.contains_key(name)).collect();
                if !alone.is_empty() {
                    let (count, names) = (Count(alone.len() as u64, "partition"), first_few(alone));
                    console
                        .note(format_args!("not compared: {count} that only {path} has: {names}"));
                }
            }
            note_if_same(console, [&args.a, &args.b]);
            return compare_all(console, &args, pairs.iter().map(|it| it.map(PartitionDir::open)));
        }
    };
    note_if_same(console, [first.path(), second.path()]);
    for path in [first.path(), second.path()].into_iter().filter(|path| path.is_file()) {
        console.note(format_args!(
            "{}: a single file is treated as the whole log; to learn which replica to keep, give \
             the directories",
            path.display()
        ));
    }
    compare_all(console, &args, [[Ok(first), Ok(second)]].into_iter())
}

/// Prints a note if both paths are the same, as through a link or a typo. That would otherwise look
/// like two replicas that agree.
fn note_if_same(console: &mut Console, paths: [&Path; 2]) {
    if let [Ok(first), Ok(second)] = paths.map(fs::canonicalize)
        && first == second
    {
        console.note(format_args!("{} is compared with itself", first.display()));
    }
}

impl Operand {
    fn at(path: &Path) -> Result<Self, Failure> {
        refuse_bucket(path)?;
        let sources = discover(path).into_iter().collect::<Result<Vec<_>, _>>()?;
        if let [Source::Partition(partition)] = &sources[..] {
            return Ok(Self::One(partition.clone()));
        }
        let mut partitions = BTreeMap::new();
        let ambiguous = || {
            let reason =
                "contains several separate logs; give one partition, or one broker's disks";
            Failure::new(Status::UsageOrIo, format_args!("{} {reason}", path.display()))
        };
        for source in sources {
            let Source::LogDir(dir) = source else { return Err(ambiguous()) };
            for found in dir.current_partitions() {
                if partitions.insert(found.name().clone(), found.clone()).is_some() {
                    return Err(ambiguous());
                }
            }
        }
        Ok(Self::Many(partitions))
    }
}

fn find_same_name(
    partition: &Partition,
    among: &BTreeMap<PartitionName, PartitionDir>,
    path: &Path,
) -> Result<Partition, Failure> {
    let Some(found) = partition.name().and_then(|name| among.get(name)) else {
        let [path, other] = [path, partition.path()].map(Path::display);
        let reason = format_args!("{path} has no partition with the name of {other}");
        return Err(Failure::new(Status::UsageOrIo, reason));
    };
    Ok(found.open()?)
}

fn compare_all(
    console: &mut Console,
    args: &Args,
    pairs: impl Iterator<Item = [Result<Partition, log::Error>; 2]>,
) -> Result<(), Failure> {
    console.start_spinner("comparing");
    // The exit code must cover every partition, so continue even if standard output is closed.
    let mut printed = Ok(());
    for pair in pairs {
        let [Some(first), Some(second)] =
            pair.map(|opened| opened.map_err(|error| console.report(error)).ok())
        else {
            continue;
        };
        let found = first.compare(&second, args.limits.options(), |fault| console.report(&fault));
        if ![ReplicaVerdict::Same, ReplicaVerdict::Lagging].contains(&found.verdict()) {
            console.raise(Status::DataFault);
        }
        if let Some((ours, theirs)) = first.name().zip(second.name())
            && (ours.topic(), ours.partition()) != (theirs.topic(), theirs.partition())
            && found.verdict() != ReplicaVerdict::Unrelated
        {
            console.note(format_args!(
                "{ours} and {theirs} have different names, but are compared as replicas of one \
                 partition"
            ));
        }
        let (name, paths) = (first.name().or(second.name()), [first.path(), second.path()]);
        printed = printed.and_then(|()| match args.format.is_json() {
            true => console.json_line(&line(name, paths, &found)),
            false => print_text(console, paths, &found),
        });
        printed = printed.and_then(|()| console.flush());
    }
    Ok(printed?)
}

fn line<'a>(
    name: Option<&'a PartitionName>,
    paths: [&'a Path; 2],
    found: &'a Comparison,
) -> Line<'a> {
    let replicas = paths.iter().zip(&found.replicas).map(|(path, replica)| ReplicaFields {
        path: path.to_string_lossy(),
        topic_id: replica.topic_id.as_deref(),
        start_offset: replica.start_offset,
        end_offset: replica.end_offset,
        last_leader_epoch: replica.last_leader_epoch,
        unshared_records: replica.unshared_records,
        faults: replica.faults,
    });
    Line {
        name: name.into(),
        verdict: found.verdict().name(),
        first_different_offset: found.first_difference.map(|it| it.offset),
        difference: found.first_difference.map(|it| it.kind.name()),
        keep: found.replica_to_keep().map(|side| paths[side.index()].to_string_lossy()),
        shared_records: found.shared_records,
        replicas: replicas.collect(),
    }
}

fn print_text(console: &mut Console, paths: [&Path; 2], found: &Comparison) -> io::Result<()> {
    let findings = Findings::new(false);
    let mut print = |style, label, text: String| findings.print_line(console, style, label, text);
    let (paths, replicas) = (paths.map(Path::display), &found.replicas);
    let ([a, b], label) = (&paths, found.verdict().name());
    let shared = Count(found.shared_records, "record");
    let ends = replicas.each_ref().map(|it| it.end_offset);
    match (found.verdict(), found.first_difference) {
        (ReplicaVerdict::Unrelated, _) => {
            let text = match replicas.each_ref().map(|it| it.topic_id.as_ref()) {
                [Some(first), Some(second)] if first != second => {
                    format!("{a} has the topic id {first}, and {b} has {second}")
                }
                _ => format!("{a} and {b} are different partitions"),
            };
            return print(style::BAD, label, text);
        }
        (_, Some(difference)) => {
            let (offset, how) = (difference.offset, describe(difference, &paths));
            print(style::BAD, label, format!("{a} and {b} first differ at offset {offset}: {how}"))
        }
        (ReplicaVerdict::Lagging, _) => {
            let behind = usize::from(ends[1] < ends[0]);
            let (path, end) = (&paths[behind], ends[behind]);
            let lag = Count(ends[0].abs_diff(ends[1]), "offset");
            let text = format!("{path} lags by {lag}, from {end} on; they agree on {shared}");
            print(style::NOTE, label, text)
        }
        (ReplicaVerdict::Same, _) => {
            print(style::GOOD, label, format!("{a} and {b} agree on {shared}"))
        }
        _ => {
            let text = format!("{a} and {b} agree on {shared}, but some data could not be read");
            print(style::BAD, label, text)
        }
    }?;
    let advice = match (found.replica_to_keep().map(Side::index), found.first_difference) {
        (Some(index), None) if ends[index] > ends[1 - index] => {
            Some(format!("{}, which is ahead", paths[index]))
        }
        (Some(index), _) => {
            let [own, other] = [index, 1 - index].map(|it| or_dash(replicas[it].last_leader_epoch));
            let mut advice = format!(
                "{}, which has reached leader epoch {own}, and the other only {other}",
                paths[index]
            );
            // Warn that the longer replica is about to lose records.
            if found.first_difference.is_none() {
                advice += &format!(
                    "; as its follower, the other replica loses all records from offset {} on",
                    ends[index]
                );
            }
            Some(advice)
        }
        (None, None) => None,
        (None, _) if replicas.iter().any(|it| it.faults > 0) => {
            Some("cannot tell, since one is damaged or unreadable".into())
        }
        (None, Some(Difference { kind: DifferenceKind::MissingMarker(side), .. })) => Some(
            format!("not {}, whose transaction would hang or end wrongly", paths[side.index()]),
        ),
        (None, _) => Some("cannot tell, since neither has reached a later leader epoch".into()),
    };
    advice.map_or(Ok(()), |advice| print(style::HEADING, "keep", advice))?;
    for (index, replica) in replicas.iter().enumerate().filter(|it| it.1.unshared_records > 0) {
        let (path, records) = (&paths[1 - index], Count(replica.unshared_records, "record"));
        let causes = "as after compaction, a repair or a rewrite";
        print(style::NOTE, "gaps", format!("{path} lacks {records} of the other, {causes}"))?;
    }
    Ok(())
}

fn describe(difference: Difference, paths: &[Display<'_>; 2]) -> String {
    match difference.kind {
        DifferenceKind::LeaderEpoch([first, second]) => {
            format!("its leader epoch is {first} in one and {second} in the other")
        }
        DifferenceKind::Producer => "the producer or its transaction is not the same".into(),
        DifferenceKind::MissingMarker(side) => {
            format!("{} lacks the marker that ends a transaction", paths[side.index()])
        }
        _ => "the records differ, and a broker will not detect that".into(),
    }
}
