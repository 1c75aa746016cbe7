//! A writer that meets every mishap at every step: nothing that was flushed is lost, and nothing
//! half-written is read.

mod disk;
mod run;
mod story;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use kafka_records::log::{Error, FaultKind, Partition, PartitionWriter, ReadOptions};

use crate::random::Random;
use disk::{Mishap, PARTITION};
use run::Run;
use story::{ACTIONS, Action, USUAL_SEED};

impl Run {
    fn partition(&self) -> Partition {
        Partition::open_in(self.store.clone(), PARTITION).unwrap()
    }

    /// Opens the partition after a mishap, and holds it against the story.
    fn recover(&mut self, random: &mut Random) -> Result<PartitionWriter, Error> {
        let mut writer = self.open().expect("no crash leaves damage");
        let end = writer.next_offset();
        self.story.cut_to(end);
        let truncates = random.percent(25) && self.story.retained < end;
        let action = if truncates { self.story.begin_truncation(end - 1) } else { Action::Flush };
        writer = self.story.act(&action, writer, (&self.store, PARTITION.as_ref()))?;
        let open = writer.open_transactions().map(|it| (it.producer_id(), it.first_offset()));
        assert_eq!(open.collect::<BTreeMap<_, _>>(), self.story.open_transactions());
        self.check_batches();
        Ok(writer)
    }

    fn check_batches(&self) {
        let partition = self.partition();
        let start = partition.log_start_offset().unwrap();
        assert!(start <= self.story.retained, "the log starts at {start}");
        let mut reader = partition.reader(ReadOptions::new());
        for batch in self.story.batches.iter().filter(|batch| batch.first >= start) {
            let entry = reader.next_batch().unwrap().expect("a batch is missing");
            assert!(entry.batch().as_bytes() == batch.bytes, "offset {} differs", batch.first);
        }
        assert!(reader.next_batch().unwrap().is_none(), "the log has a batch too many");
    }

    /// Before any recovery, only a segment that a broker would recover may be at fault.
    fn check_what_a_broker_trusts(&self) {
        let files = self.disk.files();
        self.partition().verify(ReadOptions::new(), |fault| {
            let path = fault.path();
            let is_trusted = files.contains_key(&path.with_extension("index"));
            let is_harmless = match fault.kind() {
                FaultKind::HangingTransaction | FaultKind::Ignored => true,
                FaultKind::MissingIndex => !is_trusted,
                _ => !is_trusted && path.extension().is_some_and(|it| it == "log"),
            };
            assert!(is_harmless, "{fault}");
        });
    }

    fn check_finished(&self) {
        self.check_batches();
        self.partition().verify(ReadOptions::new(), |fault| {
            assert_eq!(fault.kind(), FaultKind::HangingTransaction, "{fault}");
        });
    }
}

/// One mishap at `step`, and often another during the recovery or soon after it.
fn survive(seed: u64, step: usize, mishap: Mishap) {
    let (mut run, mut random) = (Run::new(seed), Random::new(seed << 20 | step as u64));
    run.disk.schedule(step, mishap);
    run.disk.schedule(step + random.below(150), random.pick(&Mishap::ALL));
    let mut result = run.play(ACTIONS);
    assert!(result.is_err(), "the mishap went unreported");
    while let Err(error) = result {
        assert!(run.disk.restart(&mut random).is_some(), "{error}");
        run.check_what_a_broker_trusts();
        result = run.recover(&mut random).and_then(|writer| run.act(writer, 4)?.finish());
    }
    run.disk.lose_power(&mut random);
    run.check_finished();
}

#[test]
fn no_mishap_at_any_step_loses_what_was_flushed() {
    let mut counts = [0; Mishap::ALL.len()];
    for seed in crate::seeds(0).chain([USUAL_SEED]) {
        let mut undisturbed = Run::new(seed);
        undisturbed.play(ACTIONS).unwrap();
        undisturbed.check_finished();
        for (at, step) in undisturbed.disk.steps().into_iter().enumerate() {
            for mishap in Mishap::ALL.into_iter().filter(|mishap| mishap.can_strike(step)) {
                let outcome = catch_unwind(AssertUnwindSafe(|| survive(seed, at, mishap)));
                assert!(outcome.is_ok(), "seed {seed}: {mishap:?} at step {at}");
                counts[mishap as usize] += 1;
            }
        }
    }
    println!("{:?}", Mishap::ALL.iter().zip(counts).collect::<Vec<_>>());
    assert!(counts.iter().all(|&count| count > 0));
}

#[test]
fn a_follower_that_looks_at_every_step_gets_each_batch_once_and_whole() {
    let cut_between_records_after_a_gap = 157;
    for seed in crate::seeds(10).chain([cut_between_records_after_a_gap]) {
        let mut run = Run::new(seed);
        let mut writer = run.open().unwrap();
        writer.flush().unwrap();
        let mut reader = run.partition().reader(ReadOptions::new().follow(true));
        let given = Arc::new(Mutex::new(Vec::new()));
        let sink = given.clone();
        run.disk.set_onlooker(Some(Box::new(move || {
            while let Some(entry) = reader.next_batch().unwrap_or_else(|e| panic!("{seed}: {e}")) {
                sink.lock().unwrap().push(entry.batch().as_bytes().to_vec());
            }
        })));

        // After a truncation, it takes only batches that reach beyond those which it has had.
        let (mut wanted, mut reached) = (Vec::new(), 0);
        for _ in 0..2 * ACTIONS {
            writer = run.act(writer, 1).unwrap();
            if let Some(batch) = run.story.batches.last().filter(|batch| batch.last >= reached) {
                reached = batch.last + 1;
                wanted.push(batch.bytes.clone());
            }
        }
        writer.finish().unwrap();
        run.disk.set_onlooker(None);
        assert!(!wanted.is_empty(), "seed {seed} wrote nothing");
        assert!(*given.lock().unwrap() == wanted, "seed {seed}");
    }
}
