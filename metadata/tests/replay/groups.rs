//! Which records a group's offsets and lag come from, when the files disagree or are damaged.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use kafka_records_metadata::groups::Groups;
use kafka_records_metadata::{ReplayErrorKind as Kind, ReplayOptions, Uuid};
use tempfile::TempDir;

use crate::encode::{batch, partition, topic, write_log};
use crate::offsets::{Entry, at, commit, commit_marker, entries, in_transaction};
use crate::offsets::{membership, tombstone};
use crate::{SKIPPING, STRICT, cut};

const OFFSETS: &str = "__consumer_offsets-0";

/// Writes a segment, and returns its path.
fn segment(log_dir: &Path, partition: &str, base: i64, bytes: &[u8]) -> PathBuf {
    let path = log_dir.join(partition).join(format!("{base:020}.log"));
    fs::create_dir_all(log_dir.join(partition)).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

/// One batch for each offset. In it group `g` commits that same number.
fn commits(offsets: Range<i64>, epoch: i32) -> Vec<u8> {
    let one = |offset| entries(at(offset).partition_leader_epoch(epoch), &[commit("g", offset, 0)]);
    offsets.flat_map(one).collect()
}

/// A log directory with these partitions of `__consumer_offsets`.
fn with_partitions(partitions: &[(i32, &[Entry])]) -> TempDir {
    let log_dir = TempDir::new().unwrap();
    for (number, records) in partitions {
        let bytes = if records.is_empty() { Vec::new() } else { entries(at(0), records) };
        segment(log_dir.path(), &format!("__consumer_offsets-{number}"), 0, &bytes);
    }
    log_dir
}

fn write_metadata(log_dir: &Path, partitions: i32) {
    let mut values = vec![topic("__consumer_offsets", 1)];
    values.extend((0..partitions).map(|number| partition(1, number)));
    write_log(log_dir, &[batch(0, &values)]);
}

fn write_topic_id(partition: &Path, id: u128) {
    let text = format!("version: 0\ntopic_id: {}", Uuid::from_bytes(id.to_be_bytes()));
    fs::write(partition.join("partition.metadata"), text).unwrap();
}

/// Puts a producer snapshot beside a segment. Its name shows how far the log once reached.
fn write_snapshot(segment: &Path, offset: i64) {
    fs::write(segment.with_file_name(format!("{offset:020}.snapshot")), "").unwrap();
}

/// Each offset as `GROUP=OFFSET`, followed by `+LAG` if it has one, and then each problem's kind.
fn summary_with(path: &Path, options: ReplayOptions) -> String {
    let kind = |kind: &Kind| match kind {
        Kind::Log(error) => error.kind().to_string(),
        Kind::MovedGroups { count, .. } => format!("moved:{count}"),
        Kind::MixedClusters { .. } => "mixed".into(),
        Kind::AbsentPartitions { found, total, .. } => format!("only:{found}/{total}"),
        Kind::OutOfSync { partitions, .. } => {
            format!("old:{}", Vec::from_iter(partitions.iter().map(ToString::to_string)).join(","))
        }
        other => format!("{other:?}"),
    };
    let replay = match Groups::read(path, options) {
        Ok(replay) => replay,
        Err(error) => return format!("refused: {}", kind(error.kind())),
    };
    let mut words = Vec::new();
    for (id, group) in replay.view.iter() {
        for committed in group.offsets.values() {
            let lag = committed.lag().map(|lag| format!("+{lag}")).unwrap_or_default();
            words.push(format!("{id}={}{lag}", committed.offset));
        }
    }
    words.extend(replay.problems.iter().map(|problem| kind(problem.kind())));
    words.join(" ")
}

fn summary(path: impl AsRef<Path>) -> String {
    summary_with(path.as_ref(), STRICT)
}

// In Java, "grp4" hashes to 3,181,551, and "grp5" and "grp6" to the next two numbers.
// So their homes are 1, 0, 1 of two partitions, and 0, 1, 2 of three.

#[test]
fn the_metadata_log_decides_where_a_group_lives() {
    let old = [commit("grp4", 2, 9), commit("grp5", 3, 9), commit("grp6", 4, 9)];
    let logs = with_partitions(&[(0, &[commit("grp4", 9, 1)]), (1, &old)]);
    write_metadata(logs.path(), 3);
    assert_eq!(summary(&logs), "grp4=9 grp5=3 only:2/3 moved:2");
    assert_eq!(summary(logs.path().join("__consumer_offsets-1")), "grp5=3 moved:2");
}

#[test]
fn a_metadata_log_that_is_behind_damaged_or_foreign_hides_no_group() {
    let logs = with_partitions(&[(2, &[commit("grp4", 9, 0)])]);
    write_metadata(logs.path(), 2);
    assert_eq!(summary(&logs), "grp4=9 only:1/2");

    write_metadata(logs.path(), 3);
    assert_eq!(summary(&logs), "only:1/3 moved:1");
    write_topic_id(&logs.path().join("__consumer_offsets-2"), 2);
    assert_eq!(summary(&logs), "grp4=9");

    let mut flipped = batch(0, &[topic("t", 1)]);
    *flipped.last_mut().unwrap() ^= 1;
    write_log(logs.path(), &[flipped, batch(1, &[topic("u", 2)])]);
    assert_eq!(summary(&logs), "grp4=9 crc");
}

#[test]
fn with_no_metadata_log_a_full_set_of_partitions_gives_their_count() {
    let old = [commit("grp4", 2, 5), commit("grp6", 4, 5)];
    let logs = with_partitions(&[(0, &[commit("grp4", 9, 5)]), (1, &old), (2, &[])]);
    assert_eq!(summary(&logs), "grp4=9 moved:2");
    // These may be any broker's share of a topic that never grew.
    assert_eq!(summary(with_partitions(&[(0, &[]), (1, &old), (2, &[])])), "grp4=2 grp6=4");
}

#[test]
fn with_no_count_a_group_lives_in_the_partition_that_it_reached_last() {
    let (old, new) = ([commit("g", 2, 1), commit("h", 3, 1)], [commit("g", 9, 2)]);
    assert_eq!(summary(with_partitions(&[(7, &old), (20, &new)])), "g=9 h=3 moved:1");
    assert_eq!(summary(with_partitions(&[(7, &new), (20, &old)])), "g=9 h=3 moved:1");
    let deleted = [commit("g", 9, 2), tombstone("g")];
    assert_eq!(summary(with_partitions(&[(7, &deleted), (20, &old)])), "h=3 moved:1");
}

#[test]
fn a_newer_leader_epoch_beats_a_longer_replica() {
    for [short, long] in [["a", "b"], ["b", "a"]] {
        let brokers = TempDir::new().unwrap();
        let write = |broker, bytes: Vec<u8>| {
            for partition in [OFFSETS, "pears-0"] {
                segment(&brokers.path().join(broker), partition, 0, &bytes);
            }
        };
        write(long, commits(0..9, 0));
        write(short, commits(0..4, 0));
        assert_eq!(summary(&brokers), "g=8+1");
        write(short, [commits(0..3, 0), commits(3..4, 1)].concat());
        assert_eq!(summary(&brokers), "g=3+1");

        // A leader that has written nothing yet, and then an epoch entry beyond the log's end.
        write(short, commits(0..4, 0));
        for (start, expected) in [(4, "g=3+6"), (5, "g=8+1")] {
            let file = brokers.path().join(short).join(OFFSETS).join("leader-epoch-checkpoint");
            fs::write(file, format!("0\n2\n0 0\n1 {start}\n")).unwrap();
            assert_eq!(summary(&brokers), expected);
        }
    }
}

#[test]
fn a_damaged_replica_gives_way_only_to_one_that_is_as_far_along() {
    let brokers = TempDir::new().unwrap();
    let write = |broker, bytes: &[u8]| segment(&brokers.path().join(broker), OFFSETS, 0, bytes);
    let mut flipped = commits(0..9, 0);
    flipped[70] ^= 1;
    write("a", &flipped);
    write("b", &commits(0..9, 0));
    assert_eq!(summary(&brokers), "g=8 crc");
    write("b", &commits(0..8, 0));
    assert_eq!(summary(&brokers), "refused: crc");

    // Only the producer snapshot shows that this one was the longer.
    write_snapshot(&write("a", &commits(0..2, 0)), 9);
    assert_eq!(summary(&brokers), "refused: missing-records");
    write("b", &commits(0..9, 0));
    assert_eq!(summary(&brokers), "g=8 missing-records");
}

#[test]
fn directories_of_different_clusters_are_refused() {
    let brokers = TempDir::new().unwrap();
    let write = |broker, partition, cluster| {
        let log_dir = brokers.path().join(broker);
        segment(&log_dir, partition, 0, &commits(0..3, 0));
        let properties = format!("version=1\nnode.id=1\ncluster.id={cluster}\n");
        fs::write(log_dir.join("meta.properties"), properties).unwrap();
        log_dir.join(partition)
    };
    write_topic_id(&write("a", OFFSETS, "one"), 1);
    write("b", "pears-0", "one");
    assert_eq!(summary(&brokers), "g=2+1");
    write("b", "pears-0", "two");
    assert_eq!(summary_with(brokers.path(), SKIPPING), "refused: mixed");
    write_topic_id(&write("b", OFFSETS, "one"), 2);
    assert_eq!(summary(&brokers), "refused: mixed");
}

#[test]
fn lag_is_withheld_when_the_end_of_its_partition_is_in_doubt() {
    let logs = with_partitions(&[(0, &[commit("g", 2, 0)])]);
    segment(logs.path(), "pears-0", 0, &commits(0..10, 0));
    let last = |bytes: &[u8]| segment(logs.path(), "pears-0", 10, bytes);
    let sound = commits(10..20, 0);
    last(&sound);
    assert_eq!(summary(&logs), "g=2+18");
    last(&vec![b'x'; sound.len()]);
    assert_eq!(summary(&logs), "g=2 foreign");
    last(&[&sound[..], &[b'x'; 100]].concat());
    assert_eq!(summary(&logs), "g=2 framing");
    cut(&last(&sound), 1);
    assert_eq!(summary(&logs), "g=2 torn-tail");
    write_snapshot(&last(&sound), 30);
    assert_eq!(summary(&logs), "g=2 missing-records");
}

#[test]
fn a_loss_before_the_end_is_reported_and_the_lag_stands() {
    let logs = with_partitions(&[(0, &[commit("g", 2, 0)])]);
    segment(logs.path(), "pears-0", 0, &commits(0..10, 0));
    let index = segment(logs.path(), "pears-0", 20, &commits(20..30, 0))
        .with_file_name(format!("{:020}.index", 10));
    fs::write(index, [5_u32.to_be_bytes(), 4200_u32.to_be_bytes()].concat()).unwrap();
    assert_eq!(summary(&logs), "g=2+28 missing-records");

    fs::remove_file(logs.path().join(format!("pears-0/{:020}.index", 10))).unwrap();
    let mut flipped = commits(20..30, 0);
    flipped[70] ^= 1;
    segment(logs.path(), "pears-0", 20, &flipped);
    assert_eq!(summary(&logs), "g=2+28 crc");
}

#[test]
fn the_end_of_a_large_segment_is_checked_too() {
    let logs = with_partitions(&[(0, &[commit("g", 2, 0)])]);
    let mut bytes = [batch(0, &[vec![0; 2 << 20]]), commits(1..10, 0)].concat();
    segment(logs.path(), "pears-0", 0, &bytes);
    assert_eq!(summary(&logs), "g=2+8");
    *bytes.last_mut().unwrap() ^= 1;
    segment(logs.path(), "pears-0", 0, &bytes);
    assert_eq!(summary(&logs), "g=2 crc");
}

#[test]
fn a_file_that_was_cut_short_is_not_taken_for_a_torn_batch() {
    let size = commits(0..1, 0).len();
    // The cut leaves most of a batch, or only a part of its header.
    for missing in [1, size - 20] {
        let logs = TempDir::new().unwrap();
        let file = segment(logs.path(), OFFSETS, 0, &commits(0..9, 0));
        write_snapshot(&file, 9);
        cut(&file, missing);
        assert_eq!(summary(&logs), "g=7 torn-tail");
        cut(&file, 3 * size);
        assert_eq!(summary(&logs), "refused: torn-tail");
        assert_eq!(summary_with(logs.path(), SKIPPING), "g=4 torn-tail");
    }
}

#[test]
fn an_offset_of_minus_one_has_no_lag() {
    let logs = with_partitions(&[(0, &[commit("g", -1, 0), commit("h", 0, 0)])]);
    segment(logs.path(), "pears-0", 0, &commits(0..10, 0));
    assert_eq!(summary(&logs), "g=-1 h=0+10");
}

#[test]
fn the_log_start_applies_to_the_current_directory_only() {
    let logs = with_partitions(&[(0, &[commit("g", 1, 0), commit("h", 2, 0)])]);
    let checkpoint = "0\n1\n__consumer_offsets 0 1\n";
    fs::write(logs.path().join("log-start-offset-checkpoint"), checkpoint).unwrap();
    assert_eq!(summary(&logs), "h=2");
    for state in ["stray", "delete"] {
        let name = format!("{OFFSETS}.5d3c6a0e2b7f4c1d9e8a7b6c5d4e3f20-{state}");
        segment(logs.path(), &name, 0, &entries(at(0), &[commit("old", 7, 0)]));
        assert_eq!(summary(logs.path().join(name)), "old=7");
        assert_eq!(summary(&logs), "h=2");
    }
}

#[test]
fn a_tombstone_cancels_only_the_commits_before_it_in_an_open_transaction() {
    let log = [
        entries(in_transaction(0, 1), &[commit("g", 1, 0), commit("h", 1, 0)]),
        entries(at(2), &[tombstone("g"), tombstone("h"), membership("h")]),
        entries(in_transaction(5, 1), &[commit("h", 2, 0)]),
        commit_marker(6, 1),
    ];
    let logs = TempDir::new().unwrap();
    segment(logs.path(), OFFSETS, 0, &log.concat());
    assert_eq!(summary(&logs), "h=2");
    let groups = Groups::read(&logs, STRICT).unwrap().view;
    let sizes: Vec<_> = groups.iter().map(|(id, group)| (id, group.members.len())).collect();
    assert_eq!(sizes, [("h", 1)]);
}

/// Writes the recovery points of `__consumer_offsets-0` and `pears-0`, as a clean stop does.
fn stop_cleanly(log_dir: &Path, offsets: i64, pears: i64) {
    let text = format!("0\n2\n__consumer_offsets 0 {offsets}\npears 0 {pears}\n");
    fs::write(log_dir.join("recovery-point-offset-checkpoint"), text).unwrap();
    fs::write(log_dir.join(".kafka_cleanshutdown"), "").unwrap();
}

#[test]
fn a_log_that_ends_before_its_checkpoints_gives_no_figure_in_silence() {
    let logs = with_partitions(&[(0, &[commit("g", 2, 0)])]);
    segment(logs.path(), "pears-0", 0, &commits(0..10, 0));
    for path in [logs.path().into(), logs.path().join(OFFSETS)] {
        stop_cleanly(logs.path(), 1, 10);
        assert_eq!(summary(&path), "g=2+8");
        stop_cleanly(logs.path(), 1, 11);
        assert_eq!(summary(&path), "g=2 missing-records");
        stop_cleanly(logs.path(), 2, 10);
        assert_eq!(summary(&path), "refused: missing-records");
        assert_eq!(summary_with(&path, SKIPPING), "g=2+8 missing-records");
    }
    // After a crash, the broker may have truncated the logs itself.
    fs::remove_file(logs.path().join(".kafka_cleanshutdown")).unwrap();
    assert_eq!(summary(&logs), "g=2+8 behind-checkpoint");
    fs::write(logs.path().join("replication-offset-checkpoint"), "0\n1\npears 0 11\n").unwrap();
    assert_eq!(summary(&logs), "g=2 behind-checkpoint behind-checkpoint");
}

#[test]
fn an_emptied_replica_gives_way_only_to_one_that_reaches_its_checkpoint() {
    let brokers = TempDir::new().unwrap();
    let [a, b] = ["a", "b"].map(|name| brokers.path().join(name));
    for (emptied, end, expected) in [
        ("pears-0", 8, "g=7 missing-records"),
        ("pears-0", 9, "g=8+1 missing-records"),
        (OFFSETS, 8, "refused: missing-records"),
        (OFFSETS, 9, "g=8+1 missing-records"),
    ] {
        for partition in [OFFSETS, "pears-0"] {
            segment(&a, partition, 0, &commits(0..end, 3));
            segment(&b, partition, 0, &commits(0..end, 3));
        }
        segment(&a, emptied, 0, &[]);
        let mark = |partition| if partition == emptied { 9 } else { end };
        stop_cleanly(&a, mark(OFFSETS), mark("pears-0"));
        assert_eq!(summary(&brokers), expected, "{emptied} {end}");
    }
}

#[test]
fn a_partition_that_is_gone_since_a_clean_stop_is_reported_unless_another_broker_has_it() {
    let brokers = TempDir::new().unwrap();
    let [a, b] = ["a", "b"].map(|name| brokers.path().join(name));
    segment(&a, "__consumer_offsets-1", 0, &entries(at(0), &[commit("h", 5, 0)]));
    stop_cleanly(&a, 3, 0);
    assert_eq!(summary(&brokers), "h=5 missing-replica");
    assert_eq!(summary(a.join("__consumer_offsets-1")), "h=5");
    segment(&b, OFFSETS, 0, &commits(0..3, 0));
    assert_eq!(summary(&brokers), "g=2 h=5");
}

#[test]
fn figures_from_replicas_that_are_out_of_sync_are_pointed_out() {
    let brokers = TempDir::new().unwrap();
    let add = |node: i32, partitions: &[&str]| {
        let log_dir = brokers.path().join(node.to_string());
        partitions.iter().for_each(|name| drop(segment(&log_dir, name, 0, &commits(0..3, 0))));
        let properties = format!("version=1\nnode.id={node}\ncluster.id=one\n");
        fs::write(log_dir.join("meta.properties"), properties).unwrap();
        log_dir
    };
    // Brokers 1 to 3 are in sync, and no group reads the plums.
    let topics = [("__consumer_offsets", 1), ("pears", 2), ("plums", 3)];
    let values = topics.map(|(name, id)| [topic(name, id), partition(id, 0)]).concat();
    write_log(&add(4, &[OFFSETS, "pears-0", "plums-0"]), &[batch(0, &values)]);
    assert_eq!(summary(&brokers), "g=2+1 old:__consumer_offsets-0,pears-0");
    add(1, &[OFFSETS]);
    assert_eq!(summary(&brokers), "g=2+1 old:pears-0");
    add(2, &["pears-0"]);
    assert_eq!(summary(&brokers), "g=2+1");
}
