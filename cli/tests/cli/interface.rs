//! Snapshots of what scripts and people rely on. Other tests say whether the values are right.

use serde_json::Value;

use crate::support::{FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, assert_snapshot, cli};

const METADATA: &str = "testdata/metadata/3.9.1/logs";

#[test]
fn help() {
    let overview = cli("-h").exits(0).text().to_owned();
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    let mut all = overview.clone();
    for command in commands.filter(|&command| command != "help") {
        let help = cli(command).arg("-h").exits(0);
        assert_contains(help.text(), "\nExample");
        all += &format!("\n$ kafka-records {command} -h\n{}", help.text());
    }
    assert_snapshot("help.txt", &all);
}

/// The commands that read, each with its exit code.
fn transcript(format: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("out").display().to_string();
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
        (format!("repair {FLIPPED_BIT} --out {out}"), 1),
        (format!("groups {METADATA}"), 0),
        (format!("cluster {METADATA}"), 0),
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
