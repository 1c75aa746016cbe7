//! Files with a flipped bit or a cut, where the two tools must still agree.

use std::fs;
use std::path::Path;

use kafka_records::Batches;

use crate::files::{FIRST_LOG, copy_of, edit, find};
use crate::oracle::Run;

/// Runs `check` on the file with one bit flipped in each of `positions`, in turn.
fn flip_each(file: &Path, positions: impl Iterator<Item = usize>, check: impl Fn()) {
    for position in positions {
        let flip = |bytes: &mut Vec<u8>| bytes[position] ^= 1 << (position * 3 % 8);
        println!("byte {position} of {}", file.display());
        edit(file, flip);
        check();
        edit(file, flip);
    }
}

/// Leaves only the first few batches, and gives the size of the first.
fn shorten(file: &Path) -> usize {
    let bytes = fs::read(file).unwrap();
    let sizes: Vec<_> = Batches::new(&bytes).take(4).map(|batch| batch.unwrap().size()).collect();
    edit(file, |bytes| bytes.truncate(sizes.iter().sum()));
    sizes[0]
}

#[test]
fn a_flipped_bit_in_each_byte_at_the_start_of_a_segment() {
    // Bytes 71 and 72 of `kraft-control` are the version of a control record: see `departures`.
    for (folder, positions) in [
        ("transactions", 0..110),
        ("kraft-control", 57..71),
        ("kraft-control", 73..90),
        ("java-v2-none", 0..100),
        ("java-v2-gzip", 57..90),
        ("java-v1", 0..26),
    ] {
        let copy = copy_of(&format!("corpus/valid/{folder}"));
        let file = &find(copy.path(), &["log"])[0];
        shorten(file);
        flip_each(file, positions, || {
            Run::of(file, "").assert_same_up_to_a_crash();
            Run::of(file, "--print-data-log").assert_same_up_to_a_crash();
        });
    }
}

#[test]
fn a_cut_at_each_byte_of_a_header() {
    let copy = copy_of("corpus/valid/transactions");
    let file = copy.path().join(FIRST_LOG);
    let first = shorten(&file);
    for length in (first - 1..first + 63).rev() {
        edit(&file, |bytes| bytes.truncate(length));
        Run::of(&file, "--deep-iteration").assert_same();
    }
}

#[test]
fn a_flipped_bit_or_a_cut_in_each_side_file() {
    let copy = copy_of("broker/logs/orders-0");
    for (extension, length) in
        [("index", 16), ("timeindex", 24), ("txnindex", 34), ("snapshot", 56)]
    {
        let files = find(copy.path(), &[extension]);
        let file = files.iter().max_by_key(|file| file.metadata().unwrap().len()).unwrap();
        let sound = fs::read(file).unwrap();
        let check = || {
            Run::of(file, "").assert_same_up_to_a_crash();
            Run::of(file, "--index-sanity-check").assert_same();
        };
        flip_each(file, sound.len() - length..sound.len(), check);
        for length in [sound.len() - 1, 5, 0] {
            edit(file, |bytes| bytes.truncate(length));
            check();
        }
        fs::write(file, sound).unwrap();
    }
}

#[test]
fn a_magic_that_does_not_exist() {
    for folder in ["java-v0", "java-v1", "transactions"] {
        let copy = copy_of(&format!("corpus/valid/{folder}"));
        let file = &find(copy.path(), &["log"])[0];
        for magic in [3, 0x7f, 0x80, 0x81, 0x82] {
            edit(file, |bytes| bytes[16] = magic);
            Run::of(file, "").assert_same_up_to_a_crash();
        }
    }
}
