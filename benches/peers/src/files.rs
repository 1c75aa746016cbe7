//! The races of command lines, on segments of the `mixed` workload in the page cache.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kafka_records::{BatchMut, Codec};
use tempfile::TempDir;

use crate::common::with_kafka_records as ours;
use crate::common::workload::Workload;
use crate::job::{self, Job};
use crate::options::{Options, Output};
use crate::race::{Race, US, expect_number};
use crate::tools;

pub(crate) const SIZES: [&str; 2] = ["mixed-1g", "mixed-10g"];

pub(crate) fn verifying(size: &str, options: &Options) -> Result<Race> {
    let log = Rc::new(Log::write(size, options)?);
    let mut race = Race::new(log.records, expect_number(log.records as i64));
    enter_ours(&mut race, &log, &["verify"], |line| {
        let (records, _) = line.strip_prefix("sound: ")?.split_once(" records")?;
        records.replace(',', "").parse().ok()
    });
    if let [segment] = &log.segments[..] {
        let segment = segment.clone();
        race.enter_process(tools::JAVA, move || tools::java_worker("verify", &segment, ""));
    }
    let bytes = log.bytes as i64;
    let floor = job::counting(move || log.read().expect("readable segments"));
    race.enter("floor-read", floor).check(expect_number(bytes));
    Ok(race)
}

pub(crate) fn printing(size: &str, options: &Options) -> Result<Race> {
    let log = Rc::new(Log::write(size, options)?);
    let mut race = Race::new(log.records, expect_number(log.records as i64));
    enter_ours(&mut race, &log, &["cat", "--format", "jsonl"], |_| Some(1));
    if log.segments.len() == 1 {
        race.enter_process(tools::JAVA, move || {
            let mut command = tools::java()?;
            command.args(["org.apache.kafka.tools.DumpLogSegments", "--print-data-log", "--files"]);
            command.arg(&log.segments[0]);
            let records_in = |line: &str| line.starts_with("| offset: ").then_some(1);
            Ok(Box::new(Program { command, records_in, _log: log }))
        });
    }
    Ok(race)
}

fn enter_ours(race: &mut Race, log: &Rc<Log>, arguments: &'static [&str], records_in: Count) {
    let log = Rc::clone(log);
    race.enter_process(US, move || {
        let mut command = tools::cli()?;
        command.args(arguments).arg(partition(log.directory.path()));
        Ok(Box::new(Program { command, records_in, _log: log }))
    });
}

/// How many records a line of output accounts for.
type Count = fn(&str) -> Option<i64>;

/// A whole run of a program, its start included and its output thrown away.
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

    /// Runs once more, with the output kept.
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
    segments: Vec<PathBuf>,
    records: u64,
    bytes: u64,
}

fn partition(directory: &Path) -> PathBuf {
    directory.join("mixed-0")
}

impl Log {
    /// Writes the workload over and over, with rising offsets, into segments of 1 GiB.
    fn write(size: &str, options: &Options) -> Result<Self> {
        let workload = Workload::named("mixed");
        let mut batches = ours::encode(&workload, Codec::NONE);
        let segments = if size == SIZES[0] { 1 } else { 10 };
        let copies = if options.output == Output::Check { 1 } else { (1 << 30) / batches.len() };

        // Not the system's temporary directory, which is often too small.
        let directory = TempDir::new_in(tools::path("target"))?;
        let partition = partition(directory.path());
        fs::create_dir(&partition)?;
        let mut log = Self { directory, segments: Vec::new(), records: 0, bytes: 0 };
        for _ in 0..segments {
            let path = partition.join(format!("{:020}.log", log.records));
            let mut file = File::create(&path)?;
            for _ in 0..copies {
                let mut rest = &mut batches[..];
                for inputs in &workload.batches {
                    let mut batch;
                    (batch, rest) = BatchMut::parse(rest)?;
                    batch.set_base_offset(log.records as i64);
                    log.records += inputs.len() as u64;
                }
                file.write_all(&batches)?;
                log.bytes += batches.len() as u64;
            }
            // Or the kernel would write it out during the race.
            file.sync_all()?;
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
