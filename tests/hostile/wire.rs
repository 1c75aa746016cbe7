//! Batches around any bytes, with the right checksums.

use kafka_records::{Batch, Codec, DecodeError, DecodeErrorKind, Decompressor};

pub(crate) fn batch(codec: Codec, count: i32, payload: &[u8]) -> Vec<u8> {
    let checked =
        [&[0, codec.id()][..], &[0; 20], &[0xff; 14], &count.to_be_bytes(), payload].concat();
    framed(&[&[0, 0, 0, 0, 2], &crc32c::crc32c(&checked).to_be_bytes()[..], &checked].concat())
}

/// Returns a legacy message with a null key, whose value has the stated `length` and the bytes
/// `value`.
pub(crate) fn message(magic: u8, codec: Codec, length: i32, value: &[u8]) -> Vec<u8> {
    let timestamp = &[0; 8][..8 * usize::from(magic)];
    let mut bytes = framed(
        &[&[0, 0, 0, 0, magic, codec.id()], timestamp, &[0xff; 4], &length.to_be_bytes(), value]
            .concat(),
    );
    // CRC-32 is not under test, so use the value that the library computes.
    if let Err(DecodeErrorKind::CrcMismatch { computed, .. }) =
        Batch::parse(&bytes).map_err(|it| it.kind())
    {
        bytes[12..16].copy_from_slice(&computed.to_be_bytes());
    }
    bytes
}

fn framed(body: &[u8]) -> Vec<u8> {
    [&[0; 8], &(body.len() as u32).to_be_bytes()[..], body].concat()
}

/// Returns the error from reading a batch under the default limit.
#[track_caller]
pub(crate) fn read_error(bytes: &[u8]) -> DecodeError {
    let read =
        || Batch::parse(bytes)?.records(&mut Decompressor::new())?.try_for_each(|it| it.map(drop));
    read().unwrap_err()
}
