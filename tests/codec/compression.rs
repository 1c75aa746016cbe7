//! The framings of the four codecs, the levels, and the limit.

use kafka_records::*;

use crate::support::*;
use crate::wire::{self, Raw};

const XERIAL: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const LZ4_HEADER: [u8; 3] = [0x60, 0x40, 0x82];

fn plain() -> Vec<u8> {
    wire::record(0, 0, b"a value that is longer than 16 bytes")
}

/// Returns whether a batch with this body reads as the record of `plain`. If not, asserts that the
/// error is `BadCompression`.
fn reads(codec: Codec, parts: &[&[u8]]) -> bool {
    let bytes = Raw { attributes: codec.id().into(), body: parts.concat(), ..Raw::one() }.bytes();
    match map_records(&Batch::parse(&bytes).unwrap(), |it| it.as_bytes().to_vec()) {
        Ok(records) => assert_eq!(records, [plain()]),
        Err(error) => {
            assert_matches!(error.kind(), DecodeErrorKind::BadCompression { codec: it, .. } if it == codec)
        }
    }
    Batch::parse(&bytes).unwrap().payload(&mut Decompressor::new()).is_ok()
}

fn chunk(plain: &[u8]) -> Vec<u8> {
    let block = wire::snappy(plain);
    [&(block.len() as u32).to_be_bytes()[..], &block].concat()
}

#[test]
fn gzip_members_are_joined_and_checked() {
    let (plain, whole) = (plain(), wire::gzip(&plain()));
    assert!(reads(Codec::GZIP, &[&wire::gzip(&plain[..9]), &wire::gzip(&plain[9..])]));
    assert!(reads(Codec::GZIP, &[&whole, b"bytes that are no header"]));
    assert!(reads(Codec::GZIP, &[&whole, &whole[..18]]), "too short to be a member");
    assert!(!reads(Codec::GZIP, &[&whole, &whole[..19]]));
    for cut in 0..whole.len() {
        assert!(!reads(Codec::GZIP, &[&whole[..cut]]));
    }
    for position in [0, 2, whole.len() - 8, whole.len() - 1] {
        let mut flipped = whole.clone();
        flipped[position] ^= 1;
        assert!(!reads(Codec::GZIP, &[&flipped]));
    }
}

#[test]
fn gzip_headers_may_have_every_optional_field() {
    let header = b"\x1f\x8b\x08\x1e\0\0\0\0\0\x03\x02\0x\0name\0comment\0";
    for (flip, is_valid) in [(0, true), (1, false)] {
        let crc = (wire::crc32(header) as u16 ^ flip).to_le_bytes();
        let member = wire::gzip_with(&[&header[..], &crc].concat(), &plain());
        assert_eq!(reads(Codec::GZIP, &[&member]), is_valid);
    }
}

#[test]
fn snappy_is_read_raw_and_in_xerial_chunks() {
    let plain = plain();
    let (head, rest) = (chunk(&plain[..9]), chunk(&plain[9..]));
    assert!(reads(Codec::SNAPPY, &[&wire::snappy(&plain)]));
    assert!(reads(Codec::SNAPPY, &[XERIAL, &head, &rest]));
    assert!(reads(Codec::SNAPPY, &[&XERIAL[..8], &[1, 0, 0, 0, 1, 0, 0, 0], &head, &rest]));
    assert!(reads(Codec::SNAPPY, &[XERIAL, &head, XERIAL, &rest, &[1, 2, 3]]));
    assert!(reads(Codec::SNAPPY, &[XERIAL, &head, &rest, b"\x82SNA but no header"]));
    assert!(!reads(Codec::SNAPPY, &[XERIAL, &head, &XERIAL[..8], &[0; 8], &rest]));
    assert!(!reads(Codec::SNAPPY, &[XERIAL, &head, &rest, b"\x82SNA but no header", &rest]));
    assert!(!reads(Codec::SNAPPY, &[XERIAL, &head, &rest[..10]]));
    assert!(!reads(Codec::SNAPPY, &[]));

    let short = Raw { attributes: 2, body: wire::snappy(&wire::record(0, 0, b"")), ..Raw::one() };
    assert!(short.body.len() < 16);
    assert_eq!(read(&short.bytes(), |it| it.offset()), [0]);
}

#[test]
fn lz4_frames_are_refused_where_kafka_refuses_them() {
    let frame = |descriptor| wire::lz4(descriptor, &plain());
    assert!(reads(Codec::LZ4, &[&frame(LZ4_HEADER), b"ignored"]));
    assert!(reads(Codec::LZ4, &[&frame([0x64, 0x40, 0xa7]), b"sum?"]));
    assert!(!reads(Codec::LZ4, &[&frame([0x64, 0x40, 0xa7])]), "no content checksum");
    assert!(!reads(Codec::LZ4, &[&frame([0x40, 0x40, 0xc0])]), "linked blocks");
    assert!(!reads(Codec::LZ4, &[&frame([0x60, 0x40, 0x1a])]), "the checksum of magic 0");
    assert!(!reads(Codec::LZ4, &[frame(LZ4_HEADER).strip_suffix(&[0; 4]).unwrap()]), "no end");
    assert!(!reads(Codec::LZ4, &[&wire::lz4(LZ4_HEADER, &[0; 65537])]), "a block too large");
    let (whole, empty_block) = (frame(LZ4_HEADER), b"\x01\0\0\0\0");
    let (blocks, end) = whole.split_at(whole.len() - 4);
    assert!(reads(Codec::LZ4, &[blocks, empty_block, end]));
    assert!(!reads(Codec::LZ4, &[&whole[..7], empty_block, &whole[7..]]), "data after no data");

    let inner = wire::lz4([0x60, 0x40, 0x1a], &wire::message(3, None, 0, None));
    assert_eq!(read(&wire::message(3, None, 3, Some(&inner)), |it| it.offset()), [3]);
}

