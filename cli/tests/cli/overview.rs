//! `ls` and `stats`, against figures worked out from Kafka's answers.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{
    FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, cli, copy_into, entries, expected,
    json_lines, read, segments,
};

fn sum<'a>(lines: impl IntoIterator<Item = &'a Value>, field: &str) -> u64 {
    lines.into_iter().map(|line| line[field].as_u64().unwrap()).sum()
}

#[test]
fn ls_gives_the_ranges_of_a_partition_and_its_segments() {
    let line = cli("ls --format jsonl").arg(ORDERS).exits(0).json().remove(0);
    let records = expected(ORDERS);
    assert_eq!((&line["topic"], &line["partition"]), (&json!("orders"), &json!(0)));
    assert_eq!(line["firstTimestamp"], records[0]["timestamp"]);
    assert_contains(
        &read(format!("{ORDERS}/partition.metadata")),
        line["topicId"].as_str().unwrap(),
    );

    let listed = line["segments"].as_array().unwrap();
    let ranges: Value =
        listed.iter().map(|it| json!([it["startOffset"], it["endOffset"]])).collect();
    assert_eq!(ranges, json!([[0, 208], [208, 433], [433, 557]]));
    let size: u64 = segments(ORDERS).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert_eq!((sum(listed, "size"), sum([&line], "size")), (size, size));
}

#[test]
fn ls_starts_a_partition_at_its_log_start_offset() {
    let lines = cli("ls --format jsonl testdata/broker/logs").exits(0).json();
    let trimmed = lines.iter().find(|line| line["topic"] == "trimmed").unwrap();
    assert_eq!((&trimmed["startOffset"], &trimmed["endOffset"]), (&json!(333), &json!(500)));
}

#[test]
fn a_copy_that_is_set_aside_is_listed_but_not_read() {
    let logs = tempfile::tempdir().unwrap();
    let deleted = logs.path().join("orders-0.5d3c6a0e2b7f4c1d9e8a7b6c5d4e3f20-delete");
    std::fs::rename(copy_into(logs.path(), ORDERS), deleted).unwrap();
    copy_into(logs.path(), ORDERS);
    let lines = cli("ls --format jsonl").arg(logs.path()).exits(0).json();
    assert_eq!(lines.iter().map(|line| &line["state"]).collect::<Vec<_>>(), ["current", "deleted"]);
    assert_eq!(cli("cat").arg(logs.path()).exits(0).text().lines().count(), expected(ORDERS).len());
}

#[test]
fn stats_add_up_to_kafka_s_records_and_batches() {
    for case in entries("testdata/corpus/valid") {
        let records = json_lines(&read(case.join("expected.jsonl")));
        let batches = json_lines(&read(case.join("batches.jsonl")));
        let stats = cli("stats --format jsonl").arg(&case).exits(0).json().remove(0);
        assert_eq!(stats["records"], records.len(), "{case:?}");
        assert_eq!(stats["tombstones"], records.iter().filter(|it| it["value"].is_null()).count());
        assert_eq!(sum(stats["batchSizes"].as_array().unwrap(), "batches"), batches.len() as u64);
        assert_eq!(stats["size"], sum(&batches, "size"));
        for (codec, amount) in stats["codecs"].as_object().unwrap() {
            assert_eq!(
                amount["size"],
                sum(batches.iter().filter(|it| it["codec"] == **codec), "size")
            );
        }
        let producers: BTreeSet<_> =
            batches.iter().filter_map(|it| it["producerId"].as_u64()).collect();
        assert_eq!(stats["producers"], producers.len());

        let times: Vec<_> = records.iter().filter_map(|it| it["timestamp"].as_u64()).collect();
        assert_eq!(stats["minTimestamp"], json!(times.iter().min()));
        assert_eq!(stats["maxTimestamp"], json!(times.iter().max()));
        let buckets = stats["recordsOverTime"].as_array().unwrap();
        assert_eq!(sum(buckets, "records"), times.len() as u64);
        for bucket in buckets {
            let (start, width) = (sum([bucket], "timestamp"), sum([bucket], "durationMs"));
            let within = times.iter().filter(|time| (start..start + width).contains(time));
            assert_eq!(bucket["records"], within.count(), "{case:?}");
        }
    }
}

#[test]
fn the_uncompressed_size_is_that_of_the_same_batches_with_no_codec() {
    let (scratch, records) =
        (tempfile::tempdir().unwrap(), read(format!("{ORDERS}.expected.jsonl")));
    let [plain, packed] = ["none", "zstd"].map(|codec| {
        let dir = scratch.path().join(codec);
        cli("write --compression").arg(codec).arg(&dir).stdin(records.clone()).exits(0);
        cli("stats --format jsonl").arg(dir).exits(0).json().remove(0)
    });
    assert_eq!(packed["uncompressedSize"], plain["size"]);
    assert!(packed["size"].as_u64() < plain["size"].as_u64());
}

#[test]
fn stats_find_the_open_transaction_and_total_the_partitions() {
    let mut lines = cli("stats --format jsonl").arg(PARTITIONS).exits(0).json();
    let total = lines.pop().unwrap();
    assert_eq!(
        (&total["type"], &total["records"]),
        (&json!("total"), &json!(sum(&lines, "records")))
    );
    assert_eq!(
        total["records"],
        sum(total["recordsOverTime"].as_array().unwrap(), "records") + untimed()
    );

    let open: Vec<_> =
        lines.iter().flat_map(|it| it["openTransactions"].as_array().unwrap()).collect();
    let first = expected(ORDERS).into_iter().find(|record| record["offset"] == 546).unwrap();
    assert_eq!(open.len(), 1);
    assert_eq!(
        (&open[0]["firstOffset"], &open[0]["firstTimestamp"]),
        (&first["offset"], &first["timestamp"])
    );
    assert!(open[0]["ageMs"].as_u64() > Some(0));
    assert_contains(cli("stats").arg(PARTITIONS).exits(0).text(), "\norders-0\t2001\t1\t546\t");
}

/// How many records of the corpus's partitions have no timestamp.
fn untimed() -> u64 {
    let records = expected(&format!("{PARTITIONS}/sensor-readings-2"));
    records.iter().filter(|record| record["timestamp"] == -1).count() as u64
}

#[test]
fn stats_count_what_is_intact_after_damage() {
    let intact = cli("cat --skip-damaged").arg(FLIPPED_BIT).exits(1).text().lines().count();
    assert_eq!(cli("stats --format jsonl").arg(FLIPPED_BIT).exits(1).json()[0]["records"], intact);
}
