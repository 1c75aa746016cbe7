//! The examples do what they say.

use std::fs;
use std::ops::Range;

use kafka_records::index::OffsetIndex;

use crate::support::*;

#[path = "../../examples/backup.rs"]
#[expect(dead_code, reason = "its `main` only parses arguments")]
mod backup;
#[path = "../../examples/ranged_read.rs"]
#[expect(dead_code, reason = "its `main` only parses arguments")]
mod ranged_read;

#[test]
fn the_backup_starts_at_its_time_and_goes_on_past_damage() {
    let (scratch, out) = (Scratch::of("clicks-4"), Scratch::new());
    edit(&scratch.file(215, "log"), |bytes| bytes[3000] ^= 1);
    let mut wanted = expected("clicks-4", "committed");
    let since = wanted[100]["timestamp"].as_i64().unwrap();

    let mut faults = Vec::new();
    let copied = backup::backup(&scratch.dir, since, &out.dir, |fault| faults.push(fault)).unwrap();
    let [fault] = &faults[..] else { panic!("{faults:?}") };
    wanted.retain(|r| {
        r["timestamp"].as_i64() >= Some(since) && !lost(fault).unwrap().contains(&offset_of(r))
    });
    assert_eq!((copied, records(&out.dir, ALL)), (wanted.len(), wanted));
}

#[test]
fn the_ranged_read_fetches_little_and_survives_a_wrong_index() {
    let path = file(&partition("orders-0"), 208, "log");
    let (log, index) = (fs::read(&path).unwrap(), fs::read(path.with_extension("index")).unwrap());
    let mut wanted = expected("orders-0", "expected");
    wanted.retain(|record| (380..=400).contains(&offset_of(record)));

    for (base_offset, most_fetched) in [(208, log.len() / 3), (180, log.len() + 2048)] {
        let (mut fetched, mut found) = (0, Vec::new());
        let fetch = |range: Range<u64>, into: &mut Vec<u8>| {
            let bytes = &log[range.start as usize..log.len().min(range.end as usize)];
            into.extend(bytes);
            fetched += bytes.len();
            Ok(bytes.len())
        };
        let index = OffsetIndex::new(base_offset, &index);
        ranged_read::read_offsets(&index, 380..=400, fetch, |record| found.push(to_json(record)))
            .unwrap();
        assert_eq!(found, wanted);
        assert!(fetched <= most_fetched, "{fetched} bytes");
    }
}
