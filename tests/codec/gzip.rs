//! Compares the two gzip back ends. A stream always uses zlib-rs, and a whole batch uses libdeflate
//! if that is compiled in.

use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, crc32, record};

/// Returns a record that compresses to a block with dynamic Huffman codes, and ends in 300 zeros.
fn text_record() -> Vec<u8> {
    let text = std::fs::read(corpus("valid/java-v2-none/expected.jsonl")).unwrap();
    record(0, 0, &[&text[..600], &[0; 299]].concat())
}

fn compressed(plain: &[u8]) -> Vec<u8> {
    Compressor::new().compress(Codec::GZIP, None, plain).unwrap().to_vec()
}

fn batch_of(count: i32, body: Vec<u8>) -> Vec<u8> {
    Raw { attributes: 1, count, last_offset_delta: count - 1, body, ..Raw::one() }.bytes()
}

#[track_caller]
fn read_both_ways(bytes: &[u8]) -> Result<Vec<Vec<u8>>, DecodeError> {
    let batch = Batch::parse(bytes).unwrap();
    let streamed = || {
        let (mut decompressor, mut records) = (Decompressor::new(), Vec::new());
        let mut stream = batch.stream(&mut decompressor)?;
        while let Some(record) = stream.next_record()? {
            records.push(record.as_bytes().to_vec());
        }
        Ok(records)
    };
    let whole = map_records(&batch, |record| record.as_bytes().to_vec());
    assert_eq!(whole, streamed());
    whole
}

#[test]
fn the_back_ends_agree_on_every_flipped_bit() {
    let intact = compressed(&text_record());
    let mut refused = 0;
    for bit in 0..8 * intact.len() {
        let mut body = intact.clone();
        body[bit / 8] ^= 1 << (bit % 8);
        refused += usize::from(read_both_ways(&batch_of(1, body)).is_err());
    }
    // Nothing checks the header's six bytes of time, extra flags and system, or some flags and
    // padding.
    assert!(refused > 8 * (intact.len() - 8));
}

#[test]
fn a_trailer_counts_only_where_the_stream_ends() {
    let (plain, member) = (text_record(), compressed(&text_record()));
    assert_eq!(read_both_ways(&batch_of(2, member.repeat(2))), Ok(vec![plain.clone(); 2]));
    let (stream, trailer) = member.split_at(member.len() - 8);
    assert_eq!(read_both_ways(&batch_of(1, [&member, trailer].concat())), Ok(vec![plain]));
    assert!(read_both_ways(&batch_of(1, [stream, &[0], trailer].concat())).is_err());
}

#[test]
fn a_leader_refuses_a_reserved_symbol_in_a_later_block() {
    let plain = text_record();
    let start = compressed(&plain[..plain.len() - 258]);
    let (header, first_block) = (&start[..10], &start[10..start.len() - 8]);
    let trailer = [crc32(&plain), plain.len() as u32].map(u32::to_le_bytes).concat();
    // A last block with the fixed codes: one match at distance 1, and its end.
    let with_match = |padding: usize, symbol: &str| {
        let mut bits: Vec<_> =
            first_block.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1)).collect();
        bits[0] = 0;
        bits.truncate(bits.len() - padding);
        bits.extend(["110", symbol, "00000", "0000000"].concat().bytes().map(|digit| digit - b'0'));
        let stream: Vec<_> =
            bits.chunks(8).map(|bits| bits.iter().rfold(0, |byte, bit| byte << 1 | bit)).collect();
        let bytes = batch_of(1, [header, &stream, &trailer].concat());
        Batch::parse(&bytes)
            .unwrap()
            .validate_produce(&ProduceRules::new(), &mut Decompressor::new())
    };
    let (length_258, reserved) = ("11000101", "11000110");
    let padding = (0..8).find(|&padding| with_match(padding, length_258).is_ok()).unwrap();
    assert_eq!(with_match(padding, reserved).unwrap_err().code(), ErrorCode::UNKNOWN_SERVER_ERROR);
}
