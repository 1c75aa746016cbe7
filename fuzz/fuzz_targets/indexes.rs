//! Input: any bytes, as each of the four binary files next to a segment. Checks that entries rise,
//! that a look-up agrees with a scan, and that both read entries and the indexer's entries
//! round-trip.

#![no_main]

use arbitrary::Unstructured;
use kafka_records::Batches;
use kafka_records::fuzzing::ValidLog;
use kafka_records::index::{
    Indexer, OffsetEntry, OffsetIndex, ProducerSnapshot, ProducerState, TimeIndex,
    TransactionIndex, write_snapshot,
};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: (i64, i64, &[u8])| {
    let (base_offset, target, bytes) = input;
    let long = |at: usize| i64::from_be_bytes(bytes[at..at + 8].try_into().unwrap());

    let index = OffsetIndex::new(base_offset, bytes);
    assert!(index.entries().eq(index.slots().take(index.entries().len())));
    assert!(
        index.entries().is_sorted_by(|a, b| a.offset() < b.offset() && a.position() < b.position())
    );
    assert!(index.entries().all(|entry| entry.offset() >= base_offset));
    assert_eq!(index.slots().len(), bytes.len() / 8);
    assert_eq!(index.lookup(target), index.entries().rfind(|entry| entry.offset() <= target));
    for (slot, stored) in index.slots().zip(bytes.chunks(8)) {
        let fits = slot.offset() >= base_offset && stored[0] < 0x80 && stored[4] < 0x80;
        assert_eq!(slot.to_bytes(base_offset).ok(), stored.try_into().ok().filter(|_| fits));
    }

    let index = TimeIndex::new(base_offset, bytes);
    assert!(
        index
            .entries()
            .is_sorted_by(|a, b| a.timestamp() < b.timestamp() && a.offset() <= b.offset())
    );
    assert!(
        index.slots().map(|slot| slot.timestamp()).eq((0..bytes.len() / 12).map(|n| long(12 * n)))
    );
    assert_eq!(index.lookup(target), index.entries().rfind(|entry| entry.timestamp() <= target));
    for (slot, stored) in index.slots().zip(bytes.chunks(12)) {
        let fits = slot.offset() >= base_offset && stored[8] < 0x80;
        assert_eq!(slot.to_bytes(base_offset).ok(), stored.try_into().ok().filter(|_| fits));
    }

    let index = TransactionIndex::new(bytes);
    let stored = (0..bytes.len() / 34).map(|n| (long(34 * n + 2), long(34 * n + 26)));
    assert!(index.entries().map(|it| (it.producer_id(), it.last_stable_offset())).eq(stored));
    assert!(index.entries().zip(bytes.chunks(34)).all(|(it, stored)| it.to_bytes() == stored));

    let sealed = [&[0, 1], &crc32c::crc32c(bytes).to_be_bytes()[..], bytes].concat();
    let count = bytes.first_chunk().map(|count| u32::from_be_bytes(*count) as usize);
    let count = count.filter(|count| 4 + count * 46 <= bytes.len());
    let snapshot = ProducerSnapshot::parse(&sealed);
    assert_eq!(snapshot.ok().map(|it| it.entries().len()), count);
    for (n, entry) in snapshot.iter().flat_map(ProducerSnapshot::entries).enumerate() {
        assert!(entry.producer_id() == long(4 + 46 * n) && entry.base_sequence() >= 0);
    }
    assert!(ProducerSnapshot::parse(bytes).is_err() || bytes.starts_with(&[0, 1]));
    if let Ok(snapshot) = snapshot {
        let mut buffer = sealed.clone();
        let written = write_snapshot(snapshot.entries(), &mut buffer).unwrap();
        assert!(bytes.starts_with(&written[6..]) && ProducerSnapshot::parse(written).is_ok());
    }

    // A few batches are enough, and generating more would slow all of the above.
    let log: ValidLog<'_> = Unstructured::new(&bytes[..bytes.len().min(300)]).arbitrary().unwrap();
    check_indexing(&log.to_bytes(), u64::from(target as u8));
});

fn check_indexing(log: &[u8], interval: u64) {
    let batches: Vec<_> = Batches::new(log).map(Result::unwrap).collect();
    let base = batches[0].last_offset();
    let (mut indexer, mut state) = (Indexer::new(base).interval(interval), ProducerState::new());
    let (mut offsets, mut times) = (Vec::new(), Vec::new());
    for batch in &batches {
        let (offset, time) = indexer.append(&batch.header()).unwrap();
        let is_here = |it: OffsetEntry| {
            (it.offset(), it.position()) == (batch.last_offset(), batch.position())
        };
        assert!(offset.is_none_or(is_here));
        offsets.extend(offset);
        times.extend(time);

        let mut restored: ProducerState = state.entries().collect();
        assert_eq!(restored.append(batch).unwrap(), state.append(batch).unwrap());
        assert!(
            ProducerSnapshot::parse(restored.to_snapshot()).unwrap().entries().eq(state.entries())
        );
    }
    times.extend(indexer.close());
    let latest = batches.iter().map(|batch| batch.max_timestamp()).filter(|&it| it >= 0).max();
    assert_eq!(times.last().map(|entry| entry.timestamp()), latest);

    let stored: Vec<_> = offsets.iter().flat_map(|it| it.to_bytes(base).unwrap()).collect();
    assert!(OffsetIndex::new(base, stored).entries().eq(offsets));
    let stored: Vec<_> = times.iter().flat_map(|it| it.to_bytes(base).unwrap()).collect();
    assert!(TimeIndex::new(base, stored).slots().eq(times));
}
