//! Which files and directories count.

use std::fs;
use std::path::Path;

use kafka_records::log::{
    Error, FaultKind, LogDir, Partition, PartitionName, PartitionState, Source, discover,
};

use crate::support::*;

const ID: &str = "5d3c6a0e2b7f4c1d9e8a7b6c5d4e3f20";

fn segment_names(scratch: &Scratch) -> Vec<String> {
    let short = |path: &Path| name_of(path)[18..].to_owned();
    scratch.open().segments().iter().map(|segment| short(segment.path())).collect()
}

fn describe(path: &Path) -> Vec<String> {
    let describe = |source: Result<Source, Error>| match source {
        Ok(Source::LogDir(dir)) => format!("log directory {}", name_of(dir.path())),
        Ok(Source::Partition(partition)) => format!("{} segments", partition.segments().len()),
        Err(error) => format!("{} in {}", error.kind(), name_of(error.path())),
    };
    discover(path).into_iter().map(describe).collect()
}

#[test]
fn directory_names_split_at_the_last_hyphen() {
    let parse = |name: &str| {
        PartitionName::parse(name).map(|n| (n.topic().to_owned(), n.partition(), n.state()))
    };
    assert_eq!(parse("a.b-c-12"), Some(("a.b-c".into(), 12, PartitionState::Current)));
    assert_eq!(parse("to-delete-0"), Some(("to-delete".into(), 0, PartitionState::Current)));
    assert_eq!(
        parse(&format!("a.b-3.{ID}-delete")),
        Some(("a.b".into(), 3, PartitionState::Deleted))
    );
    assert_eq!(parse(&format!("a-3.{ID}-stray")), Some(("a".into(), 3, PartitionState::Stray)));
    for name in
        ["orders", "-1", "orders-", "orders-+1", "orders-0.bak", "orders-delete", "a-99999999999"]
    {
        assert_eq!(parse(name), None, "{name}");
    }
}

#[test]
fn a_log_directory_gives_each_partition_once() {
    let scratch = Scratch::of("orders-0");
    let root = scratch.root.path();
    for suffix in ["delete", "future", "stray"] {
        copy_dir(&scratch.dir, &root.join(format!("orders-0.{ID}-{suffix}")));
    }
    for name in ["orders-10", "orders-2", "remote-log-index-cache", "lost+found", "orders-0.bak"] {
        fs::create_dir(root.join(name)).unwrap();
    }
    fs::write(root.join("notes-1"), "").unwrap();
    let dir = LogDir::open(root).unwrap();
    let current: Vec<_> = dir.current_partitions().map(|found| found.name().to_string()).collect();
    assert_eq!(
        (current, dir.partitions().len()),
        (["orders-0", "orders-2", "orders-10"].map(String::from).into(), 6)
    );
    let mut faults = Vec::new();
    assert_eq!(dir.verify(ALL, |fault| faults.push(fault)).segments(), 3);
    assert_eq!(kinds(&faults), [FaultKind::Ignored; 4]);
}

