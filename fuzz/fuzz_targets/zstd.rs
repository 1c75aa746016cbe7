//! Both zstd back ends. What both read they read alike, and each reads what the other writes.

#![no_main]

use kafka_records::Codec;
use kafka_records_fuzz::codec::{Job, deflate, inflate};
use kafka_records_fuzz::{LIMIT, wire};
use libfuzzer_sys::fuzz_target;

fn inflate_in_rust(stream: &[u8], limit: usize) -> Option<Vec<u8>> {
    let bytes = wire::batch(Codec::ZSTD, stream);
    let mut decompressor = pure::Decompressor::with_limit(limit);
    pure::Batch::parse(&bytes).unwrap().payload(&mut decompressor).ok().map(Vec::from)
}

fn deflate_in_rust(codec: pure::Codec, value: &[u8]) -> Vec<u8> {
    let mut builder = pure::BatchBuilder::new(Vec::new(), pure::BatchOptions::new().codec(codec));
    builder.push(pure::NewRecord::new(0).value(value)).unwrap();
    builder.finish().unwrap()[wire::HEADER_SIZE..].to_vec()
}

fuzz_target!(|input: &[u8]| {
    match Job::from(input) {
        Job::Inflate(stream) => {
            let by_libzstd = inflate(Codec::ZSTD, stream);
            if let Some(plain) = inflate_in_rust(stream, LIMIT) {
                assert!(by_libzstd.is_none_or(|other| other == plain));
                assert!(plain.is_empty() || inflate_in_rust(stream, plain.len() - 1).is_none());
                assert!(inflate_in_rust(stream, plain.len()) == Some(plain));
            }
        }
        Job::Deflate(data) => {
            let (plain, stream) = deflate(Codec::ZSTD, data);
            assert!(inflate_in_rust(&stream, LIMIT) == Some(plain));
            let stream = deflate_in_rust(pure::Codec::ZSTD, data);
            assert!(
                inflate(Codec::ZSTD, &stream) == Some(deflate_in_rust(pure::Codec::NONE, data))
            );
        }
    }
});
