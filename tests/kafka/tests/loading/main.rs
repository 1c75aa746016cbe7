//! Puts healthy and damaged nodes through Kafka's own loading code. `verify` must foretell what
//! Kafka does, and once its advice is followed Kafka must serve just the records that we read.
//!
//! `LOADING_ONLY=TEXT` keeps to the kinds of damage whose names hold that text, and
//! `LOADING_SEEDS=100..200` takes other seeds. A node that fails is kept in `target/tmp/loading`.

mod damage;
mod files;
mod harm;
mod kafka;
mod ours;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Mutex;

use damage::{Damage, Match};
use files::Files;
use harm::{Healthy, Remains, SERVES_CORRECTLY};
use kafka::{Kafka, Records};
use ours::{Promise, Verdict};

/// Any eight seeds in a row give each shape of log after a clean stop and after a crash.
const SEEDS: u64 = 48;
const _: () = assert!(SEEDS as usize * damage::COUNT >= 2000);

/// One keeps the JVM busy while the other runs our commands.
const THREADS: u64 = 2;

#[derive(Default)]
struct Tally {
    /// How often Kafka did what.
    outcomes: BTreeMap<&'static str, usize>,
    cautious: usize,
    cures: usize,
    repairs: usize,
    /// The repairs that were given a replica.
    fills: usize,
    failures: BTreeMap<&'static str, Vec<String>>,
}

#[test]
fn verify_foretells_what_kafka_does_and_its_advice_cures() {
    let only = std::env::var("LOADING_ONLY").unwrap_or_default();
    let seeds = std::env::var("LOADING_SEEDS").map_or(0..SEEDS, |text| {
        let (start, end) = text.split_once("..").expect("a range, such as 100..200");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let (kafka, tally) = (Kafka::start(), Mutex::new(Tally::default()));
    // Kafka and `repair` sync many small files, which costs nothing in memory.
    let scratch = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            let (kafka, tally, only, seeds) = (&kafka, &tally, &only, seeds.clone());
            let folder = scratch.path().join(thread.to_string());
            scope.spawn(move || {
                for seed in seeds.filter(|seed| seed % THREADS == thread) {
                    let healthy = generate(kafka, &folder, seed);
                    for damage in damage::all().filter(|it| it.name.contains(only)) {
                        let case =
                            Case { kafka, tally, healthy: &healthy, damage, folder: &folder };
                        if let Err(failure) = case.run(seed) {
                            case.keep(seed);
                            let failures = &mut tally.lock().unwrap().failures;
                            let failure = format!("seed {seed}: {failure}");
                            failures.entry(damage.name).or_default().push(failure);
                        }
                        fs::remove_dir_all(&folder).unwrap();
                    }
                }
            });
        }
    });

    let Tally { outcomes, cautious, cures, repairs, fills, failures } = tally.into_inner().unwrap();
    let nodes: usize = outcomes.values().sum();
    println!("{nodes} nodes: {outcomes:?}, with {cautious} verdicts on the cautious side");
    println!("{cures} were cured as advised and loaded again, {repairs} of them by `repair`");
    println!("{fills} of the repairs drew on a replica");
    for (name, failures) in &failures {
        println!("\n== {name}");
        failures.iter().for_each(|it| println!("{}", it.lines().next().unwrap()));
        println!("-- in full, {}", failures[0]);
    }
    assert!(failures.is_empty(), "wrong on {:?}", failures.keys());
    assert!(nodes > 0, "no kind of damage is named {only:?}");
    assert!(
        !only.is_empty() || outcomes.len() == harm::OUTCOMES.len() && repairs > fills && fills > 0
    );
}

fn generate(kafka: &Kafka, folder: &Path, seed: u64) -> Healthy {
    let root = folder.join("healthy");
    fs::create_dir_all(folder).unwrap();
    let never_committed = kafka.write(&root, seed);
    let files = Files::read(&root);
    let loaded = kafka.load(&root).expect("Kafka starts on what it wrote");
    assert_eq!(loaded.partitions.len(), 2);
    fs::remove_dir_all(root).unwrap();
    Healthy { files, loaded, never_committed }
}

struct Case<'a> {
    kafka: &'a Kafka,
    tally: &'a Mutex<Tally>,
    healthy: &'a Healthy,
    damage: &'a Damage,
    folder: &'a Path,
}

