//! `dump-log`. The expected lines are Kafka 4.4.0's; `tests/kafka` compares whole outputs.

use std::fs;
use std::path::{Path, PathBuf};

use kafka_records::{BatchBuilder, BatchOptions, Header, NewRecord};
use tempfile::TempDir;

use crate::support::{Invocation, assert_contains, cli, copy_into, entries};

const LOG: &str = "00000000000000000000.log";
const ORDERS: &str = "testdata/corpus/partitions/orders-0";

fn dump(flags: &str, file: impl AsRef<Path>) -> Invocation {
    cli(&format!("dump-log {flags} --files")).arg(file.as_ref())
}

fn corpus(folder: &str) -> String {
    format!("testdata/corpus/{folder}/{LOG}")
}

/// A segment of one record that has `text` as its key, its value and the key of a header.
fn segment_with(text: &[u8]) -> (TempDir, PathBuf) {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
    builder
        .push(NewRecord::new(0).key(text).value(text).headers(&[Header::new(text, b"")]))
        .unwrap();
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(LOG);
    fs::write(&path, builder.finish().unwrap()).unwrap();
    (folder, path)
}

#[test]
fn batches_and_records_of_both_formats() {
    let modern = "baseOffset: 0 lastOffset: 0 count: 1 baseSequence: 0 lastSequence: 0 \
        producerId: 1519 producerEpoch: 1 partitionLeaderEpoch: 1 isTransactional: true \
        isControl: false deleteHorizonMs: OptionalLong.empty position: 0 CreateTime: 1700419387398 \
        size: 161 magic: 2 compresscodec: snappy crc: 2487282936 isvalid: true\n\
        | offset: 0 CreateTime: 1700419387398 keySize: 8 valueSize: 46 sequence: 0 \
        headerKeys: [trace] key: cedar-20 payload: {\"id\":875054,";
    let legacy = "offset: 0 position: 0 NoTimestampType: -1 size: 69 magic: 0 compresscodec: none \
        crc: 1402607604 isvalid: true\n\
        | offset: 0 NoTimestampType: -1 keySize: -1 valueSize: 43 isValid: true crc: 1402607604 \
        payload: {\"id\":464296,";
    for (folder, lines) in [("valid/transactions", modern), ("valid/java-v0", legacy)] {
        let path = corpus(folder);
        let expected = format!("Dumping {path}\nLog starting offset: 0\n{lines}");
        assert_contains(dump("--print-data-log", path).exits(0).text(), &expected);
    }
}

#[test]
fn the_files_beside_a_segment() {
    for (extension, first_line) in [
        ("index", "offset: 227 position: 1078"),
        ("timeindex", "timestamp: 1700505866231 offset: 227"),
        (
            "txnindex",
            "version: 0 producerId: 1892 firstOffset: 213 lastOffset: 297 lastStableOffset: 143",
        ),
        (
            "snapshot",
            "producerId: 2001 producerEpoch: 1 coordinatorEpoch: -1 currentTxnFirstOffset: \
             OptionalLong[143] lastTimestamp: 1700505864608 firstSequence: 0 lastSequence: 4 \
             lastOffset: 147 offsetDelta: 4 timestamp: 1700505864608",
        ),
    ] {
        let output = dump("", format!("{ORDERS}/00000000000000000208.{extension}")).exits(0);
        assert_eq!((output.text().lines().nth(1), output.stderr.as_str()), (Some(first_line), ""));
    }
}

#[test]
fn a_metadata_snapshot_is_decoded() {
    let path =
        "testdata/broker/logs/__cluster_metadata-0/00000000000000000000-0000000000.checkpoint";
    let output = dump("--cluster-metadata-decoder", path).exits(0);
    for part in [
        "\nSnapshot end offset: 0, epoch: 0\n",
        r#" headerKeys: [] KRaftVersion {"version":0,"kRaftVersion":1}"#,
        r#" payload: {"type":"FEATURE_LEVEL_RECORD","version":0,"data":{"name":"group.version","#,
    ] {
        assert_contains(output.text(), part);
    }
}

#[test]
fn gaps_are_summed_up_on_standard_error() {
    let stderr = dump("--deep-iteration", corpus("valid/java-v0")).exits(0).stderr;
    assert!(stderr.starts_with("Non-consecutive offsets in "), "{stderr}");
    assert_contains(&stderr, ".log\n  21 is followed by 23\n  24 is followed by 27\n");
}

