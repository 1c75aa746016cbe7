//! Kafka's variable-length integers.
//!
//! A varint stores seven bits per byte, lowest first. The top bit of a byte is set if another byte
//! follows. Signed values are zigzag-encoded first, so that 0, -1, 1, -2 become 0, 1, 2, 3.
//!
//! Encoding produces the shortest form. Decoding accepts what Kafka's `ByteUtils` accepts:
//!
//! | Input | Result |
//! |---|---|
//! | padded, such as `80 00` | accepted |
//! | extra bits in the last byte, such as `ff ff ff ff 7f` | accepted; the extra bits are dropped |
//! | over 5 bytes, or 10 for 64 bits | [`VarintTooLong`](DecodeErrorKind::VarintTooLong) |
//! | cut short | [`Truncated`](DecodeErrorKind::Truncated) |
//!
//! ```
//! use kafka_records::varint;
//!
//! assert_eq!(varint::encode_i32(-65).as_bytes(), [0x81, 0x01]);
//! assert_eq!(varint::size_i32(-65), 2);
//! assert_eq!(varint::decode_i32(&[0x81, 0x01, 0xff])?, (-65, 2));
//! # Ok::<(), kafka_records::DecodeError>(())
//! ```

use crate::error::{DecodeError, DecodeErrorKind, Location};

const MAX_SIZE_32: usize = 5;
const MAX_SIZE_64: usize = 10;
const MORE: u8 = 0x80;

/// An encoded varint, stored on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Encoded {
    bytes: [u8; MAX_SIZE_64],
    size: u8,
}

impl Encoded {
    /// Returns the bytes, from one to ten.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.get(..usize::from(self.size)).unwrap_or(&self.bytes)
    }
}

impl AsRef<[u8]> for Encoded {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

/// Reads the zigzag varint at the start of `bytes`, and returns its value and size.
#[inline]
pub fn decode_i32(bytes: &[u8]) -> Result<(i32, usize), DecodeError> {
    decode_u32(bytes).map(|(value, size)| (unzigzag_32(value), size))
}

/// Reads the 64-bit zigzag varint at the start of `bytes`, and returns its value and size.
#[inline]
pub fn decode_i64(bytes: &[u8]) -> Result<(i64, usize), DecodeError> {
    decode(bytes, MAX_SIZE_64).map(|(value, size)| (unzigzag_64(value), size))
}

/// Reads the unsigned varint at the start of `bytes`, and returns its value and size.
#[inline]
pub fn decode_u32(bytes: &[u8]) -> Result<(u32, usize), DecodeError> {
    decode(bytes, MAX_SIZE_32).map(|(value, size)| (value as u32, size))
}

/// Encodes a zigzag varint.
#[inline]
pub fn encode_i32(value: i32) -> Encoded {
    encode_i64(value.into())
}

/// Encodes a 64-bit zigzag varint.
#[inline]
pub fn encode_i64(value: i64) -> Encoded {
    encode(zigzag(value))
}

/// Encodes an unsigned varint.
#[inline]
pub fn encode_u32(value: u32) -> Encoded {
    encode(value.into())
}

/// Returns the encoded size of `value` under [`encode_i32`], in bytes.
#[inline]
pub const fn size_i32(value: i32) -> usize {
    size_i64(value as i64)
}

/// Returns the encoded size of `value` under [`encode_i64`], in bytes.
#[inline]
pub const fn size_i64(value: i64) -> usize {
    size(zigzag(value))
}

/// Returns the encoded size of `value` under [`encode_u32`], in bytes.
#[inline]
pub const fn size_u32(value: u32) -> usize {
    size(value as u64)
}

/// Takes an unsigned varint off the front of `input`.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub(crate) fn take_u32(input: &mut &[u8]) -> Option<u32> {
    take(input, MAX_SIZE_32).map(|value| value as u32)
}

/// Takes a zigzag varint off the front of `input`.
#[inline(always)]
pub(crate) fn take_i32(input: &mut &[u8]) -> Option<i32> {
    take_u32(input).map(unzigzag_32)
}

/// Takes a 64-bit zigzag varint off the front of `input`.
#[inline(always)]
pub(crate) fn take_i64(input: &mut &[u8]) -> Option<i64> {
    take(input, MAX_SIZE_64).map(unzigzag_64)
}

