//! Input: a valid log, then damaged. Checks that reading past the damage terminates, returns only
//! valid batches in order, loses none before the damage, and skips no byte without an error.

#![no_main]

use std::io::{Cursor, Read};
use std::ops::Range;

use kafka_records::Batch;
use kafka_records::fuzzing::ValidLog;
use kafka_records::log::{ReadOptions, Reader};
use kafka_records_fuzz::{Damage, LIMIT};
use libfuzzer_sys::fuzz_target;

/// Returns the byte ranges of the batches that the reader returns.
fn walk(mut reader: Reader<impl Read>, file: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut position) = (Vec::new(), 0);
    loop {
        match reader.next_batch() {
            Ok(Some(entry)) => {
                let range = position..position + entry.batch().size();
                assert_eq!(entry.position(), position as u64);
                assert_eq!(
                    Batch::parse(&file[position..]).unwrap().as_bytes(),
                    entry.batch().as_bytes()
                );
                found.push(range);
            }
            Ok(None) => break,
            Err(error) => {
                assert_eq!(error.fault().position(), Some(position as u64), "{error}");
                reader.skip_damage();
            }
        }
        assert!(reader.position() > position as u64, "stuck at {position}");
        position = reader.position() as usize;
    }
    assert!(file[position..].iter().all(|&byte| byte == 0));
    found
}

fuzz_target!(|input: (bool, Vec<Damage<'_>>, ValidLog<'_>)| {
    let (check_order, damage, log) = input;
    let original = log.to_bytes();
    let mut file = original.clone();
    damage.iter().take(4).for_each(|damage| damage.apply(&mut file));

    let options = ReadOptions::new().check_order(check_order).max_decompressed_size(LIMIT);
    let found = walk(Reader::new(Cursor::new(&file), options), &file);
    assert_eq!(walk(Reader::from_stream(&file[..], options), &file), found, "a pipe differs");

    // Repeated bytes contain valid batches, and the longer sequence wins wherever it starts. `walk`
    // has checked that every batch that loses is reported.
    if check_order && damage.iter().take(4).any(|it| matches!(it, Damage::Repeat { .. })) {
        return;
    }
    let intact = original.iter().zip(&file).take_while(|(old, new)| old == new).count();
    let mut untouched = Vec::new();
    for batch in log.batches() {
        let start = untouched.last().map_or(0, |last: &Range<usize>| last.end);
        untouched.push(start..start + batch.as_bytes().len());
    }
    untouched.retain(|batch| batch.end <= intact);
    if check_order && file != original {
        // No checksum covers offsets, so the next batch can make this one look out of place.
        untouched.pop();
    }
    assert!(found.starts_with(&untouched), "{found:?} lacks some of {untouched:?}");
});
