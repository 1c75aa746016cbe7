//! Types commands into a shell: those that `verify` prints, and those of the recipes in docs/recipes.md.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use kafka_proof::{cli, repository};
use tempfile::TempDir;

use crate::examples::{Section, Step, sections};
use crate::topic::Topic;

/// How the page marks the blocks that this suite runs.
const RUNNER: &str = "tests/kafka/tests/recovery/operator.rs";

/// Where the recipes and `verify` put copies and what is moved out.
const SPARE: &str = "/var/tmp";

pub struct Operator<'a> {
    topic: &'a Topic<'a>,
    /// Stands in for [`SPARE`].
    spare: TempDir,
}

/// A command that has run.
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Which of two cures to take, if `verify` offers a second with "or else".
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    First,
    Second,
}

impl<'a> Operator<'a> {
    pub fn new(topic: &'a Topic<'a>) -> Self {
        Self { topic, spare: TempDir::with_prefix("kafka-spare-").unwrap() }
    }

    /// A place outside the log directory, for a folder with the partition's name.
    pub fn spare(&self, purpose: &str) -> PathBuf {
        let folder = self.spare.path().join(purpose);
        fs::create_dir_all(&folder).unwrap();
        folder.join(self.topic.partition())
    }

    pub fn verify(&self) -> Outcome {
        run(cli().arg("verify").arg(&self.topic.scene.victim_logs))
    }

    /// Repairs `original`, and puts the copy, if there is one, in the place of the victim's replica.
    pub fn repair(&self, original: &Path, flags: &[&str]) -> Outcome {
        let copy = self.spare("copy");
        let outcome = run(cli().arg("repair").arg(original).args(flags).arg("--out").arg(&copy));
        assert_eq!(copy.exists(), outcome.code != 2, "the exit code tells whether there is a copy");
        if copy.exists() {
            self.put_in_place(&copy);
        }
        outcome
    }

    /// Rewrites `original`, and puts the copy in the place of the victim's replica.
    pub fn rewrite(&self, original: &Path, flags: &str) -> Outcome {
        let (copy, outcome) = self.rewritten(original, flags);
        self.put_in_place(&copy);
        outcome
    }

    pub fn rewritten(&self, original: &Path, flags: &str) -> (PathBuf, Outcome) {
        let (copy, flags) = (self.spare("copy"), flags.split(' '));
        let outcome = run(cli().arg("rewrite").arg(original).args(flags).arg("--out").arg(&copy));
        assert_eq!(outcome.code, 0);
        (copy, outcome)
    }

    /// Compares the victim's replica with the other broker's.
    pub fn diff(&self) -> Outcome {
        run(cli().arg("diff").arg(self.topic.dir()).arg(&self.topic.scene.steady_logs))
    }

    pub fn replace_with(&self, copy: &Path) {
        fs::remove_dir_all(self.topic.dir()).unwrap();
        fs::rename(copy, self.topic.dir()).unwrap();
    }

    pub fn put_in_place(&self, copy: &Path) {
        self.replace_with(copy);
        assert_eq!(self.verify().code, 0, "the copy is sound");
    }

    /// Runs `verify` and the commands that it prints, and gives their exit codes.
    pub fn follow_advice(&self, choice: Choice) -> Vec<i32> {
        let report = self.verify();
        assert_eq!(report.code, 1, "verify finds the damage");
        let (first, second) = match report.stdout.find("\nor else: ") {
            Some(at) => report.stdout.split_at(at),
            None => (&*report.stdout, ""),
        };
        let lines = if choice == Choice::First { first } else { second }.lines();
        let codes = lines
            .filter_map(|line| line.split_once(": "))
            .filter(|(label, _)| ["to mend", "or else", "and then"].contains(label))
            .map(|(_, command)| shell(&self.with_own_spare(command)).code)
            .collect();
        assert_eq!(self.verify().code, 0, "the cure leaves the directory sound");
        codes
    }

    /// Runs the commands under a heading, and checks that each prints the lines shown after it.
    pub fn follow_recipe(&self, heading: &str) -> Vec<Outcome> {
        let follow = |step: &Step| {
            let outcome = shell(&self.with_own_paths(&step.command));
            let printed = self.with_own_spare(&outcome.stdout);
            step.assert_shown_in(&printed, |shown| self.with_own_paths(shown));
            outcome
        };
        let recipe = recipes().into_iter().find(|recipe| recipe.heading == heading);
        recipe.expect("the recipe exists").steps(Some(RUNNER)).iter().map(follow).collect()
    }

    fn with_own_paths(&self, text: &str) -> String {
        let scene = self.topic.scene;
        self.with_own_spare(text)
            .replace("orders-", &format!("{}-", self.topic.name))
            .replace("/var/lib/kafka", scene.victim_logs.to_str().unwrap())
            .replace("/mnt/other-broker", scene.steady_logs.to_str().unwrap())
    }

    /// Only these two folders, since the brokers' own may be below [`SPARE`] too.
    fn with_own_spare(&self, text: &str) -> String {
        let own = self.spare.path().display();
        ["repaired", "removed"].iter().fold(text.into(), |text: String, folder| {
            text.replace(&format!("{SPARE}/{folder}"), &format!("{own}/{folder}"))
        })
    }
}

pub fn codes(outcomes: &[Outcome]) -> Vec<i32> {
    outcomes.iter().map(|outcome| outcome.code).collect()
}

/// The recipes that need a broker.
pub fn recipes() -> Vec<Section> {
    let all = sections(repository(), "docs/recipes.md").into_iter();
    all.filter(|section| !section.steps(Some(RUNNER)).is_empty()).collect()
}

fn shell(command: &str) -> Outcome {
    let binary = PathBuf::from(cli().get_program());
    let path = format!("{}:{}", binary.parent().unwrap().display(), env::var("PATH").unwrap());
    run(Command::new("sh").env("PATH", path).args(["-c", command]))
}

/// The transcript is shown if the test fails.
fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let code = output.status.code().expect("no signal ends the command");
    println!("$ {:?}\n{stdout}{stderr}exit code {code}\n", command.get_args().collect::<Vec<_>>());
    Outcome { code, stdout, stderr }
}
