//! A minimal writer of Kafka's formats, so that tests can make bytes that no builder would.

pub(crate) fn varint(value: i64) -> Vec<u8> {
    let mut rest = if value < 0 { !(value as u64) * 2 + 1 } else { value as u64 * 2 };
    let mut bytes = Vec::new();
    while rest > 127 {
        bytes.push((rest % 128 + 128) as u8);
        rest /= 128;
    }
    bytes.push(rest as u8);
    bytes
}

pub(crate) fn nullable(bytes: Option<&[u8]>) -> Vec<u8> {
    bytes.map_or(varint(-1), |bytes| [&varint(bytes.len() as i64), bytes].concat())
}

/// Returns a record with its length before it.
pub(crate) fn record_of(parts: &[&[u8]]) -> Vec<u8> {
    nullable(Some(&parts.concat()))
}

/// Returns a record with a null key and no headers.
pub(crate) fn record(offset_delta: i64, timestamp_delta: i64, value: &[u8]) -> Vec<u8> {
    let (timestamp, offset) = (varint(timestamp_delta), varint(offset_delta));
    record_of(&[&[0], &timestamp, &offset, &nullable(None), &nullable(Some(value)), &[0]])
}

pub(crate) fn control_record(offset_delta: i64, key: &[u8], value: &[u8]) -> Vec<u8> {
    record_of(&[&[0, 0], &varint(offset_delta), &nullable(Some(key)), &nullable(Some(value)), &[0]])
}

/// A magic 2 batch, field by field.
#[derive(Clone)]
pub(crate) struct Raw {
    pub(crate) base_offset: i64,
    pub(crate) leader_epoch: i32,
    pub(crate) attributes: u16,
    pub(crate) last_offset_delta: i32,
    pub(crate) base_timestamp: i64,
    pub(crate) max_timestamp: i64,
    pub(crate) producer: (i64, i16, i32),
    pub(crate) count: i32,
    pub(crate) body: Vec<u8>,
}

impl Raw {
    pub(crate) fn of(records: &[Vec<u8>]) -> Self {
        Self {
            base_offset: 0,
            leader_epoch: -1,
            attributes: 0,
            last_offset_delta: records.len() as i32 - 1,
            base_timestamp: 1000,
            max_timestamp: 1000,
            producer: (-1, -1, -1),
            count: records.len() as i32,
            body: records.concat(),
        }
    }

    pub(crate) fn one() -> Self {
        Self::of(&[record(0, 0, b"one")])
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let fields: [&[u8]; 13] = [
            &self.base_offset.to_be_bytes(),
            &(49 + self.body.len() as i32).to_be_bytes(),
            &self.leader_epoch.to_be_bytes(),
            &[2, 0, 0, 0, 0],
            &self.attributes.to_be_bytes(),
            &self.last_offset_delta.to_be_bytes(),
            &self.base_timestamp.to_be_bytes(),
            &self.max_timestamp.to_be_bytes(),
            &self.producer.0.to_be_bytes(),
            &self.producer.1.to_be_bytes(),
            &self.producer.2.to_be_bytes(),
            &self.count.to_be_bytes(),
            &self.body,
        ];
        let mut bytes = fields.concat();
        reseal(&mut bytes);
        bytes
    }
}

/// Recomputes the CRC of a batch of any magic.
pub(crate) fn reseal(batch: &mut [u8]) {
    let (crc, at) = match batch.get(16) {
        Some(2) if batch.len() >= 21 => (crc32c::crc32c(&batch[21..]), 17),
        Some(_) => (crc32(&batch[16..]), 12),
        None => return,
    };
    batch[at..at + 4].copy_from_slice(&crc.to_be_bytes());
}

pub(crate) fn crc32(bytes: &[u8]) -> u32 {
    let step = |crc: u32, _| if crc & 1 == 1 { crc >> 1 ^ 0xedb8_8320 } else { crc >> 1 };
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step))
}

/// Returns a legacy message with a null key: magic 1 with a timestamp, and magic 0 without.
pub(crate) fn message(
    offset: i64,
    timestamp: Option<i64>,
    attributes: u8,
    value: Option<&[u8]>,
) -> Vec<u8> {
    let mut body = vec![0, 0, 0, 0, timestamp.is_some().into(), attributes];
    body.extend(timestamp.iter().flat_map(|time| time.to_be_bytes()));
    body.extend((-1_i32).to_be_bytes());
    body.extend(value.map_or(-1, |value| value.len() as i32).to_be_bytes());
    body.extend(value.unwrap_or_default());
    let mut bytes = [&offset.to_be_bytes()[..], &(body.len() as i32).to_be_bytes(), &body].concat();
    reseal(&mut bytes);
    bytes
}

/// Returns a gzip member that stores `plain` as it is, after `header`.
pub(crate) fn gzip_with(header: &[u8], plain: &[u8]) -> Vec<u8> {
    let size = plain.len() as u16;
    let (crc, length) = (crc32(plain).to_le_bytes(), u32::from(size).to_le_bytes());
    [header, &[1], &size.to_le_bytes(), &(!size).to_le_bytes(), plain, &crc, &length].concat()
}

pub(crate) fn gzip(plain: &[u8]) -> Vec<u8> {
    gzip_with(&[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3], plain)
}

/// Returns a snappy block of one literal, of at most 60 bytes.
pub(crate) fn snappy(plain: &[u8]) -> Vec<u8> {
    [&[plain.len() as u8, (plain.len() as u8 - 1) << 2], plain].concat()
}

/// Returns an LZ4 frame of one stored block.
pub(crate) fn lz4(descriptor: [u8; 3], plain: &[u8]) -> Vec<u8> {
    let length = (plain.len() as u32 | 1 << 31).to_le_bytes();
    [&[0x04, 0x22, 0x4d, 0x18][..], &descriptor, &length, plain, &[0; 4]].concat()
}

/// Returns a zstd frame of one raw block, with no content size.
pub(crate) fn zstd(window_descriptor: u8, plain: &[u8]) -> Vec<u8> {
    let block = ((plain.len() as u32) << 3 | 1).to_le_bytes();
    [&[0x28, 0xb5, 0x2f, 0xfd, 0, window_descriptor], &block[..3], plain].concat()
}
