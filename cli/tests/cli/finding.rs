//! `cat`'s flags for finding records, compared with the same selection from Kafka's records.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::random::Random;
use crate::support::{
    CAT, FLIPPED_BIT, ORDERS, PARTITIONS, assert_contains, cli, copy_into, corpus_cases,
    corrupt_byte, entries, expected, json_lines, offsets, read, segments,
};

pub(crate) const LOGS: &str = "testdata/broker/logs";

pub(crate) fn bytes(field: &Value) -> Option<Vec<u8>> {
    field.as_str().map(|text| BASE64_STANDARD.decode(text).unwrap())
}

fn key_or_value_matches(record: &Value, test: impl Fn(&[u8]) -> bool) -> bool {
    [&record["key"], &record["value"]].into_iter().filter_map(bytes).any(|field| test(&field))
}

fn escaped(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!(r"\x{byte:02x}")).collect()
}

fn latest(records: &[Value]) -> Vec<Value> {
    let last: HashMap<_, _> = records.iter().map(|it| (&it["key"], &it["offset"])).collect();
    let is_live = |it: &&Value| it["key"].is_string() && it["value"].is_string();
    records.iter().filter(is_live).filter(|it| last[&it["key"]] == &it["offset"]).cloned().collect()
}

fn last(records: &[Value], count: usize) -> &[Value] {
    &records[records.len().saturating_sub(count)..]
}

fn concatenated(dir: impl AsRef<Path>) -> Vec<u8> {
    segments(dir).iter().flat_map(|file| fs::read(file).unwrap()).collect()
}

/// Each partition, with the file of Kafka's records and the isolation level that it read them at.
fn cases() -> Vec<(PathBuf, PathBuf, &'static str)> {
    let valid = corpus_cases("valid").into_iter();
    let mut cases: Vec<_> =
        valid.map(|it| (it.clone(), it.join("expected.jsonl"), "read-uncommitted")).collect();
    for dir in entries(PARTITIONS).into_iter().filter(|it| it.is_dir()) {
        cases.push((dir.clone(), dir.with_extension("expected.jsonl"), "read-uncommitted"));
        cases.push((dir.clone(), dir.with_extension("committed.jsonl"), "read-committed"));
    }
    cases
}

/// Returns random flags, and the records that they select when applied in the order that the help
/// states.
fn choose(mut records: Vec<Value>, random: &mut Random) -> (Vec<String>, Vec<Value>) {
    let number = |record: &Value, field: &str| record[field].as_i64().unwrap();
    let [early, late, sample] = [0..1, 1..2, 0..2].map(|halves| {
        let half = records.len().div_ceil(2);
        let index = halves.start * half + random.below(halves.len() * half);
        records[index.min(records.len() - 1)].clone()
    });
    let mut flags = Vec::new();
    let mut uses = |one_in: usize, flag: String| {
        let is_used = random.below(one_in) == 0;
        flags.extend(is_used.then_some(flag));
        is_used
    };
    let (from, to) = (number(&early, "offset"), number(&late, "offset"));
    if uses(5, format!("--from-offset={from}")) {
        records.retain(|it| number(it, "offset") >= from);
    }
    if uses(5, format!("--to-offset={to}")) {
        records.retain(|it| number(it, "offset") <= to);
    }
    let time = number(&late, "timestamp");
    if uses(5, format!("--to-time={time}")) {
        records.retain(|it| number(it, "timestamp") <= time);
    }
    if uses(3, "--latest".into()) {
        records = latest(&records);
    }
    let value = bytes(&sample["value"]).unwrap_or_default();
    let part = &value[value.len() / 2..value.len().min(value.len() / 2 + 2)];
    if uses(2, format!("--grep={}", escaped(part))) {
        let has_part = |field: &[u8]| (0..=field.len()).any(|at| field[at..].starts_with(part));
        records.retain(|it| key_or_value_matches(it, has_part));
    }
    if let Some(name) = sample["headers"][0]["key"].as_str()
        && uses(3, format!("--header={name}"))
    {
        records.retain(|it| it["headers"].as_array().unwrap().iter().any(|it| it["key"] == name));
    }
    let count = 1 + sample["offset"].as_u64().unwrap() as usize % 40;
    if uses(2, format!("--tail={count}")) {
        records = last(&records, count).into();
    }
    if uses(5, "--limit=5".into()) {
        records.truncate(5);
    }
    (flags, records)
}

