//! Running many seeds, and summing them up.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use crate::case::Case;
use crate::oracle::{Excuse, Rule, Task, Verdict};

/// How many failures of each rule are shown.
const EXAMPLES: usize = 8;

#[derive(Default)]
pub(crate) struct Tally {
    seeds: u64,
    live: u64,
    injured: u64,
    pub(crate) failed: u64,
    /// For each rule, how many seeds broke it, and the first few.
    breaches: BTreeMap<(Task, Rule), (u64, Vec<String>)>,
    /// How many seeds needed each excuse.
    excuses: BTreeMap<Excuse, u64>,
}

pub(crate) fn run(seeds: Range<u64>, threads: usize, stops_at_failure: bool) -> Tally {
    let shared = Mutex::new((seeds, Tally::default()));
    let next_seed = || {
        let (seeds, tally) = &mut *shared.lock().unwrap();
        seeds.next().filter(|_| !stops_at_failure || tally.failed == 0)
    };
    let work = || {
        while let Some(seed) = next_seed() {
            let case = Case::new(seed);
            let verdict = catch_unwind(AssertUnwindSafe(|| case.run())).unwrap_or_else(|_| {
                let mut verdict = Verdict::default();
                verdict.breach(Rule::ServesCorrectly, format_args!("a panic"));
                verdict
            });
            shared.lock().unwrap().1.add(seed, &case, verdict);
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    shared.into_inner().unwrap().1
}

impl Tally {
    fn add(&mut self, seed: u64, case: &Case, verdict: Verdict) {
        self.seeds += 1;
        self.live += u64::from(matches!(case, Case::Live(_)));
        self.injured += u64::from(!case.disk().injuries.is_empty());
        self.failed += u64::from(!verdict.breaches.is_empty());
        for breach in verdict.breaches {
            let (count, examples) = self.breaches.entry((breach.task, breach.rule)).or_default();
            *count += 1;
            if examples.len() < EXAMPLES {
                examples.push(format!(
                    "seed {seed}: {}\n        {}",
                    case.describe(),
                    breach.detail
                ));
            }
        }
        for excuse in verdict.excuses {
            *self.excuses.entry(excuse).or_default() += 1;
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seeds, live, injured, failed, .. } = self;
        writeln!(f, "{failed} of {seeds} seeds failed ({injured} were injured, {live} live)")?;
        for ((task, rule), (count, examples)) in &self.breaches {
            writeln!(f, "{task:?} broke {rule:?}: {count}")?;
            examples.iter().try_for_each(|example| writeln!(f, "    {example}"))?;
        }
        self.excuses
            .iter()
            .try_for_each(|(excuse, count)| writeln!(f, "excused {excuse:?}: {count}"))
    }
}
