//! Compares the two zstd back ends: they agree on input that both accept, and each reads the
//! other's output.

#![no_main]

use kafka_records::Codec;
use kafka_records_fuzz::codec::{Job, compress, decompress};
use kafka_records_fuzz::{LIMIT, wire};
use libfuzzer_sys::fuzz_target;

fn decompress_in_rust(stream: &[u8], limit: usize) -> Option<Vec<u8>> {
    let bytes = wire::batch(Codec::ZSTD, stream);
    let mut decompressor = pure::Decompressor::with_limit(limit);
    pure::Batch::parse(&bytes).unwrap().payload(&mut decompressor).ok().map(Vec::from)
}

fn compress_in_rust(codec: pure::Codec, value: &[u8]) -> Vec<u8> {
    let mut builder = pure::BatchBuilder::new(Vec::new(), pure::BatchOptions::new().codec(codec));
    builder.push(pure::NewRecord::new(0).value(value)).unwrap();
    builder.finish().unwrap()[wire::HEADER_SIZE..].to_vec()
}

fuzz_target!(|input: &[u8]| {
    match Job::from(input) {
        Job::Decompress(stream) => {
            let by_libzstd = decompress(Codec::ZSTD, stream);
            if let Some(plain) = decompress_in_rust(stream, LIMIT) {
                assert!(by_libzstd.is_none_or(|other| other == plain));
                assert!(plain.is_empty() || decompress_in_rust(stream, plain.len() - 1).is_none());
                assert!(decompress_in_rust(stream, plain.len()) == Some(plain));
            }
        }
        Job::Compress(data) => {
            let (plain, stream) = compress(Codec::ZSTD, data);
            assert!(decompress_in_rust(&stream, LIMIT) == Some(plain));
            let stream = compress_in_rust(pure::Codec::ZSTD, data);
            assert!(
                decompress(Codec::ZSTD, &stream) == Some(compress_in_rust(pure::Codec::NONE, data))
            );
        }
    }
});
