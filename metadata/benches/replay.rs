//! CPU time and peak memory of replays, each at two sizes to show how they grow. Each replay runs
//! in its own process, since Linux reports the peak per process.

#[path = "../tests/replay/encode.rs"]
mod encode;
#[path = "../tests/replay/offsets.rs"]
mod offsets;

use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use kafka_records_metadata::ReplayOptions;
use kafka_records_metadata::cluster::Cluster;
use kafka_records_metadata::groups::Groups;
use offsets::{at, commit, commit_marker, entries, in_transaction, membership, tombstone};

const PARTITIONS_PER_TOPIC: i32 = 10;
const RUNS: usize = 3;
const OFFSETS: &str = "__consumer_offsets-0";

/// A name, the larger size, and a function that writes the logs.
type Workload = (&'static str, i32, fn(&Path, i32));

const WORKLOADS: [Workload; 4] = [
    ("partitions", 100_000, |dir, count| encode::write_log(dir, &history(count))),
    ("groups", 500_000, |dir, count| write_groups(dir, count, false)),
    ("groups with a member", 500_000, |dir, count| write_groups(dir, count, true)),
    ("open transactions", 500_000, write_open_transactions),
];

fn main() {
    if let Some(log_dir) = env::var_os("REPLAY") {
        let (before, start) = (peak_kib(), cpu_micros());
        replay(log_dir.as_ref());
        println!("{} {}", cpu_micros() - start, peak_kib() - before);
        return;
    }
    println!("{:30} CPU (ms)  memory (MiB)", "");
    for (name, largest, write) in WORKLOADS {
        for count in [largest / 10, largest] {
            let log_dir = tempfile::tempdir().unwrap();
            write(log_dir.path(), count);
            let mut child = Command::new(env::current_exe().unwrap());
            child.env("REPLAY", log_dir.path());
            let run = |_| {
                let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
                let (micros, kib) = output.trim().split_once(' ').expect("the replay failed");
                (micros.parse::<u32>().unwrap(), kib.parse::<u32>().unwrap())
            };
            let (micros, kib) = (0..RUNS).map(run).min().unwrap();
            let (millis, mib) = (micros / 1000, f64::from(kib) / 1024.0);
            println!("{count:>7} {name:22} {millis:>8}  {mib:>12.1}");
        }
    }
}

fn replay(log_dir: &Path) {
    if log_dir.join(OFFSETS).exists() {
        let replay = Groups::read(log_dir, ReplayOptions::new()).unwrap();
        assert!(replay.problems.is_empty() && replay.view.iter().count() > 0);
    } else {
        assert!(Cluster::read(log_dir, ReplayOptions::new()).unwrap().problems.is_empty());
    }
}

fn write_offsets(log_dir: &Path, batches: impl Iterator<Item = Vec<u8>>) {
    fs::create_dir(log_dir.join(OFFSETS)).unwrap();
    let segment = log_dir.join(OFFSETS).join("00000000000000000000.log");
    fs::write(segment, batches.collect::<Vec<_>>().concat()).unwrap();
}

fn group_id(number: i64) -> String {
    format!("group-{number}")
}

/// Each group commits one offset.
fn write_groups(log_dir: &Path, count: i32, has_member: bool) {
    let group = |number| {
        let mut records = vec![commit(&group_id(number), 1, 0)];
        records.extend(has_member.then(|| membership(&group_id(number))));
        entries(at(number * records.len() as i64), &records)
    };
    write_offsets(log_dir, (0..count.into()).map(group));
}

/// Each transaction commits an offset. While all are open, every other offset is deleted.
fn write_open_transactions(log_dir: &Path, count: i32) {
    let count = i64::from(count);
    let begin = |n| entries(in_transaction(n, n), &[commit(&group_id(n), 1, 0)]);
    let delete = |n| entries(at(count + n), &[tombstone(&group_id(2 * n))]);
    let end = |n| commit_marker(count + count / 2 + n, n);
    let batches = (0..count).map(begin).chain((0..count / 2).map(delete));
    write_offsets(log_dir, batches.chain((0..count).map(end)));
}

/// One batch for each topic's creation, and one for each of three elections in it.
fn history(partitions: i32) -> Vec<Vec<u8>> {
    let (mut batches, mut offset) = (Vec::new(), 0);
    for leader in [None, Some(2), Some(3), Some(1)] {
        for id in 1..=(partitions / PARTITIONS_PER_TOPIC) as u128 {
            let mut values = Vec::new();
            values.extend(leader.is_none().then(|| encode::topic(&format!("topic-{id}"), id)));
            values.extend((0..PARTITIONS_PER_TOPIC).map(|number| match leader {
                None => encode::partition(id, number),
                Some(leader) => encode::new_leader(id, number, leader),
            }));
            batches.push(encode::batch(offset, &values));
            offset += values.len() as i64;
        }
    }
    batches
}

fn peak_kib() -> u64 {
    let status = fs::read_to_string("/proc/self/status").expect("this benchmark needs Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse().unwrap()
}

fn cpu_micros() -> u64 {
    // The kernel brings the figure up to date when the thread passes through its scheduler.
    thread::yield_now();
    let times = fs::read_to_string("/proc/self/schedstat").expect("this benchmark needs Linux");
    times.split(' ').next().unwrap().parse::<u64>().unwrap() / 1000
}
