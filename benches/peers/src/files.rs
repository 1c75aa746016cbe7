//! The comparisons of command-line tools, on segments in the page cache.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kafka_records::{BatchMut, Codec};
use tempfile::TempDir;

use crate::common::input::Input;
use crate::common::with_kafka_records as ours;
use crate::common::workload::Workload;
use crate::comparison::{Comparison, expect_number};
use crate::figure::{JAVA, OURS};
use crate::job::{self, Job};
use crate::options::{Options, Output};
use crate::tools;

pub(crate) const SIZES: [&str; 4] = ["events", "unicode-events", "mixed-1g", "mixed-10g"];

/// The replacements that turn `events` into `unicode-events`, where every value has non-ASCII text.
const TRANSLATIONS: [(&str, &str); 10] = [
    ("view", "просмотр"),
    ("click", "クリック"),
    ("add_to_cart", "ajouté"),
    ("checkout", "结账"),
    ("search", "búsqueda"),
    ("parcel", "Päckchen"),
    ("reception", "l’accueil"),
    ("delivery", "配達"),
    ("gift", "🎁"),
    ("fragile", "£5 — 6 €"),
];

/// A variant's name, its pattern for `cat --grep`, and an equivalent test without a regex.
type Search = (&'static str, &'static str, fn(&[u8]) -> bool);

const SEARCHES: [Search; 3] = [
    ("grep-rare", "cafe", |field| field.windows(4).any(|it| it == b"cafe")),
    ("grep-common", "ck", |field| field.windows(2).any(|it| it == b"ck")),
    ("grep-no-literal", "[0-9]{16}", |field| {
        field.split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= 16)
    }),
];