#[test]
fn discovery_tells_files_partitions_and_disks_apart() {
    let scratch = Scratch::new();
    let root = scratch.root.path();
    copy_dir(&partition("orders-0"), &root.join("disk-1/orders-0"));
    copy_dir(&partition("clicks-4"), &root.join("disk-2/clicks-4"));
    copy_dir(&partition("clicks-4"), &root.join("saved.from.monday"));
    assert_eq!(describe(root), ["log directory disk-1", "log directory disk-2", "2 segments"]);
    assert_eq!(describe(&root.join("disk-1/orders-0")), ["3 segments"]);
    assert_eq!(describe(&file(&root.join("disk-1/orders-0"), 208, "log")), ["1 segments"]);

    fs::create_dir(root.join("empty")).unwrap();
    for nothing in
        [root.join("empty"), root.join("absent"), file(&root.join("disk-1/orders-0"), 0, "index")]
    {
        assert_eq!(describe(&nothing), [format!("io in {}", name_of(&nothing))]);
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_read_does_not_hide_its_neighbours() {
    let scratch = Scratch::new();
    let root = scratch.root.path();
    // Permissions do not stop root, but a link to nothing stops everyone.
    std::os::unix::fs::symlink("not-mounted", root.join("disk-1")).unwrap();
    copy_dir(&partition("orders-0"), &root.join("copy.incomplete"));
    copy_dir(&partition("clicks-4"), &root.join("disk-2/clicks-4"));
    assert_eq!(
        describe(root),
        ["incomplete in copy.incomplete", "io in disk-1", "log directory disk-2"]
    );
}

#[test]
fn a_log_directory_that_was_written_in_part_is_refused() {
    let scratch = Scratch::new();
    let root = scratch.root.path();
    copy_dir(&partition("orders-0"), &root.join("beside.1-2.incomplete/orders-0"));
    copy_dir(&partition("orders-0"), &root.join("within/orders-0"));
    copy_dir(&partition("clicks-4"), &root.join("within/.incomplete/clicks-4"));
    assert_eq!(describe(root), ["incomplete in beside.1-2.incomplete", "incomplete in within"]);
    for left in entries(root) {
        assert_eq!(LogDir::open(left).unwrap_err().kind(), FaultKind::Incomplete);
    }
}

#[test]
fn an_interrupted_compaction_is_settled_as_a_broker_settles_it() {
    let scratch = Scratch::with_segments(&[
        (0, &batches(0..10)),
        (10, &batches(10..20)),
        (20, &batches(20..25)),
    ]);
    let (old, new) = (["00.log", "10.log", "20.log"], ["00.log.swap", "20.log"]);
    let rename =
        |base, from, to| fs::rename(scratch.file(base, from), scratch.file(base, to)).unwrap();

    fs::write(scratch.file(0, "log.cleaned"), [batch(5..10), batch(15..20)].concat()).unwrap();
    fs::write(scratch.file(0, "index.cleaned"), "").unwrap();
    assert_eq!(segment_names(&scratch), old);
    rename(0, "log.cleaned", "log.swap");
    assert_eq!(segment_names(&scratch), old);
    rename(0, "index.cleaned", "index.swap");
    assert_eq!(segment_names(&scratch), new);
    rename(0, "log", "log.deleted");
    assert_eq!(segment_names(&scratch), new);

    assert_eq!(offsets(&mut scratch.open().reader(ALL)), Vec::from_iter((5..10).chain(15..25)));
    assert_eq!(alarms(&scratch.dir), []);
}

#[test]
fn a_path_that_ends_in_dots_has_its_name() {
    let scratch = Scratch::of("orders-0");
    fs::create_dir(scratch.dir.join("below")).unwrap();
    let opened = Partition::open(scratch.dir.join("below/..")).unwrap();
    assert_eq!(opened.name().unwrap().topic(), "orders");
}

#[test]
fn a_stray_file_does_not_hide_a_log_directory() {
    for (stray, notes) in [("20260301.txt", 0), ("0.log", 1), ("leader-epoch-checkpoint", 1)] {
        let scratch = Scratch::of("orders-0");
        let logs = scratch.dir.parent().unwrap();
        fs::write(logs.join(stray), "").unwrap();
        let found = discover(logs);
        let [Ok(Source::LogDir(dir))] = &found[..] else { panic!("{stray}: {found:?}") };
        let mut faults = Vec::new();
        dir.verify_side_files(ALL, |fault| faults.push(fault));
        assert_eq!((dir.partitions().len(), kinds(&faults)), (1, vec![FaultKind::Ignored; notes]));
    }
}

#[test]
fn a_copy_inside_a_partition_does_not_hide_it() {
    let scratch = Scratch::of("orders-0");
    copy_dir(&partition("clicks-4"), &scratch.dir.join("saved-1"));
    let found = discover(&scratch.dir);
    assert!(matches!(&found[..], [Ok(Source::Partition(it))] if it.path() == scratch.dir));
}
