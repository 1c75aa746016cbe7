//! Snapshots of what scripts and people rely on. Other tests check that the values are right.
//!
//! `UPDATE_SNAPSHOTS=1` rewrites the files in `snapshots/`. Nothing rewrites
//! `released/interface.txt`, which lists the commands, flags and JSON fields of the last release.
//! At a release, copy `snapshots/interface.txt` over it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, cli, read, root};

const METADATA: &str = "testdata/metadata/3.9.1/logs";

/// Compares `actual` with a file in `snapshots/`.
#[track_caller]
fn assert_snapshot(name: &str, actual: &str) {
    let path = root().join("cli/tests/cli/snapshots").join(name);
    let update = std::env::var("UPDATE_SNAPSHOTS").ok();
    if let Err(message) = check_snapshot(&path, actual, update.as_deref()) {
        panic!("{name} {message}");
    }
}

/// Fails if the file differs from `actual`, even after rewriting it because `update` is "1".
fn check_snapshot(path: &Path, actual: &str, update: Option<&str>) -> Result<(), String> {
    let stored = read(path);
    if stored == actual {
        return Ok(());
    }
    if update == Some("1") {
        fs::write(path, actual).unwrap();
        return Err("was rewritten; review `git diff`, and run the test again".into());
    }
    let same = stored.lines().zip(actual.lines()).take_while(|(old, new)| old == new).count();
    let [old, new] = [&stored, actual].map(|text| text.lines().nth(same).unwrap_or("(the end)"));
    let number = same + 1;
    Err(format!("differs from line {number} on; UPDATE_SNAPSHOTS=1 rewrites it\n-{old}\n+{new}"))
}

#[test]
fn only_1_rewrites_a_snapshot_and_that_run_fails() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "old").unwrap();
    for update in [None, Some(""), Some("0"), Some("no")] {
        assert_contains(&check_snapshot(file.path(), "new", update).unwrap_err(), "-old\n+new");
        assert_eq!(read(&file), "old");
    }
    assert_contains(&check_snapshot(file.path(), "new", Some("1")).unwrap_err(), "was rewritten");
    assert_eq!(check_snapshot(file.path(), "new", None), Ok(()));
}

/// The short help of the program and of each command.
fn all_help() -> String {
    let overview = cli("-h").exits(0).text().to_owned();
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    let mut all = overview.clone();
    for command in commands.filter(|&command| command != "help") {
        let help = cli(command).arg("-h").exits(0);
        assert_contains(help.text(), "\nExample");
        all += &format!("\n$ kafka-records {command} -h\n{}", help.text());
    }
    all
}

#[test]
fn help() {
    assert_snapshot("help.txt", &all_help());
}

/// The output of a set of commands that together print every JSON field.
fn transcript(format: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().display().to_string();
    let mut all = String::new();
    for (command, code) in [
        (format!("cat {ORDERS} --limit 3"), 0),
        (format!("cat {PARTITIONS} --limit 1 --encoding hex"), 0),
        ("cat testdata/corpus/valid/transactions --limit 1".into(), 0),
        (format!("cat {METADATA}/__consumer_offsets-0 --decode --from-offset 2 --limit 1"), 0),
        ("batches testdata/broker/logs/__cluster_metadata-0 --limit 1".into(), 0),
        (format!("batches {ORDERS} --from-offset 200 --limit 4"), 0),
        (format!("batches {PARTITIONS} --limit 1"), 0),
        (format!("ls {ORDERS}"), 0),
        (format!("stats {PARTITIONS}/inventory-1"), 0),
        (format!("stats {ORDERS}"), 0),
        (format!("verify {FLIPPED_BIT}"), 1),
        (format!("repair {FLIPPED_BIT} --out {out}/repaired"), 1),
        (format!("groups {METADATA}"), 0),
        (format!("cluster {METADATA}"), 0),
        (format!("cat {ORDERS} --decode=__consumer_offsets --limit 1"), 0),
        (format!("cat {ORDERS} --count"), 0),
        (format!("rewrite {ORDERS} --drop-offset 2 --to-offset 300 --out {out}/orders-0"), 0),
        (format!("diff {ORDERS} {out}/orders-0"), 0),
        (format!("write {out}/copy-0 --encoding base64 --input {ORDERS}.expected.jsonl"), 0),
    ] {
        let output = cli(&command).arg("--format").arg(format).exits(code);
        all += &format!("$ kafka-records {command}\n{}\n", output.text());
    }
    all.replace(&out, "OUT").lines().map(|line| without_age(line) + "\n").collect()
}

