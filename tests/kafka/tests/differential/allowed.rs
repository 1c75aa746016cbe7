//! The inputs on which the codec may read otherwise than Kafka, each kind defined by its bytes and
//! by the direction of the difference. `docs/compatibility.md` gives the reasons.

use kafka_records::{Batches, Codec, DecodeErrorKind, Tail};
use lz4_flex::block::{DecompressError, decompress_into};

/// We read `input`, and Kafka threw `thrown`.
pub fn only_we_read(input: &[u8], thrown: &str) -> Option<&'static str> {
    let mut batches = Batches::new(input);
    let last = batches.by_ref().flatten().last();
    let is_compressed = last.is_some_and(|batch| batch.codec() != Codec::NONE);
    let count = last.and_then(|batch| batch.record_count());
    if batches.tail() == Tail::Zeros && thrown.contains("Record size 0 is less than") {
        Some("allowed: a tail of zeros")
    } else if is_compressed && count == Some(0) && thrown.starts_with("KafkaException") {
        Some("allowed: the body of a batch that counts no records")
    } else if is_compressed && count.is_none() && thrown.starts_with("OutOfMemoryError") {
        Some("allowed: Kafka runs out of memory for a wrapper's cut-off last message")
    } else {
        None
    }
}

/// We refused `input` for `kind`, and Kafka read it.
pub fn only_kafka_reads(input: &[u8], kind: DecodeErrorKind) -> Option<&'static str> {
    let DecodeErrorKind::BadCompression { codec, .. } = kind else { return None };
    match codec {
        Codec::SNAPPY => (input.windows(8))
            .any(|bytes| bytes.starts_with(b"\x82SNA") && !bytes.ends_with(b"PPY\0"))
            .then_some("allowed: snappy, a second stream with a wrong magic"),
        Codec::LZ4 => lz4_oddity(starting_with(input, b"\x04\x22\x4d\x18")?),
        Codec::ZSTD => zstd_oddity(first_payload(input)?),
        _ => None,
    }
}

/// The records of the first batch, without any bytes that follow the batch.
fn first_payload(input: &[u8]) -> Option<&[u8]> {
    let length = u32::from_be_bytes(*input.get(8..)?.first_chunk()?);
    input.get(61..12 + length as usize)
}

fn zstd_oddity(frames: &[u8]) -> Option<&'static str> {
    const EMPTY_LAST_BLOCK: &[u8] = &[0x05, 0, 0];
    let without_checksum = frames.get(..frames.len().checked_sub(4)?)?;
    if frames.ends_with(EMPTY_LAST_BLOCK) || without_checksum.ends_with(EMPTY_LAST_BLOCK) {
        return Some("allowed: zstd, a last block that is compressed and has no bytes");
    }
    ends_in_cut_off_frame(frames).then_some("allowed: zstd, a cut-off frame after a whole one")
}

fn starting_with<'a>(input: &'a [u8], magic: &[u8]) -> Option<&'a [u8]> {
    Some(&input[input.windows(magic.len()).position(|bytes| bytes == magic)?..])
}

fn lz4_oddity(frame: &[u8]) -> Option<&'static str> {
    let has = |flag: u8| frame.get(4).is_some_and(|flags| flags & flag != 0);
    let (has_content_size, has_block_checksums) = (has(0x08), has(0x10));
    let mut rest = frame.get(if has_content_size { 15 } else { 7 }..)?;
    loop {
        let length = i32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
        let block = rest.split_off(..(length & i32::MAX) as usize).filter(|it| !it.is_empty())?;
        let is_stored = length < 0;
        match decompress_into(block, &mut vec![0; 255 * block.len()]) {
            _ if is_stored => {}
            Ok(0) => return Some("allowed: lz4, a block that inflates to nothing"),
            Ok(_) => {}
            Err(DecompressError::OffsetZero) => return Some("allowed: lz4, a match at distance 0"),
            Err(_) => return None,
        }
        rest.split_off(..if has_block_checksums { 4 } else { 0 })?;
    }
}

fn ends_in_cut_off_frame(frames: &[u8]) -> bool {
    let mut rest = frames;
    while let Ok(size) = zstd_safe::find_frame_compressed_size(rest) {
        rest = &rest[size..];
    }
    !rest.is_empty() && rest.len() < frames.len()
}
