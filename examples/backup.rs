//! Keeps a backup of a partition that a broker can load in place of the original. The backup starts
//! at a timestamp. Pass 0 to copy the whole partition.
//!
//! Each run appends the new batches. A run may be killed at any moment, and the next run continues
//! from the last whole batch. The backup's end offset is the only state.
//!
//! Batches are copied unchanged, including markers and aborted batches, so the backup has the same
//! leader epochs, producers and transactions. The program stops at damage, since a lost marker
//! would change how a transaction ends. Use `Partition::repair` to copy a damaged partition.
//!
//! On a compacted topic, run it more often than `delete.retention.ms`. After that time the cleaner
//! removes tombstones and markers, and the backup cannot detect that it missed them.
//!
//! A running broker writes the log start offset to disk only once a minute. Until then, a new
//! backup still includes records that were just deleted.
//!
//! ```text
//! cargo run --example backup --features std,compression -- PARTITION EPOCH_MILLIS OUT
//! ```

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use kafka_records::log::{Partition, PartitionWriter, ReadOptions, WriteOptions};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The most bytes that a power failure can lose.
const FLUSH_INTERVAL: usize = 16 << 20;

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [partition, since, out] = &arguments[..] else {
        return Err("usage: backup PARTITION EPOCH_MILLIS OUT".into());
    };
    let report = |offset| println!("all below offset {offset} is safe");
    backup(Path::new(partition), since.parse()?, Path::new(out), FLUSH_INTERVAL, report)
}

pub(crate) fn backup(
    partition: &Path,
    since: i64,
    out: &Path,
    flush_interval: usize,
    mut report: impl FnMut(i64),
) -> Result<()> {
    let partition = Partition::open(partition)?;
    // Get the end before reading, or records that a broker appends after the read would become a
    // gap.
    let end = partition.end_offset()?;
    let has_begun = out.read_dir().is_ok_and(|mut files| files.next().is_some());
    let mut writer =
        if has_begun { resume(&partition, end, out)? } else { start(&partition, since, end, out)? };

    let mut reader = partition.reader(ReadOptions::new().log_start_offset(writer.next_offset()));
    let mut unflushed = 0;
    while let Some(entry) = reader.next_batch()? {
        writer.append(&entry.batch())?;
        unflushed += entry.batch().size();
        if unflushed >= flush_interval {
            report(writer.flush()?);
            unflushed = 0;
        }
    }
    let end = end.max(writer.next_offset());
    writer.set_end_offset(end)?;
    writer.finish()?;
    report(end);
    Ok(())
}

/// Starts a new backup, which appears at its first flush. A kill before that leaves an
/// `.incomplete` directory, which you can delete.
fn start(partition: &Partition, since: i64, end: i64, out: &Path) -> Result<PartitionWriter> {
    let start = match since {
        ..=0 => Some(partition.log_start_offset()?),
        _ => partition.offset_for_timestamp(since, ReadOptions::new())?,
    };
    let mut writer =
        PartitionWriter::create(out, WriteOptions::new().allow_open_transactions(true))?;
    if let Some(metadata) = partition.metadata()? {
        writer.set_metadata(metadata);
    }
    writer.set_log_start_offset(start.map_or(end, |start| start.min(end)))?;
    Ok(writer)
}

/// Opens an existing backup, and fails if it has diverged from the partition. A follower would
/// truncate instead, but a backup may be the only copy left.
fn resume(partition: &Partition, end: i64, out: &Path) -> Result<PartitionWriter> {
    let writer = PartitionWriter::open(out, WriteOptions::new())?;
    let next = writer.next_offset();
    let theirs = partition.leader_epochs()?.and_then(|epochs| epochs.epoch_at(next - 1));
    let ours = writer.leader_epochs().epoch_at(next - 1);
    let has_diverged = theirs.zip(ours).is_some_and(|(theirs, ours)| theirs != ours);
    if end < next || has_diverged || partition.metadata()? != Partition::open(out)?.metadata()? {
        return Err("the partition is no longer the log that was copied; start a new backup".into());
    }
    if partition.log_start_offset()? > next {
        return Err(
            format!("offset {next} was deleted before it was copied; start a new backup").into()
        );
    }
    Ok(writer)
}