#[test]
fn the_flags_combine_in_the_stated_order_on_files_and_pipes() {
    let (random, mut found) = (&mut Random::new(17), 0);
    for (dir, answers, isolation) in cases() {
        let records = json_lines(&read(answers));
        for round in 0..if records.is_empty() { 0 } else { 6 } {
            let (flags, wanted) = choose(records.clone(), random);
            let mut cat = cli(CAT).args("--isolation").arg(isolation);
            cat.command.args(flags.iter().rev());
            found += wanted.len();
            let (printed, wanted) = match round {
                0 => (cat.arg("--count").arg(&dir), vec![json!({"count": wanted.len()})]),
                1 | 2 if isolation == "read-uncommitted" => {
                    (cat.arg("-").stdin(concatenated(&dir)), wanted)
                }
                _ => (cat.arg(&dir), wanted),
            };
            assert!(printed.exits(0).json() == wanted, "{dir:?} {isolation} {flags:?} {round}");
        }
    }
    assert!(found > 1000, "the flags left only {found} records");
}

/// A partition with these lines of `write`.
pub(crate) fn written(
    scratch: &Path,
    flags: &str,
    lines: impl IntoIterator<Item = Value>,
) -> PathBuf {
    let lines: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    let dir = scratch.join("t-0");
    cli("write").args(flags).arg(&dir).stdin(lines).exits(0);
    dir
}

#[test]
fn grep_sees_each_key_and_value_by_itself_as_bytes() {
    let lines = [
        json!({"key": "ab", "value": "cd", "headers": [{"key": "needle", "value": "needle"}]}),
        json!({"key": "needle", "value": null}),
        json!({"key": null, "value": "a needle\nin CAFÉ"}),
        json!({"key": null, "value": {"base64": "AP/+"}}),
        json!({"key": null, "value": null}),
        json!({"key": "", "value": "-x"}),
        json!({"key": null, "value": "z".repeat(300)}),
    ];
    for codec in ["none", "lz4"] {
        let scratch = tempfile::tempdir().unwrap();
        let dir = written(scratch.path(), &format!("--compression {codec}"), lines.clone());
        for (pattern, wanted) in [
            ("needle", &[1, 2][..]),
            ("^needle$", &[1]),
            (r"\bneedle\b|^cd", &[0, 1, 2]),
            ("(?s)ab.*cd", &[]),
            ("(?s)needle.in", &[2]),
            (r"\x00\xff.$", &[3]),
            ("(?i)café", &[2]),
            (r"(?u)F\pL$", &[2]),
            ("^$", &[5]),
            ("", &[0, 1, 2, 3, 5, 6]),
            // The length of the value stands between it and the key.
            (r"ab\x04cd", &[]),
            (&"z".repeat(300), &[6]),
            (&"z".repeat(301), &[]),
            ("-x", &[5]),
        ] {
            let found = cli(CAT).arg("--grep").arg(pattern).arg(&dir).exits(0).offsets();
            assert_eq!(found, wanted, "{pattern} in {codec}");
        }
    }
}

#[test]
fn a_header_matches_by_name_and_whole_value() {
    let headers = [
        json!([{"key": "a", "value": "1"}, {"key": "a", "value": "x=y"}]),
        json!([{"key": "a", "value": "12"}, {"key": "b", "value": ""}]),
        json!([{"key": "a", "value": "1"}, {"key": "b", "value": null}]),
    ];
    let scratch = tempfile::tempdir().unwrap();
    let dir = written(scratch.path(), "", headers.map(|it| json!({"headers": it})));
    for (flags, wanted) in [
        ("--header a=1", &[0, 2][..]),
        ("--header a=x=y", &[0]),
        ("--header b=", &[1]),
        ("--header b", &[1, 2]),
        ("--header a=1 --header b", &[2]),
        ("--header A=1", &[]),
    ] {
        assert_eq!(cli(CAT).args(flags).arg(&dir).exits(0).offsets(), wanted, "{flags}");
    }
}

