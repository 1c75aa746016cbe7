//! Compares our snappy blocks with those of the `snap` crate.

use kafka_records::*;
use proptest::prelude::*;

use crate::outcomes::check_cases;
use crate::support::*;

fn by_us(block: &[u8]) -> Option<Vec<u8>> {
    let bytes = batch_with(Codec::SNAPPY, block);
    Batch::parse(&bytes).unwrap().payload(&mut Decompressor::new()).ok().map(Vec::from)
}

fn by_snap(block: &[u8]) -> Option<Vec<u8>> {
    snap::raw::decompress_len(block).ok().filter(|&size| size < 1 << 24)?;
    snap::raw::Decoder::new().decompress_vec(block).ok()
}

fn xerial_by_snap(stream: &[u8]) -> Vec<u8> {
    let (mut rest, mut plain) = (&stream[16..], Vec::new());
    while let Some((size, after_size)) = rest.split_first_chunk() {
        let block;
        (block, rest) = after_size.split_at(u32::from_be_bytes(*size) as usize);
        plain.extend(by_snap(block).unwrap());
    }
    plain
}

#[test]
fn unusual_blocks_have_the_same_result_as_in_snap() {
    let blocks: [(&[u8], bool); 11] = [
        (b"\x00", true),
        (b"\x81\x80\x80\x80\x00\x00a", true),
        (b"\x81\x80\x80\x80\x10\x00a", false),
        (b"\x01\xf8\0\0\0a", true),
        (b"\x01\xfc\0\0\0\0a", true),
        (b"\x01\xfc\xff\xff\xff\xff\x00a", false),
        (b"\x05\x04ab\x0b\x02\0\0\0", true),
        (b"\x05\x04ab\x0b\x02\0\0\x01", false),
        (b"\x06\x04ab\x01\x00", false),
        (b"\x06\x04ab\x01\x03", false),
        (b"\x01\x00a\x00b", false),
    ];
    for (block, is_valid) in blocks {
        assert_eq!(
            (by_us(block), by_snap(block).is_some()),
            (by_snap(block), is_valid),
            "{block:x?}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn snap_reads_what_we_write(plain in mixed_bytes(100)) {
        let mut compressor = Compressor::new();
        prop_assert!(xerial_by_snap(compressor.compress(Codec::SNAPPY, None, &plain).unwrap()) == plain);
        let mut room = vec![0; 2 * plain.len() + 99];
        prop_assert!(xerial_by_snap(Codec::SNAPPY.compress_into(&plain, &mut room).unwrap()) == plain);
    }
}

#[test]
fn we_read_and_reject_what_snap_does() {
    let check = |(plain, corruption): (Vec<u8>, Corruption)| {
        let block = corruption.apply(snap::raw::Encoder::new().compress_vec(&plain).unwrap());
        let found = by_us(&block);
        assert!(found == by_snap(&block));
        [found.map_or("rejected", |found| if found == plain { "unchanged" } else { "changed" })]
    };
    let minimums = [("unchanged", 40), ("changed", 40), ("rejected", 30)];
    check_cases(256, (mixed_bytes(40), Corruption::any()), check, &minimums);
}
