//! Seeds a test's cases and counts how each one ended.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::{env, thread};

use fastrand::Rng;

/// How many cases go to the oracle at once.
pub const ROUND: usize = 500;

/// How many disagreements are printed, the shortest first.
const SHOWN: usize = 20;

pub fn seeded_rng() -> Rng {
    Rng::with_seed(env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number")))
}

#[derive(Default)]
pub struct Tally {
    classes: BTreeMap<&'static str, usize>,
    disagreements: Vec<(usize, String)>,
}

impl Tally {
    /// Counts a case in its class: a kind of agreement, or an allowed difference. A case with no
    /// class is a disagreement, for which the input and the two results are kept.
    pub fn count(
        &mut self,
        class: Option<&'static str>,
        input: &[u8],
        ours: &impl Debug,
        kafkas: &impl Debug,
    ) {
        if let Some(class) = class {
            *self.classes.entry(class).or_default() += 1;
        } else {
            let hex: String = input.iter().map(|byte| format!("{byte:02x}")).collect();
            let report = format!("input {hex}\nours  {ours:?}\nKafka {kafkas:?}\n");
            self.disagreements.push((input.len(), report));
        }
    }

    /// Prints the counts. Fails on any disagreement, and on a class that falls short of its
    /// `floor`: a test whose cases stopped reaching that class would prove nothing.
    pub fn finish(mut self, floors: &[(&str, usize)]) {
        let lines = self.classes.iter().map(|(class, count)| format!("{count:>8}  {class}\n"));
        println!("{}\n{}", thread::current().name().unwrap_or(""), lines.collect::<String>());
        self.disagreements.sort();
        for (_, shortest) in self.disagreements.iter().take(SHOWN) {
            println!("{shortest}");
        }
        assert_eq!(self.disagreements.len(), 0, "disagreements with Kafka");
        for (class, floor) in floors {
            assert!(self.classes.get(class) >= Some(floor), "under {floor} cases of '{class}'");
        }
    }
}
