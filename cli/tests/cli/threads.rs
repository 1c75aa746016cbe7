//! Several threads must print what one thread does.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::broker::Broker;
use crate::injury::Disk;
use crate::random::Random;
use crate::support::{Invocation, cli, segments};

fn with_threads(line: &str, path: &Path, threads: usize, part_size: usize) -> Invocation {
    let mut invocation = cli(line).arg(path);
    invocation.command.env("KAFKA_RECORDS_THREADS", threads.to_string());
    invocation.command.env("KAFKA_RECORDS_PART_SIZE", part_size.to_string());
    invocation
}

/// Asserts that one thread and three print the same, and returns the exit code. Both streams go to
/// one file, so that their order is compared too.
#[track_caller]
fn assert_same(line: &str, path: &Path, part_size: usize) -> i32 {
    let [alone, shared] = [1, 3].map(|threads| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let stream = || file.as_file().try_clone().unwrap();
        let mut command = with_threads(line, path, threads, part_size).command;
        let status = command.stdout(stream()).stderr(stream()).status().unwrap();
        (status.code().unwrap(), without_ages(&fs::read_to_string(&file).unwrap()))
    });
    assert!(!alone.1.contains("--help"), "{line}: {}", alone.1);
    assert!(alone == shared, "{line} {} in parts of {part_size}", path.display());
    alone.0
}

/// The age of an open transaction depends on the clock.
fn without_ages(text: &str) -> String {
    let pieces = text.split(r#""ageMs":"#);
    pieces.map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit())).collect()
}

