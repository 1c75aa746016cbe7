//! CPU time and peak memory to replay 10,000 and 100,000 partitions, each created and then
//! changed three times. Each replay has its own process, since Linux gives the peak for a process.

#[path = "../tests/replay/encode.rs"]
mod encode;

use std::process::Command;
use std::{env, fs, thread};

use kafka_records_metadata::ReplayOptions;
use kafka_records_metadata::cluster::Cluster;

const PARTITIONS_PER_TOPIC: i32 = 10;
const RUNS: usize = 9;

fn main() {
    if let Some(log_dir) = env::var_os("REPLAY") {
        let (before, start) = (peak_kib(), cpu_micros());
        let replay = Cluster::read(log_dir, ReplayOptions::new()).unwrap();
        assert!(replay.problems.is_empty());
        println!("{} {}", cpu_micros() - start, peak_kib() - before);
        return;
    }
    println!("partitions   CPU (ms)  memory (KiB)");
    for partitions in [10_000, 100_000] {
        let log_dir = tempfile::tempdir().unwrap();
        encode::write_log(log_dir.path(), &history(partitions));
        let mut child = Command::new(env::current_exe().unwrap());
        child.env("REPLAY", log_dir.path());
        let run = |_| {
            let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
            let (micros, kib) = output.trim().split_once(' ').expect("the replay failed");
            (micros.parse::<u32>().unwrap(), kib.to_owned())
        };
        let (micros, kib) = (0..RUNS).map(run).min().unwrap();
        println!("{partitions:>10}  {:>9.1}  {kib:>12}", f64::from(micros) / 1e3);
    }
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