#[test]
fn a_topic_is_chosen_by_its_whole_name_and_a_tail_is_each_partition_s() {
    let answers = |name| json_lines(&read(format!("testdata/broker/answers/{name}.jsonl")));
    let all = ["audit.trail-0", "events-0", "events-1"].map(answers);
    let cat = |flags| cli(CAT).args("--topic events --topic audit.trail").args(flags).arg(LOGS);
    assert_eq!(cat("").exits(0).offsets(), offsets(all.iter().flatten()));
    assert_eq!(
        cli(CAT).args("--topic events,audit.trail").arg(LOGS).exits(0).stdout,
        cat("").exits(0).stdout
    );
    let tails = offsets(all.iter().flat_map(|it| last(it, 3)));
    assert_eq!(cat("--tail 3").exits(0).offsets(), tails);
    assert_eq!(cat("--tail 3 --limit 4").exits(0).offsets(), tails[..4]);
    assert_eq!(cat("--tail 0 --count").exits(0).text(), "{\"count\":0}\n");

    let absent = cli("cat --count --topic event").arg(LOGS).exits(2);
    assert_contains(&absent.stderr, "--topic event matches no partition; other topics are __clu");
    assert_eq!(absent.text(), "");
    assert_contains(&cli("cat --topic t -").exits(2).stderr, "its topic is unknown");
}

#[test]
fn a_tail_starts_no_earlier_than_the_lookup_by_time_and_keeps_what_is_out_of_order() {
    let records = json_lines(&read("testdata/broker/answers/events-0.jsonl"));
    let time = records[893]["timestamp"].as_i64();
    let start = records.iter().position(|it| it["timestamp"].as_i64() >= time).unwrap();
    assert!(records[start..].iter().any(|it| it["timestamp"].as_i64() < time));
    for count in [106, 500] {
        let flags = format!("--tail {count} --from-time {} {LOGS}/events-0", time.unwrap());
        assert_eq!(cli(CAT).args(&flags).exits(0).json(), last(&records[start..], count));
    }
}

#[test]
fn a_tail_remarks_on_deleted_records_only_if_it_prints_some() {
    let stderr =
        |count| cli("cat --tail").arg(count).arg(format!("{LOGS}/trimmed-0")).exits(0).stderr;
    assert_eq!(stderr("167"), "");
    assert_contains(&stderr("168"), "below offset 333 are deleted");
}

