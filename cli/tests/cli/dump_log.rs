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

/// A batch of `count` records, each with its offset as its timestamp.
fn batch(base_offset: i64, count: i64, value: &[u8]) -> Vec<u8> {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().base_offset(base_offset));
    for offset in base_offset..base_offset + count {
        builder.push(NewRecord::new(offset).value(value)).unwrap();
    }
    builder.finish().unwrap().to_vec()
}

/// Magic 0 at offset 0, with a null key and a value of 9 MiB of zeros.
fn large_legacy_message(crc: u32) -> Vec<u8> {
    let size: u32 = 9 << 20;
    let front = [0, 0, size + 14, crc].map(u32::to_be_bytes).concat();
    let value = vec![0; size as usize];
    [&front[..], &[0, 0, 0xff, 0xff, 0xff, 0xff], &size.to_be_bytes(), &value].concat()
}

/// Writes a file of segment 0, and pads it with zeros up to `size`.
fn put(folder: &TempDir, extension: &str, bytes: &[u8], size: u64) -> PathBuf {
    let path = folder.path().join(LOG).with_extension(extension);
    fs::write(&path, bytes).unwrap();
    let file = fs::File::options().write(true).open(&path).unwrap();
    file.set_len(size.max(bytes.len() as u64)).unwrap();
    path
}

fn time_entries(entries: &[(i64, i32)]) -> Vec<u8> {
    let entry =
        |&(time, offset): &(i64, i32)| [&time.to_be_bytes()[..], &offset.to_be_bytes()].concat();
    entries.iter().flat_map(entry).collect()
}

#[test]
fn only_the_front_of_a_damaged_length_is_loaded() {
    let folder = TempDir::new().unwrap();
    let mut bytes = batch(0, 3, b"v");
    bytes[8..12].copy_from_slice(&(20_i32 << 20).to_be_bytes());
    let log = put(&folder, "log", &bytes, (20 << 20) + 12);
    let shallow = dump("--max-batch-size 1", &log).exits(0);
    assert_contains(shallow.text(), " size: 20971532 magic: 2 ");
    assert!(shallow.text().ends_with(" isvalid: false\n"));

    // Kafka withholds the last record when bytes follow it.
    let deep = dump("--deep-iteration --max-batch-size 8MiB", &log).exits(1);
    assert_eq!(deep.text().matches("\n| offset: ").count(), 2);
    assert_contains(&deep.stderr, "its length, so only 8388608 of the 20971532 bytes");
}

#[test]
fn a_flipped_bit_in_a_large_batch_hides_no_record() {
    let folder = TempDir::new().unwrap();
    let shown = |bytes: &[u8], code| {
        let output = dump("--deep-iteration", put(&folder, "log", bytes, 0)).exits(code);
        assert_contains(output.text(), " isvalid: false");
        output.text().matches("\n| offset: ").count()
    };
    let mut modern = batch(0, 3, &vec![7; 3 << 20]);
    modern[1000] ^= 1;
    assert_eq!(shown(&modern, 0), 3);

    // Here only the next batch can confirm the length, and one after a gap does not.
    let legacy = large_legacy_message(0);
    assert_eq!(shown(&[legacy.clone(), batch(1, 2, b"v")].concat(), 0), 3);
    assert_eq!(shown(&[legacy, batch(5, 2, b"v")].concat(), 1), 0);
}

#[test]
fn a_large_batch_is_checked_in_pieces_and_loaded_within_its_limit() {
    let folder = TempDir::new().unwrap();
    let log = put(&folder, "log", &batch(0, 1, &vec![7; 9 << 20]), 0);
    assert!(dump("--max-batch-size 1", &log).exits(0).text().ends_with(" isvalid: true\n"));
    assert_contains(dump("--deep-iteration", &log).exits(0).text(), " valueSize: 9437184 ");
    let refused = dump("--deep-iteration --max-batch-size 9MiB", &log).exits(1);
    assert_contains(&refused.stderr, "more than 9437184 bytes; raise --max-batch-size");

    // The CRC is that of Python's `zlib.crc32`.
    for (crc, verdict) in [(0x0c74_6972, " isvalid: true\n"), (0, " isvalid: false\n")] {
        let log = put(&folder, "log", &large_legacy_message(crc), 0);
        assert!(dump("", log).exits(0).text().ends_with(verdict));
    }
}

