//! Timing the contenders of one operation on one workload.
//!
//! The contenders take turns in short rounds, and each one's fastest round counts. Other load on
//! the machine can only slow a round down, so the fastest round is the least disturbed.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::common::random::Random;
use crate::figure::Figure;
use crate::job::Job;
use crate::options::{Options, Output};

const ROUND: Duration = Duration::from_millis(1);
const MIN_ROUNDS: u32 = 2;
const MAX_ROUNDS: u32 = 500;
/// After this time, a comparison starts no more rounds.
const TIME_LIMIT: Duration = Duration::from_secs(4);

/// Fails if a result is wrong. Otherwise returns its compression ratio, if it has one.
pub(crate) type Check = Box<dyn Fn(&[u8]) -> Result<Option<f64>>>;

pub(crate) fn expect_number(expected: i64) -> Check {
    Box::new(move |result| {
        let number =
            i64::from_be_bytes(result.try_into().context("the result is not an 8-byte number")?);
        ensure!(number == expected, "the result is {number}, not {expected}");
        Ok(None)
    })
}

pub(crate) struct Contender {
    name: String,
    variant: Option<&'static str>,
    in_process: bool,
    check: Option<Check>,
    start: Box<dyn FnOnce() -> Result<Box<dyn Job>>>,
}

impl Contender {
    /// Marks this contender as a variant of kafka-records, such as `no-lto`.
    pub(crate) fn variant(&mut self, variant: &'static str) -> &mut Self {
        self.variant = Some(variant);
        self
    }

    /// Overrides the comparison's check, for a contender with a different kind of result.
    pub(crate) fn check(&mut self, check: Check) {
        self.check = Some(check);
    }
}

pub(crate) struct Comparison {
    /// The number of records, or checksum calls, in one pass.
    records: u64,
    check: Check,
    contenders: Vec<Contender>,
}

impl Comparison {
    pub(crate) fn new(records: u64, check: Check) -> Self {
        Self { records, check, contenders: Vec::new() }
    }

    pub(crate) fn add(&mut self, name: &str, job: Box<dyn Job>) -> &mut Contender {
        let contender = self.add_process(name, || Ok(job));
        contender.in_process = true;
        contender
    }

    /// Adds a contender that is a separate process. It is built and started only if it will run.
    pub(crate) fn add_process(
        &mut self,
        name: &str,
        start: impl FnOnce() -> Result<Box<dyn Job>> + 'static,
    ) -> &mut Contender {
        let (name, start) = (name.to_owned(), Box::new(start));
        self.contenders.push(Contender {
            name,
            variant: None,
            in_process: false,
            check: None,
            start,
        });
        self.contenders.last_mut().expect("the contender just pushed")
    }

    pub(crate) fn run(self, workload: &'static str, options: &Options) -> Result<Vec<Figure>> {
        let timing = options.output != Output::Check;
        let mut runners = Vec::new();
        let mut entries = Vec::new();
        for Contender { name, variant, in_process, check, start } in self.contenders {
            // `--check` skips our out-of-process variants, which run the same code again.
            let is_wanted = !options.in_process_only && (timing || variant.is_none());
            if in_process || is_wanted {
                let job = start().with_context(|| format!("cannot start {name}"))?;
                runners.push(Runner { job, passes: 1, best: f64::INFINITY });
                entries.push((name, variant, check));
            }
        }

        if timing {
            runners.iter_mut().try_for_each(Runner::warm_up)?;
        }
        let (start, mut random) = (Instant::now(), Random(1));
        for round in 0..if timing { MAX_ROUNDS } else { MIN_ROUNDS } {
            if round >= MIN_ROUNDS && start.elapsed() > TIME_LIMIT {
                break;
            }
            // Shuffle, since a garbage collector keeps running during the next contender's turn.
            let mut waiting: Vec<_> = runners.iter_mut().collect();
            while !waiting.is_empty() {
                waiting.swap_remove(random.below(waiting.len())).round()?;
            }
        }

        let mut figures = Vec::new();
        for (runner, (contender, variant, check)) in runners.into_iter().zip(entries) {
            let ratio = (runner.job.finish())
                .and_then(|result| check.as_ref().unwrap_or(&self.check)(&result))
                .with_context(|| format!("{contender} fails on {workload}"))?;
            let ns = runner.best * 1e9 / self.records as f64;
            figures.push(Figure { workload, contender, variant, ns, ratio });
        }
        Ok(figures)
    }
}

struct Runner {
    job: Box<dyn Job>,
    passes: u32,
    /// The fastest pass so far, in seconds.
    best: f64,
}

impl Runner {
    fn warm_up(&mut self) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < self.job.warm_up() {
            self.round()?;
        }
        Ok(())
    }

    fn round(&mut self) -> Result<()> {
        // Warm the caches first, or a short pass would mostly measure cache misses.
        if self.best < 5.0 * ROUND.as_secs_f64() {
            self.job.time(1)?;
        }
        let pass = self.job.time(self.passes)?.as_secs_f64() / f64::from(self.passes);
        self.best = self.best.min(pass);
        self.passes = (ROUND.as_secs_f64() / self.best).ceil().min(1e6) as u32;
        Ok(())
    }
}
