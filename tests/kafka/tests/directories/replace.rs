//! Swapping a stopped broker's partition for one that the command line made from it.

use std::fs;
use std::ops::Range;
use std::path::Path;

use kafka_proof::{cli, copy_folder, file_names, stdout_of};
use kafka_records::Batches;

use crate::CAT;

/// Replaces a partition with what `write` makes of the output of `cat`.
pub fn by_writing(partition: &Path, codec: &str) {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("records.jsonl");
    fs::write(&input, stdout_of(cli().args(CAT).arg(partition))).unwrap();
    let metadata = fs::read_to_string(partition.join("partition.metadata")).unwrap();
    let (_, topic_id) = metadata.rsplit_once(' ').unwrap();

    fs::remove_dir_all(partition).unwrap();
    let mut write = cli();
    write.arg("write").arg(partition).arg("--input").arg(input);
    write.args(["--encoding", "base64", "--compression", codec]);
    write.args(["--batch-size", "1KiB", "--segment-size", "16KiB"]);
    stdout_of(write.arg(format!("--topic-id={topic_id}")));
}

/// Wrecks a batch in a partition's second segment, replaces the partition with what `repair` makes
/// of it, and returns the offsets of that batch.
pub fn by_repairing(partition: &Path) -> Range<i64> {
    let folder = tempfile::tempdir().unwrap();
    let damaged = folder.path().join(partition.file_name().unwrap());
    copy_folder(partition, &damaged);
    let mut segments = file_names(&damaged).into_iter().filter(|name| name.ends_with(".log"));
    let segment = damaged.join(segments.nth(1).unwrap());
    let mut bytes = fs::read(&segment).unwrap();
    let batch =
        Batches::new(&bytes).map(Result::unwrap).filter(|it| !it.is_control()).nth(2).unwrap();
    let lost = batch.base_offset().unwrap()..batch.next_offset();
    let position = batch.position() as usize;
    bytes[position..position + 40].fill(0xee);
    fs::write(segment, bytes).unwrap();

    fs::remove_dir_all(partition).unwrap();
    let repair = cli().arg("repair").arg(&damaged).arg("--out").arg(partition).output().unwrap();
    assert!(matches!(repair.status.code(), Some(0 | 1)), "{repair:?}");
    lost
}
