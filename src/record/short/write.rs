use super::{MORE, NULL};
use crate::record::write::{Deltas, Output};
use crate::record::{Header, NewRecord};
use crate::varint;

/// The lengths and counts that no longer fit one byte, and two.
const ONE_BYTE_LIMIT: usize = 1 << 6;
const TWO_BYTE_LIMIT: usize = 1 << 13;

/// Writes a record into the bytes that `claim` gives for its size. Once it has them, it succeeds.
#[inline(always)]
pub(crate) fn write<'o>(
    record: &NewRecord<'_>,
    headers: &[Header<'_>],
    deltas: Deltas,
    claim: impl FnOnce(usize) -> Option<&'o mut [u8]>,
) -> Option<()> {
    const ATTRIBUTES: Packed = Packed { bits: 0, size: 1 };
    let middle = ATTRIBUTES
        .then(Packed::delta(deltas.timestamp)?.then(Packed::count(deltas.offset as usize)?));
    let mut length = middle.size + field_size(record.key)? + field_size(record.value)? + 1;
    if !headers.is_empty() {
        length += headers_size(headers)?;
    }
    // The two stores below are wider than their fields, and must stay within the record.
    let first = Packed::count(length).filter(|_| length >= 9)?;
    let output = claim(first.size + length)?;

    let window: &mut [u8; 10] = output.first_chunk_mut()?;
    *window.first_chunk_mut()? = (first.bits as u16).to_le_bytes();
    *window.get_mut(first.size..)?.first_chunk_mut()? = middle.bits.to_le_bytes();
    let mut output = output.get_mut(first.size + middle.size..)?;
    put_field(&mut output, record.key)?;
    put_field(&mut output, record.value)?;
    output.put(&[2 * headers.len() as u8])?;
    if headers.is_empty() { Some(()) } else { put_headers(output, headers) }
}

/// Up to eight encoded bytes, in a register.
#[derive(Clone, Copy)]
struct Packed {
    bits: u64,
    size: usize,
}

impl Packed {
    /// A varint of up to two bytes.
    #[inline(always)]
    fn count(count: usize) -> Option<Self> {
        match count {
            ..ONE_BYTE_LIMIT => Some(Self { bits: 2 * count as u64, size: 1 }),
            ONE_BYTE_LIMIT..TWO_BYTE_LIMIT => {
                Some(Self { bits: spread(2 * count as u64), size: 2 })
            }
            _ => None,
        }
    }

    /// A varint of up to four bytes.
    #[inline(always)]
    fn delta(delta: i64) -> Option<Self> {
        match varint::zigzag(delta) {
            zigzag @ ..0x80 => Some(Self { bits: zigzag, size: 1 }),
            zigzag @ 0x80..0x4000 => Some(Self { bits: spread(zigzag), size: 2 }),
            zigzag @ 0x4000..0x1000_0000 => {
                let (low, high) = (spread(zigzag & 0x3fff) + (u64::from(MORE) << 8), zigzag >> 14);
                let (high, size) = if high < 0x80 { (high, 3) } else { (spread(high), 4) };
                Some(Self { bits: low + (high << 16), size })
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn then(self, next: Self) -> Self {
        Self { bits: self.bits + (next.bits << (8 * self.size)), size: self.size + next.size }
    }
}

/// Fourteen bits as the two bytes of a varint. Adding the upper seven again moves them up by one.
#[inline(always)]
fn spread(bits: u64) -> u64 {
    bits + (bits & 0x3f80) + u64::from(MORE)
}

#[inline(always)]
fn field_size(bytes: Option<&[u8]>) -> Option<usize> {
    let length = bytes.map_or(0, <[u8]>::len);
    (length < TWO_BYTE_LIMIT).then(|| 1 + usize::from(length >= ONE_BYTE_LIMIT) + length)
}

#[inline(always)]
fn headers_size(headers: &[Header<'_>]) -> Option<usize> {
    let mut size = 0;
    for header in Some(headers).filter(|headers| headers.len() < ONE_BYTE_LIMIT)? {
        size += field_size(Some(header.key()))? + field_size(header.value())?;
    }
    Some(size)
}

/// Out of line, to leave more registers to records that have none.
#[inline(never)]
fn put_headers(mut output: &mut [u8], headers: &[Header<'_>]) -> Option<()> {
    for header in headers {
        put_field(&mut output, Some(header.key()))?;
        put_field(&mut output, header.value())?;
    }
    Some(())
}

#[inline(always)]
fn put_field(output: &mut &mut [u8], bytes: Option<&[u8]>) -> Option<()> {
    let Some(bytes) = bytes else { return output.put(&[NULL]) };
    let length = bytes.len();
    if length > 32 {
        let Packed { bits, size } = Packed::count(length)?;
        *output.first_chunk_mut()? = (bits as u16).to_le_bytes();
        output.split_off_mut(..size)?;
        return output.put(bytes);
    }
    let (prefix, target) = output.split_off_mut(..1 + length)?.split_first_mut()?;
    *prefix = 2 * length as u8;
    // A call of `memcpy` would cost more than the copy.
    copy_ends::<16>(target, bytes)
        .or_else(|| copy_ends::<8>(target, bytes))
        .or_else(|| copy_ends::<4>(target, bytes))
        .or_else(|| copy_ends::<2>(target, bytes))
        .or_else(|| copy_ends::<1>(target, bytes))
        .or(Some(()))
}

/// Copies the first and the last `N` bytes, if there are that many.
#[inline(always)]
fn copy_ends<const N: usize>(target: &mut [u8], bytes: &[u8]) -> Option<()> {
    *target.first_chunk_mut::<N>()? = *bytes.first_chunk()?;
    *target.last_chunk_mut::<N>()? = *bytes.last_chunk()?;
    Some(())
}
