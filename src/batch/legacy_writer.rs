//! Writing one message of magic 0 or 1.

use alloc::vec::Vec;

use crate::crc::crc32_ieee;

/// Encodes a message, which must be under 2 GiB. The magic is 1 if there is a timestamp.
pub(crate) fn legacy_message(
    offset: i64,
    attributes: u8,
    timestamp: Option<i64>,
    key: Option<&[u8]>,
    value: Option<&[u8]>,
) -> Vec<u8> {
    let magic = timestamp.is_some().into();
    let mut body = Vec::from([magic, attributes]);
    body.extend(timestamp.into_iter().flat_map(i64::to_be_bytes));
    for field in [key, value] {
        body.extend(field.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
        body.extend(field.unwrap_or_default());
    }
    let crc = crc32_ieee(&body).to_be_bytes();
    let length = (crc.len() + body.len()) as i32;
    [&offset.to_be_bytes()[..], &length.to_be_bytes(), &crc, &body].concat()
}
