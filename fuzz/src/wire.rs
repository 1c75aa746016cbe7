//! Framing and checksums around a fuzzer's bytes, written with no help from the library.

use kafka_records::Codec;

pub const HEADER_SIZE: usize = 61;

/// Fixes the checksum of each whole batch or message, so that the fuzzer gets past the check.
pub fn seal(mut bytes: &mut [u8]) {
    while let Some(&[.., a, b, c, d]) = bytes.first_chunk::<12>() {
        let size = 12 + u32::from_be_bytes([a, b, c, d]) as usize;
        let Some(batch) = bytes.split_off_mut(..size).filter(|_| size >= 21) else { return };
        let (at, crc) = match batch[16] {
            2 => (17, crc32c::crc32c(&batch[21..])),
            _ => (12, crc32fast::hash(&batch[16..])),
        };
        batch[at..at + 4].copy_from_slice(&crc.to_be_bytes());
    }
}

/// Returns a magic 2 batch with a record count of 1 and this `payload`.
pub fn batch(codec: Codec, payload: &[u8]) -> Vec<u8> {
    let mut header = [0; HEADER_SIZE - 12];
    (header[4], header[10], header[48]) = (2, codec.id(), 1);
    framed(0, &[&header, payload].concat())
}

/// Returns a legacy message with a null key. Its magic is 1 if it has a timestamp.
pub fn message(offset: i64, attributes: u8, timestamp: Option<i64>, value: &[u8]) -> Vec<u8> {
    let mut body = vec![0, 0, 0, 0, timestamp.is_some().into(), attributes];
    body.extend(timestamp.into_iter().flat_map(i64::to_be_bytes));
    body.extend([-1, value.len() as i32].map(i32::to_be_bytes).concat());
    body.extend(value);
    framed(offset, &body)
}

fn framed(offset: i64, body: &[u8]) -> Vec<u8> {
    let mut bytes = [&offset.to_be_bytes()[..], &(body.len() as u32).to_be_bytes(), body].concat();
    seal(&mut bytes);
    bytes
}
