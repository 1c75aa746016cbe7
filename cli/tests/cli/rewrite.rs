//! `rewrite`: its flags, its report and its exit codes.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{
    CAT, FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, cli, copy_into, entries, expected,
    offsets, segments,
};

fn out() -> (TempDir, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("orders-0");
    (scratch, out)
}

#[test]
fn the_flags_combine_and_json_lists_what_was_dropped() {
    let (_scratch, out) = out();
    let all = expected(ORDERS);
    let key = all[2]["key"].as_str().unwrap();
    let flags = "--drop-offset 0,10-12 --drop-offset 900 --to-offset 300 --compression zstd";
    let output = cli(&format!("rewrite {ORDERS} {flags} --format jsonl --key-encoding base64"))
        .args(&format!("--drop-key {key} --drop-key bm9ib2R5 --out"))
        .arg(&out)
        .exits(0);

    let (before, cut): (Vec<_>, Vec<_>) =
        all.iter().cloned().partition(|it| it["offset"].as_i64() <= Some(300));
    let (dropped, kept): (Vec<_>, Vec<_>) = before.into_iter().partition(|it| {
        it["key"] == key || [0, 10, 11, 12].contains(&it["offset"].as_i64().unwrap())
    });
    assert_eq!(cli(CAT).arg(&out).exits(0).json(), kept);
    let mut lines = output.json();
    let total = lines.pop().unwrap();
    assert_eq!(offsets(&lines), offsets(&dropped));
    assert_eq!([&lines[0]["type"], &total["type"]], ["dropped", "total"]);
    let counts = ["records", "droppedRecords", "cutRecords"].map(|name| total[name].clone());
    assert_eq!(counts, [kept.len(), dropped.len(), cut.len()]);
    assert_eq!(total["unmatchedKeys"], json!(["bm9ib2R5"]));
    assert_eq!(total["unmatchedOffsets"], json!(["900"]));
    assert_contains(&output.stderr, "note: --drop-key bm9ib2R5 matches no record before the cut");
    let batches = cli("batches --format jsonl").arg(&out).exits(0).json();
    let with_data = batches.iter().filter(|it| it["isControl"] == false && it["count"] != 0);
    let codecs: HashSet<_> = with_data.map(|batch| batch["codec"].as_str()).collect();
    assert_eq!(codecs, [Some("zstd")].into());
}

#[test]
fn a_drop_that_matches_nothing_says_so() {
    let (_scratch, out) = out();
    let output = cli("rewrite --drop-key").arg("no\u{1b}body").arg(ORDERS).arg("--out").arg(&out);
    let output = output.args("--drop-key -5 --to-offset 557").exits(0);
    assert_contains(&output.stderr, "note: --drop-key -5 matches no record");
    assert_contains(&output.stderr, "--to-offset 557 cuts nothing, since the next offset is 557");
    assert_contains(&output.stderr, r"note: --drop-key no\x1bbody matches no record");
    assert_contains(&output.stderr, "note: the copy has the same records as the original");
    assert!(!output.text().contains("dropped"));
}

#[test]
fn the_text_says_what_a_cut_kept_and_what_it_left_behind() {
    let (_scratch, out) = out();
    let flags = "--to-offset 8 --drop-offset 1,3-4 --out";
    let output = cli("rewrite testdata/broker/logs/orders-0").args(flags).arg(&out).exits(0);
    let start = "dropped: 3 records, at 1, 3-4\ncut: 515 records\nafter the cut: 1 marker kept";
    assert_contains(output.text(), start);
    assert_contains(&output.stderr, "checkpoints have the old end");
}

#[cfg(unix)]
#[test]
fn a_copy_that_would_harm_a_broker_gets_a_note() {
    let (logs, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let orders = copy_into(logs.path(), ORDERS);
    copy_into(logs.path(), "testdata/broker/logs/meta.properties");
    let lock = fs::File::create(logs.path().join(".lock")).unwrap();
    let notes = |path: &PathBuf, out: PathBuf| {
        cli("rewrite --drop-offset 210").arg(path).arg("--out").arg(out).exits(0).stderr
    };

    assert_eq!(notes(&orders, elsewhere.path().join("a")), "");
    assert_contains(&notes(&orders, logs.path().join("orders-0.new")), "a broker halts on this");
    assert_contains(&notes(&segments(&orders)[1], elsewhere.path().join("b")), "must not get it");
    rustix::fs::fcntl_lock(&lock, rustix::fs::FlockOperation::LockExclusive).unwrap();
    assert_contains(&notes(&orders, elsewhere.path().join("c")), "a running broker holds");
}

#[test]
fn without_a_copy_the_exit_code_says_why() {
    let (scratch, out) = out();
    for (arguments, code, reason) in [
        (FLIPPED_BIT, 1, "fix it first"),
        (&format!("{ORDERS} --max-batch-size 100"), 1, "--max-batch-size"),
        ("testdata/broker/logs/__cluster_metadata-0", 2, "metadata log"),
        (PARTITIONS, 2, "is not one partition"),
        ("no/such/path", 2, "no/such/path"),
        ("testdata/broker/logs/trimmed-0 --to-offset 300", 2, "starts at offset 333"),
        (&format!("{ORDERS} --drop-offset 9-3"), 2, "ends before it starts"),
        (&format!("{ORDERS} --drop-offset=-3"), 2, "expected an offset"),
        (&format!("{ORDERS} --drop-key xyz --key-encoding hex"), 2, "--drop-key is not hex"),
    ] {
        let output = cli("rewrite --out").arg(&out).args(arguments).exits(code);
        assert_contains(&output.stderr, reason);
        assert_eq!((output.text(), entries(scratch.path())), ("", vec![]));
    }
    cli("rewrite --to-offset 5 --out").arg(&out).arg(ORDERS).exits(0);
    assert_contains(&cli("rewrite --out").arg(&out).arg(ORDERS).exits(2).stderr, "not empty");
}
