//! Compressed streams with every option that their formats allow, and a few that they do not.
//!
//! The frames are put together here, so that their own checksums hold and a reader gets past them.

use std::io::Write;

use fastrand::Rng;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use kafka_proof::pick;
use kafka_records::Codec;
use twox_hash::XxHash32;
use zstd_safe::{CCtx, CParameter};

use crate::plan::one_in;

pub fn compress(rng: &mut Rng, codec: Codec, payload: &[u8]) -> Vec<u8> {
    let frame = match codec {
        Codec::GZIP => gzip_member,
        Codec::SNAPPY => snappy_stream,
        Codec::LZ4 => lz4_frame,
        Codec::ZSTD => zstd_frame,
        _ => return payload.to_vec(),
    };
    if one_in(rng, 8) {
        let (first, second) = payload.split_at(rng.usize(..=payload.len()));
        [frame(rng, first), frame(rng, second)].concat()
    } else if one_in(rng, 30) {
        [frame(rng, payload), frame(rng, &[])].concat()
    } else {
        frame(rng, payload)
    }
}

pub fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// The payload in one to three pieces, of which any may be empty.
fn pieces<'a>(rng: &mut Rng, mut payload: &'a [u8]) -> Vec<&'a [u8]> {
    let mut pieces = Vec::new();
    for _ in 0..pick(rng, &[0, 0, 1, 2]) {
        pieces.push(payload.split_off(..rng.usize(..=payload.len())).unwrap());
    }
    pieces.push(payload);
    pieces
}

fn gzip_member(rng: &mut Rng, payload: &[u8]) -> Vec<u8> {
    let [header_crc, extra, name, comment] = [0x02, 0x04, 0x08, 0x10];
    let flags = if one_in(rng, 3) { rng.u8(..) & pick(rng, &[0x1f, 0x1f, 0xff]) } else { 0 };
    let mut member = vec![0x1f, 0x8b, 8, flags, 0, 0, 0, 0, 0, 0xff];
    for (flag, field) in [(extra, &b"\x04\0ab\0\0"[..]), (name, b"name\0"), (comment, b"note\0")] {
        if flags & flag != 0 {
            member.extend(field);
        }
    }
    if flags & header_crc != 0 {
        member.extend((crc32(&member) as u16).to_le_bytes());
    }
    let mut deflate = DeflateEncoder::new(member, Compression::new(pick(rng, &[0, 1, 6])));
    for piece in pieces(rng, payload) {
        deflate.write_all(piece).unwrap();
        if one_in(rng, 4) {
            deflate.flush().unwrap();
        }
    }
    let mut member = deflate.finish().unwrap();
    member.extend(crc32(payload).to_le_bytes());
    member.extend((payload.len() as u32).to_le_bytes());
    member
}

fn snappy_stream(rng: &mut Rng, payload: &[u8]) -> Vec<u8> {
    let block = |bytes| snap::raw::Encoder::new().compress_vec(bytes).unwrap();
    if one_in(rng, 3) {
        return block(payload);
    }
    let mut stream = b"\x82SNAPPY\0".to_vec();
    for _version in 0..2 {
        stream.extend(pick(rng, &[1, 1, 1, 1, 1, 0, 2, -1, 1_i32 << 24]).to_be_bytes());
    }
    for block in pieces(rng, payload).into_iter().map(block) {
        stream.extend((block.len() as u32).to_be_bytes());
        stream.extend(block);
    }
    stream
}

fn lz4_frame(rng: &mut Rng, payload: &[u8]) -> Vec<u8> {
    const STORED: u32 = 1 << 31;
    let [content_checksum, content_size, block_checksums] = [0x04, 0x08, 0x10];
    let hash = |bytes: &[u8]| XxHash32::oneshot(0, bytes);
    let mut descriptor =
        [0x60 | rng.u8(..) & 0x1c, pick(rng, &[0x40, 0x40, 0x40, 0x50, 0x60, 0x70])];
    if one_in(rng, 15) {
        descriptor[rng.usize(..2)] ^= 1 << rng.u8(..8);
    }
    let has = |flag: u8| descriptor[0] & flag != 0;
    let mut frame = [&[0x04, 0x22, 0x4d, 0x18], &descriptor[..]].concat();
    if has(content_size) {
        frame.extend((payload.len() as u64 + u64::from(one_in(rng, 10))).to_le_bytes());
    }
    // Under magic 0 Kafka hashed the frame's magic number too.
    let hashed_from = if one_in(rng, 15) { 0 } else { 4 };
    frame.push((hash(&frame[hashed_from..]) >> 8) as u8);
    for piece in pieces(rng, payload) {
        let (block, flag) = match one_in(rng, 4) {
            true => (piece.to_vec(), STORED),
            false => (lz4_flex::block::compress(piece), 0),
        };
        frame.extend((block.len() as u32 | flag).to_le_bytes());
        frame.extend(&block);
        if has(block_checksums) {
            frame.extend(hash(&block).to_le_bytes());
        }
    }
    frame.extend(pick(rng, &[0, 0, 0, STORED]).to_le_bytes());
    if has(content_checksum) {
        frame.extend((hash(payload) ^ u32::from(one_in(rng, 10))).to_le_bytes());
    }
    frame
}

fn zstd_frame(rng: &mut Rng, payload: &[u8]) -> Vec<u8> {
    const SKIPPABLE_FRAME: &[u8] = b"\x53\x2a\x4d\x18\x03\0\0\0abc";
    const WINDOW_DESCRIPTOR: usize = 5;
    let has_content_size = rng.bool();
    let mut context = CCtx::create();
    context.set_parameter(CParameter::ChecksumFlag(one_in(rng, 3))).unwrap();
    context.set_parameter(CParameter::ContentSizeFlag(has_content_size)).unwrap();
    let mut frame = vec![0; zstd_safe::compress_bound(payload.len())];
    let size = context.compress2(&mut frame[..], payload).unwrap();
    frame.truncate(size);
    if !has_content_size && one_in(rng, 10) {
        frame[WINDOW_DESCRIPTOR] = rng.u8(..);
    }
    match rng.u8(..20) {
        0 => [SKIPPABLE_FRAME, &frame].concat(),
        1 => [&frame, SKIPPABLE_FRAME].concat(),
        _ => frame,
    }
}
