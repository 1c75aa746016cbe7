mod unchecked;

use core::{iter, slice};

use super::{ONE_BYTE_LIMIT, TWO_BYTE_LIMIT};
use crate::record::write::Deltas;
use crate::record::{Header, Headers, NewRecord};
use crate::varint;

/// A record's varints up to its key are written with wide stores, which reach this far at most.
const MIN_LENGTH: usize = 9;

/// A header iterator whose clones yield the same headers. `unsafe` code relies on that.
#[allow(unreachable_pub, reason = "the sealed supertrait of `Sink` names it")]
pub trait HeaderWalk<'a>: ExactSizeIterator<Item = Header<'a>> + Clone {}

impl<'a> HeaderWalk<'a> for iter::Empty<Header<'a>> {}

impl<'a> HeaderWalk<'a> for iter::Copied<slice::Iter<'a, Header<'a>>> {}

impl<'a> HeaderWalk<'a> for Headers<'a> {}

/// A record that was measured and is short enough for the fast path.
#[allow(
    unreachable_pub,
    missing_debug_implementations,
    reason = "the sealed supertrait of `Sink` names it"
)]
pub struct Plan<'a, H> {
    length: usize,
    /// The encoded delta, in its first `timestamp_size` bytes.
    timestamp: [u8; 4],
    timestamp_size: usize,
    offset_delta: usize,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    headers: H,
}

impl<'a, H: HeaderWalk<'a>> Plan<'a, H> {
    #[inline(always)]
    pub(crate) fn new(record: &NewRecord<'a>, headers: H, deltas: Deltas) -> Option<Self> {
        let &NewRecord { key, value, .. } = record;
        let (timestamp, timestamp_size) = delta(deltas.timestamp)?;
        let offset_delta = Some(deltas.offset as usize).filter(|&delta| delta < TWO_BYTE_LIMIT)?;
        let length = (2 + timestamp_size + count_size(offset_delta))
            + (field_size(key) + field_size(value) + headers_size(headers.clone())?);
        let plan = Self { length, timestamp, timestamp_size, offset_delta, key, value, headers };
        (MIN_LENGTH..TWO_BYTE_LIMIT).contains(&length).then_some(plan)
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> usize {
        count_size(self.length) + self.length
    }
}

/// Encodes a varint of up to four bytes, and returns it with its size. It has no branch per size,
/// because the sizes of timestamp deltas are too irregular to predict.
#[inline(always)]
fn delta(delta: i64) -> Option<([u8; 4], usize)> {
    const MORE_BITS: [u32; 4] = [0, 0x80, 0x8080, 0x80_8080];
    let zigzag = Some(varint::zigzag(delta)).filter(|&zigzag| zigzag < 1 << 28)? as u32;
    // Make room for the continuation bits: between the pairs of bytes, then within each pair.
    let pairs = zigzag + 3 * (zigzag & 0x0fff_c000);
    let groups = pairs + (pairs & 0x3f80_3f80);
    let last = [7, 14, 21].into_iter().map(|bits| usize::from(zigzag >> bits != 0)).sum::<usize>();
    Some(((groups | MORE_BITS.get(last)?).to_le_bytes(), last + 1))
}

/// Returns the size of a varint of up to two bytes.
#[inline(always)]
fn count_size(count: usize) -> usize {
    1 + usize::from(count >= ONE_BYTE_LIMIT)
}

#[inline(always)]
fn field_size(bytes: Option<&[u8]>) -> usize {
    let length = bytes.map_or(0, <[u8]>::len);
    count_size(length) + length
}

#[inline(always)]
fn headers_size<'a>(headers: impl HeaderWalk<'a>) -> Option<usize> {
    let size = |header: Header<'_>| field_size(Some(header.key())) + field_size(header.value());
    (headers.len() < ONE_BYTE_LIMIT).then(|| headers.map(size).sum())
}
