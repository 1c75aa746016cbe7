//! What earlier releases wrote and printed must stay readable.

use std::path::{Path, PathBuf};

use crate::answers::includes;
use crate::support::{assert_contains, cli, entries, json_lines, read};

const ENCODINGS: [&str; 3] = ["auto", "base64", "hex"];
const PARTITION: &str = "events-0";

fn releases() -> Vec<PathBuf> {
    let mut folders = entries("testdata/released");
    folders.retain(|path| path.is_dir());
    assert!(!folders.is_empty());
    folders
}

/// Asserts that `cat` prints the lines that `release` stored. It may add fields to them.
fn assert_prints_stored_lines(partition: &Path, release: &Path) {
    for encoding in ENCODINGS {
        let stored = json_lines(&read(release.join(format!("{encoding}.jsonl"))));
        let cat = cli("cat --format jsonl --encoding").arg(encoding).arg(partition);
        let printed = cat.exits(0).json();
        assert!(!stored.is_empty(), "{release:?}");
        assert_eq!(printed.len(), stored.len(), "{release:?}");
        for (printed, stored) in printed.iter().zip(&stored) {
            assert!(includes(printed, stored), "{release:?}: {stored} became {printed}");
        }
    }
}

#[test]
fn stored_partitions_verify_clean() {
    for release in releases() {
        let output = cli("verify").arg(release.join(PARTITION)).exits(0);
        let records = read(release.join("auto.jsonl")).lines().count();
        assert_contains(output.text(), &format!("sound: {records} records"));
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn cat_prints_every_stored_field_with_the_same_value() {
    for release in releases() {
        assert_prints_stored_lines(&release.join(PARTITION), &release);
    }
}

#[test]
fn write_takes_the_stored_lines_and_gives_the_same_records() {
    for release in releases() {
        for encoding in ENCODINGS {
            let dir = tempfile::tempdir().unwrap();
            let lines = read(release.join(format!("{encoding}.jsonl")));
            cli("write --encoding").arg(encoding).arg(dir.path()).stdin(lines).exits(0);
            assert_prints_stored_lines(dir.path(), &release);
        }
    }
}
