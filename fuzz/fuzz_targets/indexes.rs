//! Any bytes as each of the four binary files beside a segment. Entries rise, and a look-up finds
//! what a scan finds.

#![no_main]

use kafka_records::index::{OffsetIndex, ProducerSnapshot, TimeIndex, TransactionIndex};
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

    let index = TransactionIndex::new(bytes);
    let stored = (0..bytes.len() / 34).map(|n| (long(34 * n + 2), long(34 * n + 26)));
    assert!(index.entries().map(|it| (it.producer_id(), it.last_stable_offset())).eq(stored));

    let sealed = [&[0, 1], &crc32c::crc32c(bytes).to_be_bytes()[..], bytes].concat();
    let count = bytes.first_chunk().map(|count| u32::from_be_bytes(*count) as usize);
    let count = count.filter(|count| 4 + count * 46 <= bytes.len());
    let snapshot = ProducerSnapshot::parse(&sealed);
    assert_eq!(snapshot.ok().map(|it| it.entries().len()), count);
    for (n, entry) in snapshot.iter().flat_map(ProducerSnapshot::entries).enumerate() {
        assert!(entry.producer_id() == long(4 + 46 * n) && entry.base_sequence() >= 0);
    }
    assert!(ProducerSnapshot::parse(bytes).is_err() || bytes.starts_with(&[0, 1]));
});
