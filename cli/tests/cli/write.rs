//! `write`: what `cat` prints comes back, and bad input leaves nothing.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    CAT, ORDERS, PARTITIONS, assert_contains, cli, entries, expected, read, segments,
};

/// Writes `input`, and gives what `cat` then prints.
#[track_caller]
fn written(flags: &str, input: impl Into<Vec<u8>>, cat: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("out");
    cli(&format!("write {flags}")).arg(&dir).stdin(input).exits(0);
    cli("verify").arg(&dir).exits(0);
    cli(cat).arg(&dir).exits(0).text().into()
}

#[test]
fn every_valid_case_comes_back() {
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"].into_iter().cycle();
    let encodings = ["auto", "base64", "hex"].into_iter().cycle();
    for ((case, codec), encoding) in
        entries("testdata/corpus/valid").iter().zip(codecs).zip(encodings)
    {
        let lines = cli("cat --format jsonl --encoding").arg(encoding).arg(case).exits(0).stdout;
        let flags = format!("--encoding {encoding} --compression {codec}");
        assert_eq!(written(&flags, lines, CAT), read(case.join("expected.jsonl")), "{case:?}");
    }
}

#[test]
fn each_encoding_keeps_awkward_records() {
    let forms = [
        ("auto", r#""key":"","value":{"base64":"/wA="}"#, r#""a\"\\\n\u007fé""#),
        ("base64", r#""key":"","value":"/wA=""#, r#""YSJcCn/DqQ==""#),
        ("hex", r#""key":"","value":"ff00""#, r#""61225c0a7fc3a9""#),
    ];
    let lines = |fields: &str, text: &str| {
        let headers =
            format!(r#"[{{"key":{{"base64":"gA=="}},"value":null}},{{"key":"","value":{text}}}]"#);
        format!(
            "{{\"offset\":3,\"timestamp\":-1,{fields},\"headers\":{headers}}}\n\
             {{\"offset\":9007199254740993,\"timestamp\":9223372036854775807,\"key\":null,\"value\":\"\",\"headers\":[]}}\n"
        )
    };
    for (from, fields, text) in forms {
        let input = lines(fields, text);
        for (to, fields, text) in forms {
            let cat = format!("cat --format jsonl --encoding {to}");
            assert_eq!(
                written(&format!("--encoding {from}"), input.clone(), &cat),
                lines(fields, text)
            );
        }
    }
}

#[test]
fn records_without_offsets_are_numbered() {
    let input = "{\"value\":\"a\"}\n{\"offset\":7,\"value\":\"b\"}\n{\"key\":\"c\"}";
    assert_eq!(written("", input, "cat"), "0\t-\tnull\ta\n7\t-\tnull\tb\n8\t-\tc\tnull\n");
    assert_eq!(written("", "", "cat"), "");
}

#[test]
fn text_as_people_save_it_gives_the_same_records() {
    let clean = read(format!("{ORDERS}.expected.jsonl"));
    let saved = format!("\u{feff}{}", clean.replace('\n', " \r\n\r\n").trim_end());
    assert_eq!(written("--encoding base64", saved, CAT), clean);
}

#[test]
fn the_flags_shape_the_files() {
    let (dir, id) = (tempfile::tempdir().unwrap(), "-_QE2LSM9pGcUEHoWhsVBg");
    let flags = format!("--compression lz4 --batch-size 1KiB --segment-size 8KiB --topic-id {id}");
    let input = format!("--encoding base64 --input {ORDERS}.expected.jsonl");
    cli(&format!("write {flags} {input}")).arg(dir.path()).exits(0);

    assert_eq!(cli(CAT).arg(dir.path()).exits(0).json(), expected(ORDERS));
    assert_eq!(read(dir.path().join("partition.metadata")), format!("version: 0\ntopic_id: {id}"));
    let files = segments(dir.path());
    assert!(files.len() > 2 && files.iter().all(|file| file.metadata().unwrap().len() <= 8192));
    let batches = cli("batches --format jsonl").arg(dir.path()).exits(0).json();
    assert!(
        batches.iter().all(|batch| batch["codec"] == "lz4" && batch["size"].as_u64() < Some(1100))
    );
}

#[test]
fn lines_with_topics_make_a_log_directory() {
    let lines = cli(CAT).arg(PARTITIONS).exits(0);
    assert_eq!(written("--encoding base64", lines.text(), CAT), lines.text());

    let mut mixed = lines.json();
    mixed.sort_by_key(|record| record["offset"].as_i64());
    let mixed: String = mixed.iter().map(|record| format!("{record}\n")).collect();
    assert_eq!(written("--encoding base64", mixed, CAT), lines.text());
}

#[test]
fn a_directory_with_the_lines_own_name_is_that_partition() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("t-3");
    cli("write").arg(&dir).stdin(r#"{"topic":"t","partition":3,"value":"v"}"#).exits(0);
    assert_eq!(segments(dir).len(), 1);
}

#[test]
fn more_partitions_than_can_be_open_are_written_one_after_the_other() {
    let line =
        |partition| json!({"topic": "t", "partition": partition, "value": "v"}).to_string() + "\n";
    let input: String = (0..202).map(line).collect();
    let partitions = written("", input.clone(), "ls --format jsonl");
    let ends = partitions
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["endOffset"].as_i64());
    assert_eq!(ends.collect::<Vec<_>>(), [Some(1); 202]);
    assert_refused((input + &line(0)).as_bytes(), "line 203: t-0 comes again");
}

#[track_caller]
fn assert_refused(input: &[u8], message: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let output = cli("write").arg(scratch.path().join("out")).stdin(input).exits(1);
    assert_contains(&output.stderr, message);
    assert_eq!(entries(scratch.path()).len(), 0, "{message}");
}

#[test]
fn a_bad_line_is_named_and_nothing_is_left() {
    for (line, cause) in [
        (r#"{"offset":5}"#, "offset 5 cannot follow"),
        (r#"{"offset":6.5}"#, "invalid type: floating point"),
        (r#"{"timestamp":-2}"#, "timestamp -2 is below -1"),
        (r#"{"vaule":"v"}"#, "unknown field `vaule`"),
        (r#"{"value":{"id":1}}"#, r#"invalid type: object, expected a string or {"base64":"..."}"#),
        (r#"{"value":{"base64":"*"}}"#, "the value is not base64"),
        (r#"{"headers":[{"value":"v"}]}"#, "missing field `key`"),
        (r#"{"value":"cut"#, "EOF while parsing a string"),
        ("{}\r{}", "trailing characters at column 4; a line must hold one whole record"),
        ("5\t-\tk\tv", "expected a JSON object"),
        (r#"{"topic":"t"}"#, "`topic` and `partition` must come together"),
        (r#"{"topic":"../t","partition":0}"#, r#""../t" is not a name that Kafka allows"#),
        (r#"{"topic":"t","partition":-1}"#, "partition -1 is negative"),
        (r#"{"topic":"t","partition":0}"#, "it belongs to t-0"),
    ] {
        assert_refused(
            format!("{{\"offset\":5}}\n\n{line}\n").as_bytes(),
            &format!("line 3: {cause}"),
        );
    }
    assert_refused(b"{\"topic\":\"t\",\"partition\":0}\n{}", "line 2: it has no topic");
    assert_refused(b"\xff\xfe{\0}\0", "line 1: the text is UTF-16");
    assert_refused(b"{\"value\":\"\xe9\"}", "line 1: the text is not UTF-8");
}

#[test]
fn nothing_is_overwritten() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("00000000000000000000.log");
    fs::write(&file, "precious").unwrap();
    for input in ["{}", r#"{"topic":"t","partition":0}"#] {
        assert_contains(&cli("write").arg(dir.path()).stdin(input).exits(2).stderr, "not empty");
        cli("write").arg(&file).stdin(input).exits(2);
    }
    assert_eq!((read(&file), entries(dir.path())), ("precious".into(), vec![file]));
}

#[test]
fn the_current_directory_is_known_by_its_name() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("t-0");
    fs::create_dir(&dir).unwrap();
    cli("write .").in_dir(&dir).stdin(r#"{"topic":"t","partition":0,"value":"v"}"#).exits(0);
    assert_eq!(segments(&dir).len(), 1);
}
