//! Snapshots of what scripts and people rely on. Other tests say whether the values are right.

use crate::support::{FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, assert_snapshot, cli};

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
        (format!("batches {ORDERS} --from-offset 200 --limit 4"), 0),
        (format!("batches {PARTITIONS} --limit 1"), 0),
        (format!("ls {ORDERS}"), 0),
        (format!("stats {PARTITIONS}/inventory-1"), 0),
        (format!("verify {FLIPPED_BIT}"), 1),
        (format!("repair {FLIPPED_BIT} --out {out}"), 1),
    ] {
        let output = cli(&command).arg("--format").arg(format).exits(code);
        all += &format!("$ kafka-records {command}\n{}\n", output.text());
    }
    all.replace(&out, "OUT")
}

#[test]
fn json_output() {
    assert_snapshot("jsonl.txt", &transcript("jsonl"));
}

#[test]
fn text_output() {
    assert_snapshot("text.txt", &transcript("text"));
}
