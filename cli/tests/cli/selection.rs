//! The flags that select records, compared with the same selection from Kafka's records.

use std::fs;

use serde_json::Value;

use crate::support::{
    CAT, FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, cli, expected, json_lines, offsets,
    read, segments,
};

const SENSORS: &str = "testdata/corpus/partitions/sensor-readings-2";

fn select(flags: &str, partition: &str) -> Vec<i64> {
    cli(&format!("{CAT} {flags} {partition}")).exits(0).offsets()
}

fn time(record: &Value) -> i64 {
    record["timestamp"].as_i64().unwrap()
}

#[test]
fn both_offsets_are_inclusive() {
    let mut wanted = offsets(&expected(ORDERS));
    let (from, to) = (wanted[150], wanted[300]);
    wanted.retain(|offset| (from..=to).contains(offset));
    assert_eq!(select(&format!("--from-offset {from} --to-offset {to}"), ORDERS), wanted);
    assert_eq!(select("--from-offset 9 --to-offset 8", ORDERS), [0; 0]);
}

#[test]
fn times_start_at_the_lookup_and_leave_out_what_is_later() {
    let records = expected(SENSORS);
    let (from, to) = (time(&records[20]), time(&records[120]));
    let started = records.iter().skip_while(|record| time(record) < from);
    let wanted = offsets(started.filter(|record| time(record) <= to));
    let flags = format!("--from-time {from} --to-time {to}");
    assert!(wanted.len() > 50);
    assert_eq!(select(&flags, SENSORS), wanted);

    let bytes: Vec<u8> =
        segments(SENSORS).iter().flat_map(|file| fs::read(file).unwrap()).collect();
    assert_eq!(cli(&format!("{CAT} {flags} -")).stdin(bytes).exits(0).offsets(), wanted);
}

#[test]
fn a_time_can_be_written_in_several_ways() {
    let wanted = select("--from-time 1700505870000", ORDERS);
    assert!(!wanted.is_empty() && wanted.len() < expected(ORDERS).len());
    for time in ["2023-11-20T18:44:30Z", "2023-11-20T20:44:30.000+02:00", "2023-11-20 18:44:30"] {
        assert_eq!(cli(CAT).arg("--from-time").arg(time).arg(ORDERS).exits(0).offsets(), wanted);
    }
    assert_eq!(select("--from-time 2023-11-20", ORDERS), offsets(&expected(ORDERS)));
    assert_eq!(select("--from-time 2023-11-21", ORDERS), [0; 0]);
    for time in ["yesterday", "01/02/2023", "2023-11-20T18:44[Europe/Paris]"] {
        assert_contains(
            &cli("cat --from-time").arg(time).arg(ORDERS).exits(2).stderr,
            "a date like",
        );
    }
}

#[test]
fn a_key_selects_its_records() {
    let records = expected(ORDERS);
    let index = records.iter().position(|record| record["key"].is_string()).unwrap();
    let key = records[index]["key"].as_str().unwrap();
    let wanted = offsets(records.iter().filter(|record| record["key"] == key));
    assert_eq!(select(&format!("--key {key} --key-encoding base64"), ORDERS), wanted);

    let plain = cli("cat --format jsonl").arg(ORDERS).exits(0).json().remove(index);
    assert_eq!(select(&format!("--key {}", plain["key"].as_str().unwrap()), ORDERS), wanted);
    assert_contains(
        &cli("cat --key xyz --key-encoding hex").arg(ORDERS).exits(2).stderr,
        "not hex",
    );
}

#[test]
fn a_producer_id_selects_its_batches_and_records() {
    let case = "testdata/corpus/valid/transactions";
    let mut batches = json_lines(&read(format!("{case}/batches.jsonl")));
    let producer =
        batches.iter().find(|batch| batch["isTransactional"] == true).unwrap()["producerId"]
            .clone();
    batches.retain(|batch| batch["producerId"] == producer);
    let flag = format!("--producer-id {producer}");
    assert_eq!(cli(&format!("batches --format jsonl {flag} {case}")).exits(0).json(), batches);

    let contains = |batch: &Value, offset| {
        (batch["baseOffset"].as_i64()..=batch["lastOffset"].as_i64()).contains(&offset)
    };
    let mut wanted = offsets(&json_lines(&read(format!("{case}/expected.jsonl"))));
    wanted.retain(|&offset| batches.iter().any(|batch| contains(batch, Some(offset))));
    assert_eq!(select(&flag, case), wanted);
}

#[test]
fn a_limit_counts_across_partitions() {
    assert_eq!(select("--limit 400", PARTITIONS).len(), 400);
    assert_eq!(select("--limit 0", PARTITIONS).len(), 0);
    assert_eq!(
        cli("batches --format jsonl --limit 100").arg(PARTITIONS).exits(0).json().len(),
        100
    );
}

#[test]
fn batches_are_shown_whole_wherever_a_seek_lands() {
    let case = "testdata/corpus/valid/java-v1";
    let batches = json_lines(&read(format!("{case}/batches.jsonl")));
    let wrapper = batches.iter().find(|batch| batch["count"].as_i64() > Some(2)).unwrap();
    let flags = format!("--from-offset {0} --to-offset {0}", wrapper["lastOffset"]);
    let found = cli(&format!("batches --format jsonl {flags} {case}")).exits(0).json();
    assert_eq!(found, std::slice::from_ref(wrapper));
}

#[test]
fn damage_outside_the_selection_is_no_error() {
    assert_eq!(select("--to-offset 5", FLIPPED_BIT), [0, 1, 2, 3, 4, 5]);
    assert_eq!(select("--from-offset 15 --limit 1", FLIPPED_BIT), [15]);
    cli("cat --to-offset 6").arg(FLIPPED_BIT).exits(1);
}

#[test]
fn an_isolation_level_can_be_spelled_as_in_a_consumer_s_config() {
    for (level, answers) in [("read_committed", "committed"), ("read_uncommitted", "expected")] {
        let wanted = offsets(&json_lines(&read(format!("{ORDERS}.{answers}.jsonl"))));
        assert_eq!(select(&format!("--isolation {level}"), ORDERS), wanted);
    }
}

#[test]
fn a_pipe_cannot_be_read_committed() {
    assert_contains(&cli("cat --isolation read-committed -").exits(2).stderr, "needs a file");
}

#[test]
fn a_partition_s_files_give_what_its_directory_gives() {
    for isolation in ["read-uncommitted", "read-committed"] {
        let cat = || cli(CAT).arg("--isolation").arg(isolation);
        let files =
            crate::support::segments(ORDERS).into_iter().fold(cat(), |it, file| it.arg(file));
        assert_eq!(files.exits(0).text(), cat().arg(ORDERS).exits(0).text());
    }
}
