//! The views over bytes, against the logs that Kafka wrote them for.

use std::fs;

use kafka_records::index::{
    OffsetIndex, ProducerSnapshot, SnapshotError, TimeIndex, TransactionIndex,
};
use kafka_records::{Batch, Batches, Decompressor, ReadCommitted};

use crate::support::*;

#[test]
fn every_entry_leads_to_its_batch() {
    let (mut entries_seen, mut times_seen) = (0, 0);
    for path in PARTITIONS.iter().flat_map(|name| files(&partition(name), "log")) {
        let base_offset = name_of(&path)[..20].parse().unwrap();
        let read = |extension| fs::read(path.with_extension(extension)).unwrap();
        let (log, offsets) = (read("log"), OffsetIndex::new(base_offset, read("index")));
        for entry in offsets.entries() {
            let found = Batch::parse(&log[entry.position() as usize..]).unwrap();
            assert!(entry.is_confirmed_by(&found.header()));
            assert_eq!(offsets.lookup(entry.offset()), Some(entry));
            assert!(
                offsets.lookup(entry.offset() - 1).is_none_or(|e| e.position() < entry.position())
            );
            entries_seen += 1;
        }
        let times = TimeIndex::new(base_offset, read("timeindex"));
        for entry in times.entries() {
            let mut batches = Batches::new(&log).map(Result::unwrap);
            let first = batches.find(|batch| batch.max_timestamp() >= entry.timestamp()).unwrap();
            assert_eq!(
                (first.max_timestamp(), first.last_offset()),
                (entry.timestamp(), entry.offset())
            );
            assert_eq!(times.lookup(entry.timestamp()), Some(entry));
            times_seen += 1;
        }
    }
    assert!(entries_seen > 100 && times_seen > 50, "{entries_seen} and {times_seen} entries");
}

#[test]
fn no_entry_is_invented_from_zeros() {
    let preallocated = fs::read(file(&partition("clicks-4"), 215, "index")).unwrap();
    let used = preallocated.chunks(8).filter(|slot| slot != &[0; 8]).count();
    let index = OffsetIndex::new(215, &preallocated);
    assert_eq!((index.entries().len(), index.slots().len()), (used, 128));
    for len in [0, 7, 12, 120] {
        assert_eq!(OffsetIndex::new(5, vec![0; len]).lookup(i64::MAX), None);
        assert_eq!(TimeIndex::new(5, vec![0; len]).lookup(i64::MAX), None);
    }
}

#[test]
fn entries_end_where_they_stop_rising() {
    let bytes = [10, 5000, 20, i32::MAX, 15, 7000].map(i32::to_be_bytes).concat();
    let positions: Vec<_> =
        OffsetIndex::new(0, bytes).entries().map(|entry| entry.position()).collect();
    assert_eq!(positions, [5000, (1 << 31) - 1]);
}

#[test]
fn transaction_entries_drive_the_consumers_filter() {
    let dir = partition("orders-0");
    let read_all = |extension| {
        files(&dir, extension).iter().flat_map(|p| fs::read(p).unwrap()).collect::<Vec<_>>()
    };
    let mut filter =
        ReadCommitted::new(TransactionIndex::new(read_all("txnindex")).entries().map(Into::into));
    let (log, mut decompressor, mut found) = (read_all("log"), Decompressor::new(), Vec::new());
    for batch in
        Batches::new(&log).map(Result::unwrap).take_while(|batch| batch.last_offset() < 546)
    {
        if filter.admit(&batch, &mut decompressor).unwrap() {
            found.extend(
                batch.records(&mut decompressor).unwrap().map(|record| to_json(record.unwrap())),
            );
        }
    }
    assert_eq!(found, expected("orders-0", "committed"));
}

#[test]
fn a_snapshot_describes_each_producers_last_batch() {
    let (dir, mut compared) = (partition("orders-0"), 0);
    let log = fs::read(file(&dir, 433, "log")).unwrap();
    let snapshot = ProducerSnapshot::read(file(&dir, 557, "snapshot")).unwrap();
    for producer in snapshot.entries() {
        let is_its_data = |batch: &Batch<'_>| {
            batch.producer_id() == producer.producer_id() && !batch.is_control()
        };
        let last = Batches::new(&log).map(Result::unwrap).filter(is_its_data).last();
        if let Some(last) = last.filter(|last| last.producer_epoch() == producer.producer_epoch()) {
            assert_eq!(producer.last_offset(), Some(last.last_offset()));
            assert_eq!(producer.last_offset_delta(), last.last_offset_delta());
            assert_eq!(
                (producer.base_sequence(), producer.last_sequence()),
                (last.base_sequence(), last.last_sequence())
            );
            compared += 1;
        }
    }
    assert!(compared >= 3);
}

#[test]
fn a_damaged_snapshot_is_refused() {
    let sound = fs::read(file(&partition("orders-0"), 557, "snapshot")).unwrap();
    let error_with = |at: usize| {
        let mut bytes = sound.clone();
        bytes[at] ^= 0x40;
        ProducerSnapshot::parse(bytes).unwrap_err()
    };
    assert!(matches!(error_with(1), SnapshotError::BadVersion { version: 0x41, .. }));
    assert_eq!(error_with(6), SnapshotError::BadLength);
    assert!(matches!(error_with(100), SnapshotError::CrcMismatch { .. }));
    assert!((0..sound.len()).all(|len| ProducerSnapshot::parse(&sound[..len]).is_err()));
}