#[test]
fn time_entries_in_any_order_are_checked_whatever_the_offset_index_holds() {
    let folder = TempDir::new().unwrap();
    put(&folder, "log", &[0, 2, 4].map(|offset| batch(offset, 2, b"v")).concat(), 0);
    let entries = time_entries(&[(5, 5), (1, 1), (7, 99), (8, 2), (9, 3), (10, 5), (11, -4)]);
    let time_index = put(&folder, "timeindex", &entries, 0);
    let expected = "Found timestamp mismatch in :PATH\n  \
        Index timestamp: 9, log timestamp: 3\n  Index timestamp: 10, log timestamp: 5\n\
        Found out of order timestamp in :PATH\n  \
        Index timestamp: 1, Previously indexed timestamp: 5\n\
        The following indexed offsets are not found in :PATH\n\
        Indexed offset: 99, found log offset: -1\nIndexed offset: 2, found log offset: 3\n\
        Indexed offset: -4, found log offset: 1\n"
        .replace("PATH", time_index.to_str().unwrap());
    let size = batch(0, 2, b"v").len() as u32;
    for (offset, position) in [(3, size), (1, 2 * size), (1, 30), (1, u32::MAX), (0, 0)] {
        put(&folder, "index", &[offset, position].map(u32::to_be_bytes).concat(), 0);
        assert_eq!(dump("", &time_index).exits(0).stderr, expected, "{offset} at {position}");
    }
}

#[test]
fn a_side_file_beyond_the_limit_names_its_flag() {
    let folder = TempDir::new().unwrap();
    for extension in ["index", "timeindex", "txnindex", "snapshot"] {
        let file = put(&folder, extension, &[1; 1025], 0);
        let stderr = dump("--max-side-file-size 1KiB", file).exits(1).stderr;
        assert_contains(&stderr, "more than 1024 bytes; raise --max-side-file-size");
    }
}

#[test]
fn the_zeros_of_an_index_do_not_count_towards_the_limit() {
    let folder = TempDir::new().unwrap();
    put(&folder, "log", &batch(0, 2, b"v"), 0);
    for (extension, entry, line) in [
        ("index", vec![0, 0, 0, 1, 0, 0, 0, 0], "offset: 1 position: 0"),
        ("timeindex", time_entries(&[(1, 1)]), "timestamp: 1 offset: 1"),
    ] {
        let output = dump("--max-side-file-size 12", put(&folder, extension, &entry, 24 << 20));
        let output = output.exits(0);
        assert_eq!((output.text().lines().last(), output.stderr.as_str()), (Some(line), ""));
    }
    let index = folder.path().join(LOG).with_extension("index");
    let checked = dump("--index-sanity-check --max-side-file-size 1", index).exits(0);
    assert_contains(checked.text(), "passed sanity check.");
}

#[cfg(target_os = "linux")]
#[test]
fn a_fifo_is_never_opened() {
    use rustix::fs::{CWD, Mode, mkfifoat};

    let folder = TempDir::new().unwrap();
    let path = |extension| folder.path().join(LOG).with_extension(extension);
    let extensions = ["log", "checkpoint", "index", "timeindex", "txnindex", "snapshot"];
    for fifo in extensions.map(path) {
        mkfifoat(CWD, &fifo, Mode::RWXU).unwrap();
        assert_contains(&dump("", fifo).exits(1).stderr, ": not a regular file");
    }
    fs::remove_file(path("timeindex")).unwrap();
    let time_index = put(&folder, "timeindex", &time_entries(&[(1, 1)]), 0);
    assert_contains(&dump("", &time_index).exits(1).stderr, ".log: not a regular file");
    fs::remove_file(path("log")).unwrap();
    put(&folder, "log", &batch(0, 2, b"v"), 0);
    assert_contains(&dump("", &time_index).exits(0).stderr, "note: ignoring the offset index");
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_opened_as_it_is() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let folder = TempDir::new().unwrap();
    let odd = folder.path().join(OsStr::from_bytes(b"caf\xe9"));
    fs::rename(copy_into(folder.path(), ORDERS), odd).unwrap();
    let files = b"caf\xe9/00000000000000000208.timeindex,caf\xe9/00000000000000000208.log";
    let output = dump("", OsStr::from_bytes(files)).in_dir(folder.path()).exits(0);
    let names =
        format!("{ORDERS}/00000000000000000208.timeindex,{ORDERS}/00000000000000000208.log");
    let expected = dump("", names).exits(0).text().replace(ORDERS, "caf\u{fffd}");
    assert_eq!((output.text(), output.stderr.as_str()), (expected.as_str(), ""));
}