pub(crate) fn verifying(size: &str, options: &Options) -> Result<Comparison> {
    let log = Rc::new(Log::write(size, options)?);
    let mut comparison = Comparison::new(log.records, expect_number(log.records as i64));
    add_our_command(&mut comparison, &log, &["verify"], [None, Some("all-cores")], |line| {
        let (records, _) = line.strip_prefix("sound: ")?.split_once(" records")?;
        records.replace(',', "").parse().ok()
    });
    if log.segments.len() == 1 {
        let variants = [Some("stats"), Some("stats-all-cores")];
        add_our_command(&mut comparison, &log, &["stats", "--format", "jsonl"], variants, |line| {
            let (_, rest) = line.strip_prefix(r#"{"type":"total""#)?.split_once(r#""records":"#)?;
            rest.split(',').next()?.parse().ok()
        });
        SEARCHES.into_iter().for_each(|search| add_search(&mut comparison, &log, search));
    }
    if let [segment] = &log.segments[..] {
        let segment = segment.clone();
        comparison.add_process(JAVA, move || tools::java_worker("verify", &segment, ""));
    }
    let bytes = log.bytes as i64;
    let floor = job::counting(move || log.read().expect("readable segments"));
    comparison.add("floor-read", floor).check(expect_number(bytes));
    Ok(comparison)
}

pub(crate) fn printing(size: &str, options: &Options) -> Result<Comparison> {
    let log = Rc::new(Log::write(size, options)?);
    let mut comparison = Comparison::new(log.records, expect_number(log.records as i64));
    add_our_command(
        &mut comparison,
        &log,
        &["cat", "--format", "jsonl"],
        [None, Some("all-cores")],
        |_| Some(1),
    );
    // Kafka's tool is slow, so it runs on only two of the logs.
    if ["events", "mixed-1g"].contains(&size) {
        comparison.add_process(JAVA, move || {
            let mut command = tools::java()?;
            command.args(["org.apache.kafka.tools.DumpLogSegments", "--print-data-log", "--files"]);
            command.arg(&log.segments[0]);
            let records_in = |line: &str| line.starts_with("| offset: ").then_some(1);
            Ok(Box::new(Program { command, records_in, _log: log }))
        });
    }
    Ok(comparison)
}

/// Adds a command twice: on one core as `variants[0]`, and on all cores as `variants[1]`. The
/// second is added only for a log of one segment.
fn add_our_command(
    comparison: &mut Comparison,
    log: &Rc<Log>,
    arguments: &'static [&str],
    variants: [Option<&'static str>; 2],
    records_in: Count,
) {
    let programs: [fn() -> Result<Command>; 2] = [tools::cli, cli_on_all_cores];
    let count = if log.segments.len() == 1 { 2 } else { 1 };
    for (program, variant) in programs.into_iter().zip(variants).take(count) {
        let log = Rc::clone(log);
        let contender = comparison.add_process(OURS, move || {
            let mut command = program()?;
            command.args(arguments).arg(partition(log.directory.path()));
            Ok(Box::new(Program { command, records_in, _log: log }))
        });
        if let Some(variant) = variant {
            contender.variant(variant);
        }
    }
}

fn add_search(comparison: &mut Comparison, log: &Rc<Log>, (variant, pattern, matches): Search) {
    let inputs = log.workload.batches.iter().flatten().map(|input| input.to_new_record());
    let found = inputs.filter(|it| it.get_key().into_iter().chain(it.get_value()).any(matches));
    let expected = found.count() as u64 * (log.records / log.workload.record_count());
    let log = Rc::clone(log);
    let contender = comparison.add_process(OURS, move || {
        let mut command = tools::cli()?;
        command.args(["cat", "--count", "--grep", pattern]).arg(partition(log.directory.path()));
        Ok(Box::new(Program { command, records_in: |line| line.trim().parse().ok(), _log: log }))
    });
    contender.variant(variant).check(expect_number(expected as i64));
}

fn cli_on_all_cores() -> Result<Command> {
    Ok(Command::new(tools::cli()?.get_args().last().context("no program")?))
}

/// Returns the number of records that a line of output reports.
type Count = fn(&str) -> Option<i64>;

/// A job that runs a program, start-up included, and discards its output.
struct Program {
    command: Command,
    records_in: Count,
    _log: Rc<Log>,
}

impl Job for Program {
    fn time(&mut self, passes: u32) -> Result<Duration> {
        let start = Instant::now();
        for _ in 0..passes {
            let status = self.command.stdout(Stdio::null()).status()?;
            ensure!(status.success(), "{:?}: {status}", self.command.get_program());
        }
        Ok(start.elapsed())
    }

    /// Runs the program once more, and counts the records in its output.
    fn finish(mut self: Box<Self>) -> Result<Vec<u8>> {
        let mut child = self.command.stdout(Stdio::piped()).spawn()?;
        let mut output = BufReader::with_capacity(1 << 16, child.stdout.take().context("no pipe")?);
        let (mut line, mut records) = (String::new(), 0);
        while output.read_line(&mut line)? > 0 {
            records += (self.records_in)(&line).unwrap_or(0);
            line.clear();
        }
        ensure!(child.wait()?.success(), "the last run failed");
        Ok(records.to_be_bytes().to_vec())
    }
}

/// A log directory with one partition, removed when dropped.
struct Log {
    directory: TempDir,
    /// The batches that each segment repeats.
    workload: Workload,
    segments: Vec<PathBuf>,
    records: u64,
    bytes: u64,
}

fn partition(directory: &Path) -> PathBuf {
    directory.join("topic-0")
}

fn translated(mut workload: Workload) -> Workload {
    for Input { value, .. } in workload.batches.iter_mut().flatten() {
        *value = value.map(|bytes| {
            let text = String::from_utf8_lossy(bytes).into_owned();
            let text = TRANSLATIONS.iter().fold(text, |text, (from, to)| text.replace(from, to));
            text.leak().as_bytes()
        });
    }
    workload
}

impl Log {
    /// Writes the workload repeatedly, with increasing offsets.
    fn write(size: &str, options: &Options) -> Result<Self> {
        let (workload, segments, segment_size) = match size {
            "events" => (Workload::named("events"), 1, 512 << 20),
            "unicode-events" => (translated(Workload::named("events")), 1, 512 << 20),
            "mixed-1g" => (Workload::named("mixed"), 1, 1 << 30),
            _ => (Workload::named("mixed"), 10, 1 << 30),
        };
        let mut batches = ours::encode(&workload, Codec::NONE);
        let copies = if options.output == Output::Check { 1 } else { segment_size / batches.len() };

        // Not the system's temporary directory, which is often too small.
        let directory = TempDir::new_in(tools::path("target"))?;
        let partition = partition(directory.path());
        fs::create_dir(&partition)?;
        let mut log = Self { directory, workload, segments: Vec::new(), records: 0, bytes: 0 };
        for _ in 0..segments {
            let path = partition.join(format!("{:020}.log", log.records));
            let mut file = File::create(&path)?;
            for _ in 0..copies {
                let mut rest = &mut batches[..];
                for inputs in &log.workload.batches {
                    let mut batch;
                    (batch, rest) = BatchMut::parse(rest)?;
                    batch.set_base_offset(log.records as i64);
                    log.records += inputs.len() as u64;
                }
                file.write_all(&batches)?;
                log.bytes += batches.len() as u64;
            }
            // Otherwise the kernel would write the file to disk during timing.
            file.sync_all()?;
            // Otherwise every run of `verify` would print a note about missing indexes.
            for extension in ["index", "timeindex"] {
                File::create(path.with_extension(extension))?;
            }
            log.segments.push(path);
        }
        Ok(log)
    }

    fn read(&self) -> Result<i64> {
        let mut buffer = vec![0; 256 << 10];
        let mut total = 0;
        for path in &self.segments {
            let mut file = File::open(path)?;
            while let length @ 1.. = file.read(&mut buffer)? {
                total += length as i64;
            }
        }
        Ok(total)
    }
}
