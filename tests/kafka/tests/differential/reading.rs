//! On mutated batches both sides refuse, or both read the same values.

use kafka_proof::pick;
use kafka_records::{DecodeError, Decompressor};

use crate::allowed;
use crate::mutants::{Mutator, corpus_batches};
use crate::oracle::{Oracle, Outcome};
use crate::plan::Plan;
use crate::tally::{ROUND, Tally, seeded_rng};
use crate::view::{self, BatchView};

const BOTH_READ: &str = "both read the same values";
const BOTH_REFUSE: &str = "both refuse";

#[test]
fn both_sides_accept_and_refuse_the_same_mutants() {
    let (mut reader, mut decompressor) = (Oracle::start("read"), Decompressor::new());
    let (mut rng, mut tally) = (seeded_rng(), Tally::default());
    let corpus = corpus_batches();
    let corpus: Vec<&[u8]> = corpus.iter().map(Vec::as_slice).collect();
    for _ in 0..100_000 / ROUND {
        let mutants = [(); ROUND].map(|()| {
            let plan = match rng.u8(..10) {
                0..6 => Plan::stored(&mut rng),
                6..9 => Plan::legacy(&mut rng),
                _ => {
                    let batch = pick(&mut rng, &corpus);
                    return Mutator::new(&mut rng).alter(batch);
                }
            };
            Mutator::new(&mut rng).encode(&plan)
        });
        for (mutant, kafkas) in mutants.iter().zip(view::kafkas(&mut reader, &mutants)) {
            let ours = view::ours(mutant, &mut decompressor);
            tally.count(classify(mutant, &ours, &kafkas), mutant, &ours, &kafkas);
        }
    }
    tally.finish(&[(BOTH_READ, 30_000), (BOTH_REFUSE, 30_000)]);
}

fn classify(
    mutant: &[u8],
    ours: &Result<Vec<BatchView>, DecodeError>,
    kafkas: &Outcome<Vec<BatchView>>,
) -> Option<&'static str> {
    match (ours, kafkas) {
        (Ok(ours), Ok(kafkas)) => (ours == kafkas).then_some(BOTH_READ),
        (Err(_), Err(_)) => Some(BOTH_REFUSE),
        (Ok(_), Err(thrown)) => allowed::only_we_read(mutant, thrown),
        (Err(error), Ok(_)) => allowed::only_kafka_reads(mutant, error.kind()),
    }
}