impl Case<'_> {
    fn damaged(&self, seed: u64) -> Files {
        let mut files = self.healthy.files.clone();
        (self.damage.apply)(&mut files, &mut fastrand::Rng::with_seed(seed));
        files
    }

    fn keep(&self, seed: u64) {
        let name = format!("{}-{seed}", self.damage.name.replace([' ', '\''], "-"));
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("loading").join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        self.healthy.files.write(&folder.join("healthy"));
        self.damaged(seed).write(&folder.join("damaged"));
    }

    fn run(&self, seed: u64) -> Result<(), String> {
        let files = self.damaged(seed);
        let remains = Remains::of(&self.healthy.files, &files);

        // A start changes the files, so Kafka gets a copy of its own.
        let (ours, theirs) = (self.folder.join("it's $ours"), self.folder.join("theirs"));
        files.write(&ours);
        files.write(&theirs);
        let verdict = Verdict::of(&ours);
        let (outcome, evidence) = self.healthy.outcome(&remains, &self.kafka.load(&theirs));
        *self.tally.lock().unwrap().outcomes.entry(outcome).or_default() += 1;

        let explain = |failure| format!("{failure}\n{}", verdict.text);
        if !self.agrees(&verdict, outcome) {
            let foretold = if verdict.is_sound { "sound" } else { verdict.outcome };
            return Err(explain(format!("we say {foretold}, but Kafka {outcome}: {evidence}")));
        }
        if verdict.has_whole_cure() {
            return self.cure(&ours, &verdict, remains, seed).map_err(explain);
        }
        if verdict.outcome != SERVES_CORRECTLY && !self.damage.may_need_hands {
            return Err(explain("no command is advised".into()));
        }
        Ok(())
    }

    fn agrees(&self, verdict: &Verdict, outcome: &str) -> bool {
        let is_cautious = outcome == SERVES_CORRECTLY && verdict.outcome == "serves-wrongly";
        match self.damage.wanted {
            Match::Sound => verdict.is_sound && outcome == SERVES_CORRECTLY,
            Match::Cautious if is_cautious => {
                self.tally.lock().unwrap().cautious += 1;
                true
            }
            Match::Harmful => verdict.outcome != SERVES_CORRECTLY && outcome != SERVES_CORRECTLY,
            Match::Flagged => !verdict.is_sound || outcome == SERVES_CORRECTLY,
            Match::Exact | Match::Cautious => verdict.outcome == outcome,
        }
    }

    fn cure(
        &self,
        root: &Path,
        verdict: &Verdict,
        mut remains: Remains,
        seed: u64,
    ) -> Result<(), String> {
        let is_repair = verdict.commands.iter().any(|command| ours::is_repair(command));
        let replica = (is_repair && seed / 8 % 3 == 2).then(|| self.folder.join("replica"));
        replica.iter().for_each(|replica| self.healthy.files.write(replica));
        let Promise { is_whole, has_doubts, left_out } =
            verdict.follow(&self.folder.join("spare"), replica.as_deref())?;
        // A replica's gaps may hold records that the original had not yet compacted away.
        if replica.is_some() && !is_whole && !self.healthy.has_gaps() {
            return Err("`repair` is left with a loss, though it has a healthy replica".into());
        }
        match replica {
            Some(_) => remains = Remains::default(),
            None => remains.destroyed.extend(left_out),
        }
        let again = Verdict::of(root);
        if !again.is_sound {
            return Err(format!("after the cure, verify says: {}", again.text));
        }
        let orders = ["disk1", "disk3"].map(|disk| root.join(disk).join("orders-0"));
        let orders = orders.iter().find(|path| path.exists());
        let read = |is_committed| orders.map(|path| ours::read(path, is_committed)).transpose();
        let promised = [read(false), read(true)];
        let loaded = self.kafka.load(root).map_err(|it| format!("cured, Kafka halts: {it}"))?;
        if loaded.has_strays || !loaded.partitions.contains_key("clicks-0") {
            return Err("cured, Kafka sets a partition aside".into());
        }
        let mut tally = self.tally.lock().unwrap();
        tally.cures += 1;
        tally.repairs += usize::from(is_repair);
        tally.fills += usize::from(replica.is_some());
        drop(tally);

        let Some(served) = loaded.partitions.get("orders-0") else {
            // Another replica has to bring it back.
            let is_warned = verdict.text.contains("\nwarning: ");
            return if is_warned { Ok(()) } else { Err("emptied with no warning".into()) };
        };
        for (promised, served_records) in
            promised.into_iter().zip([&served.uncommitted, &served.committed])
        {
            let promised = promised.map_err(|error| format!("cured, we cannot read: {error}"))?;
            let promised = promised.unwrap_or_default().split_off(&served.start);
            if promised != *served_records {
                let only_in = |a: &Records, b: &Records| -> Vec<i64> {
                    a.keys().copied().filter(|offset| a.get(offset) != b.get(offset)).collect()
                };
                let (ours, theirs) =
                    (only_in(&promised, served_records), only_in(served_records, &promised));
                return Err(format!("cured, only we read {ours:?}, and only Kafka {theirs:?}"));
            }
        }
        let truth = &self.healthy.loaded.partitions["orders-0"];
        // Records below the log start come back if its checkpoint is lost.
        let is_as_committed = served.committed.range(truth.start..).eq(&truth.committed);
        let flaw = match self.healthy.flaw("orders-0", served, &remains, has_doubts) {
            Some(flaw) => flaw,
            None if !served.has_remote_epochs => "the epochs of remote segments are lost",
            None if is_repair && is_whole && served.end != truth.end => "the end offset moved",
            None if is_repair && is_whole && !is_as_committed => {
                "`repair` exited with 0, and the committed records differ"
            }
            None => return Ok(()),
        };
        Err(format!("cured, {flaw}"))
    }
}