#[test]
fn a_bad_crc_and_a_torn_tail_are_shown_and_exit_with_0() {
    assert_contains(dump("", corpus("damaged/flipped-bit")).exits(0).text(), " isvalid: false\n");
    let torn = dump("", corpus("damaged/torn-body")).exits(0);
    assert!(torn.text().ends_with(&format!(" invalid bytes at the end of {LOG}\n")));
}

#[test]
fn a_file_that_fails_is_named_and_the_next_is_dumped() {
    let (damaged, sound) = (corpus("damaged/length-negative"), corpus("valid/java-v0"));
    let output = dump("", format!("{damaged},missing/{LOG},{sound}")).exits(1);
    assert!(output.text().ends_with(dump("", sound).exits(0).text()));
    assert_contains(&output.stderr, &format!("{damaged}: the batch at byte "));
    assert_contains(&output.stderr, &format!("missing/{LOG}: "));
}

#[test]
fn the_limit_on_decompression_names_its_flag() {
    let flags = "--deep-iteration --max-decompressed-size 10";
    let output = dump(flags, corpus("valid/transactions")).exits(1);
    assert_contains(&output.stderr, "more than 10 bytes; raise --max-decompressed-size");
}

#[test]
fn no_file_is_created_or_changed() {
    let folder = TempDir::new().unwrap();
    let partition = copy_into(folder.path(), ORDERS);
    let names: Vec<_> = entries(&partition).iter().map(|path| path.display().to_string()).collect();
    for name in ["000.index", "208.timeindex", "433.txnindex"] {
        fs::remove_file(partition.join(format!("00000000000000000{name}"))).unwrap();
    }
    let state = || -> Vec<_> {
        let modified = |path: &Path| path.metadata().unwrap().modified().unwrap();
        let files = entries(&partition).into_iter();
        files.map(|path| (modified(&path), fs::read(&path).unwrap(), path)).collect()
    };
    let before = state();
    dump("--print-data-log", names.join(",")).exits(1);
    assert!(state() == before);
}

#[test]
fn a_pipe_gets_control_characters_raw_and_bad_utf8_as_java_replaces_it() {
    let (_folder, path) = segment_with(b"\x1b[2J\n\xed\xa0\x80\xff");
    let text = "\x1b[2J\n\u{fffd}\u{fffd}";
    let expected = format!(" headerKeys: [{text}] key: {text} payload: {text}\n");
    assert_contains(dump("--print-data-log", path).exits(0).text(), &expected);
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_control_characters_escaped() {
    let (folder, path) = segment_with("\x1b[2J\n\u{9b}é".as_bytes());
    let renamed = folder.path().join("0.\x07.log");
    fs::rename(path, &renamed).unwrap();
    let shown = dump("--print-data-log", renamed).on_terminal();
    let text = r"\x1b[2J\n\u{9b}é";
    assert_contains(&shown, &format!(" headerKeys: [{text}] key: {text} payload: {text}\n"));
    assert_contains(&shown, "/0.\\x07.log\n");
}

#[test]
fn flags_are_spelled_and_refused_as_by_kafka() {
    let path = corpus("valid/java-v0");
    let usual = dump("--print-data-log --max-bytes 300", &path).exits(0).stdout;
    for flags in [
        "-print-data-log -max-bytes=300",
        "--print-data-log=true --max-bytes=300 --print-data-log",
        "--key-decoder-class --max-bytes 300",
        "--value-decoder-class kafka.serializer.StringDecoder --max-bytes 300",
    ] {
        assert_eq!(dump(flags, &path).exits(0).stdout, usual, "{flags}");
    }
    assert_contains(&cli("dump-log").exits(1).stderr, "--files");
    assert_contains(&cli("--color never dump-log --deep").exits(1).stderr, "--deep-iteration");
    assert_contains(cli("dump-log -help").exits(0).text(), "Examples:");
    assert_contains(&dump("", &path).arg("second.log").exits(0).stderr, "ignoring second.log");
}

#[test]
fn another_decoder_class_points_to_cat() {
    let output = dump("--value-decoder-class my.Decoder", corpus("valid/java-v0")).exits(1);
    assert_contains(&output.stderr, "my.Decoder; `kafka-records cat ");
}