/// The files are old, since a reader waits for a fresh one that ends within a batch.
fn write(disk: &Disk, dir: PathBuf) -> PathBuf {
    fs::create_dir(&dir).unwrap();
    for (name, bytes) in &disk.files {
        fs::write(dir.join(name), bytes).unwrap();
        let file = File::options().write(true).open(dir.join(name)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    dir
}

/// Each flag of the selection, with a value that the log has.
fn flags(broker: &Broker, random: &mut Random) -> Vec<String> {
    let records: Vec<_> = broker.log().flat_map(|(_, batch)| &batch.records).collect();
    let (front, back) = records.split_at(records.len() / 2);
    let (early, late) = (random.pick(front), random.pick(back));
    let batch = &random.pick(&broker.batches).bytes;
    let batch = kafka_records::Batch::parse(batch).unwrap();
    let mut decompressor = kafka_records::Decompressor::new();
    let key = batch.records(&mut decompressor).unwrap().flatten().find_map(|it| it.key());
    vec![
        format!("--from-offset {}", early.offset),
        format!("--to-offset {}", late.offset),
        format!("--from-time {}", early.timestamp.max(0)),
        format!("--to-time {}", late.timestamp.max(0)),
        format!("--producer-id {}", batch.producer_id()),
        format!("--key-encoding hex --key={}", hex::encode(key.unwrap_or_default())),
        format!("--limit {}", random.below(records.len())),
        "--max-batch-size 700".into(),
    ]
}

fn brokers() -> impl Iterator<Item = (u64, Broker)> {
    let count = std::env::var("SIMULATION_COUNT").map_or(36, |count| count.parse().unwrap());
    assert!(count >= 20, "SIMULATION_COUNT is too small to cover every flag");
    let brokers = (0..).map(|seed| (seed, Broker::with_history(&mut Random::new(seed))));
    brokers.filter(|(_, it)| it.log().flat_map(|it| &it.1.records).count() > 20).take(count)
}

#[test]
fn healthy_and_damaged_logs_print_the_same_with_any_number_of_threads() {
    let temporary = tempfile::tempdir().unwrap();
    let mut runs_by_code = [0; 3];
    let mut check =
        |line: &str, path: &Path, size| runs_by_code[assert_same(line, path, size) as usize] += 1;
    for (round, (seed, broker)) in brokers().enumerate() {
        let random = &mut Random::new(seed);
        let flags = flags(&broker, random);
        let mut disk = Disk::new(broker);
        (0..random.below(3)).for_each(|_| disk.injure(random));
        let dir = write(&disk, temporary.path().join(format!("seed-{seed}")));
        let size = random.pick(&[200, 700, 2_000]);

        check("verify", &dir, size);
        check("stats --format jsonl", &dir, size);
        if let Some(file) = segments(&dir).first() {
            check("verify --format jsonl", file, size);
            check("stats --format jsonl", file, size);
        }
        for isolation in ["read-uncommitted", "read-committed"] {
            for flag in ["", &flags[round % flags.len()]] {
                let format = random.pick(&["text", "jsonl"]);
                let skip = random.pick(&["", "--skip-damaged", "--skip-damaged"]);
                let line = format!("cat --format {format} --isolation {isolation} {skip} {flag}");
                check(&line, &dir, size);
            }
        }
        let finding = ["--tail 25", "--latest", "--grep a --count", "--tail 9 --grep [a-f]"];
        let skip = random.pick(&["", "--skip-damaged"]);
        check(&format!("cat {} {skip}", finding[round % finding.len()]), &dir, size);
    }
    // Two runs also agree if both fail before they read anything.
    let [healthy, damaged, failed] = runs_by_code;
    assert!(healthy.min(damaged) > 10 * failed.max(3), "runs by exit code: {runs_by_code:?}");
}

/// A search from the end reaches damage from other offsets than a full read does.
#[test]
fn a_tail_is_the_end_of_what_one_whole_read_gives() {
    let temporary = tempfile::tempdir().unwrap();
    let (mut logs, mut shorter_tails) = (0, 0);
    for (seed, broker) in brokers() {
        let random = &mut Random::new(seed);
        let mut flags = flags(&broker, random);
        flags.retain(|flag| !flag.starts_with("--limit"));
        let mut disk = Disk::new(broker);
        (0..random.below(3)).for_each(|_| disk.injure(random));
        let dir = write(&disk, temporary.path().join(format!("seed-{seed}")));
        let isolation = random.pick(&["read-uncommitted", "read-committed"]);
        let flag = flags.get(random.below(2 * flags.len())).map_or("", String::as_str);
        let line = format!("cat --skip-damaged --isolation {isolation} {flag}");
        let run = |line: &str| {
            let output = with_threads(line, &dir, 3, 700).command.output().unwrap();
            (output.status.success(), String::from_utf8(output.stdout).unwrap())
        };
        let count = random.pick(&[1, 7, 30, 500]);
        let ((is_sound, whole), (is_tail_sound, tail)) =
            (run(&line), run(&format!("{line} --tail {count}")));
        let whole: Vec<_> = whole.lines().collect();
        let end = &whole[whole.len().saturating_sub(count)..];
        assert!(tail.lines().eq(end.iter().copied()), "seed {seed}: {line} --tail {count}");
        // A tail may ignore damage only if it found all of its records.
        assert!(
            is_tail_sound == is_sound || is_tail_sound && end.len() == count,
            "seed {seed}: {line}"
        );
        logs += 1;
        shorter_tails += usize::from(end.len() < whole.len());
    }
    assert!(4 * shorter_tails > logs, "only {shorter_tails} of {logs} tails left records out");
}

#[test]
fn real_logs_print_the_same_with_any_number_of_threads() {
    let logs = Path::new("testdata/broker/logs");
    for line in ["cat --color always", "cat --format jsonl --decode", "stats --format jsonl"] {
        assert_eq!(assert_same(line, logs, 1_000), 0);
    }
    for line in ["cat --skip-damaged", "verify", "stats --format jsonl"] {
        assert_eq!(assert_same(&format!("{line} --max-decompressed-size 1000"), logs, 1_000), 1);
    }
    // Records that do not decode are reported between those that are printed.
    let orders = Path::new("testdata/corpus/partitions/orders-0");
    assert_eq!(assert_same("cat --decode=__consumer_offsets", orders, 1_000), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_stalled_pipe_stops_the_threads() {
    use std::io::Read;

    use kafka_records::{BatchBuilder, BatchMut, BatchOptions, Codec, NewRecord};

    const PART_SIZE: usize = 32 << 10;
    let batch = |codec, size| {
        let (value, mut bytes) = (vec![b'a'; size], Vec::new());
        let mut builder = BatchBuilder::new(&mut bytes, BatchOptions::new().codec(codec));
        builder.push(NewRecord::new(0).value(&value)).unwrap();
        builder.finish().unwrap();
        bytes
    };
    // After the first batch, each part holds about 80 MiB of values, and the log 1 GiB.
    let packed = std::iter::repeat_n(batch(Codec::ZSTD, 256 << 10), 4_000);
    let mut batches: Vec<_> = [batch(Codec::NONE, PART_SIZE)].into_iter().chain(packed).collect();
    for (offset, bytes) in (0..).zip(&mut batches) {
        BatchMut::parse(bytes).unwrap().0.set_base_offset(offset);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, batches.concat()).unwrap();

    let mut cat = with_threads("cat --format jsonl", file.path(), 2, PART_SIZE);
    let mut child = cat.command.spawn().unwrap();
    let mut pipe = child.stdout.take().unwrap();
    pipe.read_exact(&mut vec![0; 2 * PART_SIZE]).unwrap();
    let tasks = crate::support::entries(format!("/proc/{}/task", child.id()));
    let status = |task: &PathBuf| fs::read_to_string(task.join("status")).unwrap();
    while !tasks.iter().all(|task| status(task).contains("(sleeping)")) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let status = status(&tasks[0]);
    let peak = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
    let peak_mib = peak.unwrap().parse::<u64>().unwrap() >> 10;
    drop(pipe);
    assert!(child.wait().unwrap().success());
    assert!(tasks.len() > 1 && peak_mib < 64, "{} threads took {peak_mib} MiB", tasks.len());
}
