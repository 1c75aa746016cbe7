//! Bare snappy blocks, and the xerial stream around them.

#![no_main]

use kafka_records::{Batch, Codec, varint};
use kafka_records_fuzz::codec::{Job, compress, compress_into, decompress};
use kafka_records_fuzz::{LIMIT, wire};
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

/// Wraps a block's elements in literals, so that its `size` bytes become a record's value.
fn as_a_value(block: &[u8], size: usize) -> Vec<u8> {
    let (_, size_of_size) = varint::decode_u32(block).unwrap();
    let fields = [&[0, 0, 0, 1], varint::encode_i32(size as i32).as_bytes()].concat();
    let length = varint::encode_i32((fields.len() + size + 1) as i32);
    let start = [length.as_bytes(), &fields].concat();
    let total = varint::encode_u32((start.len() + size + 1) as u32);
    let tag = (start.len() as u8 - 1) << 2;
    [total.as_bytes(), &[tag], &start, &block[size_of_size..], &[0, 0]].concat()
}

fuzz_target!(|input: &[u8]| {
    match Job::from(input) {
        Job::Decompress(stream) => {
            let (found, expected) = (decompress(Codec::SNAPPY, stream), oracle(stream));
            assert!(found == expected || (expected.is_none() && stream.starts_with(&XERIAL[..8])));
            if let Some(plain) = block(stream) {
                let bytes = wire::batch(Codec::SNAPPY, &as_a_value(stream, plain.len()));
                let streamed = kafka_records_fuzz::stream(&Batch::parse(&bytes).unwrap());
                assert!(plain.len() > LIMIT - 20 || streamed.unwrap()[0].value == Some(plain));
            }
        }
        Job::Compress(data) => {
            let (plain, stream) = compress(Codec::SNAPPY, data);
            assert!(oracle(&compress_into(Codec::SNAPPY, &plain)).as_ref() == Some(&plain));
            assert!(stream.starts_with(XERIAL) && oracle(&stream) == Some(plain));
        }
    }
});
