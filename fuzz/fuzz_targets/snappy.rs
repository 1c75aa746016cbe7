//! Bare snappy blocks, and the xerial stream around them.

#![no_main]

use kafka_records::Codec;
use kafka_records_fuzz::LIMIT;
use kafka_records_fuzz::codec::{Job, deflate, inflate};
use libfuzzer_sys::fuzz_target;

const XERIAL: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";

fn block(bytes: &[u8]) -> Option<Vec<u8>> {
    snap::raw::decompress_len(bytes).ok().filter(|&size| size <= LIMIT)?;
    snap::raw::Decoder::new().decompress_vec(bytes).ok()
}

/// Reads a bare block, or one stream that has nothing after its last block.
fn oracle(stream: &[u8]) -> Option<Vec<u8>> {
    let Some(mut rest) = stream.strip_prefix(XERIAL) else { return block(stream) };
    let mut plain = Vec::new();
    while !rest.is_empty() {
        let size = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
        plain.extend(block(rest.split_off(..size as usize)?)?);
    }
    (plain.len() <= LIMIT).then_some(plain)
}

fuzz_target!(|input: &[u8]| {
    match Job::from(input) {
        Job::Inflate(stream) => {
            let (found, expected) = (inflate(Codec::SNAPPY, stream), oracle(stream));
            assert!(found == expected || (expected.is_none() && stream.starts_with(&XERIAL[..8])));
        }
        Job::Deflate(data) => {
            let (plain, stream) = deflate(Codec::SNAPPY, data);
            assert!(stream.starts_with(XERIAL) && oracle(&stream) == Some(plain));
        }
    }
});