#[inline]
fn decode(bytes: &[u8], max_size: usize) -> Result<(u64, usize), DecodeError> {
    let mut rest = bytes;
    let kind = match take(&mut rest, max_size) {
        Some(value) => return Ok((value, bytes.len() - rest.len())),
        None if bytes.len() < max_size => DecodeErrorKind::Truncated { needed: 1 },
        None => DecodeErrorKind::VarintTooLong,
    };
    Err(Location::unframed(0).error(kind))
}

/// Takes a varint off the front of `input`. One branch per size is faster than a loop or bit
/// tricks, because sizes repeat from record to record.
#[cfg_attr(not(target_os = "none"), inline(always))]
fn take(input: &mut &[u8], max_size: usize) -> Option<u64> {
    if crate::SMALL_TARGET {
        return take_by_loop(input, max_size);
    }
    let low = |byte: u8| u64::from(byte & !MORE);
    let (value, rest) = match *input {
        [a, rest @ ..] if *a < MORE => (u64::from(*a), rest),
        [a, b, rest @ ..] if *b < MORE => (low(*a) | u64::from(*b) << 7, rest),
        [a, b, c, rest @ ..] if *c < MORE => (low(*a) | low(*b) << 7 | u64::from(*c) << 14, rest),
        bytes => {
            let (value, size) = read_long(bytes, max_size);
            (value, bytes.get(size..)?)
        }
    };
    *input = rest;
    Some(value)
}

/// Takes a varint, last byte first. That needs only constant shifts, for which a small processor
/// calls no library routine.
fn take_by_loop(input: &mut &[u8], max_size: usize) -> Option<u64> {
    let last = input.iter().take(max_size).position(|&byte| byte < MORE)?;
    let bytes = input.split_off(..=last)?;
    Some(bytes.iter().rfold(0, |value, &byte| value << 7 | u64::from(byte & !MORE)))
}

/// Returns the value and its size. Failure is a size of `usize::MAX`, not an `Option`, so that the
/// pair is returned in registers.
#[cold]
fn read_long(bytes: &[u8], max_size: usize) -> (u64, usize) {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(max_size).enumerate() {
        value |= u64::from(byte & !MORE) << (7 * index);
        if byte < MORE {
            return (value, index + 1);
        }
    }
    (0, usize::MAX)
}

#[inline]
pub(crate) fn encode(mut value: u64) -> Encoded {
    let mut encoded = Encoded { bytes: [0; MAX_SIZE_64], size: 0 };
    for byte in &mut encoded.bytes {
        encoded.size += 1;
        *byte = value as u8;
        value >>= 7;
        if value == 0 {
            break;
        }
        *byte |= MORE;
    }
    encoded
}

#[inline]
pub(crate) const fn size(value: u64) -> usize {
    if crate::SMALL_TARGET {
        return size_by_loop(value);
    }
    // 9/64 is close enough to 1/7 for up to 64 bits.
    ((value | 1).ilog2() as usize * 9 + 73) / 64
}

/// Returns the size without counting leading zeros, for processors that lack that instruction.
#[inline(never)]
const fn size_by_loop(mut value: u64) -> usize {
    let mut size = 1;
    while value >= MORE as u64 {
        (value, size) = (value >> 7, size + 1);
    }
    size
}

#[inline]
pub(crate) const fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
const fn unzigzag_32(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}

#[inline]
pub(crate) const fn unzigzag_64(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_routines_of_small_processors_agree_with_the_others() {
        for value in (0..64).flat_map(|bit| [1 << bit, (1 << bit) - 1]).chain([u64::MAX]) {
            assert_eq!(size_by_loop(value), size(value));
        }
        for (length, last) in (0..12).flat_map(|it| [0, 1, 0x7f, 0x80].map(|last| (it, last))) {
            let bytes = [&[0xd5; 12][..length], &[last, 9]].concat();
            for max_size in [MAX_SIZE_32, MAX_SIZE_64] {
                let (mut by_loop, mut by_branches) = (&bytes[..], &bytes[..]);
                assert_eq!(take_by_loop(&mut by_loop, max_size), take(&mut by_branches, max_size));
                assert_eq!(by_loop, by_branches);
            }
        }
    }
}