/// The age of the open transaction in `orders-0` grows with the clock.
fn without_age(line: &str) -> String {
    if let Some((front, age)) = line.split_once(r#""ageMs":"#) {
        return format!(r#"{front}"ageMs":0{}"#, age.trim_start_matches(char::is_numeric));
    }
    match line.rsplit_once('\t') {
        Some((front, age)) if age.ends_with(" years") => format!("{front}\tAGE"),
        _ => line.into(),
    }
}

fn assert_names_follow_the_rules(value: &Value) {
    for (name, field) in value.as_object().into_iter().flatten() {
        assert!(name.starts_with(char::is_lowercase) && name.chars().all(char::is_alphanumeric));
        assert_eq!(field.is_boolean(), name.starts_with("is") && name != "isr", "{name}");
        assert_names_follow_the_rules(field);
    }
    value.as_array().into_iter().flatten().for_each(assert_names_follow_the_rules);
}

#[test]
fn json_output() {
    let transcript = transcript("jsonl");
    for line in transcript.lines().filter(|line| line.starts_with('{')) {
        assert_names_follow_the_rules(&line.parse().unwrap());
    }
    assert_snapshot("jsonl.txt", &transcript);
}

#[test]
fn text_output() {
    assert_snapshot("text.txt", &transcript("text"));
}

/// Lists every command, flag, possible value and JSON field, one per line.
fn listing(help: &str, json_transcript: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let (mut command, mut argument) = ("kafka-records", "");
    for line in help.lines().chain(json_transcript.lines()) {
        if let Some(typed) = line.strip_prefix("$ kafka-records ") {
            command = typed.split(' ').next().unwrap();
            names.insert(command.to_owned());
        } else if line.starts_with('{') {
            let object: Value = line.parse().unwrap();
            let kind = object["type"].as_str().map_or(String::new(), |it| format!("({it})"));
            list_fields(&format!("{command} json{kind} "), &object, &mut names);
        } else {
            // In clap's help, only a line that defines an argument starts like this.
            if ["  -", "      --", "  <", "  ["].iter().any(|start| line.starts_with(start)) {
                let definition = line.trim_start().split("  ").next().unwrap();
                argument = definition.split_whitespace().next().unwrap();
                for word in definition.split([' ', ',', '[']).filter(|it| it.starts_with('-')) {
                    names.insert(format!("{command} {word}"));
                    argument = word;
                }
            }
            if let Some((_, rest)) = line.split_once("[possible values: ") {
                let values = rest.split_once(']').unwrap().0.split(", ");
                names.extend(values.map(|value| format!("{command} {argument} {value}")));
            }
        }
    }
    names
}

fn list_fields(path: &str, value: &Value, names: &mut BTreeSet<String>) {
    for (name, field) in value.as_object().into_iter().flatten() {
        names.insert(format!("{path}.{name}"));
        list_fields(&format!("{path}.{name}"), field, names);
    }
    for element in value.as_array().into_iter().flatten() {
        list_fields(&format!("{path}[]"), element, names);
    }
}

#[test]
fn every_released_command_flag_and_json_field_remains() {
    let today = listing(&all_help(), &transcript("jsonl"));
    let released = read("cli/tests/cli/released/interface.txt");
    assert!(released.lines().count() > 300, "the release's listing is incomplete");
    let removed: Vec<_> = released.lines().filter(|&name| !today.contains(name)).collect();
    assert!(removed.is_empty(), "these were released, and must keep working: {removed:#?}");
    assert_snapshot("interface.txt", &today.into_iter().map(|it| it + "\n").collect::<String>());
}
