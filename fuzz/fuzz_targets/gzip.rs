//! Checks the gzip framing, and compares deflate with `miniz_oxide`.

#![no_main]

use kafka_records::Codec;
use kafka_records_fuzz::LIMIT;
use kafka_records_fuzz::codec::{Job, compress, decompress};
use libfuzzer_sys::fuzz_target;
use miniz_oxide::inflate::decompress_to_vec_with_limit;

const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

fn trailer(plain: &[u8]) -> Vec<u8> {
    [crc32fast::hash(plain), plain.len() as u32].map(u32::to_le_bytes).concat()
}

/// Decompresses a member that has no optional fields, with `miniz_oxide`.
fn oracle(member: &[u8]) -> Option<Vec<u8>> {
    let body = member.get(HEADER.len()..).filter(|_| member.starts_with(&HEADER[..4]))?;
    decompress_to_vec_with_limit(body, LIMIT).ok()
}

fuzz_target!(|input: &[u8]| {
    match Job::from(input) {
        Job::Decompress(stream) => {
            let (mut stream, expected) = (stream.to_vec(), oracle(stream));
            if let (Some(plain), Some(end)) = (&expected, stream.last_chunk_mut::<8>()) {
                // Fix the trailer, because a fuzzer cannot guess a checksum.
                end.copy_from_slice(&trailer(plain));
            }
            if let (Some(found), Some(first_member)) =
                (decompress(Codec::GZIP, &stream), oracle(&stream))
            {
                assert!(found.starts_with(&first_member));
            }
        }
        Job::Compress(data) => {
            let (plain, stream) = compress(Codec::GZIP, data);
            assert!(stream.ends_with(&trailer(&plain)) && oracle(&stream) == Some(plain));
        }
    }
});
