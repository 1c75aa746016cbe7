//! `dump-log` beside Kafka's `DumpLogSegments`: the same bytes and the same exit code.

mod damage;
mod departures;
mod files;
mod oracle;

use std::env;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

use files::{FIRST_LOG, copy_of, find, segment_of};
use oracle::{Run, java};

const DECODERS: [(&str, &str); 5] = [
    ("__consumer_offsets", "--offsets-decoder"),
    ("__transaction_state", "--transaction-log-decoder"),
    ("__cluster_metadata", "--cluster-metadata-decoder"),
    ("__remote_log_metadata", "--remote-log-metadata-decoder"),
    ("__share_group_state", "--share-group-state-decoder"),
];

/// Compares the tools on a file of `testdata/`, which has a preallocated segment too.
fn compare(file: &Path, flags: &str) {
    let run = Run::of(file, flags);
    let ends_in_zeros = || fs::read(file.with_extension("log")).unwrap().ends_with(&[0; 1000]);
    if run.kafka.thrown.contains("Found record size 0 ") && ends_in_zeros() {
        run.assert_codes(0, 1);
        run.assert_goes_on();
    } else {
        run.assert_same_up_to_a_crash();
    }
}

#[test]
fn every_segment_with_each_flag() {
    let copy = copy_of("");
    for file in find(copy.path(), &["log", "checkpoint"]) {
        for flags in [
            "",
            "--deep-iteration",
            "--print-data-log",
            "--print-data-log --skip-record-metadata",
            "--deep-iteration --skip-record-metadata --max-bytes 3000",
            "--key-decoder-class --max-bytes 700",
        ] {
            compare(&file, flags);
        }
    }
}

#[test]
fn every_index_with_each_flag() {
    let copy = copy_of("");
    for file in find(copy.path(), &["index", "timeindex"]) {
        Run::of(&file, "--index-sanity-check").assert_same();
        let bytes = fs::read(&file).unwrap();
        let is_unused = !bytes.is_empty() && bytes.iter().all(|&byte| byte == 0);
        if is_unused {
            departures::assert_no_entry_is_invented(&file);
            continue;
        }
        for flags in ["", "--verify-index-only", "--max-message-size 1000000"] {
            compare(&file, flags);
        }
    }
}

#[test]
fn every_other_file() {
    let copy = copy_of("");
    for file in find(copy.path(), &["txnindex", "snapshot", "metadata", "properties"]) {
        Run::of(&file, "").assert_same();
    }
}

/// Dumps each internal topic's files in `folder` with its decoder, and gives their number.
fn compare_internal_topics(folder: &Path) -> usize {
    let mut count = 0;
    for file in find(folder, &["log", "checkpoint"]) {
        let path = file.to_str().unwrap();
        if let Some((_, flag)) = DECODERS.iter().find(|(topic, _)| path.contains(topic)) {
            for flags in [flag.to_string(), format!("{flag} --skip-record-metadata")] {
                Run::of(&file, &flags).assert_same();
            }
            count += 1;
        }
    }
    count
}

#[test]
fn decoders_on_a_broker_s_files() {
    assert!(compare_internal_topics(copy_of("broker").path()) >= 6);
}

#[test]
fn decoders_on_every_type_and_version() {
    let folder = TempDir::new().unwrap();
    let written = java("metadata.Segments", &[folder.path().to_str().unwrap()]);
    assert_eq!(written.code, 0, "{written:?}");
    assert_eq!(compare_internal_topics(folder.path()), DECODERS.len());
}

#[test]
fn decoders_on_records_that_are_not_theirs_and_in_pairs() {
    let folder = TempDir::new().unwrap();
    let values: [&[u8]; 7] =
        [b"", b"text", b"\x01", b"\x01\x02", b"\x01\xff\xff\x7f", b"\x01\x02\x80", b"\x80\x80\x04"];
    let mut records = Vec::new();
    for key in [&b""[..], b"k", b"key"] {
        records.push((key.to_vec(), None));
        records.extend(values.map(|value| (key.to_vec(), Some(value.to_vec()))));
    }
    let file = segment_of(folder.path(), &records);
    for (_, first) in DECODERS {
        for (_, second) in DECODERS {
            Run::of(&file, &format!("{first} {second} --value-decoder-class any")).assert_same();
        }
    }
}

#[test]
fn bytes_that_are_not_utf8() {
    // The edges of every range that UTF-8 gives a meaning, in every sequence of up to four.
    const BYTES: [u8; 15] =
        [b'\n', 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2, 0xe0, 0xed, 0xf0, 0xf4, 0xf5];
    let mut texts = vec![Vec::new()];
    for index in 0..(0..4).map(|length| BYTES.len().pow(length)).sum() {
        let shorter = texts[index].clone();
        texts.extend(BYTES.map(|byte| [&shorter[..], &[byte]].concat()));
    }
    let records: Vec<_> =
        texts.chunks(2).map(|pair| (pair[0].clone(), pair.get(1).cloned())).collect();
    let folder = TempDir::new().unwrap();
    Run::of(&segment_of(folder.path(), &records), "--print-data-log").assert_same();
}

#[test]
fn spellings_of_flags_and_paths() {
    let copy = copy_of("corpus/valid/transactions");
    let folder = copy.path().strip_prefix(env::temp_dir()).unwrap().to_str().unwrap();
    let file = format!("{folder}/{FIRST_LOG}");
    for name in ["bootstrap.checkpoint", "+5.copy.log", "-5.log"] {
        fs::copy(copy.path().join(FIRST_LOG), copy.path().join(name)).unwrap();
    }
    for line in [
        "--files=FILE --deep-iteration --deep-iteration",
        "-files FILE -print-data-log -max-bytes=500",
        "-files=FILE --deep-iteration=false",
        "--deep-iteration true --files FILE FILE",
        "--files FILE -- --deep-iteration",
        "--files FILE --skip-record-metadata",
        "--files FILE --max-bytes 0",
        "--files FILE --max-bytes 2147483647",
        "--value-decoder-class --files FILE",
        "--key-decoder-class -files FILE",
        "--key-decoder-class org.apache.kafka.tools.api.StringDecoder --files FILE",
        "--value-decoder-class=org.apache.kafka.tools.api.StringDecoder --files FILE",
        "--files FILE,,FILE,, --deep-iteration",
        "--files ./FOLDER//../FILE/ --deep-iteration",
        "--files FOLDER/bootstrap.checkpoint,FOLDER/+5.copy.log,FOLDER/-5.log",
        "--files no-dot,unknown.txt,FILE.deleted,FOLDER/5.txnindex",
        "--files FOLDER/5.log",
        "--files FOLDER/5.snapshot",
        "",
        "--files",
        "--deep-iteration",
        "--files FILE --deep",
        "--files FILE --unknown",
    ] {
        let line = line.replace("FILE", &file).replace("FOLDER", folder);
        Run::new(&line.split_whitespace().collect::<Vec<_>>()).assert_same_up_to_a_crash();
    }
}
