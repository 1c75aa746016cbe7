//! Compares the LZ4 frame format with a simple byte-by-byte reader.

#![no_main]

use kafka_records::Codec;
use kafka_records_fuzz::codec::{Job, compress, compress_into, decompress};
use libfuzzer_sys::fuzz_target;

fn length(nibble: u8, input: &mut &[u8]) -> Option<usize> {
    let (mut length, mut more) = (usize::from(nibble), nibble == 15);
    while more {
        let byte = *input.split_off_first()?;
        (length, more) = (length + usize::from(byte), byte == 255);
    }
    Some(length)
}

fn block(mut input: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    loop {
        let token = *input.split_off_first()?;
        let literals = length(token >> 4, &mut input)?;
        plain.extend(input.split_off(..literals)?);
        if input.is_empty() {
            return Some(plain);
        }
        let distance = u16::from_le_bytes(input.split_off(..2)?.try_into().ok()?);
        for _ in 0..4 + length(token & 15, &mut input)? {
            plain.push(*plain.get(plain.len().checked_sub(distance.into())?)?);
        }
    }
}

/// Decompresses a frame with no checksum or limit checks, so it accepts all that the library may
/// accept.
fn oracle(frame: &[u8]) -> Option<Vec<u8>> {
    let flags = *frame.get(4)?;
    let mut rest = frame.get(if flags & 0x08 == 0 { 7 } else { 15 }..)?;
    let mut plain = Vec::new();
    loop {
        let word = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
        match rest.split_off(..(word & 0x7fff_ffff) as usize)? {
            [] => return Some(plain),
            stored if word >> 31 == 1 => plain.extend(stored),
            compressed => plain.extend(block(compressed)?),
        }
        rest.split_off(..if flags & 0x10 == 0 { 0 } else { 4 })?;
    }
}

fuzz_target!(|input: &[u8]| {
    match Job::from(input) {
        Job::Decompress(stream) => {
            let found = decompress(Codec::LZ4, stream);
            assert!(found.is_none() || found == oracle(stream));
        }
        Job::Compress(data) => {
            let (plain, stream) = compress(Codec::LZ4, data);
            assert!(oracle(&compress_into(Codec::LZ4, &plain)).as_ref() == Some(&plain));
            assert!(oracle(&stream) == Some(plain));
        }
    }
});
