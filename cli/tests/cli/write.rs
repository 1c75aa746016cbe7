//! `write`: what `cat` prints comes back, and bad input leaves nothing.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    CAT, ORDERS, PARTITIONS, assert_contains, cli, corpus_cases, entries, expected, json_lines,
    read, segments,
};

/// Writes `input`, and returns what `cat` then prints.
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
    for ((case, codec), encoding) in corpus_cases("valid").iter().zip(codecs).zip(encodings) {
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
fn a_time_is_milliseconds_or_rfc_3339() {
    for (time, milliseconds) in [
        ("2026-03-01T14:30:00Z", 1_772_375_400_000),
        ("2026-03-01t15:30:00.25+01:00", 1_772_375_400_250),
        ("2026-03-01 09:00:00.123999999-05:30", 1_772_375_400_123),
        ("1970-01-01T00:00:00Z", 0),
        ("1969-12-31T23:59:57.9995Z", -2001),
        ("1772375400000", 1_772_375_400_000),
    ] {
        let line = format!(r#"{{"timestamp":"{time}","value":"v"}}"#);
        assert_eq!(written("", line, "cat --format jsonl"), printed("", 0, milliseconds), "{time}");
    }
}

#[test]
fn json_that_is_no_string_is_stored_as_its_text_stands() {
    let texts = [
        r#"{"z": 1.50, "a":[1e3,12345678901234567890123], "z":"\u00e9é"}"#,
        r#"{"type":"ORDER_PLACED","version":1,"data":{}}"#,
        r#"{"base64":"/w==","name":"a.png"}"#,
        "{ }",
        "[1, 2]",
        "-0.0",
        "true",
    ];
    for text in texts {
        let line = format!(r#"{{"key": {text} ,"value":{text},"headers":{{"h":[{text}]}}}}"#);
        let record = &json_lines(&written("", line, "cat --format jsonl"))[0];
        assert_eq!([&record["key"], &record["value"], &record["headers"][0]["value"]], [text; 3]);
    }
    let line = r#"{"key":"6b","value":{"a":1}}"#;
    assert_eq!(written("--encoding hex", line, "cat"), "0\t-\tk\t{\"a\":1}\n");
    assert_refused_with("--encoding hex", br#"{"value":1234}"#, "the value is not in quotes");
}

#[test]
fn what_cat_has_decoded_is_refused() {
    let logs = entries("testdata/broker/logs").into_iter();
    let internal = logs.filter(|dir| dir.file_name().unwrap().to_str().unwrap().starts_with("__"));
    let refusals = internal.filter_map(|dir| {
        let lines = cli("cat --format jsonl --limit 1 --decode").arg("--").arg(dir).exits(0).stdout;
        (!lines.is_empty()).then(|| assert_refused(&lines, "prints without --decode"))
    });
    assert!(refusals.count() >= 3);
}

#[test]
fn a_header_may_be_a_pair_as_in_the_first_release() {
    let line = r#"{"headers":[["a","b"],{"key":"c"},[{"base64":"ZA=="},null]]}"#;
    let headers = [("a", Some("b")), ("c", None), ("d", None)];
    let wanted = headers.map(|(key, value)| json!({"key": key, "value": value}));
    assert_eq!(json_lines(&written("", line, "cat --format jsonl"))[0]["headers"], json!(wanted));
    assert_refused(br#"{"headers":[["a"]]}"#, "expected a header's name and value");
    assert_refused(br#"{"headers":[["a","b","c"]]}"#, "trailing characters");
}

/// The suite `appending` of tests/kafka has kcat itself print such lines.
#[test]
fn kcats_lines_keep_every_byte() {
    let front = br#"{"topic":"t","partition":1,"offset":4,"tstype":"create","ts":7,"broker":1,"#;
    let headers = [("a", json!("b")), ("a", Value::Null), ("é", json!({"base64": "/g=="}))];
    let wanted = json!({
        "offset": 4, "timestamp": 7, "key": null, "value": {"base64": "/wAiw6k="},
        "headers": headers.map(|(key, value)| json!({"key": key, "value": value})),
    });
    for headers in [
        &b"[\"a\",\"b\",\"a\",null,\"\xc3\xa9\",\"\xfe\"]"[..],
        b"{\"a\":\"b\",\"a\":null,\"\xc3\xa9\":\"\xfe\"}",
        b"{\"a\":[\"b\",null],\"\xc3\xa9\":[\"\xfe\"]}",
    ] {
        let rest = b",\"key\":null,\"payload\":\"\xff\\u0000\\\"\xc3\xa9\"}\n";
        let line = [&front[..], b"\"headers\":", headers, rest].concat();
        let scratch = tempfile::tempdir().unwrap();
        cli("write").arg(scratch.path()).stdin(line).exits(0);
        let records = cli("cat --format jsonl").arg(scratch.path().join("t-1")).exits(0).json();
        assert_eq!(records, std::slice::from_ref(&wanted));
    }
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
    assert_refused_with("", input, message);
}

#[track_caller]
fn assert_refused_with(flags: &str, input: &[u8], message: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let output =
        cli(&format!("write {flags}")).arg(scratch.path().join("out")).stdin(input).exits(1);
    assert_contains(&output.stderr, message);
    assert_eq!(entries(scratch.path()).len(), 0, "{message}");
}

#[test]
fn a_bad_line_is_named_and_nothing_is_left() {
    for (line, cause) in [
        (r#"{"offset":5}"#, "offset 5 cannot follow"),
        (r#"{"offset":6.5}"#, "invalid type: floating point"),
        (r#"{"offset":-1}"#, "offset -1 is negative"),
        (r#"{"offset":9223372036854775807}"#, "offset 9223372036854775807 leaves no room"),
        (
            r#"{"key":{"type":"OFFSET_COMMIT","version":0,"data":{}}}"#,
            "expected bytes, which `cat` prints without --decode",
        ),
        (r#"{"topic":"/t","partition":0}"#, r#""/t" is not a name"#),
        (r#"{"topic":"t\u0000","partition":0}"#, r#""t\0" is not a name"#),
        (r#"{"topic":"","partition":0}"#, r#""" is not a name"#),
        (r#"{"vaule":"v"}"#, "unknown field `vaule`"),
        (r#"{"value":"a","payload":"b"}"#, "duplicate field `value`"),
        (r#"{"value":"\ud800"}"#, r"a \u escape is half of a character"),
        (r#"{"timestamp":"2026-03-01 14:30"}"#, r#"the time "2026-03-01 14:30" needs its offset"#),
        (r#"{"timestamp":"01/03/2026"}"#, r#"invalid value: string "01/03/2026", expected whole"#),
        (r#"{"timestamp":1772375400.5}"#, "invalid type: floating point"),
        (r#"{"headers":["a","b","c"]}"#, "the last header has a name and no value"),
        (r#"{"headers":{"key":"a","value":"b"}}"#, "a header with `key` and `value` belongs in"),
        (r#"{"payload":null,"payload_error":"no schema"}"#, "kcat has decoded this record as Avro"),
        (r#"{"value":{"base64":"*"}}"#, "the value is not base64"),
        (r#"{"headers":[{"value":"v"}]}"#, "missing field `key`"),
        (r#"{"value":"cut"#, "EOF while parsing a string"),
        ("{}\r{}", "trailing characters at column 4; a line must hold one whole record"),
        ("[{}]", "expected a JSON object, not an array"),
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

/// A line as `cat` prints it, with `name` before the offset.
fn printed(name: &str, offset: i64, timestamp: i64) -> String {
    let rest = r#""key":null,"value":"v","headers":[]"#;
    format!("{{{name}\"offset\":{offset},\"timestamp\":{timestamp},{rest}}}\n")
}

fn name(topic: &str, partition: i32) -> String {
    format!(r#""topic":"{topic}","partition":{partition},"#)
}

#[test]
fn any_timestamp_can_follow_any_other() {
    let times = [i64::MIN, i64::MIN + 1, -62_135_596_800_000, -2, -1, 0, 1 << 40, i64::MAX];
    let pairs = times.iter().flat_map(|&first| times.iter().flat_map(move |&next| [first, next]));
    let input: String = (0..).zip(pairs).map(|(offset, time)| printed("", offset, time)).collect();
    for flags in ["", "--batch-size 1", "--batch-size 100 --segment-size 1KiB --compression lz4"] {
        assert_eq!(written(flags, input.clone(), "cat --format jsonl"), input, "{flags}");
    }
}

#[test]
fn a_timestamp_whose_delta_would_overflow_starts_a_batch() {
    let times = [i64::MIN, -1, 0, i64::MAX, -5];
    let input: String = (0..).zip(times).map(|(offset, time)| printed("", offset, time)).collect();
    let batches = json_lines(&written("", input, "batches --format jsonl"));
    let shapes = batches.iter().map(|batch| json!([batch["count"], batch["maxTimestamp"]]));
    // A broker's search for the largest timestamp starts from -1.
    assert_eq!(shapes.collect::<Vec<_>>(), [json!([2, -1]), json!([3, i64::MAX])]);
}

#[test]
fn the_offsets_of_a_produce_request_are_replaced_as_a_broker_would() {
    let numbered: String = (0..4).map(|offset| printed("", offset, 7)).collect();
    for (offsets, line) in [([-1, 0, -1, 0], 1), ([-1; 4], 1), ([0; 4], 2), ([0, 1, 0, 1], 3)] {
        let scratch = tempfile::tempdir().unwrap();
        let input: String = offsets.map(|offset| printed("", offset, 7)).concat();
        let stderr = cli("write").arg(scratch.path()).stdin(input).exits(0).stderr;
        assert_contains(&stderr, &format!("new offsets from line {line} on"));
        assert_eq!(cli("cat --format jsonl").arg(scratch.path()).exits(0).text(), numbered);

        let named = offsets.map(|offset| printed(&name("t", 0), offset, 7)).concat();
        assert_refused(named.as_bytes(), "; --renumber gives every record a new one");
    }
    let scratch = tempfile::tempdir().unwrap();
    assert_eq!(cli("write").arg(scratch.path()).stdin(numbered).exits(0).stderr, "");
}

#[test]
fn the_offsets_of_a_log_change_only_on_request() {
    let numbered: String = (0..4).map(|offset| printed("", offset, 7)).collect();
    for offsets in [[0, 2, 0, 2], [1, 2, 0, 1], [5, 5, 5, 5], [9, 8, 7, i64::MAX]] {
        let input: String = offsets.map(|offset| printed("", offset, 7)).concat();
        assert_refused(input.as_bytes(), "; --renumber gives every record a new one");
        assert_eq!(written("--renumber", input, "cat --format jsonl"), numbered);
    }
}

#[test]
fn lines_without_a_name_among_others_need_one() {
    const NULLS: &str = r#""topic":null,"partition":null,"#;
    let (named, unnamed) = (printed(&name("t", 0), 4, 7), printed(NULLS, 2, 7));
    assert_eq!(written("", unnamed.clone(), "cat --format jsonl"), printed("", 2, 7));
    for input in [format!("{named}{unnamed}"), format!("{unnamed}{named}")] {
        assert_refused(input.as_bytes(), "; --default-partition gives");
        let both = written("--default-partition u-1", input, "cat --format jsonl");
        assert_eq!(both, named.clone() + &printed(&name("u", 1), 2, 7));
    }
    assert_contains(&cli("write out --default-partition ../u-1").exits(2).stderr, "orders-0");
}

#[test]
fn a_topic_that_kafka_would_not_allow_comes_back_with_a_note() {
    for topic in ["orders copy", "bestellübersicht", "..", "t-"] {
        let scratch = tempfile::tempdir().unwrap();
        let input = printed(&name(topic, 3), 0, 7);
        let stderr = cli("write").arg(scratch.path()).stdin(input.clone()).exits(0).stderr;
        assert_eq!(stderr.contains("is not a name that Kafka allows"), topic != "t-");
        assert_eq!(entries(scratch.path()), [scratch.path().join(format!("{topic}-3"))]);
        assert_eq!(cli("cat --format jsonl").arg(scratch.path()).exits(0).text(), input);
    }
}

#[test]
fn a_line_may_reach_its_limit_and_not_pass_it() {
    for length in [20, (1 << 20) - 1, 1 << 20, (1 << 20) + 1, 2 << 20] {
        let value = "v".repeat(length - r#"{"value":""}"#.len());
        let (line, flags) =
            (format!(r#"{{"value":"{value}"}}"#), format!("--max-line-size {length}"));
        let records = written(&flags, format!("{line}\n{line}"), "cat");
        assert!(records == format!("0\t-\tnull\t{value}\n1\t-\tnull\t{value}\n"), "{length}");
        let message = format!("line 2: it is longer than {length} bytes; raise --max-line-size");
        assert_refused_with(&flags, format!("{{}}\n{line} \n").as_bytes(), &message);
    }
}

#[test]
fn the_early_check_of_a_long_line_accepts_a_cut_anywhere() {
    let rest = r#"","value":{"base64":"/w=="},"timestamp":-12,"offset":null,"headers":[{"key":"€\u0001","value":[-1.5e+3]}]}"#;
    let line = |cut| format!("{{\"key\":\"{}{rest}\n", "k".repeat((1 << 20) - 8 - cut));
    let input: String = (0..rest.len()).map(line).collect();
    let scratch = tempfile::tempdir().unwrap();
    let output = cli("write").arg(scratch.path()).stdin(input).exits(0);
    assert_contains(output.text(), &format!("wrote {} records", rest.len()));
}

#[test]
fn a_long_line_that_is_no_record_is_refused_for_that_before_the_limit() {
    for (piece, cause) in [("\0", "expected a JSON object"), ("{}\r", "trailing characters")] {
        assert_refused_with("--max-line-size 2MiB", piece.repeat(3 << 20).as_bytes(), cause);
    }
}