#[test]
fn zstd_frames_are_joined_and_windows_go_up_to_128_mib() {
    let plain = plain();
    let skippable = b"\x53\x2a\x4d\x18\x02\0\0\0ab";
    let (head, rest) = (wire::zstd(0, &plain[..9]), wire::zstd(17 << 3, &plain[9..]));
    assert!(reads(Codec::ZSTD, &[skippable, &head, skippable, &rest]));
    assert!(!reads(Codec::ZSTD, &[&wire::zstd((17 << 3) + 1, &plain)]));
    assert!(!reads(Codec::ZSTD, &[&head, &rest, b"junk"]));
    assert!(!reads(Codec::ZSTD, &[&head, &rest[..12]]));
}

#[test]
fn what_we_write_starts_as_javas_does() {
    let starts: [&[u8]; 3] =
        [b"\x1f\x8b\x08\0\0\0\0\0\0\xff", XERIAL, b"\x04\x22\x4d\x18\x60\x40\x82"];
    for (codec, start) in CODECS[1..].iter().zip(starts) {
        assert!(
            build(BatchOptions::new().codec(*codec), &[NewRecord::new(0)])[61..].starts_with(start)
        );
    }
}

#[test]
fn output_may_reach_the_limit_and_not_pass_it() {
    let values = [vec![7; 300_000], noise(70_000)];
    for (&codec, value) in CODECS[1..].iter().flat_map(|it| values.iter().map(move |v| (it, v))) {
        let bytes = build(BatchOptions::new().codec(codec), &[NewRecord::new(0).value(value)]);
        let (batch, plain) = (Batch::parse(&bytes).unwrap(), wire::record(0, 0, value));
        assert_eq!(batch.codec(), codec);
        assert!(batch.payload(&mut Decompressor::with_limit(plain.len())) == Ok(&plain), "{codec}");
        for limit in [0, 1000, plain.len() - 1] {
            let error = batch.payload(&mut Decompressor::with_limit(limit)).unwrap_err();
            assert_matches!(error.kind(), DecodeErrorKind::PayloadTooLarge { limit: it, .. } if it == limit);
            assert!(!error.is_damage() && error.to_string().contains("Decompressor::with_limit"));
        }
    }
}

#[test]
fn levels_have_kafkas_ranges_and_a_bad_one_loses_nothing() {
    let ranges = [(Codec::GZIP, 1, 9), (Codec::LZ4, 1, 17), (Codec::ZSTD, -131_072, 22)];
    let mut compressor = Compressor::new();
    for (codec, lowest, highest) in ranges {
        for level in [lowest - 1, lowest, highest, highest + 1] {
            let options = BatchOptions::new().codec(codec).compression_level(level);
            let mut builder = BatchBuilder::new(Vec::new(), options);
            builder.push(NewRecord::new(5)).unwrap();
            let result = builder.finish_compressed(&mut compressor);
            if (lowest..=highest).contains(&level) {
                assert_eq!(read(result.unwrap(), |it| it.timestamp()), [5]);
            } else {
                assert_matches!(result.unwrap_err().kind(), EncodeErrorKind::BadLevel { codec: it, level: other, .. } if it == codec && other == level);
                assert_eq!((builder.push(NewRecord::new(6)), builder.size()), (Ok(()), 75));
            }
        }
    }
}

#[test]
fn a_reused_compressor_gives_what_a_new_one_gives() {
    let text = std::fs::read(corpus("valid/java-v2-none/expected.jsonl")).unwrap();
    let mut compressor = Compressor::new();
    for codec in CODECS {
        for (size, level) in [(70_000, 1), (5000, 9), (5000, 1)] {
            let options = BatchOptions::new().codec(codec).compression_level(level);
            let record = NewRecord::new(0).value(&text[..size]);
            let mut builder = BatchBuilder::new(Vec::new(), options);
            builder.push(record).unwrap();
            assert!(
                builder.finish_compressed(&mut compressor).unwrap() == build(options, &[record])
            );
        }
    }
}

#[test]
fn records_that_would_outgrow_the_limit_stay_uncompressed() {
    let value = noise(200);
    let records = [NewRecord::new(0).value(&value)];
    for &codec in &CODECS[1..] {
        let options = BatchOptions::new().codec(codec);
        let (grown, plain) = (build(options, &records), build(BatchOptions::new(), &records));
        assert!(grown.len() > plain.len());
        assert_eq!(build(options.max_size(grown.len()), &records), grown);
        assert_eq!(build(options.max_size(grown.len() - 1), &records), plain);
    }
}
