//! Decompression bombs of a gigabyte, which is more than the memory cap. The default limit must
//! stop them.

use kafka_records::{Batches, Codec, DecodeErrorKind, Decompressor, varint};

use crate::cap::capped;
use crate::wire::{batch, message, read_error};

const SIZE: usize = 1 << 30;

/// One member, whose trailer is missing since no reader should get that far.
fn gzip() -> Vec<u8> {
    // A last block with the fixed codes and five zeros, padded to a whole byte by a first match.
    let (mut bits, mut stream) = (String::from("110"), b"\x1f\x8b\x08\0\0\0\0\0\0\xff".to_vec());
    let longest_match = "1100010100000";
    bits += &("00110000".repeat(5) + longest_match);
    let pack = |bits: &str| -> Vec<u8> {
        let byte = |bits: &[u8]| bits.iter().rfold(0, |byte, bit| byte << 1 | bit & 1);
        bits.as_bytes().chunks(8).map(byte).collect()
    };
    stream.extend(pack(&bits));
    stream.extend(pack(&longest_match.repeat(8)).repeat(SIZE / (8 * 258)));
    stream
}

/// Returns a block of `size` zeros: 64 of them, and then copies of those.
fn snappy(size: usize) -> Vec<u8> {
    let copies = [0xfe, 64, 0].repeat(size / 64 - 1);
    [varint::encode_u32(size as u32).as_bytes(), &[0xf0, 63], &[0; 64], &copies].concat()
}

fn xerial() -> Vec<u8> {
    let block = snappy(1 << 21);
    let chunk = [&(block.len() as u32).to_be_bytes()[..], &block].concat();
    [&b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01"[..], &chunk.repeat(SIZE >> 21)].concat()
}

/// Blocks of nearly 64 KiB: one literal, one long match, and the literals that must end a block.
fn lz4() -> Vec<u8> {
    let block = [&[0x1f, 0, 1, 0][..], &[0xff; 256], &[0, 0xc0], &[0; 12]].concat();
    let block = [&(block.len() as u32).to_le_bytes()[..], &block].concat();
    [&b"\x04\x22\x4d\x18\x60\x40\x82"[..], &block.repeat(SIZE >> 16), &[0; 4]].concat()
}

/// One frame of blocks that each repeat a byte 128 Ki times.
fn zstd(descriptor: &[u8], size: usize) -> Vec<u8> {
    let blocks = [2, 0, 0x10, 0].repeat((size >> 17) - 1);
    [b"\x28\xb5\x2f\xfd", descriptor, &blocks, &[3, 0, 0x10, 0]].concat()
}

#[track_caller]
fn assert_stopped(bytes: &[u8]) {
    let error = read_error(bytes);
    assert!(
        matches!(error.kind(), DecodeErrorKind::PayloadTooLarge { limit: it, .. } if it == 256 << 20)
    );
    let message = error.to_string();
    assert!(message.contains("268435456 bytes") && message.contains("`Decompressor::with_limit`"));
    assert!(!error.is_damage());
}

fn wrapper(magic: u8, codec: Codec, stream: &[u8]) -> Vec<u8> {
    message(magic, codec, stream.len() as i32, stream)
}

macro_rules! bombs {
    ($($name:ident: $bytes:expr,)*) => {$(
        #[test]
        fn $name() {
            capped(|| assert_stopped(&$bytes));
        }
    )*};
}

bombs! {
    in_gzip: batch(Codec::GZIP, 1, &gzip()),
    in_a_xerial_stream: batch(Codec::SNAPPY, 1, &xerial()),
    in_a_bare_snappy_block: batch(Codec::SNAPPY, 1, &snappy(SIZE)),
    in_lz4: batch(Codec::LZ4, 1, &lz4()),
    in_zstd_with_the_largest_window: batch(Codec::ZSTD, 1, &zstd(&[0, 17 << 3], SIZE)),
    in_zstd_that_declares_its_size: batch(Codec::ZSTD, 1, &zstd(&[0xa0, 0, 0, 0, 0x40], SIZE)),
    in_many_zstd_frames: batch(Codec::ZSTD, 1, &zstd(&[0, 10 << 3], 1 << 20).repeat(SIZE >> 20)),
    in_a_magic_0_wrapper: wrapper(0, Codec::LZ4, &lz4()),
    in_a_magic_1_wrapper: wrapper(1, Codec::GZIP, &gzip()),
}

/// At level 22 Java declares a window of 128 MiB for any batch. Eight such windows exceed the cap.
#[test]
fn a_large_window_around_a_small_batch_is_no_bomb() {
    capped(|| {
        let log =
            include_bytes!("../../testdata/corpus/valid/java-v2-zstd/00000000000000000000.log");
        let batch =
            Batches::new(log).flatten().find(|it| it.as_bytes()[61 + 5] == 17 << 3).unwrap();
        let mut decompressors =
            [1 << 20, 256 << 20].map(|limit| [(); 8].map(|()| Decompressor::with_limit(limit)));
        for decompressor in decompressors.as_flattened_mut() {
            for _reused in [false, true] {
                let records = batch.records(decompressor).unwrap().map(Result::unwrap);
                assert_eq!(Some(records.count() as i32), batch.record_count());
            }
        }
    });
}
