//! What `verify` says of a node, the commands that it prints, and the records that we then read.

use std::ops::RangeInclusive;
use std::path::Path;
use std::process::{Command, Output};

use kafka_proof::cli;
use kafka_records::log::{Partition, ReadOptions};
use serde_json::Value;

use crate::harm::{OUTCOMES, SERVES_CORRECTLY};
use crate::kafka::Records;

pub struct Verdict {
    pub is_sound: bool,
    /// The worst that any fault foretells.
    pub outcome: &'static str,
    /// Where a repair is the second choice after another replica, it is the one taken.
    pub commands: Vec<String>,
    pub text: String,
}

/// What `repair` promised of its copies.
pub struct Promise {
    /// It exited with 0.
    pub is_whole: bool,
    /// It named a transaction whose outcome it does not know.
    pub has_doubts: bool,
    /// The offsets of the intact batches of such transactions that it said it left out.
    pub left_out: Vec<i64>,
}

impl Verdict {
    pub fn of(root: &Path) -> Self {
        let output = cli().args(["verify", "--format", "jsonl"]).arg(root).output().unwrap();
        let text = text_of(&output);
        assert!(matches!(output.status.code(), Some(0 | 1)), "{text}");
        let faults = String::from_utf8(output.stdout).unwrap();
        let faults: Vec<Value> =
            faults.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
        let is_foretold = |outcome: &&str| faults.iter().any(|it| it["brokerOutcome"] == *outcome);
        let outcome = OUTCOMES.into_iter().rfind(is_foretold).unwrap_or(SERVES_CORRECTLY);
        let mut commands = Vec::new();
        for (label, command) in text.lines().filter_map(|line| line.split_once(": ")) {
            if label == "or else" {
                commands.pop();
            }
            if ["to mend", "or else", "and then"].contains(&label) {
                commands.push(command.into());
            }
        }
        Self { is_sound: output.status.success(), outcome, commands, text }
    }

    /// Whether there are commands for every damaged place.
    pub fn has_whole_cure(&self) -> bool {
        let is_left = self.text.contains("\nby hand: ") || self.text.contains("\nno fix is ");
        !self.commands.is_empty() && !is_left
    }

    /// Types the commands into a shell, with `spare` in the place of `/var/tmp`. Only `repair` may
    /// exit with 1. It is given the `replica`, if there is one.
    pub fn follow(&self, spare: &Path, replica: Option<&Path>) -> Result<Promise, String> {
        let binary = Path::new(cli().get_program()).parent().unwrap().to_owned();
        let search = format!("{}:{}", binary.display(), std::env::var("PATH").unwrap());
        let mut promise = Promise { is_whole: true, has_doubts: false, left_out: Vec::new() };
        for command in &self.commands {
            let mut typed = command.replace("/var/tmp", spare.to_str().unwrap());
            if let Some(replica) = replica.filter(|_| is_repair(command)) {
                typed = format!("{typed} --from '{}'", replica.display());
            }
            let output = Command::new("sh").args(["-c", &typed]).env("PATH", &search).output();
            let output = output.unwrap();
            match output.status.code() {
                Some(0) => {}
                Some(1) if is_repair(command) => {
                    promise.is_whole = false;
                    let text = text_of(&output);
                    for doubt in text.lines().filter(|it| it.starts_with("unknown-outcome: ")) {
                        promise.has_doubts = true;
                        promise.left_out.extend(lost_offsets(doubt).into_iter().flatten());
                    }
                }
                _ => return Err(format!("`{typed}` fails: {}", text_of(&output))),
            }
        }
        Ok(promise)
    }
}

/// From a line that ends with `(lost: offset A)` or `(lost: offsets A to B)`.
fn lost_offsets(line: &str) -> Option<RangeInclusive<i64>> {
    let words = line.rsplit_once("(lost: ")?.1.split([' ', ')']);
    let numbers: Vec<i64> = words.filter_map(|word| word.parse().ok()).collect();
    Some(*numbers.first()?..=*numbers.last()?)
}

pub fn is_repair(command: &str) -> bool {
    command.starts_with("kafka-records repair")
}

fn text_of(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

/// The records that our reader gives for a partition.
pub fn read(partition: &Path, is_committed: bool) -> Result<Records, kafka_records::log::Error> {
    let options = ReadOptions::new().read_committed(is_committed);
    let (mut reader, mut records) = (Partition::open(partition)?.reader(options), Records::new());
    let mut decompressor = options.decompressor();
    while let Some(entry) = reader.next_batch()? {
        if !entry.batch().is_control() {
            for record in entry.records(&mut decompressor)? {
                let record = record?;
                let hash = java_hash([record.key(), record.value()].map(buffer_hash));
                records.insert(record.offset(), (record.timestamp(), hash.into()));
            }
        }
    }
    Ok(records)
}

/// `ByteBuffer.hashCode`, which goes from the last byte to the first.
fn buffer_hash(bytes: Option<&[u8]>) -> i32 {
    bytes.map_or(0, |bytes| java_hash(bytes.iter().rev().map(|&byte| i32::from(byte as i8))))
}

fn java_hash(parts: impl IntoIterator<Item = i32>) -> i32 {
    parts.into_iter().fold(1, |hash, part| hash.wrapping_mul(31).wrapping_add(part))
}
