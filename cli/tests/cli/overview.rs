//! `ls` and `stats`, against figures worked out from Kafka's answers.

use std::collections::{BTreeSet, HashMap};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kafka_records::log::{PartitionWriter, WriteOptions};
use kafka_records::{Codec, NewRecord};
use serde_json::{Value, json};

use crate::support::{
    FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, cli, copy_into, corpus_cases, expected,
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
    for case in corpus_cases("valid") {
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

/// The records and the bytes of each key.
fn weights(records: impl IntoIterator<Item = (Vec<u8>, usize)>) -> HashMap<Vec<u8>, [u64; 2]> {
    let mut weights = HashMap::<_, [u64; 2]>::new();
    for (key, value_size) in records {
        let size = (key.len() + value_size) as u64;
        let [records, bytes] = weights.entry(key).or_default();
        (*records, *bytes) = (*records + 1, *bytes + size);
    }
    weights
}

const RANKINGS: [(&str, &str); 2] = [("keysByRecords", "records"), ("keysBySize", "size")];

fn key_bytes(key: &Value) -> Vec<u8> {
    let decoded = || BASE64_STANDARD.decode(key["base64"].as_str().unwrap()).unwrap();
    key.as_str().map_or_else(decoded, Vec::from)
}

#[test]
fn the_heaviest_keys_are_those_of_kafka_s_records() {
    let mut lines = cli("stats --format jsonl").arg(PARTITIONS).exits(0).json();
    let (total, mut all) = (lines.pop().unwrap(), HashMap::new());
    let name = |it: &Value| format!("{}-{}", it["topic"].as_str().unwrap(), it["partition"]);
    for line in &lines {
        let decoded = |field: &Value| Some(BASE64_STANDARD.decode(field.as_str()?).unwrap());
        let records = expected(&format!("{PARTITIONS}/{}", name(line))).into_iter();
        let keyed = records.filter_map(|it| {
            Some((decoded(&it["key"])?, decoded(&it["value"]).unwrap_or_default().len()))
        });
        all.extend(weights(keyed).into_iter().map(|(key, weight)| ((name(line), key), weight)));
    }
    for line in lines.iter().chain([&total]) {
        for (index, (ranking, field)) in RANKINGS.into_iter().enumerate() {
            let own = all.iter().filter(|((it, _), _)| line == &total || *it == name(line));
            let mut heaviest: Vec<_> = own.map(|(_, weight)| weight[index]).collect();
            heaviest.sort_by(|a, b| b.cmp(a));
            let keys = line[ranking]["keys"].as_array().unwrap();
            assert_eq!(keys.iter().map(|it| sum([it], field)).collect::<Vec<_>>(), heaviest[..10]);
            assert_eq!(line[ranking]["othersAtMost"], *heaviest.get(10).unwrap_or(&0));
            assert_eq!(line[ranking]["isEstimate"], false);
            for key in keys {
                let place = (name(if line == &total { key } else { line }), key_bytes(&key["key"]));
                assert_eq!(all[&place], [sum([key], "records"), sum([key], "size")]);
            }
        }
    }
}

/// A file with a record for each key and size of value.
fn file_of(records: impl Iterator<Item = (Vec<u8>, usize)>) -> tempfile::TempDir {
    let (dir, zeros) = (tempfile::tempdir().unwrap(), vec![0; 1 << 20]);
    let options = WriteOptions::new().codec(Codec::ZSTD).compression_level(1);
    let mut writer = PartitionWriter::create(dir.path().join("t-0"), options).unwrap();
    for (key, size) in records {
        writer.push(NewRecord::new(0).key(&key).value(&zeros[..size])).unwrap();
    }
    writer.finish().unwrap();
    dir
}

#[test]
fn among_too_many_keys_the_heavy_are_found_and_the_estimates_hold() {
    // The heavy ones begin only when the others have filled the table.
    let records = (0..60_000).map(|index| match index {
        59_000 => (b"large".to_vec(), 1 << 20),
        30_000.. if index % 50 == 0 => (b"frequent".to_vec(), 1),
        _ => (format!("key-{}", index % 45_000).into_bytes(), index % 20),
    });
    let (truth, dir) = (weights(records.clone()), file_of(records));
    let [alone, shared] = ["1", "3"].map(|threads| {
        let mut stats = cli("stats --format jsonl").arg(dir.path());
        stats.command.env("KAFKA_RECORDS_THREADS", threads).env("KAFKA_RECORDS_PART_SIZE", "20k");
        stats.exits(0).json().remove(0)
    });
    assert_eq!(alone, shared);
    for (index, (ranking, _)) in RANKINGS.into_iter().enumerate() {
        let (ranking, mut others) = (&alone[ranking], truth.clone());
        assert_eq!(ranking["keys"][0]["key"], ["frequent", "large"][index]);
        assert_eq!(ranking["isEstimate"], true);
        for key in ranking["keys"].as_array().unwrap() {
            let [records, size] = others.remove(&key_bytes(&key["key"])).unwrap();
            assert!((sum([key], "records")..=sum([key], "maxRecords")).contains(&records), "{key}");
            assert!((sum([key], "size")..=sum([key], "maxSize")).contains(&size), "{key}");
            assert_eq!(key["isEstimate"], key["records"] != key["maxRecords"]);
        }
        assert!(others.values().all(|weight| weight[index] <= sum([ranking], "othersAtMost")));
    }
    let frequent = &alone["keysByRecords"]["keys"][0];
    assert!(sum([frequent], "maxRecords") - sum([frequent], "records") <= 60_000 / 4096);
    assert_contains(cli("stats").arg(dir.path()).exits(0).text(), "most records (an estimate: ");
}

#[cfg(target_os = "linux")]
#[test]
fn huge_keys_are_distinguished_in_bounded_memory() {
    let start = "€".repeat(100_000);
    let dir = file_of((0..201).map(|index| (format!("{start}{:03}", index % 200).into_bytes(), 0)));
    // The keys take 60 MB in all.
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"ulimit -d 32768 && exec "$0" stats --format jsonl "$1""#]);
    let output = shell.arg(env!("CARGO_BIN_EXE_kafka-records")).arg(dir.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let line = json_lines(str::from_utf8(&output.stdout).unwrap()).remove(0);
    let keys = &line["keysByRecords"]["keys"];
    assert_eq!((&keys[0]["records"], &keys[1]["records"]), (&json!(2), &json!(1)));
    assert_eq!((&keys[0]["key"], &keys[0]["keySize"]), (&json!("€".repeat(42)), &json!(300_003)));
}
