//! Copies the committed records of a partition, from a point in time on, into a new partition.
//! Damage is reported and passed over.
//!
//! ```text
//! cargo run --example backup --features std,compression -- PARTITION EPOCH_MILLIS OUT
//! ```

use std::env;
use std::path::Path;

use kafka_records::log::{Error, Fault, Partition, PartitionWriter, ReadOptions, WriteOptions};
use kafka_records::{NewRecord, Record};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [partition, since, out] = &arguments[..] else {
        return Err("usage: backup PARTITION EPOCH_MILLIS OUT".into());
    };
    let warn = |fault| eprintln!("skipped {fault}");
    let copied = backup(Path::new(partition), since.parse()?, Path::new(out), warn)?;
    println!("copied {copied} records to {out}");
    Ok(())
}

pub(crate) fn backup(
    partition: &Path,
    since: i64,
    out: &Path,
    mut warn: impl FnMut(Fault),
) -> Result<usize, Error> {
    let options = ReadOptions::new().read_committed(true);
    let mut reader = Partition::open(partition)?.reader(options);
    let mut decompressor = options.decompressor();
    let mut writer = PartitionWriter::create(out, WriteOptions::new())?;
    let mut copied = 0;

    reader.seek_to_timestamp(since);
    loop {
        // All of a batch is decoded first, so that none of a damaged one is copied.
        let records: Result<Vec<Record<'_>>, Error> = match reader.next_batch() {
            Ok(None) => break,
            Ok(Some(entry)) if entry.batch().is_control() => continue,
            Ok(Some(entry)) => entry.records(&mut decompressor).and_then(Iterator::collect),
            Err(error) => Err(error),
        };
        match records {
            Ok(records) => {
                for record in records {
                    writer.push(NewRecord::from(record).timestamp(record.timestamp()))?;
                    copied += 1;
                }
            }
            Err(error) if error.is_damage() => {
                warn(error.into_fault());
                reader.skip_damage();
            }
            // A missing codec or a size limit hides sound data. Going on would lose it.
            Err(error) => return Err(error),
        }
    }
    writer.finish()?;
    Ok(copied)
}
