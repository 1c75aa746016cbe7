//! Partitions made from seeds, injured or still being written, against the log layer's promises.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `SIMULATION_SEED` | The first seed; 0 unless set |
//! | `SIMULATION_COUNT` | How many seeds |
//! | `SIMULATION_THREADS` | How many threads; one for each core unless set |
//! | `SIMULATION_TALLY` | If set, go on after a failure, and count the failures by rule |
//! | `SIMULATION_WRITE` | Write the first seed's partition into this directory, and tell all about it |

mod backup;
mod broker;
mod busy_store;
mod campaign;
mod case;
mod dump;
mod injury;
mod oracle;
mod outcome;
mod parts;
mod product;
mod race;
mod random;
mod sabotage;
mod script;
mod writer;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

const DEFAULT_COUNT: u64 = 2_000;

fn number(name: &str) -> Option<u64> {
    let text = env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number, not `{text}`")))
}

fn seeds(usual_count: u64) -> Range<u64> {
    let first = number("SIMULATION_SEED").unwrap_or(0);
    first..first + number("SIMULATION_COUNT").unwrap_or(usual_count)
}

#[test]
fn every_seed_keeps_the_rules() {
    let first = number("SIMULATION_SEED").unwrap_or(0);
    let mut count = number("SIMULATION_COUNT").unwrap_or(DEFAULT_COUNT);
    if let Some(parent) = env::var_os("SIMULATION_WRITE") {
        let (case, dir) = (case::Case::new(first), Path::new(&parent).join(busy_store::PARTITION));
        fs::create_dir_all(&parent).unwrap();
        fs::create_dir(&dir).unwrap_or_else(|error| panic!("{}: {error}", dir.display()));
        for (name, bytes) in &case.disk().files {
            fs::write(dir.join(name), bytes).unwrap();
        }
        println!("wrote {}\n{}", dir.display(), dump::describe(&case));
        count = 1;
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = number("SIMULATION_THREADS").map_or(cores, |threads| threads.max(1) as usize);
    let stops_at_failure = env::var_os("SIMULATION_TALLY").is_none();
    let tally = campaign::run(first..first + count, threads, stops_at_failure);
    println!("{tally}");
    assert!(count > 0, "SIMULATION_COUNT must not be 0");
    assert_eq!(tally.failed, 0, "rules were broken");
}

#[test]
fn seeds_with_rare_faults_keep_the_rules() {
    let seeds: [&[u64]; 7] = [
        &[193_317, 229_598, 718_852], // A header is read while it is being written.
        &[445_686],                   // A seek lands on a batch whose offset was lowered.
        &[487_656],                   // A page of compressed data is at the start of a file.
        &[376_428],                   // Two segments in a row are filled from a damaged replica.
        &[457_839, 989_299],          // A stray page begins in a batch's trailing zeros.
        &[557_700, 961_282],          // A segment's first two offsets are lowered.
        &[674_801],                   // A stray page ends within the next batch's offset.
    ];
    for seed in seeds.concat() {
        let tally = campaign::run(seed..seed + 1, 1, true);
        assert_eq!(tally.failed, 0, "{tally}");
    }
}
