//! Decodes a damaged batch that has the size of a transaction marker.

use alloc::collections::BTreeMap;
use std::sync::LazyLock;

use crate::batch::position as at;
use crate::crc::crc32c;
use crate::{Batch, Decompressor, Marker};

/// The size of a batch with a transaction marker.
pub(crate) const SIZE: usize = 78;
const COVERED: usize = SIZE - at::ATTRIBUTES;

/// What a damaged batch was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DamagedBatch {
    Data,
    Marker { producer_id: i64, producer_epoch: i16, marker: Marker, timestamp: i64 },
}

/// Maps each change in the checksum to the one-byte change that causes it: its position and its
/// flipped bits. A CRC is linear, so the map is the same for every batch of this size.
static CHANGES: LazyLock<BTreeMap<u32, (usize, u8)>> = LazyLock::new(|| {
    let changes = (0..COVERED).flat_map(|at| (1..=u8::MAX).map(move |bits| (at, bits)));
    let effect = |(at, bits): (usize, u8)| {
        let mut bytes = [0; COVERED];
        bytes[at] = bits;
        (crc32c(&bytes) ^ crc32c(&[0; COVERED]), (at, bits))
    };
    changes.map(effect).collect()
});

/// Decodes the batch, if at most one byte is wrong in its checksum and the bytes that this covers.
/// Wider damage is mistaken for one wrong byte once in 270,000 times.
pub(crate) fn read(mut bytes: [u8; SIZE]) -> Option<DamagedBatch> {
    let stored = u32::from_be_bytes(*bytes[at::CRC..].first_chunk()?);
    let difference = stored ^ crc32c(&bytes[at::ATTRIBUTES..]);
    if difference.to_be_bytes().iter().filter(|&&byte| byte != 0).count() > 1 {
        let &(position, bits) = CHANGES.get(&difference)?;
        bytes[at::ATTRIBUTES + position] ^= bits;
    }
    let length = (SIZE - at::PREFIX_END) as i32;
    bytes[..at::LENGTH].fill(0);
    bytes[at::LENGTH..at::PREFIX_END].copy_from_slice(&length.to_be_bytes());
    bytes[at::MAGIC] = 2;
    let batch = Batch::parse_without_crc_check(&bytes).ok()?;
    if !batch.is_control() {
        return Some(DamagedBatch::Data);
    }
    Some(DamagedBatch::Marker {
        producer_id: batch.producer_id(),
        producer_epoch: batch.producer_epoch(),
        marker: batch.marker(&mut Decompressor::with_limit(SIZE)).ok()??,
        timestamp: batch.max_timestamp(),
    })
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::{BatchBuilder, BatchOptions};

    fn commit() -> [u8; SIZE] {
        let options = BatchOptions::new().producer(7, 3, -1).transactional(true).control(true);
        let mut builder = BatchBuilder::new(Vec::new(), options);
        builder.push_marker(1000, Marker::commit(5)).unwrap();
        builder.finish().unwrap().try_into().unwrap()
    }

    #[test]
    fn any_one_wrong_byte_is_corrected() {
        let marker = Marker::commit(5);
        let said =
            DamagedBatch::Marker { producer_id: 7, producer_epoch: 3, marker, timestamp: 1000 };
        for (position, bits) in (0..SIZE).flat_map(|at| [(at, 0x01), (at, 0xff)]) {
            let mut bytes = commit();
            bytes[position] ^= bits;
            assert_eq!(read(bytes), Some(said), "byte {position}");
        }
    }

    #[test]
    fn wider_damage_says_nothing() {
        let mut bytes = commit();
        bytes[43..].fill(0xee);
        assert_eq!((read(bytes), read([0; SIZE])), (None, None));
    }
}
