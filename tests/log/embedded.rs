//! Batches that a producer sent as values are not batches of the log.

use std::ops::Range;

use kafka_records::log::FaultKind;
use kafka_records::{BatchOptions, Codec};

use crate::support::*;

/// Outer batches for offsets 5 to 9, whose values hold batches that would fit in their place.
fn outers() -> Vec<(String, Vec<u8>)> {
    let filler = noise(300, 2);
    let hidden = |offset| build(BatchOptions::new(), offset, &[&noise(200, offset as u64)]);
    let values = [
        ("one", hidden(6)),
        ("a run", [hidden(5), hidden(6), hidden(7)].concat()),
        ("the next offset", hidden(10)),
        ("a far offset", hidden(1 << 40)),
        ("after a prefix", [&b"batch:"[..], &hidden(6)].concat()),
        ("cut short", [hidden(6), hidden(7)[..100].to_vec()].concat()),
    ];
    let mut outers = Vec::new();
    for (name, value) in &values {
        for place in [0, 2, 4] {
            let mut records = [&filler[..]; 5];
            records[place] = value;
            outers.push((
                format!("{name} in record {place}"),
                build(BatchOptions::new(), 5, &records),
            ));
        }
    }
    // What does not compress is stored as it is.
    let large = build(BatchOptions::new(), 6, &[&noise(20_000, 3)]);
    let around: Vec<_> = (4..8).map(|seed| noise(20_000, seed)).collect();
    let records = [&around[0][..], &around[1], &large, &around[2], &around[3]];
    let stored = build(BatchOptions::new().codec(Codec::LZ4), 5, &records);
    assert!(stored.windows(large.len()).any(|window| window == large));
    outers.push(("stored by lz4".into(), stored));
    outers
}

/// Returns the byte ranges of the batches embedded in `outer`. There must be at least one.
fn inner_batches(outer: &[u8]) -> Vec<Range<usize>> {
    let inner = |at: usize| Some(at..at + ranges(&outer[at..]).first()?.end);
    let found: Vec<_> = (61..outer.len()).filter_map(inner).collect();
    assert!(!found.is_empty());
    found
}

fn assert_only_neighbours_survive(outer: &[u8], after: &[Vec<u8>], context: &str) {
    let before = batch(0..5);
    let mut expected = vec![0];
    let mut bytes = [&before[..], outer].concat();
    for batch in after {
        expected.push(bytes.len());
        bytes.extend(batch);
    }
    let (found, faults) = salvage(&bytes);
    assert_eq!((found, faults.len()), (expected, 1), "{context}: {faults:?}");
    // With no batch after it, only the outer header can give the loss an end.
    let has_header = outer[..8] == 5_i64.to_be_bytes();
    let last = if after.is_empty() && !has_header { i64::MAX } else { 9 };
    assert_eq!(lost(&faults[0]), Some(5..=last), "{context}");
}

#[test]
fn a_wrecked_outer_batch_gives_none_up() {
    for (name, outer) in outers() {
        for (wreck, apply) in WRECKS {
            let mut wrecked = outer.clone();
            apply(&mut wrecked, batch(10..15).len() as i32);
            assert_only_neighbours_survive(&wrecked, &batches(10..20), &format!("{name}, {wreck}"));
            assert_only_neighbours_survive(&wrecked, &[], &format!("{name}, {wreck}, last"));
        }
    }
}

#[test]
fn a_length_that_leads_to_one_gives_none_up() {
    for (name, outer) in outers() {
        for Range { start: inner, .. } in inner_batches(&outer) {
            let mut wrecked = outer.clone();
            set_length(&mut wrecked, |_| inner as i32 - 12);
            assert_only_neighbours_survive(
                &wrecked,
                &batches(10..20),
                &format!("{name} at {inner}"),
            );
        }
    }
}

#[test]
fn a_torn_outer_batch_gives_none_up() {
    for (name, outer) in outers() {
        let inner_ends = inner_batches(&outer).into_iter().map(|inner| inner.end);
        for len in
            inner_ends.flat_map(|end| [end, end + 1, end + 70]).filter(|&len| len < outer.len())
        {
            let (found, faults) = salvage(&[&batch(0..5), &outer[..len]].concat());
            assert_eq!(
                (found, kinds(&faults)),
                (vec![0], vec![FaultKind::TornTail]),
                "{name}, {len}"
            );
            assert_eq!(lost(&faults[0]), Some(5..=9), "{name}, {len}");
        }
    }
}

#[test]
fn a_legacy_message_gives_none_up() {
    let hidden = batch(6..7);
    let body = [
        &[1, 0][..],
        &time_of(9).to_be_bytes(),
        &[0xff; 4],
        &(hidden.len() as i32).to_be_bytes(),
        &hidden,
    ]
    .concat();
    let crc = !body.iter().fold(!0_u32, |crc, &byte| {
        (0..8).fold(crc ^ u32::from(byte), |crc, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1)))
    });
    let outer = [
        &9_i64.to_be_bytes()[..],
        &(body.len() as i32 + 4).to_be_bytes(),
        &crc.to_be_bytes(),
        &body,
    ]
    .concat();
    assert_eq!(ranges(&outer).len(), 1);
    for (wreck, apply) in WRECKS {
        let mut wrecked = outer.clone();
        apply(&mut wrecked, batch(10..15).len() as i32);
        assert_only_neighbours_survive(&wrecked, &batches(10..20), wreck);
    }
    let mut wiped = outer.clone();
    wiped[..30].fill(0);
    assert_only_neighbours_survive(&wiped, &batches(10..20), "all but the value");
}
