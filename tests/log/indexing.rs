//! Indexes and snapshots built from batches alone, against the files of a real broker.

use std::fs;
use std::path::{Path, PathBuf};

use kafka_records::index::{
    IndexError, Indexer, OffsetEntry, ProducerEntry, ProducerSnapshot, ProducerState, TimeEntry,
    snapshot_size, write_snapshot,
};
use kafka_records::{Batch, BatchHeader, Batches};

use crate::support::*;

/// Partitions that were never compacted, with their `index.interval.bytes`. `inventory-0` is left
/// out, since its snapshots cover batches that the cleaner has removed.
const UNCLEANED: [(&str, u64); 9] = [
    ("events-0", 1024),
    ("events-1", 1024),
    ("events-2", 1024),
    ("orders-0", 1024),
    ("audit.trail-0", 4096),
    ("trimmed-0", 4096),
    ("__consumer_offsets-0", 4096),
    ("__consumer_offsets-1", 4096),
    ("__transaction_state-0", 4096),
];

fn broker_files(partition: &str, extension: &str) -> Vec<PathBuf> {
    files(&corpus("../broker/logs").join(partition), extension)
}

fn offset_in_name(path: &Path) -> i64 {
    name_of(path)[..20].parse().unwrap()
}

fn sorted_producers(snapshot: &Path) -> Vec<ProducerEntry> {
    let mut entries: Vec<_> = ProducerSnapshot::read(snapshot).unwrap().entries().collect();
    entries.sort_by_key(ProducerEntry::producer_id);
    entries
}

#[test]
fn offset_and_time_indexes_equal_the_brokers() {
    let mut compared = 0;
    for (partition, interval) in UNCLEANED.into_iter().chain([("inventory-0", 1024)]) {
        for path in broker_files(partition, "log") {
            let read = |extension| fs::read(path.with_extension(extension)).unwrap();
            let (log, base) = (read("log"), offset_in_name(&path));
            let mut indexer = Indexer::new(base).interval(interval);
            let append = |batch: Batch<'_>| indexer.append(&batch.header()).unwrap();
            let (offsets, mut times): (Vec<_>, Vec<_>) =
                Batches::new(&log).map(Result::unwrap).map(append).unzip();
            times.extend([indexer.close(), indexer.close()]);

            let offsets = offsets.iter().flatten().flat_map(|it| it.to_bytes(base).unwrap());
            let times = times.iter().flatten().flat_map(|it| it.to_bytes(base).unwrap());
            assert_eq!(offsets.collect::<Vec<_>>(), read("index"), "{path:?}");
            assert_eq!(times.collect::<Vec<_>>(), read("timeindex"), "{path:?}");
            compared += 1;
        }
    }
    assert_eq!(compared, 26);
}

/// Each segment is replayed twice: from the start of the log, and from the snapshot before it.
#[test]
fn aborts_and_producers_equal_the_brokers() {
    let (mut snapshots, mut aborts) = (0, 0);
    for (partition, _) in UNCLEANED {
        let mut states = [ProducerState::new(), ProducerState::new()];
        for path in broker_files(partition, "log") {
            let log = fs::read(&path).unwrap();
            let batches: Vec<_> = Batches::new(&log).map(Result::unwrap).collect();
            let Some(end) = batches.last().map(Batch::next_offset) else { continue };
            let index = fs::read(path.with_extension("txnindex")).unwrap_or_default();
            let producers = sorted_producers(&file(path.parent().unwrap(), end, "snapshot"));
            for state in &mut states {
                let entries = batches.iter().filter_map(|batch| state.append(batch).unwrap());
                assert_eq!(entries.flat_map(|it| it.to_bytes()).collect::<Vec<_>>(), index);
                let written = ProducerSnapshot::parse(state.to_snapshot()).unwrap();
                assert_eq!(written.entries().collect::<Vec<_>>(), producers, "{path:?}");
            }
            states[1] = producers.into_iter().collect();
            (snapshots, aborts) = (snapshots + 1, aborts + index.len() / 34);
        }
    }
    assert_eq!((snapshots, aborts), (20, 9));
}

#[test]
fn a_snapshot_of_ones_own_entries_has_the_brokers_bytes() {
    let paths = ["orders-0", "events-0"].map(|name| broker_files(name, "snapshot")).concat();
    assert_eq!(paths.len(), 9);
    for bytes in paths.iter().map(|path| fs::read(path).unwrap()) {
        let snapshot = ProducerSnapshot::parse(&bytes).unwrap();
        let entries = snapshot.entries().map(|it| {
            let entry = ProducerEntry::new(it.producer_id(), it.producer_epoch())
                .with_timestamp(it.timestamp())
                .with_coordinator_epoch(it.coordinator_epoch())
                .with_transaction(it.transaction_first_offset());
            let with_batch =
                |last| entry.with_batch(it.last_sequence(), last, it.last_offset_delta());
            it.last_offset().map_or(entry, with_batch)
        });
        assert_eq!(snapshot_size(entries.len()), bytes.len());
        assert_eq!(write_snapshot(entries.clone(), &mut [7; 999]), Ok(&bytes[..]));
        for size in 0..bytes.len() {
            let error = write_snapshot(entries.clone(), &mut vec![0; size]).unwrap_err();
            assert!(
                matches!(error, IndexError::BufferTooSmall { needed, .. } if needed == bytes.len())
            );
        }
    }
}

#[test]
fn a_batch_that_no_entry_can_reach_is_refused_and_changes_nothing() {
    const LAST: i64 = 100 + i32::MAX as i64;
    let mut indexer = Indexer::new(100).interval(0);
    let mut append = |bytes: &[u8]| indexer.append(&BatchHeader::parse(bytes).unwrap());
    let first = batch(100..101);
    assert_eq!(append(&first), Ok((None, None)));

    let mut huge = batch(101..102);
    set_length(&mut huge, |_| i32::MAX - 12 - first.len() as i32 + 1);
    assert_eq!(append(&huge), Err(IndexError::SegmentFull));
    for outside in [99, LAST + 1] {
        let error = append(&batch(outside..outside + 1)).unwrap_err();
        assert!(matches!(error, IndexError::OffsetOutOfRange { offset, .. } if offset == outside));
    }
    let entries = (OffsetEntry::new(LAST, first.len() as u64), TimeEntry::new(time_of(LAST), LAST));
    assert_eq!(append(&batch(LAST..LAST + 1)), Ok((Some(entries.0), Some(entries.1))));
    assert_eq!(OffsetEntry::new(0, 1 << 31).to_bytes(0), Err(IndexError::SegmentFull));
    assert!(TimeEntry::new(0, i64::MIN).to_bytes(i64::MAX).is_err());
}