#[cfg(target_os = "linux")]
#[test]
fn a_tail_reads_little_of_a_long_log() {
    use kafka_records::log::{PartitionWriter, WriteOptions};
    use kafka_records::{Batch, BatchBuilder, BatchOptions, Marker, NewRecord};

    const DENSE: i64 = 30_000;
    const FAR: i64 = 2_000_000_000;
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("t-0");
    let mut writer = PartitionWriter::create(&dir, WriteOptions::new()).unwrap();
    for offset in (0..DENSE).chain([FAR / 2, FAR]) {
        let key = (offset % 100).to_string();
        writer
            .push(NewRecord::new(0).offset(offset).key(key.as_bytes()).value(&[b'x'; 2000]))
            .unwrap();
    }
    for offset in FAR + 1..FAR + 500 {
        let options = BatchOptions::new().base_offset(offset).producer(7, 0, -1);
        let mut builder = BatchBuilder::new(Vec::new(), options.transactional(true).control(true));
        builder.push_marker(0, Marker::commit(0)).unwrap();
        writer.append(&Batch::parse(builder.finish().unwrap()).unwrap()).unwrap();
    }
    writer.finish().unwrap();

    for (flags, wanted) in [
        ("--tail 1", vec![FAR]),
        ("--tail 4", vec![DENSE - 2, DENSE - 1, FAR / 2, FAR]),
        ("--tail 2 --grep ^42$", vec![DENSE - 158, DENSE - 58]),
        ("--tail 1 --to-offset 15000", vec![15_000]),
        ("--tail 1 --isolation read-committed", vec![FAR]),
    ] {
        // A shell's figures include those of the children that it has waited for.
        let script = format!(r#""$0" cat --template '%o\n' {flags} "$1" && cat /proc/$$/io >&2"#);
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_kafka-records")]).arg(&dir);
        let output = shell.output().unwrap();
        let [printed, io] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(json_lines(&printed), wanted, "{flags}: {io}");
        let bytes_read: i64 = io.split_whitespace().nth(1).unwrap().parse().unwrap();
        assert!((2000..DENSE * 2000 / 4).contains(&bytes_read), "{flags} read {bytes_read} bytes");
    }
}

#[test]
fn damage_fails_a_count_and_only_a_tail_that_reaches_it() {
    let intact = json_lines(&read(format!("{FLIPPED_BIT}/expected.jsonl")));
    let count = cli("cat --count").arg(FLIPPED_BIT).exits(1);
    assert_eq!(count.text(), format!("{}\n", intact.len()));

    let (scratch, records) = (tempfile::tempdir().unwrap(), expected(ORDERS));
    let dir = copy_into(scratch.path(), ORDERS);
    corrupt_byte(&segments(&dir)[1], 100);
    assert_eq!(cli(CAT).args("--tail 20").arg(&dir).exits(0).json(), last(&records, 20));
    assert_contains(&cli("cat --tail 450").arg(&dir).exits(1).stderr, "--skip-damaged reads on");
    assert_eq!(cli(CAT).args("--tail 450 --skip-damaged").arg(&dir).exits(1).json().len(), 450);
    cli("cat --tail 1 --grep no-such-thing").arg(&dir).exits(1);
}

#[test]
fn damage_never_lets_a_stale_value_pass_for_the_latest() {
    let scratch = tempfile::tempdir().unwrap();
    let lines = [("a", "old"), ("a", "new"), ("b", "only")];
    let lines = lines.map(|(key, value)| json!({"key": key, "value": value}));
    let dir = written(scratch.path(), "--batch-size 1", lines);
    let cat = |flags| cli("cat --latest --template %k=%s,").args(flags).arg(&dir);
    assert_eq!(cat("").exits(0).text(), "a=new,b=only,");
    assert_eq!(cat("--grep old").exits(0).text(), "");
    assert_eq!(cat("--to-offset 0").exits(0).text(), "a=old,");

    let file = &segments(&dir)[0];
    corrupt_byte(file, fs::read(file).unwrap().windows(3).position(|it| it == b"new").unwrap());
    for flags in ["", "--limit 1", "--key a", "--tail 1"] {
        let output = cat(flags).exits(1);
        assert_eq!(output.text(), "");
        assert_contains(&output.stderr, "may replace any value");
    }
    let output = cat("--skip-damaged").exits(1);
    assert_eq!((output.text(), output.stderr.matches("error:").count()), ("a=old,b=only,", 1));
    assert_contains(&output.stderr, "may have replaced or deleted these values");
}

#[test]
fn latest_takes_every_producer_into_account_and_says_what_it_leaves_out() {
    let all = cli(CAT).arg("--latest").arg(ORDERS).exits(0);
    let keyless = expected(ORDERS).iter().filter(|it| it["key"].is_null()).count();
    assert_contains(&all.stderr, &format!("leaves out {keyless} records with no key"));
    assert_contains(&all.stderr, "aborted and open transactions count too");

    let own = cli(CAT).args("--producer-id 1646").arg(ORDERS).exits(0).json();
    let mut wanted = latest(&expected(ORDERS));
    wanted.retain(|it| own.contains(it));
    assert!(!wanted.is_empty() && wanted != latest(&own));
    assert_eq!(cli(CAT).args("--latest --producer-id 1646").arg(ORDERS).exits(0).json(), wanted);

    let files = segments(ORDERS);
    let pieces = cli("cat --latest").arg(&files[0]).arg(&files[2]).exits(0);
    assert_contains(&pieces.stderr, "orders-0 is given more than once or in pieces");
}

#[test]
fn batches_that_are_not_yet_numbered_are_told_apart() {
    use kafka_records::{BatchBuilder, BatchOptions, NewRecord};

    let batches = ["a1", "b2", "a3"].map(|text| {
        let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
        let (key, value) = text.as_bytes().split_at(1);
        builder.push(NewRecord::new(0).key(key).value(value)).unwrap();
        builder.finish().unwrap().to_vec()
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, batches.concat()).unwrap();
    for flags in ["--latest", "--tail 2"] {
        let output = cli("cat --template %o%k%s").args(flags).arg(file.path()).exits(0);
        assert_eq!(output.text(), "0b20a3", "{flags}");
    }
}

#[test]
fn invalid_flags_are_refused_with_the_reason() {
    for (flags, reason) in [
        ("--count --follow", "cannot be used with"),
        ("--count --template %o", "cannot be used with"),
        ("--latest --follow", "cannot be used with"),
        ("--template %o --format jsonl", "give only one"),
        ("--tail 1 --follow -", "a pipe has no end"),
        ("--grep a(", "at character 2: unclosed group"),
        (r#"--grep {"id":7"#, r"to find a { itself, write \{"),
        (r"--grep \pL", "needs (?u)"),
        ("--grep a{1000}{1000}{1000}", "too large"),
        ("--template %z", "%z is unknown"),
        ("--template a%", "a lone %"),
        (r"--template \x41B", "41B is more than a byte"),
        (r"--template \xz", "needs hexadecimal digits"),
    ] {
        let output = cli("cat").args(flags).arg(ORDERS).exits(2);
        assert_contains(&output.stderr, reason);
        assert_eq!(output.text(), "");
    }
}
