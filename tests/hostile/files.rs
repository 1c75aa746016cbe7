//! Files crafted to cost a reader much memory, or quadratic time.

use std::fs::File;
use std::io::{Cursor, Read, Write};

use kafka_records::log::{FaultKind, LeaderEpochs, OffsetCheckpoint, ReadOptions, Reader};
use kafka_records::{BatchBuilder, BatchOptions, Codec, NewRecord};

use crate::cap::capped;
use crate::wire::{batch, message};

fn valid_batch() -> Vec<u8> {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().base_offset(1 << 20));
    builder.push(NewRecord::new(0).value(b"valid")).unwrap();
    builder.finish().unwrap().to_vec()
}

fn with_stated_size(mut bytes: Vec<u8>, size: usize) -> Vec<u8> {
    bytes[8..12].copy_from_slice(&(size as u32 - 12).to_be_bytes());
    bytes
}

/// Reads past all damage, and returns the number of valid batches.
fn salvage(mut reader: Reader<impl Read>) -> usize {
    let mut valid = 0;
    loop {
        match reader.next_batch().map(|entry| entry.is_some()) {
            Ok(true) => valid += 1,
            Ok(false) => return valid,
            Err(_) => reader.skip_damage(),
        }
    }
}

#[test]
fn a_length_of_two_gigabytes_in_a_short_file() {
    capped(|| {
        let file =
            [with_stated_size(batch(Codec::NONE, 0, &[]), 2_000_000_000), valid_batch()].concat();
        // Even a reader with no limit must not allocate the stated length.
        for options in [ReadOptions::new(), ReadOptions::new().max_batch_size(usize::MAX)] {
            assert!(Reader::new(Cursor::new(&file), options).next_batch().unwrap_err().is_damage());
            assert_eq!(salvage(Reader::new(Cursor::new(&file), options)), 1);
            assert_eq!(salvage(Reader::from_stream(&file[..], options)), 1);
        }
    });
}

#[test]
fn a_valid_batch_that_is_larger_than_memory() {
    capped(|| {
        let (size, zeros) = (800 << 20, vec![0; 1 << 20]);
        let mut front = with_stated_size(batch(Codec::NONE, 1, &zeros[61..]), size);
        let crc = (1..size >> 20)
            .fold(crc32c::crc32c(&front[21..]), |crc, _| crc32c::crc32c_append(crc, &zeros));
        front[17..21].copy_from_slice(&crc.to_be_bytes());
        let mut file: File = tempfile::tempfile().unwrap();
        file.write_all(&front).unwrap();
        file.set_len(size as u64).unwrap();

        let error = Reader::new(file, ReadOptions::new()).next_batch().unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), FaultKind::Limit, "{message}");
        assert!(message.contains("268435456") && message.contains("`max_batch_size`"), "{message}");
    });
}

#[test]
fn a_checkpoint_that_counts_two_billion_lines() {
    capped(|| {
        assert!(LeaderEpochs::parse(b"0\n2000000000\n0 0\n").unwrap_err().is_damage());
        assert!(OffsetCheckpoint::parse(b"0\n2000000000\nt 0 0\n").unwrap_err().is_damage());
    });
}

/// A reader that checksummed each stated length separately would process 130 GB.
#[test]
fn four_megabytes_of_headers_that_each_claim_the_rest() {
    capped(|| {
        for header in [batch(Codec::NONE, 1, &[7; 3]), message(1, Codec::NONE, 30, &[7; 30])] {
            let mut file = Vec::new();
            for left in (1..=(4 << 20) / header.len()).rev() {
                file.extend(with_stated_size(header.clone(), left * header.len() + 5));
            }
            file.extend(valid_batch());
            assert_eq!(salvage(Reader::new(Cursor::new(&file), ReadOptions::new())), 1);
            assert_eq!(salvage(Reader::from_stream(&file[..], ReadOptions::new())), 1);
        }
    });
}
