//! The bytes of a magic 2 record.
//!
//! ```text
//! length           varint, the bytes that follow
//! attributes       one byte, unused
//! timestamp delta  64-bit varint
//! offset delta     varint
//! key, value       each a varint length and that many bytes; a negative length is null
//! headers          a varint count, then each header's key and value in that same form
//! ```

use super::Headers;
use crate::error::RecordField;
use crate::varint;

/// The fields of a record as stored, with offset and timestamp as deltas.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) attributes: u8,
    pub(crate) timestamp_delta: i64,
    pub(crate) offset_delta: i32,
    pub(crate) key: Option<&'a [u8]>,
    pub(crate) value: Option<&'a [u8]>,
    pub(crate) headers: Headers<'a>,
}

impl<'a> Fields<'a> {
    /// Checks the whole record at the start of `input`, and returns it with the bytes after it.
    #[inline(always)]
    pub(crate) fn parse(input: &'a [u8]) -> Result<(Self, &'a [u8]), RecordField> {
        let mut rest = input;
        let body = take_bytes(&mut rest).ok_or(RecordField::Length)?;
        let bytes = input.get(..input.len() - rest.len()).unwrap_or(input);

        let (&attributes, mut body) = body.split_first().ok_or(RecordField::Length)?;
        let timestamp_delta = varint::take_i64(&mut body).ok_or(RecordField::Timestamp)?;
        let offset_delta = varint::take_i32(&mut body).ok_or(RecordField::Offset)?;
        let key = take_nullable(&mut body).ok_or(RecordField::Key)?;
        let value = take_nullable(&mut body).ok_or(RecordField::Value)?;
        let headers = Headers::parse(body)?;
        Ok((Self { bytes, attributes, timestamp_delta, offset_delta, key, value, headers }, rest))
    }
}

/// Takes a varint that must not be negative. Zigzag keeps the sign in the lowest bit.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub(super) fn take_length(input: &mut &[u8]) -> Option<u32> {
    varint::take_u32(input).filter(|zigzag| zigzag & 1 == 0).map(|zigzag| zigzag >> 1)
}

#[cfg_attr(not(target_os = "none"), inline(always))]
pub(super) fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_length(input)?;
    take_exactly(input, length)
}

/// Takes a key or a value. `None` means malformed, and `Some(None)` means null.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub(super) fn take_nullable<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let zigzag = varint::take_u32(input)?;
    if zigzag & 1 == 0 { take_exactly(input, zigzag >> 1).map(Some) } else { Some(None) }
}

#[inline(always)]
fn take_exactly<'a>(input: &mut &'a [u8], length: u32) -> Option<&'a [u8]> {
    let (bytes, rest) = input.split_at_checked(usize::try_from(length).ok()?)?;
    *input = rest;
    Some(bytes)
}
