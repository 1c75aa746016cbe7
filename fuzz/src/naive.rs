//! The simplest possible record reader, to compare the fast one with. `None` means that the bytes
//! are invalid.

use crate::OwnedRecord;

/// Returns the varint of at most `max_size` bytes at the front of `input`.
pub fn varint(input: &mut &[u8], max_size: u32) -> Option<u64> {
    let mut value = 0;
    for index in 0..max_size {
        let byte = *input.split_off_first()?;
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}

pub fn varint_32(input: &mut &[u8]) -> Option<i32> {
    Some(unzigzag(varint(input, 5)? & 0xffff_ffff) as i32)
}

pub fn varint_64(input: &mut &[u8]) -> Option<i64> {
    varint(input, 10).map(unzigzag)
}

fn unzigzag(value: u64) -> i64 {
    let half = (value / 2) as i64;
    if value.is_multiple_of(2) { half } else { -half - 1 }
}

fn fixed<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    input.split_off(..N)?.try_into().ok()
}

fn nullable(length: i32, input: &mut &[u8]) -> Option<Option<Vec<u8>>> {
    if length < 0 { Some(None) } else { Some(Some(input.split_off(..length as usize)?.to_vec())) }
}

/// Returns the records of a magic 2 batch, given its header and its decompressed payload.
pub fn records(header: &[u8], mut payload: &[u8]) -> Option<Vec<OwnedRecord>> {
    let long = |at: usize| fixed(&mut &header[at..]).map(i64::from_be_bytes);
    let (base_offset, base_timestamp) = (long(0)?, long(27)?);
    let append_time = long(35).filter(|_| header[22] & 8 != 0);
    let count = u32::try_from(i32::from_be_bytes(fixed(&mut &header[57..])?)).ok()?;
    let field = |input: &mut &[u8]| nullable(varint_32(input)?, input);

    let mut records = Vec::new();
    for _ in 0..count {
        let body = field(&mut payload)??;
        let body = &mut body.get(1..)?;
        let timestamp = append_time.unwrap_or(base_timestamp.wrapping_add(varint_64(body)?));
        let offset = base_offset.wrapping_add(varint_32(body)?.into());
        let (key, value) = (field(body)?, field(body)?);
        let mut headers = Vec::new();
        for _ in 0..u32::try_from(varint_32(body)?).ok()? {
            headers.push((field(body)??, field(body)?));
        }
        body.is_empty().then_some(())?;
        records.push(OwnedRecord { offset, timestamp, key, value, headers });
    }
    (count == 0 || payload.is_empty()).then_some(records)
}

/// Reads one whole uncompressed legacy message, without checking its checksum.
pub fn message(mut bytes: &[u8]) -> Option<OwnedRecord> {
    let input = &mut bytes;
    let offset = i64::from_be_bytes(fixed(input)?);
    let [.., magic, _attributes] = fixed::<10>(input)?;
    let timestamp = if magic == 0 { -1 } else { i64::from_be_bytes(fixed(input)?) };
    let mut field = || nullable(i32::from_be_bytes(fixed(input)?), input);
    Some(OwnedRecord { offset, timestamp, key: field()?, value: field()?, headers: Vec::new() })
}
